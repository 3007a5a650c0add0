//! From a lifted model to a ground, finite-domain [`Task`], and that task's forward state space.
//!
//! The stages follow Helmert, "Concise finite-domain representations for PDDL planning tasks" (2009):
//! `normal` form, relaxed reachability in `datalog`, `instantiate` over binary variables, `prune`, mutex groups
//! from `invariants`, and `encode` into multi-valued variables.

mod axioms;
mod costs;
pub mod datalog;
mod encode;
mod formula;
mod instantiate;
pub mod invariants;
mod mutex;
pub mod normal;
mod numeric;
mod packing;
mod prune;
mod reachable;
mod rebuild;
mod space;
mod successors;
mod task;
pub mod temporal;
mod unconditional;
mod variants;

use planward_base::{Budget, Stop};
use planward_model::{ActionId, GroundAction};

pub use costs::{CostScale, Costs};
pub use numeric::{ChangeId, Draft, Gain, Help, Influence, Numbers, Stock};
pub use packing::Packing;
pub use reachable::Reachable;
pub use space::Forward;
pub use task::{Axiom, ConditionalEffect, FactId, OperatorId, Task, VariableId};

/// The most ground actions, rules and atoms, together, that are built.
pub const MAX_GROUND_SIZE: usize = 100_000_000;

/// What grounding gave.
pub enum Grounding {
    /// The ground task.
    Task(Box<Task>),
    /// The goal cannot be reached even if no effect is ever undone.
    Unsolvable,
    /// The task has more actions, rules and atoms than were allowed.
    TooLarge,
    /// An action has a negative cost, which only a [`Draft`] can hold.
    NegativeCost,
}

/// Grounds a model that may have numbers and time, unless that shows that it has no plan.
pub fn draft(normal: &normal::Normal, budget: &mut Budget) -> Result<Option<Draft>, Stop> {
    budget.phase("grounding");
    instantiate::draft(normal, datalog::reach(normal, MAX_GROUND_SIZE, budget)?.ok_or(Stop::Memory)?, budget)
}

/// The task of any model without time, unless it has no plan; and whether its costs add up to the metric.
pub fn sequential(normal: &normal::Normal, budget: &mut Budget) -> Result<Option<(Task, bool)>, Stop> {
    let classical =
        normal.model.beyond_classical().is_none().then(|| ground(normal, MAX_GROUND_SIZE, budget));
    match classical.transpose()? {
        Some(Grounding::Task(task)) => Ok(Some((*task, true))),
        Some(Grounding::Unsolvable) => Ok(None),
        Some(Grounding::TooLarge) => Err(Stop::Memory),
        Some(Grounding::NegativeCost) | None => {
            let Some(draft) = draft(normal, budget)? else { return Ok(None) };
            Ok(draft.task(None, budget)?.map(|task| (task, draft.has_additive_metric())))
        }
    }
}

/// The instances of the actions that can be applied if no effect is ever undone, by action.
pub fn reachable_actions(
    normal: &normal::Normal,
    size: usize,
    budget: &mut Budget,
) -> Result<Vec<GroundAction>, Stop> {
    let (reachable, mut actions) = (Reachable::new(normal, size, budget)?.ok_or(Stop::Memory)?, Vec::new());
    for action in ActionId::all(normal.actions().len()) {
        let instances = reachable.instances(action.index());
        budget.tick(10 * instances.len())?;
        actions.extend(instances.map(|arguments| GroundAction { action, arguments: arguments.into() }));
    }
    Ok(actions)
}

/// Grounds a classical model, unless that takes more than `size` actions, rules and atoms.
pub fn ground(normal: &normal::Normal, size: usize, budget: &mut Budget) -> Result<Grounding, Stop> {
    budget.phase("grounding");
    let Some(reached) = datalog::reach(normal, size.min(MAX_GROUND_SIZE), budget)? else {
        return Ok(Grounding::TooLarge);
    };
    let task = match instantiate::instantiate(normal, reached, budget)? {
        Grounding::Task(task) => task,
        other => return Ok(other),
    };
    let mut roots = prune::Roots::default();
    if normal.keeps_everything {
        roots.add_everything(&task);
    }
    let Some(mut selection) = prune::select_among(&task, None, roots, budget)? else {
        return Ok(Grounding::Unsolvable);
    };
    let candidates = invariants::candidates(normal, budget)?;
    let groups = mutex::groups(&task, &candidates, &mut selection, budget)?;
    Ok(encode::encode(&task, &groups, &selection, budget)?
        .map_or(Grounding::Unsolvable, |(task, _)| Grounding::Task(Box::new(task))))
}
