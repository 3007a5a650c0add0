//! Proves, group by group, that at most one of a set of ground atoms is ever true.
//!
//! The proof is an induction over the ground operators: at most one atom of the group is true at the start, and
//! an operator that adds one adds only one, and needs and deletes another. An operator that needs two never
//! applies.

use planward_base::{Budget, Interner, Jagged, Stop};

use crate::invariants::Candidate;
use crate::prune::Selection;
use crate::{FactId, OperatorId, Task};

/// What the operator with this number does to a group.
#[derive(Clone, Copy)]
struct Use {
    operator: OperatorId,
    needs: Option<FactId>,
    needs_two: bool,
    adds: Option<FactId>,
}

/// The proved groups of a binary task. Operators that they rule out leave the selection.
pub fn groups(
    task: &Task,
    candidates: &[Candidate],
    selection: &mut Selection,
    budget: &mut Budget,
) -> Result<Jagged<FactId>, Stop> {
    let members = instantiate(task, candidates, selection, budget)?;
    let groups_of = members.transpose(task.fact_count(), |group| group as u32);
    let mut holds = vec![true; members.len()];
    let unused = Use { operator: OperatorId(u32::MAX), needs: None, needs_two: false, adds: None };
    let mut uses = vec![unused; members.len()];
    let mut conflicts = Vec::new();
    for operator in selection.kept_operators() {
        budget.tick(
            10 + 3
                * (task.preconditions[operator].len()
                    + task.effects[operator].len()
                    + task.conditional_effects[operator].len()),
        )?;
        for &fact in &task.preconditions[operator] {
            for group in groups_of[fact].iter().map(|&group| group as usize) {
                let needs_two = uses[group].operator == operator;
                uses[group] = Use { operator, needs: Some(fact), needs_two, adds: None };
                conflicts.extend(needs_two.then_some((operator, group)));
            }
        }
        for (fact, condition) in task.all_effects(operator) {
            for group in groups_of[fact].iter().map(|&group| group as usize) {
                if uses[group].operator != operator {
                    uses[group] = Use { operator, ..unused };
                }
                let Use { needs, needs_two, adds, .. } = uses[group];
                let needs = needs.or_else(|| {
                    condition.iter().copied().find(|&need| groups_of[need].contains(&(group as u32)))
                });
                let is_deleted = |old: FactId| {
                    task.all_effects(operator).any(|(effect, when)| {
                        effect == task.opposite(old) && (when.is_empty() || when == condition)
                    })
                };
                holds[group] = holds[group]
                    && (needs_two
                        || adds.is_none_or(|other| other == fact)
                            && needs.is_some_and(|old| old == fact || is_deleted(old)));
                uses[group].adds = Some(fact);
            }
        }
    }
    for (operator, _) in conflicts.into_iter().filter(|&(_, group)| holds[group]) {
        selection.operators.remove(operator.index());
    }
    Ok(members
        .iter()
        .zip(holds)
        .filter(|&(_, holds)| holds)
        .map(|(group, _)| group.iter().copied())
        .collect())
}

/// The distinct ground groups with several atoms, of which exactly one is true at the start.
fn instantiate(
    task: &Task,
    candidates: &[Candidate],
    selection: &Selection,
    budget: &mut Budget,
) -> Result<Jagged<FactId>, Stop> {
    let mut parts = Vec::new();
    for (index, candidate) in candidates.iter().enumerate() {
        for part in candidate {
            parts.resize(parts.len().max(part.predicate + 1), Vec::new());
            parts[part.predicate].push((index as u32, &part.positions));
        }
    }
    let (mut keys, mut key, mut pairs) = (Interner::default(), Vec::new(), Vec::new());
    for fact in selection.needed.intersection(&selection.possible).map(FactId::new) {
        let Some(label) = task.atom_of[fact].map(|atom| &task.labels.atoms[atom as usize]) else { continue };
        for &(candidate, positions) in parts.get(label[0] as usize).into_iter().flatten() {
            budget.tick(15)?;
            key.clear();
            key.push(candidate);
            key.extend(positions.iter().map(|position| label[position + 1]));
            pairs.push((keys.intern(&key).0, fact));
        }
    }
    let mut distinct = Interner::default();
    for group in Jagged::group(keys.rows().len(), pairs.iter().copied()).iter() {
        budget.tick(5 + group.len())?;
        if group.len() > 1
            && group.iter().filter(|&&fact| task.initial[task.variable_of[fact]] == fact).count() == 1
        {
            distinct.intern(group);
        }
    }
    Ok(distinct.into_rows())
}
