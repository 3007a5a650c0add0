//! Checks plans by interpreting the lifted model, exactly and as plainly as it can be written.
//!
//! Nothing here is shared with the grounder or a solver, so a fault there cannot hide itself here.

mod branching;
mod chain;
mod circuit;
mod closure;
mod evaluate;
mod explain;
mod explicit;
mod hidden;
mod hierarchy;
mod interpreter;
mod names;
mod outcomes;
mod partial_order;
mod parts;
mod policy;
mod range;
mod schedule;
mod survey;
mod trajectory;

use planward_base::{Budget, Stop};
use planward_model::{Access, Diagnostic, Fluent, GroundAtom, Model, Number, WrittenStep, number};

pub use branching::{Counterexample, InitialStates};
pub use chain::Values;
use explain::{Author, History};
pub use explicit::{certify, evaluate_choices, evaluate_controller, evaluate_stages};
pub use hidden::{list_pomdp, observation_name};
pub use hierarchy::validate_decomposition;
pub use interpreter::{Change, Interpreter, State};
pub use names::Names;
pub use outcomes::Outcomes;
pub use partial_order::{fluent_orderings, validate_partial_order};
pub use policy::{Lookup, Scoring, evaluate_policy, validate_policy};
pub use schedule::{follow_schedule, survey};
pub use survey::Survey;
use trajectory::Monitor;
pub use trajectory::{Violation, broken_at_start};

/// Why a plan is invalid.
#[derive(Clone, Debug)]
pub struct Flaw {
    /// The failing step, counted from one. Without one, the goal fails.
    pub step: Option<usize>,
    /// The unmet condition and what last changed it.
    pub diagnostic: Diagnostic,
}

/// A flaw, or the end of the budget.
enum Failure {
    Flaw(Box<Flaw>),
    Stop(Stop),
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<Flaw> for Failure {
    fn from(flaw: Flaw) -> Self {
        Self::Flaw(Box::new(flaw))
    }
}

impl Failure {
    fn split<T>(result: Result<T, Self>) -> Result<Result<T, Flaw>, Stop> {
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(Self::Flaw(flaw)) => Ok(Err(*flaw)),
            Err(Self::Stop(stop)) => Err(stop),
        }
    }
}

/// The atoms, each with a value, that a step's conditions read and that it writes. Derived and unchanging atoms are
/// left out; the atoms behind a derived one are in.
#[derive(Debug, Default)]
pub struct Footprint {
    /// Sorted. With these values the step does the same in any state.
    pub reads: Vec<(GroundAtom, bool)>,
    /// Sorted, each atom once.
    pub writes: Vec<(GroundAtom, bool)>,
    /// What it does with numeric fluents. Sorted, each once.
    pub fluents: Vec<(Fluent, Access)>,
}

impl Footprint {
    fn new(change: Change) -> Self {
        let Change { mut reads, adds, deletes, shifts, assignments, fluent_reads } = change;
        let mut fluents: Vec<_> = fluent_reads.into_iter().map(|fluent| (fluent, Access::Read)).collect();
        fluents.extend(shifts.into_keys().map(|fluent| (fluent, Access::Shift)));
        fluents.extend(assignments.into_keys().map(|fluent| (fluent, Access::Exclusive)));
        Access::merge(&mut fluents);
        let mut writes: Vec<_> = adds
            .into_iter()
            .map(|atom| (atom, true))
            .chain(deletes.into_iter().map(|atom| (atom, false)))
            .collect();
        writes.sort_by(|left, right| left.0.cmp(&right.0));
        writes.dedup_by(|later, earlier| later.0 == earlier.0);
        reads.sort_unstable();
        reads.dedup();
        Self { reads, writes, fluents }
    }
}

/// The value of the plan's metric, or its first flaw.
pub fn validate(
    model: &Model,
    plan: &[WrittenStep],
    budget: &mut Budget,
) -> Result<Result<Number, Flaw>, Stop> {
    Ok(assess(model, plan, budget)?.map(|(cost, _)| cost))
}

/// Like [`validate`], with the preferences that the plan gives up.
pub fn assess(
    model: &Model,
    plan: &[WrittenStep],
    budget: &mut Budget,
) -> Result<Result<(Number, Vec<Violation>), Flaw>, Stop> {
    let mut monitor = Monitor::default();
    let verdict = match model.temporal() {
        Some(_) => schedule::run(model, plan, &mut monitor, &mut |_, _| {}, budget),
        None => run(&Interpreter::new(model), plan, &|place| place + 1, &mut monitor, &mut drop, budget),
    };
    Ok(Failure::split(verdict)?.map(|cost| (cost, monitor.violations)))
}

/// Like [`validate`] for a model without time, with the footprint of each step and then of the goal. Messages give each place its `number`.
pub fn trace(
    model: &Model,
    plan: &[WrittenStep],
    number: &dyn Fn(usize) -> usize,
    budget: &mut Budget,
) -> Result<Result<(Number, Vec<Footprint>), Flaw>, Stop> {
    let (interpreter, mut footprints) =
        (Interpreter { notes_reads: true, ..Interpreter::new(model) }, Vec::new());
    let verdict = Failure::split(run(
        &interpreter,
        plan,
        number,
        &mut Monitor::default(),
        &mut |change| footprints.push(Footprint::new(change)),
        budget,
    ))?;
    Ok(verdict.map(|cost| (cost, footprints)))
}

fn run<'a>(
    interpreter: &Interpreter<'a>,
    plan: &[WrittenStep],
    number: &dyn Fn(usize) -> usize,
    monitor: &mut Monitor<'a>,
    visit: &mut dyn FnMut(Change),
    budget: &mut Budget,
) -> Result<Number, Failure> {
    let mut state = interpreter.initial_state();
    let mut history = History::new(plan, number);
    let model = interpreter.model;
    monitor.start(interpreter, &state, budget)?;
    for (place, written) in plan.iter().enumerate() {
        let step = Some(number(place));
        let change = interpreter.numbered_step(&state, written, step, &history, budget)??;
        history.record(Author::Step(place), &state, &change);
        change.apply(model, &mut state);
        visit(change);
        if !model.constraints.is_empty() {
            monitor.observe(
                interpreter,
                &state,
                &number::from_integer(place + 1),
                (step, &|| names::introduce(written, step)),
                budget,
            )?;
        }
    }
    let extent = (plan.len(), &number::from_integer(plan.len()));
    monitor.finish(interpreter, &mut state, extent)?;
    Ok(conclude(interpreter, &state, extent, &history, visit, budget)??)
}

/// Checks the goal in the last state of a plan with this length and total time, and measures the plan.
fn conclude(
    interpreter: &Interpreter,
    state: &State,
    (length, elapsed): (usize, &Number),
    history: &History,
    visit: &mut dyn FnMut(Change),
    budget: &mut Budget,
) -> Result<Result<Number, Flaw>, Stop> {
    let model = interpreter.model;
    let diagnostic = match (interpreter.finish(state, budget)?, interpreter.measure(state, length, elapsed)) {
        (Ok(change), Some(cost)) => {
            visit(change);
            return Ok(Ok(cost));
        }
        (Ok(_), None) => {
            let span = model.metric.as_ref().map(|metric| metric.span);
            Diagnostic::error("metric", span, "the metric has no value at the end of the plan")
        }
        (Err(obstacle), _) => {
            explain::obstacle(interpreter, state, obstacle, model.goal.span, history, budget)?
                .into_diagnostic("goal", None, "the plan does not reach the goal")
        }
    };
    Ok(Err(Flaw { step: None, diagnostic }))
}
