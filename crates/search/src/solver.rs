//! What the portfolio asks of a method.

use crate::{Cost, Statistics, Step};
use planward_base::{Budget, Stop};

/// The best plan so far.
pub struct Best<T = Step> {
    /// Its steps.
    pub plan: Vec<T>,
    /// Its cost: the bound for all further search.
    pub cost: Cost,
}

/// How a method's turn ended.
pub enum Report<T = Step> {
    /// It has a plan, in the steps of the whole task.
    Plan(Vec<T>),
    /// It has proved that no plan is cheaper than the bound, or that there is none if it was given no bound.
    Exhausted,
    /// It has nothing left to try, and has proved nothing.
    GaveUp,
    /// Its ticks are spent.
    Paused,
}

/// A method at work on one task, whose plans are lists of `T`. It can be paused, so several can share a core.
pub trait Solver<T = Step>: Send {
    /// Works for about `ticks` ticks on a plan that costs less than `best`. After an error it cannot go on.
    fn run(&mut self, ticks: u64, best: Option<&Best<T>>, budget: &mut Budget) -> Result<Report<T>, Stop>;

    /// A cost that no plan under the bound is proved to fall below.
    fn lower_bound(&self) -> Cost {
        0
    }

    /// The work so far.
    fn statistics(&self) -> Statistics;
}

/// A solver whose work was done when it was built.
pub struct Finished<T = Step>(pub Option<Report<T>>, pub Statistics);

impl<T: Send> Solver<T> for Finished<T> {
    fn run(&mut self, _: u64, _: Option<&Best<T>>, _: &mut Budget) -> Result<Report<T>, Stop> {
        Ok(self.0.take().unwrap_or(Report::GaveUp))
    }

    fn statistics(&self) -> Statistics {
        self.1
    }
}

/// A solver that reports a proof, already made, that there is no plan.
pub fn proved_unsolvable<'a>() -> Box<dyn Solver + 'a> {
    Box::new(Finished(Some(Report::Exhausted), Statistics::default()))
}

/// A solver whose plans are converted to another kind.
pub(crate) struct Converted<'a, T, F>(pub Box<dyn Solver<T> + 'a>, pub F);

impl<T, U, F: FnMut(Vec<T>, &mut Budget) -> Result<Option<Vec<U>>, Stop> + Send> Solver<U>
    for Converted<'_, T, F>
{
    fn run(&mut self, ticks: u64, _: Option<&Best<U>>, budget: &mut Budget) -> Result<Report<U>, Stop> {
        Ok(match self.0.run(ticks, None, budget)? {
            Report::Plan(plan) => (self.1)(plan, budget)?.map_or(Report::Paused, Report::Plan),
            Report::Paused => Report::Paused,
            Report::Exhausted | Report::GaveUp => Report::GaveUp,
        })
    }

    fn statistics(&self) -> Statistics {
        self.0.statistics()
    }
}

/// A solver whose space may lack some plans.
pub(crate) struct Incomplete<'a, T>(pub Box<dyn Solver<T> + 'a>);

impl<T> Solver<T> for Incomplete<'_, T> {
    fn run(&mut self, ticks: u64, best: Option<&Best<T>>, budget: &mut Budget) -> Result<Report<T>, Stop> {
        self.0
            .run(ticks, best, budget)
            .map(|report| if matches!(report, Report::Exhausted) { Report::GaveUp } else { report })
    }

    fn statistics(&self) -> Statistics {
        self.0.statistics()
    }
}
