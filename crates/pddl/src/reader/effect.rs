//! Effects.

use planward_model::{Atom, Diagnostic, Effect, Expression, Feature, Operator, Update};

use super::Reader;
use super::expression::Elapsed;
use crate::tree::Node;

const KEYWORDS: [&str; 5] = ["and", "not", "when", "forall", "increase"];

impl<'a> Reader<'a> {
    pub(super) fn effect(&mut self, node: Node<'a>, elapsed: Elapsed) -> Effect {
        self.try_effect(node, elapsed).unwrap_or_default()
    }

    fn try_effect(&mut self, node: Node<'a>, elapsed: Elapsed) -> Option<Effect> {
        let first = node.first().unwrap_or(node);
        Some(match node.head().unwrap_or_default() {
            _ if node.is_list() && node.first().is_none() => Effect::default(),
            _ if self.is_atom(node) => Effect::Add(self.changed_atom(node)?),
            "and" => Effect::And(node.tail().map(|part| self.effect(part, elapsed)).collect()),
            "not" => {
                let [atom] = self.operands(node, "(not ATOM)")?;
                Effect::Delete(self.changed_atom(atom)?)
            }
            "when" => {
                self.note(Feature::ConditionalEffects, first);
                let [condition, part] = self.operands(node, "(when CONDITION EFFECT)")?;
                Effect::When(self.condition(condition), Box::new(self.nested_effect(part, elapsed)))
            }
            "forall" => {
                self.note(Feature::ConditionalEffects, first);
                let read = |reader: &mut Self, part| reader.nested_effect(part, elapsed);
                let (variables, part) = self.quantified(node, "(forall (VARIABLES) EFFECT)", read)?;
                Effect::Forall(variables, Box::new(part))
            }
            head @ ("increase" | "decrease" | "assign" | "scale-up" | "scale-down") => {
                let [target, amount] = self.operands(node, &format!("({head} FUNCTION EXPRESSION)"))?;

                let amount = self.expression(amount, elapsed);
                self.update(node, target, amount)?
            }
            "probabilistic" | "oneof" => {
                let outer = std::mem::replace(&mut self.is_in_choice, self.foreign_objects != usize::MAX);
                let choice = self.choice(node, elapsed);
                self.is_in_choice = outer;
                choice?
            }
            _ => Effect::Add(self.changed_atom(node)?),
        })
    }

    /// Reads an effect inside a `when`, a `forall` or a choice, where a cost is no longer the action's own.
    pub(super) fn nested_effect(&mut self, node: Node<'a>, elapsed: Elapsed) -> Effect {
        let effect = self.effect(node, elapsed);
        effect.each_update(&mut |update| {
            if self.is_total_cost(update.function) {
                self.model.features.note(Feature::StateDependentCosts, update.span);
            }
        });
        effect
    }

    /// The update of `target` that `node` makes.
    pub(super) fn update(
        &mut self,
        node: Node<'a>,
        target: Node<'a>,
        amount: Option<Expression>,
    ) -> Option<Effect> {
        let (function, terms) = self.function_term(target)?;
        let operator = match node.head() {
            Some("increase") => Some(Operator::Add),
            Some("decrease") => Some(Operator::Subtract),
            Some("scale-up") => Some(Operator::Multiply),
            Some("scale-down") => Some(Operator::Divide),
            _ => None,
        };
        let is_cost = operator == Some(Operator::Add) && self.is_total_cost(function);
        if self.reward() != Some(function) || !matches!(operator, Some(Operator::Add | Operator::Subtract)) {
            self.note(if is_cost { Feature::ActionCosts } else { Feature::NumericFluents }, node);
        }
        self.model.functions[function].changes = true;
        Some(Effect::Update(Box::new(Update {
            operator,
            function,
            terms,
            amount: amount?,
            span: node.span(),
        })))
    }

    pub(super) fn changed_atom(&mut self, node: Node<'a>) -> Option<Atom> {
        if let Some(head @ ("or" | "exists" | "imply" | "=" | "and" | "not" | "forall" | "when")) =
            node.head()
            && !self.is_atom(node)
        {
            let error =
                Diagnostic::error("syntax", node.span(), format!("an effect cannot use `{head}` here"));
            let help = "an effect says exactly which atoms become true or false; `when` makes it depend on the state";
            self.report(error.help(help.to_owned()));
            return None;
        }
        let predicate =
            node.head().and_then(|head| self.predicates.get(head)).copied().filter(|_| self.is_in_choice);
        for (place, argument) in node.tail().enumerate() {
            let kind = predicate
                .and_then(|predicate| self.model.predicates[predicate].parameters.get(place))
                .map(|parameter| parameter.kind);
            if let Some(kind) = kind.filter(|_| {
                argument.word().is_some_and(|word| !word.starts_with('?') && !self.objects.contains_key(word))
            }) {
                self.declare_implicitly(argument, kind, self.unknown_object(argument));
            }
        }
        let atom = self.atom(node, &KEYWORDS)?;
        self.check_not_derived(&atom, "an effect cannot change it");
        self.model.predicates[atom.predicate].changes = true;
        Some(atom)
    }
}
