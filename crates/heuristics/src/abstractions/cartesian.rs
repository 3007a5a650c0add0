//! Cartesian abstractions by counterexample-guided refinement (Seipp and Helmert, 2018).
//!
//! An abstract state allows a set of values for each variable. Find a cheapest abstract plan, try it in the task,
//! and split the state where it first fails.
//!
//! The target is the goal, one goal fact, or a landmark. For a landmark, only the facts that can come before it are
//! looked at: a state made of those must still reach it, and any other state counts as arrived.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use planward_base::{Budget, Jagged, Stop, bits};
use planward_ground::{FactId, OperatorId, VariableId};

use super::abstraction::{Abstraction, DEAD, LEAF, Lookup, Split};
use super::view::View;

/// Refinement stops at this many transitions and loops.
const MAX_TRANSITIONS: usize = 400_000;

#[derive(Default)]
struct State {
    facts: Vec<u64>,
    incoming: Vec<(OperatorId, u32)>,
    outgoing: Vec<(OperatorId, u32)>,
    loops: Vec<OperatorId>,
    /// A lower bound on its goal distance.
    estimate: u32,
    is_goal: bool,
    /// The split that leads to it, and on which side.
    parent: Option<(usize, usize)>,
}

pub struct Refinement<'a> {
    view: &'a View<'a>,
    goal: Vec<FactId>,
    /// For a landmark: the facts that can come before it, and the landmark.
    before: Option<Vec<u64>>,
    states: Vec<State>,
    splits: Vec<Split>,
    sets: Vec<u64>,
    initial: u32,
    transitions: usize,
}

impl<'a> Refinement<'a> {
    /// The coarsest abstraction for reaching `goal`.
    pub fn of_goal(view: &'a View<'a>, goal: &[FactId]) -> Self {
        let all = vec![u64::MAX; bits::words_for(view.task.fact_count())];
        let root =
            State { facts: all, loops: view.task.operators().collect(), is_goal: true, ..State::default() };
        Self {
            view,
            goal: goal.to_vec(),
            before: None,
            transitions: root.loops.len(),
            states: vec![root],
            splits: Vec::new(),
            sets: Vec::new(),
            initial: 0,
        }
    }

    /// The coarsest abstraction for reaching `fact`, if the goal cannot be reached without it.
    pub fn of_landmark(view: &'a View<'a>, fact: FactId, budget: &mut Budget) -> Result<Option<Self>, Stop> {
        let mut own = Self::of_goal(view, &[fact]);
        let mut before = vec![0; own.states[0].facts.len()];
        view.task.initial.iter().for_each(|fact| _ = bits::insert(&mut before, fact.index()));
        let all_in =
            |facts: &[FactId], set: &[u64]| facts.iter().all(|fact| bits::contains(set, fact.index()));
        let (mut waiting, mut grew) = (std::mem::take(&mut own.states[0].loops), true);
        while std::mem::take(&mut grew) {
            budget.tick(3 * waiting.len())?;
            waiting.retain(|&operator| {
                let applies = all_in(&view.preconditions[operator], &before);
                if applies && !view.effects[operator].contains(&fact) {
                    view.effects[operator]
                        .iter()
                        .for_each(|effect| grew |= bits::insert(&mut before, effect.index()));
                }
                own.states[0].loops.extend(applies.then_some(operator));
                !applies
            });
        }
        if all_in(&view.goal, &before) || !bits::insert(&mut before, fact.index()) {
            return Ok(None);
        }
        own.states[0].facts.clone_from(&before);
        Ok(Some(Self { before: Some(before), ..own }))
    }

    /// An operator that reaches the landmark does nothing else that matters.
    fn effects(&self, operator: OperatorId) -> &[FactId] {
        let effects = &self.view.effects[operator];
        if self.before.is_some() && effects.contains(&self.goal[0]) { &self.goal } else { effects }
    }

    fn has(&self, state: u32, fact: FactId) -> bool {
        bits::contains(&self.states[state as usize].facts, fact.index())
    }

    /// Refines under `costs` for about `ticks`, or until an abstract plan works.
    pub fn refine(mut self, costs: &[u32], ticks: u64, budget: &mut Budget) -> Result<Abstraction, Stop> {
        let end = budget.spent() + ticks;
        while (budget.spent() < end || self.states.len() == 1) && self.transitions < MAX_TRANSITIONS {
            let Some(plan) = self.plan(costs, budget)? else { break };
            let Some((state, wanted)) = self.flaw(&plan) else { break };
            self.split(state, &wanted, budget)?;
        }
        budget.tick(2 * self.transitions)?;
        Ok(self.finish())
    }

