//! Does each step of a plan at the first chance, so that a later trip for its sake can be eliminated.
//!
//! A step moves ahead of others that do not touch what it changes, into a state that agrees with its old one on all
//! that it reads. It then does the same as before, and so do they.

use std::collections::BinaryHeap;

use planward_base::{Budget, Jagged, Stop};
use planward_ground::{FactId, Forward, OperatorId, VariableId};
use planward_search::Space;

/// The steps of a valid `plan` in a new order, which ends in the same state. The task must have no derived variable.
pub fn hoist(space: &mut Forward, plan: &[OperatorId], budget: &mut Budget) -> Result<Vec<OperatorId>, Stop> {
    let (task, mut state) = (space.task, space.initial_state());
    let (mut reads, mut writes) = (Jagged::<FactId>::default(), Jagged::<VariableId>::default());
    let mut uses = Vec::new();
    for (step, &operator) in plan.iter().enumerate() {
        let effects = task.all_effects(operator);
        let read = task.preconditions[operator].iter().chain(effects.clone().flat_map(|effect| effect.1));
        reads.push(read.map(|&fact| space.packing.fact(&state, task.variable_of[fact])));
        writes.push(effects.map(|effect| task.variable_of[effect.0]));
        budget.tick(30 + 10 * (reads[step].len() + writes[step].len()))?;
        uses.extend(writes[step].iter().map(|variable| (variable.index(), (step, true))));
        uses.extend(reads[step].iter().map(|&fact| (task.variable_of[fact].index(), (step, false))));
        space.apply(&mut state, operator, budget)?;
    }
    // For each variable, the steps that use it and are not done, each with whether it writes.
    let users = Jagged::group(task.variable_count(), uses.iter().copied());
    let mut queues: Vec<_> = users.iter().collect();
    let (mut is_done, mut waiting) = (vec![false; plan.len()], vec![Vec::new(); task.fact_count()]);
    // The last goes first: the earlier ones are those that lead away from its chance.
    let (mut candidates, mut hoisted) = (BinaryHeap::from_iter(0..plan.len()), Vec::new());
    state = space.initial_state();
    while let Some(step) = candidates.pop() {
        budget.tick(10 + reads[step].len() + writes[step].len())?;
        if is_done[step] || writes[step].iter().any(|&variable| queues[variable][0].0 != step) {
            continue;
        }
        if let Some(&missing) = reads[step].iter().find(|&&fact| !space.packing.holds(&state, fact)) {
            waiting[missing].push(step);
            continue;
        }
        space.apply(&mut state, plan[step], budget)?;
        hoisted.push(plan[step]);
        is_done[step] = true;
        for &variable in &writes[step] {
            candidates.extend(waiting[space.packing.fact(&state, variable)].drain(..));
        }
        for variable in
            reads[step].iter().map(|&fact| task.variable_of[fact]).chain(writes[step].iter().copied())
        {
            let queue = &mut queues[variable];
            let passed = queue.iter().take_while(|user| is_done[user.0]).count();
            *queue = &queue[passed..];
            candidates.extend(queue.first().filter(|user| passed > 0 && user.1).map(|user| user.0));
        }
    }
    debug_assert_eq!(hoisted.len(), plan.len());
    Ok(hoisted)
}
