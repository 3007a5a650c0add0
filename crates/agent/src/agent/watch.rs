//! Notices when the plan or the goals have been overtaken by events, and adopts the revised plan.

use planward_engine::{Budget, Error};
use planward_validate::Interpreter;
use serde::Serialize;

use super::{Agent, Kind, Task, sequence};
use crate::knowledge::Aim;
use crate::{Event, Log, Table, from_json, to_json};

impl Agent {
    /// Takes in what the knowledge base has been told.
    pub(super) fn catch_up(&mut self) -> Result<(), Error> {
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

    /// Checks the plan against what has happened, and repairs it if need be. [`Self::dispatch`] does that too.
    pub fn review(&mut self) -> Result<(), Error> {
        self.transact(Self::review_within)
    }

    pub(super) fn review_within(&mut self, budget: &mut Budget) -> Result<(), Error> {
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

    pub(super) fn revise(&mut self, retries: bool, budget: &mut Budget) -> Result<(), Error> {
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
    pub(super) fn settle_goals(&mut self, budget: &mut Budget) -> Result<(), Error> {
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

    pub(super) fn store(&mut self, place: usize) {
        if self.tasks[place].key.is_empty() {
            self.counts.keys += 1;
            self.tasks[place].key = format!("{:016}", self.counts.keys);
        }
        self.knowledge.put(Table::Steps, &self.tasks[place].key, to_json(&self.tasks[place]));
    }

    pub(super) fn announce(&mut self, event: Event, plan: &impl Serialize) {
        self.counts.summary.replans += u64::from(self.counts.plans > 0);
        self.counts.plans += 1;
        self.knowledge.append(Log::Plans, plan);
        self.knowledge.record(event);
    }

    /// Makes `pending` the rest of the plan, and says what that changes.
    pub(super) fn adopt(&mut self, mut pending: Vec<Task>, reason: String) {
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
}
