//! The numeric part of a task as search runs on it. A state holds one word for each fluent, after its variables.

use std::sync::atomic::{AtomicBool, Ordering};

use num_traits::ToPrimitive;
use planward_base::Jagged;
use planward_model::{Fluent, Number, number};
use planward_search::Word;
use smallvec::SmallVec;

use super::arithmetic::Threshold;
use super::value::{self, Form, Fractions, UNDEFINED};
use super::{ChangeId, Influence};
use crate::{FactId, OperatorId, Packing};

/// The ticks of one evaluation with fractions.
const SLOW: usize = 1000;

pub(super) struct Bound {
    /// The first fact of its variable: it holds.
    pub fact: FactId,
    /// The fewest whole units that satisfy it.
    pub units: i128,
    pub exact: Threshold,
}

/// A sum that is compared with bounds. Those that it meets are always the first ones.
pub(super) struct Quantity {
    pub form: Form,
    pub bounds: Vec<Bound>,
}

pub(super) struct Update {
    pub fluent: u32,
    pub is_additive: bool,
    pub amount: Form,
}

/// The new words of some fluents, each with whether it comes from additions.
pub type Results = SmallVec<[(u32, Word, bool); 8]>;

/// The fluents of a task, and what its operators do to them. All empty for a task without numbers.
#[derive(Default)]
pub struct Numbers {
    pub(crate) initial: Vec<Word>,
    /// The model's name for each fluent, unless it is auxiliary.
    pub names: Vec<Option<Fluent>>,
    pub(super) quantities: Vec<Quantity>,
    /// For each fluent, the quantities with bounds that read it.
    pub(super) readers: Jagged<u32>,
    pub(super) updates: Vec<Vec<Update>>,
    /// For each operator, its changes, each with a row of `guards`.
    pub(super) changes: Jagged<(u32, ChangeId)>,
    pub(super) guards: Jagged<FactId>,
    /// For each operator, whether an update of it might have no result. Empty if none might.
    pub(super) may_fail: Vec<bool>,
    pub(super) probes: Vec<Form>,
    pub(super) fractions: Fractions,
    pub(super) has_overflowed: AtomicBool,
    /// How the changes bear on the comparisons.
    pub influence: Influence,
}

impl Numbers {
    /// The units in one. Levels and gains are counted in units.
    pub const UNITS: f64 = value::UNITS as f64;

    /// The number of fluents.
    #[inline]
    pub fn len(&self) -> usize {
        self.initial.len()
    }

