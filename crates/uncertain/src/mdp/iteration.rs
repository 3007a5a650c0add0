//! Modified policy iteration for explicit MDPs with a discount (Puterman, 1994), and backward induction.
//!
//! Plain sweeps keep the errors of all states alike, so that their span, which is what the bounds depend on, falls as
//! fast as the chain mixes. Where it mixes slowly, as on the way to a goal, sweeps in place and in both directions
//! carry values much further, and take over.

use planward_base::{Budget, Stop};
use planward_model::{Explicit, Sparse};
use rayon::prelude::*;

use crate::History;

/// States are shared out to threads in parts of this size.
const PART: usize = 1 << 13;
/// Plain sweeps go on while each leaves at most this much of the span.
const MIXING: f64 = 0.9;

/// The least and the greatest change of a sweep.
#[derive(Clone, Copy)]
struct Span(f64, f64);

impl Span {
    const EMPTY: Self = Self(f64::INFINITY, f64::NEG_INFINITY);

    #[inline]
    fn join(self, other: Self) -> Self {
        Self(if other.0 < self.0 { other.0 } else { self.0 }, if other.1 > self.1 { other.1 } else { self.1 })
    }

    fn width(self) -> f64 {
        self.1 - self.0
    }
}

/// Rows with their rewards, as plain slices for the inner loops.
#[derive(Clone, Copy)]
struct Rows<'a> {
    starts: &'a [u32],
    columns: &'a [u32],
    probabilities: &'a [f64],
    rewards: &'a [f64],
    /// The rows of each state.
    width: usize,
    discount: f64,
}

impl<'a> Rows<'a> {
    fn new(matrix: &'a Sparse, rewards: &'a [f64], width: usize, discount: f64) -> Self {
        Self {
            starts: &matrix.starts,
            columns: &matrix.columns,
            probabilities: &matrix.values,
            rewards,
            width,
            discount,
        }
    }

    /// The best value of a state, and the action for it.
    #[inline(always)]
    fn best(&self, state: usize, values: &[f64]) -> (f64, u32) {
        let (first, mut best) = (state * self.width, (f64::NEG_INFINITY, 0));
        for ((bounds, reward), action) in self.starts[first..=first + self.width]
            .windows(2)
            .zip(&self.rewards[first..first + self.width])
            .zip(0..)
        {
            let range = bounds[0] as usize..bounds[1] as usize;
            let sum: f64 = self.columns[range.clone()]
                .iter()
                .zip(&self.probabilities[range])
                .map(|(&next, probability)| probability * values[next as usize])
                .sum();
            let value = reward + self.discount * sum;
            best = if value > best.0 { (value, action) } else { best };
        }
        best
    }

    fn sweep(
        &self,
        old: &[f64],
        new: &mut [f64],
        choices: &mut [u32],
        pool: Option<&rayon::ThreadPool>,
    ) -> Span {
        let part = |(part, (new, choices)): (usize, (&mut [f64], &mut [u32]))| {
            (part * PART..).zip(new.iter_mut().zip(choices)).fold(
                Span::EMPTY,
                |span, (state, (value, choice))| {
                    (*value, *choice) = self.best(state, old);
                    span.join(Span(*value - old[state], *value - old[state]))
                },
            )
        };
        match pool {
            Some(pool) => pool.install(|| {
                new.par_chunks_mut(PART)
                    .zip(choices.par_chunks_mut(PART))
                    .enumerate()
                    .map(part)
                    .reduce(|| Span::EMPTY, Span::join)
            }),
            None => new
                .chunks_mut(PART)
                .zip(choices.chunks_mut(PART))
                .enumerate()
                .map(part)
                .fold(Span::EMPTY, Span::join),
        }
    }

    fn sweep_in_place(
        &self,
        values: &mut [f64],
        choices: &mut [u32],
        states: impl Iterator<Item = usize>,
    ) -> Span {
        states.fold(Span(0.0, 0.0), |span, state| {
            let old = values[state];
            (values[state], choices[state]) = self.best(state, values);
            span.join(Span(values[state] - old, values[state] - old))
        })
    }

    fn work(&self) -> usize {
        self.columns.len() / 2 + self.rewards.len()
    }
}

fn pool(model: &Explicit, threads: usize) -> Option<rayon::ThreadPool> {
    (threads > 1 && model.states.count > 4 * PART)
        .then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok())
        .flatten()
}

/// Values and choices on their way to the optimum.
pub struct Iteration {
    /// The values, up to a shift that is the same for all.
    pub values: Vec<f64>,
    /// The place of each state's action.
    pub choices: Vec<u32>,
    /// How the bounds at the start have moved.
    pub history: History,
    /// The sweeps so far.
    pub sweeps: usize,
}

