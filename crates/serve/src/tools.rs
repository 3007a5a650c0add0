//! The tools that a language model may call. They take texts, never paths, and answer briefly.

use std::time::Duration;

use planward_engine::{
    Budget, Diagnostic, Error, Limits, Options, Outcome, Problem, Request, Source, Status, Step, Trials,
    Validation, number,
};
use serde_json::{Map, Value, json};

/// Errors after the first few are mostly their consequences.
const MAX_DIAGNOSTICS: usize = 10;
const MAX_APPLICABLE: usize = 50;
const DEFAULT_TIME: Duration = Duration::from_secs(30);

/// Each tool's name, its arguments (those before the `|` are required) and what it does.
const TOOLS: [(&str, &str, &str); 6] = [
    (
        "check",
        "domain | problem",
        "Lists the mistakes in a PDDL domain and problem, each with its line and a hint.",
    ),
    (
        "solve",
        "domain problem | optimal time_limit",
        "Finds a validated plan or policy, or proves that none exists and says why.",
    ),
    (
        "validate",
        "domain problem plan | time_limit",
        "Checks a plan. If it fails, names the step and the unmet condition.",
    ),
    (
        "explain",
        "domain problem | plan time_limit",
        "Says why a task has no plan and what would give one or, given a plan, why each step is there.",
    ),
    (
        "simulate",
        "domain problem | plan runs time_limit",
        "Applies the steps of a plan, which may be partial, and shows each change and what can be done next. Under uncertainty, runs a policy many times.",
    ),
    (
        "describe",
        "domain problem |",
        "Reads the task back in plain words. Show them to the user, to confirm that the model says what was asked.",
    ),
];

fn schema(argument: &str) -> Value {
    let (kind, description) = match argument {
        "domain" => ("string", "The text of the domain, in PDDL, PPDDL or HDDL."),
        "problem" => ("string", "The text of the problem."),
        "plan" => ("string", "One `(action object ...)` a line, or any solution as `solve` gave it."),
        "optimal" => ("boolean", "Accept only a plan that is proved cheapest."),
        "runs" => ("integer", "Under uncertainty, the number of runs. By default 1000."),
        _ => ("number", "Seconds. By default 30."),
    };
    json!({ "type": kind, "description": description })
}

