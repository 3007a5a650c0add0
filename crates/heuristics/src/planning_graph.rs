//! The planning graph with mutexes (Blum and Furst, 1997), for a plain task.
//!
//! Facts, operators and compatible pairs only ever appear, so the whole graph is the first level of each.

use planward_base::{Budget, Jagged, Stop, bits};
use planward_ground::{FactId, Forward, OperatorId, Task};
use planward_search::{Advice, Cost, Heuristic, Visit};

use crate::Pairs;

/// A number of parallel steps.
pub type Level = u16;
const NEVER: Level = Level::MAX;

/// Something that gives a fact at the next level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// The fact stays as it is.
    Persist(FactId),
    /// An operator.
    Operator(OperatorId),
}

/// A planning graph that grows a level at a time.
pub struct PlanningGraph<'a> {
    /// The task.
    pub task: &'a Task,
    /// Pairs outside these are never looked for.
    pairs: &'a Pairs,
    /// For each fact, the operators that achieve it.
    pub achievers: Jagged<OperatorId>,
    /// For each pair of facts, the first level where they are not mutex.
    pair_levels: Vec<Level>,
    /// For each fact, those that are not mutex with it at the top level.
    partners: Vec<Vec<u64>>,
    operator_levels: Vec<Level>,
    top: Level,
    has_levelled_off: bool,
}

impl<'a> PlanningGraph<'a> {
    /// A graph with no level yet. Its states must respect `pairs`.
    pub fn new(task: &'a Task, pairs: &'a Pairs, budget: &mut Budget) -> Result<Self, Stop> {
        let facts = task.fact_count();
        budget.reserve(3 * facts * facts)?;
        Ok(Self {
            task,
            pairs,
            achievers: task.effects.transpose(facts, OperatorId::new),
            pair_levels: Vec::new(),
            partners: vec![vec![0; bits::words_for(facts)]; facts],
            operator_levels: vec![NEVER; task.operator_count()],
            top: 0,
            has_levelled_off: false,
        })
    }

    /// Starts again with `state` as level zero.
    pub fn start(&mut self, state: &[FactId], budget: &mut Budget) -> Result<(), Stop> {
        self.pair_levels.clear();
        for partners in &mut self.partners {
            budget.tick(partners.len() * 4)?;
            partners.fill(0);
            self.pair_levels.resize(self.pair_levels.len() + self.task.fact_count(), NEVER);
        }
        self.operator_levels.fill(NEVER);
        (self.top, self.has_levelled_off) = (0, false);
        for &left in state {
            budget.tick(3 * state.len())?;
            state.iter().for_each(|&right| self.join(left, right));
        }
        Ok(())
    }

    fn join(&mut self, left: FactId, right: FactId) {
        for (left, right) in [(left, right), (right, left)] {
            bits::insert(&mut self.partners[left], right.index());
            self.pair_levels[left.index() * self.task.fact_count() + right.index()] = self.top;
        }
    }

    /// The last level that differs from the one before.
    pub fn top(&self) -> Level {
        self.top
    }

    /// Whether all further levels equal the top one.
    pub fn has_levelled_off(&self) -> bool {
        self.has_levelled_off
    }

    /// The first level so far where the two facts hold and are not mutex.
    #[inline]
    pub fn level(&self, left: FactId, right: FactId) -> Option<Level> {
        Some(self.pair_levels[left.index() * self.task.fact_count() + right.index()])
            .filter(|&level| level != NEVER)
    }

    /// The first level so far where an operator can be applied.
    #[inline]
    pub fn operator_level(&self, operator: OperatorId) -> Option<Level> {
        Some(self.operator_levels[operator]).filter(|&level| level != NEVER)
    }

    /// Whether at `level` each of `left` can hold together with each of `right`.
    #[inline]
    pub fn admits(&self, left: &[FactId], right: &[FactId], level: Level) -> bool {
        left.iter().all(|&left| {
            right.iter().all(|&right| self.level(left, right).is_some_and(|first| first <= level))
        })
    }

