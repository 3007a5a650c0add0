//! Preferences and trajectory constraints (PDDL3).
//!
//! `compile` turns a model into one without them, for every other method to solve and to prove things about. `anneal`
//! looks for good compromises in a model without time, which such a compilation hides among too many bad ones.

mod anneal;
mod compile;

pub use anneal::{Annealer, Observed};
pub use compile::{compile, relax, restore, with_required};
