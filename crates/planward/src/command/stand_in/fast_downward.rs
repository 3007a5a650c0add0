//! `planward fast-downward`: the command line, plan files, exit codes and log of Fast Downward's driver.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use clap::{Args, Parser};

use super::search_options;
use crate::command::solve::save;
use crate::command::{output, watchdog};
use crate::{
    Budget, Error, Event, Limits, Mode, Options, Outcome, Problem, Reason, Solution, Status, find_domain,
    number, read_file,
};

const TRANSLATE_INPUT_ERROR: u8 = 31;
const SEARCH_UNSUPPORTED: u8 = 34;
const DRIVER_INPUT_ERROR: u8 = 36;

static PEAK_MEMORY: AtomicU64 = AtomicU64::new(0);

#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct Arguments {
    /// The arguments of `fast-downward.py`
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<OsString>,
}

/// Stands in for Fast Downward. It keeps the promise of the alias or search (a plan, better plans, or a cheapest plan)
/// with planward's own methods.
#[derive(Parser)]
#[command(name = "fast-downward.py", version, args_override_self = true)]
struct Driver {
    /// [DOMAIN] PROBLEM
    #[arg(num_args = 1..=2, required_unless_present = "show_aliases")]
    files: Vec<PathBuf>,
    #[arg(long, conflicts_with = "search")]
    alias: Option<String>,
    #[arg(long)]
    show_aliases: bool,
    /// A configuration; or alone, as a driver option, the component
    #[arg(long, num_args = 0..=1)]
    search: Vec<String>,
    #[arg(long, aliases = ["heuristic", "landmarks"])]
    evaluator: Vec<String>,
    #[arg(long, default_value = "sas_plan")]
    plan_file: PathBuf,
    #[arg(long)]
    sas_file: Option<PathBuf>,
    #[arg(long)]
    keep_sas_file: bool,
    /// Only write the SAS file
    #[arg(long)]
    translate: bool,
    /// Stop at the first plan of an anytime alias
    #[arg(long)]
    portfolio_single_plan: bool,
    #[arg(long, value_parser = time)]
    overall_time_limit: Option<Duration>,
    #[arg(long, value_parser = time)]
    search_time_limit: Option<Duration>,
    #[arg(long, value_parser = memory)]
    overall_memory_limit: Option<u64>,
    #[arg(long, value_parser = memory)]
    search_memory_limit: Option<u64>,
    /// Without effect: every plan is validated
    #[arg(long, aliases = ["debug", "run-all", "search-options", "translate-options"])]
    validate: bool,
    /// Without effect
    #[arg(long, aliases = ["log-level", "translate-time-limit", "translate-memory-limit", "validate-time-limit", "validate-memory-limit"])]
    build: Option<String>,
    /// Refused
    #[arg(long, alias = "portfolio-bound")]
    portfolio: Option<String>,
}

/// A whole number with one of the `units` behind it, or none for the `default`.
fn quantity(text: &str, units: [(char, u64); 3], default: u64) -> Result<u64, String> {
    let text = text.to_ascii_lowercase();
    let (digits, unit) = units
        .into_iter()
        .find_map(|(letter, unit)| Some((text.strip_suffix(letter)?, unit)))
        .unwrap_or((&text, default));
    digits.parse::<u64>().map(|count| count.saturating_mul(unit)).map_err(|error| error.to_string())
}

fn time(text: &str) -> Result<Duration, String> {
    quantity(text, [('s', 1), ('m', 60), ('h', 3600)], 1).map(Duration::from_secs)
}

