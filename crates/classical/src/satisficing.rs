//! The members that look for a first plan, and those that improve it, when the user names no method.
//!
//! They fail on different tasks. Apart from those in stages each is complete, so whichever runs out of states proves
//! that there is no plan.

use planward_base::{Budget, Stop};
use planward_ground::Forward;
use planward_heuristics::{LandmarkCount, Novelty, Pairs, RelaxedPlan};
use planward_search::{Evaluation, Measure, Member, Queue, Restarts, Settings, Solver};

use crate::forward::{BOOST, ForwardSolver, Heuristics};
use crate::neighbourhood::Neighbourhood;
use crate::sat::staged_sat;
use crate::staged_search::staged_search;
use crate::{Analysis, Encoding};

/// Lookahead gives longer plans, so a search without it goes first for about this many ticks, if that is enough
/// for [`USEFUL_EVALUATIONS`].
const HEAD_START: u64 = 3_000_000;
const USEFUL_EVALUATIONS: u64 = 100;
/// SAT takes part only while its formula stays this small.
const SAT_CLAUSES: usize = 6_000_000;
/// The weights of the improving searches, in halves. The last few repeat.
const HALF_WEIGHTS: [u64; 6] = [20, 10, 6, 4, 3, 2];

type Built<'a> = Result<Box<dyn Solver + 'a>, Stop>;

const RELAXED: Measure = Measure::Heuristic(0);
const LANDMARKS: Measure = Measure::Heuristic(1);

/// A lazy greedy search with FF and its preferred operators.
#[derive(Clone, Copy)]
struct Greedy {
    lookahead: bool,
    /// Adds queues for the landmark count and for novelty, as in NOLAN (Corrêa and Seipp, 2025).
    landmarks: bool,
    seed: Option<u64>,
}

impl Greedy {
    fn build<'a>(self, whole: &'a Analysis, budget: &mut Budget) -> Built<'a> {
        let part = whole.smallest();
        let relaxed = RelaxedPlan::new(&part.task, part.unit_relaxation(budget)?);
        let mut heuristics: Heuristics =
            vec![Box::new(if self.lookahead { relaxed.with_lookahead() } else { relaxed })];
        let (mut queues, mut progress) =
            (vec![Queue::by(&[RELAXED]), Queue::by(&[RELAXED]).preferred()], vec![0]);
        if self.landmarks {
            heuristics.push(Box::new(LandmarkCount::new(part.landmarks(budget)?)));
            heuristics.push(Box::new(Novelty::new(&part.task, 1)));
            queues.extend([
                Queue::by(&[LANDMARKS]).preferred(),
                Queue::by(&[Measure::Heuristic(2), LANDMARKS, Measure::Depth]),
            ]);
            progress.push(1);
        }
        let settings = Settings {
            evaluation: Evaluation::Lazy,
            queues,
            progress,
            boost: BOOST,
            seed: self.seed,
            ..Settings::default()
        };
        Ok(Box::new(ForwardSolver::new(whole, part, heuristics, settings)))
    }
}

/// Best-first width search over the landmark count. It needs no relaxed plan, so it sees far more states.
fn width<'a>(whole: &'a Analysis, seed: u64, budget: &mut Budget) -> Built<'a> {
    let part = whole.smallest();
    let heuristics: Heuristics =
        vec![Box::new(LandmarkCount::new(part.landmarks(budget)?)), Box::new(Novelty::new(&part.task, 0))];
    let queues = vec![Queue::by(&[Measure::Heuristic(1), Measure::Heuristic(0), Measure::Depth])];
    Ok(Box::new(ForwardSolver::new(
        whole,
        part,
        heuristics,
        Settings { queues, seed: Some(seed), ..Settings::default() },
    )))
}

