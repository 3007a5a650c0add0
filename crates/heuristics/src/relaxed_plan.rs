//! FF (Hoffmann and Nebel, 2001): the cost of a relaxed plan made of h-add's best supporters.
//!
//! With numbers, a change counts as often as the comparison that needs it most (Scala, Saetti, Serina and Gerevini,
//! 2020), and a plan that uses more of a stock than there is also gets the refills.

use planward_base::{Budget, Stop, bits};
use planward_ground::{FactId, Forward, OperatorId, Task};
use planward_search::{Advice, Cost, Heuristic, Visit};

use crate::exploration::{Exploration, UNREACHED};
use crate::lookahead::{Lookahead, Walk};
use crate::relaxation::{NONE, Relaxation};
use crate::repetitions::{Counts, Levels, times};

/// Not admissible. The plan's applicable operators are preferred, and an infinite value proves a dead end.
pub struct RelaxedPlan<'a> {
    pub(crate) exploration: Exploration<'a>,
    /// If it is not empty, what the fact of each variable costs although it holds.
    pub delays: Vec<u32>,
    /// The edges of the plan.
    plan: Vec<u32>,
    operators: Vec<OperatorId>,
    open: Vec<u32>,
    is_supported: Vec<u64>,
    is_counted: Vec<u64>,
    counts_steps: bool,
    numeric: Option<(Levels<'a>, Counts)>,
    lookahead: Option<Lookahead>,
}

impl<'a> RelaxedPlan<'a> {
    /// The heuristic on `graph`, the relaxation of `task`.
    pub fn new(task: &'a Task, graph: &'a Relaxation) -> Self {
        let (numbers, exploration) = (&task.numbers, Exploration::new(graph));
        let has_refills = numbers.influence.stocks.iter().any(|stock| !stock.refills.is_empty());
        Self {
            exploration: if has_refills { exploration.without_stopping() } else { exploration },
            delays: Vec::new(),
            plan: Vec::new(),
            operators: Vec::new(),
            open: Vec::new(),
            is_supported: vec![0; bits::words_for(graph.facts())],
            is_counted: vec![0; bits::words_for(task.operator_count())],
            counts_steps: false,
            numeric: (!numbers.is_empty()).then(|| (Levels::new(numbers), Counts::new(numbers, graph))),
            lookahead: None,
        }
    }

    /// Also advises to follow the relaxed plan as far as it can be executed.
    pub fn with_lookahead(self) -> Self {
        Self { lookahead: Some(Lookahead::new(self.exploration.graph)), ..self }
    }

    /// Goes on past the goals, so that [`Self::fact_cost`] knows every fact.
    pub fn with_all_costs(self) -> Self {
        Self { exploration: self.exploration.without_stopping(), ..self }
    }

    /// The h-add value, in the state that was evaluated last, of a fact that something needs. None if it is out of reach.
    #[inline]
    pub fn fact_cost(&self, fact: FactId) -> Option<Cost> {
        Some(self.exploration.cost(self.exploration.graph.node_of[fact]))
            .filter(|&cost| cost != UNREACHED)
            .map(Cost::from)
    }

    /// From now on, plans for those of these facts that something in the task needs. Not for use with a lookahead.
    pub fn aim(&mut self, goal: &[FactId]) {
        let graph = self.exploration.graph;
        self.exploration.aim(goal.iter().map(|&fact| graph.node_of[fact]).filter(|&node| node != NONE));
    }

    /// Lets the weights choose the plan, but counts its steps.
    pub fn counting_steps(self) -> Self {
        Self { counts_steps: true, ..self }
    }

    #[inline]
    fn weight(&self, edge: u32) -> u64 {
        if self.counts_steps { 1 } else { self.exploration.graph.edges.items()[edge as usize].weight.into() }
    }

    /// Adds the supporters of the open nodes to the plan, and returns their weight.
    #[inline]
    fn extract(&mut self, space: &Forward, visit: &Visit, advice: &mut Advice) -> u64 {
        let (graph, is_delayed, mut sum) = (self.exploration.graph, !self.delays.is_empty(), 0);
        while let Some(fact) = self.open.pop() {
            let edge = self.exploration.supporter(fact);
            let holds =
                || graph.fact_of[fact as usize].is_some_and(|fact| space.packing.holds(visit.state, fact));
            if edge == NONE || !bits::insert(&mut self.is_supported, fact as usize) || is_delayed && holds() {
                continue;
            }
            self.plan.push(edge);
            let needs = graph.needs(edge);
            self.open.extend(needs);
            if let Some(operator) = graph.operator(edge)
                && bits::insert(&mut self.is_counted, operator.index())
            {
                self.operators.push(operator);
                sum += self.weight(edge);
                if (is_delayed || needs.iter().all(|&need| self.exploration.cost(need) == 0))
                    && space.is_applicable(visit.state, operator)
                {
                    advice.preferred.push(operator);
                }
            }
        }
        sum
    }

