//! A plan in stages, each reaching more goals than the last (a goal agenda: Koehler and Hoffmann, 2000).
//!
//! A stage needs only a short horizon. One incremental solver serves all stages: the state and the goals are
//! assumptions. A stage may lead into a dead end, so this proves nothing, and runs beside the whole formula.

use planward_base::{Budget, Stop};
use planward_ground::{FactId, OperatorId};
use planward_heuristics::Landmarks;
use planward_search::Statistics;

use super::formula::{Encoding, Formula};
use super::unrolling::{Answer, Unrolling};
use crate::{Analysis, Best, Report, Solver};

/// A horizon that gives no answer in this time is passed over.
const TICKS_PER_CLAUSE: u64 = 100;
const LEAST_TICKS: u64 = 10_000_000;

struct Agenda<'a> {
    whole: &'a Analysis,
    landmarks: &'a Landmarks,
    formula: Formula<'a>,
    unrolling: Unrolling,
    state: Vec<FactId>,
    plan: Vec<OperatorId>,
    /// The goals that every further stage keeps.
    reached: Vec<FactId>,
    horizon: usize,
    max_clauses: usize,
    statistics: Statistics,
}

/// Staged SAT planning on `plain`, a plain form of `whole`. It gives up when a stage needs `max_clauses`.
pub fn staged_sat<'a>(
    whole: &'a Analysis,
    plain: &'a Analysis,
    encoding: Encoding,
    max_clauses: usize,
    budget: &mut Budget,
) -> Result<Box<dyn Solver + 'a>, Stop> {
    let Some(part) = plain.reduce(budget)? else { return Ok(crate::solver::proved_unsolvable()) };
    let (formula, landmarks) =
        (Formula::new(&part.task, part.pairs(budget)?, encoding, budget)?, part.landmarks(budget)?);
    let (state, (plan, reached, statistics)) = (part.task.initial.clone(), Default::default());
    Ok(Box::new(Agenda {
        whole,
        landmarks,
        formula,
        unrolling: Unrolling::new(),
        state,
        plan,
        reached,
        horizon: 1,
        max_clauses,
        statistics,
    }))
}

impl Agenda<'_> {
    /// The open goals that wait for no other, or all if each does.
    fn next_goals(&self) -> Vec<FactId> {
        let open: Vec<_> = self
            .formula
            .task
            .goal
            .iter()
            .copied()
            .filter(|goal| self.reached.binary_search(goal).is_err())
            .collect();
        let is_free = |&goal: &FactId| {
            self.landmarks.awaited_by(goal).all(|earlier| open.binary_search(&earlier).is_err())
        };
        Some(open.iter().copied().filter(is_free).collect::<Vec<_>>())
            .filter(|free| !free.is_empty())
            .unwrap_or(open)
    }

    /// Looks for a stage that adds one of the `next` goals.
    fn stage(&mut self, next: &[FactId], budget: &mut Budget) -> Result<Answer, Stop> {
        let (formula, horizon) = (&self.formula, self.horizon);
        // Steps beyond the horizon slow every call, so a solver that has grown long is replaced.
        if self.unrolling.steps > 3 * horizon + 4 || self.unrolling.is_spent() {
            self.unrolling = Unrolling::new();
        }
        while self.unrolling.steps < horizon {
            self.unrolling.add_step(formula, budget)?;
        }
        let literals =
            |facts: &[FactId]| facts.iter().map(|&fact| formula.fact(fact, horizon)).collect::<Vec<_>>();
        let assumed: Vec<_> = formula.start(&self.state).chain(literals(&self.reached)).collect();
        let ticks = (horizon * formula.clauses.len()) as u64 * TICKS_PER_CLAUSE + LEAST_TICKS;
        self.statistics.expanded += 1;
        self.unrolling.solve(formula, [&assumed, &literals(next)], horizon, ticks, budget)
    }
}

impl Solver for Agenda<'_> {
    fn run(&mut self, _: u64, _: Option<&Best>, budget: &mut Budget) -> Result<Report, Stop> {
        let (task, next) = (self.formula.task, self.next_goals());
        budget.report([("goals", self.reached.len() as u64), ("horizon", self.horizon as u64)]);
        budget.tick(20 * task.goal.len())?;
        let holding: Vec<_> =
            next.iter().copied().filter(|&goal| self.state[task.variable_of[goal]] == goal).collect();
        if next.is_empty() {
            return self.whole.report(task, self.plan.clone(), budget);
        } else if !holding.is_empty() {
            self.reached.extend(holding);
            self.reached.sort_unstable();
        } else if let Answer::Plan(stage) = self.stage(&next, budget)? {
            stage
                .iter()
                .flat_map(|&operator| &task.effects[operator])
                .for_each(|&fact| self.state[task.variable_of[fact]] = fact);
            self.plan.extend(stage);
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
        self.statistics
    }
}
