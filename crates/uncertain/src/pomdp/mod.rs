//! Point-based search between a lower and an upper bound, after HSVI (Smith and Simmons, 2005) and SARSOP (Kurniawati,
//! Hsu and Lee, 2008).
//!
//! Trials follow the action with the best upper bound and the observation with the most excess gap. Beliefs are kept in
//! a graph, each with its bounds and with how much of each bound it has seen, so it only ever looks at what is new. An
//! action's successors are looked at only while it seems the best.

mod loops;
mod lower;
mod upper;

use planward_base::{Budget, Interner, Jagged, Stop};
use planward_model::{ControllerNode, Explicit};

use crate::History;
use lower::Lower;
use upper::Upper;

/// A trial aims to leave this much of the gap at the start.
const AIM: f64 = 0.5;
const MAX_DEPTH: usize = 5000;
const FIRST_LOOPS: usize = 16;
const NONE: u32 = u32::MAX;

struct Node {
    /// The best vector, and its value.
    lower: (u32, f64),
    upper: f64,
    /// How many vectors and points it has seen.
    seen: (u32, u32),
    point: Option<(u32, u32)>,
    /// The place of its first arm, once it has them.
    arms: u32,
}

/// An action in a belief.
#[derive(Clone, Copy)]
struct Arm {
    reward: f64,
    upper: f64,
    /// Its row of children, once it has them.
    children: u32,
}

/// The solver's state. It can be stopped at any time, and then still has a policy with true bounds.
pub struct PointBased<'a> {
    model: &'a Explicit<'a>,
    discount: f64,
    lower: Lower,
    upper: Upper,
    /// Beliefs that agree to twelve places count as one.
    keys: Interner<u64>,
    beliefs: Jagged<(u32, f64)>,
    nodes: Vec<Node>,
    arms: Vec<Arm>,
    /// Each an observation, its probability and a node.
    children: Jagged<(u32, f64, u32)>,
    scratch: Vec<f64>,
    /// How the bounds have moved.
    pub history: History,
}

impl<'a> PointBased<'a> {
    /// Works out the first bounds. The discount must be below one.
    pub fn new(model: &'a Explicit, discount: f64, budget: &mut Budget) -> Result<Self, Stop> {
        let (lower, upper) = (Lower::new(model, discount, budget)?, Upper::new(model, discount, budget)?);
        let (keys, beliefs, nodes, arms, children, history) = Default::default();
        let mut search = Self {
            model,
            discount,
            lower,
            upper,
            keys,
            beliefs,
            nodes,
            arms,
            children,
            scratch: vec![0.0; model.states.count],
            history,
        };
        search.node(
            &(0..model.states.count)
                .map(|state| (state as u32, model.start(state)))
                .filter(|entry| entry.1 > 0.0)
                .collect::<Vec<_>>(),
        );
        search.refresh(0, budget).map(|()| search)
    }

    /// The lower and the upper bound at the start.
    pub fn bounds(&self) -> [f64; 2] {
        [self.nodes[0].lower.1, self.nodes[0].upper]
    }

    /// The number of beliefs so far.
    pub fn beliefs(&self) -> usize {
        self.nodes.len()
    }

    /// The controller that earns the lower bound, and its nodes' vectors in a row.
    pub fn controller(&self) -> (Vec<ControllerNode>, Vec<f64>) {
        self.lower.controller(self.nodes[0].lower.0)
    }

    fn node(&mut self, belief: &[(u32, f64)]) -> u32 {
        let key: Vec<_> = belief
            .iter()
            .map(|&(state, probability)| {
                u64::from(state) << 40 ^ (probability * ((1u64 << 39) as f64) + 0.5) as u64
            })
            .collect();
        let (node, is_new) = self.keys.intern(&key);
        if is_new {
            let upper = (0..self.model.actions.count)
                .map(|action| self.upper.quality(belief, action))
                .fold(f64::NEG_INFINITY, f64::max);
            self.nodes.push(Node {
                lower: (0, self.lower.value(0, belief)),
                upper,
                seen: (0, 0),
                point: None,
                arms: NONE,
            });
            self.beliefs.push(belief.iter().copied());
        }
        node as u32
    }

    fn refresh(&mut self, node: u32, budget: &mut Budget) -> Result<(), Stop> {
        let (belief, node) = (&self.beliefs[node], &mut self.nodes[node as usize]);
        let (lower, upper) = (
            self.lower.best(belief, node.lower, node.seen.0),
            self.upper.bound(belief, node.upper, node.seen.1),
        );
        (node.lower, node.upper, node.seen) =
            (lower.0, upper.0, (self.lower.nodes.len() as u32, self.upper.count()));
        budget.tick(lower.1 + upper.1)
    }