/// Each tool's name, description and schema.
pub fn list() -> impl Iterator<Item = (&'static str, &'static str, Map<String, Value>)> {
    TOOLS.into_iter().map(|(name, arguments, description)| {
        let properties: Map<_, _> = arguments
            .split(' ')
            .filter(|&name| name != "|")
            .map(|name| (name.to_owned(), schema(name)))
            .collect();
        let required: Vec<_> = arguments.split(' ').take_while(|&name| name != "|").collect();
        let schema =
            [("type", json!("object")), ("properties", json!(properties)), ("required", json!(required))];
        (name, description, schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    })
}

fn usage(message: String) -> Error {
    Error::new(Status::UsageError, "usage", message)
}

/// The tool's answer, as an error if it could not do its work. No call gets more than the `limits`.
pub fn call(tool: &str, mut arguments: Map<String, Value>, limits: Limits) -> Result<Value, Value> {
    let mut sources = Vec::new();
    let work = || {
        let (_, _, schema) = list()
            .find(|(name, ..)| *name == tool)
            .ok_or_else(|| usage(format!("there is no tool `{tool}`")))?;
        arguments.retain(|_, value| !value.is_null());
        if let Some(key) = arguments.keys().find(|key| schema["properties"].get(key).is_none()) {
            return Err(usage(format!("`{tool}` has no argument `{key}`")));
        }
        for name in ["domain", "problem", "plan"] {
            match arguments.remove(name) {
                Some(Value::String(text)) => sources.push(Source::new(name, text)),
                None if !schema["required"]
                    .as_array()
                    .is_some_and(|required| required.contains(&json!(name))) => {}
                _ => {
                    return Err(usage(format!(
                        "`{tool}` needs the text of the {name} as the string `{name}`"
                    )));
                }
            }
        }
        let runs = arguments
            .remove("runs")
            .map_or(Some(Trials::default().runs), |runs| Some(runs.as_u64()? as usize));
        let trials = Trials {
            runs: runs.ok_or_else(|| usage("`runs` must be a whole number".to_owned()))?,
            ..Trials::default()
        };
        let request = Request::from_json(arguments)?;
        let time = request.limits()?.time.unwrap_or(DEFAULT_TIME).min(limits.time.unwrap_or(Duration::MAX));
        let budget = &mut Budget::new(Limits { time: Some(time), ..limits });
        let plan = sources.iter().find(|source| source.name() == "plan");
        let model = sources
            .iter()
            .filter(|source| source.name() != "plan")
            .map(|source| Source::new(source.name(), source.text()))
            .collect();
        if tool == "check" {
            let (status, diagnostics) = match Problem::check(model, budget) {
                Ok(warnings) => ("valid", warnings),
                Err(error) if error.diagnostics.is_empty() => return Err(error),
                Err(error) => (error.status.name(), error.diagnostics),
            };
            return Ok(json!({ "status": status, "diagnostics": diagnostics }));
        }
        let problem = Problem::read(model, budget)?;
        match (tool, plan) {
            ("solve", _) => solve(&problem, &request.options()?, budget),
            ("describe", _) => Ok(json!({ "status": "valid", "description": problem.describe() })),
            ("simulate", _) => simulate(&problem, plan, trials, budget),
            (_, None) => Ok(problem.explain(1.0, budget)?.to_json()),
            (_, Some(plan)) => match problem.validate_within(plan, budget)? {
                Validation::Valid { .. } if tool == "explain" => {
                    let explanation = problem.explain_plan(&problem.read_plan(plan, budget)?, budget)?;
                    Ok(json!({ "status": "valid", "explanation": explanation.to_string() }))
                }
                validation => Ok(validation.to_json()),
            },
        }
    };
    let answer = work();
    answer
        .map(|answer| brief(answer, &sources))
        .map_err(|error| brief(Outcome::from(error).to_json(), &sources))
}

fn solve(problem: &Problem, options: &Options, budget: &mut Budget) -> Result<Value, Error> {
    let mut outcome = problem.solve_within(options, budget, &mut |_| {});
    match outcome.status {
        Status::Unsolvable => outcome.diagnostics.extend(problem.explain_briefly(budget)),
        Status::Solved | Status::Unknown(_) => {}
        _ => return outcome.into_solution().map(|_| Value::Null),
    }
    let mut answer = outcome.to_json();
    // What `validate` and `simulate` take back, where the list of steps is not all of it.
    let hierarchical =
        outcome.solution.iter().filter(|solution| solution.decomposition.is_some()).map(ToString::to_string);
    if let (Some(file), Some(object)) = (
        hierarchical.chain(outcome.policy.iter().map(|found| found.to_file())).next(),
        answer.as_object_mut(),
    ) {
        object.retain(|key, _| !["decomposition", "policy"].contains(&key.as_str()));
        object.insert("solution".to_owned(), json!(file));
    }
    Ok(answer)
}

fn simulate(
    problem: &Problem,
    plan: Option<&Source>,
    trials: Trials,
    budget: &mut Budget,
) -> Result<Value, Error> {
    if problem.is_uncertain() {
        let policy = match plan {
            Some(plan) => problem.read_policy(plan, budget)?,
            None => budget
                .leaving(0.3, |budget| problem.solve_within(&Options::default(), budget, &mut |_| {}))
                .into_policy()?,
        };
        return Ok(
            json!({ "status": "simulated", "simulation": problem.simulate(Some(&policy), trials, budget)? }),
        );
    }
    let steps = plan.map(|plan| problem.read_plan(plan, budget)).transpose()?.unwrap_or_default();
    if problem.is_temporal() {
        return Ok(json!({ "status": "simulated", "timeline": problem.timeline(&steps, None, budget)? }));
    }
    let simulator = problem.simulator(budget)?;
    let (mut state, mut trace, mut failure) =
        (simulator.initial_state(), Vec::new(), Vec::<Diagnostic>::new());
    for step in steps.iter().map(Step::to_string) {
        budget.poll()?;
        let next = match simulator.apply(&state, &step) {
            Ok(next) => next,
            Err(error) => {
                failure = error.diagnostics;
                break;
            }
        };
        let ((added, values), (deleted, _)) =
            (problem.surplus(&next, &state), problem.surplus(&state, &next));
        let values: Map<_, _> =
            values.into_iter().map(|(fluent, value)| (fluent, json!(number::format(&value)))).collect();
        trace.push(json!({ "step": step, "added": added, "deleted": deleted, "values": values }));
        state = next;
    }
    let applicable = simulator.applicable(&state)?;
    Ok(json!({
        "status": if failure.is_empty() { "simulated" } else { "invalid" },
        "step": (!failure.is_empty()).then_some(trace.len() + 1),
        "trace": trace,
        "goal_reached": simulator.is_goal(&state)?,
        "state": problem.atoms(&state, false),
        "applicable": Value::from_iter(applicable.iter().take(MAX_APPLICABLE).map(Step::to_string)),
        "more_applicable": (applicable.len() > MAX_APPLICABLE).then(|| applicable.len() - MAX_APPLICABLE),
        "diagnostics": failure,
    }))
}

/// Drops what does not help a repair, and quotes the line of each diagnostic: models count lines badly.
fn brief(mut answer: Value, sources: &[Source]) -> Value {
    if let Some(diagnostics) = answer["diagnostics"].as_array_mut() {
        diagnostics.sort_by_key(|diagnostic| diagnostic["severity"] == "warning");
        let hidden = diagnostics.split_off(MAX_DIAGNOSTICS.min(diagnostics.len())).len();
        for diagnostic in diagnostics {
            let source = sources.iter().find(|source| diagnostic["file"] == source.name());
            let place = |key: &str| diagnostic[key].as_u64().map(|number| number as usize - 1);
            if let Some(line) = source.and_then(|source| source.text().lines().nth(place("line")?)) {
                let near: String =
                    line.chars().skip(place("column").unwrap_or(0).saturating_sub(80)).take(160).collect();
                diagnostic["source"] = json!(near.trim());
            }
        }
        answer["more_diagnostics"] = json!((hidden > 0).then_some(hidden));
    }
    if let Some(object) = answer.as_object_mut() {
        object.retain(|key, value| {
            key != "statistics" && !value.is_null() && (key == "plan" || *value != json!([]))
        });
    }
    answer
}
