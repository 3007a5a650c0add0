//! Pictures of graphs whose nodes stand in columns, as SVG or DOT. Large graphs are summarised.

mod chart;
mod decomposition;
mod dot;
mod gantt;
mod partial_order;
mod planning_graph;
mod policy;
pub(crate) mod report;
mod search_tree;
mod svg;

/// Longer labels are cut.
const MAX_LABEL: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Fact,
    Action,
    /// A goal, or something on the way to one.
    Marked,
    /// Stands for what is left out.
    Note,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stroke {
    Plain,
    Faint,
    Dashed,
    Marked,
    /// Joins two nodes of one column.
    Mutex,
}

impl Shape {
    /// The fill and the outline.
    fn colours(self) -> (&'static str, &'static str) {
        match self {
            Self::Fact => ("#ffffff", "#8a94a0"),
            Self::Action => ("#e3edfb", "#4a78b8"),
            Self::Marked => ("#dcf3df", "#2e8540"),
            Self::Note => ("#ffffff", "#ffffff"),
        }
    }
}

impl Stroke {
    fn colour(self) -> &'static str {
        match self {
            Self::Plain | Self::Dashed => "#5f6b7a",
            Self::Faint => "#d3d8de",
            Self::Marked => "#2e8540",
            Self::Mutex => "#d9534f",
        }
    }
}

struct Node {
    column: usize,
    /// Its height in the column, in rows.
    row: f64,
    label: String,
    shape: Shape,
}

struct Edge {
    from: usize,
    to: usize,
    label: String,
    stroke: Stroke,
}

/// A drawing, ready to be written out.
#[derive(Default)]
pub struct Picture {
    title: String,
    /// A heading for each of the first columns.
    headings: Vec<String>,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

fn shorten(label: &str) -> String {
    let printable = label.chars().map(|character| {
        if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') {
            '\u{fffd}'
        } else {
            character
        }
    });
    let cut = label.chars().nth(MAX_LABEL).is_some();
    printable.take(MAX_LABEL - usize::from(cut)).chain(cut.then_some('…')).collect()
}

impl Picture {
    fn node(&mut self, column: usize, row: f64, label: &str, shape: Shape) -> usize {
        self.nodes.push(Node { column, row, label: shorten(label), shape });
        self.nodes.len() - 1
    }

    fn edge(&mut self, from: usize, to: usize, label: &str, stroke: Stroke) {
        self.edges.push(Edge { from, to, label: shorten(label), stroke });
    }

    fn columns(&self) -> usize {
        self.nodes.iter().map(|node| node.column + 1).max().unwrap_or(0).max(self.headings.len())
    }
}