/// The members that look for a first plan on this many threads.
pub fn first_plan_members(whole: &Analysis, seed: u64, threads: usize) -> Vec<Member<'_>> {
    let size = whole.size();
    let is_small = size * USEFUL_EVALUATIONS < HEAD_START;

    let plain = Greedy { lookahead: false, landmarks: true, seed: (seed != 0).then_some(seed) };
    let ahead = Greedy { lookahead: true, landmarks: false, seed: Some(seed) };
    let restarting = move |seed: u64| {
        Member::new("restarting search", move |_| {
            let variant = move |round: u64| Greedy {
                lookahead: round.is_multiple_of(2),
                landmarks: round % 4 != 2,
                seed: Some(seed.wrapping_add(round)),
            };
            Ok(Box::new(Restarts::new(HEAD_START + 200 * size, move |round, budget| {
                variant(round).build(whole, budget)
            })))
        })
    };
    let mut members =
        vec![
            Member::new("greedy search", move |budget| plain.build(whole, budget))
                .share(2)
                .after(if is_small { 0 } else { 20 * size }),
            Member::new("lookahead search", move |budget| ahead.build(whole, budget))
                .share(3)
                .after(if is_small { HEAD_START / 2 } else { 0 }),
            Member::new("width search", move |budget| width(whole, seed, budget))
                .share(2)
                .after(HEAD_START + 20 * size),
            restarting(seed.wrapping_add(1 << 32)).share(2).after(HEAD_START + 50 * size),
        ];
    if let Some(effort) =
        Pairs::effort(&whole.task).filter(|_| whole.task.is_plain() && 20 * size < SAT_CLAUSES as u64)
    {
        let staged =
            move |budget: &mut Budget| staged_sat(whole, whole, Encoding::Exists, SAT_CLAUSES, budget);
        members.push(Member::new("sat in stages", staged).share(3).after(10 * HEAD_START + effort));
    }
    if whole.task.goal.len() > 1 {
        let staged = Member::new("search in stages", move |budget| staged_search(whole, seed, budget));
        members.push(staged.share(3).after((100 * size).max(HEAD_START / 2)));
    }
    members.extend(whole.reducer(move |budget| plain.build(whole, budget)).map(|member| member.share(3)));
    members.extend(
        (members.len()..threads)
            .map(|extra| restarting(seed.wrapping_add((extra as u64) << 32)).after(HEAD_START + 50 * size)),
    );
    members.into_iter().map(Member::until_plan).collect()
}

/// Lazy weighted A* under the best cost, as in LAMA (Richter and Westphal, 2010). Every step costs one more than it
/// does, so that free actions cannot hide the way.
fn weighted<'a>(whole: &'a Analysis, round: u64, seed: u64, budget: &mut Budget) -> Built<'a> {
    let part = whole.smallest();
    let task = &part.task;
    let last = HALF_WEIGHTS.len() as u64;
    let half_weight = HALF_WEIGHTS[if round < last { round } else { 1 + round % (last - 1) } as usize];
    let padding = u64::from(!task.has_equal_costs());
    let graph = if padding == 0 { part.real_relaxation(budget)? } else { part.padded_relaxation(budget)? };
    let heuristics: Heuristics =
        vec![Box::new(RelaxedPlan::new(task, graph)), Box::new(LandmarkCount::new(part.landmarks(budget)?))];
    let mean_cost = padding
        + (task.costs.iter().map(|&cost| u128::from(cost)).sum::<u128>()
            / task.operator_count().max(1) as u128) as u64;
    let queue = |estimate, unit: u64| Queue {
        ranks: vec![
            vec![
                (Measure::Cost, 2),
                (Measure::Depth, 2 * padding),
                (estimate, half_weight.saturating_mul(unit)),
            ],
            vec![(estimate, 1)],
        ],
        ..Queue::default()
    };
    let queues = [queue(RELAXED, 1), queue(LANDMARKS, mean_cost)]
        .into_iter()
        .flat_map(|queue| [queue.clone(), queue.preferred()])
        .collect();
    let seed = (round > 0).then_some(seed.wrapping_add(round));
    let settings = Settings {
        evaluation: Evaluation::Lazy,
        queues,
        reopen: true,
        progress: vec![0, 1],
        boost: BOOST,
        seed,
        ..Settings::default()
    };
    Ok(Box::new(ForwardSolver::new(whole, part, heuristics, settings)))
}

/// The members that look for cheaper plans once there is one.
pub fn improving_members(whole: &Analysis, seed: u64, threads: usize) -> Vec<Member<'_>> {
    let series = move |seed: u64| {
        let allowance = 100 * HEAD_START + 2000 * whole.size();
        Member::new("weighted A*", move |_| {
            Ok(Box::new(Restarts::new(allowance, move |round, budget| weighted(whole, round, seed, budget))))
        })
    };
    let mut members = vec![
        Member::new("neighbourhood search", |_| Ok(Box::new(Neighbourhood::new(Forward::new(&whole.task)))))
            .share(4),
    ];
    members.extend(
        (0..threads.saturating_sub(2).max(1) as u64)
            .map(|index| series(seed.wrapping_add(index << 32)).share(12)),
    );
    members.into_iter().map(Member::from_plan).collect()
}
