//! Arithmetic.

use planward_model::{Diagnostic, Expression, Feature, FunctionId, Operator, Term, number};

use super::Reader;
use super::atom::Callee;
use crate::tree::Node;

const TOTAL_COST: &str = "total-cost";

/// Each factor nests the ground expression one deeper, and may lengthen an exact number.
const MAX_FACTORS: usize = 256;

/// What [`Expression::Elapsed`] may stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Elapsed {
    Nothing,
    Duration,
    /// In the metric.
    TotalTime,
}

/// Whether `node` is `name` or `(name)`.
pub fn names(node: Node, name: &str) -> bool {
    node.word().or(node.head()) == Some(name) && node.tail().next().is_none()
}

impl<'a> Reader<'a> {
    pub(super) fn is_total_cost(&self, function: FunctionId) -> bool {
        self.functions.get(TOTAL_COST) == Some(&function)
            && self.model.functions[function].parameters.is_empty()
    }

    /// Reads `(function term ...)`, or the bare name of a function without parameters.
    pub(super) fn function_term(&mut self, node: Node<'a>) -> Option<(FunctionId, Vec<Term>)> {
        let first = node.first().unwrap_or(node);
        let name = self.name(first, "a function")?;
        if name == TOTAL_COST && !self.functions.contains_key(name) {
            let warning =
                Diagnostic::warning("undeclared-function", first.span(), "`total-cost` is not declared");
            self.report(warning.help("add `(:functions (total-cost))` to the domain".to_owned()));
            self.add_function(name, first, Vec::new());
        }
        if name == super::uncertainty::REWARD && !self.functions.contains_key(name) {
            self.declare_reward(first);
        }
        let Some(&function) = self.functions.get(name) else {
            let known = self.model.functions.iter().map(|function| function.name.as_str());
            self.report(self.unknown("unknown-function", "function or number", first, known));
            return None;
        };
        Some((function, self.terms(node, Callee::Function(function))?))
    }

    pub(super) fn expression(&mut self, node: Node<'a>, elapsed: Elapsed) -> Option<Expression> {
        if let Some(value) = node.word().and_then(number::parse) {
            return Some(Expression::Number(value));
        }
        let operator = match node.head() {
            Some("+") => Operator::Add,
            Some("-") => Operator::Subtract,
            Some("*") => Operator::Multiply,
            Some("/") => Operator::Divide,
            Some("is-violated") => return self.violations(node, elapsed == Elapsed::TotalTime),
            _ if elapsed == Elapsed::TotalTime && names(node, "total-time") => {
                return Some(Expression::Elapsed);
            }
            _ if elapsed == Elapsed::Duration && node.word() == Some("?duration") => {
                return Some(Expression::Elapsed);
            }

            _ if matches!(node.word(), Some("?duration" | "#t")) => {
                let place = if node.word() == Some("#t") {
                    "an effect such as `(increase (level) (* #t 2))`, outside `at start` and `at end`"
                } else {
                    "the effects of a durative action, and on one side of its `:duration`"
                };
                self.report(Diagnostic::error(
                    "syntax",
                    node.span(),
                    format!("{} can only stand in {place}", node.quote()),
                ));
                return None;
            }
            _ => {
                let (function, terms) = self.function_term(node)?;
                if self.is_total_cost(function) && elapsed != Elapsed::TotalTime {
                    self.note(Feature::StateDependentCosts, node);
                }
                self.first_reads.entry(function).or_insert(node.span());
                return Some(Expression::Function(function, terms));
            }
        };
        let operands: Vec<_> = node.tail().map(|operand| self.expression(operand, elapsed)).collect();
        let mut operands: Vec<_> = operands.into_iter().collect::<Option<_>>()?;
        if operator == Operator::Subtract && operands.len() == 1 {
            operands.insert(0, Expression::Number(number::from_integer(0)));
        }
        if operands.len() < 2 {
            self.expected("an operator with two operands", node);
            return None;
        }
        let expression = Expression::Operation(operator, operands);
        if factors(&expression) > MAX_FACTORS {
            let message = format!("a product or quotient has more factors than the limit of {MAX_FACTORS}");
            self.report(Diagnostic::error("too-large", node.span(), message));
            return None;
        }
        Some(expression)
    }
}

/// The most factors in one term, if it were multiplied out.
fn factors(expression: &Expression) -> usize {
    match expression {
        Expression::Operation(Operator::Multiply | Operator::Divide, parts) => {
            parts.iter().map(factors).sum()
        }
        Expression::Operation(_, parts) => parts.iter().map(factors).max().unwrap_or(1),
        _ => 1,
    }
}
