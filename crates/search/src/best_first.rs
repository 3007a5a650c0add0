//! Best-first search, written once. [`Settings`] choose the variant; a run can be paused and resumed.
//!
//! A lazy queue holds one entry for all successors of a state, since they share its rank. The steps that are
//! not preferred are listed only when a queue first asks for one, which for most states is never.

use std::ops::Range;

use planward_base::{Budget, Stop};

use crate::open_list::OpenList;
use crate::tree::Tree;
use crate::{
    Advice, Cost, Evaluation, Heuristic, Measure, Settings, Space, StateId, StateStore, Step, Visit, Word,
};

/// How a stretch of search ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// A path to a goal, cheaper than the bound. The search can go on.
    Found(Vec<Step>),
    /// Every state under the bound has been expanded or proved a dead end.
    Exhausted,
    /// The ticks for this stretch are spent.
    Paused,
}

/// Counts of a search's work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// States whose successors were queued.
    pub expanded: u64,
    /// States that the heuristics were asked about.
    pub evaluated: u64,
    /// Successors computed, duplicates included.
    pub generated: u64,
    /// The first heuristic's value for the initial state.
    pub initial_h: Option<Cost>,
    /// For a method that plans in parallel steps, how many its plan has.
    pub parallel_steps: Option<usize>,
}

impl std::ops::AddAssign for Statistics {
    fn add_assign(&mut self, other: Self) {
        self.expanded += other.expanded;
        self.evaluated += other.evaluated;
        self.generated += other.generated;
        self.initial_h = self.initial_h.or(other.initial_h);
        self.parallel_steps = self.parallel_steps.or(other.parallel_steps);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Open,
    Closed,
    DeadEnd,
}

/// The steps that a lazy search has yet to take from a state, as ranges of [`BestFirst::waiting`].
struct Frontier {
    state: StateId,
    preferred: Range<u32>,
    others: Option<Range<u32>>,
}

/// A best-first search over the space `S`.
pub struct BestFirst<'a, S> {
    space: S,
    heuristics: Vec<Box<dyn Heuristic<S> + 'a>>,
    settings: Settings,
    states: StateStore,
    tree: Tree,
    marks: Vec<Mark>,
    /// Entries are states if the search is eager, and frontiers if it is lazy.
    open: Vec<OpenList>,
    frontiers: Vec<Frontier>,
    waiting: Vec<Step>,
    /// The state whose lookahead, still in `advice`, is to be followed next.
    looking_ahead: Option<StateId>,
    bound: Cost,
    highest_rank: Cost,
    best_values: Vec<Cost>,
    random: Option<fastrand::Rng>,
    statistics: Statistics,
    values: Vec<Cost>,
    advice: Advice,
    state: Vec<Word>,
    steps: Vec<Step>,
}

impl<'a, S: Space> BestFirst<'a, S> {
    /// A search that has not started. The settings refer to `heuristics` by index.
    pub fn new(space: S, heuristics: Vec<Box<dyn Heuristic<S> + 'a>>, settings: Settings) -> Self {
        let mut measures = settings.queues.iter().flat_map(|queue| queue.ranks.iter().flatten());
        Self {
            states: StateStore::new(space.width()),
            tree: Tree::new(measures.any(|&(measure, _)| measure == Measure::Depth)),
            marks: Vec::new(),
            open: settings.queues.iter().cloned().map(OpenList::new).collect(),
            frontiers: Vec::new(),
            waiting: Vec::new(),
            looking_ahead: None,
            bound: Cost::MAX,
            highest_rank: 0,
            best_values: vec![Cost::MAX; heuristics.len()],
            random: settings.seed.map(fastrand::Rng::with_seed),
            statistics: Statistics::default(),
            values: Vec::new(),
            advice: Advice::default(),
            state: vec![0; space.width()],
            steps: Vec::new(),
            space,
            heuristics,
            settings,
        }
    }

    /// The space being searched.
    pub fn space(&mut self) -> &mut S {
        &mut self.space
    }

