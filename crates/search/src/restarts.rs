//! A series of searches, each started afresh.
//!
//! Greedy search has heavy tails: an early bad choice can cost everything, and another seed avoids it. When looking
//! for better plans, a restart lets the search revise its first steps (Richter, Thayer and Ruml, 2010).

use crate::Statistics;
use planward_base::{Budget, Stop};

use crate::{Best, Report, Solver};

type Build<'a, T> = dyn FnMut(u64, &mut Budget) -> Result<Box<dyn Solver<T> + 'a>, Stop> + Send + 'a;

/// The searches of each round, as one solver.
pub struct Restarts<'a, T> {
    build: Box<Build<'a, T>>,
    current: Option<Box<dyn Solver<T> + 'a>>,
    round: u64,
    /// The ticks of the next round, and those left in this one.
    allowance: u64,
    left: u64,
    finished: Statistics,
}

impl<'a, T> Restarts<'a, T> {
    /// Calls `build` with the number of each round. A round ends with a plan or after `allowance` ticks, and then
    /// the allowance grows by half.
    pub fn new(
        allowance: u64,
        build: impl FnMut(u64, &mut Budget) -> Result<Box<dyn Solver<T> + 'a>, Stop> + Send + 'a,
    ) -> Self {
        Self {
            build: Box::new(build),
            current: None,
            round: 0,
            allowance,
            left: 0,
            finished: Statistics::default(),
        }
    }
}

impl<T> Solver<T> for Restarts<'_, T> {
    fn run(&mut self, ticks: u64, best: Option<&Best<T>>, budget: &mut Budget) -> Result<Report<T>, Stop> {
        let solver = match &mut self.current {
            Some(solver) => solver,
            empty => {
                self.left = self.allowance;
                empty.insert((self.build)(self.round, budget)?)
            }
        };
        let start = budget.spent();
        let report = solver.run(ticks.min(self.left), best, budget)?;
        self.left = self.left.saturating_sub(budget.spent() - start);
        if self.left == 0 {
            self.allowance = self.allowance.saturating_add(self.allowance / 2);
        }
        if self.left == 0 || !matches!(report, Report::Paused) {
            self.finished += solver.statistics();
            (self.current, self.round) = (None, self.round + 1);
        }
        Ok(if matches!(report, Report::GaveUp) { Report::Paused } else { report })
    }

    fn statistics(&self) -> Statistics {
        let mut sum = self.finished;
        sum += self.current.as_ref().map(|solver| solver.statistics()).unwrap_or_default();
        sum
    }
}
