//! One direction of uniform-cost search over sets of states, a few operations on diagrams at a time.

use std::collections::BTreeMap;

use oxidd::BooleanFunction;
use planward_base::{Budget, Stop};
use planward_search::Cost;

use super::apply::{minus, or};
use super::encoding::Bdd;
use super::transitions::Relation;

/// The ticks that a step may take at first. One that needs more is tried again later with twice as many.
const FIRST_ALLOWANCE: u64 = 10_000_000;

/// States that are first reached at this cost, after equally many free steps.
pub struct Layer {
    pub cost: Cost,
    pub states: Bdd,
}

pub struct Frontier {
    pub is_forward: bool,
    /// Generated states by cost, in parts, perhaps with closed ones among them.
    open: BTreeMap<Cost, Vec<Bdd>>,
    /// In order of closing.
    pub layers: Vec<Layer>,
    pub closed: Bdd,
    /// The relations that the last layer has been through.
    applied: usize,
    /// The ticks of the layer before, and of the current one so far.
    efforts: [u64; 2],
    allowance: u64,
}

impl Frontier {
    pub fn new(is_forward: bool, start: Bdd, none: Bdd) -> Self {
        Self {
            is_forward,
            open: BTreeMap::from([(0, vec![start])]),
            layers: Vec::new(),
            closed: none,
            applied: usize::MAX,
            efforts: [0; 2],
            allowance: FIRST_ALLOWANCE,
        }
    }

    /// Every state that is cheaper to reach than this has been expanded. `None` once all have.
    pub fn radius(&self, relations: usize) -> Option<Cost> {
        if self.applied < relations {
            self.layers.last().map(|layer| layer.cost)
        } else {
            self.open.keys().next().copied()
        }
    }

    /// The ticks that the current layer is expected to take.
    pub fn forecast(&self) -> u64 {
        self.efforts[0].max(self.efforts[1])
    }

    /// Tries one step. Returns states that it has reached and the cost, to be compared with the other direction.
    pub fn step(
        &mut self,
        relations: &[(Cost, Relation)],
        bound: Cost,
        budget: &mut Budget,
    ) -> Result<Option<(Cost, Bdd)>, Stop> {
        let (start, layers) = (budget.spent(), self.layers.len());
        let reached = budget.within(self.allowance, |budget| match relations.get(self.applied) {
            Some((cost, relation)) => self.expand(*cost, relation, bound, budget),
            None => self.close_next(budget),
        })?;
        self.allowance *= if reached.is_none() { 2 } else { 1 };
        self.efforts[1] += budget.spent() - start;
        if self.layers.len() > layers {
            self.efforts = [self.efforts[1], 0];
            self.allowance = self.allowance.max(2 * self.efforts[0]);
        }
        Ok(reached.flatten())
    }

    // Both kinds of step change nothing until their last operation has finished.

    fn expand(
        &mut self,
        cost: Cost,
        relation: &Relation,
        bound: Cost,
        budget: &mut Budget,
    ) -> Result<Option<(Cost, Bdd)>, Stop> {
        let layer = &self.layers[self.layers.len() - 1];
        let cost = layer.cost.saturating_add(cost);
        let image = (cost < bound || bound == Cost::MAX)
            .then(|| relation.image(&layer.states, self.is_forward, budget))
            .transpose()?;
        self.applied += 1;
        Ok(image
            .filter(Bdd::satisfiable)
            .inspect(|image| self.open.entry(cost).or_default().push(image.clone()))
            .map(|image| (cost, image)))
    }

    fn close_next(&mut self, budget: &mut Budget) -> Result<Option<(Cost, Bdd)>, Stop> {
        let Some(mut cheapest) = self.open.first_entry() else { return Ok(None) };
        let parts = cheapest.get_mut();
        if let [.., left, right] = &parts[..] {
            let union = or(left, right, budget)?;
            parts.truncate(parts.len() - 2);
            parts.insert(0, union);
            return Ok(None);
        }
        let states = minus(&parts[0], &self.closed, budget)?;
        self.closed = or(&self.closed, &states, budget)?;
        let (cost, _) = cheapest.remove_entry();
        if !states.satisfiable() {
            return Ok(None);
        }
        self.layers.push(Layer { cost, states: states.clone() });
        self.applied = 0;
        Ok(Some((cost, states)))
    }
}
