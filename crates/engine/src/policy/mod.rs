//! Solutions that depend on what happens: what is known of one, and how it is judged, shown and run.

mod execution;
mod judge;
mod simulation;
mod sweep;
mod text;
mod world;

use std::fmt::Write;

use planward_model::{Objective, PlanNode, Policy, PolicyForm};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Number;
use crate::outcome::json_number;
pub use execution::Execution;
pub use judge::evaluate_explicit;
pub(crate) use judge::{align, read_policy, sequence_graph};
pub use simulation::{Interval, Simulation, Trials};
pub use sweep::{PolicyChange, SweepPoint};
pub(crate) use text::name;
pub use world::{Percept, Transition, World};

/// What the validator has found out about a policy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Worth {
    /// With probabilities: its probability, expected cost or expected reward at the start.
    pub value: Option<f64>,
    /// That value lies within these. In the outcome of a run, so does the best value of any policy.
    pub bounds: Option<[f64; 2]>,
    /// For a branching plan, the cost of its dearest path.
    #[serde(skip)]
    pub worst_case: Option<Number>,
}

impl Worth {
    /// From bounds on the policy's own reward, and one on that of any policy. A cost is a negative reward.
    pub(crate) fn of_rewards([lower, upper]: [f64; 2], best: f64, is_cost: bool) -> Self {
        let (value, best) = (if lower.is_finite() { lower.midpoint(upper) } else { lower }, best.max(upper));
        // Adding zero turns minus zero into zero.
        let (value, bounds) = if is_cost { (-value, [-best, -lower]) } else { (value, [lower, best]) };
        Self { value: Some(value + 0.0), bounds: Some(bounds.map(|bound| bound + 0.0)), worst_case: None }
    }

    pub(crate) fn describe(&self, object: &mut Value) {
        if let Some(bounds) = self.bounds {
            (object["value"], object["bounds"]) = (json!(self.value), json!(bounds));
        }
        if let Some(cost) = &self.worst_case {
            object["cost"] = json!(json_number(cost));
        }
    }
}

/// A policy or branching plan that the validator has accepted. It displays as text for people.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PolicySolution {
    /// The policy. Its JSON is its file.
    pub policy: Policy,
    /// How good it is.
    pub worth: Worth,
    /// Whether it is proved that none has a better worst case.
    pub optimal: bool,
    /// How the bounds closed in: seconds, a lower and an upper bound.
    pub history: Vec<[f64; 3]>,
    /// For a POMDP, what each node of the controller earns from each state, one node after the other.
    pub alpha_vectors: Vec<f64>,
}

impl PolicySolution {
    /// A policy with no history.
    pub fn new(policy: Policy, worth: Worth) -> Self {
        Self { policy, worth, optimal: false, history: Vec::new(), alpha_vectors: Vec::new() }
    }

    /// Takes the history of bounds on the reward.
    pub(crate) fn with_history(self, mut history: Vec<[f64; 3]>) -> Self {
        if self.policy.objective == Some(Objective::Cost) {
            history.iter_mut().for_each(|point| *point = [point[0], -point[2], -point[1]]);
        }
        Self { history, ..self }
    }

    /// The number of its rules, states, or nodes with an action, and what they are called.
    pub fn size(&self) -> (usize, &'static str) {
        match &self.policy.form {
            PolicyForm::Rules { rules } | PolicyForm::Table { rules, .. } => (rules.len(), "rule"),
            PolicyForm::Graph { nodes } => {
                (nodes.iter().filter(|node| matches!(node, PlanNode::Act { .. })).count(), "action")
            }
            PolicyForm::States { choices, .. } => (choices.first().map_or(0, Vec::len), "state"),
            PolicyForm::Controller { nodes, .. } => (nodes.len(), "node"),
        }
    }

    /// The text of its file.
    pub fn to_file(&self) -> String {
        serde_json::to_string(&self.policy).expect("it has only strings as keys") + "\n"
    }

    /// For a POMDP, the alpha vectors as pomdp-solve writes them or, with `as_xml`, as SARSOP does. Both hold rewards.
    pub fn alpha_file(&self, as_xml: bool) -> Option<String> {
        let PolicyForm::Controller { nodes, .. } = &self.policy.form else { return None };
        let (states, mut text) = (self.alpha_vectors.len() / nodes.len(), String::new());
        for (node, vector) in nodes.iter().zip(self.alpha_vectors.chunks(states.max(1))) {
            let values =
                vector.iter().fold(String::new(), |mut line, value| (write!(line, "{value} "), line).1);
            _ = match as_xml {
                true => writeln!(text, "<Vector action=\"{}\" obsValue=\"0\">{values}</Vector>", node.action),
                false => writeln!(text, "{}\n{values}\n", node.action),
            };
        }
        Some(if as_xml {
            format!(
                "<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?>\n<Policy version=\"0.1\" type=\"value\">\n<AlphaVector vectorLength=\"{states}\" numObsValue=\"1\" numVectors=\"{}\">\n{text}</AlphaVector>\n</Policy>\n",
                nodes.len()
            )
        } else {
            text
        })
    }

    pub(crate) fn describe(&self, object: &mut Value) {
        self.worth.describe(object);
        if let Some(objective) = self.policy.objective {
            object["objective"] = json!(objective);
        }
        if self.optimal {
            object["optimal"] = json!(true);
        }
        object["policy"] = json!(self.policy);
    }
}
