//! What the portfolio asks of a method.

use planward_base::{Budget, Stop};
use planward_search::{Cost, Statistics, Step};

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
    /// Works for about `ticks` ticks on a plan that costs less than `bound`. After an error it cannot go on.
    fn run(&mut self, ticks: u64, bound: Option<Cost>, budget: &mut Budget) -> Result<Report, Stop>;

    /// A cost that no plan under the bound is proved to fall below.
    fn lower_bound(&self) -> Cost {
        0
    }

    /// The work so far.
    fn statistics(&self) -> Statistics;
}
