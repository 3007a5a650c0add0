//! The automaton of one modal, as atoms and conditional effects.
//!
//! An effect cannot see the state that it makes. So each state is looked at by the happening that ends it, and the
//! last one by the goal. Only happenings that change what the modal mentions need to look.

use planward_base::{Budget, Stop};
use planward_model::{
    Atom, Condition, Constraint, Effect, Expression, Feature, FunctionId, Modal, Modality, Model, Operator,
    Rule, Span, Term, Variable, VariableId,
};

use super::watched::Watched;
use super::{all, any};

/// Appends `more` to `variables`, and returns what they are called there.
pub fn adopt(variables: &mut Vec<Variable>, more: &[Variable]) -> impl Fn(VariableId) -> Term + use<> {
    let offset = variables.len();
    variables.extend_from_slice(more);
    move |variable| Term::Variable(VariableId::new(offset + variable.index()))
}

/// What says in the last state that an instance has held.
pub struct Verdict {
    /// The parameters, then every quantified variable.
    pub variables: Vec<Variable>,
    pub arity: usize,
    pub condition: Condition,
}

impl Verdict {
    /// The verdict on a constraint, from those on its parts.
    pub fn of_all(constraint: &Constraint, parts: Vec<Self>) -> Self {
        let (arity, mut variables) = (constraint.arity, constraint.variables[..constraint.arity].to_vec());
        let whole = |part: Self| {
            let offset = variables.len() - arity;
            variables.extend_from_slice(&part.variables[arity..]);
            let shift = |variable: VariableId| {
                Term::Variable(VariableId::new(
                    variable.index() + if variable.index() < arity { 0 } else { offset },
                ))
            };
            part.condition.for_all(VariableId::all(part.arity).skip(arity)).renamed(&shift)
        };
        let condition = Condition::And(parts.into_iter().map(whole).collect());
        Self { variables, arity, condition }
    }
}

/// A modal whose first variables are those that it has an automaton for each choice of.
pub struct Part {
    pub variables: Vec<Variable>,
    pub arity: usize,
    pub conditions: [Condition; 2],
    /// That each of the conditions does not hold.
    pub denials: [Condition; 2],
    pub span: Span,
}

impl Part {
    pub fn parameters(&self) -> &[Variable] {
        &self.variables[..self.arity]
    }
}

/// What is done with each state.
pub struct Automaton {
    pub effects: Vec<Effect>,
    /// In a state where this holds, the modal is broken for good.
    pub breach: Option<Condition>,
    /// What must hold besides in the last state.
    pub at_end: Condition,
}

pub struct Compiler<'a> {
    pub model: Model,
    pub original: &'a Model,
    /// Without time, the fluent that counts the steps, if a modal needs one.
    pub clock: Option<FunctionId>,
}

impl<'a> Compiler<'a> {
    pub fn new(model: Model, original: &'a Model) -> Self {
        Self { model, original, clock: None }
    }

    pub fn finish(mut self) -> Model {
        self.wind_clock();
        self.model
    }

    pub fn memory(&mut self, part: &Part) -> Atom {
        self.model.add_atom(part.parameters(), true)
    }

    /// Adds the automaton of a modal.
    pub fn monitor(
        &mut self,
        constraint: &Constraint,
        modal: &Modal,
        budget: &mut Budget,
    ) -> Result<Verdict, Stop> {
        budget.tick(2000 + 500 * self.model.actions.len())?;
        let part = self.part(constraint, modal);
        let ([first, second], not_first) = (&part.conditions, &part.denials[0]);
        let is_temporal = self.original.temporal().is_some();
        let Automaton { mut effects, breach, mut at_end } = match &modal.modality {
            Modality::AtEnd => Automaton { effects: Vec::new(), breach: None, at_end: first.clone() },
            Modality::Always => Automaton {
                effects: Vec::new(),
                breach: Some(not_first.clone()),
                at_end: Condition::default(),
            },
            Modality::Sometime if is_temporal => self.look(&part, None),
            Modality::Within(deadline) if is_temporal => self.look(&part, Some(deadline)),
            Modality::Sometime => self.sometime(&part, first.clone()),
            Modality::Within(deadline) => self.within_steps(&part, deadline),
            Modality::AtMostOnce => {
                let (begun, over) = (self.memory(&part), self.memory(&part));
                let effects = vec![
                    begun.added().when(first.clone()),
                    over.added().when(all([&begun.holds(), not_first])),
                ];
                Automaton { effects, breach: Some(all([&over.holds(), first])), at_end: Condition::default() }
            }
            Modality::SometimeBefore => {
                let seen = self.memory(&part);
                let effects = vec![seen.added().when(second.clone())];
                Automaton {
                    effects,
                    breach: Some(all([first, &!seen.holds()])),
                    at_end: Condition::default(),
                }
            }
            Modality::SometimeAfter => self.debt(&part).0,
            Modality::AlwaysWithin(delay) if is_temporal => self.timers(&part, delay),
            Modality::AlwaysWithin(delay) => self.ages(&part, delay, budget)?,
            Modality::HoldDuring(from, until) if is_temporal => self.interval(&part, from, until.as_ref()),
            Modality::HoldDuring(from, until) => self.interval_of_steps(&part, from, until.as_ref()),
        };

        let mut forbidden = None;
        if let Some(breach) = breach {
            // Time is over when the last state begins, so a breach that depends on it has its own `at_end`.
            if modal.modality.times().next().is_none() {
                at_end.conjoin(!breach.clone());
            }
            // A timed literal cannot be held back.
            if constraint.counter.is_some() || !self.original.events.is_empty() {
                let broken = self.memory(&part);
                effects.push(broken.added().when(breach.clone()));
                at_end.conjoin(!broken.holds());
            }
            forbidden = constraint.counter.is_none().then_some(breach);
        }
        let counts_steps = !is_temporal && modal.modality.times().next().is_some();
        if !effects.is_empty() || forbidden.is_some() {
            self.attach(&part, Effect::And(effects), forbidden, counts_steps, budget)?;
        }
        Ok(Verdict { variables: part.variables, arity: part.arity, condition: at_end })
    }

