//! One saturated cost partitioning: each abstraction in turn keeps the costs that it needs and passes on the rest.

use fastrand::Rng;
use planward_base::{Budget, Stop};

use super::abstraction::{Abstraction, DEAD, is_informative};

/// The goal distances of the abstractions that got any, by their index.
pub struct Partitioning(pub Vec<(usize, Vec<u32>)>);

impl Partitioning {
    /// The estimate for a state, given as its abstract state in each abstraction. Dead ends count nothing.
    pub fn estimate(&self, state: &[u32]) -> u64 {
        self.0
            .iter()
            .map(|(index, distances)| distances[state[*index] as usize])
            .filter(|&distance| distance != DEAD)
            .map(u64::from)
            .sum()
    }
}

/// Orders abstractions for a state: first those that give much and take little from the others.
pub struct Orders<'a> {
    abstractions: &'a [Abstraction],
    costs: &'a [u32],
    /// For each abstraction, its distances under the full costs.
    distances: Vec<Vec<u32>>,
    stolen: Vec<f64>,
}

impl<'a> Orders<'a> {
    pub fn new(abstractions: &'a [Abstraction], costs: &'a [u32], budget: &mut Budget) -> Result<Self, Stop> {
        let (mut distances, mut needs) = (Vec::new(), Vec::new());
        let mut surplus: Vec<_> = costs.iter().map(|&cost| i64::from(cost)).collect();
        for abstraction in abstractions {
            let own = abstraction.distances(costs, budget)?;
            let needed: Vec<_> = abstraction
                .saturated(&own, budget)?
                .into_iter()
                .map(|needed| i64::from(needed.max(0)))
                .collect();
            for (operators, needed) in abstraction.labels.iter().zip(&needed) {
                operators.iter().for_each(|&operator| surplus[operator] -= needed);
            }
            distances.push(own);
            needs.push(needed);
        }
        let stolen = abstractions.iter().zip(needs).map(|(abstraction, needed)| {
            let labels = abstraction.labels.iter().zip(needed);
            let stolen = labels
                .flat_map(|(operators, needed)| operators.iter().map(move |&operator| (operator, needed)));
            stolen.map(|(operator, needed)| (-surplus[operator]).clamp(0, needed)).sum::<i64>().max(1) as f64
        });
        Ok(Self { abstractions, costs, distances, stolen: stolen.collect() })
    }

    /// A partitioning for `state`. The order weighs what is stolen by the power `thrift`, and is blurred by `noise`.
    ///
    /// A first round saturates only up to the state's own distance, so that costs are not spent on far states
    /// while this one could use them; a second round gives out what is left (Seipp and Helmert, 2019).
    pub fn partition(
        &self,
        state: &[u32],
        (thrift, noise): (f64, f64),
        random: &mut Rng,
        budget: &mut Budget,
    ) -> Result<Partitioning, Stop> {
        let score = |index: usize| {
            f64::from(self.distances[index][state[index] as usize]) / self.stolen[index].powf(thrift)
                * (1.0 + noise * random.f64())
        };
        let scores: Vec<_> = (0..self.abstractions.len()).map(score).collect();
        let mut order: Vec<_> = (0..scores.len()).collect();
        random.shuffle(&mut order);
        order.sort_by(|&left, &right| scores[right].total_cmp(&scores[left]));
        let (mut costs, mut tables) = (self.costs.to_vec(), vec![Vec::new(); order.len()]);
        for (is_first, index) in
            [true, false].into_iter().flat_map(|is_first| order.iter().map(move |&index| (is_first, index)))
        {
            let abstraction = &self.abstractions[index];
            budget.tick(10 + abstraction.labels.items().len() / 2)?;
            if is_first && scores[index] == 0.0
                || abstraction.labels.items().iter().all(|&operator| costs[operator] == 0)
            {
                continue;
            }
            let mut distances = abstraction.distances(&costs, budget)?;
            let perimeter = if is_first { distances[state[index] as usize] } else { DEAD };
            distances
                .iter_mut()
                .filter(|distance| **distance != DEAD)
                .for_each(|distance| *distance = perimeter.min(*distance));
            if is_informative(&distances) {
                abstraction.consume(&distances, &mut costs, budget)?;
                distances
                    .iter_mut()
                    .zip(&tables[index])
                    .for_each(|(distance, &earlier)| *distance = distance.saturating_add(earlier));
                tables[index] = distances;
            }
        }
        Ok(Partitioning(tables.into_iter().enumerate().filter(|(_, table)| !table.is_empty()).collect()))
    }
}
