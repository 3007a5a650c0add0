//! The loop: review the plan, dispatch what is ready, and record how it ends.

mod given;
mod hierarchy;
mod monitor;
mod planning;
mod policy;
mod schedule;
mod sequence;
mod simulator;

use std::sync::Arc;
use std::time::Duration;

use planward_engine::{Budget, Error, GroundCache, Options, Reason, Status};
use planward_model::{Access, Cell};
use planward_validate::Interpreter;
use serde::{Deserialize, Serialize};

use crate::knowledge::Aim;
use crate::{Event, KnowledgeBase, Log, Table, Update, from_json, input_error, to_json};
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

    /// Takes in what the knowledge base has been told.
    fn catch_up(&mut self) -> Result<(), Error> {
        let news = std::mem::take(&mut self.knowledge.news);
        self.has_hope |= news.gives_hope || news.is_reloaded;
        if news.is_reloaded {
            let rows = self
                .knowledge
                .rows(Table::Steps)
                .iter()
                .map(|(key, row)| Ok(Task { key: key.clone(), ..from_json(row)? }));
            (self.tasks, self.counts, self.pilot) =
                (rows.collect::<Result<_, Error>>()?, self.knowledge.get("counts")?, None);
            self.tasks.sort_by_key(|task| task.attempt.is_none());
        }
        let mut watched = self
            .tasks
            .iter()
            .flat_map(|task| task.footprint.iter().chain(&task.milestone))
            .map(|access| &access.0);
        let relevant = if self.kind == Kind::Sequence {
            watched.find(|cell| news.cells.contains(cell))
        } else {
            news.cells.iter().min()
        };
        let reason = match relevant {
            Some(cell) if !news.is_reloaded => {
                format!("{} has changed", self.knowledge.world.show_cell(cell).to_ascii_lowercase())
            }
            _ if news.has_new_goals => "the goals have changed".to_owned(),
            _ if news.is_reloaded => "the knowledge base has changed".to_owned(),
            _ => return Ok(()),
        };
        self.doubt.get_or_insert(reason);
        Ok(())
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

    /// Checks the plan against what has happened, and repairs it if need be. [`Self::dispatch`] does that too.
    pub fn review(&mut self) -> Result<(), Error> {
        self.transact(Self::review_within)
    }

    fn review_within(&mut self, budget: &mut Budget) -> Result<(), Error> {
        self.settle_goals(budget)?;
        let is_idle = self.tasks.is_empty() && self.pilot.is_none();
        if std::mem::take(&mut self.has_hope) | (is_idle && std::mem::take(&mut self.has_acted))
            && self.knowledge.wishes.values().any(|wish| wish.row.goal.blocked.is_some())
        {
            self.doubt.get_or_insert("a blocked goal may be possible now".to_owned());
            return self.revise(true, budget);
        }
        self.revise(false, budget)
    }

    fn revise(&mut self, retries: bool, budget: &mut Budget) -> Result<(), Error> {
        let is_unplanned = self.tasks.is_empty()
            && self.knowledge.wishes.values().any(|wish| wish.row.goal.blocked.is_none());
        let stale = match self.kind {
            Kind::Schedule => self.is_late().then_some("the schedule is late"),
            _ => None,
        };
        let reason = stale.or((is_unplanned && self.kind != Kind::Policy).then_some("a goal has no plan"));
        let Some(reason) = self.doubt.take().or(reason.map(str::to_owned)) else { return Ok(()) };
        let pending = match self.kind {
            Kind::Sequence => self.review_sequence(retries, budget)?,
            Kind::Schedule => self.review_schedule(retries, budget)?,
            Kind::Policy => return self.review_policy(reason, retries, budget),
        };
        self.adopt(pending, reason);
        // A task that needs no step is done at once.
        self.settle_goals(budget)
    }

    /// Drops the goals that are reached or too late.
    fn settle_goals(&mut self, budget: &mut Budget) -> Result<(), Error> {
        if self.knowledge.wishes.is_empty() {
            return Ok(());
        }
        let (world, mut events) = (self.knowledge.world.clone(), Vec::new());
        let (interpreter, possible) = (
            Interpreter::new(&world),
            (!self.knowledge.worlds.is_empty()).then(|| self.knowledge.possible_states()),
        );
        let ended =
            (self.kind == Kind::Schedule).then(|| self.after_running(&interpreter, budget)).transpose()?;
        for (name, wish) in &self.knowledge.wishes {
            let states = possible
                .iter()
                .flatten()
                .map(|state| &state.1)
                .chain(possible.is_none().then_some(&self.knowledge.state));
            let is_reached = match &wish.aim {
                // What a running action will undo does not count, unless the goal is only to hold in time.
                Aim::Condition(goal) => states
                    .chain(ended.iter().filter(|_| wish.row.goal.deadline.is_none()))
                    .try_fold(true, |all, state| {
                        Ok::<_, Error>(
                            all && interpreter
                                .reads(state, &goal.condition, (&goal.variables, &[]), budget)?
                                .is_some(),
                        )
                    })?,
                _ => {
                    self.knowledge.rows(Table::Agent).contains_key(&sequence::mark(name))
                        && !self.tasks.iter().any(|task| task.goals.contains(name))
                }
            };
            let is_late = wish.row.goal.deadline.is_some_and(|deadline| deadline < self.knowledge.clock);
            events.extend((is_late || is_reached).then(|| (name.clone(), is_late)));
        }
        for (goal, is_late) in events {
            self.knowledge.drop_goal(&goal);
            self.knowledge.remove(Table::Agent, &sequence::mark(&goal));
            *if is_late { &mut self.counts.summary.missed } else { &mut self.counts.summary.achieved } += 1;
            if self.kind == Kind::Policy || self.pending().iter().any(|task| task.goals.contains(&goal)) {
                self.doubt
                    .get_or_insert(format!("{goal} is {}", if is_late { "too late" } else { "reached" }));
            }
            self.knowledge.record(if is_late { Event::Missed { goal } } else { Event::Achieved { goal } });
        }
        Ok(())
    }

    fn store(&mut self, place: usize) {
        if self.tasks[place].key.is_empty() {
            self.counts.keys += 1;
            self.tasks[place].key = format!("{:016}", self.counts.keys);
        }
        self.knowledge.put(Table::Steps, &self.tasks[place].key, to_json(&self.tasks[place]));
    }

    fn announce(&mut self, event: Event, plan: &impl Serialize) {
        self.counts.summary.replans += u64::from(self.counts.plans > 0);
        self.counts.plans += 1;
        self.knowledge.append(Log::Plans, plan);
        self.knowledge.record(event);
    }

    /// Makes `pending` the rest of the plan, and says what that changes.
    fn adopt(&mut self, mut pending: Vec<Task>, reason: String) {
        let first = self.first_pending();
        let mut old = self.tasks.split_off(first);
        // Keys give the order, so only the steps before the first difference keep theirs.
        let same = old.iter().zip(&pending).take_while(|(old, new)| old.action == new.action).count();
        pending.iter_mut().enumerate().for_each(|(place, task)| {
            task.key = if place < same { old[place].key.clone() } else { String::new() }
        });
        old[same..].iter().for_each(|task| self.knowledge.remove(Table::Steps, &task.key));
        let (is_changed, mut added) = (same < old.len().max(pending.len()), Vec::new());
        old.drain(..same);
        for task in &pending[same..] {
            match old.iter().position(|other| other.action == task.action) {
                Some(place) => drop(old.remove(place)),
                None => added.push(task.action.clone()),
            }
        }
        let (kept, removed) =
            (pending.len() - added.len(), old.into_iter().map(|task| task.action).collect());
        self.tasks.extend(pending);
        (first..self.tasks.len()).for_each(|place| self.store(place));
        if is_changed {
            self.announce(
                Event::Planned { reason, added, removed, kept },
                &serde_json::json!({ "plan": self.plan() }),
            );
        }
    }

    /// Reviews the plan, and starts every step that can start now. Report on each with [`Self::finish`].
    pub fn dispatch(&mut self) -> Result<Vec<Dispatch>, Error> {
        self.transact(|own, budget| {
            own.review_within(budget)?;
            let ready = match own.kind {
                Kind::Sequence => own.ready_in_sequence()?,
                Kind::Schedule => own.ready_in_schedule(),
                Kind::Policy => own.ready_by_policy(budget)?,
            };
            ready.into_iter().map(|place| own.start(place, budget)).collect()
        })
    }

    fn start(&mut self, place: usize, budget: &mut Budget) -> Result<Dispatch, Error> {
        let (first, world) = (self.first_pending(), self.knowledge.world.clone());
        self.tasks[first..=place].rotate_right(1);
        self.counts.attempts += 1;
        let (action, duration) =
            (self.tasks[first].action.clone(), self.tasks[first].timing.and_then(|timing| timing.1));
        let mut dispatch = Dispatch {
            id: self.counts.attempts,
            action,
            start: self.knowledge.clock,
            duration,
            observes: Vec::new(),
        };
        if self.kind != Kind::Sequence {
            let step = monitor::step(&Interpreter::new(&world), &dispatch.action)?;
            dispatch.observes = world.actions[step.action]
                .sensors
                .iter()
                .map(|sensor| world.show_atom(&sensor.atom.resolve(&step.arguments)).to_ascii_lowercase())
                .collect();
            self.tasks[first].undo =
                if duration.is_some() { self.begin_durative(&step, duration, budget)? } else { Vec::new() };
        }
        self.tasks[first].attempt = Some(dispatch.clone());
        self.store(first);
        self.knowledge.record(Event::Dispatched { id: dispatch.id, action: dispatch.action.clone() });
        Ok(dispatch)
    }

    /// Records how the attempt `id` has ended: the action's effects unless it failed, and then what was observed. In a
    /// schedule, give the time among the observations.
    pub fn finish(&mut self, id: u64, report: &Report) -> Result<(), Error> {
        self.transact(|own, budget| {
            let place = own
                .tasks
                .iter()
                .position(|task| task.attempt.as_ref().is_some_and(|attempt| attempt.id == id));
            let place = place.ok_or_else(|| input_error("report", format!("attempt {id} is not running")))?;
            let (times, mut observed): (Vec<_>, Vec<_>) =
                report.observed.iter().cloned().partition(|update| matches!(update, Update::Time(_)));
            own.knowledge.update_within(&times)?;
            let (mut task, world) = (own.tasks.remove(place), own.knowledge.world.clone());
            let interpreter = Interpreter::new(&world);
            let (step, attempt) =
                (monitor::step(&interpreter, &task.action)?, task.attempt.take().expect("it is running"));
            let altered = match own.kind {
                _ if report.failed => {
                    own.knowledge.update_within(&std::mem::take(&mut task.undo)).map(|()| Vec::new())?
                }
                Kind::Policy => own.finish_uncertain(&interpreter, &step, report, &mut observed, budget)?,
                _ => own.finish_certain(&interpreter, &step, &attempt, budget)?,
            };
            let told = std::mem::take(&mut own.knowledge.news.cells);
            own.knowledge.update_within(&observed)?;
            // An action whose effects are always denied would be tried for ever.
            let is_vain = altered
                .iter()
                .any(|cell| matches!(cell, Cell::Atom(_)) && own.knowledge.news.cells.contains(cell));
            own.knowledge.news.cells.extend(told);
            own.conclude(task, id, report.failed, is_vain)?;
            own.catch_up()?;
            own.settle_goals(budget)
        })
    }

    /// Counts an attempt that has ended, and puts a failed step back into the plan.
    fn conclude(&mut self, task: Task, id: u64, has_failed: bool, is_vain: bool) -> Result<(), Error> {
        let (key, action) = (format!("failures {}", task.action), task.action.clone());
        self.counts.summary.executed += 1;
        self.counts.summary.failed += u64::from(has_failed);
        self.has_acted = true;
        self.knowledge.record(if has_failed {
            Event::Failed { id, action: action.clone() }
        } else {
            Event::Finished { id, action: action.clone() }
        });
        if has_failed {
            let first = self.first_pending();
            let place = first + self.pending().partition_point(|other| other.key < task.key);
            self.tasks.insert(place, task);
            self.store(place);
        } else {
            self.knowledge.remove(Table::Steps, &task.key);
        }
        if !has_failed && !is_vain {
            self.knowledge.remove(Table::Agent, &key);
            return Ok(());
        }
        let failures = self.knowledge.get::<u32>(&key)? + 1;
        self.knowledge.set(&key, &failures);
        if failures >= self.settings.attempts {
            self.doubt = Some(format!("{action} keeps failing"));
            self.knowledge.record(Event::GaveUp { action });
        } else if self.kind == Kind::Schedule || is_vain {
            self.doubt = Some(format!("{action} has failed"));
        }
        Ok(())
    }

    /// Hands each action to `execute`, one after the other, until nothing is left to do. The clock follows the schedule
    /// unless the reports give the time. `on_event` hears of everything.
    pub fn run(
        &mut self,
        mut execute: impl FnMut(&Dispatch) -> Report,
        mut on_event: impl FnMut(&Event),
    ) -> Result<Summary, Error> {
        self.require_rest()?;
        loop {
            let next = self.next_to_finish()?;
            self.take_events().iter().for_each(&mut on_event);
            let Some(attempt) = next else { return Ok(self.summary()) };
            self.finish(attempt.id, &execute(&attempt))?;
        }
    }

    /// For an executor that takes no real time: dispatches, moves the clock to when the next attempt should end, and gives
    /// that one. `None` means that nothing is left to do.
    pub fn next_to_finish(&mut self) -> Result<Option<Dispatch>, Error> {
        loop {
            self.dispatch()?;
            let end = |attempt: &Dispatch| crate::rounded(attempt.start + attempt.duration.unwrap_or(0.0));
            let next = self.running().into_iter().min_by(|one, other| end(one).total_cmp(&end(other)));
            let wake = self.wake_time().filter(|&wake| next.as_ref().is_none_or(|next| wake < end(next)));
            if let Some(time) = wake.or(next.as_ref().map(end)).filter(|&time| time > self.clock()) {
                self.knowledge.update(&[Update::Time(time)])?;
            }
            if wake.is_none() {
                return Ok(next);
            }
        }
    }

    fn world(&self) -> Arc<planward_model::Model> {
        self.knowledge.world.clone()
    }
}
