//! The maximum over several cost partitionings, laid out for lookups.
//!
//! One cache line holds an abstract state's distance in every partitioning, so a state's estimates under all of
//! them are summed by a few vector additions for each abstraction. Abstract states with equal distances share a line.

use planward_base::{Budget, Stop};
use planward_ground::Forward;
use planward_search::{Advice, Cost, Heuristic, Visit};
use rustc_hash::FxHashMap;

use super::abstraction::{Abstraction, DEAD, Lookup};
use super::partitioning::Partitioning;
use crate::Weights;

/// The most partitionings.
pub const LANES: usize = 32;

const DEAD_LINE: u32 = u32::MAX;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([u16; LANES]);

/// The heuristic of an [`Abstractions`](super::Abstractions) at one stage of its growth.
pub struct CostPartitioning {
    /// Each with the line of each abstract state.
    lookups: Vec<(Lookup, Vec<u32>)>,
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
        budget: &mut Budget,
    ) -> Result<Self, Stop> {
        let shift = (u64::BITS - typical.leading_zeros()).saturating_sub(u16::BITS - 1);
        let mut table = Self { lookups: Vec::new(), lines: Vec::new(), shift, weights, effort: 10 };
        let mut columns = vec![Vec::new(); abstractions.len()];
        for (lane, partitioning) in partitionings.iter().enumerate() {
            partitioning.0.iter().for_each(|(index, distances)| columns[*index].push((lane, distances)));
        }
        let mut known = FxHashMap::default();
        for (abstraction, columns) in
            abstractions.iter().zip(columns).filter(|(_, columns)| !columns.is_empty())
        {
            budget.tick(abstraction.incoming.len() * (10 + columns.len()))?;
            let line_of = |state: usize| {
                if columns[0].1[state] == DEAD {
                    return DEAD_LINE;
                }
                let mut line = [0; LANES];
                columns.iter().for_each(|(lane, distances)| {
                    line[*lane] = (u64::from(distances[state]) >> shift).min(u16::MAX.into()) as u16
                });
                *known
                    .entry(line)
                    .or_insert_with(|| (table.lines.push(Line(line)), table.lines.len() as u32 - 1).1)
            };
            let lines = (0..abstraction.incoming.len()).map(line_of).collect();
            table.lookups.push((abstraction.lookup.clone(), lines));
            table.effort += 1 + abstraction.lookup.effort();
            known.clear();
        }
        Ok(table)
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
        for (lookup, lines) in &self.lookups {
            let line = match lines[lookup.index(state)] {
                DEAD_LINE => return Ok(None),
                line => &self.lines[line as usize].0,
            };
            sums.iter_mut().zip(line).for_each(|(sum, &distance)| *sum = sum.saturating_add(distance));
        }
        Ok(Some(self.weights.cost(u64::from(sums.into_iter().max().unwrap_or(0)) << self.shift)))
    }
}
