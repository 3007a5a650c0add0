//! Numeric fluents in the ground task.
//!
//! Each comparison is a binary variable that follows from the fluents, so conditions stay lists of facts and whatever
//! works on facts works here. `sum` and `arithmetic` hold exact, symbolic forms while the task is put together;
//! `finish` compiles them into the `tables` that search runs on.

mod arithmetic;
mod binder;
mod finish;
mod influence;
mod sequential;
mod sum;
mod tables;
mod value;

pub use arithmetic::ChangeId;
pub(crate) use arithmetic::{Arithmetic, Assignment, Test};
pub(crate) use binder::{Binder, variables_in};
pub(crate) use finish::Sketch;
pub use influence::{Gain, Help, Influence, Stock};
pub use sequential::Draft;
pub(crate) use sequential::Instance;
pub(crate) use sum::{Factor, Sum};
pub use tables::Numbers;
pub(crate) use tables::Results;
