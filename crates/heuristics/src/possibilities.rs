//! h-add from any set of facts, in which a variable may have several.

use planward_base::{Budget, Stop};
use planward_ground::FactId;
use planward_search::Cost;

use crate::Relaxation;
use crate::exploration::Exploration;

/// Estimates partial states and beliefs. If it finds the goal out of reach, so it is from every state among the facts.
pub struct Possibilities<'a>(Exploration<'a>);

impl<'a> Possibilities<'a> {
    /// The estimator on `graph`, the relaxation of a task without numbers.
    pub fn new(graph: &'a Relaxation) -> Self {
        Self(Exploration::new(graph))
    }

    /// The cost of the goal from `facts`, of which the first cost what `delays` says.
    pub fn estimate(
        &mut self,
        facts: &[FactId],
        delays: &[u32],
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        Ok(self.0.run_with::<true, _>(facts, delays, &mut (), budget)?.then(|| self.0.goal_costs().sum()))
    }
}
