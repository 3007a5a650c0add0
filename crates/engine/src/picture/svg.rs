//! A picture as SVG. The font is monospaced, so the width of a label is known without measuring it.

use std::fmt::Write;

use super::{Picture, Shape, Stroke};
pub(super) use crate::text::escaped;

pub(super) const CHARACTER: f64 = 7.3;
const ROW: f64 = 28.0;
const BOX: f64 = 20.0;
const MARGIN: f64 = 16.0;
const TOP: f64 = 72.0;
const GAP: f64 = 44.0;
/// Mutexes bulge out of their column by at most this much.
const BULGE: f64 = 56.0;

pub(super) fn width(text: &str) -> f64 {
    text.chars().count() as f64 * CHARACTER
}

/// The start of an SVG document.
pub(super) fn document(width: f64, height: f64, title: &str) -> String {
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" viewBox=\"0 0 {width:.0} {height:.0}\" \
         font-family=\"ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace\" font-size=\"12\" fill=\"#1c2530\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>\n<text x=\"{MARGIN}\" y=\"22\" font-size=\"13\" font-weight=\"bold\">{}</text>\n",
        escaped(title)
    )
}

impl Picture {
    /// The picture as SVG.
    pub fn to_svg(&self) -> String {
        // Each column has a gap in front, wide enough for the labels of the edges that end in it.
        let (mut widths, mut gaps) = (vec![0f64; self.columns()], vec![GAP; self.columns()]);
        self.headings.iter().zip(&mut widths).for_each(|(heading, column)| *column = width(heading));
        self.nodes
            .iter()
            .for_each(|node| widths[node.column] = widths[node.column].max(width(&node.label) + 14.0));
        for edge in &self.edges {
            let needed =
                if edge.stroke == Stroke::Mutex { GAP + BULGE } else { GAP + 0.85 * width(&edge.label) };
            gaps[self.nodes[edge.to].column] = gaps[self.nodes[edge.to].column].max(needed);
        }
        let mut right = MARGIN - GAP;
        let lefts: Vec<_> =
            widths.iter().zip(&gaps).map(|(width, gap)| (right += gap + width, right - width).1).collect();
        let middle = |node: usize| TOP + self.nodes[node].row * ROW;
        let (total_width, height) = (
            right.max(MARGIN + 1.1 * width(&self.title)) + MARGIN,
            (0..self.nodes.len()).map(middle).fold(TOP, f64::max) + 2.0 * ROW,
        );

        let mut text = document(total_width, height, &self.title);
        for (heading, left) in self.headings.iter().zip(&lefts) {
            _ = writeln!(
                text,
                "<text x=\"{left:.0}\" y=\"{}\" fill=\"#5f6b7a\">{}</text>",
                TOP - 22.0,
                escaped(heading)
            );
        }
        let (mut labels, mut arrivals, mut labelled) =
            (String::new(), vec![0.0; self.nodes.len()], vec![0.0; self.nodes.len()]);
        self.edges.iter().filter(|edge| !edge.label.is_empty()).for_each(|edge| labelled[edge.to] += 1.0);
        for edge in &self.edges {
            let (from, to) = (self.nodes[edge.from].column, self.nodes[edge.to].column);
            let (x1, y1, x2, y2, colour) = (
                lefts[from] + widths[from],
                middle(edge.from),
                lefts[to],
                middle(edge.to),
                edge.stroke.colour(),
            );
            let style = match edge.stroke {
                Stroke::Mutex => " stroke-opacity=\"0.45\"",
                Stroke::Dashed => " stroke-dasharray=\"5 4\"",
                Stroke::Marked => " stroke-width=\"2\"",
                _ => "",
            };
            let path = if edge.stroke == Stroke::Mutex {
                let bulge = x2 - BULGE.min(8.0 + (y2 - y1).abs() / 8.0) * 4.0 / 3.0;
                format!("M{x2:.0} {y1:.0}C{bulge:.0} {y1:.0} {bulge:.0} {y2:.0} {x2:.0} {y2:.0}")
            } else if edge.label.is_empty() {
                format!("M{x1:.0} {y1:.0}C{0:.0} {y1:.0} {0:.0} {y2:.0} {x2:.0} {y2:.0}", x1.midpoint(x2))
            } else {
                // Labelled edges arrive side by side, each running under its label.
                let (start, y) = (
                    x2 - gaps[to] + GAP * 0.7,
                    y2 + 13.0 * (arrivals[edge.to] - (labelled[edge.to] - 1.0) / 2.0),
                );
                arrivals[edge.to] += 1.0;
                _ = writeln!(
                    labels,
                    "<text x=\"{start:.0}\" y=\"{:.0}\" font-size=\"10\" fill=\"#3b4652\">{}</text>",
                    y - 3.0,
                    escaped(&edge.label)
                );
                format!(
                    "M{x1:.0} {y1:.0}C{0:.0} {y1:.0} {0:.0} {y:.0} {1:.0} {y:.0}H{2:.0}L{x2:.0} {y2:.0}",
                    x1 + GAP * 0.35,
                    x1 + GAP * 0.7,
                    x2 - 10.0
                )
            };
            _ = writeln!(text, "<path d=\"{path}\" fill=\"none\" stroke=\"{colour}\"{style}/>");
        }
        for (index, node) in self.nodes.iter().enumerate() {
            let ((fill, outline), x, y) = (node.shape.colours(), lefts[node.column], middle(index));
            let radius = if node.shape == Shape::Action { 2 } else { 9 };
            _ = writeln!(
                text,
                "<rect x=\"{x:.0}\" y=\"{:.0}\" width=\"{:.0}\" height=\"{BOX}\" rx=\"{radius}\" fill=\"{fill}\" stroke=\"{outline}\"/>",
                y - BOX / 2.0,
                widths[node.column]
            );
            _ = writeln!(
                text,
                "<text x=\"{:.0}\" y=\"{:.0}\">{}</text>",
                x + 7.0,
                y + 4.0,
                escaped(&node.label)
            );
        }
        text + &labels + "</svg>\n"
    }
}
