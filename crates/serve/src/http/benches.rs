//! The API of the benches. Each call is one of a [`Workbench`](planward_workbench::Workbench).

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use planward_engine::{Budget, Limits};
use planward_workbench::{Document, Edit};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::bench::{self, Bench, File};
use super::folder::storage;
use super::refusal::Parameters;
use super::worker::{Task, Work};
use super::{Answer, Body, Refusal, Shared, jobs};

const MAX_BENCHES: usize = 200;
/// The longest that the server itself works on one request.
const TIME: Duration = Duration::from_secs(10);

/// Those that have been asked for. Each is read when it is first needed.
#[derive(Default)]
pub struct Benches(std::sync::Mutex<HashMap<String, Arc<Mutex<Option<Bench>>>>>);

type Reply = Result<Response, Refusal>;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/api/benches", get(list).post(create))
        .route("/api/benches/{name}", get(describe).delete(remove))
        .route("/api/benches/{name}/files", put(retype))
        .route("/api/benches/{name}/save", post(save))
        .route("/api/benches/{name}/edits", post(edit))
        .route("/api/benches/{name}/jobs", post(start))
        .route("/api/benches/{name}/{question}", get(ask))
}

/// Runs work that takes a while on another thread, within the server's limits.
async fn aside<T: Send + 'static>(
    server: &Shared,
    work: impl FnOnce(&Shared, &mut Budget) -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let (server, limits) = (
        server.clone(),
        Limits { time: Some(TIME), memory: Some(server.settings.memory), ..Limits::default() },
    );
    let failed =
        |_| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "planward has failed; please report this");
    tokio::task::spawn_blocking(move || work(&server, &mut Budget::new(limits))).await.map_err(failed)?
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
}

fn slot(server: &Shared, name: &str) -> Result<Arc<Mutex<Option<Bench>>>, Refusal> {
    if !is_name(name) || !server.folder.benches().join(name).join(bench::FILE).exists() {
        return Err(Refusal::new(StatusCode::NOT_FOUND, format!("there is no bench `{name}`")));
    }
    Ok(server
        .benches
        .0
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
        .entry(name.to_owned())
        .or_default()
        .clone())
}

async fn with<T: Send + 'static>(
    server: &Shared,
    name: String,
    work: impl FnOnce(&mut Bench, &Shared, &mut Budget) -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let mut slot = slot(server, &name)?.lock_owned().await;
    aside(server, move |server, budget| match &mut *slot {
        Some(bench) => work(bench, server, budget),
        None => work(slot.insert(Bench::open(server.folder.benches().join(name), budget)?), server, budget),
    })
    .await
}

/// Large answers skip the detour through a `Value`.
fn reply(answer: &impl Serialize) -> Response {
    (
        [(header::CONTENT_TYPE, "application/json")],
        serde_json::to_vec(answer).expect("it has only strings as keys"),
    )
        .into_response()
}

/// The benches, the one that was last changed first.
fn names(server: &Shared) -> Vec<String> {
    let dated = |entry: std::fs::DirEntry| {
        Some((
            entry.path().join(bench::FILE).metadata().ok()?.modified().ok()?,
            entry.file_name().into_string().ok().filter(|name| is_name(name))?,
        ))
    };
    let mut names: Vec<_> =
        server.folder.benches().read_dir().into_iter().flatten().flatten().filter_map(dated).collect();
    names.sort();
    names.into_iter().rev().map(|(_, name)| name).collect()
}

