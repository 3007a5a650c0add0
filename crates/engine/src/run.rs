//! Solves a classical problem: grounds it, picks the members of a portfolio, and validates what they find.

use planward_base::Stop;
use planward_classical::{Aim, Analysis, Conclusion, Lifted, Portfolio, Verdict};
use planward_ground::normal::Normal;
use planward_ground::{CostScale, Grounding, MAX_GROUND_SIZE, ground};
use planward_model::{Diagnostic, GroundAction, Metric, number};
use planward_search::{Cost, Step};

use crate::outcome::json_number;
use crate::{
    Budget, Error, Event, Method, Mode, Options, Outcome, Problem, Reason, Solution, Status, members,
};

/// The limits of one try at grounding. After a failed one, lifted search gets half as many ticks.
struct Attempt {
    size: usize,
    ticks: u64,
}

const ATTEMPTS: [Attempt; 3] = [
    Attempt { size: 600_000, ticks: 200_000_000 },
    Attempt { size: 5_000_000, ticks: 1_500_000_000 },
    Attempt { size: MAX_GROUND_SIZE, ticks: u64::MAX },
];

/// About what a ground action takes, in the task and in the heuristics.
const BYTES_PER_INSTANCE: u64 = 400;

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
    let mut run = Run {
        problem,
        options,
        on_event,
        outcome: Outcome::new(Status::Unknown(Reason::GaveUp)),
        is_announced: false,
    };
    run.outcome.diagnostics = problem.warnings().to_vec();
    let status = match options.check().map(|()| run.solve(budget)) {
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
    fn solve(&mut self, budget: &mut Budget) -> Result<Status, Stop> {
        let normal = Normal::new(&self.problem.model, budget)?;
        let may_lift = self.options.implied_method().is_none() && self.options.mode != Mode::Optimal;
        let attempts = match self.options.method {
            Some(Method::Lifted) => &[][..],
            _ if may_lift => &ATTEMPTS[..],
            _ => &ATTEMPTS[ATTEMPTS.len() - 1..],
        };
        let mut lifted = None;
        for attempt in attempts {
            // Only a large attempt is worth asking the system about memory.
            let room = if attempt.size > ATTEMPTS[0].size && may_lift {
                budget.free_memory() / BYTES_PER_INSTANCE
            } else {
                u64::MAX
            };
            match budget
                .within(attempt.ticks, |budget| ground(&normal, attempt.size.min(room as usize), budget))
            {
                Ok(Some(Grounding::Task(task))) => {
                    self.count(lifted.take().map(|lifted: Lifted| lifted.statistics()).unwrap_or_default());
                    return self.search(Analysis::new(*task), budget);
                }
                Ok(Some(Grounding::Unsolvable)) => return Ok(Status::Unsolvable),
                Ok(Some(Grounding::Refused(refusal))) => return Ok(self.refuse(&refusal)),
                Ok(Some(Grounding::TooLarge) | None) | Err(Stop::Memory) if may_lift => {}
                Ok(_) => return Err(Stop::Memory),
                Err(stop) => return Err(stop),
            }
            if self.outcome.solution.is_none() {
                match self.search_lifted(&normal, &mut lifted, attempt.ticks / 2, budget)? {
                    Some(Status::Solved) if self.options.mode == Mode::Anytime => {}
                    Some(Status::Unknown(Reason::GaveUp)) | None => {}
                    Some(status) => return Ok(status),
                }
            }
        }
        if self.outcome.solution.is_some() {
            return Ok(Status::Solved);
        }
        Ok(self
            .search_lifted(&normal, &mut lifted, u64::MAX, budget)?
            .unwrap_or(Status::Unknown(Reason::GaveUp)))
    }

    /// Goes on with the lifted search for `ticks`, and returns its status if it ends.
    fn search_lifted<'a>(
        &mut self,
        normal: &'a Normal,
        lifted: &mut Option<Lifted<'a>>,
        ticks: u64,
        budget: &mut Budget,
    ) -> Result<Option<Status>, Stop> {
        let mut search = lifted.take().map_or_else(|| Lifted::new(normal, budget), Ok)?;
        let result = search.run(ticks, budget);
        if matches!(result, Ok(Err(None))) {
            *lifted = Some(search);
            return Ok(None);
        }
        self.count(search.statistics());
        Ok(Some(match result? {
            Ok(plan) => {
                self.outcome.statistics.found_by = "lifted search";
                if self.publish(plan.into_iter(), budget)? { Status::Solved } else { self.outcome.status }
            }
            Err(Some(Verdict::Unsolvable)) => Status::Unsolvable,
            Err(_) => Status::Unknown(Reason::GaveUp),
        }))
    }

    fn count(&mut self, work: planward_search::Statistics) {
        let statistics = &mut self.outcome.statistics;
        statistics.expanded += work.expanded;
        statistics.evaluated += work.evaluated;
        statistics.generated += work.generated;
    }

    fn search(&mut self, analysis: Analysis, budget: &mut Budget) -> Result<Status, Stop> {
        let (task, options, threads) = (&analysis.task, self.options, members::threads(self.options));
        self.outcome.statistics.ground_actions = Some(task.operator_count());
        self.outcome.statistics.preparation_seconds = budget.elapsed().as_secs_f64();
        let members = match members::members(&self.problem.model, &analysis, options, threads, budget)? {
            Ok(members) => members,
            Err(refusal) => return Ok(self.refuse(&refusal)),
        };
        let mut publish = |plan: &[Step], budget: &mut Budget| {
            self.publish(plan.iter().map(|&operator| task.action(operator)), budget)
        };
        let portfolio = Portfolio {
            aim: aim(options),
            threads,
            cost_of: &|plan| task.cost_of(plan),
            publish: &mut publish,
        };
        let conclusion = portfolio.run(members, budget);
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

    fn refuse(&mut self, refusal: &Diagnostic) -> Status {
        self.outcome.diagnostics.push(self.problem.locate(refusal));
        Status::Unsupported
    }

    /// Validates a plan and, if it passes, makes it the solution.
    fn publish(
        &mut self,
        plan: impl Iterator<Item = GroundAction>,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let model = &self.problem.model;
        let steps: Vec<_> = plan.map(|step| model.write_step(&step)).collect();
        budget.phase("validating");
        match planward_validate::validate(model, &steps, budget)? {
            // With rounded costs, a plan that search takes for better may not be.
            Ok(cost) if self.outcome.solution.as_ref().is_some_and(|best| best.cost <= cost) => {}
            Ok(cost) => (self.on_event)(Event::Plan(self.outcome.solution.insert(Solution {
                steps,
                cost,
                has_metric: model.metric != Metric::Length,
                optimal: false,
            }))),
            Err(flaw) => {
                self.outcome.diagnostics.extend(Error::internal(&flaw.diagnostic.message).diagnostics);
                self.outcome.status = Status::Unknown(Reason::InternalError);
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn conclude(&mut self, conclusion: &Conclusion, scale: &CostScale) -> Status {
        self.count(conclusion.statistics);
        let Outcome { statistics, solution, lower_bound, status, .. } = &mut self.outcome;
        statistics.found_by = conclusion.finder;
        statistics.parallel_steps =
            conclusion.statistics.parallel_steps.filter(|_| self.options.implied_method().is_some());
        let start = self.problem.model.metric.start();
        let proved = conclusion.lower_bound.min(conclusion.upper_bound.unwrap_or(Cost::MAX));
        let proved = start + &scale.unit * number::from_integer(proved);
        if let Some(solution) = solution {
            solution.optimal = solution.cost == proved;
        }
        *lower_bound =
            (conclusion.lower_bound > 0 && conclusion.verdict != Verdict::Unsolvable).then_some(proved);
        match conclusion.verdict {
            _ if *status == Status::Unknown(Reason::InternalError) => *status,
            // Only a sum of costs beyond 64 bits can part the search's proof from the exact one.
            Verdict::Reached
                if aim(self.options) == Aim::Within(1, 1)
                    && self.options.mode == Mode::Optimal
                    && !solution.as_ref().is_some_and(|solution| solution.optimal) =>
            {
                Status::Unknown(Reason::GaveUp)
            }
            Verdict::Reached => Status::Solved,
            _ if solution.is_some() && self.options.mode != Mode::Optimal => Status::Solved,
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
