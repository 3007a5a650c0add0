//! Durative actions: duration constraints, and conditions and effects under `at start`, `over all` and `at end`.

use planward_model::{
    Comparator, Condition, Deferred, Diagnostic, Durative, Effect, Expression, Feature, Operator, VariableId,
    number,
};

use super::Reader;
use super::expression::Elapsed;
use crate::tree::Node;

const START: usize = 0;
const THROUGHOUT: usize = 1;
const END: usize = 2;

/// The conjuncts for the start, the time between and the end.
type Timed = [Vec<Condition>; 3];

/// The time that `node` specifies, and what it says of that time.
fn specifier(node: Node) -> Option<(usize, Node)> {
    let mut parts = node.tail();
    let time = match (node.head()?, parts.next()?.word()?) {
        ("at", "start") => START,
        ("over", "all") => THROUGHOUT,
        ("at", "end") => END,
        _ => return None,
    };
    // `(at start dock)` is an atom.
    parts.next().filter(|part| part.is_list()).map(|part| (time, part))
}

/// The quantifiers and conditions that an effect stands under.
#[derive(Clone, Default)]
struct Context {
    variables: Vec<VariableId>,
    conditions: Timed,
}

impl Context {
    fn guard(&self, time: usize, effect: Effect) -> Effect {
        match &self.conditions[time][..] {
            [] => effect,
            conditions => Effect::When(Condition::And(conditions.to_vec()), Box::new(effect)),
        }
    }

    fn quantify(&self, effect: Effect) -> Effect {
        if self.variables.is_empty() {
            effect
        } else {
            Effect::Forall(self.variables.clone(), Box::new(effect))
        }
    }
}

#[derive(Default)]
struct Effects {
    /// For the start, the time between and the end.
    at: [Vec<Effect>; 3],
    deferred: Vec<Deferred>,
}

