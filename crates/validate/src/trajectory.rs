//! Follows the constraints of a model along the states of a plan, and counts the preferences that fail.

use std::collections::BTreeMap;

use planward_base::{Budget, Stop};
use planward_model::{
    Arguments, Diagnostic, Fluent, FunctionId, Modal, Modality, Model, Number, ObjectId, Scope, VariableId,
    number,
};

use crate::evaluate::{Evaluation, Frame};
use crate::{Failure, Flaw, Interpreter, State};

/// A preference that a plan gives up.
#[derive(Clone, Debug)]
pub struct Violation {
    /// The function that counts it.
    pub counter: FunctionId,
    /// The place of its constraint with the objects for the parameters, unless it belongs to an action.
    pub instance: Option<(usize, Arguments)>,
    /// The part that fails, in the model's words.
    pub condition: Option<String>,
    /// How often it is violated: once, unless it belongs to an action.
    pub count: Number,
    /// How much better the metric would be without this violation, all else being equal.
    pub price: Option<Number>,
}

/// One modal for one choice of objects.
struct Watch<'a> {
    constraint: usize,
    modal: &'a Modal,
    binding: Vec<ObjectId>,
    /// What it waits for has been seen.
    has_seen: bool,
    /// Since when something has been owed.
    owed_since: Option<Number>,
    /// Whether its first condition held in the last state.
    held: bool,
    is_broken: bool,
}

impl Watch<'_> {
    fn step(&mut self, [first, second]: [bool; 2], now: &Number) {
        let is_broken = match &self.modal.modality {
            Modality::AtEnd | Modality::Sometime | Modality::Within(_) | Modality::SometimeAfter => false,
            Modality::Always => !first,
            Modality::AtMostOnce => first && !self.held && self.has_seen,
            Modality::SometimeBefore => first && !self.has_seen,
            Modality::AlwaysWithin(delay) => {
                self.owed_since.as_ref().is_some_and(|since| now - since > *delay)
            }
            Modality::HoldDuring(from, until) => {
                self.owed_since.is_some() && now > from
                    || !first && now >= from && until.as_ref().is_none_or(|until| now < until)
            }
        };
        match &self.modal.modality {
            Modality::Within(deadline) => self.has_seen |= first && now <= deadline,
            Modality::SometimeBefore => self.has_seen |= second,
            Modality::SometimeAfter | Modality::AlwaysWithin(_) => {
                self.owed_since =
                    self.owed_since.take().or_else(|| first.then(|| now.clone())).filter(|_| !second)
            }
            // A state that begins before the interval may last into it.
            Modality::HoldDuring(_, until) => {
                self.owed_since =
                    (!first && until.as_ref().is_none_or(|until| now < until)).then(|| now.clone())
            }
            _ => self.has_seen |= first,
        }
        (self.held, self.is_broken) = (first, is_broken);
    }

    /// Whether it holds if the last state is the end.
    fn is_met(&self) -> bool {
        !self.is_broken
            && match self.modal.modality {
                Modality::AtEnd => self.held,
                Modality::Sometime | Modality::Within(_) => self.has_seen,
                _ => self.owed_since.is_none(),
            }
    }

    fn show(&self, model: &Model) -> String {
        let variables = &model.constraints[self.constraint].variables;
        Scope { model, variables, binding: &self.binding }.show_modal(self.modal)
    }

    fn flaw(&self, model: &Model, step: Option<usize>, when: &str) -> Failure {
        let message = format!("{when} the constraint {}", self.show(model));
        Flaw { step, diagnostic: Diagnostic::error("constraint", self.modal.span, message) }.into()
    }
}

/// The constraints of a model, on the way through one plan.
#[derive(Default)]
pub struct Monitor<'a> {
    watches: Vec<Watch<'a>>,
    /// Filled at the end.
    pub violations: Vec<Violation>,
}

