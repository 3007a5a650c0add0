//! Deordering and the validation of partial orders, against a list of all linearisations.

use planward::{Budget, Mode, PartialPlan, Problem, Validation};
use serde_json::json;

use crate::oracle::cases;
use crate::spaces::courier;
use crate::support::{delivery_texts, folder_with, options, run};

/// Whether every order of the steps after `prefix` that respects `orderings` is a plan.
fn all_work(
    problem: &Problem,
    steps: &[String],
    orderings: &[(usize, usize)],
    prefix: &mut Vec<usize>,
) -> bool {
    if prefix.len() == steps.len() {
        return matches!(
            problem.validate(&prefix.iter().map(|step| &*steps[step - 1]).collect::<String>()).unwrap(),
            Validation::Valid { .. }
        );
    }
    (1..=steps.len()).all(|step| {
        let is_ready = !prefix.contains(&step)
            && orderings.iter().all(|(earlier, later)| *later != step || prefix.contains(earlier));
        !is_ready || (prefix.push(step), all_work(problem, steps, orderings, prefix), prefix.pop()).1
    })
}

#[test]
fn the_verdict_on_an_order_is_that_on_its_linearisations() {
    let (mut loose, mut rejected) = (0, 0);
    let numeric = (0..1500).map(crate::numeric::task);
    for texts in cases(6000).map(|case| case.texts).chain((0..150).map(courier)).chain(numeric) {
        let problem = Problem::from_text(&texts[0], &texts[1]).unwrap();
        let Some(solution) = problem
            .solve(&options(Mode::First, None, &[]))
            .solution
            .filter(|solution| solution.steps.len() <= 8)
        else {
            continue;
        };
        let PartialPlan { steps, orderings, .. } =
            problem.deorder(&solution.steps, None, &mut Budget::default()).unwrap();
        assert!(all_work(&problem, &steps, &orderings, &mut Vec::new()), "{}", texts.join("\n"));
        loose += usize::from((1..steps.len()).any(|step| !orderings.contains(&(step, step + 1))));
        for dropped in 0..orderings.len() {
            let fewer = [&orderings[..dropped], &orderings[dropped + 1..]].concat();
            let is_accepted = matches!(
                problem.validate(&json!({ "steps": steps, "orderings": fewer }).to_string()).unwrap(),
                Validation::Valid { .. }
            );
            let works = all_work(&problem, &steps, &fewer, &mut Vec::new());
            assert!(is_accepted == works, "{steps:?} {fewer:?}\n{}", texts.join("\n"));
            rejected += usize::from(!is_accepted);
        }
    }
    assert!(loose > 50 && rejected > 200, "{loose} {rejected}");
}

#[test]
fn an_order_may_work_for_different_reasons_and_costs_what_its_dearest_linearisation_does() {
    let problem = Problem::from_text(
        "(define (domain d) (:predicates (lit) (done)) (:functions (total-cost))
           (:action light :effect (lit))
           (:action work :effect (and (done) (when (not (lit)) (increase (total-cost) 5)))))",
        "(define (problem p) (:domain d) (:goal (and (lit) (done))) (:metric minimize (total-cost)))",
    )
    .unwrap();
    let verdict = problem.validate(r#"{"steps": ["(light)", "(work)"], "orderings": []}"#).unwrap().to_json();
    assert_eq!((&verdict["status"], &verdict["cost"]), (&json!("valid"), &json!(5)));
}

#[test]
fn the_first_two_parcels_are_picked_up_in_any_order() {
    let folder = folder_with(&delivery_texts());
    let output = run(
        folder.path(),
        &["solve", "domain.pddl", "problem.pddl", "--optimal", "--partial-order", "--json"],
    );
    let order: PartialPlan = serde_json::from_value(output.json()["partial_order"].clone()).unwrap();
    assert!(order.steps[..2].iter().all(|step| step.starts_with("(pick-up")));
    assert_eq!(order.orderings[..2], [(1, 3), (2, 3)]);
    std::fs::write(folder.path().join("order.json"), output.stdout).unwrap();
    assert_eq!(run(folder.path(), &["validate", "domain.pddl", "problem.pddl", "order.json"]).code, 0);
    for (orderings, code) in [(json!([[1, 2], [2, 1]]), 1), (json!([]), 1), (json!([[0, 1]]), 31)] {
        std::fs::write(
            folder.path().join("order.json"),
            json!({ "steps": order.steps, "orderings": orderings }).to_string(),
        )
        .unwrap();
        assert_eq!(run(folder.path(), &["validate", "domain.pddl", "problem.pddl", "order.json"]).code, code);
    }
}

#[test]
fn an_agent_waits_only_where_it_must() {
    let problem = "(define (problem relay) (:objects p0 p1 p2 - place c0 c1 - carrier i0 - item)
        (:init (road p0 p1) (road p2 p1) (road p1 p2) (at c0 p0) (at c1 p2) (free c0) (free c1) (lies i0 p0)) (:goal (lies i0 p2)))";
    let folder = folder_with(&[courier(0)[0].clone(), problem.to_owned()]);
    let plan = "(take c0 i0 p0) (go c0 p0 p1) (put c0 i0 p1) (seal i0) (go c1 p2 p1) (take c1 i0 p1) (go c1 p1 p2) (put c1 i0 p2)";
    std::fs::write(folder.path().join("plan"), plan).unwrap();
    let expected = "\
; c0
1: (take c0 i0 p0)
2: (go c0 p0 p1)
3: (put c0 i0 p1)
; c1
5: (go c1 p2 p1)
6: (take c1 i0 p1)  ; waits for 3
7: (go c1 p1 p2)
8: (put c1 i0 p2)
; no agent
4: (seal i0)
";
    assert_eq!(
        run(folder.path(), &["deorder", "domain.pddl", "problem.pddl", "plan", "--agents", "Carrier"]).stdout,
        expected
    );
    let misspelt = run(folder.path(), &["solve", "domain.pddl", "problem.pddl", "--agents", "carier"]);
    assert!(misspelt.code == 2 && misspelt.stderr.contains("did you mean `carrier`?"));
}
