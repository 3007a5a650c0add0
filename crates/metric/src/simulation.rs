//! Search with an explicit clock, for continuous effects that overlap.
//!
//! A step is a happening now, or a wait: until interfering happenings are far enough apart, until the next moment at
//! which something may or must happen or a comparison changes, or until just before it. Only those moments are tried,
//! so running out of states proves nothing.

use planward_base::{Budget, Interner, Stop};
use planward_ground::temporal::{FOREVER, Role, Timetable, ticks};
use planward_ground::{Forward, OperatorId};
use planward_heuristics::RelaxedPlan;
use planward_model::time::{SEPARATION, from_ticks};
use planward_model::{Model, Number};
use planward_search::{Advice, Cost, Heuristic, Space, Step, Visit, Word};
use rustc_hash::FxHashMap;

use crate::footprint::{Footprints, writes_any};
use crate::scheduler::Scheduled;
use crate::timed::parts;

/// The word of a state in which an invariant has been broken.
const BROKEN: Word = Word::MAX;
/// The ticks of arithmetic with fractions.
const SLOW: usize = 2000;

#[derive(Default)]
struct Agenda {
    /// The time, as long as timed events are to come.
    now: i64,
    next_event: i64,
    /// The time since the last of the `recent` operators, which others must keep apart from.
    since: i64,
    recent: Vec<i64>,
    /// The running activities in order, each with the time until it may and until it must end.
    running: Vec<[i64; 3]>,
}

pub struct Simulation<'a> {
    model: &'a Model,
    forward: Forward<'a>,
    timetable: &'a Timetable<'a>,
    footprints: Footprints<'a>,
    flows: FxHashMap<i64, OperatorId>,
    agendas: Interner<i64>,
}

impl<'a> Simulation<'a> {
    pub fn new(model: &'a Model, forward: Forward<'a>, timetable: &'a Timetable) -> Self {
        let flow = |(operator, role): (_, &Role)| {
            if let Role::Flow(activity) = *role { Some((activity.into(), operator)) } else { None }
        };
        let flows = forward.task.operators().zip(&timetable.roles).filter_map(flow).collect();
        Self {
            model,
            forward,
            timetable,
            footprints: Footprints::new(model, timetable),
            flows,
            agendas: Interner::default(),
        }
    }

    fn intern(&mut self, agenda: &Agenda) -> Word {
        let header = [agenda.now, agenda.next_event, agenda.since, agenda.recent.len() as i64];
        self.agendas.intern(&[&header[..], &agenda.recent, agenda.running.as_flattened()].concat()).0 as Word
    }

    fn agenda(&self, state: &[Word]) -> Agenda {
        let row = &self.agendas.rows()[parts(state).1 as usize];
        let (recent, running) = row[4..].split_at(row[3] as usize);
        Agenda {
            now: row[0],
            next_event: row[1],
            since: row[2],
            recent: recent.to_vec(),
            running: running.as_chunks().0.to_vec(),
        }
    }

    /// The steps that wait: a little, until just before the next moment, and until it.
    fn waits(&self) -> [Step; 3] {
        [0, 1, 2].map(|wait| Step::new(self.timetable.roles.len() + wait))
    }

    fn is_broken(&self, state: &[Word]) -> bool {
        self.timetable.broken.is_some_and(|broken| self.forward.packing.holds(state, broken))
    }

    fn until_event(&self, agenda: &Agenda) -> Option<i64> {
        Some(ticks(&self.model.events.get(agenda.next_event as usize)?.time)?[0] - agenda.now)
    }

    /// How long a wait takes and how fast the fluents change meanwhile, if it is possible.
    fn wait(&self, state: &[Word], agenda: &Agenda, step: Step) -> Option<(i64, Vec<(u32, Number)>)> {
        let (numbers, values) = (&self.forward.task.numbers, self.forward.values(state));
        let rates = numbers
            .rates(values, agenda.running.iter().filter_map(|job| self.flows.get(&job[0]).copied()))?;
        let crossings = numbers
            .crossings(values, &rates)
            .into_iter()
            .filter_map(|time| ticks(&time))
            .map(|time| time[0].max(1));
        let ends = agenda.running.iter().map(|job| if job[1] > 0 { job[1] } else { job[2] });
        let moment = crossings.chain(ends).chain(self.until_event(agenda)).min().unwrap_or(FOREVER);
        let time = match step.index() - self.timetable.roles.len() {
            0 => (SEPARATION - agenda.since).min(moment) * i64::from(!agenda.recent.is_empty()),
            _ if moment >= FOREVER => 0,
            1 => moment - SEPARATION,
            _ => moment,
        };
        (time > 0 && !self.is_broken(state)).then_some((time, rates))
    }

    /// The schedule of a path, unless it is too long to count in ticks.
    pub fn schedule(&mut self, path: &[Step], budget: &mut Budget) -> Result<Option<Vec<Scheduled>>, Stop> {
        let (mut state, mut now) = (vec![0; self.width()], 0);
        let (mut steps, mut started) = (Vec::new(), FxHashMap::default());
        self.initial(&mut state, budget)?;
        for &step in path {
            match self.timetable.roles.get(step.index()) {
                None => now += self.wait(&state, &self.agenda(&state), step).map_or(0, |wait| wait.0),
                Some(&(Role::Whole(activity) | Role::Start(activity))) => {
                    started.insert(activity, steps.len());
                    steps.push(Scheduled {
                        action: self.timetable.action(activity),
                        start: now,
                        duration: None,
                    });
                }
                Some(Role::End(activity)) => {
                    steps[started[activity]].duration = Some(now - steps[started[activity]].start)
                }
                _ => {}
            }
            if now >= FOREVER {
                return Ok(None);
            }
            self.apply(&mut state, step, budget)?;
        }
        Ok(Some(steps))
    }
}

