//! Finds the applicable operators by walking a trie of their preconditions (Helmert, 2006).

use std::ops::Range;

use planward_base::{Budget, Jagged, Stop};
use planward_search::Word;

use crate::{FactId, OperatorId, Packing, Task, VariableId};

/// Fewer operators than this are quicker to test one by one.
const LEAF_SIZE: usize = 2;
const NO_NODE: u32 = u32::MAX;

#[derive(Clone, Default)]
struct Node {
    /// Operators whose first `depth` preconditions hold here.
    operators: Range<u32>,
    depth: u32,
    branches: Range<u32>,
}

#[derive(Clone, Copy)]
enum Branch {
    /// Go to the node if the fact holds.
    Test(FactId, u32),
    /// Go to the node for the variable's value, in the table that starts here.
    Switch(VariableId, u32),
}

#[derive(Default)]
pub struct SuccessorGenerator {
    nodes: Vec<Node>,
    branches: Vec<Branch>,
    tables: Vec<u32>,
    operators: Vec<OperatorId>,
}

impl SuccessorGenerator {
    pub fn new(task: &Task, budget: &mut Budget) -> Result<Self, Stop> {
        // Zero for an operator with no precondition left, else one more than its next fact.
        let key = |operator: OperatorId, depth: u32| {
            task.preconditions[operator].get(depth as usize).map_or(0, |fact| fact.0 + 1)
        };
        let sorted = Jagged::group(
            task.fact_count() + 1,
            task.operators().map(|operator| (key(operator, 0) as usize, operator)),
        );
        let mut trie = Self { operators: sorted.items().to_vec(), ..Self::default() };
        trie.nodes.push(Node { operators: 0..task.operator_count() as u32, ..Node::default() });
        let (mut next, mut keyed, mut children) = (0, Vec::new(), Vec::new());
        while let Some(Node { operators, depth, .. }) = trie.nodes.get(next).cloned() {
            next += 1;
            if operators.len() < LEAF_SIZE {
                continue;
            }
            budget.tick(10 + 10 * operators.len())?;
            keyed.clear();
            keyed.extend(
                operators
                    .clone()
                    .map(|at| trie.operators[at as usize])
                    .map(|operator| (key(operator, depth), operator)),
            );
            keyed.sort_unstable();
            operators
                .clone()
                .zip(&keyed)
                .for_each(|(at, &(_, operator))| trie.operators[at as usize] = operator);
            let mut start = operators.start;
            trie.nodes[next - 1].operators.end = start;
            children.clear();
            for run in keyed.chunk_by(|left, right| left.0 == right.0) {
                let operators = start..start + run.len() as u32;
                start = operators.end;
                match run[0].0.checked_sub(1) {
                    None => trie.nodes[next - 1].operators = operators,
                    Some(fact) => {
                        children.push((FactId(fact), trie.nodes.len() as u32));
                        trie.nodes.push(Node { operators, depth: depth + 1, branches: 0..0 });
                    }
                }
            }
            trie.nodes[next - 1].branches = trie.add_branches(task, &children);
        }
        Ok(trie)
    }

    fn add_branches(&mut self, task: &Task, children: &[(FactId, u32)]) -> Range<u32> {
        let first = self.branches.len() as u32;
        for run in children.chunk_by(|left, right| task.variable_of[left.0] == task.variable_of[right.0]) {
            let variable = task.variable_of[run[0].0];
            let size = task.range(variable).len();
            if run.len() == 1 || run.len() * 16 < size {
                self.branches.extend(run.iter().map(|&(fact, node)| Branch::Test(fact, node)));
            } else {
                let table = self.tables.len();
                self.tables.resize(table + size, NO_NODE);
                run.iter().for_each(|&(fact, node)| self.tables[table + task.value(fact)] = node);
                self.branches.push(Branch::Switch(variable, table as u32));
            }
        }
        first..self.branches.len() as u32
    }

    /// Appends the operators that apply in `state`, and returns the work done. `open` is scratch space.
    #[inline]
    pub fn applicable(
        &self,
        task: &Task,
        packing: &Packing,
        state: &[Word],
        open: &mut Vec<u32>,
        found: &mut Vec<OperatorId>,
    ) -> usize {
        let mut work = 0;
        open.push(0);
        while let Some(node) = open.pop() {
            let node = &self.nodes[node as usize];
            work += 2 + 2 * node.operators.len() + node.branches.len();
            for &operator in &self.operators[node.operators.start as usize..node.operators.end as usize] {
                if packing.all_hold(state, &task.preconditions[operator][node.depth as usize..]) {
                    found.push(operator);
                }
            }
            for branch in self.branches[node.branches.start as usize..node.branches.end as usize].iter().rev()
            {
                let child = match *branch {
                    Branch::Test(fact, child) => {
                        if packing.holds(state, fact) {
                            child
                        } else {
                            NO_NODE
                        }
                    }
                    Branch::Switch(variable, table) => {
                        self.tables[table as usize + packing.value(state, variable)]
                    }
                };
                if child != NO_NODE {
                    open.push(child);
                }
            }
        }
        work
    }
}
