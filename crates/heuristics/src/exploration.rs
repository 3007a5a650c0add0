//! The cost of each fact in the delete relaxation, by generalised Dijkstra (Bonet and Geffner, 2001).
//!
//! There are no counters. As in a SAT solver, each conjunction watches one member: the one that came last. When that
//! is reached and another is still missing, the watch moves there, and stays for the next state. Successive states
//! are alike, so most conjunctions are looked at once, in a flat record, and nothing is reset.
//!
//! Among equally cheap supporters the first edge wins, so the result does not depend on where the watches are.

use planward_base::{Budget, Jagged, Stop};
use planward_ground::FactId;

use crate::factored::Factored;
use crate::monotone_queue::MonotoneQueue;
use crate::relaxation::{Edge, NONE, Relaxation};

/// The cost of a fact that has not been reached.
pub const UNREACHED: u32 = u32::MAX;

/// Costs stop growing here, so that the sum of a narrow conjunction cannot overflow.
const CEILING: u32 = 1 << 29;

/// An exploration has the graph factored once it has spent this many ticks for each edge, about what that costs.
const FACTORING_AFTER: u64 = 250;

/// A fact's cost in the high half, and one more than its supporting edge in the low half.
type Label = u64;

/// A conjunction of up to four facts with up to two of its edges. Unused places name the node that is always true.
/// Fetching these is most of an exploration's time, so they take 16 bytes, and whatever does not fit counts as wide.
#[derive(Clone, Copy)]
struct Narrow {
    others: [u16; 3],
    targets: [u16; 2],
    weights: [u8; 2],
    first_edge: u32,
}

/// What repeating a numeric change adds to the edge of a help, in the state being explored.
pub trait Surcharge {
    const IS_NUMERIC: bool;

    /// `step` is the weight of one application.
    fn weight(&mut self, help: u32, step: u32) -> u32;
}

impl Surcharge for () {
    const IS_NUMERIC: bool = false;

    fn weight(&mut self, _: u32, _: u32) -> u32 {
        0
    }
}

pub struct Exploration<'a> {
    pub graph: &'a Relaxation,
    /// If there is one, the form of the graph that is explored.
    factored: Option<&'a Factored>,
    /// The ticks left before the graph is factored, unless that is settled.
    factoring_in: Option<u64>,
    /// For each fact node. Padded to a power of two, so that a mask can stand in for a bounds check.
    labels: Vec<Label>,
    /// For each fact node, the conjunctions that watch it: narrow ones, and the nodes of the others.
    narrow: Vec<Vec<Narrow>>,
    wide: Vec<Vec<u32>>,
    pub goals: Vec<u32>,
    is_goal: Vec<bool>,
    /// The exploration stops when it has settled this many goals.
    wanted: usize,
    queue: MonotoneQueue,
}

struct Frontier<'a> {
    labels: &'a mut [Label],
    mask: usize,
    queue: &'a mut MonotoneQueue,
}

impl Frontier<'_> {
    #[inline(always)]
    fn cost(&self, node: u32) -> u32 {
        (self.labels[node as usize & self.mask] >> 32) as u32
    }

    #[inline(always)]
    fn offer(&mut self, target: u32, cost: u32, edge: u32) {
        let label = &mut self.labels[target as usize & self.mask];
        if u64::from(cost) << 32 | u64::from(edge + 1) < *label {
            let cost = cost.min(CEILING);
            if cost < (*label >> 32) as u32 {
                self.queue.push(cost, target);
            }
            *label = u64::from(cost) << 32 | u64::from(edge + 1);
        }
    }

    #[inline(always)]
    fn fire(&mut self, edges: &Jagged<Edge>, node: u32, cost: u32) -> usize {
        let range = edges.range(node);
        for (index, edge) in range.clone().zip(&edges.items()[range.clone()]) {
            self.offer(edge.target, cost + edge.weight, index as u32);
        }
        range.len()
    }

    /// Fires a node whose edges may be helps of this `change`.
    #[inline]
    fn fire_helps(
        &mut self,
        edges: &Jagged<Edge>,
        node: u32,
        cost: u32,
        change: u32,
        mut weight: impl FnMut(u32, u32) -> u32,
    ) -> usize {
        let step = edges.items()[self.labels[change as usize] as u32 as usize - 1].weight;
        for (index, edge) in edges.range(node).zip(&edges[node]) {
            if self.cost(edge.target) >= cost {
                self.offer(edge.target, cost + weight(index as u32, step).min(CEILING), index as u32);
            }
        }
        8 * edges[node].len()
    }
}

