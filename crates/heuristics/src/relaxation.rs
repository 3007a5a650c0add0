//! The delete relaxation as an AND/OR graph.
//!
//! The first nodes are the facts that something needs. Each further node is a conjunction of facts, shared by all
//! effects and axioms with that condition; a condition of one fact is that fact's own node. An edge leads from a
//! condition to a fact that it achieves.
//!
//! A derived variable is false if each of its axioms has a false part. That is added as further rules, except
//! where the variable depends on itself: there, false is taken to be free, which keeps every estimate a bound.
//!
//! Each numeric change is a node that its operators achieve, with an edge to each comparison that it helps.

use planward_base::{Budget, Interner, Jagged, Lazy, Stop, components};
use planward_ground::{FactId, OperatorId, Task};

use crate::Weights;
use crate::factored::Factored;

/// No node, or no operator.
pub(crate) const NONE: u32 = u32::MAX;

/// Marks the place of a help among the numeric helps, where an edge would name its operator.
const HELP: u32 = 1 << 31;

/// A conjunction has at most this many members, so that its counter fits in a byte. Larger ones are nested.
const MAX_MEMBERS: usize = 255;

#[derive(Clone, Copy, Default)]
pub(crate) struct Edge {
    pub target: u32,
    pub weight: u32,
}

/// The delete relaxation of a task.
pub struct Relaxation {
    pub(crate) weights: Weights,
    /// The node of each task fact, if anything needs it.
    pub(crate) node_of: Vec<u32>,
    /// The task fact of each fact node. Auxiliary nodes have none.
    pub(crate) fact_of: Vec<Option<FactId>>,
    /// The fact node that holds in every state.
    pub(crate) truth: u32,
    pub(crate) goals: Vec<u32>,
    /// For each node, its facts.
    pub(crate) members: Jagged<u32>,
    /// For each fact node, the conjunctions that contain it, counted from the first conjunction.
    pub(crate) triggers: Jagged<u32>,
    /// For each node, what it achieves.
    pub(crate) edges: Jagged<Edge>,
    /// For each edge, its source and its operator.
    pub(crate) origins: Vec<(u32, u32)>,
    /// For each fact node, the edges into it.
    pub(crate) achievers: Jagged<u32>,
    /// The node of each numeric change that helps something.
    pub(crate) node_of_change: Vec<u32>,
    /// For each fact node whose edges are helps, the node of their change. Empty without numbers.
    pub(crate) change_behind: Vec<u32>,
    pub(crate) factored: Lazy<Option<Factored>>,
}

struct Builder<'a> {
    task: &'a Task,
    node_of: Vec<u32>,
    fact_of: Vec<Option<FactId>>,
    conjunctions: Interner<u32>,
    /// Source (a conjunction if [`CONJUNCTION`] is set), target and operator.
    links: Vec<(u32, u32, u32)>,
    nodes: Vec<u32>,
}

const CONJUNCTION: u32 = 1 << 31;
const TRUTH: u32 = 0;

impl Relaxation {
    /// Builds the graph of `task`. Of several edges between two nodes it keeps the cheapest.
    pub fn new(task: &Task, weights: Weights, budget: &mut Budget) -> Result<Self, Stop> {
        Self::build(task, weights, false, budget)
    }

    /// Builds the graph with an edge for every effect, as is needed where an operator's cost is shared among them.
    pub(crate) fn with_all_edges(task: &Task, weights: Weights, budget: &mut Budget) -> Result<Self, Stop> {
        Self::build(task, weights, true, budget)
    }

