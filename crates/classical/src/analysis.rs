//! A task, and what has been worked out about it. Each part is built once, when a method first needs it.

use planward_base::{Budget, Lazy, Stop};
use planward_ground::{Forward, OperatorId, Task};
use planward_heuristics::{Landmarks, Pairs, Relaxation, Weights};
use planward_search::{Finished, Member, Report, Solver, proved_unsolvable, shorten};

use crate::hoist::hoist;
use crate::optimal::symmetry::Symmetries;
use crate::shortcut::shortcut;

/// h² may take this many times its estimate for one round, and never more than [`MAX_REDUCTION_TICKS`].
const REDUCTION_ROUNDS: u64 = 30;
const MAX_REDUCTION_TICKS: u64 = 1_000_000_000;

/// Compiling conditional effects away may add this many operators.
const MAX_COMPILED_OPERATORS: usize = 500_000;
const MAX_SYMMETRY_TICKS: u64 = 100_000_000;
/// Shortcuts may take as long as finding the plan did, or this many ticks.
const LEAST_SHORTCUT_TICKS: u64 = 20_000_000;

/// What h² makes of a task.
enum Reduction {
    /// It finds nothing, or does not finish.
    Unchanged,
    /// A task that keeps a cheapest plan.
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
    padded_relaxation: Lazy<Relaxation>,
    landmarks: Lazy<Landmarks>,
    pairs: Lazy<Option<Pairs>>,
    reachable_pairs: Lazy<Pairs>,
    plain: Lazy<Option<Box<Analysis>>>,
    reduction: Lazy<Reduction>,
    symmetries: Lazy<Symmetries>,
}

impl Analysis {
    /// Nothing is worked out yet.
    pub fn new(task: Task) -> Self {
        Self {
            task,
            unit_relaxation: Lazy::default(),
            real_relaxation: Lazy::default(),
            padded_relaxation: Lazy::default(),
            landmarks: Lazy::default(),
            pairs: Lazy::default(),
            reachable_pairs: Lazy::default(),
            plain: Lazy::default(),
            reduction: Lazy::default(),
            symmetries: Lazy::default(),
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

    /// The delete relaxation with every cost raised by one.
    pub fn padded_relaxation(&self, budget: &mut Budget) -> Result<&Relaxation, Stop> {
        self.padded_relaxation.get(|| Relaxation::new(&self.task, Weights::real(&self.task).padded(), budget))
    }

    /// About the ticks of one pass over the task.
    pub fn size(&self) -> u64 {
        let task = &self.task;
        (task.fact_count()
            + task.preconditions.items().len()
            + task.effects.items().len()
            + task.conditions.items().len()
            + task.conditional_effects.items().len()
            + task.numbers.influence.helps.len()) as u64
    }

    /// The task without what h² has ruled out, if that has run, or else the task itself.
    pub fn smallest(&self) -> &Self {
        if let Some(Reduction::Smaller(part)) = self.reduction.built() { part } else { self }
    }

    /// About the ticks of one round of h², unless it cannot run or would take too long.
    fn pairs_effort(&self) -> Option<u64> {
        Pairs::effort(&self.task).filter(|&effort| effort < MAX_REDUCTION_TICKS)
    }

    /// A member that runs h² once the others have spent as much, and goes on with `then` if that removed a twentieth
    /// of the operators.
    pub(crate) fn reducer<'a>(
        &'a self,
        then: impl FnOnce(&mut Budget) -> Result<Box<dyn Solver + 'a>, Stop> + Send + 'a,
    ) -> Option<Member<'a>> {
        let effort = self.pairs_effort()?;
        let member = Member::new("search after h²", move |budget| match self.reduce(budget)? {
            None => Ok(proved_unsolvable()),
            Some(part) if part.task.operator_count() * 20 < self.task.operator_count() * 19 => then(budget),
            Some(_) => Ok(Box::new(Finished(None, Default::default()))),
        });
        Some(member.after(effort))
    }