    fn branch(&mut self, node: u32, action: usize, budget: &mut Budget) -> Result<u32, Stop> {
        let (model, mut reached) = (self.model, Vec::new());
        for &(state, share) in &self.beliefs[node] {
            for (next, probability) in model.transitions.row(state as usize * model.actions.count + action) {
                reached.extend((self.scratch[next] == 0.0).then_some(next));
                self.scratch[next] += share * probability;
            }
        }
        reached.sort_unstable();
        let mut parts = vec![Vec::new(); model.observations.count];
        for (next, share) in reached.into_iter().map(|next| (next, std::mem::take(&mut self.scratch[next]))) {
            let signals = model
                .signals
                .row(next * model.actions.count + action)
                .filter(|signal| share * signal.1 > 0.0);
            signals.for_each(|(observation, likelihood)| {
                parts[observation].push((next as u32, share * likelihood))
            });
        }
        let mut children = Vec::new();
        for (belief, observation) in parts.iter_mut().zip(0..).filter(|part| !part.0.is_empty()) {
            budget.tick(100 + (20 + model.actions.count) * belief.len())?;
            let probability: f64 = belief.iter().map(|entry| entry.1).sum();
            belief.iter_mut().for_each(|entry| entry.1 /= probability);
            children.push((observation, probability, self.node(belief)));
        }
        if self.beliefs.items().len() > 1 << 31 {
            Err(Stop::Memory)
        } else {
            Ok(self.children.push(children) as u32)
        }
    }

    /// The place of a node's first arm.
    fn first_arm(&mut self, node: u32) -> usize {
        let (model, actions) = (self.model, self.model.actions.count);
        if self.nodes[node as usize].arms == NONE {
            self.nodes[node as usize].arms = self.arms.len() as u32;
            let belief = &self.beliefs[node];
            let reward = |action: usize| {
                belief
                    .iter()
                    .map(|&(state, probability)| {
                        probability * model.rewards[state as usize * actions + action]
                    })
                    .sum()
            };
            self.arms.extend((0..actions).map(|action| Arm {
                reward: reward(action),
                upper: self.upper.quality(belief, action),
                children: NONE,
            }));
        }
        self.nodes[node as usize].arms as usize
    }

    /// An arm with its children.
    fn open_arm(&mut self, node: u32, action: usize, budget: &mut Budget) -> Result<Arm, Stop> {
        let place = self.first_arm(node) + action;
        if self.arms[place].children == NONE {
            self.arms[place].children = self.branch(node, action, budget)?;
        }
        Ok(self.arms[place])
    }

    /// Lowers a node's upper bound by looking one step ahead, and gives the action that then seems best.
    fn improve_upper(&mut self, node: u32, budget: &mut Budget) -> Result<usize, Stop> {
        let (actions, first) = (self.model.actions.count, self.first_arm(node));
        let mut is_fresh = vec![false; actions];
        loop {
            let action = (0..actions)
                .rev()
                .max_by(|&one, &other| {
                    self.arms[first + one].upper.total_cmp(&self.arms[first + other].upper)
                })
                .unwrap_or(0);
            let arm = self.arms[first + action];
            if std::mem::replace(&mut is_fresh[action], true) {
                let own = &mut self.nodes[node as usize];
                if arm.upper < own.upper {
                    own.upper = arm.upper;
                    self.upper.add(&self.beliefs[node], arm.upper, &mut own.point);
                }
                return Ok(action);
            }
            let (arm, mut ahead) = (self.open_arm(node, action, budget)?, 0.0);
            for place in self.children.range(arm.children) {
                let (_, probability, child) = self.children.items()[place];
                self.refresh(child, budget)?;
                ahead += probability * self.nodes[child as usize].upper;
            }
            self.arms[first + action] =
                Arm { upper: arm.upper.min(arm.reward + self.discount * ahead), ..arm };
        }
    }

    /// What `action` earns from each state, if each observation is followed by what has its vector.
    fn backup(&self, action: usize, vectors: &[&[f64]], budget: &mut Budget) -> Result<Vec<f64>, Stop> {
        let (model, actions) = (self.model, self.model.actions.count);
        budget.tick(
            (model.transitions.columns.len() + model.signals.columns.len()) / actions
                + 10 * model.states.count,
        )?;
        let rows = (0..model.states.count).map(|state| state * actions + action);
        let ahead: Vec<f64> = rows
            .clone()
            .enumerate()
            .map(|(state, row)| {
                model
                    .signals
                    .row(row)
                    .map(|(observation, likelihood)| likelihood * vectors[observation][state])
                    .sum()
            })
            .collect();
        Ok(rows.map(|row| model.rewards[row] + self.discount * model.transitions.dot(row, &ahead)).collect())
    }

