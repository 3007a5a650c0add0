//! Reading, solving, validating and drawing.

use std::path::PathBuf;
use std::sync::Arc;

use planward::{Budget, Error, Estimate, Event, Limits, Outcome, Request, Source, Status, read_file};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::simulator::State;
use crate::{diagnostics, raise, to_python, worker};

/// A name with a text, or a path.
#[derive(FromPyObject)]
pub enum Input {
    Text(String, String),
    File(PathBuf),
}

impl Input {
    pub fn read(self) -> Result<Source, Error> {
        match self {
            Self::Text(name, text) => Ok(Source::new(name, text)),
            Self::File(path) => read_file(path),
        }
    }
}

fn read_all(inputs: Vec<Input>) -> Result<Vec<Source>, Error> {
    inputs.into_iter().map(Input::read).collect()
}

pub fn request(options: &Bound<PyAny>) -> PyResult<Request> {
    let options: serde_json::Map<String, Value> = pythonize::depythonize(options)?;
    Request::from_json(options).map_err(raise)
}

pub fn describe(outcome: &Outcome) -> Value {
    let mut object = outcome.to_json();
    object["diagnostics"] = diagnostics(&outcome.diagnostics);
    if let Some((solution, picture)) =
        outcome.solution.as_ref().and_then(|solution| Some((solution, solution.decomposition_picture()?)))
    {
        object["views"] =
            json!({ "file": solution.to_string(), "tree": solution.tree(), "svg": picture.to_svg() });
    }
    object
}

/// The errors and warnings of a domain, and of a problem if there is one.
#[pyfunction]
pub fn check(py: Python, inputs: Vec<Input>) -> PyResult<Py<PyAny>> {
    let found = worker::run(py, Limits::default(), None, |budget, _| {
        Ok(planward::Problem::check(read_all(inputs)?, budget).unwrap_or_else(|error| error.diagnostics))
    })?;
    to_python(py, &diagnostics(&found))
}

/// The name and the text of an input.
#[pyfunction]
pub fn read(input: Input) -> PyResult<(String, String)> {
    input.read().map(|source| (source.name().to_owned(), source.text().to_owned())).map_err(raise)
}

#[pyfunction]
pub fn format(py: Python, input: Input) -> PyResult<String> {
    worker::run(py, Limits::default(), None, |budget, _| planward::format(&input.read()?, budget))
}

#[pyclass(frozen, module = "planward._core")]
pub struct Problem(pub Arc<planward::Problem>);

impl Problem {
    /// What `work` makes of the problem, as Python data.
    pub fn ask(
        &self,
        py: Python,
        limits: Limits,
        work: impl FnOnce(&planward::Problem, &mut Budget) -> Result<Value, Error> + Send + 'static,
    ) -> PyResult<Py<PyAny>> {
        let problem = self.0.clone();
        to_python(py, &worker::run(py, limits, None, move |budget, _| work(&problem, budget))?)
    }
}

#[pymethods]
impl Problem {
    #[new]
    fn new(py: Python, inputs: Vec<Input>, options: &Bound<PyAny>) -> PyResult<Self> {
        let limits = request(options)?.limits().map_err(raise)?;
        worker::run(py, limits, None, |budget, _| {
            Ok(Self(Arc::new(planward::Problem::read(read_all(inputs)?, budget)?)))
        })
    }

    fn revise(&self, py: Python, sections: String) -> PyResult<Self> {
        let problem = self.0.clone();
        worker::run(py, Limits::default(), None, move |budget, _| {
            Ok(Self(Arc::new(problem.revise(&sections, budget)?)))
        })
    }

    fn sources(&self) -> Vec<(&str, &str)> {
        self.0.sources().map(|source| (source.name(), source.text())).collect()
    }

    fn warnings(&self, py: Python) -> PyResult<Py<PyAny>> {
        to_python(py, &diagnostics(self.0.warnings()))
    }

