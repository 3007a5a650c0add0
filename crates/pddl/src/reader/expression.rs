//! Arithmetic.

use planward_model::{Diagnostic, Expression, Feature, FunctionId, Operator, Term, number};

use super::Reader;
use super::atom::Callee;
use crate::tree::Node;

const TOTAL_COST: &str = "total-cost";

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
        let Some(&function) = self.functions.get(name) else {
            let known = self.model.functions.iter().map(|function| function.name.as_str());
            self.report(self.unknown("unknown-function", "function or number", first, known));
            return None;
        };
        Some((function, self.terms(node, Callee::Function(function))?))
    }

    /// Reads an expression over numbers and the functions that no action changes.
    pub(super) fn expression(&mut self, node: Node<'a>) -> Option<Expression> {
        if let Some(value) = node.word().and_then(number::parse) {
            return Some(Expression::Number(value));
        }
        let operator = match node.head() {
            Some("+") => Operator::Add,
            Some("-") => Operator::Subtract,
            Some("*") => Operator::Multiply,
            Some("/") => Operator::Divide,
            _ => {
                let (function, terms) = self.function_term(node)?;
                if self.is_total_cost(function) {
                    return self.refuse(Feature::StateDependentCosts, node);
                }
                return Some(Expression::Function(function, terms));
            }
        };
        let operands: Vec<_> = node.tail().map(|operand| self.expression(operand)).collect();
        let mut operands: Vec<_> = operands.into_iter().collect::<Option<_>>()?;
        if operator == Operator::Subtract && operands.len() == 1 {
            operands.insert(0, Expression::Number(number::from_integer(0)));
        }
        if operands.len() < 2 {
            self.expected("an operator with two operands", node);
            return None;
        }
        Some(Expression::Operation(operator, operands))
    }
}
