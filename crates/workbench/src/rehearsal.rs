//! A trial run of the draft: an agent executes it in a simulated world that can be disturbed.

use std::path::Path;

use planward_agent::{Agent, Event, Goal, KnowledgeBase, Log, Settings, Simulated, Update};
use planward_engine::{Budget, Error, Problem, Source, Step, number};
use planward_model::TypeId;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Workbench, usage};

/// A run to the end stops after so many rounds, since a policy may have none.
const MAX_ROUNDS: usize = 1000;
const MAX_EVENTS: usize = 5000;

/// What happens next in a rehearsal. In JSON its name is the key `cue`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "cue", rename_all = "kebab-case", deny_unknown_fields)]
#[expect(missing_docs, reason = "the fields are described with their variants")]
pub enum Cue {
    /// The next action ends or, where agents work side by side without a schedule, the next of each.
    Step {},
    /// The same, but it fails.
    Fail {},
    /// All goes as planned, to the end or for 1000 steps.
    Finish {},
    /// A `fact` holds: `ATOM`, `(not ATOM)` or `(= FLUENT NUMBER)`.
    Tell { fact: String },
    /// A new request: a `condition` or a compound task, with a `priority`.
    Request {
        condition: String,
        #[serde(default)]
        priority: i64,
    },
}

/// An agent at work on a draft. It keeps the bans; pins do not bind it.
pub struct Rehearsal(Agent);

impl Workbench {
    /// The problem with the bans.
    fn stage(&self) -> Problem {
        if self.draft().forbidden.is_empty() {
            return Problem::clone(&self.problem);
        }
        let mut model = self.problem.model().clone();
        self.draft()
            .forbidden
            .iter()
            .for_each(|pattern| _ = planward_engine::internal::forbid(&mut model, pattern));
        self.problem.with_model(model)
    }

    /// If every action starts with an object of one declared type, those are the agents.
    fn settings(&self) -> Settings {
        let model = self.problem.model();
        let mut kinds = model
            .actions
            .iter()
            .map(|action| action.variables[..action.arity].first().map(|first| first.kind));
        let kind = kinds
            .next()
            .flatten()
            .filter(|&kind| kind != TypeId::OBJECT && kinds.all(|other| other == Some(kind)));
        Settings { agents: kind.map(|kind| model.types[kind].name.clone()), ..Settings::default() }
    }

    /// Starts a rehearsal, in memory or in a new `file`. A sequence or a schedule must have no flaw, and its planned
    /// requests become the goal; for anything else the agent makes its own plan.
    pub fn rehearse(&self, file: Option<&Path>, budget: &mut Budget) -> Result<Rehearsal, Error> {
        let (flawed, met) =
            if self.is_editable() { self.examine(self.draft(), budget)? } else { Default::default() };
        if !flawed.is_empty() {
            return Err(usage("the plan has flaws; repair it first"));
        }
        let knowledge = match file {
            Some(file) => KnowledgeBase::open(file, Some(&self.stage()))?,
            None => KnowledgeBase::new(&self.stage())?,
        };
        let mut agent = Agent::new(knowledge, self.settings())?;
        agent.plan_within(budget.clone());
        if self.is_editable() && !self.draft().activities.is_empty() {
            let planned = self.requests.wanted().into_iter().filter(|&request| met[request]);
            let conditions: Vec<_> = planned.map(|request| &*self.requests.wish(request).condition).collect();
            // As one goal they must hold together. Each alone would be done with as soon as it held.
            let condition = if let [only] = conditions[..] {
                only.to_owned()
            } else {
                format!("(and {})", conditions.join(" "))
            };
            agent.knowledge().update(&[Update::Goal(Goal {
                name: "goal".to_owned(),
                condition,
                ..Goal::default()
            })])?;
            agent.follow(&self.draft().plan(self.problem.is_temporal()).1)?;
        }
        agent.review()?;
        Ok(Rehearsal(agent))
    }

    /// Goes on with the rehearsal in a file.
    pub fn resume(&self, file: &Path, budget: &mut Budget) -> Result<Rehearsal, Error> {
        if !file.exists() {
            return Err(usage("no rehearsal has been started"));
        }
        let mut agent = Agent::new(KnowledgeBase::open(file, Some(&self.stage()))?, self.settings())?;
        // Only then does it know what its plan depends on.
        agent.plan_within(budget.clone());
        agent.review()?;
        Ok(Rehearsal(agent))
    }
}

