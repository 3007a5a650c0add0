//! Preferences and trajectory constraints, against brute force and in the command's output.

use planward::{Mode, Problem, Reason, Status, Validation, number};

use crate::oracle::seeds;
use crate::support::{example, folder_with, options, root, run, solve_within};
use crate::toy::Toy;

/// The best value among the short plans whose steps come one after the other.
fn best_short_plan(toy: &Toy, length: usize) -> Option<f64> {
    toy.sequences(length).iter().filter_map(|plan| toy.value(&toy.in_turn(plan))).min_by(f64::total_cmp)
}

#[test]
fn the_validator_agrees_with_the_definitions() {
    let mut verdicts = [0; 2];
    for seed in seeds(300) {
        let toy = Toy::with_pddl3(seed, seed % 5 < 2);
        let (problem, plans) = (toy.problem(), toy.sequences(4));
        for plan in plans.iter().step_by(1 + plans.len() / 20).map(|plan| toy.in_turn(plan)) {
            let value = match problem.validate(&toy.write(&plan)).unwrap() {
                Validation::Valid { cost, .. } => Some(number::to_f64(&cost)),
                _ => None,
            };
            assert_eq!(
                value,
                toy.value(&plan),
                "seed {seed}: {}\n{}",
                toy.texts().concat(),
                toy.write(&plan)
            );
            verdicts[usize::from(value.is_some())] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 500), "{verdicts:?}");
}

#[test]
fn optimal_plans_and_proofs_agree_with_brute_force() {
    let mut counts = [0; 3];
    for seed in seeds(300) {
        let toy = Toy::with_pddl3(seed, false);
        let (problem, best) = (toy.problem(), best_short_plan(&toy, 6));
        for mode in [Mode::Optimal, Mode::First] {
            // With a squared metric or a negative weight the cost is part of the state, so a proof may never end.
            let must_prove = mode == Mode::Optimal && !toy.is_squared && !toy.has_gains();
            let outcome = solve_within(
                &problem,
                &options(mode, None, &[]),
                if must_prove { 500_000_000 } else { 6_000_000 },
            );
            let context = format!("seed {seed}, {best:?}: {}\n{outcome:?}", toy.texts().concat());
            match (outcome.status, &outcome.solution) {
                (Status::Unsolvable, _) => assert_eq!(best, None, "{context}"),
                (Status::Solved | Status::Unknown(Reason::TimeLimit), Some(solution)) => {
                    let value = number::to_f64(&solution.cost);
                    assert_eq!(toy.value(&toy.read(&solution.steps)), Some(value), "{context}");

                    assert!(solution.optimal || !must_prove, "{context}");
                    assert!(!solution.optimal || best.is_none_or(|best| value <= best), "{context}");
                    assert!(
                        solution.optimal || outcome.status != Status::Solved || mode == Mode::First,
                        "{context}"
                    );
                }
                _ => panic!("{context}"),
            }
            counts[outcome.solution.map_or(0, |solution| 1 + usize::from(solution.optimal))] += 1;
        }
    }
    assert!(counts[0] > 100 && counts[2] > 200, "{counts:?}");
}

#[test]
fn schedules_keep_their_constraints_and_proofs_are_right() {
    let (mut solvable, mut solved, mut as_good, mut proofs) = (0, 0, 0, 0);
    for seed in seeds(150) {
        let toy = Toy::with_pddl3(seed, true);
        let (best, outcome) = (
            best_short_plan(&toy, 3),
            solve_within(&toy.problem(), &options(Mode::First, None, &[]), 6_000_000),
        );
        let context = format!("seed {seed}, {best:?}: {}\n{outcome:?}", toy.texts().concat());
        assert!(
            outcome.diagnostics.iter().all(|diagnostic| diagnostic.severity != planward::Severity::Error),
            "{context}"
        );
        assert!(outcome.status != Status::Unsolvable || best.is_none(), "{context}");
        let value = outcome.solution.as_ref().map(|solution| number::to_f64(&solution.cost));
        assert_eq!(
            outcome.solution.and_then(|solution| toy.value(&toy.read(&solution.steps))),
            value,
            "{context}"
        );
        proofs += usize::from(outcome.status == Status::Unsolvable);
        solvable += usize::from(best.is_some());
        solved += usize::from(best.is_some() && value.is_some());
        as_good += usize::from(best.zip(value).is_some_and(|(best, value)| value <= best));
    }
    assert!(
        proofs > 20 && solvable > 50 && solved * 20 >= solvable * 19 && as_good * 10 >= solvable * 9,
        "{proofs} {solvable} {solved} {as_good}"
    );
}

#[test]
fn the_result_lists_what_is_given_up_and_at_what_price() {
    let files = ["examples/errands/domain.pddl", "examples/errands/problem.pddl"];
    let output = run(&root(), &[&["solve"][..], &files, &["--json"]].concat()).json();
    assert_eq!((output["cost"].as_f64(), &output["optimal"]), (Some(21.0), &true.into()));
    let expected = serde_json::json!([
        { "name": "served", "objects": ["lab"], "condition": "(at end (visited lab))", "count": 1, "price": 8 },
        { "name": "quietly", "objects": [], "condition": null, "count": 1, "price": 2 },
    ]);
    assert_eq!(output["violations"], expected);
    let text = run(&root(), &[&["solve"][..], &files].concat());
    assert!(
        text.stderr.contains("gives up served lab at a price of 8: (at end (visited lab))\n"),
        "{}",
        text.stderr
    );
    assert!(
        matches!(example("errands").validate(&text.stdout).unwrap(), Validation::Valid { violations, .. } if violations.len() == 2)
    );
}

