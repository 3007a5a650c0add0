//! A policy as the graph of what it does, and how its bounds closed in.

use std::hash::Hash;

use indexmap::IndexMap;
use planward_model::{PlanNode, Policy, PolicyForm};
use planward_validate::{Interpreter, Lookup, Scoring};

use super::chart::Chart;
use super::{Picture, Shape, Stroke};
use crate::{Budget, Error, Percept, PolicySolution, Problem, State, Status};

const MAX_NODES: usize = 80;
const MAX_BRANCHES: usize = 12;

/// A node's text and shape, and what may follow it, each with a label.
type Expansion<K> = (String, Shape, Vec<(String, K)>);

/// Draws depth first from `roots`, as a tree. A node that has been drawn before is referred to by its number.
fn unfold<K: Hash + Eq>(
    title: &str,
    roots: Vec<K>,
    mut expand: impl FnMut(&K) -> Result<Expansion<K>, Error>,
) -> Result<Picture, Error> {
    let (mut picture, mut numbers, mut row) =
        (Picture { title: title.to_owned(), ..Picture::default() }, IndexMap::new(), -1.0);
    let mut open: Vec<_> = roots.into_iter().rev().map(|root| (root, 0, None, String::new())).collect();
    while let Some((key, column, parent, label)) = open.pop() {
        if parent.is_none() && (numbers.contains_key(&key) || numbers.len() >= MAX_NODES) {
            continue;
        }
        row += f64::from(parent.is_none_or(|parent| parent + 1 != picture.nodes.len()));
        let node = match numbers.get_index_of(&key) {
            Some(number) => picture.node(column, row, &format!("as {}", number + 1), Shape::Note),
            None if numbers.len() >= MAX_NODES => picture.node(column, row, "…", Shape::Note),
            None => {
                let (text, shape, mut next) = expand(&key)?;
                let more = if next.len() > MAX_BRANCHES {
                    format!(" ({MAX_BRANCHES} of {} branches)", next.len())
                } else {
                    String::new()
                };
                next.truncate(MAX_BRANCHES);
                let text = if next.is_empty() {
                    text
                } else {
                    format!("{}: {text}{more}", numbers.insert_full(key, ()).0 + 1)
                };
                let node = picture.node(column, row, &text, shape);
                open.extend(
                    next.into_iter().rev().map(|(label, next)| (next, column + 1, Some(node), label)),
                );
                node
            }
        };
        parent.into_iter().for_each(|parent| picture.edge(parent, node, &label, Stroke::Plain));
    }
    Ok(picture)
}

fn share(probability: f64) -> String {
    format!("{:.3}", probability).trim_end_matches('0').trim_end_matches('.').to_owned()
}

