//! Ends the process if a run overstays its limit.
//!
//! Work stops itself by polling its budget. A few things cannot poll: waiting for a pipe, or handing gigabytes
//! back to the system.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use crate::{Cancel, Limits, Reason};
use signal_hook::consts::{SIGINT, SIGTERM};

const INTERVAL: Duration = Duration::from_millis(20);
const GRACE: Duration = Duration::from_millis(60);

/// A switch that Ctrl-C and a request to terminate flip.
pub fn signals() -> Cancel {
    let flag = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // Without a handler the signal still ends the process.
        signal_hook::flag::register(signal, flag.clone()).ok();
    }
    flag.into()
}

/// Calls `overrun` shortly after the time limit or the switch of `limits`, if the process is still there.
pub fn watch(limits: Limits, overrun: impl FnOnce(Reason, Duration) + Send + 'static) {
    let start = Instant::now();
    let watch = move || {
        while !limits.cancel.is_cancelled() && limits.time.is_none_or(|limit| start.elapsed() < limit) {
            std::thread::sleep(INTERVAL);
        }
        std::thread::sleep(GRACE);
        overrun(
            if limits.cancel.is_cancelled() { Reason::Interrupted } else { Reason::TimeLimit },
            start.elapsed(),
        );
    };
    std::thread::Builder::new().spawn(watch).ok();
}
