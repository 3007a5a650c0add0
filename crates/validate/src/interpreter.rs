//! What an action does to a state.

use std::sync::OnceLock;

use planward_base::{Budget, Stop};
use planward_model::{
    Condition, Effect, Fluent, GroundAction, GroundAtom, Model, Number, Operator, Rule, Update, WrittenStep,
    number,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evaluate::{Evaluation, Frame};
use crate::explain::{self, History};
use crate::range::Ranges;
use crate::{Flaw, Names};

/// What can change.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// The true atoms of the predicates that actions change.
    pub atoms: FxHashSet<GroundAtom>,
    /// The fluents that have been changed. The others have their initial values.
    pub values: FxHashMap<Fluent, Number>,
}

impl State {
    /// The value of a fluent, if it has one.
    pub fn value<'a>(&'a self, model: &'a Model, fluent: &Fluent) -> Option<&'a Number> {
        self.values.get(fluent).or_else(|| model.functions[fluent.function].values.get(&fluent.arguments))
    }
}

/// The result of one step.
#[derive(Clone, Default)]
pub struct Change {
    /// The atoms that become true.
    pub adds: Vec<GroundAtom>,
    /// The atoms that become false, unless they are also added.
    pub deletes: Vec<GroundAtom>,
    /// What is added to fluents.
    pub shifts: FxHashMap<Fluent, Number>,
    /// The new values of other fluents.
    pub assignments: FxHashMap<Fluent, Number>,
    pub(crate) reads: Vec<(GroundAtom, bool)>,
    pub(crate) fluent_reads: Vec<Fluent>,
}

impl Change {
    /// Turns the state before the step into the state after it.
    pub fn apply(&self, model: &Model, state: &mut State) {
        for atom in &self.deletes {
            state.atoms.remove(atom);
        }
        state.atoms.extend(self.adds.iter().cloned());
        state.values.extend(self.assignments.iter().map(|(fluent, value)| (fluent.clone(), value.clone())));
        for (fluent, shift) in &self.shifts {
            let value = state.value(model, fluent).map(|old| (fluent.clone(), number::sum(old, shift)));
            state.values.extend(value);
        }
    }
}

/// Why a step cannot happen, with the binding under which it fails.
pub(crate) enum Obstacle<'a> {
    /// The condition does not hold.
    Unmet(&'a Condition, Frame<'a>),
    /// The update has no result.
    Undefined(&'a Update, Frame<'a>),
    /// The update contradicts another.
    Contradictory(&'a Update, Frame<'a>),
}

/// The semantics of a model.
pub struct Interpreter<'a> {
    pub(crate) model: &'a Model,
    /// The true atoms of the predicates that nothing changes.
    pub(crate) constant: FxHashSet<&'a GroundAtom>,
    /// The rules of each predicate.
    pub(crate) rules: Vec<Vec<&'a Rule>>,
    pub(crate) ranges: Ranges<'a>,
    pub(crate) names: OnceLock<Names<'a>>,
    /// Whether evaluations list the changing atoms that they look at.
    pub(crate) notes_reads: bool,
}

impl<'a> Interpreter<'a> {
    /// Prepares to run `model`.
    pub fn new(model: &'a Model) -> Self {
        let mut constant = FxHashSet::with_capacity_and_hasher(model.init.len(), Default::default());
        constant.extend(model.init.iter().filter(|atom| !model.predicates[atom.predicate].changes));
        let mut rules = vec![Vec::new(); model.predicates.len()];
        model.rules.iter().for_each(|rule| rules[rule.predicate].push(rule));
        Self {
            model,
            constant,
            rules,
            ranges: Ranges::new(model),
            names: OnceLock::new(),
            notes_reads: false,
        }
    }

    /// The state at the start.
    pub fn initial_state(&self) -> State {
        let changing = self.model.init.iter().filter(|atom| self.model.predicates[atom.predicate].changes);
        State { atoms: changing.cloned().collect(), ..State::default() }
    }

    /// Whether the goal holds in `state`.
    pub fn is_goal(&self, state: &State, budget: &mut Budget) -> Result<bool, Stop> {
        Ok(self.finish(state, budget)?.is_ok())
    }

    /// The value of the metric, or of `length` if there is none, for a plan that ends in `state` after `elapsed`.
    pub fn measure(&self, state: &State, length: usize, elapsed: &Number) -> Option<Number> {
        let Some(metric) = &self.model.metric else { return Some(number::from_integer(length)) };
        metric.expression.evaluate(Some(elapsed), &|function, terms| {
            state.value(self.model, &Fluent::new(function, terms, &[])).cloned()
        })
    }

