//! The `planward` command: a thin user of the library.

mod command;

use clap::Parser;

use command::{Command, compare, export, inspect, solve};

fn main() -> std::process::ExitCode {
    match Command::parse() {
        Command::Solve(arguments) => solve::run(arguments),
        Command::Validate(arguments) => inspect::validate(&arguments),
        Command::Check(arguments) => inspect::check(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
        Command::Deorder(arguments) => export::deorder(&arguments),
        Command::Draw(arguments) => export::draw(&arguments),
        Command::Dimacs(arguments) => export::dimacs(&arguments),
    }
    .into()
}
