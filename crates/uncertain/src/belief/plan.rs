//! The nodes of a branching plan, each with the states from which it works. A belief among those can join the node.

use planward_base::{Budget, Stop};
use planward_ground::{FactId, OperatorId};
use planward_model::PlanNode;
use planward_search::Word;

use super::diagrams::{FALSE, TRUE};
use super::space::{Beliefs, Precondition, diagram};

/// A node, or with `None` the end of the plan.
pub type Next = Option<u32>;

/// What follows a step: a node, or a choice by whether a fact is seen.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Sequel {
    Go(Next),
    Test(FactId, Box<[Sequel; 2]>),
}

impl Sequel {
    /// The decision tree for outcomes, each given as what is seen and what follows, in the order of the sensors.
    pub fn new(outcomes: &[(Vec<FactId>, Next)], depth: usize) -> Self {
        let Some(&fact) =
            outcomes[0].0.get(depth).filter(|_| outcomes.iter().any(|other| other.1 != outcomes[0].1))
        else {
            return Self::Go(outcomes[0].1);
        };
        let (yes, no) = outcomes.split_at(outcomes.partition_point(|outcome| outcome.0[depth] == fact));
        Self::Test(fact, Box::new([Self::new(yes, depth + 1), Self::new(no, depth + 1)]))
    }
}

/// Lets steps that do the same from there on share one node. The nodes that they no longer reach are left behind.
pub fn share(steps: &mut [(OperatorId, Sequel)]) {
    fn targets(sequel: &mut Sequel, visit: &mut impl FnMut(&mut u32)) {
        match sequel {
            Sequel::Go(next) => next.iter_mut().for_each(visit),
            Sequel::Test(_, sides) => sides.iter_mut().for_each(|side| targets(side, visit)),
        }
    }
    let successors = |step: &mut (_, Sequel)| {
        let mut found = Vec::new();
        targets(&mut step.1, &mut |next| found.push(*next));
        found
    };
    let (component, mut order) = (
        planward_base::components(&steps.iter_mut().map(successors).collect()),
        Vec::from_iter(0..steps.len()),
    );
    let (mut firsts, mut same) = (rustc_hash::FxHashMap::default(), vec![0; steps.len()]);
    order.sort_by_key(|&node| component[node]);
    for node in order {
        targets(&mut steps[node].1, &mut |next| *next = same[*next as usize]);
        same[node] = *firsts.entry(steps[node].clone()).or_insert(node as u32);
    }
}

pub struct Plan {
    pub steps: Vec<(OperatorId, Sequel)>,
    needs: Vec<Precondition>,
    /// For each node, the levels of its diagram that can have only one value, each with its possible values.
    forced: Vec<Vec<(u32, u8)>>,
    /// The nodes, each under one certain fact that it needs, if it has one.
    by_fact: Vec<Vec<u32>>,
}

impl Plan {
    pub fn new(beliefs: &Beliefs) -> Self {
        Self {
            steps: Vec::new(),
            needs: Vec::new(),
            forced: Vec::new(),
            by_fact: vec![Vec::new(); beliefs.branching.task().fact_count() + 1],
        }
    }

    /// The end, if the goal is known, or else a node that works for the belief.
    pub fn join(
        &self,
        beliefs: &mut Beliefs,
        belief: &[Word],
        budget: &mut Budget,
    ) -> Result<Option<Next>, Stop> {
        if beliefs.is_goal(belief, budget)? {
            return Ok(Some(None));
        }
        let (branching, mut found) = (beliefs.branching.clone(), None);
        let (task, values) = (branching.task(), beliefs.values(diagram(belief), budget)?);
        for place in 0..=task.variable_count() {
            let fact = task
                .variables()
                .nth(place)
                .map_or(task.fact_count(), |variable| beliefs.packing.fact(belief, variable).index());
            budget.tick(1 + 3 * self.by_fact[fact].len())?;
            for &node in self.by_fact[fact].iter().take_while(|&&node| found.is_none_or(|best| node < best)) {
                let needs = &self.needs[node as usize];
                // This refutes most nodes without a walk through the diagrams.
                let agrees = |&(level, only): &(u32, u8)| values[level as usize] & !only == 0;
                if beliefs.packing.all_hold(belief, &needs.facts)
                    && self.forced[node as usize].iter().all(agrees)
                    && beliefs.diagrams.implies(diagram(belief), needs.diagram, budget)?
                {
                    found = Some(node);
                    break;
                }
            }
        }
        Ok(found.map(Some))
    }

