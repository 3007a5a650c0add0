//! A picture in Graphviz's language.

use std::fmt::Write;

use super::{Picture, Shape, Stroke};

/// Graphviz reads backslash escapes and HTML entities inside quotes.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
}

impl Picture {
    /// The picture as DOT.
    pub fn to_dot(&self) -> String {
        let mut text =
            format!("digraph planward {{\n  rankdir=LR; labelloc=t; label={};\n", quoted(&self.title));
        for column in 0..self.columns() {
            text += "  { rank=same;\n";
            if let Some(heading) = self.headings.get(column) {
                _ = writeln!(text, "    h{column} [shape=plaintext, label={}];", quoted(heading));
            }
            for (index, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.column == column) {
                let ((fill, outline), style) = (
                    node.shape.colours(),
                    if node.shape == Shape::Action { "filled" } else { "filled,rounded" },
                );
                _ = writeln!(
                    text,
                    "    n{index} [shape=box, style=\"{style}\", fillcolor=\"{fill}\", color=\"{outline}\", label={}];",
                    quoted(&node.label)
                );
            }
            text += "  }\n";
        }
        (1..self.headings.len())
            .for_each(|column| _ = writeln!(text, "  h{} -> h{column} [style=invis];", column - 1));
        for edge in &self.edges {
            let style = match edge.stroke {
                Stroke::Mutex => ", dir=none, constraint=false",
                Stroke::Dashed => ", style=dashed",
                _ => "",
            };
            _ = writeln!(
                text,
                "  n{} -> n{} [color=\"{}\", label={}{style}];",
                edge.from,
                edge.to,
                edge.stroke.colour(),
                quoted(&edge.label)
            );
        }
        text + "}\n"
    }
}
