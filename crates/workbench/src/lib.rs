//! People and the planner edit one plan, as in MAPGEN (Bresina and others, 2005).
//!
//! A [`Workbench`] holds a problem and a [`Draft`]. An [`Edit`] changes the draft, whether that keeps it valid or not,
//! and a [`Review`] says what is wrong with it. The planner only makes a [`Proposal`]; adopting one is an edit too.

mod difference;
mod draft;
mod edit;
mod freedom;
mod history;
mod network;
mod rehearsal;
mod repair;
mod requests;
mod review;
mod structure;

use planward_engine::{Budget, Error, Problem, Status};
use serde::{Deserialize, Serialize};

pub use difference::{Difference, Shift};
pub use draft::{Activity, Draft, Wish};
pub use edit::Edit;
pub use freedom::Freedom;
use history::History;
pub use rehearsal::{Cue, Rehearsal};
pub use repair::Proposal;
pub use requests::Request;
use requests::Requests;
pub use review::{CausalLink, Export, Flaw, Moment, Placed, Review};
pub use structure::{Structure, TreeNode};

/// The version of what [`Workbench::save`] writes.
const FORMAT: u64 = 1;

/// All of a workbench but its problem. Its JSON is the stored form.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Document {
    format: u64,
    draft: Draft,
    history: History,
    snapshots: Vec<(String, Draft)>,
    /// No activity has had a larger id.
    last_id: u64,
}

impl Default for Document {
    fn default() -> Self {
        let (draft, history, snapshots) = Default::default();
        Self { format: FORMAT, draft, history, snapshots, last_id: 0 }
    }
}

impl Document {
    /// Reads what [`Workbench::save`] has written.
    pub fn from_json(value: serde_json::Value) -> Result<Self, Error> {
        let unreadable = |problem: String| Error::new(Status::InputError, "workbench", problem);
        if let Some(format) = value["format"].as_u64().filter(|&format| format > FORMAT) {
            return Err(unreadable(format!(
                "the workbench has format {format}, which needs a newer planward"
            )));
        }
        let document: Self = serde_json::from_value(value)
            .map_err(|error| unreadable(format!("this is not a saved workbench: {error}")))?;
        document
            .snapshots
            .iter()
            .map(|snapshot| &snapshot.1)
            .chain([&document.draft])
            .try_for_each(Draft::check)?;
        document.history.check(&document.draft)?;
        Ok(document)
    }
}

/// A problem, a plan for it that is being worked on, and the way back.
#[derive(Clone)]
pub struct Workbench {
    problem: std::sync::Arc<Problem>,
    document: Document,
    requests: Requests,
}

fn usage(message: impl Into<String>) -> Error {
    Error::new(Status::UsageError, "usage", message)
}

impl Workbench {
    /// A workbench with an empty plan.
    pub fn new(problem: Problem) -> Self {
        Self::with_document(problem, Document::default())
    }

    /// Goes on with earlier work. If the problem has changed since, what no longer fits shows as flaws.
    pub fn with_document(problem: Problem, document: Document) -> Self {
        let requests = Requests::new(&problem, &document.draft.wishes);
        Self { problem: problem.into(), document, requests }
    }

    /// The plan, the history and the snapshots.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// The document as text, for [`Self::load`].
    pub fn save(&self) -> String {
        serde_json::to_string(&self.document).expect("it has only strings as keys") + "\n"
    }

    /// Goes on from what [`Self::save`] has written.
    pub fn load(problem: Problem, text: &str) -> Result<Self, Error> {
        let value = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            Error::new(Status::InputError, "workbench", format!("this is not a saved workbench: {error}"))
        })?;
        Ok(Self::with_document(problem, Document::from_json(value)?))
    }

    /// The problem.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// The plan as it is now.
    pub fn draft(&self) -> &Draft {
        &self.document.draft
    }

    /// A workbench on another draft, without a history.
    fn on(&self, draft: Draft) -> Self {
        let requests = match draft.wishes == self.draft().wishes {
            true => self.requests.clone(),
            false => Requests::new(&self.problem, &draft.wishes),
        };
        Self { problem: self.problem.clone(), document: Document { draft, ..Document::default() }, requests }
    }

    /// The review that a draft would get if it were adopted.
    pub fn preview(&self, draft: &Draft, budget: &mut Budget) -> Result<Review, Error> {
        self.on(draft.clone()).review(budget)
    }

    /// Whether its plans are sequences or schedules, which can be edited.
    pub fn is_editable(&self) -> bool {
        !self.problem.is_uncertain() && self.problem.model().network.is_none()
    }

    fn require_editable(&self) -> Result<(), Error> {
        let what = if self.problem.is_uncertain() { "a policy" } else { "a hierarchical plan" };
        match self.is_editable() {
            true => Ok(()),
            false => Err(Error::new(
                Status::Unsupported,
                "unsupported",
                format!("the workbench cannot edit {what}"),
            )),
        }
    }
}
