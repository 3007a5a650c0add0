//! Rewrites end effects that depend on the start of their action, with an atom that remembers what held there.
//!
//! What must hold throughout is asked at the end. That is the same as long as nothing changes it in between, which
//! the schedulers see to.

use std::borrow::Cow;

use planward_model::{Atom, Condition, Effect, Model, Predicate, PredicateId, Term, VariableId};

/// A model with the same actions and no deferred effects. It has no plan that the given model lacks.
pub fn without_deferred_effects(model: &Model) -> Cow<'_, Model> {
    let mut result = Cow::Borrowed(model);
    for (index, action) in model.actions.iter().enumerate() {
        for deferred in action.durative.iter().flat_map(|durative| &durative.deferred) {
            let Model { predicates, actions, .. } = result.to_mut();
            let variables: Vec<_> =
                VariableId::all(action.arity).chain(deferred.variables.iter().copied()).collect();
            let terms = variables.iter().copied().map(Term::Variable).collect();
            let memory = Atom { predicate: PredicateId::new(predicates.len()), terms, span: action.span };
            let parameters = variables.iter().map(|&variable| action.variables[variable].clone()).collect();
            predicates.push(Predicate {
                name: String::new(),
                parameters,
                stratum: None,
                changes: true,
                span: action.span,
            });
            let extend = |effect: &mut Effect, more| {
                *effect = Effect::And(vec![
                    std::mem::take(effect),
                    Effect::Forall(deferred.variables.clone(), Box::new(more)),
                ]);
            };
            let action = &mut actions[index];
            extend(
                &mut action.effect,
                Effect::When(deferred.at_start.clone(), Box::new(Effect::Add(memory.clone()))),
            );
            let durative = action.durative.as_mut().expect("it has deferred effects");
            let condition =
                Condition::And(vec![Condition::Atom(memory.clone()), deferred.throughout.clone()]);
            let effect = Effect::When(condition, Box::new(deferred.effect.clone()));
            extend(&mut durative.end_effect, Effect::And(vec![effect, Effect::Delete(memory)]));
            durative.deferred.clear();
        }
    }
    result
}
