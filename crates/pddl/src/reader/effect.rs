//! Effects.

use planward_model::{Atom, Diagnostic, Effect, Feature};

use super::Reader;
use crate::tree::Node;

const KEYWORDS: [&str; 5] = ["and", "not", "when", "forall", "increase"];

impl<'a> Reader<'a> {
    /// Reads an effect. It is `nested` inside a `when` or a `forall`.
    pub(super) fn effect(&mut self, node: Node<'a>, nested: bool) -> Effect {
        self.try_effect(node, nested).unwrap_or_default()
    }

    fn try_effect(&mut self, node: Node<'a>, nested: bool) -> Option<Effect> {
        let first = node.first().unwrap_or(node);
        Some(match node.head().unwrap_or_default() {
            _ if node.is_list() && node.first().is_none() => Effect::default(),
            _ if self.is_atom(node) => Effect::Add(self.changed_atom(node)?),
            "and" => Effect::And(node.tail().map(|part| self.effect(part, nested)).collect()),
            "not" => {
                let [atom] = self.operands(node, "(not ATOM)")?;
                Effect::Delete(self.changed_atom(atom)?)
            }
            "when" => {
                self.note(Feature::ConditionalEffects, first);
                let [condition, part] = self.operands(node, "(when CONDITION EFFECT)")?;
                Effect::When(self.condition(condition), Box::new(self.effect(part, true)))
            }
            "forall" => {
                self.note(Feature::ConditionalEffects, first);
                let read = |reader: &mut Self, part| reader.effect(part, true);
                let (variables, part) = self.quantified(node, "(forall (VARIABLES) EFFECT)", read)?;
                Effect::Forall(variables, Box::new(part))
            }
            head @ ("increase" | "decrease" | "assign" | "scale-up" | "scale-down") => {
                let [target, amount] = self.operands(node, &format!("({head} FUNCTION EXPRESSION)"))?;
                if super::expression::names(target, "reward") {
                    return self.refuse(Feature::Rewards, node);
                }
                let (target, amount) = (self.function_term(target), self.expression(amount));
                if head != "increase" || !self.is_total_cost(target?.0) {
                    return self.refuse(Feature::NumericFluents, node);
                }
                self.note(if nested { Feature::StateDependentCosts } else { Feature::ActionCosts }, node);
                Effect::Cost(amount?)
            }
            "probabilistic" => return self.refuse(Feature::ProbabilisticEffects, first),
            "oneof" => return self.refuse(Feature::NondeterministicEffects, first),
            _ => Effect::Add(self.changed_atom(node)?),
        })
    }

    fn changed_atom(&mut self, node: Node<'a>) -> Option<Atom> {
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
        let atom = self.atom(node, &KEYWORDS)?;
        self.check_not_derived(&atom, "an effect cannot change it");
        self.model.predicates[atom.predicate].changes = true;
        Some(atom)
    }
}
