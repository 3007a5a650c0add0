//! Turns a list of intentions into a plan: takes each step as it is if it can, and otherwise does what serves its purpose.

use fastrand::Rng;
use planward_base::{Budget, Stop};
use planward_ground::{FactId, OperatorId};
use planward_heuristics::RelaxedPlan;
use planward_search::{Cost, Statistics, Word};

use super::observed::{HARD, Kind};
use super::space::{Errand, Product, lost, violated};

/// The states that a search may look at without coming nearer.
const PATIENCE: u64 = 25;
/// A candidate is given up after this many searches have failed.
const MAX_FAILURES: usize = 6;
/// The most preferences that are taken up at the end of a plan.
const MAX_AFTERTHOUGHTS: usize = 4;

#[derive(Clone, Copy)]
pub enum Intention {
    /// A step of the old plan.
    Keep(OperatorId),
    /// Reach the precondition of an operator or a probe, and take it if it is an operator.
    Reach(OperatorId),
    /// Reach a fact by any means.
    Achieve(FactId),
    /// Take any step.
    Wander,
}

/// What is done with a step that cannot be taken, if no other serves its purpose at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repair {
    Skip,
    /// Take it as soon as it can be.
    Postpone,
    /// Search for a way to its purpose.
    Search,
}

/// A plan under construction.
#[derive(Clone, Default)]
pub struct Walk {
    pub state: Vec<Word>,
    pub steps: Vec<OperatorId>,
    /// The price of the steps, with the charge for their number.
    spent: Cost,
    /// The value and the length of the best beginning that is a plan, and of the longest.
    pub best: Option<(Cost, usize)>,
    pub longest: Option<(Cost, usize)>,
}

impl Walk {
    fn value(&self) -> Cost {
        self.spent + violated(&self.state)
    }
}

pub struct Decoder<'a> {
    pub product: Product<'a>,
    pub guide: RelaxedPlan<'a>,
    pub random: Rng,
    pub statistics: Statistics,
    /// What each step is charged, so that idle ones do not pile up.
    pub friction: Cost,
    /// A plan of a higher value is of no use.
    pub threshold: Cost,
    pub failures: usize,
}

