//! The order of variables in the decision diagrams: those that act on each other go close together (Kissmann and
//! Edelkamp, 2011).

use fastrand::Rng;
use planward_base::{Budget, Jagged, Stop};
use planward_ground::{Task, VariableId};
use rustc_hash::FxHashSet;

const RESTARTS: usize = 8;
const TICKS_PER_RESTART: u64 = 1_000_000;

/// The variables that are not derived, in an order that keeps the squared lengths of causal arcs small.
pub fn order(task: &Task, budget: &mut Budget) -> Result<Vec<VariableId>, Stop> {
    let mut arcs = FxHashSet::default();
    for operator in task.operators() {
        for (effect, condition) in task.all_effects(operator) {
            let related = task.preconditions[operator].iter().chain(&task.effects[operator]).chain(condition);
            budget.tick(4 * related.clone().count())?;
            let others = related.filter(|&&fact| !task.is_derived(fact)).map(|&fact| task.variable_of[fact]);
            let own = task.variable_of[effect];
            arcs.extend(
                others
                    .filter(|&other| other != own)
                    .flat_map(|other| [(own.index(), other), (other.index(), own)]),
            );
        }
    }
    let neighbours = Jagged::group(task.variable_count(), arcs.iter().copied());
    let mut order: Vec<_> = task.variables().filter(|&variable| task.layers[variable].is_none()).collect();
    let (mut random, mut best) = (Rng::with_seed(0), (i64::MAX, order.clone()));
    let mut place = vec![0i64; task.variable_count()];
    for _ in 0..if order.len() > 2 { RESTARTS } else { 0 } {
        order.iter().zip(0..).for_each(|(&variable, at)| place[variable] = at);
        let strain = |place: &[i64], variable: VariableId| {
            neighbours[variable].iter().map(|&other| (place[variable] - place[other]).pow(2)).sum::<i64>()
        };
        let end = budget.spent() + TICKS_PER_RESTART;
        for _ in 0..20 * order.len() * order.len() {
            let (left, right) = (order[random.usize(..order.len())], order[random.usize(..order.len())]);
            budget.tick(10 + neighbours[left].len() + neighbours[right].len())?;
            let before = strain(&place, left) + strain(&place, right);
            place.swap(left.index(), right.index());
            if strain(&place, left) + strain(&place, right) > before {
                place.swap(left.index(), right.index());
            }
            if budget.spent() > end {
                break;
            }
        }
        order.sort_by_key(|&variable| place[variable]);
        best = best.min((order.iter().map(|&variable| strain(&place, variable)).sum(), order.clone()));
        random.shuffle(&mut order);
    }
    Ok(best.1)
}
