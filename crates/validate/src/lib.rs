//! Checks plans by interpreting the lifted model, exactly and as plainly as it can be written.
//!
//! Nothing here is shared with the grounder or a solver, so a fault there cannot hide itself here.

mod evaluate;
mod explain;
mod interpreter;
mod partial_order;
mod range;

use planward_base::{Budget, Stop};
use planward_model::{
    ActionId, Diagnostic, GroundAction, GroundAtom, Model, Number, ObjectId, WrittenStep, suggest,
};
use rustc_hash::FxHashMap;

pub use interpreter::{Change, Interpreter, State};
pub use partial_order::validate_partial_order;

/// Why a plan is invalid.
#[derive(Clone, Debug)]
pub struct Flaw {
    /// The failing step, counted from one. Without one, the goal fails.
    pub step: Option<usize>,
    /// The unmet condition and what last changed it.
    pub diagnostic: Diagnostic,
}

/// The atoms, each with a value, that a step's conditions read and that it writes. Derived and unchanging atoms are
/// left out; the atoms behind a derived one are in.
#[derive(Debug, Default)]
pub struct Footprint {
    /// Sorted. With these values the step does the same in any state.
    pub reads: Vec<(GroundAtom, bool)>,
    /// Sorted, each atom once.
    pub writes: Vec<(GroundAtom, bool)>,
}

impl Footprint {
    fn new(change: Change) -> Self {
        let Change { mut reads, adds, deletes, .. } = change;
        let mut writes: Vec<_> = adds
            .into_iter()
            .map(|atom| (atom, true))
            .chain(deletes.into_iter().map(|atom| (atom, false)))
            .collect();
        writes.sort_by(|left, right| left.0.cmp(&right.0));
        writes.dedup_by(|later, earlier| later.0 == earlier.0);
        reads.sort_unstable();
        reads.dedup();
        Self { reads, writes }
    }
}

/// The value of the plan's metric, or its first flaw.
pub fn validate(
    model: &Model,
    plan: &[WrittenStep],
    budget: &mut Budget,
) -> Result<Result<Number, Flaw>, Stop> {
    run(&Interpreter::new(model), plan, &|place| place + 1, &mut drop, budget)
}

/// Like [`validate`], with the footprint of each step and then of the goal. Messages give each place its `number`.
pub fn trace(
    model: &Model,
    plan: &[WrittenStep],
    number: &dyn Fn(usize) -> usize,
    budget: &mut Budget,
) -> Result<Result<(Number, Vec<Footprint>), Flaw>, Stop> {
    let (interpreter, mut footprints) =
        (Interpreter { notes_reads: true, ..Interpreter::new(model) }, Vec::new());
    let verdict =
        run(&interpreter, plan, number, &mut |change| footprints.push(Footprint::new(change)), budget)?;
    Ok(verdict.map(|cost| (cost, footprints)))
}

fn run(
    interpreter: &Interpreter,
    plan: &[WrittenStep],
    number: &dyn Fn(usize) -> usize,
    visit: &mut dyn FnMut(Change),
    budget: &mut Budget,
) -> Result<Result<Number, Flaw>, Stop> {
    let names = Names::new(interpreter.model);
    let mut state = interpreter.initial_state();
    let mut history = explain::History::new(plan, number);
    let mut cost = interpreter.model.metric.start();
    for (place, written) in plan.iter().enumerate() {
        let flaw = |diagnostic| Ok(Err(Flaw { step: Some(number(place)), diagnostic }));
        let about = |problem: &str| format!("step {}, {written}, {problem}", number(place));
        let step = match names.look_up(written) {
            Ok(step) => step,
            Err((problem, help)) => {
                return flaw(Diagnostic::error("unknown-step", written.span, about(&problem)).help(help));
            }
        };
        let Some(change) = interpreter.change(&state, &step, budget)? else {
            let reason = explain::inapplicable(interpreter, &state, &step, &history, budget)?;
            return flaw(reason.into_diagnostic("precondition", written.span, &about("cannot be applied")));
        };
        cost += &change.cost;
        history.record(place, &state, &change);
        change.apply(&mut state);
        visit(change);
    }
    if let Some(change) = interpreter.finish(&state, budget)? {
        visit(change);
        return Ok(Ok(cost));
    }
    let reason = explain::goal(interpreter, &state, &history, budget)?;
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
