//! The fewest parallel steps, against breadth-first search over sets of independent operators.

use std::collections::HashSet;

use planward::{Budget, Encoding, Method, Mode, Options, Problem};
use planward_ground::{OperatorId, Task};

use crate::oracle::{cases, model};
use crate::spaces::{Graph, analyse, courier};
use crate::support::{delivery, options};

fn are_independent(task: &Task, left: OperatorId, right: OperatorId) -> bool {
    let spares = |own: OperatorId, other: OperatorId| {
        let touched = task.preconditions[other].iter().chain(&task.effects[other]);
        touched.clone().all(|&fact| {
            task.fact_in(&task.effects[own], task.variable_of[fact]).is_none_or(|effect| effect == fact)
        })
    };
    spares(left, right) && spares(right, left)
}

fn fewest_steps(task: &Task) -> Option<usize> {
    let (graph, space) = (Graph::new(task), planward_ground::Forward::new(task));
    graph.distances[0]?;
    let mut reached = HashSet::from([0]);
    (0..).find(|_| {
        let is_done = reached.iter().any(|&state| space.packing.all_hold(&graph.states[state], &task.goal));
        for start in reached.clone() {
            let mut open = vec![(start, Vec::new())];
            while let Some((state, step)) = open.pop() {
                reached.insert(state);
                let fits = |operator| {
                    step.iter().all(|&other| other < operator && are_independent(task, other, operator))
                        && space.is_applicable(&graph.states[start], operator)
                };
                open.extend(
                    graph.edges[state]
                        .iter()
                        .filter(|edge| edge.1 != state && fits(edge.0))
                        .map(|&(operator, next)| (next, [&step[..], &[operator]].concat())),
                );
            }
        }
        is_done
    })
}

#[test]
fn graphplan_and_forall_steps_are_the_fewest() {
    let mut parallel = 0;
    for texts in cases(3000).map(|case| case.texts).chain((0..100).map(courier)) {
        let Some(analysis) = analyse(&model(&texts)) else { continue };
        let Some(plain) = analysis.plain(&mut Budget::default()).unwrap() else { continue };
        let problem = Problem::from_text(&texts[0], &texts[1]).unwrap();
        let graphplan = problem.solve(&options(Mode::First, Some(Method::GraphPlan), &[]));
        let fewest = fewest_steps(&plain.task);
        assert_eq!(graphplan.statistics.parallel_steps, fewest, "{}", texts.join("\n"));
        assert_eq!(graphplan.status == planward::Status::Unsolvable, fewest.is_none());
        let Some(solution) = graphplan.solution else { continue };
        let [forall, exists] = [Encoding::Forall, Encoding::Exists].map(|encoding| {
            problem
                .solve(&Options { encoding: Some(encoding), fewest_steps: true, ..Options::default() })
                .statistics
                .parallel_steps
                .unwrap()
        });
        // h² may remove a variable on which two operators clashed, and so allow a shorter schedule.
        assert!(Some(forall) <= fewest && exists <= forall, "{}", texts.join("\n"));
        let reduced = plain.reduce(&mut Budget::default()).unwrap().unwrap();
        assert_eq!(Some(forall), fewest_steps(&reduced.task), "{}", texts.join("\n"));
        parallel += usize::from(forall < solution.steps.len());
    }
    assert!(parallel > 50);
}

/// Any two of the goals can be met, so mutexes show nothing: only the no-goods can end the search.
#[test]
fn graphplan_proves_that_four_pigeons_do_not_fit_three_holes() {
    let domain = "(define (domain d) (:types pigeon hole) (:predicates (out ?p - pigeon) (home ?p - pigeon) (empty ?h - hole) (in ?p - pigeon ?h - hole))
        (:action enter :parameters (?p - pigeon ?h - hole) :precondition (and (out ?p) (empty ?h)) :effect (and (not (out ?p)) (not (empty ?h)) (in ?p ?h) (home ?p)))
        (:action leave :parameters (?p - pigeon ?h - hole) :precondition (in ?p ?h) :effect (and (out ?p) (empty ?h) (not (in ?p ?h)) (not (home ?p)))))";
    let problem = "(define (problem p) (:objects a b c d - pigeon x y z - hole) (:init (out a) (out b) (out c) (out d) (empty x) (empty y) (empty z))
        (:goal (and (home a) (home b) (home c) (home d))))";
    let outcome = Problem::from_text(domain, problem).unwrap().solve(&options(
        Mode::First,
        Some(Method::GraphPlan),
        &[],
    ));
    assert_eq!(outcome.status, planward::Status::Unsolvable);
    assert!(outcome.statistics.expanded > 0);
}

#[test]
fn an_exported_formula_is_satisfiable_from_the_shortest_length_on() {
    let problem = delivery();
    for (horizon, has_plan) in [(11, false), (12, true)] {
        let text = problem.dimacs(Encoding::Sequential, horizon, &mut Budget::default()).unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &text).unwrap();
        let mut solver: cadical::Solver = cadical::Solver::new();
        solver.read_dimacs(file.path()).unwrap();
        assert_eq!(solver.solve(), Some(has_plan));
        if has_plan {
            let names = text
                .lines()
                .filter_map(|line| line.strip_prefix("c "))
                .map(|line| line.splitn(3, ' ').collect::<Vec<_>>());
            let plan: String = names
                .filter(|parts| solver.value(parts[0].parse().unwrap()) == Some(true))
                .map(|parts| parts[2])
                .collect();
            assert!(matches!(
                problem.validate(&plan).unwrap(),
                planward::Validation::Valid { steps: 12, .. }
            ));
        }
    }
}
