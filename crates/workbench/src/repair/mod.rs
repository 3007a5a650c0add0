//! The planner's part: plans that keep the pins, avoid what is forbidden, and meet as many requests as go together.

mod compile;
mod least;
mod selection;
mod windows;

use planward_engine::{Budget, Diagnostic, Error, Event, Mode, Options, Outcome, Reason, Solution, Status};
use serde_json::{Value, json};

use crate::difference::identify;
use crate::{Activity, Difference, Draft, Workbench};
use compile::Rest;

/// The ticks of a search that is only one of many: a few tenths of a second.
const GLANCE: u64 = 100_000_000;

/// What the planner suggests. [`Edit::Adopt`](crate::Edit::Adopt) takes it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proposal {
    /// Solved if the draft is all that was asked for. Otherwise it says whether that is proved impossible.
    pub status: Status,
    /// A draft without flaws, if one was found. It may leave requests unplanned.
    pub draft: Option<Draft>,
    /// What adopting it would change.
    pub difference: Difference,
    /// What it does without: requests, and pins and bans as `pinned STEP` and `forbidden PATTERN`.
    pub given_up: Vec<String>,
    /// Whether it is proved that no plan is cheaper or, for a repair, that none needs fewer changes.
    pub optimal: bool,
    /// The reasons.
    pub diagnostics: Vec<Diagnostic>,
}

impl Proposal {
    fn new(status: Status) -> Self {
        let (difference, given_up, diagnostics) = Default::default();
        Self { status, draft: None, difference, given_up, optimal: false, diagnostics }
    }

    /// Its fields as an object, with the `reason` of an unknown status.
    pub fn to_json(&self) -> Value {
        let Self { status, draft, difference, given_up, optimal, diagnostics } = self;
        let reason = if let Status::Unknown(reason) = status { Some(reason.name()) } else { None };
        json!({
            "status": status.name(), "reason": reason, "draft": draft, "difference": difference,
            "given_up": given_up, "optimal": optimal, "diagnostics": diagnostics,
        })
    }
}

/// What a plan must do: the places of the activities to keep, of the bans, and of the requests.
#[derive(Clone, Default)]
struct Demands {
    kept: Vec<usize>,
    /// How far a kept activity of a schedule may move, unless it is pinned.
    leeway: f64,
    bans: Vec<usize>,
    requests: Vec<usize>,
}

type Listener<'a> = &'a mut (dyn FnMut(&Draft) + Send);

impl Workbench {
    /// The pins and the bans, with these requests.
    fn demands(&self, requests: Vec<usize>) -> Demands {
        let Draft { activities, forbidden, .. } = self.draft();
        let kept = (0..activities.len()).filter(|&place| activities[place].pinned).collect();
        Demands { kept, leeway: 0.0, bans: (0..forbidden.len()).collect(), requests }
    }

    fn draft_of(&self, solution: &Solution) -> Draft {
        let mut activities = self.decompile(&solution.steps);
        identify(&mut activities, &self.draft().plan(self.problem.is_temporal()).0, self.document.last_id);
        Draft {
            solution: solution.decomposition.as_ref().map(|_| solution.to_string()),
            ..self.draft().with_activities(activities)
        }
    }

    /// Whether the validator accepts a draft for the problem itself. Only a limit may have stopped the search.
    fn is_sound(&self, draft: &Draft, demands: &Demands) -> bool {
        let forbidden = demands.bans.iter().map(|&ban| self.draft().forbidden[ban].clone()).collect();
        let judge = self.on(Draft { forbidden, ..self.draft().with_activities(Vec::new()) });
        judge.serves(draft, &demands.requests, &mut Budget::default()).unwrap_or(false)
    }

