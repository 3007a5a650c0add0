//! State spaces, heuristics the one best-first search loop, and the portfolio in which methods take turns.
//! Nothing here knows about PDDL.

mod best_first;
mod heuristic;
mod open_list;
mod portfolio;
mod progress;
mod restarts;
mod settings;
mod shorten;
mod solver;
mod space;
mod store;
mod tree;

pub use best_first::{BestFirst, Statistics, Status};
pub use heuristic::{Advice, Heuristic, Visit};
pub use portfolio::{Aim, Conclusion, Member, Portfolio, Verdict};
pub use restarts::Restarts;
pub use settings::{Evaluation, Measure, Queue, Settings, TieBreak};
pub use shorten::shorten;
pub use solver::{Best, Finished, Report, Solver, proved_unsolvable};
pub use space::{Cost, Space, Step, Word};
pub use store::{StateId, StateStore};
