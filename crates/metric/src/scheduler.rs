//! The earliest times for a sequence of operators, in a simple temporal network that grows and shrinks with it.
//!
//! Only happenings that use a cell in ways that do not commute keep their order (Coles, Coles, Fox and Long, 2010).
//! The end of a running action is sure to come later in the sequence, so its constraints are posted at once, and a
//! step that cannot fit inside it fails when it is taken.

use std::collections::VecDeque;
use std::sync::Arc;

use planward_base::{Budget, Stop};
use planward_ground::temporal::{FOREVER, Role, Timetable, ticks};
use planward_model::time::SEPARATION;
use planward_model::{Access, Cell, GroundAction, Model};

use crate::footprint::{Accesses, Footprint, Footprints, access_to, writes_any};

const NO_EDGE: u32 = u32::MAX;

/// A step of a schedule, in ticks.
#[derive(Clone, Debug)]
pub struct Scheduled {
    /// The action.
    pub action: GroundAction,
    /// Its start.
    pub start: i64,
    /// Its duration, unless it is instantaneous.
    pub duration: Option<i64>,
}

/// An activity or an event. Job `n` has the points `2n` and `2n + 1`.
struct Job {
    role: Role,
    duration: [i64; 2],
    footprint: Arc<Footprint>,
}

#[derive(Clone, Copy)]
struct Point {
    earliest: i64,
    latest: i64,
    first_edge: u32,
}

/// A use of a cell, from one point to another. One that spans an open interval may touch its neighbours.
#[derive(Clone, Copy)]
struct Use {
    first: u32,
    last: u32,
    is_open: bool,
}

/// The uses of a cell, in runs that commute.
#[derive(Clone, Default)]
struct History {
    uses: Vec<Use>,
    /// Where the last run but one and the last run start, and what the last one does.
    runs: (u32, u32, Option<Access>),
    /// The timed events that use it, in order.
    events: Vec<(u32, Access)>,
}

enum Undo {
    Point(u32, Point),
    Use(u32, (u32, u32, Option<Access>)),
    Started,
    Ended(usize, u32),
}

/// A length of the sequence to go back to.
#[derive(Clone, Copy)]
pub struct Mark {
    trail: usize,
    jobs: usize,
    edges: usize,
    makespan: i64,
    next_event: u32,
}

pub struct Scheduler<'a> {
    model: &'a Model,
    timetable: &'a Timetable<'a>,
    footprints: Footprints<'a>,
    jobs: Vec<Job>,
    points: Vec<Point>,
    /// The later point, the least gap, and the next edge from the same point.
    edges: Vec<(u32, i64, u32)>,
    histories: Vec<History>,
    /// The split jobs that have not ended.
    running: Vec<u32>,
    next_event: u32,
    trail: Vec<Undo>,
    queue: VecDeque<u32>,
    /// Whether a job has moved to a later window since this was cleared.
    has_jumped: bool,
    work: usize,
    /// The end of the last activity.
    pub makespan: i64,
}

impl<'a> Scheduler<'a> {
    pub fn new(model: &'a Model, timetable: &'a Timetable, budget: &mut Budget) -> Result<Self, Stop> {
        let (jobs, points, edges, histories, running, trail, queue) = Default::default();
        let footprints = Footprints::new(model, timetable);
        let mut scheduler = Self {
            model,
            timetable,
            footprints,
            jobs,
            points,
            edges,
            histories,
            running,
            trail,
            queue,
            next_event: 0,
            has_jumped: false,
            work: 0,
            makespan: 0,
        };
        for &role in &timetable.roles {
            if let Role::Event(event) = role {
                for &(cell, access) in &scheduler.footprints.of(role, budget)?.snaps[0] {
                    scheduler.history(cell).events.push((event, access));
                }
            }
        }
        Ok(scheduler)
    }

    fn history(&mut self, cell: u32) -> &mut History {
        if self.histories.len() <= cell as usize {
            self.histories.resize_with(cell as usize + 1, History::default);
        }
        &mut self.histories[cell as usize]
    }

