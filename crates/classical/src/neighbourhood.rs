//! Plan neighbourhood graph search (Nakhost and Müller, 2010): expand the states around the best plan breadth
//! first, take the cheapest path through them, and double the neighbourhood whenever that finds nothing.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use planward_base::{Budget, Jagged, Stop};
use planward_ground::Forward;
use planward_search::{Best, Cost, Report, Solver, Space, StateId, StateStore, Statistics, Step, shorten};

/// The neighbourhood stops growing at about this many words.
const MAX_WORDS: usize = 1 << 25;

pub struct Neighbourhood<'a> {
    space: Forward<'a>,
    /// The cost of the plan that the states lie around.
    centre: Option<Cost>,
    states: StateStore,
    /// The edges of the expanded states, which are the first ones.
    edges: Jagged<(StateId, Step)>,
    /// The number of expanded states at which to look for a path.
    size: usize,
    statistics: Statistics,
}

impl<'a> Neighbourhood<'a> {
    pub fn new(space: Forward<'a>) -> Self {
        Self {
            states: StateStore::new(space.width()),
            space,
            centre: None,
            edges: Jagged::default(),
            size: 0,
            statistics: Statistics::default(),
        }
    }

    fn centre_on(&mut self, best: &Best, budget: &mut Budget) -> Result<(), Stop> {
        let mut state = self.space.initial_state();
        (self.centre, self.states, self.edges) =
            (Some(best.cost), StateStore::new(state.len()), Jagged::default());
        self.states.insert(&state, budget)?;
        for &step in &best.plan {
            self.space.apply(&mut state, step, budget)?;
            self.states.insert(&state, budget)?;
        }
        self.size = self.states.len().max(self.size / 4);
        Ok(())
    }

    fn expand_next(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let parent = self.states.get(StateId::new(self.edges.len())).to_vec();
        let (mut steps, mut state) = (Vec::new(), parent.clone());
        self.space.steps(&parent, &mut steps, budget)?;
        let mut edges = Vec::with_capacity(steps.len());
        for step in steps {
            budget.tick(20 + state.len())?;
            state.copy_from_slice(&parent);
            self.space.apply(&mut state, step, budget)?;
            edges.push((self.states.insert(&state, budget)?.0, step));
        }
        self.statistics.expanded += 1;
        self.statistics.generated += edges.len() as u64;
        self.edges.push(edges);
        Ok(())
    }

    /// The cheapest path to a goal, if it costs less than `bound`.
    fn cheapest(&mut self, bound: Cost, budget: &mut Budget) -> Result<Option<Vec<Step>>, Stop> {
        let mut best = vec![(bound, StateId(0), Step(0)); self.states.len()];
        let mut open = BinaryHeap::from([Reverse((0, StateId(0)))]);
        best[0].0 = 0;
        while let Some(Reverse((cost, id))) = open.pop().filter(|_| bound > 0) {
            budget.tick(30)?;
            if cost > best[id].0 {
                continue;
            }
            if self.space.is_goal(self.states.get(id), budget)? {
                let states =
                    std::iter::successors(Some(id), |&id| Some(best[id].1)).take_while(|id| id.0 != 0);
                let mut plan: Vec<_> = states.map(|id| best[id].2).collect();
                plan.reverse();
                return Ok(Some(plan));
            }
            for &(next, step) in if id.index() < self.edges.len() { &self.edges[id] } else { &[] } {
                budget.tick(5)?;
                let cost = cost.saturating_add(self.space.cost(step));
                if cost < best[next].0 {
                    best[next] = (cost, id, step);
                    if next.index() < self.edges.len() || self.space.is_goal(self.states.get(next), budget)? {
                        open.push(Reverse((cost, next)));
                    }
                }
            }
        }
        Ok(None)
    }
}

impl Solver for Neighbourhood<'_> {
    fn run(&mut self, ticks: u64, best: Option<&Best>, budget: &mut Budget) -> Result<Report, Stop> {
        let Some(best) = best else { return Ok(Report::GaveUp) };
        let pause = budget.spent() + ticks;
        if self.centre != Some(best.cost) {
            self.centre_on(best, budget)?;
        }
        while budget.spent() < pause {
            let is_whole = self.edges.len() == self.states.len();
            let is_full = self.states.len() * (3 + self.space.width()) + self.edges.items().len() > MAX_WORDS;
            if self.edges.len() < self.size && !is_whole && !is_full {
                self.expand_next(budget)?;
            } else if let Some(plan) = self.cheapest(best.cost, budget)? {
                return Ok(Report::Plan(shorten(&mut self.space, plan, budget)?));
            } else if is_whole || is_full {
                return Ok(if is_whole && !self.space.task.numbers.has_overflowed() {
                    Report::Exhausted
                } else {
                    Report::GaveUp
                });
            } else {
                self.size *= 2;
            }
        }
        Ok(Report::Paused)
    }

    fn statistics(&self) -> Statistics {
        self.statistics
    }
}
