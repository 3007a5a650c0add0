//! A plan in stages, each with a formula of its own over the few operators that look relevant to its goal.
//!
//! A solver must give every variable a value, so a call on the whole task is slow however easy it is. A stage that
//! fails is tried with another goal and with more operators.

use planward_base::{Budget, Stop};
use planward_ground::{FactId, OperatorId, Task};
use planward_heuristics::Focus;
use planward_search::{Best, Report, Solver, Statistics};

use super::formula::{Encoding, Formula};
use super::unrolling::{Answer, Unrolling};
use crate::Analysis;
use crate::stages::Stages;

/// What a call gets on top of [`Formula::patience`].
const LEAST_TICKS: u64 = 2_000_000;

/// By then a stage has every operator that could matter.
const MAX_FAILURES: usize = 40;

struct Focused<'a> {
    stages: Stages<'a>,
    focus: Focus<'a>,
    encoding: Encoding,
    max_clauses: usize,
    /// The failures since the last stage that worked. It goes down slowly, as the next stage is likely to be as hard.
    failures: usize,
}

/// Focused staged SAT planning on `plain`, a plain form of `whole`. No stage may need more than `max_clauses`.
pub fn focused_sat<'a>(
    whole: &'a Analysis,
    plain: &'a Analysis,
    encoding: Encoding,
    max_clauses: usize,
    budget: &mut Budget,
) -> Result<Box<dyn Solver + 'a>, Stop> {
    let part = plain.smallest();
    let (stages, focus) = (Stages::new(whole, part, budget)?, Focus::new(part.unit_relaxation(budget)?));
    Ok(Box::new(Focused { stages, focus, encoding, max_clauses, failures: 0 }))
}

impl Focused<'_> {
    /// A plan for `task` with at most about `longest` steps.
    fn solve(
        &mut self,
        task: &Task,
        longest: usize,
        budget: &mut Budget,
    ) -> Result<Option<Vec<OperatorId>>, Stop> {
        let (formula, mut unrolling) = (Formula::new(task, None, self.encoding, budget)?, Unrolling::new());
        unrolling.assert(formula.start(&task.initial));
        let horizons = std::iter::successors(Some(2), |horizon| {
            Some(horizon + 1 + horizon / 2).filter(|_| *horizon < longest)
        });
        for horizon in horizons.take_while(|horizon| horizon * formula.clauses.len() < self.max_clauses) {
            unrolling.extend(&formula, horizon, budget)?;
            self.stages.statistics.expanded += 1;
            let ticks = formula.patience(horizon) + LEAST_TICKS * (1 + self.failures as u64);
            if let Answer::Plan(plan) =
                unrolling.solve(&formula, [&formula.goal(horizon), &[]], horizon, ticks, budget)?
            {
                return Ok(Some(plan));
            }
        }
        Ok(None)
    }
}

impl Solver for Focused<'_> {
    fn run(&mut self, _: u64, _: Option<&Best>, budget: &mut Budget) -> Result<Report, Stop> {
        let (task, next) = (self.stages.task, self.stages.next_goals(budget)?);
        if next.is_empty() {
            return self.stages.report(budget);
        }
        self.focus.start(&self.stages.state, budget)?;
        let ranked = next
            .into_iter()
            .map(|goal| Some((self.focus.cost(goal)?, goal)))
            .collect::<Option<Vec<(u32, FactId)>>>();
        let Some(mut ranked) = ranked.filter(|_| self.failures < MAX_FAILURES) else {
            return Ok(Report::GaveUp);
        };
        ranked.sort_unstable();
        let (cost, goal) = ranked[self.failures % 2 * (self.failures / 2 + 1) % ranked.len()];
        let operators = self.focus.operators(task, goal, 1 << self.failures.div_ceil(2), budget)?;
        let mut goals = [&self.stages.reached[..], &[goal]].concat();
        goals.sort_unstable();
        let stage = task.stage(&self.stages.state, goals, &operators, budget)?;
        let longest = 8 + (2 + self.failures) * (cost as usize).min(task.variable_count());
        if let Some((stage, numbers)) = stage
            && let Some(plan) = self.solve(&stage, longest, budget)?
        {
            self.stages
                .advance(&plan.into_iter().map(|operator| numbers[operator]).collect::<Vec<_>>(), budget)?;
            self.failures = self.failures.saturating_sub(1) / 2 * 2;
        } else {
            self.failures += 1;
        }
        Ok(Report::Paused)
    }

    fn statistics(&self) -> Statistics {
        self.stages.statistics
    }
}
