//! Groups of atoms of which, by the look of the actions and of the initial state, at most one is ever true.

use planward_base::{Budget, Stop};
use planward_ground::invariants::{Candidate, candidates};
use planward_ground::normal::Normal;
use planward_model::{Arguments, GroundAtom, Model};
use rustc_hash::{FxHashMap, FxHashSet};

/// The objects that name the group of `atom`, if the candidate covers it.
fn key(candidate: &Candidate, atom: &GroundAtom) -> Option<Arguments> {
    let part = candidate.iter().find(|part| part.predicate == atom.predicate.index())?;
    Some(part.positions.iter().map(|&position| atom.arguments[position]).collect())
}

/// The groups with a true atom at the start, unless one has two.
pub fn taken(model: &Model, candidate: &Candidate) -> Option<FxHashSet<Arguments>> {
    let (mut keys, atoms) =
        (FxHashSet::default(), model.init.iter().filter_map(|atom| Some((key(candidate, atom)?, atom))));
    atoms.collect::<FxHashSet<_>>().into_iter().all(|(key, _)| keys.insert(key)).then_some(keys)
}

pub struct Groups(Vec<(Candidate, FxHashSet<Arguments>)>);

impl Groups {
    pub fn new(normal: &Normal, budget: &mut Budget) -> Result<Self, Stop> {
        let (model, mut groups) = (normal.model, Vec::new());
        for candidate in candidates(normal, budget)? {
            budget.tick(10 * model.init.len())?;
            groups.extend(taken(model, &candidate).map(|keys| (candidate, keys)));
        }
        Ok(Self(groups))
    }

    /// The places of atoms that share a group, each with the first of that group.
    pub fn rivals(&self, atoms: &[GroundAtom]) -> Vec<[usize; 2]> {
        let mut pairs = Vec::new();
        for (candidate, _) in &self.0 {
            let mut firsts = FxHashMap::default();
            let keys =
                atoms.iter().enumerate().filter_map(|(place, atom)| Some((key(candidate, atom)?, place)));
            pairs.extend(
                keys.map(|(key, place)| [*firsts.entry(key).or_insert(place), place])
                    .filter(|pair| pair[0] != pair[1]),
            );
        }
        pairs
    }

    /// Whether one of the groups of `atom` has a true atom at the start, if it is in any.
    pub fn is_taken(&self, atom: &GroundAtom) -> Option<bool> {
        self.0.iter().filter_map(|(candidate, keys)| Some(keys.contains(&key(candidate, atom)?))).max()
    }
}