    /// What a support needs and what it gives.
    #[inline]
    pub fn parts<'b>(&'b self, support: &'b Support) -> (&'b [FactId], &'b [FactId]) {
        match support {
            Support::Persist(fact) => (std::slice::from_ref(fact), std::slice::from_ref(fact)),
            Support::Operator(operator) => {
                (&self.task.preconditions[*operator], &self.task.effects[*operator])
            }
        }
    }

    /// Whether two supports exclude each other at `level`: one undoes what the other needs or gives, or their
    /// needs compete.
    #[inline]
    pub fn are_mutex(&self, left: Support, right: Support, level: Level) -> bool {
        let ((left_needs, left_gives), (right_needs, right_gives)) = (self.parts(&left), self.parts(&right));
        let clash = |gives: &[FactId], facts: &[FactId]| {
            gives.iter().any(|&given| {
                facts
                    .iter()
                    .any(|&fact| fact != given && self.task.variable_of[fact] == self.task.variable_of[given])
            })
        };
        left != right
            && (!self.admits(left_needs, right_needs, level)
                || clash(left_gives, right_needs)
                || clash(right_gives, left_needs)
                || clash(left_gives, right_gives))
    }

    /// Adds a level, unless the graph has levelled off. Says whether it did.
    pub fn grow(&mut self, budget: &mut Budget) -> Result<bool, Stop> {
        let (task, level) = (self.task, self.top);
        if self.has_levelled_off {
            return Ok(false);
        }
        // The facts that the new level can have.
        let mut arriving = vec![0; bits::words_for(task.fact_count())];
        for fact in FactId::all(task.fact_count()).filter(|&fact| self.level(fact, fact).is_some()) {
            bits::insert(&mut arriving, fact.index());
        }
        for operator in task.operators() {
            budget.tick(4)?;
            let needs = &task.preconditions[operator];
            if self.operator_levels[operator] == NEVER && self.admits(needs, needs, level) {
                self.operator_levels[operator] = level;
                task.effects[operator].iter().for_each(|fact| _ = bits::insert(&mut arriving, fact.index()));
            }
        }
        let (mut next, mut wanted) = (self.partners.clone(), Vec::new());
        for operator in task.operators().filter(|&operator| self.operator_levels[operator] != NEVER) {
            let own = Support::Operator(operator);
            for &given in &task.effects[operator] {
                wanted.clear();
                wanted.extend(
                    self.pairs
                        .partners(given)
                        .iter()
                        .zip(&next[given])
                        .zip(&arriving)
                        .map(|((possible, known), arriving)| possible & !known & arriving),
                );
                budget.tick(5 + wanted.len())?;
                for other in bits::ones(&wanted).map(FactId::new) {
                    let operators = self.achievers[other]
                        .iter()
                        .filter(|&&operator| self.operator_levels[operator] != NEVER)
                        .map(|&operator| Support::Operator(operator));
                    let mut work = 3 + self.achievers[other].len() / 2;
                    let mut supports = self
                        .level(other, other)
                        .map(|_| Support::Persist(other))
                        .into_iter()
                        .chain(operators)
                        .inspect(|_| work += 6);
                    if supports.any(|support| !self.are_mutex(own, support, level)) {
                        bits::insert(&mut next[given], other.index());
                        bits::insert(&mut next[other], given.index());
                    }
                    budget.tick(work)?;
                }
            }
        }
        self.has_levelled_off = next == self.partners;
        self.top = Some(level + Level::from(!self.has_levelled_off))
            .filter(|&top| top != NEVER)
            .ok_or(Stop::Memory)?;
        for (fact, next) in FactId::all(next.len()).zip(next) {
            let new: Vec<_> =
                next.iter().zip(&self.partners[fact]).map(|(next, known)| next & !known).collect();
            budget.tick(
                new.len() + 5 * bits::ones(&new).map(|other| self.join(fact, FactId::new(other))).count(),
            )?;
        }
        Ok(!self.has_levelled_off)
    }

    /// Grows until the goals hold together, and says whether they do.
    pub fn reach_goal(&mut self, budget: &mut Budget) -> Result<bool, Stop> {
        while !self.admits(&self.task.goal, &self.task.goal, self.top) {
            if !self.grow(budget)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The first level where no two goals are mutex, times a cost that every step has at least (Nguyen and
/// Kambhampati, 2000).
pub struct SetLevel<'a>(pub PlanningGraph<'a>, pub Cost);

impl Heuristic<Forward<'_>> for SetLevel<'_> {
    fn evaluate(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        self.0.start(space.facts(visit.state), budget)?;
        Ok(self.0.reach_goal(budget)?.then(|| Cost::from(self.0.top).saturating_mul(self.1)))
    }
}