impl Space for Simulation<'_> {
    fn width(&self) -> usize {
        self.forward.width() + 1
    }

    fn initial(&mut self, state: &mut [Word], _: &mut Budget) -> Result<(), Stop> {
        state
            .copy_from_slice(&[self.forward.initial_state(), vec![self.intern(&Agenda::default())]].concat());
        Ok(())
    }

    fn is_goal(&mut self, state: &[Word], budget: &mut Budget) -> Result<bool, Stop> {
        Ok(parts(state).1 != BROKEN && self.forward.is_goal(state, budget)?)
    }

    fn steps(&mut self, state: &[Word], steps: &mut Vec<Step>, budget: &mut Budget) -> Result<(), Stop> {
        let mut candidates = self.waits().to_vec();
        self.forward.steps(state, &mut candidates, budget)?;
        for step in candidates {
            steps.extend(self.allows(state, step, budget)?.then_some(step));
        }
        Ok(())
    }

    fn allows(&mut self, state: &[Word], step: Step, budget: &mut Budget) -> Result<bool, Stop> {
        let agenda = self.agenda(state);
        budget.tick(100)?;
        let Some(&role) = self.timetable.roles.get(step.index()) else {
            budget.tick(SLOW)?;
            return Ok(self.wait(state, &agenda, step).is_some());
        };
        let mut is_allowed = self.forward.is_applicable(state, step)
            && match role {
                Role::Flow(_) => false,
                Role::End(activity) => {
                    agenda.running.iter().any(|job| job[0] == activity.into() && job[1] == 0)
                }
                Role::Event(_) => self.until_event(&agenda) == Some(0),
                _ => true,
            };
        for &recent in &agenda.recent {
            is_allowed = is_allowed
                && !self.footprints.interfere(self.timetable.roles[recent as usize], role, budget)?;
        }
        let own = self.footprints.of(role, budget)?;
        for job in agenda.running.iter().filter(|job| !role.is_end() || Ok(job[0] as u32) != role.activity())
        {
            let other = self.footprints.of(Role::Start(job[0] as u32), budget)?;
            is_allowed &= !writes_any(&own.snaps[usize::from(role.is_end())], &other.frozen)
                && !writes_any(&own.flowing, &other.frozen)
                && !writes_any(&other.flowing, &own.frozen);
        }
        Ok(is_allowed && !writes_any(&own.flowing, &own.frozen))
    }

    fn apply(&mut self, state: &mut [Word], step: Step, budget: &mut Budget) -> Result<(), Stop> {
        let mut agenda = self.agenda(state);
        let (word, state) = state.split_last_mut().expect("it has an agenda");
        *word = BROKEN;
        let Some(&role) = self.timetable.roles.get(step.index()) else {
            let Some((time, rates)) = self.wait(state, &agenda, step) else { return Ok(()) };
            budget.tick(3 * SLOW)?;
            let half = from_ticks(time) / Number::from_integer(2.into());
            if (0..2).all(|_| self.forward.flow(state, &rates, &half) && !self.is_broken(state)) {
                agenda.now += self.until_event(&agenda).map_or(0, |_| time);
                agenda.since += time;
                if agenda.since >= SEPARATION || agenda.recent.is_empty() {
                    (agenda.since, agenda.recent) = (0, Vec::new());
                }
                let bounds = agenda.running.iter_mut().flat_map(|job| &mut job[1..]);
                bounds.filter(|left| **left < FOREVER).for_each(|left| *left = (*left - time).max(0));
                *word = self.intern(&agenda);
            }
            return Ok(());
        };
        match role {
            Role::Start(activity) => {
                let duration = self.timetable.duration(
                    activity,
                    &self.forward.task.numbers,
                    self.forward.values(state),
                    false,
                );
                let Some([least, most]) = duration.filter(|duration| duration[1] > 0) else { return Ok(()) };
                agenda.running.push([activity.into(), least.max(1), most]);
                agenda.running.sort_unstable();
            }
            Role::End(activity) => agenda.running.retain(|job| job[0] != activity.into()),
            Role::Event(_) => agenda.next_event += 1,
            _ => {}
        }
        agenda.since = 0;
        agenda.recent.push(step.0.into());
        agenda.recent.sort_unstable();
        agenda.recent.dedup();
        *word = self.intern(&agenda);
        self.forward.apply(state, step, budget)
    }

    fn cost(&self, _: Step) -> Cost {
        1
    }
}

/// The length of a relaxed plan. Waiting is preferred too.
pub struct Patient<'a>(pub RelaxedPlan<'a>);

impl Heuristic<Simulation<'_>> for Patient<'_> {
    fn evaluate(
        &mut self,
        space: &mut Simulation,
        visit: &Visit,
        advice: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let (state, agenda) = parts(visit.state);
        if agenda == BROKEN {
            return Ok(None);
        }
        let value = self.0.evaluate(&mut space.forward, &Visit { state, ..*visit }, advice, budget)?;
        let [briefly, _, until_next] = space.waits();
        for step in std::mem::take(&mut advice.preferred).into_iter().chain([briefly, until_next]) {
            advice.preferred.extend(space.allows(visit.state, step, budget)?.then_some(step));
        }
        Ok(value)
    }
}
