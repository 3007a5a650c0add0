//! The queue of jobs. Each runs in a process of its own, so that no search can take the server down.

use std::collections::VecDeque;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::get;
use planward_workbench::Draft;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::{Instant, sleep_until, timeout};

use super::refusal::Parameters;
use super::worker::{News, Order, Work};
use super::{Answer, Refusal, Settings, Shared, secret};

/// How long a process may take to stop before it is killed.
const GRACE: Duration = Duration::from_secs(2);
/// The longest that a request waits for news.
const PATIENCE: Duration = Duration::from_secs(20);
/// The answers of so many jobs can still be fetched, if they have at most so many bytes together.
const MAX_KEPT: usize = 1000;
const MAX_KEPT_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Report {
    version: u64,
    is_running: bool,
    progress: Value,
    /// The number of drafts so far, and the last with its review and the version that brought it.
    plans: u64,
    best: Option<(Draft, Value, u64)>,
    bytes: usize,
    pub answer: Option<Result<Value, Refusal>>,
}

pub struct Job {
    pub id: String,
    pub report: watch::Sender<Report>,
    cancel: Notify,
}

pub struct Jobs {
    running: Semaphore,
    /// Running or waiting.
    admitted: Arc<Semaphore>,
    kept: Mutex<VecDeque<Arc<Job>>>,
}

impl Jobs {
    pub fn new(settings: &Settings) -> Self {
        let admitted = Arc::new(Semaphore::new(settings.jobs + settings.queue));
        Self { running: Semaphore::new(settings.jobs), admitted, kept: Mutex::default() }
    }

    fn kept(&self) -> std::sync::MutexGuard<'_, VecDeque<Arc<Job>>> {
        self.kept.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Lets a job be found by its id.
    pub fn keep(&self, job: &Arc<Job>) {
        let (mut kept, mut bytes) = (self.kept(), 0);
        let mut place = 0;
        kept.retain(|job| {
            (place, bytes) = (place + 1, bytes + job.report.borrow().bytes);
            !job.is_done() || place < MAX_KEPT && bytes <= MAX_KEPT_BYTES
        });
        kept.push_front(job.clone());
    }

    pub fn find(&self, id: &str) -> Result<Arc<Job>, Refusal> {
        self.kept()
            .iter()
            .find(|job| job.id == id)
            .cloned()
            .ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "there is no such job any more"))
    }
}

impl Job {
    fn tell(&self, change: impl FnOnce(&mut Report)) {
        self.report.send_modify(|report| {
            report.version += 1;
            change(report)
        });
    }

    pub fn is_done(&self) -> bool {
        self.report.borrow().answer.is_some()
    }

    /// Asks it to stop with what it has.
    pub fn cancel(&self) {
        self.cancel.notify_one();
    }

