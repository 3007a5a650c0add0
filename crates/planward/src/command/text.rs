//! `planward fmt`, `describe`, `ground` and `new`

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::export::print;
use super::solve::save;
use super::{Files, LimitArguments, examples, output};
use crate::{Budget, Error, Status, read_file};

#[derive(Args)]
pub struct FormatArguments {
    /// The domain and problem files
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Replace the files, in place of printing them
    #[arg(long, conflicts_with = "check")]
    write: bool,
    /// Name the files that would change, and exit with 1 if there are any
    #[arg(long)]
    check: bool,
}

pub fn format(arguments: &FormatArguments) -> u8 {
    let one = |path: &PathBuf| -> Result<u8, Error> {
        let source = read_file(path)?;
        let text = crate::format(&source, &mut Budget::default())?;
        Ok(match (arguments.write, arguments.check) {
            (false, false) => output::answer(&text, 0),
            _ if text == source.text() => 0,
            (true, _) if save(path, &text) => 0,
            (true, _) => output::WRITE_FAILED,
            _ => output::answer(&format!("{}\n", path.display()), 1),
        })
    };
    arguments
        .files
        .iter()
        .map(|path| one(path).unwrap_or_else(|error| output::outcome(&error.into(), false)))
        .fold(0, u8::max)
}

#[derive(Args)]
pub struct DescribeArguments {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    limits: LimitArguments,
}

pub fn describe(arguments: &DescribeArguments) -> u8 {
    print(&arguments.files, &arguments.limits, false, |problem, _| Ok(problem.describe()))
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// The domain and then the problem
    Pddl,
    /// Only the domain
    Domain,
    /// Only the problem
    Problem,
    /// The input of Fast Downward's search
    Sas,
}

#[derive(Args)]
pub struct GroundArguments {
    #[command(flatten)]
    files: Files,
    /// What to print
    #[arg(long, value_name = "NAME", default_value = "pddl", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    limits: LimitArguments,
}

pub fn ground(arguments: &GroundArguments) -> u8 {
    print(&arguments.files, &arguments.limits, false, |problem, budget| {
        let parts = match arguments.format {
            Format::Sas => return problem.to_sas(budget),
            Format::Pddl => 0..2,
            Format::Domain => 0..1,
            Format::Problem => 1..2,
        };
        Ok(problem.to_ground_pddl(budget)?[parts].join("\n"))
    })
}

#[derive(Clone, Copy, ValueEnum)]
enum Example {
    /// Facts and actions
    Classical,
    /// Durations, deadlines and resources
    Temporal,
    /// Goals that may be given up
    Preferences,
    /// Tasks and methods
    Hierarchical,
    /// Outcomes with probabilities
    Probabilistic,
    /// Hidden facts and sensing
    Contingent,
}

#[derive(Args)]
pub struct NewArguments {
    /// The folder for the domain and the problem. No file is overwritten
    folder: PathBuf,
    /// The kind of task
    #[arg(long, value_name = "NAME", default_value = "classical", ignore_case = true)]
    kind: Example,
}

pub fn new(arguments: &NewArguments) -> u8 {
    let name = match arguments.kind {
        Example::Classical => "starter",
        Example::Temporal => "surgery",
        Example::Preferences => "errands",
        Example::Hierarchical => "delivery",
        Example::Probabilistic => "beds",
        Example::Contingent => "lift",
    };
    let files = examples::ALL.iter().filter(|example| example.0 == name).flat_map(|example| example.1);
    let files: Vec<_> = files.map(|(name, text)| (arguments.folder.join(name), text)).collect();
    if let Some((path, _)) = files.iter().find(|(path, _)| path.exists()) {
        return output::outcome(
            &Error::new(Status::UsageError, "usage", format!("`{}` exists already", path.display())).into(),
            false,
        );
    }
    // If the folder cannot be made, saving says so.
    std::fs::create_dir_all(&arguments.folder).ok();
    if !files.iter().all(|(path, text)| save(path, text)) {
        return output::WRITE_FAILED;
    }
    let options = if matches!(arguments.kind, Example::Probabilistic) { " --discount 0.999" } else { "" };
    output::answer(
        &format!("Try: planward solve {} {}{options}\n", files[0].0.display(), files[1].0.display()),
        0,
    )
}
