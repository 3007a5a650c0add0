//! Compares what a model declares with what it uses. Only use decides how it is read.

use planward_model::{Diagnostic, Feature, Severity};

use super::{Layout, Reader};

/// For each feature, the requirements that allow it. The first is the one to suggest.
const ALLOWED_BY: [(Feature, &[&str]); 16] = [
    (Feature::Typing, &[":typing", ":adl"]),
    (Feature::Equality, &[":equality", ":adl"]),
    (Feature::NegativeConditions, &[":negative-preconditions", ":disjunctive-preconditions", ":adl"]),
    (Feature::DisjunctiveConditions, &[":disjunctive-preconditions", ":adl"]),
    (Feature::ExistentialConditions, &[":existential-preconditions", ":quantified-preconditions", ":adl"]),
    (Feature::UniversalConditions, &[":universal-preconditions", ":quantified-preconditions", ":adl"]),
    (Feature::ConditionalEffects, &[":conditional-effects", ":adl"]),
    (Feature::DerivedPredicates, &[":derived-predicates"]),
    (Feature::ActionCosts, &[":action-costs", ":numeric-fluents", ":fluents"]),
    (Feature::NumericFluents, &[":numeric-fluents", ":fluents"]),
    (Feature::DurativeActions, &[":durative-actions", ":timed-initial-literals"]),
    (Feature::DurationInequalities, &[":duration-inequalities"]),
    (Feature::ContinuousEffects, &[":continuous-effects"]),
    (Feature::TimedInitialLiterals, &[":timed-initial-literals", ":timed-initial-fluents"]),
    (Feature::Preferences, &[":preferences", ":goal-utilities"]),
    (Feature::Constraints, &[":constraints"]),
];

const OTHERS: &str = ":strips :object-fluents :time :domain-axioms \
    :hierarchy :htn-method-prec :htn :method-preconditions :probabilistic-effects :rewards :mdp :non-deterministic :contingent \
    :multi-agent :unfactored-privacy :factored-privacy";

/// Every requirement, some more than once.
pub fn known<'a>() -> impl Iterator<Item = &'a str> {
    ALLOWED_BY.iter().flat_map(|(_, names)| names.iter().copied()).chain(OTHERS.split(' '))
}

impl<'a> Reader<'a> {
    pub(super) fn check_requirements(&mut self, layout: &Layout<'a>) {
        let mut declared = Vec::new();
        for node in layout.items(":requirements") {
            match known().find(|&name| node.word() == Some(name)) {
                Some(name) => declared.push(name),
                None => self.report(Diagnostic {
                    severity: Severity::Warning,
                    ..self.unknown("unknown-requirement", "requirement", node, known())
                }),
            }
        }
        for (feature, names) in ALLOWED_BY {
            if let Some(span) = self.model.features.first_use(feature)
                && !names.iter().any(|name| declared.contains(name))
            {
                let message = format!("the model uses {} without requiring `{}`", feature.name(), names[0]);
                let help = "add it to `(:requirements ...)`, which other tools may insist on";
                self.report(Diagnostic::warning("missing-requirement", span, message).help(help.to_owned()));
            }
        }
    }
}