impl Iteration {
    /// Starts from values that are too low.
    pub fn new(model: &Explicit, discount: f64) -> Self {
        let best = |rewards: &[f64]| {
            rewards.iter().zip(0..).fold((f64::NEG_INFINITY, 0), |best, (&reward, action)| {
                if reward > best.0 { (reward, action) } else { best }
            })
        };
        let (values, choices): (Vec<_>, _) = model.rewards.chunks(model.actions.count).map(best).unzip();
        let floor = values.iter().copied().fold(0.0, f64::min) / (1.0 - discount);
        Self { values: vec![floor; values.len()], choices, history: History::new(), sweeps: 0 }
    }

    /// Goes on until one more Bellman step would give bounds within `epsilon`. Between two improvements a policy gets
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
        let (all, count, pool) = (
            Rows::new(&model.transitions, &model.rewards, model.actions.count, discount),
            self.values.len(),
            pool(model, threads),
        );
        let ends = (0..model.rewards.len())
            .any(|row| all.starts[row] == all.starts[row + 1] && all.rewards[row].is_finite());
        let (reach, base) = (discount / (1.0 - discount), if ends { Span(0.0, 0.0) } else { Span::EMPTY });
        let (mut spare, mut unused, mut chain, mut rewards) =
            (vec![0.0; count], vec![0; count], Sparse::default(), Vec::new());
        let (mut is_in_place, mut last, mut is_close) = (false, (f64::INFINITY, 0), true);
        loop {
            budget.tick(all.work())?;
            self.sweeps += 1;
            let size = self
                .values
                .iter()
                .fold(0.0, |size: f64, value| if value.abs() > size { value.abs() } else { size });
            let target = (0.99 * epsilon / reach).max(16.0 * f64::EPSILON * size);
            let span = if is_close {
                let span = all.sweep(&self.values, &mut spare, &mut self.choices, pool.as_ref()).join(base);
                let start = model.at_start(&spare);
                self.history.push([
                    budget.elapsed().as_secs_f64(),
                    start + reach * span.0,
                    start + reach * span.1,
                ]);
                if span.width() <= target {
                    return Ok(());
                }
                std::mem::swap(&mut self.values, &mut spare);
                is_in_place |= self.sweeps > last.1 + 3
                    && span.width() > last.0 * MIXING.powi((self.sweeps - last.1) as i32);
                last = if self.sweeps > last.1 + 3 || self.sweeps == 1 {
                    (span.width(), self.sweeps)
                } else {
                    last
                };
                span
            } else {
                all.sweep_in_place(&mut self.values, &mut self.choices, 0..count);
                budget.tick(all.work())?;
                all.sweep_in_place(&mut self.values, &mut self.choices, (0..count).rev())
            };
            is_close = !is_in_place || span.width() <= 2.0 * target || self.sweeps.is_power_of_two();
            if evaluations == 0 {
                continue;
            }
            chain.clear();
            rewards.clear();
            for row in
                self.choices.iter().enumerate().map(|(state, &action)| state * all.width + action as usize)
            {
                let (columns, probabilities) = model.transitions.parts(row);
                chain.columns.to_mut().extend_from_slice(columns);
                chain.values.to_mut().extend_from_slice(probabilities);
                chain.starts.to_mut().push(chain.columns.len() as u32);
                rewards.push(all.rewards[row]);
            }
            let (own, enough) = (
                Rows::new(&chain, &rewards, 1, discount),
                if evaluations == usize::MAX { 0.0 } else { span.width() / 30.0 },
            );
            for round in 0..evaluations {
                budget.tick(own.work())?;
                self.sweeps += 1;
                let span = match (is_in_place, round % 2) {
                    (true, 0) => own.sweep_in_place(&mut self.values, &mut unused, 0..count),
                    (true, _) => own.sweep_in_place(&mut self.values, &mut unused, (0..count).rev()),
                    _ => {
                        (
                            own.sweep(&self.values, &mut spare, &mut unused, pool.as_ref()).join(base),
                            std::mem::swap(&mut self.values, &mut spare),
                        )
                            .0
                    }
                };
                if span.width() <= enough.max(target / 2.0) {
                    break;
                }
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
    let (all, count, pool) = (
        Rows::new(&model.transitions, &model.rewards, model.actions.count, discount),
        model.states.count,
        pool(model, threads),
    );
    budget.reserve(horizon.saturating_mul(4 * count + 24))?;
    let (mut stages, mut values, mut spare) =
        (vec![vec![0; count]; horizon], vec![0.0; count], vec![0.0; count]);
    for choices in stages.iter_mut().rev() {
        budget.tick(all.work())?;
        all.sweep(&values, &mut spare, choices, pool.as_ref());
        std::mem::swap(&mut values, &mut spare);
    }
    Ok((stages, values))
}
