//! The ways to choose an action's duration.
//!
//! A free duration that no effect depends on is left to the scheduler. If effects depend on it, the task gets a few
//! choices: each bound, and each duration that takes a fluent just to one of the thresholds that it is compared with.

use std::rc::Rc;

use num_traits::{One, Signed};
use planward_model::time::{SEPARATION, from_ticks};
use planward_model::{Comparator, Number, Operator};

use super::compile::Compiler;
use super::{Bounds, Limit, ticks};
use crate::numeric::{Factor, Sum};
use crate::{ChangeId, FactId};

/// The most thresholds that give one action a duration to try.
const MAX_TARGETS: usize = 12;

pub struct Choice {
    /// Its number among all choices, which is its row of the timetable's bounds.
    pub number: u32,
    /// What makes it legal.
    pub needs: Vec<FactId>,
    /// The duration in terms of the state at the start, unless the scheduler picks it.
    pub value: Option<Sum>,
    /// About how long it is.
    pub typical: f64,
}

/// The sum with a duration in place of `?duration`.
pub fn lasting(sum: &Sum, duration: &Sum) -> Option<Sum> {
    sum.substitute(&|factor| (*factor == Factor::Elapsed).then(|| duration.clone()))
}

fn floor(sum: Sum) -> Sum {
    sum.negated().ceiling().negated()
}

/// The whole number of ticks nearest to `bound` that is above it (or below), or equal unless it is strict.
fn beside(bound: Sum, is_above: bool, is_strict: bool) -> Sum {
    let margin = Sum::from(from_ticks(if is_strict { SEPARATION } else { 0 }));
    if is_above { bound.plus(margin).ceiling() } else { floor(bound.minus(margin)) }
}

fn is_strict(comparator: Comparator) -> bool {
    matches!(comparator, Comparator::Less | Comparator::Greater)
}

fn is_lower(comparator: Comparator) -> bool {
    matches!(comparator, Comparator::AtLeast | Comparator::Greater)
}

