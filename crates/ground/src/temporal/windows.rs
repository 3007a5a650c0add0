//! Time windows: atoms that only timed literals change, and that conditions only need plainly true or false.

use planward_model::time::SEPARATION;
use planward_model::{Condition, Effect, Model};

use super::{FOREVER, ticks};
use crate::{Draft, FactId};

/// The course of an atom that no plan can alter.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// For the values false and true: when a happening may look at it, and when an invariant may rely on it.
    points: [Vec<[i64; 2]>; 2],
    stretches: [Vec<[i64; 2]>; 2],
}

impl Timeline {
    /// From its first value, and the time and value of each literal.
    fn new(mut value: bool, literals: &[([i64; 2], bool)]) -> Self {
        let (mut timeline, mut point, mut stretch) = (Self::default(), 0, 0);
        for &([before, after], next) in literals.iter().chain([&([FOREVER; 2], value)]) {
            timeline.points[usize::from(value)]
                .extend(Some([point, before - SEPARATION]).filter(|range| range[0] <= range[1]));
            point = after + SEPARATION;
            if next != value || before == FOREVER {
                timeline.stretches[usize::from(value)].push([stretch, before]);
                (stretch, value) = (after, next);
            }
        }
        timeline
    }

    /// The first range of times that ends no earlier than `time`, in which a happening may need this `value`.
    pub fn point(&self, value: bool, time: i64) -> Option<[i64; 2]> {
        first_until(&self.points[usize::from(value)], time)
    }

    /// The same for an invariant, which may touch the literals.
    pub fn stretch(&self, value: bool, time: i64) -> Option<[i64; 2]> {
        first_until(&self.stretches[usize::from(value)], time)
    }
}

fn first_until(ranges: &[[i64; 2]], time: i64) -> Option<[i64; 2]> {
    ranges.get(ranges.partition_point(|range| range[1] < time)).copied()
}

/// Rules out the predicates that `condition` uses other than as plain conjuncts.
fn exclude_nested(condition: &Condition, is_window: &mut [bool]) {
    match condition {
        Condition::And(parts) => parts.iter().for_each(|part| exclude_nested(part, is_window)),
        Condition::Forall(_, part) => exclude_nested(part, is_window),
        Condition::Atom(_) => {}
        Condition::Not(part) if matches!(**part, Condition::Atom(_)) => {}
        _ => exclude(condition, is_window),
    }
}

fn exclude(condition: &Condition, is_window: &mut [bool]) {
    condition.each_atom(true, &mut |atom, _| is_window[atom.predicate] = false);
}

/// Rules out the predicates that `effect` reads or, unless it `may_write` them plainly, writes.
fn exclude_effect(effect: &Effect, may_write: bool, is_window: &mut [bool]) {
    match effect {
        Effect::Add(atom) | Effect::Delete(atom) => is_window[atom.predicate] &= may_write,
        Effect::Update(_) => {}
        Effect::And(parts) => parts.iter().for_each(|part| exclude_effect(part, may_write, is_window)),
        Effect::Choice(_) => unreachable!("the reader refuses choices together with time"),
        Effect::Forall(_, part) => exclude_effect(part, false, is_window),
        Effect::When(condition, part) => {
            exclude(condition, is_window);
            exclude_effect(part, false, is_window);
        }
    }
}

/// For each predicate, whether its atoms are windows.
pub fn predicates(model: &Model) -> Vec<bool> {
    let mut is_window: Vec<_> = model.predicates.iter().map(|predicate| predicate.changes).collect();
    for action in &model.actions {
        exclude_nested(&action.precondition, &mut is_window);
        exclude_effect(&action.effect, false, &mut is_window);
        if let Some(durative) = &action.durative {
            exclude_nested(&durative.invariant, &mut is_window);
            exclude_nested(&durative.end_condition, &mut is_window);
            exclude_effect(&durative.end_effect, false, &mut is_window);
        }
    }
    model.events.iter().for_each(|event| exclude_effect(&event.effect, true, &mut is_window));
    model
        .rules
        .iter()
        .map(|rule| &rule.body)
        .chain([&model.goal.condition])
        .for_each(|condition| exclude(condition, &mut is_window));
    is_window
}

/// The timeline of each variable of the draft that is a window.
pub fn timelines(draft: &Draft, model: &Model, is_window: &[bool]) -> Vec<Option<Timeline>> {
    let task = &draft.sketch.task;
    let mut literals = vec![Vec::new(); task.variable_count()];
    for (event, operator) in model.events.iter().zip(&draft.events) {
        for fact in operator.iter().flat_map(|&operator| &task.effects[operator]) {
            literals[fact.index() / 2].extend(ticks(&event.time).map(|time| (time, fact.0 & 1 == 0)));
        }
    }
    let timeline = |(variable, literals): (usize, Vec<_>)| {
        let fact = FactId::new(2 * variable);
        let is_window = !literals.is_empty() && task.atom(fact).is_some_and(|atom| is_window[atom.predicate]);
        is_window.then(|| Timeline::new(task.initial[variable] == fact, &literals))
    };
    literals.into_iter().enumerate().map(timeline).collect()
}
