//! Follows a relaxed plan in the real task, as far as it goes (Vidal, 2004).
//!
//! Steps that destroy nothing that the rest of the plan needs go first. When none is left, one step is forced: one
//! that lets another follow, if need be after a stand-in has supplied its one missing fact. Every round finishes a
//! step of the plan, so the walk ends.

use planward_base::{Budget, Stop};
use planward_ground::{Forward, OperatorId};
use planward_search::{Space, Visit, Word};

use crate::exploration::Exploration;
use crate::relaxation::{NONE, Relaxation};

pub struct Lookahead {
    state: Vec<Word>,
    trial: Vec<Word>,
    /// The edges of the relaxed plan that are still to be taken, cheapest target first.
    pending: Vec<u32>,
    /// For each fact node, how many pending edges and goals need it.
    demand: Vec<u32>,
    /// For each fact node, whether it is all that a pending edge lacks.
    is_awaited: Vec<bool>,
    is_goal: Vec<bool>,
    /// The value of the state that was evaluated last.
    last: u64,
    work: usize,
}

impl Lookahead {
    pub fn new(graph: &Relaxation) -> Self {
        let mut is_goal = vec![false; graph.facts()];
        graph.goals.iter().for_each(|&goal| is_goal[goal as usize] = true);
        Self {
            state: Vec::new(),
            trial: Vec::new(),
            pending: Vec::new(),
            demand: vec![0; graph.facts()],
            is_awaited: vec![false; graph.facts()],
            is_goal,

            last: u64::MAX,
            work: 0,
        }
    }

    #[allow(clippy::too_many_arguments)]
    pub fn advise(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        value: u64,
        exploration: &Exploration,
        plan: &[u32],
        steps: &mut Vec<OperatorId>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        // A walk that led nowhere better is not followed by another, or plans would wander without end.
        if value >= std::mem::replace(&mut self.last, value) && visit.steps.len() > 1 {
            return Ok(());
        }
        let graph = exploration.graph;
        visit.state.clone_into(&mut self.state);
        plan.clone_into(&mut self.pending);
        self.pending.sort_by_key(|&edge| exploration.cost(graph.target(edge)));
        self.demand.fill(0);
        plan.iter()
            .flat_map(|&edge| graph.needs(edge))
            .chain(&graph.goals)
            .for_each(|&need| self.demand[need as usize] += 1);
        self.work = 20 * plan.len() + self.demand.len() / 8;
        loop {
            budget.tick(std::mem::take(&mut self.work))?;
            if !self.take_harmless(space, graph, steps, budget)?
                && !self.force(space, graph, steps, budget)?
            {
                break;
            }
        }
        if steps.len() < 2 {
            steps.clear();
        }
        Ok(())
    }

    fn holds(&self, space: &Forward, graph: &Relaxation, node: u32) -> bool {
        graph.fact_of[node as usize]
            .map_or(node == graph.truth, |fact| space.packing.holds(&self.state, fact))
    }

    /// The fact nodes that hold and that `operator` would make false.
    fn destroyed(
        &self,
        space: &Forward,
        graph: &Relaxation,
        operator: OperatorId,
    ) -> impl Iterator<Item = u32> {
        let old = |&effect| {
            Some(space.packing.fact(&self.state, space.task.variable_of[effect])).filter(|&old| old != effect)
        };
        space.task.effects[operator]
            .iter()
            .filter_map(old)
            .map(|old| graph.node_of[old])
            .filter(|&node| node != NONE)
    }

