//! Reads a model back in plain words, so that someone who knows no PDDL can confirm what was asked.

use std::collections::BTreeMap;

use planward_model::{
    Action, Comparator, Condition, Constraint, Doubt, Effect, Expression, Method, Modal, Modality, Model,
    Operator, Subtask, Term, Variable, VariableId, number,
};

use crate::Problem;
use crate::text::count;

const PREPOSITIONS: [&str; 14] = [
    "at", "in", "on", "to", "of", "by", "with", "near", "above", "below", "under", "inside", "before",
    "after",
];

impl Problem {
    /// The whole task in plain words: what is asked, what there is, how it starts, and what can be done.
    pub fn describe(&self) -> String {
        if let Some(explicit) = &self.explicit {
            let sizes = [
                (explicit.states.count, "state"),
                (explicit.actions.count, "action"),
                (explicit.observations.count, "observation"),
            ];
            let sizes = sizes.into_iter().filter(|&(size, _)| size > 0).map(|(size, noun)| count(size, noun));
            return format!("An explicit model with {}.\n", series(sizes, "and"));
        }
        let model = &self.model;
        let words = Words { model, variables: &[] };
        let events = model.events.iter().map(|event| {
            format!(
                "at time {}: {}",
                number::format(&event.time),
                series(words.changes(&event.effect), "and")
            )
        });
        let rules = model.rules.iter().map(|rule| {
            let (words, predicate) = (words.with(&rule.variables), &model.predicates[rule.predicate]);
            let terms: Vec<_> =
                (0..predicate.parameters.len()).map(|place| Term::Variable(VariableId::new(place))).collect();
            format!(
                "{} whenever {}",
                words.atom(&predicate.name, &terms, true),
                words.condition(&rule.body, true)
            )
        });
        let (soft, hard): (Vec<_>, Vec<_>) =
            model.constraints.iter().partition(|constraint| constraint.counter.is_some());
        let metric = model.metric.iter().map(|metric| {
            let way = if metric.maximize { "high" } else { "low" };
            format!(
                "{} is as {way} as possible",
                words.expression(&metric.expression).replace("its duration", "the total time")
            )
        });
        let mut sections = vec![
            ("In the end".to_owned(), words.with(&model.goal.variables).conjuncts(&model.goal.condition)),
            (
                "To be done".to_owned(),
                model.network.iter().flat_map(|network| words.method(network)).collect(),
            ),
            (
                "Along the way".to_owned(),
                hard.into_iter().map(|constraint| words.constraint(constraint)).collect(),
            ),
            (
                "If possible".to_owned(),
                soft.into_iter().map(|constraint| words.constraint(constraint)).collect(),
            ),
            ("A plan is best if".to_owned(), metric.collect()),
            ("There are".to_owned(), words.objects()),
            ("At the start".to_owned(), words.start()),
            ("Whatever the plan".to_owned(), events.collect()),
            ("By definition".to_owned(), rules.collect()),
        ];
        for action in &model.actions {
            let words = words.with(&action.variables);
            sections.push((
                format!("The action {}{}", action.name, words.parameters(action.arity)),
                words.action(action),
            ));
        }
        for method in &model.methods {
            let parameters = words.with(&method.variables).parameters(method.arity);
            sections.push((format!("The method {}{parameters}", method.name), words.method(method)));
        }
        let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
        let shown = sections
            .map(|(title, lines)| lines.iter().fold(title + ":\n", |text, line| text + "- " + line + "\n"));
        shown.collect::<Vec<_>>().join("\n")
    }
}

/// "a, b and c". Nothing is left out: a reader must be able to confirm all of it.
fn series(items: impl IntoIterator<Item = String>, word: &str) -> String {
    let items: Vec<_> = items.into_iter().collect();
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} {word} {last}", others.join(", ")),
        Some((only, _)) => only.clone(),
        None => "nothing".to_owned(),
    }
}

#[derive(Clone, Copy)]
struct Words<'a> {
    model: &'a Model,
    variables: &'a [Variable],
}

impl<'a> Words<'a> {
    fn with(self, variables: &'a [Variable]) -> Self {
        Self { variables, ..self }
    }

