//! Checks a schedule: starts, ends and timed events in order of time, and what goes on between them.
//!
//! The happenings of one instant all read the state before it, and must not interfere.

mod flow;
mod interference;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use planward_base::{Budget, Stop};
use planward_model::{
    Action, Comparator, Condition, Deferred, Diagnostic, Durative, Model, Number, ObjectId, Scope, Timing,
    WrittenStep, number,
};

use crate::evaluate::{Evaluation, Frame};
use crate::explain::{self, Author, History};
use crate::interpreter::Obstacle;
use crate::survey::Findings;
use crate::trajectory::Monitor;
use crate::{Change, Failure, Flaw, Interpreter, State, Survey, conclude};

static TRUE: Condition = Condition::And(Vec::new());

/// Stands for a step that is not well formed.
static NOTHING: LazyLock<(Action, Timing)> =
    LazyLock::new(|| (Action::default(), Timing { start: Number::default(), duration: None }));

#[derive(Clone, Copy)]
enum Happening {
    Event(usize),
    Start(usize),
    End(usize),
}

impl Happening {
    fn author(self) -> Author {
        match self {
            Self::Event(event) => Author::Event(event),
            Self::Start(step) | Self::End(step) => Author::Step(step),
        }
    }
}

struct Step<'a> {
    action: &'a Action,
    timing: &'a Timing,
    frame: Frame<'a>,
    has_ended: bool,
    /// The instances of deferred effects whose conditions have held so far.
    deferred: Vec<(&'a Deferred, Frame<'a>)>,
}

impl<'a> Step<'a> {
    fn new(action: &'a Action, timing: &'a Timing, arguments: &[ObjectId]) -> Self {
        Self {
            action,
            timing,
            frame: Frame::new(&action.variables, arguments),
            has_ended: false,
            deferred: Vec::new(),
        }
    }

    fn is_sudden(&self) -> bool {
        self.timing.duration.as_ref().is_none_or(|duration| *duration == Number::default())
    }
}

struct Run<'a, 'b> {
    interpreter: &'b Interpreter<'a>,
    plan: &'a [WrittenStep],
    steps: Vec<Step<'a>>,
    state: State,
    history: History<'a>,
    /// The steps that have started and not ended.
    running: Vec<(usize, &'a Durative)>,
    findings: Findings,
    budget: &'b mut Budget,
}

/// The value of the schedule's metric, or its first flaw. `visit` sees the state before and after each instant.
pub fn follow_schedule(
    model: &Model,
    plan: &[WrittenStep],
    visit: &mut dyn FnMut(&Number, &State),
    budget: &mut Budget,
) -> Result<Result<Number, Flaw>, Stop> {
    Failure::split(run(model, plan, &mut Monitor::default(), visit, budget))
}

pub(crate) fn run<'a>(
    model: &'a Model,
    plan: &'a [WrittenStep],
    monitor: &mut Monitor<'a>,
    visit: &mut dyn FnMut(&Number, &State),
    budget: &mut Budget,
) -> Result<Number, Failure> {
    let interpreter = Interpreter::new(model);
    let mut run = Run::new(&interpreter, plan, Findings::strict(), budget);
    run.follow(None, monitor, visit)?;
    let makespan = run.makespan();
    monitor.finish(&interpreter, &mut run.state, (plan.len(), &makespan))?;
    Ok(conclude(&interpreter, &run.state, (plan.len(), &makespan), &run.history, &mut drop, run.budget)??)
}

/// Follows a plan that is being edited to its end, or `until` a time: a step with a flaw still has its effects. The
/// goal is not looked at. In a model without time, the steps must start at 0, 1, 2 and so on.
pub fn survey(
    model: &Model,
    plan: &[WrittenStep],
    until: Option<&Number>,
    visit: &mut dyn FnMut(&Number, &State),
    budget: &mut Budget,
) -> Result<Survey, Stop> {
    let (interpreter, mut monitor) = (Interpreter::new(model), Monitor::default());
    let mut run = Run::new(&interpreter, plan, Findings::lenient(), budget);
    let followed = Failure::split(run.follow(until, &mut monitor, visit))?;
    let (makespan, Run { mut state, findings, .. }) = (run.makespan(), run);
    let finished = match until {
        Some(_) => Ok(()),
        None => Failure::split(monitor.finish(&interpreter, &mut state, (plan.len(), &makespan)))?,
    };
    let mut flaws = findings.into_flaws();
    flaws.extend(followed.and(finished).err());
    let cost = interpreter.measure(&state, plan.len(), &makespan);
    Ok(Survey { flaws, state, cost, violations: monitor.violations })
}

