//! Repair: of the plans that keep what has been decided, one that is close to the draft.

use planward_engine::{Budget, Error, Mode, Options, Status};
use rustc_hash::FxHashMap;

use super::{Demands, GLANCE, Proposal, Rest};
use crate::draft::from_ticks;
use crate::{Activity, Difference, Draft, Workbench};

/// So many earlier drafts are looked through for orderings that worked.
const MEMORY: usize = 20;
/// How far kept activities may move in the first tries and in a later one, as a share of the horizon.
const LEEWAYS: [f64; 2] = [0.0002, 0.05];
/// So many steps are followed in all, to see which new ones can go.
const PRUNING: usize = 200_000;

fn starts(draft: &Draft) -> FxHashMap<u64, f64> {
    draft.activities.iter().map(|activity| (activity.id, activity.start)).collect()
}

impl Workbench {
    /// Makes the draft valid with few changes, around the pins and the bans. If the wanted requests do not all go
    /// together, they are taken in order of priority.
    ///
    /// In a sequence the measure is the number of steps added and removed, where one that moves is both. A schedule
    /// first has few activities added and removed, and then few moved.
    pub fn repair(&self, budget: &mut Budget) -> Result<Proposal, Error> {
        self.require_editable()?;
        let wanted = self.requests.wanted();
        if let Some((draft, optimal)) = self.without_search(&wanted, budget)? {
            return Ok(self.conclude(Proposal {
                draft: Some(draft),
                optimal,
                ..Proposal::new(Status::Solved)
            }));
        }
        let (mut proposal, requests) = self.select(&Options::default(), budget, &mut |_| {})?;
        if let Some(fresh) = proposal.draft.take() {
            let (draft, is_least) = match requests.len() < wanted.len() {
                true => self.nearest(&requests, fresh, budget),
                false => self.improved(&requests, fresh, budget),
            };
            (proposal.draft, proposal.optimal) = (Some(draft), is_least);
        }
        Ok(self.conclude(proposal))
    }

    /// The draft if it meets the `requests`, or else the same activities at other times; and whether it is the former.
    fn without_search(
        &self,
        requests: &[usize],
        budget: &mut Budget,
    ) -> Result<Option<(Draft, bool)>, Error> {
        if self.serves(self.draft(), requests, budget)? {
            return Ok(Some((self.draft().clone(), true)));
        }
        Ok(self.in_old_order(requests, budget)?.map(|draft| (draft, false)))
    }

    /// A schedule that only moves activities, back into the orderings of an earlier draft that worked.
    fn in_old_order(&self, requests: &[usize], budget: &mut Budget) -> Result<Option<Draft>, Error> {
        for old in
            self.document.history.earlier(self.draft()).take(MEMORY).filter(|_| self.problem.is_temporal())
        {
            let times = starts(&old);
            let then = |activity: &Activity| Activity {
                start: times.get(&activity.id).copied().unwrap_or(activity.start),
                ..activity.clone()
            };
            let old = self.draft().with_activities(self.draft().activities.iter().map(then).collect());
            if self.serves(&old, requests, budget)? {
                return self.aligned(&old, requests, budget);
            }
        }
        Ok(None)
    }

    /// A schedule with the orderings of `other`, and as many times of the draft as those allow.
    fn aligned(
        &self,
        other: &Draft,
        requests: &[usize],
        budget: &mut Budget,
    ) -> Result<Option<Draft>, Error> {
        let times = starts(self.draft());
        let time = |activity: &Activity| times.get(&activity.id).copied();
        let mut wishes: Vec<_> = other
            .activities
            .iter()
            .map(|activity| time(activity).unwrap_or(activity.start))
            .enumerate()
            .collect();
        // What has not moved stays where it is, and new activities fill the gaps.
        wishes.sort_by_key(|&(place, wish)| {
            let activity = &other.activities[place];
            (!activity.pinned, time(activity).is_none(), wish != activity.start)
        });
        Ok(match self.retimed(other, wishes, budget)? {
            Some(draft) if self.serves(&draft, requests, budget)? => Some(draft),
            _ => None,
        })
    }

    /// The draft nearest to this one that a few searches find, and whether it is proved that none is nearer. `fresh`
    /// meets the `requests` already, so a limit only ends the improvement.
    pub(super) fn nearest(&self, requests: &[usize], fresh: Draft, budget: &mut Budget) -> (Draft, bool) {
        self.without_search(requests, budget)
            .unwrap_or(None)
            .unwrap_or_else(|| self.improved(requests, fresh, budget))
    }

    /// [`Self::nearest`], where it takes a search.
    fn improved(&self, requests: &[usize], mut best: Draft, budget: &mut Budget) -> (Draft, bool) {
        let is_least = self.improve(&mut best, requests, budget).unwrap_or(false);
        (best, is_least)
    }

    fn distance(&self, other: &Draft) -> (usize, usize) {
        let is_temporal = self.problem.is_temporal();
        Difference::new(self.draft(), other, is_temporal).size(is_temporal)
    }

