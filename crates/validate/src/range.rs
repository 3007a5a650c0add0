//! The objects that a quantifier needs to try.
//!
//! `(exists (?y) (and (road ?x ?y) ...))` can only hold for the `?y` that the initial state lists after `?x`.
//! This is the validator's one short cut: without it, checking would often take longer than planning.

use std::sync::OnceLock;

use planward_model::{Atom, Condition, Model, ObjectId, PredicateId, Term, VariableId};
use rustc_hash::FxHashMap;

use crate::evaluate::Frame;

/// A predicate, one position with its object, and another position.
type Key = (PredicateId, usize, ObjectId, usize);

pub struct Ranges<'a> {
    model: &'a Model,
    /// For each predicate, the objects at a key's second position.
    partners: Vec<OnceLock<FxHashMap<Key, Vec<ObjectId>>>>,
}

impl<'a> Ranges<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, partners: vec![OnceLock::new(); model.predicates.len()] }
    }

    /// At least the objects for the first of the `unbound` variables under which `guard` can have its value.
    pub fn of(
        &self,
        unbound: &[VariableId],
        guard: Option<(&Condition, bool)>,
        frame: &Frame,
    ) -> &[ObjectId] {
        let mut best = self.model.types[frame.variables[unbound[0]].kind].objects.as_slice();
        let Some((guard, value)) = guard else { return best };
        necessary(guard, value, unbound, &mut |atom, open| {
            let Some(wanted) = atom.terms.iter().position(|&term| term == Term::Variable(unbound[0])) else {
                return;
            };
            for (position, term) in atom.terms.iter().enumerate() {
                if self.model.predicates[atom.predicate].is_static()
                    && term.variable().is_none_or(|variable| !open.contains(&variable))
                {
                    let key = (atom.predicate, position, term.resolve(&frame.binding), wanted);
                    let partners = self.partners(atom.predicate).get(&key).map_or(&[][..], Vec::as_slice);
                    if partners.len() < best.len() {
                        best = partners;
                    }
                }
            }
        });
        best
    }

    fn partners(&self, predicate: PredicateId) -> &FxHashMap<Key, Vec<ObjectId>> {
        self.partners[predicate].get_or_init(|| {
            let mut partners: FxHashMap<Key, Vec<ObjectId>> = FxHashMap::default();
            for atom in self.model.init.iter().filter(|atom| atom.predicate == predicate) {
                for (position, &object) in atom.arguments.iter().enumerate() {
                    for (other, &partner) in
                        atom.arguments.iter().enumerate().filter(|&(other, _)| other != position)
                    {
                        partners.entry((predicate, position, object, other)).or_default().push(partner);
                    }
                }
            }
            for objects in partners.values_mut() {
                objects.sort_unstable();
                objects.dedup();
            }
            partners
        })
    }
}

/// Visits atoms that must be true for `condition` to have `value`, each with the variables that are `open` in it.
fn necessary(
    condition: &Condition,
    value: bool,
    open: &[VariableId],
    visit: &mut impl FnMut(&Atom, &[VariableId]),
) {
    match (condition, value) {
        (Condition::Atom(atom), true) => visit(atom, open),
        (Condition::Not(part), _) => necessary(part, !value, open, visit),
        (Condition::And(parts), true) | (Condition::Or(parts), false) => {
            parts.iter().for_each(|part| necessary(part, value, open, visit));
        }
        (Condition::Exists(variables, part), true) | (Condition::Forall(variables, part), false) => {
            necessary(part, value, &[open, variables].concat(), visit);
        }
        _ => {}
    }
}
