//! Best-first searches over the ground hierarchy.

mod composition;
mod instantiate;
mod network;
mod progression;

use planward_base::{Budget, Stop};
use planward_model::Model;
use planward_search::{
    Best, BestFirst, Cost, Heuristic, Measure, Queue, Report, Settings, Solver, Statistics, Status, TieBreak,
};

use composition::Composition;
pub use instantiate::Grounded;
use progression::Progression;

use crate::{Built, Node};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Subtasks in their written order. Greedy, or with this weight on the heuristic against the depth.
    Linear(Option<Cost>),
    /// Greedy, with subtasks in every order that is allowed.
    Interleaving,
    /// Greedy, under the cost of the best plan.
    Improving,
    Optimal,
}

struct Search<'a> {
    search: BestFirst<'a, Progression<'a>>,
    style: Style,
}

pub fn search<'a>(model: &'a Model, grounded: &'a Grounded, style: Style, budget: &mut Budget) -> Built<'a> {
    let (mut space, is_bounded) =
        (Progression::new(model, grounded), matches!(style, Style::Improving | Style::Optimal));
    (space.is_linear, space.is_eager) = (matches!(style, Style::Linear(_)), !is_bounded);
    let mut heuristics: Vec<Box<dyn Heuristic<_>>> =
        vec![Box::new(Composition::new(grounded, is_bounded, budget)?)];
    let [first, second] = [0, 1].map(Measure::Heuristic);
    let queue = match style {
        Style::Linear(Some(weight)) => Queue {
            ranks: vec![vec![(Measure::Depth, 1), (first, weight)], vec![(first, 1)]],
            ..Queue::default()
        },
        Style::Linear(None) | Style::Interleaving => Queue::by(&[first]),
        Style::Improving => {
            heuristics.push(Box::new(Composition::new(grounded, false, budget)?));
            Queue::by(&[second, Measure::Cost])
        }
        Style::Optimal => Queue::weighted(0, (1, 1)),
    };
    let settings = Settings {
        queues: vec![Queue {
            tie_break: if is_bounded { TieBreak::Oldest } else { TieBreak::Newest },
            ..queue
        }],
        reopen: is_bounded,
        late_goal_test: style == Style::Optimal,
        admissible: is_bounded.then_some(0),
        forget_pruned: true,
        ..Settings::default()
    };
    Ok(Box::new(Search { search: BestFirst::new(space, heuristics, settings), style }))
}

impl Solver<Node> for Search<'_> {
    fn run(
        &mut self,
        ticks: u64,
        best: Option<&Best<Node>>,
        budget: &mut Budget,
    ) -> Result<Report<Node>, Stop> {
        self.search.set_bound(best.map_or(Cost::MAX, |best| best.cost));
        Ok(match self.search.run(ticks, budget)? {
            Status::Found(path) => Report::Plan(self.search.space().tree(&path, budget)?),
            Status::Exhausted if self.search.space().forward.task.numbers.has_overflowed() => Report::GaveUp,
            Status::Exhausted => Report::Exhausted,
            Status::Paused => Report::Paused,
        })
    }

    fn lower_bound(&self) -> Cost {
        if self.style == Style::Optimal { self.search.highest_rank() } else { 0 }
    }

    fn statistics(&self) -> Statistics {
        Statistics { initial_h: None, ..self.search.statistics() }
    }
}

/// A solver whose construction is tried with ever more ticks, one try in each turn.
pub struct Patient<'a, B> {
    build: B,
    allowance: u64,
    solver: Option<Box<dyn Solver<Node> + 'a>>,
}

impl<'a, B: FnMut(&mut Budget) -> Built<'a>> Patient<'a, B> {
    pub fn new(allowance: u64, build: B) -> Self {
        Self { build, allowance, solver: None }
    }
}

impl<'a, B: FnMut(&mut Budget) -> Built<'a> + Send> Solver<Node> for Patient<'a, B> {
    fn run(
        &mut self,
        ticks: u64,
        best: Option<&Best<Node>>,
        budget: &mut Budget,
    ) -> Result<Report<Node>, Stop> {
        if self.solver.is_none() {
            self.solver = budget.within(self.allowance, &mut self.build)?;
            self.allowance = self.allowance.saturating_mul(4);
        }
        self.solver.as_mut().map_or(Ok(Report::Paused), |solver| solver.run(ticks, best, budget))
    }

    fn lower_bound(&self) -> Cost {
        self.solver.as_ref().map_or(0, |solver| solver.lower_bound())
    }

    fn statistics(&self) -> Statistics {
        self.solver.as_ref().map(|solver| solver.statistics()).unwrap_or_default()
    }
}
