//! `planward solve`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{
    Budget, Encoding, Error, Event, Heuristic, Limits, Method, Mode, Options, Outcome, Problem, Reason,
    Solution, Status, number,
};
use clap::Args;

use super::policy::PolicyArguments;
use super::{Files, LimitArguments, encodings, heuristics, methods, output, watchdog};

/// How long an interrupted run may take to judge its policy.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(5);

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// Find a cheapest plan, with a proof
    #[arg(long, conflicts_with = "anytime")]
    optimal: bool,
    /// Go on improving the plan until a limit, Ctrl-C or a proof
    #[arg(long)]
    anytime: bool,
    /// Find this many plans that differ by more than their order; with --optimal, the cheapest
    #[arg(long, value_name = "K", conflicts_with_all = ["anytime", "partial_order", "agents"])]
    plans: Option<NonZeroUsize>,
    /// The method, in place of the automatic choice
    #[arg(long, value_name = "NAME", value_parser = methods(), ignore_case = true)]
    method: Option<Method>,
    /// The heuristic; several, separated by commas, take turns
    #[arg(long, value_name = "NAME", value_parser = heuristics(), value_delimiter = ',', ignore_case = true)]
    heuristic: Vec<Heuristic>,
    /// The heuristic's weight in A*; with --optimal, the cost is at most W times the optimum
    #[arg(long, value_name = "W")]
    weight: Option<f64>,
    /// Evaluate a successor only when its turn comes
    #[arg(long)]
    lazy: bool,
    /// Give the heuristic's preferred operators queues of their own
    #[arg(long)]
    preferred: bool,
    /// For `sat`: which actions may share a step [default: exists]
    #[arg(long, value_name = "NAME", value_parser = encodings(), ignore_case = true)]
    encoding: Option<Encoding>,
    /// For `sat`: try the horizons in order, for the fewest steps of the encoding
    #[arg(long)]
    fewest_steps: bool,
    /// Print the plan as a partial order
    #[arg(long)]
    partial_order: bool,
    /// Print the plan as one script for each object of this type
    #[arg(long, value_name = "TYPE")]
    agents: Option<String>,
    /// Print a hierarchical plan as an indented tree
    #[arg(long, conflicts_with = "json")]
    tree: bool,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The seed for breaking ties; one thread with one seed repeats exactly
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    limits: LimitArguments,
    /// Also write the plan or policy to this file, replacing it with each better plan
    #[arg(long, value_name = "FILE")]
    plan_file: Option<PathBuf>,
    /// Print one JSON object, whatever the outcome
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyArguments,
    /// For a POMDP: write the alpha vectors to this file, in SARSOP's XML if it ends in .policy and else as pomdp-solve does
    #[arg(long, value_name = "FILE")]
    alpha_file: Option<PathBuf>,
}

/// What is known so far. Whoever holds it may write output.
struct Interim {
    outcome: Outcome,
    write_failed: bool,
    as_tree: bool,
    /// Whether an interrupted run still has a policy to judge.
    is_patient: bool,
}

fn lock(interim: &Mutex<Interim>) -> MutexGuard<'_, Interim> {
    interim.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Interim {
    /// Prints the outcome and ends the process at once: freeing a large task piece by piece only takes time.
    fn finish(&self, json: bool) -> ! {
        let code = match self
            .outcome
            .solution
            .as_ref()
            .filter(|solution| self.as_tree && solution.decomposition.is_some())
        {
            Some(solution) => output::outcome_as(&self.outcome, Some(solution.tree())),
            None => output::outcome(&self.outcome, json),
        };
        std::process::exit(if self.write_failed { output::WRITE_FAILED } else { code }.into())
    }
}

pub fn run(arguments: Arguments) -> u8 {
    let (options, json) = (arguments.options(), arguments.json);
    let limits = Limits { cancel: watchdog::signals(), ..arguments.limits.limits() };
    let mut budget = Budget::new(limits.clone()).observe(output::progress);
    let interim = Arc::new(Mutex::new(Interim {
        outcome: Outcome::new(Status::Unknown(Reason::GaveUp)),
        write_failed: false,
        as_tree: arguments.tree,
        is_patient: false,
    }));
    let (watched, mode) = (interim.clone(), options.mode);
    watchdog::watch(limits, move |reason, elapsed| {
        if reason == Reason::Interrupted && lock(&watched).is_patient {
            std::thread::sleep(PATIENCE);
        }
        let mut interim = lock(&watched);
        interim.outcome.status = if interim.outcome.solution.is_some() && mode != Mode::Optimal {
            Status::Solved
        } else {
            Status::Unknown(reason)
        };
        interim.outcome.statistics.seconds = elapsed.as_secs_f64();
        interim.finish(json);
    });
    let checked = options
        .check()
        .and_then(|()| {
            arguments
                .plan_file
                .iter()
                .chain(&arguments.alpha_file)
                .try_for_each(|path| arguments.check_output(path))
        })
        .map_err(|message| Error::new(Status::UsageError, "usage", message));
    let problem = match checked.and_then(|()| arguments.load(&mut budget)) {
        Ok(problem) => problem,
        Err(error) => {
            let _interim = lock(&interim);
            return output::outcome(&error.into(), json);
        }
    };
    lock(&interim).is_patient = problem.is_probabilistic();
    if !json {
        output::diagnostics(problem.warnings());
    }
    problem.solve_within(&options, &mut budget, &mut |event| match event {
        Event::Plan(solution) => arguments.record(solution, &mut lock(&interim)),
        // The lock keeps the watchdog out: a plan found at the limit still gets its order.
        Event::Done(outcome) => {
            let mut interim = lock(&interim);
            interim.outcome = arguments.complete(&problem, outcome.clone());
            arguments.record_policy(&mut interim);
            interim.finish(json)
        }
        _ => {}
    });
    unreachable!("every run ends with its outcome")
}

