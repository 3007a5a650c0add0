//! Checks every linearisation of a partial order without listing them.
//!
//! One linearisation is run, noting the atoms that each step reads. If each of those has the same value before the
//! step in all linearisations, then all run alike. That is decided by the modal truth criterion (Chapman, 1987): each
//! step that may undo the value in time is followed by one that surely restores it. Where that fails, the
//! linearisation that it suspects is run. With conjunctive conditions and plain effects that one is sure to fail;
//! otherwise it may work in some other way, and the linearisations are searched.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Stop};
use planward_model::{
    Access, Diagnostic, Fluent, GroundAtom, Model, Number, PartialOrder, WrittenStep, number,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Flaw, Footprint, Interpreter, trace};

/// The most atoms, values and words in the states of a search over linearisations.
const MAX_SEARCH: usize = 1 << 24;

/// The worst value of the plan's metric, or a flaw of some linearisation. The orderings must name existing steps.
pub fn validate_partial_order(
    model: &Model,
    plan: &PartialOrder,
    budget: &mut Budget,
) -> Result<Result<Number, Flaw>, Stop> {
    let flaw = |step, message: String| {
        Ok(Err(Flaw { step, diagnostic: Diagnostic::error("ordering", None, message) }))
    };
    let count = plan.steps.len();
    let Some((order, ancestors)) = linearise(plan, budget)? else {
        return flaw(None, "the orderings form a cycle".to_owned());
    };
    let steps: Vec<_> = order.iter().map(|&step| plan.steps[step].clone()).collect();
    let (cost, footprints) = match trace(model, &steps, &|place| order[place] + 1, budget)? {
        Ok(run) => run,
        Err(flaw) => return Ok(Err(flaw)),
    };
    // For each atom, the places of the steps that make it false and true.
    let mut writers: FxHashMap<&GroundAtom, [Vec<usize>; 2]> = FxHashMap::default();
    for (place, footprint) in footprints.iter().enumerate() {
        footprint
            .writes
            .iter()
            .for_each(|(atom, value)| writers.entry(atom).or_default()[usize::from(*value)].push(place));
    }
    let initial = Interpreter::new(model).initial_state();
    let describe = |place: usize| {
        order
            .get(place)
            .map_or("the goal".to_owned(), |&step| format!("step {}, {},", step + 1, plan.steps[step]))
    };
    // Runs the steps that are ordered before `place`, with `threat` as late as it can be, and then that place.
    let confirm = |place: usize, threat: Option<usize>, step, message, budget: &mut Budget| {
        let is_early =
            |other| [Some(place), threat].iter().flatten().any(|&late| ancestors[late].contains(other));
        let mut places: Vec<_> = (0..count).collect();
        places.sort_by_key(|&other| match threat {
            Some(threat) if other == threat => 1,
            Some(threat) if is_early(other) && ancestors[other].contains(threat) => 2,
            _ if is_early(other) => 0,
            _ => 3 + usize::from(other != place),
        });
        let run = |places: &[usize], budget: &mut Budget| {
            let steps: Vec<_> = places.iter().map(|&place| steps[place].clone()).collect();
            trace(model, &steps, &|turn| order[places[turn]] + 1, budget)
        };
        if run(&places, budget)?.is_err() {
            return flaw(step, message);
        }
        Ok(run(&worst_linearisation(model, &steps, &ancestors, budget)?, budget)?.map(|run| run.0))
    };
    for (place, footprint) in footprints.iter().enumerate() {
        for (atom, value) in &footprint.reads {
            let Some(writers) = writers.get(atom) else { continue };
            let mut restored = FixedBitSet::with_capacity(count);
            let mut is_given = initial.atoms.contains(atom) == *value;
            for &writer in
                writers[usize::from(*value)].iter().rev().filter(|&&writer| ancestors[place].contains(writer))
            {
                is_given = true;
                if !restored.contains(writer) {
                    restored.union_with(&ancestors[writer]);
                }
            }
            budget.tick(count / 16 + 2 * (writers[0].len() + writers[1].len()))?;
            let may_undo = |&&other: &&usize| {
                other != place && !ancestors[other].contains(place) && !restored.contains(other)
            };
            let threat = writers[usize::from(!*value)].iter().find(may_undo).copied();
            let cause = match threat {
                Some(other) => format!("{} may come before and make it {}", describe(other), !value),
                None if !is_given => "no step that makes it so is ordered before".to_owned(),
                None => continue,
            };
            let message = format!(
                "{} depends on {} being {value}, but {cause}",
                describe(place),
                model.show_atom(atom)
            );
            return confirm(place, threat, order.get(place).map(|step| step + 1), message, budget);
        }
    }
    let mut unordered = None;
    fluent_orderings(&footprints, budget, &mut |earlier, later, fluent| {
        unordered = unordered.or((!ancestors[later].contains(earlier)).then_some((earlier, later, fluent)));
    })?;
    let Some((earlier, later, fluent)) = unordered else { return Ok(Ok(cost)) };
    let (name, step) = (model.show_fluent(fluent), order.get(later).map(|step| step + 1));
    let message =
        format!("{} and {} both use {name}, and must be ordered", describe(earlier), describe(later));
    confirm(later, None, step, message, budget)
}

