//! "Why not this instead?": plans again with steps forced or forbidden, and compares (Krarup and others, 2021).

use std::fmt;

use planward_model::{ActionId, Condition, Feature, Model, ObjectId, Term, VariableId, suggest};
use serde_json::{Value, json};

use crate::outcome::json_number;
use crate::request::usage;
use crate::{Budget, Error, Mode, Number, Options, Outcome, Problem, Status, Step, number};

/// The ticks that are spent on making the other plan good, unless a proof or endless improvement is asked for.
const EFFORT: u64 = 100_000_000;

/// A plan next to the best one found with some steps forced or forbidden. It displays as their difference.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Contrast {
    /// The value of the given plan.
    pub cost: Number,
    /// The search for the other plan. If there is none, its diagnostics may say why.
    pub outcome: Outcome,
    /// The steps that only the given plan has.
    pub removed: Vec<String>,
    /// The steps that only the other plan has.
    pub added: Vec<String>,
}

impl Contrast {
    /// The object that `--json` prints: that of `solve`, and the difference.
    pub fn to_json(&self) -> Value {
        let mut object = self.outcome.to_json();
        object["given_cost"] = json!(json_number(&self.cost));
        object["removed"] = json!(self.removed);
        object["added"] = json!(self.added);
        object
    }
}

impl fmt::Display for Contrast {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(other) = &self.outcome.solution else {
            return writeln!(
                formatter,
                "{}",
                if self.outcome.status == Status::Unsolvable {
                    "Then there is no plan."
                } else {
                    "No such plan was found, and none is ruled out."
                }
            );
        };
        let which = if other.optimal { "Then the best plan" } else { "Then the best plan that was found" };
        writeln!(
            formatter,
            "{which} has the value {}, against {} for the given one.",
            number::format(&other.cost),
            number::format(&self.cost)
        )?;
        self.removed.iter().try_for_each(|step| writeln!(formatter, "- {step}"))?;
        self.added.iter().try_for_each(|step| writeln!(formatter, "+ {step}"))?;
        write!(formatter, "The whole of it:\n{other}")
    }
}

/// Each action that a pattern such as `(move r1 _ ward)` or `move` stands for, with what it asks of the parameters.
fn matches(model: &Model, pattern: &str) -> Result<Vec<(ActionId, Condition)>, Error> {
    let step = Step::parse(pattern)
        .or_else(|| Step::parse(&format!("({pattern})")))
        .ok_or_else(|| usage(format!("`{pattern}` is not a step such as `(action object ...)`")))?;
    let unknown = |what: &str, name: &str, known: &mut dyn Iterator<Item = &String>| {
        usage(format!(
            "unknown {what} `{name}`{}",
            suggest(name, known.map(String::as_str)).map(|help| format!("; {help}")).unwrap_or_default()
        ))
    };
    let mut equalities = Vec::new();
    for (variable, name) in
        VariableId::all(step.arguments.len()).zip(&step.arguments).filter(|(_, name)| *name != "_")
    {
        let object = model.objects.iter().position(|object| object.name.eq_ignore_ascii_case(name));
        let object = object
            .ok_or_else(|| unknown("object", name, &mut model.objects.iter().map(|object| &object.name)))?;
        equalities.push(Condition::Equal(Term::Variable(variable), Term::Object(ObjectId::new(object))));
    }
    let named: Vec<_> = ActionId::all(model.actions.len())
        .filter(|&action| model.actions[action].name.eq_ignore_ascii_case(&step.name))
        .collect();
    let fitting = named.iter().filter(|&&action| model.actions[action].arity >= step.arguments.len());
    match fitting.map(|&action| (action, Condition::And(equalities.clone()))).collect::<Vec<_>>() {
        _ if named.is_empty() => {
            Err(unknown("action", &step.name, &mut model.actions.iter().map(|action| &action.name)))
        }
        found if found.is_empty() => {
            Err(usage(format!("`{}` does not take {} arguments", step.name, step.arguments.len())))
        }
        found => Ok(found),
    }
}

/// Makes the steps that match a pattern impossible.
pub fn forbid(model: &mut Model, pattern: &str) -> Result<(), Error> {
    for (action, is_match) in matches(model, pattern)? {
        model.actions[action].precondition.conjoin(!is_match);
    }
    Ok(())
}

/// The steps of `plan` that are left when each of `others` is taken out once.
fn difference(plan: &[Step], others: &[Step]) -> Vec<String> {
    let mut counts = rustc_hash::FxHashMap::<_, i64>::default();
    others.iter().for_each(|step| *counts.entry(step.to_string()).or_default() += 1);
    plan.iter()
        .map(Step::to_string)
        .filter(|step| counts.get_mut(step).is_none_or(|count| std::mem::replace(count, *count - 1) <= 0))
        .collect()
}

impl Problem {
    /// Plans again so that each pattern in `forced` matches a step and none in `forbidden` does, and compares the
    /// result with a valid `plan`. A pattern is a step whose arguments may be `_`, or be left out at the end.
    pub fn contrast(
        &self,
        plan: &[Step],
        forced: &[String],
        forbidden: &[String],
        options: &Options,
        budget: &mut Budget,
    ) -> Result<Contrast, Error> {
        let ((cost, _), mut model) = (self.assess_given(plan, budget)?, self.model.clone());
        forbidden.iter().try_for_each(|pattern| forbid(&mut model, pattern))?;
        for pattern in forced {
            let is_taken = model.add_atom(&[], true);
            model.predicates[is_taken.predicate].name =
                format!("step {}", pattern.trim().trim_matches(['(', ')']));
            model.goal.condition.conjoin(is_taken.holds());
            for (action, is_match) in matches(&self.model, pattern)? {
                model.actions[action].effect.conjoin(is_taken.added().when(is_match));
                model.features.note(Feature::ConditionalEffects, self.model.actions[action].span);
            }
        }
        let other = self.with_model(model);
        let mut outcome = other.solve_within(options, budget, &mut |_| {});
        let is_better = |new: &crate::Solution, old: &crate::Solution| {
            new.cost == old.cost
                || (new.cost > old.cost) == self.model.metric.as_ref().is_some_and(|metric| metric.maximize)
        };
        match (outcome.status, &outcome.solution) {
            (Status::Unsolvable, _) => outcome.diagnostics.extend(other.explain_briefly(budget)),
            (Status::Solved, Some(first))
                if options.mode == Mode::First && !first.optimal && self.model.preferences.is_empty() =>
            {
                let improved =
                    other.solve_briefly(&Options { mode: Mode::Anytime, ..options.clone() }, EFFORT, budget);
                outcome.solution = improved
                    .ok()
                    .and_then(|improved| improved.solution)
                    .filter(|new| is_better(new, first))
                    .or(outcome.solution);
            }
            (Status::Solved | Status::Unknown(_), _) => {}
            (status, _) => return Err(Error { status, diagnostics: outcome.diagnostics }),
        }
        let steps = outcome.solution.as_ref().map_or(plan, |solution| &solution.steps);
        Ok(Contrast { cost, removed: difference(plan, steps), added: difference(steps, plan), outcome })
    }
}
