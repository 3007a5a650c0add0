//! The forward space with the prunings that keep a cheapest plan. Each switches itself off where it does not pay.

use planward_base::{Budget, Stop};
use planward_ground::{FactId, Forward};
use planward_search::{Advice, Cost, Heuristic, Space, Step, Visit, Word};

use super::stubborn::StubbornSets;
use super::symmetry::Symmetries;

/// Stubborn sets are judged after this many states, and again each time the number has doubled.
const TRIAL: u64 = 256;

pub struct Pruned<'a> {
    pub forward: Forward<'a>,
    symmetries: Option<&'a Symmetries>,
    stubborn: Option<StubbornSets>,
    /// The states that stubborn sets have seen, their steps, and those kept.
    counts: [u64; 3],
    facts: Vec<FactId>,
}

impl<'a> Pruned<'a> {
    pub fn new(forward: Forward<'a>, symmetries: Option<&'a Symmetries>, stubborn: bool) -> Self {
        let stubborn = (stubborn && forward.task.is_plain()).then(|| StubbornSets::new(forward.task));
        Self {
            forward,
            symmetries: symmetries.filter(|symmetries| !symmetries.is_empty()),
            stubborn,
            counts: [0; 3],
            facts: Vec::new(),
        }
    }

    /// The plan that a path through this space stands for.
    pub fn unfold(&mut self, path: Vec<Step>, budget: &mut Budget) -> Result<Vec<Step>, Stop> {
        match self.symmetries {
            Some(symmetries) => symmetries.unfold(&mut self.forward, &path, budget),
            None => Ok(path),
        }
    }

    #[inline]
    fn canonicalise(&mut self, state: &mut [Word], budget: &mut Budget) -> Result<(), Stop> {
        self.symmetries.map_or(Ok(()), |symmetries| {
            budget.tick(symmetries.canonicalise(&self.forward, state, &mut self.facts, |_| {}))
        })
    }
}

impl Space for Pruned<'_> {
    fn width(&self) -> usize {
        self.forward.width()
    }

    fn initial(&mut self, state: &mut [Word], budget: &mut Budget) -> Result<(), Stop> {
        self.forward.initial(state, budget)?;
        self.canonicalise(state, budget)
    }

    #[inline]
    fn is_goal(&mut self, state: &[Word], budget: &mut Budget) -> Result<bool, Stop> {
        self.forward.is_goal(state, budget)
    }

    #[inline]
    fn steps(&mut self, state: &[Word], steps: &mut Vec<Step>, budget: &mut Budget) -> Result<(), Stop> {
        self.forward.steps(state, steps, budget)?;
        let Some(stubborn) = &mut self.stubborn else { return Ok(()) };
        let [states, all, kept] = &mut self.counts;
        (*states, *all) = (*states + 1, *all + steps.len() as u64);
        budget.tick(stubborn.prune(&self.forward, state, steps))?;
        *kept += steps.len() as u64;
        if *states >= TRIAL
            && (*states / TRIAL).is_power_of_two()
            && states.is_multiple_of(TRIAL)
            && *kept * 5 > *all * 4
        {
            self.stubborn = None;
        }
        Ok(())
    }

    fn allows(&mut self, state: &[Word], step: Step, budget: &mut Budget) -> Result<bool, Stop> {
        self.forward.allows(state, step, budget)
    }

    #[inline]
    fn apply(&mut self, state: &mut [Word], step: Step, budget: &mut Budget) -> Result<(), Stop> {
        self.forward.apply(state, step, budget)?;
        self.canonicalise(state, budget)
    }

    #[inline]
    fn cost(&self, step: Step) -> Cost {
        self.forward.cost(step)
    }
}

/// A heuristic of the forward space, used in the pruned one.
pub struct Unpruned<H>(pub H);

impl<'a, H: Heuristic<Forward<'a>>> Heuristic<Pruned<'a>> for Unpruned<H> {
    #[inline]
    fn evaluate(
        &mut self,
        space: &mut Pruned<'a>,
        visit: &Visit,
        advice: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        self.0.evaluate(&mut space.forward, visit, advice, budget)
    }
}
