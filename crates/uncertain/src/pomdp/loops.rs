//! Closes the best vectors into a controller with loops, after Hansen (1998).
//!
//! A backup looks only one step further, so with a discount near one the lower bound takes thousands of them to count
//! what a good policy earns in the long run. A controller that loops has that value at once.

use indexmap::IndexSet;
use planward_base::{Budget, Stop};
use planward_model::ControllerNode;

use super::PointBased;

/// A controller whose values have not settled after this many sweeps mixes too slowly to be worth it.
const MAX_SWEEPS: usize = 400;

impl PointBased<'_> {
    /// The controller of at most `most` vectors in which each observation leads to the one that is now best for it.
    fn close(
        &mut self,
        most: usize,
        budget: &mut Budget,
    ) -> Result<(IndexSet<u32>, Vec<ControllerNode>), Stop> {
        let (mut members, mut nodes) = (IndexSet::from([self.nodes[0].lower.0]), Vec::new());
        while let Some(&vector) = members.get_index(nodes.len()) {
            let (action, own) = (self.lower.nodes[vector as usize].action, nodes.len() as u32);
            let (mut next, witness) =
                (vec![own; self.model.observations.count], self.witnesses[vector as usize]);
            for place in witness.map_or(0..0, |witness| self.children.range(witness)) {
                let (observation, _, child) = self.children.items()[place];
                self.refresh(child, budget)?;
                let (best, belief) = (self.nodes[child as usize].lower.0, &self.beliefs[child]);
                next[observation as usize] = if members.len() < most || members.contains(&best) {
                    members.insert_full(best).0
                } else {
                    budget.tick(most * belief.len())?;
                    let values = members.iter().map(|&member| self.lower.value(member, belief)).enumerate();
                    values.max_by(|one, other| one.1.total_cmp(&other.1)).map_or(0, |best| best.0)
                } as u32;
            }
            nodes.push(ControllerNode { action, next });
        }
        Ok((members, nodes))
    }

    /// Adds such a controller if it raises the bound at the start, and says whether it does.
    pub(super) fn add_loops(&mut self, most: usize, budget: &mut Budget) -> Result<bool, Stop> {
        let ((members, nodes), [lower, upper], reach) =
            (self.close(most, budget)?, self.bounds(), self.discount / (1.0 - self.discount));
        let mut vectors: Vec<_> = members.iter().map(|&member| self.lower.vector(member).to_vec()).collect();
        for _ in 0..MAX_SWEEPS {
            let backup = |node: &ControllerNode| {
                self.backup(
                    node.action as usize,
                    &node.next.iter().map(|&next| &vectors[next as usize][..]).collect::<Vec<_>>(),
                    budget,
                )
            };
            let new = nodes.iter().map(backup).collect::<Result<Vec<_>, _>>()?;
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
                for ((mut node, mut vector), &member) in nodes.into_iter().zip(vectors).zip(&members) {
                    node.next.iter_mut().for_each(|next| *next += first);
                    vector.iter_mut().for_each(|value| *value += least);
                    self.lower.add(node, &vector);
                    self.witnesses.push(self.witnesses[member as usize]);
                }
                return self.refresh(0, budget).map(|()| true);
            }
        }
        Ok(false)
    }
}
