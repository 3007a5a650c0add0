//! Solves a problem with preferences or constraints.
//!
//! The first plan comes from the hard part alone. Then local search or a choice among the preferences improves it,
//! while the compilation of the whole tries for a proof.

mod selection;

use std::num::NonZeroUsize;

use planward_base::Stop;
use planward_metric::rank;
use planward_model::{Diagnostic, Feature, Model, Span, number};
use planward_preferences::{Annealer, Observed, compile, relax, restore, with_required};
use planward_search::{Aim, Best, Member, Portfolio, Report, Solver, Statistics, Verdict};

use super::Run;
use crate::{Budget, Event, Mode, Number, Options, Outcome, Problem, Reason, Status, Step, members};
use selection::Selection;

/// The ticks that are spent on quality when neither a proof nor endless improvement is asked for.
const EFFORT: u64 = 200_000_000;
/// The ticks of the first try at a proof. Each later one gets four times as many.
const FIRST_TRY: u64 = 2_000_000;

/// Options for a run inside a member of a portfolio.
fn inner(mode: Mode, seed: Option<u64>) -> Options {
    Options { mode, seed, threads: Some(NonZeroUsize::MIN), ..Options::default() }
}

/// Solves the compilation optimally, with ever more ticks.
struct Prover<'a> {
    problem: &'a Problem,
    ticks: u64,
    has_proof: bool,
    statistics: Statistics,
}

impl Solver<Step> for Prover<'_> {
    fn run(&mut self, _: u64, _: Option<&Best<Step>>, budget: &mut Budget) -> Result<Report<Step>, Stop> {
        if self.has_proof {
            return Ok(Report::Exhausted);
        }
        let ticks = self.ticks;
        self.ticks = ticks.saturating_mul(4);
        let Some(model) = budget.within(ticks, |budget| compile(&self.problem.model, budget))? else {
            return Ok(Report::Paused);
        };
        let outcome =
            self.problem.with_model(model).solve_briefly(&inner(Mode::Optimal, None), ticks, budget)?;
        self.statistics += outcome.work();
        self.has_proof = outcome.solution.as_ref().is_some_and(|solution| solution.optimal);
        Ok(match (outcome.status, outcome.solution) {
            (Status::Solved | Status::Unknown(Reason::TimeLimit), Some(solution)) => {
                Report::Plan(restore(&solution.steps))
            }
            (Status::Unknown(Reason::TimeLimit), None) => Report::Paused,
            _ => Report::GaveUp,
        })
    }

    fn statistics(&self) -> Statistics {
        self.statistics
    }
}

