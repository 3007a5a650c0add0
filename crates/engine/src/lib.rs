//! The public API: load a [`Problem`], solve it, validate plans. It never prints or exits.

mod classical;
mod method;
mod options;
mod outcome;
mod problem;

pub use method::Method;
pub use options::{Mode, Options};
pub use outcome::{Outcome, Reason, Solution, Statistics, Status};
pub use planward_base::{Budget, Cancel, Limits, Progress};
pub use planward_classical::HeuristicName as Heuristic;
pub use planward_model::{Located as Diagnostic, Number, Severity, Source, WrittenStep as Step, number};
pub use problem::{Error, Problem, Validation, read_file};
