//! Planning as satisfiability (Kautz and Selman, 1996), for a plain task.
//!
//! Proving a horizon too short costs far more than finding a plan at a longer one, so for a first plan several
//! horizons take turns, the longer ones less often (Rintanen, 2004). For the fewest steps, one incremental solver
//! goes through the horizons in order.

mod agenda;
mod focused;
mod formula;
mod unrolling;

use std::fmt::Write;

use planward_base::{Budget, Stop};
use planward_ground::{OperatorId, Task};
use planward_heuristics::{Combination, FromStart, Pairs};
use planward_search::{Best, Cost, Member, Report, Solver, Statistics};

use crate::Analysis;
pub(crate) use agenda::staged_sat;
use focused::focused_sat;
pub use formula::Encoding;
use formula::Formula;
use unrolling::{Answer, Unrolling};

/// No horizon is started that would bring the clauses of all open ones above this.
const MAX_CLAUSES: usize = 40_000_000;

/// Each horizon gets this part of the ticks of the one before.
const RATE: f64 = 0.8;

/// The whole formula gives better plans than stages do, so it gets this many ticks first.
const HEAD_START: u64 = 2_000_000;

struct Horizon {
    steps: usize,
    unrolling: Option<Unrolling>,
    spent: u64,
}

struct Sat<'a> {
    whole: &'a Analysis,
    formula: Formula<'a>,
    in_order: bool,
    /// Shortest first.
    horizons: Vec<Horizon>,
    /// No plan has fewer steps.
    least_steps: usize,
    /// A shortest plan visits no state twice, so it has fewer steps than there are states.
    states: usize,
    /// What each step costs at least.
    step_cost: Cost,
    statistics: Statistics,
}

/// SAT planning on `plain`, a plain form of `whole`. With `in_order` the plan has the fewest steps of its encoding;
/// without, two ways to plan in stages take turns with the whole formula.
pub fn sat_members<'a>(
    whole: &'a Analysis,
    plain: &'a Analysis,
    encoding: Encoding,
    in_order: bool,
) -> Vec<Member<'a>> {
    let at_once = Member::new("sat", move |budget| sat(whole, plain, encoding, in_order, budget));
    if in_order {
        return vec![at_once];
    }
    // Both uses of the whole formula start with h², which focused stages need not wait for.
    let mutexes = Pairs::effort(&plain.task).unwrap_or(0);
    let staged = Member::new("sat in stages", move |budget| {
        staged_sat(whole, plain, encoding, MAX_CLAUSES / 2, budget)
    });
    let focused = Member::new("sat in focused stages", move |budget| {
        focused_sat(whole, plain, encoding, MAX_CLAUSES / 4, budget)
    });
    vec![
        at_once.after(mutexes),
        staged.share(2).after(4 * HEAD_START + mutexes),
        focused.share(4).after(HEAD_START),
    ]
}

fn sat<'a>(
    whole: &'a Analysis,
    plain: &'a Analysis,
    encoding: Encoding,
    in_order: bool,
    budget: &mut Budget,
) -> Result<Box<dyn Solver + 'a>, Stop> {
    let Some(part) = plain.reduce(budget)? else { return Ok(planward_search::proved_unsolvable()) };
    let task = &part.task;
    let levels = FromStart::new(task, part.unit_relaxation(budget)?, Combination::Max, budget)?
        .estimate(&task.goal, budget)?;
    let least_steps = levels.unwrap_or(0) as usize;
    Ok(Box::new(Sat {
        whole,
        formula: Formula::new(task, part.pairs(budget)?, encoding, budget)?,
        in_order,
        horizons: vec![Horizon { steps: least_steps, unrolling: None, spent: 0 }],
        least_steps,
        states: task
            .variables()
            .fold(1, |states, variable| task.range(variable).len().saturating_mul(states)),
        step_cost: task.cheapest_cost(),
        statistics: Statistics::default(),
    }))
}

