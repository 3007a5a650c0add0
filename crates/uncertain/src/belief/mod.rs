//! Planning without probabilities when the state is not fully known.

mod conformant;
mod contingent;
mod diagrams;
mod order;
mod plan;
mod space;
mod weak;

use std::collections::VecDeque;
use std::sync::Arc;

use planward_base::{Budget, Stop};
use planward_ground::OperatorId;
use planward_heuristics::Possibilities;
use planward_model::{GroundAction, Model, PlanNode};
use planward_search::Statistics;

use crate::Branching;
pub use conformant::Sample;
use space::{Belief, Beliefs, diagram};
use weak::{Outlook, Weak};

/// The ticks that the first outlook gets. If it takes fewer, the other gets as many to find a smaller plan.
const FIRST_TRY: u64 = 300_000_000;

/// A task with partial observability, and what is known of its state.
pub struct Knowledge<'a> {
    beliefs: Beliefs<'a>,
    belief: Belief,
    /// The rest of the way that the online mode hopes for, as rows of an operator and what is seen.
    way: VecDeque<Vec<u32>>,
    /// The work so far.
    pub statistics: Statistics,
}

impl<'a> Knowledge<'a> {
    /// Grounds a model that has neither derived predicates nor numbers.
    pub fn new(model: &'a Model, budget: &mut Budget) -> Result<Self, Stop> {
        let beliefs = Beliefs::new(Arc::new(Branching::new(model, 1, true, budget)?), budget)?;
        budget.phase("searching");
        Ok(Self {
            belief: beliefs.initial.clone(),
            beliefs,
            way: VecDeque::new(),
            statistics: Statistics::default(),
        })
    }

    /// The number of ground actions.
    pub fn action_count(&self) -> usize {
        self.beliefs.branching.action_count()
    }

    /// Whether costs are kept without rounding, as a proof of the least one needs.
    pub fn has_exact_costs(&self) -> bool {
        self.beliefs.branching.task().scale.exact
    }

    /// Forgets what has been done and observed.
    pub fn restart(&mut self) {
        (self.belief, self.way) = (self.beliefs.initial.clone(), VecDeque::new());
    }

    /// A first sample of the initial states, for conformant planning.
    pub fn sample(&mut self, budget: &mut Budget) -> Result<Sample<'a>, Stop> {
        Sample::new(&mut self.beliefs, budget)
    }

    /// A complete plan, or none if it is proved that there is none.
    pub fn plan(&mut self, budget: &mut Budget) -> Result<Option<Vec<PlanNode>>, Stop> {
        let mut build = |outlook, ticks, budget: &mut Budget| {
            budget.within(ticks, |budget| {
                contingent::build(&mut self.beliefs, &self.belief, outlook, &mut self.statistics, budget)
            })
        };
        for round in 0.. {
            let (outlook, start) = ([Outlook::Hopeful, Outlook::Orderly][round % 2], budget.spent());
            match build(outlook, FIRST_TRY.saturating_mul(1 << (round / 2 * 3).min(40)), budget)? {
                Some(Some(first)) if round == 0 => {
                    let second = build(Outlook::Orderly, 2 * (budget.spent() - start) + 1_000_000, budget)
                        .unwrap_or_default()
                        .flatten();
                    let size = |nodes: &Vec<PlanNode>| {
                        nodes.iter().filter(|node| matches!(node, PlanNode::Act { .. })).count()
                    };
                    return Ok([first].into_iter().chain(second).min_by_key(size));
                }
                Some(answer) => return Ok(answer),
                None => {}
            }
        }
        unreachable!("the rounds do not end")
    }

    /// The plan with the least worst-case cost, or none if there is none.
    pub fn cheapest_plan(&mut self, budget: &mut Budget) -> Result<Option<Vec<PlanNode>>, Stop> {
        contingent::cheapest(&mut self.beliefs, &self.belief, budget)
    }

    /// Whether the goal is known to hold.
    pub fn is_goal(&mut self, budget: &mut Budget) -> Result<bool, Stop> {
        self.beliefs.is_goal(&self.belief, budget)
    }

    /// The next step on a way that reaches the goal for some observations, unless there is no such way or need.
    pub fn next_action(&mut self, budget: &mut Budget) -> Result<Option<GroundAction>, Stop> {
        let branching = self.beliefs.branching.clone();
        if self.way.is_empty() {
            let (plan, mut estimator) = (
                plan::Plan::new(&self.beliefs),
                Possibilities::new(branching.analysis.unit_relaxation(budget)?),
            );
            let mut weak = Weak {
                beliefs: &mut self.beliefs,
                plan: &plan,
                forbidden: &Default::default(),
                start: &self.belief,
                steps: Default::default(),
                may_branch: true,
                outlook: Outlook::Hopeful,
            };
            self.way = weak.search(&mut estimator, &mut self.statistics, budget)?.unwrap_or_default().into();
        }
        Ok(self
            .way
            .front()
            .and_then(|row| branching.actions[branching.choice_of[row[0] as usize]? as usize].clone()))
    }

    /// Notes that the step from [`Self::next_action`] was taken, and that its sensors showed `values`. Says whether they
    /// could; if not, nothing changes.
    pub fn observe(&mut self, values: &[bool], budget: &mut Budget) -> Result<bool, Stop> {
        let (Some(row), branching) = (self.way.front(), self.beliefs.branching.clone()) else {
            return Ok(false);
        };
        let (task, operator, mut belief) = (branching.task(), OperatorId(row[0]), self.belief.clone());
        let (step, mut is_hoped_for) = (task.action(operator), true);
        self.beliefs.progress(&mut belief, operator, budget)?;
        for (sensor, &value) in branching.model.actions[step.action].sensors.iter().zip(values) {
            let atom = sensor.atom.resolve(&step.arguments);
            match branching.facts.get(&atom).copied() {
                Some(fact) if self.beliefs.sensors[operator].contains(&fact) => {
                    let (seen, unseen) =
                        if value { (fact, task.opposite(fact)) } else { (task.opposite(fact), fact) };
                    (belief, is_hoped_for) = (
                        self.beliefs.observe(&belief, seen, budget)?,
                        is_hoped_for && !row[1..].contains(&unseen.0),
                    );
                }
                fact if fact.map_or_else(
                    || branching.model.init.contains(&atom),
                    |fact| self.beliefs.packing.holds(&belief, fact),
                ) != value =>
                {
                    return Ok(false);
                }
                _ => {}
            }
        }
        if diagram(&belief) == diagrams::FALSE {
            return Ok(false);
        }
        self.belief = belief;
        self.way.drain(..if is_hoped_for { 1 } else { self.way.len() });
        Ok(true)
    }
}
