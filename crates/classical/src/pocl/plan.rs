//! A partial plan: steps, an order, causal links, and the flaws that are left.

use planward_base::bits;
use planward_ground::{FactId, OperatorId};

/// A step's number. The first two stand for the initial state and the goal.
pub type StepId = u16;
pub const START: StepId = 0;
pub const END: StepId = 1;

/// `producer` makes `fact` true for `consumer`, and nothing may come between that excludes it.
#[derive(Clone, Copy)]
pub struct Link {
    pub producer: StepId,
    pub consumer: StepId,
    pub fact: FactId,
    /// Whether the consumer destroys the fact.
    pub uses_up: bool,
}

#[derive(Clone, Default)]
pub struct PartialPlan {
    /// The operators of the steps after the first two.
    pub operators: Vec<OperatorId>,
    /// For each step, all that must come after it, as a row of `words` words.
    later: Vec<u64>,
    words: usize,
    pub links: Vec<Link>,
    /// Needs without a link, newest last.
    pub open: Vec<(FactId, StepId)>,
    /// Steps that may fall inside the link with this index.
    pub threats: Vec<(StepId, u32)>,
}

impl PartialPlan {
    pub fn new(goal: &[FactId]) -> Self {
        Self {
            later: vec![1 << END, 0],
            words: 1,
            open: goal.iter().map(|&fact| (fact, END)).collect(),
            ..Self::default()
        }
    }

    pub fn steps(&self) -> impl Iterator<Item = (StepId, OperatorId)> + Clone {
        (END + 1..).zip(self.operators.iter().copied())
    }

    pub fn operator(&self, step: StepId) -> Option<OperatorId> {
        Some(self.operators[usize::from(step.checked_sub(END + 1)?)])
    }

    #[inline]
    pub fn precedes(&self, earlier: StepId, later: StepId) -> bool {
        bits::contains(&self.later[usize::from(earlier) * self.words..], later.into())
    }

    #[inline]
    pub fn may_precede(&self, earlier: StepId, later: StepId) -> bool {
        earlier != later && !self.precedes(later, earlier)
    }

    /// Orders two steps for which that is possible.
    pub fn order(&mut self, earlier: StepId, later: StepId) {
        let (words, source) = (self.words, usize::from(later) * self.words);
        for step in 0..(self.later.len() / words) as StepId {
            if (step == earlier || self.precedes(step, earlier)) && !self.precedes(step, later) {
                let row = usize::from(step) * words;
                (0..words).for_each(|word| self.later[row + word] |= self.later[source + word]);
                bits::insert(&mut self.later[row..], later.into());
            }
        }
    }

    pub fn add_step(&mut self, operator: OperatorId) -> StepId {
        let step = self.operators.len() + 2;
        if step == self.words * 64 {
            self.later =
                self.later.chunks(self.words).flat_map(|row| row.iter().copied().chain([0])).collect();
            self.words += 1;
        }
        self.operators.push(operator);
        self.later.resize((step + 1) * self.words, 0);
        bits::insert(&mut self.later, step);
        bits::insert(&mut self.later[step * self.words..], END.into());
        step as StepId
    }

    /// The operators in an order that the plan allows.
    pub fn linearise(&self) -> Vec<OperatorId> {
        let mut steps: Vec<_> = self.steps().collect();
        steps.sort_by_cached_key(|&(step, _)| {
            self.steps().filter(|&(other, _)| self.precedes(other, step)).count()
        });
        steps.into_iter().map(|(_, operator)| operator).collect()
    }
}