impl Sat<'_> {
    /// The horizon that is furthest behind its share.
    fn next_horizon(&mut self) -> usize {
        let clauses = self.formula.clauses.len();

        if let Some(last) = self.horizons.last().filter(|last| !self.in_order && last.unrolling.is_some()) {
            let steps = last.steps + 1 + last.steps / 2;
            if self
                .horizons
                .iter()
                .map(|horizon| horizon.steps)
                .sum::<usize>()
                .saturating_add(steps)
                .saturating_mul(clauses)
                < MAX_CLAUSES
            {
                // It counts as having had what setting it up will take.
                self.horizons.push(Horizon { steps, unrolling: None, spent: (steps * clauses * 20) as u64 });
            }
        }
        let lag = |index: &usize| (self.horizons[*index].spent as f64 / RATE.powi(*index as i32)) as u64;
        (0..self.horizons.len()).min_by_key(lag).unwrap_or(0)
    }
}

impl Solver for Sat<'_> {
    fn run(&mut self, ticks: u64, best: Option<&Best>, budget: &mut Budget) -> Result<Report, Stop> {
        if best.is_some() {
            return Ok(Report::GaveUp);
        }
        let (index, start) = (self.next_horizon(), budget.spent());
        let (formula, horizon) = (&self.formula, &mut self.horizons[index]);
        budget.report([("horizon", horizon.steps as u64), ("steps at least", self.least_steps as u64)]);
        let unrolling = horizon.unrolling.get_or_insert_with(|| {
            let mut unrolling = Unrolling::new();
            unrolling.assert(formula.start(&formula.task.initial));
            unrolling
        });
        unrolling.extend(formula, horizon.steps, budget)?;
        if !self.in_order {
            unrolling.assert(formula.goal(horizon.steps));
        }
        // Each call starts at the top of the search tree, so a turn must be long enough to get somewhere.
        let answer = unrolling.solve(
            formula,
            [&formula.goal(horizon.steps), &[]],
            horizon.steps,
            ticks.max(horizon.spent / 2),
            budget,
        )?;
        horizon.spent += budget.spent() - start;
        self.statistics.expanded += 1;
        match answer {
            Answer::Plan(plan) => {
                self.statistics.parallel_steps = Some(horizon.steps);
                return self.whole.report(formula.task, plan, budget);
            }
            Answer::Unknown => {}
            Answer::None if horizon.steps + 1 >= self.states => return Ok(Report::Exhausted),
            Answer::None if self.in_order => {
                (self.least_steps, horizon.steps) = (horizon.steps + 1, horizon.steps + 1)
            }
            Answer::None => {
                self.least_steps = horizon.steps + 1;
                self.horizons.drain(..=index);
                if self.horizons.is_empty() {
                    self.horizons.push(Horizon {
                        steps: self.least_steps + self.least_steps / 2,
                        unrolling: None,
                        spent: 0,
                    });
                }
            }
        }
        Ok(Report::Paused)
    }

    fn lower_bound(&self) -> Cost {
        self.step_cost.saturating_mul(self.least_steps as Cost)
    }

    fn statistics(&self) -> Statistics {
        self.statistics
    }
}

/// The formula that says that a plain `task` has a plan of at most `horizon` steps, in DIMACS form. Comments name the
/// operators' variables, in the order in which they run.
pub fn dimacs(
    task: &Task,
    encoding: Encoding,
    horizon: usize,
    name: impl Fn(OperatorId) -> String,
    budget: &mut Budget,
) -> Result<String, Stop> {
    let formula = Formula::new(task, None, encoding, budget)?;
    if !formula.can_number(horizon) {
        return Err(Stop::Memory);
    }
    let mut text = String::new();
    for (step, &operator) in
        (0..horizon).flat_map(|step| formula.order.iter().map(move |operator| (step, operator)))
    {
        budget.tick(100)?;
        _ = writeln!(text, "c {} {step} {}", formula.operator(operator, step), name(operator));
    }
    let units: Vec<_> = formula.start(&task.initial).chain(formula.goal(horizon)).collect();
    _ = writeln!(
        text,
        "p cnf {} {}",
        horizon * formula.stride as usize + task.fact_count(),
        units.len() + horizon * formula.clauses.len()
    );
    units.iter().for_each(|literal| _ = writeln!(text, "{literal} 0"));
    for (step, clause) in
        (0..horizon).flat_map(|step| formula.clauses.iter().map(move |clause| (step, clause)))
    {
        budget.tick(20 * clause.len())?;
        clause.iter().for_each(|&literal| _ = write!(text, "{} ", formula.shift(literal, step)));
        text.push_str("0\n");
    }
    Ok(text)
}
