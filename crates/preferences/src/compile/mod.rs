//! Models without preferences and constraints that have the plans of a model with them.
//!
//! Each modal gets atoms that remember the trajectory, and a condition that says at the end whether it has held. Soft
//! constraints are then paid for one after the other (Keyder and Geffner, 2009).

mod clocks;
mod monitor;
mod payment;
mod watched;

use planward_base::{Budget, Stop};
use planward_model::time::{SEPARATION, from_ticks};
use planward_model::{
    Arguments, Condition, Constraint, Effect, Feature, Modality, Model, Term, VariableId, WrittenStep,
};

use monitor::Compiler;

/// The steps of a plan for a compiled model that are steps of the original.
pub fn restore(plan: &[WrittenStep]) -> Vec<WrittenStep> {
    let original = |step: &WrittenStep| {
        let name = step.name.split(' ').next().filter(|name| !name.is_empty())?;
        Some(WrittenStep { name: name.to_owned(), ..step.clone() })
    };
    plan.iter().filter_map(original).collect()
}

/// The model in which these `instances` of soft constraints are hard, and the others are gone.
pub fn with_required(model: &Model, instances: &[(usize, Arguments)]) -> Model {
    let mut result = model.clone();
    result.constraints.retain(|constraint| constraint.counter.is_none());
    for (place, arguments) in instances {
        let mut constraint = Constraint { arity: 0, counter: None, ..model.constraints[*place].clone() };
        let bind = |variable: VariableId| {
            arguments.get(variable.index()).map_or(Term::Variable(variable), |&object| Term::Object(object))
        };
        for condition in constraint.parts.iter_mut().flat_map(|part| &mut part.conditions) {
            *condition = condition.renamed(&bind);
        }
        result.constraints.push(constraint);
    }
    result
}

/// A model whose compilation has a plan if this one has, for a model with time and without soft constraints.
///
/// Compiled constraints keep apart all happenings that bear on them, which a real plan need not do. So this leaves
/// only those that are compiled into actions that look, and makes room for a look at the initial state.
pub fn relax(model: &Model) -> Model {
    let (mut result, delay) = (Model { metric: None, ..model.clone() }, from_ticks(SEPARATION));
    result.events.iter_mut().for_each(|event| event.time += &delay);
    for constraint in &mut result.constraints {
        constraint.parts.retain_mut(|part| {
            match &mut part.modality {
                Modality::AtEnd | Modality::Sometime => {}
                Modality::Within(deadline) => *deadline += &delay,
                Modality::Always | Modality::HoldDuring(_, None) => part.modality = Modality::AtEnd,
                _ => return false,
            }
            true
        });
    }
    result
}

/// A model without preferences and constraints, whose plans [`restore`] turns into plans of this one.
///
/// Without time it has every plan, and the best ones have the same value. With time it may lack some, and soft
/// constraints are left out.
pub fn compile(model: &Model, budget: &mut Budget) -> Result<Model, Stop> {
    let mut result = model.clone();
    let mut is_counted = vec![false; model.functions.len()];
    model
        .metric
        .iter()
        .for_each(|metric| metric.expression.each_function(&mut |function, _| is_counted[function] = true));
    let is_idle = |effect: &Effect| matches!(effect, Effect::Update(update) if model.preference(update.function).is_some() && !is_counted[update.function]);
    result
        .actions
        .iter_mut()
        .flat_map(|action| action.effects_mut())
        .for_each(|effect| effect.remove(&is_idle));
    for durative in result.actions.iter_mut().flat_map(|action| &mut action.durative) {
        durative.deferred.retain(|deferred| {
            let mut acts = false;
            deferred.effect.each_leaf(&mut |_| acts = true);
            acts
        });
    }
    let constraints = std::mem::take(&mut result.constraints);
    let matters = |constraint: &&Constraint| {
        constraint.counter.is_none_or(|counter| is_counted[counter] && model.temporal().is_none())
    };
    let (mut compiler, mut soft) = (Compiler::new(result, model), Vec::new());
    for constraint in constraints.iter().filter(matters) {
        let parts = constraint.parts.iter().map(|part| compiler.monitor(constraint, part, budget));
        let (condition, span) = (parts.collect::<Result<Vec<_>, _>>()?, constraint.span);
        let verdict = monitor::Verdict::of_all(constraint, condition);
        match constraint.counter {
            Some(counter) => soft.push((counter, verdict)),
            None => {
                let goal = &mut compiler.model.goal;
                let condition = verdict.condition.for_all(VariableId::all(verdict.arity));
                let shift = monitor::adopt(&mut goal.variables, &verdict.variables);
                goal.condition.conjoin(condition.renamed(&shift));
                goal.span = if goal.span == Default::default() { span } else { goal.span };
            }
        }
    }
    let mut result = compiler.finish();
    payment::split_actions(&mut result);
    payment::add_payments(&mut result, model.has_plain_weights(), soft, budget)?;
    for feature in [Feature::Preferences, Feature::Constraints] {
        // What a method may refuse now is how they were compiled.
        if let Some(span) = model.features.first_use(feature) {
            result.features.remove(feature);
            [Feature::ConditionalEffects, Feature::DisjunctiveConditions]
                .into_iter()
                .for_each(|used| result.features.note(used, span));
        }
    }
    result.preferences.clear();
    Ok(result)
}

fn all<const N: usize>(parts: [&Condition; N]) -> Condition {
    Condition::And(parts.into_iter().cloned().collect())
}

fn any<const N: usize>(parts: [&Condition; N]) -> Condition {
    Condition::Or(parts.into_iter().cloned().collect())
}
