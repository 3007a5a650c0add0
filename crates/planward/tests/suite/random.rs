//! Every way to solve agrees with brute force on seeded random tasks.

use planward::{Budget, Encoding, Heuristic, Limits, Method, Mode, Options, Problem, Reason, Status, number};

use crate::oracle::cases;
use crate::support::options;

/// Checks each of `all` on each task. A method may refuse a feature, but must take most tasks.
pub fn agree(seeds: u64, all: &[Options]) {
    let (mut solvable, mut unsolvable, mut refused) = (0, 0, 0);
    for case in cases(seeds) {
        let problem = Problem::from_text(&case.texts[0], &case.texts[1]).unwrap();
        for options in all {
            // These two can rarely prove that there is no plan. The limit also keeps a fault from hanging the tests.
            let may_not_end =
                case.cost.is_none() && matches!(options.method, Some(Method::Sat | Method::Pocl));
            let limits = Limits {
                ticks: Some(if may_not_end { 2_000_000 } else { 2_000_000_000 }),
                ..Limits::default()
            };
            let outcome = problem.solve_within(options, &mut Budget::new(limits), &mut |_| {});
            let context = || format!("{options:?}\n{outcome:?}\n{case}");
            if outcome.status == Status::Unsupported && options.method.is_some() {
                refused += 1;
                continue;
            }
            let Some(cheapest) = &case.cost else {
                let is_open = may_not_end && outcome.status == Status::Unknown(Reason::TimeLimit);
                assert!(outcome.status == Status::Unsolvable || is_open, "{}", context());
                unsolvable += usize::from(!is_open);
                continue;
            };
            solvable += 1;
            assert_eq!(outcome.status, Status::Solved, "{}", context());
            let solution = outcome.solution.as_ref().unwrap();
            assert!(
                solution.cost >= *cheapest
                    && outcome.lower_bound.as_ref().is_none_or(|bound| bound <= cheapest),
                "{}",
                context()
            );
            assert!(!solution.optimal || solution.cost == *cheapest, "{}", context());
            match (options.mode, options.weight) {
                (Mode::First, _) => {}
                (Mode::Optimal, Some(weight)) => assert!(
                    solution.cost <= cheapest * number::parse(&weight.to_string()).unwrap(),
                    "{}",
                    context()
                ),
                _ => assert!(solution.optimal, "{}", context()),
            }
        }
    }
    let least = seeds as usize * all.len() / 50;
    assert!(
        solvable > least && unsolvable > least && refused < solvable + unsolvable,
        "{solvable} {unsolvable} {refused}"
    );
}

#[test]
fn the_defaults() {
    let mut all = [Mode::First, Mode::Anytime, Mode::Optimal].map(|mode| options(mode, None, &[])).to_vec();
    all.extend(all.clone().into_iter().map(|options| Options {
        threads: 3.try_into().ok(),
        seed: Some(7),
        ..options
    }));
    all.push(Options { weight: Some(1.5), ..options(Mode::Optimal, None, &[]) });
    agree(4000, &all);
}

#[test]
fn optimal_forward_search() {
    let admissible = Heuristic::ALL.iter().filter(|heuristic| heuristic.is_admissible());
    let mut all: Vec<_> =
        admissible.map(|&heuristic| options(Mode::Optimal, Some(Method::AStar), &[heuristic])).collect();
    all.extend([Mode::First, Mode::Optimal].map(|mode| options(mode, Some(Method::BreadthFirst), &[])));
    all.push(options(Mode::Optimal, None, &[Heuristic::LandmarkCut]));
    all.push(Options { weight: Some(2.5), ..options(Mode::Optimal, Some(Method::AStar), &[]) });
    agree(4000, &all);
}

#[test]
fn every_heuristic_in_every_loop() {
    let mut all = Vec::new();
    for &heuristic in Heuristic::ALL {
        for (mode, method) in
            [(Mode::First, Method::Greedy), (Mode::First, Method::AStar), (Mode::Anytime, Method::Greedy)]
        {
            all.extend([false, true].map(|lazy| Options {
                lazy,
                preferred: heuristic.prefers(),
                ..options(mode, Some(method), &[heuristic])
            }));
        }
    }
    all.push(Options {
        lazy: true,
        preferred: true,
        weight: Some(3.0),
        ..options(Mode::Anytime, None, &[Heuristic::RelaxedPlan, Heuristic::Landmarks])
    });
    agree(2000, &all);
}

#[test]
fn lifted_search() {
    agree(4000, &[options(Mode::First, Some(Method::Lifted), &[])]);
}

#[test]
fn symbolic_search() {
    agree(3000, &[options(Mode::Optimal, Some(Method::Symbolic), &[])]);
}

#[test]
fn regression_and_graphplan() {
    let regression = [Mode::First, Mode::Optimal].map(|mode| options(mode, Some(Method::Regression), &[]));
    agree(4000, &[&regression[..], &[options(Mode::First, Some(Method::GraphPlan), &[])]].concat());
}

#[test]
fn satisfiability_and_plan_space() {
    let encodings = [Encoding::Sequential, Encoding::Forall, Encoding::Exists];
    let mut all = encodings
        .map(|encoding| Options { encoding: Some(encoding), ..options(Mode::First, Some(Method::Sat), &[]) })
        .to_vec();
    all.extend([
        options(Mode::Optimal, Some(Method::Sat), &[]),
        options(Mode::First, Some(Method::Pocl), &[]),
    ]);
    agree(3000, &all);
}
