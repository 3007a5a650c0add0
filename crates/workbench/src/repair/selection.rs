//! Which demands go together, and why one does not fit.

use planward_engine::{Budget, Diagnostic, Error, Mode, Options, Reason, Status};

use super::{Demands, GLANCE, Listener, Proposal, Rest};
use crate::{Draft, Workbench};

/// With time there is often no proof that requests conflict. After so many ever longer tries, they are taken to.
const ROUNDS: u32 = 3;
/// The share of the time that a search for all requests leaves for finding some.
const RESERVE: f64 = 0.2;

#[derive(Clone, Copy)]
enum Demand {
    Pin(usize),
    Ban(usize),
    Request(usize),
}

impl Demands {
    fn with(&self, demand: Demand) -> Self {
        let mut more = self.clone();
        match demand {
            Demand::Pin(place) => more.kept.push(place),
            Demand::Ban(place) => more.bans.push(place),
            Demand::Request(place) => more.requests.push(place),
        }
        more
    }
}

/// The demands that a greedy pass has taken, a draft for them, and the others, each with whether that is proved.
struct Choice {
    demands: Demands,
    draft: Draft,
    refused: Vec<(Demand, bool)>,
}

impl Workbench {
    pub(super) fn glance(
        &self,
        demands: &Demands,
        rest: Rest,
        ticks: u64,
        budget: &mut Budget,
    ) -> Result<Proposal, Error> {
        self.search((demands, rest), &Options::default(), ticks, budget, &mut |_| {})
    }

    /// A search that has only used up its own ticks has given up, and reached no limit.
    fn stopped(status: Status, budget: &mut Budget) -> Status {
        match status {
            Status::Unknown(Reason::TimeLimit) => {
                Status::Unknown(budget.poll().map_or_else(Into::into, |()| Reason::GaveUp))
            }
            _ => status,
        }
    }

    fn name(&self, demand: Demand) -> String {
        match demand {
            Demand::Pin(place) => format!("pinned {}", self.draft().activities[place].action),
            Demand::Ban(place) => format!("forbidden {}", self.draft().forbidden[place]),
            Demand::Request(place) => self.requests.wish(place).condition.clone(),
        }
    }

    fn note(&self, code: &'static str, message: String) -> Diagnostic {
        self.problem.locate(&planward_model::Diagnostic::note(code, None, message))
    }

    /// Why demands that are proved to conflict do so.
    fn reasons(&self, demands: &Demands, budget: &mut Budget) -> Vec<Diagnostic> {
        self.problem.with_model(self.compile(demands, Rest::Anything)).explain_briefly(budget)
    }

    /// Adds each of the `optional` demands in turn that still leaves a plan. Half of them are tried at once, so that a
    /// few conflicts among many take few searches.
    fn choose(
        &self,
        choice: &mut Choice,
        optional: &[Demand],
        ticks: u64,
        budget: &mut Budget,
    ) -> Result<(), Error> {
        let all = optional.iter().fold(choice.demands.clone(), |demands, &demand| demands.with(demand));
        let keeps = |place: &usize| choice.draft.activities.contains(&self.draft().activities[*place]);
        let is_met = all.kept.iter().all(keeps)
            && (self.problem.is_temporal() || all.kept.len() == choice.demands.kept.len());
        let found = match is_met && self.is_sound(&choice.draft, &all) {
            true => Proposal { draft: Some(choice.draft.clone()), ..Proposal::new(Status::Solved) },
            false => self.glance(&all, Rest::Anything, ticks, budget)?,
        };
        match found.draft {
            Some(draft) => (choice.demands, choice.draft) = (all, draft),
            None => self.divide(choice, optional, found.status, ticks, budget)?,
        }
        Ok(())
    }

    /// Like [`Self::choose`], when the search for them all has ended with this `status`.
    fn divide(
        &self,
        choice: &mut Choice,
        optional: &[Demand],
        status: Status,
        ticks: u64,
        budget: &mut Budget,
    ) -> Result<(), Error> {
        match optional {
            &[demand] => choice.refused.push((demand, status == Status::Unsolvable)),
            _ if budget.poll().is_err() => {
                choice.refused.extend(optional.iter().map(|&demand| (demand, false)))
            }
            _ => optional
                .chunks(optional.len().div_ceil(2).max(1))
                .try_for_each(|half| self.choose(choice, half, ticks, budget))?,
        }
        Ok(())
    }

    /// The wanted requests by priority. Among equals, those that the draft meets come first.
    pub(super) fn by_priority(&self, budget: &mut Budget) -> Result<Vec<usize>, Error> {
        let (met, mut wanted) = (self.examine(self.draft(), budget)?.1, self.requests.wanted());
        wanted
            .sort_by_key(|&request| (std::cmp::Reverse(self.requests.wish(request).priority), !met[request]));
        Ok(wanted)
    }

