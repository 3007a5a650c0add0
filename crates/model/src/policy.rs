//! Solutions that depend on what happens, in the model's own names. Their JSON form is documented in the manual.

use serde::{Deserialize, Serialize};

/// What a policy for a probabilistic task is to be best at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Objective {
    /// The highest probability of reaching the goal.
    Probability,
    /// The least expected cost. Without a discount, the goal must be reached with certainty.
    Cost,
    /// The highest expected reward.
    Reward,
}

impl Objective {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::Probability, Self::Cost, Self::Reward];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        ["probability", "cost", "reward"][self as usize]
    }

    /// The one with this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|one| one.name().eq_ignore_ascii_case(name))
    }
}

/// What a policy for a task without probabilities promises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Guarantee {
    /// The goal is reached unless some outcome is withheld for ever.
    #[default]
    StrongCyclic,
    /// The goal is reached, and no state comes twice.
    Strong,
    /// The goal is reached if the outcomes allow it.
    BestEffort,
}

impl Guarantee {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::StrongCyclic, Self::Strong, Self::BestEffort];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        ["strong-cyclic", "strong", "best-effort"][self as usize]
    }

    /// The one with this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|one| one.name().eq_ignore_ascii_case(name))
    }
}

/// In these states, do this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PolicyRule {
    /// Atoms such as `(at p1 lab)` and, except in a table, negations such as `(not (at p1 lab))`.
    #[serde(rename = "if")]
    pub condition: Vec<String>,
    /// In a table, the exact value of each of its fluents.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Option<String>>,
    /// The step.
    #[serde(rename = "do")]
    pub action: String,
}

/// A node of a branching plan. Where it names no node to go on with, the plan ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum PlanNode {
    /// Takes a step.
    Act {
        /// The step.
        #[serde(rename = "do")]
        action: String,
        /// What follows.
        next: Option<usize>,
    },
    /// Goes by an atom that the last step has observed.
    Branch {
        /// The atom.
        #[serde(rename = "if")]
        atom: String,
        /// What follows if it is true.
        then: Option<usize>,
        /// What follows if it is false.
        #[serde(rename = "else")]
        otherwise: Option<usize>,
    },
}

impl PlanNode {
    /// What may follow it.
    pub fn successors(&self) -> impl Iterator<Item = Option<usize>> + use<> {
        match *self {
            Self::Act { next, .. } => [next, None].into_iter().take(1),
            Self::Branch { then, otherwise, .. } => [then, otherwise].into_iter().take(2),
        }
    }
}

/// A node of a finite-state controller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ControllerNode {
    /// The place of its action.
    #[serde(rename = "do")]
    pub action: u32,
    /// The node that follows each observation.
    pub next: Vec<u32>,
}

/// How a policy picks its actions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum PolicyForm {
    /// By the first rule whose condition holds.
    Rules {
        /// The rules.
        rules: Vec<PolicyRule>,
    },
    /// By the rule that lists just those of `atoms` that are true, and the values of `fluents`.
    Table {
        /// The atoms that it looks at.
        atoms: Vec<String>,
        /// The fluents that it looks at.
        #[serde(default)]
        fluents: Vec<String>,
        /// The rules.
        rules: Vec<PolicyRule>,
    },
    /// By following a graph from its first node.
    Graph {
        /// The nodes.
        nodes: Vec<PlanNode>,
    },
    /// For an explicit MDP: by the state's place.
    States {
        /// The names of the states. Without any, they go by their places.
        #[serde(default)]
        states: Vec<String>,
        /// The names of the actions, likewise.
        #[serde(default)]
        actions: Vec<String>,
        /// The place of each state's action. With a horizon, one such list for each step.
        choices: Vec<Vec<u32>>,
        /// The value of each state at the start.
        #[serde(default)]
        values: Vec<Option<f64>>,
    },
    /// For a POMDP: by following the observations from the first node.
    Controller {
        /// The names of the actions.
        actions: Vec<String>,
        /// The names of the observations.
        observations: Vec<String>,
        /// The nodes.
        nodes: Vec<ControllerNode>,
    },
}

/// A policy, with the terms on which it is judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    /// For a probabilistic task, what it is to be best at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objective: Option<Objective>,
    /// For a probabilistic task, how much less a reward counts one step later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub discount: Option<f64>,
    /// For an explicit MDP, the number of steps if that is limited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub horizon: Option<usize>,
    /// For a non-deterministic task, what it promises.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guarantee: Option<Guarantee>,
    /// How it picks its actions.
    #[serde(flatten)]
    pub form: PolicyForm,
}

impl Policy {
    /// The actions that it may take, as far as they have names.
    pub fn actions(&self) -> std::collections::BTreeSet<String> {
        match &self.form {
            PolicyForm::Rules { rules } | PolicyForm::Table { rules, .. } => {
                rules.iter().map(|rule| rule.action.clone()).collect()
            }
            PolicyForm::Graph { nodes } => nodes
                .iter()
                .filter_map(
                    |node| if let PlanNode::Act { action, .. } = node { Some(action.clone()) } else { None },
                )
                .collect(),
            PolicyForm::States { actions, choices, .. } => {
                choices.iter().flatten().filter_map(|&action| actions.get(action as usize)).cloned().collect()
            }
            PolicyForm::Controller { actions, nodes, .. } => {
                nodes.iter().filter_map(|node| actions.get(node.action as usize)).cloned().collect()
            }
        }
    }
}

impl From<PolicyForm> for Policy {
    fn from(form: PolicyForm) -> Self {
        Self { objective: None, discount: None, horizon: None, guarantee: None, form }
    }
}
