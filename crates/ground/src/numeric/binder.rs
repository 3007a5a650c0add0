//! Grounds the comparisons, updates and durations of schemas. Each is worked out once for the objects that it names.

use planward_base::Interner;
use planward_model::{Comparator, Expression, ObjectId, VariableId};
use rustc_hash::FxHashMap;

use super::{Arithmetic, Assignment, ChangeId, Sum, Test};
use crate::normal::Normal;

/// Remembers a result for each item of a list and each binding of that item's variables.
struct Memo<T> {
    variables: Vec<Vec<VariableId>>,
    keys: Interner<u32>,
    key: Vec<u32>,
    results: Vec<T>,
}

impl<T> Memo<T> {
    fn new(variables: impl Iterator<Item = Vec<VariableId>>) -> Self {
        Self {
            variables: variables.collect(),
            keys: Interner::default(),
            key: Vec::new(),
            results: Vec::new(),
        }
    }

    /// The place of the result.
    fn get(&mut self, item: usize, variant: u32, binding: &[ObjectId], make: impl FnOnce() -> T) -> usize {
        self.key.clear();
        self.key.extend([item as u32, variant]);
        self.key.extend(self.variables[item].iter().map(|&variable| binding[variable].0));
        let (place, is_new) = self.keys.intern(&self.key);
        self.results.extend(is_new.then(make));
        place
    }
}

/// The variables in some expressions.
pub fn variables_in<'a>(expressions: impl IntoIterator<Item = &'a Expression>) -> Vec<VariableId> {
    let mut variables = Vec::new();
    for expression in expressions {
        expression
            .each_function(&mut |_, terms| variables.extend(terms.iter().filter_map(|term| term.variable())));
    }
    variables
}

pub struct Binder<'a> {
    normal: &'a Normal<'a>,
    pub arithmetic: Arithmetic,
    tests: Memo<[Test; 2]>,
    assignments: Memo<Option<Assignment>>,
    changes: FxHashMap<Vec<usize>, ChangeId>,
    durations: Memo<Option<Vec<(Comparator, Sum)>>>,
}

impl<'a> Binder<'a> {
    pub fn new(normal: &'a Normal<'a>) -> Self {
        let of_update = |update: &&planward_model::Update| {
            variables_in([&update.amount])
                .into_iter()
                .chain(update.terms.iter().filter_map(|term| term.variable()))
                .collect()
        };
        let bounds = normal
            .model
            .actions
            .iter()
            .map(|action| action.durative.iter().flat_map(|durative| &durative.duration));
        Self {
            normal,
            arithmetic: Arithmetic::default(),
            tests: Memo::new(normal.comparisons.iter().map(|comparison| variables_in(&comparison.sides))),
            assignments: Memo::new(normal.updates.iter().map(of_update)),
            changes: FxHashMap::default(),
            durations: Memo::new(bounds.map(|bounds| variables_in(bounds.map(|bound| &bound.1)))),
        }
    }

    /// Two tests for a comparison to have this `value`. If it is `true`, both must pass; otherwise one.
    pub fn tests(&mut self, comparison: usize, value: bool, binding: &[ObjectId]) -> [Test; 2] {
        let Self { normal, arithmetic, tests, .. } = self;
        let place = tests.get(comparison, value.into(), binding, || {
            let comparison = normal.comparisons[comparison];
            let [Some(left), Some(right)] =
                comparison.sides.each_ref().map(|side| arithmetic.sum(normal.model, side, binding))
            else {
                return [Test::Constant(false); 2];
            };
            let excess = left.minus(right);
            // "It is not less" and "it is not more", each where the comparator forbids that side.
            [std::cmp::Ordering::Less, std::cmp::Ordering::Greater].map(|side| {
                if comparison.comparator.admits(side) {
                    return Test::Constant(value);
                }
                let is_strict = !comparison.comparator.admits(std::cmp::Ordering::Equal);
                arithmetic.test(
                    if side.is_lt() == value { excess.clone() } else { excess.clone().negated() },
                    is_strict == value,
                )
            })
        });
        tests.results[place]
    }

    /// Appends the ground updates to `found`, and says whether all can have a result.
    pub fn updates(&mut self, updates: &[usize], binding: &[ObjectId], found: &mut Vec<usize>) -> bool {
        let Self { normal, arithmetic, assignments, .. } = self;
        updates.iter().all(|&update| {
            let place = assignments.get(update, 0, binding, || {
                arithmetic.assignment(normal.model, normal.updates[update], binding)
            });
            found.push(place);
            assignments.results[place].is_some()
        })
    }

    /// The change that ground updates make together.
    pub fn change(&mut self, updates: &[usize]) -> ChangeId {
        if let Some(&change) = self.changes.get(updates) {
            return change;
        }
        let change = self
            .arithmetic
            .change(updates.iter().filter_map(|&place| self.assignments.results[place].clone()).collect());
        self.changes.insert(updates.to_vec(), change);
        change
    }

    /// The row of a durative action's duration constraints, unless one can never have a value.
    pub fn duration(&mut self, action: usize, binding: &[ObjectId]) -> Option<u32> {
        let Self { normal, arithmetic, durations, .. } = self;
        let place = durations.get(action, 0, binding, || {
            let bounds = normal.model.actions[action].durative.iter().flat_map(|durative| &durative.duration);
            bounds
                .map(|(comparator, bound)| Some((*comparator, arithmetic.sum(normal.model, bound, binding)?)))
                .collect()
        });
        durations.results[place].is_some().then_some(place as u32)
    }

    pub fn into_parts(self) -> (Arithmetic, Vec<Vec<(Comparator, Sum)>>) {
        (self.arithmetic, self.durations.results.into_iter().map(Option::unwrap_or_default).collect())
    }
}
