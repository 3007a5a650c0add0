//! What a draft looks like, and what is wrong with it.

use std::collections::BTreeMap;

use planward_engine::{
    Budget, Curve, Diagnostic, Error, Number, Source, Step, Validation, Violation, Window, number,
};
use planward_validate::{State, Survey};
use serde::Serialize;

use crate::draft::{check_time, exact, matches, parse};
use crate::{Activity, Difference, Draft, Request, Structure, Workbench, usage};

/// An activity on the timeline. The steps of a sequence take one unit each.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Placed {
    /// The activity.
    #[serde(flatten)]
    pub activity: Activity,
    /// Its number in the plan file, from one.
    pub step: usize,
    /// When it ends.
    pub end: f64,
    /// Its first object.
    pub lane: Option<String>,
}

/// Something that makes a draft invalid.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Flaw {
    /// The id of the activity that it shows at, if it has one.
    pub activity: Option<u64>,
    /// The reason.
    #[serde(flatten)]
    pub diagnostic: Diagnostic,
}

/// A draft, laid out and checked. A step with a flaw counts as having its effects, so that each flaw shows once.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Review {
    /// `sequence`, `schedule`, `hierarchy` or `policy`.
    pub kind: &'static str,
    /// Whether there is no flaw, and all requests that are wanted are planned.
    pub valid: bool,
    /// The value of the metric, or else the number of steps.
    pub cost: Option<f64>,
    /// The end of the last activity.
    pub makespan: f64,
    /// The end of the last activity or timed literal.
    pub horizon: f64,
    /// The activities, in the order of the plan file.
    pub activities: Vec<Placed>,
    /// The time windows.
    pub windows: Vec<Window>,
    /// The resources.
    pub curves: Vec<Curve>,
    /// The first flaw of each activity, and those of the whole.
    pub flaws: Vec<Flaw>,
    /// The requests, planned and not.
    pub requests: Vec<Request>,
    /// The preferences that it gives up, in words.
    pub given_up: Vec<String>,
    /// The patterns of the steps that are forbidden.
    pub forbidden: Vec<String>,
    /// A decomposition or a policy.
    pub structure: Option<Structure>,
    /// What the last edit has changed.
    pub difference: Difference,
    /// The edit that undo would take back.
    pub undo: Option<String>,
    /// The edit that redo would make.
    pub redo: Option<String>,
    /// The names of the snapshots.
    pub snapshots: Vec<String>,
}

/// The state at one time, without what never changes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Moment {
    /// The true atoms.
    pub facts: Vec<String>,
    /// The fluents.
    pub numbers: BTreeMap<String, f64>,
}

/// One activity makes a condition true for another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CausalLink {
    /// The id of the one that gives it.
    pub from: u64,
    /// The id of the one that needs it, unless a request does.
    pub to: Option<u64>,
    /// An atom, or a negated one.
    pub condition: String,
}

/// A draft as a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Export {
    /// The text. That of a sequence or a schedule ends with a comment on its cost, or on why it is not valid.
    pub text: String,
    /// Whether the validator accepts the text for the problem itself, whatever has been requested or forbidden.
    pub valid: bool,
}

impl Workbench {
    fn survey(&self, steps: &[Step], until: Option<&Number>, budget: &mut Budget) -> Result<Survey, Error> {
        Ok(planward_validate::survey(
            self.problem.model(),
            &self.problem.with_times(steps),
            until,
            &mut |_, _| {},
            budget,
        )?)
    }

    pub(crate) fn state_of(&self, draft: &Draft, time: &Number, budget: &mut Budget) -> Result<State, Error> {
        Ok(self.survey(&draft.plan(self.problem.is_temporal()).1, Some(time), budget)?.state)
    }

