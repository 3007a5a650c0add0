//! What the shape of a graph says, whatever its probabilities: which states are lost, and its end components.

use planward_base::{Budget, Jagged, Stop, components};

use super::graph::{Graph, Kind};

impl Graph {
    /// Gives the value minus infinity to the states from which no policy surely ends. A tip may still end well.
    pub fn mark_lost(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let (predecessors, mut has_changed) = (self.predecessors(), true);
        while std::mem::take(&mut has_changed) {
            budget.tick(8 * self.outcomes.items().len() + 4 * self.kinds.len())?;
            let is_safe: Vec<_> = self
                .outcomes
                .iter()
                .map(|outcomes| {
                    outcomes.iter().all(|outcome| self.values[outcome.0 as usize] > f64::NEG_INFINITY)
                })
                .collect();
            let mut ends: Vec<_> = self
                .kinds
                .iter()
                .zip(&self.values)
                .map(|(&kind, &value)| kind != Kind::Inner && value > f64::NEG_INFINITY)
                .collect();
            (0..is_safe.len())
                .filter(|&choice| self.leaks[choice] && is_safe[choice])
                .for_each(|choice| ends[self.owners[choice] as usize] = true);
            let mut open: Vec<_> = (0..ends.len()).filter(|&state| ends[state]).collect();
            while let Some(state) = open.pop() {
                let owners = predecessors[state]
                    .iter()
                    .filter(|&&choice| is_safe[choice as usize])
                    .map(|&choice| self.owners[choice as usize] as usize);
                open.extend(owners.filter(|&owner| !std::mem::replace(&mut ends[owner], true)));
            }
            for state in (0..ends.len()).filter(|&state| !ends[state]) {
                has_changed |= self.values[state] > f64::NEG_INFINITY;
                (self.values[state], self.kinds[state]) = (f64::NEG_INFINITY, Kind::Terminal);
            }
        }
        Ok(())
    }

    /// The maximal end components among the choices whose reward `is_allowed`: sets of states in which a policy can
    /// stay for ever and get anywhere. Gives a number for each state, and for each choice whether it stays in one.
    pub fn end_components(
        &self,
        is_allowed: impl Fn(f64) -> bool,
        budget: &mut Budget,
    ) -> Result<(Vec<u32>, Vec<bool>), Stop> {
        let is_inner = |state: u32| self.kinds[state as usize] == Kind::Inner;
        let may_stay = |choice: usize| {
            !self.leaks[choice]
                && is_allowed(self.rewards[choice])
                && is_inner(self.owners[choice])
                && self.outcomes[choice].iter().all(|outcome| is_inner(outcome.0))
        };
        let mut stays: Vec<_> = (0..self.owners.len()).map(may_stay).collect();
        let mut candidates: Vec<_> = (0..stays.len()).filter(|&choice| stays[choice]).collect();
        loop {
            budget.tick(10 * self.kinds.len() + 30 * candidates.len())?;
            let edges = candidates.iter().flat_map(|&choice| {
                self.outcomes[choice].iter().map(move |outcome| (self.owners[choice] as usize, outcome.0))
            });
            let (component, before) = (components(&Jagged::group(self.kinds.len(), edges)), candidates.len());
            candidates.retain(|&choice| {
                stays[choice] = self.outcomes[choice]
                    .iter()
                    .all(|outcome| component[outcome.0 as usize] == component[self.owners[choice] as usize]);
                stays[choice]
            });
            if candidates.len() == before {
                return Ok((component, stays));
            }
        }
    }
}
