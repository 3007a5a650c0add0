//! A schedule laid out in time: who does what, the windows that the problem sets, and how the numbers move.

use std::borrow::Cow;
use std::collections::BTreeMap;

use planward_model::{Effect, Fluent, GroundAtom, number};
use planward_validate::{State, Survey};
use serde::Serialize;

use crate::{Budget, Error, Problem, Status, Step, Timing};

/// The most fluents that get a curve.
const MAX_CURVES: usize = 64;

/// One step in a [`Lane`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Activity {
    /// Its number in the plan, from one.
    pub step: usize,
    /// The action with its objects.
    pub action: String,
    /// When it starts.
    pub start: f64,
    /// When it ends.
    pub end: f64,
}

/// The steps of one agent.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Lane {
    /// The agent, unless these steps have none.
    pub agent: Option<String>,
    /// Its steps, by start.
    pub activities: Vec<Activity>,
}

/// An atom that timed literals change.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Window {
    /// The atom.
    pub atom: String,
    /// From when to when it is true.
    pub open: Vec<(f64, f64)>,
}

/// A fluent that changes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Curve {
    /// The fluent.
    pub fluent: String,
    /// Times with values. Straight lines join them.
    pub points: Vec<(f64, f64)>,
}

/// A plan, as data for a chart.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Timeline {
    /// The end of the last step.
    pub makespan: f64,
    /// The end of the last step or timed literal.
    pub horizon: f64,
    /// The steps.
    pub lanes: Vec<Lane>,
    /// The time windows.
    pub windows: Vec<Window>,
    /// The resources.
    pub curves: Vec<Curve>,
}

impl Problem {
    /// Lays out a valid `plan`. Each object of the type `agents` gets a lane; without one, each first argument does.
    /// The steps of a plan without time take one unit each.
    pub fn timeline(
        &self,
        plan: &[Step],
        agents: Option<&str>,
        budget: &mut Budget,
    ) -> Result<Timeline, Error> {
        planward_validate::validate(&self.model, plan, budget)?
            .map_err(|flaw| Error::new(Status::InputError, flaw.diagnostic.code, flaw.diagnostic.message))?;
        Ok(self.survey(plan, agents, budget)?.0)
    }

    /// The steps of a plan without time, one unit after the other.
    #[doc(hidden)]
    pub fn with_times<'a>(&self, plan: &'a [Step]) -> Cow<'a, [Step]> {
        let in_turn = |(step, place): (&Step, usize)| Step {
            timing: Some(Box::new(Timing { start: number::from_integer(place), duration: None })),
            ..step.clone()
        };
        if self.is_temporal() { plan.into() } else { plan.iter().zip(0..).map(in_turn).collect() }
    }

    /// The timeline of any plan, and its flaws.
    #[doc(hidden)]
    pub fn survey(
        &self,
        plan: &[Step],
        agents: Option<&str>,
        budget: &mut Budget,
    ) -> Result<(Timeline, Survey), Error> {
        let (model, is_temporal, plan) = (&self.model, self.is_temporal(), self.with_times(plan));
        let (mut windows, mut curves) =
            (BTreeMap::<GroundAtom, Vec<_>>::new(), BTreeMap::<Fluent, Vec<_>>::new());
        for event in &model.events {
            event.effect.each_leaf(&mut |leaf| {
                if let Effect::Add(atom) | Effect::Delete(atom) = leaf {
                    windows.entry(atom.resolve(&[])).or_default();
                }
            });
        }
        let mut last = 0.0;
        let mut visit = |time: &_, state: &State| {
            let before = std::mem::replace(&mut last, number::to_f64(time));
            for (atom, open) in &mut windows {
                match (
                    open.last_mut().filter(|(_, end): &&mut (f64, f64)| end.is_infinite()),
                    state.atoms.contains(atom),
                ) {
                    (None, true) => open.push((last, f64::INFINITY)),
                    (Some((_, end)), false) => *end = last,
                    _ => {}
                }
            }
            for fluent in state.values.keys() {
                if curves.len() < MAX_CURVES && !curves.contains_key(fluent) {
                    let initial =
                        model.functions[fluent.function].values.get(&fluent.arguments).map(number::to_f64);
                    curves.insert(
                        fluent.clone(),
                        initial.into_iter().flat_map(|value| [(0.0, value), (before, value)]).collect(),
                    );
                }
            }
            for (fluent, points) in &mut curves {
                let point = (last, number::to_f64(&state.values[fluent]));
                // A level stretch needs only its ends.
                let is_level =
                    points.last_chunk().is_some_and(|[one, other]| one.1 == point.1 && other.1 == point.1);
                points.pop_if(|previous| is_level || *previous == point);
                points.push(point);
            }
        };
        let survey = planward_validate::survey(model, &plan, None, &mut visit, budget)?;

        let agents = agents.map(|kind| self.agents(kind)).transpose()?;
        let mut lanes = BTreeMap::<_, Vec<_>>::new();
        for (written, step) in plan.iter().zip(1..) {
            let Some(timing) = &written.timing else { continue };
            let (start, end) =
                (number::to_f64(&timing.start), number::to_f64(&timing.end()) + f64::from(!is_temporal));
            let mut named: Vec<_> = match &agents {
                Some(agents) => {
                    written.arguments.iter().filter(|object| agents.contains(object)).map(Some).collect()
                }
                None => vec![written.arguments.first()],
            };
            named.sort();
            named.dedup();
            named.extend(named.is_empty().then_some(None));
            for agent in named {
                lanes.entry((agent.is_none(), agent.cloned())).or_default().push(Activity {
                    step,
                    action: written.to_string(),
                    start,
                    end,
                });
            }
        }
        let makespan = lanes.values().flatten().map(|activity| activity.end).fold(0.0, f64::max);
        let horizon = makespan.max(last);
        let window = |(atom, open): (GroundAtom, Vec<(f64, f64)>)| Window {
            atom: model.show_atom(&atom),
            open: open.into_iter().map(|(from, to)| (from, to.min(horizon))).collect(),
        };
        let curve = |(fluent, mut points): (Fluent, Vec<(f64, f64)>)| {
            points.extend(points.last().filter(|point| point.0 < horizon).map(|point| (horizon, point.1)));
            Curve { fluent: model.show_fluent(&fluent), points }
        };
        let timeline = Timeline {
            makespan,
            horizon,
            lanes: lanes.into_iter().map(|((_, agent), activities)| Lane { agent, activities }).collect(),
            windows: windows.into_iter().map(window).collect(),
            curves: curves.into_iter().map(curve).collect(),
        };
        Ok((timeline, survey))
    }
}
