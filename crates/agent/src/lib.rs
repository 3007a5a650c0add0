//! The planning agent: it reads the world from a [`KnowledgeBase`], plans, dispatches actions, watches what the rest
//! of its plan depends on, and plans again when it must.
//!
//! Everything that the agent knows or has promised is in the knowledge base, so another process can take over at any time.

mod agent;
mod event;
mod knowledge;
mod protocol;
mod sqlite;
mod store;

pub use agent::{Agent, Dispatch, Report, Settings, Simulated, Summary};
pub use event::Event;
pub use knowledge::{Goal, KnowledgeBase, Update};
pub use sqlite::Sqlite;
pub use store::{Log, Store, Table, Write};

use planward_engine::{Error, Number, Status, number};

fn input_error(code: &'static str, message: impl Into<String>) -> Error {
    Error::new(Status::InputError, code, message)
}

/// A time as the planner has it: in whole millionths.
fn exact(time: f64) -> Number {
    planward_model::time::from_ticks((time * planward_model::time::TICKS_PER_UNIT as f64).round() as i64)
}

/// Sums of times are rounded, so that those that should be equal are.
fn rounded(time: f64) -> f64 {
    number::to_f64(&exact(time))
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("it has only strings as keys")
}

fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|error| {
        input_error(store::FAILURE, format!("the knowledge base has a damaged row: {error}"))
    })
}