/// Whether `written` is `exact` to as many decimals as it has, and at least three.
fn is_rounding(written: &Number, exact: &Number) -> bool {
    let unit = number::from_integer(10).pow(-(number::places(written).unwrap_or(0).max(3) as i32));
    &(exact - &unit) < written && written < &(exact + unit)
}

impl<'a, 'b> Run<'a, 'b> {
    fn new(
        interpreter: &'b Interpreter<'a>,
        plan: &'a [WrittenStep],
        findings: Findings,
        budget: &'b mut Budget,
    ) -> Self {
        let (state, history) = (interpreter.initial_state(), History::new(plan, &|place| place + 1));
        Self { interpreter, plan, steps: Vec::new(), state, history, running: Vec::new(), findings, budget }
    }

    fn is_temporal(&self) -> bool {
        self.interpreter.model.temporal().is_some()
    }

    fn makespan(&self) -> Number {
        match self.is_temporal() {
            true => self.steps.iter().map(|step| step.timing.end()).max().unwrap_or_default(),
            false => number::from_integer(self.steps.len()),
        }
    }

    fn follow(
        &mut self,
        until: Option<&Number>,
        monitor: &mut Monitor<'a>,
        visit: &mut dyn FnMut(&Number, &State),
    ) -> Result<(), Failure> {
        let mut now = Number::default();
        self.findings.note(monitor.start(self.interpreter, &self.state, self.budget))?;
        visit(&now, &self.state);
        for (time, happenings) in self.agenda()? {
            if let Some(until) = until.filter(|until| **until < time) {
                return if *until > now { self.pass(&now, until) } else { Ok(()) };
            }
            self.pass(&now, &time)?;
            visit(&time, &self.state);
            now = time;
            for happening in &happenings {
                if let Happening::End(step) = *happening {
                    self.steps[step].has_ended = true;
                }
            }
            self.running.retain(|&(step, _)| !self.steps[step].has_ended);
            self.check_invariants(&now)?;
            let interference = self.check_interference(&happenings, &now);
            self.findings.note(interference)?;
            // An action that takes no time needs its invariant, and ends, after everything else of its instant.
            let is_late = |happening: &Happening| matches!(*happening, Happening::End(step) if self.steps[step].is_sudden());
            let (late, early): (Vec<_>, Vec<_>) = happenings.into_iter().partition(is_late);
            self.happen(&early, &now)?;
            let sudden = late.iter().filter_map(|happening| match happening.author() {
                Author::Step(step) => Some((step, self.steps[step].action.durative.as_deref()?)),
                Author::Event(_) => None,
            });
            let lasting = std::mem::replace(&mut self.running, sudden.collect());
            self.check_invariants(&now)?;
            self.running = lasting;
            self.happen(&late, &now)?;
            self.check_invariants(&now)?;
            visit(&now, &self.state);
            if !self.interpreter.model.constraints.is_empty() {
                self.watch(monitor, &early, &now)?;
            }
            for happening in early {
                if let Happening::Start(step) = happening {
                    let Step { action, has_ended, .. } = self.steps[step];
                    let durative = action.durative.as_deref().filter(|_| !has_ended);
                    self.running.extend(durative.map(|durative| (step, durative)));
                }
            }
        }
        Ok(())
    }

    /// Shows the constraints the state after an instant. Without time, they count the steps that are done.
    fn watch(
        &mut self,
        monitor: &mut Monitor<'a>,
        happenings: &[Happening],
        now: &Number,
    ) -> Result<(), Failure> {
        let (step, time, cause) = match happenings {
            &[Happening::Start(step)] if !self.is_temporal() => {
                (Some(step + 1), number::from_integer(step + 1), self.name(step))
            }
            _ => (None, now.clone(), format!("what happens at time {}", number::format(now))),
        };
        let cause = (step, &(|| cause.clone()) as &dyn Fn() -> String);
        self.findings.note(monitor.observe(self.interpreter, &self.state, &time, cause, self.budget))
    }

