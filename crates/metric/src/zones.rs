//! The zone graph of a temporal task (Alur and Dill, 1994; Bengtsson and Yi, 2004): running out of it proves that
//! there is no plan.
//!
//! Happenings come in order of time. Each running activity has a clock, one more counts from the start while timed
//! events are to come, and one from the last happening. A zone is the set of values that the clocks can have, as a
//! matrix of bounds on their differences. Time passes only while all invariants hold. Every real plan is a path here;
//! some paths are not plans, since copies of a running activity have no clock and only neighbours are kept apart.

use planward_base::{Budget, Interner, Stop};
use planward_ground::temporal::{FOREVER, Role, Timetable, ticks};
use planward_ground::{Forward, OperatorId};
use planward_model::Model;
use planward_search::{Advice, Cost, Heuristic, Space, StateStore, Visit, Word};

use crate::footprint::Footprints;
use crate::timed::{Extension, parts};

/// A bound `c` is `2c` if it is strict, and otherwise `2c + 1`.
type Bound = i64;
const UNBOUNDED: Bound = i64::MAX;
const ZERO: Bound = 1;
/// The clocks that are always there: the reference, and those since the last happening and since the start.
const SINCE_LAST: usize = 1;
const SINCE_START: usize = 2;
const FIXED_CLOCKS: usize = 3;
/// The word of an empty zone.
const EMPTY: Word = Word::MAX;

fn at_most(constant: i64) -> Bound {
    if constant >= FOREVER { UNBOUNDED } else { 2 * constant + 1 }
}

fn sum(left: Bound, right: Bound) -> Bound {
    if left == UNBOUNDED || right == UNBOUNDED { UNBOUNDED } else { left + right - ((left | right) & 1) }
}

#[derive(Clone)]
struct Zone {
    next_event: i64,
    /// The operator of the last happening, or -1.
    last: i64,
    /// The running activities in order, each with its least and greatest duration.
    running: Vec<[i64; 3]>,
    /// The bound on each clock less each other.
    bounds: Vec<Vec<Bound>>,
}

impl Zone {
    fn encode(&self) -> Vec<i64> {
        let header = [self.running.len() as i64, self.next_event, self.last];
        header
            .iter()
            .chain(self.running.iter().flatten())
            .chain(self.bounds.iter().flatten())
            .copied()
            .collect()
    }

    /// The length of an encoded zone's part before the bounds.
    fn header(row: &[i64]) -> usize {
        3 + 3 * row[0] as usize
    }

    fn decode(row: &[i64]) -> Self {
        let (header, bounds) = row.split_at(Self::header(row));
        let running = header[3..].as_chunks().0.to_vec();
        Self {
            next_event: row[1],
            last: row[2],
            bounds: bounds.chunks(FIXED_CLOCKS + running.len()).map(<[_]>::to_vec).collect(),
            running,
        }
    }

    /// Requires `left - right` to be within `bound`, unless that leaves nothing.
    fn constrain(&mut self, left: usize, right: usize, bound: Bound) -> Option<()> {
        (sum(self.bounds[right][left], bound) >= ZERO).then_some(())?;
        let onward = self.bounds[right].clone();
        for row in &mut self.bounds {
            let through = sum(row[left], bound);
            row.iter_mut().zip(&onward).for_each(|(known, &rest)| *known = sum(through, rest).min(*known));
        }
        Some(())
    }

    fn reset(&mut self, clock: usize) {
        self.bounds.iter_mut().for_each(|row| row[clock] = row[0]);
        self.bounds[clock] = self.bounds[0].clone();
    }

    /// Forgets how far a clock is beyond `greatest`, the last constant that it is compared with.
    fn widen(&mut self, clock: usize, greatest: i64) {
        for other in (0..self.bounds.len()).filter(|&other| other != clock) {
            if self.bounds[clock][other] > at_most(greatest) {
                self.bounds[clock][other] = UNBOUNDED;
            }
            self.bounds[other][clock] = self.bounds[other][clock].max(-2 * greatest);
        }
    }

    fn close(&mut self) {
        for middle in 0..self.bounds.len() {
            self.constrain(middle, middle, ZERO);
        }
    }
}

pub struct Zones<'a> {
    model: &'a Model,
    forward: Forward<'a>,
    timetable: &'a Timetable<'a>,
    footprints: Footprints<'a>,
    zones: Interner<i64>,
    /// Whether a duration was too long to count in ticks, so that a path may be missing.
    pub has_overflowed: bool,
}

impl<'a> Zones<'a> {
    pub fn new(model: &'a Model, forward: Forward<'a>, timetable: &'a Timetable) -> Self {
        Self {
            model,
            forward,
            timetable,
            footprints: Footprints::new(model, timetable),
            zones: Interner::default(),
            has_overflowed: false,
        }
    }

    fn event_time(&mut self, event: i64) -> Option<[i64; 2]> {
        let time = ticks(&self.model.events.get(event as usize)?.time);
        self.has_overflowed |= time.is_none();
        time
    }

    /// Lets time pass if it can, and returns the zone's word.
    fn settle(&mut self, mut zone: Zone, state: &[Word], budget: &mut Budget) -> Result<Word, Stop> {
        budget.tick(200 + zone.bounds.len().pow(3))?;
        if !self.timetable.broken.is_some_and(|broken| self.forward.packing.holds(state, broken)) {
            zone.bounds[1..].iter_mut().for_each(|row| row[0] = UNBOUNDED);
        }
        let deadline = self.event_time(zone.next_event);
        let limits = (FIXED_CLOCKS..).zip(zone.running.clone());
        for (clock, most) in limits
            .clone()
            .map(|(clock, job)| (clock, job[2]))
            .chain(deadline.map(|time| (SINCE_START, time[1])))
        {
            if zone.constrain(clock, 0, at_most(most)).is_none() {
                return Ok(EMPTY);
            }
        }
        if deadline.is_none() {
            zone.reset(SINCE_START);
        }
        zone.widen(SINCE_LAST, 0);
        limits.filter(|(_, job)| job[2] >= FOREVER).for_each(|(clock, job)| zone.widen(clock, job[1]));
        zone.close();
        Ok(self.zones.intern(&zone.encode()).0 as Word)
    }

