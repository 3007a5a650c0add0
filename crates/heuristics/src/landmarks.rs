//! Facts that every plan must make true, and the order in which to go for them.
//!
//! Landmarks come from propagating labels through the relaxation (Zhu and Givan, 2003). What all first achievers of
//! a landmark need is ordered greedy-necessarily before it. A landmark is reasonably ordered before one that must
//! hold later and that achieving it would destroy (Hoffmann, Porteous and Sebastia, 2004).

use std::collections::VecDeque;

use planward_base::{Budget, Jagged, Stop};
use planward_ground::{FactId, Forward};

use crate::Mutexes;
use crate::relaxation::{NONE, Relaxation};

/// The landmarks of a task, numbered from zero.
pub struct Landmarks {
    pub(crate) facts: Vec<FactId>,
    /// The landmark of each task fact, if it is one.
    pub(crate) index_of: Vec<u32>,
    pub(crate) is_goal: Vec<bool>,
    /// For each landmark, those that can first be achieved only while it holds.
    pub(crate) enables: Jagged<u32>,
    /// For each landmark, those that are better achieved before it.
    pub(crate) awaits: Jagged<u32>,
}

/// For each fact node that is reached, the sorted nodes that are achieved on every way to it, itself included.
/// Facts of the initial state are left out.
type Labels = Vec<Option<Vec<u32>>>;

impl Landmarks {
    /// Finds the landmarks of the task of `space`, whose relaxation is `graph`.
    pub fn new(space: &mut Forward, graph: &Relaxation, budget: &mut Budget) -> Result<Self, Stop> {
        let (task, initial) = (space.task, space.initial_state());
        let labels = propagate(graph, space.facts(&initial), budget)?;
        let label = |node: u32| labels[node as usize].as_deref().unwrap_or_default();
        let mut found = Self {
            facts: Vec::new(),
            index_of: vec![NONE; task.fact_count()],
            is_goal: Vec::new(),
            enables: Jagged::default(),
            awaits: Jagged::default(),
        };
        for &node in graph.goals.iter().chain(graph.goals.iter().flat_map(|&goal| label(goal))) {
            graph.fact_of[node as usize].map(|fact| found.add(fact));
        }
        let (mut necessary, mut implied) = (Jagged::default(), Jagged::default());
        while let Some(&fact) = found.facts.get(necessary.len()) {
            let node = graph.node_of[fact];
            let achievers = if label(node).is_empty() { &[] } else { &graph.achievers[node as usize] };
            budget
                .tick(10 + achievers.iter().map(|&edge| 10 + 6 * graph.needs(edge).len()).sum::<usize>())?;
            let is_first = |&&edge: &&u32| {
                graph.needs(edge).iter().all(|&need| {
                    labels[need as usize].as_ref().is_some_and(|label| label.binary_search(&node).is_err())
                })
            };
            let first: Vec<_> = achievers.iter().filter(is_first).copied().collect();
            let needs = shared(first.iter().map(|&edge| graph.needs(edge)));
            let needs: Vec<_> = needs.into_iter().filter_map(|need| graph.fact_of[need as usize]).collect();
            let effects = shared(
                first
                    .iter()
                    .map(|&edge| graph.operator(edge).map_or(&[][..], |operator| &task.effects[operator])),
            );
            necessary.push(needs.iter().map(|&need| found.add(need)));
            implied.push([fact].into_iter().chain(needs).chain(effects));
        }
        found.is_goal = found.facts.iter().map(|fact| task.goal.binary_search(fact).is_ok()).collect();
        found.enables = necessary.transpose(found.facts.len(), |landmark| landmark as u32);

        let mutexes = Mutexes::new(task);
        let mut awaits = Vec::new();
        for (earlier, implied) in implied.iter().enumerate() {
            let node = graph.node_of[found.facts[earlier]];
            let mut destroyed = Vec::new();
            for &fact in implied.iter().filter(|_| !label(node).is_empty()) {
                let mut work = 0;
                destroyed.extend(
                    mutexes
                        .of(fact)
                        .inspect(|_| work += 1)
                        .map(|other| found.index_of[other])
                        .filter(|&later| later != NONE),
                );
                budget.tick(work)?;
            }
            destroyed.sort_unstable();
            destroyed.dedup();
            for later in destroyed.into_iter().map(|later| later as usize).filter(|&later| later != earlier) {
                budget.tick(5 + 5 * found.enables[later].len())?;
                let precedes = |&next: &u32| {
                    next as usize != earlier
                        && label(graph.node_of[found.facts[next as usize]]).binary_search(&node).is_ok()
                };
                let is_needed_before = label(node).binary_search(&graph.node_of[found.facts[later]]).is_ok()
                    || necessary[earlier].contains(&(later as u32));
                if found.is_goal[later] || !is_needed_before && found.enables[later].iter().any(precedes) {
                    awaits.push((later, earlier as u32));
                }
            }
        }
        found.awaits = Jagged::group(found.facts.len(), awaits.iter().copied());
        Ok(found)
    }

