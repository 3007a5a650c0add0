//! What the portfolio asks of a method.

use planward_base::{Budget, Stop};
use planward_search::{Cost, Statistics, Step};

/// The best plan so far.
pub struct Best {
    /// Its steps.
    pub plan: Vec<Step>,
    /// Its cost: the bound for all further search.
    pub cost: Cost,
}

/// How a method's turn ended.
pub enum Report {
    /// It has a plan, in the steps of the whole task.
    Plan(Vec<Step>),
    /// It has proved that no plan is cheaper than the bound, or that there is none if it was given no bound.
    Exhausted,
    /// It has nothing left to try, and has proved nothing.
    GaveUp,
    /// Its ticks are spent.
    Paused,
}

/// A method at work on one task. It can be paused, so several can share a core.
pub trait Solver: Send {
    /// Works for about `ticks` ticks on a plan that costs less than `best`. After an error it cannot go on.
    fn run(&mut self, ticks: u64, best: Option<&Best>, budget: &mut Budget) -> Result<Report, Stop>;

    /// A cost that no plan under the bound is proved to fall below.
    fn lower_bound(&self) -> Cost {
        0
    }

    /// The work so far.
    fn statistics(&self) -> Statistics;
}

/// A solver whose work was done when it was built.
pub(crate) struct Finished(pub Option<Report>, pub Statistics);

impl Solver for Finished {
    fn run(&mut self, _: u64, _: Option<&Best>, _: &mut Budget) -> Result<Report, Stop> {
        Ok(self.0.take().unwrap_or(Report::GaveUp))
    }

    fn statistics(&self) -> Statistics {
        self.1
    }
}

/// A solver that reports a proof, already made, that there is no plan.
pub(crate) fn proved_unsolvable<'a>() -> Box<dyn Solver + 'a> {
    Box::new(Finished(Some(Report::Exhausted), Statistics::default()))
}
