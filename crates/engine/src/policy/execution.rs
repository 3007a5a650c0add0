//! Runs a policy step by step.

use planward_model::{ControllerNode, GroundAction, PlanNode, Policy, PolicyForm, Uncertainty};
use planward_uncertain::belief::Knowledge;
use planward_validate::{Interpreter, Lookup, observation_name};

use super::Percept;
use super::judge::align;
use crate::request::usage;
use crate::{Budget, Error, Problem, Status};

enum Pilot<'a> {
    Lookup(Lookup),
    Graph(Vec<PlanNode>),
    /// The choices of each stage, and the horizon.
    States(Vec<Vec<u32>>, Option<usize>),
    /// The names of the actions and of the observations, and the nodes.
    Controller([Vec<String>; 2], Vec<ControllerNode>),
    /// What is known, and the last step.
    Online(Box<Knowledge<'a>>, Option<GroundAction>),
}

/// A policy under way: it is told what has been perceived, and says what to do.
pub struct Execution<'a> {
    problem: &'a Problem,
    interpreter: Interpreter<'a>,
    pilot: Pilot<'a>,
    steps: usize,
    /// The node of the last step, or none once a graph has ended.
    node: Option<usize>,
    belief: Vec<f64>,
}

fn misfit(problem: String) -> Error {
    Error::new(Status::InputError, "policy", problem)
}

impl Problem {
    /// Prepares to run `policy`. It does not judge it: [`Self::validate`] does.
    pub fn execute(&self, policy: &Policy) -> Result<Execution<'_>, Error> {
        let interpreter = Interpreter::new(&self.model);
        let pilot = match (
            &self.explicit,
            self.explicit
                .as_ref()
                .map_or(Ok(policy.form.clone()), |model| align(model, &policy.form))
                .map_err(misfit)?,
        ) {
            (Some(_), PolicyForm::States { choices, .. }) => Pilot::States(choices, policy.horizon),
            (Some(model), PolicyForm::Controller { nodes, .. }) => {
                Pilot::Controller([model.actions.all(), model.observations.all()], nodes)
            }
            (None, PolicyForm::Controller { actions, observations, nodes }) => {
                Pilot::Controller([actions, observations], nodes)
            }
            (_, PolicyForm::Graph { nodes }) => Pilot::Graph(nodes),
            (_, form) => Pilot::Lookup(Lookup::new(&interpreter, &form).map_err(misfit)?),
        };
        Ok(Execution::new(self, interpreter, pilot))
    }

    /// Plans for a contingent task as observations come, without a whole plan. It follows a way that reaches the goal
    /// for some observations, so it can run into a dead end that a whole plan would avoid.
    pub fn execute_online(&self, budget: &mut Budget) -> Result<Execution<'_>, Error> {
        if !matches!(self.model.uncertainty(), Some((Uncertainty::Contingent | Uncertainty::Conformant, _))) {
            return Err(usage(
                "the online mode is for tasks with sensing or open atoms, and without probabilities",
            ));
        }
        self.initial_states(budget)?;
        Ok(Execution::new(
            self,
            Interpreter::new(&self.model),
            Pilot::Online(Box::new(Knowledge::new(&self.model, budget)?), None),
        ))
    }
}

impl<'a> Execution<'a> {
    fn new(problem: &'a Problem, interpreter: Interpreter<'a>, pilot: Pilot<'a>) -> Self {
        let mut execution = Self { problem, interpreter, pilot, steps: 0, node: None, belief: Vec::new() };
        execution.restart();
        execution
    }

    /// Goes back to the start.
    pub fn restart(&mut self) {
        (self.steps, self.node) = (0, Some(0));
        if let Some(model) = self.problem.explicit.as_ref().filter(|model| model.observations.count > 0) {
            self.belief = (0..model.states.count).map(|state| model.start(state)).collect();
        } else if let Pilot::Online(knowledge, last) = &mut self.pilot {
            knowledge.restart();
            *last = None;
        }
    }

    /// How many actions it has given, and the node of the last one.
    pub fn position(&self) -> (usize, Option<usize>) {
        (self.steps, self.node)
    }

    /// Goes on from the [`Self::position`] of an earlier execution of the same policy. The belief is not restored.
    pub fn resume(&mut self, position: (usize, Option<usize>)) {
        (self.steps, self.node) = position;
        self.drop_belief();
    }

    /// For a POMDP from a file, the probability of each state given all that has been observed.
    pub fn belief(&self) -> &[f64] {
        &self.belief
    }

    /// Stops keeping [`Self::belief`] until the next start, which saves time. The policy does not need it.
    pub(crate) fn drop_belief(&mut self) {
        self.belief.clear();
    }

    /// The percept for the name of a state, or for a POMDP of an observation, of an explicit model.
    pub fn percept(&self, name: &str) -> Result<Percept, Error> {
        let model = self
            .problem
            .explicit
            .as_ref()
            .ok_or_else(|| usage("expected a state, or the observed atoms that are true"))?;
        let (labels, what) = if model.observations.count > 0 {
            (&model.observations, "observation")
        } else {
            (&model.states, "state")
        };
        labels.place(name).map(Percept::Place).ok_or_else(|| usage(format!("there is no {what} `{name}`")))
    }

