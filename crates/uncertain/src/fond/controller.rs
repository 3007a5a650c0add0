//! A graph of choices over partial states, in which each outcome of a node implies the condition of its successor.
//!
//! Every node keeps one full state that satisfies its condition. Linking an outcome regresses the successor's condition
//! into the node's, and on into its predecessors; a link that a predecessor's state no longer fits is opened again.

use planward_base::{Budget, Stop};
use planward_ground::{FactId, Forward, OperatorId, Task};
use planward_model::{PolicyForm, PolicyRule};
use planward_search::{Space, Word};
use rustc_hash::FxHashMap;

use crate::Branching;

/// The node that stands for the goal.
pub const GOAL: u32 = 0;

#[derive(Default)]
pub struct Node {
    condition: Vec<FactId>,
    pub state: Vec<Word>,
    pub choice: u32,
    /// For each outcome, the state that it leads to and the node for that.
    pub next: Vec<(Vec<Word>, Option<u32>)>,
    /// The outcome that leads nearer to the goal.
    pub main: usize,
    predecessors: Vec<(u32, usize)>,
}

pub struct Controller<'a> {
    branching: &'a Branching<'a>,
    pub space: Forward<'a>,
    pub nodes: Vec<Node>,
    /// The nodes, each under one fact of its condition.
    by_fact: Vec<Vec<u32>>,
    /// The outcomes without a node. Main ones come first, since nothing may be built on a broken way to the goal.
    open: [Vec<(u32, usize)>; 2],
    /// The last node that was made for a state. A new one inherits its condition, so that the work must end.
    by_state: FxHashMap<Vec<Word>, u32>,
}

/// Adds the facts of `state` that settle `fact`: itself or, if it is derived, all that its axioms read.
fn support(task: &Task, space: &Forward, state: &[Word], fact: FactId, found: &mut Vec<FactId>) {
    let (mut open, mut seen) = (vec![task.variable_of[fact]], Vec::new());
    while let Some(variable) = open.pop() {
        if task.layers[variable].is_none() {
            found.push(space.packing.fact(state, variable));
        } else if !seen.contains(&variable) {
            seen.push(variable);
            let bodies = task
                .axioms
                .iter()
                .filter(|axiom| task.variable_of[axiom.head] == variable)
                .flat_map(|axiom| &task.conditions[axiom.body]);
            open.extend(bodies.map(|&need| task.variable_of[need]));
        }
    }
}

impl<'a> Controller<'a> {
    pub fn new(branching: &'a Branching) -> Self {
        let task = branching.task();
        let condition = task.goal.iter().copied().filter(|&fact| !task.is_derived(fact)).collect();
        let nodes = vec![Node { condition, ..Node::default() }];
        Self {
            branching,
            space: Forward::new(task),
            nodes,
            by_fact: vec![Vec::new(); task.fact_count() + 1],
            open: Default::default(),
            by_state: FxHashMap::default(),
        }
    }

    /// Those of the facts `after` whose variables `operator` does not set in `state`, and the facts of `state` that settle
    /// what it does to the variables of them all.
    pub fn trace(&self, state: &[Word], operator: OperatorId, after: &[FactId]) -> [Vec<FactId>; 2] {
        let (task, mut reasons) = (self.branching.task(), Vec::new());
        let mut set: Vec<_> = task.effects[operator].iter().map(|&fact| task.variable_of[fact]).collect();
        for effect in &task.conditional_effects[operator] {
            let (variable, condition) = (task.variable_of[effect.fact], &task.conditions[effect.condition]);
            if task.fact_in(after, variable).is_some() {
                condition.iter().for_each(|&need| support(task, &self.space, state, need, &mut reasons));
                set.extend(self.space.packing.all_hold(state, condition).then_some(variable));
            }
        }
        [after.iter().copied().filter(|&fact| !set.contains(&task.variable_of[fact])).collect(), reasons]
    }

    /// The facts of `state` that make `operator` lead to the facts `after`.
    fn regress(&self, state: &[Word], operator: OperatorId, after: &[FactId]) -> Vec<FactId> {
        let mut before = self.trace(state, operator, after).concat();
        self.branching.task().normalise(&mut before);
        before
    }

    /// What the main outcome of a node was to lead to.
    pub fn intended(&self, node: u32) -> Option<Vec<FactId>> {
        let node = &self.nodes[node as usize];
        Some(self.nodes[node.next[node.main].1? as usize].condition.clone())
    }

    pub fn next_open(&mut self) -> Option<(u32, usize)> {
        self.open[0].pop().or_else(|| self.open[1].pop())
    }

    fn reaches_goal(&self, node: u32) -> bool {
        let main = |&node: &u32| self.nodes[node as usize].next.get(self.nodes[node as usize].main)?.1;
        std::iter::successors(Some(node), main).last() == Some(GOAL)
    }

    /// A node for `state`. With `is_main`, only one whose way to the goal is whole.
    pub fn find(&self, state: &[Word], is_main: bool, budget: &mut Budget) -> Result<Option<u32>, Stop> {
        let (task, packing) = (self.branching.task(), &self.space.packing);
        if packing.all_hold(state, &task.goal) {
            return Ok(Some(GOAL));
        }
        let lists = task
            .variables()
            .map(|variable| packing.fact(state, variable).index())
            .chain([task.fact_count()])
            .map(|fact| &self.by_fact[fact]);
        let (is_sound, mut work) = (!is_main, task.variable_count());
        let fits = |&&node: &&u32| {
            (work += 4, packing.all_hold(state, &self.nodes[node as usize].condition)).1
                && (is_sound || self.reaches_goal(node))
        };
        let found = lists.flatten().filter(fits).min().copied();
        budget.tick(work).map(|()| found)
    }

