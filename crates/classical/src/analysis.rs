//! A task, and what has been worked out about it. Each part is built once, when a method first needs it.

use std::sync::{Mutex, OnceLock, PoisonError};

use planward_base::{Budget, Stop};
use planward_ground::{Forward, Task};
use planward_heuristics::{Landmarks, Pairs, Relaxation, Weights};

/// A value whose construction may be stopped, and that threads share.
struct Lazy<T> {
    value: OnceLock<T>,
    building: Mutex<()>,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self { value: OnceLock::new(), building: Mutex::new(()) }
    }
}

impl<T> Lazy<T> {
    fn get(&self, build: impl FnOnce() -> Result<T, Stop>) -> Result<&T, Stop> {
        let _building = self.building.lock().unwrap_or_else(PoisonError::into_inner);
        match self.value.get() {
            Some(value) => Ok(value),
            None => build().map(|value| self.value.get_or_init(|| value)),
        }
    }
}

/// What h² makes of a task.
pub enum Reduction {
    /// It finds too little to matter, or does not finish.
    Unchanged,
    /// A task with the same plans, less some that take needless steps.
    Smaller(Box<Analysis>),
    /// It proves that there is no plan.
    Unsolvable,
}

/// A task with its shared analyses.
pub struct Analysis {
    /// The task.
    pub task: Task,
    unit_relaxation: Lazy<Relaxation>,
    real_relaxation: Lazy<Relaxation>,
    landmarks: Lazy<Landmarks>,
    reduction: Lazy<Reduction>,
}

impl Analysis {
    /// Nothing is worked out yet.
    pub fn new(task: Task) -> Self {
        Self {
            task,
            unit_relaxation: Lazy::default(),
            real_relaxation: Lazy::default(),
            landmarks: Lazy::default(),
            reduction: Lazy::default(),
        }
    }

    /// The delete relaxation, with every operator costing one.
    pub fn unit_relaxation(&self, budget: &mut Budget) -> Result<&Relaxation, Stop> {
        self.unit_relaxation.get(|| Relaxation::new(&self.task, Weights::Unit, budget))
    }

    /// The delete relaxation with the real costs.
    pub fn real_relaxation(&self, budget: &mut Budget) -> Result<&Relaxation, Stop> {
        if self.task.costs.iter().all(|&cost| cost == 1) {
            return self.unit_relaxation(budget);
        }
        self.real_relaxation.get(|| Relaxation::new(&self.task, Weights::real(&self.task), budget))
    }

    /// The task without the operators that h² rules out within `ticks`.
    pub fn reduction(&self, ticks: u64, budget: &mut Budget) -> Result<&Reduction, Stop> {
        let task = &self.task;
        self.reduction.get(|| {
            let mut pairs = None;
            if Pairs::effort(task).is_some_and(|effort| effort < ticks) {
                budget.within(ticks, |budget| {
                    pairs.insert(Pairs::reachable(task, budget)?).connect(task, budget)
                })?;
            }
            Ok(match pairs {
                Some(pairs) if !pairs.admits(&task.goal) || !pairs.admits(&task.initial) => {
                    Reduction::Unsolvable
                }
                Some(pairs) if !pairs.operators.is_full() => task
                    .restrict(&pairs.operators, budget)?
                    .map_or(Reduction::Unsolvable, |task| Reduction::Smaller(Box::new(Self::new(task)))),
                _ => Reduction::Unchanged,
            })
        })
    }

    /// The landmarks and their orderings.
    pub fn landmarks(&self, budget: &mut Budget) -> Result<&Landmarks, Stop> {
        self.landmarks
            .get(|| Landmarks::new(&mut Forward::new(&self.task), self.unit_relaxation(budget)?, budget))
    }
}
