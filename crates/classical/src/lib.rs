//! The methods for classical tasks.

mod analysis;
mod forward;
mod graphplan;
mod heuristic;
mod hoist;
mod lifted;
mod neighbourhood;
mod optimal;
mod pocl;
mod regression;
mod sat;
mod satisficing;
mod shortcut;
mod staged_search;
mod stages;
mod subsets;
mod symbolic;

pub use analysis::Analysis;
pub use forward::{
    Algorithm, BOOST, Explored, ForwardOptions, ForwardSolver, Heuristics, explore, forward_search,
};
pub use graphplan::graphplan;
pub use heuristic::HeuristicName;
pub use lifted::Lifted;
pub use optimal::{Prunings, proving_members, pruned_astar};
pub use pocl::pocl_members;
pub use regression::regression;
pub use sat::{Encoding, dimacs, sat_members};
pub use satisficing::{first_plan_members, improving_members};
pub use shortcut::shortcut;
pub use staged_search::staged_search;
pub use symbolic::{MAX_BITS, suits_symbolic, symbolic};
