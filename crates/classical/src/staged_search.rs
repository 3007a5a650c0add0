//! A plan in stages, each found by a short greedy search for one more goal.
//!
//! Where the goals that are kept stand in the way, the stage is tried without them, and those that it undoes
//! go last. Rounds take the hardest goal first, while there is most choice, and the nearest first, in turn.

use planward_base::{Budget, Stop};
use planward_ground::{FactId, OperatorId};
use planward_heuristics::{Focus, RelaxedPlan};
use planward_search::{Best, BestFirst, Report, Settings, Solver, Statistics};

use crate::Analysis;
use crate::forward::{BOOST, Heuristics};
use crate::stages::Stages;

/// The states that a stage of the first round may look at without coming nearer.
const PATIENCE: u64 = 100;
/// A round ends when three goals in a row have failed, each with and without the kept ones.
const MAX_FAILURES: usize = 6;
const ROUNDS: u64 = 16;

struct StagedSearch<'a> {
    stages: Stages<'a>,
    guide: RelaxedPlan<'a>,
    /// The costs from the state that the stages have led to.
    costs: Focus<'a>,
    random: fastrand::Rng,
    round: u64,
    patience: u64,
    /// The failures since the last stage that worked.
    failures: usize,
    /// How often this round has let go of the kept goals.
    setbacks: usize,
    /// For each goal, how often this round has reached it and undone it again.
    losses: Vec<u32>,
}

/// Staged search on a task without numbers. It proves nothing, and gives up after some rounds.
pub fn staged_search<'a>(
    whole: &'a Analysis,
    seed: u64,
    budget: &mut Budget,
) -> Result<Box<dyn Solver + 'a>, Stop> {
    let part = whole.smallest();
    let (graph, stages) = (part.unit_relaxation(budget)?, Stages::new(whole, part, budget)?);
    budget.tick(4 * part.size() as usize)?;
    let mut costs = Focus::new(graph);
    costs.start(&stages.state, budget)?;
    Ok(Box::new(StagedSearch {
        stages,
        guide: RelaxedPlan::new(&part.task, graph),
        costs,
        random: fastrand::Rng::with_seed(seed),
        round: 0,
        patience: PATIENCE,
        failures: 0,
        setbacks: 0,
        losses: vec![0; part.task.fact_count()],
    }))
}

impl StagedSearch<'_> {
    /// A way to `goal` after which the relaxation still reaches every other.
    fn stage(&mut self, goal: &[FactId], budget: &mut Budget) -> Result<Option<Vec<OperatorId>>, Stop> {
        let Self { stages, guide, costs, .. } = self;
        guide.aim(goal);
        let start = stages.state.clone();
        let heuristics: Heuristics = vec![Box::new(guide)];
        let settings = Settings::lazy_greedy(BOOST, Some(self.random.u64(..)));
        let mut search = BestFirst::new(stages.space.between(&start, goal), heuristics, settings);
        let stage =
            search.run_while_nearing(self.patience << (self.failures / 2), budget, |stage, budget| {
                costs.start(&stages.after(stage, budget)?, budget)?;
                Ok(stages.task.goal.iter().all(|&goal| costs.cost(goal).is_some()))
            })?;
        stages.statistics += Statistics { initial_h: None, ..search.statistics() };
        if stage.is_none() {
            costs.start(&start, budget)?;
        }
        Ok(stage)
    }
}

impl Solver for StagedSearch<'_> {
    fn run(&mut self, _: u64, _: Option<&Best>, budget: &mut Budget) -> Result<Report, Stop> {
        let mut next = self.stages.next_goals(budget)?;
        if next.is_empty() {
            return self.stages.report(budget);
        }
        self.random.shuffle(&mut next);
        next.sort_by_key(|&goal| self.costs.cost(goal));
        if self.round.is_multiple_of(2) {
            next.reverse();
        }
        next.sort_by_key(|&goal| self.losses[goal]);
        let lets_go = self.failures % 2 == 1;
        let mut goal = vec![next[self.failures / 2 % next.len()]];
        goal.extend(self.stages.reached.iter().filter(|_| !lets_go));
        if let Some(stage) = self.stage(&goal, budget)? {
            self.stages.advance(&stage, budget)?;
            self.failures = 0;
            if lets_go {
                for goal in self.stages.reached.drain(..) {
                    self.losses[goal] +=
                        u32::from(self.stages.state[self.stages.task.variable_of[goal]] != goal);
                }
                self.setbacks += 1;
                self.patience = (self.patience + self.patience / 8).min(u32::MAX.into());
            }
        } else {
            self.failures += 1;
        }
        if self.failures == MAX_FAILURES || self.setbacks > self.stages.task.goal.len() {
            self.round += 1;
            (self.patience, self.failures, self.setbacks) = (PATIENCE * (1 + self.round), 0, 0);
            self.stages.restart();
            self.losses.fill(0);
            self.costs.start(&self.stages.state, budget)?;
        }
        Ok(if self.round == ROUNDS { Report::GaveUp } else { Report::Paused })
    }

    fn statistics(&self) -> Statistics {
        self.stages.statistics
    }
}
