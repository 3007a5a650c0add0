//! The known values of the example `delivery`.

use planward::{Heuristic, Method, Mode, Status, number};

use crate::support::{delivery, options};

#[test]
fn sizes_and_the_optimum() {
    let outcome = delivery().solve(&options(Mode::Optimal, None, &[Heuristic::Max]));
    let solution = outcome.solution.unwrap();
    assert_eq!((solution.steps.len(), solution.cost, solution.optimal), (12, number::from_integer(12), true));
    assert_eq!(outcome.statistics.ground_actions, Some(40));
    assert_eq!(outcome.statistics.initial_h, Some(4.into()));
}

#[test]
fn levels_of_the_planning_graph() {
    let initial_h = |heuristic| {
        delivery()
            .solve(&options(Mode::First, None, &[heuristic]))
            .statistics
            .initial_h
            .unwrap()
            .as_u64()
            .unwrap()
    };
    assert_eq!([Heuristic::MaxLevel, Heuristic::LevelSum].map(initial_h), [4, 11]);
    let parallel_steps = delivery()
        .solve(&options(Mode::First, Some(Method::GraphPlan), &[]))
        .statistics
        .parallel_steps
        .unwrap();
    assert!((5..=parallel_steps as u64).contains(&initial_h(Heuristic::SetLevel)));
}

#[test]
fn one_thread_with_one_seed_repeats_exactly() {
    let [domain, problem] = crate::support::endless_puzzle();
    let problem = planward::Problem::from_text(&domain, &problem).unwrap();
    let run = |seed| {
        let mut budget =
            planward::Budget::new(planward::Limits { ticks: Some(30_000_000), ..Default::default() });
        let statistics = problem
            .solve_within(
                &planward::Options { seed: Some(seed), ..options(Mode::First, None, &[]) },
                &mut budget,
                &mut |_| {},
            )
            .statistics;
        (statistics.expanded, statistics.generated)
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}

#[test]
fn better_informed_searches_expand_less() {
    let problem = delivery();
    let guided = [Heuristic::GoalCount, Heuristic::Max, Heuristic::Additive]
        .map(|heuristic| options(Mode::First, Some(Method::AStar), &[heuristic]));
    let runs = [options(Mode::First, Some(Method::BreadthFirst), &[])].into_iter().chain(guided);
    let expanded: Vec<_> = runs.map(|options| problem.solve(&options).statistics.expanded).collect();
    assert!(expanded.is_sorted_by(|more, fewer| more > fewer), "{expanded:?}");
}

#[test]
fn an_optimal_search_refuses_what_may_overestimate() {
    for heuristic in [Heuristic::GoalCount, Heuristic::Additive, Heuristic::RelaxedPlan, Heuristic::Landmarks]
    {
        let outcome = delivery().solve(&options(Mode::Optimal, None, &[heuristic]));
        assert_eq!(outcome.status, Status::UsageError);
        assert!(outcome.diagnostics[0].message.contains("not admissible"));
        assert!(
            !delivery()
                .solve(&options(Mode::First, Some(Method::AStar), &[heuristic]))
                .solution
                .unwrap()
                .optimal
        );
    }
}
