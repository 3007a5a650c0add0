//! The states of a task together with those of its monitors, and short searches among them.
//!
//! A state is the task's words, two bits for each monitor, and two sums of weights that follow from those: of what
//! is lost for good, and of what would be violated if the plan ended here.

use planward_base::{Budget, Stop};
use planward_ground::{FactId, Forward, OperatorId};
use planward_heuristics::RelaxedPlan;
use planward_search::{Advice, BestFirst, Cost, Heuristic, Settings, Space, Statistics, Visit, Word};

use super::observed::{Kind, Observed};

const BROKEN: Word = 3;
const PER_WORD: usize = 32;

/// The weight of what no later step can make good.
pub fn lost(state: &[Word]) -> Cost {
    state[state.len() - 2]
}

/// The weight of what is violated if the plan ends here.
pub fn violated(state: &[Word]) -> Cost {
    state[state.len() - 1]
}

pub struct Product<'a> {
    pub observed: &'a Observed<'a>,
    pub forward: Forward<'a>,
    /// The number of the task's words.
    inner: usize,
    before: Vec<Word>,
    pub initial: Vec<Word>,
}

impl<'a> Product<'a> {
    pub fn new(observed: &'a Observed) -> Self {
        let mut forward = Forward::new(observed.task());
        let mut state = forward.initial_state();
        let product = Self { observed, forward, inner: state.len(), before: Vec::new(), initial: Vec::new() };
        state.resize(state.len() + observed.monitors.len().div_ceil(PER_WORD) + 2, 0);
        let last = state.len() - 1;
        state[last] = (0..observed.groups.len()).map(|group| product.charge(&state, group)[1]).sum();
        (0..observed.monitors.len()).for_each(|monitor| _ = product.update(&mut state, monitor));
        Self { initial: state, ..product }
    }

    fn phase(&self, state: &[Word], monitor: usize) -> Word {
        state[self.inner + monitor / PER_WORD] >> (monitor % PER_WORD * 2) & 3
    }

    pub fn is_broken(&self, state: &[Word], monitor: usize) -> bool {
        self.phase(state, monitor) == BROKEN
    }

    /// Whether the monitor accepts a plan that ends here.
    pub fn accepts(&self, state: &[Word], monitor: usize) -> bool {
        match (self.observed.monitors[monitor].kind, self.phase(state, monitor)) {
            (Kind::AtEnd | Kind::Sometime, phase) => phase == 1,
            (Kind::After, phase) => phase == 0,
            (_, phase) => phase != BROKEN,
        }
    }

    /// What a group adds to the two sums.
    fn charge(&self, state: &[Word], group: usize) -> [Cost; 2] {
        let group = &self.observed.groups[group];
        let is_lost = group.monitors.clone().any(|monitor| self.is_broken(state, monitor));
        [is_lost, group.monitors.clone().any(|monitor| !self.accepts(state, monitor))]
            .map(|counts| Cost::from(counts) * group.weight)
    }

    fn holds(&self, state: &[Word], formula: &[OperatorId]) -> bool {
        formula
            .iter()
            .any(|&probe| self.forward.packing.all_hold(state, &self.forward.task.preconditions[probe]))
    }

    /// Lets a monitor see the state, which it may do twice. Returns the work.
    #[inline]
    fn update(&self, state: &mut [Word], place: usize) -> usize {
        let (monitor, old) = (&self.observed.monitors[place], self.phase(state, place));
        let holds = |side: usize| self.holds(state, &monitor.formulas[side]);
        let new = match (monitor.kind, old) {
            (_, BROKEN) | (Kind::Sometime | Kind::Before, 1) => old,
            (Kind::AtEnd | Kind::Sometime, _) | (Kind::AtMostOnce, 0) => Word::from(holds(0)),
            (Kind::Never | Kind::Before, _) | (Kind::AtMostOnce, 2) if holds(0) => BROKEN,
            (Kind::AtMostOnce, 1) if !holds(0) => 2,
            (Kind::Before, _) => Word::from(holds(1)),
            (Kind::After, _) => Word::from(!holds(1) && (old == 1 || holds(0))),
            _ => old,
        };
        let work = 3 + monitor.formulas[0].len();
        if new == old {
            return work;
        }
        let (before, sums) = (self.charge(state, monitor.group), state.len() - 2);
        state[self.inner + place / PER_WORD] ^= (old ^ new) << (place % PER_WORD * 2);
        for (side, after) in self.charge(state, monitor.group).into_iter().enumerate() {
            state[sums + side] = state[sums + side] - before[side] + after;
        }
        work + 6 * self.observed.groups[monitor.group].monitors.len()
    }

