//! The relaxed composition heuristic (Höller, Bercher, Behnke and Biundo, 2018), with h-add.
//!
//! An action costs what its precondition does in the delete relaxation, a task what its cheapest method does, and a
//! network the sum of its tasks. These costs depend on the state alone, and most steps only change the network, so they
//! are kept for each state.

use planward_base::{Budget, Interner, Stop};
use planward_ground::OperatorId;
use planward_heuristics::{MonotoneQueue, RelaxedPlan};
use planward_search::{Advice, Cost, Heuristic, Visit, Word};

use super::instantiate::Grounded;
use super::network::Entry;
use super::progression::{Progression, STUCK};

const INFINITE: Cost = Cost::MAX;
/// The most costs that are kept.
const CACHE: usize = 1 << 22;

pub struct Composition<'a> {
    grounded: &'a Grounded,
    relaxed: RelaxedPlan<'a>,
    /// Whether an action costs what it really does, if it can be reached at all. Then nothing is overestimated.
    is_admissible: bool,
    /// For each ground task, the goals that it may make true. Goals that are 128 places apart share a bit.
    achieves: Vec<u128>,
    states: Interner<Word>,
    /// For each of the states, the cost of each ground task and then that of the goal.
    costs: Vec<Cost>,
    /// For each ground method, the subtasks that have no cost yet, and the sum so far.
    waiting: Vec<(u32, Cost)>,
    open: MonotoneQueue,
}

impl<'a> Composition<'a> {
    pub fn new(grounded: &'a Grounded, is_admissible: bool, budget: &mut Budget) -> Result<Self, Stop> {
        let task = &grounded.analysis.task;
        let bit = |fact| task.goal.binary_search(&fact).map_or(0, |place| 1 << (place % 128));
        let own = |operator: &Option<OperatorId>| {
            operator
                .iter()
                .flat_map(|&operator| task.all_effects(operator))
                .fold(0, |bits, effect| bits | bit(effect.0))
        };
        let mut achieves: Vec<u128> = grounded.operators.iter().map(own).collect();
        let mut open: Vec<_> = (0..achieves.len()).filter(|&task| achieves[task] != 0).collect();
        while let Some(below) = open.pop() {
            budget.tick(5 + 3 * grounded.users[below].len())?;
            for above in
                grounded.users[below].iter().map(|&method| grounded.methods[method as usize].task as usize)
            {
                open.extend((achieves[below] & !achieves[above] != 0).then_some(above));
                achieves[above] |= achieves[below];
            }
        }
        let relaxed = RelaxedPlan::new(task, grounded.analysis.unit_relaxation(budget)?).with_all_costs();
        Ok(Self {
            grounded,
            relaxed,
            is_admissible,
            achieves,
            states: Interner::default(),
            costs: Vec::new(),
            waiting: Vec::new(),
            open: MonotoneQueue::default(),
        })
    }

    /// Appends the costs for a state, by Knuth's generalisation of Dijkstra's algorithm.
    fn add_costs(
        &mut self,
        space: &mut Progression,
        state: &[Word],
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let (grounded, task, first) = (self.grounded, &self.grounded.analysis.task, self.costs.len());
        let goal =
            self.relaxed.evaluate(&mut space.forward, &Visit::root(state), &mut Advice::default(), budget)?;
        self.costs.resize(first + grounded.operators.len(), INFINITE);
        self.costs.push(goal.map_or(INFINITE, |goal| if self.is_admissible { 0 } else { goal }));
        if goal.is_none() {
            return Ok(());
        }
        budget.tick(
            6 * (grounded.operators.len() + grounded.methods.len())
                + 2 * (grounded.subtasks.items().len() + task.preconditions.items().len()),
        )?;
        let (costs, step) = (&mut self.costs[first..], Cost::from(!self.is_admissible));
        let needs = |operator: OperatorId| {
            task.preconditions[operator]
                .iter()
                .try_fold(0, |sum, &fact| Some(sum + step * self.relaxed.fact_cost(fact)?))
        };
        let open = &mut self.open;
        open.clear();
        self.waiting.clear();
        self.waiting.extend(grounded.methods.iter().zip(grounded.subtasks.iter()).map(
            |(method, subtasks)| match method.test.map_or(Some(0), needs) {
                Some(cost) => (subtasks.len() as u32, step + cost),
                None => (u32::MAX, 0),
            },
        ));
        let offer = |costs: &mut [Cost], open: &mut MonotoneQueue, method: usize, cost: Cost| {
            let above = grounded.methods[method].task as usize;
            // Rounding down keeps the estimate admissible.
            let cost = u32::try_from(cost).unwrap_or(u32::MAX);
            if Cost::from(cost) < costs[above] {
                costs[above] = cost.into();
                open.push(cost, above as u32);
            }
        };
        (0..self.waiting.len())
            .filter(|&method| self.waiting[method].0 == 0)
            .for_each(|method| offer(costs, open, method, self.waiting[method].1));
        // No method changes the cost of an action, so those need no queue.
        let price = |operator: OperatorId| {
            Some(needs(operator)? + if self.is_admissible { task.costs[operator] } else { 1 })
        };
        let mut actions = grounded
            .operators
            .iter()
            .enumerate()
            .filter_map(|(action, operator)| Some((price((*operator)?)?, action)));
        while let Some((cost, below)) =
            actions.next().or_else(|| open.pop().map(|(cost, task)| (cost.into(), task as usize)))
        {
            if cost > costs[below] {
                continue;
            }
            costs[below] = cost;
            for &method in &grounded.users[below] {
                let (missing, sum) = &mut self.waiting[method as usize];
                (*missing, *sum) = (*missing - 1, sum.saturating_add(cost).min(INFINITE - 1));
                if *missing == 0 {
                    offer(costs, open, method as usize, *sum);
                }
            }
        }
        Ok(())
    }
}

impl Heuristic<Progression<'_>> for Composition<'_> {
    fn evaluate(
        &mut self,
        space: &mut Progression,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let Some((&network, state)) = visit.state.split_last().filter(|(network, _)| **network != STUCK)
        else {
            return Ok(None);
        };
        let (task, mut tasks, mut tests, mut achievable) = (space.forward.task, Vec::new(), 0, 0);
        space.networks.each(network as u32, |entry| match entry {
            Entry::Task(task) => {
                achievable |= self.achieves[task as usize];
                tasks.push(task as usize);
            }
            _ => tests += 1,
        });
        budget.tick(30 + 8 * tasks.len() + task.goal.len())?;
        // Only an action makes an atom true; other facts may follow from the state.
        let is_lost = |(place, &fact): (usize, &_)| {
            achievable >> (place % 128) & 1 == 0
                && task.is_atom(fact)
                && !task.is_derived(fact)
                && !space.forward.packing.holds(state, fact)
        };
        if task.goal.iter().enumerate().any(is_lost) {
            return Ok(None);
        }
        if self.costs.len() > CACHE {
            self.costs.clear();
            self.states.clear();
        }
        let (index, is_new) = self.states.intern(state);
        if is_new {
            self.add_costs(space, state, budget)?;
        }
        let width = self.grounded.operators.len() + 1;
        let costs = &self.costs[index * width..][..width];
        let add = |sum: Cost, task: usize| (costs[task] != INFINITE).then(|| sum.saturating_add(costs[task]));
        Ok(tasks.into_iter().chain([width - 1]).try_fold(if self.is_admissible { 0 } else { tests }, add))
    }
}
