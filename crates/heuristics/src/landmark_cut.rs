//! LM-cut (Helmert and Domshlak, 2009), which is admissible.
//!
//! A cut is every operator that enters the goal zone from outside. Leaving out the test that it is reachable
//! without the zone keeps it a landmark and saves a pass over the task for each cut (Lauer and Fickert, 2020).
//! An operator is paid for once, however many of its conditional effects a relaxed plan uses.

use planward_base::{Budget, Jagged, Stop};
use planward_ground::{FactId, Forward, Task};
use planward_search::{Advice, Cost, Heuristic, Visit};

use crate::exploration::UNREACHED;
use crate::relaxation::{NONE, Relaxation};
use crate::{MonotoneQueue, Weights};

/// The weight of an operator that may not be used.
pub(crate) const FORBIDDEN: u32 = 1 << 31;
/// h-max stops growing here, so that sums cannot overflow.
const CEILING: u32 = 1 << 30;

/// The LM-cut heuristic.
pub struct LandmarkCut {
    pub(crate) graph: Relaxation,
    /// For each edge its target and operator. Axioms share one more operator, which is free.
    pub(crate) links: Vec<(u32, u32)>,
    /// For each fact node and for each operator: the source, and the operator or the target, of its edges.
    into: Jagged<(u32, u32)>,
    edges_of: Jagged<(u32, u32)>,
    pub(crate) full_weights: Vec<u32>,
    pub(crate) weights: Vec<u32>,
    /// For each node, its h-max value and its dearest member.
    costs: Vec<u32>,
    choices: Vec<u32>,
    sizes: Vec<u8>,
    missing: Vec<u8>,
    queue: MonotoneQueue,
    in_zone: Vec<bool>,
    zone: Vec<u32>,
    entries: Vec<(u32, u32)>,
    in_cut: Vec<bool>,
    cut: Vec<u32>,
    /// The smallest cut of the last evaluation.
    pub(crate) smallest_cut: Vec<u32>,
}

impl LandmarkCut {
    /// The heuristic for `task`.
    pub fn new(task: &Task, budget: &mut Budget) -> Result<Self, Stop> {
        let graph = Relaxation::with_all_edges(task, Weights::real(task), budget)?;
        let (free, facts, nodes) = (task.operator_count() as u32, graph.facts(), graph.members.len());
        let edges = graph
            .origins
            .iter()
            .zip(graph.edges.items())
            .map(|(&(source, operator), edge)| (source, operator.min(free), edge.target));
        let full_weights: Vec<_> =
            task.operators().map(|operator| graph.weights.of(task, operator)).chain([0]).collect();
        Ok(Self {
            links: edges.clone().map(|(_, operator, target)| (target, operator)).collect(),
            into: Jagged::group(
                facts,
                edges.clone().map(|(source, operator, target)| (target as usize, (source, operator))),
            ),
            edges_of: Jagged::group(
                full_weights.len(),
                edges.map(|(source, operator, target)| (operator as usize, (source, target))),
            ),
            weights: full_weights.clone(),
            in_cut: vec![false; full_weights.len()],
            full_weights,
            costs: vec![UNREACHED; nodes],
            choices: (0..nodes as u32).collect(),
            sizes: graph.conjunction_sizes(),
            missing: graph.conjunction_sizes(),
            queue: MonotoneQueue::default(),
            in_zone: vec![false; facts],
            zone: Vec::new(),
            entries: Vec::new(),
            cut: Vec::new(),
            smallest_cut: Vec::new(),
            graph,
        })
    }

    #[inline]
    fn lower(&mut self, target: u32, cost: u32, weight: u32) {
        let cost = CEILING.min(cost + weight);
        if cost < self.costs[target as usize] && weight != FORBIDDEN {
            self.costs[target as usize] = cost;
            self.queue.push(cost, target);
        }
    }

    #[inline]
    fn fire(&mut self, node: usize, cost: u32) -> usize {
        let range = self.graph.edges.range(node);
        for edge in range.clone() {
            let (target, operator) = self.links[edge];
            self.lower(target, cost, self.weights[operator as usize]);
        }
        2 + range.len()
    }