    /// The landmarks.
    pub fn facts(&self) -> &[FactId] {
        &self.facts
    }

    /// The landmarks that are better achieved before this one.
    pub fn awaited_by(&self, landmark: FactId) -> impl Iterator<Item = FactId> {
        self.awaits[self.index_of[landmark]].iter().map(|&earlier| self.facts[earlier as usize])
    }

    fn add(&mut self, fact: FactId) -> u32 {
        if self.index_of[fact] == NONE {
            self.index_of[fact] = self.facts.len() as u32;
            self.facts.push(fact);
        }
        self.index_of[fact]
    }
}

/// What all `lists` have in common.
fn shared<'a, T: Copy + Eq + 'a>(mut lists: impl Iterator<Item = &'a [T]>) -> Vec<T> {
    let mut common = lists.next().unwrap_or_default().to_vec();
    lists.for_each(|list| common.retain(|item| list.contains(item)));
    common
}

fn propagate(graph: &Relaxation, initial: &[FactId], budget: &mut Budget) -> Result<Labels, Stop> {
    let mut labels: Labels = vec![None; graph.facts()];
    let mut open: VecDeque<_> = initial
        .iter()
        .map(|&fact| graph.node_of[fact])
        .filter(|&node| node != NONE)
        .chain([graph.truth])
        .collect();
    let mut is_open = vec![false; graph.facts()];
    open.iter().for_each(|&node| (labels[node as usize], is_open[node as usize]) = (Some(Vec::new()), true));
    while let Some(fact) = open.pop_front() {
        is_open[fact as usize] = false;
        for node in [fact as usize].into_iter().chain(
            graph.triggers[fact as usize].iter().map(|&conjunction| graph.facts() + conjunction as usize),
        ) {
            let members = &graph.members[node];
            budget.tick(2 + members.len() + graph.edges[node].len())?;
            // A member that is still open will come back to this node.
            if members.iter().any(|&member| labels[member as usize].is_none() || is_open[member as usize]) {
                continue;
            }
            for target in graph.edges[node].iter().map(|edge| edge.target) {
                let inherited = members.iter().filter_map(|&member| labels[member as usize].as_deref());
                let label = match &labels[target as usize] {
                    Some(old) if old.len() <= 1 => continue,
                    Some(old) => {
                        budget.tick(2 * old.len() * members.len())?;
                        let stays = |node: &u32| {
                            *node == target
                                || inherited.clone().any(|label| label.binary_search(node).is_ok())
                        };
                        if old.iter().all(stays) {
                            continue;
                        }
                        old.iter().copied().filter(stays).collect()
                    }
                    None => {
                        let mut label: Vec<_> = inherited.flatten().copied().chain([target]).collect();
                        budget.tick(20 + 4 * label.len())?;
                        label.sort();
                        label.dedup();
                        label
                    }
                };
                labels[target as usize] = Some(label);
                if !std::mem::replace(&mut is_open[target as usize], true) {
                    open.push_back(target);
                }
            }
        }
    }
    Ok(labels)
}
