//! Why each step of a plan is there, and why one comes before another.

use std::collections::VecDeque;
use std::fmt;

use planward_model::{GroundAtom, Model};
use planward_validate::{Footprint, assess};
use serde::Serialize;
use serde_json::{Value, json};

use super::moments::Moments;
use crate::outcome::json_number;
use crate::request::usage;
use crate::text::list;
use crate::{Budget, Error, Link, Number, Problem, Status, Step, Violation, number, order};

/// Why a step is in a plan. Steps count from one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Purpose {
    /// The step's number.
    pub step: usize,
    /// The action with its objects.
    pub action: String,
    /// What it makes true on a shortest causal chain to a goal.
    pub gives: Option<String>,
    /// The next step of that chain, unless what it gives is the goal.
    pub to: Option<usize>,
    /// The goal at the end of the chain.
    pub goal: Option<String>,
    /// Whether the plan is as good without it. That is only tried for a step without a chain.
    pub is_idle: bool,
    /// The same in words, or else what goes wrong without it.
    pub reason: String,
}

/// Why one step comes before another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Ordering {
    /// The number of the first.
    pub earlier: usize,
    /// The number of the second.
    pub later: usize,
    /// What the order is for.
    pub reason: String,
}

/// The reasons in a valid plan. It displays as a list of them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlanExplanation {
    /// The metric's value.
    pub cost: Number,
    /// The preferences that the plan gives up.
    pub violations: Vec<Violation>,
    /// Why each step is there.
    pub steps: Vec<Purpose>,
    /// The orderings that the steps' conditions and effects need, without those that follow from the others.
    pub orderings: Vec<Ordering>,
    /// The same between moments, which in a schedule are starts and ends, with a reason unless they are of one step.
    edges: Vec<(usize, usize, Option<String>)>,
    owners: Vec<Option<usize>>,
}

fn literal(model: &Model, (atom, value): &(GroundAtom, bool)) -> String {
    let atom = model.show_atom(atom).to_ascii_lowercase();
    if *value { atom } else { format!("(not {atom})") }
}

fn reason(model: &Model, moments: &Moments, links: &[Link], (earlier, later): (usize, usize)) -> String {
    let ([first, second], [one, other]) = (
        [earlier, later].map(|moment| &moments.owners[moment].1),
        [earlier, later].map(|moment| &moments.footprints[moment]),
    );
    let undone = |literals: &[(GroundAtom, bool)], by: &Footprint| {
        literals
            .iter()
            .find(|(atom, value)| by.writes.contains(&(atom.clone(), !value)))
            .map(|found| literal(model, found))
    };
    let mut supplied = links[links.partition_point(|link| link.to <= later)..]
        .iter()
        .take_while(|link| link.to == later + 1);
    if let Some(link) = supplied.find(|link| link.from == earlier + 1) {
        format!("{first} gives {} to {second}", link.condition)
    } else if let Some(condition) = undone(&one.reads, other) {
        format!("{second} undoes {condition}, which {first} uses")
    } else if let Some(condition) = undone(&other.writes, one) {
        format!("{first} would undo {condition}, which {second} gives for later use")
    } else {
        let clashes = |own: &&(_, planward_model::Access)| {
            other.fluents.iter().any(|theirs| theirs.0 == own.0 && !theirs.1.commutes_with(own.1))
        };
        let fluents =
            one.fluents.iter().filter(clashes).map(|own| model.show_fluent(&own.0).to_ascii_lowercase());
        format!("{first} and {second} both use {}, and one of them changes it", list(fluents))
    }
}

impl Problem {
    /// Says why each step of a valid `plan` or schedule is there, and which steps must keep their order.
    pub fn explain_plan(&self, plan: &[Step], budget: &mut Budget) -> Result<PlanExplanation, Error> {
        let (model, (cost, violations)) = (&self.model, self.assess_given(plan, budget)?);
        if plan.len() > order::MAX_STEPS / 4 {
            return Err(Error::new(
                Status::Unsupported,
                "unsupported",
                format!("a plan to explain can have at most {} steps", order::MAX_STEPS / 4),
            ));
        }
        let moments =
            Moments::new(model, plan, budget)?.map_err(|flaw| Error::internal(&flaw.diagnostic.message))?;
        let owners: Vec<_> = moments.owners.iter().map(|owner| owner.0).collect();
        budget.reserve(owners.len() * owners.len() / 4)?;
        let (mut earlier, links) = order::constraints(model, &moments.footprints, budget)?;
        let mut last = vec![None; plan.len()];
        for (moment, step) in owners.iter().enumerate().filter_map(|(moment, step)| Some((moment, (*step)?)))
        {
            earlier[moment].extend(last[step].replace(moment));
        }
        let edge = |(first, second): (usize, usize)| {
            let is_own = owners[first].is_some() && owners[first] == owners[second];
            (first, second, (!is_own).then(|| reason(model, &moments, &links, (first, second))))
        };
        let edges: Vec<_> = order::reduce(earlier, budget)?.into_iter().map(edge).collect();
        let ordering = |(first, second, reason): &(usize, usize, Option<String>)| {
            Some(Ordering {
                earlier: owners[*first]? + 1,
                later: owners[*second]? + 1,
                reason: reason.clone()?,
            })
        };
        let orderings = edges.iter().filter_map(ordering).collect();
        let mut explanation =
            PlanExplanation { cost, violations, steps: Vec::new(), orderings, edges, owners };
        explanation.steps = self.purposes(plan, &explanation, &links, budget)?;
        Ok(explanation)
    }

