//! Heuristics that only look at the goal.

use planward_base::{Budget, Stop};
use planward_ground::{Forward, Task};
use planward_search::{Advice, Cost, Heuristic, Space, Visit};

/// Zero in a goal, and the cost of the cheapest operator elsewhere. Admissible.
pub struct Blind(Cost);

impl Blind {
    /// The heuristic for `task`.
    pub fn new(task: &Task) -> Self {
        Self(task.cheapest_cost())
    }
}

impl<S: Space> Heuristic<S> for Blind {
    fn evaluate(
        &mut self,
        space: &mut S,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        Ok(Some(if space.is_goal(visit.state, budget)? { 0 } else { self.0 }))
    }
}

/// The number of goal facts that do not hold. Not admissible: one operator may achieve several.
pub struct GoalCount;

impl Heuristic<Forward<'_>> for GoalCount {
    fn evaluate(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        budget.tick(space.task.goal.len())?;
        Ok(Some(
            space.task.goal.iter().filter(|&&fact| !space.packing.holds(visit.state, fact)).count() as Cost
        ))
    }
}
