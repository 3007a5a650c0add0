//! Forward search as a portfolio member, and the textbook algorithms that users can ask for by name.

use planward_base::{Budget, Stop};
use planward_ground::Forward;
use planward_heuristics::{Additive, Blind, GoalCount, LandmarkCount, Max, RelaxedPlan};
use planward_search::{
    BestFirst, Cost, Evaluation, Heuristic, Measure, Queue, Settings, Statistics, Status, TieBreak,
};

use crate::shorten::shorten;
use crate::{Analysis, Report, Solver};

/// The extra turns that progress gives to preferred operators, as in LAMA.
pub(crate) const BOOST: i64 = 1000;

pub(crate) type Heuristics<'a> = Vec<Box<dyn Heuristic<Forward<'a>> + 'a>>;

/// A best-first search over the forward space.
pub(crate) struct ForwardSolver<'a> {
    whole: &'a Analysis,
    search: BestFirst<'a, Forward<'a>>,
    /// Whether running out of states under a bound proves that no cheaper plan exists.
    reopens: bool,
    /// If the first queue's first rank is at most this many times the optimum, the factor.
    rank_factor: Option<Cost>,
    lower_bound: Cost,
}

impl<'a> ForwardSolver<'a> {
    /// Searches the task of `part`, which is `whole` or a restriction of it that keeps its plans.
    pub fn new(
        whole: &'a Analysis,
        part: &'a Analysis,
        heuristics: Heuristics<'a>,
        settings: Settings,
    ) -> Self {
        let reopens = settings.reopen;
        Self {
            whole,
            search: BestFirst::new(Forward::new(&part.task), heuristics, settings),
            reopens,
            rank_factor: None,
            lower_bound: 0,
        }
    }

    /// Declares that the rank of the next node never exceeds `factor` times the optimum.
    pub fn proving(self, factor: Cost) -> Self {
        Self { rank_factor: Some(factor), ..self }
    }
}

impl Solver for ForwardSolver<'_> {
    fn run(&mut self, ticks: u64, bound: Option<Cost>, budget: &mut Budget) -> Result<Report, Stop> {
        self.search.set_bound(bound.unwrap_or(Cost::MAX));
        let status = self.search.run(ticks, budget)?;
        self.lower_bound = self
            .lower_bound
            .max(self.rank_factor.map_or(0, |factor| self.search.highest_rank().div_ceil(factor)));
        Ok(match status {
            Status::Found(plan) => {
                let space = self.search.space();
                let plan = shorten(space, plan, budget)?;
                Report::Plan(
                    plan.into_iter()
                        .map(|operator| self.whole.task.operator_from(space.task, operator))
                        .collect(),
                )
            }
            Status::Exhausted if bound.is_none() || self.reopens => Report::Exhausted,
            Status::Exhausted => Report::GaveUp,
            Status::Paused => Report::Paused,
        })
    }

    fn lower_bound(&self) -> Cost {
        self.lower_bound
    }

    fn statistics(&self) -> Statistics {
        self.search.statistics()
    }
}

/// The order in which a forward search expands states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// Fewest steps first.
    BreadthFirst,
    /// Lowest `g + weight * h` first, with the weight as a fraction.
    AStar(Cost, Cost),
    /// Lowest `h` first.
    Greedy,
}

/// The heuristics that users can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HeuristicName {
    /// Zero in a goal, else the cheapest action's cost.
    Blind,
    /// The number of unmet goals.
    GoalCount,
    /// h-max.
    Max,
    /// h-add.
    Additive,
    /// The cost of a relaxed plan.
    RelaxedPlan,
    /// The number of landmarks left.
    Landmarks,
}

