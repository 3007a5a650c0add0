//! Projections and Cartesian abstractions, added up by saturated cost partitioning (Seipp, Keller and Helmert,
//! 2020). Admissible.
//!
//! Derived variables, and those that conditional effects set, are abstracted away entirely.

mod abstraction;
mod cartesian;
mod collection;
mod partitioning;
mod patterns;
mod projection;
mod table;
mod view;

pub use collection::{Abstractions, Kinds};
pub use table::CostPartitioning;
