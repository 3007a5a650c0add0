//! Policies, their execution, and worlds to act in.

use std::sync::{Arc, Mutex, PoisonError};

use planward::{Budget, Error, Limits, Percept, PolicySolution, Trials};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use serde_json::json;

use crate::problem::{Input, Problem, request};
use crate::simulator::State;
use crate::{raise, worker};

#[pyclass(frozen, module = "planward._core")]
pub struct Policy(pub Arc<PolicySolution>);

#[pymethods]
impl Policy {
    /// Restores what [`Self::dump`] gave.
    #[new]
    fn new(dump: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self(Arc::new(pythonize::depythonize(dump)?)))
    }

    /// The policy in a file, which has not been judged.
    #[staticmethod]
    fn read(py: Python, problem: &Problem, file: Input) -> PyResult<Self> {
        let problem = problem.0.clone();
        worker::run(py, Limits::default(), None, move |budget, _| {
            Ok(Self(Arc::new(PolicySolution::new(
                problem.read_policy(&file.read()?, budget)?,
                Default::default(),
            ))))
        })
    }

    fn dump<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize::pythonize(py, &*self.0)?)
    }

    fn text(&self) -> String {
        self.0.to_string()
    }

    fn file(&self) -> String {
        self.0.to_file()
    }

    fn size(&self) -> usize {
        self.0.size().0
    }

    fn alpha_file(&self, as_xml: bool) -> Option<String> {
        self.0.alpha_file(as_xml)
    }

    fn convergence(&self) -> Option<String> {
        self.0.convergence_svg()
    }

    fn draw(&self, py: Python, problem: &Problem) -> PyResult<Py<PyAny>> {
        let solution = self.0.clone();
        problem.ask(py, Limits::default(), move |problem, budget| {
            Ok(json!(problem.policy_picture(&solution.policy, budget)?.to_svg()))
        })
    }
}

#[pyfunction]
pub fn simulate(
    py: Python,
    problem: &Problem,
    policy: Option<&Policy>,
    trials: (usize, usize, u64),
    options: &Bound<PyAny>,
) -> PyResult<Py<PyAny>> {
    let (solution, (runs, steps, seed)) = (policy.map(|policy| policy.0.clone()), trials);
    problem.ask(py, request(options)?.limits().map_err(raise)?, move |problem, budget| {
        Ok(json!(problem.simulate(
            solution.as_ref().map(|solution| &solution.policy),
            Trials { runs, steps, seed },
            budget
        )?))
    })
}

#[pyfunction]
pub fn sweep(
    py: Python,
    problem: &Problem,
    target: String,
    values: Vec<f64>,
    options: &Bound<PyAny>,
) -> PyResult<Py<PyAny>> {
    let request = request(options)?;
    problem.ask(py, request.limits().map_err(raise)?, move |problem, budget| {
        Ok(json!(problem.sweep(&target, &values, &request.options()?, budget)?))
    })
}

#[derive(FromPyObject)]
enum Told<'py> {
    State(Bound<'py, State>),
    Place(usize),
    Name(String),
    Seen(Vec<String>),
}

type Running<'a> = planward::Execution<'a>;
type Acting<'a> = planward::World<'a>;

self_cell::self_cell!(
    struct OwnedExecution {
        owner: Arc<planward::Problem>,
        #[not_covariant]
        dependent: Running,
    }
);

self_cell::self_cell!(
    struct OwnedWorld {
        owner: Arc<planward::Problem>,
        #[not_covariant]
        dependent: Acting,
    }
);

#[pyclass(frozen, module = "planward._core")]
pub struct Execution(Mutex<OwnedExecution>);

#[pymethods]
impl Execution {
    /// Without a policy it plans online.
    #[new]
    fn new(py: Python, problem: &Problem, policy: Option<&Policy>) -> PyResult<Self> {
        let (problem, solution) = (problem.0.clone(), policy.map(|policy| policy.0.clone()));
        worker::run(py, Limits::default(), None, move |budget, _| {
            let start = OwnedExecution::try_new(problem, |problem| {
                solution.map_or_else(
                    || problem.execute_online(budget),
                    |solution| problem.execute(&solution.policy),
                )
            });
            Ok(Self(Mutex::new(start?)))
        })
    }

    fn next_action(&self, py: Python, told: Told) -> PyResult<Option<String>> {
        let percept = match told {
            Told::State(state) => Ok(Percept::State(state.get().state.clone())),
            Told::Place(place) => Ok(Percept::Place(place)),
            Told::Seen(atoms) => Ok(Percept::Seen(atoms)),
            Told::Name(name) => Err(name),
        };
        worker::run_here(py, Limits::default(), |budget| {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).with_dependent_mut(|_, execution| {
                let percept = percept.or_else(|name| execution.percept(&name))?;
                execution.next_action(&percept, budget)
            })
        })
    }

    fn belief(&self, py: Python) -> Vec<f64> {
        py.detach(|| {
            self.0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .with_dependent(|_, execution| execution.belief().to_vec())
        })
    }
}

#[pyclass(frozen, module = "planward._core")]
pub struct World(Mutex<OwnedWorld>, Arc<planward::Problem>);

impl World {
    fn with<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut Acting, &mut Budget) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        worker::run_here(py, Limits::default(), |budget| {
            self.0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .with_dependent_mut(|_, world| work(world, budget))
        })
    }

    fn show(&self, py: Python, percept: Percept) -> PyResult<Py<PyAny>> {
        match percept {
            Percept::State(state) => State { problem: self.1.clone(), state }.into_py_any(py),
            Percept::Seen(atoms) => atoms.into_py_any(py),
            Percept::Place(place) => place.into_py_any(py),
        }
    }
}

#[pymethods]
impl World {
    #[new]
    fn new(py: Python, problem: &Problem) -> PyResult<Self> {
        let problem = problem.0.clone();
        worker::run(py, Limits::default(), None, |budget, _| {
            Ok(Self(
                Mutex::new(OwnedWorld::try_new(problem.clone(), |problem| problem.world(budget))?),
                problem,
            ))
        })
    }

    /// Whether it is explicit, whether its state is hidden, and the reward at the goal.
    fn kind(&self, py: Python) -> PyResult<(bool, bool, f64)> {
        self.with(py, |world, _| Ok((world.is_explicit(), world.is_hidden(), world.goal_reward())))
    }

    fn actions(&self, py: Python) -> PyResult<Vec<String>> {
        self.with(py, |world, budget| world.actions(budget))
    }

    fn features(&self, py: Python) -> PyResult<[Vec<String>; 2]> {
        self.with(py, |world, budget| world.features(budget))
    }

    fn mask(&self, py: Python) -> PyResult<Vec<bool>> {
        self.with(py, |world, budget| world.mask(budget))
    }

    fn is_over(&self, py: Python) -> PyResult<bool> {
        self.with(py, |world, budget| world.is_over(budget))
    }

    fn reset(&self, py: Python, seed: Option<u64>) -> PyResult<Py<PyAny>> {
        self.show(py, self.with(py, |world, budget| world.reset(seed, budget))?)
    }

    fn step(&self, py: Python, action: &str) -> PyResult<Option<(Py<PyAny>, f64)>> {
        self.with(py, |world, budget| world.step(action, budget))?
            .map(|transition| Ok((self.show(py, transition.percept)?, transition.reward)))
            .transpose()
    }
}
