//! Durative actions and timed events, and the rules about time that the validator and the solvers share.
//!
//! Happenings that interfere may not fall on one instant; the solvers leave [`SEPARATION`] between them. An
//! invariant holds on the open interval of its action. The goal is checked after the last timed event.

use crate::{Comparator, Condition, Effect, Expression, Number, Span, VariableId, number};

/// The solvers' times are whole multiples of one in this many.
pub const TICKS_PER_UNIT: i64 = 1_000_000;

/// The gap that the solvers leave between happenings that interfere, in ticks.
pub const SEPARATION: i64 = 1000;

/// What a durative action has beyond its start, which is the action's precondition and effect.
#[derive(Clone, Debug, Default)]
pub struct Durative {
    /// What `?duration` is compared with, at the start.
    pub duration: Vec<(Comparator, Expression)>,
    /// What must hold between the start and the end.
    pub invariant: Condition,
    /// What must hold at the end.
    pub end_condition: Condition,
    /// What happens at the end.
    pub end_effect: Effect,
    /// End effects that depend on earlier states.
    pub deferred: Vec<Deferred>,
    /// The continuous effects: additive updates whose amounts are rates.
    pub flow: Effect,
}

/// An end effect that happens only if conditions held at the start or throughout.
#[derive(Clone, Debug)]
pub struct Deferred {
    /// It is considered for all objects of these variables' types.
    pub variables: Vec<VariableId>,
    /// What held at the start.
    pub at_start: Condition,
    /// What held between the start and the end.
    pub throughout: Condition,
    /// The effect.
    pub effect: Effect,
}

/// The timed initial literals and fluents of one instant.
#[derive(Clone, Debug)]
pub struct TimedEvent {
    /// The instant.
    pub time: Number,
    /// What changes.
    pub effect: Effect,
    /// Where the first of them is written.
    pub span: Span,
}

/// When a step of a schedule runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timing {
    /// Its start.
    pub start: Number,
    /// Its duration, unless it is instantaneous.
    pub duration: Option<Number>,
}

impl Timing {
    /// Its end.
    pub fn end(&self) -> Number {
        self.duration.as_ref().map_or(self.start.clone(), |duration| &self.start + duration)
    }
}

/// A number of ticks as a time.
pub fn from_ticks(ticks: i64) -> Number {
    Number::new(ticks.into(), TICKS_PER_UNIT.into())
}

/// A time as a plan file has it: with at least three decimals.
pub fn format(time: &Number) -> String {
    let text = number::format(time);
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    format!("{whole}.{fraction:0<3}")
}