    /// Takes a step, and says whether that changes anything.
    pub fn apply(
        &mut self,
        state: &mut [Word],
        operator: OperatorId,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let (observed, task) = (self.observed, self.forward.task);
        state[..self.inner].clone_into(&mut self.before);
        self.forward.apply(&mut state[..self.inner], operator, budget)?;
        let mut work = 10;
        for variable in task
            .all_effects(operator)
            .map(|(fact, _)| task.variable_of[fact])
            .chain(observed.computed.iter().copied())
        {
            let facts = [&*state, &self.before].map(|state| self.forward.packing.fact(state, variable));
            if facts[0] != facts[1] {
                for &monitor in observed.watchers[0][facts[0]].iter().chain(&observed.watchers[1][facts[1]]) {
                    work += self.update(state, monitor as usize);
                }
            }
            work += 2;
        }
        budget.tick(work).map(|()| self.before != state[..self.inner])
    }

    /// The cost of a step with that of its preferences.
    pub fn price(&self, state: &[Word], operator: OperatorId) -> Cost {
        let tolls = self.observed.tolls[operator].iter().filter(|(_, fails)| self.holds(state, fails));
        self.observed.costs[operator] + tolls.map(|toll| toll.0).sum::<Cost>()
    }

    pub fn allows(&self, state: &[Word], operator: OperatorId) -> bool {
        self.forward.is_applicable(&state[..self.inner], operator)
    }

    pub fn steps(
        &mut self,
        state: &[Word],
        steps: &mut Vec<OperatorId>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        self.forward.steps(&state[..self.inner], steps, budget)?;
        steps.retain(|step| step.index() < self.observed.first_probe);
        Ok(())
    }
}

/// The way from one state to some facts, on which no more than a ceiling is lost.
pub struct Errand<'a, 'b> {
    pub product: &'b mut Product<'a>,
    pub start: &'b [Word],
    pub goal: &'b [FactId],
    pub ceiling: Cost,
    /// Whether the ceiling has ruled out a state.
    pub has_pruned: bool,
}

impl Space for Errand<'_, '_> {
    fn width(&self) -> usize {
        self.start.len()
    }

    fn initial(&mut self, state: &mut [Word], _: &mut Budget) -> Result<(), Stop> {
        state.copy_from_slice(self.start);
        Ok(())
    }

    fn is_goal(&mut self, state: &[Word], _: &mut Budget) -> Result<bool, Stop> {
        Ok(lost(state) <= self.ceiling && self.product.forward.packing.all_hold(state, self.goal))
    }

    fn steps(
        &mut self,
        state: &[Word],
        steps: &mut Vec<OperatorId>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        self.product.steps(state, steps, budget)
    }

    fn allows(&mut self, state: &[Word], step: OperatorId, _: &mut Budget) -> Result<bool, Stop> {
        Ok(self.product.allows(state, step))
    }

    fn apply(&mut self, state: &mut [Word], step: OperatorId, budget: &mut Budget) -> Result<(), Stop> {
        self.product.apply(state, step, budget).map(drop)
    }

    fn cost(&self, _: OperatorId) -> Cost {
        1
    }
}

struct Guide<'a, 'b>(&'b mut RelaxedPlan<'a>);

impl Heuristic<Errand<'_, '_>> for Guide<'_, '_> {
    fn evaluate(
        &mut self,
        errand: &mut Errand,
        visit: &Visit,
        advice: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        if lost(visit.state) > errand.ceiling {
            errand.has_pruned = true;
            return Ok(None);
        }
        let visit = Visit { state: &visit.state[..errand.product.inner], ..*visit };
        self.0.evaluate(&mut errand.product.forward, &visit, advice, budget)
    }
}

impl Errand<'_, '_> {
    /// A greedy search that gives up when it has looked at `patience` states since it last came nearer. Also says
    /// whether the ceiling was in its way.
    pub fn run(
        self,
        guide: &mut RelaxedPlan,
        patience: u64,
        seed: u64,
        work: &mut Statistics,
        budget: &mut Budget,
    ) -> Result<(Option<Vec<OperatorId>>, bool), Stop> {
        budget.tick(300)?;
        guide.aim(self.goal);
        let mut search =
            BestFirst::new(self, vec![Box::new(Guide(guide))], Settings::lazy_greedy(20, Some(seed)));
        let path = search.run_while_nearing(patience, budget, |_, _| Ok(true))?;
        *work += Statistics { initial_h: None, ..search.statistics() };
        Ok((path, search.space().has_pruned))
    }
}
