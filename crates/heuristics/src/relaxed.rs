//! The heuristics of the delete relaxation: h-max and h-add (Bonet and Geffner, 2001). An
//! infinite value proves a dead end.

use planward_base::{Budget, Stop};
use planward_ground::{Forward, Task};
use planward_search::{Advice, Cost, Heuristic, Visit};

use crate::exploration::Exploration;
use crate::repetitions::LowerBound;
use crate::{Relaxation, RelaxedPlan};

/// The cost of the dearest goal, where a condition costs as much as its dearest fact. Admissible.
pub struct Max<'a> {
    exploration: Exploration<'a>,
    repetitions: Option<LowerBound<'a>>,
    factor: Cost,
}

impl<'a> Max<'a> {
    /// The heuristic on `graph`, the relaxation of `task`, times `factor`.
    pub fn new(task: &'a Task, graph: &'a Relaxation, factor: Cost) -> Self {
        let repetitions = (!task.numbers.is_empty()).then(|| LowerBound::new(task, graph));
        Self { exploration: Exploration::new(graph), repetitions, factor }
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
        let exploration = &mut self.exploration;
        let reached = match &mut self.repetitions {
            Some(bound) => {
                bound.levels.load(space, visit.state);
                exploration.run_with::<false, _>(space.facts(visit.state), &[], bound, budget)?
            }
            None => exploration.run::<false>(space.facts(visit.state), budget)?,
        };
        Ok(reached.then(|| {
            exploration
                .graph
                .weights
                .cost(exploration.goal_costs().max().unwrap_or(0))
                .saturating_mul(self.factor)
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
    pub fn new(task: &'a Task, graph: &'a Relaxation) -> Self {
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
