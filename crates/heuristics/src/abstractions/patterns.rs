//! Chooses the variables of projections.
//!
//! Small patterns are listed systematically, and kept if they still give something under the costs that the ones
//! before have left (Seipp, 2019). Large ones grow by adding a variable that makes the abstract plan fail (Rovner,
//! Sievers and Helmert, 2019).

use fastrand::Rng;
use planward_base::{Budget, Interner, Jagged, Stop};
use planward_ground::{OperatorId, VariableId};

use super::abstraction::{Abstraction, DEAD, is_informative};
use super::projection::{project, state_count};
use super::view::View;

const MAX_SYSTEMATIC_STATES: usize = 20_000;
const MAX_TRANSITIONS: usize = 1_000_000;

pub struct Patterns {
    /// For each variable, those that a pattern with it may gain: what its operators need, and goal variables that
    /// share an operator with it.
    neighbours: Jagged<VariableId>,
    /// Smallest first. The first `extended` have had their extensions listed.
    listed: Interner<VariableId>,
    extended: usize,
    is_chosen: Vec<bool>,
    grown: Interner<VariableId>,
}

fn with(pattern: &[VariableId], variable: VariableId) -> Vec<VariableId> {
    let mut larger = [pattern, &[variable]].concat();
    larger.sort_unstable();
    larger
}

impl Patterns {
    pub fn new(view: &View, budget: &mut Budget) -> Result<Self, Stop> {
        let is_goal = |variable| view.task.fact_in(&view.goal, variable).is_some();
        let (mut arcs, mut last_seen) = (Vec::new(), vec![None; view.task.variable_count()]);
        for variable in view.task.variables() {
            for &operator in &view.changers[variable] {
                let (needs, effects) = (&view.preconditions[operator], &view.effects[operator]);
                budget.tick(2 * (needs.len() + effects.len()))?;
                let effects = effects.iter().filter(|&&fact| is_goal(view.variable(fact)));
                for other in needs.iter().chain(effects).map(|&fact| view.variable(fact)) {
                    if other != variable && last_seen[other].replace(variable) != Some(variable) {
                        arcs.push((variable.index(), other));
                        arcs.extend(is_goal(variable).then_some((other.index(), variable)));
                    }
                }
            }
        }
        let mut listed = Interner::default();
        view.goal.iter().for_each(|&goal| _ = listed.intern(&[view.variable(goal)]));
        Ok(Self {
            neighbours: Jagged::group(last_seen.len(), arcs.iter().copied()),
            listed,
            extended: 0,
            is_chosen: Vec::new(),
            grown: Interner::default(),
        })
    }

    /// Lists patterns until there is one with this index, and says whether there is.
    fn list(&mut self, view: &View, index: usize, budget: &mut Budget) -> Result<bool, Stop> {
        while index >= self.listed.rows().len() && self.extended < self.listed.rows().len() {
            let pattern = self.listed.rows()[self.extended].to_vec();
            for &variable in pattern
                .iter()
                .flat_map(|&member| &self.neighbours[member])
                .filter(|variable| !pattern.contains(variable))
            {
                budget.tick(30)?;
                let larger = with(&pattern, variable);
                if state_count(view, &larger) <= MAX_SYSTEMATIC_STATES {
                    self.listed.intern(&larger);
                }
            }
            self.extended += 1;
        }
        self.is_chosen.resize(self.listed.rows().len(), false);
        Ok(index < self.is_chosen.len())
    }

    /// One pass over the listed patterns for about `ticks`, starting from the full costs.
    pub fn select(
        &mut self,
        view: &View,
        ticks: u64,
        found: &mut Vec<Abstraction>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let (mut costs, end) = (view.full_costs.clone(), budget.spent() + ticks);
        let mut index = 0;
        while (budget.spent() < end || index < view.goal.len()) && self.list(view, index, budget)? {
            let pattern = &self.listed.rows()[index];
            budget.tick(20)?;
            if !self.is_chosen[index]
                && pattern
                    .iter()
                    .flat_map(|&variable| &view.changers[variable])
                    .any(|&operator| costs[operator] > 0)
                && let Some(projection) = project(view, pattern, MAX_TRANSITIONS, budget)?
            {
                let distances = projection.distances(&costs, budget)?;
                if is_informative(&distances) {
                    projection.consume(&distances, &mut costs, budget)?;
                    self.is_chosen[index] = true;
                    found.push(projection);
                }
            }
            index += 1;
        }
        Ok(())
    }

    /// Grows a pattern from a random goal, up to this many `transitions`. Gives nothing if it was grown before.
    pub fn grow(
        &mut self,
        view: &View,
        transitions: usize,
        random: &mut Rng,
        budget: &mut Budget,
    ) -> Result<Option<Abstraction>, Stop> {
        let mut candidates: Vec<_> = view.goal.iter().map(|&goal| view.variable(goal)).collect();
        let (mut pattern, mut too_large, mut best) = (Vec::new(), Vec::new(), None);
        while let Some(&variable) = random.choice(&candidates) {
            let larger = with(&pattern, variable);
            let fits = state_count(view, &larger) <= transitions / 2;
            match if fits { project(view, &larger, transitions.min(MAX_TRANSITIONS), budget)? } else { None }
            {
                Some(projection) => (pattern, best) = (larger, Some(projection)),
                None => too_large.push(variable),
            }
            let Some(projection) = best.as_ref().filter(|_| too_large.len() < 3) else { break };
            candidates = flaws(view, projection, &too_large, random, budget)?;
        }
        Ok(best.filter(|_| self.grown.intern(&pattern).1))
    }
}

/// The variables, other than the `ignored`, on which a cheapest abstract plan first fails in the task.
fn flaws(
    view: &View,
    projection: &Abstraction,
    ignored: &[VariableId],
    random: &mut Rng,
    budget: &mut Budget,
) -> Result<Vec<VariableId>, Stop> {
    let mut next = vec![None; projection.incoming.len()];
    let distances = projection
        .distances_with(&view.full_costs, budget, |state, label, _| next[state as usize] = Some(label))?;
    let mut state = view.task.initial.clone();
    let unmet = |facts: &[_], state: &[_]| {
        view.unmet(facts, state)
            .map(|fact| view.variable(fact))
            .filter(|variable| !ignored.contains(variable))
            .collect::<Vec<_>>()
    };
    if distances[projection.lookup.index(&state)] == DEAD {
        return Ok(Vec::new());
    }
    while let Some(label) = next[projection.lookup.index(&state)] {
        let operators = &projection.labels[label];
        budget.tick(30 * operators.len())?;
        let rank = |&operator: &OperatorId| {
            (view.full_costs[operator], unmet(&view.preconditions[operator], &state).len(), random.u32(..))
        };
        let Some(operator) = operators.iter().copied().min_by_key(rank) else { break };
        let flaws = unmet(&view.preconditions[operator], &state);
        if !flaws.is_empty() {
            return Ok(flaws);
        }
        view.apply(operator, &mut state);
    }
    Ok(unmet(&view.goal, &state))
}
