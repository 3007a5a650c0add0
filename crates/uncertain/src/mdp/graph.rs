//! The part of a decision process that has been looked at.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use planward_base::{Budget, Jagged, Stop};

/// No choice, or no state.
pub const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Not expanded yet: its value is an estimate.
    Tip,
    Inner,
    /// A run ends here, with its value.
    Terminal,
}

#[derive(Default)]
pub struct Graph {
    pub kinds: Vec<Kind>,
    pub values: Vec<f64>,
    pub choices: Vec<Range<u32>>,
    /// For each choice: its state, what its process calls it, its expected reward, and whether it may end the run.
    pub owners: Vec<u32>,
    pub labels: Vec<u32>,
    pub rewards: Vec<f64>,
    pub leaks: Vec<bool>,
    pub outcomes: Jagged<(u32, f64)>,
}

/// Where a graph comes from.
pub trait Process {
    /// Adds the choices of `state`, and the states that they lead to.
    fn expand(&mut self, state: u32, graph: &mut Graph, budget: &mut Budget) -> Result<(), Stop>;
}

impl Graph {
    pub fn add_state(&mut self, kind: Kind, value: f64) {
        self.kinds.push(kind);
        self.values.push(value);
        self.choices.push(0..0);
    }

    /// The choices of a state must be added one after the other.
    pub fn add_choice(
        &mut self,
        state: u32,
        label: u32,
        reward: f64,
        leaks: bool,
        outcomes: impl IntoIterator<Item = (u32, f64)>,
    ) {
        let (choice, range) = (self.outcomes.push(outcomes) as u32, &mut self.choices[state as usize]);
        *range = if Range::is_empty(range) { choice } else { range.start }..choice + 1;
        self.owners.push(state);
        self.labels.push(label);
        self.rewards.push(reward);
        self.leaks.push(leaks);
    }

    /// Expands a tip.
    pub fn expand(
        &mut self,
        process: &mut impl Process,
        state: u32,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        if self.outcomes.items().len() > 1 << 31 {
            return Err(Stop::Memory);
        }
        budget.report([("states", self.kinds.len() as u64), ("", 0)]);
        process.expand(state, self, budget)?;
        self.kinds[state as usize] = Kind::Inner;
        Ok(())
    }

    /// Expands the tips among the first `most` states. Says whether that were all.
    pub fn expand_up_to(
        &mut self,
        most: usize,
        process: &mut impl Process,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        for state in 0..most {
            match self.kinds.get(state) {
                None => return Ok(true),
                Some(Kind::Tip) => self.expand(process, state as u32, budget)?,
                Some(_) => {}
            }
        }
        Ok(false)
    }

    pub fn expand_all(&mut self, process: &mut impl Process, budget: &mut Budget) -> Result<(), Stop> {
        self.expand_up_to(usize::MAX, process, budget).map(drop)
    }

    /// For each state, the choices that may lead to it.
    pub fn predecessors(&self) -> Jagged<u32> {
        let edges =
            self.outcomes.iter().zip(0..).flat_map(|(outcomes, choice)| {
                outcomes.iter().map(move |outcome| (outcome.0 as usize, choice))
            });
        Jagged::group(self.kinds.len(), edges)
    }

    /// For each state, the choice with the least worst-case `cost` among those that surely reach a terminal state of
    /// finite value without a loop (Knuth, 1977). Among equals, the one with the smallest tree.
    pub fn minimax(&self, cost: impl Fn(u32) -> u64, budget: &mut Budget) -> Result<Vec<u32>, Stop> {
        let (predecessors, mut best, mut is_settled) =
            (self.predecessors(), vec![NONE; self.kinds.len()], vec![false; self.kinds.len()]);
        let mut sizes = vec![1u64; self.owners.len()];
        let mut missing: Vec<_> = self.outcomes.iter().map(<[_]>::len).collect();
        let ends = (0..self.kinds.len())
            .filter(|&state| self.kinds[state] == Kind::Terminal && self.values[state].is_finite());
        let mut open: BinaryHeap<_> = ends.map(|state| Reverse((0u64, 0, state, NONE))).collect();
        while let Some(Reverse((worst, size, state, choice))) = open.pop() {
            budget.tick(20 + 5 * predecessors[state].len())?;
            if std::mem::replace(&mut is_settled[state], true) {
                continue;
            }
            best[state] = choice;
            for &choice in &predecessors[state] {
                missing[choice as usize] -= 1;
                sizes[choice as usize] = sizes[choice as usize].saturating_add(size);
                if missing[choice as usize] == 0 {
                    open.push(Reverse((
                        worst.saturating_add(cost(self.labels[choice as usize])),
                        sizes[choice as usize],
                        self.owners[choice as usize] as usize,
                        choice,
                    )));
                }
            }
        }
        Ok(best)
    }

    /// The states that `policy` reaches from `roots`, each with its choice, in breadth-first order.
    pub fn reach(&self, roots: impl Iterator<Item = u32>, policy: impl Fn(u32) -> u32) -> Vec<(u32, u32)> {
        let mut is_seen = vec![false; self.kinds.len()];
        let mut see = |state: u32| {
            (!std::mem::replace(&mut is_seen[state as usize], true)).then(|| (state, policy(state)))
        };
        let (mut found, mut next): (Vec<_>, _) = (roots.filter_map(&mut see).collect(), 0);
        while let Some(&(_, choice)) = found.get(next) {
            next += 1;
            if choice != NONE {
                found.extend(self.outcomes[choice].iter().filter_map(|outcome| see(outcome.0)));
            }
        }
        found.retain(|pair| pair.1 != NONE);
        found
    }
}
