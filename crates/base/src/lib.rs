//! Building blocks that know nothing about planning: typed ids, flat arrays and resource budgets.

pub mod bits;
mod budget;
mod components;
mod id;
mod interner;
mod jagged;
mod lazy;

pub use budget::{Budget, Cancel, Limits, Progress, Stop};
pub use components::components;
pub use id::Position;
pub use interner::Interner;
pub use jagged::Jagged;
pub use lazy::Lazy;
