//! Facts that change only one way: those that are used up and never restored, and those that are never left.

use planward_base::{Budget, Stop};
use planward_ground::Reachable;
use planward_ground::normal::{Pattern, Schema};
use planward_model::{Diagnostic, Effect, GroundAction, GroundAtom, PredicateId};
use planward_validate::Interpreter;
use rustc_hash::FxHashSet;

use super::chain::instantiate;
use super::conflicts::Set;
use super::{Answer, Inquiry, written};
use crate::Step;
use crate::text::list;

fn needs<'a>(schema: &'a Schema) -> impl Iterator<Item = &'a Pattern> {
    schema.stages().flat_map(|stage| &stage.condition.atoms)
}

fn deletes<'a>(schema: &'a Schema) -> impl Iterator<Item = &'a Pattern> {
    schema.stages().flat_map(|stage| &stage.deletes)
}

impl Inquiry<'_> {
    /// Whether some instance that can happen might give `value` to `atom`, or to any atom of its predicate.
    fn may_set(
        &self,
        reachable: &Reachable,
        atom: &GroundAtom,
        value: bool,
        is_exact: bool,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        for (place, schema) in self.normal.schemas.iter().enumerate() {
            for stage in schema.stages() {
                let own = |pattern: &&Pattern| pattern.relation == atom.predicate.index();
                let is_conditional = stage
                    .blocks
                    .iter()
                    .flat_map(|block| if value { &block.adds } else { &block.deletes })
                    .any(|pattern| own(&pattern));

                for pattern in if value { &stage.adds } else { &stage.deletes }.iter().filter(own) {
                    budget.tick(5 * reachable.instances(place).len())?;
                    if reachable
                        .instances(place)
                        .any(|arguments| !is_exact || instantiate(pattern, arguments) == *atom)
                    {
                        return Ok(true);
                    }
                }
                if is_conditional && reachable.instances(place).len() > 0 {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn ground(&self, plan: &[Step]) -> Vec<GroundAction> {
        let interpreter = Interpreter::new(self.model);
        plan.iter().filter_map(|step| interpreter.names().step(step, None).ok()).collect()
    }

    /// Tells of a fact that nothing restores, if the `conflict` can be met when it is not used up.
    pub(super) fn blame_supplies(&mut self, conflict: &Set, budget: &mut Budget) -> Result<(), Stop> {
        let (model, Some(reachable)) = (self.model, self.reachable) else { return Ok(()) };
        for predicate in
            PredicateId::all(model.predicates.len()).filter(|&predicate| model.predicates[predicate].changes)
        {
            let some = GroundAtom { predicate, arguments: Default::default() };
            if self.may_set(reachable, &some, true, false, budget)?
                || !self.may_set(reachable, &some, false, false, budget)?
            {
                continue;
            }
            let uses_up =
                |effect: &Effect| matches!(effect, Effect::Delete(atom) if atom.predicate == predicate);
            let mut lasting = self.goals.restrict(model, conflict);
            lasting
                .actions
                .iter_mut()
                .flat_map(|action| action.effects_mut())
                .for_each(|effect| effect.remove(&uses_up));
            let Answer::Plan(plan) = self.ask(lasting, budget)? else { continue };
            // The first atom that a step or the goal needs after a step has used it up.
            let (mut used, plan) = (Vec::<(GroundAtom, usize)>::new(), self.ground(&plan));
            let mut culprit = None;
            for step in &plan {
                let schema = &self.normal.actions()[step.action];
                let needed: FxHashSet<_> =
                    needs(schema).map(|need| instantiate(need, &step.arguments)).collect();
                culprit = culprit.or_else(|| used.iter().find(|entry| needed.contains(&entry.0)).cloned());
                let own = deletes(schema).filter(|pattern| pattern.relation == predicate.index());
                used.extend(own.map(|pattern| (instantiate(pattern, &step.arguments), step.action.index())));
            }
            let is_goal = |atom: &GroundAtom| {
                self.goals.atoms().any(|(goal, own)| conflict.contains(goal) && own == *atom)
            };
            let Some((atom, action)) = culprit.or_else(|| used.into_iter().find(|entry| is_goal(&entry.0)))
            else {
                continue;
            };
            let (action, mut span) = (&model.actions[action], None);
            action.effects().for_each(|effect| {
                effect.each_leaf(&mut |leaf| {
                    if let Effect::Delete(atom) = leaf
                        && uses_up(leaf)
                    {
                        span = span.or(written(atom.span))
                    }
                })
            });
            let message = format!(
                "`{}` uses up {} and nothing restores it",
                action.name,
                model.show_atom(&atom).to_ascii_lowercase()
            );
            let help = format!(
                "if no action used up `{}`, there would be a plan for {}",
                model.predicates[predicate].name,
                list(self.goals.texts(conflict))
            );
            self.say(Diagnostic::note("used-up", span, message).help(help));
        }
        Ok(())
    }

    /// Tells of a fact that nothing can end, if a `plan` ends it with a step that needs one of the `assumed` atoms.
    pub(super) fn blame_traps(
        &mut self,
        assumed: &[GroundAtom],
        plan: &[Step],
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let (model, Some(reachable)) = (self.model, self.reachable) else { return Ok(()) };
        for step in self.ground(plan) {
            let (schema, bind) =
                (&self.normal.actions()[step.action], |pattern| instantiate(pattern, &step.arguments));
            let Some(missing) =
                needs(schema).map(bind).find(|need| assumed.contains(need) && reachable.rank(need).is_none())
            else {
                continue;
            };
            for atom in deletes(schema).map(bind).filter(|atom| reachable.rank(atom).is_some()) {
                // It is a place if the step puts another atom of its predicate in its stead.
                let Some(next) = schema
                    .stages()
                    .flat_map(|stage| &stage.adds)
                    .map(bind)
                    .find(|next| next.predicate == atom.predicate && *next != atom)
                else {
                    continue;
                };
                if self.may_set(reachable, &atom, false, true, budget)? {
                    continue;
                }
                let names = |is_same| {
                    atom.arguments
                        .iter()
                        .zip(&next.arguments)
                        .filter(|pair| (pair.0 == pair.1) == is_same)
                        .map(|pair| format!("`{}`", model.objects[*pair.0].name))
                        .collect::<Vec<_>>()
                };
                let show = |atom| model.show_atom(atom).to_ascii_lowercase();
                let who = if names(true).is_empty() {
                    "there is no way to leave".to_owned()
                } else {
                    format!("{} cannot leave", list(names(true)))
                };
                let message =
                    format!("{who} {}: once {} holds, nothing can end it", list(names(false)), show(&atom));
                let help = format!("{} would, but it needs {}", model.write_step(&step), show(&missing));
                self.say(Diagnostic::note("trap", model.actions[step.action].span, message).help(help));
                return Ok(());
            }
        }
        Ok(())
    }
}
