//! Operator costs that are narrow enough for a heuristic's tables.

use planward_ground::{OperatorId, Task};
use planward_search::Cost;

/// What a heuristic takes an operator to cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weights {
    /// One. Distances in steps find a first plan soonest.
    Unit,
    /// The real cost divided by 2 to this power, rounded down, so that a lower bound stays one.
    Real(u32),
    /// One more than that, so that no operator is free.
    Padded(u32),
}

impl Weights {
    /// Weights have at most this many bits.
    pub const BITS: u32 = 20;

    /// The real costs of `task`, as exactly as they fit.
    pub fn real(task: &Task) -> Self {
        let dearest = task.costs.iter().copied().max().unwrap_or(0);
        Self::Real((Cost::BITS - dearest.leading_zeros()).saturating_sub(Self::BITS))
    }

    /// The same with no free operator.
    pub fn padded(self) -> Self {
        if let Self::Real(shift) = self { Self::Padded(shift) } else { self }
    }

    /// The weight of an operator.
    #[inline]
    pub fn of(self, task: &Task, operator: OperatorId) -> u32 {
        match self {
            Self::Unit => 1,
            Self::Real(shift) => (task.costs[operator] >> shift) as u32,
            Self::Padded(shift) => Self::Real(shift).of(task, operator) + 1,
        }
    }

    /// A sum of weights as a cost.
    #[inline]
    pub fn cost(self, sum: impl Into<Cost>) -> Cost {
        match self {
            Self::Unit => sum.into(),
            Self::Real(shift) | Self::Padded(shift) => sum.into().saturating_mul(1 << shift),
        }
    }
}
