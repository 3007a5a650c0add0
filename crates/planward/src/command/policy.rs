//! `planward simulate` and `planward sweep`, and the options for policies.

use std::fmt::Write;
use std::path::PathBuf;

use crate::{
    Budget, Error, Guarantee, Interval, Method, Objective, Options, Policy, Problem, Simulation, Trials,
    read_file,
};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use super::export::print;
use super::{Files, LimitArguments, methods, output};

/// The most changes that the text lists for one value.
const MAX_CHANGES: usize = 12;

#[derive(Args)]
#[command(next_help_heading = "Under uncertainty")]
pub struct PolicyArguments {
    /// With probabilities: what to be best at [default: by the metric]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = PossibleValuesParser::new(Objective::ALL.map(Objective::name)).try_map(|name| Objective::named(&name).ok_or("unknown objective")))]
    objective: Option<Objective>,
    /// How much less a reward counts one step later [default: the model's, or 1]
    #[arg(long, value_name = "G")]
    discount: Option<f64>,
    /// How far the bounds on the value may be apart [default: 1e-6]
    #[arg(long, value_name = "E")]
    epsilon: Option<f64>,
    /// For an explicit MDP: the number of steps
    #[arg(long, value_name = "N")]
    horizon: Option<usize>,
    /// With `oneof` effects: what the policy promises [default: strong-cyclic]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = PossibleValuesParser::new(Guarantee::ALL.map(Guarantee::name)).try_map(|name| Guarantee::named(&name).ok_or("unknown guarantee")))]
    guarantee: Option<Guarantee>,
}

impl PolicyArguments {
    pub fn options(&self) -> Options {
        let Self { objective, discount, epsilon, horizon, guarantee } = *self;
        Options { objective, discount, epsilon, horizon, guarantee, ..Options::default() }
    }
}

/// The policy in `file`, or else one that is found now.
pub fn policy_of(
    problem: &Problem,
    file: Option<&PathBuf>,
    options: &Options,
    budget: &mut Budget,
) -> Result<Policy, Error> {
    match file {
        Some(path) => problem.read_policy(&read_file(path)?, budget),
        None => {
            budget.leaving(0.3, |budget| problem.solve_within(options, budget, &mut |_| {})).into_policy()
        }
    }
}

#[derive(Args)]
pub struct SimulateArguments {
    #[command(flatten)]
    files: Files,
    /// This plan or policy, in place of one that is found now
    #[arg(long, value_name = "FILE", conflicts_with = "PolicyArguments")]
    plan: Option<PathBuf>,
    /// For a contingent task: plan as the observations come, without a whole plan
    #[arg(long, conflicts_with_all = ["plan", "PolicyArguments"])]
    online: bool,
    /// The number of runs
    #[arg(long, value_name = "N", default_value_t = Trials::default().runs)]
    runs: usize,
    /// Cut a run after this many steps
    #[arg(long, value_name = "N", default_value_t = Trials::default().steps)]
    steps: usize,
    /// The seed for chance
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Also print the steps of the first run
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    limits: LimitArguments,
    /// Print one JSON object, whatever the outcome
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyArguments,
}

#[derive(Args)]
pub struct SweepArguments {
    #[command(flatten)]
    files: Files,
    /// What to vary: `discount`, a fluent such as `(capacity ward)`, or the reward `STATE:ACTION` of an explicit model
    #[arg(long, value_name = "NUMBER")]
    over: String,
    /// Its values, separated by commas
    #[arg(long, value_name = "X", value_delimiter = ',', required = true, allow_hyphen_values = true)]
    values: Vec<f64>,
    /// The method, in place of the automatic choice
    #[arg(long, value_name = "NAME", value_parser = methods(), ignore_case = true)]
    method: Option<Method>,
    #[command(flatten)]
    limits: LimitArguments,
    /// Print one JSON object, whatever the outcome
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyArguments,
}

fn report(simulation: &Simulation, with_trace: bool) -> String {
    let mut text = String::new();
    for (action, news) in simulation.first_run.iter().filter(|_| with_trace) {
        _ = writeln!(text, "{action}{}{news}", if news.is_empty() { "" } else { " -> " });
    }
    _ = writeln!(
        text,
        "{}; means with their 95% confidence intervals:",
        output::count(simulation.runs, "run")
    );
    let rows = [
        ("goal reached", simulation.goal),
        (simulation.measure.name(), Some(simulation.total)),
        ("steps", Some(simulation.steps)),
    ];
    for (name, Interval { mean, interval: [low, high] }) in
        rows.into_iter().filter_map(|(name, row)| Some((name, row?)))
    {
        _ = writeln!(text, "  {name:12}  {mean:.4}  [{low:.4}, {high:.4}]");
    }
    for (count, what) in [
        (simulation.cut, "cut at the most steps"),
        (simulation.failed, "ended by a step that could not be taken"),
    ] {
        text.extend((count > 0).then(|| format!("{} {what}\n", output::count(count, "run"))));
    }
    text
}

pub fn simulate(arguments: &SimulateArguments) -> u8 {
    let SimulateArguments { runs, steps, seed, .. } = *arguments;
    print(&arguments.files, &arguments.limits, arguments.json, |problem, budget| {
        let policy = (!arguments.online)
            .then(|| policy_of(problem, arguments.plan.as_ref(), &arguments.policy.options(), budget))
            .transpose()?;
        let simulation = problem.simulate(policy.as_ref(), Trials { runs, steps, seed }, budget)?;
        Ok(if arguments.json {
            format!("{}\n", json!({ "status": "simulated", "simulation": simulation }))
        } else {
            report(&simulation, arguments.trace)
        })
    })
}

pub fn sweep(arguments: &SweepArguments) -> u8 {
    print(&arguments.files, &arguments.limits, arguments.json, |problem, budget| {
        let points = problem.sweep(
            &arguments.over,
            &arguments.values,
            &Options { method: arguments.method, ..arguments.policy.options() },
            budget,
        )?;
        if arguments.json {
            return Ok(format!("{}\n", json!({ "status": "solved", "sweep": points })));
        }
        let mut text = String::new();
        for (place, point) in points.iter().enumerate() {
            let value = point.value.map_or("no policy".to_owned(), |value| format!("value {value:.6}"));
            let changes = if place > 0 {
                format!(", {} changed", output::count(point.changes.len(), "state"))
            } else {
                String::new()
            };
            _ = writeln!(text, "{} = {}: {value}{changes}", arguments.over, point.at);
            point.changes.iter().take(MAX_CHANGES).for_each(|change| {
                _ = writeln!(text, "  in {}: {} in place of {}", change.state, change.to, change.from)
            });
            text.extend((point.changes.len() > MAX_CHANGES).then_some("  ...\n"));
        }
        Ok(text)
    })
}
