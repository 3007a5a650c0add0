//! The loop: review the plan, dispatch what is ready, and record how it ends.

mod given;
mod hierarchy;
mod messages;
mod monitor;
mod planning;
mod policy;
mod schedule;
mod sequence;
mod simulator;
mod steps;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use planward_engine::internal::GroundCache;
use planward_engine::{Budget, Error, Options, Reason, Status};
use planward_model::{Access, Cell};
use serde::{Deserialize, Serialize};

use crate::{Event, KnowledgeBase, Update};
pub use messages::{Dispatch, Report, Summary};
pub use simulator::Simulated;

/// How an agent works.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The options of each search.
    pub options: Options,
    /// The longest that one search may take. A goal that needs longer counts as blocked.
    pub planning_time: Duration,
    /// The type of the objects that act side by side. Without one, a sequence runs one step at a time.
    pub agents: Option<String>,
    /// An action is given up after this many failures in a row.
    pub attempts: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            options: Options::default(),
            planning_time: Duration::from_secs(10),
            agents: None,
            attempts: 10,
        }
    }
}

/// The row that counts.
#[derive(Default, Serialize, Deserialize)]
struct Counts {
    summary: Summary,
    plans: u64,
    attempts: u64,
    keys: u64,
}

/// A step that is planned or running.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Task {
    #[serde(skip)]
    key: String,
    pub action: String,
    /// The goals that it and its neighbours work for.
    goals: Vec<String>,
    /// In a schedule, its start and duration.
    timing: Option<(f64, Option<f64>)>,
    pub attempt: Option<Dispatch>,
    /// In a hierarchy, the tasks that it is part of from the top down, each with a number that tells it from its like.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    within: Vec<(usize, String)>,
    /// What would take back the start of a durative action.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    undo: Vec<Update>,
    /// What it reads and writes, as of the last review, and at the end of a part what its goals read.
    #[serde(skip)]
    footprint: Vec<(Cell, Access)>,
    #[serde(skip)]
    milestone: Vec<(Cell, Access)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Sequence,
    Schedule,
    Policy,
}

/// Plans for the goals of a knowledge base and follows the plan's execution. Each call is one transaction: when it
/// returns, what it did is stored, and if it fails, nothing is.
pub struct Agent {
    knowledge: KnowledgeBase,
    settings: Settings,
    kind: Kind,
    /// The running steps, and then the planned ones.
    tasks: Vec<Task>,
    counts: Counts,
    /// Why the plan must be looked at again, if it must.
    doubt: Option<String>,
    /// Whether the world has changed since the blocked goals were tried, and whether by more than the agent's steps.
    has_acted: bool,
    has_hope: bool,
    budget: Budget,
    cache: GroundCache,
    pilot: Option<policy::Pilot>,
    events: Vec<Event>,
}

impl Agent {
    /// Takes over where the last agent on this knowledge base has stopped. Steps that were running then are reported as
    /// [`Event::InFlight`].
    pub fn new(mut knowledge: KnowledgeBase, settings: Settings) -> Result<Self, Error> {
        settings.options.check().map_err(|message| Error::new(Status::UsageError, "usage", message))?;
        settings.agents.iter().try_for_each(|kind| knowledge.problem.agents(kind).map(drop))?;
        let model = knowledge.problem.model();
        let kind = if model.uncertainty().is_some() {
            Kind::Policy
        } else if model.temporal().is_some() {
            Kind::Schedule
        } else {
            Kind::Sequence
        };
        knowledge.news.is_reloaded = true;
        let (tasks, counts, doubt, budget, cache, pilot, events) = Default::default();
        let mut agent = Self {
            knowledge,
            settings,
            kind,
            tasks,
            counts,
            doubt,
            has_acted: false,
            has_hope: true,
            budget,
            cache,
            pilot,
            events,
        };
        agent.transact(|own, _| {
            own.running()
                .into_iter()
                .for_each(|Dispatch { id, action, .. }| own.knowledge.record(Event::InFlight { id, action }));
            own.knowledge.advance(0.0)
        })?;
        Ok(agent)
    }

    /// Its knowledge base, to ask and to tell.
    pub fn knowledge(&mut self) -> &mut KnowledgeBase {
        &mut self.knowledge
    }

    fn transact<T>(
        &mut self,
        work: impl FnOnce(&mut Self, &mut Budget) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.knowledge.begin(true)?;
        let result = self.catch_up().and_then(|()| work(self, &mut self.budget.clone()));
        self.knowledge.set("counts", &self.counts);
        let result = self.knowledge.end(result);
        self.events.extend(self.knowledge.events.drain(..).filter(|_| result.is_ok()));
        result
    }

    /// Gives later calls these limits. One that reaches them fails, and changes nothing.
    pub fn plan_within(&mut self, budget: Budget) {
        self.budget = budget;
    }

    /// Solved if no goal is open or was missed, and unsolvable if it is proved that none of the open ones can be reached from here.
    pub fn status(&self) -> Status {
        match (self.knowledge.wishes.len(), self.counts.summary.missed) {
            (0, 0) => Status::Solved,
            (1.., 0)
                if self
                    .knowledge
                    .wishes
                    .values()
                    .all(|wish| wish.row.goal.blocked.as_deref() == Some(planning::NO_PLAN)) =>
            {
                Status::Unsolvable
            }
            _ => Status::Unknown(Reason::GaveUp),
        }
    }

    /// How often a classical task has been grounded for reuse.
    pub fn groundings(&self) -> u64 {
        self.cache.groundings
    }

    /// Fails if an attempt has not been reported on. To execute that again could do harm.
    pub fn require_rest(&self) -> Result<(), Error> {
        let message = |attempt: &Dispatch| {
            format!("attempt {}, {}, is in flight; report how it has ended first", attempt.id, attempt.action)
        };
        self.running()
            .first()
            .map_or(Ok(()), |attempt| Err(Error::new(Status::UsageError, "usage", message(attempt))))
    }

    /// The events since this was last called.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// The attempts that have not been reported on.
    pub fn running(&self) -> Vec<Dispatch> {
        self.tasks.iter().filter_map(|task| task.attempt.clone()).collect()
    }

    /// The steps that are planned and not yet dispatched, as of the last review. A policy has none.
    pub fn plan(&self) -> Vec<String> {
        self.pending().iter().map(schedule::line).collect()
    }

    fn first_pending(&self) -> usize {
        self.tasks.partition_point(|task| task.attempt.is_some())
    }

    fn pending(&self) -> &[Task] {
        &self.tasks[self.first_pending()..]
    }

    /// What has been done so far.
    pub fn summary(&self) -> Summary {
        Summary { open: self.knowledge.wishes.len() as u64, ..self.counts.summary.clone() }
    }

    /// The time on the clock, as of the last call.
    pub fn clock(&self) -> f64 {
        self.knowledge.clock
    }

    fn world(&self) -> Arc<planward_model::Model> {
        self.knowledge.world.clone()
    }
}
