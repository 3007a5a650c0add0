//! Runs a policy many times in its model.

use planward_model::{Objective, Policy};
use serde::Serialize;

use super::{Percept, read_policy, sequence_graph};
use crate::request::usage;
use crate::{Budget, Error, Outcome, Problem, Source};

/// The standard normal quantile for 95 per cent.
const Z: f64 = 1.959_963_984_540_054;

/// How to simulate.
#[derive(Clone, Copy, Debug)]
pub struct Trials {
    /// The number of runs.
    pub runs: usize,
    /// A run is cut after this many steps.
    pub steps: usize,
    /// The seed for chance.
    pub seed: u64,
}

impl Default for Trials {
    fn default() -> Self {
        Self { runs: 1000, steps: 1000, seed: 0 }
    }
}

/// A mean, with its 95 per cent confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The mean over the runs.
    pub mean: f64,
    /// The interval.
    pub interval: [f64; 2],
}

impl Interval {
    fn of_samples(samples: &[f64]) -> Self {
        let count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / count;
        let variance = samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let reach = if count > 1.0 { Z * (variance / count).sqrt() } else { f64::INFINITY };
        Self { mean, interval: [mean - reach, mean + reach] }
    }

    /// Wilson's interval, which stays honest when all runs succeed or none does.
    fn of_share(successes: usize, runs: usize) -> Self {
        let (count, mean) = (runs as f64, successes as f64 / runs as f64);
        let (centre, reach) = (
            mean + Z * Z / (2.0 * count),
            Z * (mean * (1.0 - mean) / count + (Z / (2.0 * count)).powi(2)).sqrt(),
        );
        let [low, high] = [centre - reach, centre + reach].map(|end| end / (1.0 + Z * Z / count));
        Self { mean, interval: [low.clamp(0.0, mean), high.clamp(mean, 1.0)] }
    }
}

/// What the runs have shown.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Simulation {
    /// The number of runs.
    pub runs: usize,
    /// The share of them that reached the goal, if there is one.
    pub goal: Option<Interval>,
    /// Whether `total` is a cost or a reward.
    pub measure: Objective,
    /// The discounted sum of a run.
    pub total: Interval,
    /// The steps of a run.
    pub steps: Interval,
    /// The runs that were cut at the most steps.
    pub cut: usize,
    /// The runs that ended with a step that could not be taken.
    pub failed: usize,
    /// The steps of the first run, each with what came of it.
    pub first_run: Vec<(String, String)>,
}

impl Outcome {
    /// The policy, or a sequence as a plan that never branches.
    pub fn into_policy(self) -> Result<Policy, Error> {
        match self.policy {
            Some(solution) => Ok(solution.policy),
            None => {
                Ok(planward_model::PolicyForm::Graph { nodes: sequence_graph(&self.into_solution()?.steps) }
                    .into())
            }
        }
    }
}

impl Problem {
    /// The policy in a file, without judging it. A sequence counts as a plan that never branches.
    pub fn read_policy(&self, file: &Source, budget: &mut Budget) -> Result<Policy, Error> {
        if file.text().trim_start().starts_with('{') {
            return read_policy(file);
        }
        Ok(planward_model::PolicyForm::Graph { nodes: sequence_graph(&self.read_plan(file, budget)?) }.into())
    }

    /// What has changed from one percept to the next, in the model's names.
    pub(crate) fn news(&self, before: &Percept, after: &Percept) -> String {
        match (before, after, &self.explicit) {
            (_, &Percept::Place(place), Some(model)) => {
                if model.observations.count > 0 { &model.observations } else { &model.states }.name(place)
            }
            (Percept::State(before), Percept::State(after), _) => {
                let ([old, new], values) =
                    ([before, after].map(|state| self.atoms(state, false)), self.values(before, false));
                let gained = new.iter().filter(|atom| old.binary_search(atom).is_err()).cloned();
                let lost = old
                    .iter()
                    .filter(|atom| new.binary_search(atom).is_err())
                    .map(|atom| format!("(not {atom})"));
                let changed = self
                    .values(after, false)
                    .into_iter()
                    .filter(|(fluent, value)| values.get(fluent) != Some(value));
                gained
                    .chain(
                        changed
                            .map(|(fluent, value)| format!("(= {fluent} {})", crate::number::format(&value))),
                    )
                    .chain(lost)
                    .collect::<Vec<_>>()
                    .join(" ")
            }
            (_, Percept::Seen(atoms), _) => atoms.join(" "),
            _ => String::new(),
        }
    }

    /// Runs `policy` or, without one, [the online mode](Self::execute_online).
    pub fn simulate(
        &self,
        policy: Option<&Policy>,
        trials: Trials,
        budget: &mut Budget,
    ) -> Result<Simulation, Error> {
        if trials.runs == 0 {
            return Err(usage("there must be a run"));
        }
        let (mut world, mut execution) = (
            self.world(budget)?,
            policy.map_or_else(|| self.execute_online(budget), |policy| self.execute(policy))?,
        );
        let discount = self
            .discount(policy.and_then(|policy| policy.discount), policy.and_then(|policy| policy.horizon))?;
        let objective = policy
            .and_then(|policy| policy.objective)
            .filter(|&objective| objective != Objective::Probability)
            .unwrap_or(self.plain_objective());
        let (measure, sign) =
            if objective == Objective::Reward { (objective, 1.0) } else { (Objective::Cost, -1.0) };
        let (mut totals, mut lengths, mut first_run, [mut reached, mut cut, mut failed]) =
            (Vec::new(), Vec::new(), Vec::new(), [0; 3]);
        budget.phase("simulating");
        for run in 0..trials.runs {
            budget.report([("runs", run as u64), ("", 0)]);
            budget.tick(100)?;
            let (mut percept, mut total, mut weight, mut steps) =
                (world.reset((run == 0).then_some(trials.seed), budget)?, 0.0, 1.0, 0);
            execution.restart();
            execution.drop_belief();
            // A branching plan does not know that it has been lucky, and goes on to its end.
            let goes_on = !self.model.is_probabilistic();
            while goes_on || !world.is_over(budget)? {
                let Some(action) = execution.next_action(&percept, budget)? else { break };
                let is_cut = steps == trials.steps;
                let Some(transition) = (if is_cut { None } else { world.step(&action, budget)? }) else {
                    *if is_cut { &mut cut } else { &mut failed } += 1;
                    break;
                };
                first_run.extend((run == 0).then(|| (action, self.news(&percept, &transition.percept))));
                (percept, total, weight, steps) =
                    (transition.percept, total + weight * transition.reward, weight * discount, steps + 1);
            }
            let is_goal = self.model.has_goal() && world.is_over(budget)?;
            reached += usize::from(is_goal);
            totals
                .push(sign * (total + if is_goal { weight * self.model.prize(measure) } else { 0.0 }) + 0.0);
            lengths.push(steps as f64);
        }
        let goal = self.model.has_goal().then(|| Interval::of_share(reached, trials.runs));
        Ok(Simulation {
            runs: trials.runs,
            goal,
            measure,
            total: Interval::of_samples(&totals),
            steps: Interval::of_samples(&lengths),
            cut,
            failed,
            first_run,
        })
    }
}
