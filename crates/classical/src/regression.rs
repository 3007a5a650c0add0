//! Backward search over partial states (Bonet and Geffner, 2001; Alcázar et al., 2013), for a plain task.
//!
//! A state is a set of facts that would be enough to reach the goal. Only operators that achieve one of them and
//! undo none are tried. Sets with two facts that h² excludes are dropped, and so is a set that contains one
//! already expanded at no greater cost.

use planward_base::{Budget, Interner, Jagged, Stop, bits};
use planward_ground::{FactId, OperatorId, Task};
use planward_heuristics::{Combination, FromStart, Pairs};
use planward_search::{
    Advice, Best, BestFirst, Cost, Heuristic, Measure, Queue, Report, Settings, Solver, Space, Statistics,
    Status, Visit, Word,
};

use crate::Analysis;
use crate::subsets::Subsets;

/// Interned rows count their items in 32 bits.
const MAX_ITEMS: usize = 1 << 31;

struct Backward<'a> {
    task: &'a Task,
    pairs: Option<&'a Pairs>,
    achievers: Jagged<OperatorId>,
    states: Interner<FactId>,
    expanded: Subsets,
    /// Whether a subset must also have been reached as cheaply.
    minds_cost: bool,
    facts: Vec<FactId>,
}

impl Backward<'_> {
    fn facts(&self, state: &[Word]) -> &[FactId] {
        &self.states.rows()[state[0] as usize]
    }

    fn regresses(&self, facts: &[FactId], operator: OperatorId) -> bool {
        let (task, needs, effects) =
            (self.task, &self.task.preconditions[operator], &self.task.effects[operator]);
        let is_compatible = |fact: FactId, need: FactId| match self.pairs {
            Some(pairs) => bits::contains(pairs.partners(need), fact.index()),
            None => fact == need || task.variable_of[fact] != task.variable_of[need],
        };
        facts.iter().all(|&fact| match task.fact_in(effects, task.variable_of[fact]) {
            Some(effect) => effect == fact,
            None => needs.iter().all(|&need| is_compatible(fact, need)),
        })
    }
}

impl Space for Backward<'_> {
    fn width(&self) -> usize {
        1
    }

    fn initial(&mut self, state: &mut [Word], _: &mut Budget) -> Result<(), Stop> {
        state[0] = self.states.intern(&self.task.goal).0 as Word;
        Ok(())
    }

    fn is_goal(&mut self, state: &[Word], _: &mut Budget) -> Result<bool, Stop> {
        Ok(self.facts(state).iter().all(|&fact| self.task.initial[self.task.variable_of[fact]] == fact))
    }

    fn is_dominated(&mut self, state: &[Word], cost: Cost, budget: &mut Budget) -> Result<bool, Stop> {
        let (facts, cost) = (&self.states.rows()[state[0] as usize], if self.minds_cost { cost } else { 0 });
        let is_dominated = self.expanded.find(facts, |other| other <= cost, budget)?.is_some();
        if !is_dominated {
            *self.expanded.entry(facts) = Some(cost);
        }
        Ok(is_dominated)
    }

    fn steps(
        &mut self,
        state: &[Word],
        steps: &mut Vec<OperatorId>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let facts = self.facts(state);
        for &fact in facts {
            budget.tick(self.achievers[fact].len() * (4 + facts.len()))?;
            let is_first = |operator: OperatorId| {
                self.task.effects[operator]
                    .iter()
                    .all(|effect| *effect >= fact || facts.binary_search(effect).is_err())
            };
            steps.extend(
                self.achievers[fact]
                    .iter()
                    .filter(|&&operator| is_first(operator) && self.regresses(facts, operator)),
            );
        }
        Ok(())
    }

    fn allows(&mut self, state: &[Word], operator: OperatorId, _: &mut Budget) -> Result<bool, Stop> {
        Ok(self.regresses(self.facts(state), operator))
    }

    fn apply(&mut self, state: &mut [Word], operator: OperatorId, budget: &mut Budget) -> Result<(), Stop> {
        let remaining = self.states.rows()[state[0] as usize]
            .iter()
            .filter(|fact| !self.task.effects[operator].contains(fact));
        self.facts.clear();
        self.facts.extend(remaining.chain(&self.task.preconditions[operator]));
        self.facts.sort();
        self.facts.dedup();
        state[0] = self.states.intern(&self.facts).0 as Word;
        if self.states.rows().items().len() > MAX_ITEMS {
            Err(Stop::Memory)
        } else {
            budget.tick(20 + 3 * self.facts.len())
        }
    }

    fn cost(&self, operator: OperatorId) -> Cost {
        self.task.costs[operator]
    }
}

