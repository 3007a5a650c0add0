//! Plans with time. The clock and the running actions become part of the model that the rest is checked and planned in.

use planward_engine::{Budget, Error, Step, Timing, number};
use planward_model::{
    Action, Cell, Comparator, Durative, Effect, Expression, Feature, GroundAction, GroundAtom, Model, Number,
    time,
};
use planward_validate::{Change, Interpreter, State, follow_schedule};

use super::{Agent, Dispatch, Task, monitor};
use crate::knowledge::Aim;
use crate::{Update, exact, rounded};

/// What the planner leaves between happenings that interfere.
const SEPARATION: f64 = time::SEPARATION as f64 / time::TICKS_PER_UNIT as f64;

fn written(action: &str, start: f64, duration: Option<f64>) -> Option<Step> {
    Some(Step {
        timing: Some(Box::new(Timing { start: exact(start), duration: duration.map(exact) })),
        ..Step::parse(action)?
    })
}

/// A step as a plan file has it.
pub fn line(task: &Task) -> String {
    task.timing
        .and_then(|(start, duration)| written(&task.action, start, duration))
        .map_or(task.action.clone(), |step| step.line())
}

fn end(attempt: &Dispatch) -> f64 {
    rounded(attempt.start + attempt.duration.unwrap_or(0.0))
}

fn fix_duration(expression: &mut Expression, duration: &Number) {
    match expression {
        Expression::Elapsed => *expression = Expression::Number(duration.clone()),
        Expression::Operation(_, operands) => {
            operands.iter_mut().for_each(|operand| fix_duration(operand, duration))
        }
        _ => {}
    }
}

impl Agent {
    /// Applies the start of a durative action, and gives what would take that back.
    pub(super) fn begin_durative(
        &mut self,
        step: &GroundAction,
        duration: Option<f64>,
        budget: &mut Budget,
    ) -> Result<Vec<Update>, Error> {
        let (world, before) = (self.world(), self.knowledge.state.values.clone());
        let action = &world.actions[step.action];
        let change = Interpreter::new(&world).effects(
            &self.knowledge.state,
            &action.effect,
            (&action.variables, &step.arguments),
            duration.map(exact),
            budget,
        )?;
        let cells = self.knowledge.apply(&change.unwrap_or_default());
        let undo = |cell: Cell| match (&cell, world.show_cell(&cell)) {
            (Cell::Atom(atom), text) if !self.knowledge.state.atoms.contains(atom) => Update::Tell(text),
            (Cell::Fluent(fluent), text) if before.contains_key(fluent) => {
                Update::Tell(format!("(= {text} {})", number::exact(&before[fluent])))
            }
            (_, text) => Update::Retract(text),
        };
        Ok(cells.into_iter().map(undo).collect())
    }

    /// What an attempt still does if it works: its effects or, for a durative one, its flow and its end.
    pub(super) fn ending(
        &self,
        interpreter: &Interpreter,
        state: &State,
        step: &GroundAction,
        attempt: &Dispatch,
        budget: &mut Budget,
    ) -> Result<Vec<Change>, Error> {
        let (action, duration) = (&interpreter.model().actions[step.action], attempt.duration.map(exact));
        let mut effects = |effect| {
            Ok::<_, Error>(
                interpreter
                    .effects(state, effect, (&action.variables, &step.arguments), duration.clone(), budget)?
                    .unwrap_or_default(),
            )
        };
        let Some(durative) = &action.durative else { return Ok(vec![effects(&action.effect)?]) };
        let (mut flow, elapsed) = (effects(&durative.flow)?, exact(self.knowledge.clock - attempt.start));
        flow.shifts.values_mut().for_each(|rate| *rate *= &elapsed);
        Ok(vec![flow, effects(&durative.end_effect)?])
    }

