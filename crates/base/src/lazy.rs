//! A value whose construction may be stopped, and that threads share.

use std::sync::{Mutex, OnceLock, PoisonError};

use crate::Stop;

/// Built by the first thread that asks for it, while the others wait.
pub struct Lazy<T> {
    value: OnceLock<T>,
    building: Mutex<()>,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self { value: OnceLock::new(), building: Mutex::new(()) }
    }
}

impl<T> Lazy<T> {
    /// The value, which `build` makes if there is none yet.
    pub fn get(&self, build: impl FnOnce() -> Result<T, Stop>) -> Result<&T, Stop> {
        let _building = self.building.lock().unwrap_or_else(PoisonError::into_inner);
        match self.value.get() {
            Some(value) => Ok(value),
            None => build().map(|value| self.value.get_or_init(|| value)),
        }
    }

    /// The value, if it has been built.
    pub fn built(&self) -> Option<&T> {
        self.value.get()
    }
}