    /// One search with at most so many ticks. Only a model or options that cannot be used are an error.
    fn search(
        &self,
        (demands, rest): (&Demands, Rest),
        options: &Options,
        ticks: u64,
        budget: &mut Budget,
        on_plan: Listener,
    ) -> Result<Proposal, Error> {
        if self.misses_window(&demands.kept, budget).unwrap_or(false) {
            return Ok(Proposal::new(Status::Unsolvable));
        }
        let problem = self.problem.with_model(self.compile(demands, rest));
        let sound =
            |solution: &Solution| Some(self.draft_of(solution)).filter(|draft| self.is_sound(draft, demands));
        let mut on_event = |event: Event| match event {
            Event::Plan(solution) if options.mode != Mode::First => {
                sound(solution).iter().for_each(&mut *on_plan)
            }
            _ => {}
        };
        let outcome =
            budget.within(ticks, |budget| Ok(problem.solve_within(options, budget, &mut on_event)))?;
        let outcome = outcome.unwrap_or_else(|| Outcome::new(Status::Unknown(Reason::TimeLimit)));
        let draft = outcome.solution.as_ref().and_then(sound);
        let status = match outcome.status {
            Status::Solved if draft.is_none() => Status::Unknown(Reason::GaveUp),
            Status::Solved | Status::Unsolvable | Status::Unknown(_) => outcome.status,
            _ => return outcome.into_solution().map(|_| unreachable!("it is not solved")),
        };
        let optimal = draft.is_some() && outcome.solution.is_some_and(|solution| solution.optimal);
        Ok(Proposal { draft, optimal, diagnostics: outcome.diagnostics, ..Proposal::new(status) })
    }

    /// Completes a proposal with what it changes.
    fn conclude(&self, mut proposal: Proposal) -> Proposal {
        if let Some(draft) = &proposal.draft {
            proposal.difference = Difference::new(self.draft(), draft, self.problem.is_temporal());
        }
        proposal
    }

    /// Plans afresh around the pins and the bans. If the wanted requests do not all go together, they are taken in
    /// order of priority. `on_plan` sees drafts as they get better.
    pub fn solve(
        &self,
        options: &Options,
        budget: &mut Budget,
        on_plan: &mut (dyn FnMut(&Draft) + Send),
    ) -> Result<Proposal, Error> {
        options.check().map_err(crate::usage)?;
        let proposal = match self.is_editable() {
            true => match self.select(options, budget, on_plan)? {
                // A plan that meets nothing would only take the place of the draft.
                (proposal, requests) if requests.is_empty() && !proposal.given_up.is_empty() => {
                    Proposal { draft: None, ..proposal }
                }
                (proposal, _) => proposal,
            },
            false => self.solve_whole(options, budget, on_plan)?,
        };
        Ok(self.conclude(proposal))
    }

    /// A policy or a hierarchical plan.
    fn solve_whole(
        &self,
        options: &Options,
        budget: &mut Budget,
        on_plan: Listener,
    ) -> Result<Proposal, Error> {
        let outcome = self.problem.solve_within(options, budget, &mut |event| match event {
            Event::Plan(solution) if solution.decomposition.is_some() && options.mode != Mode::First => {
                on_plan(&self.draft_of(solution))
            }
            _ => {}
        });
        let file = |file: String| Draft {
            solution: Some(file),
            ..self.draft().with_activities(Vec::<Activity>::new())
        };
        let (draft, optimal) = match (&outcome.policy, &outcome.solution, outcome.status) {
            (Some(policy), ..) => (Some(file(policy.to_file())), policy.optimal),
            (_, Some(plan), _) if self.problem.is_uncertain() => (Some(file(plan.to_string())), plan.optimal),
            (_, Some(plan), _) => (Some(self.draft_of(plan)), plan.optimal),
            (.., Status::Unsolvable | Status::Unknown(_)) => (None, false),
            _ => return outcome.into_solution().map(|_| unreachable!("it has no plan")),
        };
        Ok(Proposal { draft, optimal, diagnostics: outcome.diagnostics, ..Proposal::new(outcome.status) })
    }
}
