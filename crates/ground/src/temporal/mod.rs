//! Tasks for temporal models. They say what can follow what; when it happens is left to a scheduler.
//!
//! A durative action is either compressed into one operator, as if nothing happened while it runs, or split into a
//! start and an end with a fact that says that it is running.

mod compile;
mod compress;
mod deadlines;
mod duration;
mod windows;

use num_traits::ToPrimitive;
use planward_model::time::TICKS_PER_UNIT;
use planward_model::{GroundAction, GroundAtom, Number};
use planward_search::Word;

use crate::numeric::Instance;
use crate::{Draft, FactId, Numbers, OperatorId};
pub use windows::Timeline;

/// No time is longer than this many ticks, which leaves room for sums.
pub const FOREVER: i64 = 1 << 60;

/// A time in ticks, rounded down and up, unless it is absurdly large.
pub fn ticks(time: &Number) -> Option<[i64; 2]> {
    let fits = |ticks: Option<i64>| ticks.filter(|ticks| ticks.unsigned_abs() < FOREVER as u64);
    let scaled = time.numer() * TICKS_PER_UNIT;
    let (floor, rest) = num_integer::Integer::div_mod_floor(&scaled, time.denom());
    fits(floor.to_i64()).map(|floor| [floor, floor + i64::from(rest.bits() > 0)])
}

/// How much of time a task spells out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Only actions that provide something for as long as they run are split. Conditions on atoms that only timed
    /// literals change are left to the scheduler, as is keeping the atoms in invariants true.
    Compressed,
    /// The same, but every action without continuous effects is split.
    Split,
    /// Every action is split, every timed event is an operator, and continuous effects are operators for heuristics.
    Simulated,
    /// Allows all that the model allows and more, for proofs: an action may also overlap itself.
    Relaxed,
}

/// What an operator stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An instantaneous or a compressed activity.
    Whole(u32),
    /// The start of an activity.
    Start(u32),
    /// Its end.
    End(u32),
    /// Its continuous effects for one unit of time.
    Flow(u32),
    /// The start of an activity that is running already.
    StartCopy(u32),
    /// The end of such a copy.
    EndCopy(u32),
    /// The timed event at this place in the model.
    Event(u32),
}

impl Role {
    /// Its activity, or else its timed event.
    pub fn activity(self) -> Result<u32, u32> {
        match self {
            Self::Event(event) => Err(event),
            Self::Whole(own)
            | Self::Start(own)
            | Self::End(own)
            | Self::Flow(own)
            | Self::StartCopy(own)
            | Self::EndCopy(own) => Ok(own),
        }
    }

    /// Whether it ends a split activity.
    pub fn is_end(self) -> bool {
        matches!(self, Self::End(_) | Self::EndCopy(_))
    }
}

/// A bound on a duration.
#[derive(Clone, Copy)]
enum Limit {
    /// In ticks, rounded down and up.
    Constant([i64; 2]),
    Probe(usize),
}

/// The bounds on a duration, each with whether it is strict.
#[derive(Clone, Default)]
struct Bounds {
    lower: Vec<(Limit, bool)>,
    upper: Vec<(Limit, bool)>,
    /// The one lower bound is the duration.
    is_fixed: bool,
}

/// A ground action, with one way to choose its duration.
#[derive(Clone, Copy)]
struct Activity {
    instance: Instance,
    bounds: Option<u32>,
}

/// What a scheduler needs to know about a task.
pub struct Timetable<'a> {
    draft: &'a Draft,
    /// What each operator stands for.
    pub roles: Vec<Role>,
    activities: Vec<Activity>,
    bounds: Vec<Bounds>,
    /// For each variable of the draft that only timed literals change, its course.
    timelines: Vec<Option<Timeline>>,
    /// The fact that says that the invariant of a running activity does not hold.
    pub broken: Option<FactId>,
    has_windows: bool,
    /// For each predicate, whether its atoms are left to the scheduler.
    pub is_window: Vec<bool>,
    /// About what each operator adds to what is minimised: the metric, its negative, or else the makespan.
    pub prices: Vec<f64>,
    /// What a tick of makespan adds to that.
    pub tick_price: f64,
    /// Its value for the empty plan.
    pub base_price: f64,
    /// About what a tick of time adds to an operator's cost.
    pub cost_per_tick: f64,
}