    /// A plan for the pins, the bans and as many requests as go together; and which those are.
    pub(super) fn select(
        &self,
        options: &Options,
        budget: &mut Budget,
        on_plan: Listener,
    ) -> Result<(Proposal, Vec<usize>), Error> {
        let (all, base) = (self.demands(self.by_priority(budget)?), self.demands(Vec::new()));
        let mut in_order = all.clone();
        in_order.requests.sort_unstable();
        // The problem as it was written probably has a plan. What people have added to it may well not fit.
        let is_plain = all.kept.is_empty() && all.bans.is_empty() && self.draft().wishes.is_empty();
        let (mut whole, mut best) = (Proposal::new(Status::Unknown(Reason::GaveUp)), None::<Choice>);
        for round in 0..ROUNDS {
            let ticks = GLANCE << (2 * round);
            if is_plain && round == 0 {
                whole = budget.leaving(RESERVE, |budget| {
                    self.search((&in_order, Rest::Anything), options, u64::MAX, budget, on_plan)
                })?;
            } else if !is_plain && whole.status != Status::Unsolvable {
                whole = self.glance(&in_order, Rest::Anything, ticks, budget)?;
            }
            if whole.draft.is_some() {
                let whole =
                    if is_plain { whole } else { self.polish(whole, &in_order, options, budget, on_plan)? };
                return Ok((whole, all.requests));
            }
            let least = self.glance(&base, Rest::Anything, ticks, budget)?;
            let Some(draft) = least.draft else {
                if least.status == Status::Unsolvable || round + 1 == ROUNDS {
                    return Ok((self.blame_pins(&base, least.status, budget)?, Vec::new()));
                }
                continue;
            };
            let mut choice = Choice { demands: base.clone(), draft, refused: Vec::new() };
            let optional: Vec<_> = all.requests.iter().map(|&request| Demand::Request(request)).collect();
            self.divide(&mut choice, &optional, whole.status, ticks / 4, budget)?;
            let rank = |choice: &Choice| {
                Vec::from_iter(all.requests.iter().map(|request| choice.demands.requests.contains(request)))
            };
            let is_settled = choice.refused.iter().all(|refusal| refusal.1);
            if best.as_ref().is_none_or(|best| rank(best) < rank(&choice)) {
                let choice = best.insert(choice);
                if !choice.demands.requests.is_empty() {
                    on_plan(&choice.draft);
                }
            }
            if is_settled {
                whole.status = if best.as_ref().is_some_and(|best| best.refused.is_empty()) {
                    Status::Solved
                } else {
                    Status::Unsolvable
                };
            }
            if is_settled || budget.poll().is_err() {
                break;
            }
        }
        if whole.status == Status::Unsolvable {
            whole.diagnostics.extend(self.reasons(&in_order, budget));
        }
        // The search for a plain problem has had no limit on its ticks, only on its time.
        if !is_plain {
            whole.status = Self::stopped(whole.status, budget);
        }
        let Some(Choice { demands, draft, refused }) = best else { return Ok((whole, Vec::new())) };
        let some = self.polish(
            Proposal { draft: Some(draft), ..Proposal::new(Status::Solved) },
            &demands,
            options,
            budget,
            on_plan,
        )?;
        let given_up = refused.iter().map(|refusal| self.name(refusal.0)).collect();
        let status = if refused.is_empty() { some.status } else { whole.status };
        Ok((Proposal { status, draft: some.draft, given_up, optimal: false, ..whole }, demands.requests))
    }

    /// Searches again as the options ask, now that the demands are known to go together.
    fn polish(
        &self,
        first: Proposal,
        demands: &Demands,
        options: &Options,
        budget: &mut Budget,
        on_plan: Listener,
    ) -> Result<Proposal, Error> {
        if options.mode == Mode::First
            && options.method.is_none()
            && options.heuristics.is_empty()
            && options.seed.is_none()
        {
            return Ok(first);
        }
        first.draft.iter().for_each(&mut *on_plan);
        let better = self.search((demands, Rest::Anything), options, u64::MAX, budget, on_plan)?;
        Ok(match better.draft {
            Some(_) => better,
            None if options.mode == Mode::Optimal => Proposal { draft: first.draft, ..better },
            None => first,
        })
    }

