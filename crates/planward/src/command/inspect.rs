//! `planward check` and `planward validate`

use std::path::PathBuf;

use crate::{Budget, Problem, Validation, number, read_file};
use clap::Args;
use serde_json::json;

use super::{Files, LimitArguments, output};

#[derive(Args)]
pub struct CheckArguments {
    #[command(flatten)]
    files: Files,
    /// Print one JSON object, whatever the outcome
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
#[command(override_usage = "planward validate [OPTIONS] <DOMAIN> [PROBLEM] <SOLUTION>")]
pub struct ValidateArguments {
    /// The domain file, or an explicit model
    domain: PathBuf,
    /// The problem file. Leave it out if the first file needs none
    problem: PathBuf,
    /// The plan or policy
    solution: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitArguments,
    /// Print one JSON object, whatever the outcome
    #[arg(long)]
    json: bool,
}

pub fn check(arguments: &CheckArguments) -> u8 {
    match arguments.files.read().and_then(|sources| Problem::check(sources, &mut Budget::default())) {
        Ok(warnings) if arguments.json => {
            output::answer(&format!("{}\n", json!({ "status": "valid", "diagnostics": warnings })), 0)
        }
        Ok(warnings) => {
            output::diagnostics(&warnings);
            output::answer(&format!("no errors, {}\n", output::count(warnings.len(), "warning")), 0)
        }
        Err(error) => output::outcome(&error.into(), arguments.json),
    }
}

pub fn validate(arguments: &ValidateArguments) -> u8 {
    let mut budget = Budget::new(arguments.limits.limits()).observe(output::progress);
    let mut judge = || {
        let mut sources = [&arguments.domain, &arguments.problem]
            .into_iter()
            .chain(&arguments.solution)
            .map(read_file)
            .collect::<Result<Vec<_>, _>>()?;
        let solution = sources.pop().expect("there are two at least");
        Problem::read(sources, &mut budget)?.validate_within(&solution, &mut budget)
    };
    let validation = match judge() {
        Ok(validation) => validation,
        Err(error) => return output::outcome(&error.into(), arguments.json),
    };
    report(&validation, arguments.json)
}

/// Prints a verdict and returns its exit code.
pub fn report(validation: &Validation, json: bool) -> u8 {
    let text = match validation {
        _ if json => validation.to_json().to_string(),
        Validation::Valid { cost, steps, violations } => {
            output::violations(violations);
            format!("valid: {}, cost {}", output::count(*steps, "step"), number::format(cost))
        }
        Validation::ValidPolicy(worth) => format!("valid{}", output::worth(worth, "value")),
        Validation::Invalid { diagnostic, .. } => {
            output::remark(&diagnostic.styled);
            "invalid".to_owned()
        }
    };
    output::answer(&format!("{text}\n"), u8::from(matches!(validation, Validation::Invalid { .. })))
}
