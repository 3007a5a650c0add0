//! The lifted planning model that every dialect is read into, with solutions and diagnostics.
//!
//! Nothing here knows about syntax or solving.

mod arithmetic;
mod diagnostic;
mod display;
mod explicit;
mod feature;
mod formula;
mod hierarchy;
mod mentions;
mod model;
pub mod number;
mod plan;
mod policy;
mod rewrite;
mod source;
pub mod time;
mod trajectory;
mod uncertainty;

pub use arithmetic::{Comparator, Comparison, Expression, Fluent, Operator, Update};
pub use diagnostic::{Diagnostic, Located, Severity, suggest};
pub use display::Scope;
pub use explicit::{Explicit, Labels, Sparse};
pub use feature::{Feature, Features};
pub use formula::{Arguments, Atom, Condition, Effect, GroundAtom, Term, VariableId};
pub use hierarchy::{CompoundTask, Decomposition, Method, Refinement, Subtask, TaskId, TaskName};
pub use mentions::{Access, Cell, Mentions};
pub use model::{
    Action, ActionId, Function, FunctionId, Goal, Metric, Model, Object, ObjectId, Predicate, PredicateId,
    Rule, Type, TypeId, Variable,
};
pub use number::Number;
pub use plan::{GroundAction, PartialOrder, Plan, WrittenStep};
pub use policy::{ControllerNode, Guarantee, Objective, PlanNode, Policy, PolicyForm, PolicyRule};
pub use source::{FileId, Source, Span};
pub use time::{Deferred, Durative, TimedEvent, Timing};
pub use trajectory::{Constraint, Modal, Modality, Preference, Weights};
pub use uncertainty::{Choice, Doubt, Sensor, Uncertainty};
