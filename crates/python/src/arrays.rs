//! MDPs in NumPy's arrays, which are read in place.

use numpy::{PyArray1, PyReadonlyArray1};
use planward::{
    Budget, Error, Explicit, Labels, Policy, PolicyForm, Sparse, Status, evaluate_explicit, solve_explicit,
};
use pyo3::prelude::*;

use crate::problem::{describe, request};
use crate::{raise, to_python, worker};

/// A row may miss one by this much, which allows for single precision.
const TOLERANCE: f64 = 1e-6;

/// The matrix in compressed sparse rows, the rewards, the start, and the numbers of states and of actions.
#[derive(FromPyObject)]
pub struct Arrays<'py>(
    PyReadonlyArray1<'py, u32>,
    PyReadonlyArray1<'py, u32>,
    PyReadonlyArray1<'py, f64>,
    PyReadonlyArray1<'py, f64>,
    Vec<f64>,
    usize,
    usize,
);

fn misfit(message: String) -> Error {
    Error::new(Status::InputError, "probability", message)
}

impl Arrays<'_> {
    fn with<T: Send>(
        &self,
        py: Python,
        options: &Bound<PyAny>,
        work: impl FnOnce(&Explicit, planward::Options, &mut Budget) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let (request, [states, actions]) =
            (request(options)?, [self.5, self.6].map(|count| Labels { count, names: Vec::new() }));
        let transitions = Sparse {
            starts: self.0.as_slice()?.into(),
            columns: self.1.as_slice()?.into(),
            values: self.2.as_slice()?.into(),
        };
        let mut model = Explicit {
            states,
            actions,
            transitions,
            rewards: self.3.as_slice()?.into(),
            start: self.4.clone(),
            ..Explicit::default()
        };
        worker::run_here(py, request.limits().map_err(raise)?, |budget| {
            model.normalise(TOLERANCE, |_| false).map_err(misfit)?;
            work(&model, request.options()?, budget)
        })
    }
}

type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// The outcome, the values, and the choices of one stage after the other.
#[pyfunction]
pub fn solve_mdp<'py>(
    py: Python<'py>,
    arrays: Arrays,
    options: &Bound<PyAny>,
) -> PyResult<(Py<PyAny>, Array<'py, f64>, Array<'py, u32>)> {
    let (object, values, choices) = arrays.with(py, options, |model, options, budget| {
        let mut outcome = solve_explicit(model, &options, budget);
        let Some(PolicyForm::States { choices, values, .. }) =
            outcome.policy.as_mut().map(|found| &mut found.policy.form)
        else {
            return Err(outcome.into_solution().expect_err("it has no plan"));
        };
        let (values, choices) = (std::mem::take(values), std::mem::take(choices));
        Ok((
            describe(&outcome),
            values.into_iter().map(|value| value.unwrap_or(f64::NEG_INFINITY)).collect(),
            choices.concat(),
        ))
    })?;
    Ok((to_python(py, &object)?, PyArray1::from_vec(py, values), PyArray1::from_vec(py, choices)))
}

/// The values of a policy.
#[pyfunction]
pub fn evaluate_mdp<'py>(
    py: Python<'py>,
    arrays: Arrays,
    choices: Vec<Vec<u32>>,
    options: &Bound<PyAny>,
) -> PyResult<Array<'py, f64>> {
    let values = arrays.with(py, options, |model, options, budget| {
        let form =
            PolicyForm::States { states: Vec::new(), actions: Vec::new(), choices, values: Vec::new() };
        evaluate_explicit(
            model,
            &Policy { discount: options.discount, horizon: options.horizon, ..form.into() },
            budget,
        )?
        .map_err(misfit)
    })?;
    Ok(PyArray1::from_vec(py, values.1))
}
