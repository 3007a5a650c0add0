//! The exact h+, by branching on the cuts of LM-cut. It is admissible.

use planward_base::{Budget, Stop};
use planward_ground::{FactId, Forward, Task};
use planward_search::{Advice, Cost, Heuristic, Visit};

use crate::LandmarkCut;
use crate::landmark_cut::FORBIDDEN;
use crate::relaxation::NONE;

/// h+: the cost of a cheapest relaxed plan. It is NP-hard, so only for small tasks.
pub struct OptimalRelaxedPlan(LandmarkCut);

impl OptimalRelaxedPlan {
    /// The heuristic for `task`.
    pub fn new(task: &Task, budget: &mut Budget) -> Result<Self, Stop> {
        LandmarkCut::new(task, budget).map(Self)
    }
}

impl Heuristic<Forward<'_>> for OptimalRelaxedPlan {
    /// Branch and bound: every relaxed plan has an operator of a cut, so either pay for it or do without it.
    fn evaluate(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let (cuts, state) = (&mut self.0, space.facts(visit.state));
        let (mut best, mut floor) = (None, None);
        // The operators that are decided, and whether each is paid for.
        let mut decisions: Vec<(usize, bool)> = Vec::new();
        loop {
            cuts.weights.copy_from_slice(&cuts.full_weights);
            let mut paid = 0;
            for &(operator, is_paid) in &decisions {
                paid += if is_paid { u64::from(cuts.weights[operator]) } else { 0 };
                cuts.weights[operator] = if is_paid { 0 } else { FORBIDDEN };
            }
            let bound = cuts.sum(state, budget)?.map(|rest| paid + rest);
            floor = floor.or(bound);
            if let Some(bound) = bound {
                best = best.into_iter().chain([free_plan(cuts, state, budget)?]).min();
                let cheapest =
                    cuts.smallest_cut.iter().min_by_key(|&&operator| cuts.weights[operator as usize]);
                if let Some(&operator) = cheapest.filter(|_| Some(bound) < best) {
                    decisions.push((operator as usize, true));
                    continue;
                }
            }
            while decisions.pop_if(|decision| !decision.1).is_some() {}
            match decisions.last_mut() {
                Some(decision) if best.is_none() || best > floor => decision.1 = false,
                _ => return Ok(best.map(|best| cuts.graph.weights.cost(best))),
            }
        }
    }
}

/// The full weight of a relaxed plan of operators that the `cuts` have made free. It is often their sum, and then no
/// branching is needed.
fn free_plan(cuts: &LandmarkCut, state: &[FactId], budget: &mut Budget) -> Result<u64, Stop> {
    let (graph, facts) = (&cuts.graph, cuts.graph.facts());
    budget.tick(graph.members.len() + 2 * cuts.links.len())?;
    let mut reached: Vec<_> = state
        .iter()
        .map(|&fact| graph.node_of[fact])
        .filter(|&node| node != NONE)
        .chain([graph.truth])
        .collect();
    let (mut supporters, mut missing, mut next) = (vec![None; facts], graph.conjunction_sizes(), 0);
    reached.iter().for_each(|&fact| supporters[fact as usize] = Some(NONE));
    while let Some(&node) = reached.get(next) {
        next += 1;
        for edge in graph.edges.range(node) {
            let (target, operator) = cuts.links[edge];
            if cuts.weights[operator as usize] == 0 && supporters[target as usize].is_none() {
                supporters[target as usize] = Some(edge as u32);
                reached.push(target);
            }
        }
        for &conjunction in if (node as usize) < facts { &graph.triggers[node] } else { &[] } {
            missing[conjunction as usize] -= 1;
            reached.extend((missing[conjunction as usize] == 0).then_some(facts as u32 + conjunction));
        }
    }
    let (mut open, mut unpaid, mut sum) = (graph.goals.clone(), cuts.full_weights.clone(), 0);
    while let Some(fact) = open.pop() {
        if let Some(edge) = supporters[fact as usize].take().filter(|&edge| edge != NONE) {
            sum += u64::from(std::mem::take(&mut unpaid[cuts.links[edge as usize].1 as usize]));
            open.extend(graph.needs(edge));
        }
    }
    Ok(sum)
}
