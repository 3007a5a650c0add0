//! Closes the vectors of a few beliefs into a controller with loops, after Hansen (1998) and Ji and others (2007).
//!
//! A backup looks only one step further, so with a discount near one the lower bound takes thousands of them to count
//! what a good policy earns in the long run. A controller that loops has that value at once. Its nodes stand for beliefs
//! that the best policy so far meets, which trials may never reach, since they follow the upper bound.

use indexmap::IndexSet;
use planward_base::{Budget, Stop};
use planward_model::ControllerNode;

use super::PointBased;
use super::lower::{reachable, value};

/// A controller whose values have not settled after this many sweeps mixes too slowly to be worth it.
const MAX_SWEEPS: usize = 400;
/// The rounds of value iteration over the beliefs, after which the choices are fixed.
const ROUNDS: usize = 6;
/// The share of the sampling steps that take an action at random.
const EXPLORATION: f64 = 0.1;

impl PointBased<'_> {
    /// At most `most` beliefs that runs of the best policy meet, the start first.
    fn sample(&mut self, most: usize, budget: &mut Budget) -> Result<IndexSet<u32>, Stop> {
        let (mut random, mut met, mut node) = (fastrand::Rng::with_seed(budget.spent()), IndexSet::new(), 0);
        for _ in 0..most.saturating_mul(4) {
            budget.tick(50)?;
            self.refresh(node, budget)?;
            if met.insert(node) && met.len() == most {
                break;
            }
            let action = match random.f64() < EXPLORATION {
                true => random.usize(..self.model.actions.count),
                false => self.lower.nodes[self.nodes[node as usize].lower.0 as usize].action as usize,
            };
            // A run ends with the probability that the discount takes away.
            let (arm, mut rest) = (self.open_arm(node, action, budget)?, random.f64() / self.discount);
            let child = self.children[arm.children].iter().find(|child| {
                rest -= child.1;
                rest < 0.0
            });
            node = child.map_or(0, |child| child.2);
        }
        Ok(met)
    }

    /// The best action in a belief, and for each observation the best of `vectors`.
    fn greedy(
        &mut self,
        node: u32,
        vectors: &[Vec<f64>],
        budget: &mut Budget,
    ) -> Result<ControllerNode, Stop> {
        let mut best = (f64::NEG_INFINITY, 0, Vec::new());
        for action in 0..self.model.actions.count {
            let (arm, mut choices, mut ahead) = (self.open_arm(node, action, budget)?, Vec::new(), 0.0);
            for &(observation, probability, child) in &self.children[arm.children] {
                let belief = &self.beliefs[child];
                budget.tick(vectors.len() * (2 + belief.len()))?;
                let values = vectors.iter().map(|vector| value(vector, belief)).zip(0..);
                let (value, place) =
                    values.max_by(|one, other| one.0.total_cmp(&other.0)).unwrap_or_default();
                choices.push((observation, probability, place));
                ahead += probability * value;
            }
            let quality = arm.reward + self.discount * ahead;
            if quality > best.0 {
                best = (quality, action, choices);
            }
        }
        Ok(self.controller_node(best.1, best.2.into_iter()))
    }

    /// A backup of each node's vector.
    fn sweep(
        &self,
        nodes: &[ControllerNode],
        vectors: &[Vec<f64>],
        budget: &mut Budget,
    ) -> Result<Vec<Vec<f64>>, Stop> {
        let backup = |node: &ControllerNode| {
            let next: Vec<_> = node.next.iter().map(|&next| &vectors[next as usize][..]).collect();
            self.backup(node.action as usize, &next, budget)
        };
        nodes.iter().map(backup).collect()
    }

    /// A controller of at most `most` nodes, and estimates of their vectors.
    fn close(
        &mut self,
        most: usize,
        budget: &mut Budget,
    ) -> Result<(Vec<ControllerNode>, Vec<Vec<f64>>), Stop> {
        let beliefs = self.sample(most, budget)?;
        let known = |&node: &u32| self.lower.vector(self.nodes[node as usize].lower.0).to_vec();
        let (mut vectors, mut nodes): (Vec<_>, _) = (beliefs.iter().map(known).collect(), Vec::new());
        for _ in 0..ROUNDS {
            nodes =
                beliefs.iter().map(|&node| self.greedy(node, &vectors, budget)).collect::<Result<_, _>>()?;
            vectors = self.sweep(&nodes, &vectors, budget)?;
        }
        let (nodes, kept) = reachable(&nodes, 0);
        Ok((nodes, kept.into_iter().map(|node| std::mem::take(&mut vectors[node as usize])).collect()))
    }

    /// Adds such a controller if it raises the bound at the start, and says whether it does.
    pub(super) fn add_loops(&mut self, most: usize, budget: &mut Budget) -> Result<bool, Stop> {
        let ((nodes, mut vectors), [lower, upper], reach) =
            (self.close(most, budget)?, self.bounds(), self.discount / (1.0 - self.discount));
        for _ in 0..MAX_SWEEPS {
            let new = self.sweep(&nodes, &vectors, budget)?;
            let rises =
                new.iter().flatten().zip(vectors.iter().flatten()).map(|(new, old)| reach * (new - old));
            let [least, most] = rises.fold([f64::INFINITY, f64::NEG_INFINITY], |[least, most], rise| {
                [least.min(rise), most.max(rise)]
            });
            let start = self.model.at_start(&new[0]);
            vectors = new;
            if start + most <= lower {
                break;
            } else if start + least > lower && most - least <= 1e-3 * (upper - lower) {
                let first = self.lower.nodes.len() as u32;
                for (mut node, mut vector) in nodes.into_iter().zip(vectors) {
                    node.next.iter_mut().for_each(|next| *next += first);
                    vector.iter_mut().for_each(|value| *value += least);
                    self.lower.add(node, &vector);
                }
                return self.refresh(0, budget).map(|()| true);
            }
        }
        Ok(false)
    }
}
