//! A plan in stages over the formula of the whole task. One incremental solver serves them all: the state and the
//! goals are assumptions, and the solver chooses which goal comes next.

use planward_base::{Budget, Stop};
use planward_ground::FactId;
use planward_search::{Best, Report, Solver, Statistics};

use super::formula::{Encoding, Formula};
use super::unrolling::{Answer, Unrolling};
use crate::Analysis;
use crate::stages::Stages;

/// What a call gets on top of [`Formula::patience`].
const LEAST_TICKS: u64 = 10_000_000;

struct Agenda<'a> {
    stages: Stages<'a>,
    formula: Formula<'a>,
    unrolling: Unrolling,
    horizon: usize,
    max_clauses: usize,
}

/// Staged SAT planning on `plain`, a plain form of `whole`. It gives up when a stage needs `max_clauses`.
pub fn staged_sat<'a>(
    whole: &'a Analysis,
    plain: &'a Analysis,
    encoding: Encoding,
    max_clauses: usize,
    budget: &mut Budget,
) -> Result<Box<dyn Solver + 'a>, Stop> {
    let Some(part) = plain.reduce(budget)? else { return Ok(planward_search::proved_unsolvable()) };
    let (formula, stages) =
        (Formula::new(&part.task, part.pairs(budget)?, encoding, budget)?, Stages::new(whole, part, budget)?);
    Ok(Box::new(Agenda { stages, formula, unrolling: Unrolling::new(), horizon: 1, max_clauses }))
}

impl Agenda<'_> {
    /// Looks for a stage that adds one of the `next` goals.
    fn stage(&mut self, next: &[FactId], budget: &mut Budget) -> Result<Answer, Stop> {
        let (formula, horizon) = (&self.formula, self.horizon);
        // Steps beyond the horizon slow every call, so a solver that has grown long is replaced.
        if self.unrolling.steps > 3 * horizon + 4 || self.unrolling.is_spent() {
            self.unrolling = Unrolling::new();
        }
        self.unrolling.extend(formula, horizon, budget)?;
        let literals =
            |facts: &[FactId]| facts.iter().map(|&fact| formula.fact(fact, horizon)).collect::<Vec<_>>();
        let assumed: Vec<_> =
            formula.start(&self.stages.state).chain(literals(&self.stages.reached)).collect();
        let ticks = formula.patience(horizon) + LEAST_TICKS;
        self.stages.statistics.expanded += 1;
        self.unrolling.solve(formula, [&assumed, &literals(next)], horizon, ticks, budget)
    }
}

impl Solver for Agenda<'_> {
    fn run(&mut self, _: u64, _: Option<&Best>, budget: &mut Budget) -> Result<Report, Stop> {
        let next = self.stages.next_goals(budget)?;
        if next.is_empty() {
            return self.stages.report(budget);
        } else if let Answer::Plan(stage) = self.stage(&next, budget)? {
            self.stages.advance(&stage, budget)?;
            self.horizon = (self.horizon * 3).div_ceil(4);
        } else {
            self.horizon += 1 + self.horizon / 3;
        }
        Ok(if self.horizon * (1000 + self.formula.clauses.len()) > self.max_clauses {
            Report::GaveUp
        } else {
            Report::Paused
        })
    }

    fn statistics(&self) -> Statistics {
        self.stages.statistics
    }
}
