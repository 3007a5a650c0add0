//! The language features that a model uses, so that whoever cannot handle one can refuse it by name.

use std::collections::BTreeMap;

use crate::Span;

macro_rules! features {
    ($($variant:ident $name:literal,)*) => {
        /// Something beyond plain STRIPS.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Feature {
            $(#[doc = $name] $variant,)*
        }

        impl Feature {
            /// The name that users see.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

features! {
    Typing "types",
    Equality "equality",
    NegativeConditions "negative conditions",
    DisjunctiveConditions "disjunctive conditions",
    ExistentialConditions "existential conditions",
    UniversalConditions "universal conditions",
    ConditionalEffects "conditional and universal effects",
    DerivedPredicates "derived predicates",
    ActionCosts "action costs",
    NumericFluents "numeric fluents",
    StateDependentCosts "state-dependent action costs",
    NegativeCosts "negative action costs",
    GeneralMetric "metrics other than `minimize (total-cost)`",
    DurativeActions "durative actions",
    DurationInequalities "duration inequalities",
    ContinuousEffects "continuous effects",
    TimedInitialLiterals "timed initial literals",
    Hierarchy "hierarchical tasks and methods",
    Preferences "preferences",
    Constraints "trajectory constraints",
    ProbabilisticEffects "probabilistic effects",
    Rewards "rewards",
    NondeterministicEffects "non-deterministic effects",
    UncertainInitialState "an uncertain initial state",
    Sensing "sensing actions",
    // Everything from here on is recognised, but not part of the model.
    ObjectFluents "object fluents",
    NumericParameters "parameters that are numbers",
    LateDurationConstraints "duration constraints `at end`",
    ConditionalContinuousEffects "conditional continuous effects",
    NonlinearContinuousChange "non-linear continuous change",
    Processes "processes and events (PDDL+)",
    MultipleAgents "multi-agent PDDL",
}

impl Feature {
    /// Features, each with those that no method can combine it with.
    pub const CONFLICTS: &[(Self, &[Self])] = &[
        (Self::Hierarchy, &[Self::DurativeActions, Self::TimedInitialLiterals]),
        (Self::Hierarchy, Self::UNCERTAIN),
        (Self::Hierarchy, &[Self::Preferences, Self::Constraints]),
        (Self::Preferences, Self::UNCERTAIN),
        (Self::Constraints, Self::UNCERTAIN),
        (Self::ContinuousEffects, &[Self::Constraints]),
        (Self::DurativeActions, Self::UNCERTAIN),
        (Self::TimedInitialLiterals, Self::UNCERTAIN),
        (Self::NondeterministicEffects, &[Self::ProbabilisticEffects, Self::Rewards]),
    ];

    /// What open atoms and sensors can be combined with only if there are probabilities too.
    pub const BEYOND_BELIEFS: &[Self] = &[
        Self::DerivedPredicates,
        Self::NumericFluents,
        Self::StateDependentCosts,
        Self::NegativeCosts,
        Self::GeneralMetric,
    ];

    /// The features that make a solution depend on what happens, or on what is not known.
    pub const UNCERTAIN: &[Self] = &[
        Self::ProbabilisticEffects,
        Self::Rewards,
        Self::NondeterministicEffects,
        Self::UncertainInitialState,
        Self::Sensing,
    ];

    /// Whether the feature belongs to classical planning.
    pub fn is_classical(self) -> bool {
        self <= Self::ActionCosts
    }

    /// Whether a model can hold it. If not, the reader refuses it.
    pub fn is_modelled(self) -> bool {
        self < Self::ObjectFluents
    }
}

/// The features of a model, each with its first use.
#[derive(Clone, Debug, Default)]
pub struct Features(BTreeMap<Feature, Span>);

impl Features {
    /// Records a use of `feature`.
    pub fn note(&mut self, feature: Feature, span: Span) {
        self.0.entry(feature).or_insert(span);
    }

    /// Forgets a feature that has been compiled away.
    pub fn remove(&mut self, feature: Feature) {
        self.0.remove(&feature);
    }

    /// Where `feature` is first used, if it is.
    pub fn first_use(&self, feature: Feature) -> Option<Span> {
        self.0.get(&feature).copied()
    }

    /// Every feature in use, with its first use.
    pub fn iter(&self) -> impl Iterator<Item = (Feature, Span)> {
        self.0.iter().map(|(&feature, &span)| (feature, span))
    }
}
