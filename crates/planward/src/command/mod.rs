//! The subcommands, and the arguments that they share.

pub mod compare;
pub mod export;
pub mod inspect;
mod output;
pub mod solve;
mod watchdog;

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser};
use planward::{Encoding, Error, Heuristic, Limits, Method, Source, read_file};

/// A fast automated planner whose every answer is checked.
#[derive(Parser)]
#[command(name = "planward", version)]
pub enum Command {
    /// Find a plan, or prove that there is none
    Solve(solve::Arguments),
    /// Check a plan against a domain and a problem
    Validate(inspect::ValidateArguments),
    /// Report the mistakes in a domain, and in a problem if one is given
    Check(inspect::CheckArguments),
    /// Run several methods on some problems and print a table
    Compare(compare::Arguments),
    /// Turn a plan into a partial order, or into one script for each agent
    Deorder(export::DeorderArguments),
    /// Draw the planning graph, a partial order, a search tree or a schedule
    Draw(export::DrawArguments),
    /// Write the SAT formula for one horizon
    Dimacs(export::DimacsArguments),
}

#[derive(Args)]
pub struct Files {
    /// The domain file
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
pub struct LimitArguments {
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

fn method_named(name: &str) -> Option<Method> {
    Method::ALL.iter().copied().find(|method| method.name().eq_ignore_ascii_case(name))
}

fn heuristic_named(name: &str) -> Option<Heuristic> {
    Heuristic::ALL.iter().copied().find(|heuristic| heuristic.name().eq_ignore_ascii_case(name))
}

fn methods() -> impl TypedValueParser<Value = Method> {
    let names = Method::ALL.iter().map(|method| PossibleValue::new(method.name()).help(method.summary()));
    PossibleValuesParser::new(names).try_map(|name| method_named(&name).ok_or("unknown method"))
}

fn heuristics() -> impl TypedValueParser<Value = Heuristic> {
    let names =
        Heuristic::ALL.iter().map(|heuristic| PossibleValue::new(heuristic.name()).help(heuristic.summary()));
    PossibleValuesParser::new(names).try_map(|name| heuristic_named(&name).ok_or("unknown heuristic"))
}

fn encodings() -> impl TypedValueParser<Value = Encoding> {
    const ALL: [(&str, Encoding); 3] =
        [("sequential", Encoding::Sequential), ("forall", Encoding::Forall), ("exists", Encoding::Exists)];
    let named = |text: String| {
        ALL.iter()
            .find(|pair| pair.0.eq_ignore_ascii_case(&text))
            .map(|pair| pair.1)
            .ok_or("unknown encoding")
    };
    PossibleValuesParser::new(ALL.map(|pair| pair.0)).try_map(named)
}
