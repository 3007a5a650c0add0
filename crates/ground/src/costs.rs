//! Action costs: exact numbers in the model, integers in search.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive, Zero};
use planward_base::Interner;
use planward_model::{
    Diagnostic, Expression, Feature, FunctionId, Metric, Model, Number, ObjectId, Term, VariableId, number,
};
use planward_search::Cost;

use crate::normal::Normal;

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
    /// An action that has a negative cost.
    negative: Option<usize>,
}

fn collect_variables(expression: &Expression, variables: &mut Vec<VariableId>) {
    match expression {
        Expression::Number(_) => {}
        Expression::Function(_, terms) => variables.extend(terms.iter().filter_map(|term| term.variable())),
        Expression::Operation(_, operands) => {
            operands.iter().for_each(|operand| collect_variables(operand, variables))
        }
    }
}

impl<'a> Costs<'a> {
    /// A table with no class yet.
    pub fn new(normal: &'a Normal<'a>) -> Self {
        let mut variables = vec![Vec::new(); normal.actions().len()];
        for (schema, variables) in normal.actions().iter().zip(&mut variables) {
            schema.costs.iter().for_each(|cost| collect_variables(cost, variables));
        }
        Self {
            normal,
            variables,
            keys: Interner::default(),
            values: Vec::new(),
            key: Vec::new(),
            negative: None,
        }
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
            let lookup = |function: FunctionId, terms: &[Term]| {
                model.functions[function].value(terms, binding).cloned()
            };
            let terms = self.normal.schemas[action].costs.iter().map(|cost| cost.evaluate(&lookup));
            let sum = terms.reduce(|left, right| Some(left? + right?)).unwrap_or(Some(Number::zero()));
            let value = sum.map(|sum| if model.metric == Metric::Length { Number::one() } else { sum });
            self.negative =
                self.negative.or(value.as_ref().is_some_and(Signed::is_negative).then_some(action));
            self.values.push(value);
        }
        self.values[class].is_some().then_some(class)
    }

    /// The integer cost of each class so far, or the refusal of a negative one.
    pub fn scale(&self) -> Result<(Vec<Cost>, CostScale), Diagnostic> {
        if let Some(action) = self.negative {
            return Err(refusal(self.normal.model, action));
        }
        let mut denominator = BigInt::one();
        for value in self.values.iter().flatten() {
            if denominator.bits() <= 2 * number::MAX_DIGITS as u64 * 4 && !value.is_integer() {
                denominator = denominator.lcm(value.denom());
            }
        }
        let dearest = self.values.iter().flatten().max().cloned().unwrap_or_default();
        let excess = (dearest * &denominator).to_integer().bits().saturating_sub(MAX_BITS);
        // Rounded costs lose their proofs anyway, so leave far more room for sums.
        let shift = if excess > 0 { excess + MAX_BITS - 40 } else { 0 };
        let mut scale =
            CostScale { unit: Number::new(BigInt::one() << shift, denominator.clone()), exact: true };
        let mut integer = |value: &Number| {
            let (quotient, remainder) = (value.numer() * &denominator).div_rem(&(value.denom() << shift));
            scale.exact &= remainder.is_zero();
            quotient.to_u64().expect("the unit makes the dearest cost fit")
        };
        let costs = self.values.iter().map(|value| value.as_ref().map_or(0, &mut integer)).collect();
        Ok((costs, scale))
    }
}

fn refusal(model: &Model, action: usize) -> Diagnostic {
    Diagnostic::unsupported("this version of planward", Feature::NegativeCosts, model.actions[action].span)
}
