//! A fast automated planner whose every answer is checked.
//!
//! ```
//! use planward::{Mode, Options, Problem, Status, Validation};
//!
//! let problem = Problem::from_text(
//!     "(define (domain lamp) (:predicates (on)) (:action switch :effect (on)))",
//!     "(define (problem dark) (:domain lamp) (:goal (on)))",
//! )?;
//! let outcome = problem.solve(&Options { mode: Mode::Optimal, ..Options::default() });
//! assert_eq!(outcome.status, Status::Solved);
//!
//! let plan = outcome.solution.unwrap().to_string();
//! assert_eq!(plan, "(switch)\n; cost = 1 (unit cost)\n");
//! assert!(matches!(problem.validate(&plan)?, Validation::Valid { .. }));
//! # Ok::<(), planward::Error>(())
//! ```
//!
//! [`Problem::load`] reads files. [`Problem::solve_within`] takes a [`Budget`], for limits, cancellation and
//! progress, and a callback for each better plan.

// The Python package installs the command too.
#[doc(hidden)]
pub mod command;

pub use planward_agent as agent;
pub use planward_engine::*;
pub use planward_workbench as workbench;

/// Compiles the example of the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