    /// Empties the queue. The `FIRST` time conjunctions are counted down; later their costs only fall.
    fn propagate<const FIRST: bool>(&mut self) -> usize {
        let (facts, mut work) = (self.graph.facts(), 0);
        while let Some((cost, fact)) = self.queue.pop() {
            if self.costs[fact as usize] < cost {
                continue;
            }
            let triggers = self.graph.triggers.range(fact);
            work += 3 + self.fire(fact as usize, cost) + triggers.len() / 2;
            for trigger in triggers {
                let conjunction = self.graph.triggers.items()[trigger] as usize;
                let node = facts + conjunction;
                if FIRST {
                    self.missing[conjunction] -= 1;
                    if self.missing[conjunction] == 0 {
                        (self.costs[node], self.choices[node]) = (cost, fact);
                        work += self.fire(node, cost);
                    }
                } else if self.choices[node] == fact
                    && self.costs[node] != UNREACHED
                    && self.costs[node] > cost
                {
                    let dearest = |best: (u32, u32), &member: &u32| {
                        if self.costs[member as usize] > best.0 {
                            (self.costs[member as usize], member)
                        } else {
                            best
                        }
                    };
                    let (cost, choice) = self.graph.members[node].iter().fold((cost, fact), dearest);
                    self.choices[node] = choice;
                    work += 3;
                    if cost < self.costs[node] {
                        self.costs[node] = cost;
                        work += self.fire(node, cost);
                    }
                }
            }
        }
        self.queue.clear();
        work
    }

    /// Fills `cut` with the operators that enter the zone from which `goal` is free.
    fn find_cut(&mut self, goal: u32) -> usize {
        self.zone.push(goal);
        self.in_zone[goal as usize] = true;
        let (mut next, mut work) = (0, 0);
        while let Some(&fact) = self.zone.get(next) {
            next += 1;
            work += 3 + 2 * self.into[fact].len();
            for &(source, operator) in
                self.into[fact].iter().filter(|edge| self.costs[edge.0 as usize] != UNREACHED)
            {
                let choice = self.choices[source as usize];
                match self.weights[operator as usize] {
                    FORBIDDEN => {}
                    0 => self.zone.extend(
                        (!std::mem::replace(&mut self.in_zone[choice as usize], true)).then_some(choice),
                    ),
                    _ => self.entries.push((choice, operator)),
                }
            }
        }
        self.cut.clear();
        for (choice, operator) in self.entries.drain(..) {
            if !self.in_zone[choice as usize] && !std::mem::replace(&mut self.in_cut[operator as usize], true)
            {
                self.cut.push(operator);
            }
        }
        self.zone.drain(..).for_each(|fact| self.in_zone[fact as usize] = false);
        self.cut.iter().for_each(|&operator| self.in_cut[operator as usize] = false);
        work
    }

    /// The sum of the cuts under `self.weights`, which it uses up.
    pub(crate) fn sum(&mut self, state: &[FactId], budget: &mut Budget) -> Result<Option<u64>, Stop> {
        self.costs.fill(UNREACHED);
        self.missing.copy_from_slice(&self.sizes);
        self.smallest_cut.clear();
        for node in state
            .iter()
            .map(|&fact| self.graph.node_of[fact])
            .filter(|&node| node != NONE)
            .chain([self.graph.truth])
        {
            self.costs[node as usize] = 0;
            self.queue.push(0, node);
        }
        budget.tick(self.propagate::<true>() + self.costs.len() / 4)?;
        let mut sum = 0;
        while let Some(&goal) = self.graph.goals.iter().max_by_key(|&&goal| self.costs[goal as usize]) {
            match self.costs[goal as usize] {
                0 => break,
                UNREACHED => return Ok(None),
                _ => {}
            }
            let work = self.find_cut(goal) + self.graph.goals.len() + 6 * self.cut.len();
            let least = self
                .cut
                .iter()
                .map(|&operator| self.weights[operator as usize])
                .min()
                .expect("a reached goal has a cut");
            sum += u64::from(least);
            if self.smallest_cut.is_empty() || self.cut.len() < self.smallest_cut.len() {
                self.smallest_cut.clone_from(&self.cut);
            }
            for index in 0..self.cut.len() {
                let operator = self.cut[index];
                self.weights[operator as usize] -= least;
                for edge in self.edges_of.range(operator) {
                    let (source, target) = self.edges_of.items()[edge];
                    if self.costs[source as usize] != UNREACHED {
                        self.lower(target, self.costs[source as usize], self.weights[operator as usize]);
                    }
                }
            }
            budget.tick(work + self.propagate::<false>())?;
        }
        Ok(Some(sum))
    }
}

impl Heuristic<Forward<'_>> for LandmarkCut {
    fn evaluate(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        self.weights.copy_from_slice(&self.full_weights);
        Ok(self.sum(space.facts(visit.state), budget)?.map(|sum| self.graph.weights.cost(sum)))
    }
}
