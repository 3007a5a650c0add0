//! Orbit search (Domshlak, Katz and Shleyfman, 2015): each state is replaced by a symmetric one that comes early in
//! lexicographic order, so that symmetric states mostly coincide.

use planward_base::{Budget, Stop};
use planward_ground::{FactId, Forward, OperatorId, Task, VariableId};
use planward_heuristics::Pairs;
use planward_search::{Space, Word};

use super::automorphisms::{self, Permutation};

struct Generator {
    images: Permutation,
    /// Each variable that it can change, in order, and the variable whose fact goes there.
    sources: Vec<(VariableId, VariableId)>,
}

/// Generators of some of a task's symmetries.
pub struct Symmetries(Vec<Generator>);

impl Symmetries {
    /// Those that are found within `ticks`. Only a plain task has any.
    pub fn new(task: &Task, pairs: Option<&Pairs>, ticks: u64, budget: &mut Budget) -> Result<Self, Stop> {
        let mut permutations = Vec::new();
        if task.is_plain() {
            budget.within(ticks, |budget| automorphisms::find(task, pairs, &mut permutations, budget))?;
        }
        let generator = |images: Permutation| {
            let changed =
                task.variables().filter(|&variable| task.facts(variable).any(|fact| images[fact] != fact));
            let mut sources: Vec<_> = changed
                .map(|variable| (task.variable_of[images[task.range(variable).start]], variable))
                .collect();
            sources.sort_unstable();
            Generator { images, sources }
        };
        Ok(Self(permutations.into_iter().rev().map(generator).collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Applies generators to `state` while that makes it smaller, showing each to `applied`. Returns the work done.
    #[inline]
    pub fn canonicalise(
        &self,
        space: &Forward,
        state: &mut [Word],
        facts: &mut Vec<FactId>,
        mut applied: impl FnMut(&Permutation),
    ) -> usize {
        facts.clear();
        facts.extend(space.packing.facts(state));
        let (variables, mut work, mut idle) = (facts.len(), facts.len() / 2, 0);
        for Generator { images, sources } in self.0.iter().cycle() {
            if idle == self.0.len() {
                break;
            }
            idle += 1;
            work += 3;
            let difference = sources
                .iter()
                .map(|&(variable, source)| (images[facts[source]], facts[variable]))
                .find(|(new, old)| new != old);
            if difference.is_some_and(|(new, old)| new < old) {
                sources.iter().for_each(|&(_, source)| facts.push(images[facts[source]]));
                for (place, &(variable, _)) in sources.iter().enumerate() {
                    facts[variable] = facts[variables + place];
                    space.packing.set(state, facts[variable]);
                }
                facts.truncate(variables);
                applied(images);
                (idle, work) = (0, work + 2 * sources.len());
            }
        }
        work
    }

    /// Turns a path through canonical states into a plan of the same cost.
    pub fn unfold(
        &self,
        space: &mut Forward,
        path: &[OperatorId],
        budget: &mut Budget,
    ) -> Result<Vec<OperatorId>, Stop> {
        let task = space.task;
        let (mut real, mut canonical) = (space.initial_state(), space.initial_state());
        // Takes the facts of the real state to those of the canonical one.
        let mut map: Permutation = FactId::all(task.fact_count()).collect();
        let (mut plan, mut facts, mut candidates) = (Vec::new(), Vec::new(), Vec::new());
        for &step in path {
            self.canonicalise(space, &mut canonical, &mut facts, |images| {
                map.iter_mut().for_each(|fact| *fact = images[*fact])
            });
            space.apply(&mut canonical, step, budget)?;
            candidates.clear();
            space.steps(&real, &mut candidates, budget)?;
            let is_twin = |&&operator: &&OperatorId| {
                let effects = &task.effects[operator];
                task.costs[operator] == task.costs[step]
                    && effects.len() == task.effects[step].len()
                    && effects.iter().all(|&fact| task.effects[step].contains(&map[fact]))
            };
            let twin = *candidates.iter().find(is_twin).expect("a symmetry maps operators to operators");
            space.apply(&mut real, twin, budget)?;
            plan.push(twin);
        }
        Ok(plan)
    }
}