fn memory(text: &str) -> Result<u64, String> {
    quantity(text, [('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30)], 1 << 20)
}

fn refuse(message: &str, code: u8) -> u8 {
    output::remark(&format!("error: {message}"));
    code
}

pub fn run(arguments: Arguments) -> u8 {
    let driver =
        match Driver::try_parse_from([OsString::from("fast-downward.py")].into_iter().chain(arguments.words))
        {
            Ok(driver) => driver,
            Err(error) => {
                error.print().ok();
                return if error.use_stderr() { DRIVER_INPUT_ERROR } else { 0 };
            }
        };
    if driver.show_aliases {
        return output::answer(&(search_options::ALIASES.replace(' ', "\n") + "\n"), 0);
    }
    let mode = match (&driver.alias, &driver.search[..]) {
        _ if driver.portfolio.is_some() => {
            return refuse(
                "planward cannot handle `--portfolio` and `--portfolio-bound`",
                SEARCH_UNSUPPORTED,
            );
        }
        (Some(alias), _) => match search_options::alias(alias) {
            Some(mode) => Some(mode),
            None => return refuse(&format!("unknown alias `{alias}`"), DRIVER_INPUT_ERROR),
        },
        (None, []) if driver.translate => None,
        (None, []) => return refuse("search needs --alias or --search", DRIVER_INPUT_ERROR),
        (None, search) => {
            match search_options::configuration(&[&driver.evaluator, search].concat().join(";")) {
                Ok(mode) => Some(mode),
                Err(what) => return refuse(&format!("planward cannot handle {what}"), SEARCH_UNSUPPORTED),
            }
        }
    };
    driver.drive(mode)
}

struct Log(Instant);

impl Log {
    fn peak_kilobytes() -> u64 {
        let now = Budget::resident_memory();
        PEAK_MEMORY.fetch_max(now, Ordering::Relaxed).max(now) >> 10
    }

    fn stamp(&self) -> String {
        format!("[t={:.6}s, {} KB]", self.0.elapsed().as_secs_f64(), Self::peak_kilobytes())
    }

    fn lines(&self, lines: &[String]) -> String {
        let stamp = self.stamp();
        lines.iter().map(|line| format!("{stamp} {line}\n")).collect()
    }

    fn plan(&self, problem: &Problem, solution: &Solution) -> String {
        let costs = problem.step_costs(&solution.steps);
        let steps = solution.steps.iter().zip(costs).map(|(step, cost)| {
            format!("{} {} ({})\n", step.name, step.arguments.join(" "), number::format(&cost))
        });
        let totals = [
            format!("Plan length: {} step(s).", solution.steps.len()),
            format!("Plan cost: {}", number::format(&solution.cost)),
        ];
        self.lines(&["Solution found!".to_owned()]) + &steps.collect::<String>() + &self.lines(&totals)
    }

    /// The last lines, with the exit code.
    fn end(&self, outcome: &Outcome, mode: Mode) -> (String, u8) {
        let (statistics, total) = (&outcome.statistics, self.0.elapsed().as_secs_f64());
        let (verdict, code) = match outcome.status {
            Status::Solved => ("Solution found.", 0),
            Status::Unsolvable => (
                "Completely explored state space -- no solution!\nSearch stopped without finding a solution.",
                11,
            ),
            Status::Unknown(Reason::TimeLimit) => ("Time limit has been reached.", 23),
            Status::Unknown(Reason::MemoryLimit) => ("Memory limit has been reached.", 22),
            Status::Unknown(Reason::GaveUp) => ("Search stopped without finding a solution.", 12),
            Status::Unsupported => ("Tried to use unsupported feature.", SEARCH_UNSUPPORTED),
            _ => ("Search stopped without finding a solution.", 32),
        };
        let mut lines = Vec::from_iter((mode == Mode::Anytime).then(|| "Cumulative statistics:".to_owned()));
        let counts = [
            ("Expanded", statistics.expanded),
            ("Evaluated", statistics.evaluated),
            ("Generated", statistics.generated),
        ];
        lines.extend(counts.map(|(name, count)| format!("{name} {count} state(s).")));
        // Lab takes a total time as the sign of a search that ran to its end.
        if code < 20 {
            lines.push(format!(
                "Search time: {:.6}s",
                (statistics.seconds - statistics.preparation_seconds).max(0.0)
            ));
            lines.push(format!("Total time: {total:.6}s"));
        }
        let peak = Self::peak_kilobytes();
        (
            format!(
                "{}{verdict}\nPeak memory: {peak} KB\nsearch exit code: {code}\n\nINFO     Planner time: {total:.2}s\n",
                self.lines(&lines)
            ),
            code,
        )
    }
}

impl Driver {
    fn load(&self, budget: &mut Budget) -> Result<Problem, Error> {
        let problem = read_file(&self.files[self.files.len() - 1])?;
        if problem.text().starts_with("begin_version") {
            return Err(Error::new(
                Status::Unsupported,
                "unsupported",
                "planward cannot handle SAS input; give it the PDDL files",
            ));
        }
        let domain = if self.files.len() == 2 { self.files[0].clone() } else { find_domain(&self.files[0])? };
        let problem = Problem::read(vec![read_file(domain)?, problem], budget)?;
        problem.require_sequences("Fast Downward's output")?;
        Ok(problem)
    }

    fn numbered(&self, number: usize) -> PathBuf {
        let mut name = self.plan_file.clone().into_os_string();
        name.push(format!(".{number}"));
        name.into()
    }

    fn drive(&self, mode: Option<Mode>) -> u8 {
        let log = Log(Instant::now());
        let mut head = String::new();
        for (who, time, memory) in [
            ("planner", self.overall_time_limit, self.overall_memory_limit),
            ("search", self.time(), self.memory()),
        ] {
            let time = time.map_or("None".to_owned(), |time| format!("{}s", time.as_secs()));
            let memory = memory.map_or("None".to_owned(), |bytes| format!("{} MB", bytes >> 20));
            head += &format!("INFO     {who} time limit: {time}\nINFO     {who} memory limit: {memory}\n");
        }
        output::answer(&head, 0);
        let limits = Limits {
            time: self.time(),
            memory: self.memory(),
            cancel: watchdog::signals(),
            ..Limits::default()
        };
        let budget = &mut Budget::new(limits)
            .observe(|progress| _ = PEAK_MEMORY.fetch_max(progress.memory, Ordering::Relaxed));
        let sas_file = self
            .sas_file
            .as_deref()
            .or((self.keep_sas_file || mode.is_none()).then_some(Path::new("output.sas")));
        let outputs = sas_file.map(Path::to_owned).into_iter().chain([self.plan_file.clone()]);
        if outputs
            .filter_map(|path| path.canonicalize().ok())
            .any(|path| self.files.iter().any(|input| input.canonicalize().is_ok_and(|input| input == path)))
        {
            return refuse("an output file is one of the inputs", DRIVER_INPUT_ERROR);
        }
        // As the driver does, so that no script takes an old plan for a new one.
        if mode.is_some() {
            let old = (1..).map(|number| self.numbered(number)).take_while(|path| path.is_file());
            old.chain([self.plan_file.clone()])
                .filter(|path| path.is_file())
                .for_each(|path| _ = std::fs::remove_file(path));
        }
        let translated = self.load(budget).and_then(|problem| {
            if let Some(path) = sas_file {
                match problem.to_sas(budget) {
                    Ok(text) if !save(path, &text) => {
                        return Err(Error::new(
                            Status::InputError,
                            "unwritable",
                            "the SAS file could not be written",
                        ));
                    }
                    Err(error) if mode.is_none() || error.status != Status::Unsolvable => return Err(error),
                    _ => {}
                }
            }
            Ok(problem)
        });
        let code = translated.as_ref().map_or_else(
            |error| match error.status {
                Status::Unsolvable => 10,
                Status::Unknown(Reason::MemoryLimit) => 20,
                Status::Unknown(_) => 21,
                Status::Unsupported => SEARCH_UNSUPPORTED,
                _ => TRANSLATE_INPUT_ERROR,
            },
            |_| 0,
        );
        // Lab counts anything on standard error as a failure, so warnings go to the log.
        let warnings: String = translated
            .iter()
            .flat_map(Problem::warnings)
            .map(|warning| format!("{}\n", warning.plain))
            .collect();
        translated.as_ref().err().inspect(|error| output::diagnostics(&error.diagnostics));
        let code = output::answer(&format!("{warnings}translate exit code: {code}\n\n"), code);
        match (translated, mode) {
            (Ok(problem), Some(mode)) => self.search(&problem, mode, budget, &log),
            _ => code,
        }
    }

    fn time(&self) -> Option<Duration> {
        self.overall_time_limit.into_iter().chain(self.search_time_limit).min()
    }

    fn memory(&self) -> Option<u64> {
        self.overall_memory_limit.into_iter().chain(self.search_memory_limit).min()
    }

    fn search(&self, problem: &Problem, mode: Mode, budget: &mut Budget, log: &Log) -> u8 {
        let (is_anytime, mut plans, mut is_saved) = (mode == Mode::Anytime, 0, true);
        let options = Options {
            mode: if is_anytime && self.portfolio_single_plan { Mode::First } else { mode },
            ..Options::default()
        };
        problem.solve_within(&options, budget, &mut |event| {
            let found = match event {
                Event::Plan(solution) if is_anytime => Some(solution),
                Event::Done(outcome) if outcome.status == Status::Solved && plans == 0 => {
                    outcome.solution.as_ref()
                }
                _ => None,
            };
            if let Some(solution) = found {
                plans += 1;
                is_saved &= save(
                    &if is_anytime { self.numbered(plans) } else { self.plan_file.clone() },
                    &solution.to_string(),
                );
                output::answer(&log.plan(problem, solution), 0);
            }
            if let Event::Done(outcome) = event {
                output::diagnostics(&outcome.diagnostics[problem.warnings().len()..]);
                let (text, code) = log.end(outcome, mode);
                std::process::exit(output::answer(&text, if is_saved { code } else { 32 }).into())
            }
        });
        unreachable!("every run ends with its outcome")
    }
}
