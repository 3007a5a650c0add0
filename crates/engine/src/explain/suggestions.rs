//! Small changes to the initial state that give a plan (Göbelbecker and others, 2010).
//!
//! The changes become actions, of which a plan takes a fixed number before anything else. Its other steps are then
//! validated against the changed initial state.

use planward_base::{Budget, Stop};
use planward_model::{Condition, Diagnostic, Effect, GroundAtom, Model};
use planward_preferences::restore;
use planward_validate::Interpreter;
use serde_json::{Value, json};

use super::candidates::{Batch, Likelihood};
use super::{Answer, Inquiry};
use crate::Step;
use crate::text::{count, list};

/// The most suggestions, and the most changes in one.
const MOST: usize = 3;

/// A change to the initial state, with a validated plan for the changed problem. It may not be the change that was meant.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Suggestion {
    /// The atoms to add.
    pub add: Vec<String>,
    /// The atoms to take out.
    pub remove: Vec<String>,
    /// The plan.
    pub plan: Vec<Step>,
}

impl Suggestion {
    pub(super) fn to_json(&self) -> Value {
        json!({ "add": self.add, "remove": self.remove, "plan": self.plan.iter().map(Step::line).collect::<Vec<_>>() })
    }
}

type Change = (GroundAtom, bool);

/// The model whose plans start with `size` changes from the batches. Its new actions come batch by batch.
fn assuming(original: &Model, batches: &[&Batch], size: usize) -> Model {
    let mut model = original.clone();
    let stages: Vec<_> = (0..=size).map(|_| model.add_atom(&[], true)).collect();
    model.init.push(stages[0].resolve(&[]));
    model.actions.iter_mut().for_each(|action| action.precondition.conjoin(stages[size].holds()));
    model.goal.condition.conjoin(stages[size].holds());
    for batch in batches {
        let predicate = batch.atoms[0].predicate;
        let parameters = original.predicates[predicate].parameters.clone();
        let (is_allowed, atom) =
            (model.add_atom(&parameters, false), planward_model::Atom::over(predicate, parameters.len()));
        model.predicates[predicate].changes = true;
        model.init.extend(
            batch.atoms.iter().map(|atom| GroundAtom { predicate: is_allowed.predicate, ..atom.clone() }),
        );
        for pair in stages.windows(2) {
            let effects = vec![
                pair[0].deleted(),
                pair[1].added(),
                if batch.value { atom.added() } else { atom.deleted() },
            ];
            model.add_hidden_action(
                &parameters,
                parameters.len(),
                Condition::And(vec![pair[0].holds(), is_allowed.holds()]),
                Effect::And(effects),
            );
        }
    }
    model
}

impl Inquiry<'_> {
    fn confirms(&self, changes: &[Change], plan: &[Step], budget: &mut Budget) -> Result<bool, Stop> {
        let mut model = self.problem.model.clone();
        model.init.retain(|atom| changes.iter().all(|change| change.0 != *atom));
        model.init.extend(changes.iter().filter(|change| change.1).map(|change| change.0.clone()));
        Ok(planward_validate::validate(&model, plan, budget)?.is_ok())
    }

    /// Looks for `size` changes from the batches that give a plan, and tells of them.
    fn try_batches(&mut self, batches: &[&Batch], size: usize, budget: &mut Budget) -> Result<(), Stop> {
        let (model, assuming) = (self.model, assuming(self.model, batches, size));
        let Answer::Plan(steps) = self.ask(assuming.clone(), budget)? else { return Ok(()) };
        let (interpreter, plan) = (Interpreter::new(&assuming), restore(&steps));
        let change = |step: &Step| {
            let step = interpreter.names().step(step, None).ok()?;
            let batch = batches[step.action.index().checked_sub(model.actions.len())? / size];
            Some((GroundAtom { predicate: batch.atoms[0].predicate, arguments: step.arguments }, batch.value))
        };
        let mut changes: Vec<_> = steps.iter().filter_map(change).collect();
        for place in (0..changes.len()).rev() {
            let change = changes.remove(place);
            if !self.confirms(&changes, &plan, budget)? {
                changes.insert(place, change);
            }
        }
        if changes.is_empty() || !self.confirms(&changes, &plan, budget)? {
            return Ok(());
        }
        let atoms = |value| changes.iter().filter(move |change| change.1 == value).map(|change| &change.0);
        let [remove, add] = [false, true].map(|value| {
            atoms(value).map(|atom| model.show_atom(atom).to_ascii_lowercase()).collect::<Vec<_>>()
        });
        if self.explanation.suggestions.is_empty() {
            self.blame_traps(&atoms(true).cloned().collect::<Vec<_>>(), &plan, budget)?;
        }
        let parts = [("with", &add), ("without", &remove)]
            .into_iter()
            .filter(|part| !part.1.is_empty())
            .map(|(word, atoms)| format!("{word} {}", list(atoms)));
        let message = format!(
            "suggestion: {} in the initial state, there is a plan of {}",
            list(parts),
            count(plan.len(), "step")
        );
        let is_odd = batches.iter().any(|batch| {
            batch.likelihood == Likelihood::Clash && atoms(true).any(|atom| batch.atoms.contains(atom))
        });
        let help = is_odd.then(|| {
            "this is probably not what was meant: it seems to put something in two places at once".to_owned()
        });
        self.say(Diagnostic::note("suggestion", self.problem.find_in_init(&[], budget), message).help(help));
        self.explanation.suggestions.push(Suggestion { add, remove, plan });
        Ok(())
    }

    pub(super) fn suggest(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let mut batches = Vec::new();
        self.part(budget, |own, budget| {
            batches = own.batches(budget)?;
            let mut found = None;
            for batch in &batches {
                // A far-fetched change is no help next to a likely one.
                if own.explanation.suggestions.len() >= MOST
                    || found.is_some_and(|found| found < batch.likelihood || found == Likelihood::Clash)
                {
                    break;
                }
                own.try_batches(&[batch], 1, budget)?;
                found = found.or((!own.explanation.suggestions.is_empty()).then_some(batch.likelihood));
            }
            Ok(())
        })?;
        self.part(budget, |own, budget| {
            for (size, limit) in (2..=MOST).flat_map(|size| {
                [Likelihood::Gap, Likelihood::Result, Likelihood::Clash].map(|limit| (size, limit))
            }) {
                let chosen: Vec<_> = batches.iter().filter(|batch| batch.likelihood <= limit).collect();
                if own.explanation.suggestions.is_empty() && !chosen.is_empty() {
                    own.try_batches(&chosen, size, budget)?;
                }
            }
            Ok(())
        })
    }
}