    /// The states so far.
    pub fn states(&self) -> &StateStore {
        &self.states
    }

    /// A state's parent with the steps from it, the cost of its path, and whether it has been expanded.
    pub fn node(&self, id: StateId) -> ((Option<StateId>, &[Step]), Cost, bool) {
        let is_expanded =
            if self.settings.evaluation == Evaluation::Lazy { Mark::Open } else { Mark::Closed };
        (self.tree.arrival(id), self.tree.cost(id), self.marks[id] == is_expanded)
    }

    /// Goes on with other heuristics, ranking the open states anew. Only for an eager search.
    pub fn replace_heuristics(
        &mut self,
        heuristics: Vec<Box<dyn Heuristic<S> + 'a>>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        self.heuristics = heuristics;
        self.open = self.settings.queues.iter().cloned().map(OpenList::new).collect();
        for id in StateId::all(self.states.len()) {
            budget.tick(1)?;
            if self.marks[id] == Mark::Open {
                self.rank(id, false, budget)?;
            }
        }
        Ok(())
    }

    /// The work so far.
    pub fn statistics(&self) -> Statistics {
        self.statistics
    }

    /// From now on, looks only for paths that cost less than `bound`.
    pub fn set_bound(&mut self, bound: Cost) {
        self.bound = self.bound.min(bound);
    }

    /// The highest first rank of a state that an eager search has expanded. For A* it is at most the optimum, as
    /// long as the optimum is under the bound.
    pub fn highest_rank(&self) -> Cost {
        self.highest_rank
    }

    /// Searches for about `ticks` more ticks. After an error the search cannot go on.
    pub fn run(&mut self, ticks: u64, budget: &mut Budget) -> Result<Status, Stop> {
        let pause = budget.spent().saturating_add(ticks);
        let mut goal = None;
        if self.states.is_empty() {
            self.space.initial(&mut self.state, budget)?;
            goal = self.discover(None, &[], true, budget)?;
        }
        while goal.is_none() && budget.spent() < pause {
            budget.report([
                ("expanded", self.statistics.expanded),
                ("best h", self.best_values.first().copied().unwrap_or(0)),
            ]);
            budget.tick(10)?;
            goal = if let Some(from) = self.looking_ahead.take() {
                let steps = std::mem::take(&mut self.advice.lookahead);
                self.follow(from, &steps, true, budget)?
            } else {
                let candidates = self.open.iter().enumerate().filter(|(_, list)| !list.is_empty());
                let Some((turn, _)) = candidates.min_by_key(|(_, list)| list.turns) else {
                    return Ok(Status::Exhausted);
                };
                match self.settings.evaluation {
                    Evaluation::Eager => self.expand_next(turn, budget)?,
                    Evaluation::Lazy => self.generate_next(turn, budget)?,
                }
            };
        }
        Ok(goal.map_or(Status::Paused, |goal| Status::Found(self.tree.path(goal))))
    }

    /// Searches for a path that is `suitable`, until it has looked at `patience` states since the first heuristic
    /// last came nearer.
    pub fn run_while_nearing(
        &mut self,
        patience: u64,
        budget: &mut Budget,
        mut suitable: impl FnMut(&[Step], &mut Budget) -> Result<bool, Stop>,
    ) -> Result<Option<Vec<Step>>, Stop> {
        let (mut nearest, mut limit) = (Cost::MAX, patience);
        loop {
            match self.run(1, budget)? {
                Status::Found(path) if suitable(&path, budget)? => return Ok(Some(path)),
                Status::Exhausted => return Ok(None),
                _ if self.best_values[0] < nearest => {
                    (nearest, limit) = (self.best_values[0], self.statistics.evaluated + patience)
                }
                _ if self.statistics.evaluated < limit => {}
                _ => return Ok(None),
            }
        }
    }