    /// The number of a cell.
    pub fn cell(&mut self, cell: Cell) -> u32 {
        self.footprints.cells.insert_full(cell).0 as u32
    }

    /// When a cell got its present value, and when it is last used.
    #[inline]
    pub fn availability(&self, cell: u32) -> [i64; 2] {
        let Some(History { uses, runs, .. }) = self.histories.get(cell as usize) else { return [0; 2] };
        let end = |uses: &[Use]| {
            uses.iter().map(|used| self.points[used.last as usize].earliest).max().unwrap_or(0)
        };
        let last = end(&uses[runs.1 as usize..]);
        [if runs.2 == Some(Access::Read) { end(&uses[runs.0 as usize..runs.1 as usize]) } else { last }, last]
    }

    pub fn mark(&self) -> Mark {
        let Self { makespan, next_event, .. } = *self;
        Mark { trail: self.trail.len(), jobs: self.jobs.len(), edges: self.edges.len(), makespan, next_event }
    }

    pub fn undo(&mut self, mark: Mark) {
        for undo in self.trail.drain(mark.trail..).rev() {
            self.work += 2;
            match undo {
                Undo::Point(point, old) => self.points[point as usize] = old,
                Undo::Use(cell, runs) => {
                    self.histories[cell as usize].uses.pop();
                    self.histories[cell as usize].runs = runs;
                }
                Undo::Started => _ = self.running.pop(),
                Undo::Ended(place, job) => self.running.insert(place, job),
            }
        }
        self.jobs.truncate(mark.jobs);
        self.points.truncate(2 * mark.jobs);
        self.edges.truncate(mark.edges);
        (self.makespan, self.next_event) = (mark.makespan, mark.next_event);
    }

    /// The activities so far, each at its earliest time.
    pub fn schedule(&self) -> Vec<Scheduled> {
        let step = |(job, points): (&Job, &[Point])| {
            let activity = job.role.activity().ok()?;
            let duration =
                self.timetable.is_durative(activity).then(|| points[1].earliest - points[0].earliest);
            Some(Scheduled { action: self.timetable.action(activity), start: points[0].earliest, duration })
        };
        let mut steps: Vec<_> = self.jobs.iter().zip(self.points.chunks(2)).filter_map(step).collect();
        steps.sort_by_key(|step| step.start);
        steps
    }

    /// Appends an operator whose activity may last for this `duration`, and says whether all still fits. If not, the
    /// caller must undo it.
    pub fn push(&mut self, role: Role, duration: [i64; 2], budget: &mut Budget) -> Result<bool, Stop> {
        let fits = if role.is_end() {
            self.end(role)
        } else {
            let footprint = self.footprints.of(role, budget)?;
            self.begin(role, duration, footprint)
        };
        budget.tick(30 + std::mem::take(&mut self.work))?;
        Ok(fits.is_some())
    }

