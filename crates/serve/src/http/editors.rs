//! The protocols of planning.domains, for its web editor and for VS Code: packages, and the older `/solve`.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use planward_engine::internal::escaped;
use serde::Deserialize;
use serde_json::{Value, json};

use super::worker::Work;
use super::{Answer, Body, Refusal, Shared, jobs};

/// Each package's name, whether it is optimal, and what it does.
const PACKAGES: [(&str, bool, &str); 2] = [
    ("planward", false, "Finds a validated plan or schedule quickly."),
    ("planward-optimal", true, "Finds a plan that is proved cheapest."),
];

/// Editors send keys of their own with it.
#[derive(Deserialize)]
struct Texts {
    domain: String,
    problem: String,
}

pub fn routes() -> Router<Shared> {
    let list = async || Json(Value::from_iter(PACKAGES.map(|package| (package.0, manifest(package)))));
    let describe = async |Path(name): Path<String>| -> Answer { Ok(manifest(package(&name)?).into()) };
    let check = async |State(server): State<Shared>, Path(id): Path<String>| report(&server, &id, false);
    let adapt = async |State(server): State<Shared>, Path(id): Path<String>, Body(body): Body<Value>| {
        match body["adaptor"].as_str() {
            None => report(&server, &id, false),
            Some("planning_editor_adaptor") => report(&server, &id, true),
            Some(other) => Err(Refusal::bad(format!("there is no adaptor `{other}`"))),
        }
    };
    Router::new()
        .route("/package", get(list))
        .route("/package/{name}/solve", get(describe).post(submit))
        .route("/check/{id}", get(check).post(adapt))
        .route("/solve", post(solve))
}

fn package(name: &str) -> Result<(&'static str, bool, &'static str), Refusal> {
    let missing = || Refusal::new(StatusCode::NOT_FOUND, format!("there is no package `{name}`"));
    PACKAGES.into_iter().find(|package| package.0 == name).ok_or_else(missing)
}

fn manifest((name, _, description): (&str, bool, &str)) -> Value {
    let arguments = ["domain", "problem"]
        .map(|name| json!({ "name": name, "type": "file", "description": format!("The {name}") }));
    let solve = json!({ "args": arguments, "call": "planward solve {domain} {problem}", "return": { "type": "generic", "files": "plan" } });
    json!({ "name": name, "package_name": name, "description": description, "endpoint": { "services": { "solve": solve } } })
}

async fn submit(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Body(Texts { domain, problem }): Body<Texts>,
) -> Answer {
    let job = jobs::start(
        &server,
        Work::Editor { domain, problem, optimal: package(&name)?.1 },
        async |result, _| result,
    )?;
    server.jobs.keep(&job);
    Ok(json!({ "result": format!("/check/{}", job.id) }).into())
}

fn report(server: &Shared, id: &str, is_for_page: bool) -> Answer {
    let found = match &server.jobs.find(id)?.report.borrow().answer {
        None => return Ok(json!({ "status": "PENDING" }).into()),
        Some(Ok(found)) => found.clone(),
        Some(Err(refusal)) => json!({ "log": refusal.message() }),
    };
    // The web editor puts these texts into its page as they are.
    let (log, markup) = (&found["log"], |text: &Value| escaped(text.as_str().unwrap_or_default()));
    Ok(Json(match (found["steps"].as_array(), is_for_page) {
        (Some(_), false) => {
            json!({ "status": "ok", "result": { "stdout": log, "stderr": "", "output": { "plan": found["file"] }, "output_type": "generic" } })
        }
        (None, false) => {
            json!({ "status": "ok", "result": { "stdout": "", "stderr": log, "output": {}, "output_type": "generic" } })
        }
        (Some(steps), true) => {
            let line = |step: &Value| {
                step["time"].as_f64().map(|time| format!("{time}: ")).unwrap_or_default()
                    + &markup(&step["name"])
            };
            let result = json!({ "output": markup(log), "parse_status": "ok", "type": "simple", "length": steps.len(), "plan": Value::from_iter(steps.iter().map(line)) });
            json!({ "status": "ok", "plans": [{ "status": "ok", "cost": found["cost"], "result": result }] })
        }
        (None, true) => {
            json!({ "status": "error", "result": { "output": "", "parse_status": "err", "error": markup(log) } })
        }
    }))
}

async fn solve(State(server): State<Shared>, Body(Texts { domain, problem }): Body<Texts>) -> Answer {
    let found = jobs::run(&server, Work::Editor { domain, problem, optimal: false }).await?;
    Ok(Json(match found["steps"].as_array() {
        Some(steps) => {
            json!({ "status": "ok", "result": { "output": found["log"], "parse_status": "ok", "length": steps.len(), "plan": steps } })
        }
        None => {
            json!({ "status": "error", "result": { "output": "", "parse_status": "err", "error": found["log"] } })
        }
    }))
}