    fn build(task: &Task, weights: Weights, all_edges: bool, budget: &mut Budget) -> Result<Self, Stop> {
        let mut builder = Builder {
            task,
            node_of: vec![NONE; task.fact_count()],
            fact_of: vec![None],
            conjunctions: Interner::default(),
            links: Vec::new(),
            nodes: Vec::new(),
        };
        let mut needed = vec![false; task.fact_count()];
        let gates: Vec<_> = task.numbers.influence.helps.iter().filter_map(|help| help.gate).collect();
        [&task.goal, task.preconditions.items(), task.conditions.items(), task.numbers.guard_facts(), &gates]
            .into_iter()
            .flatten()
            .for_each(|&fact| needed[fact] = true);
        for fact in FactId::all(task.fact_count()).filter(|&fact| needed[fact]) {
            builder.node(fact);
        }
        builder.add_negations(budget)?;
        builder.add_operators(budget)?;
        let (node_of_change, change_behind) = builder.add_changes(budget)?;
        let Builder { node_of, fact_of, conjunctions, links, .. } = builder;

        let (facts, conjunctions) = (fact_of.len(), conjunctions.into_rows());
        let weight =
            |operator: u32| if operator >= HELP { 0 } else { weights.of(task, OperatorId(operator)) };
        let index = |source: u32| {
            if source & CONJUNCTION == 0 { source as usize } else { facts + (source ^ CONJUNCTION) as usize }
        };
        let grouped = Jagged::group(
            facts + conjunctions.len(),
            links.iter().map(|&(source, target, operator)| (index(source), (target, operator))),
        );
        drop(links);
        let (mut edges, mut origins, mut row) =
            (Jagged::default(), Vec::with_capacity(grouped.items().len()), Vec::new());
        for (source, links) in grouped.iter().enumerate() {
            budget.tick(5 + 8 * links.len())?;
            row.clear();
            row.extend(links.iter().map(|&(target, operator)| (target, weight(operator), operator)));
            row.sort_unstable();
            row.dedup_by_key(|link| (link.0, all_edges.then_some(link.2)));
            edges.push(row.iter().map(|&(target, weight, _)| Edge { target, weight }));
            origins.extend(row.iter().map(|link| (source as u32, link.2)));
        }
        let mut members: Jagged<u32> = (0..facts as u32).map(|fact| [fact]).collect();
        for conjunction in conjunctions.iter() {
            members.push(conjunction.iter().copied());
        }
        budget.tick(4 * members.items().len())?;
        Ok(Self {
            weights,
            goals: task.goal.iter().map(|&fact| node_of[fact]).collect(),
            triggers: conjunctions.transpose(facts, |conjunction| conjunction as u32),
            achievers: Jagged::group(
                facts,
                edges
                    .items()
                    .iter()
                    .enumerate()
                    .map(|(index, edge): (_, &Edge)| (edge.target as usize, index as u32)),
            ),
            truth: TRUTH,
            factored: Lazy::default(),
            node_of_change,
            change_behind,
            node_of,
            fact_of,
            members,
            edges,
            origins,
        })
    }

    /// Factors shared disjunctions out, unless that has been tried, and says whether explorations gain by it.
    pub fn factor(&self, budget: &mut Budget) -> Result<bool, Stop> {
        self.factored.get(|| Factored::new(self, budget)).map(Option::is_some)
    }

    /// The number of fact nodes.
    #[inline]
    pub(crate) fn facts(&self) -> usize {
        self.fact_of.len()
    }

    /// The facts that an edge needs.
    #[inline]
    pub(crate) fn needs(&self, edge: u32) -> &[u32] {
        &self.members[self.origins[edge as usize].0 as usize]
    }

    /// The fact that an edge achieves.
    #[inline]
    pub(crate) fn target(&self, edge: u32) -> u32 {
        self.edges.items()[edge as usize].target
    }

    /// The operator of an edge, unless it stands for an axiom.
    #[inline]
    pub(crate) fn operator(&self, edge: u32) -> Option<OperatorId> {
        Some(OperatorId(self.origins[edge as usize].1)).filter(|operator| operator.0 < HELP)
    }

    /// The place of the numeric help that an edge stands for, if it does.
    #[inline]
    pub(crate) fn help(&self, edge: u32) -> Option<u32> {
        Some(self.origins[edge as usize].1).filter(|&origin| origin != NONE)?.checked_sub(HELP)
    }

    /// Whether a fact node stands for a numeric change.
    #[inline]
    pub(crate) fn is_change(&self, node: u32) -> bool {
        self.change_behind.get(node as usize) == Some(&node)
    }

    /// The number of members of each conjunction.
    pub(crate) fn conjunction_sizes(&self) -> Vec<u8> {
        self.members.iter().skip(self.facts()).map(|members| members.len() as u8).collect()
    }
}

