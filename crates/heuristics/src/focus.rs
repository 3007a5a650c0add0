//! The few operators that look relevant to one goal from one state, for methods that pay for every operator.

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Stop};
use planward_ground::{FactId, Task};

use crate::exploration::{Exploration, UNREACHED};
use crate::relaxation::Relaxation;

/// Selects operators by their h-add cost from a state.
pub struct Focus<'a>(Exploration<'a>);

impl<'a> Focus<'a> {
    /// The selector on `graph`.
    pub fn new(graph: &'a Relaxation) -> Self {
        Self(Exploration::new(graph).without_stopping())
    }

    /// Makes `state` the one that costs are counted from.
    pub fn start(&mut self, state: &[FactId], budget: &mut Budget) -> Result<(), Stop> {
        self.0.run::<true>(state, budget).map(drop)
    }

    /// The h-add cost of a goal fact, if it can be reached.
    pub fn cost(&self, goal: FactId) -> Option<u32> {
        Some(self.0.cost(self.0.graph.node_of[goal])).filter(|&cost| cost != UNREACHED)
    }

    /// Goes back from `goal` along the `width` cheapest achievers of each fact, also of those that hold, which may
    /// have to be restored. Gives every operator that achieves one of the facts met and needs no other.
    pub fn operators(
        &self,
        task: &Task,
        goal: FactId,
        width: usize,
        budget: &mut Budget,
    ) -> Result<FixedBitSet, Stop> {
        let (exploration, graph) = (&self.0, self.0.graph);
        let (mut is_met, mut open, mut ranked) =
            (FixedBitSet::with_capacity(graph.facts()), vec![graph.node_of[goal], graph.truth], Vec::new());
        while let Some(fact) = open.pop() {
            if is_met.put(fact as usize) {
                continue;
            }
            budget.tick(10 + 8 * graph.achievers[fact].len())?;
            let cost = |edge: u32| {
                graph.needs(edge).iter().map(|&need| u64::from(exploration.cost(need))).sum::<u64>()
            };
            ranked.clear();
            ranked.extend(
                graph.achievers[fact]
                    .iter()
                    .map(|&edge| (cost(edge), edge))
                    .filter(|&(cost, _)| cost < UNREACHED.into()),
            );
            if width < ranked.len() {
                ranked.select_nth_unstable(width);
            }
            open.extend(ranked.iter().take(width).flat_map(|&(_, edge)| graph.needs(edge)));
        }
        let mut operators = FixedBitSet::with_capacity(task.operator_count());
        for &edge in is_met.ones().flat_map(|fact| &graph.achievers[fact]) {
            budget.tick(4)?;
            if graph.needs(edge).iter().all(|&need| is_met.contains(need as usize)) {
                operators.extend(graph.operator(edge).map(|operator| operator.index()));
            }
        }
        Ok(operators)
    }
}
