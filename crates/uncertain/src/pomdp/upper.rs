//! The upper bound: the fast informed bound (Hauskrecht, 2000), lowered by sawtooth interpolation between beliefs.

use planward_base::{Budget, Jagged, Stop};
use planward_model::Explicit;

struct Point {
    /// The states of its belief, folded into one word.
    mask: u64,
    /// How far it lies below the plane through the corners.
    depth: f64,
    belief: u32,
}

pub struct Upper {
    actions: usize,
    /// For each state and action.
    qualities: Vec<f64>,
    corners: Vec<f64>,
    /// For each state, the points whose likeliest state it is. They are numbered in order of arrival.
    points: Vec<Vec<(u32, Point)>>,
    count: u32,
    /// For each belief that has had a point, the reciprocals of its probabilities, likeliest first.
    reciprocals: Jagged<(u32, f64)>,
    dense: Vec<f64>,
}

fn mask(belief: &[(u32, f64)]) -> u64 {
    belief.iter().fold(0, |mask, entry| mask | 1 << (entry.0 % 64))
}

impl Upper {
    pub fn new(model: &Explicit, discount: f64, budget: &mut Budget) -> Result<Self, Stop> {
        let (states, actions) = (model.states.count, model.actions.count);
        let mut qualities =
            vec![model.rewards.iter().copied().fold(0.0, f64::max) / (1.0 - discount); states * actions];
        let (mut sums, mut seen) = (vec![0.0; model.observations.count * actions], Vec::new());
        // The fully observable bound comes first, since its sweeps are far cheaper. Every sweep gives a valid bound.
        for is_informed in [false, true] {
            let (mut values, mut first): (Vec<f64>, _) =
                (qualities.chunks(actions).map(|row| row[0]).collect(), None);
            loop {
                let mut fall = 0f64;
                for row in (0..states * actions).rev() {
                    let mut ahead = if is_informed { 0.0 } else { model.transitions.dot(row, &values) };
                    for (next, probability) in model.transitions.row(row).filter(|_| is_informed) {
                        budget.tick(
                            (2 + actions) * model.signals.parts(next * actions + row % actions).0.len(),
                        )?;
                        for (observation, likelihood) in model.signals.row(next * actions + row % actions) {
                            sums[observation * actions..][..actions]
                                .iter_mut()
                                .zip(&qualities[next * actions..])
                                .for_each(|(sum, quality)| *sum += probability * likelihood * quality);
                            seen.push(observation);
                        }
                    }
                    for observation in seen.drain(..) {
                        ahead += sums[observation * actions..][..actions]
                            .iter_mut()
                            .map(std::mem::take)
                            .fold(f64::NEG_INFINITY, f64::max);
                    }
                    budget.tick(4 + model.transitions.parts(row).0.len())?;
                    let quality = (model.rewards[row] + discount * ahead).min(qualities[row]);
                    fall = fall.max(std::mem::replace(&mut qualities[row], quality) - quality);
                    if row % actions == 0 {
                        values[row / actions] =
                            qualities[row..row + actions].iter().copied().fold(f64::NEG_INFINITY, f64::max);
                    }
                }
                if fall
                    <= *first.get_or_insert(fall) * (1.0 - discount) * if is_informed { 1e-2 } else { 1e-5 }
                {
                    break;
                }
            }
        }
        let corners = qualities
            .chunks(actions)
            .map(|row| row.iter().copied().fold(f64::NEG_INFINITY, f64::max))
            .collect();
        Ok(Self {
            actions,
            qualities,
            corners,
            points: (0..states).map(|_| Vec::new()).collect(),
            count: 0,
            reciprocals: Jagged::default(),
            dense: vec![0.0; states],
        })
    }

    /// The number that the next point will get.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// The informed bound for an action.
    pub fn quality(&self, belief: &[(u32, f64)], action: usize) -> f64 {
        belief
            .iter()
            .map(|&(state, probability)| probability * self.qualities[state as usize * self.actions + action])
            .sum()
    }

    fn plane(&self, belief: &[(u32, f64)]) -> f64 {
        belief.iter().map(|&(state, probability)| probability * self.corners[state as usize]).sum()
    }

    /// Notes a bound for a belief. `slot` remembers the belief's last point.
    pub fn add(&mut self, belief: &[(u32, f64)], value: f64, slot: &mut Option<(u32, u32)>) {
        let row = slot.map_or_else(
            || {
                let mut row: Vec<_> =
                    belief.iter().map(|&(state, probability)| (state, 1.0 / probability)).collect();
                row.sort_unstable_by(|one, other| one.1.total_cmp(&other.1));
                self.reciprocals.push(row) as u32
            },
            |slot| slot.0,
        );
        let (depth, points) =
            (self.plane(belief) - value, &mut self.points[self.reciprocals[row][0].0 as usize]);
        if let Some(old) = slot.and_then(|slot| points.binary_search_by_key(&slot.1, |point| point.0).ok()) {
            points.remove(old);
        }
        points.push((self.count, Point { mask: mask(belief), depth, belief: row }));
        *slot = Some((row, self.count));
        self.count += 1;
    }

    /// The least of `known` and what the points from `first` on give for `belief`, with the work done.
    pub fn bound(&mut self, belief: &[(u32, f64)], known: f64, first: u32) -> (f64, usize) {
        if first == self.count {
            return (known, 0);
        }
        let (plane, absent, mut work) = (self.plane(belief), !mask(belief), 8 * belief.len());
        belief.iter().for_each(|&(state, probability)| self.dense[state as usize] = probability);
        let mut deepest = plane - known;
        for points in belief.iter().map(|entry| &self.points[entry.0 as usize]) {
            for (_, point) in points.iter().rev().take_while(|point| point.0 >= first) {
                work += 2;
                if point.mask & absent != 0 || point.depth <= deepest {
                    continue;
                }
                // The point counts with the largest share of it that the belief contains.
                let (needed, mut share) = (deepest / point.depth, 1f64);
                for &(state, reciprocal) in &self.reciprocals[point.belief] {
                    let ratio = self.dense[state as usize] * reciprocal;
                    (share, work) = (if ratio < share { ratio } else { share }, work + 1);
                    if share <= needed {
                        break;
                    }
                }
                deepest = deepest.max(share * point.depth);
            }
        }
        belief.iter().for_each(|entry| self.dense[entry.0 as usize] = 0.0);
        (known.min(plane - deepest), work)
    }
}
