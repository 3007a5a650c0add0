//! Where an activity can go. The network suggests times, and the validator has the last word.

use planward_engine::{Budget, Error};
use planward_model::Feature;
use planward_model::time::SEPARATION;
use serde::Serialize;

use crate::draft::{MAX_TIME, from_ticks, to_ticks};
use crate::network::{Network, uses};
use crate::{Activity, Draft, Workbench};

/// So many steps are followed in all, to try the places nearest to an activity.
const EFFORT: usize = 20_000;
/// Where numbers end a range before the orderings do, it is halved so often.
const HALVINGS: usize = 10;

/// The starts that an activity can have. In a sequence they are places from zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Freedom {
    /// Where it can go alone: it has no flaw there, and no other flaw or unplanned request is new. A range may hold
    /// single instants at which it would interfere with another happening.
    pub alone: Vec<[f64; 2]>,
    /// Whether all places were tried. In a long plan only the nearest are.
    pub is_complete: bool,
    /// In a schedule without flaws, how far it can go if those that are not pinned give way, if that is further.
    pub pushing: Option<[f64; 2]>,
}

impl Workbench {
    /// The draft with the orderings that it has now, and each activity as near to its time in `wishes` as the earlier
    /// wishes allow. The pinned ones must come first; `None` means that one of them does not get its time.
    pub(crate) fn retimed(
        &self,
        draft: &Draft,
        wishes: impl IntoIterator<Item = (usize, f64)>,
        budget: &mut Budget,
    ) -> Result<Option<Draft>, Error> {
        let (mut network, mut draft) =
            (Network::new(self.problem.model(), &draft.activities, budget)?, draft.clone());
        for (place, wish) in wishes {
            let (start, activity) =
                (network.fix(place, to_ticks(wish), budget)?, &mut draft.activities[place]);
            activity.start = if start == to_ticks(wish) { wish } else { from_ticks(start) };
            if activity.pinned && activity.start != wish {
                return Ok(None);
            }
        }
        Ok(Some(draft))
    }

    /// The requests that the draft meets, if it has no flaw.
    pub(crate) fn planned(&self, budget: &mut Budget) -> Result<Option<Vec<usize>>, Error> {
        let (flawed, met) = self.examine(self.draft(), budget)?;
        Ok(flawed.is_empty().then(|| (0..met.len()).filter(|&request| met[request]).collect()))
    }

    /// The draft, which has no flaw, with one activity moved and the others out of its way if need be. It still meets
    /// the `planned` requests.
    pub(crate) fn pushed(
        &self,
        place: usize,
        to: f64,
        planned: &[usize],
        budget: &mut Budget,
    ) -> Result<Option<Draft>, Error> {
        let (draft, mut alone) = (self.draft(), self.draft().clone());
        self.put(&mut alone, place, to, budget)?;
        if self.serves(&alone, planned, budget)? {
            return Ok(Some(alone));
        }
        let mut wishes: Vec<_> = draft.activities.iter().map(|activity| activity.start).enumerate().collect();
        wishes[place].1 = to;
        wishes.sort_by_key(|&(other, _)| (!draft.activities[other].pinned, other != place));
        Ok(match self.retimed(draft, wishes, budget)? {
            Some(pushed)
                if pushed.activities[place].start == to && self.serves(&pushed, planned, budget)? =>
            {
                Some(pushed)
            }
            _ => None,
        })
    }

