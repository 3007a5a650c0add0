//! The tests that cross crates, in one program so that it is linked once.

mod architecture;
mod chance;
mod command;
mod conformance;
mod delivery;
mod diagnostics;
mod generate;
mod hierarchy;
mod hierarchy_oracle;
mod limits;
mod nondeterministic;
mod numeric;
mod optimal;
mod oracle;
mod parallel;
mod partial_order;
mod pictures;
mod probabilistic;
mod random;
mod spaces;
mod support;
mod temporal;
mod validator;
