//! States and the steps between them.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use planward::{Budget, Error, Limits, Number, Request, Status};
use pyo3::prelude::*;

use crate::problem::Problem;
use crate::{raise, worker};

#[pyclass(frozen, module = "planward._core")]
pub struct State {
    pub problem: Arc<planward::Problem>,
    pub state: planward::State,
}

#[pymethods]
impl State {
    fn atoms(&self, unchanging: bool) -> Vec<String> {
        self.problem.atoms(&self.state, unchanging)
    }

    fn values(&self, unchanging: bool) -> BTreeMap<String, Number> {
        self.problem.values(&self.state, unchanging)
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.state == other.state
    }

    fn __hash__(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(&self.state)
    }
}

type Borrowed<'a> = planward::Simulator<'a>;

self_cell::self_cell!(
    struct Owned {
        owner: Arc<planward::Problem>,
        #[not_covariant]
        dependent: Borrowed,
    }
);

#[pyclass(frozen, module = "planward._core")]
pub struct Simulator(Arc<Owned>);

impl Simulator {
    fn wrap(&self, state: planward::State) -> State {
        State { problem: self.0.borrow_owner().clone(), state }
    }

    fn with<T: Send>(
        &self,
        py: Python,
        state: &State,
        work: impl FnOnce(&Borrowed, &planward::State) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        if !Arc::ptr_eq(&state.problem, self.0.borrow_owner()) {
            return Err(raise(Error::new(
                Status::UsageError,
                "usage",
                "the state belongs to another problem",
            )));
        }
        py.detach(|| self.0.with_dependent(|_, simulator| work(simulator, &state.state))).map_err(raise)
    }
}

#[pymethods]
impl Simulator {
    #[new]
    fn new(py: Python, problem: &Problem) -> PyResult<Self> {
        let problem = problem.0.clone();
        worker::run(py, Limits::default(), None, |budget, _| {
            Ok(Self(Arc::new(Owned::try_new(problem, |problem| problem.simulator(budget))?)))
        })
    }

    fn initial_state(&self) -> State {
        self.wrap(self.0.with_dependent(|_, simulator| simulator.initial_state()))
    }

    fn is_goal(&self, py: Python, state: &State) -> PyResult<bool> {
        self.with(py, state, |simulator, state| simulator.is_goal(state))
    }

    fn applicable(&self, py: Python, state: &State) -> PyResult<Vec<String>> {
        self.with(py, state, |simulator, state| {
            Ok(simulator.applicable(state)?.iter().map(ToString::to_string).collect())
        })
    }

    fn apply(&self, py: Python, state: &State, step: &str) -> PyResult<State> {
        Ok(self.wrap(self.with(py, state, |simulator, state| simulator.apply(state, step))?))
    }

    fn estimate(&self, py: Python, state: &State, heuristic: &str) -> PyResult<Option<Number>> {
        self.with(py, state, |simulator, state| {
            simulator.estimate(state, Request::heuristic(heuristic)?, &mut Budget::default())
        })
    }
}