    pub fn sometime(&mut self, part: &Part, wanted: Condition) -> Automaton {
        let seen = self.memory(part);
        Automaton {
            at_end: any([&seen.holds(), &wanted]),
            effects: vec![seen.added().when(wanted)],
            breach: None,
        }
    }

    /// The automaton for "the second follows the first", and what says that the second is still to come.
    pub fn debt(&mut self, part: &Part) -> (Automaton, Condition) {
        let (owed, [first, second]) = (self.memory(part), &part.conditions);
        let effects =
            vec![owed.added().when(all([first, &part.denials[1]])), owed.deleted().when(second.clone())];
        let is_waiting = all([&any([&owed.holds(), first]), &part.denials[1]]);
        (Automaton { effects, breach: None, at_end: !is_waiting.clone() }, is_waiting)
    }

    fn part(&mut self, constraint: &Constraint, modal: &Modal) -> Part {
        let own: Vec<_> = VariableId::all(constraint.arity).chain(modal.variables.iter().copied()).collect();
        let mut order = own.clone();
        modal.conditions.iter().for_each(|condition| bound_variables(condition, &mut order));
        let place = |variable| {
            Term::Variable(VariableId::new(
                order.iter().position(|&other| other == variable).expect("each variable is bound"),
            ))
        };
        let variables: Vec<_> =
            order.iter().map(|&variable| constraint.variables[variable].clone()).collect();
        let conditions = modal.conditions.each_ref().map(|condition| {
            let condition = condition.renamed(&place);
            if may_be_undefined(self.original, &variables, &condition) {
                self.derive(&variables, own.len(), condition, modal.span)
            } else {
                condition
            }
        });
        Part {
            variables,
            arity: own.len(),
            denials: conditions.clone().map(|condition| !condition),
            conditions,
            span: modal.span,
        }
    }

    /// An atom that is true where `body` holds. Unlike a comparison, it is false wherever it is not true.
    fn derive(&mut self, variables: &[Variable], arity: usize, body: Condition, span: Span) -> Condition {
        let stratum = self
            .original
            .predicates
            .iter()
            .filter_map(|predicate| predicate.stratum)
            .max()
            .map_or(0, |top| top + 1);
        let head = self.model.add_atom(&variables[..arity], false);
        self.model.predicates[head.predicate].stratum = Some(stratum);
        self.model.rules.push(Rule { predicate: head.predicate, variables: variables.to_vec(), body, span });
        self.model.features.note(Feature::DerivedPredicates, span);
        head.holds()
    }

