//! Derived predicates: their rules and strata.
//!
//! Thiébaux, Hoffmann and Nebel, "In defense of PDDL axioms" (2005): a predicate may depend on itself, but only
//! positively in negation normal form.

use planward_base::{Budget, Jagged, Stop};
use planward_model::{Atom, Diagnostic, Feature, PredicateId, Rule, Term, TypeId};

use super::atom::Callee;
use super::{Layout, Reader};
use crate::tree::Node;

impl<'a> Reader<'a> {
    pub(super) fn rules(&mut self, layout: &Layout<'a>, budget: &mut Budget) -> Result<(), Stop> {
        let mut rules = Vec::new();
        // All heads come first: a body may use a predicate that only a later rule declares.
        for section in layout.sections(":derived") {
            self.note(Feature::DerivedPredicates, section);
            let Some([head, body]) = self.operands(section, "(:derived (PREDICATE VARIABLES) CONDITION)")
            else {
                continue;
            };
            rules.extend(self.derived_predicate(head).map(|predicate| (predicate, head, body)));
        }
        for (predicate, head, body) in rules {
            budget.tick(4 * body.spelling().len())?;
            let parameters = self.bind(head.tail());
            if self.check_arity(head, parameters.len(), Callee::Predicate(predicate)) {
                for (position, variable) in parameters.into_iter().enumerate() {
                    self.check_type(Term::Variable(variable), head, Callee::Predicate(predicate), position);
                    if self.variables[variable].kind == TypeId::OBJECT {
                        self.variables[variable].kind =
                            self.model.predicates[predicate].parameters[position].kind;
                    }
                }
            }
            let body = self.condition(body);
            self.scope.clear();
            self.model.rules.push(Rule {
                predicate,
                variables: std::mem::take(&mut self.variables),
                body,
                span: head.span(),
            });
        }
        self.stratify();
        Ok(())
    }

    fn derived_predicate(&mut self, head: Node<'a>) -> Option<PredicateId> {
        if !head.head().is_some_and(|name| self.predicates.contains_key(name)) {
            self.declare_predicate(head);
            let message = format!("{} is not listed in `(:predicates ...)`", head.first()?.quote());
            self.report(Diagnostic::warning("undeclared-predicate", head.span(), message));
        }
        let predicate = *self.predicates.get(head.head()?)?;
        self.model.predicates[predicate].stratum = Some(0);
        Some(predicate)
    }

    pub(super) fn check_not_derived(&mut self, atom: &Atom, consequence: &str) {
        let predicate = &self.model.predicates[atom.predicate];
        if predicate.stratum.is_some() {
            let mut error = Diagnostic::error(
                "derived",
                atom.span,
                format!("`{}` is derived, so {consequence}", predicate.name),
            );
            if let Some(rule) = self.model.rules.iter().find(|rule| rule.predicate == atom.predicate) {
                error = error.related(rule.span, "its rule");
            }
            self.report(error);
        }
    }

    /// Gives each group of predicates that depend on each other its own stratum, above those that it uses.
    fn stratify(&mut self) {
        let mut uses = Vec::new();
        for rule in &self.model.rules {
            rule.body.each_atom(true, &mut |atom, positive| {
                uses.push((rule.predicate, atom.predicate, positive, rule.span, atom.span))
            });
        }
        let edges = uses.iter().map(|&(user, used, ..)| (user.index(), used.0));
        let component = planward_base::components(&Jagged::group(self.model.predicates.len(), edges));
        for (predicate, &component) in self.model.predicates.iter_mut().zip(&component) {
            predicate.stratum = predicate.stratum.and(Some(component));
        }
        for (user, used, positive, head, atom) in uses {
            if !positive && component[user] == component[used] {
                let message = format!("`{}` depends on its own negation", self.model.predicates[user].name);
                let error = Diagnostic::error("not-stratified", head, message).related(atom, "negated here");
                self.report(
                    error.help(
                        "a derived predicate may only negate those that do not depend on it".to_owned(),
                    ),
                );
            }
        }
    }
}
