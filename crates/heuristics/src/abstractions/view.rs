//! The part of a task that abstractions look at: the variables that only plain effects change.

use planward_base::Jagged;
use planward_ground::{FactId, OperatorId, Task, VariableId};

use crate::{Pairs, Weights};

pub struct View<'a> {
    pub task: &'a Task,
    pub pairs: Option<&'a Pairs>,
    pub weights: Weights,
    pub full_costs: Vec<u32>,
    pub goal: Vec<FactId>,
    pub preconditions: Jagged<FactId>,
    pub effects: Jagged<FactId>,
    /// For each variable, the operators that change it.
    pub changers: Jagged<OperatorId>,
}

impl<'a> View<'a> {
    pub fn new(task: &'a Task, pairs: Option<&'a Pairs>) -> Self {
        let mut is_plain: Vec<_> = task.layers.iter().map(Option::is_none).collect();
        task.conditional_effects
            .items()
            .iter()
            .for_each(|effect| is_plain[task.variable_of[effect.fact]] = false);
        let plain =
            |facts: &'a [FactId]| facts.iter().copied().filter(|&fact| is_plain[task.variable_of[fact]]);
        let (weights, effects): (_, Jagged<_>) =
            (Weights::real(task), task.effects.iter().map(plain).collect());
        let changes = task.operators().flat_map(|operator| {
            effects[operator].iter().map(move |&fact| (task.variable_of[fact].index(), operator))
        });
        Self {
            full_costs: task.operators().map(|operator| weights.of(task, operator)).collect(),
            goal: plain(&task.goal).collect(),
            preconditions: task.preconditions.iter().map(plain).collect(),
            changers: Jagged::group(task.variable_count(), changes),
            effects,
            task,
            pairs,
            weights,
        }
    }

    #[inline]
    pub fn variable(&self, fact: FactId) -> VariableId {
        self.task.variable_of[fact]
    }

    /// Those of `facts` that do not hold in an unpacked `state`.
    pub fn unmet(&self, facts: &[FactId], state: &[FactId]) -> impl Iterator<Item = FactId> {
        facts.iter().copied().filter(|&fact| state[self.variable(fact)] != fact)
    }

    pub fn apply(&self, operator: OperatorId, state: &mut [FactId]) {
        self.effects[operator].iter().for_each(|&fact| state[self.variable(fact)] = fact);
    }
}
