//! The forward state space of a ground task.

use planward_base::{Budget, Stop};
use planward_model::{Fluent, GroundAtom, Number};
use planward_search::{Cost, Space, Word};

use crate::axioms::AxiomEvaluator;
use crate::numeric::Results;
use crate::successors::SuccessorGenerator;
use crate::{FactId, OperatorId, Packing, Task};

/// Progression over packed states, which hold the derived variables too, and then the numeric fluents.
#[derive(Clone)]
pub struct Forward<'a> {
    /// The task.
    pub task: &'a Task,
    /// The layout of its states.
    pub packing: Packing,
    start: &'a [FactId],
    goal: &'a [FactId],
    axioms: AxiomEvaluator,
    is_plain: bool,
    /// The state that `facts` belongs to.
    unpacked: Vec<Word>,
    facts: Vec<FactId>,
    fired: Vec<FactId>,
    open: Vec<u32>,
}

impl<'a> Forward<'a> {
    /// The space of `task`.
    pub fn new(task: &'a Task) -> Self {
        Self {
            task,
            packing: Packing::new(task),
            start: &task.initial,
            goal: &task.goal,
            axioms: AxiomEvaluator::new(task),
            is_plain: task.is_plain(),
            unpacked: Vec::new(),
            facts: Vec::new(),
            fired: Vec::new(),
            open: Vec::new(),
        }
    }

    /// The same space with other ends. The numbers start as they do in the task.
    pub fn between(&self, start: &'a [FactId], goal: &'a [FactId]) -> Self {
        Self { start, goal, ..self.clone() }
    }

    /// The fact of each variable in `state`. Heuristics that look at one state in turn unpack it once.
    #[inline]
    pub fn facts(&mut self, state: &[Word]) -> &[FactId] {
        if self.unpacked != state {
            state.clone_into(&mut self.unpacked);
            self.facts.clear();
            self.facts.extend(self.packing.facts(state));
        }
        &self.facts
    }

    /// Whether `operator` can be applied in `state`.
    #[inline]
    pub fn is_applicable(&self, state: &[Word], operator: OperatorId) -> bool {
        self.packing.all_hold(state, &self.task.preconditions[operator]) && self.has_results(state, operator)
    }

    #[inline]
    fn has_results(&self, state: &[Word], operator: OperatorId) -> bool {
        let numbers = &self.task.numbers;
        self.is_plain
            || !numbers.may_fail(operator)
            || numbers.results(&self.packing, state, operator, &mut Results::new()).is_some()
    }

    /// The words of the numeric fluents in `state`.
    #[inline]
    pub fn values<'b>(&self, state: &'b [Word]) -> &'b [Word] {
        self.task.numbers.values(&self.packing, state)
    }

    /// Lets the fluents change at these `rates` for some `time`, and says whether they can.
    pub fn flow(&mut self, state: &mut [Word], rates: &[(u32, Number)], time: &Number) -> bool {
        let Some(results) = self.task.numbers.flow(self.values(state), rates, time) else { return false };
        self.task.numbers.write(&self.packing, state, &results);
        self.axioms.evaluate(self.task, &self.packing, state);
        true
    }

    /// The state with the atoms that `holds` and the fluents that `value` gives. It must be reachable, in a task that
    /// [keeps everything](crate::normal::Normal::whole).
    pub fn state_of(
        &mut self,
        holds: impl Fn(&GroundAtom) -> bool,
        value: impl Fn(&Fluent) -> Option<Number>,
    ) -> Vec<Word> {
        let (task, mut state) = (self.task, self.initial_state());
        for variable in
            task.variables().filter(|&variable| task.facts(variable).any(|fact| task.is_atom(fact)))
        {
            let fact = task.facts(variable).find(|&fact| task.atom(fact).is_none_or(|atom| holds(&atom)));
            fact.into_iter().for_each(|fact| self.packing.set(&mut state, fact));
        }
        let named = task
            .numbers
            .names
            .iter()
            .zip(0..)
            .filter_map(|(name, fluent)| Some((fluent, task.numbers.word(value(name.as_ref()?)), false)));
        task.numbers.write(&self.packing, &mut state, &named.collect());
        self.axioms.evaluate(task, &self.packing, &mut state);
        state
    }

    /// The initial state.
    pub fn initial_state(&mut self) -> Vec<Word> {
        self.pack(self.start)
    }

    /// The state that has these facts, the derived ones that follow, and the initial numbers.
    pub fn pack(&mut self, facts: &[FactId]) -> Vec<Word> {
        let mut state = vec![0; self.packing.width()];
        state.extend(&self.task.numbers.initial);
        facts.iter().for_each(|&fact| self.packing.set(&mut state, fact));
        self.axioms.evaluate(self.task, &self.packing, &mut state);
        state
    }
}

impl Space for Forward<'_> {
    #[inline]
    fn width(&self) -> usize {
        self.packing.width() + self.task.numbers.len()
    }

    fn initial(&mut self, state: &mut [Word], _: &mut Budget) -> Result<(), Stop> {
        state.copy_from_slice(&self.initial_state());
        Ok(())
    }

    #[inline]
    fn is_goal(&mut self, state: &[Word], _: &mut Budget) -> Result<bool, Stop> {
        Ok(self.packing.all_hold(state, self.goal))
    }

    #[inline]
    fn steps(
        &mut self,
        state: &[Word],
        steps: &mut Vec<OperatorId>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        // Built on first use: a search that follows preferred operators to the goal never needs it.
        let generator = match self.task.successors.get() {
            Some(generator) => generator,
            None => {
                let generator = SuccessorGenerator::new(self.task, budget)?;
                self.task.successors.get_or_init(|| generator)
            }
        };
        let first = steps.len();
        budget.tick(generator.applicable(self.task, &self.packing, state, &mut self.open, steps))?;
        if self.task.numbers.can_fail() {
            budget.tick(20 * (steps.len() - first))?;
            steps.extract_if(first.., |&mut operator| !self.has_results(state, operator)).for_each(drop);
        }
        Ok(())
    }

    #[inline]
    fn allows(&mut self, state: &[Word], operator: OperatorId, _: &mut Budget) -> Result<bool, Stop> {
        Ok(self.is_applicable(state, operator))
    }

    #[inline]
    fn apply(&mut self, state: &mut [Word], operator: OperatorId, budget: &mut Budget) -> Result<(), Stop> {
        let (task, packing) = (self.task, &self.packing);
        let effects = &task.effects[operator];
        if self.is_plain {
            effects.iter().for_each(|&fact| packing.set(state, fact));
            return budget.tick(2 + effects.len());
        }
        let conditional = &task.conditional_effects[operator];
        let firing =
            conditional.iter().filter(|effect| packing.all_hold(state, &task.conditions[effect.condition]));
        self.fired.clear();
        self.fired.extend(firing.map(|effect| effect.fact));
        if !task.numbers.is_empty() {
            let mut results = Results::new();
            // A value can only fail here by growing too long, which the task notes.
            let work = task.numbers.results(packing, state, operator, &mut results).ok_or(Stop::Memory)?;
            budget.tick(work + task.numbers.write(packing, state, &results))?;
        }
        effects.iter().chain(&self.fired).for_each(|&fact| packing.set(state, fact));
        budget.tick(2 + effects.len() + 2 * conditional.len() + self.axioms.evaluate(task, packing, state))
    }

    #[inline]
    fn cost(&self, operator: OperatorId) -> Cost {
        self.task.costs[operator]
    }
}
