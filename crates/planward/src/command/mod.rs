//! The subcommands, and the arguments that they share.

mod compare;
mod explain;
mod export;
mod inspect;
mod knowledge;
mod output;
mod policy;
mod run;
mod solve;
mod watchdog;

use std::path::PathBuf;
use std::time::Duration;

use crate::{Encoding, Error, Heuristic, Limits, Method, Source, read_file};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser};

/// A fast automated planner whose every answer is checked.
#[derive(Parser)]
#[command(name = "planward", version)]
enum Command {
    /// Find a plan or a policy, or prove that there is none
    Solve(solve::Arguments),
    /// Check a plan or a policy against a domain and a problem
    Validate(inspect::ValidateArguments),
    /// Report the mistakes in a domain, and in a problem if one is given
    Check(inspect::CheckArguments),
    /// Say why there is no plan, or why a plan is as it is
    Explain(explain::Arguments),
    /// Plan, execute, watch and plan again
    Run(run::Arguments),
    /// Ask or tell a knowledge base
    Kb(knowledge::Arguments),
    /// Run a plan or policy many times in its model
    Simulate(policy::SimulateArguments),
    /// Show how the policy changes with the discount or another number
    Sweep(policy::SweepArguments),
    /// Run several methods on some problems and print a table
    Compare(compare::Arguments),
    /// Turn a plan into a partial order, or into one script for each agent
    Deorder(export::DeorderArguments),
    /// Draw the planning graph, a partial order, a search tree, a schedule, a decomposition or a policy
    Draw(export::DrawArguments),
    /// Write the SAT formula for one horizon
    Dimacs(export::DimacsArguments),
}

/// Runs the command with these `arguments`, the first of which is its name. It may end the process.
pub fn main(arguments: impl IntoIterator<Item = std::ffi::OsString>) -> u8 {
    match Command::parse_from(arguments) {
        Command::Solve(arguments) => solve::run(arguments),
        Command::Validate(arguments) => inspect::validate(&arguments),
        Command::Check(arguments) => inspect::check(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Kb(arguments) => knowledge::run(&arguments),
        Command::Simulate(arguments) => policy::simulate(&arguments),
        Command::Sweep(arguments) => policy::sweep(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
        Command::Deorder(arguments) => export::deorder(&arguments),
        Command::Draw(arguments) => export::draw(&arguments),
        Command::Dimacs(arguments) => export::dimacs(&arguments),
    }
}

#[derive(Args)]
struct Files {
    /// The domain file, or an explicit model (.mdp, .pomdp, .toml)
    domain: PathBuf,
    /// The problem file, unless the domain file holds the problem too
    problem: Option<PathBuf>,
}

impl Files {
    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.domain].into_iter().chain(&self.problem)
    }

    fn read(&self) -> Result<Vec<Source>, Error> {
        self.paths().map(read_file).collect()
    }
}

#[derive(Args)]
struct LimitArguments {
    /// Stop after this much wall time
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Stop at this much memory [default: three quarters of what is free]
    #[arg(long, value_name = "MB")]
    memory_limit: Option<u64>,
}

impl LimitArguments {
    fn limits(&self) -> Limits {
        Limits {
            time: self.time_limit,
            memory: self.memory_limit.map(|megabytes| megabytes.saturating_mul(1 << 20)),
            ..Limits::default()
        }
    }
}

fn seconds(text: &str) -> Result<Duration, String> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds".to_owned())
}

fn methods() -> impl TypedValueParser<Value = Method> {
    let names = Method::ALL.iter().map(|method| PossibleValue::new(method.name()).help(method.summary()));
    PossibleValuesParser::new(names).try_map(|name| Method::named(&name).ok_or("unknown method"))
}

fn heuristics() -> impl TypedValueParser<Value = Heuristic> {
    let names =
        Heuristic::ALL.iter().map(|heuristic| PossibleValue::new(heuristic.name()).help(heuristic.summary()));
    PossibleValuesParser::new(names).try_map(|name| Heuristic::named(&name).ok_or("unknown heuristic"))
}

fn encodings() -> impl TypedValueParser<Value = Encoding> {
    PossibleValuesParser::new(Encoding::NAMES)
        .try_map(|name| Encoding::named(&name).ok_or("unknown encoding"))
}
