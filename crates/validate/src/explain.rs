//! Says which part of a condition fails, and what last changed it.

use planward_base::{Budget, Stop};
use planward_model::{
    Atom, Condition, Diagnostic, Expression, Fluent, GroundAtom, Model, Scope, Span, WrittenStep, number,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evaluate::{Evaluation, Frame};
use crate::interpreter::Obstacle;
use crate::{Change, Interpreter, State};

/// A place in the plan or among the timed events.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Step(usize),
    Event(usize),
}

/// For each atom, what last changed it.
pub struct History<'a> {
    plan: &'a [WrittenStep],
    number: &'a dyn Fn(usize) -> usize,
    changed_by: FxHashMap<GroundAtom, Author>,
    is_detached: bool,
}

/// For a state whose past is not known.
impl Default for History<'_> {
    fn default() -> Self {
        Self { is_detached: true, ..Self::new(&[], &|place| place + 1) }
    }
}

impl<'a> History<'a> {
    pub fn new(plan: &'a [WrittenStep], number: &'a dyn Fn(usize) -> usize) -> Self {
        Self { plan, number, changed_by: FxHashMap::default(), is_detached: false }
    }

    pub fn record(&mut self, author: Author, before: &State, change: &Change) {
        let adds: FxHashSet<_> = change.adds.iter().collect();
        let added = change.adds.iter().filter(|atom| !before.atoms.contains(atom));
        let deleted =
            change.deletes.iter().filter(|atom| before.atoms.contains(atom) && !adds.contains(atom));
        self.changed_by.extend(added.chain(deleted).map(|atom| (atom.clone(), author)));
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

/// Why a step that is declared at `owner` cannot happen in `state`.
pub fn obstacle<'a>(
    interpreter: &Interpreter<'a>,
    state: &State,
    obstacle: Obstacle<'a>,
    owner: Span,
    history: &History,
    budget: &mut Budget,
) -> Result<Reason, Stop> {
    let model = interpreter.model;
    let (update, frame, contradicts) = match obstacle {
        Obstacle::Unmet(condition, mut frame) => {
            let part =
                culprit(&mut Evaluation::new(interpreter, state, budget), condition, true, &mut frame)?;
            return Ok(describe(model, state, part, &frame, owner, history));
        }
        Obstacle::Undefined(update, frame) => (update, frame, false),
        Obstacle::Contradictory(update, frame) => (update, frame, true),
    };
    let target = Expression::Function(update.function, update.terms.clone());
    let scope = Scope { model, variables: frame.variables, binding: &frame.binding };
    let (name, amount) = (scope.show_expression(&target), scope.show_expression(&update.amount));
    let text = if contradicts {
        format!("it changes {name} in two ways that do not agree")
    } else {
        format!("changing {name} by {amount} gives no value")
    };
    let cause = values(model, state, &[target, update.amount.clone()], &frame);
    Ok(Reason { text, cause, related: vec![(update.span, "the effect".to_owned())] })
}

/// "(fuel a) is 2, and (load a) has no value".
fn values(model: &Model, state: &State, expressions: &[Expression], frame: &Frame) -> Option<String> {
    let mut parts = Vec::new();
    for expression in expressions {
        expression.each_function(&mut |function, terms| {
            let fluent = Fluent::new(function, terms, &frame.binding);
            let value = state.value(model, &fluent).map(|value| format!("is {}", number::format(value)));
            let part =
                format!("{} {}", model.show_fluent(&fluent), value.as_deref().unwrap_or("has no value"));
            parts.extend(Some(part).filter(|part| !parts.contains(part)));
        });
    }
    (!parts.is_empty()).then(|| parts.join(", and "))
}

/// The smallest part that alone keeps `condition` from having the `wanted` value, and the value that it lacks.
fn culprit<'a>(
    evaluation: &mut Evaluation<'a, '_>,
    condition: &'a Condition,
    wanted: bool,
    frame: &mut Frame,
) -> Result<(&'a Condition, bool), Stop> {
    evaluation.is_negated = !wanted;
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
    model: &Model,
    state: &State,
    (part, wanted): (&Condition, bool),
    frame: &Frame,
    owner: Span,
    history: &History,
) -> Reason {
    let scope = Scope { model, variables: frame.variables, binding: &frame.binding };
    let is = !wanted;
    if let Condition::Compare(comparison) = part {
        let shown = scope.show_condition(part);
        let text =
            if wanted { format!("{shown} does not hold") } else { format!("(not {shown}) does not hold") };
        let related = vec![(comparison.span, "the condition".to_owned())];
        let values = values(model, state, &comparison.sides, frame).map(|values| format!(": {values}"));
        return Reason { text: text + &values.unwrap_or_default(), cause: None, related };
    }
    let mut first: Option<&Atom> = None;
    part.each_atom(true, &mut |atom, _| first = first.or(Some(atom)));
    let mut related = vec![(first.map_or(owner, |atom| atom.span), "the condition".to_owned())];
    let cause = if let Condition::Atom(atom) = part {
        let predicate = &model.predicates[atom.predicate];
        Some(match history.changed_by.get(&atom.resolve(&frame.binding)) {
            Some(&Author::Event(event)) => {
                related.push((model.events[event].span, format!("made {is} here")));
                format!("a timed literal made it {is} at {}", number::format(&model.events[event].time))
            }
            Some(&Author::Step(step)) => {
                related.extend(history.plan[step].span.map(|span| (span, format!("made {is} here"))));
                format!("step {}, {}, made it {is}", (history.number)(step), history.plan[step])
            }
            None if predicate.stratum.is_some() => {
                format!("`{}` is derived, and its rules make it {is} here", predicate.name)
            }
            None if predicate.changes && history.is_detached => format!("it is {is} in this state"),
            None if predicate.changes => format!("it is {is} at the start, and no step so far changes it"),
            None => format!("it is {is} at the start, and no action can change it"),
        })
    } else {
        None
    };
    Reason { text: format!("{} is {is}", scope.show_condition(part)), cause, related }
}
