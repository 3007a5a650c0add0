//! Modified policy iteration for explicit MDPs with a discount (Puterman, 1994), and backward induction.
//!
//! Plain sweeps keep the errors of all states alike, so that their span, which is what the bounds depend on, falls as
//! fast as the chain mixes. Where it mixes slowly, as on the way to a goal, sweeps in place and backwards from the best
//! states carry values much further, and take over.

use planward_base::{Budget, Stop};
use planward_model::Explicit;

use super::chain::Chain;
use super::sweeps::{Rows, Span, Workers, backwards, sweep_in_place};
use crate::History;

/// Plain sweeps go on while each leaves at most this much of the span.
const MIXING: f64 = 0.9;
/// A policy that was chosen within this many times the target is unlikely to change.
const SURE: f64 = 100.0;
/// The sweeps in place over all actions between two plain ones.
const IN_PLACE: usize = 2;
/// A policy is evaluated until the changes are this much smaller than when it was chosen, for each policy so far.
const SETTLING: f64 = 8.0;

/// A state's action. No other can be better until the values have drifted this far (Hastings, 1976).
#[derive(Clone, Copy)]
struct Choice {
    action: u32,
    safe_until: f64,
}

/// Values and choices on their way to the optimum.
pub struct Iteration {
    /// The values, up to a shift that is the same for all.
    pub values: Vec<f64>,
    choices: Vec<Choice>,
    /// How the bounds at the start have moved.
    pub history: History,
    /// The sweeps so far.
    pub sweeps: usize,
}

impl Iteration {
    /// Starts from values that are too low, except where a run can stay for ever.
    pub fn new(model: &Explicit, discount: f64) -> Self {
        let best = |rewards: &[f64]| {
            rewards.iter().zip(0..).fold((f64::NEG_INFINITY, 0), |best, (&reward, action)| {
                if reward > best.0 { (reward, action) } else { best }
            })
        };
        let (mut values, choices): (Vec<_>, Vec<_>) = model
            .rewards
            .chunks(model.actions.count)
            .map(best)
            .map(|(value, action)| (value, Choice { action, safe_until: f64::NEG_INFINITY }))
            .unzip();
        let floor = values.iter().copied().fold(0.0, f64::min) * discount / (1.0 - discount);
        for (state, (value, choice)) in values.iter_mut().zip(&choices).enumerate() {
            let columns = model.transitions.parts(state * model.actions.count + choice.action as usize).0;
            *value = match columns {
                [] => *value,
                _ if columns[0] as usize == state && columns.iter().all(|&next| next as usize == state) => {
                    *value / (1.0 - discount)
                }
                _ => *value + floor,
            };
        }
        Self { values, choices, history: History::new(), sweeps: 0 }
    }

    /// The place of each state's action.
    pub fn choices(&self) -> Vec<u32> {
        self.choices.iter().map(|choice| choice.action).collect()
    }

