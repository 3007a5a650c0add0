//! The cells that each activity uses, worked out when it is first tried.

use std::sync::Arc;

use indexmap::IndexSet;
use planward_base::{Budget, Stop};
use planward_ground::temporal::{Role, Timetable};
use planward_model::{Access, Cell, Mentions, Model};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Numbered cells, sorted and each once, with what is done to them.
pub type Accesses = Vec<(u32, Access)>;

/// What is done to `cell`, if anything.
pub fn access_to(accesses: &Accesses, cell: u32) -> Option<Access> {
    accesses.binary_search_by_key(&cell, |access| access.0).ok().map(|place| accesses[place].1)
}

/// Whether `accesses` change one of the cells of `others`.
pub fn writes_any(accesses: &Accesses, others: &Accesses) -> bool {
    !others.is_empty()
        && accesses.iter().any(|&(cell, access)| access != Access::Read && access_to(others, cell).is_some())
}

#[derive(Default)]
pub struct Footprint {
    /// At the start and at the end.
    pub snaps: [Accesses; 2],
    /// The atoms that the invariant needs, each with the one access that does not disturb it.
    pub held: Accesses,
    /// The cells behind the rest of the invariant.
    pub watched: Accesses,
    /// The cells that nothing may change while it runs, because effects depend on their course.
    pub frozen: Accesses,
    /// What its continuous effects read and write.
    pub flowing: Accesses,
}

pub struct Footprints<'a> {
    model: &'a Model,
    timetable: &'a Timetable<'a>,
    pub cells: IndexSet<Cell, FxBuildHasher>,
    activities: FxHashMap<u32, Arc<Footprint>>,
    events: FxHashMap<u32, Arc<Footprint>>,
}

impl<'a> Footprints<'a> {
    pub fn new(model: &'a Model, timetable: &'a Timetable) -> Self {
        let (cells, activities, events) = Default::default();
        Self { model, timetable, cells, activities, events }
    }

    fn number(&mut self, accesses: impl IntoIterator<Item = (Cell, Access)>) -> Accesses {
        let mut accesses = accesses
            .into_iter()
            .map(|(cell, access)| (self.cells.insert_full(cell).0 as u32, access))
            .collect();
        Access::merge(&mut accesses);
        accesses
    }

    /// The footprint of the activity or event that `role` is part of.
    pub fn of(&mut self, role: Role, budget: &mut Budget) -> Result<Arc<Footprint>, Stop> {
        let (known, number) = match role.activity() {
            Ok(activity) => (&self.activities, activity),
            Err(event) => (&self.events, event),
        };
        if let Some(known) = known.get(&number) {
            return Ok(known.clone());
        }
        let footprint = Arc::new(if role.activity().is_ok() {
            self.of_activity(number, budget)?
        } else {
            self.of_event(number, budget)?
        });
        let known = if role.activity().is_ok() { &mut self.activities } else { &mut self.events };
        known.insert(number, footprint.clone());
        Ok(footprint)
    }

    /// Whether two happenings may not fall on one instant.
    pub fn interfere(&mut self, first: Role, second: Role, budget: &mut Budget) -> Result<bool, Stop> {
        let footprints = [self.of(first, budget)?, self.of(second, budget)?];
        let [first, second] =
            [(first, 0), (second, 1)].map(|(role, own)| &footprints[own].snaps[usize::from(role.is_end())]);
        Ok(first
            .iter()
            .any(|&(cell, access)| access_to(second, cell).is_some_and(|other| !other.commutes_with(access))))
    }

    fn of_event(&mut self, event: u32, budget: &mut Budget) -> Result<Footprint, Stop> {
        let mut mentions = Mentions::new(self.model, &[], &[]);
        mentions.effect(&self.model.events[event as usize].effect, budget)?;
        mentions.accesses.retain(
            |(cell, _)| !matches!(cell, Cell::Atom(atom) if self.timetable.is_window[atom.predicate]),
        );
        Ok(Footprint { snaps: [self.number(mentions.accesses), Vec::new()], ..Footprint::default() })
    }

    fn of_activity(&mut self, activity: u32, budget: &mut Budget) -> Result<Footprint, Stop> {
        let (model, timetable, step) = (self.model, self.timetable, self.timetable.action(activity));
        let (action, mut footprint) = (&model.actions[step.action], Footprint::default());
        budget.tick(500)?;
        footprint.snaps[0] =
            self.number(Mentions::of_snap(model, action, &step.arguments, false, budget)?.accesses);
        let Some(durative) = &action.durative else { return Ok(footprint) };
        footprint.snaps[1] =
            self.number(Mentions::of_snap(model, action, &step.arguments, true, budget)?.accesses);
        let held = timetable.invariant(activity).flatten();
        footprint.held = self.number(
            held.map(|(atom, value)| (Cell::Atom(atom), if value { Access::Add } else { Access::Delete })),
        );
        let mut mentions = Mentions::new(model, &action.variables, &step.arguments);
        if timetable.invariant(activity).any(|part| part.is_none()) {
            mentions.condition(&durative.invariant, budget)?;
            footprint.watched = self.number(std::mem::take(&mut mentions.accesses));
        }
        mentions.effect(&durative.flow, budget)?;
        footprint.flowing = self.number(mentions.accesses);
        let mut mentions = Mentions::new(model, &action.variables, &step.arguments);
        for deferred in &durative.deferred {
            mentions.for_all(&deferred.variables, &mut |own| own.condition(&deferred.throughout, budget))?;
        }
        footprint.frozen = self.number(mentions.accesses);
        Ok(footprint)
    }
}
