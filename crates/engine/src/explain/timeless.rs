//! A classical model that has a plan whenever a temporal one has. If it has none, that is far easier to prove.
//!
//! Starts, ends and timed literals become actions. Durations, invariants, numbers and constraints are forgotten.

use planward_model::{Condition, Effect, Feature, Model};

/// Makes each comparison go the way that helps. `is_positive` says whether `condition` is wanted true.
fn forget_numbers(condition: &mut Condition, is_positive: bool) {
    match condition {
        Condition::Compare(_) => {
            *condition = if is_positive { Condition::default() } else { Condition::Or(Vec::new()) }
        }
        Condition::Not(part) => forget_numbers(part, !is_positive),
        Condition::And(parts) | Condition::Or(parts) => {
            parts.iter_mut().for_each(|part| forget_numbers(part, is_positive))
        }
        Condition::Exists(_, part) | Condition::Forall(_, part) => forget_numbers(part, is_positive),
        _ => {}
    }
}

/// The relaxation, unless `original` has no time, or has atoms whose course depends on numbers or on earlier states.
pub fn timeless(original: &Model) -> Option<Model> {
    let (_, span) = original.temporal()?;
    let mut causes: Vec<_> = original.rules.iter().map(|rule| &rule.body).collect();
    for effect in crate::lint::effects(original) {
        effect.each_part(&mut |part| {
            causes.extend(if let Effect::When(condition, _) = part { Some(condition) } else { None })
        });
    }
    let mut is_involved = original
        .actions
        .iter()
        .flat_map(|action| &action.durative)
        .any(|durative| !durative.deferred.is_empty());
    causes.into_iter().for_each(|cause| {
        cause.each_leaf(true, &mut |leaf, _| is_involved |= matches!(leaf, Condition::Compare(_)))
    });
    if is_involved {
        return None;
    }
    let (actions, events, constraints, features) = Default::default();
    let mut model = Model {
        actions,
        events,
        constraints,
        features,
        metric: None,
        preferences: Vec::new(),
        ..original.clone()
    };
    model.features.note(Feature::ConditionalEffects, span);
    for action in &original.actions {
        let (variables, arity) = (&action.variables[..], action.arity);
        let Some(durative) = &action.durative else {
            model.add_hidden_action(variables, arity, action.precondition.clone(), action.effect.clone());
            continue;
        };
        // An action may overlap itself. Then any number of copies may end before the last.
        let [runs, has_copies] = [(); 2].map(|()| model.add_atom(&variables[..arity], true));
        let (start, end) =
            ((&action.precondition, &action.effect), (&durative.end_condition, &durative.end_effect));
        for ((condition, effect), needs, marks) in [
            (start, Condition::default(), runs.added()),
            (start, runs.holds(), has_copies.added()),
            (end, has_copies.holds(), Effect::default()),
            (end, runs.holds(), Effect::And(vec![runs.deleted(), has_copies.deleted()])),
        ] {
            model.add_hidden_action(
                variables,
                arity,
                Condition::And(vec![condition.clone(), needs]),
                Effect::And(vec![effect.clone(), marks]),
            );
        }
    }
    let turns: Vec<_> = (0..=original.events.len()).map(|_| model.add_atom(&[], true)).collect();
    for (event, pair) in original.events.iter().zip(turns.windows(2)) {
        model.add_hidden_action(
            &[],
            0,
            pair[0].holds(),
            Effect::And(vec![event.effect.clone(), pair[0].deleted(), pair[1].added()]),
        );
    }
    model.init.push(turns[0].resolve(&[]));
    model.goal.condition.conjoin(turns[original.events.len()].holds());
    forget_numbers(&mut model.goal.condition, true);
    for action in &mut model.actions {
        forget_numbers(&mut action.precondition, true);
        action.effect.remove(&|effect| matches!(effect, Effect::Update(_)));
    }
    Some(model)
}
