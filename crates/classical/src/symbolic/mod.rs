//! Bidirectional uniform-cost search over binary decision diagrams (Torralba et al., 2017). The direction whose next
//! layer looks cheaper goes on. Whatever one direction reaches is compared with all that the other has closed, so the
//! best meeting is optimal once the two radii add up to its cost.

mod apply;
mod encoding;
mod frontier;
mod order;
mod transitions;

use oxidd::BooleanFunction;
use planward_base::{Budget, Stop};
use planward_ground::{FactId, Forward, OperatorId, Task};
use planward_heuristics::Pairs;
use planward_search::{Best, Cost, Report, Solver, Space, Statistics};

use crate::Analysis;
use apply::and;
use encoding::{Bdd, Encoding};
use frontier::Frontier;
use transitions::{Relation, Relations};

pub use encoding::MAX_BITS;

/// Whether the states of `task` are small enough for symbolic search.
pub fn suits_symbolic(task: &Task) -> bool {
    encoding::bits_of(task) <= MAX_BITS
}

struct Symbolic<'a> {
    whole: &'a Analysis,
    pairs: Option<&'a Pairs>,
    relations: Relations,
    /// Forward, then backward.
    frontiers: [Frontier; 2],
    /// The cost of the best plan known, here or elsewhere.
    bound: Cost,
    lower_bound: Cost,
    encoding: Encoding<'a>,
}

/// Symbolic search on a task that [`suits_symbolic`].
pub fn symbolic<'a>(whole: &'a Analysis, budget: &mut Budget) -> Result<Box<dyn Solver + 'a>, Stop> {
    let Some(part) = whole.reduce(budget)? else { return Ok(planward_search::proved_unsolvable()) };
    let (task, pairs) = (&part.task, part.pairs(budget)?);
    let encoding = Encoding::new(task, budget)?;
    let relations = Relations::new(&encoding);
    let goal = transitions::goal(&encoding, pairs, budget)?;
    let frontiers = [
        Frontier::new(true, encoding.single(&task.initial, budget)?, encoding.none.clone()),
        Frontier::new(false, goal, encoding.none.clone()),
    ];
    Ok(Box::new(Symbolic { whole, pairs, relations, frontiers, bound: Cost::MAX, lower_bound: 0, encoding }))
}

impl Symbolic<'_> {
    /// A plan through one of the `states` that this `side` reaches at `cost`, if it beats the bound.
    fn meet(
        &mut self,
        side: usize,
        cost: Cost,
        states: &Bdd,
        budget: &mut Budget,
    ) -> Result<Option<Vec<OperatorId>>, Stop> {
        let other = &self.frontiers[1 - side];
        let common = and(states, &other.closed, budget)?;
        for layer in other.layers.iter().filter(|_| common.satisfiable()) {
            let total = cost.saturating_add(layer.cost);
            if total >= self.bound && self.bound != Cost::MAX {
                break;
            }
            if let Some(state) = self.encoding.pick(&and(&common, &layer.states, budget)?) {
                let costs = if side == 0 { [cost, layer.cost] } else { [layer.cost, cost] };
                let mut plan = self.trace(&self.frontiers[0], state.clone(), costs[0], budget)?;
                plan.reverse();
                plan.extend(self.trace(&self.frontiers[1], state, costs[1], budget)?);
                self.bound = total;
                return Ok(Some(plan));
            }
        }
        Ok(None)
    }

    /// The operators between `state`, which `frontier` reaches at `cost`, and that frontier's start.
    fn trace(
        &self,
        frontier: &Frontier,
        mut state: Vec<FactId>,
        mut cost: Cost,
        budget: &mut Budget,
    ) -> Result<Vec<OperatorId>, Stop> {
        let (encoding, task, layers) = (&self.encoding, self.encoding.task, &frontier.layers);
        let mut space = Forward::new(task);
        let (mut steps, mut before) = (Vec::new(), layers.len());
        'path: loop {
            let single = encoding.single(&state, budget)?;
            if and(&single, &layers[0].states, budget)?.satisfiable() {
                return Ok(steps);
            }
            let mut candidates = Vec::new();
            if frontier.is_forward {
                let may_give = |&operator: &OperatorId| {
                    !task.conditional_effects[operator].is_empty()
                        || task.effects[operator].iter().all(|&fact| state[task.variable_of[fact]] == fact)
                };
                candidates.extend(task.operators().filter(may_give));
            } else {
                let packed = space.pack(&state);
                space.steps(&packed, &mut candidates, budget)?;
            }
            for operator in candidates {
                let Some(rest) = cost.checked_sub(task.costs[operator]) else { continue };
                let neighbours =
                    Relation::of(encoding, operator, budget)?.image(&single, !frontier.is_forward, budget)?;
                // Each step goes to an earlier layer, so free steps cannot go round in circles.
                let first = layers.partition_point(|layer| layer.cost < rest);
                for (index, layer) in layers[..before]
                    .iter()
                    .enumerate()
                    .skip(first)
                    .take_while(|(_, layer)| layer.cost == rest || cost == Cost::MAX)
                {
                    let is_progress = rest < cost || !and(&single, &layer.states, budget)?.satisfiable();
                    if !is_progress {
                        break;
                    }
                    if let Some(next) = encoding.pick(&and(&neighbours, &layer.states, budget)?) {
                        (state, cost, before) = (next, layer.cost, index);
                        steps.push(operator);
                        continue 'path;
                    }
                }
            }
            unreachable!("a reached state has a neighbour in an earlier layer");
        }
    }
}

impl Solver for Symbolic<'_> {
    fn run(&mut self, ticks: u64, best: Option<&Best>, budget: &mut Budget) -> Result<Report, Stop> {
        self.bound = self.bound.min(best.map_or(Cost::MAX, |best| best.cost));
        let pause = budget.spent() + ticks;
        while budget.spent() < pause {
            budget.tick(300)?;
            self.encoding.collect_garbage(budget)?;
            if self.relations.advance(&self.encoding, self.pairs, budget)? {
                continue;
            }
            let [forward, backward] = &self.frontiers;
            let [ahead, behind] =
                [forward, backward].map(|frontier| frontier.radius(self.relations.built.len()));
            // Nothing is proved until each side has closed its start, for the other to be compared with.
            let side = match (forward.layers.is_empty(), backward.layers.is_empty()) {
                (true, _) => 0,
                (_, true) if behind.is_some() => 1,
                _ => {
                    let radius = ahead.zip(behind).map(|(ahead, behind)| ahead.saturating_add(behind));
                    let Some(radius) =
                        radius.filter(|&radius| radius < self.bound || self.bound == Cost::MAX)
                    else {
                        return Ok(Report::Exhausted);
                    };
                    self.lower_bound = radius;
                    usize::from(backward.forecast() < forward.forecast())
                }
            };
            budget.report([("cost at least", self.lower_bound), ("", 0)]);
            if let Some((cost, states)) =
                self.frontiers[side].step(&self.relations.built, self.bound, budget)?
                && let Some(plan) = self.meet(side, cost, &states, budget)?
            {
                return self.whole.report(self.encoding.task, plan, budget);
            }
        }
        Ok(Report::Paused)
    }

    fn lower_bound(&self) -> Cost {
        self.lower_bound
    }

    fn statistics(&self) -> Statistics {
        Statistics {
            expanded: self.frontiers.iter().map(|frontier| frontier.layers.len() as u64).sum(),
            ..Statistics::default()
        }
    }
}