impl Arguments {
    fn options(&self) -> Options {
        let mode = if self.optimal {
            Mode::Optimal
        } else if self.anytime {
            Mode::Anytime
        } else {
            Mode::First
        };
        let Self { method, weight, lazy, preferred, encoding, fewest_steps, threads, seed, .. } = *self;
        Options {
            mode,
            method,
            plans: self.plans,
            heuristics: self.heuristic.clone(),
            weight,
            lazy,
            preferred,
            encoding,
            fewest_steps,
            threads,
            seed,
            ..self.policy.options()
        }
    }

    fn load(&self, budget: &mut Budget) -> Result<Problem, Error> {
        let problem = Problem::read(self.files.read()?, budget)?;
        self.agents.iter().try_for_each(|kind| problem.agents(kind).map(drop))?;
        if self.alpha_file.is_some() && !problem.is_pomdp() {
            return Err(Error::new(Status::UsageError, "usage", "only a POMDP has alpha vectors"));
        }
        if self.partial_order || self.agents.is_some() {
            problem.require_sequences("a partial order")?;
        }
        Ok(problem)
    }

    /// Adds the partial order if it is asked for or the reason why there is no plan, and drops the warnings that have been shown.
    fn complete(&self, problem: &Problem, mut outcome: Outcome) -> Outcome {
        outcome.diagnostics.drain(..if self.json { 0 } else { problem.warnings().len() });
        if outcome.status == Status::Unsolvable {
            outcome.diagnostics.extend(problem.explain_briefly(&mut Budget::default()));
        }
        if let Some(solution) =
            outcome.solution.as_ref().filter(|_| self.partial_order || self.agents.is_some())
        {
            match problem.deorder(&solution.steps, self.agents.as_deref(), &mut Budget::default()) {
                Ok(order) => outcome.partial_order = Some(order),
                Err(error) => {
                    (outcome.status, outcome.diagnostics) =
                        (error.status, [outcome.diagnostics, error.diagnostics].concat())
                }
            }
        }
        outcome
    }

    /// Finds out before a long search that its result could not be saved, or would replace an input.
    fn check_output(&self, path: &Path) -> Result<(), String> {
        let problem = match path.canonicalize() {
            Ok(real)
                if self.files.paths().any(|input| input.canonicalize().is_ok_and(|input| input == real)) =>
            {
                "is one of the inputs"
            }
            Ok(real) if real.is_dir() => "is a folder",
            Err(_) if !folder_of(path).is_dir() => "is in a folder that does not exist",
            _ => return Ok(()),
        };
        Err(format!("the plan file `{}` {problem}", path.display()))
    }

    fn record_policy(&self, interim: &mut Interim) {
        let Some(found) = &interim.outcome.policy else { return };
        let alpha = self.alpha_file.as_ref().and_then(|path| {
            Some((path, found.alpha_file(path.extension().is_some_and(|ending| ending == "policy"))?))
        });
        for (path, text) in self.plan_file.iter().map(|path| (path, found.to_file())).chain(alpha) {
            interim.write_failed |= !save(path, &text);
        }
    }

    fn record(&self, solution: &Solution, interim: &mut Interim) {
        if self.anytime && !self.json {
            output::remark(&format!("found a plan of cost {}", number::format(&solution.cost)));
        }
        if let Some(path) = &self.plan_file {
            interim.write_failed = !save(path, &solution.to_string());
        }
        interim.outcome.solution = Some(solution.clone());
    }
}

/// Says whether the file could be written.
pub fn save(path: &Path, text: &str) -> bool {
    crate::internal::write_file(path, text)
        .inspect_err(|error| output::remark(&format!("error: cannot write `{}`: {error}", path.display())))
        .is_ok()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
