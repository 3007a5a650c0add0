//! Parts of a model in the user's own names, for messages and plans.

use crate::{
    Cell, Condition, Expression, Fluent, GroundAction, GroundAtom, Modal, Model, ObjectId, Operator, Term,
    Variable, VariableId, WrittenStep, number,
};

pub(crate) fn list(head: &str, parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    parts.into_iter().fold(format!("({head}"), |text, part| text + " " + part.as_ref()) + ")"
}

impl Model {
    /// `(predicate object ...)`
    pub fn show_atom(&self, atom: &GroundAtom) -> String {
        list(
            &self.predicates[atom.predicate].name,
            atom.arguments.iter().map(|&object| &self.objects[object].name),
        )
    }

    /// The atom, or its negation.
    pub fn show_literal(&self, atom: &GroundAtom, value: bool) -> String {
        if value { self.show_atom(atom) } else { list("not", [self.show_atom(atom)]) }
    }

    /// `(task object ...)`
    pub fn show_task(&self, task: crate::TaskName, arguments: &[ObjectId]) -> String {
        list(self.signature(task).0, arguments.iter().map(|&object| &self.objects[object].name))
    }

    /// `(function object ...)`
    pub fn show_fluent(&self, fluent: &Fluent) -> String {
        list(
            &self.functions[fluent.function].name,
            fluent.arguments.iter().map(|&object| &self.objects[object].name),
        )
    }

    /// The atom or the fluent.
    pub fn show_cell(&self, cell: &Cell) -> String {
        match cell {
            Cell::Atom(atom) => self.show_atom(atom),
            Cell::Fluent(fluent) => self.show_fluent(fluent),
        }
    }

    /// The step as a plan file has it.
    pub fn write_step(&self, step: &GroundAction) -> WrittenStep {
        WrittenStep {
            name: self.actions[step.action].name.to_ascii_lowercase(),
            arguments: step
                .arguments
                .iter()
                .map(|&object| self.objects[object].name.to_ascii_lowercase())
                .collect(),
            timing: None,
            span: None,
        }
    }
}

/// The variables of an action, rule or goal, with their current objects.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// The model.
    pub model: &'a Model,
    /// The variables.
    pub variables: &'a [Variable],
    /// An object for each variable that is free in the formulas to be shown.
    pub binding: &'a [ObjectId],
}

impl Scope<'_> {
    /// The condition, with objects in place of its free variables.
    pub fn show_condition(self, condition: &Condition) -> String {
        self.condition(condition, &[])
    }

    /// The modal, with objects in place of its free variables.
    pub fn show_modal(self, modal: &Modal) -> String {
        let (word, count) = modal.modality.form();
        let conditions = modal.conditions[..count].iter().map(|condition| self.show_condition(condition));
        list(word, modal.modality.times().map(number::format).chain(conditions))
    }

    /// The expression, with objects in place of its variables.
    pub fn show_expression(self, expression: &Expression) -> String {
        self.expression(expression, &[])
    }

    fn expression(self, expression: &Expression, quantified: &[VariableId]) -> String {
        match expression {
            Expression::Elapsed => "?duration".to_owned(),
            Expression::Number(value) => number::format(value),
            Expression::Function(function, terms) => {
                self.application(&self.model.functions[*function].name, terms, quantified)
            }
            Expression::Operation(operator, operands) => {
                let sign = match operator {
                    Operator::Add => "+",
                    Operator::Subtract => "-",
                    Operator::Multiply => "*",
                    Operator::Divide => "/",
                };
                list(sign, operands.iter().map(|operand| self.expression(operand, quantified)))
            }
        }
    }

    fn application(self, head: &str, terms: &[Term], quantified: &[VariableId]) -> String {
        let name = |term: &Term| match *term {
            Term::Variable(variable) if quantified.contains(&variable) => &self.variables[variable].name,
            _ => &self.model.objects[term.resolve(self.binding)].name,
        };
        list(head, terms.iter().map(name))
    }

    fn condition(self, condition: &Condition, quantified: &[VariableId]) -> String {
        let junction =
            |head, parts: &[Condition]| list(head, parts.iter().map(|part| self.condition(part, quantified)));
        let quantifier = |head, variables: &[VariableId], part| {
            let typed = variables.iter().map(|&variable| &self.variables[variable]);
            let typed: Vec<_> = typed
                .map(|variable| format!("{} - {}", variable.name, self.model.types[variable.kind].name))
                .collect();
            list(
                head,
                [format!("({})", typed.join(" ")), self.condition(part, &[quantified, variables].concat())],
            )
        };
        match condition {
            Condition::Atom(atom) => {
                self.application(&self.model.predicates[atom.predicate].name, &atom.terms, quantified)
            }
            Condition::Equal(left, right) => self.application("=", &[*left, *right], quantified),
            Condition::Compare(comparison) => list(
                comparison.comparator.sign(),
                comparison.sides.iter().map(|side| self.expression(side, quantified)),
            ),
            Condition::Not(part) => junction("not", std::slice::from_ref(part)),
            Condition::And(parts) => junction("and", parts),
            Condition::Or(parts) => junction("or", parts),
            Condition::Exists(variables, part) => quantifier("exists", variables, part),
            Condition::Forall(variables, part) => quantifier("forall", variables, part),
        }
    }
}
