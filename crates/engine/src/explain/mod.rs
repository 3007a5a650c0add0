//! Answers to "why?": why there is no plan, why a plan is as it is, and why it is not otherwise.
//!
//! Each statement rests on a proof or on a validated plan, mostly for a changed copy of the model. A search that runs
//! out of ticks supports no statement.

mod candidates;
mod chain;
mod conflicts;
mod contrast;
mod moments;
mod purposes;
mod shortfall;
mod suggestions;
mod supplies;
mod timeless;

use std::fmt;
use std::num::NonZeroUsize;

use planward_base::Stop;
use planward_ground::Reachable;
use planward_ground::normal::Normal;
use planward_model::{self as model, Feature, Model, Span};
use planward_preferences::with_required;
use serde_json::{Value, json};

pub use chain::{Chain, Lack};
use conflicts::Goals;
pub use contrast::{Contrast, forbid};
pub use purposes::{Ordering, PlanExplanation, Purpose};
pub use shortfall::Shortfall;
pub use suggestions::Suggestion;

use crate::{Budget, Diagnostic, Error, Options, Outcome, Problem, Solution, Status, Step};

/// The ticks of each part of an explanation, and of one search within it, at an effort of one.
const PART: u64 = 40_000_000;
const SEARCH: u64 = 10_000_000;
/// The short form gets this fraction of those.
const BRIEF: f64 = 0.25;

/// Why a problem has no plan. It displays as its diagnostics.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// [`Status::Unsolvable`] if there is something to explain.
    pub status: Status,
    /// A plan, if there is one after all.
    pub solution: Option<Solution>,
    /// The goals that stay out of reach even if no effect is ever undone.
    pub unreachable: Vec<Chain>,
    /// Sets of goals and hard constraints that cannot be met, although each smaller one can.
    pub conflicts: Vec<Vec<String>>,
    /// Sets that can be met, although no larger one can.
    pub achievable: Vec<Vec<String>>,
    /// Whether those two lists hold all such sets.
    pub is_complete: bool,
    /// Amounts and times that are too tight for a conflict.
    pub shortfalls: Vec<Shortfall>,
    /// Changes to the initial state that give a plan, the likeliest first.
    pub suggestions: Vec<Suggestion>,
    /// The warnings and lints, and all of the above in words, with source lines.
    pub diagnostics: Vec<Diagnostic>,
}

impl Explanation {
    fn new(status: Status) -> Self {
        let (unreachable, conflicts, achievable, shortfalls, suggestions, diagnostics) = Default::default();
        Self {
            status,
            solution: None,
            unreachable,
            conflicts,
            achievable,
            is_complete: false,
            shortfalls,
            suggestions,
            diagnostics,
        }
    }

    /// The object that `--json` prints.
    pub fn to_json(&self) -> Value {
        let mut object = json!({ "status": self.status.name() });
        self.solution.iter().for_each(|solution| solution.describe(&mut object));
        if let Status::Unknown(reason) = self.status {
            object["reason"] = json!(reason.name());
        }
        let additions = self.suggestions.iter().filter(|suggestion| suggestion.remove.is_empty());
        object["unreachable"] = json!(self.unreachable);
        object["conflicts"] = json!(self.conflicts);
        object["achievable"] = json!(self.achievable);
        object["complete"] = json!(self.is_complete);
        object["shortfalls"] = self.shortfalls.iter().map(Shortfall::to_json).collect();
        object["suggestions"] = additions.map(|suggestion| json!(suggestion.add)).collect();
        object["changes"] = self.suggestions.iter().map(Suggestion::to_json).collect();
        object["diagnostics"] = json!(self.diagnostics);
        object
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostics.iter().try_for_each(|diagnostic| writeln!(formatter, "{}\n", diagnostic.plain))
    }
}

/// What a short search has shown.
enum Answer {
    Plan(Vec<Step>),
    Impossible,
    Open,
}

/// An explanation in the making.
struct Inquiry<'a> {
    problem: &'a Problem,
    /// The model without what only measures plans.
    model: &'a Model,
    normal: &'a Normal<'a>,
    reachable: Option<&'a Reachable>,
    goals: &'a Goals,
    effort: f64,
    explanation: Explanation,
}