    /// The causal links between the steps of a valid plan or schedule, and to its goal.
    #[doc(hidden)]
    pub fn causal_links(&self, plan: &[Step], budget: &mut Budget) -> Result<Vec<Link>, Error> {
        let moments = Moments::new(&self.model, plan, budget)?
            .map_err(|flaw| Error::new(Status::InputError, flaw.diagnostic.code, flaw.diagnostic.message))?;
        budget.reserve(moments.owners.len().pow(2) / 4)?;
        let between_steps = |link: Link| {
            let from = moments.owners[link.from.checked_sub(1)?].0? + 1;
            let to =
                if link.to == moments.owners.len() { plan.len() } else { moments.owners[link.to - 1].0? } + 1;
            (from != to).then_some(Link { from, to, ..link })
        };
        let mut links: Vec<_> = order::constraints(&self.model, &moments.footprints, budget)?
            .1
            .into_iter()
            .filter_map(between_steps)
            .collect();
        links.sort_by(|one, other| {
            (one.to, one.from, &one.condition).cmp(&(other.to, other.from, &other.condition))
        });
        links.dedup();
        Ok(links)
    }

    /// The value and the violations of a plan that the user has given, which must be valid.
    pub(super) fn assess_given(
        &self,
        plan: &[Step],
        budget: &mut Budget,
    ) -> Result<(Number, Vec<Violation>), Error> {
        self.require_explainable()?;
        // The text of the plan is not at hand for an excerpt.
        let plan: Vec<_> = plan.iter().map(|step| Step { span: None, ..step.clone() }).collect();
        match assess(&self.model, &plan, budget)? {
            Ok((cost, violations)) => Ok((cost, Violation::list(&self.model, violations))),
            Err(flaw) => {
                Err(Error { status: Status::InputError, diagnostics: vec![self.locate(&flaw.diagnostic)] })
            }
        }
    }

    fn purposes(
        &self,
        plan: &[Step],
        known: &PlanExplanation,
        links: &[Link],
        budget: &mut Budget,
    ) -> Result<Vec<Purpose>, Error> {
        // The links into each step, and into the goal.
        let mut suppliers = vec![Vec::new(); plan.len() + 1];
        for link in links.iter().filter(|link| link.from > 0) {
            let to = if link.to == known.owners.len() { Some(plan.len()) } else { known.owners[link.to - 1] };
            if let Some((from, to)) = known.owners[link.from - 1].zip(to) {
                suppliers[to].push((from, &link.condition));
            }
        }
        let mut purposes: Vec<Option<Purpose>> = vec![None; plan.len()];
        for root in (0..=plan.len()).rev() {
            if purposes.get(root).is_some_and(Option::is_none) {
                purposes[root] = Some(self.leave_out(plan, root, known, budget)?);
            } else if root < plan.len() {
                continue;
            }
            let mut open = VecDeque::from_iter(
                purposes
                    .get(root)
                    .is_none_or(|purpose| purpose.as_ref().is_some_and(|own| !own.is_idle))
                    .then_some(root),
            );
            while let Some(next) = open.pop_front() {
                for &(step, condition) in &suppliers[next] {
                    if purposes[step].is_some() {
                        continue;
                    }
                    let to = (next < plan.len()).then_some(next + 1);
                    let goal = purposes
                        .get(next)
                        .map_or(Some(condition.clone()), |purpose| purpose.as_ref()?.goal.clone());
                    let reason = match (to, &goal) {
                        (None, _) => format!("gives the goal {condition}"),
                        (Some(to), Some(goal)) => {
                            format!("gives {condition} to step {to}, on the way to {goal}")
                        }
                        (Some(to), None) => format!("gives {condition} to step {to}"),
                    };
                    purposes[step] = Some(Purpose {
                        step: step + 1,
                        action: plan[step].to_string(),
                        gives: Some(condition.clone()),
                        to,
                        goal,
                        is_idle: false,
                        reason,
                    });
                    open.push_back(step);
                }
            }
        }
        Ok(purposes.into_iter().flatten().collect())
    }