    /// Adds a node that makes the choice of `operator` in `state`, whose outcome leads to `next`.
    pub fn add(
        &mut self,
        state: Vec<Word>,
        operator: OperatorId,
        next: u32,
        budget: &mut Budget,
    ) -> Result<u32, Stop> {
        let (task, id) = (self.branching.task(), self.nodes.len() as u32);
        let choice = self.branching.choice_of[operator].expect("other operators are forbidden");
        let mut node = Node {
            choice,
            condition: self
                .by_state
                .insert(state.clone(), id)
                .map(|old| self.nodes[old as usize].condition.clone())
                .unwrap_or_default(),
            ..Node::default()
        };
        task.preconditions[operator]
            .iter()
            .for_each(|&need| support(task, &self.space, &state, need, &mut node.condition));
        task.normalise(&mut node.condition);
        for (place, &outcome) in self.branching.outcomes[choice].iter().enumerate() {
            let mut after = state.clone();
            self.space.apply(&mut after, outcome, budget)?;
            node.next.push((after, None));
            if outcome == operator { node.main = place } else { self.open[1].push((id, place)) }
        }
        let main = node.main;
        self.nodes.push(Node { state, ..node });
        self.link(id, main, next, budget)?;
        let key = self.nodes[id as usize]
            .condition
            .iter()
            .map(|fact| fact.index())
            .min_by_key(|&fact| self.by_fact[fact].len());
        self.by_fact[key.unwrap_or(task.fact_count())].push(id);
        Ok(id)
    }

    pub fn link(&mut self, from: u32, outcome: usize, to: u32, budget: &mut Budget) -> Result<(), Stop> {
        let task = self.branching.task();
        self.nodes[from as usize].next[outcome].1 = Some(to);
        self.nodes[to as usize].predecessors.push((from, outcome));
        let mut needed = self.nodes[to as usize].condition.clone();
        for &fact in task.goal.iter().filter(|&&fact| to == GOAL && task.is_derived(fact)) {
            support(task, &self.space, &self.nodes[from as usize].next[outcome].0, fact, &mut needed);
        }
        task.normalise(&mut needed);
        // Each entry is a link, and facts that its target has come to need.
        let mut open = vec![(from, outcome, to, needed)];
        while let Some((from, outcome, to, needed)) = open.pop() {
            let node = &self.nodes[from as usize];
            budget.tick(30 + 8 * needed.len())?;
            if node.next[outcome].1 != Some(to) {
                continue;
            } else if !self.space.packing.all_hold(&node.next[outcome].0, &needed) {
                self.open[usize::from(outcome != node.main)].push((from, outcome));
                self.nodes[from as usize].next[outcome].1 = None;
                continue;
            }
            let mut more = self.regress(&node.state, self.branching.outcomes[node.choice][outcome], &needed);
            more.retain(|fact| node.condition.binary_search(fact).is_err());
            if !more.is_empty() {
                open.extend(
                    node.predecessors.iter().map(|&(before, outcome)| (before, outcome, from, more.clone())),
                );
                let condition = &mut self.nodes[from as usize].condition;
                condition.extend(more);
                condition.sort();
            }
        }
        Ok(())
    }

    /// The rules of the nodes that `root` reaches, nearest to the goal first. No outcome may be open.
    pub fn rules(&self, root: u32) -> PolicyForm {
        let (task, mut is_reached, mut open) =
            (self.branching.task(), vec![false; self.nodes.len()], vec![root]);
        while let Some(node) = open.pop() {
            if !std::mem::replace(&mut is_reached[node as usize], true) {
                open.extend(self.nodes[node as usize].next.iter().filter_map(|next| next.1));
            }
        }
        // Where there is no loop, a node comes after all its successors.
        let graph = self.nodes.iter().map(|node| node.next.iter().filter_map(|next| next.1)).collect();
        let (component, mut order, mut next) = (planward_base::components(&graph), vec![GOAL], 0);
        is_reached[GOAL as usize] = false;
        while let Some(&node) = order.get(next) {
            next += 1;
            for &(before, outcome) in &self.nodes[node as usize].predecessors {
                order.extend(
                    (self.nodes[before as usize].next[outcome].1 == Some(node)
                        && std::mem::take(&mut is_reached[before as usize]))
                    .then_some(before),
                );
            }
        }
        order.sort_by_key(|&node| component[node as usize]);
        let names: Vec<_> =
            FactId::all(task.fact_count()).map(|fact| self.branching.literals(fact)).collect();
        let rule = |node: &Node| {
            Some(PolicyRule {
                condition: node.condition.iter().flat_map(|&fact| names[fact].iter().cloned()).collect(),
                values: Vec::new(),
                action: self.branching.action_name(node.choice)?,
            })
        };
        PolicyForm::Rules {
            rules: order
                .iter()
                .filter(|&&node| node != GOAL)
                .filter_map(|&node| rule(&self.nodes[node as usize]))
                .collect(),
        }
    }
}