/// The number of nodes that have a cost, and the members and edges of all nodes.
fn parts<'a>(
    graph: &'a Relaxation,
    factored: Option<&'a Factored>,
) -> (usize, &'a Jagged<u32>, &'a Jagged<Edge>) {
    factored.map_or((graph.facts(), &graph.members, &graph.edges), |form| {
        (form.nodes, &form.members, &form.edges)
    })
}

impl<'a> Exploration<'a> {
    pub fn new(graph: &'a Relaxation) -> Self {
        let factored = graph.factored.built().and_then(Option::as_ref);
        let (facts, all_members, all_edges) = parts(graph, factored);
        let mut is_goal = vec![false; facts];
        graph.goals.iter().for_each(|&goal| is_goal[goal as usize] = true);
        let (mut narrow, mut wide) = (vec![Vec::new(); facts], vec![Vec::new(); facts]);
        for (node, members) in all_members.iter().enumerate().skip(facts) {
            let (edges, last) = (&all_edges[node], members[members.len() - 1]);
            let nodes = members.iter().copied().chain(edges.iter().map(|edge| edge.target));
            let fits = nodes.max() <= Some(u16::MAX.into())
                && edges.iter().all(|edge| edge.weight <= u8::MAX.into());
            if members.len() > 4 || edges.len() > 4 || !fits {
                wide[last as usize].push(node as u32);
                continue;
            }
            let others = std::array::from_fn(
                |place| if place + 1 < members.len() { members[place] } else { graph.truth } as u16,
            );
            narrow[last as usize].extend(edges.chunks(2).zip(all_edges.range(node).step_by(2)).map(
                |(pair, first_edge)| {
                    Narrow {
                        others,
                        targets: [pair[0].target, pair.get(1).map_or(graph.truth, |edge| edge.target)]
                            .map(|node| node as u16),
                        weights: [pair[0].weight, pair[pair.len() - 1].weight].map(|weight| weight as u8),
                        first_edge: first_edge as u32,
                    }
                },
            ));
        }
        Self {
            graph,
            factored,
            factoring_in: graph
                .factored
                .built()
                .is_none()
                .then_some(FACTORING_AFTER * graph.origins.len() as u64),
            labels: vec![Label::MAX; facts.next_power_of_two()],
            narrow,
            wide,
            goals: graph.goals.clone(),
            is_goal,
            wanted: graph.goals.len(),
            queue: MonotoneQueue::default(),
        }
    }

    /// Makes these fact nodes the goals.
    pub fn aim(&mut self, goals: impl Iterator<Item = u32>) {
        self.goals.drain(..).for_each(|goal| self.is_goal[goal as usize] = false);
        self.goals.extend(goals.filter(|&goal| !std::mem::replace(&mut self.is_goal[goal as usize], true)));
        self.wanted = if self.wanted == usize::MAX { usize::MAX } else { self.goals.len() };
    }

    /// Goes on past the goals, so that every fact gets its cost.
    pub fn without_stopping(self) -> Self {
        Self { wanted: usize::MAX, ..self }
    }

    /// The cost of a fact node. That of one dearer than every goal may be too high.
    #[inline]
    pub fn cost(&self, node: u32) -> u32 {
        (self.labels[node as usize] >> 32) as u32
    }

    /// The edge that gave a reached fact node its cost, or [`NONE`] if it is in the state.
    #[inline]
    pub fn supporter(&self, node: u32) -> u32 {
        let explored = |node: u32| (self.labels[node as usize] as u32).wrapping_sub(1);
        match (self.factored, explored(node)) {
            (None, edge) | (_, edge @ NONE) => edge,
            (Some(factored), edge) => factored.original(edge, explored),
        }
    }

    /// Explores from `state` until all goals have their cost, and says whether they all have one. A conjunction
    /// costs the sum of its members if `ADD`, else their maximum.
    pub fn run<const ADD: bool>(&mut self, state: &[FactId], budget: &mut Budget) -> Result<bool, Stop> {
        self.run_with::<ADD, _>(state, &[], &mut (), budget)
    }

    /// The same with numeric repetitions, and with a cost for each of the first facts of the state.
    pub fn run_with<const ADD: bool, S: Surcharge>(
        &mut self,
        state: &[FactId],
        delays: &[u32],
        surcharge: &mut S,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        if self.factoring_in.is_some_and(|ticks| ticks == 0 || self.graph.factored.built().is_some()) {
            // Settled first: a caller that grants few ticks at a time must not lose them all to new attempts.
            self.factoring_in = None;
            if self.graph.factor(budget)? {
                let goals = std::mem::take(&mut self.goals);
                *self = Self { wanted: self.wanted, ..Self::new(self.graph) };
                self.aim(goals.into_iter());
            }
        }
        let start = budget.spent();
        let is_reached = self.explore::<ADD, S>(state, delays, surcharge, budget)?;
        self.factoring_in = self.factoring_in.map(|ticks| ticks.saturating_sub(budget.spent() - start));
        Ok(is_reached)
    }

