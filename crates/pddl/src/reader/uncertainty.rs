//! Choices between outcomes, sensors, and what the initial state leaves open.

use planward_model::{
    Choice, Condition, Diagnostic, Doubt, Effect, Expression, Feature, Metric, Number, Sensor, Uncertainty,
    number,
};

use super::Reader;
use super::expression::Elapsed;
use crate::tree::Node;

pub const REWARD: &str = "reward";

/// Solvers multiply probabilities in double precision, where a smaller one could become zero.
const MIN_PROBABILITY: f64 = 1e-100;

impl<'a> Reader<'a> {
    /// Reads `(oneof EFFECT ...)` or `(probabilistic P EFFECT ...)`.
    pub(super) fn choice(&mut self, node: Node<'a>, elapsed: Elapsed) -> Option<Effect> {
        let (is_weighted, mut parts) = (node.head() == Some("probabilistic"), node.tail());
        self.note(
            if is_weighted { Feature::ProbabilisticEffects } else { Feature::NondeterministicEffects },
            node.first()?,
        );
        let (mut outcomes, mut probabilities, mut rest) = (Vec::new(), Vec::new(), number::from_integer(1));
        while let Some(first) = parts.next() {
            if !is_weighted {
                outcomes.push(self.nested_effect(first, elapsed));
                continue;
            }
            let probability = self.probability(first)?;
            let Some(outcome) = parts.next() else {
                self.report(Diagnostic::error(
                    "syntax",
                    first.span(),
                    "this probability has no effect after it",
                ));
                return None;
            };
            let outcome = self.nested_effect(outcome, elapsed);
            rest -= &probability;
            if probability > Number::default() {
                outcomes.push(outcome);
                probabilities.push(probability);
            }
        }
        if probabilities
            .iter()
            .chain([&rest])
            .any(|share| *share > Number::default() && number::to_f64(share) < MIN_PROBABILITY)
        {
            let message = format!("an outcome is less likely than the limit of {MIN_PROBABILITY:e}");
            self.report(Diagnostic::error("probability", node.span(), message));
        } else if rest < Number::default() {
            let sum = number::format(&(number::from_integer(1) - rest));
            self.report(Diagnostic::error(
                "probability",
                node.span(),
                format!("these probabilities add up to {sum}, which is more than 1"),
            ));
        } else if is_weighted && rest > Number::default() {
            outcomes.push(Effect::default());
            probabilities.push(rest);
        } else if outcomes.is_empty() {
            self.expected("at least one outcome", node);
        }
        Some(Effect::Choice(Box::new(Choice {
            outcomes,
            probabilities: is_weighted.then_some(probabilities),
            span: node.span(),
        })))
    }

    fn probability(&mut self, node: Node<'a>) -> Option<Number> {
        let value = node
            .word()
            .and_then(number::parse)
            .filter(|value| (Number::default()..=number::from_integer(1)).contains(value));
        if value.is_none() {
            self.expected("a probability such as `0.4` or `2/5`", node);
        }
        value
    }