    async fn execute(&self, server: &Shared, work: Work) -> Result<Value, Refusal> {
        let Settings { time, memory, worker, .. } = &server.settings;
        let _turn = tokio::select! {
            turn = server.jobs.running.acquire() => turn,
            () = self.cancel.notified() => return Err(Refusal::new(StatusCode::GONE, "the job was cancelled before it started")),
        };
        let lost = |why: &dyn std::fmt::Display| {
            Refusal::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                format!("the solver's process gave no answer ({why})"),
            )
        };
        let mut command = tokio::process::Command::new(&worker[0]);
        command.args(&worker[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().map_err(|error| lost(&error))?;
        let (mut input, output) = (child.stdin.take(), child.stdout.take().expect("it is piped"));
        let order = serde_json::to_string(&Order { time: *time, memory: *memory, work })
            .map_err(|error| lost(&error))?
            + "\n";
        let (mut lines, mut deadline) = (BufReader::new(output).lines(), Instant::now() + *time + GRACE);
        // If this fails, the process is gone, and reading says so.
        _ = tokio::time::timeout_at(
            deadline,
            input.as_mut().expect("it is piped").write_all(order.as_bytes()),
        )
        .await;
        self.tell(|report| report.is_running = true);
        loop {
            let line = tokio::select! {
                line = lines.next_line() => line.ok().flatten(),
                () = sleep_until(deadline) => return Err(Refusal::busy("the solver did not stop in time, and was ended")),
                () = self.cancel.notified(), if input.is_some() => {
                    (input, deadline) = (None, deadline.min(Instant::now() + GRACE));
                    continue;
                }
            };
            let bytes = line.as_ref().map_or(0, String::len);
            match line.and_then(|line| serde_json::from_str(&line).ok()) {
                Some(News::Progress(progress)) => self.tell(|report| report.progress = progress),
                Some(News::Plan(draft, review)) => self.tell(|report| {
                    (report.plans, report.best) = (report.plans + 1, Some((draft, review, report.version)))
                }),
                Some(News::Answer(answer)) => {
                    return (self.tell(|report| report.bytes = bytes), Ok(answer)).1;
                }
                Some(News::Refusal(outcome)) => return Err(Refusal::from_outcome(outcome)),
                None => {
                    _ = child.start_kill();
                    return Err(child.wait().await.map_or_else(|error| lost(&error), |status| lost(&status)));
                }
            }
        }
    }
}

/// Queues a job. What `conclude` makes of its result and of its best draft so far becomes its answer.
pub fn start<F: Future<Output = Result<Value, Refusal>> + Send>(
    server: &Shared,
    work: Work,
    conclude: impl FnOnce(Result<Value, Refusal>, Option<Draft>) -> F + Send + 'static,
) -> Result<Arc<Job>, Refusal> {
    let place = server
        .jobs
        .admitted
        .clone()
        .try_acquire_owned()
        .map_err(|_| Refusal::busy("the queue is full; try again shortly"))?;
    let job = Arc::new(Job { id: secret(), report: watch::Sender::default(), cancel: Notify::new() });
    let (server, own) = (server.clone(), job.clone());
    tokio::spawn(async move {
        let (result, mut best) = (own.execute(&server, work).await, None);
        drop(place);
        own.report.send_if_modified(|report| (best = report.best.take(), false).1);
        let answer = conclude(result, best.map(|best| best.0)).await;
        own.tell(|report| report.answer = Some(answer));
    });
    Ok(job)
}

/// The answer of a job, which is cancelled if the client goes away.
pub async fn run(server: &Shared, work: Work) -> Result<Value, Refusal> {
    struct Waiting(Arc<Job>);
    impl Drop for Waiting {
        fn drop(&mut self) {
            self.0.cancel();
        }
    }
    let job = Waiting(start(server, work, async |result, _| result)?);
    let mut news = job.0.report.subscribe();
    let report = news.wait_for(|report| report.answer.is_some()).await;
    report.ok().and_then(|report| report.answer.clone()).expect("the job keeps its report")
}

pub fn routes() -> Router<Shared> {
    let cancel = async |State(server): State<Shared>, Path(id): Path<String>| -> Answer {
        server.jobs.find(&id)?.cancel();
        Ok(json!({}).into())
    };
    Router::new().route("/api/jobs/{id}", get(follow).delete(cancel))
}

#[derive(Deserialize)]
struct Seen {
    after: Option<u64>,
}

/// How a job stands, once that is other than the version that the client has seen.
async fn follow(
    State(server): State<Shared>,
    Path(id): Path<String>,
    Parameters(Seen { after }): Parameters<Seen>,
) -> Answer {
    let job = server.jobs.find(&id)?;
    let mut news = job.report.subscribe();
    _ = timeout(PATIENCE, news.wait_for(|report| Some(report.version) > after || report.answer.is_some()))
        .await;
    let report = job.report.borrow();
    let mut object = json!({ "version": report.version, "progress": report.progress, "plans": report.plans });
    object["state"] = json!(match &report.answer {
        Some(Ok(answer)) => (object["answer"] = answer.clone(), "done").1,
        Some(Err(refusal)) => (object["refusal"] = refusal.1.clone(), "failed").1,
        None if report.is_running => "running",
        None => "queued",
    });
    if let Some((_, review, _)) = report.best.as_ref().filter(|best| Some(best.2) > after) {
        object["review"] = review.clone();
    }
    Ok(object.into())
}