    fn explore<const ADD: bool, S: Surcharge>(
        &mut self,
        state: &[FactId],
        delays: &[u32],
        surcharge: &mut S,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let Self { graph, factored, labels, narrow, wide, goals: all_goals, is_goal, wanted, queue, .. } =
            self;
        let (nodes, all_members, edges) = parts(graph, *factored);
        labels[..nodes].fill(Label::MAX);
        queue.clear();
        for (node, &delay) in
            state.iter().map(|&fact| graph.node_of[fact]).zip(delays).filter(|&(node, _)| node != NONE)
        {
            labels[node as usize] = Label::from(delay.min(CEILING)) << 32;
            queue.push(delay.min(CEILING), node);
        }
        for node in state[delays.len()..]
            .iter()
            .map(|&fact| graph.node_of[fact])
            .filter(|&node| node != NONE)
            .chain([graph.truth])
        {
            labels[node as usize] = 0;
            queue.push(0, node);
        }
        budget.tick(state.len() + nodes / 8)?;
        let mask = labels.len() - 1;
        let mut frontier = Frontier { labels: &mut labels[..=mask], mask, queue };
        let mut goals = *wanted;
        while goals > 0 {
            let Some((cost, fact)) = frontier.queue.pop() else {
                return Ok(*wanted - goals == all_goals.len());
            };
            if frontier.cost(fact) < cost {
                continue;
            }
            goals -= usize::from(is_goal[fact as usize]);
            // Starts to fetch the next fact's records while this one's are worked through.
            std::hint::black_box(
                frontier
                    .queue
                    .upcoming()
                    .and_then(|next| narrow[next as usize].first())
                    .map(|watcher| watcher.first_edge),
            );
            let fired = match graph.change_behind.get(fact as usize).filter(|_| S::IS_NUMERIC) {
                Some(&change) if change != NONE => {
                    frontier.fire_helps(edges, fact, cost, change, |edge, step| {
                        let edge = factored.map_or(edge, |factored| factored.origins[edge as usize]);
                        graph.help(edge).map_or(0, |help| surcharge.weight(help, step))
                    })
                }
                _ => frontier.fire(edges, fact, cost),
            };
            let mut work = 6 + fired / 4;

            let mut watchers = std::mem::take(&mut narrow[fact as usize]);
            work += watchers.len();
            let mut next = 0;
            while let Some(watcher) = watchers.get(next) {
                let costs = watcher.others.map(|other| frontier.cost(other.into()));
                let dearest = costs[0].max(costs[1]).max(costs[2]);
                if dearest <= cost {
                    let sum = if ADD { cost + costs[0] + costs[1] + costs[2] } else { cost };
                    frontier.offer(
                        watcher.targets[0].into(),
                        sum + u32::from(watcher.weights[0]),
                        watcher.first_edge,
                    );
                    frontier.offer(
                        watcher.targets[1].into(),
                        sum + u32::from(watcher.weights[1]),
                        watcher.first_edge + 1,
                    );
                    next += 1;
                } else {
                    let mut watcher = watchers.swap_remove(next);
                    let place = usize::from(costs[0] != dearest)
                        + usize::from(costs[0] != dearest && costs[1] != dearest);
                    let missing = std::mem::replace(&mut watcher.others[place], fact as u16);
                    narrow[missing as usize].push(watcher);
                    work += 2;
                }
            }
            narrow[fact as usize] = watchers;

            let mut next = 0;
            while let Some(&node) = wide[fact as usize].get(next) {
                let members = &all_members[node];
                let (sum, dearest) = members.iter().fold((0, 0), |(sum, dearest), &member| {
                    let cost = u64::from(frontier.cost(member));
                    (sum + cost, (cost << 32 | u64::from(member)).max(dearest))
                });
                work += 2 + members.len() / 3;
                if (dearest >> 32) as u32 <= cost {
                    work +=
                        frontier.fire(edges, node, if ADD { sum.min(CEILING.into()) as u32 } else { cost })
                            / 2;
                    next += 1;
                } else {
                    wide[fact as usize].swap_remove(next);
                    wide[dearest as u32 as usize].push(node);
                }
            }
            budget.tick(work)?;
        }
        Ok(true)
    }

    /// The costs of the goals.
    pub fn goal_costs(&self) -> impl Iterator<Item = u64> {
        self.goals.iter().map(|&goal| self.cost(goal).into())
    }
}
