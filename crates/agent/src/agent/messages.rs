//! What an agent and its executor tell each other.

use serde::{Deserialize, Serialize};

use crate::Update;

/// An attempt at an action, for the executor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dispatch {
    /// Its number, which no other attempt has.
    pub id: u64,
    /// The action, such as `(move r1 hall lab)`.
    pub action: String,
    /// The time on the clock when it was dispatched.
    pub start: f64,
    /// How long it should take, if it is durative.
    pub duration: Option<f64>,
    /// The atoms whose values the report must give.
    pub observes: Vec<String>,
}

/// How an attempt has ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// It did not work, and has had none of its effects.
    #[serde(default)]
    pub failed: bool,
    /// What was seen afterwards. It picks the outcome of an action that has several, and overrides the model's effects.
    #[serde(default)]
    pub observed: Vec<Update>,
    /// Where probabilities meet hidden states, that the goal has been reached.
    #[serde(default)]
    pub goal_reached: bool,
}

/// What an agent has done since its knowledge base was made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The attempts that have ended, failed ones included.
    pub executed: u64,
    /// Those that failed.
    pub failed: u64,
    /// The changes of plan after the first.
    pub replans: u64,
    /// The goals that were reached.
    pub achieved: u64,
    /// The goals whose deadline passed.
    pub missed: u64,
    /// The goals that are still open.
    pub open: u64,
}

impl std::fmt::Display for Summary {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { executed, failed, replans, achieved, missed, open } = self;
        write!(
            formatter,
            "goals achieved {achieved}, missed {missed}, open {open}; attempts {executed}, failed {failed}; replans {replans}"
        )
    }
}