    /// The goal as a step that changes nothing.
    pub(crate) fn finish(
        &self,
        state: &State,
        budget: &mut Budget,
    ) -> Result<Result<Change, Obstacle<'a>>, Stop> {
        let goal = &self.model.goal;
        self.happen(state, &goal.condition, [], &mut Frame::new(&goal.variables, &[]), budget)
    }

    /// What an instantaneous `step` does in `state`, if it can be applied.
    pub fn change(
        &self,
        state: &State,
        step: &GroundAction,
        budget: &mut Budget,
    ) -> Result<Option<Change>, Stop> {
        Ok(self.attempt(state, step, budget)?.ok())
    }

    /// The means to look names up.
    pub fn names(&self) -> &Names<'a> {
        self.names.get_or_init(|| Names::new(self.model))
    }

    /// What a step does in `state`, or why it cannot be taken.
    pub fn step(
        &self,
        state: &State,
        written: &WrittenStep,
        budget: &mut Budget,
    ) -> Result<Result<Change, Flaw>, Stop> {
        self.numbered_step(state, written, None, &History::default(), budget)
    }

    pub(crate) fn numbered_step(
        &self,
        state: &State,
        written: &WrittenStep,
        number: Option<usize>,
        history: &History,
        budget: &mut Budget,
    ) -> Result<Result<Change, Flaw>, Stop> {
        let step = match self.names().step(written, number) {
            Ok(step) => step,
            Err(flaw) => return Ok(Err(*flaw)),
        };
        let obstacle = match self.attempt(state, &step, budget)? {
            Ok(change) => return Ok(Ok(change)),
            Err(obstacle) => obstacle,
        };
        let reason =
            explain::obstacle(self, state, obstacle, self.model.actions[step.action].span, history, budget)?;
        let heading = format!("{} cannot be applied", crate::names::introduce(written, number));
        Ok(Err(Flaw {
            step: number,
            diagnostic: reason.into_diagnostic("precondition", written.span, &heading),
        }))
    }

    pub(crate) fn attempt(
        &self,
        state: &State,
        step: &GroundAction,
        budget: &mut Budget,
    ) -> Result<Result<Change, Obstacle<'a>>, Stop> {
        let action = &self.model.actions[step.action];
        let frame = Frame::new(&action.variables, &step.arguments);
        self.happen(
            state,
            &action.precondition,
            [(&action.effect, frame.clone())],
            &mut frame.clone(),
            budget,
        )
    }

    /// What `effects` do together in `state`, where `condition` must hold under `frame`.
    pub(crate) fn happen(
        &self,
        state: &State,
        condition: &'a Condition,
        effects: impl IntoIterator<Item = (&'a Effect, Frame<'a>)>,
        frame: &mut Frame<'a>,
        budget: &mut Budget,
    ) -> Result<Result<Change, Obstacle<'a>>, Stop> {
        let mut evaluation = Evaluation::new(self, state, budget);
        if !evaluation.holds(condition, frame)? {
            return Ok(Err(Obstacle::Unmet(condition, frame.clone())));
        }
        let mut change = Change::default();
        for (effect, mut frame) in effects {
            if let Some((update, contradicts)) =
                self.collect(effect, &mut evaluation, &mut frame, &mut change)?
            {
                return Ok(Err(if contradicts {
                    Obstacle::Contradictory(update, frame)
                } else {
                    Obstacle::Undefined(update, frame)
                }));
            }
        }
        Ok(Ok(Change { reads: evaluation.reads, fluent_reads: evaluation.fluent_reads, ..change }))
    }

    /// Adds what `effect` does to `change`. Returns an update that fails, and whether that is by a contradiction.
    pub(crate) fn collect(
        &self,
        effect: &'a Effect,
        evaluation: &mut Evaluation<'a, '_>,
        frame: &mut Frame,
        change: &mut Change,
    ) -> Result<Option<(&'a Update, bool)>, Stop> {
        let mut failure = None;
        match effect {
            Effect::Add(atom) => change.adds.push(atom.resolve(&frame.binding)),
            Effect::Delete(atom) => change.deletes.push(atom.resolve(&frame.binding)),
            Effect::Update(update) => {
                let Some(result) = self.result(update, evaluation, frame) else {
                    return Ok(Some((update, false)));
                };
                if number::bits(&result) > 2 * number::MAX_BITS {
                    return Err(Stop::Memory);
                }
                evaluation.budget.tick(200 + number::bits(&result) as usize)?;
                let fluent = Fluent::new(update.function, &update.terms, &frame.binding);
                let agrees = if update.is_additive() {
                    let shift = change.shifts.entry(fluent.clone()).or_default();
                    *shift = number::sum(shift, &result);
                    !change.assignments.contains_key(&fluent)
                } else {
                    !change.shifts.contains_key(&fluent)
                        && change
                            .assignments
                            .insert(fluent, result.clone())
                            .is_none_or(|other| other == result)
                };
                failure = (!agrees).then_some((&**update, true));
            }
            Effect::And(parts) => {
                for part in parts {
                    if failure.is_none() {
                        failure = self.collect(part, evaluation, frame, change)?;
                    }
                }
            }
            Effect::Choice(_) => unreachable!("a step with choices is taken through `outcomes`"),
            Effect::When(condition, part) => {
                if evaluation.holds(condition, frame)? {
                    failure = self.collect(part, evaluation, frame, change)?;
                }
            }
            Effect::Forall(variables, part) => {
                let guard =
                    if let Effect::When(condition, _) = &**part { Some((condition, true)) } else { None };
                evaluation.any(variables, guard, frame, &mut |evaluation, frame| {
                    failure = self.collect(part, evaluation, frame, change)?;
                    Ok(failure.is_some())
                })?;
            }
        }
        Ok(failure)
    }

    /// What an additive update adds, or else the new value.
    fn result(&self, update: &Update, evaluation: &mut Evaluation, frame: &Frame) -> Option<Number> {
        let amount = evaluation.value(&update.amount, frame)?;
        let Some(operator) = update.operator else { return Some(amount) };
        let old = evaluation
            .state
            .value(self.model, &Fluent::new(update.function, &update.terms, &frame.binding))?;
        match operator {
            Operator::Add => Some(amount),
            Operator::Subtract => Some(-amount),
            _ => operator.apply(old.clone(), amount),
        }
    }
}
