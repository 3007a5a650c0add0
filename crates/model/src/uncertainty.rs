//! Effects with several outcomes, sensing, and initial states that are not fully known.

use crate::{Atom, Condition, Effect, Expression, Feature, Model, Number, Objective, Span};

/// An effect of which exactly one outcome happens. Different choices, and the instances of one, are independent.
#[derive(Clone, Debug)]
pub struct Choice {
    /// The outcomes.
    pub outcomes: Vec<Effect>,
    /// Unless it is a `oneof`, their probabilities. They are positive and add up to one.
    pub probabilities: Option<Vec<Number>>,
    /// Where it is written.
    pub span: Span,
}

impl Choice {
    /// The probability of an outcome. Those of a `oneof` count as equally likely.
    pub fn probability(&self, outcome: usize) -> f64 {
        self.probabilities
            .as_ref()
            .map_or(1.0 / self.outcomes.len() as f64, |all| crate::number::to_f64(&all[outcome]))
    }
}

/// An atom whose value is seen after an action's effects.
#[derive(Clone, Debug)]
pub struct Sensor {
    /// The atom.
    pub atom: Atom,
    /// The probability that it is seen rightly, if that is stated.
    pub accuracy: Option<Number>,
}

impl Sensor {
    /// The most that one action can have.
    pub const MAX_PER_ACTION: usize = 16;
}

/// A statement about the initial state. An atom in one is open, unless the state lists it as true.
#[derive(Clone, Debug)]
pub enum Doubt {
    /// The condition, which has no variables, holds.
    Holds(Condition),
    /// Exactly one of them does.
    OneOf(Vec<Condition>),
}

impl Doubt {
    /// Its conditions.
    pub fn parts(&self) -> &[Condition] {
        match self {
            Self::Holds(condition) => std::slice::from_ref(condition),
            Self::OneOf(parts) => parts,
        }
    }
}

/// The kind of uncertainty in a model, which decides what a solution is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uncertainty {
    /// Outcomes without probabilities, and every state is seen (FOND).
    Nondeterministic,
    /// Nothing is seen.
    Conformant,
    /// Only what sensors show is seen.
    Contingent,
    /// Probabilities or rewards, and every state is seen (an MDP).
    Probabilistic,
    /// Probabilities, and only what sensors show is seen (a POMDP).
    PartiallyObservable,
}

impl Model {
    /// The kind of its uncertainty, if it has any, with the feature that decides it.
    pub fn uncertainty(&self) -> Option<(Uncertainty, (Feature, Span))> {
        let used = |feature| Some((feature, self.features.first_use(feature)?));
        let (sensing, doubt) = (used(Feature::Sensing), used(Feature::UncertainInitialState));
        match used(Feature::ProbabilisticEffects).or(used(Feature::Rewards)) {
            Some(cause) if sensing.or(doubt).is_some() => Some((Uncertainty::PartiallyObservable, cause)),
            Some(cause) => Some((Uncertainty::Probabilistic, cause)),
            None => (sensing.map(|cause| (Uncertainty::Contingent, cause)))
                .or(doubt.map(|cause| (Uncertainty::Conformant, cause)))
                .or(used(Feature::NondeterministicEffects)
                    .map(|cause| (Uncertainty::Nondeterministic, cause))),
        }
    }

    /// Whether it has probabilities or rewards.
    pub fn is_probabilistic(&self) -> bool {
        matches!(self.uncertainty(), Some((Uncertainty::Probabilistic | Uncertainty::PartiallyObservable, _)))
    }

    /// Whether the problem states a goal.
    pub fn has_goal(&self) -> bool {
        self.goal.span != Span::default()
    }

    /// What reaching the goal is worth.
    pub fn prize(&self, objective: Objective) -> f64 {
        match objective {
            Objective::Probability => 1.0,
            Objective::Cost => 0.0,
            Objective::Reward => crate::number::to_f64(&self.goal_reward),
        }
    }

    /// The [`Self::prize`], if there is nothing else to win or lose.
    pub fn only_prize(&self, objective: Objective) -> Option<f64> {
        let is_fixed = self.metric.as_ref().is_some_and(|metric| self.degree(&metric.expression) == 0);
        Some(self.prize(objective))
            .filter(|&prize| objective == Objective::Probability || is_fixed && prize > 0.0)
    }

    /// Zero if nothing changes the expression, one if it is linear in what changes, and otherwise more.
    pub fn degree(&self, expression: &Expression) -> usize {
        expression.degree(1, &|function| self.functions[function].changes)
    }

    /// The atoms that the initial state leaves open, in the order of their first mention.
    pub fn open_atoms(&self) -> Vec<crate::GroundAtom> {
        let (mut seen, mut open): (std::collections::HashSet<_>, _) =
            (self.init.iter().cloned().collect(), Vec::new());
        for part in self.doubts.iter().flat_map(Doubt::parts) {
            part.each_atom(true, &mut |atom, _| {
                open.extend(Some(atom.resolve(&[])).filter(|atom| seen.insert(atom.clone())))
            });
        }
        open
    }

    /// For each function, whether its value can make a difference to what happens. The others only keep scores.
    pub fn consulted_functions(&self) -> Vec<bool> {
        let mut is_consulted = vec![false; self.functions.len()];
        let mut conditions: Vec<_> =
            self.rules.iter().map(|rule| &rule.body).chain([&self.goal.condition]).collect();
        for action in &self.actions {
            conditions.push(&action.precondition);
            action.effect.each_part(&mut |part| match part {
                Effect::When(condition, _) => conditions.push(condition),
                Effect::Update(update) => {
                    is_consulted[update.function] |= !update.is_additive();
                    update.amount.each_function(&mut |function, _| is_consulted[function] = true);
                }
                _ => {}
            });
        }
        for condition in conditions {
            condition.each_leaf(true, &mut |leaf, _| {
                if let Condition::Compare(comparison) = leaf {
                    comparison.sides.iter().for_each(|side| {
                        side.each_function(&mut |function, _| is_consulted[function] = true)
                    });
                }
            });
        }
        is_consulted
    }
}
