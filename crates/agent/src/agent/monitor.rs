//! Follows steps through a state in which anything can change, and keeps those that still serve a goal.

use planward_engine::{Budget, Error};
use planward_model::{Access, Cell, Goal, GroundAction, Model};
use planward_validate::{Change, Interpreter, State};
use rustc_hash::FxHashSet;

use super::Task;

pub fn step(interpreter: &Interpreter, action: &str) -> Result<GroundAction, Error> {
    interpreter.names().action(action).map_err(|problem| crate::input_error("unknown-step", problem))
}

/// The cells whose values `change` makes different.
fn altered(change: &Change, state: &State) -> Vec<Cell> {
    let gone =
        change.deletes.iter().filter(|atom| state.atoms.contains(*atom) && !change.adds.contains(atom));
    let atoms =
        change.adds.iter().filter(|atom| !state.atoms.contains(*atom)).chain(gone).cloned().map(Cell::Atom);
    atoms.chain(change.shifts.keys().chain(change.assignments.keys()).cloned().map(Cell::Fluent)).collect()
}

/// Steps that have been followed, each with what it altered.
pub struct Trace {
    pub steps: Vec<(Task, Vec<Cell>)>,
    /// Whether none had to be left out.
    pub is_whole: bool,
    pub state: State,
}

impl Trace {
    /// Leaves out the steps that cannot be taken, or that are `banned`.
    pub fn new(
        interpreter: &Interpreter,
        start: &State,
        tasks: Vec<Task>,
        banned: &FxHashSet<GroundAction>,
        budget: &mut Budget,
    ) -> Result<Self, Error> {
        let mut trace = Self { steps: Vec::new(), is_whole: true, state: start.clone() };
        for task in tasks {
            // A step may name an object that is gone.
            let step = step(interpreter, &task.action).ok().filter(|step| !banned.contains(step));
            let Some(change) =
                step.map_or(Ok(None), |step| interpreter.change(&trace.state, &step, budget))?
            else {
                trace.is_whole = false;
                continue;
            };
            trace.steps.push((
                Task { footprint: change.accesses(), milestone: Vec::new(), ..task },
                altered(&change, &trace.state),
            ));
            change.apply(interpreter.model(), &mut trace.state);
        }
        Ok(trace)
    }

    /// What the conjuncts of the `goals` that hold at the end read, and whether they all do.
    pub fn reach(
        &self,
        world: &Model,
        goals: &[&Goal],
        budget: &mut Budget,
    ) -> Result<(Vec<(Cell, Access)>, bool), Error> {
        let (interpreter, mut reads, mut is_reached) = (Interpreter::noting_reads(world), Vec::new(), true);
        for (goal, conjunct) in goals
            .iter()
            .flat_map(|goal| goal.condition.conjuncts().into_iter().map(move |conjunct| (goal, conjunct)))
        {
            let change = interpreter.reads(&self.state, conjunct, (&goal.variables, &[]), budget)?;
            is_reached &= change.is_some();
            reads.extend(change.iter().flat_map(Change::accesses));
        }
        Ok((reads, is_reached))
    }

    /// The steps that alter something which `reads`, or a later step that is kept, depends on.
    pub fn needed(self, reads: &[(Cell, Access)]) -> Vec<Task> {
        let (mut needs, mut kept): (FxHashSet<_>, _) =
            (reads.iter().map(|access| access.0.clone()).collect(), Vec::new());
        for (task, cells) in self.steps.into_iter().rev() {
            if cells.iter().any(|cell| needs.contains(cell)) {
                needs.extend(
                    task.footprint
                        .iter()
                        .filter(|access| matches!(access.1, Access::Read | Access::Exclusive))
                        .map(|access| access.0.clone()),
                );
                kept.push(task);
            }
        }
        kept.reverse();
        kept
    }
}
