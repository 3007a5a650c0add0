//! State spaces, heuristics and the one best-first search loop. Nothing here knows about PDDL.

mod best_first;
mod heuristic;
mod open_list;
mod settings;
mod space;
mod store;
mod tree;

pub use best_first::{BestFirst, Statistics, Status};
pub use heuristic::{Advice, Heuristic, Visit};
pub use settings::{Evaluation, Measure, Queue, Settings, TieBreak};
pub use space::{Cost, Space, Step, Word};
pub use store::{StateId, StateStore};