impl HeuristicName {
    /// All of them.
    pub const ALL: &[Self] =
        &[Self::Blind, Self::GoalCount, Self::Max, Self::Additive, Self::RelaxedPlan, Self::Landmarks];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Blind => "blind",
            Self::GoalCount => "goal-count",
            Self::Max => "hmax",
            Self::Additive => "hadd",
            Self::RelaxedPlan => "ff",
            Self::Landmarks => "landmarks",
        }
    }

    /// Whether it never overestimates.
    pub fn is_admissible(self) -> bool {
        matches!(self, Self::Blind | Self::Max)
    }

    /// Whether its values are costs. If not, they count something.
    pub fn measures_cost(self) -> bool {
        !matches!(self, Self::GoalCount | Self::Landmarks)
    }

    /// Whether it names preferred operators.
    pub fn prefers(self) -> bool {
        matches!(self, Self::Additive | Self::RelaxedPlan)
    }

    /// The heuristic for a task, with its real costs.
    pub fn build<'a>(
        self,
        analysis: &'a Analysis,
        budget: &mut Budget,
    ) -> Result<Box<dyn Heuristic<Forward<'a>> + 'a>, Stop> {
        let task = &analysis.task;
        Ok(match self {
            Self::Blind => Box::new(Blind::new(task)),
            Self::GoalCount => Box::new(GoalCount),
            Self::Max => Box::new(Max::new(analysis.real_relaxation(budget)?)),
            Self::Additive => Box::new(Additive::new(task, analysis.real_relaxation(budget)?)),
            Self::RelaxedPlan => Box::new(RelaxedPlan::new(task, analysis.real_relaxation(budget)?)),
            Self::Landmarks => Box::new(LandmarkCount::new(analysis.landmarks(budget)?)),
        })
    }
}

/// A forward search as a user describes it.
#[derive(Clone, Debug)]
pub struct ForwardOptions {
    /// The order of expansion.
    pub algorithm: Algorithm,
    /// Each heuristic gets a queue, and the queues take turns.
    pub heuristics: Vec<HeuristicName>,
    /// Whether successors are evaluated only when their turn comes.
    pub lazy: bool,
    /// Whether preferred operators get queues of their own.
    pub preferred: bool,
    /// Whether the search must go on after its first plan, until it has a proof.
    pub exhaustive: bool,
    /// Shuffles successors if given.
    pub seed: Option<u64>,
}

/// The search that `options` describe.
pub fn forward_search<'a>(
    analysis: &'a Analysis,
    options: &ForwardOptions,
    budget: &mut Budget,
) -> Result<Box<dyn Solver + 'a>, Stop> {
    let heuristics =
        options.heuristics.iter().map(|name| name.build(analysis, budget)).collect::<Result<Vec<_>, _>>()?;
    let (indices, by_cost) = (0..heuristics.len(), options.exhaustive || analysis.task.has_equal_costs());
    let is_pure = !options.lazy && !options.preferred && heuristics.len() <= 1;
    let (mut queues, factor): (Vec<_>, _) = match options.algorithm {
        Algorithm::BreadthFirst if by_cost => (vec![Queue::by(&[Measure::Cost])], Some(1)),
        Algorithm::BreadthFirst => (vec![Queue::by(&[Measure::Depth])], None),
        Algorithm::AStar(numerator, denominator) => {
            let queue = |index| Queue {
                tie_break: TieBreak::Oldest,
                ..Queue::weighted(index, (numerator, denominator))
            };
            (
                indices.clone().map(queue).collect(),
                Some(numerator.max(denominator)).filter(|_| options.heuristics[0].is_admissible()),
            )
        }
        Algorithm::Greedy => {
            (indices.clone().map(|index| Queue::by(&[Measure::Heuristic(index)])).collect(), None)
        }
    };
    if options.preferred {
        queues.extend(queues.clone().into_iter().map(Queue::preferred));
    }
    let factor = factor.filter(|_| is_pure);
    let settings = Settings {
        evaluation: if options.lazy { Evaluation::Lazy } else { Evaluation::Eager },
        queues,
        reopen: options.exhaustive || matches!(options.algorithm, Algorithm::AStar(..)),
        late_goal_test: !options.lazy
            && (factor.is_some() || matches!(options.algorithm, Algorithm::AStar(..))),
        admissible: options.heuristics.iter().position(|name| name.is_admissible()),
        progress: indices.collect(),
        boost: BOOST,
        seed: options.seed,
    };
    let solver = ForwardSolver::new(analysis, analysis, heuristics, settings);
    Ok(Box::new(match factor {
        Some(factor) => solver.proving(factor),
        None => solver,
    }))
}
