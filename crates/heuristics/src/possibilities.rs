//! h-add from any set of facts, in which a variable may have several.

use planward_base::{Budget, Stop};
use planward_ground::FactId;
use planward_search::Cost;

use crate::Relaxation;
use crate::exploration::{Exploration, UNREACHED};

/// Estimates partial states and beliefs. If it finds the goal out of reach, so it is from every state among the facts.
pub struct Possibilities<'a>(Exploration<'a>);

impl<'a> Possibilities<'a> {
    /// The estimator on `graph`, the relaxation of a task without numbers.
    pub fn new(graph: &'a Relaxation) -> Self {
        Self(Exploration::new(graph))
    }

    /// After an estimate that found the goal out of reach: facts that were not reached, such that it is out of reach from
    /// every state without them (Steinmetz and Hoffmann, 2017). Each way to such a fact needs another of them.
    pub fn obstacles(&self, budget: &mut Budget) -> Result<Vec<FactId>, Stop> {
        let (graph, is_missing) = (self.0.graph, |node: &&u32| self.0.cost(**node) == UNREACHED);
        // What many conjunctions need blocks many ways at once.
        let pick = |nodes: &[u32]| {
            nodes.iter().filter(is_missing).copied().max_by_key(|&node| graph.triggers[node].len())
        };
        let (mut found, mut is_found, mut next) =
            (Vec::from_iter(pick(&graph.goals)), vec![false; graph.facts()], 0);
        found.iter().for_each(|&node| is_found[node as usize] = true);
        while let Some(&node) = found.get(next) {
            next += 1;
            budget.tick(5 + 8 * graph.achievers[node].len())?;
            for needs in graph.achievers[node].iter().map(|&edge| graph.needs(edge)) {
                if !needs.iter().any(|&need| is_found[need as usize])
                    && let Some(need) = pick(needs)
                {
                    is_found[need as usize] = true;
                    found.push(need);
                }
            }
        }
        Ok(found.into_iter().filter_map(|node| graph.fact_of[node as usize]).collect())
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
