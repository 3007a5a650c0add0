//! What goes on between two instants. The rates are constant and the invariants' comparisons are linear in time, so it
//! is enough to look at each point where one crosses its bound, and once between such points.

use planward_base::Stop;
use planward_model::{Effect, Fluent, Mentions, Number, number};
use rustc_hash::FxHashMap;

use super::{Run, Step, TRUE};
use crate::explain::Author;
use crate::{Change, Failure, State};

impl Run<'_, '_> {
    /// Lets the time between two instants pass.
    pub(super) fn pass(&mut self, from: &Number, to: &Number) -> Result<(), Failure> {
        let rates = self.rates(from)?;
        if rates.is_empty() {
            return self.check_invariants(from);
        }
        let (model, mut now) = (self.interpreter.model, from.clone());
        let flow = |state: &mut State, time: &Number| {
            let shifts = rates.iter().map(|(fluent, rate)| (fluent.clone(), rate * time)).collect();
            Change { shifts, ..Change::default() }.apply(model, state);
        };
        let mut last = State { values: self.state.values.clone(), ..State::default() };
        flow(&mut last, &(to - from));
        let mut points: Vec<_> =
            self.crossings(&last)?.into_iter().map(|share| from + (to - from) * share).collect();
        points.extend([from.clone(), to.clone()]);
        points.sort();
        points.dedup();
        for pair in points.windows(2) {
            for next in [(&pair[0] + &pair[1]) / number::from_integer(2), pair[1].clone()] {
                flow(&mut self.state, &(&next - now));
                now = next;
                if now < *to {
                    self.check_invariants(&now)?;
                }
            }
        }
        Ok(())
    }

    /// How fast each fluent changes.
    fn rates(&mut self, now: &Number) -> Result<FxHashMap<Fluent, Number>, Failure> {
        let mut rates: FxHashMap<_, Number> = FxHashMap::default();
        for (index, durative) in self.running.clone() {
            if matches!(&durative.flow, Effect::And(parts) if parts.is_empty()) {
                continue;
            }
            let mut frame = self.steps[index].frame.clone();
            match self.interpreter.happen(
                &self.state,
                &TRUE,
                [(&durative.flow, frame.clone())],
                &mut frame,
                self.budget,
            )? {
                Ok(change) => change
                    .shifts
                    .into_iter()
                    .for_each(|(fluent, rate)| *rates.entry(fluent).or_default() += rate),
                Err(obstacle) => {
                    let heading =
                        format!("at time {}, {} cannot go on", number::format(now), self.name(index));
                    self.fail(Author::Step(index), "invariant", &heading, obstacle)?;
                }
            }
        }
        Ok(rates)
    }

    /// How far on the way from the present values to those of `last` the sides of a watched comparison meet.
    fn crossings(&mut self, last: &State) -> Result<Vec<Number>, Stop> {
        let (model, mut shares) = (self.interpreter.model, Vec::new());
        for &(index, durative) in &self.running {
            let Step { frame, deferred, .. } = &self.steps[index];
            let deferred = deferred.iter().map(|(effect, frame)| (&effect.throughout, frame));
            for (condition, frame) in [(&durative.invariant, frame)].into_iter().chain(deferred) {
                let mut mentions = Mentions::new(model, frame.variables, &frame.binding);
                mentions.condition(condition, self.budget)?;
                for (comparison, binding) in mentions.comparisons {
                    self.budget.tick(1000)?;
                    let gap = |state: &State| {
                        let lookup = |function, terms: &[_]| {
                            state.value(model, &Fluent::new(function, terms, &binding)).cloned()
                        };
                        Some(
                            comparison.sides[0].evaluate(None, &lookup)?
                                - comparison.sides[1].evaluate(None, &lookup)?,
                        )
                    };
                    if let (Some(first), Some(last)) = (gap(&self.state), gap(last))
                        && &first * &last < Number::default()
                    {
                        shares.push(&first / (&first - last));
                    }
                }
            }
        }
        Ok(shares)
    }
}