const OVEN: &str = "(define (domain oven) (:requirements :durative-actions :preferences :constraints :negative-preconditions)
    (:predicates (hot) (baked) (quiet) (swept))
    (:durative-action bake :duration (= ?duration 5)
      :condition (and (at start (not (hot))) (preference calm (over all (quiet))))
      :effect (and (at start (hot)) (at end (not (hot))) (at end (baked))))
    (:durative-action sweep :duration (= ?duration 2)
      :effect (and (at start (not (quiet))) (at end (quiet)) (at end (swept)))))";

fn oven(sections: &str) -> Problem {
    Problem::from_text(
        OVEN,
        &format!(
            "(define (problem p) (:domain oven) (:init (quiet)) (:goal (and (baked) (swept))) {sections})"
        ),
    )
    .unwrap()
}

#[test]
fn deadlines_are_met_to_the_instant() {
    for (constraint, status) in [
        ("(within 5 (baked))", Status::Solved),
        ("(within 4.9 (baked))", Status::Unsolvable),
        ("(always-within 5 (hot) (baked))", Status::Solved),
        ("(hold-during 0 3 (not (hot)))", Status::Solved),
        ("(and (hold-after 6 (quiet)) (sometime-before (swept) (hot)))", Status::Solved),
        ("(always (hot))", Status::Unsolvable),
    ] {
        let outcome = solve_within(
            &oven(&format!("(:constraints {constraint})")),
            &options(Mode::First, None, &[]),
            300_000_000,
        );
        assert_eq!(outcome.status, status, "{constraint}: {outcome:?}");
    }
}

#[test]
fn a_preference_over_an_interval_counts_once_for_each_step() {
    let problem = oven("(:metric minimize (+ (total-time) (* 10 (is-violated calm))))");
    for (plan, value) in [("0: (bake) [5]\n1: (sweep) [2]", 15), ("0: (bake) [5]\n6: (sweep) [2]", 8)] {
        assert!(
            matches!(problem.validate(plan).unwrap(), Validation::Valid { cost, .. } if cost == number::from_integer(value)),
            "{plan}"
        );
    }
    let solution = solve_within(&problem, &options(Mode::First, None, &[]), 10_000_000).solution.unwrap();
    assert!(solution.violations.is_empty() && solution.cost < number::from_integer(8), "{solution:?}");
}

const SHOP: &str =
    "(define (domain shop) (:requirements :adl :numeric-fluents :preferences :constraints) (:constants a b c)
    (:predicates (has ?x)) (:functions (price ?x) (worth) (total-cost))
    (:action buy :parameters (?x) :effect (and (has ?x) (increase (total-cost) (price ?x)))))";

fn shop(sections: &str) -> String {
    format!(
        "(define (problem p) (:domain shop) (:init (= (price a) 4) (= (price b) 3) (= (price c) 3))\n{sections})"
    )
}

#[test]
fn budgets_net_benefit_and_nameless_preferences() {
    let wishes = "(preference pa (has a)) (preference pb (has b)) (preference pc (has c))";
    let loss = "(+ (* 5 (is-violated pa)) (* 4 (is-violated pb)) (* 2 (is-violated PC)))";
    for (sections, value) in [
        (format!("(:goal (and {wishes} (<= (total-cost) 6))) (:metric maximize (- 11 {loss}))"), 6),
        (format!("(:goal (and {wishes})) (:constraints (always (<= (total-cost) 7))) (:metric minimize {loss})"), 2),
        (format!("(:goal (and {wishes})) (:metric maximize (- 11 (+ (total-cost) {loss})))"), 2),
        ("(:goal (and (forall (?x) (preference (has ?x))) (< (total-cost) 7)))".to_owned(), 1),
        ("(:goal (preference p (>= (worth) 0))) (:constraints (preference q (always (> (worth) 0)))) (:metric minimize (+ (is-violated p) (is-violated q)))".to_owned(), 2),
    ] {
        let outcome = solve_within(&Problem::from_text(SHOP, &shop(&sections)).unwrap(), &options(Mode::Optimal, None, &[]), 300_000_000);
        assert_eq!(outcome.into_solution().map(|solution| solution.cost).ok(), Some(number::from_integer(value)), "{sections}");
    }
}

#[test]
fn misplaced_forms_are_located_errors() {
    for (sections, code, words) in [
        ("(:goal (preference p (has a))) (:metric minimize (is-violated q))", 31, "unknown preference `q`"),
        ("(:goal (or (has b) (preference p (has a))))", 31, "`preference` cannot stand here"),
        ("(:goal (always (has a)))", 31, "`always` cannot stand here"),
        ("(:constraints (has a))", 31, "does not say when it must hold"),
        ("(:constraints (sometimes (has a)))", 31, "did you mean `sometime`?"),
        ("(:constraints (always (sometime (has a))))", 31, "`sometime` cannot stand here"),
        ("(:constraints (hold-during 3 2 (has a)))", 31, "expected a time after 3"),
        ("(:constraints (within -1 (has a)))", 31, "a time that is not negative"),
        ("(:goal (and (preference p (has a)) (< (is-violated p) 1)))", 31, "can only stand in the metric"),
        (
            "(:constraints (always (has a))) (:htn :subtasks (buy a))",
            34,
            "trajectory constraints together with hierarchical",
        ),
        ("(:goal (preference p (has a))) (:init (oneof (has a) (has b)))", 34, "together with preferences"),
    ] {
        let output = run(
            folder_with(&[SHOP.to_owned(), shop(sections)]).path(),
            &["solve", "domain.pddl", "problem.pddl"],
        );
        assert!(
            output.code == code && output.stderr.contains(words) && output.stderr.contains("problem.pddl:2:"),
            "{sections}: {}",
            output.stderr
        );
    }
}
