//! Actions that can never run.

use planward_base::{Budget, Stop};
use planward_ground::Reachable;
use planward_ground::normal::Normal;
use planward_model::{Condition, Diagnostic};

use crate::Problem;
use crate::text::list;

pub fn actions(
    problem: &Problem,
    normal: &Normal,
    found: &mut Vec<Diagnostic>,
    budget: &mut Budget,
) -> Result<(), Stop> {
    let (model, Some(reachable)) = (&problem.model, Reachable::new(normal, usize::MAX, budget)?) else {
        return Ok(());
    };
    // The actions that share a cause share a warning.
    let mut idle = indexmap::IndexMap::<_, (_, Vec<_>)>::new();
    for (place, (action, schema)) in model.actions.iter().zip(normal.actions()).enumerate() {
        let query = &schema.condition;
        let contradicts = query.atoms.iter().any(|atom| query.negated.contains(atom));
        // A problem need not have objects of every type.
        if reachable.instances(place).len() > 0 && !contradicts
            || model.tuple_count(&action.variables[..action.arity]) == 0
        {
            continue;
        }
        let atoms = action
            .conditions()
            .flat_map(Condition::conjuncts)
            .filter_map(|part| if let Condition::Atom(atom) = part { Some(atom) } else { None });
        let absent = atoms.filter(|atom| !reachable.has_any(atom.predicate.index()));
        let (span, cause) = match absent.min_by_key(|atom| model.predicates[atom.predicate].changes) {
            _ if contradicts => {
                (action.span, "the precondition needs an atom both true and false".to_owned())
            }
            Some(atom) => {
                (atom.span, format!("no `{}` fact is ever true", model.predicates[atom.predicate].name))
            }
            None => (action.span, "no objects ever meet all the conditions".to_owned()),
        };
        idle.entry(cause).or_insert((span, Vec::new())).1.push(format!("`{}`", action.name));
    }
    let warning = |(cause, (span, names))| {
        Diagnostic::warning(
            "never-runs",
            span,
            format!("{} can never run in this problem: {cause}", list(names)),
        )
    };
    found.extend(idle.into_iter().map(warning));
    Ok(())
}