    /// The flaws of the steps, among them that they are forbidden.
    fn flaws(&self, steps: &[Step], mut flaws: Vec<planward_validate::Flaw>) -> Vec<planward_validate::Flaw> {
        let patterns: Vec<_> =
            self.draft().forbidden.iter().filter_map(|pattern| parse(pattern).ok()).collect();
        for (step, number) in steps.iter().zip(1..) {
            flaws.extend(patterns.iter().find(|pattern| matches(pattern, step)).map(|pattern| {
                let message = format!("step {number}, {step}, matches the forbidden {pattern}");
                planward_validate::Flaw {
                    step: Some(number),
                    diagnostic: planward_model::Diagnostic::error("forbidden", None, message),
                }
            }));
        }
        flaws
    }

    /// The activity of each flaw of a draft, and whether it meets each request.
    pub(crate) fn examine(
        &self,
        draft: &Draft,
        budget: &mut Budget,
    ) -> Result<(Vec<Option<u64>>, Vec<bool>), Error> {
        let (order, steps) = draft.plan(self.problem.is_temporal());
        let Survey { flaws, state, .. } = self.survey(&steps, None, budget)?;
        let flawed =
            self.flaws(&steps, flaws).into_iter().map(|flaw| flaw.step.map(|step| order[step - 1].id));
        Ok((flawed.collect(), self.requests.met(self.problem.model(), &state, budget)?))
    }

    /// Whether a draft has no flaw and meets these requests.
    pub(crate) fn serves(
        &self,
        draft: &Draft,
        requests: &[usize],
        budget: &mut Budget,
    ) -> Result<bool, Error> {
        let (flawed, met) = self.examine(draft, budget)?;
        Ok(flawed.is_empty() && requests.iter().all(|&request| met[request]))
    }

    /// Lays the draft out and checks it.
    pub fn review(&self, budget: &mut Budget) -> Result<Review, Error> {
        let (model, draft, is_temporal) = (self.problem.model(), self.draft(), self.problem.is_temporal());
        let (history, snapshots) = (&self.document.history, &self.document.snapshots);
        let [undo, redo] = history.labels();
        let mut review = Review {
            kind: match () {
                () if self.problem.is_uncertain() => "policy",
                () if model.network.is_some() => "hierarchy",
                () if is_temporal => "schedule",
                () => "sequence",
            },
            forbidden: draft.forbidden.clone(),
            difference: history
                .earlier(draft)
                .next()
                .map(|old| Difference::new(&old, draft, is_temporal))
                .unwrap_or_default(),
            snapshots: snapshots.iter().map(|snapshot| snapshot.0.clone()).collect(),
            undo,
            redo,
            ..Review::default()
        };
        if !self.problem.is_uncertain() {
            let (order, steps) = draft.plan(is_temporal);
            let (timeline, survey) = self.problem.survey(&steps, None, budget)?;
            let placed = |((activity, step), number): ((&&Activity, &Step), usize)| {
                let start = if is_temporal { activity.start } else { (number - 1) as f64 };
                let end = if is_temporal { start + activity.duration.unwrap_or(0.0) } else { start + 1.0 };
                Placed {
                    activity: Activity { start, ..Activity::clone(activity) },
                    step: number,
                    end,
                    lane: step.arguments.first().cloned(),
                }
            };
            review.activities = order.iter().zip(&steps).zip(1..).map(placed).collect();
            let flaw = |flaw: planward_validate::Flaw| Flaw {
                activity: flaw.step.map(|step| order[step - 1].id),
                diagnostic: self.problem.locate(&flaw.diagnostic),
            };
            review.flaws = self.flaws(&steps, survey.flaws).into_iter().map(flaw).collect();
            review.requests = self.requests.list(&self.requests.met(model, &survey.state, budget)?);
            review.given_up =
                Violation::list(model, survey.violations).iter().map(ToString::to_string).collect();
            review.cost = survey.cost.as_ref().map(number::to_f64);
            review.valid = review.flaws.is_empty()
                && review.cost.is_some()
                && review.requests.iter().all(|request| request.planned || !request.wish.wanted);
            (review.makespan, review.horizon) = (timeline.makespan, timeline.horizon);
            (review.windows, review.curves) = (timeline.windows, timeline.curves);
        }
        if !self.is_editable() {
            self.review_structure(&mut review, budget)?;
        }
        Ok(review)
    }

