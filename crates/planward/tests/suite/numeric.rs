//! Random tasks with numbers agree with brute force.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use planward::{Budget, Heuristic, Method, Mode, Number, Problem, Status, number};
use planward_model::Model;
use planward_validate::Interpreter;

use crate::oracle::{all_steps, model, seeds, sorted};
use crate::support::{options, pick, solve_within};

pub fn expression(random: &mut Rng) -> String {
    let operand = |random: &mut Rng| pick(random, &["(x)", "(y)", "(z)", "1", "2", "0.1", "0.5", "3", "0"]);
    match random.u8(..8) {
        0..=4 => operand(random).to_owned(),
        _ => {
            format!("({} {} {})", pick(random, &["+", "+", "-", "*", "/"]), operand(random), operand(random))
        }
    }
}

pub fn condition(random: &mut Rng) -> String {
    match random.u8(..10) {
        0..=2 => pick(random, &["(p)", "(q)", "(not (p))", "(r)"]).to_owned(),
        3 => format!("(or {} {})", condition(random), condition(random)),
        4 => format!("(not {})", condition(random)),
        _ => format!(
            "({} ({}) {})",
            pick(random, &["<", "<=", "=", ">=", ">=", ">"]),
            pick(random, &["x", "y", "z"]),
            expression(random)
        ),
    }
}

pub fn effect(random: &mut Rng) -> String {
    let kinds =
        ["increase", "increase", "increase", "decrease", "decrease", "assign", "scale-up", "scale-down"];
    match random.u8(..10) {
        0..=2 => pick(random, &["(p)", "(q)", "(r)", "(not (p))", "(not (q))"]).to_owned(),
        3 => format!("(when {} {})", condition(random), effect(random)),
        _ => {
            format!("({} ({}) {})", pick(random, &kinds), pick(random, &["x", "y", "z"]), expression(random))
        }
    }
}

/// Every action takes fuel, so the states are finite.
pub fn task(seed: u64) -> [String; 2] {
    let random = &mut Rng::with_seed(seed);
    let mut actions = String::new();
    for index in 0..random.usize(2..5) {
        let needs: String = (0..random.u8(..2)).map(|_| condition(random)).collect();
        let effects: String = (0..random.u8(1..3)).map(|_| effect(random)).collect();
        let cost = pick(random, &["1", "2", "0", "0.5", "3", "1", "(fuel)", "-1"]);
        actions += &format!(
            "(:action a{index} :precondition (and (>= (fuel) 1) {needs}) :effect (and (decrease (fuel) 1) (increase (total-cost) {cost}) {effects}))\n"
        );
    }
    let metric = pick(
        random,
        &[
            "",
            "",
            "(:metric minimize (total-cost))",
            "(:metric minimize (total-cost))",
            "(:metric maximize (fuel))",
            "(:metric maximize (- (x) (y)))",
            "(:metric minimize (* (x) (total-cost)))",
        ],
    );
    let goal: String = (0..random.u8(1..4)).map(|_| condition(random)).collect();
    let third = pick(random, &["", "(= (z) 0.3)", "(= (z) 2)", "(= (z) -1)"]);
    [
        format!(
            "(define (domain d) (:predicates (p) (q) (r)) (:functions (x) (y) (z) (fuel) (total-cost))\n{actions})"
        ),
        format!(
            "(define (problem p) (:domain d) (:init (q) (= (x) 0) (= (y) 1) {third} (= (fuel) 4)) (:goal (and {goal})) {metric})"
        ),
    ]
}

/// The values of the metric over all plans.
fn measures(model: &Model) -> BTreeSet<Number> {
    let (interpreter, steps, budget) = (Interpreter::new(model), all_steps(model), &mut Budget::default());
    let (mut layer, mut found) = (vec![interpreter.initial_state()], BTreeSet::new());
    for length in 0..5 {
        let mut next = BTreeMap::new();
        for state in layer {
            if interpreter.is_goal(&state, budget).unwrap() {
                found.extend(interpreter.measure(&state, length, &number::from_integer(length)));
            }
            for change in steps.iter().filter_map(|step| interpreter.change(&state, step, budget).unwrap()) {
                let mut state = state.clone();
                change.apply(model, &mut state);
                next.insert(
                    (sorted(&state), state.values.clone().into_iter().collect::<BTreeSet<_>>()),
                    state,
                );
            }
        }
        layer = next.into_values().collect();
    }
    found
}

#[test]
fn first_and_optimal_plans() {
    let all = [
        options(Mode::First, None, &[]),
        options(Mode::Anytime, None, &[]),
        options(Mode::Optimal, None, &[]),
        options(Mode::Optimal, Some(Method::AStar), &[Heuristic::Max]),
        options(Mode::Optimal, Some(Method::AStar), &[Heuristic::LandmarkCut]),
        options(Mode::First, Some(Method::Greedy), &[Heuristic::Additive]),
    ];
    let mut counts = [0, 0];
    for seed in seeds(2500) {
        let texts = task(seed);
        let (model, problem) = (model(&texts), Problem::from_text(&texts[0], &texts[1]).unwrap());
        let measures = measures(&model);
        let best = if model.metric.is_some_and(|metric| metric.maximize) {
            measures.last()
        } else {
            measures.first()
        };
        counts[usize::from(best.is_some())] += 1;
        for options in &all {
            let outcome = solve_within(&problem, options, 2_000_000_000);
            let context =
                || format!("seed {seed}\n{}\n{}\n{options:?}\n{outcome:?}\n{best:?}", texts[0], texts[1]);
            assert_eq!(
                outcome.status,
                if best.is_some() { Status::Solved } else { Status::Unsolvable },
                "{}",
                context()
            );
            if let Some(solution) = &outcome.solution {
                assert!(solution.optimal || options.mode == Mode::First, "{}", context());
                assert!(!solution.optimal || Some(&solution.cost) == best, "{}", context());
            }
        }
    }
    assert!(counts.iter().all(|&count| count > 500), "{counts:?}");
}
