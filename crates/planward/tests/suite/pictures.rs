//! What the pictures show, and that names stay text in them.

use crate::support::{delivery_texts, endless_puzzle, folder_with, run};

#[test]
fn names_stay_text() {
    let folder = folder_with(&delivery_texts().map(|text| text.replace("hall", "<b>&\"\\")));
    for subject in ["graph", "order", "tree", "schedule"] {
        let svg = run(folder.path(), &["draw", subject, "domain.pddl", "problem.pddl"]).stdout;
        assert!(
            svg.starts_with("<svg")
                && svg.ends_with("</svg>\n")
                && svg.contains("mailroom &lt;b&gt;&amp;\"\\)")
                && !svg.contains("<b>"),
            "{svg}"
        );
        let dot = run(folder.path(), &["draw", subject, "domain.pddl", "problem.pddl", "--dot"]).stdout;
        assert!(
            subject == "schedule" || dot.starts_with("digraph") && dot.contains("mailroom <b>&amp;\\\"\\\\)"),
            "{dot}"
        );
    }
}

#[test]
fn the_first_actions_of_delivery_show_their_mutexes() {
    let folder = folder_with(&delivery_texts());
    let dot = run(folder.path(), &["draw", "graph", "domain.pddl", "problem.pddl", "--dot"]).stdout;
    let node = |label: &str| {
        dot.lines().find(|line| line.contains(label)).unwrap().split_whitespace().next().unwrap()
    };
    let are_mutex = |left: &str, right: &str| {
        [(left, right), (right, left)]
            .iter()
            .any(|(from, to)| dot.contains(&format!("{} -> {} [color=\"#d9534f\"", node(from), node(to))))
    };
    assert!(are_mutex("(move mailroom hall)", "(pick-up p1 mailroom)"));
    assert!(!are_mutex("(pick-up p1 mailroom)", "(pick-up p2 mailroom)"));
}

#[test]
fn a_large_search_is_summarised() {
    let [domain, problem] = endless_puzzle();
    let goal = "(:goal (on t35 c32)))";
    let folder = folder_with(&[
        domain,
        format!(
            "{}{goal}",
            &problem[..problem.find("(:goal").unwrap()]
                .replace("(empty c0)", "(empty c0) (next c0 c34) (next c34 c0)")
        ),
    ]);
    let svg = run(folder.path(), &["draw", "tree", "domain.pddl", "problem.pddl", "--method", "bfs"]).stdout;
    assert!((50..120).contains(&svg.matches("<rect").count()) && svg.contains("Green: the plan"), "{svg}");
}
