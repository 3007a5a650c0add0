//! What users are told about their input, and which unusual inputs mean the same as the clean one.

use planward::{Budget, Mode, Problem, Severity, Source, Status};

use crate::support::{delivery_texts, options};

/// `delivery` with each first occurrence replaced.
fn edited(edits: &[(&str, &str)]) -> [String; 2] {
    let mut texts = delivery_texts();
    for (old, new) in edits {
        let text = texts.iter_mut().find(|text| text.contains(old)).unwrap_or_else(|| panic!("no `{old}`"));
        *text = text.replacen(old, new, 1);
    }
    texts
}

fn errors(edits: &[(&str, &str)], status: Status) -> Vec<planward::Diagnostic> {
    let [domain, problem] = edited(edits);
    let error = Problem::from_text(&domain, &problem).expect_err(edits[0].1);
    assert_eq!(error.status, status, "{error}");
    error.diagnostics.into_iter().filter(|diagnostic| diagnostic.severity == Severity::Error).collect()
}

#[test]
fn an_error_shows_the_line_and_a_correction() {
    let expected = "\
error[unknown-predicate]: unknown predicate `dor`
  --> domain:13:42
   |
13 |     :precondition (and (robot-at ?from) (dor ?from ?to))
   |                                          ^^^
   |
   = help: did you mean `door`?";
    assert_eq!(errors(&[("(door ?from ?to))", "(dor ?from ?to))")], Status::InputError)[0].plain, expected);
}

#[test]
fn one_run_reports_each_mistake_once() {
    let edits = [
        ("(holding ?p))", "(holding ?q))"),
        ("?r - room)\n    :pre", "?r - rom)\n    :pre"),
        ("(at p3 lab)", "(at lab p3 p3)"),
        ("p1 library", "p1 libary"),
    ];
    let found: Vec<_> = errors(&edits, Status::InputError)
        .into_iter()
        .map(|error| (error.code, error.line.unwrap()))
        .collect();
    assert_eq!(
        found,
        [("unknown-type", 17), ("unknown-variable", 19), ("arity", 16), ("unknown-object", 17)]
    );
}

#[test]
fn each_kind_of_mistake_gives_one_located_error() {
    for (old, new, code, line) in [
        ("(robot-at ?r) (at ?p ?r))", "(robot-at ?r (at ?p ?r))", "unbalanced", 18),
        ("(robot-at ?r) (at ?p ?r))", "(robot-at ?r) (at ?p ?r)", "unbalanced", 18),
        ("(holding ?p)))", "(holding ?p))", "unbalanced", 16),
        ("(holding ?p - parcel)", "(holding ?p - parcel", "unbalanced", 8),
        ("(door hall lab)", "(door hall lab", "unbalanced", 11),
        ("(at p3 lab)", "(at lab p3) (at p3 lab)", "type-mismatch", 16),
        ("(at p3 lab)", "(at p3 lab) (not (at p3 lab))", "contradiction", 16),
        ("(at p3 lab)", "(at p3 ?r)", "unknown-variable", 16),
        ("p1 p2 p3 -", "p1 p2 p3 p4, p5 -", "syntax", 8),
        ("(:action drop", "(:action pick-up", "duplicate", 21),
        ("(:action drop", "(action drop", "syntax", 21),
        ("(:action drop", "(:acton drop", "unknown-keyword", 21),
        ("(:types room parcel)", "(:types room - parcel parcel - room)", "type-cycle", 4),
        (":parameters (?from ?to", ":parameters (?from ?to ?to", "duplicate", 12),
        ("(:goal", "(:goal (at p1 lab)) (:goal", "duplicate", 17),
        ("(:goal", "(:metric minimise (total-cost)) (:goal", "unknown-keyword", 17),
    ] {
        let mut found: Vec<_> = errors(&[(old, new)], Status::InputError)
            .into_iter()
            .map(|error| (error.code, error.line.unwrap()))
            .collect();
        found.dedup();
        assert_eq!(found, [(code, line)], "{new}");
    }
}

#[test]
fn other_dialects_are_refused_by_name() {
    let functions = ("(:action move", "(:functions (fuel) (total-cost)) (:action move");
    for (old, new, name) in [
        (
            "(robot-at ?to)",
            "(oneof (probabilistic 0.5 (robot-at ?to)) (and))",
            "probabilistic effects together with",
        ),
        (":effect", ":agent ?to :effect", "multi-agent"),
        ("(:action drop", "(:process rust) (:action drop", "processes and events"),
        (
            "(at p3 lab)",
            "(unknown (at p3 lab)) (at 5 (at p3 hall))",
            "an uncertain initial state together with",
        ),
    ] {
        let found = errors(&[functions, (old, new)], Status::Unsupported);
        assert!(found.len() == 1 && found[0].message.contains(name) && found[0].line.is_some(), "{found:?}");
    }
}

