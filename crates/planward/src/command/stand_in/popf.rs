//! `planward popf`: POPF as PlanSys2 and ROSPlan call it.

use std::ffi::OsString;
use std::fmt::Write;

use clap::Args;

use crate::command::{output, watchdog};
use crate::{Budget, Error, Limits, Options, Outcome, Problem, Status, number, read_file};

#[derive(Args)]
#[command(disable_help_flag = true, override_usage = "planward popf [FLAGS] <DOMAIN> <PROBLEM>")]
pub struct Arguments {
    /// POPF's flags, which only steer its search and are ignored, and then the domain and the problem
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<OsString>,
}

pub fn run(arguments: &Arguments) -> u8 {
    let outcome = solve(&arguments.words).unwrap_or_else(Outcome::from);
    output::diagnostics(&outcome.diagnostics);
    let code = output::exit_code(outcome.status);
    let Some(solution) = outcome.solution.filter(|_| outcome.status == Status::Solved) else {
        return output::answer(
            if outcome.status == Status::Unsolvable { ";; Problem unsolvable!\n" } else { "" },
            code,
        );
    };
    let mut text = format!(
        ";;;; Solution Found\n; States evaluated: {}\n; Cost: {}\n; Time {:.2}\n",
        outcome.statistics.evaluated,
        number::format(&solution.cost),
        outcome.statistics.seconds
    );
    // Both parsers need a time and a duration on every step. POPF gives an instantaneous action 0.001.
    for (place, step) in solution.steps.iter().enumerate() {
        let timing = step.timing.as_deref();
        let start = timing.map_or_else(
            || format!("{:.3}", place as f64 * 0.002),
            |timing| crate::internal::format_time(&timing.start),
        );
        let duration = timing
            .and_then(|timing| timing.duration.as_ref())
            .map_or("0.001".to_owned(), crate::internal::format_time);
        _ = writeln!(text, "{start}: {step}  [{duration}]");
    }
    output::answer(&text, code)
}

fn solve(words: &[OsString]) -> Result<Outcome, Error> {
    let (flags, files): (Vec<_>, Vec<_>) =
        words.iter().partition(|word| word.to_string_lossy().starts_with('-'));
    let refusal = |status, message: &str| Err(Error::new(status, "usage", message));
    if flags.iter().any(|flag| *flag == "-r") || files.len() == 3 {
        return refusal(
            Status::Unsupported,
            "`-r`, which lifts a partial order from a plan, is not offered; see `planward deorder`",
        );
    }
    if files.len() != 2 {
        return refusal(Status::UsageError, "usage: planward popf [FLAGS] DOMAIN PROBLEM");
    }
    let budget = &mut Budget::new(Limits { cancel: watchdog::signals(), ..Limits::default() });
    let problem = Problem::read(files.into_iter().map(read_file).collect::<Result<_, _>>()?, budget)?;
    if !problem.is_temporal() || problem.is_uncertain() {
        problem.require_sequences("POPF's output")?;
    }
    let mut outcome = problem.solve_within(&Options::default(), budget, &mut |_| {});
    if outcome.status == Status::Unsolvable {
        outcome.diagnostics.extend(problem.explain_briefly(budget));
    }
    Ok(outcome)
}