impl Timetable<'_> {
    /// The activity in the model's terms.
    pub fn action(&self, activity: u32) -> GroundAction {
        self.draft.sketch.task.action(self.activities[activity as usize].instance.first)
    }

    /// Whether the activity takes time.
    pub fn is_durative(&self, activity: u32) -> bool {
        self.activities[activity as usize].bounds.is_some()
    }

    /// The least and the most ticks that the activity may take if it starts in a state with these `values`. With
    /// `generous` the range holds every real duration; otherwise every number in it is a legal one.
    pub fn duration(
        &self,
        activity: u32,
        numbers: &Numbers,
        values: &[Word],
        generous: bool,
    ) -> Option<[i64; 2]> {
        let Some(bounds) = self.activities[activity as usize].bounds else { return Some([0; 2]) };
        let Bounds { lower, upper, is_fixed } = &self.bounds[bounds as usize];
        let ticks = |limit| match limit {
            Limit::Constant(ticks) => Some(ticks),
            Limit::Probe(probe) => {
                numbers.probe_ticks(probe, values).filter(|ticks| ticks[1].abs() < FOREVER)
            }
        };
        if *is_fixed {
            return ticks(lower[0].0)
                .map(|[floor, ceiling]| [if generous { floor } else { ceiling }, ceiling]);
        }
        let mut range = [0, FOREVER];
        for &(limit, is_strict) in lower {
            let [floor, ceiling] = ticks(limit)?;
            range[0] = range[0].max(if generous {
                floor
            } else if is_strict {
                floor + 1
            } else {
                ceiling
            });
        }
        for &(limit, is_strict) in upper {
            let [floor, ceiling] = ticks(limit).unwrap_or([FOREVER; 2]);
            range[1] = range[1].min(if generous {
                ceiling
            } else if is_strict {
                ceiling - 1
            } else {
                floor
            });
        }
        (range[0] <= range[1]).then_some(range)
    }

    /// What the start (0), the invariant (1) or the end (2) of an activity needs, in the draft's facts.
    fn needs(&self, activity: u32, stage: u32) -> &[FactId] {
        let instance = self.activities[activity as usize].instance;
        let has_stage = stage == 0 || instance.duration.is_some();
        if has_stage {
            &self.draft.sketch.task.preconditions[OperatorId(instance.first.0 + stage)]
        } else {
            &[]
        }
    }

    /// The atoms that a stage of an activity needs and that only timed literals change, each with its value.
    pub fn windows(&self, activity: u32, stage: u32) -> impl Iterator<Item = (&Timeline, bool)> {
        self.needs(activity, stage).iter().filter_map(|fact| Some((self.timeline(*fact)?, fact.0 & 1 == 0)))
    }

    fn timeline(&self, fact: FactId) -> Option<&Timeline> {
        self.timelines.get(fact.index() / 2)?.as_ref()
    }

    /// Whether some condition is left to the scheduler.
    pub fn has_windows(&self) -> bool {
        self.has_windows
    }

    /// The other parts of an activity's invariant: an atom with its value, or `None` for anything more complicated.
    pub fn invariant(&self, activity: u32) -> impl Iterator<Item = Option<(GroundAtom, bool)>> {
        let task = &self.draft.sketch.task;
        let facts = self.needs(activity, 1).iter().filter(|&&fact| self.timeline(fact).is_none());
        facts.map(|&fact| {
            task.atom(FactId(fact.0 & !1))
                .filter(|_| !task.is_derived(fact))
                .map(|atom| (atom, fact.0 & 1 == 0))
        })
    }
}
