//! Relations over objects, indexed joins, and the fixed point of relaxed reachability.

mod join;
mod reach;
mod relation;
mod tuple_map;

pub use join::{Body, Emit, Join};
pub(crate) use reach::{Instances, Reached, reach};
pub use relation::{Database, Relation};
