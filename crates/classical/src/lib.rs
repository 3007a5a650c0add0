//! The methods for classical tasks, and the portfolio that lets them take turns.

mod analysis;
mod default;
mod forward;
mod lifted;
mod portfolio;
mod shorten;
mod solver;

pub use analysis::Analysis;
pub use default::default_members;
pub use forward::{Algorithm, ForwardOptions, HeuristicName, forward_search};
pub use lifted::Lifted;
pub use portfolio::{Aim, Conclusion, Member, Portfolio, Verdict};
pub use solver::{Report, Solver};
