//! The public API: load a [`Problem`], solve it, validate plans. It never prints or exits.

mod describe;
mod error;
mod explain;
mod export;
mod files;
mod lint;
mod members;
mod method;
mod options;
mod order;
mod outcome;
mod pairing;
mod picture;
mod policy;
mod problem;
mod request;
mod reuse;
mod run;
mod simulator;
mod text;
mod timeline;
mod violation;

pub use error::Error;
pub use explain::{
    Chain, Contrast, Explanation, Lack, Ordering, PlanExplanation, Purpose, Shortfall, Suggestion,
};
pub use files::read_file;
pub use method::Method;
pub use options::{Mode, Options};
pub use order::{Link, PartialPlan, Script, ScriptStep};
pub use outcome::{Event, Outcome, Reason, Solution, Statistics, Status};
pub use pairing::find_domain;
pub use picture::Picture;
pub use planward_base::{Budget, Cancel, Limits, Progress};
pub use planward_classical::{Encoding, HeuristicName as Heuristic};
pub use planward_model::{
    ControllerNode, Explicit, Guarantee, Labels, Objective, PlanNode, Policy, PolicyForm, PolicyRule, Sparse,
};
pub use planward_model::{
    Decomposition, Located as Diagnostic, Number, Refinement, Severity, Source, Timing, WrittenStep as Step,
    number,
};
pub use policy::{
    Execution, Interval, Percept, PolicyChange, PolicySolution, Simulation, SweepPoint, Transition, Trials,
    World, Worth, evaluate_explicit,
};
pub use problem::{Problem, Validation, format};
pub use request::Request;
pub use run::explicit::solve_explicit;
pub use simulator::{Estimate, Simulator, State};
pub use timeline::{Activity, Curve, Lane, Timeline, Window};
pub use violation::Violation;

/// For the other crates of planward only. Like all that is hidden from the documentation, it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use planward_model::time::format as format_time;

    pub use crate::explain::forbid;
    pub use crate::files::write_file;
    pub use crate::method::Ability;
    pub use crate::outcome::{cost_line, progress_json};
    pub use crate::pairing::{Outline, Shelf, domain_for};
    pub use crate::picture::report::report;
    pub use crate::reuse::GroundCache;
    pub use crate::text::{count, escaped};
}
