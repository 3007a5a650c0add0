//! Lists the states of a PDDL task with probabilities and sensors, which makes it a POMDP.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use planward_base::{Budget, Stop};
use planward_model::{Explicit, GroundAction, Labels, Model, Objective};

use crate::{InitialStates, Interpreter, Scoring, State};

const MAX_ROWS: usize = Explicit::MAX_ROWS;

/// The observation after a step that reaches the goal, or that could not be taken.
const ENDED: &str = "ended";

/// The name of the observation in which just these atoms are seen to be true.
pub fn observation_name(mut atoms: Vec<String>) -> String {
    atoms.sort_unstable();
    atoms.dedup();
    if atoms.is_empty() { "nothing".to_owned() } else { atoms.join(" ") }
}

impl Interpreter<'_> {
    /// The atoms that `step` observes, each with the probability that it is seen to be true in the state `after` it.
    pub fn readings(
        &self,
        step: &GroundAction,
        after: &State,
        budget: &mut Budget,
    ) -> Result<Vec<(String, f64)>, Stop> {
        let (action, mut readings) = (&self.model.actions[step.action], Vec::new());
        for sensor in &action.sensors {
            let (atom, accuracy) = (
                sensor.atom.resolve(&step.arguments),
                sensor.accuracy.as_ref().map_or(1.0, planward_model::number::to_f64),
            );
            let (name, holds) = (
                self.model.show_atom(&atom).to_ascii_lowercase(),
                crate::evaluate::Evaluation::new(self, after, budget).is_true(atom)?,
            );
            readings.push((name, if holds { accuracy } else { 1.0 - accuracy }));
        }
        Ok(readings)
    }
}

/// The POMDP over the states that `actions` reach. The states that `oneof` and `or` allow at the start are equally
/// likely. A step whose precondition fails ends the run with the worst value there is.
pub fn list_pomdp(
    model: &Model,
    actions: &[GroundAction],
    objective: Objective,
    discount: f64,
    budget: &mut Budget,
) -> Result<Explicit<'static>, Stop> {
    let interpreter = Interpreter::new(model);
    let is_consulted = model.consulted_functions();
    let (scoring, mut pomdp, mut failures) =
        (Scoring::with(&interpreter, &is_consulted), Explicit::default(), Vec::new());
    // The first state is where runs have ended.
    let (mut states, mut observations) = (IndexSet::from([None]), IndexSet::from([ENDED.to_owned()]));
    let key = |state: State| {
        Some((std::collections::BTreeSet::from_iter(state.atoms), BTreeMap::from_iter(state.values)))
    };
    let (worlds, beginnings) = (
        InitialStates::new(model, budget)?.list(MAX_ROWS / actions.len().max(1), budget)?,
        interpreter.beginnings(budget)?,
    );
    for (world, (probability, change)) in
        worlds.iter().flat_map(|world| beginnings.iter().map(move |beginning| (world, beginning)))
    {
        budget.tick(200 + 30 * world.atoms.len())?;
        let place = states.insert_full(key(scoring.after(world, change).0)).0;
        pomdp.start.resize(states.len(), 0.0);
        pomdp.start[place] += probability / worlds.len() as f64;
    }
    for place in 0.. {
        let Some(listed) = states.get_index(place).cloned() else { break };
        if states.len() * actions.len() > MAX_ROWS {
            return Err(Stop::Memory);
        }
        let state = listed.map(|(atoms, values)| State {
            atoms: atoms.into_iter().collect(),
            values: values.into_iter().collect(),
        });
        let is_goal = state.as_ref().map_or(Ok(false), |state| scoring.is_goal(state, budget))?;
        for step in actions {
            let (mut row, mut reward, mut signals) =
                (BTreeMap::new(), if is_goal { model.prize(objective) } else { 0.0 }, BTreeMap::new());
            if let Some(state) = state.as_ref().filter(|_| !is_goal) {
                let outcomes = interpreter.outcomes(state, step, budget)?;
                failures.extend(outcomes.is_none().then_some(pomdp.rewards.len()));
                for (probability, change) in outcomes.unwrap_or_default() {
                    budget.tick(200 + 60 * state.atoms.len())?;
                    let (next, gain) = scoring.after(state, &change);
                    *row.entry(states.insert_full(key(next)).0).or_default() += probability;
                    reward += if objective == Objective::Probability { 0.0 } else { probability * gain };
                }
                let mut seen = vec![(Vec::new(), 1.0)];
                for (atom, share) in interpreter.readings(step, state, budget)? {
                    let both = seen.into_iter().flat_map(|(atoms, probability)| {
                        [
                            ([&atoms[..], std::slice::from_ref(&atom)].concat(), probability * share),
                            (atoms, probability * (1.0 - share)),
                        ]
                    });
                    seen = both.filter(|entry| entry.1 > 0.0).collect();
                }
                budget.tick(100 * seen.len())?;
                seen.into_iter().for_each(|(atoms, probability)| {
                    *signals.entry(observations.insert_full(observation_name(atoms)).0).or_default() +=
                        probability
                });
            }
            for (matrix, row) in [(&mut pomdp.transitions, row), (&mut pomdp.signals, signals)] {
                if row.is_empty() { matrix.push([(0, 1.0)]) } else { matrix.push(row) }
            }
            pomdp.rewards.to_mut().push(reward);
        }
    }
    if !pomdp.rewards.iter().all(|reward| reward.abs() <= Explicit::MAX_REWARD) {
        return Err(Stop::Memory);
    }
    let worst = pomdp.rewards.iter().copied().fold(0.0, f64::min) / (1.0 - discount);
    failures.into_iter().for_each(|row| pomdp.rewards.to_mut()[row] = worst);
    pomdp.start.resize(states.len(), 0.0);
    Ok(Explicit {
        states: Labels { count: states.len(), names: Vec::new() },
        actions: Labels::from(Vec::from_iter(actions.iter().map(|step| model.write_step(step).to_string()))),
        observations: Labels::from(Vec::from_iter(observations)),
        is_cost: objective == Objective::Cost,
        ..pomdp
    })
}
