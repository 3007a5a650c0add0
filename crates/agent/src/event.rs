//! What happens to an agent and its knowledge base.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Update;

/// An entry of the history. It displays as a line for people.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are described with their variants")]
pub enum Event {
    /// The knowledge base was given these `updates`.
    Updated { updates: Vec<Update> },
    /// The plan has changed for a `reason`: steps were `added` and `removed`, and so many were `kept`.
    Planned { reason: String, added: Vec<String>, removed: Vec<String>, kept: usize },
    /// The attempt `id` at an `action` was handed to the executor.
    Dispatched { id: u64, action: String },
    /// It was under way when an earlier agent stopped. It is not dispatched again: someone must report how it ended.
    InFlight { id: u64, action: String },
    /// It has succeeded.
    Finished { id: u64, action: String },
    /// It has failed.
    Failed { id: u64, action: String },
    /// The `action` has failed too often in a row, and is not used until it is allowed again.
    GaveUp { action: String },
    /// The `goal` is reached, and is no longer listed.
    Achieved { goal: String },
    /// Its deadline has passed, and it is no longer listed.
    Missed { goal: String },
    /// There is no plan for it now, for a `reason`. It is tried again when the world has changed.
    Blocked { goal: String, reason: String },
}

impl fmt::Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Updated { updates } => write!(formatter, "told {}", crate::to_json(updates)),
            Self::Planned { reason, added, removed, kept } => {
                write!(
                    formatter,
                    "planned ({reason}): {kept} kept, {} removed, {} added",
                    removed.len(),
                    added.len()
                )?;
                removed
                    .iter()
                    .map(|step| ('-', step))
                    .chain(added.iter().map(|step| ('+', step)))
                    .try_for_each(|(sign, step)| write!(formatter, "\n  {sign} {step}"))
            }
            Self::Dispatched { id, action } => write!(formatter, "start {id} {action}"),
            Self::InFlight { id, action } => write!(formatter, "in flight {id} {action}"),
            Self::Finished { id, action } => write!(formatter, "done {id} {action}"),
            Self::Failed { id, action } => write!(formatter, "failed {id} {action}"),
            Self::GaveUp { action } => write!(formatter, "gave up on {action}"),
            Self::Achieved { goal } => write!(formatter, "achieved {goal}"),
            Self::Missed { goal } => write!(formatter, "missed the deadline of {goal}"),
            Self::Blocked { goal, reason } => write!(formatter, "blocked {goal}: {reason}"),
        }
    }
}