    /// The draft as data for a chart, with or without flaws.
    pub fn timeline(&self, budget: &mut Budget) -> Result<planward_engine::Timeline, Error> {
        if self.problem.is_uncertain() {
            return Err(usage("a policy has no timeline"));
        }
        Ok(self.problem.survey(&self.draft().plan(self.problem.is_temporal()).1, None, budget)?.0)
    }

    /// The state once all has happened that does so until `time`. In a sequence, that is so many steps.
    pub fn state_at(&self, time: f64, budget: &mut Budget) -> Result<Moment, Error> {
        if self.problem.is_uncertain() {
            return Err(usage("a policy has no one state at a time"));
        }
        let time = exact(check_time(time)?) - number::from_integer(u8::from(!self.problem.is_temporal()));
        let state = self.state_of(self.draft(), &time, budget)?.into();
        let numbers = self
            .problem
            .values(&state, false)
            .into_iter()
            .filter(|(fluent, _)| !fluent.starts_with("(is-violated"));
        Ok(Moment {
            facts: self.problem.atoms(&state, false),
            numbers: numbers.map(|(fluent, value)| (fluent, number::to_f64(&value))).collect(),
        })
    }

    /// What each activity gives to others and to the planned requests. There are none while the draft has a flaw.
    pub fn links(&self, budget: &mut Budget) -> Result<Vec<CausalLink>, Error> {
        if self.problem.is_uncertain() {
            return Ok(Vec::new());
        }
        let Some(planned) = self.planned(budget)? else { return Ok(Vec::new()) };
        let (mut model, (order, steps)) =
            (self.problem.model().clone(), self.draft().plan(self.problem.is_temporal()));
        self.requests.ask(&mut model, planned);
        model.metric = None;
        let link = |link: planward_engine::Link| CausalLink {
            from: order[link.from - 1].id,
            to: order.get(link.to - 1).map(|activity| activity.id),
            condition: link.condition,
        };
        Ok(self.problem.with_model(model).causal_links(&steps, budget)?.into_iter().map(link).collect())
    }

    /// The draft as a plan file, a hierarchical plan or a policy.
    pub fn export(&self, budget: &mut Budget) -> Result<Export, Error> {
        let lines = || {
            self.draft().plan(self.problem.is_temporal()).1.iter().map(|step| step.line() + "\n").collect()
        };
        let mut text: String = match &self.draft().solution {
            _ if self.is_editable() => lines(),
            solution => solution.clone().ok_or_else(|| usage("there is no solution yet"))?,
        };
        let verdict = self.problem.validate_within(&Source::new("plan", &*text), budget)?;
        match &verdict {
            _ if !self.is_editable() => {}
            Validation::Invalid { diagnostic, .. } => {
                text += &format!("; not valid: {}\n", diagnostic.message.replace(char::is_control, " "));
            }
            Validation::Valid { cost, .. } => {
                text += &planward_engine::internal::cost_line(cost, self.problem.model().metric.is_some())
            }
            Validation::ValidPolicy(_) => {}
        }
        Ok(Export { text, valid: !matches!(verdict, Validation::Invalid { .. }) })
    }

    /// The actions with their parameters' names and types, and the objects of those types, for a form.
    pub fn catalogue(&self) -> serde_json::Value {
        let (model, mut objects) = (self.problem.model(), BTreeMap::new());
        let mut parameter = |variable: &planward_model::Variable| {
            let kind = &model.types[variable.kind];
            objects.entry(&kind.name).or_insert_with(|| {
                Vec::from_iter(kind.objects.iter().map(|&object| &model.objects[object].name))
            });
            serde_json::json!({ "name": variable.name, "type": kind.name })
        };
        let action = |action: &planward_model::Action| serde_json::json!({ "name": action.name, "parameters": Vec::from_iter(action.variables[..action.arity].iter().map(&mut parameter)) });
        let actions: Vec<_> = model.actions.iter().map(action).collect();
        serde_json::json!({ "actions": actions, "objects": objects })
    }
}
