//! What people can do to a draft.

use planward_engine::{Budget, Error, Source, Status, number};
use planward_model::{Comparator, FileId, Fluent, GroundAction};
use planward_validate::Names;
use serde::{Deserialize, Serialize};

use crate::difference::identify;
use crate::draft::{check_time, exact, from_ticks, parse, to_ticks};
use crate::{Activity, Draft, Requests, Wish, Workbench, requests, usage};

const MAX_SNAPSHOTS: usize = 100;

/// One change to a workbench. In JSON its name is the key `edit`. In a sequence, times are places from zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "edit", rename_all = "kebab-case", deny_unknown_fields)]
#[expect(missing_docs, reason = "the fields are described with their variants")]
pub enum Edit {
    /// Activity `id` starts at `to`. With `push`, the others of a schedule give way if that keeps it valid.
    Move {
        id: u64,
        to: f64,
        #[serde(default)]
        push: bool,
    },
    /// Activity `id` gets another `duration`.
    Resize { id: u64, duration: f64 },
    /// A new activity does the `action`, starting `at` a time. Its `duration` is by default the shortest allowed.
    Insert { action: String, at: f64, duration: Option<f64> },
    /// Activity `id` goes.
    Delete { id: u64 },
    /// Activity `id` is `pinned`, or no longer.
    Pin { id: u64, pinned: bool },
    /// No step may match the `pattern`, whose arguments may be `_` or be left out at the end.
    Forbid { pattern: String },
    /// The `pattern` is no longer forbidden.
    Allow { pattern: String },
    /// The `condition` becomes a request if it is none yet. It gets the `priority`, and is `wanted` or set aside.
    Request { condition: String, priority: Option<i64>, wanted: Option<bool> },
    /// A `condition` that was added is no longer a request.
    Withdraw { condition: String },
    /// The text of a `plan` file takes the place of the plan.
    Import { plan: String },
    /// The `draft` of a proposal takes the place of this one. The history calls that by the `label`.
    Adopt { draft: Draft, label: String },
    /// The last edit is taken back.
    Undo {},
    /// What was last taken back is done again.
    Redo {},
    /// The draft, or another `draft`, is kept under a new `name`.
    Snapshot { name: String, draft: Option<Draft> },
    /// The snapshot with this `name` becomes the draft.
    Restore { name: String },
    /// The snapshot with this `name` goes.
    Discard { name: String },
}

impl Workbench {
    /// Makes a change, or fails and changes nothing. The plan may become invalid: [`Self::review`] tells.
    pub fn edit(&mut self, edit: Edit, budget: &mut Budget) -> Result<(), Error> {
        let wishes = self.draft().wishes.clone();
        let snapshot = |name: &str| self.document.snapshots.iter().position(|snapshot| snapshot.0 == name);
        let existing =
            |name: &str| snapshot(name).ok_or_else(|| usage(format!("there is no snapshot `{name}`")));
        let change = match edit {
            Edit::Undo {} => self.document.history.undo(&mut self.document.draft).map(|()| None)?,
            Edit::Redo {} => self.document.history.redo(&mut self.document.draft).map(|()| None)?,
            Edit::Snapshot { name, .. } if name.trim().is_empty() || snapshot(&name).is_some() => {
                return Err(usage("a snapshot needs a name that no other has"));
            }
            Edit::Snapshot { .. } if self.document.snapshots.len() >= MAX_SNAPSHOTS => {
                return Err(usage(format!(
                    "there can be at most {MAX_SNAPSHOTS} snapshots; discard one first"
                )));
            }
            Edit::Snapshot { name, draft } => {
                let draft = draft.unwrap_or_else(|| self.draft().clone());
                self.admit(&draft)?;
                self.document.snapshots.push((name, draft));
                None
            }
            Edit::Discard { name } => (self.document.snapshots.remove(existing(&name)?), None).1,
            Edit::Restore { name } => {
                Some((self.document.snapshots[existing(&name)?].1.clone(), format!("restore {name}")))
            }
            Edit::Adopt { draft, label } => Some((draft, label)),
            Edit::Import { plan } => Some((self.import(&plan, budget)?, "import".to_owned())),
            edit => {
                self.require_editable()?;
                let mut draft = self.draft().clone();
                let label = self.change(&mut draft, edit, budget)?;
                Some((draft, label))
            }
        };
        if let Some((draft, label)) = change {
            self.admit(&draft)?;
            self.document.history.change(&mut self.document.draft, draft, label);
        }
        if wishes != self.draft().wishes {
            self.requests = Requests::new(&self.problem, &self.draft().wishes);
        }
        Ok(())
    }

