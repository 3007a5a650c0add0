//! Runs work on a thread of its own, while the calling thread waits without the GIL.
//!
//! The caller wakes to look for signals and to run callbacks, so they run on the user's thread and an exception in one
//! stops the work. A panic ends only the worker. Memory is freed after the answer is given.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use planward::{Budget, Cancel, Limits};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use serde_json::Value;

use crate::to_python;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);
/// Formulas are walked by recursion, and a Python thread's stack may be small.
const STACK: usize = 16 << 20;

enum Message<T> {
    News(&'static str, Value),
    Done(PyResult<T>),
}

/// The worker's line to the caller.
pub struct Line<T>(Sender<Message<T>>);

impl<T> Clone for Line<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Line<T> {
    /// Has the caller's listener called.
    pub fn tell(&self, kind: &'static str, news: Value) {
        self.0.send(Message::News(kind, news)).ok();
    }

    /// Answers the caller, unless it has an answer.
    pub fn finish(&self, answer: PyResult<T>) {
        self.0.send(Message::Done(answer)).ok();
    }
}

struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// The first answer of `work`. `listener` gets the kind and the content of each piece of news, and may return true
/// to stop the work early.
pub fn run<T: Send + 'static>(
    py: Python,
    limits: Limits,
    listener: Option<&Bound<PyAny>>,
    work: impl FnOnce(&mut Budget, &Line<T>) -> Result<T, planward::Error> + Send + 'static,
) -> PyResult<T> {
    let (guard, (sender, mut receiver)) = (CancelOnDrop(limits.cancel.clone()), mpsc::channel());
    let (line, mut budget) = (Line(sender), Budget::new(limits));
    if listener.is_some() {
        let line = line.clone();
        budget = budget
            .observe(move |progress| line.tell("progress", planward::internal::progress_json(progress)));
    }
    // The worker must not need the GIL: the interpreter may be gone when it ends.
    let (failure, failed) = mpsc::channel();
    std::thread::Builder::new().stack_size(STACK).spawn(move || match work(&mut budget, &line) {
        Ok(answer) => line.finish(Ok(answer)),
        Err(error) => drop(failure.send(error)),
    })?;
    loop {
        let (message, back) = py.detach(move || (receiver.recv_timeout(SIGNAL_INTERVAL), receiver));
        receiver = back;
        py.check_signals()?;
        match (message, listener) {
            (Ok(Message::Done(answer)), _) => return answer,
            (Ok(Message::News(kind, news)), Some(listener))
                if listener.call1((kind, to_python(py, &news)?))?.is_truthy()? =>
            {
                guard.0.cancel()
            }
            (Err(RecvTimeoutError::Disconnected), _) => {
                return Err(failed.try_recv().map_or_else(
                    |_| PyRuntimeError::new_err("planward has failed; please report this"),
                    crate::raise,
                ));
            }
            _ => {}
        }
    }
}

/// Runs `work` on the calling thread without the GIL, for data that cannot move. A signal still stops it.
pub fn run_here<T: Send>(
    py: Python,
    limits: Limits,
    work: impl FnOnce(&mut Budget) -> Result<T, planward::Error> + Send,
) -> PyResult<T> {
    let (cancel, (sender, signals)) = (limits.cancel.clone(), mpsc::channel());
    let mut budget = Budget::new(limits).observe(move |_| {
        if let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) {
            cancel.cancel();
            sender.send(error).ok();
        }
    });
    let result = py.detach(|| work(&mut budget));
    signals.try_recv().map_or_else(|_| result.map_err(crate::raise), Err)
}
