//! Preconditions, goals and the bodies of rules.

use planward_model::{Comparator, Comparison, Condition, Diagnostic, Feature, number};

use super::Reader;
use super::expression::Elapsed;
use super::preferences::MODALITIES;
use crate::tree::Node;

const KEYWORDS: [&str; 6] = ["and", "or", "not", "imply", "exists", "forall"];

impl<'a> Reader<'a> {
    pub(super) fn condition(&mut self, node: Node<'a>) -> Condition {
        self.try_condition(node).unwrap_or_default()
    }

    fn try_condition(&mut self, node: Node<'a>) -> Option<Condition> {
        let first = node.first().unwrap_or(node);
        Some(match node.head().unwrap_or_default() {
            _ if node.is_list() && node.first().is_none() => Condition::default(),
            _ if self.is_atom(node) => Condition::Atom(self.atom(node, &KEYWORDS)?),
            "and" => Condition::And(node.tail().map(|part| self.condition(part)).collect()),
            "or" => {
                self.note(Feature::DisjunctiveConditions, first);
                Condition::Or(node.tail().map(|part| self.condition(part)).collect())
            }
            "not" => {
                let [part] = self.operands(node, "(not CONDITION)")?;
                if !matches!(part.head(), Some("=" | "<" | "<=" | ">" | ">=")) {
                    self.note(Feature::NegativeConditions, first);
                }
                Condition::Not(Box::new(self.condition(part)))
            }
            "imply" => {
                self.note(Feature::DisjunctiveConditions, first);
                let [premise, conclusion] = self.operands(node, "(imply CONDITION CONDITION)")?;
                Condition::Or(vec![
                    Condition::Not(Box::new(self.condition(premise))),
                    self.condition(conclusion),
                ])
            }
            "exists" => {
                self.note(Feature::ExistentialConditions, first);
                let (variables, part) =
                    self.quantified(node, "(exists (VARIABLES) CONDITION)", Self::condition)?;
                Condition::Exists(variables, Box::new(part))
            }
            "forall" => {
                self.note(Feature::UniversalConditions, first);
                let (variables, part) =
                    self.quantified(node, "(forall (VARIABLES) CONDITION)", Self::condition)?;
                Condition::Forall(variables, Box::new(part))
            }
            "=" if !node.tail().any(|side| self.is_numeric(side)) => {
                self.note(Feature::Equality, first);
                let [left, right] = self.operands(node, "(= TERM TERM)")?.map(|side| self.term(side));
                Condition::Equal(left?, right?)
            }
            sign @ ("=" | "<" | "<=" | ">" | ">=") => {
                self.note(Feature::NumericFluents, node);
                let comparator = Comparator::ALL.into_iter().find(|comparator| comparator.sign() == sign)?;
                let sides = self.operands(node, &format!("({sign} EXPRESSION EXPRESSION)"))?;
                let [left, right] = sides.map(|side| self.expression(side, Elapsed::Nothing));
                Condition::Compare(Box::new(Comparison {
                    comparator,
                    sides: [left?, right?],
                    span: node.span(),
                }))
            }
            head if head == "preference" || MODALITIES.contains(&head) => {
                let help = match head {
                    "preference" => {
                        "it belongs in a goal, a precondition or `(:constraints ...)`, under nothing but `and` and `forall`"
                    }
                    _ => {
                        "it belongs in `(:constraints ...)`, under nothing but `and`, `forall` and `preference`"
                    }
                };
                let error = Diagnostic::error("syntax", first.span(), format!("`{head}` cannot stand here"));
                self.report(error.help(help.to_owned()));
                return None;
            }
            "when" => {
                let error =
                    Diagnostic::error("syntax", first.span(), "`when` makes an effect, not a condition");
                self.report(error.help("did you mean `imply`?".to_owned()));
                return None;
            }
            _ => Condition::Atom(self.atom(node, &KEYWORDS)?),
        })
    }

    fn is_numeric(&self, node: Node) -> bool {
        node.word().is_none_or(|word| {
            !self.objects.contains_key(word)
                && (self.functions.contains_key(word) || number::parse(word).is_some())
        })
    }

    /// Notes a construct that the model cannot hold.
    pub(super) fn refuse<T>(&mut self, feature: Feature, node: Node) -> Option<T> {
        self.note(feature, node);
        None
    }
}
