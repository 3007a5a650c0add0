//! Passes over the rows of an explicit MDP.

use planward_base::Jagged;
use planward_model::{Explicit, Sparse};
use rayon::prelude::*;

/// States are shared out to threads in parts of this size.
const PART: usize = 1 << 13;

/// Single or double precision.
pub trait Value: Copy + Into<f64> + Send + Sync {}
impl Value for f32 {}
impl Value for f64 {}

/// The least and the greatest change of a sweep.
#[derive(Clone, Copy)]
pub struct Span(pub f64, pub f64);

impl Span {
    pub const EMPTY: Self = Self(f64::INFINITY, f64::NEG_INFINITY);

    #[inline]
    pub fn join(self, other: Self) -> Self {
        Self(if other.0 < self.0 { other.0 } else { self.0 }, if other.1 > self.1 { other.1 } else { self.1 })
    }

    #[inline]
    pub fn with(self, change: f64) -> Self {
        self.join(Self(change, change))
    }

    pub fn width(self) -> f64 {
        self.1 - self.0
    }
}

/// Rows with their rewards, as plain slices for the inner loops.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    starts: &'a [u32],
    columns: &'a [u32],
    probabilities: &'a [f64],
    rewards: &'a [f64],
    /// The rows of each state.
    width: usize,
    discount: f64,
}

impl<'a> Rows<'a> {
    pub fn new(model: &'a Explicit, discount: f64) -> Self {
        let (matrix, rewards, width) = (&model.transitions, &model.rewards, model.actions.count);
        Self {
            starts: &matrix.starts,
            columns: &matrix.columns,
            probabilities: &matrix.values,
            rewards,
            width,
            discount,
        }
    }

    #[inline(always)]
    pub fn value(&self, row: usize, values: &[f64]) -> f64 {
        let range = self.starts[row] as usize..self.starts[row + 1] as usize;
        self.rewards[row]
            + self.discount
                * Sparse::product(&self.columns[range.clone()], &self.probabilities[range], values)
    }

    /// The best value of a state, the action for it, and the next best value.
    #[inline(always)]
    pub fn best(&self, state: usize, values: &[f64]) -> (f64, u32, f64) {
        let (mut best, mut choice, mut second) = (f64::NEG_INFINITY, 0, f64::NEG_INFINITY);
        for action in 0..self.width {
            let value = self.value(state * self.width + action, values);
            let (low, high) =
                (if value < best { value } else { best }, if value > best { value } else { best });
            (best, choice, second) = (
                high,
                std::hint::select_unpredictable(value > best, action as u32, choice),
                if low > second { low } else { second },
            );
        }
        (best, choice, second)
    }

    /// The ticks of a pass.
    pub fn work(&self) -> usize {
        self.columns.len() / 2 + self.rewards.len()
    }
}

/// Threads, where the model is large enough for them.
pub struct Workers(Option<rayon::ThreadPool>);

impl Workers {
    pub fn new(model: &Explicit, threads: usize) -> Self {
        Self(
            (threads > 1 && model.states.count > 4 * PART)
                .then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok())
                .flatten(),
        )
    }

    /// Gives each state the value that `update` works out from `old`. It may change the state's `notes`.
    #[inline(always)]
    pub fn sweep<V: Value, T: Send>(
        &self,
        old: &[V],
        new: &mut [V],
        notes: &mut [T],
        update: impl Fn(usize, &mut T) -> V + Sync,
    ) -> Span {
        let part = |(part, (new, notes)): (usize, (&mut [V], &mut [T]))| {
            let (first, mut span) = (part * PART, Span::EMPTY);
            for (place, &old) in old[first..first + new.len()].iter().enumerate() {
                new[place] = update(first + place, &mut notes[place]);
                span = span.with(new[place].into() - old.into());
            }
            span
        };
        match &self.0 {
            Some(pool) => pool.install(|| {
                new.par_chunks_mut(PART)
                    .zip(notes.par_chunks_mut(PART))
                    .enumerate()
                    .map(part)
                    .reduce(|| Span::EMPTY, Span::join)
            }),
            None => new
                .chunks_mut(PART)
                .zip(notes.chunks_mut(PART))
                .enumerate()
                .map(part)
                .fold(Span::EMPTY, Span::join),
        }
    }
}

/// Gives the states in this `order` the values that `update` works out, from its place and the values so far.
#[inline(always)]
pub fn sweep_in_place<V: Value>(
    values: &mut [V],
    order: &[u32],
    mut update: impl FnMut(usize, &[V]) -> V,
) -> Span {
    let mut span = Span(0.0, 0.0);
    for (place, &state) in order.iter().enumerate() {
        let value = update(place, values);
        span = span.with(value.into() - std::mem::replace(&mut values[state as usize], value).into());
    }
    span
}

/// All states, breadth first and backwards from the best ones, which is the way that values travel.
pub fn backwards(model: &Explicit, values: &[f64]) -> Vec<u32> {
    let (matrix, actions) = (&model.transitions, model.actions.count);
    let successors = |state: usize| {
        &matrix.columns
            [matrix.starts[state * actions] as usize..matrix.starts[(state + 1) * actions] as usize]
    };
    let predecessors = Jagged::group(
        values.len(),
        (0..values.len())
            .flat_map(|state| successors(state).iter().map(move |&next| (next as usize, state as u32))),
    );
    let (top, mut is_placed, mut order, mut next) =
        (values.iter().copied().fold(f64::NEG_INFINITY, f64::max), vec![false; values.len()], Vec::new(), 0);
    order.extend(
        (0..values.len())
            .filter(|&state| values[state] == top)
            .inspect(|&state| is_placed[state] = true)
            .map(|state| state as u32),
    );
    for seed in (0..values.len()).rev() {
        while let Some(&state) = order.get(next) {
            next += 1;
            order.extend(
                predecessors[state]
                    .iter()
                    .filter(|&&before| !std::mem::replace(&mut is_placed[before as usize], true)),
            );
        }
        order.extend((!std::mem::replace(&mut is_placed[seed], true)).then_some(seed as u32));
    }
    order
}
