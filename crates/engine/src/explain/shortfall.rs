//! Amounts and times that are too tight, and by how much.
//!
//! One number of the model is made generous. If a conflict can then be met, bisection narrows the gap between a value
//! that is proved to fail and one that has a plan.

use planward_base::{Budget, Stop};
use planward_model::{
    Comparator, Condition, Diagnostic, Effect, Expression, Fluent, FunctionId, GroundAtom, Modality, Model,
    Span, number,
};
use planward_validate::Interpreter;
use serde_json::{Value, json};

use super::conflicts::Set;
use super::{Answer, Inquiry};
use crate::outcome::json_number;
use crate::text::list;
use crate::{Number, Step};

/// A generous value is this much beyond the given one, times that if it is more than one.
const PLENTY: i32 = 1000;
/// Times are narrowed down to one in this many.
const PARTS_OF_TIME: i32 = 100;
/// The most shortfalls for one conflict.
const MOST: usize = 2;

/// A number in the model that keeps some goals from being met.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shortfall {
    /// `window`, `resource`, `deadline` or `bound`.
    pub kind: &'static str,
    /// The atom whose window ends, the fluent, or the constraint or goal with the number in it.
    pub subject: String,
    /// The goals.
    pub goals: Vec<String>,
    /// The number as it is.
    pub value: Number,
    /// The value nearest to `sufficient` for which it is proved that they cannot be met.
    pub insufficient: Number,
    /// A value for which there is a plan for them.
    pub sufficient: Number,
}

impl Shortfall {
    pub(super) fn to_json(&self) -> Value {
        let [value, insufficient, sufficient] =
            [&self.value, &self.insufficient, &self.sufficient].map(json_number);
        json!({ "kind": self.kind, "subject": self.subject, "goals": self.goals, "value": value, "insufficient": insufficient, "sufficient": sufficient })
    }
}

/// Where a number stands.
enum Knob {
    /// The timed literal of this event that ends an atom.
    Window(usize, GroundAtom),
    Resource(Fluent),
    /// The time in the only part of this constraint.
    Deadline(usize),
    /// The number on this side of the comparison that is this goal, or that this constraint always asks for.
    Bound(Result<usize, usize>, usize),
}

fn comparison(model: &mut Model, place: Result<usize, usize>) -> Option<&mut planward_model::Comparison> {
    let condition = match (place, &mut model.goal.condition) {
        (Ok(goal), Condition::And(goals)) => goals.get_mut(goal)?,
        (Err(constraint), _) => &mut model.constraints[constraint].parts.first_mut()?.conditions[0],
        _ => return None,
    };
    if let Condition::Compare(comparison) = condition { Some(comparison) } else { None }
}

impl Knob {
    fn turned(&self, model: &Model, value: &Number) -> Model {
        let mut model = model.clone();
        match self {
            Self::Window(event, atom) => {
                model.events[*event]
                    .effect
                    .remove(&|effect| matches!(effect, Effect::Delete(own) if own.resolve(&[]) == *atom));
                model.add_event(value.clone(), Effect::Delete(atom.into()), model.events[*event].span);
            }
            Self::Resource(fluent) => {
                _ = model.functions[fluent.function].values.insert(fluent.arguments.clone(), value.clone())
            }
            Self::Deadline(constraint) => {
                if let Modality::Within(time) | Modality::AlwaysWithin(time) =
                    &mut model.constraints[*constraint].parts[0].modality
                {
                    time.clone_from(value)
                }
            }
            Self::Bound(place, side) => comparison(&mut model, *place)
                .into_iter()
                .for_each(|own| own.sides[*side] = Expression::Number(value.clone())),
        }
        model
    }
}

/// A number with a generous value for it.
struct Suspect {
    knob: Knob,
    subject: String,
    span: Option<Span>,
    value: Number,
    generous: Number,
}

fn plenty(value: &Number, is_up: bool) -> Number {
    let more = value.clone().max(-value).max(number::from_integer(1)).ceil() * number::from_integer(PLENTY);
    if is_up { value + more } else { value - more }
}

