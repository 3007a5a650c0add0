//! Steps through a model without time, exactly and in its own names.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use planward_base::Stop;
use planward_classical::Analysis;
use planward_ground::normal::Normal;
use planward_ground::{Forward, MAX_GROUND_SIZE, reachable_actions};
use planward_model::{Fluent, GroundAction, GroundAtom, Model};
use planward_search::{Advice, Visit};
use planward_validate::Interpreter;
use rustc_hash::FxHashMap;

use crate::request::usage;
use crate::{Budget, Error, Heuristic, Number, Problem, Status, Step, members, number};

/// What is true at one moment. Two states of one problem are equal if their atoms and values are.
#[derive(Clone, Debug)]
pub struct State(pub(crate) planward_validate::State);

impl State {
    pub(crate) fn sorted(&self) -> (Vec<&GroundAtom>, BTreeMap<&Fluent, &Number>) {
        let mut atoms: Vec<_> = self.0.atoms.iter().collect();
        atoms.sort_unstable();
        (atoms, self.0.values.iter().collect())
    }
}

#[doc(hidden)]
impl From<planward_validate::State> for State {
    fn from(state: planward_validate::State) -> Self {
        Self(state)
    }
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        self.0.atoms == other.0.atoms && self.0.values == other.0.values
    }
}

impl Eq for State {}

impl std::hash::Hash for State {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.sorted().hash(hasher);
    }
}

type EstimateFunction = dyn Fn(&State) -> Option<f64> + Send + Sync;

/// A user's heuristic. Search passes over a state without a finite estimate.
#[derive(Clone)]
pub struct Estimate(pub(crate) Arc<EstimateFunction>);

impl Estimate {
    /// Wraps a function.
    pub fn new(function: impl Fn(&State) -> Option<f64> + Send + Sync + 'static) -> Self {
        Self(Arc::new(function))
    }
}

impl fmt::Debug for Estimate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Estimate")
    }
}

/// The state space of a problem, for use by hand. It runs on the validator's interpreter.
pub struct Simulator<'a> {
    pub(crate) problem: &'a Problem,
    pub(crate) interpreter: Interpreter<'a>,
    pub(crate) actions: Vec<GroundAction>,
    /// The places of the actions, each under one changing atom that it needs, if there is one.
    watchers: FxHashMap<Option<GroundAtom>, Vec<u32>>,
    /// The ground task for the heuristics, or `None` if it has no plan.
    analysis: planward_base::Lazy<Option<Analysis>>,
}

impl Problem {
    /// What each step of a valid sequence adds to the metric.
    #[doc(hidden)]
    pub fn step_costs(&self, steps: &[Step]) -> Vec<Number> {
        let interpreter = Interpreter::new(&self.model);
        let (mut state, zero) = (interpreter.initial_state(), Number::default());
        let mut cost = |step| {
            let before = interpreter.measure(&state, 0, &zero)?;
            interpreter.step(&state, step, &mut Budget::default()).ok()?.ok()?.apply(&self.model, &mut state);
            Some(interpreter.measure(&state, 1, &Number::from_integer(1.into()))? - before)
        };
        steps.iter().map(|step| cost(step).unwrap_or_default()).collect()
    }

    /// A simulator, unless the model has time.
    pub fn simulator(&self, budget: &mut Budget) -> Result<Simulator<'_>, Error> {
        self.require_sequences("a simulator")?;
        let (model, normal) = (&self.model, Normal::new(&self.model, budget)?);
        let actions = reachable_actions(&normal, MAX_GROUND_SIZE, budget)?;
        let mut watchers = FxHashMap::<_, Vec<_>>::default();
        for (step, place) in actions.iter().zip(0..) {
            budget.tick(50)?;
            let needs = normal.actions()[step.action]
                .condition
                .atoms
                .iter()
                .filter(|atom| model.predicates[atom.relation].changes);
            let watched = needs.max_by_key(|atom| atom.terms.len()).map(|atom| GroundAtom {
                predicate: planward_model::PredicateId::new(atom.relation),
                arguments: atom.resolve(&step.arguments).collect(),
            });
            watchers.entry(watched).or_default().push(place);
        }
        Ok(Simulator {
            problem: self,
            interpreter: Interpreter::new(model),
            actions,
            watchers,
            analysis: Default::default(),
        })
    }

    /// The state that [`Self::atoms`] and [`Self::values`] have listed.
    pub fn state(
        &self,
        atoms: &[String],
        values: impl IntoIterator<Item = (String, Number)>,
    ) -> Result<State, Error> {
        let (names, mut change) =
            (planward_validate::Names::new(&self.model), planward_validate::Change::default());
        change.adds = atoms.iter().map(|atom| names.atom(atom)).collect::<Result<_, _>>().map_err(usage)?;
        change.adds.retain(|atom| self.model.predicates[atom.predicate].changes);
        change.assignments = values
            .into_iter()
            .map(|(fluent, value)| Ok((names.fluent(&fluent)?, value)))
            .collect::<Result<_, String>>()
            .map_err(usage)?;
        Ok(self.after(&State(Default::default()), &change))
    }

    pub(crate) fn after(&self, state: &State, change: &planward_validate::Change) -> State {
        let (model, mut next) = (&self.model, state.0.clone());
        change.apply(model, &mut next);
        // A value that is back where it started must not tell two states apart.
        next.values.retain(|fluent, value| {
            model.functions[fluent.function].values.get(&fluent.arguments) != Some(value)
        });
        State(next)
    }

    /// The atoms that are true in `state`, sorted, in lower case. Those that never change are listed only with
    /// `unchanging`, and derived ones never.
    pub fn atoms(&self, state: &State, unchanging: bool) -> Vec<String> {
        let fixed = self
            .model
            .init
            .iter()
            .take_while(|_| unchanging)
            .filter(|atom| !self.model.predicates[atom.predicate].changes);
        let mut atoms: Vec<_> = state
            .0
            .atoms
            .iter()
            .chain(fixed)
            .map(|atom| self.model.show_atom(atom).to_ascii_lowercase())
            .collect();
        atoms.sort_unstable();
        atoms.dedup();
        atoms
    }

    /// The part of `state` that `other` does not share.
    #[doc(hidden)]
    pub fn surplus(&self, state: &State, other: &State) -> (Vec<String>, BTreeMap<String, Number>) {
        let (model, atoms) = (&self.model, state.0.atoms.difference(&other.0.atoms).cloned().collect());
        let values =
            state.0.values.iter().filter(|(fluent, value)| other.0.value(model, fluent) != Some(value));
        (
            self.atoms(&State(planward_validate::State { atoms, ..Default::default() }), false),
            values
                .map(|(fluent, value)| (model.show_fluent(fluent).to_ascii_lowercase(), value.clone()))
                .collect(),
        )
    }

    /// The fluents that have a value in `state`, in lower case. Those that never change are listed only with
    /// `unchanging`.
    pub fn values(&self, state: &State, unchanging: bool) -> BTreeMap<String, Number> {
        let initial = initial_values(&self.model)
            .filter(|(fluent, _)| unchanging || self.model.functions[fluent.function].changes);
        let changed = state.0.values.iter().map(|(fluent, value)| (fluent.clone(), value));
        initial
            .chain(changed)
            .map(|(fluent, value)| (self.model.show_fluent(&fluent).to_ascii_lowercase(), value.clone()))
            .collect()
    }
}