    /// Goes on until one more Bellman step would give bounds within `epsilon`. The first call may stop when that is only likely, since the caller takes that step anyway.
    /// Between two improvements a policy gets
    /// at most `evaluations` sweeps: none in value iteration, and as many as it takes in policy iteration.
    pub fn run(
        &mut self,
        model: &Explicit,
        discount: f64,
        epsilon: f64,
        evaluations: usize,
        threads: usize,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let (actions, count, workers) =
            (model.actions.count, self.values.len(), Workers::new(model, threads));
        let all = Rows::new(model, discount);
        let ends = model
            .transitions
            .starts
            .windows(2)
            .zip(&*model.rewards)
            .any(|(bounds, reward)| bounds[0] == bounds[1] && reward.is_finite());
        let (reach, base) = (discount / (1.0 - discount), if ends { Span(0.0, 0.0) } else { Span::EMPTY });
        let (mut spare, mut anchor, mut chain, mut order) =
            (vec![0.0; count], self.values.clone(), Chain::default(), Vec::new());
        let (mut drift, mut last, is_first) = (0.0, (f64::INFINITY, self.sweeps), self.sweeps == 0);
        self.choices.iter_mut().for_each(|choice| choice.safe_until = f64::NEG_INFINITY);
        loop {
            budget.tick(all.work())?;
            self.sweeps += 1;
            let mut size = 0f64;
            let moved = anchor.iter_mut().zip(&self.values).fold(base, |span, (anchor, &value)| {
                size = if value.abs() > size { value.abs() } else { size };
                span.with(value - std::mem::replace(anchor, value))
            });
            drift += discount * moved.width();
            let (values, target) = (&self.values, (0.99 * epsilon / reach).max(16.0 * f64::EPSILON * size));
            let span = workers.sweep(values, &mut spare, &mut self.choices, |state, choice| {
                if choice.safe_until > drift {
                    return all.value(state * actions + choice.action as usize, values);
                }
                let (value, action, second) = all.best(state, values);
                *choice = Choice { action, safe_until: drift + value - second };
                value
            });
            let (span, start) = (span.join(base), model.at_start(&spare));
            self.history.push([
                budget.elapsed().as_secs_f64(),
                start + reach * span.0,
                start + reach * span.1,
            ]);
            if span.width() <= target {
                return Ok(());
            }
            if order.is_empty()
                && self.sweeps > last.1 + 6
                && span.width() > last.0 * MIXING.powi((self.sweeps - last.1) as i32)
            {
                budget.tick(4 * all.work())?;
                order = backwards(model, &spare);
            }
            last =
                if self.sweeps > last.1 + 6 || self.sweeps == 1 { (span.width(), self.sweeps) } else { last };
            if evaluations == 0 {
                std::mem::swap(&mut self.values, &mut spare);
            } else {
                let state = |place: usize| order.get(place).map_or(place, |&state| state as usize);
                chain.follow(
                    model,
                    discount,
                    (0..count).map(state).map(|state| state * actions + self.choices[state].action as usize),
                );
                // While it is open whether the chain mixes, few sweeps are risked. The more policies settle, the more pay.
                let most = if self.sweeps == 1 { evaluations.min(8) } else { evaluations };
                let settling = if evaluations == usize::MAX {
                    f64::INFINITY
                } else {
                    SETTLING.powi(self.history.len().min(4) as i32)
                };
                let (sweeps, left) = chain.correct(
                    [&mut self.values, &mut spare],
                    &order,
                    (most, (span.width() / settling).max(target), base),
                    &workers,
                    budget,
                )?;
                self.sweeps += sweeps;
                if left <= target && order.is_empty() && span.width() <= SURE * target && is_first {
                    return Ok(());
                }
            }
            for _ in (0..IN_PLACE).filter(|_| !order.is_empty()) {
                budget.tick(all.work())?;
                self.sweeps += 1;
                sweep_in_place(&mut self.values, &order, |place, values| {
                    all.best(order[place] as usize, values).0
                });
            }
        }
    }
}

/// The best choices for each of `horizon` steps, and the values at the first.
pub fn backward_induction(
    model: &Explicit,
    discount: f64,
    horizon: usize,
    threads: usize,
    budget: &mut Budget,
) -> Result<(Vec<Vec<u32>>, Vec<f64>), Stop> {
    let (all, count, workers) =
        (Rows::new(model, discount), model.states.count, Workers::new(model, threads));
    budget.reserve(horizon.saturating_mul(4 * count + 24))?;
    let (mut stages, mut values, mut spare) =
        (vec![vec![0; count]; horizon], vec![0.0; count], vec![0.0; count]);
    for choices in stages.iter_mut().rev() {
        budget.tick(all.work())?;
        workers.sweep(&values, &mut spare, choices, |state, choice| {
            let best = all.best(state, &values);
            *choice = best.1;
            best.0
        });
        std::mem::swap(&mut values, &mut spare);
    }
    Ok((stages, values))
}