    /// Lets each happening that may end a state of the modal do `effect`, and not happen where `forbidden` holds.
    fn attach(
        &mut self,
        part: &Part,
        effect: Effect,
        forbidden: Option<Condition>,
        is_everywhere: bool,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let watched = Watched::new(&self.model, part);
        let bears = |own: &Effect| is_everywhere || watched.is_changed_by(own);
        let parameters = || VariableId::all(part.arity);
        // With time, the happenings that look are also those that are kept in order.
        let is_selective = !is_everywhere && self.original.temporal().is_none();
        for (action, original) in self.model.actions.iter_mut().zip(&self.original.actions) {
            let mut snaps = Vec::new();
            if bears(&original.effect) {
                snaps.push((&mut action.precondition, &mut action.effect));
            }
            if let Some(durative) = action.durative.as_mut().filter(|_| original.effects().skip(1).any(bears))
            {
                snaps.push((&mut durative.end_condition, &mut durative.end_effect));
            }
            for (condition, own) in snaps {
                let shift = adopt(&mut action.variables, &part.variables);
                let bound = || parameters().filter_map(|variable| shift(variable).variable());
                let guards = is_selective.then(|| watched.guards(original, &shift)).flatten();
                for guard in guards.unwrap_or(vec![Condition::default()]) {
                    if let Some(breach) = &forbidden {
                        condition.conjoin((!all([&guard, &breach.renamed(&shift)])).for_all(bound()));
                    }
                    let effect = effect.renamed(&shift);
                    own.conjoin(
                        if guard.conjuncts().is_empty() { effect } else { effect.when(guard) }
                            .for_all(bound()),
                    );
                }
            }
        }
        let effect = effect.for_all(parameters());
        for event in self.original.events.iter().filter(|event| bears(&event.effect)) {
            let ground =
                Expansion { model: &self.model, variables: &part.variables }.effect(&effect, budget)?;
            self.model.add_event(event.time.clone(), ground, event.span);
        }
        Ok(())
    }
}

fn bound_variables(condition: &Condition, found: &mut Vec<VariableId>) {
    match condition {
        Condition::Not(part) => bound_variables(part, found),
        Condition::And(parts) | Condition::Or(parts) => {
            parts.iter().for_each(|part| bound_variables(part, found))
        }
        Condition::Exists(variables, part) | Condition::Forall(variables, part) => {
            found.extend(variables);
            bound_variables(part, found);
        }
        _ => {}
    }
}

fn may_be_undefined(model: &Model, variables: &[Variable], condition: &Condition) -> bool {
    fn is_partial(model: &Model, variables: &[Variable], expression: &Expression) -> bool {
        match expression {
            Expression::Function(function, terms) => {
                let function = &model.functions[*function];
                // An argument may be of a wider type than its parameter.
                let mut pairs = terms.iter().zip(&function.parameters);
                function.values.len() < model.tuple_count(&function.parameters)
                    || pairs.any(|(term, parameter)| {
                        term.variable().is_some_and(|variable| variables[variable].kind != parameter.kind)
                    })
            }
            Expression::Operation(operator, operands) => {
                *operator == Operator::Divide
                    || operands.iter().any(|operand| is_partial(model, variables, operand))
            }
            _ => false,
        }
    }
    let mut found = false;
    condition.each_leaf(true, &mut |leaf, _| {
        found |= matches!(leaf, Condition::Compare(comparison) if comparison.sides.iter().any(|side| is_partial(model, variables, side)))
    });
    found
}

/// Writes quantifiers out, since a timed event has no variables.
struct Expansion<'a> {
    model: &'a Model,
    variables: &'a [Variable],
}

impl Expansion<'_> {
    fn instances<T>(
        &self,
        bound: &[VariableId],
        budget: &mut Budget,
        mut make: impl FnMut(&dyn Fn(VariableId) -> Term, &mut Budget) -> Result<T, Stop>,
    ) -> Result<Vec<T>, Stop> {
        let variables: Vec<_> = bound.iter().map(|&variable| self.variables[variable].clone()).collect();
        let instance = |tuple: planward_model::Arguments| {
            budget.tick(500)?;
            let place = |variable| bound.iter().position(|&other| other == variable);
            make(
                &|variable| {
                    place(variable).map_or(Term::Variable(variable), |place| Term::Object(tuple[place]))
                },
                budget,
            )
        };
        self.model.tuples(&variables).map(instance).collect()
    }

    fn condition(&self, condition: &Condition, budget: &mut Budget) -> Result<Condition, Stop> {
        let parts = match condition {
            Condition::Not(part) => return Ok(!self.condition(part, budget)?),
            Condition::And(parts) | Condition::Or(parts) => {
                parts.iter().map(|part| self.condition(part, budget)).collect()
            }
            Condition::Exists(bound, part) | Condition::Forall(bound, part) => {
                self.instances(bound, budget, |bind, budget| self.condition(&part.renamed(bind), budget))
            }
            leaf => return Ok(leaf.clone()),
        };
        Ok(if matches!(condition, Condition::And(_) | Condition::Forall(..)) {
            Condition::And(parts?)
        } else {
            Condition::Or(parts?)
        })
    }

    fn effect(&self, effect: &Effect, budget: &mut Budget) -> Result<Effect, Stop> {
        Ok(match effect {
            Effect::And(parts) => {
                Effect::And(parts.iter().map(|part| self.effect(part, budget)).collect::<Result<_, _>>()?)
            }
            Effect::When(condition, part) => {
                self.effect(part, budget)?.when(self.condition(condition, budget)?)
            }
            Effect::Forall(bound, part) => Effect::And(
                self.instances(bound, budget, |bind, budget| self.effect(&part.renamed(bind), budget))?,
            ),
            leaf => leaf.clone(),
        })
    }
}