    /// Says which pins and bans are in the way, when the search for them alone has ended with this `status`.
    fn blame_pins(&self, demands: &Demands, status: Status, budget: &mut Budget) -> Result<Proposal, Error> {
        let mut proposal = Proposal::new(Self::stopped(status, budget));
        let Some(draft) = self.glance(&Demands::default(), Rest::Anything, GLANCE, budget)?.draft else {
            return Ok(proposal);
        };
        let optional: Vec<_> = demands
            .bans
            .iter()
            .map(|&ban| Demand::Ban(ban))
            .chain(demands.kept.iter().map(|&pin| Demand::Pin(pin)))
            .collect();
        let mut choice = Choice { demands: Demands::default(), draft, refused: Vec::new() };
        self.choose(&mut choice, &optional, GLANCE, budget)?;
        let flaws = self.review(budget).map(|review| review.flaws).unwrap_or_default();
        for (demand, is_proved) in
            choice.refused.into_iter().filter(|refusal| refusal.1 || budget.poll().is_ok())
        {
            let others =
                if optional.len() > 1 { ", at least along with the other pins and bans" } else { "" };
            proposal.diagnostics.push(self.note(
                "pin",
                format!(
                    "no plan {} the {}{others}",
                    if is_proved { "can keep" } else { "was found that keeps" },
                    self.name(demand)
                ),
            ));
            if let Demand::Pin(place) = demand {
                let own =
                    flaws.iter().filter(|flaw| flaw.activity == Some(self.draft().activities[place].id));
                proposal.diagnostics.extend(own.map(|flaw| flaw.diagnostic.clone()));
            }
        }
        Ok(proposal)
    }

    /// Says why a request is not planned, and what would have to go for it. The draft of the proposal meets the
    /// request, with what has to go set aside, unpinned or allowed; there is none if the request cannot be met even alone.
    pub fn why_not(&self, condition: &str, budget: &mut Budget) -> Result<Proposal, Error> {
        self.require_editable()?;
        let (request, met) = (self.request(condition)?, self.examine(self.draft(), budget)?.1);
        let (alone, name) =
            (Demands { requests: vec![request], ..Demands::default() }, self.name(Demand::Request(request)));
        if !self.requests.is_readable(request) {
            return crate::requests::read(&self.problem, condition)
                .map(|_| Proposal::new(Status::InputError));
        }
        let mut proposal = self.glance(&alone, Rest::Anything, 16 * GLANCE, budget)?;
        proposal.diagnostics.clear();
        let Some(draft) = proposal.draft.take() else {
            proposal.status = Self::stopped(proposal.status, budget);
            proposal.diagnostics = match proposal.status {
                Status::Unsolvable => [
                    vec![self.note("why-not", format!("no plan meets {name}, whatever else goes"))],
                    self.reasons(&alone, budget),
                ]
                .concat(),
                _ => vec![self.note(
                    "why-not",
                    format!("no plan was found for {name} even alone, and none is ruled out"),
                )],
            };
            return Ok(proposal);
        };
        let planned = self.by_priority(budget)?.into_iter().filter(|&other| other != request && met[other]);
        let all = self.demands([request].into_iter().chain(planned).collect());
        let bans = all.bans.iter().map(|&ban| Demand::Ban(ban));
        let optional: Vec<_> = bans
            .chain(all.kept.iter().map(|&pin| Demand::Pin(pin)))
            .chain(all.requests[1..].iter().map(|&other| Demand::Request(other)))
            .collect();
        let mut choice = Choice { demands: alone, draft, refused: Vec::new() };
        self.choose(&mut choice, &optional, 2 * GLANCE, budget)?;

        let mut eased = self.draft().clone();
        let mut decide = |request, wanted| {
            let wish = crate::Wish { wanted, ..self.requests.wish(request).clone() };
            eased.wishes.retain(|other| other.condition != wish.condition);
            eased.wishes.push(wish);
        };
        decide(request, true);
        choice.refused.iter().for_each(|refusal| {
            if let Demand::Request(other) = refusal.0 {
                decide(other, false)
            }
        });
        eased.forbidden = choice.demands.bans.iter().map(|&ban| eased.forbidden[ban].clone()).collect();
        eased
            .activities
            .iter_mut()
            .enumerate()
            .for_each(|(place, activity)| activity.pinned = choice.demands.kept.contains(&place));
        let mut bench = self.on(eased);
        bench.document.last_id = self.document.last_id;
        let requests: Vec<_> = choice
            .demands
            .requests
            .iter()
            .map(|&own| bench.request(&self.requests.wish(own).condition))
            .collect::<Result<_, _>>()?;
        proposal.draft =
            Some(bench.nearest(&requests, bench.draft().with_activities(choice.draft.activities), budget).0);
        proposal.given_up = choice.refused.iter().map(|refusal| self.name(refusal.0)).collect();
        proposal.optimal = false;
        let is_proved = choice.refused.iter().any(|refusal| refusal.1);
        let message = match () {
            () if choice.refused.is_empty() => {
                format!("nothing is in the way: {name} fits in with all that is planned")
            }
            () if is_proved => {
                format!("{name} can be met, but not along with all that is planned, pinned and forbidden")
            }
            () => format!(
                "{name} can be met, but no plan was found that also keeps all that is planned, pinned and forbidden"
            ),
        };
        proposal.diagnostics.push(self.note("why-not", message));
        if is_proved {
            proposal
                .diagnostics
                .extend(self.reasons(&all, budget).into_iter().filter(|reason| reason.code != "achievable"));
        }
        Ok(self.conclude(proposal))
    }
}
