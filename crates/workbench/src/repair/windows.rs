//! A quick proof that a pin cannot be kept: at its time, it needs what only timed literals could give.

use planward_engine::{Budget, Error};
use planward_model::{Condition, Effect, Model};

use crate::Workbench;

/// The model whose actions do nothing, and need only the literals that no action changes.
fn without_agency(original: &Model) -> Model {
    let mut is_open: Vec<_> =
        original.predicates.iter().map(|predicate| predicate.stratum.is_some()).collect();
    for effect in original.actions.iter().flat_map(|action| action.effects()) {
        effect.each_leaf(&mut |leaf| {
            if let Effect::Add(atom) | Effect::Delete(atom) = leaf {
                is_open[atom.predicate] = true;
            }
        });
    }
    let settled = |condition: &Condition| {
        let is_settled = |part: &&Condition| {
            let mut is_settled = true;
            part.each_leaf(true, &mut |leaf, _| {
                is_settled &= matches!(leaf, Condition::Equal(..))
                    || matches!(leaf, Condition::Atom(atom) if !is_open[atom.predicate]);
            });
            is_settled
        };
        Condition::And(condition.conjuncts().into_iter().filter(is_settled).cloned().collect())
    };
    let mut model = Model { constraints: Vec::new(), ..original.clone() };
    for action in &mut model.actions {
        action.precondition = settled(&action.precondition);
        action.effects_mut().for_each(|effect| *effect = Effect::default());
        if let Some(durative) = &mut action.durative {
            // If the state decides when it ends, only its start is known.
            let is_known = !durative.duration.iter().any(|bound| bound.1.varies(original));
            for condition in [&mut durative.invariant, &mut durative.end_condition] {
                *condition = if is_known { settled(condition) } else { Condition::default() };
            }
        }
    }
    model
}

impl Workbench {
    /// Whether one of the pinned activities at these places lies outside its windows.
    pub(super) fn misses_window(&self, places: &[usize], budget: &mut Budget) -> Result<bool, Error> {
        let pinned =
            places.iter().map(|&place| &self.draft().activities[place]).filter(|activity| activity.pinned);
        let steps: Vec<_> = pinned.map(|activity| activity.step(true)).collect();
        if !self.problem.is_temporal() || steps.is_empty() {
            return Ok(false);
        }
        let survey = planward_validate::survey(
            &without_agency(self.problem.model()),
            &steps,
            None,
            &mut |_, _| {},
            budget,
        )?;
        Ok(survey
            .flaws
            .iter()
            .any(|flaw| flaw.step.is_some() && matches!(flaw.diagnostic.code, "precondition" | "invariant")))
    }
}
