//! Heuristics over the ground task. None of them knows who searches.

mod exploration;
mod landmark_count;
mod landmarks;
mod lookahead;
mod monotone_queue;
mod mutexes;
mod novelty;
mod pairs;
mod relaxation;
mod relaxed;
mod simple;
mod weights;

pub use landmark_count::LandmarkCount;
pub use landmarks::Landmarks;
pub use lookahead::tune;
pub use monotone_queue::MonotoneQueue;
pub use mutexes::Mutexes;
pub use novelty::Novelty;
pub use pairs::Pairs;
pub use relaxation::Relaxation;
pub use relaxed::{Additive, Max, RelaxedPlan};
pub use simple::{Blind, GoalCount};
pub use weights::Weights;
