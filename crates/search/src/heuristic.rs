//! Estimates of the distance to a goal.

use planward_base::{Budget, Stop};

use crate::{Cost, StateId, Step, Word};

/// A state as the search meets it.
pub struct Visit<'a> {
    /// Its number. Numbers are dense, so a heuristic can keep a table by them.
    pub id: StateId,
    /// The state.
    pub state: &'a [Word],
    /// The state that it was reached from, which has been evaluated.
    pub parent: Option<StateId>,
    /// The steps from the parent.
    pub steps: &'a [Step],
    /// The values that the search's earlier heuristics gave this state.
    pub earlier: &'a [Cost],
}

impl<'a> Visit<'a> {
    /// A state on its own.
    pub fn root(state: &'a [Word]) -> Self {
        Self { id: StateId(0), state, parent: None, steps: &[], earlier: &[] }
    }
}

/// What a heuristic recommends in a state.
#[derive(Default)]
pub struct Advice {
    /// Steps that are possible in the state and look useful.
    pub preferred: Vec<Step>,
    /// A sequence of steps that can be taken from the state and looks useful.
    pub lookahead: Vec<Step>,
}

/// An estimate for the states of the space `S`.
pub trait Heuristic<S>: Send {
    /// The estimate, or `None` if it is proved that no goal can be reached.
    fn evaluate(
        &mut self,
        space: &mut S,
        visit: &Visit,
        advice: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop>;
}

impl<S, H: Heuristic<S> + ?Sized> Heuristic<S> for Box<H> {
    #[inline]
    fn evaluate(
        &mut self,
        space: &mut S,
        visit: &Visit,
        advice: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        H::evaluate(self, space, visit, advice, budget)
    }
}

impl<S, H: Heuristic<S>> Heuristic<S> for &mut H {
    #[inline]
    fn evaluate(
        &mut self,
        space: &mut S,
        visit: &Visit,
        advice: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        H::evaluate(self, space, visit, advice, budget)
    }
}
