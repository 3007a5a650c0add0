//! A plan or a schedule as a sequence of moments, each with what it reads and writes.

use planward_base::{Budget, Stop};
use planward_model::{Access, Cell, Mentions, Model, number};
use planward_validate::{Flaw, Footprint, Interpreter, State, follow_schedule, trace};

use crate::{Number, Step};

pub struct Moments {
    /// For each moment, the place of its step if it has one, and its name. The last is the goal.
    pub owners: Vec<(Option<usize>, String)>,
    pub footprints: Vec<Footprint>,
}

/// What a moment mentions, and when it comes: an invariant is looked at before its end and after its start.
struct Pending {
    when: (Number, u8),
    owner: (Option<usize>, String),
    accesses: Vec<(Cell, Access)>,
}

const AFTER: u8 = 2;

impl Pending {
    fn footprint(&self, before: &State, after: &State) -> Footprint {
        let mut footprint = Footprint::default();
        for (cell, access) in &self.accesses {
            match (cell, access) {
                (Cell::Atom(atom), Access::Read) => footprint.reads.push((
                    atom.clone(),
                    if self.when.1 == AFTER { after } else { before }.atoms.contains(atom),
                )),
                // An effect with a condition may not have happened.
                (Cell::Atom(atom), _) if after.atoms.contains(atom) == (*access == Access::Add) => {
                    footprint.writes.push((atom.clone(), *access == Access::Add))
                }
                (Cell::Atom(_), _) => {}
                (Cell::Fluent(fluent), _) => footprint.fluents.push((fluent.clone(), *access)),
            }
        }
        for literals in [&mut footprint.reads, &mut footprint.writes] {
            literals.sort_unstable();
            literals.dedup();
        }
        Access::merge(&mut footprint.fluents);
        footprint
    }
}

impl Moments {
    pub fn new(model: &Model, plan: &[Step], budget: &mut Budget) -> Result<Result<Self, Flaw>, Stop> {
        if model.temporal().is_some() {
            return Self::of_schedule(model, plan, budget);
        }
        let steps = (0..plan.len()).map(|place| (Some(place), format!("step {}", place + 1)));
        let owners = steps.chain([(None, "the goal".to_owned())]).collect();
        Ok(trace(model, plan, &|place| place + 1, budget)?.map(|(_, footprints)| Self { owners, footprints }))
    }

    fn of_schedule(model: &Model, plan: &[Step], budget: &mut Budget) -> Result<Result<Self, Flaw>, Stop> {
        let (interpreter, mut pending) = (Interpreter::new(model), Vec::new());
        for event in &model.events {
            let mut mentions = Mentions::new(model, &[], &[]);
            mentions.effect(&event.effect, budget)?;
            let owner = (None, format!("the timed literal at {}", number::format(&event.time)));
            pending.push(Pending { when: (event.time.clone(), 1), owner, accesses: mentions.accesses });
        }
        for (place, written) in plan.iter().enumerate() {
            // Following the schedule reports a step that is not well formed.
            let (Ok(step), Some(timing)) = (interpreter.names().step(written, None), &written.timing) else {
                continue;
            };
            let action = &model.actions[step.action];
            let mut add = |when, part: &str, accesses| {
                pending.push(Pending {
                    when,
                    owner: (Some(place), format!("{part}step {}", place + 1)),
                    accesses,
                })
            };
            let start = Mentions::of_snap(model, action, &step.arguments, false, budget)?.accesses;
            add(
                (timing.start.clone(), 1),
                if action.durative.is_some() { "the start of " } else { "" },
                start,
            );
            if let Some(durative) = &action.durative {
                let mut invariant = Mentions::new(model, &action.variables, &step.arguments);
                invariant.condition(&durative.invariant, budget)?;
                if timing.end() > timing.start {
                    add((timing.start.clone(), AFTER), "", invariant.accesses.clone());
                    add((timing.end(), 0), "", invariant.accesses);
                }
                add(
                    (timing.end(), 1),
                    "the end of ",
                    Mentions::of_snap(model, action, &step.arguments, true, budget)?.accesses,
                );
            }
        }
        pending.sort_by(|left, right| left.when.cmp(&right.when));
        let (mut footprints, mut visits, mut before) = (Vec::new(), 0, State::default());
        let mut visit = |now: &Number, state: &State| {
            // After the initial state, each instant is visited before and after it happens.
            if visits > 0 && visits % 2 == 0 {
                let due = pending[footprints.len()..].iter().take_while(|moment| moment.when.0 <= *now);
                footprints.extend(due.map(|moment| moment.footprint(&before, state)));
            }
            // A copy of each whole state would make this quadratic.
            if footprints.len() == pending.len() {
                before = state.clone();
            } else if visits % 2 == 1 {
                let due = pending[footprints.len()..].iter().take_while(|moment| moment.when.0 <= *now);
                let atoms = due.flat_map(|moment| &moment.accesses).filter_map(|(cell, _)| match cell {
                    Cell::Atom(atom) => state.atoms.get(atom).cloned(),
                    Cell::Fluent(_) => None,
                });
                before.atoms = atoms.collect();
            }
            visits += 1;
        };
        if let Err(flaw) = follow_schedule(model, plan, &mut visit, budget)? {
            return Ok(Err(flaw));
        }
        let mut goal = Mentions::new(model, &model.goal.variables, &[]);
        goal.condition(&model.goal.condition, budget)?;
        let goal = Pending {
            when: Default::default(),
            owner: (None, "the goal".to_owned()),
            accesses: goal.accesses,
        };
        footprints.push(goal.footprint(&before, &before));
        Ok(Ok(Self {
            owners: pending.into_iter().chain([goal]).map(|moment| moment.owner).collect(),
            footprints,
        }))
    }
}