fn initial_values(model: &Model) -> impl Iterator<Item = (Fluent, &Number)> {
    planward_model::FunctionId::all(model.functions.len()).zip(&model.functions).flat_map(
        |(function, declared)| {
            declared
                .values
                .iter()
                .map(move |(arguments, value)| (Fluent { function, arguments: arguments.clone() }, value))
        },
    )
}

impl Simulator<'_> {
    /// The state at the start.
    pub fn initial_state(&self) -> State {
        State(self.interpreter.initial_state())
    }

    /// Whether the goal holds.
    pub fn is_goal(&self, state: &State) -> Result<bool, Error> {
        Ok(self.interpreter.is_goal(&state.0, &mut Budget::default())?)
    }

    /// The steps that can be taken in `state`.
    pub fn applicable(&self, state: &State) -> Result<Vec<Step>, Error> {
        let places = self.applicable_places(state, &mut Budget::default())?;
        Ok(places
            .into_iter()
            .map(|place| self.problem.model.write_step(&self.actions[place as usize]))
            .collect())
    }

    pub(crate) fn applicable_places(&self, state: &State, budget: &mut Budget) -> Result<Vec<u32>, Stop> {
        let mut places = Vec::new();
        for watched in state.0.atoms.iter().cloned().map(Some).chain([None]) {
            for &place in self.watchers.get(&watched).into_iter().flatten() {
                places.extend(
                    self.interpreter.change(&state.0, &self.actions[place as usize], budget)?.map(|_| place),
                );
            }
        }
        places.sort_unstable();
        Ok(places)
    }

    /// The state after a step such as `(move hall lab)`, or an error that says why it cannot be taken.
    pub fn apply(&self, state: &State, step: &str) -> Result<State, Error> {
        let step = Step::parse(step).ok_or_else(|| usage("expected one step, such as `(move hall lab)`"))?;
        let change = self.interpreter.step(&state.0, &step, &mut Budget::default())?;
        let change = change.map_err(|flaw| Error {
            status: Status::InputError,
            diagnostics: vec![self.problem.locate(&flaw.diagnostic)],
        })?;
        Ok(self.problem.after(state, &change))
    }

    /// A heuristic's value, or `None` if it proves that no goal can be reached.
    pub fn estimate(
        &self,
        state: &State,
        heuristic: Heuristic,
        budget: &mut Budget,
    ) -> Result<Option<Number>, Error> {
        let (problem, model) = (self.problem, &self.problem.model);
        let analysis = self.analysis.get(|| problem.analyse(&Normal::whole(model, budget)?, budget))?;
        let Some(analysis) = analysis else { return Ok(None) };
        let who = format!("heuristic `{}`", heuristic.name());
        if !analysis.task.numbers.is_empty() && !heuristic.handles_numbers() {
            return Err(problem.refusal(&members::numbers_refused(model, &who)));
        } else if heuristic.needs_plain_task() {
            problem.plain(analysis, &who, budget)?;
        }
        let mut space = Forward::new(&analysis.task);
        let words = space
            .state_of(|atom| state.0.atoms.contains(atom), |fluent| state.0.value(model, fluent).cloned());
        let value = heuristic.build(analysis, budget)?.evaluate(
            &mut space,
            &Visit::root(&words),
            &mut Advice::default(),
            budget,
        )?;
        let unit = if heuristic.measures_cost() {
            analysis.task.scale.unit.clone()
        } else {
            number::from_integer(1)
        };
        Ok(value.map(|value| unit * number::from_integer(value)))
    }
}
