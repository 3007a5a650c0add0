//! The subcommands, and the arguments that they share.

mod batch;
mod compare;
mod examples;
mod explain;
mod export;
mod inspect;
mod knowledge;
mod output;
mod policy;
mod run;
mod serve;
mod solve;
mod stand_in;
mod table;
mod text;
mod watchdog;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crate::{Encoding, Error, Heuristic, Limits, Method, Source, read_file};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser};

/// A fast automated planner whose every answer is checked.
#[derive(Parser)]
// Building the options of every subcommand would be a tenth of a small solve.
#[command(name = "planward", version, defer = true)]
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
    /// Write the ground task, as PDDL or in Fast Downward's SAS format
    Ground(text::GroundArguments),
    /// Read a task back in plain words
    Describe(text::DescribeArguments),
    /// Lay out domains and problems, keeping their comments
    Fmt(text::FormatArguments),
    /// Start from a commented example
    New(text::NewArguments),
    /// Solve many tasks, each in a process of its own, and write a report
    Batch(batch::Arguments),
    /// Open the workbench, a page for editing plans, and serve programs by HTTP
    Serve(serve::Arguments),
    #[command(hide = true)]
    ServeJob,
    /// Serve an editor, by the Language Server Protocol on standard input and output
    Lsp,
    /// Serve a language model, by the Model Context Protocol on standard input and output
    #[command(after_help = "No call gets more than the limits. The time limit is 600 seconds by default.")]
    Mcp(LimitArguments),
    /// Take the place of fast-downward.py
    FastDownward(stand_in::fast_downward::Arguments),
    /// Take the place of POPF, for PlanSys2 and ROSPlan
    Popf(stand_in::popf::Arguments),
    /// Write the scripts `fast-downward.py` and `popf`, which call planward
    StandIns(stand_in::Arguments),
    /// Print a shell's completions
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// The program and the first arguments that start this command again.
pub struct Launcher(pub Vec<OsString>);

impl Launcher {
    fn command(&self) -> std::process::Command {
        let mut command = std::process::Command::new(&self.0[0]);
        command.args(&self.0[1..]);
        command
    }
}

/// Runs the command with these `arguments`, the first of which is its name. It may end the process.
pub fn main(arguments: impl IntoIterator<Item = OsString>, launcher: impl FnOnce() -> Launcher) -> u8 {
    let served = |result: Result<(), Box<dyn std::error::Error>>| {
        result.inspect_err(|error| output::remark(&format!("error: {error}"))).is_err().into()
    };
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
        Command::Ground(arguments) => text::ground(&arguments),
        Command::Describe(arguments) => text::describe(&arguments),
        Command::Fmt(arguments) => text::format(&arguments),
        Command::New(arguments) => text::new(&arguments),
        Command::Batch(arguments) => batch::run(&arguments, &launcher()),
        Command::Serve(arguments) => served(serve::run(arguments, launcher())),
        Command::ServeJob => served(planward_serve::http::work()),
        Command::Lsp => served(planward_serve::lsp::serve()),
        Command::Mcp(most) => served(planward_serve::mcp::serve(Limits {
            time: most.time_limit.or(Some(Duration::from_secs(600))),
            ..most.limits()
        })),
        Command::FastDownward(arguments) => stand_in::fast_downward::run(arguments),
        Command::Popf(arguments) => stand_in::popf::run(&arguments),
        Command::StandIns(arguments) => stand_in::install(&arguments, &launcher()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "planward", &mut script);
            output::answer(&String::from_utf8_lossy(&script), 0)
        }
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
