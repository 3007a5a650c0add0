//! Warnings about models that are legal but probably wrong.
//!
//! What a lint states about the model is so. That it is a mistake is a guess, and is worded as one.

mod deletes;
mod groups;
mod idle;
mod symmetry;
mod unused;

use planward_base::Stop;
use planward_ground::normal::Normal;
use planward_model::{Condition, Effect, FileId, Model, Span};

pub(crate) use groups::Groups;
pub(crate) use symmetry::unmirrored;

use crate::{Budget, Diagnostic, Problem};

/// The ticks of each lint. One that needs more says nothing.
const TICKS: u64 = 30_000_000;

/// Every effect of an action, an event or chance.
pub(crate) fn effects(model: &Model) -> impl Iterator<Item = &Effect> {
    model
        .actions
        .iter()
        .flat_map(|action| action.effects())
        .chain(model.events.iter().map(|event| &event.effect))
        .chain(&model.chances)
}

/// Every condition, those of effects included.
pub(crate) fn conditions(model: &Model) -> Vec<&Condition> {
    let mut found: Vec<_> = model.actions.iter().flat_map(|action| action.conditions()).collect();
    let deferred =
        model.actions.iter().flat_map(|action| &action.durative).flat_map(|durative| &durative.deferred);
    found.extend(deferred.flat_map(|deferred| [&deferred.at_start, &deferred.throughout]));
    found.extend(model.rules.iter().map(|rule| &rule.body).chain([&model.goal.condition]));
    found.extend(model.all_methods().map(|method| &method.precondition));
    found.extend(
        model.constraints.iter().flat_map(|constraint| &constraint.parts).flat_map(|part| &part.conditions),
    );
    for effect in effects(model) {
        effect.each_part(&mut |part| {
            found.extend(if let Effect::When(condition, _) = part { Some(condition) } else { None })
        });
    }
    found
}

impl Problem {
    /// What is legal about the model but probably not meant. Models with uncertainty get no lints.
    pub fn lints(&self, budget: &mut Budget) -> Result<Vec<Diagnostic>, crate::Error> {
        let (model, mut found) = (&self.model, Vec::new());
        if model.uncertainty().is_some() {
            return Ok(Vec::new());
        }
        budget.phase("looking for slips");
        let (normal, has_problem) = (Normal::new(model, budget)?, !model.problem_name.is_empty());
        type Lint =
            fn(&Problem, &Normal, &mut Vec<planward_model::Diagnostic>, &mut Budget) -> Result<(), Stop>;
        let lints: [(Lint, bool); 5] = [
            (idle::actions, has_problem),
            (deletes::missing, true),
            (deletes::unrestored, true),
            (symmetry::one_way, has_problem),
            (unused::declarations, true),
        ];
        for (lint, _) in lints.into_iter().filter(|lint| lint.1) {
            budget.within(TICKS, |budget| lint(self, &normal, &mut found, budget))?;
        }
        found.sort_by_key(|lint| lint.span);
        Ok(found.iter().take(planward_pddl::MAX_DIAGNOSTICS).map(|lint| self.locate(lint)).collect())
    }

    /// Where the initial state has the list of these `words`, or where it starts if there are none.
    pub(crate) fn find_in_init(&self, words: &[&str], budget: &mut Budget) -> Option<Span> {
        let (file, source) = (FileId::new(self.sources().count() - 1), self.sources().next_back()?);
        planward_pddl::find_in_init(source, file, words, budget).ok().flatten()
    }
}
