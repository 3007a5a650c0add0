//! What a happening mentions, which decides whether two may fall on one instant (Fox and Long, 2003).
//!
//! It goes by the text, not by the state: every instance of a quantifier counts, both sides of a disjunction, and all
//! that the rules of a derived atom mention.

use std::collections::HashSet;

use planward_base::{Budget, Stop};

use crate::{
    Action, Comparison, Condition, Effect, Expression, Fluent, GroundAtom, Model, ObjectId, Variable,
    VariableId,
};

/// A part of the state that can change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cell {
    /// An atom.
    Atom(GroundAtom),
    /// A numeric fluent.
    Fluent(Fluent),
}

/// What is done with a [`Cell`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// It is looked at.
    Read,
    /// The atom becomes true.
    Add,
    /// The atom becomes false.
    Delete,
    /// The fluent is increased or decreased.
    Shift,
    /// Anything else, or several of these.
    Exclusive,
}

impl Access {
    /// Whether the order of the two makes no difference.
    pub fn commutes_with(self, other: Self) -> bool {
        self == other && self != Self::Exclusive
    }

    /// Sorts `accesses` and leaves one for each cell.
    pub fn merge<C: Ord>(accesses: &mut Vec<(C, Self)>) {
        accesses.sort_unstable();
        accesses.dedup_by(|later, earlier| {
            if later.0 == earlier.0 && later.1 != earlier.1 {
                earlier.1 = Self::Exclusive;
            }
            later.0 == earlier.0
        });
    }
}

/// Collects what formulas of one action mention.
pub struct Mentions<'a> {
    model: &'a Model,
    variables: &'a [Variable],
    binding: Vec<ObjectId>,
    derived: HashSet<GroundAtom>,
    unexpanded: Vec<GroundAtom>,
    /// The cells so far, with repeats.
    pub accesses: Vec<(Cell, Access)>,
    /// The comparisons so far, each with its binding.
    pub comparisons: Vec<(&'a Comparison, Vec<ObjectId>)>,
}

impl<'a> Mentions<'a> {
    /// Nothing yet, for an action whose first variables stand for `arguments`.
    pub fn new(model: &'a Model, variables: &'a [Variable], arguments: &[ObjectId]) -> Self {
        let mut binding = arguments.to_vec();
        binding.resize(variables.len(), ObjectId::default());
        let (derived, unexpanded, accesses, comparisons) = Default::default();
        Self { model, variables, binding, derived, unexpanded, accesses, comparisons }
    }

    /// What the start or the end of an action mentions. An instantaneous action has only a start.
    pub fn of_snap(
        model: &'a Model,
        action: &'a Action,
        arguments: &[ObjectId],
        is_end: bool,
        budget: &mut Budget,
    ) -> Result<Self, Stop> {
        let mut mentions = Self::new(model, &action.variables, arguments);
        let (condition, effect) = match &action.durative {
            Some(durative) if is_end => (&durative.end_condition, &durative.end_effect),
            _ => (&action.precondition, &action.effect),
        };
        mentions.condition(condition, budget)?;
        mentions.effect(effect, budget)?;
        let Some(durative) = &action.durative else { return Ok(mentions) };
        durative.duration.iter().filter(|_| !is_end).for_each(|(_, bound)| mentions.expression(bound));
        for deferred in &durative.deferred {
            mentions.for_all(&deferred.variables, &mut |own| match is_end {
                true => own.effect(&deferred.effect, budget),
                false => own.condition(&deferred.at_start, budget),
            })?;
        }
        Ok(mentions)
    }

    /// Adds what a condition reads.
    pub fn condition(&mut self, condition: &'a Condition, budget: &mut Budget) -> Result<(), Stop> {
        self.formula(condition, budget)?;
        while let Some(atom) = self.unexpanded.pop() {
            for rule in self.model.rules.iter().filter(|rule| rule.predicate == atom.predicate) {
                let mut binding = atom.arguments.to_vec();
                binding.resize(rule.variables.len(), ObjectId::default());
                let outer = (self.variables, std::mem::replace(&mut self.binding, binding));
                self.variables = &rule.variables;
                self.formula(&rule.body, budget)?;
                (self.variables, self.binding) = outer;
            }
        }
        Ok(())
    }

    /// Adds what an expression reads.
    pub fn expression(&mut self, expression: &Expression) {
        expression.each_function(&mut |function, terms| {
            if self.model.functions[function].changes {
                self.accesses.push((Cell::Fluent(Fluent::new(function, terms, &self.binding)), Access::Read));
            }
        });
    }

    /// Adds what an effect reads and may write.
    pub fn effect(&mut self, effect: &'a Effect, budget: &mut Budget) -> Result<(), Stop> {
        budget.tick(20)?;
        match effect {
            Effect::Add(atom) => self.accesses.push((Cell::Atom(atom.resolve(&self.binding)), Access::Add)),
            Effect::Delete(atom) => {
                self.accesses.push((Cell::Atom(atom.resolve(&self.binding)), Access::Delete))
            }
            Effect::Update(update) => {
                self.expression(&update.amount);
                let access = if update.is_additive() { Access::Shift } else { Access::Exclusive };
                self.accesses
                    .push((Cell::Fluent(Fluent::new(update.function, &update.terms, &self.binding)), access));
            }
            Effect::And(parts) => parts.iter().try_for_each(|part| self.effect(part, budget))?,
            Effect::Choice(choice) => {
                choice.outcomes.iter().try_for_each(|part| self.effect(part, budget))?
            }
            Effect::When(condition, part) => {
                self.condition(condition, budget)?;
                self.effect(part, budget)?;
            }
            Effect::Forall(variables, part) => {
                self.for_all(variables, &mut |own| own.effect(part, budget))?
            }
        }
        Ok(())
    }

    /// Calls `visit` for all objects of the variables' types.
    pub fn for_all(
        &mut self,
        variables: &[VariableId],
        visit: &mut dyn FnMut(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let Some((&variable, rest)) = variables.split_first() else { return visit(self) };
        self.model.types[self.variables[variable].kind].objects.iter().try_for_each(|&object| {
            self.binding[variable] = object;
            self.for_all(rest, visit)
        })
    }

    fn formula(&mut self, condition: &'a Condition, budget: &mut Budget) -> Result<(), Stop> {
        budget.tick(20)?;
        match condition {
            Condition::Atom(atom) => {
                let (predicate, atom) = (&self.model.predicates[atom.predicate], atom.resolve(&self.binding));
                if predicate.changes {
                    self.accesses.push((Cell::Atom(atom), Access::Read));
                } else if predicate.stratum.is_some() && self.derived.insert(atom.clone()) {
                    self.unexpanded.push(atom);
                }
            }
            Condition::Equal(..) => {}
            Condition::Compare(comparison) => {
                comparison.sides.iter().for_each(|side| self.expression(side));
                self.comparisons.push((comparison, self.binding.clone()));
            }
            Condition::Not(part) => self.formula(part, budget)?,
            Condition::And(parts) | Condition::Or(parts) => {
                parts.iter().try_for_each(|part| self.formula(part, budget))?
            }
            Condition::Exists(variables, part) | Condition::Forall(variables, part) => {
                self.for_all(variables, &mut |own| own.formula(part, budget))?
            }
        }
        Ok(())
    }
}
