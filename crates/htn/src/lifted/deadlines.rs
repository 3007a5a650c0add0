//! The point in the problem's network after which nothing can make an atom of the goal true.
//!
//! From there on the atom must hold, so a search learns at once that it has spoilt the goal, and not at the end.

use planward_base::{Budget, Stop};
use planward_ground::normal::{Normal, Pattern};
use planward_model::{Model, Subtask, Term, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::number;

/// A predicate with its arguments: objects, a task's parameters, or `None` for any object.
type Addition = (usize, SmallVec<[Option<Term>; 4]>);

fn rename((predicate, terms): &Addition, image: impl Fn(VariableId) -> Option<Term>) -> Addition {
    (*predicate, terms.iter().map(|&term| term?.variable().map_or(term, &image)).collect())
}

fn exactly(atom: &Pattern) -> Addition {
    (atom.relation, atom.terms.iter().copied().map(Some).collect())
}

/// For each task by its number, the atoms of the goal's predicates that it may add.
fn additions(model: &Model, flat: &Normal, budget: &mut Budget) -> Result<Vec<FxHashSet<Addition>>, Stop> {
    let wanted: FxHashSet<_> = flat.goal.condition.atoms.iter().map(|atom| atom.relation).collect();
    let mut additions = vec![FxHashSet::default(); model.actions.len() + model.tasks.len()];
    for ((action, schema), own) in model.actions.iter().zip(flat.actions()).zip(&mut additions) {
        let adds = schema.adds.iter().chain(schema.blocks.iter().flat_map(|block| &block.adds));
        let parameter =
            |variable: VariableId| (variable.index() < action.arity).then_some(Term::Variable(variable));
        own.extend(
            adds.filter(|atom| wanted.contains(&atom.relation)).map(|atom| rename(&exactly(atom), parameter)),
        );
    }
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for method in &model.methods {
            let Some(head) = &method.task else { continue };
            for Subtask { name, terms } in &method.subtasks {
                let parameter = |variable: VariableId| match terms[variable] {
                    object @ Term::Object(_) => Some(object),
                    term => {
                        Some(Term::Variable(VariableId::new(head.terms.iter().position(|&own| own == term)?)))
                    }
                };
                let below: Vec<_> =
                    additions[number(model, *name)].iter().map(|atom| rename(atom, parameter)).collect();
                budget.tick(10 + 30 * below.len())?;
                below
                    .into_iter()
                    .for_each(|atom| has_grown |= additions[number(model, head.name)].insert(atom));
            }
        }
    }
    Ok(additions)
}

/// Atoms of the goal, each with the number of the problem's subtasks after which it must hold, earliest first.
pub fn deadlines<'a>(
    model: &Model,
    flat: &'a Normal,
    budget: &mut Budget,
) -> Result<Vec<(usize, &'a Pattern)>, Stop> {
    let goals = flat.goal.condition.atoms.iter().filter(|atom| atom.variables().next().is_none());
    let mut open: FxHashMap<_, _> = goals.map(|atom| (exactly(atom), atom)).collect();
    let Some(network) = model.network.as_ref().filter(|_| !open.is_empty()) else { return Ok(Vec::new()) };
    let (additions, mut tried, mut found) =
        (additions(model, flat, budget)?, FxHashSet::default(), Vec::new());
    for (place, Subtask { name, terms }) in network.subtasks.iter().enumerate().rev() {
        for atom in &additions[number(model, *name)] {
            let atom =
                rename(atom, |parameter| Some(terms[parameter]).filter(|term| term.variable().is_none()));
            budget.tick(30)?;
            if !atom.1.contains(&None) {
                found.extend(open.remove(&atom).map(|goal| (place + 1, goal)));
            } else if tried.insert(atom.clone()) {
                budget.tick(3 * open.len())?;
                let fits = |goal: &Addition| {
                    goal.0 == atom.0
                        && atom.1.iter().zip(&goal.1).all(|(term, object)| term.is_none() || term == object)
                };
                found.extend(open.extract_if(|goal, _| fits(goal)).map(|(_, goal)| (place + 1, goal)));
            }
        }
    }
    found.extend(open.into_values().map(|goal| (0, goal)));
    found.retain(|deadline| deadline.0 < network.subtasks.len());
    found.reverse();
    Ok(found)
}
