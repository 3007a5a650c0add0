//! Relaxed costs from the initial state, computed once, for searches that work backwards from the goal (Bonet and
//! Geffner, 2001).

use planward_base::{Budget, Stop};
use planward_ground::{FactId, Task};
use planward_search::Cost;

use crate::exploration::{Exploration, UNREACHED};
use crate::relaxation::{NONE, Relaxation};

/// How the costs of several facts are put together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combination {
    /// The dearest: h-max. Admissible.
    Max,
    /// Their sum: h-add.
    Sum,
    /// The cost of one relaxed plan for all: FF.
    RelaxedPlan,
}

/// Estimates the cost of reaching sets of goals and preconditions from the initial state.
pub struct FromStart<'a> {
    exploration: Exploration<'a>,
    combination: Combination,
    /// Marks hold the number of the estimate that set them.
    round: u64,
    node_marks: Vec<u64>,
    operator_marks: Vec<u64>,
    open: Vec<u32>,
}

impl<'a> FromStart<'a> {
    /// Explores `graph`, the relaxation of `task`, which must have no derived variables.
    pub fn new(
        task: &Task,
        graph: &'a Relaxation,
        combination: Combination,
        budget: &mut Budget,
    ) -> Result<Self, Stop> {
        let mut exploration = Exploration::new(graph).without_stopping();
        match combination {
            Combination::Max => exploration.run::<false>(&task.initial, budget)?,
            _ => exploration.run::<true>(&task.initial, budget)?,
        };
        Ok(Self {
            exploration,
            combination,
            round: 0,
            node_marks: vec![0; graph.facts()],
            operator_marks: vec![0; task.operator_count()],
            open: Vec::new(),
        })
    }

    /// The estimate for `facts`, or `None` if one cannot be reached.
    pub fn estimate(&mut self, facts: &[FactId], budget: &mut Budget) -> Result<Option<Cost>, Stop> {
        let (exploration, graph) = (&self.exploration, self.exploration.graph);
        let costs = facts.iter().map(|&fact| exploration.cost(graph.node_of[fact]));
        budget.tick(2 * facts.len())?;
        let mut sum = 0;
        match self.combination {
            _ if costs.clone().any(|cost| cost == UNREACHED) => return Ok(None),
            Combination::Max => sum = costs.max().unwrap_or(0).into(),
            Combination::Sum => sum = costs.map(u64::from).sum(),
            Combination::RelaxedPlan => self.open.extend(facts.iter().map(|&fact| graph.node_of[fact])),
        }
        self.round += 1;
        while let Some(node) = self.open.pop() {
            let edge = exploration.supporter(node);
            if edge != NONE
                && std::mem::replace(&mut self.node_marks[node as usize], self.round) != self.round
            {
                self.open.extend(graph.needs(edge));
                if graph.operator(edge).is_some_and(|operator| {
                    std::mem::replace(&mut self.operator_marks[operator], self.round) != self.round
                }) {
                    sum += u64::from(graph.edges.items()[edge as usize].weight);
                }
                budget.tick(8)?;
            }
        }
        Ok(Some(graph.weights.cost(sum)))
    }
}