async fn list(State(server): State<Shared>) -> Answer {
    aside(&server, |server, _| {
        let examples: Vec<_> = server.settings.examples.iter().map(|example| example.0).collect();
        Ok(Json(json!({ "benches": names(server), "examples": examples, "files": server.folder.list() })))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Opening {
    example: Option<String>,
    paths: Option<Vec<String>>,
    files: Option<Vec<File>>,
    workbench: Option<Value>,
}

async fn create(State(server): State<Shared>, Body(opening): Body<Opening>) -> Answer {
    aside(&server, move |server, budget| {
        let (title, on_disk) = (opening.example.clone(), opening.paths.is_some());
        let files: Vec<_> = match (opening.example, opening.paths, opening.files) {
            (Some(name), None, None) => {
                let example = server.settings.examples.iter().find(|example| example.0 == name);
                let files = example
                    .ok_or_else(|| {
                        Refusal::new(StatusCode::NOT_FOUND, format!("there is no example `{name}`"))
                    })?
                    .1;
                files
                    .iter()
                    .map(|&(name, text)| File { name: name.to_owned(), text: text.to_owned() })
                    .collect()
            }
            (None, Some(paths), None) if paths.len() <= 2 => paths
                .into_iter()
                .map(|name| Ok(File { text: server.folder.read(&name)?, name }))
                .collect::<Result<_, Refusal>>()?,
            (None, None, Some(files)) => files,
            _ => return Err(Refusal::bad("give an `example`, or one or two `paths`, or `files`")),
        };
        if names(server).len() >= MAX_BENCHES {
            return Err(Refusal::new(
                StatusCode::CONFLICT,
                format!("there can be at most {MAX_BENCHES} benches; remove one first"),
            ));
        }
        let document = opening.workbench.map(Document::from_json).transpose()?.unwrap_or_default();
        let title = title
            .or(files
                .last()
                .map(|file| file.name.rsplit_once('.').map_or(&*file.name, |name| name.0).to_owned()))
            .unwrap_or_default();
        let words: Vec<_> = title
            .split(|letter: char| !letter.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let stem: String = if words.is_empty() {
            "model".to_owned()
        } else {
            words.join("-").to_ascii_lowercase().chars().take(60).collect()
        };
        std::fs::create_dir_all(server.folder.benches()).map_err(storage)?;
        for name in (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}-{number}") }) {
            let folder = server.folder.benches().join(&name);
            match std::fs::create_dir(&folder) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => continue,
                made => made.map_err(storage)?,
            }
            let bench = Bench::create(folder.clone(), files, on_disk, document, budget)
                .inspect_err(|_| _ = std::fs::remove_dir_all(&folder))?;
            *slot(server, &name)?.blocking_lock() = Some(bench);
            return Ok(Json(json!({ "name": name })));
        }
        unreachable!("the names never run out")
    })
    .await
}

async fn describe(State(server): State<Shared>, Path(name): Path<String>) -> Answer {
    with(&server, name, |bench, _, budget| {
        let mut object = bench.describe_model(budget);
        object["files"] = json!(bench.texts.files);
        object["job"] = json!(bench.job.as_ref().filter(|job| !job.0.is_done()).map(|job| &job.1));
        Ok(Json(object))
    })
    .await
}

async fn remove(State(server): State<Shared>, Path(name): Path<String>) -> Answer {
    let (mut slot, folder) = (slot(&server, &name)?.lock_owned().await, server.folder.benches().join(name));
    slot.take().and_then(|bench| bench.job).iter().for_each(|job| job.0.cancel());
    bench::lock(&folder).map(drop)?;
    std::fs::remove_dir_all(folder).map_err(storage)?;
    Ok(json!({}).into())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Typed {
    revision: u64,
    files: Vec<File>,
}

async fn retype(State(server): State<Shared>, Path(name): Path<String>, Body(typed): Body<Typed>) -> Answer {
    with(&server, name, move |bench, _, budget| {
        bench.retype(typed.revision, typed.files, budget).map(|()| Json(bench.describe_model(budget)))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Saving {
    path: String,
    file: Option<usize>,
}

async fn save(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Body(Saving { path, file }): Body<Saving>,
) -> Answer {
    with(&server, name, move |bench, server, budget| {
        bench.save(&server.folder, file, path, budget).map(|()| Json(bench.describe_model(budget)))
    })
    .await
}

async fn edit(State(server): State<Shared>, Path(name): Path<String>, Body(edit): Body<Edit>) -> Reply {
    with(&server, name, |bench, _, budget| {
        bench.edit(edit, budget)?;
        Ok(reply(&bench.workbench()?.review(budget)?))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct About {
    time: Option<f64>,
    id: Option<u64>,
}

async fn ask(
    State(server): State<Shared>,
    Path((name, question)): Path<(String, String)>,
    Parameters(about): Parameters<About>,
) -> Reply {
    if question == "archive" {
        return with(&server, name, |bench, _, _| {
            Ok(reply(&json!({ "files": bench.texts.files, "workbench": bench.document() })))
        })
        .await;
    }
    // The bench is free meanwhile, so that an edit does not wait for a question.
    let workbench = with(&server, name, |bench, _, _| bench.workbench().cloned()).await?;
    aside(&server, move |_, budget| {
        Ok(match (&*question, about) {
            ("review", _) => reply(&workbench.review(budget)?),
            ("links", _) => reply(&workbench.links(budget)?),
            ("export", _) => reply(&workbench.export(budget)?),
            ("state", About { time: Some(time), .. }) => reply(&workbench.state_at(time, budget)?),
            ("freedom", About { id: Some(id), .. }) => reply(&workbench.freedom(id, budget)?),
            ("picture", _) if workbench.problem().is_uncertain() => {
                reply(&json!({ "svg": workbench.review(budget)?.structure.and_then(|structure| structure.picture) }))
            }
            ("picture", _) => reply(&json!({ "svg": workbench.timeline(budget)?.to_svg() })),
            ("state" | "freedom", _) => {
                return Err(Refusal::bad("`state` needs a `time`, and `freedom` an `id`"));
            }
            _ => return Err(Refusal::new(StatusCode::NOT_FOUND, format!("a bench has no `{question}`"))),
        })
    })
    .await
}

async fn start(State(server): State<Shared>, Path(name): Path<String>, Body(task): Body<Task>) -> Answer {
    with(&server, name.clone(), move |bench, server, _| {
        bench.workbench()?;
        if bench.job.as_ref().is_some_and(|job| !job.0.is_done()) {
            return Err(Refusal::new(StatusCode::CONFLICT, "the bench has a job already; wait for it or cancel it"));
        }
        let (label, changes, own) = (json!(task)["task"].as_str().unwrap_or_default().to_owned(), bench.changes, server.clone());
        let (is_adopted, about) = (matches!(task, Task::Solve { .. } | Task::Repair {}), json!({ "task": label }));
        let work = Work::Bench { files: bench.texts.files.clone(), document: Box::new(bench.document().clone()), rehearsal: bench.rehearsal(), task };
        let job = jobs::start(server, work, async move |result: Result<Value, Refusal>, best| {
            if !is_adopted {
                return result;
            }
            // A process that was killed may have reported a plan before.
            let (mut answer, draft) = match (result, best) {
                (Err(refusal), None) => return Err(refusal),
                (Err(refusal), best) => (json!({ "status": "unknown", "reason": refusal.message(), "given_up": [], "diagnostics": [] }), best),
                (Ok(mut answer), _) => {
                    let draft = serde_json::from_value(answer["draft"].take()).unwrap_or(None);
                    (answer, draft)
                }
            };
            answer["adopted"] = json!(draft.is_some());
            if let Some(draft) = draft
                && let Some(snapshot) = with(&own, name, move |bench, _, budget| bench.adopt(draft, &label, changes, budget)).await?
            {
                (answer["adopted"], answer["snapshot"]) = (json!(false), json!(snapshot));
            }
            Ok(answer)
        })?;
        server.jobs.keep(&job);
        let about = json!({ "id": job.id, "task": about["task"] });
        bench.job = Some((job, about.clone()));
        Ok(Json(about))
    })
    .await
}
