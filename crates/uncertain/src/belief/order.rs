//! The order of the open atoms in a belief's diagram.

use planward_base::Jagged;
use planward_ground::FactId;
use planward_model::Doubt;
use rustc_hash::FxHashMap;

use crate::Branching;

/// The open atoms, with those that share a statement near each other: each statement pulls its atoms to its centre
/// (FORCE: Aloul, Markov and Sakallah, 2003).
pub fn order(branching: &Branching) -> Vec<FactId> {
    let (model, atoms) = (branching.model, branching.model.open_atoms());
    let places: FxHashMap<_, _> = atoms.iter().zip(0usize..).collect();
    let members = |doubt: &Doubt| {
        let mut members = Vec::new();
        doubt.parts().iter().for_each(|part| {
            part.each_atom(true, &mut |atom, _| members.extend(places.get(&atom.resolve(&[]))))
        });
        members.sort_unstable();
        members.dedup();
        members
    };
    let groups: Jagged<usize> =
        model.doubts.iter().map(members).filter(|members| members.len() > 1).collect();
    let groups_of = groups.transpose(atoms.len(), |group| group);
    // Breadth first, so that independent parts do not interleave.
    let (mut order, mut is_placed, mut is_met) =
        (Vec::new(), vec![false; atoms.len()], vec![false; groups.len()]);
    for first in 0..atoms.len() {
        let mut next = order.len();
        order.extend((!std::mem::replace(&mut is_placed[first], true)).then_some(first));
        while let Some(&atom) = order.get(next) {
            next += 1;
            let unmet = groups_of[atom].iter().filter(|&&group| !std::mem::replace(&mut is_met[group], true));
            order.extend(
                unmet
                    .flat_map(|&group| &groups[group])
                    .filter(|&&other| !std::mem::replace(&mut is_placed[other], true)),
            );
        }
    }
    let mut rank = vec![0.0; atoms.len()];
    for _ in 0..20 {
        order.iter().enumerate().for_each(|(place, &atom)| rank[atom] = place as f64);
        let centres: Vec<f64> = groups
            .iter()
            .map(|members| members.iter().map(|&atom| rank[atom]).sum::<f64>() / members.len() as f64)
            .collect();
        let pull = |atom: usize| {
            (rank[atom] + groups_of[atom].iter().map(|&group| centres[group]).sum::<f64>())
                / (1 + groups_of[atom].len()) as f64
        };
        order.sort_by(|&one, &other| pull(one).total_cmp(&pull(other)));
    }
    order.into_iter().map(|place| branching.facts[&atoms[place]]).collect()
}