impl<'a> Reader<'a> {
    /// The start condition, the start effect and the rest of the durative action called `name`.
    pub(super) fn durative(
        &mut self,
        name: Node<'a>,
        [duration, condition, effect]: [Option<Node<'a>>; 3],
    ) -> (Condition, Effect, Durative) {
        self.note(Feature::DurativeActions, name);
        let mut bounds = Vec::new();
        match duration {
            Some(node) => self.duration(node, &mut bounds).unwrap_or_default(),
            None => {
                let error =
                    Diagnostic::error("syntax", name.span(), format!("{} has no `:duration`", name.quote()));
                self.report(error.help("add `:duration (= ?duration NUMBER)`".to_owned()));
            }
        }
        let mut conditions = Timed::default();
        condition.map(|node| self.timed_condition(node, &mut conditions));
        let mut effects = Effects::default();
        effect.map(|node| self.timed_effect(node, &Context::default(), &mut effects));
        let [start, invariant, end_condition] = conditions.map(Condition::And);
        let [effect, flow, end_effect] = effects.at.map(Effect::And);
        let deferred = effects.deferred;
        (start, effect, Durative { duration: bounds, invariant, end_condition, end_effect, deferred, flow })
    }

    fn duration(&mut self, node: Node<'a>, bounds: &mut Vec<(Comparator, Expression)>) -> Option<()> {
        match (node.head(), specifier(node)) {
            (_, Some((START, part))) => return self.duration(part, bounds),
            (_, Some(_)) => return self.refuse(Feature::LateDurationConstraints, node),
            (Some("and"), _) => node.tail().for_each(|part| self.duration(part, bounds).unwrap_or_default()),
            _ if node.is_list() && node.first().is_none() => {}
            (head, _) => {
                let is_duration = |side: Node| side.word() == Some("?duration");
                let place = Comparator::ALL.iter().position(|comparator| head == Some(comparator.sign()));
                let Some(place) = place.filter(|_| node.tail().any(is_duration)) else {
                    self.expected("a duration such as `(= ?duration 2)` or `(<= ?duration 5)`", node);
                    return None;
                };
                let [left, right] = self.operands(node, "(= ?duration EXPRESSION)")?;
                let (comparator, bound) = if is_duration(left) {
                    (Comparator::ALL[place], right)
                } else {
                    (Comparator::ALL[Comparator::ALL.len() - 1 - place], left)
                };
                if comparator != Comparator::Equal {
                    self.note(Feature::DurationInequalities, node);
                }
                bounds.push((comparator, self.expression(bound, Elapsed::Nothing)?));
            }
        }
        Some(())
    }

    fn timed_condition(&mut self, node: Node<'a>, conditions: &mut Timed) -> Option<()> {
        match (node.head(), specifier(node)) {
            (_, Some((time, part))) => {
                self.operands::<2>(node, "(at start CONDITION)");
                conditions[time].push(self.action_condition(part, time));
            }
            (Some("and"), _) => node.tail().for_each(|part| _ = self.timed_condition(part, conditions)),
            (Some("forall"), _) => {
                self.note(Feature::UniversalConditions, node);
                let mut inner = Timed::default();
                let read = |reader: &mut Self, part| reader.timed_condition(part, &mut inner);
                let (variables, _) = self.quantified(node, "(forall (VARIABLES) CONDITION)", read)?;
                for (outer, inner) in conditions.iter_mut().zip(inner).filter(|(_, inner)| !inner.is_empty())
                {
                    outer.push(Condition::Forall(variables.clone(), Box::new(Condition::And(inner))));
                }
            }
            (Some("preference"), _) => {
                self.wish(node, |reader, body, conditions| _ = reader.timed_condition(body, conditions))?
            }
            _ if node.is_list() && node.first().is_none() => {}
            _ => {
                let message = format!("{} does not say when it must hold", node.quote());
                let help = "put it inside `(at start ...)`, `(over all ...)` or `(at end ...)`";
                self.report(Diagnostic::error("untimed", node.span(), message).help(help.to_owned()));
            }
        }
        Some(())
    }

    fn timed_effect(&mut self, node: Node<'a>, context: &Context, effects: &mut Effects) -> Option<()> {
        let has = |time: usize| !context.conditions[time].is_empty();
        match (node.head(), specifier(node)) {
            (_, Some((START, _))) if has(THROUGHOUT) || has(END) => {
                let message = "an effect at the start cannot depend on what holds later";
                self.report(Diagnostic::error("syntax", node.span(), message));
            }
            (_, Some((time @ (START | END), part))) => {
                self.operands::<2>(node, "(at end EFFECT)");
                let effect = context.guard(time, self.effect(part, Elapsed::Duration));
                if time == END && (has(START) || has(THROUGHOUT)) {
                    let [at_start, throughout, _] = context.conditions.clone().map(Condition::And);
                    effects.deferred.push(Deferred {
                        variables: context.variables.clone(),
                        at_start,
                        throughout,
                        effect,
                    });
                } else {
                    effects.at[time].push(context.quantify(effect));
                }
            }
            (Some("and"), _) => node.tail().for_each(|part| _ = self.timed_effect(part, context, effects)),
            (Some("forall"), _) => {
                self.note(Feature::ConditionalEffects, node);
                let first = self.variables.len();
                self.quantified(node, "(forall (VARIABLES) EFFECT)", |reader, part| {
                    let mut inner = context.clone();
                    inner.variables.extend((first..reader.variables.len()).map(VariableId::new));
                    reader.timed_effect(part, &inner, effects)
                })?;
            }
            (Some("when"), _) => {
                self.note(Feature::ConditionalEffects, node);
                let [condition, part] = self.operands(node, "(when CONDITION EFFECT)")?;
                let mut inner = context.clone();
                let wishes = self.wishes.len();
                self.timed_condition(condition, &mut inner.conditions);
                if self.wishes.len() > wishes {
                    self.expected("a condition without preferences", condition);
                }
                self.timed_effect(part, &inner, effects);
            }
            (Some("increase" | "decrease"), _) if node.spelling().to_ascii_lowercase().contains("#t") => {
                if (START..=END).any(has) {
                    return self.refuse(Feature::ConditionalContinuousEffects, node);
                }
                self.note(Feature::ContinuousEffects, node);
                effects.at[THROUGHOUT].push(context.quantify(self.flow(node)?));
            }
            _ if node.is_list() && node.first().is_none() => {}
            _ => {
                let message = format!("{} does not say when it happens", node.quote());
                let help = "put it inside `(at start ...)` or `(at end ...)`";
                self.report(Diagnostic::error("untimed", node.span(), message).help(help.to_owned()));
            }
        }
        Some(())
    }

    /// Reads `(increase FUNCTION (* #t RATE))`.
    fn flow(&mut self, node: Node<'a>) -> Option<Effect> {
        let [target, product] = self.operands(node, "(increase FUNCTION (* #t RATE))")?;
        let is_time = |node: &Node| node.word() == Some("#t");
        if !is_time(&product) && (product.head() != Some("*") || product.tail().filter(is_time).count() != 1)
        {
            self.expected("a rate such as `(* #t 2)`", product);
            return None;
        }
        let mut factors = vec![Expression::Number(number::from_integer(1))];
        for factor in product.tail().filter(|factor| !is_time(factor)) {
            factors.push(self.expression(factor, Elapsed::Duration)?);
        }
        let rate = match factors.len() {
            1 | 2 => factors.pop()?,
            _ => Expression::Operation(Operator::Multiply, factors.split_off(1)),
        };
        self.update(node, target, Some(rate))
    }

    /// Notes whatever would make a rate vary, or an invariant other than linear, between two happenings.
    pub(super) fn check_flows_are_linear(&mut self) {
        let model = &mut self.model;
        let durative = || model.actions.iter().filter_map(|action| action.durative.as_deref());
        let mut flows = Vec::new();
        durative().for_each(|action| action.flow.each_update(&mut |update| flows.push(update)));
        let mut is_flowing = vec![false; model.functions.len()];
        flows.iter().for_each(|flow| is_flowing[flow.function] = true);
        let mut curved: Vec<_> = flows
            .iter()
            .filter(|flow| flow.amount.degree(0, &|function| is_flowing[function]) > 0)
            .map(|flow| flow.span)
            .collect();
        let watched = durative().flat_map(|action| {
            [&action.invariant].into_iter().chain(action.deferred.iter().map(|deferred| &deferred.throughout))
        });
        for condition in watched.chain(model.rules.iter().map(|rule| &rule.body)) {
            condition.each_leaf(true, &mut |leaf, _| {
                if let Condition::Compare(comparison) = leaf
                    && comparison
                        .sides
                        .iter()
                        .any(|side| side.degree(0, &|function| is_flowing[function]) > 1)
                {
                    curved.push(comparison.span);
                }
            });
        }
        curved.into_iter().for_each(|span| model.features.note(Feature::NonlinearContinuousChange, span));
    }
}
