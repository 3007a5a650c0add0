//! The cost of each fact in the delete relaxation, by generalised Dijkstra (Bonet and Geffner, 2001).

use planward_base::{Budget, Stop};
use planward_ground::FactId;

use crate::monotone_queue::MonotoneQueue;
use crate::relaxation::{NONE, Relaxation};

/// The cost of a fact that has not been reached.
pub const UNREACHED: u32 = u32::MAX;

/// Costs stop growing here, so that sums cannot overflow.
const CEILING: u32 = 1 << 30;

pub struct Exploration<'a> {
    pub graph: &'a Relaxation,
    /// For each fact node, its cost. Those dearer than every goal may be too high.
    pub costs: Vec<u32>,
    /// For each reached fact node that is not in the state, the edge that gave it its cost.
    pub supporters: Vec<u32>,
    /// For each conjunction, its size, and how many members are missing.
    sizes: Vec<u8>,
    missing: Vec<u8>,
    is_goal: Vec<bool>,
    ready: Vec<u32>,
    queue: MonotoneQueue,
}

impl<'a> Exploration<'a> {
    pub fn new(graph: &'a Relaxation) -> Self {
        let sizes: Vec<_> =
            graph.members.iter().skip(graph.facts()).map(|members| members.len() as u8).collect();
        let mut is_goal = vec![false; graph.facts()];
        graph.goals.iter().for_each(|&goal| is_goal[goal as usize] = true);
        Self {
            graph,
            costs: vec![UNREACHED; graph.facts()],
            supporters: vec![NONE; graph.facts()],
            missing: sizes.clone(),
            sizes,
            is_goal,
            ready: vec![0; graph.triggers.iter().map(<[u32]>::len).max().unwrap_or(0) + 1],
            queue: MonotoneQueue::default(),
        }
    }

    /// Explores from `state` until all goals have their cost, and says whether they all have one. A conjunction
    /// costs the sum of its members if `ADD`, else their maximum.
    pub fn run<const ADD: bool>(&mut self, state: &[FactId], budget: &mut Budget) -> Result<bool, Stop> {
        let Self { graph, costs, supporters, missing, queue, ready, .. } = self;
        let (costs, supporters, missing, ready) =
            (&mut costs[..], &mut supporters[..], &mut missing[..], &mut ready[..]);
        costs.fill(UNREACHED);
        missing.copy_from_slice(&self.sizes);
        queue.clear();
        for node in
            state.iter().map(|&fact| graph.node_of[fact]).filter(|&node| node != NONE).chain([graph.truth])
        {
            (costs[node as usize], supporters[node as usize]) = (0, NONE);
            queue.push(0, node);
        }
        budget.tick(2 * state.len() + costs.len() / 8 + missing.len() / 32)?;
        let mut goals = graph.goals.len();
        while goals > 0 {
            let Some((cost, fact)) = queue.pop() else { return Ok(false) };
            let fact = fact as usize;
            if costs[fact] < cost {
                continue;
            }
            goals -= usize::from(self.is_goal[fact]);
            // Whether a counter reaches zero cannot be predicted, so collect those that do without branching.
            let triggers = &graph.triggers[fact];
            let mut count = 0;
            for &conjunction in triggers {
                let missing = &mut missing[conjunction as usize];
                *missing -= 1;
                ready[count] = conjunction;
                count += usize::from(*missing == 0);
            }
            let mut work = 5 + triggers.len() / 2;
            let mut fire = |node: usize, cost: u32, costs: &mut [u32]| {
                let range = graph.edges.range(node);
                work += 2 + range.len() / 2;
                for (index, edge) in range.clone().zip(&graph.edges.items()[range]) {
                    let cost = CEILING.min(cost + edge.weight);
                    if cost < costs[edge.target as usize] {
                        (costs[edge.target as usize], supporters[edge.target as usize]) =
                            (cost, index as u32);
                        queue.push(cost, edge.target);
                    }
                }
            };
            fire(fact, cost, costs);
            for &conjunction in &ready[..count] {
                let node = costs.len() + conjunction as usize;
                let sum = || {
                    graph.members[node].iter().map(|&member| u64::from(costs[member as usize])).sum::<u64>()
                };
                fire(node, if ADD { sum().min(CEILING.into()) as u32 } else { cost }, costs);
            }
            budget.tick(work)?;
        }
        Ok(true)
    }

    /// The costs of the goals.
    pub fn goal_costs(&self) -> impl Iterator<Item = u64> {
        self.graph.goals.iter().map(|&goal| self.costs[goal as usize].into())
    }
}
