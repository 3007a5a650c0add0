//! `planward kb`

use std::path::PathBuf;

use crate::agent::{Event, Goal, KnowledgeBase, Log, Update};
use crate::{Budget, Error, Problem, Status, number, read_file};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{Files, output};

#[derive(Args)]
pub struct Arguments {
    /// The file of the knowledge base
    file: PathBuf,
    #[command(subcommand)]
    task: Task,
    /// Print one JSON object, whatever the outcome
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Task {
    /// Make it from a domain and a problem
    Init(Files),
    /// Assert atoms, `(not ATOM)` or `(= FLUENT NUMBER)`, all or none
    Tell {
        #[arg(required = true)]
        facts: Vec<String>,
    },
    /// Make atoms false or fluents undefined, all or none
    Retract {
        #[arg(required = true)]
        facts: Vec<String>,
    },
    /// Add an object
    Object {
        name: String,
        #[arg(value_name = "TYPE", default_value = "object")]
        kind: String,
    },
    /// Remove an object that was added, with all that names it
    Forget { name: String },
    /// Add a goal: a condition, or a compound task
    Goal {
        condition: String,
        /// Its name [default: the condition]
        #[arg(long)]
        name: Option<String>,
        /// Goals with a higher one come first
        #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
        priority: i64,
        /// The time on the clock after which it is of no use
        #[arg(long, value_name = "TIME")]
        deadline: Option<f64>,
    },
    /// Remove a goal
    Cancel { name: String },
    /// Let an action that was given up be tried again
    Allow { action: String },
    /// Make all the updates in a file with a JSON list of them, or none
    Update { file: PathBuf },
    /// List the objects for the variables of a condition that make it true
    Query { condition: String },
    /// Print the objects, facts, numbers, goals and clock
    Show,
    /// Print what has happened
    History {
        /// The most entries
        #[arg(long, value_name = "N", default_value_t = 100)]
        last: usize,
    },
    /// Print the plans that were adopted, as JSON
    Plans {
        /// The most entries
        #[arg(long, value_name = "N", default_value_t = 1)]
        last: usize,
    },
}

fn lines(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|line| line + "\n").collect()
}

fn show(knowledge: &mut KnowledgeBase) -> Result<(Value, String), Error> {
    let (objects, facts, goals, clock) =
        (knowledge.objects()?, knowledge.facts()?, knowledge.goals()?, knowledge.clock()?);
    let numbers: serde_json::Map<_, _> = knowledge
        .numbers()?
        .into_iter()
        .map(|(fluent, value)| (fluent, json!(number::exact(&value))))
        .collect();
    let goal = |goal: &Goal| {
        let more = goal
            .deadline
            .map(|deadline| format!(", deadline {deadline}"))
            .into_iter()
            .chain(goal.blocked.iter().map(|reason| format!(", blocked: {reason}")));
        format!(
            "goal {}: {}, priority {}{}",
            goal.name,
            goal.condition,
            goal.priority,
            more.collect::<String>()
        )
    };
    let values =
        numbers.iter().map(|(fluent, value)| format!("(= {fluent} {})", value.as_str().unwrap_or_default()));
    let text = lines(
        objects
            .iter()
            .map(|(name, kind)| format!("{name} - {kind}"))
            .chain(facts.iter().cloned())
            .chain(values)
            .chain(goals.iter().map(goal))
            .chain([format!("time {clock}")]),
    );
    Ok((
        json!({ "objects": objects, "facts": facts, "numbers": numbers, "goals": goals, "time": clock }),
        text,
    ))
}

/// The answer as JSON and as text.
fn answer(Arguments { file, task, .. }: &Arguments) -> Result<(Value, String), Error> {
    let problem = if let Task::Init(files) = task {
        Some(Problem::read(files.read()?, &mut Budget::default())?)
    } else {
        None
    };
    let mut knowledge = KnowledgeBase::open(file, problem.as_ref())?;
    let updates = match task {
        Task::Init(_) => Vec::new(),
        Task::Tell { facts } => facts.iter().cloned().map(Update::Tell).collect(),
        Task::Retract { facts } => facts.iter().cloned().map(Update::Retract).collect(),
        Task::Object { name, kind } => vec![Update::Object { name: name.clone(), kind: kind.clone() }],
        Task::Forget { name } => vec![Update::Forget(name.clone())],
        Task::Goal { condition, name, priority, deadline } => {
            vec![Update::Goal(Goal {
                name: name.clone().unwrap_or_default(),
                condition: condition.clone(),
                priority: *priority,
                deadline: *deadline,
                blocked: None,
            })]
        }
        Task::Cancel { name } => vec![Update::Cancel(name.clone())],
        Task::Allow { action } => vec![Update::Allow(action.clone())],
        Task::Update { file } => serde_json::from_str(read_file(file)?.text()).map_err(|error| {
            Error::new(
                Status::InputError,
                "update",
                format!("`{}` is not a list of updates: {error}", file.display()),
            )
        })?,
        Task::Query { condition } => {
            let answers = knowledge.query(condition, &mut Budget::default())?;
            let line = |answer: &std::collections::BTreeMap<String, String>| {
                answer
                    .iter()
                    .map(|(variable, object)| format!("?{variable} = {object}"))
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            let text = match answers.first() {
                None => "no\n".to_owned(),
                Some(answer) if answer.is_empty() => "yes\n".to_owned(),
                Some(_) => lines(answers.iter().map(line)),
            };
            return Ok((json!({ "answers": answers }), text));
        }
        Task::Show => return show(&mut knowledge),
        Task::History { last } => {
            let entries = knowledge.entries(Log::History, *last)?;
            let line = |entry: &Value| {
                serde_json::from_value::<Event>(entry.clone())
                    .map_or(entry.to_string(), |event| format!("{}: {event}", entry["time"]))
            };
            return Ok((json!({ "history": entries }), lines(entries.iter().map(line))));
        }
        Task::Plans { last } => {
            let entries = knowledge.entries(Log::Plans, *last)?;
            return Ok((json!({ "plans": entries }), lines(entries.iter().map(Value::to_string))));
        }
    };
    knowledge.update(&updates).map(|()| (json!({}), String::new()))
}

pub fn run(arguments: &Arguments) -> u8 {
    match answer(arguments) {
        Ok((mut object, _)) if arguments.json => {
            object["status"] = json!("ok");
            output::answer(&format!("{object}\n"), 0)
        }
        Ok((_, text)) => output::answer(&text, 0),
        Err(error) => output::outcome(&error.into(), arguments.json),
    }
}
