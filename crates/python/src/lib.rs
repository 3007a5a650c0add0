//! The native part of the Python package. It passes plain data; the classes that users see are in `python/planward`.

mod agent;
mod arrays;
mod explain;
mod policy;
mod problem;
mod simulator;
mod workbench;
mod worker;

use pyo3::prelude::*;
use serde_json::{Value, json};

fn to_python(py: Python, value: &Value) -> PyResult<Py<PyAny>> {
    Ok(pythonize::pythonize(py, value)?.unbind())
}

/// Diagnostics, each with its text as the command prints it.
fn diagnostics(diagnostics: &[planward::Diagnostic]) -> Value {
    let with_text = |diagnostic: &planward::Diagnostic| {
        let mut object = json!(diagnostic);
        object["text"] = json!(diagnostic.plain);
        object
    };
    diagnostics.iter().map(with_text).collect()
}

/// The package's exception for an error.
fn raise(error: planward::Error) -> PyErr {
    let kind = match error.status {
        planward::Status::UsageError => "usage",
        planward::Status::Unknown(reason) => reason.name(),
        status => status.name(),
    };
    Python::attach(|py| {
        let details = to_python(py, &diagnostics(&error.diagnostics))?;
        Ok(PyErr::from_value(py.import("planward._errors")?.call_method1("from_core", (kind, details))?))
    })
    .unwrap_or_else(|failure| failure)
}

/// Replaces a file whole or not at all.
#[pyfunction]
fn write_file(path: std::path::PathBuf, text: &str) -> std::io::Result<()> {
    planward::internal::write_file(&path, text)
}

/// Runs the command.
#[pyfunction]
fn main(py: Python, arguments: Vec<std::ffi::OsString>, launcher: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| planward::command::main(arguments, || planward::command::Launcher(launcher)))
}

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("version", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<problem::Problem>()?;
    module.add_class::<agent::Knowledge>()?;
    module.add_class::<workbench::Workbench>()?;
    module.add_class::<workbench::Rehearsal>()?;
    module.add_class::<policy::Policy>()?;
    module.add_class::<policy::Execution>()?;
    module.add_class::<policy::World>()?;
    module.add_function(wrap_pyfunction!(policy::simulate, module)?)?;
    module.add_function(wrap_pyfunction!(policy::sweep, module)?)?;
    module.add_function(wrap_pyfunction!(arrays::solve_mdp, module)?)?;
    module.add_function(wrap_pyfunction!(arrays::evaluate_mdp, module)?)?;
    module.add_class::<simulator::Simulator>()?;
    module.add_class::<simulator::State>()?;
    module.add_function(wrap_pyfunction!(explain::explain, module)?)?;
    module.add_function(wrap_pyfunction!(explain::explain_plan, module)?)?;
    module.add_function(wrap_pyfunction!(explain::contrast, module)?)?;
    module.add_function(wrap_pyfunction!(problem::check, module)?)?;
    module.add_function(wrap_pyfunction!(problem::format, module)?)?;
    module.add_function(wrap_pyfunction!(problem::read, module)?)?;
    module.add_function(wrap_pyfunction!(write_file, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
