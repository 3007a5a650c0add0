//! Parts of the search for a first plan that small tasks never wait for, each tried on its own.

use fastrand::Rng;
use planward::Budget;
use planward_classical::{shortcut, staged_search};
use planward_ground::normal::Normal;
use planward_ground::{Forward, OperatorId, sequential};
use planward_heuristics::{Max, Relaxation, RelaxedPlan, Weights};
use planward_search::{Advice, Heuristic, Report, Space, Visit};

use crate::oracle::{model, seeds};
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

/// Any of several workers does a job with any tool, on a map with many one-way roads. Jobs use up energy.
fn workshop(seed: u64) -> [String; 2] {
    let random = &mut Rng::with_seed(seed);
    let [go, work] = [(); 2].map(|()| random.u8(..4));
    let (energy, spend) = match seed % 2 {
        0 => ("", ""),
        _ => ("(>= (energy ?w) 2)", "(decrease (energy ?w) 2)"),
    };
    let domain = format!(
        "(define (domain d) (:types worker place tool job) (:functions (total-cost) (energy ?w - worker))
          (:predicates (at ?w - worker ?p - place) (road ?a ?b - place) (has ?w - worker ?t - tool)
            (lies ?t - tool ?p - place) (site ?j - job ?p - place) (done ?j - job) (bed ?p - place))
          (:action go :parameters (?w - worker ?a ?b - place) :precondition (and (at ?w ?a) (road ?a ?b))
            :effect (and (not (at ?w ?a)) (at ?w ?b) (increase (total-cost) {go})))
          (:action take :parameters (?w - worker ?t - tool ?p - place) :precondition (and (at ?w ?p) (lies ?t ?p))
            :effect (and (not (lies ?t ?p)) (has ?w ?t) (increase (total-cost) 1)))
          (:action rest :parameters (?w - worker ?p - place) :precondition (and (at ?w ?p) (bed ?p))
            :effect (and (increase (energy ?w) 1) (increase (total-cost) 1)))
          (:action work :parameters (?w - worker ?t - tool ?j - job ?p - place)
            :precondition (and (at ?w ?p) (has ?w ?t) (site ?j ?p) {energy})
            :effect (and (done ?j) {spend} (increase (total-cost) {work}))))"
    );
    let mut init = "(bed p0)".to_owned();
    for (one, other) in (0..6).flat_map(|one| (0..6).map(move |other| (one, other))) {
        let atoms = [format!("(road p{one} p{other})"), format!("(site j{one} p{other})")];
        init.extend(atoms.into_iter().filter(|_| seed.is_multiple_of(3) || random.u8(..3) > 0));
    }
    (0..6).for_each(|tool| init += &format!("(lies t{tool} p{})", random.u8(..6)));
    (0..2).for_each(|worker| init += &format!("(at w{worker} p{}) (= (energy w{worker}) 1)", random.u8(..6)));
    let problem = format!(
        "(define (problem p) (:domain d) (:init {init}) (:goal (forall (?j - job) (done ?j)))
          (:objects w0 w1 - worker p0 p1 p2 p3 p4 p5 - place t0 t1 t2 t3 t4 t5 - tool j0 j1 j2 j3 j4 j5 - job)
          (:metric minimize (total-cost)))"
    );
    [domain, problem]
}

#[test]
fn factoring_keeps_the_cost_of_every_fact_and_gives_relaxed_plans() {
    let (budget, mut factored) = (&mut Budget::default(), 0);
    for seed in seeds(60) {
        let model = model(&workshop(seed));
        let Some((task, _)) = sequential(&Normal::new(&model, budget).unwrap(), budget).unwrap() else {
            continue;
        };
        let (task, random) = (&task, &mut Rng::with_seed(seed));
        let graphs = [(); 2].map(|()| Relaxation::new(task, Weights::real(task), budget).unwrap());
        factored += u64::from(graphs[1].factor(budget).unwrap());
        let mut space = Forward::new(task);
        let (mut state, mut steps) = (space.initial_state(), Vec::new());
        for _ in 0..25 {
            // Fresh heuristics have not worked enough to have the first graph factored.
            let [plain, split] = graphs.each_ref().map(|graph| {
                let (mut plan, mut advice) =
                    (RelaxedPlan::new(task, graph).with_all_costs(), Advice::default());
                let max =
                    Max::new(task, graph, 1).evaluate(&mut space, &Visit::root(&state), &mut advice, budget);
                let length = plan.evaluate(&mut space, &Visit::root(&state), &mut advice, budget).unwrap();
                let costs: Vec<_> = task
                    .preconditions
                    .items()
                    .iter()
                    .chain(&task.goal)
                    .map(|&fact| plan.fact_cost(fact))
                    .collect();
                (max.unwrap(), costs, length)
            });
            assert_eq!(plain.0, split.0, "{seed}");
            assert_eq!(plain.1, split.1, "{seed}");
            assert_eq!(plain.2.is_some(), split.2.is_some(), "{seed}");
            if task.numbers.is_empty() && split.2.is_some() {
                let sum = split.1.iter().rev().take(task.goal.len()).copied().sum();
                assert!(split.0 <= split.2 && split.2 <= sum, "{seed}");
            }
            steps.clear();
            space.steps(&state, &mut steps, budget).unwrap();
            let Some(&step) = random.choice(&steps) else { break };
            space.apply(&mut state, step, budget).unwrap();
        }
    }
    assert!(4 * factored > 3 * seeds(60).end, "{factored}");
}
