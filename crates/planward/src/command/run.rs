//! `planward run`

use std::collections::VecDeque;
use std::io::{BufRead, Read};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::agent::{Agent, Event, KnowledgeBase, Settings, Simulated, Update};
use crate::{Budget, Error, Limits, Mode, Options, Problem, Reason, Status, read_file};
use clap::Args;
use serde::Deserialize;
use serde_json::{Value, json};

use super::policy::PolicyArguments;
use super::{LimitArguments, output, seconds, watchdog};

/// How often a waiting agent looks for signals, and for what other processes have told its knowledge base.
const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Args)]
#[command(
    after_help = "Without --simulate, events go to standard output and reports come from standard input, as JSON lines."
)]
pub struct Arguments {
    /// The domain file, unless the knowledge base exists
    #[arg(required_unless_present = "kb")]
    domain: Option<PathBuf>,
    /// The problem file
    problem: Option<PathBuf>,
    /// Keep the knowledge base in this file, and go on from it if it exists
    #[arg(long, value_name = "FILE")]
    kb: Option<PathBuf>,
    /// Execute the actions in a built-in simulator
    #[arg(long)]
    simulate: bool,
    /// The probability that a simulated action fails
    #[arg(long, value_name = "P", default_value_t = 0.0, requires = "simulate")]
    failure_rate: f64,
    /// The seed of the simulator
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// What the simulator tells the agent: JSON lines such as {"time": 7, "updates": [{"tell": "(open door)"}]}
    #[arg(long, value_name = "FILE", requires = "simulate")]
    script: Option<PathBuf>,
    /// Stop the simulator after this many attempts
    #[arg(long, value_name = "N", default_value_t = 1_000_000, requires = "simulate")]
    steps: u64,
    /// With nothing left to do, wait for new goals until standard input ends
    #[arg(long, conflicts_with = "simulate")]
    stay: bool,
    /// Let the objects of this type act side by side
    #[arg(long, value_name = "TYPE")]
    agents: Option<String>,
    /// Give an action up after this many failures in a row
    #[arg(long, value_name = "N", default_value_t = Settings::default().attempts, value_parser = clap::value_parser!(u32).range(1..))]
    attempts: u32,
    /// The longest that one search may take
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    planning_time: Duration,
    /// Make each search optimal
    #[arg(long)]
    optimal: bool,
    #[command(flatten)]
    limits: LimitArguments,
    /// With --simulate: print one JSON object, whatever the outcome
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyArguments,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cue {
    time: f64,
    updates: Vec<Update>,
}

fn misfit(message: String) -> Error {
    Error::new(Status::InputError, "protocol", message)
}

fn say(line: &Value) -> Result<(), Error> {
    if output::answer(&format!("{line}\n"), 0) == 0 {
        Ok(())
    } else {
        Err(misfit("the executor cannot be reached".to_owned()))
    }
}

/// Of a line that is too long, only enough to show that. Its rest must not pass for another line.
fn read_line(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    input.take(Agent::MAX_LINE as u64 + 1).read_until(b'\n', &mut line).ok()?;
    if line.len() > Agent::MAX_LINE && !line.ends_with(b"\n") {
        input.skip_until(b'\n').ok()?;
    }
    (!line.is_empty()).then_some(line)
}

impl Arguments {
    fn agent(&self, budget: &Budget) -> Result<Agent, Error> {
        if !(0.0..=1.0).contains(&self.failure_rate) {
            return Err(Error::new(Status::UsageError, "usage", "the failure rate must be between 0 and 1"));
        }
        let sources =
            self.domain.iter().chain(&self.problem).map(read_file).collect::<Result<Vec<_>, _>>()?;
        let problem =
            (!sources.is_empty()).then(|| Problem::read(sources, &mut Budget::default())).transpose()?;
        problem.iter().filter(|_| !self.json).for_each(|problem| output::diagnostics(problem.warnings()));
        let knowledge = match (&self.kb, &problem) {
            (None, Some(problem)) => KnowledgeBase::new(problem),
            (path, problem) => KnowledgeBase::open(path.clone().unwrap_or_default(), problem.as_ref()),
        };
        let options =
            Options { mode: if self.optimal { Mode::Optimal } else { Mode::First }, ..self.policy.options() };
        let mut agent = Agent::new(
            knowledge?,
            Settings {
                options,
                planning_time: self.planning_time,
                agents: self.agents.clone(),
                attempts: self.attempts,
            },
        )?;
        agent.plan_within(budget.clone());
        Ok(agent)
    }

