//! The methods for tasks with numbers and time.

mod deferred;
mod footprint;
mod numeric;
mod scheduler;
mod simulation;
mod temporal;
mod timed;
mod zones;

pub use deferred::without_deferred_effects;
pub use numeric::{numeric_members, numeric_proving_members};
pub use scheduler::Scheduled;
pub use temporal::Temporal;
pub use timed::rank;