impl Builder<'_> {
    fn fresh_node(&mut self, fact: Option<FactId>) -> u32 {
        self.fact_of.push(fact);
        self.fact_of.len() as u32 - 1
    }

    fn node(&mut self, fact: FactId) -> u32 {
        if self.node_of[fact] == NONE {
            self.node_of[fact] = self.fresh_node(Some(fact));
        }
        self.node_of[fact]
    }

    /// The node for the conjunction of `self.nodes`.
    #[inline]
    fn conjunction(&mut self) -> u32 {
        while self.nodes.len() > MAX_MEMBERS {
            let part = self.nodes.split_off(self.nodes.len() - MAX_MEMBERS);
            let (source, target) =
                (self.conjunctions.intern(&part).0 as u32 | CONJUNCTION, self.fresh_node(None));
            self.links.push((source, target, NONE));
            self.nodes.insert(0, target);
        }
        match self.nodes[..] {
            [] => TRUTH,
            [node] => node,
            _ => self.conjunctions.intern(&self.nodes).0 as u32 | CONJUNCTION,
        }
    }

    #[inline]
    fn condition(&mut self, first: &[FactId], second: &[FactId]) -> u32 {
        self.nodes.clear();
        self.nodes.extend(first.iter().chain(second).map(|&fact| self.node_of[fact]));
        if !second.is_empty() {
            self.nodes.sort_unstable();
            self.nodes.dedup();
        }
        self.conjunction()
    }

    fn add_operators(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let task = self.task;
        for operator in task.operators() {
            let needs = &task.preconditions[operator];
            let mut last = None;
            for (fact, condition) in task.all_effects(operator) {
                budget.tick(4 + needs.len())?;
                if self.node_of[fact] != NONE {
                    let source = match last {
                        Some((same, source)) if same == condition => source,
                        _ => self.condition(needs, condition),
                    };
                    last = Some((condition, source));
                    self.links.push((source, self.node_of[fact], operator.0));
                }
            }
        }
        for axiom in &task.axioms {
            budget.tick(20)?;
            if self.node_of[axiom.head] != NONE {
                let source = self.condition(&task.conditions[axiom.body], &[]);
                self.links.push((source, self.node_of[axiom.head], NONE));
            }
        }
        Ok(())
    }

    /// Returns [`Relaxation::node_of_change`] and [`Relaxation::change_behind`].
    fn add_changes(&mut self, budget: &mut Budget) -> Result<(Vec<u32>, Vec<u32>), Stop> {
        let (task, influence) = (self.task, &self.task.numbers.influence);
        if task.numbers.is_empty() {
            return Ok(Default::default());
        }
        let (mut nodes, mut sources) = (vec![NONE; influence.changes], rustc_hash::FxHashMap::default());
        let refills = influence.stocks.iter().flat_map(|stock| &stock.refills).map(|refill| refill.0);
        for change in influence.helps.iter().map(|help| help.change).chain(refills) {
            if nodes[change] == NONE {
                nodes[change] = self.fresh_node(None);
                sources.insert((nodes[change], None), nodes[change]);
            }
        }
        for (place, help) in (HELP..)
            .zip(&influence.helps)
            .filter(|(_, help)| self.node_of[help.fact] != NONE)
            .collect::<Vec<_>>()
        {
            budget.tick(20)?;
            let source = *sources.entry((nodes[help.change], help.gate)).or_insert_with(|| {
                self.nodes = help
                    .gate
                    .map(|gate| self.node_of[gate])
                    .into_iter()
                    .chain([nodes[help.change]])
                    .collect();
                let (source, target) = (self.conjunction(), self.fresh_node(None));
                self.links.push((source, target, NONE));
                target
            });
            self.links.push((source, self.node_of[help.fact], place));
        }
        for operator in task.operators() {
            for (guard, change) in
                task.numbers.changes_of(operator).filter(|(_, change)| nodes[*change] != NONE)
            {
                budget.tick(30)?;
                let source = self.condition(&task.preconditions[operator], guard);
                self.links.push((source, nodes[change], operator.0));
            }
        }
        let mut behind = vec![NONE; self.fact_of.len()];
        sources.into_iter().for_each(|((change, _), source)| behind[source as usize] = change);
        Ok((nodes, behind))
    }

    fn add_negations(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let task = self.task;
        let variable = |fact: FactId| task.variable_of[fact];
        let bodies = Jagged::group(
            task.variable_count(),
            task.axioms.iter().map(|axiom| (variable(axiom.head).index(), axiom.body)),
        );
        let uses: Jagged<u32> = bodies
            .iter()
            .map(|bodies| {
                bodies.iter().flat_map(|&body| &task.conditions[body]).map(|&fact| variable(fact).0)
            })
            .collect();
        let component = components(&uses);
        // The list grows while it is walked: a negation may need further ones.
        let mut next = 0;
        while let Some(&fact) = self.fact_of.get(next) {
            let target = next as u32;
            next += 1;
            let Some(own) = fact.filter(|&fact| task.is_derived(fact) && task.value(fact) == 1).map(variable)
            else {
                continue;
            };
            budget.tick(10 + 10 * uses[own].len())?;
            let mut broken = Vec::new();
            for &body in &bodies[own] {
                if task.conditions[body].iter().any(|&fact| component[variable(fact)] == component[own]) {
                    continue;
                }
                let node = self.fresh_node(None);
                broken.push(node);
                for other in task.conditions[body]
                    .iter()
                    .flat_map(|&fact| task.facts(variable(fact)).filter(move |&other| other != fact))
                {
                    budget.tick(3)?;
                    let source = self.node(other);
                    self.links.push((source, node, NONE));
                }
            }
            self.nodes = broken;
            let source = self.conjunction();
            self.links.push((source, target, NONE));
        }
        Ok(())
    }
}
