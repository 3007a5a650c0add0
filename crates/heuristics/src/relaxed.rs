//! The heuristics of the delete relaxation: h-max, h-add (Bonet and Geffner, 2001) and FF (Hoffmann and Nebel,
//! 2001). An infinite value proves a dead end.

use planward_base::{Budget, Stop, bits};
use planward_ground::{Forward, OperatorId, Task};
use planward_search::{Advice, Cost, Heuristic, Visit};

use crate::exploration::Exploration;
use crate::lookahead::Lookahead;
use crate::relaxation::{NONE, Relaxation};

/// The cost of the dearest goal, where a condition costs as much as its dearest fact. Admissible.
pub struct Max<'a>(Exploration<'a>, Cost);

impl<'a> Max<'a> {
    /// The heuristic on `graph`, times `factor`.
    pub fn new(graph: &'a Relaxation, factor: Cost) -> Self {
        Self(Exploration::new(graph), factor)
    }
}

impl Heuristic<Forward<'_>> for Max<'_> {
    fn evaluate(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let reached = self.0.run::<false>(space.facts(visit.state), budget)?;
        Ok(reached.then(|| {
            self.0.graph.weights.cost(self.0.goal_costs().max().unwrap_or(0)).saturating_mul(self.1)
        }))
    }
}

/// The sum of the goals' h-max values. With unit weights those are their levels in the relaxed planning graph. Not
/// admissible.
pub struct LevelSum<'a>(Exploration<'a>);

impl<'a> LevelSum<'a> {
    /// The heuristic on `graph`.
    pub fn new(graph: &'a Relaxation) -> Self {
        Self(Exploration::new(graph))
    }
}

impl Heuristic<Forward<'_>> for LevelSum<'_> {
    fn evaluate(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        Ok(self.0.run::<false>(space.facts(visit.state), budget)?.then(|| self.0.goal_costs().sum()))
    }
}

/// The sum of the goals' costs, where a condition costs the sum of its facts. Not admissible.
pub struct Additive<'a>(RelaxedPlan<'a>);

impl<'a> Additive<'a> {
    /// The heuristic on `graph`, the relaxation of `task`.
    pub fn new(task: &Task, graph: &'a Relaxation) -> Self {
        Self(RelaxedPlan::new(task, graph))
    }
}

impl Heuristic<Forward<'_>> for Additive<'_> {
    fn evaluate(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        advice: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let reached = self.0.evaluate(space, visit, advice, budget)?;
        let exploration = &self.0.exploration;
        Ok(reached.map(|_| exploration.graph.weights.cost(exploration.goal_costs().sum::<u64>())))
    }
}

/// FF: the cost of a relaxed plan made of h-add's best supporters. Not admissible. The plan's applicable operators
/// are preferred.
pub struct RelaxedPlan<'a> {
    exploration: Exploration<'a>,
    /// The edges of the plan.
    plan: Vec<u32>,
    operators: Vec<OperatorId>,
    open: Vec<u32>,
    is_supported: Vec<u64>,
    is_counted: Vec<u64>,
    lookahead: Option<Lookahead>,
}

impl<'a> RelaxedPlan<'a> {
    /// The heuristic on `graph`, the relaxation of `task`.
    pub fn new(task: &Task, graph: &'a Relaxation) -> Self {
        Self {
            exploration: Exploration::new(graph),
            plan: Vec::new(),
            operators: Vec::new(),
            open: Vec::new(),
            is_supported: vec![0; bits::words_for(graph.facts())],
            is_counted: vec![0; bits::words_for(task.operator_count())],
            lookahead: None,
        }
    }

    /// Also advises to follow the relaxed plan as far as it can be executed.
    pub fn with_lookahead(self) -> Self {
        Self { lookahead: Some(Lookahead::new(self.exploration.graph)), ..self }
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
        if !self.exploration.run::<true>(space.facts(visit.state), budget)? {
            return Ok(None);
        }
        let (exploration, graph) = (&self.exploration, self.exploration.graph);
        self.is_supported.fill(0);
        self.operators.drain(..).for_each(|operator| bits::remove(&mut self.is_counted, operator.index()));
        self.plan.clear();
        self.open.extend(&graph.goals);
        let mut sum = 0;
        while let Some(fact) = self.open.pop() {
            let edge = exploration.supporter(fact);
            if edge == NONE || !bits::insert(&mut self.is_supported, fact as usize) {
                continue;
            }
            self.plan.push(edge);
            let needs = graph.needs(edge);
            self.open.extend(needs);
            if let Some(operator) = graph.operator(edge)
                && bits::insert(&mut self.is_counted, operator.index())
            {
                self.operators.push(operator);
                sum += u64::from(graph.edges.items()[edge as usize].weight);
                if needs.iter().all(|&need| exploration.cost(need) == 0)
                    && space.is_applicable(visit.state, operator)
                {
                    advice.preferred.push(operator);
                }
            }
        }
        budget.tick(12 * self.plan.len())?;
        if let Some(lookahead) = &mut self.lookahead {
            lookahead.advise(
                space,
                visit,
                sum,
                &self.exploration,
                &self.plan,
                &mut advice.lookahead,
                budget,
            )?;
        }
        Ok(Some(graph.weights.cost(sum)))
    }
}