    /// Reads an atom, `(probabilistic ACCURACY ATOM)`, or a conjunction of those.
    pub(super) fn sensors(&mut self, node: Node<'a>) -> Vec<Sensor> {
        self.note(Feature::Sensing, node);
        let sensor = |reader: &mut Self, part: Node<'a>| {
            if part.head() != Some("probabilistic") {
                return Some(Sensor { atom: reader.atom(part, &[])?, accuracy: None });
            }
            reader.note(Feature::ProbabilisticEffects, part);
            let [accuracy, atom] = reader.operands(part, "(probabilistic ACCURACY ATOM)")?;
            Some(Sensor { accuracy: Some(reader.probability(accuracy)?), atom: reader.atom(atom, &[])? })
        };
        let parts: Vec<_> = if node.head() == Some("and") { node.tail().collect() } else { vec![node] };
        if parts.len() > Sensor::MAX_PER_ACTION {
            self.report(Diagnostic::error(
                "too-large",
                node.span(),
                format!("an action can observe at most {} atoms", Sensor::MAX_PER_ACTION),
            ));
        }
        parts.into_iter().filter_map(|part| sensor(self, part)).collect()
    }

    /// Reads `oneof`, `or`, `invariant` or `unknown` in the initial state.
    pub(super) fn doubt(&mut self, node: Node<'a>) {
        self.note(Feature::UncertainInitialState, node);
        let features = self.model.features.clone();
        let parts: Vec<_> = node.tail().map(|part| self.condition(part)).collect();
        let mut is_plain = std::mem::take(&mut self.variables).is_empty();
        self.model.features = features;
        for part in &parts {
            part.each_leaf(true, &mut |leaf, _| match leaf {
                Condition::Atom(atom) => self.model.predicates[atom.predicate].changes = true,
                _ => is_plain = false,
            });
        }
        if !is_plain {
            return self.expected("only atoms, `not`, `and` and `or` in it", node);
        }
        let either = |part: Condition| Condition::Or(vec![part.clone(), Condition::Not(Box::new(part))]);
        self.model.doubts.push(match node.head() {
            Some("oneof") => Doubt::OneOf(parts),
            Some("unknown") => Doubt::Holds(Condition::And(parts.into_iter().map(either).collect())),
            _ => Doubt::Holds(Condition::Or(parts)),
        });
    }

    /// Reads `(probabilistic ...)` in the initial state.
    pub(super) fn initial_chance(&mut self, node: Node<'a>) {
        let choice = self.choice(node, Elapsed::Nothing);
        if !std::mem::take(&mut self.variables).is_empty() {
            return self.expected("outcomes without quantifiers", node);
        }
        self.model.chances.extend(choice);
    }

    /// What conformant and contingent planning cannot be combined with.
    pub(super) fn belief_conflicts(&self) -> Option<(Feature, &'static [Feature])> {
        let (kind, (cause, _)) = self.model.uncertainty()?;
        matches!(kind, Uncertainty::Conformant | Uncertainty::Contingent)
            .then_some((cause, Feature::BEYOND_BELIEFS))
    }

    /// Reads `(:goal-reward NUMBER)`.
    pub(super) fn goal_reward(&mut self, section: Node<'a>) -> Option<()> {
        self.declare_reward(section);
        let [amount] = self.operands(section, "(:goal-reward NUMBER)")?;
        let value = self.expression(amount, Elapsed::Nothing)?;
        match self.model.initial_value(&value, &[]).filter(|_| self.model.degree(&value) == 0) {
            Some(value) => self.model.goal_reward = value,
            None => self.expected("a fixed number", amount),
        }
        Some(())
    }

    /// PPDDL has the function `reward` built in.
    pub(super) fn declare_reward(&mut self, node: Node<'a>) {
        self.note(Feature::Rewards, node);
        if !self.functions.contains_key(REWARD) {
            self.add_function(REWARD, node, Vec::new());
            self.model.functions[self.functions[REWARD]].name = REWARD.to_owned();
        }
    }

    /// The function `reward`, where it is PPDDL's.
    pub(super) fn reward(&self) -> Option<planward_model::FunctionId> {
        self.model.features.first_use(Feature::Rewards).and(self.functions.get(REWARD).copied())
    }

    /// Rewards are maximised unless the problem says otherwise. Expected values need a linear metric.
    pub(super) fn settle_rewards(&mut self, has_metric: bool) {
        if let Some(reward) =
            self.reward().filter(|&reward| self.model.functions[reward].parameters.is_empty())
        {
            let function = &self.model.functions[reward];
            let default = Metric {
                expression: Expression::Function(reward, Vec::new()),
                maximize: true,
                span: function.span,
            };
            self.model.metric = self.model.metric.take().or((!has_metric).then_some(default));
        }
        let Some(metric) = self.model.metric.as_ref().filter(|_| self.model.is_probabilistic()) else {
            return;
        };
        if self.model.degree(&metric.expression) > 1 {
            let message =
                "this version of planward cannot handle a non-linear metric together with probabilities";
            self.report(Diagnostic::error(Diagnostic::UNSUPPORTED, metric.span, message));
        } else if self.model.initial_value(&metric.expression, &[]).is_none() {
            self.report(Diagnostic::error(
                "no-value",
                metric.span,
                "the metric has no value in the initial state",
            ));
        }
    }
}
