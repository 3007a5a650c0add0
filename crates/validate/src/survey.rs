//! All the flaws of a plan, for one that is being edited. A verdict needs only the first.

use planward_model::Number;
use rustc_hash::FxHashSet;

use crate::{Failure, Flaw, State, Violation};

/// Later flaws are mostly consequences.
const MAX_FLAWS: usize = 200;

/// What [`survey`](crate::survey) finds.
pub struct Survey {
    /// The first flaw of each step, in order of time.
    pub flaws: Vec<Flaw>,
    /// The last state.
    pub state: State,
    /// The metric's value there.
    pub cost: Option<Number>,
    /// The preferences that the plan gives up.
    pub violations: Vec<Violation>,
}

/// The flaws so far, unless the first is to end the run.
pub(crate) struct Findings(Option<(Vec<Flaw>, FxHashSet<usize>)>);

impl Findings {
    pub fn strict() -> Self {
        Self(None)
    }

    pub fn lenient() -> Self {
        Self(Some(Default::default()))
    }

    /// Whether one more flaw of this step would not be kept.
    pub fn is_known(&self, step: Option<usize>) -> bool {
        self.0.as_ref().is_some_and(|(flaws, steps)| {
            flaws.len() >= MAX_FLAWS || step.is_some_and(|step| steps.contains(&step))
        })
    }

    /// Passes a result on, except for a flaw that is only to be noted.
    pub fn note(&mut self, result: Result<(), Failure>) -> Result<(), Failure> {
        match result {
            Err(Failure::Flaw(flaw)) if self.is_known(flaw.step) => Ok(()),
            Err(Failure::Flaw(flaw)) => {
                let Some((flaws, steps)) = &mut self.0 else { return Err(Failure::Flaw(flaw)) };
                steps.extend(flaw.step);
                flaws.push(*flaw);
                Ok(())
            }
            other => other,
        }
    }

    pub fn into_flaws(self) -> Vec<Flaw> {
        self.0.unwrap_or_default().0
    }
}
