//! Time, memory and cancellation, for everything that can run long.
//!
//! Work is counted in ticks: one tick is one pass through an inner loop, a few nanoseconds. Counting costs a
//! subtraction and a branch; only a cold path reads the clock, the cancel flag and the memory in use.
//! Schedules count ticks, not seconds, so a run on one thread repeats exactly.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

const TICKS_PER_POLL: u64 = 1 << 15;
const MEMORY_INTERVAL: Duration = Duration::from_millis(4);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// Why work ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The time limit passed.
    Time,
    /// The memory limit was reached.
    Memory,
    /// [`Cancel::cancel`] was called.
    Cancelled,
    /// The allowed number of ticks was spent.
    Effort,
}

/// A switch that stops a run from another thread or a signal handler.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Stops every run that holds a clone of this switch.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`Self::cancel`] was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag)
    }
}

/// What a run may use.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    /// Wall time, counted from the creation of the [`Budget`].
    pub time: Option<Duration>,
    /// Resident bytes of the whole process. By default it may grow by three quarters of the free memory.
    pub memory: Option<u64>,
    /// Ticks of each thread: a limit that does not depend on the machine.
    pub ticks: Option<u64>,
    /// The switch that stops the run.
    pub cancel: Cancel,
}

/// A snapshot of a run, sent to its observer ten times a second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// What is being done.
    pub phase: &'static str,
    /// Time since the start.
    pub elapsed: Duration,
    /// Resident bytes of the process.
    pub memory: u64,
    /// The phase's own counters by name. Unused places have an empty name.
    pub counters: [(&'static str, u64); 2],
}

type Observer = Arc<dyn Fn(&Progress) + Send + Sync>;
type Probe = Arc<dyn Fn() -> Option<Stop> + Send + Sync>;

/// One thread's account against the [`Limits`] of a run.
#[derive(Clone)]
pub struct Budget {
    /// Ticks until the next poll.
    fuel: i64,
    /// The value of [`Self::spent`] at which the fuel is zero.
    horizon: u64,
    last_tick: u64,
    start: Instant,
    time: Option<Duration>,
    memory: Arc<OnceLock<u64>>,
    /// The share of the memory that is kept back.
    spared: f64,
    switches: Vec<Cancel>,
    observer: Option<Observer>,
    probe: Option<Probe>,
    progress: Progress,
    next_memory_check: Duration,
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(Limits::default())
    }
}

impl Budget {
    /// Starts the clock.
    pub fn new(limits: Limits) -> Self {
        Self {
            fuel: 0,
            horizon: 0,
            last_tick: limits.ticks.unwrap_or(u64::MAX),
            start: Instant::now(),
            time: limits.time,
            memory: Arc::new(limits.memory.map_or_else(OnceLock::new, OnceLock::from)),
            spared: 0.0,
            switches: vec![limits.cancel],
            observer: None,
            probe: None,
            progress: Progress::default(),
            next_memory_check: if limits.memory.is_some() { Duration::ZERO } else { MEMORY_INTERVAL },
        }
    }