    fn solve(
        &self,
        py: Python,
        options: &Bound<PyAny>,
        listener: Option<&Bound<PyAny>>,
        heuristic: Option<Py<PyAny>>,
    ) -> PyResult<Py<PyAny>> {
        let (request, problem, is_heard) = (request(options)?, self.0.clone(), listener.is_some());
        let (mut options, limits) = (request.options().map_err(raise)?, request.limits().map_err(raise)?);
        let outcome = worker::run(py, limits, listener, move |budget, line| {
            options.estimate = heuristic.map(|function| {
                let (problem, line) = (problem.clone(), line.clone());
                Estimate::new(move |state| {
                    let state = State { problem: problem.clone(), state: state.clone() };
                    let estimate = Python::try_attach(|py| function.call1(py, (state,))?.extract(py))?;
                    estimate.unwrap_or_else(|error| {
                        line.finish(Err(error));
                        None
                    })
                })
            });
            problem.solve_within(&options, budget, &mut |event| match event {
                Event::Plan(solution) if is_heard => {
                    let mut interim = Outcome::new(Status::Solved);
                    interim.solution = Some(solution.clone());
                    line.tell("plan", describe(&interim));
                }
                Event::Done(outcome) => line.finish(Ok(outcome.clone())),
                _ => {}
            });
            Ok(Outcome::new(Status::Solved))
        })?;
        match outcome.status {
            Status::UsageError | Status::InputError | Status::Unsupported => {
                Err(raise(outcome.into_solution().expect_err("it is not solved")))
            }
            _ => {
                let object = to_python(py, &describe(&outcome))?;
                outcome.policy.map_or(Ok(()), |found| {
                    object.bind(py).set_item("native", crate::policy::Policy(Arc::new(found)))
                })?;
                Ok(object)
            }
        }
    }

    fn validate(&self, py: Python, solution: Input, options: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        self.ask(py, request(options)?.limits().map_err(raise)?, |problem, budget| {
            let validation = problem.validate_within(&solution.read()?, budget)?;
            let mut object = validation.to_json();
            match validation {
                planward::Validation::Invalid { diagnostic, .. } => {
                    object["diagnostics"] = diagnostics(&[*diagnostic])
                }
                planward::Validation::ValidPolicy(_) => {}
                planward::Validation::Valid { cost, .. } => object["exact_cost"] = json!(cost.to_string()),
            }
            Ok(object)
        })
    }

    fn state(
        &self,
        atoms: Vec<String>,
        values: std::collections::BTreeMap<String, planward::Number>,
    ) -> PyResult<State> {
        Ok(State { problem: self.0.clone(), state: self.0.state(&atoms, values).map_err(raise)? })
    }

    /// The task in `words`, as ground `pddl` or in the `sas` format.
    fn export(&self, py: Python, form: String, options: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        self.ask(py, request(options)?.limits().map_err(raise)?, move |problem, budget| {
            Ok(match form.as_str() {
                "words" => json!(problem.describe()),
                "sas" => json!(problem.to_sas(budget)?),
                _ => json!(problem.to_ground_pddl(budget)?),
            })
        })
    }

    fn ground_actions(&self, py: Python) -> PyResult<Py<PyAny>> {
        self.ask(py, Limits::default(), |problem, budget| {
            Ok(problem.ground_actions(budget)?.iter().map(ToString::to_string).collect())
        })
    }

    /// A plan as a `timeline` or an `order`, with its picture under `svg`.
    fn lay_out(&self, py: Python, form: String, plan: String, agents: Option<String>) -> PyResult<Py<PyAny>> {
        self.ask(py, Limits::default(), move |problem, budget| {
            let steps = problem.read_plan(&Source::new("plan", plan), budget)?;
            let (mut object, svg) = if form == "timeline" {
                let timeline = problem.timeline(&steps, agents.as_deref(), budget)?;
                (json!(timeline), timeline.to_svg())
            } else {
                let order = problem.deorder(&steps, agents.as_deref(), budget)?;
                (json!(order), order.picture().to_svg())
            };
            object["svg"] = json!(svg);
            Ok(object)
        })
    }

    /// The picture of the planning graph or, with options, of a search tree.
    fn draw(&self, py: Python, options: Option<&Bound<PyAny>>) -> PyResult<Py<PyAny>> {
        let options = options.map(|options| request(options)?.options().map_err(raise)).transpose()?;
        self.ask(py, Limits::default(), move |problem, budget| {
            let picture = match &options {
                Some(options) => problem.search_tree(options, budget)?,
                None => problem.planning_graph(budget)?,
            };
            Ok(json!(picture.to_svg()))
        })
    }
}
