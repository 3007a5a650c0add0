//! The methods for tasks with uncertainty: MDPs, POMDPs, and non-deterministic, conformant and contingent planning.
//!
//! All that start from PDDL work on one [`Branching`] task, and so on the classical search and heuristics.

pub mod belief;
mod branching;
mod determinise;
mod dice;
pub mod fond;
pub mod mdp;
pub mod pomdp;

pub use branching::Branching;

/// How bounds have closed in: seconds, a lower and an upper bound.
pub type History = Vec<[f64; 3]>;