    /// A* over the abstract states. Its result raises their estimates.
    fn plan(&mut self, costs: &[u32], budget: &mut Budget) -> Result<Option<Vec<(OperatorId, u32)>>, Stop> {
        let mut reached = vec![(DEAD, OperatorId(0), 0); self.states.len()];
        let mut open = BinaryHeap::from([Reverse((0, 0, self.initial))]);
        let mut closed = Vec::new();
        reached[self.initial as usize].0 = 0;
        budget.tick(50 + reached.len() / 4)?;
        while let Some(Reverse((_, inverse, state))) = open.pop() {
            let cost = reached[state as usize].0;
            if state != self.initial && cost != !inverse {
                continue;
            }
            if self.states[state as usize].is_goal {
                for state in closed {
                    let estimate = &mut self.states[state as usize].estimate;
                    *estimate = cost.saturating_sub(reached[state as usize].0).max(*estimate);
                }
                let path = std::iter::successors(Some(state), |&state| Some(reached[state as usize].2))
                    .take_while(|&state| state != self.initial);
                let mut plan: Vec<_> = path.map(|state| (reached[state as usize].1, state)).collect();
                plan.reverse();
                return Ok(Some(plan));
            }
            closed.push(state);
            budget.tick(30 + self.states[state as usize].outgoing.len())?;
            for &(operator, target) in &self.states[state as usize].outgoing {
                let cost = cost.saturating_add(costs[operator]);
                if cost < reached[target as usize].0 {
                    reached[target as usize] = (cost, operator, state);
                    open.push(Reverse((
                        cost.saturating_add(self.states[target as usize].estimate),
                        !cost,
                        target,
                    )));
                }
            }
        }
        Ok(None)
    }

    /// The abstract state in which `plan` first fails, and the facts of one variable under which it would not.
    fn flaw(&self, plan: &[(OperatorId, u32)]) -> Option<(u32, Vec<FactId>)> {
        let (view, task) = (self.view, self.view.task);
        // Splitting the variable that is most refined already keeps the abstraction on one subject.
        let most_refined = |state: u32, variables: &mut dyn Iterator<Item = VariableId>| {
            variables.min_by_key(|&variable| {
                1024 * task.facts(variable).filter(|&fact| self.has(state, fact)).count()
                    / task.range(variable).len()
            })
        };
        let unmet = |state, facts: &[FactId], concrete: &[FactId]| {
            let variable =
                most_refined(state, &mut view.unmet(facts, concrete).map(|fact| view.variable(fact)))?;
            Some((state, vec![task.fact_in(facts, variable)?]))
        };
        let (mut concrete, mut state) = (task.initial.clone(), self.initial);
        for &(operator, target) in plan {
            if let Some(flaw) = unmet(state, &view.preconditions[operator], &concrete) {
                return Some(flaw);
            }
            self.effects(operator).iter().for_each(|&fact| concrete[view.variable(fact)] = fact);
            if let Some(variable) = most_refined(
                state,
                &mut task.variables().filter(|&variable| !self.has(target, concrete[variable])),
            ) {
                return Some((
                    state,
                    task.facts(variable)
                        .filter(|&fact| self.has(state, fact) && self.has(target, fact))
                        .collect(),
                ));
            }
            state = target;
        }
        unmet(state, &self.goal, &concrete)
    }

    /// Adds a split, on whose second side lie `facts`, all of one variable.
    fn add_split(&mut self, facts: &[FactId], children: [u32; 2]) -> u32 {
        let variable = self.view.variable(facts[0]);
        let (range, start) = (self.view.task.range(variable), self.sets.len());
        self.sets.resize(start + bits::words_for(range.end) - range.start / 64, 0);
        facts
            .iter()
            .for_each(|fact| _ = bits::insert(&mut self.sets[start..], fact.index() - range.start / 64 * 64));
        self.splits.push(Split { variable, set: start as i32 - (range.start / 64) as i32, children });
        self.splits.len() as u32 - 1
    }

