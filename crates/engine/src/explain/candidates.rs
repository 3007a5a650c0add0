//! The changes to the initial state that are worth trying, in batches, the likeliest slips first.
//!
//! The order is only a guess. It decides which true statements are made, never whether they are true.

use planward_base::{Budget, Stop};
use planward_model::{Condition, GroundAtom, PredicateId};
use rustc_hash::FxHashSet;

use super::Inquiry;
use crate::lint::{Groups, unmirrored};

/// A predicate with more atoms than this is only searched for missing mirror images.
const MAX_ATOMS: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    /// It completes a relation that is mostly symmetric.
    Mirror,
    /// It belongs to a group of which one atom is usually true, and none is.
    Vacancy,
    /// It is unchanging, and about an object of which the relation says nothing.
    Gap,
    /// Any other unchanging atom, or a removal.
    Fixed,
    /// It could be the result of an action.
    Result,
    /// Another atom of its group is true, as if a thing were in two places.
    Clash,
}

/// Atoms of one predicate, each of which might be given `value` at the start.
pub struct Batch {
    pub likelihood: Likelihood,
    pub value: bool,
    pub atoms: Vec<GroundAtom>,
}

impl Inquiry<'_> {
    pub(super) fn batches(&self, budget: &mut Budget) -> Result<Vec<Batch>, Stop> {
        let (model, mut batches) = (self.model, Vec::new());
        let mut is_needed = vec![[false; 2]; model.predicates.len()];
        for condition in crate::lint::conditions(model) {
            condition
                .each_atom(true, &mut |atom, value| is_needed[atom.predicate][usize::from(value)] = true);
        }
        let mut goals = FxHashSet::default();
        for goal in self.goals.conditions() {
            let literal = if let Condition::Not(part) = goal { part } else { goal };
            goals.extend(if let Condition::Atom(atom) = literal { Some(atom.resolve(&[])) } else { None });
        }
        let (init, groups): (FxHashSet<_>, _) =
            (model.init.iter().collect(), Groups::new(self.normal, budget)?);
        let placed: FxHashSet<_> = model
            .init
            .iter()
            .flat_map(|atom| atom.arguments.iter().enumerate().map(|place| (atom.predicate, place)))
            .collect();
        for (predicate, declaration) in PredicateId::all(model.predicates.len())
            .zip(&model.predicates)
            .filter(|(_, own)| own.stratum.is_none())
        {
            budget.tick(4 * model.init.len())?;
            let (mut found, (mirrors, pairs)) = (Vec::new(), unmirrored(model, predicate));
            let mirrors: Vec<_> =
                mirrors.into_iter().map(|pair| pair.1).filter(|_| is_needed[predicate][1]).collect();
            let mirrors = if mirrors.len() <= pairs { mirrors } else { Vec::new() };
            let count = model.tuple_count(&declaration.parameters);
            let tuples = model
                .tuples(&declaration.parameters)
                .take(if is_needed[predicate][1] && count <= MAX_ATOMS { count } else { 0 });
            for atom in tuples
                .map(|arguments| GroundAtom { predicate, arguments })
                .filter(|atom| !init.contains(atom) && !mirrors.contains(atom))
            {
                budget.tick(60)?;
                let likelihood = match groups.is_taken(&atom) {
                    _ if declaration.changes
                        && self.reachable.is_some_and(|reachable| !reachable.has_any(predicate.index()))
                        && groups.is_taken(&atom).is_none() =>
                    {
                        Likelihood::Fixed
                    }
                    Some(true) => Likelihood::Clash,
                    Some(false) => Likelihood::Vacancy,
                    None if declaration.changes => Likelihood::Result,
                    None if atom
                        .arguments
                        .iter()
                        .enumerate()
                        .all(|place| placed.contains(&(predicate, place)))
                        && count > 1 =>
                    {
                        Likelihood::Fixed
                    }
                    None => Likelihood::Gap,
                };
                found.push((likelihood, true, atom));
            }
            found.extend(mirrors.into_iter().map(|atom| (Likelihood::Mirror, true, atom)));
            let present =
                model.init.iter().filter(|atom| atom.predicate == predicate && is_needed[predicate][0]);
            found.extend(present.map(|atom| (Likelihood::Fixed, false, atom.clone())));
            found.retain(|entry| !goals.contains(&entry.2));
            found.sort();
            found.dedup();
            for run in found.chunk_by(|left, right| (left.0, left.1) == (right.0, right.1)) {
                batches.push(Batch {
                    likelihood: run[0].0,
                    value: run[0].1,
                    atoms: run.iter().map(|entry| entry.2.clone()).collect(),
                });
            }
        }
        batches.sort_by_key(|batch| (batch.likelihood, batch.atoms.len()));
        Ok(batches)
    }
}