    /// Notes how often the helps of the plan from place `first` on need their changes.
    fn count_repetitions(&self, first: usize, levels: &mut Levels, counts: &mut Counts) {
        let graph = self.exploration.graph;
        for (edge, help) in self.plan[first..].iter().filter_map(|&edge| Some((edge, graph.help(edge)?))) {
            let wanted = &mut counts.wanted[graph.change_behind[graph.needs(edge)[0] as usize] as usize];
            let times = levels.repetitions(&levels.numbers.influence.helps[help as usize]);
            if times > wanted.0 || wanted.1 == NONE {
                *wanted = (times.max(wanted.0), help);
            }
        }
    }

    /// The plan's edges into changes, each with its applications beyond the first.
    fn repeats(&self, counts: &Counts) -> impl Iterator<Item = (u32, u32)> {
        let repeats = self
            .plan
            .iter()
            .map(|&edge| (edge, counts.wanted[self.exploration.graph.target(edge) as usize].0 - 1));
        repeats.filter(|repeat| repeat.1 > 0)
    }

    /// Opens a refill for each stock that the plan overdraws. Returns a penalty for those that have none.
    fn refill(&mut self, levels: &mut Levels, counts: &mut Counts) -> u64 {
        let (graph, influence, mut penalty) = (self.exploration.graph, &levels.numbers.influence, 0);
        let mut balances = std::mem::take(&mut counts.balances);
        balances.fill((0.0, 0.0));
        let repeats = self.repeats(counts).filter_map(|(edge, times)| Some((graph.operator(edge)?, times)));
        for (operator, times) in self.operators.iter().map(|&operator| (operator, 1)).chain(repeats) {
            for &(stock, gain) in &influence.draws[operator] {
                let (balance, largest) = &mut balances[stock as usize];
                (*balance, *largest) = (*balance + gain * f64::from(times), largest.max(-gain));
            }
        }
        for (stock, &(balance, largest)) in
            influence.stocks.iter().zip(&balances).filter(|(_, balance)| balance.0 < 0.0)
        {
            let shortage = stock.floor - levels.of(stock.quantity) - balance;
            if shortage <= 0.0 {
                continue;
            }
            levels.work += 5 * stock.refills.len();
            let nodes = stock
                .refills
                .iter()
                .map(|&(change, gain)| (graph.node_of_change[change], times(shortage, gain)));
            let reached = nodes.filter(|&(node, _)| self.exploration.cost(node) != UNREACHED);
            match reached.min_by_key(|&(node, times)| self.exploration.cost(node) + times) {
                Some((node, times)) => {
                    let is_planned = bits::contains(&self.is_supported, node as usize);
                    counts.wanted[node as usize] =
                        (if is_planned { counts.wanted[node as usize].0 + times } else { times }, NONE);
                    self.open.push(node);
                }
                None => penalty += 2 * u64::from(times(shortage, largest)),
            }
        }
        counts.balances = balances;
        penalty
    }
}

impl Heuristic<Forward<'_>> for RelaxedPlan<'_> {
    fn evaluate(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        advice: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let graph = self.exploration.graph;
        let reached = match &mut self.numeric {
            Some((levels, counts)) => {
                self.plan.iter().for_each(|&edge| counts.wanted[graph.target(edge) as usize] = (1, NONE));
                levels.load(space, visit.state);
                self.exploration.run_with::<true, _>(
                    space.facts(visit.state),
                    &self.delays,
                    levels,
                    budget,
                )?
            }
            None => self.exploration.run_with::<true, _>(
                space.facts(visit.state),
                &self.delays,
                &mut (),
                budget,
            )?,
        };
        if !reached {
            return Ok(None);
        }
        self.is_supported.fill(0);
        self.operators.drain(..).for_each(|operator| bits::remove(&mut self.is_counted, operator.index()));
        self.plan.clear();
        self.open.extend(&self.exploration.goals);
        let mut sum = self.extract(space, visit, advice);
        if let Some((mut levels, mut counts)) = self.numeric.take() {
            self.count_repetitions(0, &mut levels, &mut counts);
            let first = self.plan.len();
            sum += self.refill(&mut levels, &mut counts) + self.extract(space, visit, advice);
            self.count_repetitions(first, &mut levels, &mut counts);
            sum +=
                self.repeats(&counts).map(|(edge, times)| self.weight(edge) * u64::from(times)).sum::<u64>();
            let work = 8 * self.plan.len() + std::mem::take(&mut levels.work);
            self.numeric = Some((levels, counts));
            budget.tick(work)?;
        }
        budget.tick(12 * self.plan.len())?;
        if let Some(lookahead) = &mut self.lookahead {
            let wanted = self.numeric.as_mut().map_or(&mut [][..], |(_, counts)| &mut counts.wanted);
            let mut walk = Walk { space, graph, wanted, steps: &mut advice.lookahead, budget };
            lookahead.advise(&mut walk, visit, sum, &self.exploration, &self.plan)?;
        }
        Ok(Some(if self.counts_steps { sum } else { graph.weights.cost(sum) }))
    }
}