    /// A node with these `choices` of an observation, its probability and what follows. An observation that cannot come
    /// from its belief goes where the likeliest one does.
    fn controller_node(
        &self,
        action: usize,
        choices: impl Iterator<Item = (u32, f64, u32)> + Clone,
    ) -> ControllerNode {
        let likeliest =
            choices.clone().max_by(|one, other| one.1.total_cmp(&other.1)).map_or(0, |choice| choice.2);
        let mut next = vec![likeliest; self.model.observations.count];
        choices.for_each(|choice| next[choice.0 as usize] = choice.2);
        ControllerNode { action: action as u32, next }
    }

    /// Adds a vector for a node, if its children's vectors give a better one.
    fn improve_lower(&mut self, node: u32, budget: &mut Budget) -> Result<(), Stop> {
        self.refresh(node, budget)?;
        let (actions, own) = (self.model.actions.count, &self.nodes[node as usize]);
        let (first, known) = (own.arms as usize, own.lower);
        let mut best = (known.1 + 1e-11 * (1.0 + known.1.abs()), None);
        for (action, arm) in
            self.arms[first..first + actions].iter().enumerate().filter(|(_, arm)| arm.children != NONE)
        {
            let value = arm.reward
                + self.discount
                    * self.children[arm.children]
                        .iter()
                        .map(|child| child.1 * self.nodes[child.2 as usize].lower.1)
                        .sum::<f64>();
            best = if value > best.0 { (value, Some(action)) } else { best };
        }
        let Some(action) = best.1 else { return Ok(()) };
        let children = self.children[self.arms[first + action].children].iter();
        let best_node = self.controller_node(
            action,
            children.map(|child| (child.0, child.1, self.nodes[child.2 as usize].lower.0)),
        );
        let vectors: Vec<_> = best_node.next.iter().map(|&node| self.lower.vector(node)).collect();
        let vector = self.backup(action, &vectors, budget)?;
        self.nodes[node as usize].lower = (self.lower.add(best_node, &vector), best.0);
        Ok(())
    }

    /// Runs trials until the bounds are within `epsilon`.
    pub fn run(&mut self, epsilon: f64, budget: &mut Budget) -> Result<(), Stop> {
        // When loops are tried next, and with how many nodes.
        let (mut due, mut size) = (budget.spent() + 1_000_000, FIRST_LOOPS);
        loop {
            let ([lower, upper], now) = (self.bounds(), budget.elapsed().as_secs_f64());
            self.history.extend(
                (upper - lower <= epsilon || self.history.last().is_none_or(|last| now > 1.05 * last[0]))
                    .then_some([now, lower, upper]),
            );
            if upper - lower <= epsilon {
                return Ok(());
            }
            budget.report([("beliefs", self.nodes.len() as u64), ("vectors", self.lower.nodes.len() as u64)]);
            let (mut path, mut allowed) = (vec![0], (AIM * (upper - lower)).max(0.9 * epsilon));
            while let Some(&node) = path.last().filter(|_| path.len() < MAX_DEPTH) {
                let action = self.improve_upper(node, budget)?;
                allowed /= self.discount;
                let excess = |&(_, probability, child): &(u32, f64, u32)| {
                    (
                        probability
                            * (self.nodes[child as usize].upper
                                - self.nodes[child as usize].lower.1
                                - allowed),
                        child,
                    )
                };
                let children = self.children
                    [self.arms[self.nodes[node as usize].arms as usize + action].children]
                    .iter()
                    .map(excess);
                let Some((_, child)) =
                    children.max_by(|one, other| one.0.total_cmp(&other.0)).filter(|best| best.0 > 0.0)
                else {
                    break;
                };
                path.push(child);
            }
            for &node in path.iter().rev() {
                self.improve_upper(node, budget)?;
                self.improve_lower(node, budget)?;
            }
            if budget.spent() > due {
                let start = budget.spent();
                let has_helped = self.add_loops(size, budget)?;
                size = if has_helped { size } else { size + size / 2 };
                due = budget.spent() + (budget.spent() - start) * if has_helped { 2 } else { 10 };
            }
            self.lower.prune(self.nodes[0].lower.0);
        }
    }
}
