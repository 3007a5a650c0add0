//! Prunes a state if an earlier one differs from it only by having at least as much of every resource.
//!
//! Whatever plan the later state has, the earlier one has too, so a search for any plan stays complete.

use planward_base::{Budget, Stop};
use planward_ground::Forward;
use planward_search::{Advice, Cost, Heuristic, StateId, StateStore, Visit, Word};

/// The most undominated states that are remembered for each rest of a state.
const MAX_FRONT: usize = 128;
const END: u32 = u32::MAX;

/// Zero, unless the state is dominated.
pub struct Dominance {
    /// The bits of a state that are neither resources nor follow from them.
    mask: Vec<Word>,
    rests: StateStore,
    /// For each rest, its first entry; and for each entry, its state and the next entry.
    first: Vec<u32>,
    entries: Vec<(StateId, u32)>,
    /// The resources of each entry.
    amounts: Vec<Word>,
    rest: Vec<Word>,
}

impl Dominance {
    /// The pruning for the task of `space`, if it has resources.
    pub fn new(space: &Forward) -> Option<Self> {
        let (task, width) = (space.task, space.packing.width());
        let mut mask = vec![Word::MAX; width + task.numbers.len()];
        task.numbers.comparisons().for_each(|fact| space.packing.set(&mut mask, fact));
        task.numbers.influence.resources.iter().for_each(|resource| mask[width + resource.0 as usize] = 0);
        let (first, entries, amounts, rest) = Default::default();
        let dominance = Self { rests: StateStore::new(mask.len()), mask, first, entries, amounts, rest };
        (!task.numbers.influence.resources.is_empty()).then_some(dominance)
    }
}

impl Heuristic<Forward<'_>> for Dominance {
    fn evaluate(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let (numbers, values) = (&space.task.numbers, space.values(visit.state));
        let resources = &numbers.influence.resources;
        self.rest.clear();
        self.rest.extend(visit.state.iter().zip(&self.mask).map(|(word, mask)| word & mask));
        budget.tick(30 + self.rest.len())?;
        let (rest, _) = self.rests.insert(&self.rest, budget)?;
        self.first.resize(self.rests.len(), END);
        let (mut entry, mut replaced) = (self.first[rest], None);
        for _ in 0..MAX_FRONT {
            let Some(&(state, next)) = self.entries.get(entry as usize) else { break };
            budget.tick(3 + resources.len())?;
            let amounts = &self.amounts[entry as usize * resources.len()..];
            let (mut is_no_better, mut is_no_worse) = (true, true);
            for (&(fluent, more), &other) in
                resources.iter().zip(amounts).filter(|(own, other)| values[own.0 as usize] != **other)
            {
                let is_better =
                    numbers.compare(values[fluent as usize], other).map(|order| order.is_gt() == more);
                is_no_better &= is_better == Some(false);
                is_no_worse &= is_better == Some(true);
            }
            if is_no_better {
                return Ok((state == visit.id).then_some(0));
            }
            (replaced, entry) = (replaced.or(is_no_worse.then_some(entry as usize)), next);
        }
        let entry = replaced.unwrap_or_else(|| {
            self.entries
                .push((visit.id, std::mem::replace(&mut self.first[rest], self.entries.len() as u32)));
            self.amounts.resize(self.amounts.len() + resources.len(), 0);
            self.entries.len() - 1
        });
        self.entries[entry].0 = visit.id;
        self.amounts[entry * resources.len()..]
            .iter_mut()
            .zip(resources)
            .for_each(|(amount, own)| *amount = values[own.0 as usize]);
        Ok(Some(0))
    }
}
