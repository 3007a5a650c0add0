//! One version of the plan, with what people have decided about it.

use planward_engine::{Error, Number, Step, Timing, number};
use planward_model::time::TICKS_PER_UNIT;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::usage;

/// Up to here, a floating-point number holds whole millionths.
pub(crate) const MAX_TIME: f64 = 1e9;

/// JavaScript counts no further.
const MAX_ID: u64 = 1 << 53;

/// A step that keeps its identity from one version of the plan to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// Its number, which no other activity has.
    pub id: u64,
    /// The action with its objects, such as `(move r1 hall lab)`.
    pub action: String,
    /// In a schedule, when it starts.
    #[serde(default)]
    pub start: f64,
    /// How long it lasts, if it is durative.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration: Option<f64>,
    /// The planner must keep it: in a schedule at its time, and in a sequence in its order among the pinned.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pinned: bool,
}

/// What has been decided about one part of the goal, or about a further condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wish {
    /// The condition, as a [`Request`](crate::Request) has it.
    pub condition: String,
    /// If not all can be met, those with a higher one come first.
    pub priority: i64,
    /// Whether the planner is to try.
    pub wanted: bool,
    /// Whether it stands even if the problem's goal does not have it.
    pub added: bool,
}

/// A plan that need not be valid.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// The steps: of a sequence in their order, and of a schedule in any.
    pub activities: Vec<Activity>,
    /// Patterns such as `(ride _ main)` of the steps that no plan may have.
    pub forbidden: Vec<String>,
    /// The decisions about requests.
    pub wishes: Vec<Wish>,
    /// The file of a policy or of a hierarchical plan.
    pub solution: Option<String>,
}

/// The decimal that a person would write for this number.
pub(crate) fn exact(time: f64) -> Number {
    number::parse(&time.to_string()).unwrap_or_default()
}

pub(crate) fn to_ticks(time: f64) -> i64 {
    (time * TICKS_PER_UNIT as f64).round() as i64
}

pub(crate) fn from_ticks(ticks: i64) -> f64 {
    ticks as f64 / TICKS_PER_UNIT as f64
}

pub(crate) fn check_time(time: f64) -> Result<f64, Error> {
    match (0.0..=MAX_TIME).contains(&time) {
        true => Ok(time + 0.0),
        false => Err(usage(format!("a time or a duration must be between 0 and {MAX_TIME}"))),
    }
}

/// A step or a pattern, with or without its parentheses.
pub(crate) fn parse(text: &str) -> Result<Step, Error> {
    Step::parse(text)
        .or_else(|| Step::parse(&format!("({text})")))
        .filter(|_| !text.contains(';'))
        .ok_or_else(|| usage(format!("`{text}` is not a step such as `(action object ...)`")))
}

/// Whether a step is one of those that a pattern stands for.
pub(crate) fn matches(pattern: &Step, step: &Step) -> bool {
    pattern.name == step.name
        && pattern.arguments.len() <= step.arguments.len()
        && pattern.arguments.iter().zip(&step.arguments).all(|(own, other)| own == "_" || own == other)
}

impl Activity {
    pub(crate) fn new(id: u64, step: &Step, is_temporal: bool) -> Self {
        let timing = step.timing.as_deref().filter(|_| is_temporal);
        Self {
            id,
            action: step.to_string().to_ascii_lowercase(),
            start: timing.map_or(0.0, |timing| number::to_f64(&timing.start)),
            duration: timing.and_then(|timing| timing.duration.as_ref()).map(number::to_f64),
            pinned: false,
        }
    }

    pub(crate) fn step(&self, is_temporal: bool) -> Step {
        let timing = || Box::new(Timing { start: exact(self.start), duration: self.duration.map(exact) });
        Step { timing: is_temporal.then(timing), ..parse(&self.action).expect("drafts are checked") }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        parse(&self.action)?;
        if !(1..MAX_ID).contains(&self.id) {
            return Err(usage(format!("an activity cannot have the id {}", self.id)));
        }
        [self.start].into_iter().chain(self.duration).try_for_each(|time| check_time(time).map(drop))
    }
}

impl Draft {
    /// Refuses one from outside that no edit could have made.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let mut ids = FxHashSet::default();
        if let Some(twin) = self.activities.iter().find(|activity| !ids.insert(activity.id)) {
            return Err(usage(format!("two activities have the id {}", twin.id)));
        }
        self.activities.iter().try_for_each(Activity::check)
    }

    pub(crate) fn place_of(&self, id: u64) -> Result<usize, Error> {
        self.activities
            .iter()
            .position(|activity| activity.id == id)
            .ok_or_else(|| usage(format!("there is no activity {id}")))
    }

    /// The activities in the order of the plan file, and its steps.
    pub(crate) fn plan(&self, is_temporal: bool) -> (Vec<&Activity>, Vec<Step>) {
        let mut order: Vec<_> = self.activities.iter().collect();
        if is_temporal {
            order.sort_by(|one, other| one.start.total_cmp(&other.start));
        }
        let steps = order.iter().map(|activity| activity.step(is_temporal)).collect();
        (order, steps)
    }

    pub(crate) fn with_activities(&self, activities: Vec<Activity>) -> Self {
        Self { activities, forbidden: self.forbidden.clone(), wishes: self.wishes.clone(), solution: None }
    }
}
