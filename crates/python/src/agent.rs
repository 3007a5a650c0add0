//! A knowledge base, with or without an agent.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use planward::agent::{Agent, KnowledgeBase, Log, Report, Settings, Simulated, Update};
use planward::{Budget, Error, Limits, Status};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::problem::{Problem, request};
use crate::{raise, to_python, worker};

enum Holder {
    Alone(Box<KnowledgeBase>),
    Acting(Box<Agent>),
}

pub fn read<T: serde::de::DeserializeOwned>(data: &Bound<PyAny>) -> PyResult<T> {
    pythonize::depythonize(data)
        .map_err(|error| raise(Error::new(Status::InputError, "update", error.to_string())))
}

#[pyclass(frozen, module = "planward._core")]
pub struct Knowledge(Mutex<Holder>);

impl Knowledge {
    fn with<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut KnowledgeBase, &mut Budget) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        worker::run_here(py, Limits::default(), |budget| {
            match &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
                Holder::Alone(knowledge) => work(knowledge, budget),
                Holder::Acting(agent) => work(agent.knowledge(), budget),
            }
        })
    }

    /// What `work` gives, and the events so far.
    fn act(
        &self,
        py: Python,
        work: impl FnOnce(&mut Agent) -> Result<Value, Error> + Send,
    ) -> PyResult<Py<PyAny>> {
        let answer = worker::run_here(py, Limits::default(), |budget| {
            let Holder::Acting(agent) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) else {
                unreachable!("only an agent has these methods")
            };
            agent.plan_within(budget.clone());
            let (answer, describe) =
                (work(agent)?, |event: planward::agent::Event| json!([event.to_string(), event]));
            Ok(json!([answer, Value::from_iter(agent.take_events().into_iter().map(describe))]))
        });
        to_python(py, &answer?)
    }
}

/// The type of the agents, the attempts, the seconds for one search, and the options of each.
type Conduct<'py> = (Option<String>, u32, f64, Bound<'py, PyAny>);

#[pymethods]
impl Knowledge {
    #[new]
    fn new(
        py: Python,
        problem: Option<&Problem>,
        path: Option<PathBuf>,
        conduct: Option<Conduct>,
    ) -> PyResult<Self> {
        let settle = |(agents, attempts, seconds, options): Conduct| {
            let planning_time = Duration::try_from_secs_f64(seconds).map_err(|_| {
                raise(Error::new(
                    Status::UsageError,
                    "usage",
                    "the planning time must be a number of seconds",
                ))
            })?;
            Ok::<_, PyErr>(Settings {
                options: request(&options)?.options().map_err(raise)?,
                planning_time,
                agents,
                attempts,
            })
        };
        let (problem, settings) = (problem.map(|problem| &*problem.0), conduct.map(settle).transpose()?);
        worker::run_here(py, Limits::default(), |_| {
            let knowledge = match (path, problem) {
                (Some(path), problem) => KnowledgeBase::open(path, problem)?,
                (None, Some(problem)) => KnowledgeBase::new(problem)?,
                (None, None) => {
                    return Err(Error::new(
                        Status::UsageError,
                        "usage",
                        "a knowledge base needs a problem or a path",
                    ));
                }
            };
            Ok(Self(Mutex::new(match settings {
                Some(settings) => Holder::Acting(Box::new(Agent::new(knowledge, settings)?)),
                None => Holder::Alone(Box::new(knowledge)),
            })))
        })
    }

    fn update(&self, py: Python, updates: &Bound<PyAny>) -> PyResult<()> {
        let updates: Vec<Update> = read(updates)?;
        self.with(py, |knowledge, _| knowledge.update(&updates))
    }

    fn query(
        &self,
        py: Python,
        condition: &str,
    ) -> PyResult<Vec<std::collections::BTreeMap<String, String>>> {
        self.with(py, |knowledge, budget| knowledge.query(condition, budget))
    }

    fn numbers(&self, py: Python) -> PyResult<std::collections::BTreeMap<String, planward::Number>> {
        self.with(py, |knowledge, _| knowledge.numbers())
    }

    fn read(&self, py: Python, what: &str, last: usize) -> PyResult<Py<PyAny>> {
        let found = self.with(py, |knowledge, _| {
            Ok(match what {
                "objects" => json!(knowledge.objects()?),
                "facts" => json!(knowledge.facts()?),
                "goals" => json!(knowledge.goals()?),
                "clock" => json!(knowledge.clock()?),
                "plans" => json!(knowledge.entries(Log::Plans, last)?),
                _ => json!(knowledge.entries(Log::History, last)?),
            })
        });
        to_python(py, &found?)
    }

    fn plan(&self, py: Python) -> PyResult<Py<PyAny>> {
        self.act(py, |agent| agent.review().map(|()| json!(agent.plan())))
    }

    fn dispatch(&self, py: Python) -> PyResult<Py<PyAny>> {
        self.act(py, |agent| Ok(json!(agent.dispatch()?)))
    }

    fn next_to_finish(&self, py: Python) -> PyResult<Py<PyAny>> {
        self.act(py, |agent| Ok(json!(agent.next_to_finish()?)))
    }

    fn finish(&self, py: Python, id: u64, report: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        let report: Report = read(report)?;
        self.act(py, |agent| agent.finish(id, &report).map(|()| Value::Null))
    }

    fn simulate(&self, py: Python, failure_rate: f64, seed: u64) -> PyResult<Py<PyAny>> {
        self.act(py, |agent| Ok(json!(Simulated { failure_rate, seed }.step(agent)?)))
    }

    fn require_rest(&self, py: Python) -> PyResult<Py<PyAny>> {
        self.act(py, |agent| agent.require_rest().map(|()| Value::Null))
    }

    fn progress(&self, py: Python) -> PyResult<Py<PyAny>> {
        self.act(py, |agent| Ok(json!({ "running": agent.running(), "wake_time": agent.wake_time(), "status": agent.status().name(), "summary": agent.summary() })))
    }
}