    /// The zone just after a happening in `state`.
    fn happen(&mut self, mut zone: Zone, state: &[Word], role: Role, is_apart: bool) -> Option<Zone> {
        if is_apart {
            zone.constrain(0, SINCE_LAST, ZERO - 1)?;
        }
        zone.reset(SINCE_LAST);
        let place = |zone: &Zone, activity: u32| zone.running.partition_point(|job| job[0] < activity.into());
        match role {
            Role::Start(activity) => {
                let duration = self.timetable.duration(
                    activity,
                    &self.forward.task.numbers,
                    self.forward.values(state),
                    true,
                );
                self.has_overflowed |= duration.is_none();
                let ([least, most], place) = (duration?, place(&zone, activity));
                zone.running.insert(place, [activity.into(), least, most]);
                zone.bounds.iter_mut().for_each(|row| row.insert(FIXED_CLOCKS + place, row[0]));
                zone.bounds.insert(FIXED_CLOCKS + place, zone.bounds[0].clone());
            }
            Role::End(activity) => {
                let place = place(&zone, activity);
                let [_, least, _] = zone.running.remove(place);
                zone.constrain(0, FIXED_CLOCKS + place, at_most(-least))?;
                zone.bounds.remove(FIXED_CLOCKS + place);
                zone.bounds.iter_mut().for_each(|row| _ = row.remove(FIXED_CLOCKS + place));
            }
            Role::Event(event) => {
                zone.constrain(0, SINCE_START, at_most(-self.event_time(event.into())?[0]))?;
                zone.next_event += 1;
            }
            _ => {}
        }
        Some(zone)
    }
}

impl<'a> Extension<'a> for Zones<'a> {
    fn forward(&mut self) -> &mut Forward<'a> {
        &mut self.forward
    }
}

impl Space for Zones<'_> {
    fn width(&self) -> usize {
        self.forward.width() + 1
    }

    fn initial(&mut self, state: &mut [Word], budget: &mut Budget) -> Result<(), Stop> {
        let zone = Zone {
            next_event: 0,
            last: -1,
            running: Vec::new(),
            bounds: vec![vec![ZERO; FIXED_CLOCKS]; FIXED_CLOCKS],
        };
        let facts = self.forward.initial_state();
        let zone = self.settle(zone, &facts, budget)?;
        state.copy_from_slice(&[facts, vec![zone]].concat());
        Ok(())
    }

    fn is_goal(&mut self, state: &[Word], budget: &mut Budget) -> Result<bool, Stop> {
        Ok(parts(state).1 != EMPTY && self.forward.is_goal(state, budget)?)
    }

    fn steps(
        &mut self,
        state: &[Word],
        steps: &mut Vec<OperatorId>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        self.forward.steps(state, steps, budget)
    }

    fn allows(&mut self, state: &[Word], step: OperatorId, budget: &mut Budget) -> Result<bool, Stop> {
        self.forward.allows(state, step, budget)
    }

    fn apply(&mut self, state: &mut [Word], operator: OperatorId, budget: &mut Budget) -> Result<(), Stop> {
        let (word, state) = state.split_last_mut().expect("it has a zone");
        let (zone, role) = (
            Zone::decode(&self.zones.rows()[std::mem::replace(word, EMPTY) as usize]),
            self.timetable.roles[operator],
        );
        // An action that takes no time does not interfere with itself.
        let last = self
            .timetable
            .roles
            .get(zone.last as usize)
            .filter(|last| last.activity() != role.activity() || last.is_end() || !role.is_end());
        let is_apart = last.map_or(Ok(false), |&last| self.footprints.interfere(last, role, budget))?;
        if let Some(zone) = self.happen(zone, state, role, is_apart) {
            self.forward.apply(state, operator, budget)?;
            *word = self.settle(Zone { last: operator.0.into(), ..zone }, state, budget)?;
        }
        Ok(())
    }

    fn cost(&self, _: OperatorId) -> Cost {
        1
    }
}

/// The number of running activities. It prunes empty zones, and those inside an earlier one with the same facts.
pub struct Inclusion {
    states: StateStore,
    zones: Vec<Vec<Word>>,
}

impl Inclusion {
    pub fn new(space: &Zones) -> Self {
        Self { states: StateStore::new(space.forward.width()), zones: Vec::new() }
    }
}

impl Heuristic<Zones<'_>> for Inclusion {
    fn evaluate(
        &mut self,
        space: &mut Zones,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let (state, zone) = parts(visit.state);
        if zone == EMPTY {
            return Ok(None);
        }
        let (id, _) = self.states.insert(state, budget)?;
        self.zones.resize_with(self.states.len(), Vec::new);
        let row = |zone: Word| &space.zones.rows()[zone as usize];
        let includes = |outer: Word, inner: Word| {
            let header = Zone::header(row(inner));
            row(outer).starts_with(&row(inner)[..header])
                && row(outer)[header..].iter().zip(&row(inner)[header..]).all(|(outer, inner)| outer >= inner)
        };
        budget.tick(20 * self.zones[id].len())?;
        if self.zones[id].iter().any(|&other| includes(other, zone)) {
            return Ok(None);
        }
        self.zones[id].retain(|&other| !includes(zone, other));
        self.zones[id].push(zone);
        Ok(Some(row(zone)[0] as Cost))
    }
}
