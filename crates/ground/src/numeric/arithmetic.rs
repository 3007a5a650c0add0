//! The ground fluents, comparisons and changes of a task, each kept once.

use indexmap::IndexSet;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};
use planward_base::id;
use planward_model::{Expression, Fluent, Model, Number, ObjectId, Update};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Factor, Sum};

id! {
    /// What an operator does to the fluents at once, under one condition.
    ChangeId
}

impl ChangeId {
    /// Nothing changes.
    pub const NONE: Self = Self(0);
}

/// Gives a fluent the value of `amount`, or adds that to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Assignment {
    pub fluent: u32,
    pub is_additive: bool,
    pub amount: Sum,
}

impl Assignment {
    pub fn result(&self) -> Sum {
        if self.is_additive {
            self.amount.clone().plus(Factor::Fluent(self.fluent).into())
        } else {
            self.amount.clone()
        }
    }
}

/// A comparison, or what it comes to in every state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Constant(bool),
    Threshold(usize),
}

/// "The quantity is at least `bound`", or more than that if it is strict.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Threshold {
    pub quantity: usize,
    pub bound: Number,
    pub is_strict: bool,
}

impl Threshold {
    pub fn admits(&self, level: &Number) -> bool {
        if self.is_strict { *level > self.bound } else { *level >= self.bound }
    }
}

#[derive(Clone)]
pub struct Arithmetic {
    pub numbers: FxHashMap<Fluent, u32>,
    pub initial: Vec<Option<Number>>,
    /// Sums with no constant, and with whole coefficients that have no common divisor.
    pub quantities: IndexSet<Sum, FxBuildHasher>,
    pub thresholds: IndexSet<Threshold, FxBuildHasher>,
    /// Each is sorted by fluent.
    changes: IndexSet<Vec<Assignment>, FxBuildHasher>,
}

impl Default for Arithmetic {
    fn default() -> Self {
        let (numbers, initial, quantities, thresholds) = Default::default();
        Self { numbers, initial, quantities, thresholds, changes: [Vec::new()].into_iter().collect() }
    }
}

impl Arithmetic {
    /// A fluent that the model does not have. It starts at zero.
    pub fn hidden_fluent(&mut self) -> u32 {
        self.initial.push(Some(Number::zero()));
        self.initial.len() as u32 - 1
    }

    fn fluent(&mut self, model: &Model, fluent: Fluent) -> u32 {
        *self.numbers.entry(fluent).or_insert_with_key(|fluent| {
            self.initial.push(model.functions[fluent.function].values.get(&fluent.arguments).cloned());
            self.initial.len() as u32 - 1
        })
    }

    /// The expression under `binding`, unless it can never have a value.
    pub fn sum(&mut self, model: &Model, expression: &Expression, binding: &[ObjectId]) -> Option<Sum> {
        match expression {
            Expression::Number(number) => Some(number.clone().into()),
            Expression::Elapsed => Some(Factor::Elapsed.into()),
            Expression::Function(function, terms) if model.functions[*function].changes => {
                Some(Factor::Fluent(self.fluent(model, Fluent::new(*function, terms, binding))).into())
            }
            Expression::Function(function, terms) => {
                Some(model.functions[*function].value(terms, binding)?.clone().into())
            }
            Expression::Operation(operator, operands) => {
                let first = self.sum(model, &operands[0], binding)?;
                operands[1..]
                    .iter()
                    .try_fold(first, |left, right| left.combine(*operator, self.sum(model, right, binding)?))
            }
        }
    }

    /// The update under `binding`, unless it can never have a result.
    pub fn assignment(&mut self, model: &Model, update: &Update, binding: &[ObjectId]) -> Option<Assignment> {
        let amount = self.sum(model, &update.amount, binding)?;
        let fluent = self.fluent(model, Fluent::new(update.function, &update.terms, binding));
        let old = if update.is_additive() { Sum::default() } else { Factor::Fluent(fluent).into() };
        let amount = match update.operator {
            Some(operator) => old.combine(operator, amount)?,
            None => amount,
        };
        Some(Assignment { fluent, is_additive: update.is_additive(), amount })
    }

    /// Whether the sum might be undefined in some state.
    pub fn is_partial(&self, sum: &Sum) -> bool {
        sum.any(&mut |factor| match factor {
            Factor::Fluent(fluent) => self.initial[*fluent as usize].is_none(),
            other => matches!(other, Factor::Quotient(_)),
        })
    }

    /// The sum without the terms that make no difference.
    pub fn tidy(&self, mut sum: Sum) -> Sum {
        sum.terms.retain(|(factor, coefficient)| {
            !coefficient.is_zero() || self.is_partial(&factor.clone().into())
        });
        sum
    }

    pub fn initial_value(&self, sum: &Sum) -> Option<Number> {
        sum.evaluate(&|fluent| self.initial[fluent as usize].clone())
    }

