//! Replaces a plan's detours by cheapest paths in the domain transition graph of their variable.
//!
//! A move is an operator that takes one variable from one value to another, and does nothing else. A trip is a series
//! of moves between which no other step uses the variable, so only its end matters.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use planward_base::{Budget, Jagged, Stop};
use planward_ground::{FactId, Forward, OperatorId, Task};
use planward_search::{Cost, Space, Word};
use rustc_hash::FxHashMap;

/// The cost of a path, and then its steps.
type Length = (Cost, usize);

/// The facts that a move leaves and reaches.
fn ends(task: &Task, operator: OperatorId) -> Option<(FactId, FactId)> {
    let (&[to], []) = (&task.effects[operator], &task.conditional_effects[operator]) else { return None };
    let from =
        task.preconditions[operator].iter().find(|&&fact| task.variable_of[fact] == task.variable_of[to]);
    from.map(|&from| (from, to))
}

/// The places of the moves of each trip that has several, in the order in which the trips start.
fn trips(task: &Task, plan: &[OperatorId], budget: &mut Budget) -> Result<Vec<Vec<usize>>, Stop> {
    let (mut trips, mut under_way) = (Vec::<Vec<usize>>::new(), vec![None; task.variable_count()]);
    for (place, &operator) in plan.iter().enumerate() {
        let moved = ends(task, operator).map(|(_, to)| task.variable_of[to]);
        let changed =
            task.all_effects(operator).flat_map(|(fact, reads)| reads.iter().copied().chain([fact]));
        for fact in task.preconditions[operator].iter().copied().chain(changed) {
            budget.tick(4)?;
            if moved != Some(task.variable_of[fact]) {
                under_way[task.variable_of[fact]] = None;
            }
        }
        if let Some(variable) = moved {
            let trip = *under_way[variable].get_or_insert_with(|| {
                trips.push(Vec::new());
                trips.len() - 1
            });
            trips[trip].push(place);
        }
    }
    trips.retain(|trip| trip.len() > 1);
    Ok(trips)
}

/// The best way to `end` from `state`, if it is under `bound`. `moves` lists those that leave each fact.
fn route(
    space: &Forward,
    moves: &Jagged<OperatorId>,
    state: &[Word],
    end: FactId,
    mut bound: Length,
    budget: &mut Budget,
) -> Result<Option<Vec<OperatorId>>, Stop> {
    let task = space.task;
    let start = space.packing.fact(state, task.variable_of[end]);
    let mut best = FxHashMap::from_iter([(start, ((0, 0), None))]);
    let mut open = BinaryHeap::from([Reverse(((0, 0), start))]);
    while let Some(Reverse((length, from))) = open.pop().filter(|entry| entry.0.0 < bound) {
        budget.tick(20 + 20 * moves[from].len())?;
        for &operator in moves[from].iter().filter(|_| start != end) {
            let (to, length) =
                (task.effects[operator][0], (task.costs[operator].saturating_add(length.0), length.1 + 1));
            if length < best.get(&to).map_or(bound, |known| known.0.min(bound))
                && task.preconditions[operator]
                    .iter()
                    .all(|&need| need == from || space.packing.holds(state, need))
            {
                best.insert(to, (length, Some((from, operator))));
                open.push(Reverse((length, to)));
                bound = if to == end { length } else { bound };
            }
        }
    }
    Ok(best.get(&end).map(|last| {
        let arrivals = std::iter::successors(last.1, |(from, _)| best[from].1);
        let mut route: Vec<_> = arrivals.map(|(_, operator)| operator).collect();
        route.reverse();
        route
    }))
}

/// A plan that ends in the same state as the valid `plan`, and is neither dearer nor longer. The task must have
/// neither numbers nor derived variables.
pub fn shortcut(
    space: &mut Forward,
    plan: &[OperatorId],
    budget: &mut Budget,
) -> Result<Vec<OperatorId>, Stop> {
    let task = space.task;
    let mut trips = trips(task, plan, budget)?.into_iter().peekable();
    if trips.peek().is_none() {
        return Ok(plan.to_vec());
    }
    budget.tick(4 * task.operator_count())?;
    let departures =
        task.operators().filter_map(|operator| Some((ends(task, operator)?.0.index(), operator)));
    let moves = Jagged::group(task.fact_count(), departures);
    let (mut state, mut is_replaced, mut direct) =
        (space.initial_state(), vec![false; plan.len()], Vec::new());
    for (place, &operator) in plan.iter().enumerate() {
        let first = direct.len();
        if let Some(trip) = trips.next_if(|trip| trip[0] == place) {
            let end = task.effects[plan[trip[trip.len() - 1]]][0];
            let cost = trip.iter().fold(0, |cost, &place| task.costs[plan[place]].saturating_add(cost));
            let route = route(space, &moves, &state, end, (cost, trip.len()), budget)?;
            if let Some(route) = route.filter(|route| route.len() <= trip.len()) {
                trip.iter().for_each(|&place| is_replaced[place] = true);
                direct.extend(route);
            }
        }
        direct.extend((!is_replaced[place]).then_some(operator));
        direct[first..].iter().try_for_each(|&operator| space.apply(&mut state, operator, budget))?;
    }
    Ok(direct)
}
