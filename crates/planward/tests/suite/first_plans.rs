//! What finds and shortens first plans only on larger tasks, tried on its own against whole state spaces.

use fastrand::Rng;
use planward::Budget;
use planward_classical::{shortcut, staged_search};
use planward_ground::{Forward, OperatorId};
use planward_search::Report;

use crate::oracle::model;
use crate::spaces::{Graph, analyse, courier, tasks};

/// The state that `plan` leads to, if it can be followed.
fn end(graph: &Graph, plan: &[OperatorId]) -> Option<usize> {
    plan.iter().try_fold(0, |state, step| Some(graph.edges[state].iter().find(|edge| edge.0 == *step)?.1))
}

#[test]
fn search_in_stages_ends_with_a_plan_or_without_a_claim() {
    let (mut solved, mut missed, mut unsolvable) = (0, 0, 0);
    for (analysis, text) in tasks(4000) {
        let (graph, budget) = (Graph::new(&analysis.task), &mut Budget::default());
        let mut search = staged_search(&analysis, 0, budget).unwrap();
        let mut reports = std::iter::repeat_with(|| search.run(1, None, budget).unwrap()).take(10_000);
        match reports.find(|report| !matches!(report, Report::Paused)) {
            Some(Report::Plan(plan)) => {
                let state = &graph.states[end(&graph, &plan).expect(&text)];
                assert!(Forward::new(&analysis.task).packing.all_hold(state, &analysis.task.goal), "{text}");
                solved += 1;
            }
            Some(Report::GaveUp) if graph.distances[0].is_some() => missed += 1,
            Some(Report::GaveUp) => unsolvable += 1,
            _ => panic!("{text}"),
        }
    }
    assert!(solved > 50 * missed && solved > 200 && unsolvable > 10, "{solved} {missed} {unsolvable}");
}

#[test]
fn a_shortcut_ends_where_the_walk_did_and_loses_nothing() {
    let couriers =
        (0..300).map(courier).filter_map(|texts| Some((analyse(&model(&texts))?, texts.join("\n"))));
    let (random, mut shortened) = (&mut Rng::with_seed(0), 0);
    for (analysis, text) in tasks(4000).chain(couriers).filter(|case| !case.0.task.has_derived_variables()) {
        let (task, graph) = (&analysis.task, Graph::new(&analysis.task));
        let first = random.choice(&graph.edges[0]);
        let edges = std::iter::successors(first, |edge| random.choice(&graph.edges[edge.1]));
        let walk: Vec<_> = edges.take(25).map(|edge| edge.0).collect();
        let direct = shortcut(&mut Forward::new(task), &walk, &mut Budget::default()).unwrap();
        let cost = |plan: &[OperatorId]| plan.iter().map(|&step| task.costs[step]).sum::<u64>();
        assert_eq!(end(&graph, &direct), end(&graph, &walk), "{text}");
        assert!(cost(&direct) <= cost(&walk) && direct.len() <= walk.len(), "{text}");
        shortened += usize::from(direct.len() < walk.len());
    }
    assert!(shortened > 100, "{shortened}");
}
