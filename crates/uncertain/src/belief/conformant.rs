//! Conformant plans by classical planning for a sample of initial states, which counterexamples extend (CPCES: Grastien
//! and Scala, 2020).
//!
//! A condition depends only on the open atoms of its context, so each context is sampled on its own, and in full where
//! it has few cases. A die keeps its face throughout a sample. A sample without a plan proves that there is none.

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use planward_base::{Budget, Stop};
use planward_ground::Task;
use planward_model::GroundAtom;

use super::space::{Beliefs, diagram};

/// A context with at most this many cases has them all from the start.
const MOST_CASES: usize = 300;

/// The initial states that a plan is sought for.
pub struct Sample<'a> {
    branching: std::sync::Arc<crate::Branching<'a>>,
    open: Vec<planward_ground::VariableId>,
    contexts: Vec<FixedBitSet>,
    /// For each context that a precondition or the goal has, its cases.
    cases: IndexMap<FixedBitSet, Vec<FixedBitSet>>,
}

impl<'a> Sample<'a> {
    pub(super) fn new(beliefs: &mut Beliefs<'a>, budget: &mut Budget) -> Result<Self, Stop> {
        let (branching, open) = (beliefs.branching.clone(), beliefs.uncertain[..beliefs.open].to_vec());
        let (task, mut cases) = (branching.task(), IndexMap::new());
        let (contexts, whole) = (
            task.contexts(&open, budget)?,
            beliefs.diagrams.and(diagram(&beliefs.initial), beliefs.any_throw, budget)?,
        );
        for context in
            task.goal.iter().chain(task.preconditions.items()).map(|&fact| &contexts[task.variable_of[fact]])
        {
            budget.tick(10 + open.len() / 32)?;
            if cases.contains_key(context) {
                continue;
            }
            let places: Vec<_> = context.ones().collect();
            let levels: Vec<_> = places.iter().filter_map(|&place| beliefs.level_of[open[place]]).collect();
            let own = beliefs.diagrams.exists(
                whole,
                u32::MAX,
                |level| levels.binary_search(&level).is_err(),
                budget,
            )?;
            let mut found = beliefs.diagrams.assignments(own, &levels, MOST_CASES + 1);
            if found.len() > MOST_CASES {
                // One case for each value of each atom is a fair start.
                found.clear();
                for (&level, value) in levels.iter().flat_map(|level| [(level, true), (level, false)]) {
                    let literal = beliefs.diagrams.literal(level, value);
                    let part = beliefs.diagrams.and(own, literal, budget)?;
                    found.extend(
                        beliefs
                            .diagrams
                            .assignments(part, &levels, 1)
                            .into_iter()
                            .filter(|case| !found.contains(case))
                            .collect::<Vec<_>>(),
                    );
                }
            }
            cases.insert(
                context.clone(),
                found.into_iter().map(|case| case.into_iter().map(|place| places[place]).collect()).collect(),
            );
        }
        Ok(Self { branching: branching.clone(), open, contexts, cases })
    }

    /// The classical task for the sample, unless it has no plan.
    pub fn task(&self, budget: &mut Budget) -> Result<Option<Task>, Stop> {
        let (branching, open) = (&self.branching, &self.open);
        if branching.has_goal {
            branching.task().for_worlds(
                open,
                &self.contexts,
                |variable| &self.cases[&self.contexts[variable]],
                budget,
            )
        } else {
            Ok(None)
        }
    }

    /// Adds the initial state in which just these open atoms are true. Says whether that is new.
    pub fn add(&mut self, atoms: &[GroundAtom]) -> bool {
        let (branching, open) = (&self.branching, &self.open);
        let facts = atoms
            .iter()
            .map(|atom| branching.facts[atom])
            .chain(branching.dice.faces.iter().map(|faces| faces[0].0));
        let world: FixedBitSet = facts
            .filter_map(|fact| {
                open.iter().position(|&variable| variable == branching.task().variable_of[fact])
            })
            .collect();
        self.cases.iter_mut().fold(false, |is_new, (context, cases)| {
            let is_known = cases.iter().any(|case| case.ones().eq(world.intersection(context)));
            cases.extend((!is_known).then(|| world.intersection(context).collect()));
            is_new || !is_known
        })
    }
}
