//! Novelty: whether a state makes a fact, or a pair of facts, true for the first time among the states with the
//! same heuristic value (Lipovetzky and Geffner, 2017).
//!
//! A state that shares its parent's partition can only be new through the facts that the step changed, so only
//! their rows of the pair table are looked at. A pair is kept in the row of one of its facts, so it may be taken
//! for new twice. Derived facts count only as partners.

use planward_base::{Budget, Stop, bits};
use planward_ground::{FactId, Forward, Task};
use planward_search::{Advice, Cost, Heuristic, Visit};
use rustc_hash::FxHashMap;

/// Pair tables stop growing at this many words.
const MAX_PAIR_WORDS: usize = 1 << 22;
const NO_ROW: u32 = u32::MAX;

struct Partition {
    seen: Vec<u64>,
    /// For each fact, where its row of partners starts.
    rows: Vec<u32>,
}

/// 1 for a new fact, 2 for a new pair, 3 otherwise.
pub struct Novelty {
    /// The heuristic whose value partitions the states.
    by: usize,
    partition_of: FxHashMap<u64, u32>,
    partitions: Vec<Partition>,
    /// The partition of each state.
    states: Vec<u32>,
    partners: Vec<u64>,
    holding: Vec<u64>,
    changed: Vec<FactId>,
}

impl Novelty {
    /// Novelty among the states that agree on the earlier heuristic with this index.
    pub fn new(task: &Task, by: usize) -> Self {
        let holding = vec![0; bits::words_for(task.fact_count())];
        Self {
            by,
            partition_of: FxHashMap::default(),
            partitions: Vec::new(),
            states: Vec::new(),
            partners: Vec::new(),
            holding,
            changed: Vec::new(),
        }
    }
}

impl Heuristic<Forward<'_>> for Novelty {
    fn evaluate(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let (task, words) = (space.task, self.holding.len());
        let key = visit.earlier[self.by];
        let index = *self.partition_of.entry(key).or_insert_with(|| {
            self.partitions.push(Partition { seen: vec![0; words], rows: Vec::new() });
            self.partitions.len() as u32 - 1
        });
        self.states.resize(self.states.len().max(visit.id.index() + 1), NO_ROW);
        self.states[visit.id] = index;
        self.changed.clear();
        match (visit.parent, visit.steps) {
            (Some(parent), &[step]) if self.states[parent] == index => {
                self.changed.extend(
                    task.all_effects(step)
                        .map(|(fact, _)| fact)
                        .filter(|&fact| space.packing.holds(visit.state, fact)),
                );
            }
            _ => self.changed.extend(space.facts(visit.state).iter().filter(|&&fact| !task.is_derived(fact))),
        }
        let partition = &mut self.partitions[index as usize];
        let mut novelty = 3;
        if self.partners.len() < MAX_PAIR_WORDS || !partition.rows.is_empty() {
            self.holding.fill(0);
            for fact in space.facts(visit.state) {
                bits::insert(&mut self.holding, fact.index());
            }
            partition.rows.resize(task.fact_count(), NO_ROW);
            for &fact in &self.changed {
                if partition.rows[fact] == NO_ROW && self.partners.len() < MAX_PAIR_WORDS {
                    partition.rows[fact] = self.partners.len() as u32;
                    self.partners.resize(self.partners.len() + words, 0);
                }
                let Some(row) = self.partners.get_mut(partition.rows[fact] as usize..) else { continue };
                let new = row.iter_mut().zip(&self.holding).fold(0, |new, (known, &holding)| {
                    new | holding & !std::mem::replace(known, *known | holding)
                });
                if new != 0 {
                    novelty = 2;
                }
            }
            budget.tick(task.variable_count() + self.changed.len() * (4 + words / 3))?;
        }
        for fact in &self.changed {
            if bits::insert(&mut partition.seen, fact.index()) {
                novelty = 1;
            }
        }
        budget.tick(10 + self.changed.len())?;
        Ok(Some(novelty))
    }
}
