//! `planward serve`

use std::error::Error;
use std::net::IpAddr;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use planward_serve::http::{Settings, serve};

use super::{Launcher, examples, output, seconds};

const TOKEN: &str = "PLANWARD_TOKEN";
/// A year, so that a deadline can be worked out.
const MAX_TIME: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Args)]
#[command(
    after_help = "On any address but loopback, every call must bear a token: that of PLANWARD_TOKEN, or a random one."
)]
pub struct Arguments {
    /// The only folder whose files it opens and saves. Work in progress is kept in `.planward` there
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// The port; with 0, any that is free
    #[arg(long, value_name = "N", default_value_t = 8421)]
    port: u16,
    /// The address to listen on
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    address: IpAddr,
    /// Let a page such as `https://editor.planning.domains` have tasks solved. It gets no files
    #[arg(long, value_name = "ORIGIN", value_parser = origin)]
    allow_origin: Vec<String>,
    /// The most wall time for one job
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "60")]
    time_limit: Duration,
    /// The most memory for one job
    #[arg(long, value_name = "MB", default_value_t = 2048)]
    memory_limit: u64,
    /// The jobs that run at once
    #[arg(long, value_name = "N", default_value = "4")]
    jobs: NonZeroU16,
    /// The jobs that may wait
    #[arg(long, value_name = "N", default_value_t = 64)]
    queue: u16,
}

fn origin(text: &str) -> Result<String, &'static str> {
    let origin = text.trim_end_matches('/');
    let host = origin.strip_prefix("https://").or(origin.strip_prefix("http://"));
    match host {
        Some(host) if !host.is_empty() && !host.contains(['/', '*']) => Ok(origin.to_owned()),
        _ => Err("expected one origin, such as https://editor.planning.domains"),
    }
}

pub fn run(arguments: Arguments, Launcher(mut worker): Launcher) -> Result<(), Box<dyn Error>> {
    worker.push("serve-job".into());
    let settings = Settings {
        address: (arguments.address, arguments.port).into(),
        folder: arguments.folder,
        token: std::env::var(TOKEN).ok().filter(|token| !token.is_empty()),
        origins: arguments.allow_origin,
        time: arguments.time_limit.min(MAX_TIME),
        memory: arguments.memory_limit.saturating_mul(1 << 20),
        jobs: arguments.jobs.get().into(),
        queue: arguments.queue.into(),
        worker,
        examples: examples::ALL,
    };
    serve(settings, |url| {
        output::answer(&format!("{url}\n"), 0);
        output::remark("Open that address in a browser. Ctrl-C stops the server; no edit is lost.");
    })
}
