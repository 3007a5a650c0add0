//! Markov decision processes: explicit ones with a discount or a horizon, and any by search over a growing graph.

mod analysis;
mod chain;
mod envelope;
mod explicit;
pub(crate) mod graph;
mod iteration;
mod sweeps;
mod task;

pub use envelope::Strategy;
pub use explicit::solve_undiscounted;
pub use iteration::{Iteration, backward_induction};
pub use task::{Answer, Question, solve_task, strong_table};
