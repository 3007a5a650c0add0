//! Evaluates policies for explicit MDPs and POMDPs.

use planward_base::{Budget, Stop};
use planward_model::{ControllerNode, Explicit, Sparse};

use crate::chain::{Values, evaluate_chain, sorted_components};

/// The values of the policy that takes the action at `choices[state]`.
pub fn evaluate_choices(
    model: &Explicit,
    choices: &[u32],
    discount: f64,
    budget: &mut Budget,
) -> Result<Values, Stop> {
    let rows =
        choices.iter().enumerate().map(|(state, &action)| state * model.actions.count + action as usize);
    let mut chain = Sparse::default();
    rows.clone().for_each(|row| chain.push(model.transitions.row(row)));
    evaluate_chain(&chain, &rows.map(|row| model.rewards[row]).collect::<Vec<_>>(), discount, budget)
}

/// The values of a policy with one list of choices for each of its steps.
pub fn evaluate_stages<'a>(
    model: &Explicit,
    stages: impl DoubleEndedIterator<Item = &'a Vec<u32>>,
    discount: f64,
    budget: &mut Budget,
) -> Result<Values, Stop> {
    let mut values = vec![0.0; model.states.count];
    for choices in stages.rev() {
        budget.tick(model.transitions.columns.len() / model.actions.count + 4 * choices.len())?;
        let rows =
            choices.iter().enumerate().map(|(state, &action)| state * model.actions.count + action as usize);
        values =
            rows.map(|row| model.rewards[row] + discount * model.transitions.dot(row, &values)).collect();
    }
    Ok(Values { values, error: 0.0 })
}

/// From any `guess`, one Bellman step gives values and two shifts. The first added to each value is at most what
/// `choices` earns there, and the second at least what any policy earns (MacQueen, 1966). The discount is below one.
pub fn certify(model: &Explicit, guess: &[f64], choices: &[u32], discount: f64) -> (Vec<f64>, [f64; 2]) {
    let (actions, mut shifts) = (model.actions.count, [f64::INFINITY, f64::NEG_INFINITY]);
    let step = |(state, &chosen): (usize, &u32)| {
        let (mut own, mut best) = (0.0, f64::NEG_INFINITY);
        for (action, row) in (state * actions..(state + 1) * actions).enumerate() {
            let value = model.rewards[row] + discount * model.transitions.dot(row, guess);
            own = if action == chosen as usize { value } else { own };
            best = if value > best { value } else { best };
            // A run that ends goes to a state whose value is exactly known.
            if model.transitions.parts(row).0.is_empty() && value.is_finite() {
                shifts = [shifts[0].min(0.0), shifts[1].max(0.0)];
            }
        }
        let reach = discount / (1.0 - discount);
        shifts = [
            shifts[0].min(reach * (own - guess[state])),
            shifts[1].max(reach * (best - guess[state]) + (best - own)),
        ];
        own
    };
    (choices.iter().enumerate().map(step).collect(), shifts)
}

/// For each node of a controller its alpha vector: what it earns from each state. The discount is below one.
///
/// A `guess` at the vectors only saves time: the error is bounded whatever it is, and is about `slack` at most.
pub fn evaluate_controller(
    model: &Explicit,
    nodes: &[ControllerNode],
    discount: f64,
    guess: Option<Vec<f64>>,
    slack: f64,
    budget: &mut Budget,
) -> Result<Values, Stop> {
    let (states, actions) = (model.states.count, model.actions.count);
    budget.reserve(8 * states * nodes.len())?;
    let (mut values, mut ahead, mut error, reach) = (
        guess.unwrap_or_else(|| vec![0.0; states * nodes.len()]),
        vec![0.0; states],
        0f64,
        discount / (1.0 - discount),
    );
    let (component, components) =
        sorted_components(&nodes.iter().map(|node| node.next.iter().copied()).collect());
    let tolerance = (slack
        / (1 + components
            .iter()
            .filter(|members| members.len() > 1 || nodes[members[0] as usize].next.contains(&members[0]))
            .count()) as f64)
        .max(1e-10);
    for (own, members) in components.iter().enumerate() {
        let stays = || {
            members
                .iter()
                .flat_map(|&place| &nodes[place as usize].next)
                .map(|&next| component[next as usize] as usize == own)
        };
        let (is_closed, has_loop, mut new) =
            (stays().all(|stays| stays), stays().any(|stays| stays), Vec::new());
        loop {
            new.clear();
            for ControllerNode { action, next } in members.iter().map(|&place| &nodes[place as usize]) {
                budget.tick(
                    (model.transitions.columns.len() + model.signals.columns.len()) / actions + 8 * states,
                )?;
                let rows = (0..states).map(|state| state * actions + *action as usize);
                for ((state, value), row) in ahead.iter_mut().enumerate().zip(rows.clone()) {
                    *value = model
                        .signals
                        .row(row)
                        .map(|(observation, probability)| {
                            probability * values[next[observation] as usize * states + state]
                        })
                        .sum();
                }
                new.extend(
                    rows.map(|row| model.rewards[row] + discount * model.transitions.dot(row, &ahead)),
                );
            }
            // As in `certify`, the least and the greatest change bound what is still to come.
            let (places, mut size) = (
                members
                    .iter()
                    .flat_map(|&place| (0..states).map(move |state| place as usize * states + state)),
                0f64,
            );
            let [mut least, mut most] = if is_closed { [f64::INFINITY, f64::NEG_INFINITY] } else { [0.0; 2] };
            for (place, &value) in places.clone().zip(&new) {
                let change = value - std::mem::replace(&mut values[place], value);
                (least, most, size) = (least.min(change), most.max(change), size.max(value.abs()));
            }
            if !has_loop {
                break;
            } else if reach * (most - least) <= tolerance || most - least <= 16.0 * f64::EPSILON * size {
                places.for_each(|place| values[place] += reach * least.midpoint(most));
                error += reach * (most - least) / 2.0;
                break;
            }
        }
    }
    Ok(Values { values, error })
}
