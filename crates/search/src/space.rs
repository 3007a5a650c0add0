//! What a search needs to know about a problem.

use planward_base::{Budget, Stop};

/// A state is a row of these.
pub type Word = u64;

/// A cost, scaled to an integer. Sums saturate.
pub type Cost = u64;

planward_base::id! {
    /// A transition, numbered by its space. The number is below 2³¹.
    Step
}

/// A graph of states, each a fixed number of words. Whatever varies in size is interned and takes one word.
pub trait Space {
    /// The number of words in a state. At least one.
    fn width(&self) -> usize;

    /// Writes the initial state.
    fn initial(&mut self, state: &mut [Word], budget: &mut Budget) -> Result<(), Stop>;

    /// Whether `state` is a goal.
    fn is_goal(&mut self, state: &[Word], budget: &mut Budget) -> Result<bool, Stop>;

    /// Appends the steps that can be taken in `state`.
    fn steps(&mut self, state: &[Word], steps: &mut Vec<Step>, budget: &mut Budget) -> Result<(), Stop>;

    /// Whether a step that is possible somewhere is possible in `state`.
    fn allows(&mut self, state: &[Word], step: Step, budget: &mut Budget) -> Result<bool, Stop>;

    /// Takes `step`, which must be possible in `state`.
    fn apply(&mut self, state: &mut [Word], step: Step, budget: &mut Budget) -> Result<(), Stop>;

    /// Whether a state that is about to be expanded at `cost` can do no better than one that was. Only an eager
    /// search asks.
    fn is_dominated(&mut self, _state: &[Word], _cost: Cost, _budget: &mut Budget) -> Result<bool, Stop> {
        Ok(false)
    }

    /// The cost of `step`.
    fn cost(&self, step: Step) -> Cost;
}