    fn begin(&mut self, role: Role, [least, most]: [i64; 2], footprint: Arc<Footprint>) -> Option<()> {
        let (job, [start, end]) = (self.jobs.len() as u32, &footprint.snaps);
        let (earliest, latest) = match role.activity() {
            Ok(_) => (0, FOREVER),
            Err(event) => {
                self.next_event = event + 1;
                ticks(&self.model.events[event as usize].time)
                    .map_or((FOREVER, FOREVER), |time| (time[0], time[0]))
            }
        };
        let duration = [least.max(SEPARATION).min(most), most];
        self.jobs.push(Job { role, duration, footprint: footprint.clone() });
        self.points.extend([Point { earliest, latest, first_edge: NO_EDGE }; 2]);
        self.raise(2 * job, earliest)?;
        let is_whole = matches!(role, Role::Whole(_));
        for other in self.running.iter().map(|&other| &self.jobs[other as usize].footprint) {
            // The state in the middle of a compressed action is never looked at.
            let disturbs = |accesses| writes_any(accesses, &other.watched);
            (!(is_whole && disturbs(start) && disturbs(end) || disturbs(&footprint.flowing))).then_some(())?;
        }
        self.snap(2 * job, start)?;
        let mut throughout: Accesses = footprint.held.iter().map(|held| (held.0, Access::Read)).collect();
        throughout.extend(
            footprint
                .frozen
                .iter()
                .chain(&footprint.flowing)
                .chain(footprint.watched.iter().filter(|_| is_whole)),
        );
        Access::merge(&mut throughout);
        self.access(Use { first: 2 * job, last: 2 * job + 1, is_open: duration[0] > 0 }, &throughout)?;
        if is_whole {
            return self.snap(2 * job + 1, end);
        }
        if role.activity().is_ok() {
            self.access(Use { first: 2 * job, last: 2 * job, is_open: false }, &footprint.watched)?;
            // Its end will have to wait for what is already there.
            for &(cell, access) in end {
                self.follow(Use { first: 2 * job + 1, last: 2 * job + 1, is_open: false }, cell, access)?;
            }
            self.running.push(job);
            self.trail.push(Undo::Started);
        }
        Some(())
    }

    fn end(&mut self, role: Role) -> Option<()> {
        let place = self
            .running
            .iter()
            .position(|&job| self.jobs[job as usize].role.activity() == role.activity())?;
        let job = self.running.remove(place);
        self.trail.push(Undo::Ended(place, job));
        let footprint = self.jobs[job as usize].footprint.clone();
        self.access(Use { first: 2 * job + 1, last: 2 * job + 1, is_open: false }, &footprint.watched)?;
        self.snap(2 * job + 1, &footprint.snaps[1])
    }

    /// Posts a happening, which must leave the invariants of running jobs alone.
    fn snap(&mut self, point: u32, accesses: &Accesses) -> Option<()> {
        let own = Use { first: point, last: point, is_open: false };
        for place in 0..self.running.len() {
            let other = self.jobs[self.running[place] as usize].footprint.clone();
            self.work += 10 + accesses.len();
            let disturbs = |&(cell, access): &(u32, Access)| {
                access != Access::Read
                    && access_to(&other.held, cell).is_some_and(|harmless| harmless != access)
            };
            (!accesses.iter().any(disturbs) && !writes_any(accesses, &other.frozen)).then_some(())?;
            // The invariant has been checked after each change in this order, and in no other.
            if writes_any(accesses, &other.watched) {
                self.access(
                    own,
                    &other.watched.iter().map(|watched| (watched.0, Access::Exclusive)).collect(),
                )?;
            }
        }
        self.access(own, accesses)
    }

    fn access(&mut self, own: Use, accesses: &Accesses) -> Option<()> {
        for &(cell, access) in accesses {
            self.follow(own, cell, access)?;
            let history = &mut self.histories[cell as usize];
            self.trail.push(Undo::Use(cell, history.runs));
            if !history.runs.2.is_some_and(|last| last.commutes_with(access)) {
                history.runs = (history.runs.1, history.uses.len() as u32, Some(access));
            }
            history.uses.push(own);
            let gap = if own.is_open { 0 } else { SEPARATION };
            let pending =
                &history.events[history.events.partition_point(|event| event.0 < self.next_event)..];
            if let Some(&(event, _)) = pending.iter().find(|event| !event.1.commutes_with(access)) {
                let (deadline, old) = (
                    ticks(&self.model.events[event as usize].time).map_or(FOREVER, |time| time[0]) - gap,
                    self.points[own.last as usize],
                );
                let is_event = self.jobs[own.last as usize / 2].role.activity().is_err();
                if deadline < old.latest && !is_event {
                    self.set(own.last, Point { latest: deadline, ..old })?;
                }
            }
            for place in 0..self.running.len() {
                let job = self.running[place];
                self.work += 4;
                if access_to(&self.jobs[job as usize].footprint.snaps[1], cell)
                    .is_some_and(|later| !later.commutes_with(access))
                {
                    self.order(own.last, 2 * job + 1, gap)?;
                }
            }
        }
        Some(())
    }

