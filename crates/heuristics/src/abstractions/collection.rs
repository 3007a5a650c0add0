//! A set of abstractions and cost partitionings that grows as a search goes on (Seipp, 2021).

use fastrand::Rng;
use planward_base::{Budget, Stop};
use planward_ground::{FactId, Task};

use super::abstraction::{Abstraction, is_informative};
use super::cartesian::Refinement;
use super::partitioning::{Orders, Partitioning};
use super::patterns::Patterns;
use super::table::{CostPartitioning, LANES};
use super::view::View;
use crate::Pairs;

/// How orders are varied: the weight of stolen costs, and the noise.
const ORDER_STYLES: [(f64, f64); 4] = [(1.0, 0.0), (1.0, 1.0), (0.5, 0.3), (0.0, 0.3)];

/// A large pattern may have a transition for each so many ticks that growing patterns gets.
const TICKS_PER_TRANSITION: usize = 100;

/// Which abstractions to build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kinds {
    /// Pattern databases.
    pub projections: bool,
    /// Cartesian abstractions.
    pub cartesian: bool,
}

/// The material of a [`CostPartitioning`] heuristic.
pub struct Abstractions<'a> {
    view: View<'a>,
    kinds: Kinds,
    patterns: Patterns,
    /// Facts that are likely landmarks, nearest last.
    landmarks: Vec<FactId>,
    abstractions: Vec<Abstraction>,
    partitionings: Vec<Partitioning>,
    random: Rng,
}

impl<'a> Abstractions<'a> {
    /// An empty set. If `pairs` are given, only states that respect them may be evaluated.
    pub fn new(
        task: &'a Task,
        pairs: Option<&'a Pairs>,
        landmarks: &[FactId],
        kinds: Kinds,
        budget: &mut Budget,
    ) -> Result<Self, Stop> {
        let view = View::new(task, pairs);
        let is_open = |&fact: &FactId| {
            task.initial[view.variable(fact)] != fact && !view.changers[view.variable(fact)].is_empty()
        };
        let (patterns, landmarks) =
            (Patterns::new(&view, budget)?, landmarks.iter().copied().filter(is_open).collect());
        Ok(Self {
            view,
            kinds,
            patterns,
            landmarks,
            abstractions: Vec::new(),
            partitionings: Vec::new(),
            random: Rng::with_seed(0),
        })
    }

    /// Spends about `ticks` on more abstractions, and on the partitionings that serve the unpacked `samples` best.
    pub fn grow(
        &mut self,
        ticks: u64,
        samples: &[Vec<FactId>],
        budget: &mut Budget,
    ) -> Result<CostPartitioning, Stop> {
        let end = budget.spent() + ticks;
        if self.kinds.projections {
            self.add_projections(ticks / 4, ticks / 10, budget)?;
        }
        if self.kinds.cartesian {
            self.add_cartesian(ticks * 3 / 20, budget)?;
        }
        budget.tick(3 * samples.len() * self.abstractions.len())?;
        let abstract_states = |state: &Vec<FactId>| {
            self.abstractions.iter().map(|abstraction| abstraction.lookup.index(state) as u32).collect()
        };
        let samples: Vec<Vec<u32>> = samples.iter().map(abstract_states).collect();
        let rate = |partitioning: Partitioning| {
            (samples.iter().map(|sample| partitioning.estimate(sample)).collect(), partitioning)
        };
        let mut rated: Vec<(Vec<u64>, Partitioning)> = self.partitionings.drain(..).map(rate).collect();
        let orders = Orders::new(&self.abstractions, &self.view.full_costs, budget)?;
        for (round, (sample, &style)) in samples.iter().cycle().zip(ORDER_STYLES.iter().cycle()).enumerate() {
            if round >= 2 && budget.spent() >= end || round >= 8 * samples.len() {
                break;
            }
            let partitioning = orders.partition(sample, style, &mut self.random, budget)?;
            budget.tick(samples.len() * (partitioning.0.len() + rated.len()))?;
            rated.push(rate(partitioning));
            drop_least_useful(&mut rated);
        }
        let typical = rated.iter().flat_map(|(estimates, _)| estimates).copied().max().unwrap_or(0);
        let table = CostPartitioning::new(
            &self.abstractions,
            &rated.iter().map(|pair| &pair.1).collect::<Vec<_>>(),
            typical,
            self.view.weights,
            budget,
        )?;
        self.partitionings = rated.into_iter().map(|pair| pair.1).collect();
        self.forget_unused();
        Ok(table)
    }