    /// Whether there is no fluent.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.initial.is_empty()
    }

    /// Whether a step has been passed over because its result is too long. Running out of states is then no proof.
    pub fn has_overflowed(&self) -> bool {
        self.has_overflowed.load(Ordering::Relaxed)
    }

    /// The changes of an operator, each with what it needs beyond the precondition.
    pub fn changes_of(&self, operator: OperatorId) -> impl Iterator<Item = (&[FactId], ChangeId)> {
        let changes = if self.is_empty() { &[] } else { &self.changes[operator] };
        changes.iter().map(|&(guard, change)| (&self.guards[guard], change))
    }

    /// The fluents that an operator may change.
    pub fn targets(&self, operator: OperatorId) -> impl Iterator<Item = u32> {
        self.changes_of(operator).flat_map(|(_, change)| &self.updates[change]).map(|update| update.fluent)
    }

    /// The facts that some change needs.
    pub fn guard_facts(&self) -> &[FactId] {
        self.guards.items()
    }

    /// The first fact of each comparison.
    pub fn comparisons(&self) -> impl Iterator<Item = FactId> {
        self.quantities.iter().flat_map(|quantity| &quantity.bounds).map(|bound| bound.fact)
    }

    /// The words of the fluents in a state of a space with this `packing`.
    #[inline]
    pub fn values<'a>(&self, packing: &Packing, state: &'a [Word]) -> &'a [Word] {
        &state[packing.width()..][..self.len()]
    }

    /// The value that a word stands for.
    pub fn number(&self, word: Word) -> Option<Number> {
        self.fractions.number(word)
    }

    /// The value that a word stands for, rounded.
    pub fn approximate(&self, word: Word) -> f64 {
        value::units(word)
            .map(|units| units as f64 / Self::UNITS)
            .or_else(|| self.number(word).as_ref().map(number::to_f64))
            .unwrap_or(f64::NAN)
    }

    /// The word for a value.
    pub(crate) fn word(&self, value: Option<Number>) -> Word {
        value.map_or(UNDEFINED, |value| self.fractions.word(value))
    }

    /// The order of two values, if both are defined.
    #[inline]
    pub fn compare(&self, left: Word, right: Word) -> Option<std::cmp::Ordering> {
        match (value::units(left), value::units(right)) {
            (Some(left), Some(right)) => Some(left.cmp(&right)),
            _ => Some(self.fractions.number(left)?.cmp(&self.fractions.number(right)?)),
        }
    }

    /// The number of quantities.
    pub fn quantity_count(&self) -> usize {
        self.quantities.len()
    }

    /// A quantity in units, rounded once.
    #[inline]
    pub fn level(&self, quantity: u32, values: &[Word]) -> f64 {
        let form = &self.quantities[quantity as usize].form;
        match form.units(values).and_then(|units| i64::try_from(units).ok()) {
            Some(units) => units as f64,
            None => approximate(form.exact(values, &self.fractions)),
        }
    }

    /// The exact value of one of the sums that the task was asked to keep.
    pub(crate) fn probe(&self, probe: usize, values: &[Word]) -> Option<Number> {
        self.probes[probe].exact(values, &self.fractions)
    }

    /// The same in ticks of time, rounded down and up, unless it is undefined or absurd.
    pub(crate) fn probe_ticks(&self, probe: usize, values: &[Word]) -> Option<[i64; 2]> {
        const PER_TICK: i128 = (value::UNITS / planward_model::time::TICKS_PER_UNIT) as i128;
        match self.probes[probe].units(values) {
            Some(units) => Some([
                units.div_euclid(PER_TICK).try_into().ok()?,
                (-(-units).div_euclid(PER_TICK)).try_into().ok()?,
            ]),
            None => crate::temporal::ticks(&self.probe(probe, values)?),
        }
    }

    #[inline]
    pub(crate) fn may_fail(&self, operator: OperatorId) -> bool {
        self.may_fail.get(operator.index()) == Some(&true)
    }

    pub(crate) fn can_fail(&self) -> bool {
        !self.may_fail.is_empty()
    }

    /// Fills `results` with what `operator` does in `state`. Returns the work done, unless an update fails.
    #[inline]
    pub(crate) fn results(
        &self,
        packing: &Packing,
        state: &[Word],
        operator: OperatorId,
        results: &mut Results,
    ) -> Option<usize> {
        let (values, mut work) = (self.values(packing, state), 0);
        for (_, change) in self.changes_of(operator).filter(|(guard, _)| packing.all_hold(state, guard)) {
            // Within a change, two updates of one fluent are neighbours.
            let others = results.len();
            for update in &self.updates[change] {
                let is_same = |result: &(u32, Word, bool)| result.0 == update.fluent;
                let last = results.last().filter(|last| is_same(last)).map(|_| results.len() - 1);
                let earlier = last.or_else(|| results[..others].iter().position(is_same));
                let old = earlier.map_or(values[update.fluent as usize], |place| results[place].1);
                let base = if update.is_additive { old } else { 0 };
                let fast = update.amount.units(values).zip(value::units(base));
                let fast =
                    fast.and_then(|(amount, base)| value::from_units(amount.checked_add(base.into())?));
                work += others / 4 + if fast.is_some() { 6 } else { SLOW };
                let word = fast.or_else(|| self.add(base, update.amount.exact(values, &self.fractions)?))?;
                match earlier.map(|place| &mut results[place]) {
                    None => results.push((update.fluent, word, update.is_additive)),
                    Some(result) if result.2 && update.is_additive => result.1 = word,
                    Some(result) if !result.2 && !update.is_additive && result.1 == word => {}
                    Some(_) => return None,
                }
            }
        }
        Some(work)
    }

    #[inline(never)]
    fn add(&self, base: Word, amount: Number) -> Option<Word> {
        let sum = self.fractions.number(base)? + amount;
        if number::bits(&sum) > number::MAX_BITS {
            self.has_overflowed.store(true, Ordering::Relaxed);
            return None;
        }
        Some(self.fractions.word(sum))
    }

    /// Writes `results` into `state`, with the comparisons that follow. Returns the work done.
    #[inline]
    pub(crate) fn write(&self, packing: &Packing, state: &mut [Word], results: &Results) -> usize {
        results.iter().for_each(|&(fluent, word, _)| state[packing.width() + fluent as usize] = word);
        let touched = results.iter().flat_map(|result| &self.readers[result.0]);
        touched.map(|&quantity| self.settle(&self.quantities[quantity as usize], packing, state)).sum()
    }

    #[inline]
    fn settle(&self, quantity: &Quantity, packing: &Packing, state: &mut [Word]) -> usize {
        let (values, bounds) = (self.values(packing, state), &quantity.bounds);
        let (met, mut work) = match quantity.form.units(values) {
            Some(units) => {
                (bounds.partition_point(|bound| bound.units <= units), 5 + quantity.form.sum.terms.len())
            }
            None => {
                let level = quantity.form.exact(values, &self.fractions);
                (level.map_or(0, |level| bounds.partition_point(|bound| bound.exact.admits(&level))), SLOW)
            }
        };
        let mut settle = |fact: FactId| {
            work += 1;
            let is_new = !packing.holds(state, fact);
            packing.set(state, fact);
            is_new
        };
        bounds[..met].iter().rev().all(|bound| settle(bound.fact));
        bounds[met..].iter().all(|bound| settle(FactId(bound.fact.0 + 1)));
        work
    }

    /// How fast each fluent changes while the `flows`, which are operators, go on.
    pub fn rates(
        &self,
        values: &[Word],
        flows: impl Iterator<Item = OperatorId>,
    ) -> Option<Vec<(u32, Number)>> {
        let mut rates: Vec<(u32, Number)> = Vec::new();
        for update in
            flows.flat_map(|flow| self.changes_of(flow)).flat_map(|(_, change)| &self.updates[change])
        {
            let rate = update
                .amount
                .exact(values, &self.fractions)
                .filter(|_| values[update.fluent as usize] != UNDEFINED)?;
            match rates.iter_mut().find(|known| known.0 == update.fluent) {
                Some(known) => known.1 += rate,
                None => rates.push((update.fluent, rate)),
            }
        }
        Some(rates)
    }

    /// What the fluents are after `time` at these `rates`.
    pub(crate) fn flow(&self, values: &[Word], rates: &[(u32, Number)], time: &Number) -> Option<Results> {
        rates
            .iter()
            .map(|(fluent, rate)| Some((*fluent, self.add(values[*fluent as usize], rate * time)?, true)))
            .collect()
    }

    /// The times from now at which a linear quantity meets one of its bounds, at these `rates`.
    pub fn crossings(&self, values: &[Word], rates: &[(u32, Number)]) -> Vec<Number> {
        let later = |fluent: u32| {
            let rate = rates.iter().find(|rate| rate.0 == fluent).map(|rate| rate.1.clone());
            Some(self.fractions.number(values[fluent as usize])? + rate.unwrap_or_default())
        };
        let mut times = Vec::new();
        for &quantity in rates.iter().flat_map(|rate| &self.readers[rate.0]) {
            let Quantity { form, bounds } = &self.quantities[quantity as usize];
            if let Some((now, later)) = form
                .exact(values, &self.fractions)
                .zip(form.sum.evaluate(&later))
                .filter(|pair| pair.0 != pair.1)
            {
                times.extend(bounds.iter().map(|bound| (&bound.exact.bound - &now) / (&later - &now)));
            }
        }
        times.retain(|time| *time >= Number::default());
        times.sort();
        times.dedup();
        times
    }
}

fn approximate(number: Option<Number>) -> f64 {
    number.and_then(|number| value::scaled(&number).to_f64()).unwrap_or(f64::NAN)
}
