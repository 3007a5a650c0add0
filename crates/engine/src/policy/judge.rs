//! Reads a policy, and has the validator judge it.

use planward_model::{
    self as model, ControllerNode, Explicit, Labels, Objective, PlanNode, Policy, PolicyForm, Uncertainty,
};
use planward_validate::{
    Flaw, InitialStates, Interpreter, evaluate_choices, evaluate_controller, evaluate_policy,
    evaluate_stages, list_pomdp, validate_policy,
};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::Worth;
use crate::run::explicit::{POMDP_DISCOUNT, discount_of};
use crate::{Budget, Error, Problem, Source, Status, Step};

/// The policy in a file of its own, or in the whole output of `--json`.
pub(crate) fn read_policy(file: &Source) -> Result<Policy, Error> {
    let read = serde_json::from_str(file.text())
        .and_then(|object: Value| Policy::deserialize(object.get("policy").unwrap_or(&object)));
    read.map_err(|error| {
        Error::new(Status::InputError, "plan-syntax", format!("`{}` is not a policy: {error}", file.name()))
    })
}

/// A sequence as a plan that never branches.
pub(crate) fn sequence_graph(steps: &[Step]) -> Vec<PlanNode> {
    steps
        .iter()
        .zip(1..)
        .map(|(step, next)| PlanNode::Act {
            action: step.to_string(),
            next: (next < steps.len()).then_some(next),
        })
        .collect()
}

fn flaw(message: String) -> Flaw {
    Flaw { step: None, diagnostic: model::Diagnostic::error("policy", None, message) }
}

/// For each of `wanted`, its place among the `listed` names. Without names, things go by their numbers.
fn places(what: &str, wanted: &[String], listed: &[String], whose: &str) -> Result<Vec<u32>, String> {
    let known: FxHashMap<_, _> = listed.iter().zip(0..).collect();
    wanted
        .iter()
        .map(|name| {
            known.get(name).copied().ok_or_else(|| format!("the {whose} does not have the {what} `{name}`"))
        })
        .collect()
}

/// The policy with the model's own places for its states, actions and observations, or why it does not fit.
pub(crate) fn align(model: &Explicit, form: &PolicyForm) -> Result<PolicyForm, String> {
    let all =
        |names: &[String], labels: &Labels| if names.is_empty() { labels.all() } else { names.to_vec() };
    let known =
        |names: &[String]| places("action", &all(names, &model.actions), &model.actions.all(), "model");
    let own = |known: &[u32], action: u32| {
        known.get(action as usize).copied().ok_or_else(|| format!("there is no action {action}"))
    };
    match form {
        PolicyForm::States { states, actions, choices, .. } if model.observations.count == 0 => {
            let (known, order) = (
                known(actions)?,
                if states.is_empty() {
                    (0..model.states.count as u32).collect()
                } else {
                    places("state", &model.states.all(), states, "policy")?
                },
            );
            let choose = |stage: &[u32], state: usize| {
                let action = own(
                    &known,
                    *stage.get(order[state] as usize).ok_or_else(|| {
                        format!("the policy has no action for state `{}`", model.states.name(state))
                    })?,
                )?;
                let is_there = model.rewards[state * model.actions.count + action as usize].is_finite();
                is_there.then_some(action).ok_or_else(|| {
                    format!(
                        "state `{}` does not have the action `{}`",
                        model.states.name(state),
                        model.actions.name(action as usize)
                    )
                })
            };
            let choices = choices
                .iter()
                .map(|stage| (0..model.states.count).map(|state| choose(stage, state)).collect())
                .collect::<Result<_, _>>()?;
            Ok(PolicyForm::States { states: Vec::new(), actions: Vec::new(), choices, values: Vec::new() })
        }
        PolicyForm::Controller { actions, observations, nodes }
            if model.observations.count > 0 && !nodes.is_empty() =>
        {
            let (known, order) = (
                known(actions)?,
                places(
                    "observation",
                    &model.observations.all(),
                    &all(observations, &model.observations),
                    "policy",
                )?,
            );
            let node = |(place, node): (usize, &ControllerNode)| {
                let next = order.iter().map(|&seen| {
                    node.next.get(seen as usize).copied().filter(|&next| (next as usize) < nodes.len())
                });
                Ok(ControllerNode {
                    action: own(&known, node.action)?,
                    next: next
                        .collect::<Option<_>>()
                        .ok_or_else(|| format!("node {place} does not name a node for each observation"))?,
                })
            };
            Ok(PolicyForm::Controller {
                actions: Vec::new(),
                observations: Vec::new(),
                nodes: nodes.iter().enumerate().map(node).collect::<Result<_, String>>()?,
            })
        }
        _ => Err(format!(
            "this model needs a policy of the kind `{}`",
            if model.observations.count > 0 { "controller` with a `node" } else { "states" }
        )),
    }
}

