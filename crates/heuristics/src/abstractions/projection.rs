//! The projection of a task onto some of its variables. States with two facts that h² excludes are left out.

use planward_base::{Budget, Interner, Jagged, Stop, bits};
use planward_ground::{FactId, VariableId};

use super::abstraction::{Abstraction, Lookup};
use super::view::View;

const ANY: u32 = u32::MAX;

/// The number of states of the projection onto `pattern`.
pub fn state_count(view: &View, pattern: &[VariableId]) -> usize {
    pattern.iter().fold(1, |count, &variable| count.saturating_mul(view.task.range(variable).len()))
}

/// The projection onto `pattern`, unless it has more than `limit` transitions.
pub fn project(
    view: &View,
    pattern: &[VariableId],
    limit: usize,
    budget: &mut Budget,
) -> Result<Option<Abstraction>, Stop> {
    let task = view.task;
    let sizes: Vec<_> = pattern.iter().map(|&variable| task.range(variable).len() as u32).collect();
    let factors: Vec<_> =
        sizes.iter().scan(1, |product, size| Some(std::mem::replace(product, *product * size))).collect();
    let value_in = |facts: &[FactId], variable| {
        task.fact_in(facts, variable).map_or(ANY, |fact| task.value(fact) as u32)
    };
    // Fills `states` with all that have the given values.
    let matching = |values: &[u32], states: &mut Vec<u32>| {
        states.clear();
        states.push(
            values
                .iter()
                .zip(&factors)
                .filter(|(value, _)| **value != ANY)
                .map(|(value, factor)| value * factor)
                .sum(),
        );
        for place in (0..pattern.len()).filter(|&place| values[place] == ANY) {
            let known = states.len();
            states.resize(known * sizes[place] as usize, 0);
            (known..states.len()).for_each(|index| states[index] = states[index - known] + factors[place]);
        }
    };
    let is_possible = possible_states(view, pattern, budget)?;

    // A label is the values before and after.
    let (mut keys, mut key, mut members) = (Interner::default(), vec![ANY; 2 * pattern.len()], Vec::new());
    for (own, &variable) in pattern.iter().enumerate() {
        budget.tick((8 + 4 * pattern.len()) * view.changers[variable].len())?;
        for &operator in &view.changers[variable] {
            for (place, &variable) in pattern.iter().enumerate() {
                key[place] = value_in(&view.preconditions[operator], variable);
                key[pattern.len() + place] = value_in(&view.effects[operator], variable);
            }
            if key[pattern.len()..][..own].iter().all(|&value| value == ANY) {
                members.push((keys.intern(&key).0, operator));
            }
        }
    }
    let (mut transitions, mut loops, mut states) = (Vec::new(), vec![false; keys.rows().len()], Vec::new());
    for (label, key) in keys.rows().iter().enumerate() {
        let (before, after) = key.split_at(pattern.len());
        matching(before, &mut states);
        budget.tick(20 + 4 * states.len())?;
        let changed = (0..pattern.len()).filter(|&place| after[place] != ANY);
        let shift = changed.clone().fold(0, |shift: u32, place| {
            shift.wrapping_add(
                after[place]
                    .wrapping_sub(if before[place] == ANY { 0 } else { before[place] })
                    .wrapping_mul(factors[place]),
            )
        });
        let overwritten: Vec<_> = changed.filter(|&place| before[place] == ANY).collect();
        for &source in states.iter().filter(|&&source| is_possible[source as usize]) {
            let old: u32 = overwritten
                .iter()
                .map(|&place| source / factors[place] % sizes[place] * factors[place])
                .sum();
            let target = (source - old).wrapping_add(shift);
            if target == source {
                loops[label] = true;
            } else if is_possible[target as usize] {
                transitions.push((target, (source, label as u32)));
            }
        }
        if transitions.len() > limit {
            return Ok(None);
        }
    }
    matching(
        &pattern.iter().map(|&variable| value_in(&view.goal, variable)).collect::<Vec<_>>(),
        &mut states,
    );
    states.retain(|&goal| is_possible[goal as usize]);
    let offset = pattern.iter().zip(&factors).fold(0, |sum: u32, (&variable, &factor)| {
        sum.wrapping_add((task.range(variable).start as u32).wrapping_mul(factor))
    });
    Ok(Some(Abstraction {
        lookup: Lookup::Pattern { factors: pattern.iter().copied().zip(factors).collect(), offset },
        goals: states,
        incoming: Jagged::group(
            is_possible.len(),
            transitions.iter().map(|&(target, edge)| (target as usize, edge)),
        ),
        labels: Jagged::group(loops.len(), members.iter().copied()),
        loops,
    }))
}

fn possible_states(view: &View, pattern: &[VariableId], budget: &mut Budget) -> Result<Vec<bool>, Stop> {
    budget.tick(200 + 2 * pattern.len() * state_count(view, pattern))?;
    let Some(pairs) = view.pairs else { return Ok(vec![true; state_count(view, pattern)]) };
    let mut possible = vec![true];
    for (place, &variable) in pattern.iter().enumerate() {
        let earlier = std::mem::take(&mut possible);
        for fact in view.task.facts(variable) {
            let (start, mut run) = (possible.len(), 1);
            possible.extend(&earlier);
            for range in pattern[..place].iter().map(|&other| view.task.range(other)) {
                let runs = possible[start..].chunks_mut(run).zip(range.clone().cycle());
                runs.filter(|(_, other)| !bits::contains(pairs.partners(fact), *other))
                    .for_each(|(run, _)| run.fill(false));
                run *= range.len();
            }
        }
    }
    Ok(possible)
}
