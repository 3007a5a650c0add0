//! The members for numeric tasks when the user names no method.

use planward_base::{Budget, Stop};
use planward_classical::{
    Algorithm, Analysis, BOOST, ForwardOptions, ForwardSolver, HeuristicName, Heuristics, first_plan_members,
    forward_search,
};
use planward_ground::Forward;
use planward_heuristics::{Additive, Dominance, GoalDistance, RelaxedPlan, ValueNovelty};
use planward_search::{Cost, Evaluation, Measure, Member, Queue, Restarts, Settings, Solver};

/// The ticks of the first restart, beyond what the task's size adds.
const FIRST_ROUND: u64 = 3_000_000;

/// How a search ranks states.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Guidance {
    RelaxedPlan,
    /// The relaxed plan, which is also followed as far as it goes.
    Lookahead,
    Additive,
    /// Novelty, then the distance of the goal. It needs no relaxation, so it sees far more states.
    Width,
    /// The fewest steps first.
    Breadth,
}

fn search<'a>(
    analysis: &'a Analysis,
    guidance: Guidance,
    seed: Option<u64>,
    budget: &mut Budget,
) -> Result<Box<dyn Solver + 'a>, Stop> {
    let task = &analysis.task;
    let mut heuristics: Heuristics =
        Dominance::new(&Forward::new(task)).into_iter().map(|pruning| Box::new(pruning) as _).collect();
    let first = heuristics.len();
    let [distance, novelty] = [first, first + 1].map(Measure::Heuristic);
    let mut settings = Settings { progress: vec![first], boost: BOOST, seed, ..Settings::default() };
    match guidance {
        Guidance::Breadth => {
            (settings.queues, settings.progress) = (vec![Queue::by(&[Measure::Depth])], Vec::new())
        }
        Guidance::Width => {
            heuristics
                .extend([Box::new(GoalDistance::new(task)) as _, Box::new(ValueNovelty::new(first)) as _]);
            settings.queues = vec![Queue::by(&[novelty, distance, Measure::Depth])];
        }
        _ => {
            let graph = analysis.unit_relaxation(budget)?;
            heuristics.push(match guidance {
                Guidance::Lookahead => Box::new(RelaxedPlan::new(task, graph).with_lookahead()),
                Guidance::Additive => Box::new(Additive::new(task, graph)),
                _ => Box::new(RelaxedPlan::new(task, graph)),
            });
            heuristics.push(Box::new(ValueNovelty::new(first)));
            settings.evaluation = Evaluation::Lazy;
            settings.queues = vec![
                Queue::by(&[distance]),
                Queue::by(&[distance]).preferred(),
                Queue::by(&[novelty, distance, Measure::Depth]),
            ];
        }
    }
    Ok(Box::new(ForwardSolver::new(analysis, analysis, heuristics, settings)))
}

/// The members that look for a first plan of a task that may have numbers, on this many threads.
pub fn numeric_members(analysis: &Analysis, seed: u64, threads: usize) -> Vec<Member<'_>> {
    if analysis.task.numbers.is_empty() {
        return first_plan_members(analysis, seed, threads);
    }
    let size = analysis.size();
    let member =
        |name, guidance, seed| Member::new(name, move |budget| search(analysis, guidance, seed, budget));
    let restarting = move |seed: u64| {
        Member::new("restarting search", move |_| {
            let guidance =
                [Guidance::Lookahead, Guidance::RelaxedPlan, Guidance::Lookahead, Guidance::Additive];
            Ok(Box::new(Restarts::new(FIRST_ROUND + 200 * size, move |round, budget| {
                search(
                    analysis,
                    guidance[round as usize % guidance.len()],
                    Some(seed.wrapping_add(round)),
                    budget,
                )
            })))
        })
    };
    let mut members = vec![
        member("greedy search", Guidance::RelaxedPlan, (seed != 0).then_some(seed)).share(2),
        member("lookahead search", Guidance::Lookahead, Some(seed)).share(2).after(FIRST_ROUND / 4),
        member("additive search", Guidance::Additive, Some(seed)).after(FIRST_ROUND),
        member("width search", Guidance::Width, Some(seed)).share(2).after(FIRST_ROUND),
        member("breadth-first search", Guidance::Breadth, None).after(FIRST_ROUND),
    ];
    let restarts = (0..threads.saturating_sub(members.len()).max(1) as u64)
        .map(|index| restarting(seed.wrapping_add((index + 1) << 32)));
    members.extend(restarts.map(|member| member.share(2).after(FIRST_ROUND + 50 * size)));
    members.into_iter().map(Member::until_plan).collect()
}

/// Members that each raise the lower bound of a numeric task. The heuristics are weighted by a fraction.
pub fn numeric_proving_members(
    analysis: &Analysis,
    (numerator, denominator): (Cost, Cost),
) -> Vec<Member<'_>> {
    let astar = |name, heuristic| {
        let algorithm = Algorithm::AStar(numerator, denominator);
        let options = ForwardOptions {
            algorithm,
            heuristics: vec![heuristic],
            lazy: false,
            preferred: false,
            exhaustive: true,
            seed: None,
        };
        Member::new(name, move |budget| forward_search(analysis, &options, budget))
    };
    vec![
        astar("A* with h-max", HeuristicName::Max).share(8),
        astar("A* with LM-cut", HeuristicName::LandmarkCut).share(4),
    ]
}
