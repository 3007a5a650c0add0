//! Merges atoms that exclude each other into multi-valued variables, largest group first.
//!
//! An atom stays a variable of its own if a merged one could not say what is asked of it: if something needs it
//! false, sets it conditionally, or deletes it without knowing whether it is true.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Jagged, Stop};

use crate::prune::Selection;
use crate::rebuild::{Image, Rebuild};
use crate::{FactId, Task};

/// The finite-domain form of a binary task, unless its goal turns out to contradict itself.
pub fn encode(
    task: &Task,
    groups: &Jagged<FactId>,
    selection: &Selection,
    budget: &mut Budget,
) -> Result<Option<(Task, Vec<Image>)>, Stop> {
    let groups_of = groups.transpose(task.fact_count(), |group| group as u32);
    let mut goal_groups: Vec<_> = task.goal.iter().flat_map(|&fact| &groups_of[fact]).collect();
    goal_groups.sort_unstable();
    if goal_groups.windows(2).any(|pair| pair[0] == pair[1]) {
        return Ok(None);
    }
    let merged = cover(groups, mergeable(task, &groups_of, selection, budget)?, budget)?;
    let mut rebuild = Rebuild::new(task, selection);
    for (atoms, can_be_empty) in merged.iter().zip(can_be_empty(task, &merged, selection, budget)?) {
        rebuild.merge(atoms, can_be_empty);
    }
    rebuild.finish(groups, budget)
}

fn mergeable(
    task: &Task,
    groups_of: &Jagged<u32>,
    selection: &Selection,
    budget: &mut Budget,
) -> Result<FixedBitSet, Stop> {
    let mut mergeable = FixedBitSet::with_capacity(task.fact_count());
    let can_merge = |&fact: &FactId| {
        selection.possible.contains(task.opposite(fact).index())
            && !selection.needed.contains(task.opposite(fact).index())
    };
    mergeable.extend(
        FactId::all(task.fact_count())
            .filter(|&fact| !groups_of[fact].is_empty())
            .filter(can_merge)
            .map(FactId::index),
    );
    task.conditions.items().iter().for_each(|&fact| mergeable.remove(task.opposite(fact).index()));
    for operator in selection.kept_operators() {
        let needs = &task.preconditions[operator];
        budget.tick(5 + 3 * task.effects[operator].len() + task.conditional_effects[operator].len())?;
        for deleted in task.effects[operator].iter().map(|&effect| task.opposite(effect)) {
            let shares_group =
                |&need: &FactId| groups_of[need].iter().any(|group| groups_of[deleted].contains(group));
            if mergeable.contains(deleted.index())
                && !needs.contains(&deleted)
                && !needs.iter().any(shares_group)
            {
                mergeable.remove(deleted.index());
            }
        }
        for effect in &task.conditional_effects[operator] {
            mergeable.remove_range(task.range(task.variable_of[effect.fact]));
        }
    }
    Ok(mergeable)
}

/// Greedy set cover of the `free` atoms.
fn cover(
    groups: &Jagged<FactId>,
    mut free: FixedBitSet,
    budget: &mut Budget,
) -> Result<Jagged<FactId>, Stop> {
    let mut largest: BinaryHeap<_> =
        groups.iter().enumerate().map(|(index, group)| (group.len(), Reverse(index))).collect();
    let mut chosen = Jagged::default();
    while let Some((size, Reverse(index))) = largest.pop() {
        budget.tick(20 + groups[index].len())?;
        let atoms: Vec<_> =
            groups[index].iter().copied().filter(|fact| free.contains(fact.index())).collect();
        if atoms.len() == size {
            atoms.iter().for_each(|fact| free.remove(fact.index()));
            chosen.push(atoms);
        } else if atoms.len() > 1 {
            largest.push((atoms.len(), Reverse(index)));
        }
    }
    Ok(chosen)
}

/// For each merged variable, whether all its atoms can be false at once.
fn can_be_empty(
    task: &Task,
    merged: &Jagged<FactId>,
    selection: &Selection,
    budget: &mut Budget,
) -> Result<Vec<bool>, Stop> {
    let mut variable_of = vec![None; task.fact_count()];
    for (variable, atoms) in merged.iter().enumerate() {
        atoms.iter().for_each(|&atom| variable_of[atom] = Some(variable as u32));
    }
    let mut empty: Vec<_> = merged
        .iter()
        .map(|atoms| atoms.iter().all(|&atom| task.initial[task.variable_of[atom]] != atom))
        .collect();
    for operator in selection.kept_operators() {
        let effects = &task.effects[operator];
        budget.tick(5 + 3 * effects.len())?;
        for &need in &task.preconditions[operator] {
            if let Some(variable) = variable_of[need].filter(|&variable| !empty[variable as usize]) {
                empty[variable as usize] = effects.contains(&task.opposite(need))
                    && effects.iter().all(|&effect| variable_of[effect] != Some(variable));
            }
        }
    }
    Ok(empty)
}