    fn precondition(
        &self,
        beliefs: &mut Beliefs,
        after: &[Word],
        sequel: &Sequel,
        budget: &mut Budget,
    ) -> Result<Precondition, Stop> {
        let (branching, mut facts) = (beliefs.branching.clone(), Vec::new());
        let diagram = match sequel {
            Sequel::Go(Some(node)) => return Ok(self.needs[*node as usize].clone()),
            Sequel::Go(None) => beliefs.condition(after, &branching.task().goal, &mut facts, budget)?,
            Sequel::Test(fact, sides) => {
                let (yes, no) = (
                    self.precondition(beliefs, after, &sides[0], budget)?,
                    self.precondition(beliefs, after, &sides[1], budget)?,
                );
                facts = [yes.facts, no.facts].concat();
                let seen = beliefs.literal(*fact).unwrap_or(TRUE);
                beliefs.diagrams.choose(seen, yes.diagram, no.diagram, budget)?
            }
        };
        debug_assert_ne!(diagram, FALSE);
        Ok(Precondition { facts, diagram })
    }

    /// Adds a node that applies `operator` in `belief`, which gives the certain facts of `after`.
    pub fn add(
        &mut self,
        beliefs: &mut Beliefs,
        [belief, after]: [&[Word]; 2],
        operator: OperatorId,
        sequel: Sequel,
        budget: &mut Budget,
    ) -> Result<Next, Stop> {
        let needs = self.precondition(beliefs, after, &sequel, budget)?;
        let (needs, node) = (beliefs.regress(belief, operator, &needs, budget)?, self.steps.len() as u32);
        let key = needs
            .facts
            .iter()
            .map(|fact| fact.index())
            .min_by_key(|&fact| self.by_fact[fact].len())
            .unwrap_or(self.by_fact.len() - 1);
        self.by_fact[key].push(node);
        let values = beliefs.values(needs.diagram, budget)?;
        self.forced.push((0..).zip(values.iter().copied()).filter(|level| level.1 != 3).collect());
        self.needs.push(needs);
        self.steps.push((operator, sequel));
        Ok(Some(node))
    }
}

/// The graph that `root` reaches among `steps`, in the model's names and with it as the first node.
pub fn write(beliefs: &Beliefs, steps: &[(OperatorId, Sequel)], root: Next) -> Vec<PlanNode> {
    let (branching, start) = (&beliefs.branching, Sequel::Go(root));
    let (mut nodes, mut places, mut found) = (Vec::new(), vec![None; steps.len()], Vec::new());
    fn place<'a>(
        sequel: &'a Sequel,
        places: &mut [Option<usize>],
        found: &mut Vec<&'a Sequel>,
    ) -> Option<usize> {
        let mut fresh = None;
        let slot = if let Sequel::Go(next) = sequel { &mut places[(*next)? as usize] } else { &mut fresh };
        Some(*slot.get_or_insert_with(|| (found.push(sequel), found.len() - 1).1))
    }
    place(&start, &mut places, &mut found);
    while let Some(&sequel) = found.get(nodes.len()) {
        nodes.push(match sequel {
            Sequel::Go(node) => {
                let (operator, sequel) = &steps[node.unwrap_or_default() as usize];
                let action = branching.choice_of[*operator]
                    .and_then(|choice| branching.action_name(choice))
                    .unwrap_or_default();
                PlanNode::Act { action, next: place(sequel, &mut places, &mut found) }
            }
            Sequel::Test(fact, sides) => {
                let [then, otherwise] = sides.each_ref().map(|side| place(side, &mut places, &mut found));
                PlanNode::Branch { atom: branching.atom_name(*fact).unwrap_or_default(), then, otherwise }
            }
        });
    }
    nodes
}
