//! Atoms and their arguments: names, arity and types.

use planward_model::{Atom, Diagnostic, Feature, FunctionId, PredicateId, Span, TaskName, Term, Variable};

use super::leniency::Slip;
use super::{Reader, arguments};
use crate::tree::Node;

/// The most variables in scope at once. Joins recurse once for each.
pub const MAX_VARIABLES: usize = 256;

/// Further mismatches of types are errors at once.
const MAX_SLIPS: usize = 10_000;

/// What a list of arguments is passed to.
#[derive(Clone, Copy)]
pub enum Callee {
    Predicate(PredicateId),
    Function(FunctionId),
    Task(TaskName),
}

impl<'a> Reader<'a> {
    /// Whether `node` applies a declared predicate to names, so that a keyword at its head is only a name.
    pub(super) fn is_atom(&self, node: Node) -> bool {
        node.head().is_some_and(|head| self.predicates.contains_key(head)) && !node.tail().any(Node::is_list)
    }

    /// Reads an atom. `keywords` are the other words that could have stood at its head.
    pub(super) fn atom(&mut self, node: Node<'a>, keywords: &[&str]) -> Option<Atom> {
        let first = node.first().unwrap_or(node);
        let Some(name) = first
            .word()
            .filter(|word| !word.starts_with('?') && (node.is_list() || self.predicates.contains_key(word)))
        else {
            let error = Diagnostic::error(
                "syntax",
                first.span(),
                format!("expected a predicate in parentheses, found {}", first.quote()),
            );
            let several = node.first().is_some_and(Node::is_list);
            self.report(
                error.help(several.then(|| "remove the outer parentheses, or write `(and ...)`".to_owned())),
            );
            return None;
        };
        let Some(&predicate) = self.predicates.get(name) else {
            let known = self.model.predicates.iter().map(|predicate| predicate.name.as_str());
            let mut error =
                self.unknown("unknown-predicate", "predicate", first, keywords.iter().copied().chain(known));
            if self.functions.contains_key(name) {
                error.help = Some(format!(
                    "{} is a function: it has a value, and is not true or false",
                    first.quote()
                ));
            }
            error.help.get_or_insert_with(|| "declare it in the domain's `(:predicates ...)`".to_owned());
            self.report(error);
            return None;
        };
        let terms = self.terms(node, Callee::Predicate(predicate))?;
        if !node.is_list() {
            self.report(Diagnostic::warning(
                "syntax",
                node.span(),
                format!("{} should be in parentheses", node.quote()),
            ));
        }
        Some(Atom { predicate, terms, span: node.span() })
    }

    pub(super) fn declaration(&self, callee: Callee) -> (&str, &[Variable], Span) {
        match callee {
            Callee::Predicate(id) => {
                let predicate = &self.model.predicates[id];
                (&predicate.name, &predicate.parameters, predicate.span)
            }
            Callee::Task(task) => {
                let (name, parameters) = self.model.signature(task);
                (
                    name,
                    parameters,
                    match task {
                        TaskName::Primitive(action) => self.model.actions[action].span,
                        TaskName::Compound(task) => self.model.tasks[task].span,
                    },
                )
            }
            Callee::Function(id) => {
                let function = &self.model.functions[id];
                (&function.name, &function.parameters, function.span)
            }
        }
    }

    pub(super) fn check_arity(&mut self, node: Node, given: usize, callee: Callee) -> bool {
        let (name, parameters, declared) = self.declaration(callee);
        let fits = given == parameters.len();
        if !fits {
            let message = format!("`{name}` takes {}, but is given {given}", arguments(parameters.len()));
            self.report(Diagnostic::error("arity", node.span(), message).related(declared, "declared here"));
        }
        fits
    }

    /// Reads the items after the head of `node` as arguments of `callee`.
    pub(super) fn terms(&mut self, node: Node<'a>, callee: Callee) -> Option<Vec<Term>> {
        let given = node.tail().count();
        let fits = self.check_arity(node, given, callee);
        let mut terms = Vec::with_capacity(given);
        for (position, argument) in node.tail().enumerate() {
            terms.extend(
                self.term(argument).filter(|&term| fits && self.check_type(term, argument, callee, position)),
            );
        }
        (fits && terms.len() == given).then_some(terms)
    }

    /// A variable may be of a wider type than the parameter: its other objects just make the atom false.
    pub(super) fn check_type(&mut self, term: Term, node: Node, callee: Callee, position: usize) -> bool {
        let wanted = self.declaration(callee).1[position].kind;
        let (kind, fits) = match term {
            Term::Object(object) => {
                (self.model.objects[object].kind, self.model.types[wanted].contains(object))
            }
            Term::Variable(variable) => {
                (self.variables[variable].kind, self.overlap(self.variables[variable].kind, wanted))
            }
        };
        if !fits {
            let (name, _, declared) = self.declaration(callee);
            let (kind, wanted) = (&self.model.types[kind].name, &self.model.types[wanted].name);
            let message = format!(
                "{} has type `{kind}`, but argument {} of `{name}` has type `{wanted}`",
                node.quote(),
                position + 1
            );
            let error =
                Diagnostic::error("type-mismatch", node.span(), message).related(declared, "declared here");
            if let Callee::Predicate(predicate) = callee
                && self.slips.len() < MAX_SLIPS
            {
                self.slips.push((
                    error,
                    Slip::Mismatch(
                        predicate,
                        position,
                        self.variables.is_empty() && self.foreign_objects == usize::MAX,
                    ),
                ));
                return true;
            }
            self.report(error);
        }
        fits
    }

    pub(super) fn unknown_object(&self, node: Node) -> Diagnostic {
        let objects = self.model.objects.iter().map(|object| object.name.as_str());
        let mut error = self.unknown(
            "unknown-object",
            "object",
            node,
            self.scope.iter().map(|&(name, _)| name).chain(objects),
        );
        error.help.get_or_insert_with(|| {
            "declare it in the problem's `(:objects ...)` or the domain's `(:constants ...)`".to_owned()
        });
        error
    }

    pub(super) fn term(&mut self, node: Node<'a>) -> Option<Term> {
        let Some(word) = node.word() else {
            if node.head().is_some_and(|head| self.functions.contains_key(head)) {
                self.note(Feature::ObjectFluents, node);
            } else {
                self.expected("an object or a variable", node);
            }
            return None;
        };
        if word.starts_with('?') {
            let found = self
                .scope
                .iter()
                .rev()
                .find(|&&(name, _)| name == word)
                .map(|&(_, variable)| Term::Variable(variable));
            if found.is_none() {
                let mut error = self.unknown(
                    "unknown-variable",
                    "variable",
                    node,
                    self.scope.iter().map(|&(name, _)| name),
                );
                error.help.get_or_insert_with(|| {
                    "list it in `:parameters`, or bind it with `forall` or `exists`".to_owned()
                });
                self.report(error);
            }
            return found;
        }
        let Some(&object) = self.objects.get(word) else {
            self.report(self.unknown_object(node));
            return None;
        };
        if object.index() >= self.foreign_objects {
            let message = format!("the domain uses {}, which only the problem declares", node.quote());
            self.report(
                Diagnostic::warning("undeclared-constant", node.span(), message)
                    .help("move it to `(:constants ...)`".to_owned()),
            );
        }
        Some(Term::Object(object))
    }
}
