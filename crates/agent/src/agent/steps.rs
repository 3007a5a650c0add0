//! Dispatches the steps that are ready, and records how they end.

use planward_engine::{Budget, Error};
use planward_model::Cell;
use planward_validate::Interpreter;

use super::{Agent, Dispatch, Kind, Report, Summary, Task, monitor};
use crate::{Event, Table, Update, input_error};

impl Agent {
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

    pub(super) fn start(&mut self, place: usize, budget: &mut Budget) -> Result<Dispatch, Error> {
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
    pub(super) fn conclude(
        &mut self,
        task: Task,
        id: u64,
        has_failed: bool,
        is_vain: bool,
    ) -> Result<(), Error> {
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
}
