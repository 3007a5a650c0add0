//! A* over the pruned space, with a heuristic that may grow as the search does.

use fastrand::Rng;
use planward_base::{Budget, Stop};
use planward_ground::{FactId, Forward};
use planward_heuristics::{Abstractions, Blind, CostPartitioning, Kinds};
use planward_search::{
    Best, BestFirst, Cost, Heuristic, Queue, Report, Settings, Solver, Space, StateId, Statistics, Status,
    TieBreak,
};

use super::pruned::{Pruned, Unpruned};
use crate::{Analysis, HeuristicName};

/// The ticks of the first growth of the abstractions. Each later one gets four times as many, up to a most.
const FIRST_GROWTH: u64 = 1_000_000;
const LARGEST_GROWTH: u64 = 1_100_000_000;
const SAMPLES: usize = 400;

/// The prunings to use. Each keeps a cheapest plan, alone and with the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prunings {
    /// Drop the operators and abstract states that h² rules out.
    pub mutexes: bool,
    /// Try only one order of independent operators.
    pub stubborn_sets: bool,
    /// Search only one of symmetric states.
    pub symmetries: bool,
}

impl Prunings {
    /// All of them.
    pub const ALL: Self = Self { mutexes: true, stubborn_sets: true, symmetries: true };
}

struct Growth<'a> {
    abstractions: Abstractions<'a>,
    ticks: u64,
    /// The ticks of search before it grows next.
    wait: u64,
    random: Rng,
}

struct AStar<'a> {
    whole: &'a Analysis,
    search: BestFirst<'a, Pruned<'a>>,
    growth: Option<Growth<'a>>,
    /// A rank is at most this many times the optimum.
    factor: Cost,
}

/// Abstractions that are built once, for a search that cannot let them grow.
pub(crate) fn grown_once(
    analysis: &Analysis,
    kinds: Kinds,
    budget: &mut Budget,
) -> Result<CostPartitioning, Stop> {
    let (task, mut forward, mut random) = (&analysis.task, Forward::new(&analysis.task), Rng::with_seed(0));
    let (mut samples, mut state, mut steps) = (Vec::new(), forward.initial_state(), Vec::new());
    // One random walk that starts again now and then.
    for _ in 0..SAMPLES.min(task.operator_count() + 1) {
        samples.push(forward.facts(&state).to_vec());
        steps.clear();
        forward.steps(&state, &mut steps, budget)?;
        match random.choice(&steps).filter(|_| random.u8(..20) > 0) {
            Some(&step) => forward.apply(&mut state, step, budget)?,
            None => state = forward.initial_state(),
        }
    }
    let ticks = (5000 * analysis.size()).min(LARGEST_GROWTH / 8);
    Abstractions::new(task, analysis.pairs(budget)?, analysis.landmarks(budget)?.facts(), kinds, budget)?
        .grow(ticks, &samples, budget)
}

/// A* with an admissible heuristic, weighted by a fraction.
pub fn pruned_astar<'a>(
    whole: &'a Analysis,
    guide: HeuristicName,
    prunings: Prunings,
    weight: (Cost, Cost),
    budget: &mut Budget,
) -> Result<Box<dyn Solver + 'a>, Stop> {
    let reduced = if prunings.mutexes { whole.reduce(budget)? } else { Some(whole) };
    let Some(part) = reduced else { return Ok(planward_search::proved_unsolvable()) };
    let (task, pairs) = (&part.task, part.pairs(budget)?);
    // The planning graph looks only for pairs that are reachable, and those need not be symmetric.
    let symmetries =
        if prunings.symmetries && !guide.needs_plain_task() { Some(part.symmetries(budget)?) } else { None };
    let (heuristic, growth): (Box<dyn Heuristic<Pruned>>, _) = match guide.kinds() {
        None => (Box::new(Unpruned(guide.build(part, budget)?)), None),
        Some(kinds) => {
            let abstractions = Abstractions::new(
                task,
                pairs.filter(|_| prunings.mutexes),
                part.landmarks(budget)?.facts(),
                kinds,
                budget,
            )?;
            (
                Box::new(Blind::new(task)),
                Some(Growth {
                    abstractions,
                    ticks: FIRST_GROWTH + 50 * part.size(),
                    wait: 0,
                    random: Rng::with_seed(0),
                }),
            )
        }
    };
    let queues = vec![Queue { tie_break: TieBreak::Newest, ..Queue::weighted(0, weight) }];
    let settings = Settings {
        queues,
        reopen: true,
        late_goal_test: true,
        admissible: Some(0),
        forget_pruned: growth.is_some(),
        ..Settings::default()
    };
    let search = BestFirst::new(
        Pruned::new(Forward::new(task), symmetries, prunings.stubborn_sets),
        vec![heuristic],
        settings,
    );
    Ok(Box::new(AStar { whole, search, growth, factor: weight.0 }))
}

impl AStar<'_> {
    fn grow(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let Some(mut growth) = self.growth.take_if(|growth| growth.wait == 0) else { return Ok(()) };
        let mut forward = self.search.space().forward.clone();
        let (initial, states) = (forward.initial_state(), self.search.states());
        // The newest states are where the search is now.
        let recent = (0..SAMPLES.min(states.len()))
            .map(|_| states.get(StateId::new(growth.random.usize(states.len() / 2..states.len()))));
        let samples: Vec<Vec<FactId>> =
            recent.chain([&initial[..]]).map(|state| forward.facts(state).to_vec()).collect();
        let start = budget.spent();
        let heuristic = growth.abstractions.grow(growth.ticks, &samples, budget)?;
        let spent = budget.spent() - start;
        self.search.replace_heuristics(vec![Box::new(Unpruned(heuristic))], budget)?;
        // The search gets ever more time for each growth, as these bring less and less.
        (growth.wait, growth.ticks) = (
            1 + spent.min(2 * growth.ticks) * (1 + (growth.ticks / (32 * FIRST_GROWTH))).min(8),
            4 * growth.ticks,
        );
        self.growth = Some(growth).filter(|growth| growth.ticks <= LARGEST_GROWTH);
        Ok(())
    }
}

impl Solver for AStar<'_> {
    fn run(&mut self, ticks: u64, best: Option<&Best>, budget: &mut Budget) -> Result<Report, Stop> {
        self.search.set_bound(best.map_or(Cost::MAX, |best| best.cost));
        self.grow(budget)?;
        let start = budget.spent();
        let status = self.search.run(ticks, budget)?;
        self.growth
            .iter_mut()
            .for_each(|growth| growth.wait = growth.wait.saturating_sub(budget.spent() - start));
        Ok(match status {
            Status::Found(path) => {
                let space = self.search.space();
                let plan = space.unfold(path, budget)?;
                self.whole.report(space.forward.task, plan, budget)?
            }
            Status::Exhausted => Report::Exhausted,
            Status::Paused => Report::Paused,
        })
    }

    fn lower_bound(&self) -> Cost {
        self.search.highest_rank().div_ceil(self.factor)
    }

    fn statistics(&self) -> Statistics {
        self.search.statistics()
    }
}
