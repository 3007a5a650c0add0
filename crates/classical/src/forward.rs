//! Forward search as a portfolio member, and the textbook algorithms that users can ask for by name.

use planward_base::{Budget, Stop};
use planward_ground::{Forward, OperatorId};
use planward_search::{
    Best, BestFirst, Cost, Evaluation, Heuristic, Measure, Queue, Report, Settings, Solver, Space, StateId,
    Statistics, Status,
};

use crate::{Analysis, HeuristicName};

/// The extra turns that progress gives to preferred operators, as in LAMA.
pub const BOOST: i64 = 1000;

/// The heuristics of one search.
pub type Heuristics<'a> = Vec<Box<dyn Heuristic<Forward<'a>> + 'a>>;

/// A best-first search over the forward space.
pub struct ForwardSolver<'a> {
    whole: &'a Analysis,
    search: BestFirst<'a, Forward<'a>>,
    /// Whether running out of states under a bound proves that no cheaper plan exists.
    reopens: bool,
    /// If the first queue's first rank is at most this many times the optimum, the factor.
    rank_factor: Option<Cost>,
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
        }
    }
}

impl Solver for ForwardSolver<'_> {
    fn run(&mut self, ticks: u64, best: Option<&Best>, budget: &mut Budget) -> Result<Report, Stop> {
        self.search.set_bound(best.map_or(Cost::MAX, |best| best.cost));
        Ok(match self.search.run(ticks, budget)? {
            Status::Found(plan) => self.whole.report_in_any_order(self.search.space().task, plan, budget)?,
            Status::Exhausted if self.whole.task.numbers.has_overflowed() => Report::GaveUp,
            Status::Exhausted if best.is_none() || self.reopens => Report::Exhausted,
            Status::Exhausted => Report::GaveUp,
            Status::Paused => Report::Paused,
        })
    }

    fn lower_bound(&self) -> Cost {
        self.rank_factor
            .filter(|_| !self.whole.task.numbers.has_overflowed())
            .map_or(0, |factor| self.search.highest_rank().div_ceil(factor))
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
    Ok(Box::new(build(analysis, options, budget)?))
}

/// A state of a search tree.
pub struct Explored {
    /// Its parent's place in the list, and the operator from there.
    pub arrival: Option<(usize, OperatorId)>,
    /// The cost of its path.
    pub cost: Cost,
    /// Whether its successors were queued.
    pub is_expanded: bool,
}

/// Searches for at most `ticks`. Returns the states in order of discovery, and the place of the goal that was found.
pub fn explore(
    analysis: &Analysis,
    options: &ForwardOptions,
    ticks: u64,
    budget: &mut Budget,
) -> Result<(Vec<Explored>, Option<usize>), Stop> {
    let mut search = build(analysis, options, budget)?.search;
    let mut goal = None;
    if let Status::Found(plan) = search.run(ticks, budget)? {
        let mut state = search.space().initial_state();
        plan.into_iter().try_for_each(|step| search.space().apply(&mut state, step, budget))?;
        goal = search.states().find(&state).map(StateId::index);
    }
    let explored = |((parent, steps), cost, is_expanded): ((Option<StateId>, &[OperatorId]), _, _)| {
        Explored { arrival: parent.map(|parent| (parent.index(), steps[0])), cost, is_expanded }
    };
    Ok((StateId::all(search.states().len()).map(|id| explored(search.node(id))).collect(), goal))
}

fn build<'a>(
    analysis: &'a Analysis,
    options: &ForwardOptions,
    budget: &mut Budget,
) -> Result<ForwardSolver<'a>, Stop> {
    let heuristics =
        options.heuristics.iter().map(|name| name.build(analysis, budget)).collect::<Result<Vec<_>, _>>()?;
    let (indices, by_cost) = (0..heuristics.len(), options.exhaustive || analysis.task.has_equal_costs());
    let is_pure = !options.lazy && !options.preferred && heuristics.len() <= 1;
    let (mut queues, factor): (Vec<_>, _) = match options.algorithm {
        Algorithm::BreadthFirst if by_cost => (vec![Queue::by(&[Measure::Cost])], Some(1)),
        Algorithm::BreadthFirst => (vec![Queue::by(&[Measure::Depth])], None),
        Algorithm::AStar(numerator, denominator) => {
            let queue = |index| Queue::weighted(index, (numerator, denominator));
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
        forget_pruned: false,
    };
    Ok(ForwardSolver { rank_factor: factor, ..ForwardSolver::new(analysis, analysis, heuristics, settings) })
}
