//! Relations that go both ways, except for one pair.

use planward_base::{Budget, Stop};
use planward_ground::normal::Normal;
use planward_model::{Diagnostic, GroundAtom, Model, PredicateId};

use crate::Problem;

/// Fewer pairs than this are no pattern.
const ENOUGH: usize = 3;

/// For an unchanging relation whose last two parameters have one type: the atoms that lack their mirror image, each
/// with that, and the number of pairs that go both ways.
pub fn unmirrored(model: &Model, predicate: PredicateId) -> (Vec<(&GroundAtom, GroundAtom)>, usize) {
    let declaration = &model.predicates[predicate];
    if !declaration.is_static()
        || declaration.parameters.last_chunk().is_none_or(|[from, to]| from.kind != to.kind)
    {
        return (Vec::new(), 0);
    }
    let atoms: indexmap::IndexSet<_, rustc_hash::FxBuildHasher> =
        model.init.iter().filter(|atom| atom.predicate == predicate).collect();
    let mirror = |atom: &GroundAtom| {
        let (mut mirror, last) = (atom.clone(), atom.arguments.len() - 1);
        mirror.arguments.swap(last - 1, last);
        mirror
    };
    let (paired, lone): (Vec<_>, Vec<_>) = atoms
        .iter()
        .map(|&atom| (atom, mirror(atom)))
        .filter(|pair| *pair.0 != pair.1)
        .partition(|pair| atoms.contains(&pair.1));
    (lone, paired.len() / 2)
}

pub fn one_way(
    problem: &Problem,
    _: &Normal,
    found: &mut Vec<Diagnostic>,
    budget: &mut Budget,
) -> Result<(), Stop> {
    let model = &problem.model;
    for (predicate, declaration) in PredicateId::all(model.predicates.len()).zip(&model.predicates) {
        budget.tick(if declaration.parameters.len() > 1 { model.init.len() } else { 1 })?;
        let (lone, pairs) = unmirrored(model, predicate);
        if let [(atom, mirror)] = &lone[..]
            && pairs >= ENOUGH
        {
            let words: Vec<_> = [&declaration.name]
                .into_iter()
                .chain(atom.arguments.iter().map(|&object| &model.objects[object].name))
                .map(String::as_str)
                .collect();
            let message = format!(
                "`{}` is symmetric for {pairs} pairs, and everywhere except for {}",
                declaration.name,
                model.show_atom(atom)
            );
            let span = problem.find_in_init(&words, budget).unwrap_or(declaration.span);
            found.push(
                Diagnostic::warning("one-way", span, message)
                    .help(format!("is {} missing?", model.show_atom(mirror))),
            );
        }
    }
    Ok(())
}
