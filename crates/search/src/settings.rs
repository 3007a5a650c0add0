//! The choices that turn one loop into breadth-first search, A*, greedy search and their relatives.

use crate::Cost;

/// A number that every search node has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// The cost of the path to it.
    Cost,
    /// The number of steps on that path.
    Depth,
    /// The value of the search's heuristic with this index.
    Heuristic(usize),
}

/// Which of equally ranked nodes goes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TieBreak {
    /// First in, first out.
    #[default]
    Oldest,
    /// Last in, first out.
    Newest,
}

/// One open list. Several take turns (Röger and Helmert, 2010).
#[derive(Clone, Debug, Default)]
pub struct Queue {
    /// Up to three weighted sums. The lowest first sum goes first; later sums break ties.
    pub ranks: Vec<Vec<(Measure, Cost)>>,
    /// Whether it holds only what preferred steps lead to.
    pub preferred_only: bool,
    /// What breaks the remaining ties.
    pub tie_break: TieBreak,
}

impl Queue {
    /// Ordered by these measures, most significant first.
    pub fn by(measures: &[Measure]) -> Self {
        Self { ranks: measures.iter().map(|&measure| vec![(measure, 1)]).collect(), ..Self::default() }
    }

    /// Ordered by `g + weight * h` with the weight as a fraction, then by `h`.
    pub fn weighted(heuristic: usize, (numerator, denominator): (Cost, Cost)) -> Self {
        let estimate = Measure::Heuristic(heuristic);
        Self {
            ranks: vec![vec![(Measure::Cost, denominator), (estimate, numerator)], vec![(estimate, 1)]],
            ..Self::default()
        }
    }

    /// The same order, for preferred steps only.
    pub fn preferred(self) -> Self {
        Self { preferred_only: true, ..self }
    }
}

/// When a successor is generated and evaluated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Evaluation {
    /// When its parent is expanded.
    #[default]
    Eager,
    /// When its turn comes. Until then it has its parent's rank (Richter and Helmert, 2009).
    Lazy,
}

/// How a [`BestFirst`](crate::BestFirst) search behaves.
///
/// It is complete if some queue is not `preferred_only`.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// When successors are evaluated.
    pub evaluation: Evaluation,
    /// The open lists.
    pub queues: Vec<Queue>,
    /// Whether a state is expanded again when a cheaper path to it turns up.
    pub reopen: bool,
    /// Whether a goal counts only when it is expanded, as proofs about cost need.
    pub late_goal_test: bool,
    /// The index of a heuristic that never overestimates. It prunes against the bound.
    pub admissible: Option<usize>,
    /// Whether a new state that is pruned takes no memory, at the price of evaluating it each time it is met.
    pub forget_pruned: bool,
    /// The heuristics whose new best values count as progress.
    pub progress: Vec<usize>,
    /// The extra turns that progress gives each preferred queue.
    pub boost: i64,
    /// Shuffles successors if given.
    pub seed: Option<u64>,
}

impl Settings {
    /// Lazy greedy search on one heuristic and its preferred steps.
    pub fn lazy_greedy(boost: i64, seed: Option<u64>) -> Self {
        let queue = Queue::by(&[Measure::Heuristic(0)]);
        Self {
            evaluation: Evaluation::Lazy,
            queues: vec![queue.clone().preferred(), queue],
            progress: vec![0],
            boost,
            seed,
            ..Self::default()
        }
    }
}
