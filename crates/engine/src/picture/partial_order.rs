//! A partial order with its causal links. Each step stands as far left as the orderings allow.

use std::collections::BTreeSet;

use super::{Picture, Shape, Stroke};
use crate::PartialPlan;

const MAX_STEPS: usize = 80;
/// The most links that are drawn into one step, and into the goal.
const MAX_LINKS: [usize; 2] = [6, 24];

impl PartialPlan {
    /// The picture. Dashed lines are orderings that only protect a link.
    pub fn picture(&self) -> Picture {
        let (count, shown) = (self.steps.len(), self.steps.len().min(MAX_STEPS));
        let cut = if shown < count { format!("; the first {shown} are shown") } else { String::new() };
        let mut picture = Picture {
            title: format!(
                "Partial order of {count} steps{cut}. Solid: causal links. Dashed: orderings that protect one."
            ),
            ..Picture::default()
        };
        let mut columns = vec![1; count + 2];
        self.orderings
            .iter()
            .for_each(|&(earlier, later)| columns[later] = columns[later].max(columns[earlier] + 1));
        (columns[0], columns[count + 1]) = (0, columns[..=shown].iter().max().map_or(1, |last| last + 1));
        let is_shown = |step: usize| step <= shown || shown == count;
        let (mut heights, mut nodes, mut linked) =
            (vec![0.0; columns[count + 1] + 1], vec![0; count + 2], BTreeSet::new());
        for step in (0..count + 2).filter(|&step| is_shown(step)) {
            let links = &self.links[self.links.partition_point(|link| link.to < step)
                ..self.links.partition_point(|link| link.to <= step)];
            // What steps supply says more than what was there from the start.
            let links: Vec<_> = links
                .iter()
                .filter(|link| link.from > 0)
                .chain(links.iter().filter(|link| link.from == 0))
                .collect();
            let drawn = links.len().min(MAX_LINKS[usize::from(step > count)]);
            let (name, shape) = match step {
                0 => ("start".to_owned(), Shape::Fact),
                _ if step > count => ("goal".to_owned(), Shape::Marked),
                _ => (format!("{step} {}", self.steps[step - 1]), Shape::Action),
            };
            let more =
                if drawn < links.len() { format!(" +{} links", links.len() - drawn) } else { String::new() };
            // Columns start at different heights, so that a link past a column does not run through its step.
            let (column, room) = (columns[step], 1.0 + drawn as f64 / 2.0);
            let row = heights[column] + [0.0, 2.5, 5.0][column % 3] + room / 2.0;
            heights[column] += room;
            nodes[step] = picture.node(column, row, &(name + &more), shape);
            for link in &links[..drawn] {
                picture.edge(
                    nodes[link.from],
                    nodes[step],
                    &link.condition,
                    if link.from == 0 { Stroke::Faint } else { Stroke::Plain },
                );
                linked.insert((link.from, step));
            }
        }
        for &(earlier, later) in
            self.orderings.iter().filter(|pair| is_shown(pair.1) && !linked.contains(pair))
        {
            picture.edge(nodes[earlier], nodes[later], "", Stroke::Dashed);
        }
        picture
    }
}
