//! `planward compare`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use crate::{Budget, Heuristic, Limits, Method, Options, Outcome, Problem, Status, number};
use clap::Args;

use super::{LimitArguments, output};

const DEFAULT_RUNS: [&str; 6] = ["bfs", "astar:goal-count", "astar:hmax", "astar:hadd", "gbfs:ff", "default"];
const DEFAULT_TIME: Duration = Duration::from_secs(10);
const HEADER: [&str; 8] =
    ["problem", "method", "heuristic", "status", "length", "cost", "expanded", "seconds"];
const TEXT_COLUMNS: usize = 4;

#[derive(Args)]
#[command(after_help = "Each run gets one thread and, by default, 10 seconds.")]
pub struct Arguments {
    /// The domain file
    domain: PathBuf,
    /// The problem files
    #[arg(required = true)]
    problems: Vec<PathBuf>,
    /// What to run: `default`, METHOD or METHOD:HEURISTIC, separated by commas
    #[arg(long, value_name = "RUNS", value_parser = run_named, value_delimiter = ',', default_values = DEFAULT_RUNS)]
    runs: Vec<Options>,
    #[command(flatten)]
    limits: LimitArguments,
    /// Print comma-separated values
    #[arg(long)]
    csv: bool,
}

fn run_named(text: &str) -> Result<Options, String> {
    let mut names = text.split(':');
    let method = names
        .next()
        .filter(|&name| name != "default")
        .map(|name| Method::named(name).ok_or(format!("unknown method `{name}`")));
    let heuristics = names
        .map(|name| Heuristic::named(name).ok_or(format!("unknown heuristic `{name}`")))
        .collect::<Result<_, _>>()?;
    let options = Options {
        method: method.transpose()?,
        heuristics,
        threads: Some(NonZeroUsize::MIN),
        ..Options::default()
    };
    options.check().map(|()| options)
}

pub fn run(arguments: &Arguments) -> u8 {
    let mut rows = vec![HEADER.map(str::to_owned)];
    let mut code = 0;
    for path in &arguments.problems {
        let problem = Problem::load(&arguments.domain, path);
        if let Err(error) = &problem {
            output::diagnostics(&error.diagnostics);
            code = output::exit_code(error.status);
        }
        for options in &arguments.runs {
            let limits = arguments.limits.limits();
            let mut budget = Budget::new(Limits { time: limits.time.or(Some(DEFAULT_TIME)), ..limits })
                .observe(output::progress);
            let outcome = problem.as_ref().map_or_else(
                |error| Outcome::new(error.status),
                |problem| problem.solve_within(options, &mut budget, &mut |_| {}),
            );
            rows.push(row(path.display().to_string(), options, &outcome));
        }
    }
    output::answer(&if arguments.csv { csv(&rows) } else { table(&rows) }, code)
}

fn row(problem: String, options: &Options, outcome: &Outcome) -> [String; 8] {
    let solution = outcome.solution.as_ref();
    let status = match outcome.status {
        Status::Solved if solution.is_some_and(|solution| solution.optimal) => "optimal",
        Status::Unknown(reason) => reason.name(),
        status => status.name(),
    };
    [
        problem,
        options.method.map_or("default", |method| method.name()).to_owned(),
        options.heuristics.iter().map(|heuristic| heuristic.name()).collect::<Vec<_>>().join(" "),
        status.to_owned(),
        solution.map(|solution| solution.steps.len().to_string()).unwrap_or_default(),
        solution.map(|solution| number::format(&solution.cost)).unwrap_or_default(),
        outcome.statistics.expanded.to_string(),
        format!("{:.4}", outcome.statistics.seconds),
    ]
}

fn table(rows: &[[String; 8]]) -> String {
    let widths: [usize; 8] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let cell = |(column, text): (usize, &String)| {
        let width = widths[column];
        if column < TEXT_COLUMNS { format!("{text:<width$}") } else { format!("{text:>width$}") }
    };
    rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<Vec<_>>().join("  ") + "\n").collect()
}

fn csv(rows: &[[String; 8]]) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for mut row in rows.iter().cloned() {
        // A spreadsheet would run such a name as a formula. With `./` in front it is the same path.
        if row[0].trim_start().starts_with(['=', '+', '-', '@']) {
            row[0].insert_str(0, "./");
        }
        writer.write_record(row).expect("writing to memory cannot fail");
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}
