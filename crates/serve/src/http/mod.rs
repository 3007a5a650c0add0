//! The workbench's page, its API, and the protocol of planning.domains.

mod bench;
mod benches;
mod editors;
mod folder;
mod guard;
mod jobs;
mod page;
mod refusal;
mod worker;

use std::error::Error;
use std::ffi::OsString;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::routing::post;
use serde_json::{Map, Value};

use refusal::{Answer, Body, Refusal};
pub use worker::work;

/// Checks of edits run on so many threads. Searches run in processes of their own.
const THREADS: usize = 8;

/// A name, and the names and texts of its files.
pub type Example = (&'static str, &'static [(&'static str, &'static str)]);

/// How the server runs.
pub struct Settings {
    /// Where it listens.
    pub address: SocketAddr,
    /// The only folder whose files it reads and writes.
    pub folder: PathBuf,
    /// What every call must bear. On any address but loopback there is always one: by default a random one.
    pub token: Option<String>,
    /// The origins of other web pages that may have tasks solved.
    pub origins: Vec<String>,
    /// The most time for one job.
    pub time: Duration,
    /// The most bytes for one job, and for the server itself.
    pub memory: u64,
    /// The jobs that run at once.
    pub jobs: usize,
    /// The jobs that may wait.
    pub queue: usize,
    /// The program and the arguments that run [`work`].
    pub worker: Vec<OsString>,
    /// The bundled examples.
    pub examples: &'static [Example],
}

struct Server {
    settings: Settings,
    folder: folder::Folder,
    benches: benches::Benches,
    jobs: jobs::Jobs,
    calls: tokio::sync::Semaphore,
}

type Shared = Arc<Server>;

/// A name that cannot be guessed.
fn secret() -> String {
    let part = || getrandom::u64().expect("the system has random numbers");
    format!("{:016x}{:016x}", part(), part())
}

/// Serves until the process ends. `on_ready` gets the address of the page.
pub fn serve(mut settings: Settings, on_ready: impl FnOnce(&str)) -> Result<(), Box<dyn Error>> {
    let folder = folder::Folder::new(&settings.folder)
        .map_err(|error| format!("cannot use `{}`: {error}", settings.folder.display()))?;
    let listener = TcpListener::bind(settings.address)
        .map_err(|error| format!("cannot listen on {}: {error}", settings.address))?;
    listener.set_nonblocking(true)?;
    if !settings.address.ip().is_loopback() {
        settings.token.get_or_insert_with(secret);
    }
    let token = settings.token.as_ref().map(|token| {
        format!("#token={}", percent_encoding::utf8_percent_encode(token, percent_encoding::NON_ALPHANUMERIC))
    });
    let url = format!("http://{}/{}", listener.local_addr()?, token.unwrap_or_default());
    let (jobs, calls) = (jobs::Jobs::new(&settings), tokio::sync::Semaphore::new(guard::MAX_CALLS));
    let server = Arc::new(Server { settings, folder, benches: Default::default(), jobs, calls });
    let router = Router::new()
        .route("/api/{tool}", post(tool))
        .merge(benches::routes())
        .merge(jobs::routes())
        .merge(editors::routes())
        .merge(page::routes())
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "there is nothing at this path"))
        .layer(DefaultBodyLimit::disable())
        .layer(axum::middleware::from_fn_with_state(server.clone(), guard::guard))
        .with_state(server);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_stack_size(crate::STACK)
        .max_blocking_threads(THREADS)
        .build()?;
    runtime.block_on(async {
        let listener =
            axum::serve::ListenerExt::tap_io(tokio::net::TcpListener::from_std(listener)?, |stream| {
                _ = stream.set_nodelay(true)
            });
        on_ready(&url);
        Ok(axum::serve(listener, router).await?)
    })
}

/// The tools that a language model has, for any program.
async fn tool(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Body(arguments): Body<Map<String, Value>>,
) -> Answer {
    if !crate::tools::list().any(|tool| tool.0 == name) {
        return Err(Refusal::new(StatusCode::NOT_FOUND, format!("there is no tool `{name}`")));
    }
    Ok(jobs::run(&server, worker::Work::Tool { name, arguments }).await?.into())
}