    /// The model from now on, with the clock at zero; and the steps that stand for the rest of the running ones.
    fn model_now(
        &self,
        interpreter: &Interpreter,
        goals: &[String],
        is_for_search: bool,
        budget: &mut Budget,
    ) -> Result<(Model, Vec<Step>), Error> {
        let (now, world, mut state) =
            (self.knowledge.clock, interpreter.model(), self.knowledge.state.clone());
        let running: Vec<_> = self
            .running()
            .into_iter()
            .map(|attempt| Ok((monitor::step(interpreter, &attempt.action)?, attempt)))
            .collect::<Result<_, Error>>()?;
        for (step, attempt) in running.iter().filter(|pair| pair.1.duration.is_some()) {
            self.ending(interpreter, &self.knowledge.state, step, attempt, budget)?[0]
                .apply(world, &mut state);
        }
        let (mut model, mut steps) = (self.model_for(&state, goals)?, Vec::new());
        model.events.retain(|event| event.time > exact(now));
        model.events.iter_mut().for_each(|event| event.time -= exact(now));
        for (step, attempt) in running {
            let (old, rest) = (&world.actions[step.action], (end(&attempt) - now).max(SEPARATION));
            let mut durative = old
                .durative
                .as_deref()
                .cloned()
                .unwrap_or_else(|| Durative { end_effect: old.effect.clone(), ..Durative::default() });
            durative.duration = vec![(Comparator::Equal, Expression::Number(exact(rest)))];
            durative.end_effect.edit(&mut |part| {
                if let Effect::Update(update) = part {
                    fix_duration(&mut update.amount, &exact(attempt.duration.unwrap_or(0.0)))
                }
            });
            let mut action = Action {
                name: format!("running,{}", attempt.id),
                variables: old.variables.clone(),
                arity: old.arity,
                span: old.span,
                ..Action::default()
            };
            if is_for_search {
                // It must start at once, and it must end.
                let (due, done) =
                    (model.add_atom(&old.variables[..old.arity], true), model.add_atom(&[], true));
                let own = GroundAtom { predicate: due.predicate, arguments: step.arguments.clone() };
                model.add_event(exact(SEPARATION), planward_model::Atom::from(&own).deleted(), old.span);
                model.init.push(own);
                model.goal.condition.conjoin(done.holds());
                (action.precondition, action.effect) = (due.holds(), due.deleted());
                durative.end_effect.conjoin(done.added());
                model.features.note(Feature::TimedInitialLiterals, old.span);
            }
            steps.extend(
                written(&attempt.action, 0.0, Some(rest))
                    .map(|step| Step { name: action.name.clone(), ..step }),
            );
            model.features.note(Feature::DurativeActions, old.span);
            model.actions.push(Action { durative: Some(Box::new(durative)), ..action });
        }
        Ok((model, steps))
    }

    /// How far the planned steps must move so that none is overdue, and none overtakes a running one that is.
    fn delay(&self) -> f64 {
        let (now, ends): (_, Vec<_>) = (self.knowledge.clock, self.running().iter().map(end).collect());
        let earliest = |start: f64| {
            if ends.iter().any(|&end| end < start && end <= now) { now + 2.0 * SEPARATION } else { now }
        };
        rounded(
            self.pending()
                .iter()
                .filter_map(|task| task.timing)
                .map(|(start, _)| earliest(start) - start)
                .fold(0.0, f64::max),
        )
    }

    pub(super) fn is_late(&self) -> bool {
        self.pending().iter().filter_map(|task| task.timing).any(|(start, _)| start < self.knowledge.clock)
    }

    /// Whether the steps, less those that cannot be taken any more, reach the goals in time.
    fn still_works(
        &self,
        interpreter: &Interpreter,
        tasks: &mut Vec<Task>,
        goals: &[String],
        budget: &mut Budget,
    ) -> Result<bool, Error> {
        let (now, (mut model, running)) =
            (self.knowledge.clock, self.model_now(interpreter, &[], false, budget)?);
        model.metric = None;
        let judge = Interpreter::new(&model);
        loop {
            let planned =
                tasks.iter().filter_map(|task| written(&task.action, task.timing?.0 - now, task.timing?.1));
            let (steps, mut is_reached): (Vec<_>, _) =
                (running.iter().cloned().chain(planned).collect(), vec![false; goals.len()]);
            let mut visit = |time: &Number, state: &State| {
                for (wish, is_reached) in
                    goals.iter().map(|goal| &self.knowledge.wishes[goal]).zip(&mut is_reached)
                {
                    let Aim::Condition(goal) = &wish.aim else { continue };
                    let holds = matches!(
                        judge.reads(state, &goal.condition, (&goal.variables, &[]), &mut Budget::default()),
                        Ok(Some(_))
                    );
                    *is_reached = wish
                        .row
                        .goal
                        .deadline
                        .map_or(holds, |deadline| *is_reached || holds && *time <= exact(deadline - now));
                }
            };
            match follow_schedule(&model, &steps, &mut visit, budget)?
                .map_err(|flaw| flaw.step?.checked_sub(running.len() + 1))
            {
                Ok(_) => return Ok(is_reached.into_iter().all(|is_reached| is_reached)),
                Err(Some(place)) => drop(tasks.remove(place)),
                Err(None) => return Ok(false),
            }
        }
    }

