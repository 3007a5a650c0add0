//! Admissibility in every reachable state, and prunings that keep the optimum.

use planward::{Budget, Heuristic as Name};
use planward_classical::{Prunings, pruned_astar};
use planward_ground::{Forward, Task};
use planward_search::{Advice, Cost, Space, Step, Visit, Word};
use planward_search::{Aim, Member, Portfolio, Verdict};

use crate::spaces::{Graph, tasks};

#[test]
fn no_heuristic_calls_a_live_state_dead_and_admissible_ones_never_overestimate() {
    let (budget, mut informed) = (&mut Budget::default(), vec![0; Name::ALL.len()]);
    for (analysis, text) in tasks(4000) {
        let (graph, mut space) = (Graph::new(&analysis.task), Forward::new(&analysis.task));
        for (name, informed) in Name::ALL.iter().zip(&mut informed) {
            if name.needs_plain_task() && analysis.plain(budget).unwrap().is_none() {
                continue;
            }
            let mut heuristic = name.build(&analysis, budget).unwrap();
            for (state, distance) in graph
                .states
                .iter()
                .zip(&graph.distances)
                .filter_map(|(state, distance)| Some((state, (*distance)?)))
            {
                let value = heuristic
                    .evaluate(&mut space, &Visit::root(state), &mut Advice::default(), budget)
                    .unwrap();
                assert!(
                    value.is_some_and(|value| value <= distance || !name.is_admissible()),
                    "{name:?} {value:?} {distance}\n{text}"
                );
                *informed += usize::from(value > Some(0));
            }
        }
    }
    assert!(informed.iter().all(|&count| count > 1000), "{informed:?}");
}

/// The cheapest set of operators that reaches the goal without deletes.
fn best_relaxed_plan(space: &mut Forward, state: &[Word]) -> Option<Cost> {
    let task = space.task;
    let sets = (0..1u32 << task.operator_count())
        .map(|set| task.operators().filter(|operator| set >> operator.0 & 1 == 1).collect::<Vec<_>>());
    let reaches_goal = |set: &Vec<Step>| {
        let mut facts = space.facts(state).to_vec();
        for &operator in set.iter().cycle().take(set.len() * set.len()) {
            if task.preconditions[operator].iter().all(|need| facts.contains(need)) {
                facts.extend(&task.effects[operator]);
            }
        }
        task.goal.iter().all(|goal| facts.contains(goal))
    };
    sets.filter(reaches_goal).map(|set| task.cost_of(&set)).min()
}

#[test]
fn hplus_is_the_best_relaxed_plan() {
    let (budget, mut checked) = (&mut Budget::default(), 0);
    let is_small = |task: &Task| {
        task.is_plain() && task.operator_count() <= 10 && task.costs.iter().all(|&cost| cost < 1000)
    };
    for (analysis, text) in tasks(6000).filter(|(analysis, _)| is_small(&analysis.task)) {
        let (mut space, mut heuristic) =
            (Forward::new(&analysis.task), Name::OptimalRelaxedPlan.build(&analysis, budget).unwrap());
        for state in Graph::new(&analysis.task).states.iter().take(5) {
            let value =
                heuristic.evaluate(&mut space, &Visit::root(state), &mut Advice::default(), budget).unwrap();
            assert_eq!(value, best_relaxed_plan(&mut space, state), "{text}");
            checked += 1;
        }
    }
    assert!(checked > 300);
}

#[test]
fn every_combination_of_prunings_keeps_the_optimum() {
    let (budget, mut generated) = (&mut Budget::default(), [0; 8]);
    for (analysis, text) in tasks(6000) {
        let (task, optimum) = (&analysis.task, Graph::new(&analysis.task).distances[0]);
        for (combination, name) in (0..8).flat_map(|combination| {
            [Name::Blind, Name::LandmarkCut, Name::Abstractions].map(|name| (combination, name))
        }) {
            let prunings = Prunings {
                mutexes: combination & 1 > 0,
                stubborn_sets: combination & 2 > 0,
                symmetries: combination & 4 > 0,
            };
            let runs = |plan: &[Step], budget: &mut Budget| {
                let mut space = Forward::new(task);
                let mut state = space.initial_state();
                assert!(
                    plan.iter().all(|&step| space.is_applicable(&state, step)
                        && space.apply(&mut state, step, budget).is_ok()),
                    "{text}"
                );
                space.is_goal(&state, budget)
            };
            let portfolio = Portfolio {
                aim: Aim::Within(1, 1),
                threads: 1,
                judge: &mut |plan, _, budget| Ok(runs(plan, budget)?.then(|| task.cost_of(plan))),
            };
            let conclusion = portfolio.run(
                vec![Member::new("", |budget| pruned_astar(&analysis, name, prunings, (1, 1), budget))],
                budget,
            );
            let verdict = if optimum.is_some() { Verdict::Reached } else { Verdict::Unsolvable };
            assert_eq!(
                (conclusion.verdict, conclusion.upper_bound),
                (verdict, optimum),
                "{name:?} {prunings:?}\n{text}"
            );
            generated[combination] += if name == Name::Blind { conclusion.statistics.generated } else { 0 };
        }
    }
    assert!(
        [1, 2, 4].iter().all(|&alone| generated[alone] < generated[0]),
        "each pruning must prune: {generated:?}"
    );
}
