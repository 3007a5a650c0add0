//! The maximum over several cost partitionings, laid out for lookups.
//!
//! One cache line holds an abstract state's distance in every partitioning, so a state's estimates under all of
//! them are summed by a few vector additions for each abstraction.

use planward_base::{Budget, Stop};
use planward_ground::Forward;
use planward_search::{Advice, Cost, Heuristic, Visit};

use super::abstraction::{Abstraction, DEAD, Lookup};
use super::partitioning::Partitioning;
use crate::Weights;

/// The most partitionings.
pub const LANES: usize = 32;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([u16; LANES]);

/// The heuristic of an [`Abstractions`](super::Abstractions) at one stage of its growth.
pub struct CostPartitioning {
    /// Each with the place of its first line.
    lookups: Vec<(Lookup, usize)>,
    lines: Vec<Line>,
    /// Distances are divided by 2 to this power, rounded down, to fit their lanes.
    shift: u32,
    weights: Weights,
    effort: usize,
}

impl CostPartitioning {
    /// Estimates up to twice `typical` are kept as exact as the lanes allow.
    pub(super) fn new(
        abstractions: &[Abstraction],
        partitionings: &[&Partitioning],
        typical: u64,
        weights: Weights,
    ) -> Self {
        let shift = (u64::BITS - typical.leading_zeros()).saturating_sub(u16::BITS - 1);
        let mut table = Self { lookups: Vec::new(), lines: Vec::new(), shift, weights, effort: 10 };
        let mut starts = vec![None; abstractions.len()];
        for (lane, partitioning) in partitionings.iter().enumerate() {
            for (index, distances) in &partitioning.0 {
                let start = *starts[*index].get_or_insert_with(|| {
                    table.effort += 1 + abstractions[*index].lookup.effort();
                    table.lookups.push((abstractions[*index].lookup.clone(), table.lines.len()));
                    table.lines.extend(
                        distances
                            .iter()
                            .map(|&distance| Line([if distance == DEAD { u16::MAX } else { 0 }; LANES])),
                    );
                    table.lines.len() - distances.len()
                });
                for (line, &distance) in
                    table.lines[start..].iter_mut().zip(distances).filter(|(_, distance)| **distance != DEAD)
                {
                    line.0[lane] = (u64::from(distance) >> shift).min(u64::from(u16::MAX - 1)) as u16;
                }
            }
        }
        table
    }
}

impl Heuristic<Forward<'_>> for CostPartitioning {
    fn evaluate(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let state = space.facts(visit.state);
        budget.tick(self.effort + state.len() / 2)?;
        let mut sums = [0u16; LANES];
        for (lookup, start) in &self.lookups {
            let line = &self.lines[start + lookup.index(state)].0;
            if line[0] == u16::MAX {
                return Ok(None);
            }
            sums.iter_mut().zip(line).for_each(|(sum, &distance)| *sum = sum.saturating_add(distance));
        }
        Ok(Some(self.weights.cost(u64::from(sums.into_iter().max().unwrap_or(0)) << self.shift)))
    }
}