    /// Sends progress to `observer`.
    pub fn observe(mut self, observer: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// Makes every tick poll, and every poll ask `probe` whether to stop, so that tests can stop work anywhere.
    #[doc(hidden)]
    pub fn probe(mut self, probe: impl Fn() -> Option<Stop> + Send + Sync + 'static) -> Self {
        self.probe = Some(Arc::new(probe));
        self
    }

    /// An account for another thread, under the same limits and one more switch.
    pub fn fork(&self, switch: &Cancel) -> Self {
        let mut fork = self.clone();
        fork.switches.push(switch.clone());
        fork
    }

    /// Takes over the count of a [`Self::fork`] that worked in this account's place.
    pub fn absorb(&mut self, fork: &Self) {
        (self.horizon, self.fuel) = (fork.spent(), 0);
    }

    /// Counts `work` ticks, and fails if a limit has been reached.
    #[inline]
    pub fn tick(&mut self, work: usize) -> Result<(), Stop> {
        self.fuel -= work as i64;
        if self.fuel < 0 { self.poll() } else { Ok(()) }
    }

    /// The ticks counted so far.
    #[inline]
    pub fn spent(&self) -> u64 {
        self.horizon.wrapping_sub(self.fuel as u64)
    }

    /// Time since the start.
    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    /// Runs `work` with at most `ticks` more ticks. `None` means that they did not suffice.
    pub fn within<T>(
        &mut self,
        ticks: u64,
        work: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<Option<T>, Stop> {
        let outer = self.last_tick;
        self.last_tick = outer.min(self.spent().saturating_add(ticks));
        (self.horizon, self.fuel) = (self.spent(), 0);
        let result = work(self);
        self.last_tick = outer;
        match result {
            Err(Stop::Effort) if self.spent() <= outer => Ok(None),
            other => other.map(Some),
        }
    }

    /// Runs `work` so that it leaves the `rest`, a share of the time and the memory, for what follows.
    pub fn leaving<T>(&mut self, rest: f64, work: impl FnOnce(&mut Self) -> T) -> T {
        let (time, spared) = (self.time, self.spared);
        self.time =
            time.map(|limit| limit.saturating_sub(limit.saturating_sub(self.elapsed()).mul_f64(rest)));
        self.spared = spared.max(rest);
        let result = work(self);
        (self.time, self.spared) = (time, spared);
        result
    }

    /// Runs `work` for at most this long.
    pub fn at_most<T>(&mut self, duration: Duration, work: impl FnOnce(&mut Self) -> T) -> T {
        let (time, end) = (self.time, self.elapsed().saturating_add(duration));
        self.time = Some(time.map_or(end, |limit| limit.min(end)));
        let result = work(self);
        self.time = time;
        result
    }

    /// The bytes that the process has.
    pub fn resident_memory() -> u64 {
        resident()
    }

    /// The bytes that the process may still take.
    pub fn free_memory(&self) -> u64 {
        let resident = resident();
        self.memory_limit(resident).saturating_sub(resident)
    }

    /// Fails unless `bytes` more fit under the memory limit. Call it before filling a large table at once.
    pub fn reserve(&self, bytes: usize) -> Result<(), Stop> {
        if bytes > 1 << 22 && bytes as u64 > self.free_memory() { Err(Stop::Memory) } else { Ok(()) }
    }

    /// Names what is being done, for the observer.
    pub fn phase(&mut self, phase: &'static str) {
        self.progress.phase = phase;
        self.progress.counters = Default::default();
    }

    /// Sets the counters that the observer sees.
    #[inline]
    pub fn report(&mut self, counters: [(&'static str, u64); 2]) {
        self.progress.counters = counters;
    }

    fn memory_limit(&self, resident: u64) -> u64 {
        let limit = *self.memory.get_or_init(|| resident.saturating_add(available() / 4 * 3));
        limit - (limit as f64 * self.spared) as u64
    }

    /// Looks at the limits now, for work whose ticks say little about its time.
    #[cold]
    pub fn poll(&mut self) -> Result<(), Stop> {
        // A failure leaves the fuel negative, so every later tick fails too.
        let (spent, elapsed) = (self.spent(), self.elapsed());
        if spent > self.last_tick {
            return Err(Stop::Effort);
        }
        if self.switches.iter().any(Cancel::is_cancelled) {
            return Err(Stop::Cancelled);
        }
        if let Some(probe) = &self.probe {
            (self.horizon, self.fuel) = (spent.wrapping_sub(1), -1);
            return probe().map_or(Ok(()), Err);
        }
        if self.time.is_some_and(|limit| elapsed >= limit) {
            return Err(Stop::Time);
        }
        if elapsed >= self.next_memory_check {
            self.progress.memory = resident();
            if self.progress.memory > self.memory_limit(self.progress.memory) {
                return Err(Stop::Memory);
            }
            self.next_memory_check = elapsed + MEMORY_INTERVAL;
        }
        if let Some(observer) = &self.observer
            && elapsed >= self.progress.elapsed + PROGRESS_INTERVAL
        {
            self.progress.elapsed = elapsed;
            observer(&self.progress);
        }
        let fuel = TICKS_PER_POLL.min(self.last_tick - spent);
        (self.horizon, self.fuel) = (spent + fuel, fuel as i64);
        Ok(())
    }
}

fn resident() -> u64 {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64)
}

/// Free memory of the machine, or of the container if that has less.
fn available() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let container =
        system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(container)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spin(budget: &mut Budget) -> Result<(), Stop> {
        loop {
            budget.tick(1)?;
        }
    }

    #[test]
    fn each_limit_stops_with_its_own_reason() {
        let cancel = Cancel::default();
        cancel.cancel();
        for (limits, reason) in [
            (Limits { time: Some(Duration::from_millis(1)), ..Limits::default() }, Stop::Time),
            (Limits { memory: Some(1), ..Limits::default() }, Stop::Memory),
            (Limits { ticks: Some(10), ..Limits::default() }, Stop::Effort),
            (Limits { cancel, ..Limits::default() }, Stop::Cancelled),
        ] {
            let mut budget = Budget::new(limits);
            assert_eq!(spin(&mut budget), Err(reason));
            assert_eq!(budget.tick(1), Err(reason));
        }
    }

    #[test]
    fn an_inner_allowance_ends_only_the_inner_work() {
        let mut budget = Budget::new(Limits { ticks: Some(100), ..Limits::default() });
        assert_eq!(budget.within(10, spin), Ok(None));
        assert_eq!(budget.spent(), 11);
        assert_eq!(budget.within(10, |budget| budget.tick(10)), Ok(Some(())));
        assert_eq!(budget.within(1000, spin), Err(Stop::Effort));
    }
}