/// The places of a linearisation that fails or, if none does, of the one with the worst value. Those that have taken
/// the same steps to the same state are followed once.
fn worst_linearisation(
    model: &Model,
    steps: &[WrittenStep],
    ancestors: &[FixedBitSet],
    budget: &mut Budget,
) -> Result<Vec<usize>, Stop> {
    let (interpreter, count, mut size) = (Interpreter::new(model), steps.len(), 0);
    let maximize = model.metric.as_ref().is_some_and(|metric| metric.maximize);
    let (mut open, mut seen) = (vec![(Vec::new(), interpreter.initial_state())], FxHashSet::default());
    let mut worst = None;
    while let Some((places, state)) = open.pop() {
        let done = FixedBitSet::from_iter(places.iter().copied());
        let rest = || (0..count).filter(|&place| !done.contains(place));
        if places.len() == count {
            let cost = interpreter.measure(&state, count, &number::from_integer(count));
            match cost.zip(interpreter.is_goal(&state, budget)?.then_some(())) {
                Some((cost, ())) => worst = worst.max(Some((if maximize { -cost } else { cost }, places))),
                None => return Ok(places),
            }
            continue;
        }
        budget.tick(count * (1 + count / 64))?;
        for place in rest().filter(|&place| ancestors[place].is_subset(&done)) {
            let (mut longer, mut next) = ([&places[..], &[place]].concat(), state.clone());
            let Ok(change) = interpreter.step(&state, &steps[place], budget)? else {
                longer.extend(rest().filter(|&other| other != place));
                return Ok(longer);
            };
            change.apply(model, &mut next);
            let words = 8 + count + next.atoms.len() + next.values.len();
            budget.tick(50 * words)?;
            let (atoms, values) =
                (BTreeSet::from_iter(next.atoms.clone()), BTreeMap::from_iter(next.values.clone()));
            if seen.insert((BTreeSet::from_iter(longer.clone()), atoms, values)) {
                size += words;
                open.push((longer, next));
            }
        }
        if size > MAX_SEARCH {
            return Err(Stop::Memory);
        }
    }
    Ok(worst.map(|worst| worst.1).unwrap_or_default())
}

/// Visits enough pairs of places that, if each keeps its order, every step finds the fluents as it does now.
pub fn fluent_orderings<'a>(
    footprints: &'a [Footprint],
    budget: &mut Budget,
    visit: &mut impl FnMut(usize, usize, &'a Fluent),
) -> Result<(), Stop> {
    // For each fluent, the last two runs of steps whose accesses commute.
    let mut runs: FxHashMap<&Fluent, (Vec<usize>, Vec<usize>, Access)> = FxHashMap::default();
    for (place, footprint) in footprints.iter().enumerate() {
        for (fluent, access) in &footprint.fluents {
            let (before, last, mode) = runs.entry(fluent).or_insert((Vec::new(), Vec::new(), *access));
            if !mode.commutes_with(*access) {
                (*before, *mode) = (std::mem::take(last), *access);
            }
            budget.tick(10 + before.len())?;
            before.iter().for_each(|&earlier| visit(earlier, place, fluent));
            last.push(place);
        }
    }
    Ok(())
}

/// The steps in one allowed order and, for each place in it and for the goal, the places that must come earlier.
type Linearisation = (Vec<usize>, Vec<FixedBitSet>);

fn linearise(plan: &PartialOrder, budget: &mut Budget) -> Result<Option<Linearisation>, Stop> {
    let count = plan.steps.len();
    budget.reserve(count * count / 8)?;
    let (mut missing, mut successors) = (vec![0; count], vec![Vec::new(); count]);
    for &(earlier, later) in &plan.orderings {
        missing[later] += 1;
        successors[earlier].push(later);
    }
    let mut ready: BTreeSet<_> = (0..count).filter(|&step| missing[step] == 0).collect();
    let (mut by_step, mut order, mut ancestors) = (vec![FixedBitSet::new(); count], Vec::new(), Vec::new());
    while let Some(step) = ready.pop_first() {
        let own = std::mem::take(&mut by_step[step]);
        for &later in &successors[step] {
            budget.tick(10 + count / 64)?;
            by_step[later].union_with(&own);
            by_step[later].grow_and_insert(order.len());
            missing[later] -= 1;
            ready.extend((missing[later] == 0).then_some(later));
        }
        order.push(step);
        ancestors.push(own);
    }
    ancestors.push((0..count).collect());
    Ok((order.len() == count).then_some((order, ancestors)))
}