    fn script(&self) -> Result<VecDeque<Cue>, Error> {
        let Some(file) = self.script.as_ref().map(read_file).transpose()? else { return Ok(VecDeque::new()) };
        let cues =
            serde_json::Deserializer::from_str(file.text()).into_iter().collect::<Result<Vec<Cue>, _>>();
        let mut cues = cues.map_err(|error| misfit(format!("`{}` is not a script: {error}", file.name())))?;
        cues.sort_by(|one, other| one.time.total_cmp(&other.time));
        Ok(cues.into())
    }

    fn simulate(&self, agent: &mut Agent, budget: &mut Budget) -> Result<(), Error> {
        let (world, mut script, first) = (
            Simulated { failure_rate: self.failure_rate, seed: self.seed },
            self.script()?,
            agent.summary().executed,
        );
        // The knowledge base remembers how much of the script it has been told.
        script.drain(..agent.knowledge().bookmark()?.min(script.len()));
        let mut is_idle = false;
        while agent.summary().executed - first < self.steps && !(is_idle && script.is_empty()) {
            budget.poll()?;
            while let Some(Cue { time, updates }) =
                script.pop_front_if(|cue| std::mem::take(&mut is_idle) || cue.time <= agent.clock())
            {
                agent.knowledge().update_with_bookmark(&[&[Update::Time(time)], &updates[..]].concat())?;
            }
            is_idle = !world.step(agent)?;
            let lines = agent.take_events().into_iter().filter(|event| {
                !self.json && !matches!(event, Event::Updated { .. } | Event::Finished { .. })
            });
            output::answer(&lines.map(|event| format!("{event}\n")).collect::<String>(), 0);
        }
        Ok(())
    }

    fn talk(&self, agent: &mut Agent, budget: &mut Budget) -> Result<(), Error> {
        let (sender, lines) = mpsc::sync_channel(16);
        std::thread::spawn(move || {
            let mut input = std::io::stdin().lock();
            while let Some(line) = read_line(&mut input)
                && sender.send(line).is_ok()
            {}
        });
        let mut has_heard = true;
        loop {
            let mut dispatched = agent.dispatch()?.into_iter();
            let events = agent.take_events();
            for event in &events {
                let mut line = json!(event);
                if let Event::Dispatched { .. } = event
                    && let Some(attempt) = dispatched.next()
                {
                    (line["start"], line["duration"], line["observes"]) =
                        (json!(attempt.start), json!(attempt.duration), json!(attempt.observes));
                }
                say(&line)?;
            }
            if agent.running().is_empty() && agent.wake_time().is_none() && !self.stay {
                return Ok(());
            } else if std::mem::take(&mut has_heard) || !events.is_empty() {
                say(
                    &json!({ "event": "waiting", "running": agent.running().iter().map(|attempt| attempt.id).collect::<Vec<_>>(), "until": agent.wake_time() }),
                )?;
            }
            match lines.recv_timeout(INTERVAL) {
                Ok(line) if line.trim_ascii().is_empty() && line.len() <= Agent::MAX_LINE => {}
                Ok(line) => {
                    has_heard = true;
                    say(&agent.obey(&line, &mut budget.clone()).unwrap_or_else(
                        |error| json!({ "event": "error", "diagnostics": error.diagnostics }),
                    ))?;
                }
                Err(RecvTimeoutError::Timeout) => budget.poll()?,
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
        }
    }
}

pub fn run(arguments: &Arguments) -> u8 {
    let (limits, as_json) = (
        Limits { cancel: watchdog::signals(), ..arguments.limits.limits() },
        arguments.json || !arguments.simulate,
    );
    let mut budget = Budget::new(limits);
    let mut agent = match arguments.agent(&budget) {
        Ok(agent) => agent,
        Err(error) => return output::outcome(&error.into(), as_json),
    };
    let result = if arguments.simulate {
        arguments.simulate(&mut agent, &mut budget)
    } else {
        arguments.talk(&mut agent, &mut budget)
    };
    let ((status, diagnostics), summary) = (
        result.map_or_else(|error| (error.status, error.diagnostics), |()| (agent.status(), Vec::new())),
        agent.summary(),
    );
    if as_json {
        let mut object = json!({ "status": status.name() });
        if let Status::Unknown(reason) = status {
            object["reason"] = json!(reason.name());
        }
        object
            .as_object_mut()
            .into_iter()
            .for_each(|object| object.extend(json!(summary).as_object().cloned().unwrap_or_default()));
        (object["time"], object["diagnostics"]) = (json!(agent.clock()), json!(diagnostics));
        return output::answer(&format!("{object}\n"), output::exit_code(status));
    }
    output::diagnostics(&diagnostics);
    let verdict =
        if status == Status::Unknown(Reason::GaveUp) { "not all goals were reached" } else { status.name() };
    output::remark(&format!("{verdict}: {summary}"));
    output::exit_code(status)
}
