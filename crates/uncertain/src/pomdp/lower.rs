//! The lower bound: alpha vectors, each at most the value of a node of a controller.

use planward_base::{Budget, Stop};
use planward_model::{ControllerNode, Explicit};

/// Vectors are searched in blocks of this many, laid out by state so that the compiler can use vector instructions.
const BLOCK: usize = 32;

pub struct Lower {
    states: usize,
    /// Every vector so far, and its node.
    vectors: Vec<f64>,
    pub nodes: Vec<ControllerNode>,
    /// The vectors that are still searched, oldest first, and their values in single precision.
    active: Vec<u32>,
    blocks: Vec<[f32; BLOCK]>,
    /// When each vector was last the best for a belief, counted in vectors.
    used: Vec<u32>,
    /// Values are stored less this vector, which keeps their differences precise.
    offset: Vec<f64>,
    pruned_at: usize,
}

pub fn value(vector: &[f64], belief: &[(u32, f64)]) -> f64 {
    belief.iter().map(|&(state, probability)| probability * vector[state as usize]).sum()
}

impl Lower {
    /// One vector for each policy that repeats one action.
    pub fn new(model: &Explicit, discount: f64, budget: &mut Budget) -> Result<Self, Stop> {
        let (states, actions) = (model.states.count, model.actions.count);
        let (vectors, nodes, active, blocks, used) = Default::default();
        let mut lower =
            Self { states, vectors, nodes, active, blocks, used, offset: vec![0.0; states], pruned_at: 64 };
        for action in 0..actions {
            let rows = (0..states).map(|state| state * actions + action);
            let mut vector = vec![
                rows.clone().map(|row| model.rewards[row]).fold(0.0, f64::min)
                    / (1.0 - discount);
                states
            ];
            loop {
                budget.tick(model.transitions.columns.len() / actions + 4 * states)?;
                let rise = rows.clone().enumerate().fold(0f64, |rise, (state, row)| {
                    let value = model.rewards[row] + discount * model.transitions.dot(row, &vector);
                    rise.max((value - std::mem::replace(&mut vector[state], value)) / (1.0 + value.abs()))
                });
                if rise <= 1e-9 * (1.0 - discount) + 4.0 * f64::EPSILON {
                    break;
                }
            }
            lower.add(
                ControllerNode { action: action as u32, next: vec![action as u32; model.observations.count] },
                &vector,
            );
        }
        Ok(lower)
    }

    pub fn vector(&self, node: u32) -> &[f64] {
        &self.vectors[node as usize * self.states..][..self.states]
    }

    pub fn value(&self, node: u32, belief: &[(u32, f64)]) -> f64 {
        value(self.vector(node), belief)
    }

    pub fn add(&mut self, node: ControllerNode, vector: &[f64]) -> u32 {
        self.vectors.extend_from_slice(vector);
        self.nodes.push(node);
        self.used.push(self.nodes.len() as u32);
        self.activate(self.nodes.len() as u32 - 1);
        self.nodes.len() as u32 - 1
    }

    fn activate(&mut self, node: u32) {
        let (block, lane) = (self.active.len() / BLOCK, self.active.len() % BLOCK);
        self.blocks.resize((block + 1) * self.states, [0.0; BLOCK]);
        let vector = self.vectors[node as usize * self.states..].iter().zip(&self.offset);
        self.blocks[block * self.states..]
            .iter_mut()
            .zip(vector)
            .for_each(|(row, (value, offset))| row[lane] = (value - offset) as f32);
        self.active.push(node);
    }

    /// The best for `belief` of the vector `known` and those from `first` on, with the work done.
    pub fn best(&mut self, belief: &[(u32, f64)], known: (u32, f64), first: u32) -> ((u32, f64), usize) {
        let (start, mut best) =
            (self.active.partition_point(|&node| node < first), (f32::NEG_INFINITY, None));
        let blocks =
            if start == self.active.len() { 0..0 } else { start / BLOCK..self.active.len().div_ceil(BLOCK) };
        for block in blocks.clone() {
            let (rows, mut sums) = (&self.blocks[block * self.states..][..self.states], [0f32; BLOCK]);
            for &(state, probability) in belief {
                sums.iter_mut()
                    .zip(&rows[state as usize])
                    .for_each(|(sum, value)| *sum += probability as f32 * value);
            }
            if sums.iter().fold(false, |is_better, &sum| is_better | (sum >= best.0)) {
                sums.iter()
                    .zip(&self.active[block * BLOCK..])
                    .for_each(|(&sum, &node)| best = if sum >= best.0 { (sum, Some(node)) } else { best });
            }
        }
        let found = best
            .1
            .map(|node| (node, self.value(node, belief)))
            .filter(|found| found.1 > known.1)
            .unwrap_or(known);
        self.used[found.0 as usize] = self.nodes.len() as u32;
        (found, 10 + blocks.len() * (4 + 2 * belief.len()))
    }

    /// Now and then stops searching the vectors that no belief has wanted lately. `root` is the best for the start.
    pub fn prune(&mut self, root: u32) {
        if self.active.len() < self.pruned_at + self.pruned_at / 4 {
            return;
        }
        let recent = (self.nodes.len() - self.nodes.len() / 4) as u32;
        self.offset = self.vector(root).to_vec();
        for node in std::mem::take(&mut self.active) {
            if self.used[node as usize] >= recent {
                self.activate(node);
            }
        }
        self.pruned_at = self.active.len().max(64);
    }

    /// The nodes that `root` reaches, with it as the first, and their vectors.
    pub fn controller(&self, root: u32) -> (Vec<ControllerNode>, Vec<f64>) {
        let (nodes, found) = reachable(&self.nodes, root);
        (nodes, found.iter().flat_map(|&node| self.vector(node)).copied().collect())
    }
}

/// The nodes that `root` reaches, numbered anew with it as the first, and their old numbers.
pub fn reachable(all: &[ControllerNode], root: u32) -> (Vec<ControllerNode>, Vec<u32>) {
    let (mut places, mut found, mut nodes) = (vec![u32::MAX; all.len()], vec![root], Vec::new());
    places[root as usize] = 0;
    while let Some(node) = found.get(nodes.len()).map(|&node| &all[node as usize]) {
        let place = |&next: &u32| {
            if places[next as usize] == u32::MAX {
                places[next as usize] = found.len() as u32;
                found.push(next);
            }
            places[next as usize]
        };
        nodes.push(ControllerNode { action: node.action, next: node.next.iter().map(place).collect() });
    }
    (nodes, found)
}
