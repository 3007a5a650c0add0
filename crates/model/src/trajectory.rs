//! Preferences and constraints on the whole course of a plan (PDDL3: Gerevini and others, 2009).
//!
//! The trajectory is the initial state at time zero, and the state after each instant at which something happens. In
//! a model without time, the step with number `n` happens at time `n`. The last state lasts for ever.
//!
//! `(is-violated NAME)` is a function like any other. A preference in a precondition is a conditional effect that
//! increases it, and each instance of a soft [`Constraint`] that fails adds one at the end.

use std::collections::HashMap;

use num_traits::{One, Zero};

use crate::{
    Condition, Expression, Feature, FunctionId, Model, Number, Operator, Span, Variable, VariableId,
};

/// What a [`Modal`] asks of its conditions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Modality {
    /// The first holds in the last state.
    AtEnd,
    /// The first holds in every state.
    Always,
    /// The first holds in some state.
    Sometime,
    /// The first holds in some state that begins by this time.
    Within(Number),
    /// The states in which the first holds are one unbroken stretch, or none.
    AtMostOnce,
    /// Where the first holds, the second holds then or later.
    SometimeAfter,
    /// Where the first holds, the second has held in an earlier state.
    SometimeBefore,
    /// Where the first holds, the second holds then or at most this much later.
    AlwaysWithin(Number),
    /// The first holds from one time until just before another, or for ever.
    HoldDuring(Number, Option<Number>),
}

impl Modality {
    /// The times in it.
    pub fn times(&self) -> impl Iterator<Item = &Number> {
        let (first, second) = match self {
            Self::Within(time) | Self::AlwaysWithin(time) => (Some(time), None),
            Self::HoldDuring(from, until) => (Some(from), until.as_ref()),
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// How it is written, and the number of its conditions.
    pub fn form(&self) -> (&'static str, usize) {
        match self {
            Self::AtEnd => ("at end", 1),
            Self::Always => ("always", 1),
            Self::Sometime => ("sometime", 1),
            Self::Within(_) => ("within", 1),
            Self::AtMostOnce => ("at-most-once", 1),
            Self::SometimeAfter => ("sometime-after", 2),
            Self::SometimeBefore => ("sometime-before", 2),
            Self::AlwaysWithin(_) => ("always-within", 2),
            Self::HoldDuring(_, Some(_)) => ("hold-during", 1),
            Self::HoldDuring(_, None) => ("hold-after", 1),
        }
    }
}

/// One statement about the trajectory.
#[derive(Clone, Debug)]
pub struct Modal {
    /// It is made for all objects of these variables' types.
    pub variables: Vec<VariableId>,
    /// What it says.
    pub modality: Modality,
    /// What it speaks of. A condition that the modality has no use for is true.
    pub conditions: [Condition; 2],
    /// Where it is written.
    pub span: Span,
}

/// A hard constraint, a soft one or a soft goal. It has one instance for each choice of objects for its parameters.
#[derive(Clone, Debug)]
pub struct Constraint {
    /// The parameters, then every quantified variable.
    pub variables: Vec<Variable>,
    /// The number of parameters.
    pub arity: usize,
    /// An instance holds if all of these do.
    pub parts: Vec<Modal>,
    /// If it is soft, the function that counts the instances that fail.
    pub counter: Option<FunctionId>,
    /// Where it is written.
    pub span: Span,
}

/// The name that some preferences share.
#[derive(Clone, Debug)]
pub struct Preference {
    /// The name. Preferences without one share the empty name.
    pub name: String,
    /// The function that `is-violated` stands for.
    pub counter: FunctionId,
}

/// What one violation adds to what is minimised, for each counter in the metric.
pub type Weights = HashMap<FunctionId, Number>;

impl Model {
    /// The first use of preferences or constraints.
    pub fn pddl3(&self) -> Option<(Feature, Span)> {
        self.features
            .iter()
            .find(|(feature, _)| matches!(feature, Feature::Preferences | Feature::Constraints))
    }

    /// The preference that a function counts the violations of, if it does.
    pub fn preference(&self, counter: FunctionId) -> Option<&Preference> {
        let place = self.preferences.binary_search_by_key(&counter, |preference| preference.counter);
        place.ok().map(|place| &self.preferences[place])
    }

    /// The weights of the preferences, unless the price of some violation depends on the plan.
    pub fn weights(&self) -> Option<Weights> {
        let mut weights = Weights::new();
        if let Some(metric) = &self.metric {
            let sign = if metric.maximize { -Number::one() } else { Number::one() };
            self.weigh(&metric.expression, &sign, &mut weights)?;
        }
        Some(weights)
    }

    fn weigh(&self, expression: &Expression, factor: &Number, weights: &mut Weights) -> Option<()> {
        let counts = |part: &Expression| {
            let mut counts = false;
            part.each_function(&mut |function, _| counts |= self.preference(function).is_some());
            counts
        };
        let constant = |part: &Expression| {
            part.evaluate(None, &|function, terms| {
                let function = &self.functions[function];
                function.value(terms, &[]).filter(|_| !function.changes).cloned()
            })
        };
        match expression {
            Expression::Function(counter, _) if counts(expression) => {
                *weights.entry(*counter).or_default() += factor
            }
            Expression::Operation(operator @ (Operator::Add | Operator::Subtract), operands) => {
                let later = if *operator == Operator::Add { factor.clone() } else { -factor };
                self.weigh(&operands[0], factor, weights)?;
                operands[1..].iter().try_for_each(|operand| self.weigh(operand, &later, weights))?;
            }
            Expression::Operation(operator, operands) if counts(expression) => {
                let place = operands
                    .iter()
                    .position(counts)
                    .filter(|&place| place == 0 || *operator == Operator::Multiply)?;
                let mut others = operands[..place].iter().chain(&operands[place + 1..]);
                let factor = others
                    .try_fold(factor.clone(), |factor, other| operator.apply(factor, constant(other)?))?;
                self.weigh(&operands[place], &factor, weights)?;
            }
            _ => {}
        }
        Some(())
    }

    /// Whether every violation has a fixed price, and none is a gain.
    pub fn has_plain_weights(&self) -> bool {
        self.weights().is_some_and(|weights| weights.values().all(|weight| *weight >= Number::zero()))
    }
}
