//! Solves a probabilistic task for several values of one number, and says where the policy changes.

use indexmap::IndexMap;
use planward_model::{PolicyForm, Uncertainty};
use planward_validate::Interpreter;
use serde::Serialize;

use super::text::{condition, name};
use crate::request::usage;
use crate::{Budget, Error, Method, Options, Problem, Status, number};

/// A state in which one policy does something else than the one before.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PolicyChange {
    /// The state. For a POMDP only the first step is compared, under the name `start`.
    pub state: String,
    /// The action before.
    pub from: String,
    /// The action now.
    pub to: String,
}

/// The result for one value of the number.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SweepPoint {
    /// The number.
    pub at: f64,
    /// The policy's value at the start.
    pub value: Option<f64>,
    /// The action for each state that the policy covers.
    pub actions: IndexMap<String, String>,
    /// How that differs from the point before, in the states that both cover.
    pub changes: Vec<PolicyChange>,
}

fn actions(form: &PolicyForm) -> IndexMap<String, String> {
    match form {
        PolicyForm::Table { fluents, rules, .. } => {
            rules.iter().map(|rule| (condition(rule, fluents), rule.action.clone())).collect()
        }
        PolicyForm::States { states, actions, choices, .. } => choices
            .iter()
            .take(1)
            .flatten()
            .enumerate()
            .map(|(state, &action)| (name(states, state), name(actions, action as usize)))
            .collect(),
        PolicyForm::Controller { actions, nodes, .. } => {
            [("start".to_owned(), name(actions, nodes[0].action as usize))].into()
        }
        _ => IndexMap::new(),
    }
}

impl Problem {
    /// The problem in which `target` has the value `at`.
    fn with_number(&self, target: &str, at: f64) -> Result<Self, Error> {
        let (mut changed, exact) = (
            self.clone(),
            number::parse(&at.to_string()).ok_or_else(|| usage(format!("{at} is not a number")))?,
        );
        if let Some(model) = &mut changed.explicit {
            let place = |(state, action): (&str, &str)| {
                Some(model.states.place(state)? * model.actions.count + model.actions.place(action)?)
            };
            let row = target.split_once(':').and_then(place).filter(|&row| model.rewards[row].is_finite());
            model.rewards.to_mut()[row.ok_or_else(|| {
                usage(format!(
                    "`{target}` is neither `discount` nor a state with one of its actions, as `STATE:ACTION`"
                ))
            })?] = if model.is_cost { -at } else { at };
        } else {
            let text = if target.starts_with('(') { target.to_owned() } else { format!("({target})") };
            let fluent = Interpreter::new(&self.model).names().fluent(&text).map_err(usage)?;
            changed.model.functions[fluent.function].values.insert(fluent.arguments, exact);
        }
        Ok(changed)
    }

    /// Solves the problem for each of the `values` of `target`. That is `discount`, a fluent such as `(capacity ward)`
    /// whose initial value is meant, or in an explicit model `STATE:ACTION` for a reward.
    pub fn sweep(
        &self,
        target: &str,
        values: &[f64],
        options: &Options,
        budget: &mut Budget,
    ) -> Result<Vec<SweepPoint>, Error> {
        if !self.model.is_probabilistic() {
            return Err(usage("a sweep needs a task with probabilities"));
        }
        // Rules over partial states, which the automatic choice may give, cannot be compared state by state.
        let is_ppddl = self.explicit.is_none()
            && matches!(self.model.uncertainty(), Some((Uncertainty::Probabilistic, _)));
        let (options, mut points) = (
            Options { method: options.method.or(is_ppddl.then_some(Method::Ilao)), ..options.clone() },
            Vec::<SweepPoint>::new(),
        );
        for &at in values {
            let outcome = match target {
                "discount" => {
                    self.solve_within(&Options { discount: Some(at), ..options.clone() }, budget, &mut |_| {})
                }
                _ => self.with_number(target, at)?.solve_within(&options, budget, &mut |_| {}),
            };
            if !matches!(outcome.status, Status::Solved | Status::Unsolvable) {
                return Err(Error { status: outcome.status, diagnostics: outcome.diagnostics });
            }
            let (value, actions) = outcome
                .policy
                .map(|found| (found.worth.value, actions(&found.policy.form)))
                .unwrap_or_default();
            let change = |(state, to): (&String, &String)| {
                let from = points.last()?.actions.get(state).filter(|from| *from != to)?;
                Some(PolicyChange { state: state.clone(), from: from.clone(), to: to.clone() })
            };
            points.push(SweepPoint {
                at,
                value,
                changes: actions.iter().filter_map(change).collect(),
                actions,
            });
        }
        Ok(points)
    }
}