    /// Moves the `wanted` facts of `old` to a new state, and gives each of the two the transitions that it can have.
    fn split(&mut self, old: u32, wanted: &[FactId], budget: &mut Budget) -> Result<(), Stop> {
        let (task, variable, new) = (self.view.task, self.view.variable(wanted[0]), self.states.len() as u32);
        let node = self.add_split(wanted, [old | LEAF, new | LEAF]);
        let State { mut facts, incoming, outgoing, loops, estimate, parent, .. } =
            std::mem::take(&mut self.states[old as usize]);
        parent.into_iter().for_each(|(split, side)| self.splits[split].children[side] = node);
        let mut moved = facts.clone();
        bits::remove_range(&mut moved, task.range(variable));
        for fact in wanted {
            bits::remove(&mut facts, fact.index());
            bits::insert(&mut moved, fact.index());
        }
        let half = |facts: Vec<u64>, side| State {
            is_goal: self.goal.iter().all(|goal| bits::contains(&facts, goal.index())),
            facts,
            estimate,
            parent: Some((node as usize, side)),
            ..State::default()
        };
        let halves = (half(facts, 0), half(moved, 1));
        self.states[old as usize] = halves.0;
        self.states.push(halves.1);
        if self.initial == old && wanted.contains(&task.initial[variable]) {
            self.initial = new;
        }
        let mut neighbours: Vec<_> = incoming.iter().chain(&outgoing).map(|edge| edge.1).collect();
        neighbours.sort_unstable();
        neighbours.dedup();
        let mut work = 100 + task.variable_count() + 20 * (incoming.len() + outgoing.len()) + 8 * loops.len();
        // For each neighbour, whether it shares a value of the variable with each half.
        let mut overlaps = vec![[false; 2]; neighbours.len()];
        for (&neighbour, overlap) in neighbours.iter().zip(&mut overlaps) {
            *overlap = [old, new].map(|half| {
                task.facts(variable).any(|fact| self.has(half, fact) && self.has(neighbour, fact))
            });
            let neighbour = &mut self.states[neighbour as usize];
            work += (neighbour.incoming.len() + neighbour.outgoing.len()) / 2;
            neighbour.incoming.retain(|edge| edge.1 != old);
            neighbour.outgoing.retain(|edge| edge.1 != old);
        }
        self.transitions -= incoming.len() + outgoing.len() + loops.len();
        let edges = incoming
            .iter()
            .map(|&(operator, source)| (source, operator, old))
            .chain(outgoing.iter().map(|&(operator, target)| (old, operator, target)));
        for (source, operator, target) in edges.chain(loops.iter().map(|&operator| (old, operator, old))) {
            let before = task.fact_in(&self.view.preconditions[operator], variable);
            let after = task.fact_in(self.effects(operator), variable).or(before);
            let ends = |end: u32| [end, new].into_iter().take(1 + usize::from(end == old));
            for (from, to) in ends(source).flat_map(|from| ends(target).map(move |to| (from, to))) {
                let exists = match after {
                    Some(after) => before.is_none_or(|before| self.has(from, before)) && self.has(to, after),
                    None if source == target => from == to,
                    None => {
                        overlaps[neighbours.partition_point(|&other| other < source ^ target ^ old)]
                            [usize::from(from == new || to == new)]
                    }
                };
                self.transitions += usize::from(exists);
                if exists && from == to {
                    self.states[from as usize].loops.push(operator);
                } else if exists {
                    self.states[from as usize].outgoing.push((operator, to));
                    self.states[to as usize].incoming.push((operator, from));
                }
            }
        }
        budget.tick(work)
    }

    fn finish(mut self) -> Abstraction {
        let task = self.view.task;
        let mut root = if self.splits.is_empty() { LEAF } else { 0 };
        let before = self.before.take();
        if let Some(before) = &before {
            let arrived = self.states.len() as u32 | LEAF;
            self.states.push(State { is_goal: true, ..State::default() });
            for variable in task.variables().filter(|&variable| !self.view.changers[variable].is_empty()) {
                let later: Vec<_> =
                    task.facts(variable).filter(|fact| !bits::contains(before, fact.index())).collect();
                if !later.is_empty() {
                    root = self.add_split(&later, [root, arrived]);
                }
            }
        }
        let (mut label_of, mut labels) = (vec![None; task.operator_count()], Jagged::default());
        let mut incoming = Jagged::default();
        for state in &self.states {
            incoming.push(state.incoming.iter().map(|&(operator, source)| {
                (source, *label_of[operator].get_or_insert_with(|| labels.push([operator]) as u32))
            }));
        }
        // Past a landmark every operator may loop.
        let mut loops = vec![before.is_some(); labels.len()];
        self.states
            .iter()
            .flat_map(|state| &state.loops)
            .filter_map(|&operator| label_of[operator])
            .for_each(|label| loops[label as usize] = true);
        let goals =
            (0..self.states.len() as u32).filter(|&state| self.states[state as usize].is_goal).collect();
        Abstraction {
            lookup: Lookup::Tree { root, splits: self.splits, sets: self.sets },
            goals,
            incoming,
            labels,
            loops,
        }
    }
}
