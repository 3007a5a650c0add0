//! The one error of the API.

use std::fmt;

use planward_base::Stop;
use planward_model as model;

use crate::{Diagnostic, Reason, Source, Status};

/// Why an input could not be used. It displays as its diagnostics.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Error {
    /// What kind of failure it is. Never [`Status::Solved`].
    pub status: Status,
    /// Every error and warning.
    pub diagnostics: Vec<Diagnostic>,
}

impl Error {
    /// An error that has no place in a file.
    pub fn new(status: Status, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, diagnostics: vec![model::Diagnostic::error(code, None, message).locate(&[])] }
    }

    /// The validator has rejected a result of ours.
    pub(crate) fn internal(flaw: &str) -> Self {
        let message = format!("planward made a plan that its validator rejects; please report this: {flaw}");
        Self::new(Status::Unknown(Reason::InternalError), "internal", message)
    }

    #[doc(hidden)]
    pub fn from_diagnostics(diagnostics: &[model::Diagnostic], sources: &[&Source]) -> Self {
        // Next to a dialect that is not read, other errors may only be its unknown syntax.
        let has = |code| diagnostics.iter().any(|diagnostic| diagnostic.code == code);
        let status = if has(model::Diagnostic::UNSUPPORTED) && !has("unbalanced") {
            Status::Unsupported
        } else {
            Status::InputError
        };
        Self {
            status,
            diagnostics: diagnostics.iter().map(|diagnostic| diagnostic.locate(sources)).collect(),
        }
    }
}

impl From<Stop> for Error {
    fn from(stop: Stop) -> Self {
        Self { status: Status::Unknown(stop.into()), diagnostics: Vec::new() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Status::Unknown(reason) => writeln!(formatter, "stopped: {}", reason.name())?,
            Status::Unsolvable => writeln!(formatter, "no plan exists")?,
            _ => {}
        }
        self.diagnostics.iter().try_for_each(|diagnostic| writeln!(formatter, "{}", diagnostic.plain))
    }
}

impl std::error::Error for Error {}