impl Problem {
    /// The picture of what a policy does, from the start. Large ones are cut.
    pub fn policy_picture(&self, policy: &Policy, budget: &mut Budget) -> Result<Picture, Error> {
        let misfit = |problem: String| Error::new(Status::InputError, "policy", problem);
        let (missing, name) =
            (|| misfit("the policy names a node that it does not have".to_owned()), crate::policy::name);
        match (&self.explicit, &policy.form) {
            (_, PolicyForm::Controller { actions, observations, nodes }) => {
                unfold("Controller", vec![0], |&place: &u32| {
                    let (node, mut branches) =
                        (nodes.get(place as usize).ok_or_else(missing)?, IndexMap::<_, Vec<_>>::new());
                    node.next.iter().enumerate().for_each(|(seen, &next)| {
                        branches.entry(next).or_default().push(name(observations, seen))
                    });
                    let label = |seen: Vec<String>| {
                        if seen.len() == node.next.len() { String::new() } else { seen.join(", ") }
                    };
                    Ok((
                        name(actions, node.action as usize),
                        Shape::Action,
                        branches.into_iter().map(|(next, seen)| (label(seen), next)).collect(),
                    ))
                })
            }
            (Some(model), form) => {
                let PolicyForm::States { choices, .. } = crate::policy::align(model, form).map_err(misfit)?
                else {
                    return Err(missing());
                };
                let (choices, starts) = (
                    choices.first().ok_or_else(missing)?,
                    (0..model.states.count).filter(|&state| model.start(state) > 0.0),
                );
                unfold(
                    if policy.horizon.is_some() { "Policy at the first step" } else { "Policy" },
                    starts.take(MAX_NODES).collect(),
                    |&state| {
                        let next: Vec<_> = model
                            .transitions
                            .row(state * model.actions.count + choices[state] as usize)
                            .map(|(next, probability)| (share(probability), next))
                            .collect();
                        let (state, action) =
                            (model.states.name(state), model.actions.name(choices[state] as usize));
                        Ok(if next.is_empty() {
                            (state, Shape::Marked, next)
                        } else {
                            (format!("{state}: {action}"), Shape::Action, next)
                        })
                    },
                )
            }
            (None, PolicyForm::Graph { nodes }) => {
                unfold("Branching plan", vec![(!nodes.is_empty()).then_some(0)], |next| {
                    Ok(match next.map(|node| nodes.get(node).ok_or_else(missing)).transpose()? {
                        None => ("goal".to_owned(), Shape::Marked, Vec::new()),
                        Some(PlanNode::Act { action, next }) => {
                            (action.clone(), Shape::Action, vec![(String::new(), *next)])
                        }
                        Some(PlanNode::Branch { atom, then, otherwise }) => (
                            format!("{atom}?"),
                            Shape::Fact,
                            vec![("yes".to_owned(), *then), ("no".to_owned(), *otherwise)],
                        ),
                    })
                })
            }
            (None, form) => {
                let (interpreter, is_consulted) =
                    (Interpreter::new(&self.model), self.model.consulted_functions());
                let (lookup, scoring, start) = (
                    Lookup::new(&interpreter, form).map_err(misfit)?,
                    Scoring::with(&interpreter, &is_consulted),
                    interpreter.initial_state(),
                );
                let roots = interpreter
                    .beginnings(budget)?
                    .iter()
                    .take(MAX_NODES)
                    .map(|beginning| State(scoring.after(&start, &beginning.1).0))
                    .collect();
                unfold("Policy", roots, |state| {
                    if scoring.is_goal(&state.0, budget)? {
                        return Ok(("goal".to_owned(), Shape::Marked, Vec::new()));
                    }
                    let Some(step) = lookup.action(&interpreter, &state.0) else {
                        return Ok(("stop".to_owned(), Shape::Fact, Vec::new()));
                    };
                    let (outcomes, before) = (
                        interpreter.outcomes(&state.0, step, budget)?.unwrap_or_default(),
                        Percept::State(state.clone()),
                    );
                    let branch = |(probability, change): &(f64, _)| {
                        let next = State(scoring.after(&state.0, change).0);
                        let chance = if self.model.is_probabilistic() {
                            share(*probability) + " "
                        } else {
                            String::new()
                        };
                        (
                            if outcomes.len() > 1 {
                                chance + &self.news(&before, &Percept::State(next.clone()))
                            } else {
                                String::new()
                            },
                            next,
                        )
                    };
                    Ok((
                        self.model.write_step(step).to_string(),
                        Shape::Action,
                        outcomes.iter().map(branch).collect(),
                    ))
                })
            }
        }
    }
}

impl PolicySolution {
    /// The plot of the bounds and their gap over time as SVG, if it has bounds.
    pub fn convergence_svg(&self) -> Option<String> {
        const NAMES: [&str; 2] = ["bounds", "log10 of their gap"];
        let mut chart = Chart::new(1000.0 * self.history.last()?[0], NAMES.into_iter());
        let line = |value: fn(&[f64; 3]) -> f64| {
            self.history.iter().map(|point| (1000.0 * point[0], value(point))).collect::<Vec<_>>()
        };
        chart.curves(NAMES[0], &[&line(|point| point[2]), &line(|point| point[1])], 240.0);
        chart.curves(NAMES[1], &[&line(|point| (point[2] - point[1]).log10())], 140.0);
        Some(chart.finish("Bounds on the value at the start, over milliseconds"))
    }
}
