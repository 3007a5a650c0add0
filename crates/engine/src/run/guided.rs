//! Searches with a user's heuristic, which sees whole states in the model's terms.

use indexmap::IndexSet;
use planward_base::Stop;
use planward_model::{Feature, FunctionId};
use planward_search::{
    Advice, BestFirst, Cost, Evaluation, Heuristic, Measure, Queue, Settings, Space, Step, Visit, Word,
};
use rustc_hash::FxBuildHasher;

use super::Run;
use crate::{Budget, Estimate, Method, Number, Reason, Simulator, State, Status, number};

/// Costs and estimates are counted in these parts.
const PARTS: f64 = 1e6;

struct Interpreted<'a> {
    simulator: &'a Simulator<'a>,
    states: IndexSet<State, FxBuildHasher>,
    /// Each step is the place of an action, with what it cost in some state.
    steps: IndexSet<(u32, Cost), FxBuildHasher>,
    /// A running total of costs is left out of the states.
    total: Option<FunctionId>,
}

impl Interpreted<'_> {
    fn follow(&self, state: &[Word], place: u32, budget: &mut Budget) -> Result<Option<(State, Cost)>, Stop> {
        let (Simulator { interpreter, actions, problem, .. }, before) =
            (self.simulator, &self.states[state[0] as usize]);
        let Some(change) = interpreter.change(&before.0, &actions[place as usize], budget)? else {
            return Ok(None);
        };
        budget.tick(20 * before.0.atoms.len())?;
        let mut after = self.simulator.problem.after(before, &change);
        let measure =
            |state: &State, length| interpreter.measure(&state.0, length, &number::from_integer(length));
        let rise = measure(&after, 1)
            .zip(measure(before, 0))
            .map_or(Number::default(), |(after, before)| after - before);
        let sign =
            if problem.model.metric.as_ref().is_some_and(|metric| metric.maximize) { -1.0 } else { 1.0 };
        after.0.values.retain(|fluent, _| Some(fluent.function) != self.total);
        Ok(Some((after, (sign * number::to_f64(&rise) * PARTS) as Cost)))
    }
}

impl Space for Interpreted<'_> {
    fn width(&self) -> usize {
        1
    }

    fn initial(&mut self, state: &mut [Word], _: &mut Budget) -> Result<(), Stop> {
        state[0] = self.states.insert_full(self.simulator.initial_state()).0 as Word;
        Ok(())
    }

    fn is_goal(&mut self, state: &[Word], budget: &mut Budget) -> Result<bool, Stop> {
        self.simulator.interpreter.is_goal(&self.states[state[0] as usize].0, budget)
    }

    fn steps(&mut self, state: &[Word], steps: &mut Vec<Step>, budget: &mut Budget) -> Result<(), Stop> {
        for place in self.simulator.applicable_places(&self.states[state[0] as usize], budget)? {
            let cost = self.follow(state, place, budget)?.map(|(_, cost)| cost);
            steps.extend(cost.map(|cost| Step::new(self.steps.insert_full((place, cost)).0)));
        }
        Ok(())
    }

    fn allows(&mut self, state: &[Word], step: Step, budget: &mut Budget) -> Result<bool, Stop> {
        Ok(self.follow(state, self.steps[step.index()].0, budget)?.is_some())
    }

    fn apply(&mut self, state: &mut [Word], step: Step, budget: &mut Budget) -> Result<(), Stop> {
        if let Some((after, _)) = self.follow(state, self.steps[step.index()].0, budget)? {
            state[0] = self.states.insert_full(after).0 as Word;
        }
        Ok(())
    }

    fn cost(&self, step: Step) -> Cost {
        self.steps[step.index()].1
    }
}

impl Heuristic<Interpreted<'_>> for &Estimate {
    fn evaluate(
        &mut self,
        space: &mut Interpreted,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        // Nothing is known of how long it takes.
        budget.poll()?;
        Ok(self.0(&space.states[visit.state[0] as usize])
            .filter(|value| value.is_finite())
            .map(|value| (value * PARTS) as Cost))
    }
}

impl Run<'_> {
    pub(super) fn solve_guided(&mut self, estimate: &Estimate, budget: &mut Budget) -> Result<Status, Stop> {
        let (model, options) = (&self.problem.model, self.options);
        let simulator = match self.problem.simulator(budget) {
            Ok(simulator) => simulator,
            Err(error) => return Ok(self.fail(error)),
        };
        let is_total = |&function: &FunctionId| {
            model.functions[function].name.eq_ignore_ascii_case("total-cost")
                && model.features.first_use(Feature::StateDependentCosts).is_none()
        };
        let space = Interpreted {
            simulator: &simulator,
            states: Default::default(),
            steps: Default::default(),
            total: FunctionId::all(model.functions.len()).find(is_total),
        };
        let is_astar = options.implied_method() == Some(Method::AStar);
        let settings = Settings {
            evaluation: if options.lazy { Evaluation::Lazy } else { Evaluation::Eager },
            queues: vec![if is_astar {
                Queue::weighted(0, options.fraction())
            } else {
                Queue::by(&[Measure::Heuristic(0)])
            }],
            reopen: is_astar,
            late_goal_test: is_astar && !options.lazy,
            seed: options.seed,
            ..Settings::default()
        };
        let mut search = BestFirst::new(space, vec![Box::new(estimate)], settings);
        budget.phase("searching");
        let status = search.run(u64::MAX, budget);
        self.count(search.statistics());
        let planward_search::Status::Found(path) = status? else {
            return Ok(Status::Unknown(Reason::GaveUp));
        };
        let steps = path
            .iter()
            .map(|step| model.write_step(&simulator.actions[search.space().steps[step.index()].0 as usize]));
        Ok(self.publish(steps.collect(), budget)?.map_or(self.outcome.status, |_| Status::Solved))
    }
}
