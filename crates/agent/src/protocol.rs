//! The lines that an executor sends.

use planward_engine::{Budget, Error, Source};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Agent, Report, Update, input_error};

/// A line from the executor. Its parts take effect in this order.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    #[serde(default)]
    updates: Vec<Update>,
    id: Option<u64>,
    #[serde(default)]
    failed: bool,
    #[serde(default)]
    observed: Vec<Update>,
    #[serde(default)]
    goal_reached: bool,
    query: Option<String>,
}

impl Agent {
    /// The most bytes in a line from an executor.
    #[doc(hidden)]
    pub const MAX_LINE: usize = 1 << 24;

    /// Acts on a line of the executor's protocol, and gives the reply. A query must fit in the `budget`.
    #[doc(hidden)]
    pub fn obey(&mut self, line: &[u8], budget: &mut Budget) -> Result<Value, Error> {
        let misfit = |message: &str| input_error("protocol", message);
        if line.len() > Self::MAX_LINE {
            return Err(misfit(&format!(
                "the line is longer than the limit of {} MiB",
                Self::MAX_LINE >> 20
            )));
        }
        let Message { updates, id, failed, observed, goal_reached, query } =
            serde_json::from_str(Source::from_bytes("", line).text())
                .map_err(|error| misfit(&error.to_string()))?;
        let is_report = failed || goal_reached || !observed.is_empty();
        match (id, query) {
            (Some(id), None) if updates.is_empty() => {
                self.finish(id, &Report { failed, observed, goal_reached })?
            }
            (None, Some(query)) if updates.is_empty() && !is_report => {
                return Ok(json!({ "event": "ok", "answers": self.knowledge().query(&query, budget)? }));
            }
            (None, None) if !is_report => self.knowledge().update(&updates)?,
            _ => return Err(misfit("a line is a report with an `id`, or has `updates`, or a `query`")),
        }
        Ok(json!({ "event": "ok" }))
    }
}
