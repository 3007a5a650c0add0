//! A workbench and its rehearsals.

use std::sync::{Mutex, PoisonError};

use planward::workbench::{self, Cue, Edit, Proposal};
use planward::{Budget, Error, Limits};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::agent::read;
use crate::problem::{Problem, request};
use crate::{diagnostics, raise, to_python, worker};

/// What `work` makes of the value behind a lock, as Python data.
fn ask<T: Send>(
    py: Python,
    own: &Mutex<T>,
    limits: Limits,
    work: impl FnOnce(&mut T, &mut Budget) -> Result<Value, Error> + Send,
) -> PyResult<Py<PyAny>> {
    to_python(
        py,
        &worker::run_here(py, limits, |budget| {
            work(&mut own.lock().unwrap_or_else(PoisonError::into_inner), budget)
        })?,
    )
}

#[pyclass(frozen, module = "planward._core")]
pub struct Workbench(Mutex<workbench::Workbench>);

#[pyclass(frozen, module = "planward._core")]
pub struct Rehearsal(Mutex<workbench::Rehearsal>);

fn describe(proposal: Proposal) -> Value {
    let mut object = proposal.to_json();
    object["diagnostics"] = diagnostics(&proposal.diagnostics);
    object
}

#[pymethods]
impl Workbench {
    #[new]
    fn new(problem: &Problem, saved: Option<&str>) -> PyResult<Self> {
        let problem = planward::Problem::clone(&problem.0);
        Ok(Self(Mutex::new(match saved {
            Some(text) => workbench::Workbench::load(problem, text).map_err(raise)?,
            None => workbench::Workbench::new(problem),
        })))
    }

    fn edit(&self, py: Python, edit: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        let edit: Edit = read(edit)?;
        ask(py, &self.0, Limits::default(), |own, budget| own.edit(edit, budget).map(|()| Value::Null))
    }

    fn read(&self, py: Python, what: &str, number: f64) -> PyResult<Py<PyAny>> {
        ask(py, &self.0, Limits::default(), |own, budget| {
            Ok(match what {
                "review" => json!(own.review(budget)?),
                "state" => json!(own.state_at(number, budget)?),
                "freedom" => json!(own.freedom(number as u64, budget)?),
                "links" => json!(own.links(budget)?),
                "export" => json!(own.export(budget)?),
                "picture" => json!(own.timeline(budget)?.to_svg()),
                _ => json!(own.save()),
            })
        })
    }

    fn propose(
        &self,
        py: Python,
        what: &str,
        condition: &str,
        options: &Bound<PyAny>,
    ) -> PyResult<Py<PyAny>> {
        let request = request(options)?;
        ask(py, &self.0, request.limits().map_err(raise)?, |own, budget| {
            Ok(describe(match what {
                "solve" => own.solve(&request.options()?, budget, &mut |_| {})?,
                "repair" => own.repair(budget)?,
                _ => own.why_not(condition, budget)?,
            }))
        })
    }

    fn rehearse(&self, py: Python) -> PyResult<Rehearsal> {
        worker::run_here(py, Limits::default(), |budget| {
            Ok(Rehearsal(Mutex::new(
                self.0.lock().unwrap_or_else(PoisonError::into_inner).rehearse(None, budget)?,
            )))
        })
    }
}

#[pymethods]
impl Rehearsal {
    fn cue(&self, py: Python, cue: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        let cue: Option<Cue> = read(cue)?;
        ask(py, &self.0, Limits::default(), |own, budget| {
            cue.into_iter().try_for_each(|cue| own.cue(cue, budget))?;
            own.to_json(budget)
        })
    }
}