    /// The test that `sum` is positive or, unless it is strict, zero.
    pub fn test(&mut self, sum: Sum, is_strict: bool) -> Test {
        let mut sum = self.tidy(sum);
        if sum.terms.is_empty() {
            return Test::Constant(sum.constant.is_positive() || !is_strict && sum.constant.is_zero());
        }
        let (divisor, multiple) =
            sum.terms.iter().fold((BigInt::zero(), BigInt::one()), |(divisor, multiple), term| {
                (divisor.gcd(term.1.numer()), multiple.lcm(term.1.denom()))
            });
        if !divisor.is_zero() && (!divisor.is_one() || !multiple.is_one()) {
            sum = sum.times(&Number::new(multiple, divisor));
        }
        let bound = -std::mem::take(&mut sum.constant);
        let quantity = self.quantities.insert_full(sum).0;
        Test::Threshold(self.thresholds.insert_full(Threshold { quantity, bound, is_strict }).0)
    }

    /// How far a threshold's quantity is above its bound.
    pub fn excess(&self, threshold: usize) -> Sum {
        let threshold = &self.thresholds[threshold];
        Sum { constant: -threshold.bound.clone(), ..self.quantities[threshold.quantity].clone() }
    }

    pub fn change(&mut self, mut assignments: Vec<Assignment>) -> ChangeId {
        assignments.sort();
        assignments.dedup_by(|later, earlier| {
            let adds_up = later.fluent == earlier.fluent && later.is_additive && earlier.is_additive;
            if adds_up {
                earlier.amount = std::mem::take(&mut earlier.amount).plus(std::mem::take(&mut later.amount));
            }
            adds_up || later == earlier
        });
        assignments
            .iter_mut()
            .for_each(|assignment| assignment.amount = self.tidy(std::mem::take(&mut assignment.amount)));
        ChangeId::new(self.changes.insert_full(assignments).0)
    }

    pub fn change_count(&self) -> usize {
        self.changes.len()
    }

    pub fn assignments(&self, change: ChangeId) -> &[Assignment] {
        &self.changes[change.index()]
    }

    fn assignment_of(&self, change: ChangeId, fluent: u32) -> Option<&Assignment> {
        let assignments = self.assignments(change);
        assignments
            .binary_search_by_key(&fluent, |assignment| assignment.fluent)
            .ok()
            .map(|place| &assignments[place])
    }

    /// Whether the change writes a fluent that `sum` reads.
    pub fn affects(&self, change: ChangeId, sum: &Sum) -> bool {
        sum.any(&mut |factor| matches!(factor, Factor::Fluent(fluent) if self.assignment_of(change, *fluent).is_some()))
    }

    /// What `sum` is after `change`, in terms of the state before.
    pub fn after(&self, sum: &Sum, change: ChangeId) -> Option<Sum> {
        sum.substitute(&|factor| match factor {
            Factor::Fluent(fluent) => self.assignment_of(change, *fluent).map(Assignment::result),
            _ => None,
        })
    }

    /// How much `change` adds to `sum`.
    pub fn gain(&self, sum: &Sum, change: ChangeId) -> Option<Sum> {
        let assignments = self.assignments(change);
        let gain = if sum.is_linear() {
            // Long sums meet many short changes.
            assignments.iter().fold(Sum::default(), |gain, assignment| {
                let fluent = Factor::Fluent(assignment.fluent);
                let Some(coefficient) = sum.coefficient(&fluent) else { return gain };
                let old = if assignment.is_additive { Sum::default() } else { fluent.into() };
                gain.plus(assignment.amount.clone().minus(old).times(coefficient))
            })
        } else {
            self.after(sum, change)?.minus(sum.clone())
        };
        Some(self.tidy(gain))
    }

    /// The change with each amount rewritten, unless one then has no value.
    pub fn rewrite(
        &mut self,
        change: ChangeId,
        rewrite: impl Fn(&Self, &Sum) -> Option<Sum>,
    ) -> Option<ChangeId> {
        let rewritten = |assignment: &Assignment| {
            Some(Assignment { amount: rewrite(self, &assignment.amount)?, ..*assignment })
        };
        let assignments = self.assignments(change).iter().map(rewritten).collect::<Option<_>>()?;
        Some(self.change(assignments))
    }

    pub fn uses_duration(&self, change: ChangeId) -> bool {
        self.assignments(change).iter().any(|to| to.amount.any(&mut |factor| *factor == Factor::Elapsed))
    }

    /// Whether the change writes no fluent twice.
    pub fn is_unambiguous(&self, change: ChangeId) -> bool {
        self.assignments(change).windows(2).all(|pair| pair[0].fluent != pair[1].fluent)
    }

    /// One unambiguous change after the other, as one.
    pub fn then(&mut self, first: ChangeId, second: ChangeId) -> Option<ChangeId> {
        if first == ChangeId::NONE || second == ChangeId::NONE {
            return Some(first.max(second));
        }
        let mut assignments = self.assignments(first).to_vec();
        for later in self.assignments(second) {
            let amount = self.after(&later.amount, first)?;
            match assignments.iter_mut().find(|earlier| earlier.fluent == later.fluent) {
                Some(earlier) if later.is_additive => {
                    earlier.amount = std::mem::take(&mut earlier.amount).plus(amount)
                }
                // The overwritten value must still exist.
                Some(earlier) => {
                    *earlier =
                        Assignment { amount: earlier.result().times(&Number::zero()).plus(amount), ..*later }
                }
                None => assignments.push(Assignment { amount, ..*later }),
            }
        }
        Some(self.change(assignments))
    }
}
