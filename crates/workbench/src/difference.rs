//! What sets two versions of a plan apart.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::{Activity, Draft};

/// An activity that has moved, or whose duration has changed. In a sequence, times are places from zero.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Shift {
    /// The activity as it was.
    #[serde(flatten)]
    pub activity: Activity,
    /// Where it starts now.
    pub to: f64,
}

/// The changes from one draft to another. In a sequence, times are places from zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Difference {
    /// The activities that only the new one has.
    pub added: Vec<Activity>,
    /// Those that only the old one has.
    pub removed: Vec<Activity>,
    /// In a schedule, those with other times. In a sequence, as few as explain the new order.
    pub moved: Vec<Shift>,
}

/// The members of a longest rising subsequence, by patience sorting.
fn rising(values: &[usize]) -> FxHashSet<usize> {
    let (mut tops, mut before) = (Vec::<usize>::new(), vec![None; values.len()]);
    for (place, value) in values.iter().enumerate() {
        let pile = tops.partition_point(|&top| values[top] < *value);
        before[place] = pile.checked_sub(1).map(|pile| tops[pile]);
        if pile == tops.len() { tops.push(place) } else { tops[pile] = place }
    }
    std::iter::successors(tops.last().copied(), |&place| before[place]).map(|place| values[place]).collect()
}

impl Difference {
    pub(crate) fn new(old: &Draft, new: &Draft, is_temporal: bool) -> Self {
        let [old_places, new_places] = [old, new]
            .map(|draft| FxHashMap::from_iter(draft.activities.iter().map(|activity| activity.id).zip(0..)));
        let placed = |draft: &Draft, place: usize| {
            let activity = draft.activities[place].clone();
            Activity { start: if is_temporal { activity.start } else { place as f64 }, ..activity }
        };
        let only = |draft: &Draft, others: &FxHashMap<u64, usize>| {
            let places = (0..draft.activities.len())
                .filter(|&place| !others.contains_key(&draft.activities[place].id));
            places.map(|place| placed(draft, place)).collect()
        };
        let kept: Vec<_> =
            new.activities.iter().filter_map(|activity| old_places.get(&activity.id).copied()).collect();
        let in_order = if is_temporal { FxHashSet::default() } else { rising(&kept) };
        let shift = |&place: &usize| {
            let now = new_places[&old.activities[place].id];
            let [was, is] =
                [&old.activities[place], &new.activities[now]].map(|own| (own.start, own.duration));
            let has_moved = if is_temporal { was != is } else { !in_order.contains(&place) };
            has_moved.then(|| Shift { activity: placed(old, place), to: placed(new, now).start })
        };
        Self {
            added: only(new, &old_places),
            removed: only(old, &new_places),
            moved: kept.iter().filter_map(shift).collect(),
        }
    }

    /// What a repair makes small. A step that changes its place in a sequence is taken out and put in.
    pub(crate) fn size(&self, is_temporal: bool) -> (usize, usize) {
        let exchanged = self.added.len() + self.removed.len();
        if is_temporal {
            (exchanged, self.moved.len())
        } else {
            (exchanged + 2 * self.moved.len(), exchanged)
        }
    }
}

/// Gives each new activity without an id that of an old one with its action or, failing that, one after `last_id`.
pub(crate) fn identify(activities: &mut [Activity], old: &[&Activity], mut last_id: u64) {
    let taken: FxHashSet<_> = activities.iter().map(|activity| activity.id).collect();
    let mut free = FxHashMap::<&str, VecDeque<&Activity>>::default();
    old.iter()
        .filter(|old| !taken.contains(&old.id))
        .for_each(|old| free.entry(&old.action).or_default().push_back(old));
    let mut wanted = FxHashMap::<String, usize>::default();
    activities
        .iter()
        .filter(|new| new.id == 0)
        .for_each(|new| *wanted.entry(new.action.clone()).or_default() += 1);
    for activity in activities.iter_mut().filter(|activity| activity.id == 0) {
        let (mut none, start) = (VecDeque::new(), activity.start);
        let (twins, left) = (
            free.get_mut(&*activity.action).unwrap_or(&mut none),
            wanted.entry(activity.action.clone()).or_default(),
        );
        // With some to spare, pass over those that a later one is nearer than.
        while twins.len() > *left && (twins[1].start - start).abs() < (twins[0].start - start).abs() {
            twins.pop_front();
        }
        *left -= 1;
        activity.id = twins.pop_front().map_or_else(|| (last_id += 1, last_id).1, |twin| twin.id);
    }
}