    /// What the validator says of the plan without one step.
    fn leave_out(
        &self,
        plan: &[Step],
        place: usize,
        known: &PlanExplanation,
        budget: &mut Budget,
    ) -> Result<Purpose, Error> {
        let rest: Vec<_> =
            plan.iter().enumerate().filter(|entry| entry.0 != place).map(|entry| entry.1.clone()).collect();
        let maximize = self.model.metric.as_ref().is_some_and(|metric| metric.maximize);
        let (is_idle, reason) = match assess(&self.model, &rest, budget)? {
            Ok((cost, _)) if cost == known.cost || (cost > known.cost) == maximize => {
                (true, "can be left out".to_owned())
            }
            Ok((cost, violations)) => {
                let lost = Violation::list(&self.model, violations)
                    .into_iter()
                    .filter(|violation| !known.violations.contains(violation));
                let lost: Vec<_> = lost
                    .map(|violation| {
                        format!("`{}`", [&[violation.name][..], &violation.objects].concat().join(" "))
                    })
                    .collect();
                let lost =
                    if lost.is_empty() { String::new() } else { format!("gives up {} and ", list(lost)) };
                (
                    false,
                    format!(
                        "without it the plan {lost}has the value {} instead of {}",
                        number::format(&cost),
                        number::format(&known.cost)
                    ),
                )
            }
            Err(flaw) => {
                // The message counts the steps that are left.
                let renumbered = flaw.step.filter(|&step| step > place).map(|step| {
                    flaw.diagnostic.message.replacen(
                        &format!("step {step},"),
                        &format!("step {},", step + 1),
                        1,
                    )
                });
                (false, format!("without it, {}", renumbered.unwrap_or(flaw.diagnostic.message)))
            }
        };
        Ok(Purpose {
            step: place + 1,
            action: plan[place].to_string(),
            gives: None,
            to: None,
            goal: None,
            is_idle,
            reason,
        })
    }
}

impl PlanExplanation {
    /// The reasons, one after the other, for which step `earlier` comes before step `later`. There are none if
    /// nothing that the steps need or change puts them in this order.
    pub fn why_before(&self, earlier: usize, later: usize) -> Result<Vec<String>, Error> {
        if earlier == later || [earlier, later].iter().any(|step| !(1..=self.steps.len()).contains(step)) {
            return Err(usage(format!("expected two different steps between 1 and {}", self.steps.len())));
        }
        // The edges are sorted by their later end, so one pass finds the fewest reasons.
        let mut arrivals: Vec<Option<(usize, Option<usize>)>> =
            self.owners.iter().map(|owner| (*owner == Some(earlier - 1)).then_some((0, None))).collect();
        for (place, (first, second, reason)) in self.edges.iter().enumerate() {
            let arrival =
                arrivals[*first].map(|(count, _)| (count + usize::from(reason.is_some()), Some(place)));
            arrivals[*second] = arrivals[*second].into_iter().chain(arrival).min();
        }
        let last = (0..self.owners.len())
            .filter(|&moment| self.owners[moment] == Some(later - 1))
            .find_map(|moment| arrivals[moment]);
        let path = std::iter::successors(last.and_then(|arrival| arrival.1), |&edge| {
            arrivals[self.edges[edge].0]?.1
        });
        let mut reasons: Vec<_> = path.filter_map(|edge| self.edges[edge].2.clone()).collect();
        reasons.reverse();
        Ok(reasons)
    }

    /// The object that `--json` prints.
    pub fn to_json(&self) -> Value {
        let mut object = json!({ "status": "valid", "cost": json_number(&self.cost), "steps": self.steps, "orderings": self.orderings });
        Violation::describe(&self.violations, &mut object);
        object["diagnostics"] = json!([]);
        object
    }
}

impl fmt::Display for PlanExplanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "Why each step is there:")?;
        self.steps
            .iter()
            .try_for_each(|step| writeln!(formatter, "  {}: {} {}", step.step, step.action, step.reason))?;
        if !self.orderings.is_empty() {
            writeln!(formatter, "Why in this order:")?;
        }
        self.orderings.iter().try_for_each(|own| {
            writeln!(formatter, "  {} before {}: {}", own.earlier, own.later, own.reason)
        })?;
        self.violations.iter().try_for_each(|violation| writeln!(formatter, "The plan gives up {violation}"))
    }
}