    fn admit(&mut self, draft: &Draft) -> Result<(), Error> {
        draft.check()?;
        self.document.last_id =
            draft.activities.iter().map(|activity| activity.id).fold(self.document.last_id, u64::max);
        Ok(())
    }

    /// Gives the name of the edit.
    fn change(&self, draft: &mut Draft, edit: Edit, budget: &mut Budget) -> Result<String, Error> {
        let is_temporal = self.problem.is_temporal();
        let named = |verb: &str, id| {
            draft.place_of(id).map(|place| (place, format!("{verb} {}", draft.activities[place].action)))
        };
        Ok(match edit {
            Edit::Move { id, to, push } => {
                let ((place, label), to) = (named("move", id)?, check_time(to)?);
                let planned = if push && is_temporal { self.planned(budget)? } else { None };
                match planned.map_or(Ok(None), |planned| self.pushed(place, to, &planned, budget))? {
                    Some(pushed) => *draft = pushed,
                    None => self.put(draft, place, to, budget)?,
                }
                label
            }
            Edit::Resize { id, duration } => {
                let (place, label) = named("resize", id)?;
                *draft.activities[place]
                    .duration
                    .as_mut()
                    .ok_or_else(|| usage("the activity takes no time"))? = check_time(duration)?;
                label
            }
            Edit::Insert { action, at, duration } => {
                let (step, at) = (parse(&action)?, check_time(at)?);
                let ground = Names::new(self.problem.model())
                    .step(&step, None)
                    .map_err(|flaw| Error::from_diagnostics(&[flaw.diagnostic], &[]))?;
                let duration = match duration.filter(|_| is_temporal) {
                    None => self.shortest(draft, &ground, at, budget)?,
                    given => given,
                };
                let start = if is_temporal { at } else { 0.0 };
                let activity =
                    Activity { start, duration, ..Activity::new(self.document.last_id + 1, &step, false) };
                let count = draft.activities.len();
                draft
                    .activities
                    .insert(if is_temporal { count } else { count.min(at.round() as usize) }, activity);
                format!("insert {step}")
            }
            Edit::Delete { id } => {
                named("delete", id).map(|(place, label)| (draft.activities.remove(place), label).1)?
            }
            Edit::Pin { id, pinned } => {
                let (place, label) = named(if pinned { "pin" } else { "unpin" }, id)?;
                draft.activities[place].pinned = pinned;
                label
            }
            Edit::Forbid { pattern } => {
                let pattern = parse(&pattern)?.to_string();
                planward_engine::internal::forbid(&mut self.problem.model().clone(), &pattern)?;
                draft
                    .forbidden
                    .extend(Some(pattern.clone()).filter(|pattern| !draft.forbidden.contains(pattern)));
                format!("forbid {pattern}")
            }
            Edit::Allow { pattern } => {
                let pattern = parse(&pattern)?.to_string();
                let place = draft.forbidden.iter().position(|other| *other == pattern);
                format!(
                    "allow {}",
                    draft
                        .forbidden
                        .remove(place.ok_or_else(|| usage(format!("{pattern} is not forbidden")))?)
                )
            }
            Edit::Request { condition, priority, wanted } => {
                let old = match self.request(&condition) {
                    Ok(request) => self.requests.wish(request).clone(),
                    Err(_) => Wish {
                        condition: requests::read(&self.problem, &condition)?.0,
                        priority: 0,
                        wanted: true,
                        added: true,
                    },
                };
                let wish = Wish {
                    priority: priority.unwrap_or(old.priority),
                    wanted: wanted.unwrap_or(old.wanted),
                    ..old
                };
                let label = format!("request {}", wish.condition);
                match draft.wishes.iter_mut().find(|other| other.condition == wish.condition) {
                    Some(other) => *other = wish,
                    None => draft.wishes.push(wish),
                }
                label
            }
            Edit::Withdraw { condition } => {
                let wish = self.requests.wish(self.request(&condition)?);
                if !wish.added {
                    return Err(usage("a part of the problem's goal can only be set aside"));
                }
                draft.wishes.retain(|other| other.condition != wish.condition);
                format!("withdraw {}", wish.condition)
            }
            _ => unreachable!("the others do not start from the draft"),
        })
    }

