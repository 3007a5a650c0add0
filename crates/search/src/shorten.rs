//! Removes redundant actions from a plan (action elimination: Nakhost and Müller, 2010).
//!
//! Leave one action out, and with it every later one that no longer applies. If the goal still holds, they were
//! not needed. Once the state agrees with the old plan's again, the rest is known to work.

use crate::{Space, Step};
use planward_base::{Budget, Stop};

/// The effort is quadratic in the plan's length, so it gets the first of these, or four times what the search has had, but
/// never more than the second.
const TICKS: (u64, u64) = (20_000_000, 200_000_000);

/// A plan that is a subsequence of `plan`.
pub fn shorten(space: &mut impl Space, mut plan: Vec<Step>, budget: &mut Budget) -> Result<Vec<Step>, Stop> {
    budget
        .within((4 * budget.spent()).clamp(TICKS.0, TICKS.1), |budget| eliminate(space, &mut plan, budget))?;
    Ok(plan)
}

fn eliminate(space: &mut impl Space, plan: &mut Vec<Step>, budget: &mut Budget) -> Result<(), Stop> {
    let mut before = vec![0; space.width()];
    space.initial(&mut before, budget)?;
    let (mut with, mut without, mut kept) = (before.clone(), before.clone(), Vec::new());
    let mut first = 0;
    while first < plan.len() {
        with.copy_from_slice(&before);
        without.copy_from_slice(&before);
        kept.clear();
        let mut end = first;
        while end < plan.len() && (end == first || with != without) {
            budget.tick(4)?;
            space.apply(&mut with, plan[end], budget)?;
            if end > first && space.allows(&without, plan[end], budget)? {
                space.apply(&mut without, plan[end], budget)?;
                kept.push(plan[end]);
            }
            end += 1;
        }
        if with == without || space.is_goal(&without, budget)? {
            plan.splice(first..end, kept.iter().copied());
        } else {
            space.apply(&mut before, plan[first], budget)?;
            first += 1;
        }
    }
    Ok(())
}
