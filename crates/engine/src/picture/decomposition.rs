//! A decomposition as a tree, in text and as a picture.

use std::fmt::Write;

use super::{Picture, Shape, Stroke};
use crate::Solution;

const MAX_NODES: usize = 150;
/// Deeper nodes are indented no further, so that the text stays linear in the plan.
const MAX_INDENT: usize = 24;

impl Solution {
    /// Each node of the decomposition with its depth, its parent's place in the list, its text and its method.
    fn nodes(&self) -> impl Iterator<Item = (usize, Option<usize>, String, Option<&str>)> {
        self.decomposition.iter().flat_map(move |tree| {
            let mut places = vec![0; self.steps.len() + tree.refinements.len()];
            tree.preorder(self.steps.len()).enumerate().map(move |(place, (node, depth, parent))| {
                places[node] = place;
                let (text, method) =
                    match node.checked_sub(self.steps.len()).map(|index| &tree.refinements[index]) {
                        Some(refinement) => (refinement.task.to_string(), Some(&*refinement.method)),
                        None => (format!("{}: {}", node + 1, self.steps[node]), None),
                    };
                (depth, parent.map(|parent| places[parent]), text, method)
            })
        })
    }

    /// The decomposition as an indented tree, in which the actions have their numbers. Empty without a hierarchy.
    pub fn tree(&self) -> String {
        self.nodes().fold(String::new(), |mut tree, (depth, _, text, method)| {
            let level = if depth > MAX_INDENT { format!("[{depth}] ") } else { String::new() };
            let method = method.map(|method| format!(" by {method}")).unwrap_or_default();
            _ = writeln!(tree, "{:indent$}{level}{text}{method}", "", indent = 2 * depth.min(MAX_INDENT));
            tree
        })
    }

    /// The picture of the decomposition, if there is one.
    pub fn decomposition_picture(&self) -> Option<Picture> {
        let count = self.steps.len() + self.decomposition.as_ref()?.refinements.len();
        let cut = if count > MAX_NODES {
            format!("; the first {MAX_NODES} of {count} tasks are shown")
        } else {
            String::new()
        };
        let (mut picture, mut row) = (
            Picture {
                title: format!("Decomposition into {} actions{cut}", self.steps.len()),
                ..Picture::default()
            },
            0.0,
        );
        for (place, (depth, parent, text, method)) in self.nodes().take(MAX_NODES).enumerate() {
            row += f64::from(place > 0 && parent != Some(place - 1));
            let label = method.map_or(text.clone(), |method| format!("{text} by {method}"));
            let node =
                picture.node(depth, row, &label, if method.is_some() { Shape::Fact } else { Shape::Action });
            parent.into_iter().for_each(|parent| picture.edge(parent, node, "", Stroke::Plain));
        }
        Some(picture)
    }
}
