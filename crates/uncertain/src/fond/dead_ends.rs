//! Partial states from which no policy reaches the goal, and the choices that they forbid.

use planward_base::{Budget, Jagged, Stop};
use planward_ground::{FactId, Task};
use planward_heuristics::Possibilities;

use crate::Branching;

pub struct DeadEnds<'a> {
    branching: &'a Branching<'a>,
    pub all: Vec<Vec<FactId>>,
    /// For each choice, the partial states in which one of its outcomes is a dead end.
    forbidden: Vec<Vec<Vec<FactId>>>,
    achievers: Jagged<planward_ground::OperatorId>,
}

impl<'a> DeadEnds<'a> {
    pub fn new(branching: &'a Branching) -> Self {
        let task = branching.task();
        let effects = task
            .operators()
            .flat_map(|operator| task.all_effects(operator).map(move |effect| (effect.0.index(), operator)));
        Self {
            branching,
            all: Vec::new(),
            forbidden: vec![Vec::new(); branching.actions.len()],
            achievers: Jagged::group(task.fact_count(), effects),
        }
    }

    /// Whether a state, given by all its facts, is a known dead end.
    pub fn contains(&self, state: &[FactId]) -> bool {
        let task = self.branching.task();
        self.all.iter().any(|dead| dead.iter().all(|&fact| state[task.variable_of[fact]] == fact))
    }

    /// Adds a dead end, which `choice` leads to from states with the facts `before`.
    pub fn add(
        &mut self,
        dead: Vec<FactId>,
        cause: Option<(u32, Vec<FactId>)>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let (branching, task) = (self.branching, self.branching.task());
        let mut operators: Vec<_> = dead.iter().flat_map(|&fact| &self.achievers[fact]).copied().collect();
        operators.sort_unstable();
        operators.dedup();
        budget.tick(operators.len() * (20 + 5 * dead.len()))?;
        let regressed = operators
            .into_iter()
            .filter(|&operator| task.conditional_effects[operator].is_empty())
            .filter_map(|operator| {
                let mut before = Vec::new();
                for &fact in &dead {
                    match task.fact_in(&task.effects[operator], task.variable_of[fact]) {
                        Some(effect) if effect != fact => return None,
                        effect => before.extend(effect.is_none().then_some(fact)),
                    }
                }
                Some((branching.choice_of[operator]?, before))
            });
        for (choice, mut before) in regressed.chain(cause) {
            let (needs, known) =
                (&task.preconditions[branching.outcomes[choice][0]], &mut self.forbidden[choice as usize]);
            if before
                .iter()
                .all(|&fact| task.fact_in(needs, task.variable_of[fact]).is_none_or(|need| need == fact))
            {
                before.retain(|fact| !needs.contains(fact));
                budget.tick(10 * known.len())?;
                let covers = |one: &[FactId], other: &[FactId]| {
                    one.iter().all(|fact| other.binary_search(fact).is_ok())
                };
                if !known.iter().any(|other| covers(other, &before)) {
                    known.retain(|other| !covers(&before, other));
                    known.push(before);
                }
            }
        }
        self.all.push(dead);
        Ok(())
    }

    /// The determinised task without the forbidden choices. Its relaxation knows of them too.
    pub fn task(&self, budget: &mut Budget) -> Result<Task, Stop> {
        let never = [Vec::new()];
        let forbidden = |operator: planward_ground::OperatorId| {
            self.branching.choice_of[operator]
                .map_or(&never[..], |choice: u32| &self.forbidden[choice as usize])
                .iter()
                .map(Vec::as_slice)
        };
        self.branching.task().forbidding(forbidden, budget)
    }
}

/// A minimal part of `state` from which the relaxed `task` cannot reach the goal, if it cannot from the whole.
pub fn generalise(
    task: &Task,
    estimator: &mut Possibilities,
    state: &[FactId],
    budget: &mut Budget,
) -> Result<Option<Vec<FactId>>, Stop> {
    let (basic, derived): (Vec<_>, Vec<_>) =
        task.variables().partition(|&variable| task.layers[variable].is_none());
    let mut facts: Vec<_> = derived
        .iter()
        .flat_map(|&variable| task.facts(variable).skip(1))
        .chain(basic.iter().map(|&variable| state[variable]))
        .collect();
    if estimator.estimate(&facts, &[], budget)?.is_some() {
        return Ok(None);
    }
    // Halving finds the few variables that matter with few explorations. Large variables are tried first.
    let (mut basic, mut kept) = (basic, Vec::new());
    basic.sort_by_key(|&variable| std::cmp::Reverse(task.range(variable).len()));
    let mut open = vec![&basic[..]];
    while let Some(part) = open.pop() {
        let size = facts.len();
        facts.extend(
            part.iter()
                .flat_map(|&variable| task.facts(variable).filter(move |&fact| fact != state[variable])),
        );
        if estimator.estimate(&facts, &[], budget)?.is_some() {
            facts.truncate(size);
            match part {
                [variable] => kept.push(state[*variable]),
                _ => open.extend([&part[part.len() / 2..], &part[..part.len() / 2]]),
            }
        }
    }
    kept.sort_unstable();
    Ok(Some(kept))
}
