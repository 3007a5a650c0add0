//! Evaluates a policy by iterative refinement.
//!
//! What its values still lack solves `correction = residual + discount * P * correction`. A correction needs only a few
//! digits, so it is found in single precision, on a compact copy of the policy's rows.

use planward_base::{Budget, Stop};
use planward_model::Explicit;

use super::sweeps::{Span, Workers, sweep_in_place};

/// Changes that are this much smaller than the corrections are rounding.
const PRECISION: f64 = 1e-5;

/// Entries of a row, four at a time for vector instructions: columns, and probabilities with the discount.
type Block = ([u32; 4], [f32; 4]);

#[derive(Default)]
pub struct Chain {
    /// For each place: the model's row, where its copy starts, and its residual.
    rows: Vec<u32>,
    starts: Vec<u32>,
    residuals: Vec<f32>,
    blocks: Vec<Block>,
    corrections: [Vec<f32>; 2],
    discount: f64,
}

#[inline(always)]
fn step(blocks: &[Block], corrections: &[f32]) -> f32 {
    // A last place that is known to be there stands in for a bounds check.
    let (Some(last), mut sums) = (corrections.len().checked_sub(1), [0.0; 4]) else { return 0.0 };
    for (columns, probabilities) in blocks {
        sums = std::array::from_fn(|lane| {
            sums[lane] + probabilities[lane] * corrections[last.min(columns[lane] as usize)]
        });
    }
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}

impl Chain {
    /// Makes it these rows of the model. Those that have changed are overwritten as long as they fit.
    pub fn follow(&mut self, model: &Explicit, discount: f64, rows: impl Iterator<Item = usize>) {
        if self.starts.is_empty() {
            self.discount = discount;
            (self.starts, self.blocks) = (
                vec![0],
                Vec::with_capacity(
                    model.transitions.columns.len() / model.actions.count / 4 + model.states.count,
                ),
            );
        }
        for (place, row) in rows.enumerate() {
            if self.rows.get(place) == Some(&(row as u32)) {
                continue;
            }
            let ((columns, probabilities), start) =
                (model.transitions.parts(row), self.starts[place] as usize);
            let end = start + columns.len().div_ceil(4);
            let blocks =
                columns.chunks(4).zip(probabilities.chunks(4)).map(|(columns, probabilities)| -> Block {
                    (
                        std::array::from_fn(|lane| columns[lane.min(columns.len() - 1)]),
                        std::array::from_fn(|lane| {
                            probabilities.get(lane).map_or(0.0, |probability| (discount * probability) as f32)
                        }),
                    )
                });
            if self.starts.get(place + 1) == Some(&(end as u32)) {
                self.blocks[start..end].iter_mut().zip(blocks).for_each(|(own, new)| *own = new);
                self.rows[place] = row as u32;
            } else {
                self.blocks.truncate(start);
                self.blocks.extend(blocks);
                self.starts.truncate(place + 1);
                self.starts.push(end as u32);
                self.rows.truncate(place);
                self.rows.push(row as u32);
            }
        }
    }

    /// Adds a correction to `values`, which one step of the policy turns into `next`. With an `order`, which is that of the
    /// rows, it sweeps in place. It stops after `most` sweeps, or when their changes, with `base`, span `enough`. Returns
    /// the number of sweeps, and the last span.
    pub fn correct(
        &mut self,
        [values, next]: [&mut [f64]; 2],
        order: &[u32],
        (most, enough, base): (usize, f64, Span),
        workers: &Workers,
        budget: &mut Budget,
    ) -> Result<(usize, f64), Stop> {
        let span = next.iter().zip(&*values).fold(base, |span, (next, value)| span.with(next - value));
        // What all states lack alike would only use up digits, and is summed apart.
        let (centre, unit) = (
            if order.is_empty() && base.width() < 0.0 { span.0.midpoint(span.1) } else { 0.0 },
            span.with(0.0).width(),
        );
        let [own, spare] = &mut self.corrections;
        own.clear();
        own.extend(next.iter().zip(&*values).map(|(next, value)| ((next - value - centre) / unit) as f32));
        spare.resize(own.len(), 0.0);
        self.residuals.clear();
        if order.is_empty() {
            self.residuals.extend_from_slice(own)
        } else {
            self.residuals.extend(order.iter().map(|&state| own[state as usize]))
        }
        let (starts, blocks, residuals) = (&self.starts[..], &self.blocks[..], &self.residuals[..]);
        let row = move |place: usize| &blocks[starts[place] as usize..starts[place + 1] as usize];
        let (mut sweeps, mut size, mut left) = (0, span.width() / unit, span.width());
        while sweeps < most {
            budget.tick(2 * blocks.len() + residuals.len())?;
            sweeps += 1;
            let span = if order.is_empty() {
                let old = &own[..];
                let span = workers.sweep(old, spare, &mut vec![(); old.len()], move |state, ()| {
                    residuals[state] + step(row(state), old)
                });
                std::mem::swap(own, spare);
                span.join(base)
            } else {
                sweep_in_place(own, order, |place, own| residuals[place] + step(row(place), own))
            };
            (size, left) = (size + span.with(0.0).width(), span.width() * unit);
            if span.width() <= (enough / unit).max(PRECISION * size) {
                break;
            }
        }
        let shift = centre * (1.0 - self.discount.powf((sweeps + 1) as f64)) / (1.0 - self.discount);
        values
            .iter_mut()
            .zip(own)
            .for_each(|(value, correction)| *value += shift + unit * f64::from(*correction));
        Ok((sweeps, left))
    }
}