impl Compiler<'_> {
    /// The choices for a row of duration constraints. `total` is what the action does in all, if that depends on them.
    pub(super) fn choices(&mut self, row: u32, total: Option<ChangeId>) -> Rc<[Choice]> {
        let constraints = &self.draft.durations[row as usize];
        let fixed = constraints.iter().find(|constraint| constraint.0 == Comparator::Equal);
        let total = total.filter(|_| fixed.is_none());
        if let Some(known) = self.known_choices.get(&(row, total)) {
            return known.clone();
        }
        let choices: Rc<[_]> = match (fixed, total) {
            (Some((_, value)), _) => self.fixed(constraints, value.clone()).into_iter().collect(),
            (None, None) => self.free(constraints).into_iter().collect(),
            (None, Some(total)) => {
                let mut values = self.targets(total);
                values.extend(constraints.iter().map(|(comparator, bound)| {
                    beside(bound.clone(), is_lower(*comparator), is_strict(*comparator))
                }));
                values.push(from_ticks(SEPARATION).into());
                values.sort();
                values.dedup();
                values.into_iter().filter_map(|value| self.fixed(constraints, value)).collect()
            }
        };
        self.known_choices.insert((row, total), choices.clone());
        choices
    }

    /// The durations after which `total` has taken a quantity to a threshold, those of the goal first.
    fn targets(&mut self, total: ChangeId) -> Vec<Sum> {
        let (sketch, arithmetic) = (&self.draft.sketch, &self.sketch.arithmetic);
        let goals = sketch.task.goal.iter().filter_map(|&fact| sketch.threshold(fact));
        let target = |threshold: usize| {
            let excess = Some(&arithmetic.quantities[arithmetic.thresholds[threshold].quantity])
                .filter(|quantity| arithmetic.affects(total, quantity))
                .and_then(|_| arithmetic.after(&arithmetic.excess(threshold), total))?;
            let first = lasting(&excess, &Sum::default())?;
            let rate = arithmetic.tidy(lasting(&excess, &Number::one().into())?.minus(first.clone()));
            let rises = !rate.as_constant().is_some_and(Signed::is_negative);
            Some(beside(
                first.negated().combine(Operator::Divide, rate)?,
                rises,
                arithmetic.thresholds[threshold].is_strict,
            ))
        };
        goals.chain(0..sketch.arithmetic.thresholds.len()).filter_map(target).take(MAX_TARGETS).collect()
    }

    /// Adds that `left` is at least `right` to `needs`, and says whether that can hold.
    fn at_least(&mut self, left: &Sum, right: &Sum, is_strict: bool, needs: &mut Vec<FactId>) -> bool {
        if let (Some(left), Some(right)) = (left.as_constant(), right.as_constant()) {
            return if is_strict { left > right } else { left >= right };
        }
        let test = self.sketch.arithmetic.test(left.clone().minus(right.clone()), is_strict);
        self.sketch.require(test, needs)
    }

    fn limit(&mut self, sum: &Sum) -> Limit {
        match sum.as_constant().and_then(ticks) {
            Some(ticks) => Limit::Constant(ticks),
            None => {
                self.probes.push(sum.clone());
                Limit::Probe(self.probes.len() - 1)
            }
        }
    }

    fn register(
        &mut self,
        bounds: Bounds,
        needs: Vec<FactId>,
        value: Option<Sum>,
        least: Option<&Sum>,
    ) -> Choice {
        let typical = match (bounds.lower.first(), least) {
            (Some((Limit::Constant(ticks), _)), _) => {
                ticks[1] as f64 / planward_model::time::TICKS_PER_UNIT as f64
            }
            (_, Some(least)) => self
                .sketch
                .arithmetic
                .initial_value(least)
                .map_or(1.0, |value| planward_model::number::to_f64(&value)),
            _ => 0.0,
        };
        self.timetable.bounds.push(bounds);
        Choice { number: self.timetable.bounds.len() as u32 - 1, needs, value, typical }
    }

    fn fixed(&mut self, constraints: &[(Comparator, Sum)], value: Sum) -> Option<Choice> {
        let mut needs = Vec::new();
        let mut is_legal = self.at_least(&value, &Sum::default(), false, &mut needs);
        for (comparator, bound) in
            constraints.iter().filter(|constraint| constraint.1 != value || is_strict(constraint.0))
        {
            is_legal &= comparator.admits(std::cmp::Ordering::Less)
                || self.at_least(&value, bound, is_strict(*comparator), &mut needs);
            is_legal &= comparator.admits(std::cmp::Ordering::Greater)
                || self.at_least(bound, &value, is_strict(*comparator), &mut needs);
        }
        is_legal.then(|| {
            let bounds =
                Bounds { lower: vec![(self.limit(&value), false)], upper: Vec::new(), is_fixed: true };
            self.register(bounds, needs, Some(value.clone()), Some(&value))
        })
    }

    fn free(&mut self, constraints: &[(Comparator, Sum)]) -> Option<Choice> {
        let zero = (Comparator::AtLeast, Sum::default());
        let (lower, upper): (Vec<_>, Vec<_>) =
            constraints.iter().chain([&zero]).partition(|constraint| is_lower(constraint.0));
        let mut needs = Vec::new();
        for (above, least) in &lower {
            // Every bound must have a value.
            self.at_least(least, least, false, &mut needs);
            for (below, most) in &upper {
                self.at_least(most, least, is_strict(*above) || is_strict(*below), &mut needs)
                    .then_some(())?;
            }
        }
        let [lower_limits, upper] = [&lower, &upper].map(|side| {
            side.iter().map(|(comparator, bound)| (self.limit(bound), is_strict(*comparator))).collect()
        });
        Some(self.register(
            Bounds { lower: lower_limits, upper, is_fixed: false },
            needs,
            None,
            Some(&lower[0].1),
        ))
    }
}
