//! The public API: load a [`Problem`], solve it, validate plans. It never prints or exits.

mod describe;
mod explain;
mod export;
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
#[doc(hidden)]
pub mod text;
mod timeline;
mod violation;

#[doc(hidden)]
pub use explain::forbid;
pub use explain::{
    Chain, Contrast, Explanation, Lack, Ordering, PlanExplanation, Purpose, Shortfall, Suggestion,
};
#[doc(hidden)]
pub use method::Ability;
pub use method::Method;
pub use options::{Mode, Options};
pub use order::{Link, PartialPlan, Script, ScriptStep};
#[doc(hidden)]
pub use outcome::progress_json;
pub use outcome::{Event, Outcome, Reason, Solution, Statistics, Status};
pub use pairing::find_domain;
#[doc(hidden)]
pub use pairing::{Outline, Shelf, domain_for};
pub use picture::Picture;
#[doc(hidden)]
pub use picture::report::report;
pub use planward_base::{Budget, Cancel, Limits, Progress};
pub use planward_classical::{Encoding, HeuristicName as Heuristic};
#[doc(hidden)]
pub use planward_model::time::format as format_time;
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
#[doc(hidden)]
pub use problem::write_file;
pub use problem::{Error, Problem, Validation, format, read_file};
pub use request::Request;
#[doc(hidden)]
pub use reuse::GroundCache;
pub use run::explicit::solve_explicit;
pub use simulator::{Estimate, Simulator, State};
pub use timeline::{Activity, Curve, Lane, Timeline, Window};
pub use violation::Violation;
