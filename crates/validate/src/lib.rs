//! Checks plans by interpreting the lifted model, exactly and as plainly as it can be written.
//!
//! Nothing here is shared with the grounder or a solver, so a fault there cannot hide itself here.

mod evaluate;
mod explain;
mod interpreter;
mod range;

use planward_base::{Budget, Stop};
use planward_model::{
    ActionId, Diagnostic, GroundAction, Metric, Model, Number, ObjectId, WrittenStep, suggest,
};
use rustc_hash::FxHashMap;

pub use interpreter::{Change, Interpreter, State};

/// Why a plan is invalid.
#[derive(Clone, Debug)]
pub struct Flaw {
    /// The failing step, counted from one. Without one, the goal fails.
    pub step: Option<usize>,
    /// The unmet condition and what last changed it.
    pub diagnostic: Diagnostic,
}

/// The value of the plan's metric, or its first flaw.
pub fn validate(
    model: &Model,
    plan: &[WrittenStep],
    budget: &mut Budget,
) -> Result<Result<Number, Flaw>, Stop> {
    let interpreter = Interpreter::new(model);
    let names = Names::new(model);
    let mut state = interpreter.initial_state();
    let mut history = explain::History::new(plan);
    let mut cost = match &model.metric {
        Metric::Length => Number::default(),
        Metric::TotalCost(start) => start.clone(),
    };
    for (index, written) in plan.iter().enumerate() {
        let flaw = |diagnostic| Ok(Err(Flaw { step: Some(index + 1), diagnostic }));
        let about = |problem: &str| format!("step {}, {written}, {problem}", index + 1);
        let step = match names.look_up(written) {
            Ok(step) => step,
            Err((problem, help)) => {
                return flaw(Diagnostic::error("unknown-step", written.span, about(&problem)).help(help));
            }
        };
        let Some(change) = interpreter.change(&state, &step, budget)? else {
            let reason = explain::inapplicable(&interpreter, &state, &step, &history, budget)?;
            return flaw(reason.into_diagnostic("precondition", written.span, &about("cannot be applied")));
        };
        cost += &change.cost;
        history.record(index, &state, &change);
        change.apply(&mut state);
    }
    if interpreter.is_goal(&state, budget)? {
        return Ok(Ok(cost));
    }
    let reason = explain::goal(&interpreter, &state, &history, budget)?;
    Ok(Err(Flaw {
        step: None,
        diagnostic: reason.into_diagnostic("goal", None, "the plan does not reach the goal"),
    }))
}

/// The model's names in lower case.
struct Names<'a> {
    model: &'a Model,
    actions: FxHashMap<String, Vec<ActionId>>,
    objects: FxHashMap<String, ObjectId>,
}

impl<'a> Names<'a> {
    fn new(model: &'a Model) -> Self {
        let mut actions: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, action) in model.actions.iter().enumerate() {
            actions.entry(action.name.to_ascii_lowercase()).or_default().push(ActionId::new(index));
        }
        let objects = model
            .objects
            .iter()
            .map(|object| object.name.to_ascii_lowercase())
            .zip(0..)
            .map(|(name, id)| (name, ObjectId(id)));
        Self { model, actions, objects: objects.collect() }
    }

    /// The step, or what is wrong with its names and perhaps a correction.
    fn look_up(&self, written: &WrittenStep) -> Result<GroundAction, (String, Option<String>)> {
        let Model { actions, objects, types, .. } = self.model;
        let Some(named) = self.actions.get(&written.name) else {
            return Err((
                "names no action".to_owned(),
                suggest(&written.name, actions.iter().map(|action| action.name.as_str())),
            ));
        };
        let Some(&action) = named.iter().find(|&&action| actions[action].arity == written.arguments.len())
        else {
            return Err((
                format!("has {} arguments in place of {}", written.arguments.len(), actions[named[0]].arity),
                None,
            ));
        };
        let argument = |(name, parameter): (&String, &planward_model::Variable)| match self.objects.get(name)
        {
            None => Err((
                format!("names the unknown object `{name}`"),
                suggest(name, objects.iter().map(|object| object.name.as_str())),
            )),
            Some(&object) if types[parameter.kind].contains(object) => Ok(object),
            Some(_) => Err((
                format!(
                    "passes `{name}` for `{}`, which takes type `{}`",
                    parameter.name, types[parameter.kind].name
                ),
                None,
            )),
        };
        let arguments = written
            .arguments
            .iter()
            .zip(&actions[action].variables)
            .map(argument)
            .collect::<Result<_, _>>()?;
        Ok(GroundAction { action, arguments })
    }
}