#[test]
fn many_errors_hide_neither_another_mistake_nor_a_refusal() {
    let names: String = (0..300).map(|number| format!("x{number} ")).collect();
    let typed = format!("{names} - crate p1 p2 p3 -");
    assert_eq!(errors(&[("p1 p2 p3 -", &typed), ("p1 library", "p1 libary")], Status::InputError).len(), 2);
    let atoms = format!(
        "{} (unknown (at p3 lab)) (at 5 (at p3 hall))",
        names.replace('x', "(holding x").replace(" (", ") (") + ")"
    );
    let found = errors(&[("(at p3 lab)", &atoms)], Status::Unsupported);
    assert_eq!(found.last().unwrap().message, "100 more errors are not shown");
}

#[test]
fn costs_that_search_cannot_take_are_refused() {
    let with_cost = |cost: &str, mode| {
        let effect = format!("(robot-at ?to) (increase (total-cost) {cost})");
        let edits = [
            ("(robot-at ?to)", &*effect),
            ("(holding ?p)))", "(holding ?p) (increase (total-cost) 1)))"),
            ("(:goal", "(:metric minimize (total-cost)) (:goal"),
        ];
        let [domain, problem] = edited(&edits);
        Problem::from_text(&domain, &problem).unwrap().solve(&options(mode, None, &[]))
    };
    assert_eq!(with_cost("-1", Mode::First).status, Status::Solved);
    assert_eq!(with_cost("1e30", Mode::Optimal).status, Status::Unsupported);
    let rounded = with_cost("1e30", Mode::Anytime);
    assert_eq!((rounded.status, rounded.solution.unwrap().optimal), (Status::Solved, false));
}

#[test]
fn files_as_people_save_them_give_the_same_plan() {
    let plan = |sources| {
        Problem::read(sources, &mut Budget::default())
            .unwrap()
            .solve(&options(Mode::First, None, &[]))
            .solution
            .unwrap()
    };
    let texts = delivery_texts();
    let clean = plan(texts.iter().map(|text| Source::new("", text)).collect());
    let changes: [fn(&str) -> Vec<u8>; 7] = [
        |text| text.to_uppercase().into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}\u{1a}").into(),
        |text| text.replace(' ', "\u{a0}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| {
            text.replace("(:requirements :strips :typing)", "")
                .replace("(:domain delivery)", "(:domain other)")
                .into()
        },
    ];
    for change in changes {
        assert_eq!(plan(texts.iter().map(|text| Source::from_bytes("", &change(text))).collect()), clean);
    }
    assert_eq!(plan(vec![Source::new("", format!("{}{}", texts[1], texts[0]))]), clean);
    let types_last =
        edited(&[("(:types room parcel)", ""), ("(at ?p ?r))))", "(at ?p ?r))) (:types room parcel))")]);
    assert_eq!(plan(types_last.iter().map(|text| Source::new("", text)).collect()), clean);
}

#[test]
fn nesting_works_up_to_its_limit_and_is_refused_beyond() {
    let nested = |depth: usize| {
        format!(
            "{}(at p1 library){}",
            "(or (holding p3) (and (at p2 office) ".repeat(depth / 2),
            ")".repeat(depth)
        )
    };
    let [domain, problem] = edited(&[("(at p1 library)", &nested(250))]);
    assert_eq!(
        Problem::from_text(&domain, &problem).unwrap().solve(&options(Mode::First, None, &[])).status,
        Status::Solved
    );
    assert_eq!(errors(&[("(at p1 library)", &nested(100_000))], Status::InputError)[0].code, "too-deep");
}

#[test]
fn mangled_input_never_panics() {
    let (mut random, mut rejected) = (fastrand::Rng::with_seed(1), 0);
    for seed in 0..3000 {
        let mut texts = crate::generate::task(seed, crate::generate::Language::of_seed(seed));
        let text = &mut texts[usize::from(seed % 4 == 0)];
        let spaced = text.replace('(', " ( ").replace(')', " ) ");
        let mut words: Vec<_> = spaced.split(' ').filter(|word| !word.is_empty()).collect();
        for _ in 0..random.usize(1..4) {
            let (at, other) = (random.usize(..words.len()), random.usize(..words.len()));
            match random.u8(..4) {
                0 => words.swap(at, other),
                1 => words[at] = words[other],
                2 => words[at] = ["()", "-", "?", "é", "\n", "(either)", "(/ 1 0)", ""][other % 8],
                _ => drop(words.drain(at..words.len().min(at + other % 6))),
            }
        }
        *text = words.join(" ");
        match Problem::from_text(&texts[0], &texts[1]) {
            Ok(problem) => assert!(matches!(
                problem.solve(&options(Mode::First, None, &[])).status,
                Status::Solved | Status::Unsolvable
            )),
            Err(error) => {
                rejected += usize::from(error.diagnostics.iter().any(|diagnostic| diagnostic.line.is_some()))
            }
        }
    }
    assert!(rejected > 2000);
}