    fn add_projections(&mut self, small: u64, large: u64, budget: &mut Budget) -> Result<(), Stop> {
        const PASSES: u64 = 3;
        for _ in 0..PASSES {
            self.patterns.select(&self.view, small / PASSES, &mut self.abstractions, budget)?;
        }
        let end = budget.spent() + large;
        for _ in 0..2 * self.view.goal.len() {
            if budget.spent() < end {
                self.abstractions.extend(self.patterns.grow(
                    &self.view,
                    large as usize / TICKS_PER_TRANSITION,
                    &mut self.random,
                    budget,
                )?);
            }
        }
        Ok(())
    }

    /// One abstraction for each landmark and each goal, refined under the costs that those before have left.
    fn add_cartesian(&mut self, ticks: u64, budget: &mut Budget) -> Result<(), Stop> {
        let (view, end) = (&self.view, budget.spent() + ticks);
        let mut targets: Vec<_> = self
            .landmarks
            .iter()
            .map(|&fact| (fact, true))
            .chain(view.goal.iter().map(|&fact| (fact, false)))
            .collect();
        self.random.shuffle(&mut targets[..self.landmarks.len()]);
        self.random.shuffle(&mut targets[self.landmarks.len()..]);
        let mut costs = view.full_costs.clone();
        for (done, &(fact, is_landmark)) in targets.iter().enumerate() {
            let Some(left) = end.checked_sub(budget.spent()) else { break };
            let refinement = if is_landmark {
                Refinement::of_landmark(view, fact, budget)?
            } else {
                Some(Refinement::of_goal(view, &[fact]))
            };
            let Some(refinement) = refinement else { continue };
            let abstraction = refinement.refine(&costs, left / (targets.len() - done) as u64, budget)?;
            let distances = abstraction.distances(&costs, budget)?;
            if is_informative(&distances) {
                abstraction.consume(&distances, &mut costs, budget)?;
                self.abstractions.push(abstraction);
            }
        }
        if let Some(left) = end.checked_sub(budget.spent()) {
            self.abstractions.push(Refinement::of_goal(view, &view.goal).refine(
                &view.full_costs,
                left,
                budget,
            )?);
        }
        Ok(())
    }

    fn forget_unused(&mut self) {
        let mut is_used = vec![false; self.abstractions.len()];
        self.partitionings
            .iter()
            .flat_map(|partitioning| &partitioning.0)
            .for_each(|table| is_used[table.0] = true);
        let new_index: Vec<_> = is_used
            .iter()
            .scan(0, |count, &is_used| Some(std::mem::replace(count, *count + usize::from(is_used))))
            .collect();
        self.partitionings
            .iter_mut()
            .flat_map(|partitioning| &mut partitioning.0)
            .for_each(|table| table.0 = new_index[table.0]);
        let mut is_used = is_used.into_iter();
        self.abstractions.retain(|_| is_used.next() == Some(true));
    }
}

/// Drops the partitioning that the samples would miss least, if they would not miss it or there are too many.
fn drop_least_useful(rated: &mut Vec<(Vec<u64>, Partitioning)>) {
    let mut losses = vec![0; rated.len()];
    for sample in 0..rated[0].0.len() {
        let (mut best, mut second) = ((0, 0), 0);
        for (index, (estimates, _)) in rated.iter().enumerate() {
            second = second.max(estimates[sample].min(best.0));
            best = best.max((estimates[sample], index));
        }
        losses[best.1] += best.0 - second;
    }
    let least = (0..rated.len()).min_by_key(|&index| (losses[index], rated[index].0.iter().sum::<u64>()));
    if let Some(least) =
        least.filter(|&least| rated.len() > LANES || losses[least] == 0 && rated.len() > LANES / 4)
    {
        rated.remove(least);
    }
}