    /// The number of the request with this condition, however it is spelled.
    pub(crate) fn request(&self, condition: &str) -> Result<usize, Error> {
        let find = |text: &str| self.requests.wishes().position(|wish| wish.condition == text);
        match find(condition) {
            Some(request) => Ok(request),
            None => find(&requests::read(&self.problem, condition)?.0)
                .ok_or_else(|| usage(format!("{condition} is not a request"))),
        }
    }

    /// Moves one activity alone. A duration that the state decides follows.
    pub(crate) fn put(
        &self,
        draft: &mut Draft,
        place: usize,
        to: f64,
        budget: &mut Budget,
    ) -> Result<(), Error> {
        let (model, mut activity) = (self.problem.model(), draft.activities.remove(place));
        if !self.problem.is_temporal() {
            draft.activities.insert(draft.activities.len().min(to.round() as usize), activity);
            return Ok(());
        }
        let varies = |step: &GroundAction| {
            let mut bounds =
                model.actions[step.action].durative.iter().flat_map(|durative| &durative.duration);
            bounds.any(|(comparator, bound)| *comparator == Comparator::Equal && bound.varies(model))
        };
        if let Some(step) = Names::new(model).action(&activity.action).ok().filter(varies) {
            activity.duration =
                self.shortest(draft, &step, to, budget).or_else(|error| match error.status {
                    Status::UsageError => Ok(activity.duration),
                    _ => Err(error),
                })?;
        }
        draft.activities.insert(place, Activity { start: to, ..activity });
        Ok(())
    }

    /// The least duration that a step may have if it starts `at` a time.
    fn shortest(
        &self,
        draft: &Draft,
        step: &GroundAction,
        at: f64,
        budget: &mut Budget,
    ) -> Result<Option<f64>, Error> {
        let model = self.problem.model();
        let Some(durative) = &model.actions[step.action].durative else { return Ok(None) };
        let state = self.state_of(draft, &exact(at), budget)?;
        let (mut least, mut most) = (None::<f64>, f64::INFINITY);
        for (comparator, bound) in &durative.duration {
            let value = bound.evaluate(None, &|function, terms| {
                state.value(model, &Fluent::new(function, terms, &step.arguments)).cloned()
            });
            let value = number::to_f64(
                &value.ok_or_else(|| usage("the duration of this step has no value; check its objects"))?,
            );
            match comparator.admits(std::cmp::Ordering::Less) {
                true => most = most.min(value),
                false => least = Some(least.map_or(value, |least| least.max(value))),
            }
        }
        Ok(Some(from_ticks(to_ticks(least.filter(|&least| least > 0.0).unwrap_or(most.min(1.0)).max(0.0)))))
    }

    fn import(&self, text: &str, budget: &mut Budget) -> Result<Draft, Error> {
        let (source, is_temporal) = (Source::from_bytes("plan", text.as_bytes()), self.problem.is_temporal());
        let steps = match self.is_editable() {
            _ if source.text().trim().is_empty() => return Ok(self.draft().with_activities(Vec::new())),
            true => self.problem.read_plan(&source, budget)?,
            false if self.problem.is_uncertain() => {
                self.problem.read_policy(&source, budget).map(|_| Vec::new())?
            }
            false => {
                let read = planward_pddl::read_decomposition(&source, FileId::new(0), budget)?;
                read.map_err(|error| Error::from_diagnostics(&[error], &[&source]))?.0
            }
        };
        if let Some(step) = steps.iter().find(|step| is_temporal && step.timing.is_none()) {
            return Err(usage(format!(
                "{step} has no start time; a step of a schedule looks like `0.000: (action ...) [1.000]`"
            )));
        }
        let mut activities: Vec<_> = steps.iter().map(|step| Activity::new(0, step, is_temporal)).collect();
        identify(&mut activities, &self.draft().plan(is_temporal).0, self.document.last_id);
        let solution = (!self.is_editable()).then(|| source.text().to_owned());
        Ok(Draft { solution, ..self.draft().with_activities(activities) })
    }
}
