//! A partial order with its causal links. Each step stands as far left as the orderings allow.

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
        // Each step has rows of its own, so a link can run along them without crossing another step.
        let mut steps: Vec<_> = (0..count + 2).filter(|&step| is_shown(step)).collect();
        steps.sort_by_key(|&step| columns[step]);
        let (mut height, mut nodes) = (0.0, vec![0; count + 2]);
        for step in steps {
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
            let drawn = &links[..drawn];
            let is_unlinked =
                |pair: &&(usize, usize)| pair.1 == step && drawn.iter().all(|link| link.from != pair.0);
            let orderings: Vec<_> = self.orderings.iter().filter(is_unlinked).collect();
            let room = 0.6 + (drawn.len() + orderings.len()).max(1) as f64 / 2.0;
            nodes[step] = picture.node(columns[step], height + room / 2.0, &(name + &more), shape);
            height += room;
            for link in drawn {
                picture.edge(
                    nodes[link.from],
                    nodes[step],
                    &link.condition,
                    if link.from == 0 { Stroke::Faint } else { Stroke::Plain },
                );
            }
            orderings
                .iter()
                .for_each(|pair| picture.edge(nodes[pair.0], nodes[step], "after", Stroke::Dashed));
        }
        picture
    }
}