    /// A schedule for all the `goals`, or why there is none.
    fn schedule(
        &mut self,
        interpreter: &Interpreter,
        goals: &[String],
        budget: &mut Budget,
    ) -> Result<Result<Vec<Task>, String>, Error> {
        let (now, wishes) = (self.knowledge.clock, &self.knowledge.wishes);
        let (timed, free): (Vec<_>, Vec<_>) =
            goals.iter().cloned().partition(|goal| wishes[goal].row.goal.deadline.is_some());
        let mut model = self.model_now(interpreter, &free, true, budget)?.0;
        for name in &timed {
            let (claim, span) = (
                self.model_for(&State::default(), std::slice::from_ref(name))?,
                model.actions.first().map(|action| action.span).unwrap_or_default(),
            );
            // A step that is none of the user's claims the goal, before a timed literal closes the chance.
            let (open, done) = (model.add_atom(&[], true), model.add_atom(&[], true));
            let mut action = Action {
                name: format!("claim,{}", model.actions.len()),
                variables: claim.goal.variables,
                precondition: claim.goal.condition,
                effect: done.added(),
                span,
                ..Action::default()
            };
            action.precondition.conjoin(open.holds());
            model.init.push(open.resolve(&[]));
            model.add_event(
                exact(wishes[name].row.goal.deadline.unwrap_or(now) - now + 2.0 * SEPARATION),
                open.deleted(),
                span,
            );
            model.goal.condition.conjoin(done.holds());
            model.actions.push(action);
            claim
                .features
                .iter()
                .chain([(Feature::TimedInitialLiterals, span)])
                .for_each(|(feature, span)| model.features.note(feature, span));
        }
        let task = |step: &Step| {
            let timing = step.timing.as_ref().map(|timing| {
                (rounded(now + number::to_f64(&timing.start)), timing.duration.as_ref().map(number::to_f64))
            });
            (!step.name.contains(',')).then(|| Task {
                action: step.to_string(),
                goals: goals.to_vec(),
                timing,
                ..Task::default()
            })
        };
        Ok(self
            .search(model, &self.restriction(interpreter)?, budget)?
            .map(|outcome| outcome.solution.iter().flat_map(|plan| &plan.steps).filter_map(task).collect()))
    }

    /// The rest of the schedule as it should be now: the old one, later if need be, or else a new one.
    pub(super) fn review_schedule(&mut self, retries: bool, budget: &mut Budget) -> Result<Vec<Task>, Error> {
        let (world, delay) = (self.world(), self.delay());
        let (interpreter, wishes) = (Interpreter::new(&world), self.knowledge.by_urgency());
        let goals: Vec<_> = wishes
            .iter()
            .filter(|wish| retries || wish.row.goal.blocked.is_none())
            .map(|wish| wish.row.goal.name.clone())
            .collect();
        let (banned, planned): (_, Vec<_>) = (
            self.restriction(&interpreter)?.banned,
            wishes
                .iter()
                .filter(|wish| wish.row.goal.blocked.is_none())
                .map(|wish| wish.row.goal.name.clone())
                .collect(),
        );
        let allowed = self.pending().iter().filter(|task| {
            monitor::step(&interpreter, &task.action).is_ok_and(|step| !banned.contains(&step))
        });
        let mut old: Vec<_> = allowed
            .map(|task| Task {
                timing: task.timing.map(|(start, duration)| (rounded(start + delay), duration)),
                goals: planned.clone(),
                ..task.clone()
            })
            .collect();
        let is_surplus = self
            .pending()
            .iter()
            .flat_map(|task| &task.goals)
            .any(|goal| !self.knowledge.wishes.contains_key(goal));
        let still_works = self.still_works(&interpreter, &mut old, &planned, budget)?;
        if still_works && !is_surplus && goals.len() == planned.len() {
            return Ok(old);
        }
        let (served, new) = self.serve(&goals, |own, goals| own.schedule(&interpreter, goals, budget))?;
        let is_better = served != planned || new.as_ref().is_some_and(|new| new.len() < old.len());
        Ok(if still_works && !is_better && !planned.is_empty() { old } else { new.unwrap_or_default() })
    }

    /// The solution for all `goals` or else, adding them in order, for as many as go together. The others are blocked.
    pub(super) fn serve<T>(
        &mut self,
        goals: &[String],
        mut solve: impl FnMut(&mut Self, &[String]) -> Result<Result<T, String>, Error>,
    ) -> Result<(Vec<String>, Option<T>), Error> {
        let (mut served, mut best) = (Vec::new(), None);
        if goals.len() > 1
            && let Ok(solution) = solve(self, goals)?
        {
            (served, best) = (goals.to_vec(), Some(solution));
        }
        for goal in &goals[served.len()..] {
            match solve(self, &[&served[..], std::slice::from_ref(goal)].concat())? {
                Ok(solution) => (_, best) = (served.push(goal.clone()), Some(solution)),
                Err(reason) => self.knowledge.block(
                    goal,
                    Some(if served.is_empty() {
                        reason
                    } else {
                        format!("{reason} along with the more urgent goals")
                    }),
                ),
            }
        }
        served.iter().for_each(|goal| self.knowledge.block(goal, None));
        Ok((served, best))
    }

    /// The planned steps that no running one must end before, each with its start.
    fn unhindered(&self) -> impl Iterator<Item = (usize, f64)> {
        let first_end = self.running().iter().map(end).fold(f64::INFINITY, f64::min);
        self.tasks
            .iter()
            .enumerate()
            .skip(self.first_pending())
            .filter_map(|(place, task)| Some((place, task.timing?.0)))
            .filter(move |step| step.1 <= first_end)
    }

    pub(super) fn ready_in_schedule(&self) -> Vec<usize> {
        self.unhindered().filter(|step| step.1 <= self.knowledge.clock).map(|step| step.0).collect()
    }

    /// In a schedule, when the next step is due, unless it waits for a running one. Tell the time then, and dispatch.
    pub fn wake_time(&self) -> Option<f64> {
        self.unhindered().map(|step| step.1).reduce(f64::min)
    }
}
