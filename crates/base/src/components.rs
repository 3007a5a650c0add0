//! Strongly connected components (Tarjan, 1972), without recursion.

use crate::Jagged;

/// The component of each node of a graph given as successor lists. An edge never leads to a higher number.
pub fn components(graph: &Jagged<u32>) -> Vec<u32> {
    const NONE: u32 = u32::MAX;
    let mut component = vec![NONE; graph.len()];
    // The lowest position on `waiting` that a node is known to reach.
    let mut low = vec![NONE; graph.len()];
    let (mut waiting, mut path, mut count) = (Vec::new(), Vec::new(), 0);
    for root in 0..graph.len() {
        let mut enter = (low[root] == NONE).then_some(root);
        loop {
            if let Some(node) = enter.take() {
                low[node] = waiting.len() as u32;
                path.push((node, waiting.len(), 0));
                waiting.push(node);
            }
            let Some((node, position, edge)) = path.last_mut() else { break };
            match graph[*node].get(*edge).map(|&next| next as usize) {
                Some(next) if low[next] == NONE => enter = Some(next),
                Some(next) => {
                    if component[next] == NONE {
                        low[*node] = low[*node].min(low[next]);
                    }
                    *edge += 1;
                }
                None => {
                    if low[*node] as usize == *position {
                        waiting.drain(*position..).for_each(|member| component[member] = count);
                        count += 1;
                    }
                    path.pop();
                }
            }
        }
    }
    component
}

#[cfg(test)]
mod tests {
    #[test]
    fn cycles_share_a_number_above_what_they_reach() {
        let graph = [vec![1], vec![2, 3], vec![1], vec![3], vec![0, 2]].into_iter().collect();
        assert_eq!(super::components(&graph), [2, 1, 1, 0, 3]);
    }
}
