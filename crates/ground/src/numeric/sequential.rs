//! The first ground form of a numeric or temporal model, and the task for a model without time.

use num_traits::{One, Signed};
use planward_base::{Budget, Stop};
use planward_model::{Comparator, Number};

use super::{Assignment, ChangeId, Factor, Sketch, Sum};
use crate::invariants::Candidate;
use crate::{CostScale, OperatorId, Task, costs};

/// A ground action or a timed event.
#[derive(Clone, Copy)]
pub(crate) struct Instance {
    /// Its first operator. A durative action has two more: its invariant with its continuous effects, and its end.
    pub first: OperatorId,
    /// For a durative action, its row of [`Draft::durations`].
    pub duration: Option<u32>,
}

/// Every reachable instance of a model's actions, from which tasks are made.
pub struct Draft {
    pub(crate) sketch: Sketch,
    pub(crate) actions: Vec<Instance>,
    /// The operator of each timed event, unless it cannot happen.
    pub(crate) events: Vec<Option<OperatorId>>,
    pub(crate) durations: Vec<Vec<(Comparator, Sum)>>,
    /// What is to be minimised, if there is a metric.
    pub(crate) objective: Option<Sum>,
    pub(crate) candidates: Vec<Candidate>,
}

impl Draft {
    /// The number of ground actions.
    pub fn action_count(&self) -> usize {
        self.actions.len()
    }

    /// The integer cost of each operator, if the objective is a sum of constants that are not negative.
    fn costs(&self) -> Option<(Vec<u64>, CostScale)> {
        let Sketch { task, changes, conditions, arithmetic, .. } = &self.sketch;
        let Some(objective) = &self.objective else {
            return Some((vec![1; task.operator_count()], CostScale::default()));
        };
        if !objective.is_linear() || arithmetic.is_partial(objective) {
            return None;
        }
        let per_step = objective.coefficient(&Factor::Elapsed).cloned().unwrap_or_default();
        let gain = |change| {
            arithmetic
                .gain(objective, change)
                .filter(|_| arithmetic.is_unambiguous(change))?
                .as_constant()
                .cloned()
        };
        let gains: Vec<_> = ChangeId::all(arithmetic.change_count()).map(gain).collect();
        let mut classes = planward_base::Interner::default();
        let mut values = Vec::new();
        let mut class = |changes: &[(u32, ChangeId)]| {
            let (class, is_new) = classes.intern(changes);
            if is_new {
                let sum = changes.iter().try_fold(per_step.clone(), |sum, &(guard, change)| {
                    let gain = gains[change].as_ref()?;
                    (conditions.rows()[guard].is_empty() || *gain == Number::default()).then(|| sum + gain)
                });
                values.push(Some(sum.filter(|sum| !sum.is_negative())?));
            }
            Some(class)
        };
        let classes: Vec<_> = changes.iter().map(&mut class).collect::<Option<_>>()?;
        let (by_class, scale) = costs::scale(&values);
        Some((classes.into_iter().map(|class| by_class[class]).collect(), scale))
    }

    /// Whether the metric is a sum of action costs that are not negative, which the costs of [`Self::task`] then are.
    pub fn has_additive_metric(&self) -> bool {
        self.costs().is_some()
    }

    /// The task of a model without time, unless it has no plan. With a `ceiling`, a plan must end with less to be
    /// minimised than that: the metric, or its negative if it is maximised.
    pub fn task(&self, ceiling: Option<&Number>, budget: &mut Budget) -> Result<Option<Task>, Stop> {
        let (old, mut sketch) = (&self.sketch.task, self.sketch.without_operators());
        let task = &mut sketch.task;
        (task.preconditions, task.effects) = (old.preconditions.clone(), old.effects.clone());
        (task.conditional_effects, task.origins) = (old.conditional_effects.clone(), old.origins.clone());
        (task.costs, task.scale) =
            self.costs().unwrap_or_else(|| (vec![1; old.operator_count()], CostScale::default()));
        sketch.changes = self.sketch.changes.clone();
        budget.tick(10 * old.operator_count())?;
        if let Some(objective) = &self.objective {
            let steps = sketch.arithmetic.hidden_fluent();
            let counted = objective
                .substitute(&|factor| (*factor == Factor::Elapsed).then(|| Factor::Fluent(steps).into()));
            let counted = counted.expect("renaming divides by nothing new");
            // Without a ceiling, the metric need only have a value.
            let margin = ceiling.map_or_else(
                || counted.clone().times(&Number::default()),
                |ceiling| Sum::from(ceiling.clone()).minus(counted.clone()),
            );
            if sketch.arithmetic.tidy(margin.clone()).fluents().contains(&steps) {
                let count = Assignment { fluent: steps, is_additive: true, amount: Number::one().into() };
                let count = (sketch.conditions.intern(&[]).0 as u32, sketch.arithmetic.change(vec![count]));
                sketch.changes =
                    sketch.changes.iter().map(|changes| changes.iter().copied().chain([count])).collect();
            }
            let (test, mut goal) =
                (sketch.arithmetic.test(margin, ceiling.is_some()), sketch.task.goal.clone());
            if !sketch.require(test, &mut goal) || !sketch.task.normalise(&mut goal) {
                return Ok(None);
            }
            sketch.task.goal = goal;
        }
        Ok(sketch.finish(&self.candidates, &[], budget)?.map(|(task, _)| task))
    }
}