impl Heuristic<Backward<'_>> for FromStart<'_> {
    fn evaluate(
        &mut self,
        space: &mut Backward,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        self.estimate(space.facts(visit.state), budget)
    }
}

struct Regression<'a> {
    whole: &'a Analysis,
    search: BestFirst<'a, Backward<'a>>,
    optimal: bool,
}

/// Regression on `plain`, a plain form of `whole`: A* with h-max if `optimal`, else greedy search in which FF and
/// h-add take turns.
pub fn regression<'a>(
    whole: &'a Analysis,
    plain: &'a Analysis,
    optimal: bool,
    budget: &mut Budget,
) -> Result<Box<dyn Solver + 'a>, Stop> {
    let Some(part) = plain.reduce(budget)? else { return Ok(planward_search::proved_unsolvable()) };
    let task = &part.task;
    let (graph, combinations, settings) = if optimal {
        let settings = Settings {
            queues: vec![Queue::weighted(0, (1, 1))],
            reopen: true,
            late_goal_test: true,
            admissible: Some(0),
            ..Settings::default()
        };
        (part.real_relaxation(budget)?, &[Combination::Max][..], settings)
    } else {
        let [plan, sum] = [0, 1].map(Measure::Heuristic);
        let weighted = |estimate, other| Queue {
            ranks: vec![vec![(Measure::Depth, 1), (estimate, 5)], vec![(other, 1)]],
            ..Queue::default()
        };
        let queues = vec![Queue::by(&[plan, sum]), weighted(sum, plan), weighted(plan, sum)];
        (
            part.unit_relaxation(budget)?,
            &[Combination::RelaxedPlan, Combination::Sum][..],
            Settings { queues, ..Settings::default() },
        )
    };
    let heuristic = |&combination| {
        Ok(Box::new(FromStart::new(task, graph, combination, budget)?) as Box<dyn Heuristic<Backward>>)
    };
    let heuristics = combinations.iter().map(heuristic).collect::<Result<_, _>>()?;
    let (pairs, achievers) =
        (part.pairs(budget)?, task.effects.transpose(task.fact_count(), OperatorId::new));
    let space = Backward {
        task,
        pairs,
        achievers,
        states: Interner::default(),
        expanded: Subsets::default(),
        minds_cost: optimal,
        facts: Vec::new(),
    };
    Ok(Box::new(Regression { whole, search: BestFirst::new(space, heuristics, settings), optimal }))
}

impl Solver for Regression<'_> {
    fn run(&mut self, ticks: u64, best: Option<&Best>, budget: &mut Budget) -> Result<Report, Stop> {
        self.search.set_bound(best.map_or(Cost::MAX, |best| best.cost));
        match self.search.run(ticks, budget)? {
            Status::Found(path) => {
                self.whole.report(self.search.space().task, path.into_iter().rev().collect(), budget)
            }
            Status::Exhausted => {
                Ok(if self.optimal || best.is_none() { Report::Exhausted } else { Report::GaveUp })
            }
            Status::Paused => Ok(Report::Paused),
        }
    }

    fn lower_bound(&self) -> Cost {
        if self.optimal { self.search.highest_rank() } else { 0 }
    }

    fn statistics(&self) -> Statistics {
        self.search.statistics()
    }
}
