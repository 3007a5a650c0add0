//! A run: picks the way to solve a problem, lets a portfolio search, and validates what it finds.

mod alternatives;
mod belief;
mod classical;
pub(crate) mod explicit;
mod guided;
mod hierarchical;
mod nondeterministic;
mod numeric;
mod preferences;
mod probabilistic;
mod temporal;

use planward_base::Stop;
use planward_classical::Analysis;
use planward_ground::normal::Normal;
use planward_ground::{CostScale, Task};
use planward_model::{Decomposition, Diagnostic, Feature, Span, Uncertainty, number};
use planward_search::{Aim, Conclusion, Cost, Member, Portfolio, Verdict};

use crate::outcome::json_number;
use crate::request::usage;
use crate::{
    Budget, Error, Event, Method, Mode, Number, Options, Outcome, Problem, Reason, Solution, Status, Step,
    Violation, members,
};

/// A run in progress.
struct Run<'a> {
    problem: &'a Problem,
    options: &'a Options,
    on_event: &'a mut (dyn FnMut(Event) + Send),
    outcome: Outcome,
    is_announced: bool,
}

pub fn solve(
    problem: &Problem,
    options: &Options,
    budget: &mut Budget,
    on_event: &mut (dyn FnMut(Event) + Send),
) -> Outcome {
    solve_ground(problem, None, options, budget, on_event)
}

/// Like [`solve`], on the problem's ground task if that is at hand.
pub fn solve_ground(
    problem: &Problem,
    ground: Option<Analysis>,
    options: &Options,
    budget: &mut Budget,
    on_event: &mut (dyn FnMut(Event) + Send),
) -> Outcome {
    let mut run = Run {
        problem,
        options,
        on_event,
        outcome: Outcome::new(Status::Unknown(Reason::GaveUp)),
        is_announced: false,
    };
    run.outcome.diagnostics = problem.warnings().to_vec();
    let status = match options.check().map(|()| run.solve(ground, budget)) {
        Ok(Ok(status)) => status,
        Ok(Err(_)) if run.outcome.solution.is_some() && options.mode != Mode::Optimal => Status::Solved,
        Ok(Err(stop)) => Status::Unknown(stop.into()),
        Err(message) => {
            run.outcome.diagnostics.extend(Error::new(Status::UsageError, "usage", message).diagnostics);
            Status::UsageError
        }
    };
    run.announce(status, budget);
    run.outcome
}

