//! A plan in stages, each reaching more goals than the last (a goal agenda: Koehler and Hoffmann, 2000).
//!
//! A stage is short. It may lead into a dead end, so failing proves nothing.

use planward_base::{Budget, Stop};
use planward_ground::{FactId, Forward, OperatorId, Task};
use planward_heuristics::Landmarks;
use planward_search::{Report, Space, Statistics};

use crate::Analysis;

/// The stages so far.
pub struct Stages<'a> {
    whole: &'a Analysis,
    pub task: &'a Task,
    pub space: Forward<'a>,
    landmarks: &'a Landmarks,
    pub state: Vec<FactId>,
    plan: Vec<OperatorId>,
    /// The goals that every further stage keeps, sorted.
    pub reached: Vec<FactId>,
    pub statistics: Statistics,
}

impl<'a> Stages<'a> {
    /// No stage yet of `part`, a form of `whole` without numbers.
    pub fn new(whole: &'a Analysis, part: &'a Analysis, budget: &mut Budget) -> Result<Self, Stop> {
        let (task, landmarks, (state, plan, reached, statistics)) =
            (&part.task, part.landmarks(budget)?, Default::default());
        let mut stages =
            Self { whole, task, space: Forward::new(task), landmarks, state, plan, reached, statistics };
        stages.restart();
        Ok(stages)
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

    /// Takes every stage back.
    pub fn restart(&mut self) {
        let initial = self.space.initial_state();
        (self.state, self.plan, self.reached) = (self.space.facts(&initial).to_vec(), Vec::new(), Vec::new());
    }

    /// The state after `stage`.
    pub fn after(&mut self, stage: &[OperatorId], budget: &mut Budget) -> Result<Vec<FactId>, Stop> {
        let mut state = self.space.pack(&self.state);
        stage.iter().try_for_each(|&operator| self.space.apply(&mut state, operator, budget))?;
        Ok(self.space.facts(&state).to_vec())
    }

    /// Appends a stage.
    pub fn advance(&mut self, stage: &[OperatorId], budget: &mut Budget) -> Result<(), Stop> {
        self.state = self.after(stage, budget)?;
        self.plan.extend(stage);
        Ok(())
    }

    /// The report of the plan, once no goal is left.
    pub fn report(&self, budget: &mut Budget) -> Result<Report, Stop> {
        self.whole.report_in_any_order(self.task, self.plan.clone(), budget)
    }
}
