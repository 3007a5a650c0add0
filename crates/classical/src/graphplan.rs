//! GraphPlan (Blum and Furst, 1997): search the planning graph backwards, a level more each time, for a plan with
//! the fewest parallel steps.
//!
//! A failure is traced to the goals that caused it, which gives backjumping and small no-goods (Kambhampati, 2000).
//! Small no-goods need their own form of the termination test. Once the graph has levelled off, each no-good is
//! moved up a level if it fails there too; when a level is left with none of its own, the no-goods above it can
//! never be reached, and the goal is among them.

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Stop};
use planward_ground::{FactId, OperatorId};
use planward_heuristics::{Level, PlanningGraph, Support};
use planward_search::{Finished, Report, Solver, Statistics};

use crate::Analysis;
use crate::subsets::Subsets;

/// The choice of supports for a set of goals at one level.
struct Frame {
    level: Level,
    /// Latest to appear first.
    goals: Vec<FactId>,
    /// For each goal so far: the supports tried, the one chosen unless an earlier choice gives the goal too, and
    /// the goals to blame for the failures.
    choices: Vec<(usize, Option<Support>, FixedBitSet)>,
}

struct Extraction<'a> {
    graph: PlanningGraph<'a>,
    /// Sets of facts, each with the highest level at which it is known to be out of reach.
    nogoods: Vec<(Vec<FactId>, Level)>,
    index: Subsets,
    statistics: Statistics,
}

/// Runs GraphPlan on `plain`, a plain form of `whole`.
pub fn graphplan<'a>(
    whole: &Analysis,
    plain: &Analysis,
    budget: &mut Budget,
) -> Result<Box<dyn Solver + 'a>, Stop> {
    let task = &plain.task;
    let mut graph = PlanningGraph::new(task, plain.reachable_pairs(budget)?, budget)?;
    graph.start(&task.initial, budget)?;
    if !graph.reach_goal(budget)? {
        return Ok(planward_search::proved_unsolvable());
    }
    let mut level = graph.top();
    let mut extraction = Extraction {
        graph,
        nogoods: Vec::new(),
        index: Subsets::default(),
        statistics: Statistics::default(),
    };
    loop {
        budget.report([("level", level.into()), ("no-goods", extraction.nogoods.len() as u64)]);
        if let Some(plan) = extraction.extract(&task.goal, level, true, budget)? {
            let statistics = Statistics { parallel_steps: Some(level.into()), ..extraction.statistics };
            return Ok(Box::new(Finished(Some(whole.report(task, plan, budget)?), statistics)));
        }
        if !extraction.graph.grow(budget)? && extraction.is_stuck(level, budget)? {
            return Ok(Box::new(Finished(Some(Report::Exhausted), extraction.statistics)));
        }
        level = level.checked_add(1).ok_or(Stop::Memory)?;
    }
}