impl Inquiry<'_> {
    fn windows(&self, model: &Model) -> Vec<Suspect> {
        let mut literals = Vec::new();
        for (place, event) in model.events.iter().enumerate() {
            event.effect.each_leaf(&mut |leaf| {
                if let Effect::Add(atom) | Effect::Delete(atom) = leaf {
                    literals.push((place, atom, matches!(leaf, Effect::Delete(_))));
                }
            });
        }
        let suspect = |&(event, atom, _): &(usize, &planward_model::Atom, bool)| {
            let (value, ground) = (model.events[event].time.clone(), atom.resolve(&[]));
            let next = literals.iter().find(|other| other.0 > event && other.1.resolve(&[]) == ground);
            let generous = next.map_or(plenty(&value, true), |next| {
                &model.events[next.0].time - Number::new(1.into(), PARTS_OF_TIME.into())
            });
            Suspect {
                subject: model.show_atom(&ground).to_ascii_lowercase(),
                knob: Knob::Window(event, ground),
                span: Some(atom.span),
                value,
                generous,
            }
        };
        literals
            .iter()
            .filter(|literal| literal.2)
            .map(suspect)
            .filter(|suspect| suspect.generous > suspect.value)
            .collect()
    }

    /// The numbers in the goals and constraints of `model`, which has those of `conflict`.
    fn limits(&self, model: &Model, conflict: &Set) -> Vec<Suspect> {
        let (mut suspects, mut copy) = (Vec::new(), model.clone());
        let places = (0..conflict.count_ones(..) - model.constraints.len())
            .map(Ok)
            .chain((0..model.constraints.len()).map(Err));
        for (place, goal) in places.zip(conflict.ones()) {
            let mut add = |knob, value: &Number, is_up| {
                let (subject, span) = (self.goals.text(goal).to_owned(), self.goals.span(goal));
                suspects.push(Suspect {
                    knob,
                    subject,
                    span,
                    value: value.clone(),
                    generous: plenty(value, is_up),
                })
            };
            if let Err(constraint) = place
                && let [part] = &model.constraints[constraint].parts[..]
                && let Modality::Within(time) | Modality::AlwaysWithin(time) = &part.modality
            {
                add(Knob::Deadline(constraint), time, true);
            }
            let Some(own) = comparison(&mut copy, place).filter(|own| own.comparator != Comparator::Equal)
            else {
                continue;
            };
            for (side, expression) in own.sides.iter().enumerate() {
                if let Expression::Number(value) = expression {
                    add(
                        Knob::Bound(place, side),
                        value,
                        matches!(own.comparator, Comparator::Less | Comparator::AtMost) == (side == 1),
                    );
                }
            }
        }
        suspects
    }

    /// The fluents of each compared function that, if all were generous, would let `model` have a plan.
    fn resources(&self, model: &Model, budget: &mut Budget) -> Result<Vec<Suspect>, Stop> {
        let mut functions: Vec<FunctionId> = Vec::new();
        self.normal
            .comparisons
            .iter()
            .flat_map(|own| &own.sides)
            .for_each(|side| side.each_function(&mut |function, _| functions.push(function)));
        functions.sort_by_key(|&function| {
            (!model.functions[function].changes, model.functions[function].values.len(), function)
        });
        functions.dedup();
        for (function, is_up) in [true, false]
            .into_iter()
            .flat_map(|is_up| functions.iter().map(move |&function| (function, is_up)))
        {
            let generous = |value: &Number| {
                if is_up { plenty(value, true) } else { value.clone().min(Number::default()) }
            };
            let mut values: Vec<_> = model.functions[function]
                .values
                .iter()
                .filter(|(_, value)| generous(value) != **value)
                .collect();
            values.sort();
            let mut lavish = model.clone();
            lavish.functions[function].values.values_mut().for_each(|value| *value = generous(value));
            if !values.is_empty() && matches!(self.ask(lavish, budget)?, Answer::Plan(_)) {
                let suspect = |(arguments, value): (&planward_model::Arguments, &Number)| {
                    let fluent = Fluent { function, arguments: arguments.clone() };
                    let subject = model.show_fluent(&fluent).to_ascii_lowercase();
                    Suspect {
                        knob: Knob::Resource(fluent),
                        subject,
                        span: None,
                        value: value.clone(),
                        generous: generous(value),
                    }
                };
                return Ok(values.into_iter().map(suspect).collect());
            }
        }
        Ok(Vec::new())
    }

    pub(super) fn measure_shortfalls(&mut self, conflict: &Set, budget: &mut Budget) -> Result<(), Stop> {
        let (model, known) = (self.goals.restrict(self.model, conflict), self.explanation.shortfalls.len());
        for round in 0..2 {
            let suspects = match round {
                0 => self.limits(&model, conflict).into_iter().chain(self.windows(&model)).collect(),
                _ if self.explanation.shortfalls.len() == known => self.resources(&model, budget)?,
                _ => break,
            };
            for suspect in suspects {
                if self.explanation.shortfalls.len() < known + MOST {
                    self.narrow(&model, conflict, suspect, budget)?;
                }
            }
        }
        Ok(())
    }

    fn narrow(
        &mut self,
        model: &Model,
        conflict: &Set,
        suspect: Suspect,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let Answer::Plan(mut plan) = self.ask(suspect.knob.turned(model, &suspect.generous), budget)? else {
            return Ok(());
        };
        let is_time =
            model.temporal().is_some() && matches!(suspect.knob, Knob::Window(..) | Knob::Deadline(_));
        let places = number::places(&suspect.value).unwrap_or(0) as i32;
        let unit = if is_time {
            Number::new(1.into(), PARTS_OF_TIME.into())
        } else {
            number::from_integer(10).pow(-places)
        };
        let unit = if suspect.generous > suspect.value { unit } else { -unit };
        // In units beyond the given value: the most that has failed, the most that is proved to, and the least that works.
        let at = |units: &Number| &suspect.value + units * &unit;
        let (mut failed, mut proved) = (Number::default(), Number::default());
        let (mut enough, mut leap) = (
            (&suspect.generous - &suspect.value) / &unit,
            number::from_integer(if is_time { PARTS_OF_TIME } else { 1 }),
        );
        let mut bisect = || {
            while &enough - &failed > number::from_integer(1) {
                let middle = ((&failed + &enough) / number::from_integer(2))
                    .floor()
                    .max(&failed + number::from_integer(1))
                    .min(&failed + &leap);
                leap *= number::from_integer(2);
                match self.ask(suspect.knob.turned(model, &at(&middle)), budget)? {
                    Answer::Plan(found) => (enough, plan) = (middle, found),
                    Answer::Impossible => (proved, failed) = (middle.clone(), middle),
                    Answer::Open => failed = middle,
                }
            }
            Ok(())
        };
        let result = bisect();
        self.tell_shortfall(conflict, &suspect, [at(&proved), at(&enough)], &plan, budget);
        result
    }

    fn tell_shortfall(
        &mut self,
        conflict: &Set,
        suspect: &Suspect,
        [insufficient, sufficient]: [Number; 2],
        plan: &[Step],
        budget: &mut Budget,
    ) {
        let (Suspect { knob, subject, value, .. }, goals) = (suspect, self.goals.texts(conflict));
        let gap = (&sufficient - value).max(value - &sufficient);
        let [given, fails, works, gap] = [value, &insufficient, &sufficient, &gap].map(number::format);
        let (kind, opening, way) = match knob {
            Knob::Window(..) => {
                ("window", format!("{subject} ends at {given}, too early for {}", list(&goals)), "later")
            }
            Knob::Deadline(_) => ("deadline", format!("the time in {subject} is too short"), "more"),
            Knob::Bound(..) => (
                "bound",
                format!("the bound in {subject} is too tight"),
                if sufficient > *value { "more" } else { "less" },
            ),
            Knob::Resource(_) if sufficient > *value => (
                "resource",
                format!("{subject} is {given} at the start, too little for {}", list(&goals)),
                "more",
            ),
            Knob::Resource(_) => (
                "resource",
                format!("{subject} is {given} at the start, too much for {}", list(&goals)),
                "less",
            ),
        };
        let proof = if insufficient == *value {
            String::new()
        } else {
            format!("there is still no plan with {fails}, and ")
        };
        let mut note = Diagnostic::note(
            "shortfall",
            suspect.span,
            format!("{opening}: {proof}there is a plan with {works}, which is {gap} {way}"),
        );
        match knob {
            Knob::Resource(fluent) => {
                let names = fluent.arguments.iter().map(|&object| self.model.objects[object].name.as_str());
                note.span = self.problem.find_in_init(
                    &[self.model.functions[fluent.function].name.as_str()]
                        .into_iter()
                        .chain(names)
                        .collect::<Vec<_>>(),
                    budget,
                );
            }
            Knob::Window(_, atom) => {
                let interpreter = Interpreter::new(self.model);
                let uses = |step: &&Step| {
                    let Ok(step) = interpreter.names().step(step, None) else { return false };
                    let mut needs =
                        self.normal.actions()[step.action].stages().flat_map(|stage| &stage.condition.atoms);
                    needs.any(|need| super::chain::instantiate(need, &step.arguments) == *atom)
                };
                let last = plan
                    .iter()
                    .filter(uses)
                    .filter_map(|step| Some((step.timing.as_ref()?.end(), step)))
                    .max_by(|left, right| left.0.cmp(&right.0));
                note.help = last.map(|(end, step)| {
                    format!("in that plan {step}, which needs it, ends at {}", number::format(&end))
                });
            }
            _ => {}
        }
        self.say(note);
        self.explanation.shortfalls.push(Shortfall {
            kind,
            subject: subject.clone(),
            goals,
            value: value.clone(),
            insufficient,
            sufficient,
        });
    }
}