    /// The pairs of facts that h² leaves possible on the way to the goal, unless that would take too long.
    pub fn pairs(&self, budget: &mut Budget) -> Result<Option<&Pairs>, Stop> {
        let task = &self.task;
        let pairs = self.pairs.get(|| {
            let mut pairs = None;
            if let Some(effort) = self.pairs_effort() {
                let ticks = MAX_REDUCTION_TICKS.min(effort * REDUCTION_ROUNDS + 1_000_000);
                budget.within(ticks, |budget| {
                    pairs.insert(Pairs::reachable(task, budget)?).connect(task, budget)
                })?;
            }
            Ok(pairs)
        });
        pairs.map(Option::as_ref)
    }

    /// The pairs of facts that h² reaches, however long that takes. The task must have no derived variables.
    pub fn reachable_pairs(&self, budget: &mut Budget) -> Result<&Pairs, Stop> {
        self.reachable_pairs.get(|| Pairs::reachable(&self.task, budget))
    }

    /// The task with only plain effects, unless it has derived variables or would grow too large.
    pub fn plain(&self, budget: &mut Budget) -> Result<Option<&Self>, Stop> {
        if self.task.is_plain() || self.task.has_derived_variables() {
            return Ok(self.task.is_plain().then_some(self));
        }
        let compile = || {
            Ok(self
                .task
                .without_conditional_effects(MAX_COMPILED_OPERATORS, budget)?
                .map(|task| Box::new(Self::new(task))))
        };
        self.plain.get(compile).map(Option::as_deref)
    }

    /// The symmetries that keep [`Self::pairs`].
    pub(crate) fn symmetries(&self, budget: &mut Budget) -> Result<&Symmetries, Stop> {
        self.symmetries.get(|| Symmetries::new(&self.task, self.pairs(budget)?, MAX_SYMMETRY_TICKS, budget))
    }

    /// The report of a plan for `part`, which is this task or a restriction of it, without its redundant steps.
    pub(crate) fn report(
        &self,
        part: &Task,
        plan: Vec<OperatorId>,
        budget: &mut Budget,
    ) -> Result<Report, Stop> {
        Ok(self.adopt(part, shorten(&mut Forward::new(part), plan, budget)?))
    }

    /// Like [`Self::report`] for a search that does not care which steps it takes when, so that may change.
    pub(crate) fn report_in_any_order(
        &self,
        part: &Task,
        plan: Vec<OperatorId>,
        budget: &mut Budget,
    ) -> Result<Report, Stop> {
        let mut space = Forward::new(part);
        let mut plan = shorten(&mut space, plan, budget)?;
        if !part.has_derived_variables() {
            let hoisted = hoist(&mut space, &plan, budget)?;
            if hoisted != plan {
                plan = std::cmp::min_by_key(plan, shorten(&mut space, hoisted, budget)?, Vec::len);
            }
            if part.numbers.is_empty() {
                let ticks = budget.spent().max(LEAST_SHORTCUT_TICKS);
                plan = budget.within(ticks, |budget| shortcut(&mut space, &plan, budget))?.unwrap_or(plan);
            }
        }
        Ok(self.adopt(part, plan))
    }

    fn adopt(&self, part: &Task, plan: Vec<OperatorId>) -> Report {
        Report::Plan(plan.into_iter().map(|operator| self.task.operator_from(part, operator)).collect())
    }

    /// Runs h², and returns [`Self::smallest`] unless it proves that there is no plan.
    pub fn reduce(&self, budget: &mut Budget) -> Result<Option<&Self>, Stop> {
        let task = &self.task;
        let reduction = self.reduction.get(|| {
            Ok(match self.pairs(budget)? {
                Some(pairs) if !pairs.admits(&task.goal) || !pairs.admits(&task.initial) => {
                    Reduction::Unsolvable
                }
                Some(pairs) if !pairs.operators.is_full() => task
                    .restrict(&pairs.operators, budget)?
                    .map_or(Reduction::Unsolvable, |task| Reduction::Smaller(Box::new(Self::new(task)))),
                _ => Reduction::Unchanged,
            })
        })?;
        Ok((!matches!(reduction, Reduction::Unsolvable)).then(|| self.smallest()))
    }

    /// The landmarks and their orderings.
    pub fn landmarks(&self, budget: &mut Budget) -> Result<&Landmarks, Stop> {
        self.landmarks
            .get(|| Landmarks::new(&mut Forward::new(&self.task), self.unit_relaxation(budget)?, budget))
    }
}
