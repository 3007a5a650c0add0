//! Explanations, as plain data with their text.

use planward::Step;
use pyo3::prelude::*;
use serde_json::json;

use crate::problem::{Input, Problem, request};
use crate::{diagnostics, raise};

fn steps(
    problem: &planward::Problem,
    plan: Input,
    budget: &mut planward::Budget,
) -> Result<Vec<Step>, planward::Error> {
    problem.require_explainable()?;
    problem.read_plan(&plan.read()?, budget)
}

/// Why a problem has no plan.
#[pyfunction]
pub fn explain(py: Python, problem: &Problem, effort: f64, options: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
    problem.ask(py, request(options)?.limits().map_err(raise)?, move |problem, budget| {
        let explanation = problem.explain(effort, budget)?;
        let mut object = explanation.to_json();
        object["diagnostics"] = diagnostics(&explanation.diagnostics);
        Ok(object)
    })
}

/// The reasons in a plan, and those for the order of two steps if they are given.
#[pyfunction]
pub fn explain_plan(
    py: Python,
    problem: &Problem,
    plan: Input,
    before: Option<(usize, usize)>,
    options: &Bound<PyAny>,
) -> PyResult<Py<PyAny>> {
    problem.ask(py, request(options)?.limits().map_err(raise)?, move |problem, budget| {
        let explanation = problem.explain_plan(&steps(problem, plan, budget)?, budget)?;
        let mut object = explanation.to_json();
        object["text"] = json!(explanation.to_string());
        if let Some((earlier, later)) = before {
            object["before"] = json!(explanation.why_before(earlier, later)?);
        }
        Ok(object)
    })
}

/// A plan next to one with some steps forced or forbidden.
#[pyfunction]
pub fn contrast(
    py: Python,
    problem: &Problem,
    plan: Input,
    forced: Vec<String>,
    forbidden: Vec<String>,
    options: &Bound<PyAny>,
) -> PyResult<Py<PyAny>> {
    let request = request(options)?;
    problem.ask(py, request.limits().map_err(raise)?, move |problem, budget| {
        let contrast = problem.contrast(
            &steps(problem, plan, budget)?,
            &forced,
            &forbidden,
            &request.options()?,
            budget,
        )?;
        let mut object = contrast.to_json();
        object["diagnostics"] = diagnostics(&contrast.outcome.diagnostics);
        object["text"] = json!(contrast.to_string());
        Ok(object)
    })
}
