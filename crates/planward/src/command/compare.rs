//! `planward compare`

use std::path::PathBuf;
use std::time::Duration;

use crate::{Budget, Limits, Outcome, Problem};
use clap::Args;

use super::table::{self, Run};
use super::{LimitArguments, output};

const DEFAULT_RUNS: [&str; 6] = ["bfs", "astar:goal-count", "astar:hmax", "astar:hadd", "gbfs:ff", "default"];
const DEFAULT_TIME: Duration = Duration::from_secs(10);

#[derive(Args)]
#[command(after_help = "Each run gets one thread and, by default, 10 seconds.")]
pub struct Arguments {
    /// The domain file
    domain: PathBuf,
    /// The problem files
    #[arg(required = true)]
    problems: Vec<PathBuf>,
    /// What to run: `default`, METHOD or METHOD:HEURISTIC, separated by commas
    #[arg(long, value_name = "RUNS", value_parser = Run::named, value_delimiter = ',', default_values = DEFAULT_RUNS)]
    runs: Vec<Run>,
    #[command(flatten)]
    limits: LimitArguments,
    /// Print comma-separated values
    #[arg(long)]
    csv: bool,
}

pub fn run(arguments: &Arguments) -> u8 {
    let mut rows = vec![table::header()];
    let mut code = 0;
    for path in &arguments.problems {
        let problem = Problem::load(&arguments.domain, path);
        if let Err(error) = &problem {
            output::diagnostics(&error.diagnostics);
            code = output::exit_code(error.status);
        }
        for run in &arguments.runs {
            let limits = arguments.limits.limits();
            let mut budget = Budget::new(Limits { time: limits.time.or(Some(DEFAULT_TIME)), ..limits })
                .observe(output::progress);
            let outcome = problem.as_ref().map_or_else(
                |error| Outcome::new(error.status),
                |problem| problem.solve_within(&run.options, &mut budget, &mut |_| {}),
            );
            rows.push(run.row(&path.to_string_lossy(), &outcome.to_json()));
        }
    }
    output::answer(
        &if arguments.csv { table::csv(&rows) } else { table::text(&rows, table::STATUS + 1) },
        code,
    )
}