    fn take_harmless(
        &mut self,
        space: &mut Forward,
        graph: &Relaxation,
        steps: &mut Vec<OperatorId>,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let (before, mut kept) = (self.pending.len(), 0);
        self.work += 5 * before;
        for index in 0..before {
            let edge = self.pending[index];
            let (needs, target) = (graph.needs(edge), graph.target(edge));
            let mut is_done = self.demand[target as usize] == 0 || self.holds(space, graph, target);
            if let Some(operator) = graph.operator(edge).filter(|_| !is_done)
                && needs.iter().all(|&need| self.holds(space, graph, need))
                && self
                    .destroyed(space, graph, operator)
                    .all(|lost| self.demand[lost as usize] <= u32::from(needs.contains(&lost)))
                && space.is_applicable(&self.state, operator)
            {
                space.apply(&mut self.state, operator, budget)?;
                steps.push(operator);
                is_done = true;
            }
            if is_done {
                needs.iter().for_each(|&need| self.demand[need as usize] -= 1);
            } else {
                self.pending[kept] = edge;
                kept += 1;
            }
        }
        self.pending.truncate(kept);
        Ok(kept < before)
    }

    /// The one fact that an edge lacks, or [`NONE`] if it lacks none. `None` if it lacks several.
    fn lack(&self, space: &Forward, graph: &Relaxation, edge: u32) -> Option<u32> {
        let mut missing = graph.needs(edge).iter().copied().filter(|&need| !self.holds(space, graph, need));
        Some(missing.next().unwrap_or(NONE)).filter(|_| missing.next().is_none())
    }

    /// The cheapest applicable operator that achieves `node`, among those that destroy least.
    fn stand_in(
        &mut self,
        space: &Forward,
        graph: &Relaxation,
        node: u32,
        keep: &[u32],
    ) -> Option<OperatorId> {
        self.work += 5 * graph.achievers[node].len();
        let ready = graph.achievers[node]
            .iter()
            .filter(|&&edge| graph.needs(edge).iter().all(|&need| self.holds(space, graph, need)));
        let operators = ready
            .filter_map(|&edge| graph.operator(edge))
            .filter(|&operator| space.is_applicable(&self.state, operator));
        let allowed = operators.filter(|&operator| {
            self.destroyed(space, graph, operator)
                .all(|lost| !keep.contains(&lost) && !self.is_goal[lost as usize])
        });
        allowed.min_by_key(|&operator| {
            (
                self.destroyed(space, graph, operator).filter(|&lost| self.demand[lost as usize] > 0).count(),
                space.task.costs[operator],
            )
        })
    }

    fn force(
        &mut self,
        space: &mut Forward,
        graph: &Relaxation,
        steps: &mut Vec<OperatorId>,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        self.is_awaited.copy_from_slice(&self.is_goal);
        for &edge in &self.pending {
            if let Some(lack) = self.lack(space, graph, edge).filter(|&lack| lack != NONE) {
                self.is_awaited[lack as usize] = true;
            }
        }
        self.work += 10 * self.pending.len() + self.is_goal.len() / 32;
        for (careful, direct) in [(true, true), (true, false), (false, true)] {
            for index in 0..self.pending.len() {
                let edge = self.pending[index];
                let (needs, target) = (graph.needs(edge), graph.target(edge));
                let Some(own) = graph.operator(edge).filter(|_| !careful || self.is_awaited[target as usize])
                else {
                    continue;
                };
                let choice = match self.lack(space, graph, edge) {
                    Some(NONE) if direct => {
                        Some(own).filter(|&own| space.is_applicable(&self.state, own)).map(|own| vec![own])
                    }
                    _ if direct => self.stand_in(space, graph, target, &[]).map(|other| vec![other]),
                    Some(NONE) | None => None,
                    Some(lack) => self.stand_in(space, graph, lack, needs).map(|first| vec![first, own]),
                };
                let Some(choice) = choice else { continue };
                self.trial.clone_from(&self.state);
                let mut works = true;
                for &operator in &choice {
                    works = works && space.is_applicable(&self.trial, operator);
                    if works {
                        space.apply(&mut self.trial, operator, budget)?;
                    }
                }
                if works {
                    std::mem::swap(&mut self.state, &mut self.trial);
                    steps.extend(choice);
                    self.pending.remove(index);
                    needs.iter().for_each(|&need| self.demand[need as usize] -= 1);
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
