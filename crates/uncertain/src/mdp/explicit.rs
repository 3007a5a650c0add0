//! Explicit MDPs without a discount. A run may end in any set of states where it can stay for ever at no reward.

use planward_base::{Budget, Stop};
use planward_model::Explicit;

use super::envelope::{Envelope, Strategy};
use super::graph::{Graph, Kind, NONE, Process};

struct Complete;

impl Process for Complete {
    fn expand(&mut self, _: u32, _: &mut Graph, _: &mut Budget) -> Result<(), Stop> {
        Ok(())
    }
}

/// Offers `accept` better and better choices, with an upper bound for each state, until it says that they will do.
/// Says whether the reward is finite.
pub fn solve_undiscounted(
    model: &Explicit,
    epsilon: f64,
    strategy: Strategy,
    budget: &mut Budget,
    mut accept: impl FnMut(Vec<u32>, Vec<f64>, &mut Budget) -> Result<bool, Stop>,
) -> Result<bool, Stop> {
    let (states, actions) = (model.states.count as u32, model.actions.count);
    let build = |may_end: &[bool]| {
        let mut graph = Graph::default();
        for state in 0..states {
            graph.add_state(Kind::Inner, 0.0);
            for (action, row) in (0..)
                .zip(state as usize * actions..(state as usize + 1) * actions)
                .filter(|pair| model.rewards[pair.1].is_finite())
            {
                let outcomes = model
                    .transitions
                    .row(row)
                    .filter(|entry| entry.1 > 0.0)
                    .map(|(next, probability)| (next as u32, probability));
                graph.add_choice(state, action, model.rewards[row], outcomes.clone().count() == 0, outcomes);
            }
            if may_end.get(state as usize) == Some(&true) {
                graph.add_choice(state, NONE, 0.0, true, []);
            }
        }
        graph
    };
    let (plain, mut may_end) = (build(&[]), vec![false; states as usize]);
    let stays = plain.end_components(|reward| reward == 0.0, budget)?.1;
    (0..stays.len())
        .filter(|&choice| stays[choice])
        .for_each(|choice| may_end[plain.owners[choice] as usize] = true);
    let (mut envelope, mut tolerance) = (
        Envelope::new(build(&may_end), (0..states).collect(), f64::NEG_INFINITY, false, strategy, 0),
        epsilon / 100.0,
    );
    loop {
        let result = envelope.converge(tolerance, &mut Complete, &mut |_, _| {}, budget);
        if result == Ok(false) {
            return Ok(false);
        }
        let bounds = result.and_then(|_| envelope.upper_bounds(epsilon / 2.0, budget));
        let first = |state: u32| {
            envelope.staying_choice(state).unwrap_or(envelope.graph.choices[state as usize].start)
        };
        let mut choices: Vec<_> = (0..states).map(first).collect();
        envelope
            .policy()
            .into_iter()
            .filter(|pair| envelope.graph.labels[pair.1 as usize] != NONE)
            .for_each(|(state, choice)| choices[state as usize] = choice);
        let choices = choices.into_iter().map(|choice| envelope.graph.labels[choice as usize]).collect();
        if accept(
            choices,
            bounds.clone().ok().flatten().unwrap_or(vec![f64::INFINITY; states as usize]),
            budget,
        )? {
            return Ok(true);
        }
        bounds?;
        tolerance /= 30.0;
    }
}
