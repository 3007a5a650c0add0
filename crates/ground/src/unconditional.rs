//! Compiles conditional effects away: an operator becomes one copy for each case of its effects' conditions. Plans
//! keep their length and cost, but the task may grow exponentially (Nebel, 2000), so there is a limit.

use planward_base::{Budget, Stop};

use crate::{FactId, Task};

impl Task {
    /// The task with the same variables and only plain effects, unless that takes `extra` more operators. The
    /// task must have no derived variables.
    pub fn without_conditional_effects(
        &self,
        extra: usize,
        budget: &mut Budget,
    ) -> Result<Option<Task>, Stop> {
        let mut plain = self.without_operators();
        let mut room = self.operator_count() + extra;
        for operator in self.operators() {
            let mut cases = vec![self.preconditions[operator].to_vec()];
            while let Some(needs) = cases.pop() {
                budget.tick(30 + 10 * self.conditional_effects[operator].len())?;
                let known = |fact: FactId| self.fact_in(&needs, self.variable_of[fact]);
                let may_fire = self.all_effects(operator).filter(|(_, condition)| {
                    condition.iter().all(|&fact| known(fact).is_none_or(|other| other == fact))
                });
                if let Some(&open) =
                    may_fire.clone().flat_map(|(_, condition)| condition).find(|&&fact| known(fact).is_none())
                {
                    for fact in self.facts(self.variable_of[open]) {
                        let mut case = [&needs[..], &[fact]].concat();
                        case.sort_unstable();
                        cases.push(case);
                    }
                    continue;
                }
                let Some(left) = room.checked_sub(1) else { return Ok(None) };
                room = left;
                // The last effect on a variable wins.
                let mut effects: Vec<_> = may_fire.map(|(fact, _)| fact).collect();
                effects.reverse();
                effects.sort_by_key(|&fact| self.variable_of[fact]);
                effects.dedup_by_key(|fact| self.variable_of[*fact]);
                effects.retain(|fact| !needs.contains(fact));
                if !effects.is_empty() {
                    plain.add_plain_operator(&needs, &effects, self.costs[operator], self.origins[operator]);
                }
            }
        }
        Ok(Some(plain))
    }
}
