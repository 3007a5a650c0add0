//! Forecasts when a member's lower bound will meet the best plan, from how it has risen so far.

use crate::Cost;

/// The growth of effort over which the rise is measured.
const WINDOW: u64 = 6;

/// A member's lower bound after each turn, with its ticks so far.
#[derive(Default)]
pub struct Progress(Vec<(u64, Cost)>);

impl Progress {
    pub fn record(&mut self, ticks: u64, bound: Cost) {
        self.0.push((self.0.last().map_or(0, |last| last.0) + ticks, bound));
    }

    /// The logarithm of the ticks at which the bound reaches `target`, if each step of cost multiplies the effort by
    /// as much as it has lately. `step` is the least cost that counts.
    pub fn forecast(&self, target: Cost, step: Cost) -> Option<f64> {
        let &(ticks, bound) = self.0.last().filter(|last| last.1 > 0)?;
        let (then, earlier) =
            self.0[self.0.partition_point(|point| point.0 <= ticks / WINDOW).saturating_sub(1)];
        let rise = (bound - earlier.min(bound)) as f64 + step as f64 / 2.0;
        let growth = (ticks as f64 / then as f64).max(WINDOW as f64).ln();
        Some((ticks as f64).ln() + target.saturating_sub(bound) as f64 / rise * growth)
    }
}
