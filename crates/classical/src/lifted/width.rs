//! The two measures of best-first width search (Corrêa and Seipp, 2022). Neither needs a join.

use planward_base::{Budget, Stop};
use planward_search::{Advice, Cost, Heuristic, Visit};
use rustc_hash::FxHashSet;

use super::space::LiftedSpace;

/// The number of goal atoms that lack their value.
pub struct GoalCount;

impl Heuristic<LiftedSpace<'_>> for GoalCount {
    fn evaluate(
        &mut self,
        space: &mut LiftedSpace,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        budget.tick(4 * space.goals.len())?;
        Ok(Some(
            space.goals.iter().filter(|&&(atom, value)| space.is_true(visit.state, atom) != value).count()
                as Cost,
        ))
    }
}

/// 1 if a state is the first with its value of the first heuristic to change some atom, else 2.
#[derive(Default)]
pub struct Novelty(FxHashSet<(Cost, u32)>);

impl Heuristic<LiftedSpace<'_>> for Novelty {
    fn evaluate(
        &mut self,
        space: &mut LiftedSpace,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let (changes, known) = (space.changes(visit.state), self.0.len());
        self.0.extend(changes.iter().map(|&atom| (visit.earlier[0], atom)));
        budget.tick(3 * changes.len())?;
        Ok(Some(if self.0.len() > known { 1 } else { 2 }))
    }
}