impl Inquiry<'_> {
    fn ticks(&self, ticks: u64) -> u64 {
        (ticks as f64 * self.effort) as u64
    }

    fn ask(&self, model: Model, budget: &mut Budget) -> Result<Answer, Stop> {
        budget.tick(20_000 + 30 * model.init.len() + 2000 * model.actions.len())?;
        if self.problem.fails_without_time(&model, self.ticks(SEARCH / 2), budget)? {
            return Ok(Answer::Impossible);
        }

        let outcome = self.problem.with_doubted(model).solve_briefly(&alone(), self.ticks(SEARCH), budget)?;
        Ok(match outcome.solution {
            Some(solution) => Answer::Plan(solution.steps),
            None if outcome.status == Status::Unsolvable => Answer::Impossible,
            None => Answer::Open,
        })
    }

    fn say(&mut self, note: model::Diagnostic) {
        self.explanation.diagnostics.push(self.problem.locate(&note));
    }

    /// Runs one part within its ticks. What it has found by then stands.
    fn part(
        &mut self,
        budget: &mut Budget,
        work: impl FnOnce(&mut Self, &mut Budget) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        budget.within(self.ticks(PART), |budget| work(self, budget)).map(drop)
    }

    fn run(&mut self, is_brief: bool, budget: &mut Budget) -> Result<(), Stop> {
        self.part(budget, Self::trace_chains)?;
        let conflicts = self.find_conflicts(is_brief, budget)?;
        for conflict in conflicts.iter().take(if is_brief { 1 } else { 2 }) {
            self.part(budget, |own, budget| own.blame_supplies(conflict, budget))?;
            if !is_brief {
                self.part(budget, |own, budget| own.measure_shortfalls(conflict, budget))?;
            }
        }
        if is_brief { Ok(()) } else { self.suggest(budget) }
    }
}

fn alone() -> Options {
    Options { threads: Some(NonZeroUsize::MIN), ..Options::default() }
}

/// Where a span lies in a file, which one that a compilation made does not.
fn written(span: Span) -> Option<Span> {
    (span != Span::default()).then_some(span)
}

impl Problem {
    /// Solves the problem and, if it has no plan, says why.
    ///
    /// The first search may use the whole `budget`. All that follows takes a fraction of a second times `effort`; if a
    /// limit ends it early, what has been found stands.
    pub fn explain(&self, effort: f64, budget: &mut Budget) -> Result<Explanation, Error> {
        self.require_explainable()?;
        if effort.is_nan() || effort <= 0.0 {
            return Err(crate::request::usage("the effort must be above 0"));
        }
        let lints = self.lints(budget)?;
        let outcome = match self.fails_without_time(&self.model, PART, budget)? {
            true => Outcome::new(Status::Unsolvable),
            false => {
                self.with_doubted(self.model.clone()).solve_within(&Options::default(), budget, &mut |_| {})
            }
        };
        let mut explanation = match outcome.status {
            Status::Unsolvable => self.inquire(effort, false, budget),
            Status::Solved | Status::Unknown(_) => {
                Explanation { solution: outcome.solution, ..Explanation::new(outcome.status) }
            }
            status => return Err(Error { status, diagnostics: outcome.diagnostics }),
        };
        explanation
            .diagnostics
            .splice(..0, self.warnings().iter().cloned().chain(lints).chain(outcome.diagnostics));
        Ok(explanation)
    }

    /// The first reasons that a few hundredths of a second find, for a problem that is known to have no plan.
    pub fn explain_briefly(&self, budget: &mut Budget) -> Vec<Diagnostic> {
        self.require_explainable().map_or(Vec::new(), |()| self.inquire(BRIEF, true, budget).diagnostics)
    }

    /// The conjuncts of the goal, each with its text. A small `forall` gives one for each instance.
    #[doc(hidden)]
    pub fn goal_parts(&self) -> Vec<(model::Condition, String)> {
        let goals = Goals::new(self, &self.model);
        goals
            .conditions()
            .enumerate()
            .map(|(goal, condition)| (condition.clone(), goals.text(goal).to_owned()))
            .collect()
    }

    /// Refuses a model with a hierarchy or with uncertainty, for which there are no explanations.
    pub fn require_explainable(&self) -> Result<(), Error> {
        let beyond = self
            .model
            .features
            .iter()
            .find(|(feature, _)| *feature == Feature::Hierarchy || Feature::UNCERTAIN.contains(feature));
        beyond.map_or(Ok(()), |(feature, span)| {
            Err(self.refusal(&model::Diagnostic::unsupported("an explanation", feature, span)))
        })
    }

    /// Whether it is quickly proved that a model with time has no plan, whatever its durations.
    fn fails_without_time(&self, model: &Model, ticks: u64, budget: &mut Budget) -> Result<bool, Stop> {
        let Some(relaxed) = timeless::timeless(model) else { return Ok(false) };
        Ok(self.with_model(relaxed).solve_briefly(&alone(), ticks, budget)?.status == Status::Unsolvable)
    }

    fn inquire(&self, effort: f64, is_brief: bool, budget: &mut Budget) -> Explanation {
        budget.phase("explaining");
        let mut model = Model { metric: None, ..with_required(&self.model, &[]) };
        model.features.remove(Feature::GeneralMetric);
        let (goals, explanation) = (Goals::new(self, &model), Explanation::new(Status::Unsolvable));
        let Ok(normal) = Normal::new(&model, budget) else { return explanation };
        let reachable = budget
            .within((PART as f64 * effort) as u64, |budget| Reachable::new(&normal, usize::MAX, budget))
            .ok()
            .flatten()
            .flatten();
        let mut inquiry = Inquiry {
            problem: self,
            model: &model,
            normal: &normal,
            reachable: reachable.as_ref(),
            goals: &goals,
            effort,
            explanation,
        };
        inquiry.run(is_brief, budget).ok();
        inquiry.explanation
    }
}
