//! Computes the derived variables of a state, layer by layer.

use planward_base::Jagged;
use planward_search::Word;

use crate::{FactId, Packing, Task};

#[derive(Clone, Default)]
pub struct AxiomEvaluator {
    /// The false fact of each derived variable.
    defaults: Vec<FactId>,
    /// The axioms that wait for no derived variable of their own layer, lowest layer first.
    seeds: Jagged<u32>,
    /// For each fact, the axioms of its own layer that wait for it.
    waiting: Jagged<u32>,
    open: Vec<u32>,
}

impl AxiomEvaluator {
    pub fn new(task: &Task) -> Self {
        let layer = |fact: FactId| task.layers[task.variable_of[fact]];
        let defaults: Vec<_> = task.initial.iter().copied().filter(|&fact| task.is_derived(fact)).collect();
        if defaults.is_empty() {
            return Self::default();
        }
        let awaited = task.axioms.iter().map(|axiom| {
            task.conditions[axiom.body].iter().copied().filter(|&fact| layer(fact) == layer(axiom.head))
        });
        let awaited: Jagged<_> = awaited.collect();
        let seeds = (0..task.axioms.len()).filter(|&axiom| awaited[axiom].is_empty());
        let mut seeds: Vec<_> = seeds.map(|axiom| (layer(task.axioms[axiom].head), axiom as u32)).collect();
        seeds.sort_unstable();
        let seeds = seeds
            .chunk_by(|left, right| left.0 == right.0)
            .map(|run| run.iter().map(|seed| seed.1))
            .collect();
        Self {
            defaults,
            seeds,
            waiting: awaited.transpose(task.fact_count(), |axiom| axiom as u32),
            open: Vec::new(),
        }
    }

    /// Sets the derived variables of `state`, and returns the work done.
    #[inline]
    pub fn evaluate(&mut self, task: &Task, packing: &Packing, state: &mut [Word]) -> usize {
        let mut work = self.defaults.len();
        self.defaults.iter().for_each(|&fact| packing.set(state, fact));
        for seeds in self.seeds.iter() {
            self.open.extend(seeds);
            while let Some(axiom) = self.open.pop() {
                work += 5;
                let axiom = task.axioms[axiom as usize];
                if !packing.holds(state, axiom.head) && packing.all_hold(state, &task.conditions[axiom.body])
                {
                    packing.set(state, axiom.head);
                    self.open.extend(&self.waiting[axiom.head]);
                }
            }
        }
        work
    }
}