/// What a policy is worth in an explicit model, and the reward that it earns from each state; or why it does not fit.
pub fn evaluate_explicit(
    model: &Explicit,
    policy: &Policy,
    budget: &mut Budget,
) -> Result<Result<(Worth, Vec<f64>), String>, Error> {
    let discount = discount_of(model, policy.discount, policy.horizon)?;
    let mut found = match align(model, &policy.form) {
        Ok(PolicyForm::Controller { nodes, .. }) => {
            evaluate_controller(model, &nodes, discount, None, 0.0, budget)?
        }
        Ok(PolicyForm::States { choices, .. }) => match (policy.horizon, &choices[..]) {
            (None, [choices]) => evaluate_choices(model, choices, discount, budget)?,
            (Some(horizon), [choices]) => {
                evaluate_stages(model, std::iter::repeat_n(choices, horizon), discount, budget)?
            }
            (Some(horizon), _) if horizon == choices.len() => {
                evaluate_stages(model, choices.iter(), discount, budget)?
            }
            _ => {
                return Ok(Err(
                    "the policy needs one list of choices, or one for each step of its horizon".to_owned()
                ));
            }
        },
        other => return Ok(Err(other.err().unwrap_or_default())),
    };
    found.values.truncate(model.states.count);
    let value = model.at_start(&found.values);
    let own = if value.is_nan() {
        [f64::NEG_INFINITY, f64::INFINITY]
    } else {
        [value - found.error, value + found.error]
    };
    Ok(Ok((Worth::of_rewards(own, own[1], model.is_cost), found.values)))
}

impl Problem {
    /// What a policy without an `objective` is judged by.
    pub(crate) fn plain_objective(&self) -> Objective {
        match &self.model.metric {
            _ if self.explicit.is_some() => {
                if self.explicit.as_ref().is_some_and(|model| model.is_cost) {
                    Objective::Cost
                } else {
                    Objective::Reward
                }
            }
            Some(metric) if metric.maximize || !self.model.has_goal() => Objective::Reward,
            None if matches!(self.model.uncertainty(), Some((Uncertainty::Probabilistic, _))) => {
                Objective::Probability
            }
            _ => Objective::Cost,
        }
    }

    /// The discount that a policy is judged with.
    pub(crate) fn discount(&self, stated: Option<f64>, horizon: Option<usize>) -> Result<f64, Error> {
        match (&self.explicit, self.model.uncertainty()) {
            (Some(model), _) => discount_of(model, stated, horizon),
            (_, Some((Uncertainty::PartiallyObservable, _))) => discount_of(
                &Explicit {
                    observations: Labels { count: 1, names: Vec::new() },
                    discount: Some(POMDP_DISCOUNT),
                    ..Explicit::default()
                },
                stated,
                horizon,
            ),
            _ if horizon.is_some() => Err(crate::request::usage(
                "a horizon needs an explicit MDP; in PDDL, count the steps in a fluent",
            )),
            _ => discount_of(&Explicit::default(), stated.or(Some(1.0)), None),
        }
    }

    /// What a policy is worth, or its flaw.
    pub(crate) fn judge(&self, policy: &Policy, budget: &mut Budget) -> Result<Result<Worth, Flaw>, Error> {
        let (model, objective) = (&self.model, policy.objective.unwrap_or(self.plain_objective()));
        let of_explicit = |explicit: &Explicit, budget: &mut Budget| {
            Ok(evaluate_explicit(explicit, policy, budget)?.map(|found| found.0).map_err(flaw))
        };
        if let Some(explicit) = &self.explicit {
            return of_explicit(explicit, budget);
        }
        match (model.uncertainty().map(|kind| kind.0), &policy.form) {
            (Some(Uncertainty::Probabilistic), form) => {
                let verdict = evaluate_policy(
                    model,
                    form,
                    objective,
                    self.discount(policy.discount, policy.horizon)?,
                    budget,
                )?;
                Ok(verdict.map(|own| Worth::of_rewards(own, own[1], objective == Objective::Cost)))
            }
            (
                Some(Uncertainty::Nondeterministic),
                form @ (PolicyForm::Rules { .. } | PolicyForm::Table { .. }),
            ) => Ok(validate_policy(model, form, policy.guarantee.unwrap_or_default(), budget)?
                .map(|()| Worth::default())),
            (Some(Uncertainty::PartiallyObservable), PolicyForm::Controller { actions, .. }) => {
                let (interpreter, discount) =
                    (Interpreter::new(model), self.discount(policy.discount, policy.horizon)?);
                match actions
                    .iter()
                    .map(|action| interpreter.names().action(action))
                    .collect::<Result<Vec<_>, _>>()
                {
                    Ok(actions) => of_explicit(
                        &Explicit {
                            discount: Some(discount),
                            ..list_pomdp(model, &actions, objective, discount, budget)?
                        },
                        budget,
                    ),
                    Err(problem) => Ok(Err(flaw(problem))),
                }
            }
            (Some(Uncertainty::Conformant | Uncertainty::Contingent), PolicyForm::Graph { nodes }) => {
                let verdict = self.initial_states(budget)?.validate(nodes, budget)?;
                Ok(verdict
                    .map(|cost| Worth { worst_case: Some(cost), ..Worth::default() })
                    .map_err(|failure| failure.flaw))
            }
            (kind, _) => Ok(Err(flaw(format!(
                "this task needs {}",
                match kind {
                    Some(Uncertainty::Nondeterministic) => "a policy of the kind `rules` or `table`",
                    Some(Uncertainty::PartiallyObservable) => "a policy of the kind `controller`",
                    Some(_) => "a sequence, or a plan of the kind `graph`",
                    None => "a plan, not a policy",
                }
            )))),
        }
    }

    /// The initial states that the problem allows, unless there is none.
    pub(crate) fn initial_states(&self, budget: &mut Budget) -> Result<InitialStates<'_>, Error> {
        let mut states = InitialStates::new(&self.model, budget)?;
        if states.exist(budget)? {
            return Ok(states);
        }
        let span = self.model.features.first_use(model::Feature::UncertainInitialState);
        let error = model::Diagnostic::error(
            "contradiction",
            span,
            "no initial state satisfies all that `(:init ...)` says",
        );
        Err(Error { status: Status::InputError, diagnostics: vec![self.locate(&error)] })
    }
}