    /// Where the activity with this id can be moved to.
    pub fn freedom(&self, id: u64, budget: &mut Budget) -> Result<Freedom, Error> {
        self.require_editable()?;
        let (draft, place, (flawed, met)) =
            (self.draft(), self.draft().place_of(id)?, self.examine(self.draft(), budget)?);
        let fits = |start: i64, budget: &mut Budget| {
            let mut moved = draft.clone();
            self.put(&mut moved, place, from_ticks(start), budget)?;
            let (now_flawed, now_met) = self.examine(&moved, budget)?;
            Ok(now_flawed.iter().all(|other| *other != Some(id) && flawed.contains(other))
                && met.iter().zip(now_met).all(|(was, is)| is || !was))
        };
        let (mut stretches, gap) = self.stretches(place, budget)?;
        let here = if self.problem.is_temporal() {
            to_ticks(draft.activities[place].start)
        } else {
            to_ticks(place as f64)
        };
        stretches.sort_by_key(|[from, to]| (from - here).max(here - to));
        let (tried, mut alone) = ((EFFORT / draft.activities.len()).max(3), Vec::new());
        let flows = self.problem.model().features.first_use(Feature::ContinuousEffects).is_some();
        for &[from, to] in stretches.iter().take(tried) {
            let inside = if (from..=to).contains(&here) && flawed.is_empty() { here } else { from };
            if fits(inside, budget)? {
                alone.push(if flows {
                    [reach(inside, from, fits, budget)?, reach(inside, to, fits, budget)?]
                } else {
                    [from, to]
                });
            }
        }
        alone.extend(flawed.is_empty().then_some([here; 2]));
        alone.sort_unstable();
        alone.dedup_by(|later, earlier| {
            later[0] - earlier[1] <= gap && (earlier[1] = earlier[1].max(later[1]), true).1
        });
        let mut freedom = Freedom {
            alone: alone.into_iter().map(|range| range.map(from_ticks)).collect(),
            is_complete: stretches.len() <= tried,
            pushing: None,
        };
        if self.problem.is_temporal() && flawed.is_empty() {
            let mut network = Network::new(self.problem.model(), &draft.activities, budget)?;
            for (other, activity) in
                draft.activities.iter().enumerate().filter(|(other, own)| own.pinned && *other != place)
            {
                network.fix(other, to_ticks(activity.start), budget)?;
            }
            let planned: Vec<_> = (0..met.len()).filter(|&request| met[request]).collect();
            let works = |start, budget: &mut Budget| {
                Ok(self.pushed(place, from_ticks(start), &planned, budget)?.is_some())
            };
            let [earliest, latest] = network.range(place);
            let is_near = |range: &[f64; 2]| (range[0]..=range[1]).contains(&from_ticks(here));
            let [from, to] =
                freedom.alone.iter().copied().find(is_near).map_or([here; 2], |range| range.map(to_ticks));
            let reached = [
                reach(from, earliest.min(from), works, budget)?,
                reach(to, latest.min(self.far()).max(to), works, budget)?,
            ];
            freedom.pushing = (reached != [from, to]).then(|| reached.map(from_ticks));
        }
        Ok(freedom)
    }

    /// A time well after all else, which stands for "for ever".
    pub(crate) fn far(&self) -> i64 {
        let ends =
            self.draft().activities.iter().map(|activity| activity.start + activity.duration.unwrap_or(0.0));
        let last_event =
            self.problem.model().events.last().map(|event| planward_engine::number::to_f64(&event.time));
        to_ticks((2.0 * ends.chain(last_event).fold(1.0, f64::max)).min(MAX_TIME))
    }

    /// The ranges of starts within which an activity passes nothing that it interacts with, and the gap between two.
    fn stretches(&self, place: usize, budget: &mut Budget) -> Result<(Vec<[i64; 2]>, i64), Error> {
        let (mut activities, is_temporal) = (self.draft().activities.clone(), self.problem.is_temporal());
        if !is_temporal {
            // The places that the others have once this one is taken out.
            let placed = |(other, activity): (usize, Activity)| Activity {
                start: (other - usize::from(other > place)) as f64,
                ..activity
            };
            activities = activities.into_iter().enumerate().map(placed).collect();
        }
        let (start, mut cuts) = (to_ticks(activities[place].start), Vec::new());
        // A constraint may tell any two orders apart.
        let is_watched = !self.problem.model().constraints.is_empty();
        for uses in uses(self.problem.model(), &activities, budget)? {
            let (own, others): (Vec<&crate::network::Use>, Vec<_>) =
                uses.iter().partition(|used| used.owner == Some(place));
            for own in own {
                let clashing = others.iter().filter(|other| !other.access.commutes_with(own.access));
                cuts.extend(clashing.map(|other| other.time - (own.time - start)));
            }
            cuts.extend(others.iter().filter(|_| is_watched).map(|other| other.time));
        }
        let ([before, after], last) = match is_temporal {
            true => ([SEPARATION; 2], self.far()),
            false => ([0, to_ticks(1.0)], to_ticks((activities.len() - 1) as f64)),
        };
        cuts.sort_unstable();
        let (firsts, lasts) = (
            [0].into_iter().chain(cuts.iter().map(|cut| cut + after)),
            cuts.iter().map(|cut| cut - before).chain([last]),
        );
        Ok((
            firsts
                .zip(lasts)
                .map(|(from, to)| [from.max(0), to.min(last)])
                .filter(|[from, to]| from <= to)
                .collect(),
            before + after,
        ))
    }
}

/// The time nearest to `limit` that passes the `test`, which `good` does.
fn reach(
    mut good: i64,
    mut limit: i64,
    test: impl Fn(i64, &mut Budget) -> Result<bool, Error>,
    budget: &mut Budget,
) -> Result<i64, Error> {
    if good == limit || test(limit, budget)? {
        return Ok(limit);
    }
    for _ in 0..HALVINGS {
        let middle = good + (limit - good) / (2 * SEPARATION) * SEPARATION;
        *if test(middle, budget)? { &mut good } else { &mut limit } = middle;
    }
    Ok(good)
}
