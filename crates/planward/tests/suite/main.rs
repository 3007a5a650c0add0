//! The tests that cross crates, in one program so that it is linked once.

mod architecture;
mod command;
mod conformance;
mod delivery;
mod diagnostics;
mod generate;
mod limits;
mod oracle;
mod random;
mod support;
mod validator;
