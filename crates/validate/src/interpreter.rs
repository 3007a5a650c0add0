//! What an action does to a state.

use planward_base::{Budget, Stop};
use planward_model::{
    Effect, Expression, GroundAction, GroundAtom, Metric, Model, Number, ObjectId, Rule, number,
};
use rustc_hash::FxHashSet;

use crate::evaluate::{Evaluation, Frame};
use crate::range::Ranges;

/// The true atoms of the predicates that actions change.
pub type State = FxHashSet<GroundAtom>;

/// The result of one step.
#[derive(Default)]
pub struct Change {
    /// The atoms that become true.
    pub adds: Vec<GroundAtom>,
    /// The atoms that become false, unless they are also added.
    pub deletes: Vec<GroundAtom>,
    /// What the step adds to the metric.
    pub cost: Number,
    pub(crate) reads: Vec<(GroundAtom, bool)>,
}

impl Change {
    /// Turns the state before the step into the state after it.
    pub fn apply(&self, state: &mut State) {
        for atom in &self.deletes {
            state.remove(atom);
        }
        state.extend(self.adds.iter().cloned());
    }
}

/// The semantics of a model.
pub struct Interpreter<'a> {
    pub(crate) model: &'a Model,
    /// The true atoms of the predicates that nothing changes.
    pub(crate) constant: FxHashSet<&'a GroundAtom>,
    /// The rules of each predicate.
    pub(crate) rules: Vec<Vec<&'a Rule>>,
    pub(crate) ranges: Ranges<'a>,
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
        Self { model, constant, rules, ranges: Ranges::new(model), notes_reads: false }
    }

    /// The state at the start.
    pub fn initial_state(&self) -> State {
        self.model.init.iter().filter(|atom| self.model.predicates[atom.predicate].changes).cloned().collect()
    }

    /// Whether the goal holds in `state`.
    pub fn is_goal(&self, state: &State, budget: &mut Budget) -> Result<bool, Stop> {
        Ok(self.finish(state, budget)?.is_some())
    }

    /// The goal as a step that changes nothing, if it holds.
    pub(crate) fn finish(&self, state: &State, budget: &mut Budget) -> Result<Option<Change>, Stop> {
        let (goal, mut evaluation) = (&self.model.goal, Evaluation::new(self, state, budget));
        let holds = evaluation.holds(&goal.condition, &mut Frame::new(&goal.variables, &[]))?;
        Ok(holds.then(|| Change { reads: evaluation.reads, ..Change::default() }))
    }

    /// What `step` does in `state`, if its precondition holds and its cost is defined.
    pub fn change(
        &self,
        state: &State,
        step: &GroundAction,
        budget: &mut Budget,
    ) -> Result<Option<Change>, Stop> {
        let action = &self.model.actions[step.action];
        let mut evaluation = Evaluation::new(self, state, budget);
        let mut frame = Frame::new(&action.variables, &step.arguments);
        let mut change = Change::default();
        let applies = evaluation.holds(&action.precondition, &mut frame)?
            && self.collect(&action.effect, &mut evaluation, &mut frame, &mut change)?;
        if self.model.metric == Metric::Length {
            change.cost = number::from_integer(1);
        }
        Ok(applies.then_some(Change { reads: evaluation.reads, ..change }))
    }

    /// Adds what `effect` does to `change`, and says whether all of it is defined.
    fn collect(
        &self,
        effect: &'a Effect,
        evaluation: &mut Evaluation<'a, '_>,
        frame: &mut Frame,
        change: &mut Change,
    ) -> Result<bool, Stop> {
        match effect {
            Effect::Add(atom) => change.adds.push(atom.resolve(&frame.binding)),
            Effect::Delete(atom) => change.deletes.push(atom.resolve(&frame.binding)),
            Effect::Cost(amount) => match self.value(amount, &frame.binding) {
                Some(amount) => change.cost += amount,
                None => return Ok(false),
            },
            Effect::And(parts) => {
                for part in parts {
                    if !self.collect(part, evaluation, frame, change)? {
                        return Ok(false);
                    }
                }
            }
            Effect::When(condition, part) => {
                return Ok(
                    !evaluation.holds(condition, frame)? || self.collect(part, evaluation, frame, change)?
                );
            }
            Effect::Forall(variables, part) => {
                let guard =
                    if let Effect::When(condition, _) = &**part { Some((condition, true)) } else { None };
                let undefined = &mut |evaluation: &mut Evaluation<'a, '_>, frame: &mut Frame| {
                    Ok(!self.collect(part, evaluation, frame, change)?)
                };
                return Ok(!evaluation.any(variables, guard, frame, undefined)?);
            }
        }
        Ok(true)
    }

    pub(crate) fn value(&self, expression: &Expression, binding: &[ObjectId]) -> Option<Number> {
        expression.evaluate(&|function, terms| self.model.functions[function].value(terms, binding).cloned())
    }
}
