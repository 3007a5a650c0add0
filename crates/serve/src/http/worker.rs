//! The process that does one job. It reads an order as a line of JSON, and writes lines of news and then one with the
//! answer. When its input ends, it stops with what it has.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use planward_engine::internal::progress_json;
use planward_engine::{
    Budget, Cancel, Error, Limits, Mode, Options, Outcome, Problem, Request, Source, Status, number,
};
use planward_workbench::{Cue, Document, Draft, Workbench};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::bench::File;

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Task {
    Solve {
        #[serde(default)]
        options: Map<String, Value>,
    },
    Repair {},
    WhyNot {
        condition: String,
    },
    Rehearse {
        #[serde(default)]
        restart: bool,
        cue: Option<Cue>,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    Tool { name: String, arguments: Map<String, Value> },
    Editor { domain: String, problem: String, optimal: bool },
    Bench { files: Vec<File>, document: Box<Document>, rehearsal: PathBuf, task: Task },
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub time: Duration,
    pub memory: u64,
    pub work: Work,
}

#[derive(Serialize, Deserialize)]
pub enum News {
    Progress(Value),
    /// A better draft, and its review.
    Plan(Draft, Value),
    Answer(Value),
    Refusal(Value),
}

fn tell(news: &News) {
    let line = serde_json::to_string(news).expect("it has only strings as keys") + "\n";
    // If nobody listens, the input has ended too.
    _ = std::io::stdout().write_all(line.as_bytes());
}

/// Does the job that standard input holds.
pub fn work() -> Result<(), Box<dyn std::error::Error>> {
    let (mut line, cancel) = (String::new(), Cancel::default());
    std::io::stdin().read_line(&mut line)?;
    let Order { time, memory, work } = serde_json::from_str(&line)?;
    let mut limits = Limits { time: Some(time), memory: Some(memory), cancel: cancel.clone(), ticks: None };
    std::thread::spawn(move || (std::io::stdin().read_line(&mut String::new()), cancel.cancel()));
    let failure = |error: Error| Outcome::from(error).to_json();
    let answer = match work {
        Work::Tool { name, arguments } => crate::tools::call(&name, arguments, limits),
        Work::Editor { domain, problem, optimal } => {
            Ok(for_editor(domain, problem, optimal, &mut Budget::new(limits)))
        }
        Work::Bench { files, document, rehearsal, task } => (|| {
            let request = Request::from_json(if let Task::Solve { options } = &task {
                options.clone()
            } else {
                Map::new()
            })?;
            let wished = request.limits()?;
            (limits.time, limits.memory) = (
                Some(wished.time.map_or(time, |own| own.min(time))),
                Some(wished.memory.map_or(memory, |own| own.min(memory))),
            );
            let budget =
                &mut Budget::new(limits).observe(|progress| tell(&News::Progress(progress_json(progress))));
            let bench = Workbench::with_document(
                Problem::read(files.iter().map(File::source).collect(), budget)?,
                *document,
            );
            for_bench(&bench, task, (&request.options()?, rehearsal), budget)
        })()
        .map_err(failure),
    };
    tell(&answer.map_or_else(News::Refusal, News::Answer));
    Ok(())
}

fn for_bench(
    bench: &Workbench,
    task: Task,
    (options, folder): (&Options, PathBuf),
    budget: &mut Budget,
) -> Result<Value, Error> {
    let mut show = |draft: &Draft| {
        tell(&News::Plan(draft.clone(), json!(bench.preview(draft, &mut Budget::default()).ok())))
    };
    Ok(match task {
        Task::Solve { .. } => bench.solve(options, budget, &mut show)?.to_json(),
        Task::Repair {} => bench.repair(budget)?.to_json(),
        Task::WhyNot { condition } => bench.why_not(&condition, budget)?.to_json(),
        Task::Rehearse { restart, cue } => {
            let file = folder.join("agent.db");
            let mut rehearsal = if restart {
                // If either fails, so does opening the file.
                _ = (std::fs::remove_dir_all(&folder), std::fs::create_dir(&folder));
                bench.rehearse(Some(&file), budget).inspect_err(|_| _ = std::fs::remove_dir_all(&folder))?
            } else {
                bench.resume(&file, budget)?
            };
            cue.into_iter().try_for_each(|cue| rehearsal.cue(cue, budget))?;
            rehearsal.to_json(&mut Budget::default())?
        }
    })
}

/// The `log` and, if there is a plan, its `file` and its `steps`.
fn for_editor(domain: String, problem: String, optimal: bool, budget: &mut Budget) -> Value {
    let options = Options { mode: if optimal { Mode::Optimal } else { Mode::First }, ..Options::default() };
    let sources = [("domain", domain), ("problem", problem)]
        .map(|(name, text)| Source::from_bytes(name, text.as_bytes()));
    let mut solve = || {
        let problem = Problem::read(sources.to_vec(), budget)?;
        let mut outcome = problem.solve_within(&options, budget, &mut |_| {});
        if outcome.status == Status::Unsolvable {
            outcome.diagnostics.extend(problem.explain_briefly(budget));
        }
        if let Some(policy) = &outcome.policy {
            return Ok(
                json!({ "log": format!("The solution is a policy, which this protocol cannot carry:\n{policy}") }),
            );
        }
        let warnings: String =
            outcome.diagnostics.iter().map(|diagnostic| format!("{}\n", diagnostic.plain)).collect();
        let solution = outcome.into_solution()?;
        let step = |step: &planward_engine::Step| match &step.timing {
            Some(timing) => {
                json!({ "name": step.to_string(), "time": number::to_f64(&timing.start), "duration": timing.duration.as_ref().map(number::to_f64) })
            }
            None => json!({ "name": step.to_string() }),
        };
        let (cost, proof) =
            (number::format(&solution.cost), if solution.optimal { ", which is optimal" } else { "" });
        // Editors read no decompositions.
        let file = match solution.decomposition {
            Some(_) => solution.steps.iter().map(|step| step.line() + "\n").collect(),
            None => solution.to_string(),
        };
        let log = format!("{warnings}Found and validated a plan with the value {cost}{proof}.\n");
        Ok::<_, Error>(
            json!({ "log": log, "file": file, "cost": cost, "steps": Value::from_iter(solution.steps.iter().map(step)) }),
        )
    };
    solve().unwrap_or_else(|error| json!({ "log": error.to_string() }))
}