impl Rehearsal {
    /// Lets something happen, and the agent answer it.
    pub fn cue(&mut self, cue: Cue, budget: &mut Budget) -> Result<(), Error> {
        let (agent, world) = (&mut self.0, Simulated::default());
        agent.plan_within(budget.clone());
        match cue {
            Cue::Step {} => _ = world.step(agent)?,
            Cue::Fail {} => _ = Simulated { failure_rate: 1.0, ..world }.step(agent)?,
            Cue::Finish {} => {
                for _ in 0..MAX_ROUNDS {
                    if !world.step(agent)? {
                        break;
                    }
                }
            }
            Cue::Tell { fact } => agent.knowledge().update(&[Update::Tell(fact)])?,
            Cue::Request { condition, priority } => {
                agent.knowledge().update(&[Update::Goal(Goal { condition, priority, ..Goal::default() })])?
            }
        }
        agent.review()
    }

    /// How it stands: `clock`, `activities` with their `state`, `events`, open `goals`, `facts`, `numbers`, `summary`,
    /// and whether it is `over`.
    pub fn to_json(&mut self, budget: &mut Budget) -> Result<Value, Error> {
        let agent = &mut self.0;
        let (plan, running, summary, clock) = (agent.plan(), agent.running(), agent.summary(), agent.clock());
        let knowledge = agent.knowledge();
        let (mut activities, mut events, mut starts) = (Vec::new(), Vec::new(), FxHashMap::default());
        let mut show = |action: &str, start: f64, end: f64, state: &str| {
            let lane = Step::parse(action).and_then(|step| step.arguments.into_iter().next());
            activities.push(json!({ "id": activities.len() + 1, "action": action, "start": start, "end": end, "lane": lane, "state": state }));
        };
        for entry in knowledge.entries(Log::History, MAX_EVENTS)? {
            let (time, Ok(event)) = (entry["time"].as_f64().unwrap_or(0.0), Event::deserialize(&entry))
            else {
                continue;
            };
            let text = match &event {
                Event::Dispatched { id, .. } => (starts.insert(*id, time), None).1,
                Event::InFlight { .. } => None,
                Event::Updated { updates } => updates.iter().find_map(|update| match update {
                    Update::Tell(fact) => Some(format!("told {fact}")),
                    Update::Goal(goal) => Some(format!("asked for {}", goal.condition)),
                    _ => None,
                }),
                Event::Finished { id, action } | Event::Failed { id, action } => {
                    let state = if matches!(event, Event::Failed { .. }) { "failed" } else { "done" };
                    show(action, starts.remove(id).unwrap_or(time), time, state);
                    Some(format!("{state} {action}"))
                }
                _ => Some(event.to_string()),
            };
            events.extend(text.map(|text| json!({ "time": time, "kind": entry["event"], "text": text })));
        }
        for attempt in &running {
            show(&attempt.action, attempt.start, attempt.start + attempt.duration.unwrap_or(0.0), "running");
        }
        let steps = knowledge.problem().read_plan(&Source::new("plan", plan.join("\n")), budget)?;
        for (step, turn) in steps.iter().zip(0..) {
            let [start, end] = match &step.timing {
                Some(timing) => [timing.start.clone(), timing.end()].map(|time| number::to_f64(&time)),
                None => [turn, turn + 1].map(|turn| clock + f64::from(turn)),
            };
            show(&step.to_string(), start, end, "planned");
        }
        let numbers =
            knowledge.numbers()?.into_iter().map(|(fluent, value)| (fluent, json!(number::to_f64(&value))));
        let goals = knowledge.goals()?;
        Ok(json!({
            "clock": clock,
            "over": plan.is_empty() && running.is_empty() && goals.iter().all(|goal| goal.blocked.is_some()),
            "activities": activities,
            "events": events,
            "goals": goals,
            "facts": knowledge.facts()?,
            "numbers": serde_json::Map::from_iter(numbers),
            "summary": summary,
        }))
    }
}