    fn term(self, term: Term) -> &'a str {
        match term {
            Term::Variable(variable) => &self.variables[variable].name,
            Term::Object(object) => &self.model.objects[object].name,
        }
    }

    fn typed(self, variables: impl IntoIterator<Item = VariableId>) -> String {
        let typed = variables.into_iter().map(|variable| &self.variables[variable]);
        series(
            typed.map(|variable| format!("{} {}", self.model.types[variable.kind].name, variable.name)),
            "and",
        )
    }

    fn parameters(self, arity: usize) -> String {
        if arity == 0 {
            String::new()
        } else {
            format!(", for any {}", self.typed((0..arity).map(VariableId::new)))
        }
    }

    fn applied(self, name: &str, terms: &[Term]) -> String {
        let terms: Vec<_> = terms.iter().map(|&term| self.term(term)).collect();
        if terms.is_empty() { name.to_owned() } else { format!("{name}({})", terms.join(", ")) }
    }

    /// Only a name that is a preposition tells how its arguments would stand in a sentence.
    fn atom(self, name: &str, terms: &[Term], holds: bool) -> String {
        match terms {
            &[subject, object] if PREPOSITIONS.contains(&name.to_ascii_lowercase().as_str()) => {
                format!(
                    "{} is {}{name} {}",
                    self.term(subject),
                    if holds { "" } else { "not " },
                    self.term(object)
                )
            }
            _ => format!("{} is {holds}", self.applied(name, terms)),
        }
    }

    fn expression(self, expression: &Expression) -> String {
        match expression {
            Expression::Number(value) => number::format(value),
            Expression::Elapsed => "its duration".to_owned(),
            Expression::Function(function, terms) => match self.model.preference(*function) {
                Some(preference) => format!("the violations of `{}`", preference.name),
                None => self.applied(&self.model.functions[*function].name, terms),
            },
            Expression::Operation(operator, operands) => {
                let operand = |operand: &Expression| match operand {
                    Expression::Operation(..) => format!("[{}]", self.expression(operand)),
                    _ => self.expression(operand),
                };
                let word = match operator {
                    Operator::Add => " plus ",
                    Operator::Subtract => " minus ",
                    Operator::Multiply => " times ",
                    Operator::Divide => " divided by ",
                };
                operands.iter().map(operand).collect::<Vec<_>>().join(word)
            }
        }
    }

    fn compared(self, comparator: Comparator, expression: &Expression) -> String {
        let word = match comparator {
            Comparator::Less => "below",
            Comparator::AtMost => "at most",
            Comparator::Equal => "exactly",
            Comparator::AtLeast => "at least",
            Comparator::Greater => "above",
        };
        format!("{word} {}", self.expression(expression))
    }

    /// The condition or, unless it `holds`, its negation. Brackets mark the extent of inner parts.
    fn condition(self, condition: &Condition, holds: bool) -> String {
        let not = if holds { "" } else { "not " };
        let inner = |part: &Condition| {
            let mut core = part;
            while let Condition::Not(negated) = core {
                core = negated;
            }
            match core {
                Condition::Atom(_) | Condition::Equal(..) | Condition::Compare(_) => {
                    self.condition(part, holds)
                }
                _ => format!("[{}]", self.condition(part, holds)),
            }
        };
        let is_universal = matches!(condition, Condition::And(_) | Condition::Forall(..)) == holds;
        match condition {
            Condition::Atom(atom) => {
                self.atom(&self.model.predicates[atom.predicate].name, &atom.terms, holds)
            }
            Condition::Equal(left, right) => {
                format!("{} is {not}the same as {}", self.term(*left), self.term(*right))
            }
            Condition::Compare(comparison) => {
                let [left, right] = &comparison.sides;
                format!("{} is {not}{}", self.expression(left), self.compared(comparison.comparator, right))
            }
            Condition::Not(part) => self.condition(part, !holds),
            Condition::And(parts) | Condition::Or(parts) => match &parts[..] {
                [] => is_universal.to_string(),
                [only] => self.condition(only, holds),
                _ => series(parts.iter().map(inner), if is_universal { "and" } else { "or" }),
            },
            Condition::Forall(variables, part) | Condition::Exists(variables, part) => {
                let quantifier = if is_universal { "every" } else { "some" };
                format!("for {quantifier} {}, {}", self.typed(variables.iter().copied()), inner(part))
            }
        }
    }

    fn conjuncts(self, condition: &Condition) -> Vec<String> {
        match condition {
            Condition::And(parts) => parts.iter().flat_map(|part| self.conjuncts(part)).collect(),
            _ => vec![self.condition(condition, true)],
        }
    }

    fn changes(self, effect: &Effect) -> Vec<String> {
        let inner = |part: &Effect| format!("[{}]", series(self.changes(part), "and"));
        vec![match effect {
            Effect::And(parts) => return parts.iter().flat_map(|part| self.changes(part)).collect(),
            Effect::Add(atom) | Effect::Delete(atom) => self.atom(
                &self.model.predicates[atom.predicate].name,
                &atom.terms,
                matches!(effect, Effect::Add(_)),
            ),
            Effect::Update(update) => {
                let word = match update.operator {
                    None => "becomes",
                    Some(Operator::Add) => "goes up by",
                    Some(Operator::Subtract) => "goes down by",
                    Some(Operator::Multiply) => "is multiplied by",
                    Some(Operator::Divide) => "is divided by",
                };
                let fluent = self.expression(&Expression::Function(update.function, update.terms.clone()));
                format!("{fluent} {word} {}", self.expression(&update.amount))
            }
            Effect::When(condition, part) => {
                format!("if before it {}, {}", self.condition(condition, true), inner(part))
            }
            Effect::Forall(variables, part) => {
                format!("for every {}, {}", self.typed(variables.iter().copied()), inner(part))
            }
            Effect::Choice(choice) => {
                let outcome = |(place, part): (usize, &Effect)| match &choice.probabilities {
                    Some(chances) => {
                        format!("{} with probability {}", inner(part), number::format(&chances[place]))
                    }
                    None => inner(part),
                };
                format!("either {}", series(choice.outcomes.iter().enumerate().map(outcome), "or"))
            }
        }]
    }

    fn action(self, action: &Action) -> Vec<String> {
        let (needs, changes) = (self.conjuncts(&action.precondition), self.changes(&action.effect));
        let mut rows = match &action.durative {
            None => vec![("needs", needs), ("afterwards", changes)],
            Some(durative) => {
                let deferred = durative.deferred.iter().map(|deferred| {
                    let every = deferred
                        .variables
                        .first()
                        .map(|_| format!("for every {}, ", self.typed(deferred.variables.iter().copied())));
                    let [start, throughout] =
                        [&deferred.at_start, &deferred.throughout].map(|part| self.condition(part, true));
                    let changes = series(self.changes(&deferred.effect), "and");
                    format!(
                        "{}if at its start [{start}] and throughout [{throughout}], [{changes}]",
                        every.unwrap_or_default()
                    )
                });
                vec![
                    (
                        "lasts",
                        durative
                            .duration
                            .iter()
                            .map(|(comparator, bound)| self.compared(*comparator, bound))
                            .collect(),
                    ),
                    ("needs at its start", needs),
                    ("needs throughout", self.conjuncts(&durative.invariant)),
                    ("needs at its end", self.conjuncts(&durative.end_condition)),
                    ("from its start", changes),
                    ("in each unit of time", self.changes(&durative.flow)),
                    (
                        "from its end",
                        self.changes(&durative.end_effect).into_iter().chain(deferred).collect(),
                    ),
                ]
            }
        };
        let seen = action.sensors.iter().map(|sensor| {
            let accuracy = sensor
                .accuracy
                .as_ref()
                .map(|accuracy| format!(", rightly with probability {}", number::format(accuracy)));
            self.condition(&Condition::Atom(sensor.atom.clone()), true) + &accuracy.unwrap_or_default()
        });
        rows.push(("shows whether", seen.collect()));
        rows.retain(|(_, parts)| !parts.is_empty());
        if rows.is_empty() {
            return vec!["needs and changes nothing".to_owned()];
        }
        rows.into_iter().map(|(title, parts)| format!("{title}: {}", parts.join("; "))).collect()
    }

    fn method(self, method: &'a Method) -> Vec<String> {
        let words = self.with(&method.variables);
        let task = |task: &Subtask| words.applied(self.model.signature(task.name).0, &task.terms);
        let mut lines: Vec<_> = method.task.iter().map(|done| format!("does: {}", task(done))).collect();
        lines.extend(words.conjuncts(&method.precondition).into_iter().map(|need| format!("needs: {need}")));
        lines.extend(
            method
                .subtasks
                .iter()
                .zip(1..)
                .map(|(subtask, number)| format!("step {number}: {}", task(subtask))),
        );
        if method.subtasks.len() > 1 {
            let orderings = method
                .orderings
                .iter()
                .map(|(earlier, later)| format!("step {} before step {}", earlier + 1, later + 1));
            lines.push(match (method.is_totally_ordered(), method.orderings.len()) {
                (true, _) => "in this order".to_owned(),
                (_, 0) => "in any order".to_owned(),
                _ => format!("in any order that has {}", series(orderings, "and")),
            });
        }
        lines
    }

    fn modal(self, modal: &Modal) -> String {
        let [first, second] = modal.conditions.each_ref().map(|condition| self.condition(condition, true));
        let time = number::format;
        let said = match &modal.modality {
            Modality::AtEnd => format!("in the end, {first}"),
            Modality::Always => format!("at all times, {first}"),
            Modality::Sometime => format!("at some time, {first}"),
            Modality::Within(limit) => format!("by time {}, {first}", time(limit)),
            Modality::AtMostOnce => format!("for one stretch of time at most, {first}"),
            Modality::SometimeAfter => format!("whenever [{first}], then or later [{second}]"),
            Modality::SometimeBefore => format!("[{first}] only if earlier [{second}]"),
            Modality::AlwaysWithin(limit) => {
                format!("whenever [{first}], within a time of {} [{second}]", time(limit))
            }
            Modality::HoldDuring(from, None) => format!("from time {} on, {first}", time(from)),
            Modality::HoldDuring(from, Some(until)) => {
                format!("from time {} until {}, {first}", time(from), time(until))
            }
        };
        if modal.variables.is_empty() {
            said
        } else {
            format!("for every {}, {said}", self.typed(modal.variables.iter().copied()))
        }
    }

    fn constraint(self, constraint: &'a Constraint) -> String {
        let words = self.with(&constraint.variables);
        let name = constraint
            .counter
            .and_then(|counter| self.model.preference(counter))
            .map(|preference| format!("`{}`: ", preference.name));
        let each = (constraint.arity > 0)
            .then(|| format!("for each {}, ", words.typed((0..constraint.arity).map(VariableId::new))));
        let parts: Vec<_> = constraint.parts.iter().map(|modal| words.modal(modal)).collect();
        name.into_iter().chain(each).chain([parts.join("; ")]).collect()
    }

    fn objects(self) -> Vec<String> {
        let mut by_type = BTreeMap::<_, Vec<_>>::new();
        self.model
            .objects
            .iter()
            .for_each(|object| by_type.entry(object.kind).or_default().push(object.name.clone()));
        let line = |(kind, names): (planward_model::TypeId, Vec<String>)| {
            format!("{} of type {}: {}", names.len(), self.model.types[kind].name, series(names, "and"))
        };
        by_type.into_iter().map(line).collect()
    }

    fn start(self) -> Vec<String> {
        let terms = |objects: &[_]| objects.iter().copied().map(Term::Object).collect::<Vec<_>>();
        let mut atoms: Vec<_> = self.model.init.iter().collect();
        atoms.sort_unstable();
        atoms.dedup();
        let mut lines = Vec::new();
        for group in atoms.chunk_by(|one, other| one.predicate == other.predicate) {
            let name = &self.model.predicates[group[0].predicate].name;
            lines.push(
                group
                    .iter()
                    .map(|atom| self.atom(name, &terms(&atom.arguments), true))
                    .collect::<Vec<_>>()
                    .join("; "),
            );
        }
        for function in self.model.functions.iter().filter(|function| !function.values.is_empty()) {
            let values: BTreeMap<_, _> = function.values.iter().collect();
            let values = values.into_iter().map(|(objects, value)| {
                format!("{} is {}", self.applied(&function.name, &terms(objects)), number::format(value))
            });
            lines.push(values.collect::<Vec<_>>().join("; "));
        }
        let open = self.model.open_atoms().into_iter().map(|atom| {
            self.atom(&self.model.predicates[atom.predicate].name, &terms(&atom.arguments), true)
        });
        lines.extend(
            (!self.model.doubts.is_empty())
                .then(|| format!("it is not known whether {}", series(open, "or"))),
        );
        lines.extend(self.model.doubts.iter().map(|doubt| match doubt {
            Doubt::Holds(condition) => self.condition(condition, true),
            Doubt::OneOf(parts) => format!(
                "exactly one of these holds: {}",
                series(parts.iter().map(|part| format!("[{}]", self.condition(part, true))), "or")
            ),
        }));
        lines.extend(self.model.chances.iter().flat_map(|chance| self.changes(chance)));
        lines.push("every other fact is false".to_owned());
        lines
    }
}
