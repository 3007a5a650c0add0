//! Proves that a goal is out of reach in time, even if no action undid anything or waited for another.
//!
//! Each fact gets the earliest time at which it can hold, as in a temporal relaxed planning graph (Coles and others,
//! 2008). A fact that only timed literals give also has a last time. Numbers and derived facts hold at all times.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use planward_base::{Budget, Jagged, Stop};
use planward_model::{Comparator, Model};

use super::{FOREVER, ticks};
use crate::numeric::Instance;
use crate::{Draft, FactId, OperatorId, Task};

/// The start or the end of an action.
struct Happening {
    operator: OperatorId,
    /// For the start of a durative action, a fact beyond the task's that its end waits for.
    begun: Option<FactId>,
    /// The facts that it waits for, each with how long after that it can be.
    waits: Vec<(FactId, i64)>,
    latest: i64,
}

fn is_free(task: &Task, fact: FactId) -> bool {
    !task.is_atom(FactId(fact.0 & !1)) || task.is_derived(fact)
}

fn gives(task: &Task, operator: OperatorId) -> impl Iterator<Item = FactId> {
    let conditional = task.conditional_effects[operator].iter().map(|effect| effect.fact);
    task.effects[operator].iter().copied().chain(conditional)
}

impl Draft {
    /// Whether it is proved that the timed literals of `model`, whose draft this is, leave no time for the goal.
    pub fn misses_deadline(&self, model: &Model, budget: &mut Budget) -> Result<bool, Stop> {
        let task = &self.sketch.task;
        let (mut latest, mut queue) = (vec![FOREVER; task.fact_count()], BinaryHeap::new());
        for (event, operator) in model.events.iter().zip(&self.events) {
            let (Some([early, late]), Some(operator)) = (ticks(&event.time), *operator) else {
                return Ok(false);
            };
            for lost in task.effects[operator].iter().map(|fact| fact.index() ^ 1) {
                latest[lost] = latest[lost].min(late);
            }
            for fact in gives(task, operator) {
                latest[fact] = FOREVER;
                queue.push(Reverse((early, fact)));
            }
        }
        for instance in &self.actions {
            let stages =
                instance.first.0..=instance.first.0 + if instance.duration.is_some() { 2 } else { 0 };
            stages.flat_map(|stage| gives(task, OperatorId(stage))).for_each(|fact| latest[fact] = FOREVER);
        }
        if latest.iter().all(|&time| time == FOREVER) {
            return Ok(false);
        }
        let mut happenings = Vec::new();
        for &instance in &self.actions {
            budget.tick(100)?;
            self.add_happenings(instance, &latest, &mut happenings);
        }
        let waits = happenings.iter().enumerate().flat_map(|(place, happening)| {
            happening.waits.iter().map(move |&(fact, delay)| (fact.index(), (place, delay)))
        });
        let facts = task.fact_count() + happenings.len();
        let waiting = Jagged::group(facts, waits);
        let results = |happening: &Happening, time: i64| {
            gives(task, happening.operator).chain(happening.begun).map(move |fact| Reverse((time, fact)))
        };
        let mut progress: Vec<_> = happenings.iter().map(|happening| (happening.waits.len(), 0)).collect();
        for happening in
            happenings.iter().filter(|happening| happening.waits.is_empty() && happening.latest >= 0)
        {
            queue.extend(results(happening, 0));
        }
        let at_once = FactId::all(task.fact_count())
            .filter(|&fact| is_free(task, fact) || task.initial[task.variable_of[fact]] == fact);
        queue.extend(at_once.map(|fact| Reverse((0, fact))));
        let mut is_reached = vec![false; facts];
        while let Some(Reverse((time, fact))) = queue.pop() {
            if std::mem::replace(&mut is_reached[fact], true) {
                continue;
            }
            budget.tick(20 + 20 * waiting[fact].len())?;
            for &(place, delay) in &waiting[fact] {
                let ((missing, earliest), happening) = (&mut progress[place], &happenings[place]);
                (*missing, *earliest) = (*missing - 1, (time + delay).clamp(*earliest, FOREVER));
                if *missing == 0 && *earliest <= happening.latest {
                    queue.extend(results(happening, *earliest));
                }
            }
        }
        Ok(task.goal.iter().any(|&fact| !is_reached[fact]))
    }

    fn add_happenings(&self, instance: Instance, latest: &[i64], happenings: &mut Vec<Happening>) {
        let needs = |stage: u32| &self.sketch.task.preconditions[OperatorId(instance.first.0 + stage)];
        let last = |facts: &[FactId]| facts.iter().map(|&fact| latest[fact]).min().unwrap_or(FOREVER);
        let after = |facts: &[FactId], delay: i64| Vec::from_iter(facts.iter().map(|&fact| (fact, delay)));
        let mut start = Happening {
            operator: instance.first,
            begun: None,
            waits: after(needs(0), 0),
            latest: last(needs(0)),
        };
        if let Some(row) = instance.duration {
            let lower = self.durations[row as usize].iter().filter(|bound| {
                matches!(bound.0, Comparator::Equal | Comparator::AtLeast | Comparator::Greater)
            });
            let least = lower.filter_map(|bound| Some(ticks(bound.1.as_constant()?)?[0])).fold(0, i64::max);
            // An action that takes no time needs no invariant.
            let invariant = if least > 0 { needs(1) } else { &[] };
            let end = last(invariant).min(last(needs(2)));
            if end < FOREVER {
                start.latest = start.latest.min(end - least);
            }
            let begun = FactId::new(latest.len() + happenings.len());
            start.begun = Some(begun);
            happenings.push(Happening {
                begun: None,
                operator: OperatorId(instance.first.0 + 2),
                waits: [vec![(begun, least)], after(invariant, least), after(needs(2), 0)].concat(),
                latest: end,
            });
        }
        happenings.push(start);
    }
}