impl Decoder<'_> {
    pub fn start(&self) -> Walk {
        let mut walk = Walk { state: self.product.initial.clone(), ..Walk::default() };
        self.note(&mut walk);
        walk
    }

    fn holds(&self, walk: &Walk, facts: &[FactId]) -> bool {
        self.product.forward.packing.all_hold(&walk.state, facts)
    }

    fn note(&self, walk: &mut Walk) {
        let value = walk.value();
        if violated(&walk.state) < HARD && self.holds(walk, &self.product.forward.task.goal) {
            walk.longest = Some((value, walk.steps.len()));
            walk.best = walk.best.filter(|best| best.0 < value).or(walk.longest);
        }
    }

    pub fn take(&mut self, walk: &mut Walk, step: OperatorId, budget: &mut Budget) -> Result<(), Stop> {
        let price = self.product.price(&walk.state, step);
        if self.product.apply(&mut walk.state, step, budget)? {
            walk.spent += price + self.friction;
            walk.steps.push(step);
            self.note(walk);
        }
        Ok(())
    }

    fn is_hopeless(&self, walk: &Walk) -> bool {
        self.failures > MAX_FAILURES || walk.spent + lost(&walk.state) > self.threshold
    }

    /// Searches for `goal`: first without losing anything, and then within the threshold.
    fn reach(
        &mut self,
        walk: &mut Walk,
        goal: &[FactId],
        patience: u64,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        if self.holds(walk, goal) {
            return Ok(true);
        }
        let (mut ceiling, most) =
            (lost(&walk.state), self.threshold.saturating_sub(walk.spent).min(HARD - 1));
        loop {
            let errand =
                Errand { product: &mut self.product, start: &walk.state, goal, ceiling, has_pruned: false };

            let (path, was_pruned) =
                errand.run(&mut self.guide, patience, self.random.u64(..), &mut self.statistics, budget)?;
            match path {
                Some(path) => {
                    return path
                        .into_iter()
                        .try_for_each(|step| self.take(walk, step, budget))
                        .map(|()| true);
                }
                None if was_pruned && ceiling < most => ceiling = most,
                None => break,
            }
        }
        self.failures += 1;
        Ok(false)
    }

    /// Takes a step or one with its purpose, and says whether that is served.
    fn try_step(&mut self, walk: &mut Walk, step: OperatorId, budget: &mut Budget) -> Result<bool, Stop> {
        let observed = self.product.observed;
        budget.tick(4)?;
        if self.product.allows(&walk.state, step) {
            return self.take(walk, step, budget).map(|()| true);
        }
        let Some(purpose) = observed.purposes[step].filter(|&purpose| !self.holds(walk, &[purpose])) else {
            return Ok(true);
        };
        budget.tick(2 * observed.achievers[purpose].len())?;
        let (task, own) = (observed.task(), &observed.task().effects[step]);
        let others =
            observed.achievers[purpose].iter().filter(|&&other| self.product.allows(&walk.state, other));
        let Some(&other) =
            others.max_by_key(|&&other| task.effects[other].iter().filter(|fact| own.contains(fact)).count())
        else {
            return Ok(false);
        };
        self.take(walk, other, budget).map(|()| true)
    }

    /// Follows the intentions, for as long as the result may be of use.
    pub fn follow(
        &mut self,
        walk: &mut Walk,
        intentions: &[Intention],
        repair: Repair,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let (observed, mut postponed, mut steps) = (self.product.observed, Vec::new(), Vec::new());
        self.failures = 0;
        for &intention in intentions {
            match intention {
                Intention::Keep(step) if self.try_step(walk, step, budget)? => {}
                Intention::Keep(step) => match repair {
                    Repair::Skip => {}
                    Repair::Postpone => postponed.push(step),
                    Repair::Search => {
                        _ = self.reach(walk, observed.purposes[step].as_slice(), PATIENCE, budget)?
                    }
                },
                Intention::Reach(step) => {
                    if self.reach(walk, &observed.task().preconditions[step], PATIENCE, budget)?
                        && step.index() < observed.first_probe
                        && self.product.allows(&walk.state, step)
                    {
                        self.take(walk, step, budget)?;
                    }
                }
                Intention::Achieve(fact) => _ = self.reach(walk, &[fact], PATIENCE, budget)?,
                Intention::Wander => {
                    steps.clear();
                    self.product.steps(&walk.state, &mut steps, budget)?;
                    self.random
                        .choice(&steps)
                        .into_iter()
                        .try_for_each(|&step| self.take(walk, step, budget))?;
                }
            }
            while let Some(&first) = postponed.first()
                && self.try_step(walk, first, budget)?
            {
                postponed.remove(0);
            }
            if self.is_hopeless(walk) {
                return Ok(false);
            }
        }
        postponed.into_iter().try_for_each(|step| self.try_step(walk, step, budget).map(drop))?;
        Ok(true)
    }

    /// A probe whose precondition would help a monitor that does not accept.
    pub fn remedy(&mut self, monitor: usize) -> Option<OperatorId> {
        let monitor = &self.product.observed.monitors[monitor];
        match monitor.kind {
            Kind::AtEnd | Kind::Sometime => self.random.choice(&monitor.formulas[0]).copied(),
            Kind::After | Kind::Before => self.random.choice(&monitor.formulas[1]).copied(),
            Kind::Never | Kind::AtMostOnce => None,
        }
    }

    /// Takes up some of the `wanted` monitors that do not accept and the `hopes`, where that pays or stays within the
    /// threshold, and then the goal.
    pub fn finish(
        &mut self,
        walk: &mut Walk,
        wanted: &[usize],
        hopes: &[usize],
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let task = self.product.forward.task;
        budget.tick(2 * wanted.len())?;
        let is_open = |product: &Product, walk: &Walk, monitor| {
            !product.accepts(&walk.state, monitor) && !product.is_broken(&walk.state, monitor)
        };
        let mut open: Vec<_> =
            wanted.iter().copied().filter(|&monitor| is_open(&self.product, walk, monitor)).collect();
        self.random.shuffle(&mut open);
        for monitor in open.into_iter().take(MAX_AFTERTHOUGHTS).chain(hopes.iter().copied()) {
            if let Some(probe) = self.remedy(monitor).filter(|_| is_open(&self.product, walk, monitor)) {
                let mut trial = walk.clone();
                if self.reach(&mut trial, &task.preconditions[probe], PATIENCE, budget)?
                    && trial.value() < walk.value().max(self.threshold)
                {
                    *walk = trial;
                }
            }
        }
        if !self.is_hopeless(walk) {
            self.reach(walk, &task.goal, 2 * PATIENCE, budget)?;
        }
        Ok(())
    }
}
