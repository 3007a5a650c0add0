//! Partial-order causal-link planning over a plain task (McAllester and Rosenblitt, 1991).
//!
//! A search node is a partial plan; its successors are the ways to mend one flaw. The heuristic is h-add over the
//! open conditions that no existing step can supply, and the flaw orders follow VHPOP (Younes and Simmons, 2003). A
//! step threatens a link also if it needs or gives a fact that h² excludes with the link's (Nguyen and Kambhampati,
//! 2001). Plan space is infinite, so on a task with no plan the search may never end.

mod plan;

use planward_base::{Budget, Jagged, Stop, bits};
use planward_ground::{FactId, OperatorId, Task};
use planward_heuristics::{Combination, FromStart, Pairs};
use planward_search::{
    Advice, Best, BestFirst, Cost, Heuristic, Measure, Member, Queue, Report, Settings, Solver, Space,
    Statistics, Status, Step, TieBreak, Visit, Word,
};

use crate::Analysis;
use plan::{Link, PartialPlan, START, StepId};

/// Which open condition is mended next. Threats that leave no choice always go first.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FlawOrder {
    /// The dearest one of the newest step that has any. Other threats wait until the end.
    LocalDearest,
    /// The same, but every threat goes first.
    ThreatsThenLocal,
    /// The one with the fewest ways to mend it.
    FewestChoices,
}

#[derive(Clone, Copy)]
enum Repair {
    Order(StepId, StepId),
    /// Link the open condition with this index to an existing step, or to a new one.
    Reuse(u32, StepId),
    Add(u32, OperatorId),
}

/// A state is the number of the repair that made it, or one past the last for the empty plan. Only expanded plans
/// are kept; the others are rebuilt from their parent.
struct PlanSpace<'a> {
    task: &'a Task,
    pairs: Option<&'a Pairs>,
    achievers: Jagged<OperatorId>,
    /// The h-add value of each fact.
    costs: Vec<Cost>,
    order: FlawOrder,
    expanded: Vec<PartialPlan>,
    /// Each with the expanded plan that it mends.
    repairs: Vec<(u32, Repair)>,
    /// The state that was looked at last, and its plan unless it has a threat that cannot be resolved.
    current: (Word, Option<PartialPlan>),
}

const EMPTY_PLAN: Word = Word::MAX;

