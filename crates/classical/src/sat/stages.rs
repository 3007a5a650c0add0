//! A plan in stages, each reaching more goals than the last (a goal agenda: Koehler and Hoffmann, 2000).
//!
//! A stage needs only a short horizon. It may lead into a dead end, so failing proves nothing.

use planward_base::{Budget, Stop};
use planward_ground::{FactId, OperatorId, Task};
use planward_heuristics::Landmarks;
use planward_search::{Report, Statistics};

use super::formula::Formula;
use crate::Analysis;

const TICKS_PER_CLAUSE: u64 = 100;

/// The ticks that the size of a stage's formula earns it. A horizon that gives no answer in time is passed over.
pub fn patience(formula: &Formula, horizon: usize) -> u64 {
    (horizon * formula.clauses.len()) as u64 * TICKS_PER_CLAUSE
}

/// The stages so far.
pub struct Stages<'a> {
    whole: &'a Analysis,
    pub task: &'a Task,
    landmarks: &'a Landmarks,
    pub state: Vec<FactId>,
    plan: Vec<OperatorId>,
    /// The goals that every further stage keeps, sorted.
    pub reached: Vec<FactId>,
    pub statistics: Statistics,
}

impl<'a> Stages<'a> {
    /// No stage yet of `part`, a plain form of `whole`.
    pub fn new(whole: &'a Analysis, part: &'a Analysis, budget: &mut Budget) -> Result<Self, Stop> {
        let (task, landmarks, (plan, reached, statistics)) =
            (&part.task, part.landmarks(budget)?, Default::default());
        Ok(Self { whole, task, landmarks, state: task.initial.clone(), plan, reached, statistics })
    }

    /// The goals to go for: the open ones that wait for no other, or all if each does. Those of them that hold
    /// are counted as reached instead.
    pub fn next_goals(&mut self, budget: &mut Budget) -> Result<Vec<FactId>, Stop> {
        loop {
            budget.report([("goals", self.reached.len() as u64), ("", 0)]);
            budget.tick(10 + 20 * self.task.goal.len())?;
            let open: Vec<_> = self
                .task
                .goal
                .iter()
                .copied()
                .filter(|goal| self.reached.binary_search(goal).is_err())
                .collect();
            let is_free = |&goal: &FactId| {
                self.landmarks.awaited_by(goal).all(|earlier| open.binary_search(&earlier).is_err())
            };
            let next = Some(open.iter().copied().filter(is_free).collect::<Vec<_>>())
                .filter(|free| !free.is_empty())
                .unwrap_or(open);
            let known = self.reached.len();
            self.reached.extend(next.iter().filter(|&&goal| self.state[self.task.variable_of[goal]] == goal));
            if self.reached.len() == known {
                return Ok(next);
            }
            self.reached.sort_unstable();
        }
    }

    /// Appends a stage.
    pub fn advance(&mut self, stage: impl Iterator<Item = OperatorId>) {
        for operator in stage {
            self.task.effects[operator]
                .iter()
                .for_each(|&fact| self.state[self.task.variable_of[fact]] = fact);
            self.plan.push(operator);
        }
    }

    /// The report of the plan, once no goal is left.
    pub fn report(&self, budget: &mut Budget) -> Result<Report, Stop> {
        self.whole.report(self.task, self.plan.clone(), budget)
    }
}