impl Run<'_> {
    fn solve(&mut self, ground: Option<Analysis>, budget: &mut Budget) -> Result<Status, Stop> {
        let model = &self.problem.model;
        if let Some(plans) = self.options.plans.filter(|plans| plans.get() > 1) {
            return self.solve_repeatedly(plans.get(), budget);
        }
        let Options { objective, discount, epsilon, horizon, guarantee, method, .. } = *self.options;
        let (uncertainty, is_probabilistic) = (model.uncertainty(), model.is_probabilistic());
        if !is_probabilistic && (objective.is_some() || discount.or(epsilon).is_some() || horizon.is_some()) {
            return Ok(self.fail(usage(
                "an objective, a discount, an epsilon and a horizon are for tasks with probabilities",
            )));
        } else if guarantee.is_some() && !matches!(uncertainty, Some((Uncertainty::Nondeterministic, _))) {
            return Ok(
                self.fail(usage("a guarantee is for tasks with `oneof` effects whose states are seen"))
            );
        } else if let Some(method) = method.filter(|method| method.is_probabilistic() && !is_probabilistic) {
            return Ok(self.refuse(&Diagnostic::error(
                Diagnostic::UNSUPPORTED,
                None,
                format!("method `{}` cannot handle a task without probabilities", method.name()),
            )));
        } else if let Some((kind, cause)) = uncertainty {
            let status =
                self.solve_uncertain(kind, cause, budget).and_then(|status| self.unless_misspelt(status));
            return Ok(status.unwrap_or_else(|error| self.fail(error)));
        }
        if let Some(analysis) = ground {
            return self.search(analysis, budget);
        }
        if let Some(estimate) = &self.options.estimate {
            return self.solve_guided(estimate, budget);
        }
        if let Some(network) = &model.network {
            return self.solve_hierarchical(network.span, budget);
        }
        if let Some(first_use) = model.pddl3() {
            return self.solve_pddl3(first_use, budget);
        }
        match (model.temporal(), model.beyond_classical()) {
            (Some(first_use), _) => self.solve_temporal(first_use, budget),
            (_, Some((feature, span))) if self.options.method == Some(Method::Lifted) => {
                Ok(self.refuse(&Diagnostic::unsupported("method `lifted`", feature, span)))
            }
            (_, Some(_)) => self.solve_numeric(&Normal::new(model, budget)?, budget),
            (None, None) => self.solve_classical(&Normal::new(model, budget)?, budget),
        }
    }

    /// Published models misspell constants in outcomes, so the reader lets that pass. It must not pass for a proof.
    fn unless_misspelt(&self, status: Status) -> Result<Status, Error> {
        const CODE: &str = "unknown-object";
        if status == Status::Unsolvable && self.problem.warnings().iter().any(|warning| warning.code == CODE)
        {
            let message =
                "there is no solution with the unknown object in an outcome; correct its name or declare it";
            return Err(Error::new(Status::InputError, CODE, message));
        }
        Ok(status)
    }

    fn solve_uncertain(
        &mut self,
        kind: Uncertainty,
        cause: (Feature, Span),
        budget: &mut Budget,
    ) -> Result<Status, Error> {
        if self.options.estimate.is_some() {
            return Ok(self.refuse(&Diagnostic::unsupported("a heuristic of your own", cause.0, cause.1)));
        } else if let Some(refusal) =
            self.named_method(cause).filter(|_| !self.options.method.is_some_and(Method::is_probabilistic))
        {
            return Ok(self.refuse(&refusal));
        }
        match (&self.problem.explicit, kind) {
            (Some(model), _) => Ok(self.take_over(explicit::solve_explicit(model, self.options, budget))),
            (_, Uncertainty::Probabilistic) => self.solve_probabilistic(budget),
            (_, Uncertainty::PartiallyObservable) => self.solve_hidden(budget),
            (_, Uncertainty::Nondeterministic) => self.solve_nondeterministic(budget),
            _ => self.solve_with_beliefs(kind == Uncertainty::Conformant, budget),
        }
    }

    fn count(&mut self, work: planward_search::Statistics) {
        let statistics = &mut self.outcome.statistics;
        statistics.expanded += work.expanded;
        statistics.evaluated += work.evaluated;
        statistics.generated += work.generated;
    }

    fn run_portfolio<'a>(
        &mut self,
        task: &Task,
        members: Vec<Member<'a>>,
        aim: Aim,
        budget: &mut Budget,
    ) -> Conclusion<'a> {
        let (model, threads, statistics) =
            (&self.problem.model, members::threads(self.options), &mut self.outcome.statistics);
        if statistics.ground_actions.is_none() {
            (statistics.ground_actions, statistics.preparation_seconds) =
                (Some(task.operator_count()), budget.elapsed().as_secs_f64());
        }
        let mut judge = |plan: &[planward_search::Step], bound: Option<Cost>, budget: &mut Budget| {
            let (cost, steps) =
                (task.cost_of(plan), plan.iter().map(|&operator| model.write_step(&task.action(operator))));
            Ok((bound.is_some_and(|bound| bound <= cost) || self.publish(steps.collect(), budget)?.is_some())
                .then_some(cost))
        };
        let conclusion = Portfolio { aim, threads, judge: &mut judge }.run(members, budget);
        self.count(conclusion.statistics);
        self.outcome.statistics.found_by = conclusion.finder;
        conclusion
    }

    /// Searches a task whose costs add up to the metric.
    fn search(&mut self, analysis: Analysis, budget: &mut Budget) -> Result<Status, Stop> {
        let (task, options) = (&analysis.task, self.options);
        let conclusion = match members::members(&self.problem.model, &analysis, options, budget)? {
            Ok(members) => self.run_portfolio(task, members, aim(options), budget),
            Err(refusal) => return Ok(self.refuse(&refusal)),
        };
        // The default's first heuristic counts steps, whatever they cost.
        let is_cost = options
            .heuristics
            .first()
            .map_or(options.implied_method().is_some() || options.mode == Mode::Optimal, |first| {
                first.measures_cost()
            });
        let unit = if is_cost { task.scale.unit.clone() } else { number::from_integer(1) };
        self.outcome.statistics.initial_h = conclusion
            .statistics
            .initial_h
            .and_then(|value| json_number(&(unit * number::from_integer(value))));
        let status = self.conclude(&conclusion, &task.scale);
        self.announce(status, budget);
        Ok(status)
    }

    /// Completes the outcome and sends it to the caller, once.
    fn announce(&mut self, status: Status, budget: &Budget) {
        if !std::mem::replace(&mut self.is_announced, true) {
            (self.outcome.status, self.outcome.statistics.seconds) = (status, budget.elapsed().as_secs_f64());
            (self.on_event)(Event::Done(&self.outcome));
        }
    }

    /// The refusal of a method that the options name or imply, for a `feature` that has its own methods.
    fn named_method(&self, (feature, span): (Feature, Span)) -> Option<Diagnostic> {
        let who = format!("method `{}`", self.options.implied_method()?.name());
        Some(
            Diagnostic::unsupported(&who, feature, span)
                .help("leave the choice of method and heuristic to planward".to_owned()),
        )
    }

    fn fail(&mut self, error: Error) -> Status {
        self.outcome.diagnostics.extend(error.diagnostics);
        error.status
    }

    fn refuse(&mut self, refusal: &Diagnostic) -> Status {
        self.outcome.diagnostics.push(self.problem.locate(refusal));
        Status::Unsupported
    }

    /// What is to be made small: the metric or its negative, or else the makespan or the length.
    fn badness(&self, solution: &Solution) -> Number {
        match (&self.problem.model.metric, &solution.makespan) {
            (Some(metric), _) if metric.maximize => -&solution.cost,
            (None, Some(makespan)) => makespan.clone(),
            _ => solution.cost.clone(),
        }
    }

    /// Validates a plan and, if it passes and is the best, makes it the solution. Returns its badness if it passes.
    fn publish(&mut self, steps: Vec<Step>, budget: &mut Budget) -> Result<Option<Number>, Stop> {
        self.publish_with(steps, None, budget)
    }

    fn publish_with(
        &mut self,
        steps: Vec<Step>,
        decomposition: Option<Decomposition>,
        budget: &mut Budget,
    ) -> Result<Option<Number>, Stop> {
        let model = &self.problem.model;
        budget.phase("validating");
        let verdict = match &decomposition {
            Some(decomposition) => {
                planward_validate::validate_decomposition(model, &steps, decomposition, budget)?
                    .map(|cost| (cost, Vec::new()))
            }
            None => planward_validate::assess(model, &steps, budget)?,
        };
        let (cost, violations) = match verdict {
            Ok(assessment) => assessment,
            Err(flaw) => {
                self.outcome.diagnostics.extend(Error::internal(&flaw.diagnostic.message).diagnostics);
                self.outcome.status = Status::Unknown(Reason::InternalError);
                return Ok(None);
            }
        };
        Ok(Some(self.adopt(steps, decomposition, cost, Violation::list(model, violations))))
    }

    /// Makes a validated plan the solution if it is the best. Returns its badness.
    fn adopt(
        &mut self,
        steps: Vec<Step>,
        decomposition: Option<Decomposition>,
        cost: Number,
        violations: Vec<Violation>,
    ) -> Number {
        let model = &self.problem.model;
        let ends = steps.iter().filter_map(|step| Some(step.timing.as_ref()?.end()));
        let makespan = model.temporal().map(|_| ends.max().unwrap_or_default());
        let solution = Solution {
            steps,
            decomposition,
            cost,
            makespan,
            has_metric: model.metric.is_some(),
            optimal: false,
            violations,
        };
        let badness = self.badness(&solution);
        // With rounded costs, a plan that search takes for better may not be.
        if self.outcome.solution.as_ref().is_none_or(|best| badness < self.badness(best)) {
            (self.on_event)(Event::Plan(self.outcome.solution.insert(solution)));
        }
        badness
    }

    fn conclude<T>(&mut self, conclusion: &Conclusion<T>, scale: &CostScale) -> Status {
        let (model, Outcome { statistics, solution, lower_bound, .. }) =
            (&self.problem.model, &mut self.outcome);
        statistics.parallel_steps =
            conclusion.statistics.parallel_steps.filter(|_| self.options.implied_method().is_some());
        let start = model
            .metric
            .as_ref()
            .and_then(|metric| model.initial_value(&metric.expression, &[]))
            .unwrap_or_default();
        let maximize = model.metric.as_ref().is_some_and(|metric| metric.maximize);
        let proved = &scale.unit
            * number::from_integer(conclusion.lower_bound.min(conclusion.upper_bound.unwrap_or(Cost::MAX)));
        let proved = if maximize { start - proved } else { start + proved };
        if let Some(solution) = solution {
            solution.optimal = solution.cost == proved;
        }
        *lower_bound = (conclusion.lower_bound > 0 && conclusion.verdict != Verdict::Unsolvable && !maximize)
            .then_some(proved);
        // Only a sum of costs beyond 64 bits can part the search's proof from the exact one.
        let is_unproved = self.options.mode == Mode::Optimal
            && aim(self.options) == Aim::Within(1, 1)
            && !solution.as_ref().is_some_and(|solution| solution.optimal);
        self.status(if is_unproved && conclusion.verdict == Verdict::Reached {
            Verdict::GaveUp
        } else {
            conclusion.verdict
        })
    }

    fn status(&self, verdict: Verdict) -> Status {
        match verdict {
            _ if self.outcome.status == Status::Unknown(Reason::InternalError) => self.outcome.status,
            Verdict::Reached => Status::Solved,
            _ if self.outcome.solution.is_some() && self.options.mode != Mode::Optimal => Status::Solved,
            Verdict::Unsolvable => Status::Unsolvable,
            Verdict::GaveUp => Status::Unknown(Reason::GaveUp),
            Verdict::Stopped(stop) => Status::Unknown(stop.into()),
        }
    }
}

fn aim(options: &Options) -> Aim {
    let (numerator, denominator) = options.fraction();
    match options.mode {
        Mode::First => Aim::First,
        Mode::Anytime => Aim::Within(1, 1),
        Mode::Optimal => Aim::Within(numerator, denominator),
    }
}