impl PlanSpace<'_> {
    fn excludes(&self, operator: OperatorId, fact: FactId) -> bool {
        let mut facts = self.task.effects[operator].iter().chain(&self.task.preconditions[operator]);
        match self.pairs {
            Some(pairs) => facts.any(|other| !bits::contains(pairs.partners(fact), other.index())),
            None => facts
                .any(|&other| other != fact && self.task.variable_of[other] == self.task.variable_of[fact]),
        }
    }

    fn uses_up(&self, plan: &PartialPlan, step: StepId, fact: FactId) -> bool {
        plan.operator(step).is_some_and(|operator| {
            self.task.fact_in(&self.task.effects[operator], self.task.variable_of[fact]).is_some()
        })
    }

    /// The existing steps that could supply an open condition.
    fn suppliers(
        &self,
        plan: &PartialPlan,
        (fact, consumer): (FactId, StepId),
    ) -> impl Iterator<Item = StepId> {
        let initially = (self.task.initial[self.task.variable_of[fact]] == fact).then_some(START);
        let givers = plan
            .steps()
            .filter(move |&(_, operator)| self.task.effects[operator].contains(&fact))
            .map(|(step, _)| step);
        let uses_up = self.uses_up(plan, consumer, fact);
        initially.into_iter().chain(givers).filter(move |&producer| {
            let is_taken = |link: &Link| link.producer == producer && link.fact == fact && link.uses_up;
            let is_between = |(step, operator)| {
                plan.precedes(step, consumer)
                    && plan.precedes(producer, step)
                    && self.excludes(operator, fact)
            };
            plan.may_precede(producer, consumer)
                && !(uses_up && plan.links.iter().any(is_taken))
                && !plan.steps().any(is_between)
        })
    }

    fn mend(&self, mut plan: PartialPlan, repair: Repair) -> Option<PartialPlan> {
        let (open, producer) = match repair {
            Repair::Order(earlier, later) => {
                plan.order(earlier, later);
                return settle_threats(plan);
            }
            Repair::Reuse(open, producer) => (open, producer),
            Repair::Add(open, operator) => {
                let step = plan.add_step(operator);
                plan.open.extend(self.task.preconditions[operator].iter().map(|&need| (need, step)));
                let threatened =
                    plan.links.iter().zip(0..).filter(|(link, _)| self.excludes(operator, link.fact));
                plan.threats.extend(threatened.map(|(_, link)| (step, link)));
                (open, step)
            }
        };
        let (fact, consumer) = plan.open.remove(open as usize);
        plan.order(producer, consumer);
        let threats: Vec<_> = plan
            .steps()
            .filter(|&(step, operator)| step != producer && step != consumer && self.excludes(operator, fact))
            .collect();
        plan.threats.extend(threats.into_iter().map(|(step, _)| (step, plan.links.len() as u32)));
        plan.links.push(Link { producer, consumer, fact, uses_up: self.uses_up(&plan, consumer, fact) });
        settle_threats(plan)
    }

    fn load(&mut self, state: &[Word], budget: &mut Budget) -> Result<Option<&PartialPlan>, Stop> {
        if self.current.0 != state[0] {
            let (parent, repair) = self.repairs[state[0] as usize];
            let parent = &self.expanded[parent as usize];
            budget.tick(100 + 10 * (parent.links.len() + parent.threats.len()))?;
            self.current = (state[0], self.mend(parent.clone(), repair));
        }
        Ok(self.current.1.as_ref())
    }

    fn repairs_of(&self, plan: &PartialPlan) -> Vec<Repair> {
        if let Some(&(step, link)) =
            plan.threats.last().filter(|_| self.order == FlawOrder::ThreatsThenLocal || plan.open.is_empty())
        {
            let link = plan.links[link as usize];
            return vec![Repair::Order(step, link.producer), Repair::Order(link.consumer, step)];
        }
        let newest = plan.open.last().map(|open| open.1);
        let choices = |&index: &usize| {
            self.suppliers(plan, plan.open[index]).count() + self.achievers[plan.open[index].0].len()
        };
        let all = (0..plan.open.len()).rev();
        let chosen = match self.order {
            FlawOrder::FewestChoices => all.min_by_key(choices),
            _ => all
                .filter(|&index| Some(plan.open[index].1) == newest)
                .max_by_key(|&index| self.costs[plan.open[index].0]),
        };
        let Some(index) = chosen else { return Vec::new() };
        let new =
            self.achievers[plan.open[index].0].iter().map(|&operator| Repair::Add(index as u32, operator));
        new.chain(self.suppliers(plan, plan.open[index]).map(|step| Repair::Reuse(index as u32, step)))
            .collect()
    }
}

/// Drops the threats that are gone and resolves those that leave one way out, until only real choices remain.
fn settle_threats(mut plan: PartialPlan) -> Option<PartialPlan> {
    let mut index = 0;
    while let Some(&(step, link)) = plan.threats.get(index) {
        let Link { producer, consumer, .. } = plan.links[link as usize];
        if plan.precedes(step, producer) || plan.precedes(consumer, step) {
            plan.threats.swap_remove(index);
            continue;
        }
        match (plan.may_precede(step, producer), plan.may_precede(consumer, step)) {
            (true, true) => index += 1,
            (false, false) => return None,
            (demote, _) => {
                if demote {
                    plan.order(step, producer)
                } else {
                    plan.order(consumer, step)
                }
                index = 0;
            }
        }
    }
    Some(plan)
}

impl Space for PlanSpace<'_> {
    fn width(&self) -> usize {
        1
    }

    fn initial(&mut self, state: &mut [Word], _: &mut Budget) -> Result<(), Stop> {
        state[0] = EMPTY_PLAN;
        Ok(())
    }

    fn is_goal(&mut self, state: &[Word], budget: &mut Budget) -> Result<bool, Stop> {
        Ok(self.load(state, budget)?.is_some_and(|plan| plan.open.is_empty() && plan.threats.is_empty()))
    }

    fn steps(&mut self, state: &[Word], steps: &mut Vec<Step>, budget: &mut Budget) -> Result<(), Stop> {
        let Some(plan) = self.load(state, budget)?.cloned() else { return Ok(()) };
        if plan.operators.len() + 3 >= StepId::MAX.into() || self.repairs.len() >= 1 << 30 {
            return Err(Stop::Memory);
        }
        for repair in self.repairs_of(&plan) {
            steps.push(Step::new(self.repairs.len()));
            self.repairs.push((self.expanded.len() as u32, repair));
        }
        budget.tick(3 * plan.open.len() * plan.operators.len())?;
        self.expanded.push(plan);
        Ok(())
    }

    /// A repair belongs to one plan, and is asked about only there.
    fn allows(&mut self, _: &[Word], _: Step, _: &mut Budget) -> Result<bool, Stop> {
        Ok(true)
    }

    fn apply(&mut self, state: &mut [Word], step: Step, _: &mut Budget) -> Result<(), Stop> {
        state[0] = step.0.into();
        Ok(())
    }

    fn cost(&self, step: Step) -> Cost {
        matches!(self.repairs[step].1, Repair::Add(..)).into()
    }
}

