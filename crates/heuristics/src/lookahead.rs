//! Follows a relaxed plan in the real task, as far as it goes (Vidal, 2004).
//!
//! Steps that destroy nothing that the rest of the plan needs go first. A relaxed plan uses one resource for everything,
//! so a step that waits for it may then take an idle one. When none is left, one step is forced: one that lets another
//! follow, if need be after a stand-in has supplied its one missing fact. Every round finishes a step of the plan, so
//! the walk ends. A step that stands for a numeric change is repeated while that brings its comparison nearer.

use planward_base::{Budget, Stop};
use planward_ground::{Forward, Help, OperatorId};
use planward_search::{Space, Visit, Word};

use crate::exploration::Exploration;
use crate::relaxation::{NONE, Relaxation};

/// The most steps in one walk.
const MAX_STEPS: usize = 100_000;
/// The most applications of a stand-in that supplies a comparison.
const MAX_REFILLS: usize = 64;

/// What a walk works with.
pub struct Walk<'a, 'b> {
    pub space: &'a mut Forward<'b>,
    pub graph: &'a Relaxation,
    /// For each node of a change: the applications that are left, and the help that they serve.
    pub wanted: &'a mut [(u32, u32)],
    pub steps: &'a mut Vec<OperatorId>,
    pub budget: &'a mut Budget,
}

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
    /// For each fact node, an edge of the plan that needs it, unless that is known to have no variant without it.
    consumers: Vec<u32>,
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
            consumers: vec![NONE; graph.facts()],
            last: u64::MAX,
            work: 0,
        }
    }

    pub fn advise(
        &mut self,
        walk: &mut Walk,
        visit: &Visit,
        value: u64,
        exploration: &Exploration,
        plan: &[u32],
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
        for &edge in plan {
            graph.needs(edge).iter().for_each(|&need| self.consumers[need as usize] = edge);
        }
        self.work = 20 * plan.len() + self.demand.len() / 8;
        loop {
            walk.budget.tick(std::mem::take(&mut self.work))?;
            if walk.steps.len() >= MAX_STEPS
                || !(self.take_harmless(walk)? || self.reroute(walk)? || self.force(walk)?)
            {
                break;
            }
        }
        if walk.steps.len() < 2 {
            walk.steps.clear();
        }
        Ok(())
    }

    /// Applies the operator of a change as often as it is wanted and useful. Says whether that is all of it.
    fn repeat(&mut self, walk: &mut Walk, change: u32, operator: OperatorId) -> Result<bool, Stop> {
        let (task, Walk { space, wanted, steps, budget, .. }) = (walk.space.task, walk);
        let (left, help) = &mut wanted[change as usize];
        let help = task.numbers.influence.helps.get(*help as usize);
        while *left > 0 && help.is_none_or(|help| !space.packing.holds(&self.state, help.fact)) {
            if !space.is_applicable(&self.state, operator) || steps.len() >= MAX_STEPS {
                return Ok(false);
            }
            self.trial.clone_from(&self.state);
            space.apply(&mut self.trial, operator, budget)?;
            budget.tick(30)?;
            let level = |help: &Help, state| task.numbers.level(help.quantity, space.values(state));
            if help.is_some_and(|help| {
                !space.packing.holds(&self.trial, help.fact)
                    && level(help, &self.trial) <= level(help, &self.state)
            }) {
                return Ok(false);
            }
            std::mem::swap(&mut self.state, &mut self.trial);
            steps.push(operator);
            *left -= 1;
        }
        Ok(true)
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

    fn take_harmless(&mut self, walk: &mut Walk) -> Result<bool, Stop> {
        let (graph, taken) = (walk.graph, walk.steps.len());
        let (before, mut kept) = (self.pending.len(), 0);
        self.work += 5 * before;
        for index in 0..before {
            let (edge, space) = (self.pending[index], &mut *walk.space);
            let (needs, target) = (graph.needs(edge), graph.target(edge));
            let mut is_done = self.demand[target as usize] == 0 || self.holds(space, graph, target);
            if let Some(operator) = graph.operator(edge).filter(|_| !is_done)
                && needs.iter().all(|&need| self.holds(space, graph, need))
                && self
                    .destroyed(space, graph, operator)
                    .all(|lost| self.demand[lost as usize] <= u32::from(needs.contains(&lost)))
                && space.is_applicable(&self.state, operator)
            {
                if graph.is_change(target) {
                    is_done = self.repeat(walk, target, operator)?;
                } else {
                    space.apply(&mut self.state, operator, walk.budget)?;
                    walk.steps.push(operator);
                    is_done = true;
                }
            }
            if is_done {
                needs.iter().for_each(|&need| self.demand[need as usize] -= 1);
            } else {
                self.pending[kept] = edge;
                kept += 1;
            }
        }
        self.pending.truncate(kept);
        Ok(kept < before || taken < walk.steps.len())
    }

    /// Replaces a step that must wait, and the one step that it serves, by two that do the same if the first of them
    /// is harmless now.
    fn reroute(&mut self, walk: &mut Walk) -> Result<bool, Stop> {
        let graph = walk.graph;
        self.work += 2 * self.pending.len();
        for index in 0..self.pending.len() {
            let edge = self.pending[index];
            let (link, needs) = (graph.target(edge), graph.needs(edge));
            let consumer = self.consumers[link as usize];
            if consumer == NONE
                || self.demand[link as usize] != 1
                || self.is_goal[link as usize]
                || self.lack(walk.space, graph, edge).is_none_or(|lack| lack == NONE)
            {
                continue;
            }
            let Some((operator, variant)) = self.detour(walk.space, graph, edge, consumer) else { continue };
            let Some(place) = self.pending.iter().position(|&other| other == consumer) else { continue };
            walk.space.apply(&mut self.state, operator, walk.budget)?;
            walk.steps.push(operator);
            needs.iter().chain(graph.needs(consumer)).for_each(|&need| self.demand[need as usize] -= 1);
            graph.needs(variant).iter().for_each(|&need| self.demand[need as usize] += 1);
            self.pending[place] = variant;
            self.pending.remove(index);
            return Ok(true);
        }
        Ok(false)
    }

    /// A variant of `consumer` that needs one other fact in place of the target of `edge`, after a harmless operator
    /// that gives that fact now. Neither is dearer than the step that it replaces.
    fn detour(
        &mut self,
        space: &Forward,
        graph: &Relaxation,
        edge: u32,
        consumer: u32,
    ) -> Option<(OperatorId, u32)> {
        let (link, aim, mut has_variant) = (graph.target(edge), graph.target(consumer), false);
        let within = |new: u32, old: u32| {
            let (new, old) = graph.operator(new).zip(graph.operator(old))?;
            (space.task.costs[new] <= space.task.costs[old]).then_some(new)
        };
        let is_numeric = graph.is_change(link) || graph.is_change(aim);
        for &variant in graph.achievers[aim].iter().filter(|_| !is_numeric) {
            self.work += 8;
            let mut new = graph.needs(variant).iter().filter(|need| !graph.needs(consumer).contains(need));
            let (Some(&other), None) = (new.next(), new.next()) else { continue };
            if graph.needs(variant).contains(&link)
                || graph.is_change(other)
                || within(variant, consumer).is_none()
            {
                continue;
            }
            has_variant = true;
            if self.demand[other as usize] > 0 || self.holds(space, graph, other) {
                continue;
            }
            self.work += 5 * graph.achievers[other].len();
            let is_spare =
                |lost: u32| self.demand[lost as usize] <= u32::from(graph.needs(edge).contains(&lost));
            let found = graph.achievers[other]
                .iter()
                .filter(|&&supply| graph.needs(supply).iter().all(|&need| self.holds(space, graph, need)))
                .filter_map(|&supply| within(supply, edge))
                .find(|&operator| {
                    space.is_applicable(&self.state, operator)
                        && self.destroyed(space, graph, operator).all(is_spare)
                });
            if let Some(operator) = found {
                return Some((operator, variant));
            }
        }
        if !has_variant {
            self.consumers[link as usize] = NONE;
        }
        None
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

    /// Operators that make `node` true and keep `keep`: one stand-in, repeated if the node is a comparison.
    fn supply(&mut self, walk: &mut Walk, node: u32, keep: &[u32]) -> Result<Option<Vec<OperatorId>>, Stop> {
        let graph = walk.graph;
        if let Some(operator) = self.stand_in(walk.space, graph, node, keep) {
            return Ok(Some(vec![operator]));
        }
        let Some(fact) = graph.fact_of[node as usize].filter(|_| !graph.change_behind.is_empty()) else {
            return Ok(None);
        };
        for &edge in graph.achievers[node].iter().filter(|&&edge| graph.help(edge).is_some()) {
            let change = graph.change_behind[graph.needs(edge)[0] as usize];
            let Some(operator) = self.stand_in(walk.space, graph, change, keep) else { continue };
            self.trial.clone_from(&self.state);
            for count in 1..=MAX_REFILLS {
                walk.space.apply(&mut self.trial, operator, walk.budget)?;
                if walk.space.packing.holds(&self.trial, fact) {
                    return Ok(Some(vec![operator; count]));
                }
                if !walk.space.is_applicable(&self.trial, operator) {
                    break;
                }
            }
        }
        Ok(None)
    }

    fn force(&mut self, walk: &mut Walk) -> Result<bool, Stop> {
        let graph = walk.graph;
        self.is_awaited.copy_from_slice(&self.is_goal);
        for &edge in &self.pending {
            if let Some(lack) = self.lack(walk.space, graph, edge).filter(|&lack| lack != NONE) {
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
                let space = &*walk.space;
                let help = walk
                    .wanted
                    .get(target as usize)
                    .and_then(|wanted| space.task.numbers.influence.helps.get(wanted.1 as usize));
                if help.and_then(|help| help.gate).is_some_and(|gate| !space.packing.holds(&self.state, gate))
                {
                    continue;
                }
                let choice = match self.lack(space, graph, edge) {
                    Some(NONE) if direct => {
                        Some(own).filter(|&own| space.is_applicable(&self.state, own)).map(|own| vec![own])
                    }
                    _ if direct => self.stand_in(space, graph, target, &[]).map(|other| vec![other]),
                    Some(NONE) | None => None,
                    Some(lack) => self.supply(walk, lack, needs)?.map(|first| [first, vec![own]].concat()),
                };
                let Some(choice) = choice else { continue };
                self.trial.clone_from(&self.state);
                let mut works = true;
                for &operator in &choice {
                    works = works && walk.space.is_applicable(&self.trial, operator);
                    if works {
                        walk.space.apply(&mut self.trial, operator, walk.budget)?;
                    }
                }
                if works {
                    std::mem::swap(&mut self.state, &mut self.trial);
                    walk.steps.extend(&choice);
                    if graph.is_change(target) && walk.wanted[target as usize].0 > 1 {
                        walk.wanted[target as usize].0 -= 1;
                        if !self.repeat(walk, target, choice[choice.len() - 1])? {
                            return Ok(true);
                        }
                    }
                    self.pending.remove(index);
                    needs.iter().for_each(|&need| self.demand[need as usize] -= 1);
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