    fn update_belief(&mut self, action: usize, seen: usize) -> Result<(), Error> {
        let Some(model) = self.problem.explicit.as_ref().filter(|_| !self.belief.is_empty()) else {
            return Ok(());
        };
        let (mut belief, row) = (vec![0.0; self.belief.len()], |state| state * model.actions.count + action);
        for (state, share) in self.belief.iter().enumerate().filter(|(_, share)| **share > 0.0) {
            model
                .transitions
                .row(row(state))
                .for_each(|(next, probability)| belief[next] += share * probability);
        }
        for (state, share) in belief.iter_mut().enumerate() {
            *share *= model
                .signals
                .row(row(state))
                .filter(|signal| signal.0 == seen)
                .map(|signal| signal.1)
                .sum::<f64>();
        }
        let sum: f64 = belief.iter().sum();
        if sum == 0.0 {
            return Err(usage(format!(
                "the model says that `{}` cannot be observed now",
                model.observations.name(seen)
            )));
        }
        self.belief = belief.into_iter().map(|share| share / sum).collect();
        Ok(())
    }

    /// The next action, given what has been perceived at the start or since the last one. `None` ends the run. After an
    /// error nothing has changed.
    pub fn next_action(&mut self, percept: &Percept, budget: &mut Budget) -> Result<Option<String>, Error> {
        let (model, names, is_first) = (&self.problem.model, self.interpreter.names(), self.steps == 0);
        let seen = if let Percept::Seen(atoms) = percept { &atoms[..] } else { &[] };
        let seen: Vec<_> =
            seen.iter().map(|atom| names.atom(atom)).collect::<Result<_, _>>().map_err(usage)?;
        let action = match (&mut self.pilot, percept) {
            (Pilot::Lookup(_), Percept::State(state))
                if model.has_goal() && self.interpreter.is_goal(&state.0, budget)? =>
            {
                None
            }
            (Pilot::Lookup(lookup), Percept::State(state)) => {
                lookup.action(&self.interpreter, &state.0).map(|step| model.write_step(step).to_string())
            }
            (Pilot::States(stages, horizon), &Percept::Place(state)) => {
                let stage = stages
                    .get(self.steps)
                    .or(stages.last())
                    .filter(|_| horizon.is_none_or(|horizon| self.steps < horizon));
                let action = stage
                    .map(|stage| stage.get(state).ok_or_else(|| usage(format!("there is no state {state}"))))
                    .transpose()?;
                action
                    .zip(self.problem.explicit.as_ref())
                    .map(|(&action, model)| model.actions.name(action as usize))
            }
            (Pilot::Graph(nodes), Percept::Seen(_) | Percept::State(_)) => {
                let after = |node: usize| nodes.get(node).and_then(|node| node.successors().next()?);
                let mut next =
                    if is_first { (!nodes.is_empty()).then_some(0) } else { self.node.and_then(after) };
                let mut tests = 0..nodes.len();
                let action = loop {
                    match next.map(|node| nodes.get(node).filter(|_| tests.next().is_some())) {
                        None => break None,
                        Some(None) => {
                            return Err(misfit(
                                "the plan names a node that it does not have, or has a loop".to_owned(),
                            ));
                        }
                        Some(Some(PlanNode::Act { action, .. })) => break Some(action.clone()),
                        Some(Some(PlanNode::Branch { atom, then, otherwise })) => {
                            next = if seen.contains(&names.atom(atom).map_err(misfit)?) {
                                *then
                            } else {
                                *otherwise
                            }
                        }
                    }
                };
                self.node = next;
                action
            }
            (Pilot::Controller([actions, observations], nodes), Percept::Seen(_) | Percept::Place(_)) => {
                let node = |place: usize| {
                    nodes.get(place).ok_or_else(|| misfit(format!("there is no node {place}")))
                };
                let (last, name) = (
                    node(self.node.unwrap_or(0))?,
                    observation_name(
                        seen.iter().map(|atom| model.show_atom(atom).to_ascii_lowercase()).collect(),
                    ),
                );
                let place = if let Percept::Place(place) = percept {
                    Some(*place)
                } else {
                    observations.iter().position(|other| *other == name)
                };
                let next = if is_first {
                    Some(0)
                } else {
                    place.and_then(|place| last.next.get(place)).map(|&next| next as usize)
                };
                let next = next.ok_or_else(|| usage("the policy does not know this observation"))?;
                let (taken, action) =
                    (last.action as usize, super::text::name(actions, node(next)?.action as usize));
                place.filter(|_| !is_first).map_or(Ok(()), |place| self.update_belief(taken, place))?;
                self.node = Some(next);
                Some(action)
            }
            (Pilot::Online(knowledge, last), Percept::Seen(_)) => {
                if let Some(step) = last {
                    let values: Vec<_> = model.actions[step.action]
                        .sensors
                        .iter()
                        .map(|sensor| seen.contains(&sensor.atom.resolve(&step.arguments)))
                        .collect();
                    if !knowledge.observe(&values, budget)? {
                        return Err(usage("the model says that this cannot be observed now"));
                    }
                }
                *last = None;
                *last = knowledge.next_action(budget)?;
                last.as_ref().map(|step| model.write_step(step).to_string())
            }
            (Pilot::Lookup(_) | Pilot::States(..), _) => {
                return Err(usage("this policy needs to be told the state"));
            }
            _ => return Err(usage("this policy needs to be told what was observed")),
        };
        self.steps += 1;
        Ok(action)
    }
}
