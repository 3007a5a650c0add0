//! Sets of states from which no policy reaches the goal, and the choices that they forbid.
//!
//! A set is given by the facts that none of its states has. Unlike a partial state, that can say "the spare tyre is
//! anywhere but here".

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Stop};
use planward_ground::{FactId, OperatorId, Task};

use crate::Branching;

/// The weight of a choice stops growing here.
const MAX_WEIGHT: u64 = 200;

/// Sorted facts, none of which is derived.
pub type Absent = Vec<FactId>;

/// The other values of the variables of `facts`.
pub fn others(task: &Task, facts: impl IntoIterator<Item = FactId>) -> impl Iterator<Item = FactId> {
    facts
        .into_iter()
        .filter(|&fact| !task.is_derived(fact))
        .flat_map(|fact| task.facts(task.variable_of[fact]).filter(move |&other| other != fact))
}

/// Whether a state, given by all its facts, is in the set.
pub fn is_among(task: &Task, state: &[FactId], absent: &[FactId]) -> bool {
    absent.iter().all(|&fact| state[task.variable_of[fact]] != fact)
}

pub struct DeadEnds<'a> {
    branching: &'a Branching<'a>,
    pub all: Vec<Absent>,
    /// For each choice, the states in which one of its outcomes is a dead end.
    forbidden: Vec<Vec<Absent>>,
    /// How often each choice has led to a dead end that did not generalise.
    offences: Vec<u64>,
}

impl<'a> DeadEnds<'a> {
    pub fn new(branching: &'a Branching) -> Self {
        let choices = branching.actions.len();
        Self { branching, all: Vec::new(), forbidden: vec![Vec::new(); choices], offences: vec![0; choices] }
    }

    /// Whether a state, given by all its facts, is a known dead end.
    pub fn contains(&self, state: &[FactId]) -> bool {
        self.all.iter().any(|dead| is_among(self.branching.task(), state, dead))
    }

    /// Makes weak plans shy of a choice whose dead ends would otherwise be learnt one state at a time.
    pub fn blame(&mut self, choice: u32) {
        self.offences[choice as usize] += 1;
    }

    /// Forbids `choice` in the states without the facts `absent`.
    pub fn forbid(&mut self, choice: u32, mut absent: Absent, budget: &mut Budget) -> Result<(), Stop> {
        let (task, known) = (self.branching.task(), &mut self.forbidden[choice as usize]);
        let needs = &task.preconditions[self.branching.outcomes[choice][0]];
        budget.tick(10 * known.len() + 4 * absent.len())?;
        if needs.iter().all(|need| absent.binary_search(need).is_err()) {
            absent.retain(|&fact| task.fact_in(needs, task.variable_of[fact]).is_none());
            let covers =
                |one: &[FactId], other: &[FactId]| one.iter().all(|fact| other.binary_search(fact).is_ok());
            if !known.iter().any(|other| covers(other, &absent)) {
                known.retain(|other| !covers(&absent, other));
                known.push(absent);
            }
        }
        Ok(())
    }

    /// Adds a dead end, and forbids every choice where an outcome without conditional effects enters it.
    pub fn add(&mut self, dead: Absent, budget: &mut Budget) -> Result<(), Stop> {
        let task = self.branching.task();
        let (is_absent, is_bound): (FixedBitSet, FixedBitSet) = (
            dead.iter().map(|fact| fact.index()).collect(),
            dead.iter().map(|&fact| task.variable_of[fact].index()).collect(),
        );
        budget.tick(10 * task.operator_count())?;
        for operator in task.operators().filter(|&operator| task.conditional_effects[operator].is_empty()) {
            let (effects, needs) = (&task.effects[operator], &task.preconditions[operator]);
            let is_kept = |fact: FactId| task.fact_in(effects, task.variable_of[fact]).is_none();
            let may_enter = |&effect: &FactId| {
                is_bound.contains(task.variable_of[effect].index())
                    && task
                        .fact_in(needs, task.variable_of[effect])
                        .is_none_or(|need| is_absent.contains(need.index()))
            };
            let mut after = effects.iter().chain(needs.iter().filter(|&&need| is_kept(need)));
            if let Some(choice) = self.branching.choice_of[operator]
                && effects.iter().any(may_enter)
                && after.all(|fact| !is_absent.contains(fact.index()))
            {
                self.forbid(choice, dead.iter().copied().filter(|&fact| is_kept(fact)).collect(), budget)?;
            }
        }
        self.all.push(dead);
        Ok(())
    }

    /// The determinised task without the forbidden choices. Its relaxation knows of them too.
    pub fn task(&self, budget: &mut Budget) -> Result<Task, Stop> {
        let (never, choice_of) = ([Vec::new()], &self.branching.choice_of);
        let forbidden = |operator: OperatorId| {
            choice_of[operator]
                .map_or(&never[..], |choice| &self.forbidden[choice as usize])
                .iter()
                .map(Vec::as_slice)
        };
        let mut task = self.branching.task().forbidding(forbidden, budget)?;
        task.costs = choice_of
            .iter()
            .map(|choice| {
                choice.map_or(1, |choice| (1 + self.offences[choice as usize].pow(2)).min(MAX_WEIGHT))
            })
            .collect();
        Ok(task)
    }
}
