//! An abstract transition system, its goal distances, and the least costs that keep them.

use planward_base::{Budget, Jagged, Stop, bits};
use planward_ground::{FactId, OperatorId, VariableId};

use crate::MonotoneQueue;

/// The distance of a state from which no goal can be reached.
pub const DEAD: u32 = u32::MAX;
/// Distances and remaining costs stop growing here.
const CEILING: u32 = 1 << 29;

/// An inner node of a refinement tree. A child is a node, or an abstract state if [`LEAF`] is set.
#[derive(Clone)]
pub struct Split {
    pub variable: VariableId,
    /// The facts that lead to the second child: a bit set that starts at this word of the tree's `sets`, and at
    /// the word of the variable's first fact.
    pub set: i32,
    pub children: [u32; 2],
}

pub const LEAF: u32 = 1 << 31;

/// The map from states to abstract states.
#[derive(Clone)]
pub enum Lookup {
    /// The sum of each variable's fact times its factor, less an offset.
    Pattern { factors: Vec<(VariableId, u32)>, offset: u32 },
    /// The way down a tree from its root, a child.
    Tree { root: u32, splits: Vec<Split>, sets: Vec<u64> },
}

impl Lookup {
    #[inline]
    pub fn index(&self, state: &[FactId]) -> usize {
        match self {
            Self::Pattern { factors, offset } => {
                let term = |sum: u32, &(variable, factor): &(VariableId, u32)| {
                    sum.wrapping_add(state[variable].0.wrapping_mul(factor))
                };
                factors.iter().fold(offset.wrapping_neg(), term) as usize
            }
            Self::Tree { root, splits, sets } => {
                let mut node = *root;
                while node & LEAF == 0 {
                    let split = &splits[node as usize];
                    let bit = (i64::from(split.set) * 64 + i64::from(state[split.variable].0)) as usize;
                    node = split.children[usize::from(bits::contains(sets, bit))];
                }
                (node ^ LEAF) as usize
            }
        }
    }

    /// About the ticks of one lookup.
    pub fn effort(&self) -> usize {
        match self {
            Self::Pattern { factors, .. } => 1 + factors.len() / 2,
            Self::Tree { splits, .. } => 2 + 2 * (splits.len() + 1).ilog2() as usize,
        }
    }
}

pub struct Abstraction {
    pub lookup: Lookup,
    pub goals: Vec<u32>,
    /// For each state, the source and the label of the transitions into it from other states.
    pub incoming: Jagged<(u32, u32)>,
    /// For each label, the operators that have exactly its transitions. All others only loop.
    pub labels: Jagged<OperatorId>,
    /// For each label, whether it also loops somewhere.
    pub loops: Vec<bool>,
}

impl Abstraction {
    pub fn size(&self) -> usize {
        self.incoming.len() + self.incoming.items().len() + self.labels.items().len()
    }

    /// The goal distance of each state. `settle` sees each improvement: the state, its label and its successor.
    pub fn distances_with(
        &self,
        costs: &[u32],
        budget: &mut Budget,
        mut settle: impl FnMut(u32, u32, u32),
    ) -> Result<Vec<u32>, Stop> {
        budget.tick(100 + self.size() + 4 * self.incoming.len())?;
        let weights: Vec<_> = self
            .labels
            .iter()
            .map(|operators| operators.iter().map(|&operator| costs[operator]).min().unwrap_or(CEILING))
            .collect();
        let (mut distances, mut queue) = (vec![DEAD; self.incoming.len()], MonotoneQueue::default());
        for &goal in &self.goals {
            distances[goal as usize] = 0;
            queue.push(0, goal);
        }
        while let Some((distance, state)) = queue.pop() {
            for &(source, label) in
                if distances[state as usize] == distance { &self.incoming[state] } else { &[] }
            {
                let distance = CEILING.min(distance + weights[label as usize]);
                if distance < distances[source as usize] {
                    distances[source as usize] = distance;
                    settle(source, label, state);
                    queue.push(distance, source);
                }
            }
        }
        Ok(distances)
    }

    pub fn distances(&self, costs: &[u32], budget: &mut Budget) -> Result<Vec<u32>, Stop> {
        self.distances_with(costs, budget, |_, _, _| {})
    }

    /// For each label, the least cost under which `distances` stay consistent. It may be negative.
    pub fn saturated(&self, distances: &[u32], budget: &mut Budget) -> Result<Vec<i32>, Stop> {
        budget.tick(self.size())?;
        let mut needed: Vec<_> =
            self.loops.iter().map(|&loops| if loops { 0 } else { -(CEILING as i32) }).collect();
        for (incoming, &distance) in
            self.incoming.iter().zip(distances).filter(|(_, distance)| **distance != DEAD)
        {
            for &(source, label) in incoming {
                needed[label as usize] =
                    needed[label as usize].max(distances[source as usize] as i32 - distance as i32);
            }
        }
        Ok(needed)
    }

    /// Takes from `costs` what `distances` need.
    pub fn consume(&self, distances: &[u32], costs: &mut [u32], budget: &mut Budget) -> Result<(), Stop> {
        for (operators, needed) in self.labels.iter().zip(self.saturated(distances, budget)?) {
            operators.iter().for_each(|&operator| {
                costs[operator] = CEILING.min((costs[operator] as i32 - needed) as u32)
            });
        }
        Ok(())
    }
}

/// Whether some distance is neither zero nor infinite.
pub fn is_informative(distances: &[u32]) -> bool {
    distances.iter().any(|&distance| distance != 0 && distance != DEAD)
}
