//! Action costs: exact numbers in the model, integers in search.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive, Zero};
use planward_base::Interner;
use planward_model::{Number, ObjectId, VariableId, number};
use planward_search::Cost;

use crate::normal::Normal;
use crate::numeric::variables_in;

/// The dearest action has at most this many bits, which leaves room to add up a path.
const MAX_BITS: u64 = 58;

/// What integer costs mean.
#[derive(Clone, Debug)]
pub struct CostScale {
    /// The model's cost for an integer cost of one.
    pub unit: Number,
    /// Whether every cost is a whole number of units. If not they are rounded down, and prove no optimum.
    pub exact: bool,
}

impl Default for CostScale {
    fn default() -> Self {
        Self { unit: Number::one(), exact: true }
    }
}

/// The costs of ground actions. Actions of one schema that agree on what the cost depends on share a class.
#[derive(Clone)]
pub struct Costs<'a> {
    normal: &'a Normal<'a>,
    /// For each action, the variables in its cost.
    variables: Vec<Vec<VariableId>>,
    keys: Interner<u32>,
    values: Vec<Option<Number>>,
    key: Vec<u32>,
}

impl<'a> Costs<'a> {
    /// A table with no class yet.
    pub fn new(normal: &'a Normal<'a>) -> Self {
        let variables =
            normal.actions().iter().map(|schema| variables_in(schema.costs.iter().copied())).collect();
        Self { normal, variables, keys: Interner::default(), values: Vec::new(), key: Vec::new() }
    }

    /// The variables that an action's cost depends on.
    pub fn variables(&self, action: usize) -> &[VariableId] {
        &self.variables[action]
    }

    /// The class of an action's cost under `binding`. An action with an undefined cost has none, and never applies.
    #[inline]
    pub fn class(&mut self, action: usize, binding: &[ObjectId]) -> Option<usize> {
        self.key.clear();
        self.key.push(action as u32);
        self.key.extend(self.variables[action].iter().map(|&variable| binding[variable].0));
        let (class, is_new) = self.keys.intern(&self.key);
        if is_new {
            let model = self.normal.model;
            let terms =
                self.normal.schemas[action].costs.iter().map(|cost| model.initial_value(cost, binding));
            let sum = terms.reduce(|left, right| Some(left? + right?)).unwrap_or(Some(Number::zero()));
            let value = sum.map(|sum| if model.metric.is_none() { Number::one() } else { sum });
            self.values.push(value);
        }
        self.values[class].is_some().then_some(class)
    }

    /// The integer cost of each class so far, unless one is negative.
    pub fn scale(&self) -> Option<(Vec<Cost>, CostScale)> {
        (!self.values.iter().flatten().any(Signed::is_negative)).then(|| scale(&self.values))
    }
}

/// Costs that are not negative as integers.
pub(crate) fn scale(values: &[Option<Number>]) -> (Vec<Cost>, CostScale) {
    let mut denominator = BigInt::one();
    for value in values.iter().flatten() {
        if denominator.bits() <= 2 * number::MAX_DIGITS as u64 * 4 && !value.is_integer() {
            denominator = denominator.lcm(value.denom());
        }
    }
    let dearest = values.iter().flatten().max().cloned().unwrap_or_default();
    let excess = (dearest * &denominator).to_integer().bits().saturating_sub(MAX_BITS);
    // Rounded costs lose their proofs anyway, so leave far more room for sums.
    let shift = if excess > 0 { excess + MAX_BITS - 40 } else { 0 };
    let mut scale = CostScale { unit: Number::new(BigInt::one() << shift, denominator.clone()), exact: true };
    let mut integer = |value: &Number| {
        let (quotient, remainder) = (value.numer() * &denominator).div_rem(&(value.denom() << shift));
        scale.exact &= remainder.is_zero();
        quotient.to_u64().expect("the unit makes the dearest cost fit")
    };
    let costs = values.iter().map(|value| value.as_ref().map_or(0, &mut integer)).collect();
    (costs, scale)
}