impl<'a> Monitor<'a> {
    /// Looks at the initial state.
    pub fn start(
        &mut self,
        interpreter: &Interpreter<'a>,
        state: &State,
        budget: &mut Budget,
    ) -> Result<(), Failure> {
        let mut evaluation = Evaluation::new(interpreter, state, budget);
        for (place, constraint) in interpreter.model.constraints.iter().enumerate() {
            for modal in &constraint.parts {
                let variables: Vec<_> =
                    VariableId::all(constraint.arity).chain(modal.variables.iter().copied()).collect();
                // An instance cannot fail unless its first condition can have this value.
                let guard = match modal.modality {
                    Modality::Sometime | Modality::Within(_) => None,
                    Modality::AtEnd | Modality::Always | Modality::HoldDuring(..) => Some(false),
                    _ => Some(true),
                };
                let guard = guard.map(|value| (&modal.conditions[0], value));
                evaluation.any(
                    &variables,
                    guard,
                    &mut Frame::new(&constraint.variables, &[]),
                    &mut |evaluation, frame| {
                        let (binding, [has_seen, held, is_broken]) = (frame.binding.clone(), [false; 3]);
                        self.watches.push(Watch {
                            constraint: place,
                            modal,
                            binding,
                            has_seen,
                            owed_since: None,
                            held,
                            is_broken,
                        });
                        evaluation.budget.tick(20).map(|()| false)
                    },
                )?;
            }
        }
        self.observe(
            interpreter,
            state,
            &Number::default(),
            (None, &|| "the initial state".to_owned()),
            budget,
        )
    }

    /// Looks at the state that begins `now`, which comes from a `step` that has a `name`.
    pub fn observe(
        &mut self,
        interpreter: &Interpreter<'a>,
        state: &State,
        now: &Number,
        (step, name): (Option<usize>, &dyn Fn() -> String),
        budget: &mut Budget,
    ) -> Result<(), Failure> {
        let (model, mut evaluation) = (interpreter.model, Evaluation::new(interpreter, state, budget));
        for watch in self.watches.iter_mut().filter(|watch| !watch.is_broken) {
            let (constraint, [first, second]) =
                (&model.constraints[watch.constraint], &watch.modal.conditions);
            let binding = std::mem::take(&mut watch.binding);
            let mut frame = Frame { variables: &constraint.variables, binding, elapsed: None };
            let values = [evaluation.holds(first, &mut frame)?, evaluation.holds(second, &mut frame)?];
            watch.binding = frame.binding;
            watch.step(values, now);
            if watch.is_broken && constraint.counter.is_none() {
                return Err(watch.flaw(model, step, &format!("{} breaks", name())));
            }
            evaluation.reads.clear();
        }
        Ok(())
    }

    /// Adds the instances that fail to their counters in the last `state` of a plan with this length and total time.
    pub fn finish(
        &mut self,
        interpreter: &Interpreter,
        state: &mut State,
        (length, elapsed): (usize, &Number),
    ) -> Result<(), Failure> {
        let (model, mut failed) = (interpreter.model, BTreeMap::new());
        for watch in self.watches.iter().filter(|watch| !watch.is_met()) {
            let constraint = &model.constraints[watch.constraint];
            let counter =
                constraint.counter.ok_or_else(|| watch.flaw(model, None, "the plan ends without meeting"))?;
            let arguments = Arguments::from(&watch.binding[..constraint.arity]);
            failed.entry((watch.constraint, arguments)).or_insert((counter, watch));
        }
        let fluent = |counter| Fluent::new(counter, &[], &[]);
        for counter in model.preferences.iter().map(|preference| preference.counter) {
            let count =
                state.values.get(&fluent(counter)).filter(|count| **count != Number::default()).cloned();
            self.violations.extend(count.map(|count| Violation {
                counter,
                instance: None,
                condition: None,
                count,
                price: None,
            }));
        }
        for (instance, (counter, watch)) in failed {
            let (instance, condition, count) =
                (Some(instance), Some(watch.show(model)), number::from_integer(1));
            *state.values.entry(fluent(counter)).or_default() += &count;
            self.violations.push(Violation { counter, instance, condition, count, price: None });
        }
        let weights = model.weights().filter(|_| !self.violations.is_empty());
        let sign = number::from_integer(if model.metric.as_ref().is_some_and(|metric| metric.maximize) {
            -1
        } else {
            1
        });
        for Violation { counter, count, price, .. } in &mut self.violations {
            *price = match &weights {
                Some(weights) => {
                    Some(weights.get(counter).map_or(Number::default(), |weight| weight * &*count))
                }
                None => {
                    let mut without = State { values: state.values.clone(), ..State::default() };
                    *without.values.entry(fluent(*counter)).or_default() -= &*count;
                    let [with, without] =
                        [&*state, &without].map(|state| interpreter.measure(state, length, elapsed));
                    with.zip(without).map(|(with, without)| (with - without) * &sign)
                }
            };
        }
        Ok(())
    }
}

/// The hard constraint that the initial state breaks, if there is one. Then no plan exists.
pub fn broken_at_start(model: &Model, budget: &mut Budget) -> Result<Option<Flaw>, Stop> {
    let interpreter = Interpreter::new(model);
    Ok(Failure::split(Monitor::default().start(&interpreter, &interpreter.initial_state(), budget))?.err())
}