    /// Brings `other` closer to the draft, and makes it the `best` if it is then nearer than that.
    fn offer(
        &self,
        best: &mut Draft,
        other: Option<Draft>,
        requests: &[usize],
        budget: &mut Budget,
    ) -> Result<(), Error> {
        let Some(other) = other else { return Ok(()) };
        let mut other = self.pruned(other, requests, budget)?;
        if self.problem.is_temporal() {
            other = self.aligned(&other, requests, budget)?.unwrap_or(other);
        }
        *best = std::cmp::min_by_key(std::mem::take(best), other, |own| self.distance(own));
        Ok(())
    }

    /// The schedule with the activities that it has lost since an earlier one, if that mends it.
    fn restored(&self, requests: &[usize], budget: &mut Budget) -> Result<Option<Draft>, Error> {
        let draft = self.draft();
        for old in self.document.history.earlier(draft).take(MEMORY) {
            let gone = Difference::new(&old, draft, true)
                .removed
                .into_iter()
                .map(|gone| Activity { pinned: false, ..gone });
            let whole = draft.with_activities(draft.activities.iter().cloned().chain(gone).collect());
            if whole.activities.len() > draft.activities.len() && self.serves(&whole, requests, budget)? {
                return Ok(Some(whole));
            }
        }
        Ok(None)
    }

    /// A sequence with few edits, and whether none has fewer.
    fn least_edited(&self, all: &Demands, budget: &mut Budget) -> Result<(Option<Draft>, bool), Error> {
        let options = Options { mode: Mode::Optimal, ..Options::default() };
        let found = self.search((all, Rest::Weighed), &options, 2 * GLANCE, budget, &mut |_| {})?;
        // Steps that only drop others would count in the constraints that speak of time.
        Ok((found.draft, found.optimal && self.problem.model().pddl3().is_none()))
    }

    fn improve(&self, best: &mut Draft, requests: &[usize], budget: &mut Budget) -> Result<bool, Error> {
        let (pins, is_temporal) = (self.demands(requests.to_vec()), self.problem.is_temporal());
        let all = Demands { kept: (0..self.draft().activities.len()).collect(), ..pins.clone() };
        let first = if is_temporal {
            (self.restored(requests, budget)?, false)
        } else {
            self.least_edited(&all, budget)?
        };
        match first {
            (Some(least), true) => {
                *best = least;
                return Ok(true);
            }
            (found, _) => self.offer(best, found, requests, budget)?,
        }
        self.offer(best, Some(best.clone()), requests, budget)?;
        let sound = Demands { kept: self.still_sound(budget)?, ..pins.clone() };
        // The solver keeps more orderings than the validator asks for, so exact times may be beyond it.
        let [near, loose] =
            LEEWAYS.map(|share| Demands { leeway: share * from_ticks(self.far()) / 2.0, ..sound.clone() });
        let all = Demands { leeway: near.leeway, ..all };
        let found = best.activities.clone();
        let tries = [
            (&near, Rest::Known(&found), true),
            (&near, Rest::Anything, true),
            (&all, Rest::Anything, all.kept != near.kept),
            (&loose, Rest::Anything, is_temporal),
            (&pins, Rest::Known(&[]), true),
        ];
        for (demands, rest, _) in tries.into_iter().filter(|attempt| attempt.2) {
            if matches!(self.distance(best), (0, 1) | (1, 0 | 1)) {
                break;
            }
            let found = self.glance(demands, rest, GLANCE, budget)?.draft;
            self.offer(best, found, requests, budget)?;
        }
        Ok(false)
    }

    /// The places of the activities that are pinned, or that have no flaw once the flawed ones are gone.
    fn still_sound(&self, budget: &mut Budget) -> Result<Vec<usize>, Error> {
        let mut rest = self.draft().clone();
        loop {
            let (flawed, count) = (self.examine(&rest, budget)?.0, rest.activities.len());
            rest.activities.retain(|activity| activity.pinned || !flawed.contains(&Some(activity.id)));
            if rest.activities.len() == count {
                let mut left = rest.activities.iter().peekable();
                let places = self
                    .draft()
                    .activities
                    .iter()
                    .enumerate()
                    .filter(|(_, own)| left.next_if(|other| other.id == own.id).is_some());
                return Ok(places.map(|(place, _)| place).collect());
            }
        }
    }

    /// `other` without those of its new activities that it does not need.
    fn pruned(&self, mut other: Draft, requests: &[usize], budget: &mut Budget) -> Result<Draft, Error> {
        let added = Difference::new(self.draft(), &other, true).added;
        for activity in added.iter().rev().take(PRUNING / other.activities.len().max(1)) {
            let mut without = other.clone();
            without.activities.retain(|own| own.id != activity.id);
            if self.serves(&without, requests, budget)? {
                other = without;
            }
        }
        Ok(other)
    }
}