/// The h-add cost of the open conditions that need a new step.
struct OpenCost;

impl Heuristic<PlanSpace<'_>> for OpenCost {
    fn evaluate(
        &mut self,
        space: &mut PlanSpace,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        space.load(visit.state, budget)?;
        let Some(plan) = &space.current.1 else { return Ok(None) };
        budget.tick(3 * plan.open.len() * plan.operators.len())?;
        let mut unsupplied = plan.open.iter().filter(|&&open| space.suppliers(plan, open).next().is_none());
        Ok(unsupplied.try_fold(0, |sum: Cost, &(fact, _)| {
            (!space.achievers[fact].is_empty()).then(|| sum.saturating_add(space.costs[fact].max(1)))
        }))
    }
}

/// The number of open conditions, to break ties.
struct OpenCount;

impl Heuristic<PlanSpace<'_>> for OpenCount {
    fn evaluate(
        &mut self,
        space: &mut PlanSpace,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        Ok(space.load(visit.state, budget)?.map(|plan| plan.open.len() as Cost))
    }
}

struct Pocl<'a> {
    whole: &'a Analysis,
    search: BestFirst<'a, PlanSpace<'a>>,
}

fn pocl<'a>(
    whole: &'a Analysis,
    plain: &'a Analysis,
    order: FlawOrder,
    weight: Cost,
    budget: &mut Budget,
) -> Result<Box<dyn Solver + 'a>, Stop> {
    let Some(part) = plain.reduce(budget)? else { return Ok(planward_search::proved_unsolvable()) };
    let (task, mut costs) = (&part.task, vec![0; part.task.fact_count()]);
    let mut from_start = FromStart::new(task, part.unit_relaxation(budget)?, Combination::Sum, budget)?;
    for &fact in task.goal.iter().chain(task.preconditions.items()) {
        costs[fact] = from_start.estimate(&[fact], budget)?.unwrap_or(Cost::MAX);
    }
    let (pairs, achievers) =
        (part.pairs(budget)?, task.effects.transpose(task.fact_count(), OperatorId::new));
    let current = (EMPTY_PLAN, Some(PartialPlan::new(&task.goal)));
    let space = PlanSpace {
        task,
        pairs,
        achievers,
        costs,
        order,
        expanded: Vec::new(),
        repairs: Vec::new(),
        current,
    };
    let mut queue = Queue { tie_break: TieBreak::Newest, ..Queue::weighted(0, (weight, 1)) };
    queue.ranks.push(vec![(Measure::Heuristic(1), 1)]);
    let search = BestFirst::new(
        space,
        vec![Box::new(OpenCost), Box::new(OpenCount)],
        Settings { queues: vec![queue], ..Settings::default() },
    );
    Ok(Box::new(Pocl { whole, search }))
}

/// Plan-space searches with different flaw orders on `plain`, a plain form of `whole`.
pub fn pocl_members<'a>(whole: &'a Analysis, plain: &'a Analysis) -> Vec<Member<'a>> {
    let variants = [
        (FlawOrder::LocalDearest, 2),
        (FlawOrder::ThreatsThenLocal, 4),
        (FlawOrder::FewestChoices, 2),
        (FlawOrder::LocalDearest, 6),
    ];
    variants
        .into_iter()
        .map(|(order, weight)| {
            Member::new("pocl", move |budget| pocl(whole, plain, order, weight, budget)).until_plan()
        })
        .collect()
}

impl Solver for Pocl<'_> {
    fn run(&mut self, ticks: u64, _: Option<&Best>, budget: &mut Budget) -> Result<Report, Stop> {
        match self.search.run(ticks, budget)? {
            Status::Found(repairs) => {
                let space = self.search.space();
                let state = repairs.last().map_or(EMPTY_PLAN, |last| last.0.into());
                let plan = space.load(&[state], budget)?.map(PartialPlan::linearise).unwrap_or_default();
                self.whole.report(space.task, plan, budget)
            }
            Status::Exhausted => Ok(Report::Exhausted),
            Status::Paused => Ok(Report::Paused),
        }
    }

    fn statistics(&self) -> Statistics {
        self.search.statistics()
    }
}