    fn expand_next(&mut self, turn: usize, budget: &mut Budget) -> Result<Option<StateId>, Stop> {
        let list = &mut self.open[turn];
        let Some((&[rank, ..], entry)) = list.peek() else { return Ok(None) };
        list.pop();
        let id = StateId(entry);
        if self.marks[id] != Mark::Open || self.is_over_bound(self.tree.cost(id)) {
            return Ok(None);
        }
        self.open[turn].turns += 1;
        self.marks[id] = Mark::Closed;
        self.highest_rank = self.highest_rank.max(rank);
        if self.settings.late_goal_test && self.space.is_goal(self.states.get(id), budget)? {
            return Ok(Some(id));
        }
        if self.space.is_dominated(self.states.get(id), self.tree.cost(id), budget)? {
            return Ok(None);
        }
        self.statistics.expanded += 1;
        let mut preferred = Vec::new();
        if self.open.iter().any(|list| list.queue.preferred_only) {
            // Asking again costs less than keeping the advice for every generated state.
            self.evaluate(id, budget)?;
            preferred.clone_from(&self.advice.preferred);
        }
        let mut steps = std::mem::take(&mut self.steps);
        self.list_steps(id, &mut steps, budget)?;
        let mut goal = None;
        for step in &steps {
            let found = self.follow(id, &[*step], preferred.binary_search(step).is_ok(), budget)?;
            goal = goal.into_iter().chain(found).min_by_key(|&goal| self.tree.cost(goal));
            if goal.is_some() && !self.settings.reopen {
                break;
            }
        }
        self.steps = steps;
        Ok(goal)
    }

    fn generate_next(&mut self, turn: usize, budget: &mut Budget) -> Result<Option<StateId>, Stop> {
        let Some((_, entry)) = self.open[turn].peek() else { return Ok(None) };
        let entry = entry as usize;
        let from = self.frontiers[entry].state;
        let mut next = self.frontiers[entry].preferred.next();
        if next.is_none() && !self.open[turn].queue.preferred_only {
            if self.frontiers[entry].others.is_none() {
                let mut steps = std::mem::take(&mut self.steps);
                self.list_steps(from, &mut steps, budget)?;
                self.frontiers[entry].others = Some(wait(&mut self.waiting, &steps)?);
                self.steps = steps;
            }
            next = self.frontiers[entry].others.as_mut().and_then(Range::next);
        }
        let Some(next) = next else {
            self.open[turn].pop();
            return Ok(None);
        };
        let evaluated = self.statistics.evaluated;
        let goal = self.follow(from, &[self.waiting[next as usize]], true, budget)?;
        self.open[turn].turns += (self.statistics.evaluated - evaluated) as i64;
        Ok(goal)
    }

    fn list_steps(&mut self, id: StateId, steps: &mut Vec<Step>, budget: &mut Budget) -> Result<(), Stop> {
        steps.clear();
        self.space.steps(self.states.get(id), steps, budget)?;
        if let Some(random) = &mut self.random {
            random.shuffle(steps);
        }
        Ok(())
    }

    /// A saturated cost is still under an absent bound, so that huge costs never hide a plan.
    #[inline]
    fn is_over_bound(&self, cost: Cost) -> bool {
        cost >= self.bound && self.bound != Cost::MAX
    }

    #[inline]
    fn follow(
        &mut self,
        from: StateId,
        steps: &[Step],
        preferred: bool,
        budget: &mut Budget,
    ) -> Result<Option<StateId>, Stop> {
        self.state.copy_from_slice(self.states.get(from));
        for &step in steps {
            self.space.apply(&mut self.state, step, budget)?;
        }
        self.statistics.generated += 1;
        self.discover(Some(from), steps, preferred, budget)
    }