impl Extraction<'_> {
    fn frame(&mut self, mut goals: Vec<FactId>, level: Level) -> Frame {
        self.statistics.expanded += 1;
        goals.sort_by_key(|&goal| {
            (std::cmp::Reverse(self.graph.level(goal, goal)), self.graph.achievers[goal].len())
        });
        Frame { level, goals, choices: Vec::new() }
    }

    fn known_failure(
        &mut self,
        facts: &[FactId],
        level: Level,
        budget: &mut Budget,
    ) -> Result<Option<usize>, Stop> {
        let nogoods = &self.nogoods;
        Ok(self.index.find(facts, |id| nogoods[id as usize].1 >= level, budget)?.map(|id| id as usize))
    }

    fn remember(&mut self, mut facts: Vec<FactId>, level: Level) -> usize {
        facts.sort_unstable();
        let id = *self.index.entry(&facts).get_or_insert(self.nogoods.len() as u64) as usize;
        match self.nogoods.get_mut(id) {
            Some(known) => known.1 = level.max(known.1),
            None => self.nogoods.push((facts, level)),
        }
        id
    }

    /// A plan for `goals`, which are not mutex at `level`. Unless `deep`, only the last step is looked for.
    fn extract(
        &mut self,
        goals: &[FactId],
        level: Level,
        deep: bool,
        budget: &mut Budget,
    ) -> Result<Option<Vec<OperatorId>>, Stop> {
        let mut frames = vec![self.frame(goals.to_vec(), level)];
        // The no-good that the last frame's needs contain.
        let mut failure: Option<usize> = None;
        while let Some(frame) = frames.last_mut().filter(|frame| frame.level > 0) {
            let blame = failure.take().map(|nogood| frame.blame(&self.graph, &self.nogoods[nogood].0));
            if let Err(blame) = frame.advance(&self.graph, blame, budget)? {
                let (facts, level) = (blame.ones().map(|place| frame.goals[place]).collect(), frame.level);
                failure = Some(self.remember(facts, level));
                frames.pop();
                continue;
            }
            let mut needs: Vec<_> =
                frame.supports().flat_map(|(_, support)| self.graph.parts(support).0).copied().collect();
            needs.sort_unstable();
            needs.dedup();
            budget.tick(50 + 10 * needs.len())?;
            self.statistics.generated += 1;
            let below = frame.level - 1;
            failure = self.known_failure(&needs, below, budget)?;
            if failure.is_none() {
                frames.push(self.frame(needs, if deep { below } else { 0 }));
            }
        }
        let supports = frames.iter().rev().flat_map(Frame::supports);
        let plan = supports.filter_map(|(_, support)| {
            if let Support::Operator(operator) = support { Some(*operator) } else { None }
        });
        Ok((!frames.is_empty()).then(|| plan.collect()))
    }

    /// Whether the no-goods, now that the goal has failed at `top`, prove that it always will.
    fn is_stuck(&mut self, top: Level, budget: &mut Budget) -> Result<bool, Stop> {
        for level in self.graph.top()..top {
            let mut is_empty = true;
            for id in 0..self.nogoods.len() {
                budget.tick(1)?;
                if self.nogoods[id].1 == level {
                    let facts = self.nogoods[id].0.clone();
                    let moves = self.known_failure(&facts, level + 1, budget)?.is_some()
                        || self.extract(&facts, level + 1, false, budget)?.is_none();
                    self.nogoods[id].1 = level + Level::from(moves);
                    is_empty &= moves;
                }
            }
            if is_empty {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Frame {
    fn supports(&self) -> impl Iterator<Item = (usize, &Support)> {
        self.choices.iter().enumerate().filter_map(|(place, choice)| Some((place, choice.1.as_ref()?)))
    }

    /// For each fact of a no-good, the first goal whose support needs it.
    fn blame(&self, graph: &PlanningGraph, nogood: &[FactId]) -> FixedBitSet {
        let mut blame = FixedBitSet::with_capacity(self.goals.len());
        blame.extend(
            nogood
                .iter()
                .filter_map(|fact| self.supports().find(|(_, support)| graph.parts(support).0.contains(fact)))
                .map(|(place, _)| place),
        );
        blame
    }

    /// Finds the next supports for all goals, after the last ones failed through `blame`. If there are none, gives
    /// the goals that are to blame.
    fn advance(
        &mut self,
        graph: &PlanningGraph,
        mut blame: Option<FixedBitSet>,
        budget: &mut Budget,
    ) -> Result<Result<(), FixedBitSet>, Stop> {
        let level = self.level - 1;
        loop {
            let (mut tried, mut culprits) = match blame.take() {
                Some(mut blame) => {
                    let Some(place) = blame.ones().take_while(|&place| place < self.choices.len()).last()
                    else {
                        return Ok(Err(blame));
                    };
                    let (tried, _, earlier) =
                        self.choices.drain(place..).next().expect("the place is among the choices");
                    blame.union_with(&earlier);
                    (tried, blame)
                }
                None if self.choices.len() == self.goals.len() => return Ok(Ok(())),
                None => (0, FixedBitSet::with_capacity(self.goals.len())),
            };
            let (place, goal) = (self.choices.len(), self.goals[self.choices.len()]);
            budget.tick(20 + 2 * place)?;
            if self.supports().any(|(_, support)| graph.parts(support).1.contains(&goal)) {
                self.choices.push((0, None, culprits));
                continue;
            }
            culprits.insert(place);
            let mut chosen = None;
            while chosen.is_none() && tried <= graph.achievers[goal].len() {
                let (support, first) = match tried.checked_sub(1).map(|index| graph.achievers[goal][index]) {
                    None => (Support::Persist(goal), graph.level(goal, goal)),
                    Some(operator) => (Support::Operator(operator), graph.operator_level(operator)),
                };
                tried += 1;
                if first.is_some_and(|first| first <= level) {
                    budget.tick(5 * place)?;
                    match self.supports().find(|(_, other)| graph.are_mutex(support, **other, level)) {
                        Some((rival, _)) => culprits.insert(rival),
                        None => chosen = Some(support),
                    }
                }
            }
            if chosen.is_some() {
                self.choices.push((tried, chosen, culprits))
            } else {
                blame = Some(culprits)
            }
        }
    }
}
