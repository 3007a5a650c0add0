//! `planward explain`

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use serde_json::json;

use super::{LimitArguments, output, watchdog};
use crate::{Budget, Error, Limits, Mode, Options, Outcome, Problem, Source, Status, Validation, read_file};

#[derive(Args)]
#[command(group(ArgGroup::new("question").multiple(true)))]
pub struct Arguments {
    /// The domain file
    domain: PathBuf,
    /// The problem file, unless the domain file holds the problem too
    problem: Option<PathBuf>,
    /// A plan to explain. Without one, it is explained why there is none
    solution: Option<PathBuf>,
    /// Why does the first of these steps of the plan come before the second?
    #[arg(long, num_args = 2, value_names = ["STEP", "STEP"], requires = "solution", conflicts_with = "question")]
    before: Option<Vec<usize>>,
    /// Why not a plan with such a step? Arguments may be `_`, or be left out at the end
    #[arg(long, value_name = "STEP", requires = "solution", group = "question")]
    force: Vec<String>,
    /// Why not a plan without any such step?
    #[arg(long, value_name = "STEP", requires = "solution", group = "question")]
    forbid: Vec<String>,
    /// With --force or --forbid: compare with a plan that is proved best
    #[arg(long, requires = "question")]
    optimal: bool,
    /// Without a plan: work this many times as long on conflicts, shortfalls and suggestions
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, conflicts_with = "solution")]
    effort: f64,
    #[command(flatten)]
    limits: LimitArguments,
    /// Print one JSON object, whatever the outcome
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> u8 {
    let mut budget = Budget::new(Limits { cancel: watchdog::signals(), ..arguments.limits.limits() })
        .observe(output::progress);
    let mut answer = || {
        let sources = [&arguments.domain]
            .into_iter()
            .chain(&arguments.problem)
            .map(read_file)
            .collect::<Result<_, _>>()?;
        let problem = Problem::read(sources, &mut budget)?;
        match &arguments.solution {
            Some(path) => arguments.explain_plan(&problem, &read_file(path)?, &mut budget),
            None => arguments.explain_failure(&problem, &mut budget),
        }
    };
    answer().unwrap_or_else(|error| output::outcome(&error.into(), arguments.json))
}

impl Arguments {
    fn explain_failure(&self, problem: &Problem, budget: &mut Budget) -> Result<u8, Error> {
        let explanation = problem.explain(self.effort, budget)?;
        let code = output::exit_code(explanation.status);
        if self.json {
            return Ok(output::answer(&format!("{}\n", explanation.to_json()), code));
        }
        let (code, mut outcome) =
            (output::answer(&explanation.to_string(), code), Outcome::new(explanation.status));
        (outcome.solution, outcome.statistics.seconds) =
            (explanation.solution, budget.elapsed().as_secs_f64());
        output::outcome_as(&outcome, None);
        Ok(code)
    }

    fn explain_plan(&self, problem: &Problem, source: &Source, budget: &mut Budget) -> Result<u8, Error> {
        problem.require_explainable()?;
        let plan = problem.read_plan(source, budget)?;
        if let validation @ Validation::Invalid { .. } = problem.validate_within(source, budget)? {
            return Ok(super::inspect::report(&validation, self.json));
        }
        let (object, text, code) = if !self.force.is_empty() || !self.forbid.is_empty() {
            let options = Options {
                mode: if self.optimal { Mode::Optimal } else { Mode::First },
                ..Options::default()
            };
            let contrast = problem.contrast(&plan, &self.force, &self.forbid, &options, budget)?;
            let reasons: String = contrast
                .outcome
                .diagnostics
                .iter()
                .map(|diagnostic| format!("\n{}\n", diagnostic.plain))
                .collect();
            (contrast.to_json(), format!("{contrast}{reasons}"), output::exit_code(contrast.outcome.status))
        } else {
            let explanation = problem.explain_plan(&plan, budget)?;
            let (mut object, mut text) = (explanation.to_json(), explanation.to_string());
            if let Some(&[earlier, later]) = self.before.as_deref() {
                let reasons = explanation.why_before(earlier, later)?;
                text = match &reasons[..] {
                    [] => format!(
                        "Nothing that the steps need or change puts step {earlier} before step {later}.\n"
                    ),
                    _ => format!(
                        "Step {earlier} comes before step {later} because\n  {}\n",
                        reasons.join(", and\n  ")
                    ),
                };
                object["before"] = json!(reasons);
            }
            (object, text, output::exit_code(Status::Solved))
        };
        Ok(output::answer(&if self.json { format!("{object}\n") } else { text }, code))
    }
}