    /// Files `self.state`, reached from `parent` by `steps`. Returns it if it is a goal.
    #[inline]
    fn discover(
        &mut self,
        parent: Option<StateId>,
        steps: &[Step],
        preferred: bool,
        budget: &mut Budget,
    ) -> Result<Option<StateId>, Stop> {
        budget.tick(15 + self.state.len())?;
        let start = parent.map_or(0, |parent| self.tree.cost(parent));
        let cost = steps.iter().fold(start, |cost, &step| cost.saturating_add(self.space.cost(step)));
        if self.is_over_bound(cost) {
            return Ok(None);
        }
        let (id, is_new) = self.states.insert(&self.state, budget)?;
        if is_new {
            self.marks.push(Mark::Open);
        } else if !self.settings.reopen || cost >= self.tree.cost(id) || self.marks[id] == Mark::DeadEnd {
            return Ok(None);
        }
        self.tree.link(id, parent, steps, cost);
        if !self.settings.late_goal_test && self.space.is_goal(&self.state, budget)? {
            self.marks[id] = Mark::Closed;
            return Ok(Some(id));
        }
        if !self.rank(id, preferred, budget)? && is_new && parent.is_some() && self.settings.forget_pruned {
            self.states.pop();
            self.marks.pop();
        }
        Ok(None)
    }

    /// Evaluates a state and, unless it is hopeless, queues it. Says whether it did.
    #[inline]
    fn rank(&mut self, id: StateId, preferred: bool, budget: &mut Budget) -> Result<bool, Stop> {
        self.statistics.evaluated += 1;
        let alive = self.evaluate(id, budget)?;
        self.marks[id] = if alive { Mark::Open } else { Mark::DeadEnd };
        if id == StateId(0) {
            self.statistics.initial_h = self.values.first().copied();
        }
        let is_too_dear =
            |index: usize| self.is_over_bound(self.tree.cost(id).saturating_add(self.values[index]));
        if !alive || self.settings.admissible.is_some_and(is_too_dear) {
            return Ok(false);
        }
        self.enqueue(id, preferred, budget).map(|()| true)
    }

    /// Fills `values` and `advice`, and says whether a goal may be reachable.
    fn evaluate(&mut self, id: StateId, budget: &mut Budget) -> Result<bool, Stop> {
        self.values.clear();
        self.advice.preferred.clear();
        self.advice.lookahead.clear();
        self.looking_ahead = None;
        let (parent, steps) = self.tree.arrival(id);
        for heuristic in &mut self.heuristics {
            let visit = Visit { id, state: self.states.get(id), parent, steps, earlier: &self.values };
            match heuristic.evaluate(&mut self.space, &visit, &mut self.advice, budget)? {
                Some(value) => self.values.push(value),
                None => return Ok(false),
            }
        }
        self.advice.preferred.sort_unstable();
        self.advice.preferred.dedup();
        Ok(true)
    }

    fn enqueue(&mut self, id: StateId, mut preferred: bool, budget: &mut Budget) -> Result<(), Stop> {
        let mut entry = id.0;
        if self.settings.evaluation == Evaluation::Lazy {
            self.statistics.expanded += 1;
            if let Some(random) = &mut self.random {
                random.shuffle(&mut self.advice.preferred);
            }
            (entry, preferred) = (self.frontiers.len() as u32, !self.advice.preferred.is_empty());
            self.frontiers.push(Frontier {
                state: id,
                preferred: wait(&mut self.waiting, &self.advice.preferred)?,
                others: None,
            });
        }
        let progress =
            self.settings.progress.iter().any(|&index| self.values[index] < self.best_values[index]);
        for (best, &value) in self.best_values.iter_mut().zip(&self.values) {
            *best = value.min(*best);
        }
        for list in &mut self.open {
            if list.queue.preferred_only && progress {
                list.turns -= self.settings.boost;
            }
            if preferred || !list.queue.preferred_only {
                list.push(entry, |measure| match measure {
                    Measure::Cost => self.tree.cost(id),
                    Measure::Depth => self.tree.depth(id),
                    Measure::Heuristic(index) => self.values[index],
                });
            }
        }
        self.looking_ahead = (!self.advice.lookahead.is_empty()).then_some(id);
        budget.tick(10 * self.open.len())
    }
}

fn wait(waiting: &mut Vec<Step>, steps: &[Step]) -> Result<Range<u32>, Stop> {
    let start = waiting.len() as u32;
    waiting.extend_from_slice(steps);
    Ok(start..u32::try_from(waiting.len()).map_err(|_| Stop::Memory)?)
}
