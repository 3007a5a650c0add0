//! The best known path to each state.

use planward_base::Jagged;

use crate::{Cost, StateId, Step};

const NO_PARENT: StateId = StateId(u32::MAX);
const SEQUENCE: u32 = 1 << 31;

/// How a state was reached: one step, or a stored sequence of them.
#[derive(Clone, Copy)]
struct Link {
    parent: StateId,
    step: Step,
}

#[derive(Default)]
pub struct Tree {
    links: Vec<Link>,
    sequences: Jagged<Step>,
    /// The low halves of the costs, and the high halves as far as any is not zero.
    costs: Vec<u32>,
    high_costs: Vec<u32>,
    /// Empty unless a queue ranks by depth.
    depths: Vec<u32>,
    tracks_depth: bool,
}

/// Sets an item of a table, or appends the next one.
#[inline]
fn set<T>(table: &mut Vec<T>, id: StateId, value: T) {
    if id.index() == table.len() { table.push(value) } else { table[id] = value }
}

impl Tree {
    pub fn new(tracks_depth: bool) -> Self {
        Self { tracks_depth, ..Self::default() }
    }

    #[inline]
    pub fn link(&mut self, id: StateId, parent: Option<StateId>, steps: &[Step], cost: Cost) {
        let step = match steps {
            [step] => *step,
            _ => Step(SEQUENCE | self.sequences.push(steps.iter().copied()) as u32),
        };
        set(&mut self.links, id, Link { parent: parent.unwrap_or(NO_PARENT), step });
        set(&mut self.costs, id, cost as u32);
        if cost > u32::MAX.into() || id.index() < self.high_costs.len() {
            self.high_costs.resize(self.high_costs.len().max(id.index() + 1), 0);
            self.high_costs[id] = (cost >> 32) as u32;
        }
        if self.tracks_depth {
            let depth = parent.map_or(0, |parent| self.depths[parent] + steps.len() as u32);
            set(&mut self.depths, id, depth);
        }
    }

    #[inline]
    pub fn cost(&self, id: StateId) -> Cost {
        Cost::from(self.costs[id]) | Cost::from(self.high_costs.get(id.index()).copied().unwrap_or(0)) << 32
    }

    #[inline]
    pub fn depth(&self, id: StateId) -> Cost {
        Cost::from(self.depths[id])
    }

    /// The parent of a state and the steps from it.
    #[inline]
    pub fn arrival(&self, id: StateId) -> (Option<StateId>, &[Step]) {
        let link = &self.links[id];
        let steps = match link.step.0 & SEQUENCE {
            0 => std::slice::from_ref(&link.step),
            _ => &self.sequences[(link.step.0 & !SEQUENCE) as usize],
        };
        ((link.parent != NO_PARENT).then_some(link.parent), steps)
    }

    pub fn path(&self, id: StateId) -> Vec<Step> {
        let states = std::iter::successors(Some(id), |&id| self.arrival(id).0);
        let mut path: Vec<_> = states.flat_map(|id| self.arrival(id).1.iter().rev().copied()).collect();
        path.reverse();
        path
    }
}
