//! The `planward` command: a thin user of the library.

mod command;

use clap::Parser;

use command::{Command, compare, inspect, solve};

fn main() -> std::process::ExitCode {
    match Command::parse() {
        Command::Solve(arguments) => solve::run(arguments),
        Command::Validate(arguments) => inspect::validate(&arguments),
        Command::Check(arguments) => inspect::check(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
    }
    .into()
}
