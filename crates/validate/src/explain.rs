//! Says which part of a condition fails, and what last changed it.

use planward_base::{Budget, Stop};
use planward_model::{
    Atom, Condition, Diagnostic, Effect, GroundAction, GroundAtom, Scope, Span, WrittenStep,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evaluate::{Evaluation, Frame};
use crate::{Change, Interpreter, State};

/// For each atom, the last step that changed it.
pub struct History<'a> {
    plan: &'a [WrittenStep],
    number: &'a dyn Fn(usize) -> usize,
    changed_by: FxHashMap<GroundAtom, usize>,
}

impl<'a> History<'a> {
    pub fn new(plan: &'a [WrittenStep], number: &'a dyn Fn(usize) -> usize) -> Self {
        Self { plan, number, changed_by: FxHashMap::default() }
    }

    pub fn record(&mut self, step: usize, before: &State, change: &Change) {
        let adds: FxHashSet<_> = change.adds.iter().collect();
        let added = change.adds.iter().filter(|atom| !before.contains(atom));
        let deleted = change.deletes.iter().filter(|atom| before.contains(atom) && !adds.contains(atom));
        self.changed_by.extend(added.chain(deleted).map(|atom| (atom.clone(), step)));
    }
}

pub struct Reason {
    text: String,
    cause: Option<String>,
    related: Vec<(Span, String)>,
}

impl Reason {
    pub fn into_diagnostic(mut self, code: &'static str, span: Option<Span>, heading: &str) -> Diagnostic {
        let span = span.or_else(|| (!self.related.is_empty()).then(|| self.related.remove(0).0));
        Diagnostic {
            related: self.related,
            ..Diagnostic::error(code, span, format!("{heading}: {}", self.text)).help(self.cause)
        }
    }
}

pub fn inapplicable(
    interpreter: &Interpreter,
    state: &State,
    step: &GroundAction,
    history: &History,
    budget: &mut Budget,
) -> Result<Reason, Stop> {
    let action = &interpreter.model.actions[step.action];
    let mut frame = Frame::new(&action.variables, &step.arguments);
    let mut evaluation = Evaluation::new(interpreter, state, budget);
    if evaluation.holds(&action.precondition, &mut frame)? {
        let scope = Scope { model: interpreter.model, variables: frame.variables, binding: &frame.binding };
        let text = format!(
            "its cost {} has no value",
            undefined_cost(interpreter, &action.effect, scope).unwrap_or_default()
        );
        return Ok(Reason { text, cause: None, related: vec![(action.span, "the action".to_owned())] });
    }
    let part = culprit(&mut evaluation, &action.precondition, true, &mut frame)?;
    Ok(describe(interpreter, part, &frame, action.span, history))
}

pub fn goal(
    interpreter: &Interpreter,
    state: &State,
    history: &History,
    budget: &mut Budget,
) -> Result<Reason, Stop> {
    let goal = &interpreter.model.goal;
    let mut frame = Frame::new(&goal.variables, &[]);
    let part = culprit(&mut Evaluation::new(interpreter, state, budget), &goal.condition, true, &mut frame)?;
    Ok(describe(interpreter, part, &frame, goal.span, history))
}

fn undefined_cost(interpreter: &Interpreter, effect: &Effect, scope: Scope) -> Option<String> {
    match effect {
        Effect::Cost(amount) if interpreter.value(amount, scope.binding).is_none() => {
            Some(scope.show_expression(amount))
        }
        Effect::And(parts) => parts.iter().find_map(|part| undefined_cost(interpreter, part, scope)),
        _ => None,
    }
}

/// The smallest part that alone keeps `condition` from having the `wanted` value, and the value that it lacks.
fn culprit<'a>(
    evaluation: &mut Evaluation<'a, '_>,
    condition: &'a Condition,
    wanted: bool,
    frame: &mut Frame,
) -> Result<(&'a Condition, bool), Stop> {
    let part = match (condition, wanted) {
        (Condition::Not(part), _) => return culprit(evaluation, part, !wanted, frame),
        (Condition::And(parts), true) | (Condition::Or(parts), false) => {
            evaluation.first_with(!wanted, parts, frame)?
        }
        (Condition::Forall(variables, part), true) | (Condition::Exists(variables, part), false) => {
            evaluation.instance_with(!wanted, variables, part, frame)?.then_some(&**part)
        }
        _ => None,
    };
    part.map_or(Ok((condition, wanted)), |part| culprit(evaluation, part, wanted, frame))
}

fn describe(
    interpreter: &Interpreter,
    (part, wanted): (&Condition, bool),
    frame: &Frame,
    owner: Span,
    history: &History,
) -> Reason {
    let scope = Scope { model: interpreter.model, variables: frame.variables, binding: &frame.binding };
    let is = !wanted;
    let mut first: Option<&Atom> = None;
    part.each_atom(true, &mut |atom, _| first = first.or(Some(atom)));
    let mut related = vec![(first.map_or(owner, |atom| atom.span), "the condition".to_owned())];
    let cause = if let Condition::Atom(atom) = part {
        let predicate = &interpreter.model.predicates[atom.predicate];
        Some(match history.changed_by.get(&atom.resolve(&frame.binding)) {
            Some(&step) => {
                related.extend(history.plan[step].span.map(|span| (span, format!("made {is} here"))));
                format!("step {}, {}, made it {is}", (history.number)(step), history.plan[step])
            }
            None if predicate.stratum.is_some() => {
                format!("`{}` is derived, and its rules make it {is} here", predicate.name)
            }
            None if predicate.changes => format!("it is {is} at the start, and no step so far changes it"),
            None => format!("it is {is} at the start, and no action can change it"),
        })
    } else {
        None
    };
    Reason { text: format!("{} is {is}", scope.show_condition(part)), cause, related }
}
