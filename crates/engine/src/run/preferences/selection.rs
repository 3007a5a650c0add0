//! Improves a plan by making some soft constraints hard and solving anew. It works with numbers and time alike.
//!
//! A round starts from no choice and goes through the violations, about the dearest first. One is kept if the plan
//! gets better for it, if need be together with those that it would break. Each round has more ticks than the last.

use std::collections::BTreeSet;

use planward_base::Stop;
use planward_model::{Arguments, number};
use planward_preferences::{compile, restore, with_required};
use planward_search::{Best, Report, Solver, Statistics};

use super::inner;
use crate::{Budget, Mode, Number, Problem, Step};

const FIRST_TRY: u64 = 1_000_000;

type Instance = (usize, Arguments);

/// A plan, what is to be minimised of it, and the instances that it violates with their prices.
struct Judged {
    steps: Vec<Step>,
    badness: Number,
    violations: Vec<(Instance, f64)>,
}

pub struct Selection<'a> {
    problem: &'a Problem,
    first: Vec<Step>,
    current: Option<Judged>,
    required: Vec<Instance>,
    tried: BTreeSet<Instance>,
    round: u64,
    ticks: u64,
    random: fastrand::Rng,
    statistics: Statistics,
}

impl<'a> Selection<'a> {
    pub fn new(problem: &'a Problem, first: Vec<Step>, seed: u64) -> Self {
        let (required, tried, statistics) = Default::default();
        Self {
            problem,
            first,
            current: None,
            required,
            tried,
            round: 0,
            ticks: FIRST_TRY,
            random: fastrand::Rng::with_seed(seed),
            statistics,
        }
    }

    fn judge(&self, steps: Vec<Step>, budget: &mut Budget) -> Result<Option<Judged>, Stop> {
        let model = &self.problem.model;
        let Ok((cost, violations)) = planward_validate::assess(model, &steps, budget)? else {
            return Ok(None);
        };
        let badness = if model.metric.as_ref().is_some_and(|metric| metric.maximize) { -cost } else { cost };
        let priced = violations
            .into_iter()
            .filter_map(|violation| Some((violation.instance?, number::to_f64(&violation.price?))));
        Ok(Some(Judged {
            steps,
            badness,
            violations: priced.filter(|violation| violation.1 > 0.0).collect(),
        }))
    }

    /// The best plan that a short search finds with `more` instances required.
    fn attempt(&mut self, more: &[Instance], budget: &mut Budget) -> Result<Option<Judged>, Stop> {
        let model = compile(&with_required(&self.problem.model, &[&self.required, more].concat()), budget)?;
        let options = inner(Mode::Anytime, Some(self.random.u64(..)));
        let outcome = self.problem.with_model(model).solve_briefly(&options, self.ticks, budget)?;
        self.statistics += outcome.work();
        outcome.solution.map_or(Ok(None), |solution| self.judge(restore(&solution.steps), budget))
    }
}

impl Solver<Step> for Selection<'_> {
    fn run(&mut self, _: u64, _: Option<&Best<Step>>, budget: &mut Budget) -> Result<Report<Step>, Stop> {
        let Some(current) = self.current.take() else {
            self.current = self
                .attempt(&[], budget)?
                .map_or_else(|| self.judge(self.first.clone(), budget), |found| Ok(Some(found)))?;
            let Some(current) = &self.current else { return Ok(Report::GaveUp) };
            // Often everything can be had at once.
            let all: Vec<_> = current.violations.iter().map(|violation| violation.0.clone()).collect();
            let own = (current.badness.clone(), current.steps.clone());
            let found = if all.len() > 1 { self.attempt(&all, budget)? } else { None };
            return Ok(Report::Plan(
                found.filter(|found| found.badness < own.0).map_or(own.1, |found| found.steps),
            ));
        };
        let noise = if self.round == 0 { 0.0 } else { 4.0 };
        let open = current.violations.iter().filter(|violation| !self.tried.contains(&violation.0));
        let ranked = open.map(|(instance, price)| (price * (noise * self.random.f64()).exp(), instance));
        let Some((_, instance)) = ranked.max_by(|left, right| left.0.total_cmp(&right.0)) else {
            (self.required, self.tried) = Default::default();
            (self.round, self.ticks) = (self.round + 1, self.ticks.saturating_add(self.ticks / 2));
            return Ok(Report::Paused);
        };
        let mut more = vec![instance.clone()];
        self.tried.insert(instance.clone());
        while let Some(found) = self.attempt(&more, budget)? {
            if found.badness < current.badness {
                self.required.append(&mut more);
                return Ok(Report::Plan(self.current.insert(found).steps.clone()));
            }
            let is_new = |instance: &Instance| {
                current.violations.iter().all(|old| old.0 != *instance) && !more.contains(instance)
            };
            let broken: Vec<_> =
                found.violations.into_iter().map(|violation| violation.0).filter(is_new).collect();
            if broken.is_empty() {
                break;
            }
            more.extend(broken);
        }
        self.current = Some(current);
        Ok(Report::Paused)
    }

    fn statistics(&self) -> Statistics {
        self.statistics
    }
}
