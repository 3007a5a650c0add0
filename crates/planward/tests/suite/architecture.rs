//! The allowed edges between crates, as `docs/architecture.md` gives them.

use crate::support::root;

const ALLOWED: &[(&str, &str)] = &[
    ("base", ""),
    ("model", "base"),
    ("pddl", "base model"),
    ("validate", "base model"),
    ("search", "base"),
    ("ground", "base model search"),
    ("heuristics", "base search ground"),
    ("classical", "base model search ground heuristics"),
    ("metric", "base model search ground heuristics classical"),
    (
        "engine",
        "base model pddl validate search ground heuristics classical metric htn preferences uncertain",
    ),
    ("uncertain", "base model search ground heuristics classical"),
    ("htn", "base model search ground heuristics classical"),
    ("preferences", "base model search ground heuristics classical"),
    ("planward", "engine agent workbench serve"),
    ("serve", "pddl engine workbench"),
    ("workbench", "base model pddl validate engine agent"),
    ("agent", "base model pddl validate engine"),
    ("python", ""),
];

#[test]
fn each_crate_uses_only_what_it_may() {
    assert_eq!(root().join("crates").read_dir().unwrap().count(), ALLOWED.len());
    for (name, allowed) in ALLOWED {
        let manifest = std::fs::read_to_string(root().join("crates").join(name).join("Cargo.toml")).unwrap();
        let dependencies = manifest
            .lines()
            .skip_while(|line| *line != "[dependencies]")
            .skip(1)
            .take_while(|line| !line.starts_with('['));
        for used in dependencies.filter_map(|line| line.strip_prefix("planward-")?.split(['.', ' ']).next()) {
            assert!(allowed.split(' ').any(|other| other == used), "{name} must not use {used}");
        }
    }
}
