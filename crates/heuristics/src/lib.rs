//! Heuristics over the ground task. None of them knows who searches.

mod abstractions;
mod exploration;
mod focus;
mod from_start;
mod landmark_count;
mod landmark_cut;
mod landmarks;
mod lookahead;
mod monotone_queue;
mod mutexes;
mod novelty;
mod pairs;
mod planning_graph;
mod relaxation;
mod relaxed;
mod simple;
mod weights;

pub use abstractions::{Abstractions, CostPartitioning, Kinds};
pub use focus::Focus;
pub use from_start::{Combination, FromStart};
pub use landmark_count::LandmarkCount;
pub use landmark_cut::{LandmarkCut, OptimalRelaxedPlan};
pub use landmarks::Landmarks;
pub use monotone_queue::MonotoneQueue;
pub use mutexes::Mutexes;
pub use novelty::Novelty;
pub use pairs::Pairs;
pub use planning_graph::{Level, PlanningGraph, SetLevel, Support};
pub use relaxation::Relaxation;
pub use relaxed::{Additive, LevelSum, Max, RelaxedPlan};
pub use simple::{Blind, GoalCount};
pub use weights::Weights;