impl Run<'_> {
    /// `first_use` is the model's first use of preferences or constraints.
    pub(super) fn solve_pddl3(
        &mut self,
        first_use: (Feature, Span),
        budget: &mut Budget,
    ) -> Result<Status, Stop> {
        let (model, options) = (&self.problem.model, self.options);
        if let Some(flaw) = planward_validate::broken_at_start(model, budget)? {
            let note = Diagnostic::note(flaw.diagnostic.code, flaw.diagnostic.span, flaw.diagnostic.message);
            self.outcome.diagnostics.push(self.problem.locate(&note));
            return Ok(Status::Unsolvable);
        }
        let mut is_weighed = false;
        model.metric.iter().for_each(|metric| {
            metric
                .expression
                .each_function(&mut |function, _| is_weighed |= model.preference(function).is_some())
        });
        // A named method gets the compilation as it is, and with time an optimal search is refused there.
        let is_direct =
            options.implied_method().is_some() || options.mode == Mode::Optimal && model.temporal().is_some();
        let status = match options.implied_method() {
            Some(crate::Method::Lifted) if is_weighed => {
                return Ok(self.refuse(&Diagnostic::unsupported(
                    "method `lifted`",
                    first_use.0,
                    first_use.1,
                )));
            }
            _ if is_direct || !is_weighed => self.solve_compiled(model, options, true, budget)?,
            _ => self.solve_compiled(
                &with_required(model, &[]),
                &Options { mode: Mode::First, weight: None, ..options.clone() },
                false,
                budget,
            )?,
        };
        if status == Status::Unsolvable
            && model.temporal().is_some()
            && model.constraints.iter().any(|constraint| constraint.counter.is_none())
        {
            let relaxed = self.problem.with_doubted(compile(&relax(&with_required(model, &[])), budget)?);
            return Ok(
                match super::solve(
                    &relaxed,
                    &Options { mode: Mode::First, ..options.clone() },
                    budget,
                    &mut |_| {},
                )
                .status
                {
                    Status::Solved => Status::Unknown(Reason::GaveUp),
                    status => status,
                },
            );
        }
        if status != Status::Solved || is_direct || !is_weighed {
            return Ok(status);
        }
        let verdict = match options.mode {
            Mode::Anytime => self.improve(budget)?,
            _ => match budget.within(EFFORT, |budget| self.improve(budget))? {
                None | Some(Verdict::Stopped(Stop::Effort)) => Verdict::GaveUp,
                Some(verdict) => verdict,
            },
        };
        match &mut self.outcome.solution {
            Some(best) if verdict == Verdict::Reached => best.optimal = true,
            _ if options.mode == Mode::Optimal => return self.solve_compiled(model, options, true, budget),
            _ => {}
        }
        Ok(self.status(verdict))
    }

    /// Solves the compilation of `model`, and publishes its plans. If it `is_whole`, its proofs about cost stand.
    fn solve_compiled(
        &mut self,
        model: &Model,
        options: &Options,
        is_whole: bool,
        budget: &mut Budget,
    ) -> Result<Status, Stop> {
        budget.phase("compiling");
        let (mut compiled, mut checking) = (self.problem.with_model(compile(model, budget)?), budget.clone());
        compiled.is_doubted = self.problem.is_doubted;
        let mut last_check = Ok(());
        let outcome = super::solve(&compiled, options, budget, &mut |event| {
            if let Event::Plan(solution) = event {
                last_check = self.publish(restore(&solution.steps), &mut checking).map(drop);
            }
        });
        self.count(outcome.work());
        let Outcome { status, solution, lower_bound, statistics, diagnostics, .. } = outcome;
        let own = &mut self.outcome;
        own.diagnostics.extend(diagnostics);
        own.statistics.found_by = statistics.found_by;
        if own.statistics.ground_actions.is_none() {
            (own.statistics.ground_actions, own.statistics.preparation_seconds) =
                (statistics.ground_actions, statistics.preparation_seconds);
        }
        if is_whole {
            own.lower_bound = lower_bound;
            own.solution
                .iter_mut()
                .zip(solution)
                .for_each(|(best, found)| best.optimal = found.optimal && found.cost == best.cost);
        }
        if own.status == Status::Unknown(Reason::InternalError) {
            return Ok(own.status);
        }
        if let (Status::Unsupported, None, Some((feature, span))) = (status, model.temporal(), model.pddl3())
        {
            let message = format!(
                "{} are compiled into conditional effects, disjunctions, derived predicates and, for times, numbers",
                feature.name()
            );
            own.diagnostics.push(self.problem.locate(&Diagnostic::note("compiled", span, message)));
        }
        // The status is about the best plan, which counts only if its check has come to an end.
        last_check.map(|()| status)
    }

    /// Lets the methods for quality take turns, starting from the solution so far.
    fn improve(&mut self, budget: &mut Budget) -> Result<Verdict, Stop> {
        let (problem, threads, seed) =
            (self.problem, members::threads(self.options), self.options.seed.unwrap_or(0));
        let (model, Some(first)) = (&problem.model, self.outcome.solution.clone()) else {
            return Ok(Verdict::GaveUp);
        };
        let observed = Observed::new(model, budget)?;
        // Where costs only add up, nothing beats paying for nothing.
        let floor = model
            .metric
            .as_ref()
            .filter(|_| observed.is_some())
            .and_then(|metric| model.initial_value(&metric.expression, &[]));
        let interpreter = planward_validate::Interpreter::new(model);
        let plan: Vec<_> =
            first.steps.iter().filter_map(|step| interpreter.names().step(step, None).ok()).collect();
        let (steps, plan) = (first.steps.clone(), &plan);
        let start = planward_search::Finished(Some(Report::Plan(steps)), Statistics::default());
        let mut members = vec![Member::new(self.outcome.statistics.found_by, |_| Ok(Box::new(start)))];
        for seed in (0..threads as u64).map(|index| seed.wrapping_add(index << 32)) {
            let steps = &first.steps;
            let member = match &observed {
                Some(observed) => Member::new("annealing", move |budget| {
                    Ok(Box::new(Annealer::new(observed, plan, seed, budget)?))
                }),
                None => Member::new("choice of preferences", move |_| {
                    Ok(Box::new(Selection::new(problem, steps.clone(), seed)))
                }),
            };
            members.push(member.share(if observed.is_some() { 12 } else { 2 }).from_plan());
        }
        if model.temporal().is_none() {
            let prover =
                Prover { problem, ticks: FIRST_TRY, has_proof: false, statistics: Statistics::default() };
            members.push(Member::new("compilation", |_| Ok(Box::new(prover))).from_plan());
        }
        let mut judge = |steps: &[Step], _, budget: &mut Budget| {
            let badness = if steps == first.steps {
                Some(self.badness(&first))
            } else {
                self.publish(steps.to_vec(), budget)?
            };
            // The portfolio takes a cost of zero for proved.
            let is_floor = self.outcome.solution.as_ref().map(|best| &best.cost) == floor.as_ref();
            Ok(badness.map(|badness: Number| if is_floor { 0 } else { rank(number::to_f64(&badness)) }))
        };
        let conclusion =
            Portfolio { aim: Aim::Within(1, 1), threads, judge: &mut judge }.run(members, budget);
        self.count(conclusion.statistics);
        self.outcome.statistics.found_by = conclusion.finder;
        Ok(conclusion.verdict)
    }
}