    /// Looks up the steps, and sorts all happenings by time.
    fn agenda(&mut self) -> Result<BTreeMap<Number, Vec<Happening>>, Failure> {
        let (model, mut agenda) = (self.interpreter.model, BTreeMap::<_, Vec<_>>::new());
        for (index, event) in model.events.iter().enumerate() {
            agenda.entry(event.time.clone()).or_default().push(Happening::Event(index));
        }

        for index in 0..self.plan.len() {
            self.budget.tick(2000)?;
            match self.look_up(index) {
                Ok(step) => {
                    if step.action.durative.is_some() {
                        agenda.entry(step.timing.end()).or_default().push(Happening::End(index));
                    }
                    agenda.entry(step.timing.start.clone()).or_default().push(Happening::Start(index));
                    self.steps.push(step);
                }
                Err(failure) => {
                    self.findings.note(Err(failure))?;
                    let (action, timing) = &*NOTHING;
                    self.steps.push(Step::new(action, timing, &[]));
                }
            }
        }
        Ok(agenda)
    }

    fn look_up(&self, index: usize) -> Result<Step<'a>, Failure> {
        let written = &self.plan[index];
        let step = self.interpreter.names().step(written, Some(index + 1)).map_err(Failure::Flaw)?;
        let action = &self.interpreter.model.actions[step.action];
        let flaw = |problem: &str| {
            let error = Diagnostic::error("timing", written.span, format!("{} {problem}", self.name(index)));
            let diagnostic =
                error.help("a step of a schedule looks like `0.000: (action ...) [1.000]`".to_owned());
            Failure::Flaw(Box::new(Flaw { step: Some(index + 1), diagnostic }))
        };
        let timing = written.timing.as_deref().ok_or_else(|| flaw("has no start time"))?;
        let zero = Number::default();
        match (&action.durative, &timing.duration) {
            _ if timing.start < zero => Err(flaw("starts before time zero")),
            (_, Some(duration)) if *duration < zero => Err(flaw("has a negative duration")),
            (Some(_), None) => Err(flaw("has no duration")),
            (None, Some(duration)) if *duration > zero => Err(flaw("is instantaneous, but has a duration")),
            _ => Ok(Step::new(action, timing, &step.arguments)),
        }
    }

    fn describe(&self, happening: Happening) -> String {
        match happening {
            Happening::Event(_) => "a timed literal".to_owned(),
            Happening::Start(step) if self.steps[step].action.durative.is_none() => self.name(step),
            Happening::Start(step) => format!("the start of {}", self.name(step)),
            Happening::End(step) => format!("the end of {}", self.name(step)),
        }
    }

    fn name(&self, step: usize) -> String {
        format!("step {}, {},", step + 1, self.plan[step])
    }

    fn fail(
        &mut self,
        author: Author,
        code: &'static str,
        heading: &str,
        obstacle: Obstacle<'a>,
    ) -> Result<(), Failure> {
        let (step, span, owner) = match author {
            Author::Step(step) => (Some(step + 1), self.plan[step].span, self.steps[step].action.span),
            Author::Event(event) => (None, None, self.interpreter.model.events[event].span),
        };
        if self.findings.is_known(step) {
            return Ok(());
        }
        let reason =
            explain::obstacle(self.interpreter, &self.state, obstacle, owner, &self.history, self.budget)?;
        self.findings.note(Err(Flaw { step, diagnostic: reason.into_diagnostic(code, span, heading) }.into()))
    }

    /// Applies happenings that all read the present state.
    fn happen(&mut self, happenings: &[Happening], now: &Number) -> Result<(), Failure> {
        let mut changes = Vec::new();
        for &happening in happenings {
            changes.push(match self.attempt(happening, now)? {
                Ok(change) => change,
                Err((obstacle, regardless)) => {
                    let when = if self.is_temporal() {
                        format!("at time {}, ", number::format(now))
                    } else {
                        String::new()
                    };
                    let heading = format!("{when}{} cannot happen", self.describe(happening));
                    self.fail(happening.author(), "precondition", &heading, obstacle)?;
                    regardless
                }
            });
        }
        for (happening, change) in happenings.iter().zip(changes) {
            self.history.record(happening.author(), &self.state, &change);
            change.apply(self.interpreter.model, &mut self.state);
        }
        Ok(())
    }

    /// What a happening changes; or why it cannot happen, and what it would change.
    fn attempt(
        &mut self,
        happening: Happening,
        now: &Number,
    ) -> Result<Result<Change, (Obstacle<'a>, Change)>, Failure> {
        let (condition, effects) = match happening {
            Happening::Event(event) => {
                (&TRUE, vec![(&self.interpreter.model.events[event].effect, Frame::new(&[], &[]))])
            }
            Happening::Start(step) => {
                let action = self.steps[step].action;
                action.durative.iter().try_for_each(|durative| self.begin(step, durative, now))?;
                (&action.precondition, vec![(&action.effect, self.steps[step].frame.clone())])
            }
            Happening::End(step) => {
                let Step { action, frame, deferred, .. } = &mut self.steps[step];
                let durative = action.durative.as_deref().expect("only durative actions end");
                let deferred = deferred.drain(..).map(|(deferred, frame)| (&deferred.effect, frame));
                (
                    &durative.end_condition,
                    [(&durative.end_effect, frame.clone())].into_iter().chain(deferred).collect(),
                )
            }
        };
        let mut frame = effects[0].1.clone();
        let mut happen = |condition| {
            self.interpreter.happen(&self.state, condition, effects.iter().cloned(), &mut frame, self.budget)
        };
        Ok(match happen(condition)? {
            Ok(change) => Ok(change),
            Err(obstacle) => Err((obstacle, happen(&TRUE)?.unwrap_or_default())),
        })
    }

    /// Checks a step's duration, and notes which of its deferred effects are to come.
    fn begin(&mut self, index: usize, durative: &'a Durative, now: &Number) -> Result<(), Failure> {
        let mut evaluation = Evaluation::new(self.interpreter, &self.state, self.budget);
        let Step { action, timing, frame, deferred, .. } = &mut self.steps[index];
        let written = timing.duration.clone().unwrap_or_default();
        let mut duration = written.clone();
        for (comparator, bound) in &durative.duration {
            match evaluation.value(bound, frame) {
                Some(exact) if comparator.admits(written.cmp(&exact)) => {}
                // The effects see the exact duration, which no decimal may be able to write.
                Some(exact) if *comparator == Comparator::Equal && is_rounding(&written, &exact) => {
                    duration = exact
                }
                Some(exact)
                    if comparator.admits(std::cmp::Ordering::Equal)
                        && number::places(&exact).is_none()
                        && is_rounding(&written, &exact) => {}
                value => {
                    let scope = Scope {
                        model: self.interpreter.model,
                        variables: frame.variables,
                        binding: &frame.binding,
                    };
                    let (shown, value) = (scope.show_expression(bound), value.as_ref().map(number::format));
                    let detail = match value {
                        Some(value) if value == shown => String::new(),
                        Some(value) => format!(", which is {value}"),
                        None => ", which has no value".to_owned(),
                    };
                    let message = format!(
                        "at time {}, step {}, {}, has the duration {}, but needs ?duration {} {shown}{detail}",
                        number::format(now),
                        index + 1,
                        self.plan[index],
                        number::format(&written),
                        comparator.sign()
                    );
                    let diagnostic = Diagnostic::error("duration", self.plan[index].span, message)
                        .related(action.span, "the action");
                    self.findings.note(Err(Flaw { step: Some(index + 1), diagnostic }.into()))?;
                }
            }
        }
        frame.elapsed = Some(duration);
        for effect in &durative.deferred {
            let outer = frame.clone();
            evaluation.any(
                &effect.variables,
                Some((&effect.at_start, true)),
                frame,
                &mut |evaluation, frame| {
                    if evaluation.holds(&effect.at_start, frame)? {
                        deferred.push((effect, Frame { binding: frame.binding.clone(), ..outer.clone() }));
                    }
                    Ok(false)
                },
            )?;
        }
        Ok(())
    }

    fn check_invariants(&mut self, now: &Number) -> Result<(), Failure> {
        let (mut evaluation, mut broken) =
            (Evaluation::new(self.interpreter, &self.state, self.budget), Vec::new());
        for &(index, durative) in &self.running {
            let Step { frame, deferred, .. } = &mut self.steps[index];
            if !evaluation.holds(&durative.invariant, frame)? {
                broken.push((index, Obstacle::Unmet(&durative.invariant, frame.clone())));
            }
            for (effect, mut frame) in std::mem::take(deferred) {
                if evaluation.holds(&effect.throughout, &mut frame)? {
                    deferred.push((effect, frame));
                }
            }
        }
        broken.into_iter().try_for_each(|(index, obstacle)| {
            let heading =
                format!("at time {}, the invariant of {} is broken", number::format(now), self.name(index));
            self.fail(Author::Step(index), "invariant", &heading, obstacle)
        })
    }
}
