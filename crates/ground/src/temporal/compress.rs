//! Composes the start and the end of a durative action into one operator, by regressing what comes later through
//! the start. Where that is not plain, the action is split instead.

use std::rc::Rc;

use num_traits::Signed;

use super::compile::Compiler;
use super::duration::{Choice, lasting};
use crate::instantiate::Operator;
use crate::numeric::{Factor, Sum, Test};
use crate::{ChangeId, ConditionalEffect, FactId};

/// The variables and fluents that a derived variable depends on.
#[derive(Default)]
pub struct Support {
    variables: Vec<u32>,
    quantities: Vec<usize>,
}

/// What a fact after a start comes to before it.
pub enum Regressed {
    Fact(FactId),
    Constant(bool),
    /// No one fact says it.
    Involved,
}

impl Compiler<'_> {
    /// The change of an operator, if all of it is unconditional.
    pub(super) fn plain_change(&self, operator: &Operator) -> Option<ChangeId> {
        match operator.changes[..] {
            [] => Some(ChangeId::NONE),
            [(guard, change)] if self.sketch.conditions.rows()[guard].is_empty() => {
                self.sketch.arithmetic.is_unambiguous(change).then_some(change)
            }
            _ => None,
        }
    }

    pub(super) fn then(&mut self, first: ChangeId, second: ChangeId) -> Option<ChangeId> {
        *self
            .known_compositions
            .entry((first, second))
            .or_insert_with(|| self.sketch.arithmetic.then(first, second))
    }

    /// What `rates` add over the whole duration.
    pub(super) fn integral(&mut self, rates: ChangeId) -> Option<ChangeId> {
        if rates == ChangeId::NONE {
            return Some(rates);
        }
        self.sketch
            .arithmetic
            .rewrite(rates, |_, rate| Some(rate.clone().product(Sum::from(Factor::Elapsed).ceiling())))
    }

    /// The change with a value in place of `?duration`.
    pub(super) fn lasting(&mut self, change: ChangeId, duration: Option<&Sum>) -> Option<ChangeId> {
        match duration.filter(|_| self.sketch.arithmetic.uses_duration(change)) {
            Some(duration) => self.sketch.arithmetic.rewrite(change, |_, amount| lasting(amount, duration)),
            None => Some(change),
        }
    }

    fn support(&mut self, fact: FactId) -> Rc<Support> {
        let draft = &self.draft.sketch;
        let support = self.known_supports.entry(fact.0 / 2).or_insert_with(|| {
            let (mut seen, mut support) = (indexmap::IndexSet::from([fact.0 / 2]), Support::default());
            for next in 0.. {
                let Some(&variable) = seen.get_index(next) else { break };
                seen.extend(
                    self.bodies[variable]
                        .iter()
                        .flat_map(|&body| &draft.conditions.rows()[body])
                        .map(|fact| fact.0 / 2),
                );
                support.variables.push(variable);
                support.quantities.extend(
                    draft
                        .threshold(FactId(2 * variable))
                        .map(|threshold| draft.arithmetic.thresholds[threshold].quantity),
                );
            }
            support.variables.sort_unstable();
            Rc::new(support)
        });
        support.clone()
    }

    /// What must hold before `start`, with `change` in place of its own changes, for `fact` to hold after it.
    pub(super) fn regress(&mut self, fact: FactId, start: &Operator, change: Option<ChangeId>) -> Regressed {
        let mut written = start.effects.iter().chain(start.conditional.iter().map(|effect| &effect.fact));
        let affects = |own: &Self, quantity: usize| {
            let affects =
                |change| own.sketch.arithmetic.affects(change, &own.sketch.arithmetic.quantities[quantity]);
            change.map_or_else(|| start.changes.iter().any(|change| affects(change.1)), affects)
        };
        if self.sketch.task.is_derived(fact) {
            let support = self.support(fact);
            let is_touched = written.any(|effect| support.variables.binary_search(&(effect.0 / 2)).is_ok())
                || support.quantities.iter().any(|&quantity| affects(self, quantity));
            return if is_touched { Regressed::Involved } else { Regressed::Fact(fact) };
        }
        if let Some(threshold) = self.sketch.threshold(FactId(fact.0 & !1)) {
            if !affects(self, self.sketch.arithmetic.thresholds[threshold].quantity) {
                return Regressed::Fact(fact);
            }
            let Some(change) = change.filter(|_| fact.0 & 1 == 0) else { return Regressed::Involved };
            let arithmetic = &mut self.sketch.arithmetic;
            let is_strict = arithmetic.thresholds[threshold].is_strict;
            return match arithmetic
                .after(&arithmetic.excess(threshold), change)
                .map(|excess| arithmetic.test(excess, is_strict))
            {
                Some(Test::Threshold(threshold)) => Regressed::Fact(self.sketch.fact(threshold)),
                other => Regressed::Constant(other == Some(Test::Constant(true))),
            };
        }
        match written.find(|effect| effect.0 / 2 == fact.0 / 2) {
            None => Regressed::Fact(fact),
            Some(_) if start.conditional.iter().any(|effect| effect.fact.0 / 2 == fact.0 / 2) => {
                Regressed::Involved
            }
            Some(&effect) => Regressed::Constant(effect == fact),
        }
    }

    /// Adds the regression of `facts` to `needs`. Says whether it can hold, unless it is involved.
    fn regress_all(
        &mut self,
        facts: &[FactId],
        start: &Operator,
        change: Option<ChangeId>,
        needs: &mut Vec<FactId>,
    ) -> Option<bool> {
        for &fact in facts {
            match self.regress(fact, start, change) {
                Regressed::Fact(fact) => needs.push(fact),
                Regressed::Constant(true) => {}
                Regressed::Constant(false) => return Some(false),
                Regressed::Involved => return None,
            }
        }
        Some(self.sketch.task.normalise(needs))
    }

    /// Whether the start provides something that an operator needs, and the end takes it back.
    pub(super) fn is_envelope(&self, start: &Operator, end: &Operator) -> bool {
        let facts = |operator: &Operator| -> smallvec::SmallVec<[FactId; 8]> {
            operator
                .effects
                .iter()
                .copied()
                .chain(operator.conditional.iter().map(|effect| effect.fact))
                .collect()
        };
        let (taken, arithmetic) = (facts(end), &self.sketch.arithmetic);
        let lends = |first: ChangeId, last: ChangeId| {
            let is_shared = |to: &crate::numeric::Assignment| {
                arithmetic.assignments(last).iter().any(|other| other.fluent == to.fluent)
            };
            let may_rise = |quantity: &Sum, change| {
                arithmetic
                    .gain(quantity, change)
                    .is_none_or(|gain| gain.as_constant().is_none_or(Signed::is_positive))
            };
            arithmetic.assignments(first).iter().any(is_shared)
                && self.draft.sketch.arithmetic.quantities.iter().any(|quantity| {
                    arithmetic.affects(first, quantity)
                        && may_rise(quantity, first)
                        && may_rise(&quantity.clone().negated(), last)
                })
        };
        facts(start)
            .iter()
            .any(|fact| self.is_needed.contains(fact.index()) && taken.contains(&FactId(fact.0 ^ 1)))
            || start.changes.iter().any(|first| end.changes.iter().any(|last| lends(first.1, last.1)))
    }

    /// Makes `whole` the action run without interruption. Says whether it can be, unless that is involved.
    pub(super) fn compress(
        &mut self,
        [start, during, end]: &[Operator; 3],
        choice: &Choice,
        whole: &mut Operator,
    ) -> Option<bool> {
        let duration = choice.value.as_ref();
        whole.needs.clear();
        whole.needs.extend(start.needs.iter().chain(&choice.needs));
        whole.changes.clear();
        let (first, rates) = (self.plain_change(start), self.plain_change(during)?);
        // What has happened to the numbers just after the start and just before the end, with `?duration` left open.
        let middle = match first {
            Some(first) => Some(self.integral(rates).and_then(|flow| self.then(first, flow))?),
            None if rates == ChangeId::NONE && end.changes.is_empty() => None,
            None => return None,
        };
        let [early, late] = [first, middle].map(|change| change.map(|change| self.lasting(change, duration)));
        if early == Some(None) || late == Some(None) {
            return Some(false);
        }
        let (early, late) = (early.flatten(), late.flatten());
        let throughout = if early == late { &[][..] } else { &during.needs };
        for (facts, change) in [(&during.needs[..], early), (throughout, late), (&end.needs, late)] {
            if !self.regress_all(facts, start, change, &mut whole.needs)? {
                return Some(false);
            }
        }

        let touches = |facts: &[FactId], fact: FactId| facts.iter().any(|other| other.0 / 2 == fact.0 / 2);
        let later: smallvec::SmallVec<[_; 8]> = end.conditional.iter().map(|effect| effect.fact).collect();
        if start
            .effects
            .iter()
            .chain(start.conditional.iter().map(|effect| &effect.fact))
            .any(|&fact| touches(&later, fact))
        {
            return None;
        }
        whole.effects.clear();
        whole
            .effects
            .extend(start.effects.iter().filter(|&&fact| !touches(&end.effects, fact)).chain(&end.effects));
        whole.conditional.clear();
        whole
            .conditional
            .extend(start.conditional.iter().filter(|effect| !touches(&end.effects, effect.fact)));
        let condition = |own: &mut Self, row: usize| {
            let (facts, mut needs) = (own.sketch.conditions.rows()[row].to_vec(), Vec::new());
            Some(
                own.regress_all(&facts, start, late, &mut needs)?
                    .then(|| own.sketch.conditions.intern(&needs).0),
            )
        };
        for effect in &end.conditional {
            whole.conditional.extend(
                condition(self, effect.condition)?
                    .map(|condition| ConditionalEffect { condition, ..*effect }),
            );
        }

        let mut changes = Vec::new();
        match (middle, self.plain_change(end)) {
            (None, _) => changes.clone_from(&start.changes),
            (Some(middle), Some(last)) => changes.push((self.always, self.then(middle, last)?)),
            (Some(middle), None) => {
                changes.push((self.always, middle));
                for &(guard, last) in &end.changes {
                    let arithmetic = &mut self.sketch.arithmetic;
                    if arithmetic
                        .assignments(last)
                        .iter()
                        .any(|to| arithmetic.affects(middle, &Factor::Fluent(to.fluent).into()))
                    {
                        return None;
                    }
                    let last =
                        arithmetic.rewrite(last, |arithmetic, amount| arithmetic.after(amount, middle))?;
                    changes.extend(condition(self, guard as usize)?.map(|guard| (guard as u32, last)));
                }
            }
        }
        for (guard, change) in changes.into_iter().filter(|change| change.1 != ChangeId::NONE) {
            whole.changes.push((guard, self.lasting(change, duration)?));
        }
        Some(true)
    }
}
