//! The orderings that a schedule's activities must keep, as a simple temporal network (Dechter, Meiri and Pearl, 1991).
//!
//! Durations are fixed, so an activity is one point. Distances are measured from the present times, which satisfy every
//! ordering. No edge is then negative, and bounds spread as in Dijkstra's algorithm.

use std::collections::BinaryHeap;

use planward_base::{Budget, Stop};
use planward_model::time::SEPARATION;
use planward_model::{Access, Cell, Mentions, Model, number};
use planward_validate::Names;
use rustc_hash::FxHashMap;

use crate::Activity;
use crate::draft::{MAX_TIME, to_ticks};

/// What holds throughout an activity is used just before its end and just after its start.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Before,
    At,
    After,
}

/// One use of a cell, by the activity at a place or by a timed literal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    pub time: i64,
    side: Side,
    pub owner: Option<usize>,
    pub access: Access,
}

/// For each cell, its uses in order of time.
pub fn uses(model: &Model, activities: &[Activity], budget: &mut Budget) -> Result<Vec<Vec<Use>>, Stop> {
    let (names, mut uses) = (Names::new(model), FxHashMap::<Cell, Vec<Use>>::default());
    let mut add = |mut accesses: Vec<(Cell, Access)>, owner, time, side| {
        Access::merge(&mut accesses);
        accesses
            .into_iter()
            .for_each(|(cell, access)| uses.entry(cell).or_default().push(Use { time, side, owner, access }));
    };
    for event in &model.events {
        let mut mentions = Mentions::new(model, &[], &[]);
        mentions.effect(&event.effect, budget)?;
        add(mentions.accesses, None, to_ticks(number::to_f64(&event.time).min(MAX_TIME)), Side::At);
    }
    for (place, activity) in activities.iter().enumerate() {
        let Ok(step) = names.action(&activity.action) else { continue };
        let (action, owner, start) = (&model.actions[step.action], Some(place), to_ticks(activity.start));
        add(
            Mentions::of_snap(model, action, &step.arguments, false, budget)?.accesses,
            owner,
            start,
            Side::At,
        );
        let Some(durative) = &action.durative else { continue };
        let (end, mut throughout) = (
            start + to_ticks(activity.duration.unwrap_or(0.0)),
            Mentions::new(model, &action.variables, &step.arguments),
        );
        throughout.condition(&durative.invariant, budget)?;
        throughout.effect(&durative.flow, budget)?;
        add(throughout.accesses.clone(), owner, start, Side::After);
        add(throughout.accesses, owner, end, Side::Before);
        add(Mentions::of_snap(model, action, &step.arguments, true, budget)?.accesses, owner, end, Side::At);
    }
    Ok(uses.into_values().map(|mut uses| (uses.sort_unstable(), uses).1).collect())
}

pub struct Network {
    /// When each activity starts now.
    starts: Vec<i64>,
    /// For each point, the later ones and the earlier ones, each with the slack between them.
    edges: [Vec<Vec<(usize, i64)>>; 2],
    /// How far each point can move towards earlier times, and towards later ones.
    room: [Vec<i64>; 2],
}

impl Network {
    pub fn new(model: &Model, activities: &[Activity], budget: &mut Budget) -> Result<Self, Stop> {
        // After the activities comes the point of all timed literals, and then one between each two runs of uses that
        // commute. That keeps the number of edges linear.
        let (origin, mut edges) = (
            activities.len(),
            [vec![Vec::new(); activities.len() + 1], vec![Vec::new(); activities.len() + 1]],
        );
        for uses in uses(model, activities, budget)? {
            budget.tick(50 * uses.len())?;
            let runs: Vec<_> = uses.chunk_by(|one, other| one.access.commutes_with(other.access)).collect();
            for pair in runs.windows(2) {
                let gap = |used: &Use, touching: Side| {
                    if used.side == touching { -SEPARATION / 2 } else { SEPARATION / 2 }
                };
                let (point, clear) = (edges[0].len(), |used: &Use| used.time + gap(used, Side::Before));
                let time = pair[0].iter().map(clear).max().unwrap_or(0);
                let before =
                    pair[0].iter().map(|used| (used.owner.unwrap_or(origin), point, time - clear(used)));
                let after = pair[1].iter().map(|used| {
                    (point, used.owner.unwrap_or(origin), used.time - gap(used, Side::After) - time)
                });
                edges.iter_mut().for_each(|edges| edges.push(Vec::new()));
                for (earlier, later, slack) in before.chain(after) {
                    edges[0][earlier].push((later, slack.max(0)));
                    edges[1][later].push((earlier, slack.max(0)));
                }
            }
        }
        let (starts, room): (Vec<_>, _) = (
            activities.iter().map(|activity| to_ticks(activity.start)).collect(),
            vec![i64::MAX / 2; edges[0].len()],
        );
        let mut network = Self { starts: starts.clone(), edges, room: [room.clone(), room] };
        network.limit(0, starts.iter().copied().enumerate().chain([(origin, 0)]), budget)?;
        network.limit(
            1,
            starts.iter().map(|start| to_ticks(MAX_TIME) - start).enumerate().chain([(origin, 0)]),
            budget,
        )?;
        Ok(network)
    }

    /// Leaves points at most so much room in one direction.
    fn limit(
        &mut self,
        direction: usize,
        limits: impl IntoIterator<Item = (usize, i64)>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let (edges, rooms) = (&self.edges[direction], &mut self.room[direction]);
        let mut open: BinaryHeap<_> = limits.into_iter().map(|(point, room)| (-room, point)).collect();
        while let Some((room, point)) = open.pop().map(|(key, point)| (-key, point)) {
            if room < rooms[point] {
                budget.tick(10 + 4 * edges[point].len())?;
                rooms[point] = room;
                open.extend(
                    edges[point]
                        .iter()
                        .filter(|(next, slack)| room + slack < rooms[*next])
                        .map(|(next, slack)| (-room - slack, *next)),
                );
            }
        }
        Ok(())
    }

    /// The earliest and the latest start of an activity.
    pub fn range(&self, place: usize) -> [i64; 2] {
        [self.starts[place] - self.room[0][place], self.starts[place] + self.room[1][place]]
    }

    /// Fixes an activity as near to `start` as those that are fixed already allow, and says where.
    pub fn fix(&mut self, place: usize, start: i64, budget: &mut Budget) -> Result<i64, Stop> {
        let [earliest, latest] = self.range(place);
        let shift = start.min(latest).max(earliest) - self.starts[place];
        self.limit(0, [(place, -shift)], budget)?;
        self.limit(1, [(place, shift)], budget)?;
        Ok(self.starts[place] + shift)
    }
}
