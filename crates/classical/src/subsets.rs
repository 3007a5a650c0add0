//! Sets of facts with a value each, searched by inclusion (a set trie).

use planward_base::{Budget, Stop};
use planward_ground::FactId;

#[derive(Default)]
struct Node {
    children: Vec<(FactId, u32)>,
    value: Option<u64>,
}

pub struct Subsets {
    nodes: Vec<Node>,
    /// Nodes to visit, each with the number of facts that lie behind it.
    open: Vec<(u32, usize)>,
}

impl Default for Subsets {
    fn default() -> Self {
        Self { nodes: vec![Node::default()], open: Vec::new() }
    }
}

impl Subsets {
    /// The value of a sorted set, to read or to set.
    pub fn entry(&mut self, facts: &[FactId]) -> &mut Option<u64> {
        let mut node = 0;
        for &fact in facts {
            let (next, children) = (self.nodes.len(), &mut self.nodes[node].children);
            let place = children.binary_search_by_key(&fact, |child| child.0).unwrap_or_else(|place| {
                children.insert(place, (fact, next as u32));
                place
            });
            node = children[place].1 as usize;
            self.nodes.resize_with(next.max(node + 1), Node::default);
        }
        &mut self.nodes[node].value
    }

    /// The value of some subset of the sorted `facts` that passes `test`.
    pub fn find(
        &mut self,
        facts: &[FactId],
        test: impl Fn(u64) -> bool,
        budget: &mut Budget,
    ) -> Result<Option<u64>, Stop> {
        self.open.clear();
        self.open.push((0, 0));
        while let Some((node, mut from)) = self.open.pop() {
            let node = &self.nodes[node as usize];
            if node.value.is_some_and(&test) {
                return Ok(node.value);
            }
            budget.tick(6 + 2 * node.children.len())?;
            for &(fact, child) in &node.children {
                from += facts[from..].iter().take_while(|&&other| other < fact).count();
                if facts.get(from) == Some(&fact) {
                    self.open.push((child, from + 1));
                }
            }
        }
        Ok(None)
    }
}