    /// Puts a use after the last run of uses that it does not commute with.
    fn follow(&mut self, own: Use, cell: u32, access: Access) -> Option<()> {
        let History { uses, runs, .. } = self.history(cell);
        let joins = runs.2.is_some_and(|last| last.commutes_with(access));
        for place in if joins { runs.0..runs.1 } else { runs.1..uses.len() as u32 } {
            let earlier = self.histories[cell as usize].uses[place as usize];
            let is_event = |point: u32| self.jobs[point as usize / 2].role.activity().is_err();
            if !(is_event(earlier.last) && is_event(own.first)) {
                self.order(
                    earlier.last,
                    own.first,
                    if earlier.is_open || own.is_open { 0 } else { SEPARATION },
                )?;
            }
        }
        self.work += 10;
        Some(())
    }

    fn order(&mut self, earlier: u32, later: u32, gap: i64) -> Option<()> {
        if earlier / 2 == later / 2 {
            return Some(());
        }
        self.work += 8;
        while let time = self.points[earlier as usize].earliest
            && time + gap > self.points[later as usize].earliest
        {
            self.has_jumped = false;
            self.raise(later, time + gap)?;
            // Unless a window is the cause, what has pushed itself once will do so for ever.
            (self.has_jumped || self.points[earlier as usize].earliest == time).then_some(())?;
        }
        let old = self.points[earlier as usize];
        self.edges.push((later, gap, old.first_edge));
        self.set(earlier, Point { first_edge: self.edges.len() as u32 - 1, ..old })
    }

    fn set(&mut self, point: u32, new: Point) -> Option<()> {
        self.trail.push(Undo::Point(point, std::mem::replace(&mut self.points[point as usize], new)));
        (new.earliest <= new.latest).then_some(())
    }

    /// Moves a point to `time` or later, with all that must follow it.
    fn raise(&mut self, point: u32, time: i64) -> Option<()> {
        self.queue.clear();
        self.place(point, time)?;
        while let Some(point) = self.queue.pop_front() {
            let Point { earliest, mut first_edge, .. } = self.points[point as usize];
            while let Some(&(later, gap, next)) = self.edges.get(first_edge as usize) {
                self.work += 3;
                if earliest + gap > self.points[later as usize].earliest {
                    self.place(later, earliest + gap)?;
                }
                first_edge = next;
            }
        }
        Some(())
    }

    /// Puts a job at the first times that suit its duration and windows, with `point` no earlier than `time`.
    fn place(&mut self, point: u32, time: i64) -> Option<()> {
        let (Job { role, duration: [least, most], .. }, first) = (&self.jobs[point as usize / 2], point & !1);
        let mut times = [first, first + 1].map(|point| self.points[point as usize].earliest);
        times[point as usize & 1] = time;
        loop {
            self.work += 10;
            times[1] = times[1].max(times[0] + least);
            times[0] = times[0].max(times[1] - most);
            let (before, Ok(activity)) = (times, role.activity()) else { break };
            if self.timetable.has_windows() {
                for (side, stage) in [(0, 0), (1, 2)] {
                    for (timeline, value) in self.timetable.windows(activity, stage) {
                        times[side] = times[side].max(timeline.point(value, times[side])?[0]);
                    }
                }
                for (timeline, value) in self.timetable.windows(activity, 1) {
                    let window = if *least > 0 {
                        timeline.stretch(value, times[1])
                    } else {
                        timeline.point(value, times[1])
                    };
                    times[0] = times[0].max(window?[0]);
                }
            }
            if times == before {
                self.makespan = self.makespan.max(times[1]);
                break;
            }
            self.has_jumped = true;
        }
        for (point, earliest) in (first..).zip(times) {
            if earliest > self.points[point as usize].earliest {
                self.set(point, Point { earliest, ..self.points[point as usize] })?;
                self.queue.push_back(point);
            }
        }
        Some(())
    }
}
