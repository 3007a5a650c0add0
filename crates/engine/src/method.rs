//! The table of methods. Help texts and checks of options come from here.

/// A way to solve a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Breadth-first search.
    BreadthFirst,
    /// A*, or weighted A*.
    AStar,
    /// Greedy best-first search.
    Greedy,
    /// Search without grounding.
    Lifted,
}

pub(crate) struct Description {
    pub name: &'static str,
    pub summary: &'static str,
    pub proves_optimum: bool,
    /// Whether it takes `heuristics`, `lazy` and `preferred`.
    pub is_guided: bool,
}

impl Method {
    /// All of them.
    pub const ALL: &[Self] = &[Self::BreadthFirst, Self::AStar, Self::Greedy, Self::Lifted];

    pub(crate) fn description(self) -> Description {
        let (name, summary, proves_optimum, is_guided) = match self {
            Self::BreadthFirst => {
                ("bfs", "breadth-first search: the fewest steps, without guidance", true, false)
            }
            Self::AStar => ("astar", "A*, or weighted A* with --weight", true, true),
            Self::Greedy => ("gbfs", "greedy best-first search", false, true),
            Self::Lifted => ("lifted", "search without grounding, for very large tasks", false, false),
        };
        Description { name, summary, proves_optimum, is_guided }
    }

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        self.description().name
    }

    /// What it is, in a line.
    pub fn summary(self) -> &'static str {
        self.description().summary
    }
}
