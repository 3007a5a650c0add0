//! Preferences and trajectory constraints (PDDL3).

use planward_base::{Budget, Stop};
use planward_model::{
    Condition, Constraint, Deferred, Diagnostic, Durative, Effect, Expression, Feature, FunctionId, Metric,
    Modal, Modality, Number, Operator, Preference, VariableId, number,
};

use super::{Layout, Reader};
use crate::tree::Node;

pub const MODALITIES: [&str; 9] = [
    "always",
    "sometime",
    "within",
    "at-most-once",
    "sometime-after",
    "sometime-before",
    "always-within",
    "hold-during",
    "hold-after",
];

/// A preference in the condition of an action.
pub struct Wish {
    counter: FunctionId,
    /// Each choice of objects for these counts by itself.
    variables: Vec<VariableId>,
    /// For the start, the time between and the end.
    conditions: [Vec<Condition>; 3],
}

impl<'a> Reader<'a> {
    fn is_preference(&self, node: Node) -> bool {
        node.head() == Some("preference") && !self.is_atom(node)
    }

    /// Whether `node` is a preference, or has one under `and` and `forall`.
    pub(super) fn has_preference(&self, node: Node) -> bool {
        match node.head() {
            Some("and" | "forall") => node.tail().any(|part| self.has_preference(part)),
            _ => self.is_preference(node),
        }
    }

    /// The counter and the body of `(preference [NAME] BODY)`.
    fn preference(&mut self, node: Node<'a>) -> Option<(FunctionId, Node<'a>)> {
        self.note(Feature::Preferences, node);
        const FORM: &str = "(preference NAME CONDITION)";
        let (name, body) = match node.tail().next() {
            Some(first) if first.is_list() => (None, self.operands::<1>(node, FORM)?[0]),
            _ => self.operands(node, FORM).map(|[name, body]| (Some(name), body))?,
        };
        let key = name.map_or(Some(""), |name| self.name(name, "a preference"))?;
        let model = &mut self.model;
        let counter = self.preferences.entry(key.to_owned()).or_insert_with(|| {
            let spelling = name.map_or("", Node::spelling);
            let function = format!("is-violated {spelling}").trim_end().to_owned();
            let counter = model.add_counter(function, &[], name.unwrap_or(node).span());
            model.preferences.push(Preference { name: spelling.to_owned(), counter });
            counter
        });
        Some((*counter, body))
    }

    /// Reads `(is-violated NAME)`.
    pub(super) fn violations(&mut self, node: Node<'a>, is_in_metric: bool) -> Option<Expression> {
        let [name] = self.operands(node, "(is-violated NAME)")?;
        if !is_in_metric {
            self.report(Diagnostic::error(
                "syntax",
                node.span(),
                "`is-violated` can only stand in the metric",
            ));
            return None;
        }
        let key = self.name(name, "a preference")?;
        let Some(&counter) = self.preferences.get(key) else {
            let known = self.model.preferences.iter().map(|preference| preference.name.as_str());
            self.report(self.unknown("unknown-preference", "preference", name, known));
            return None;
        };
        Some(Expression::Function(counter, Vec::new()))
    }

    /// Reads the hard part of a condition, and leaves each preference in it to `soft`.
    fn hard_part(
        &mut self,
        node: Node<'a>,
        soft: &mut dyn FnMut(&mut Self, Node<'a>) -> Option<()>,
    ) -> Condition {
        match node.head() {
            _ if !self.has_preference(node) => self.condition(node),
            Some("and") => Condition::And(node.tail().map(|part| self.hard_part(part, soft)).collect()),
            Some("forall") => {
                let read = |reader: &mut Self, part| reader.hard_part(part, soft);
                match self.quantified(node, "(forall (VARIABLES) CONDITION)", read) {
                    Some((variables, part)) if !part.conjuncts().is_empty() => part.for_all(variables),
                    _ => Condition::default(),
                }
            }
            _ => {
                soft(self, node);
                Condition::default()
            }
        }
    }

    /// Reads a goal. Its preferences become constraints.
    pub(super) fn goal_condition(&mut self, node: Node<'a>) -> Condition {
        self.hard_part(node, &mut |reader, node| {
            let (counter, body) = reader.preference(node)?;
            reader.add_constraint(node, Some(counter), |reader, parts| {
                let conditions = [reader.condition(body), Condition::default()];
                parts.push(Modal {
                    variables: Vec::new(),
                    modality: Modality::AtEnd,
                    conditions,
                    span: body.span(),
                });
            });
            Some(())
        })
    }

    /// Reads what an action needs at a `time`. Its preferences wait for
    /// [`Self::count_wishes`].
    pub(super) fn action_condition(&mut self, node: Node<'a>, time: usize) -> Condition {
        self.hard_part(node, &mut |reader, node| {
            reader.wish(node, |reader, body, conditions| conditions[time].push(reader.condition(body)))
        })
    }

    /// Reads a preference of an action, whose body `read` sorts by time.
    pub(super) fn wish(
        &mut self,
        node: Node<'a>,
        read: impl FnOnce(&mut Self, Node<'a>, &mut [Vec<Condition>; 3]),
    ) -> Option<()> {
        let (counter, body) = self.preference(node)?;
        let (variables, known) = (self.scope.iter().map(|entry| entry.1).collect(), self.wishes.len());
        let mut conditions = Default::default();
        read(self, body, &mut conditions);
        if self.wishes.len() > known {
            self.report(Diagnostic::error("syntax", node.span(), "a preference cannot hold another"));
        }
        self.wishes.push(Wish { counter, variables, conditions });
        Some(())
    }

    /// Adds the effects that count the violations of the preferences of an action with `arity` parameters.
    pub(super) fn count_wishes(
        &mut self,
        arity: usize,
        effect: &mut Effect,
        mut durative: Option<&mut Durative>,
    ) {
        for Wish { counter, mut variables, conditions } in self.wishes.drain(..) {
            variables.retain(|variable| variable.index() >= arity);
            let is_used = conditions.each_ref().map(|parts| !parts.is_empty());
            let [at_start, throughout, at_end] = conditions.map(Condition::And);
            let unless =
                |condition: Condition| Effect::count(counter).when(!condition).for_all(variables.clone());
            match (durative.as_deref_mut(), is_used) {
                (None, _) | (_, [_, false, false]) => effect.conjoin(unless(at_start)),
                (Some(durative), [false, false, _]) => durative.end_effect.conjoin(unless(at_end)),
                // It counts as violated, and that is taken back if it has held.
                (Some(durative), _) => {
                    durative.end_effect.conjoin(Effect::count(counter).for_all(variables.clone()));
                    let effect =
                        Effect::update(Some(Operator::Subtract), counter, Vec::new(), 1).when(at_end);
                    durative.deferred.push(Deferred { variables, at_start, throughout, effect });
                }
            }
        }
    }

    /// Adds a constraint whose parameters are the variables in scope.
    fn add_constraint(
        &mut self,
        node: Node,
        counter: Option<FunctionId>,
        read: impl FnOnce(&mut Self, &mut Vec<Modal>),
    ) {
        let parameters = self.scope.iter().map(|entry| self.variables[entry.1].clone()).collect();
        let scope = self.scope.iter().map(|entry| entry.0).zip((0..).map(VariableId)).collect();
        let outer =
            (std::mem::replace(&mut self.variables, parameters), std::mem::replace(&mut self.scope, scope));
        let (arity, mut parts) = (self.scope.len(), Vec::new());
        read(self, &mut parts);
        let variables = std::mem::replace(&mut self.variables, outer.0);
        self.scope = outer.1;
        self.model.constraints.push(Constraint { variables, arity, parts, counter, span: node.span() });
    }

    pub(super) fn constraint_sections(
        &mut self,
        layout: &Layout<'a>,
        keyword: &str,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        for item in layout.items(keyword) {
            budget.tick(4 * item.spelling().len())?;
            self.constraints(item);
            self.variables.clear();
        }
        Ok(())
    }

    fn constraints(&mut self, node: Node<'a>) {
        match node.head() {
            _ if node.is_list() && node.first().is_none() => {}
            Some("and") => node.tail().for_each(|part| self.constraints(part)),
            Some("forall") => _ = self.quantified(node, "(forall (VARIABLES) CONSTRAINT)", Self::constraints),
            _ if self.is_preference(node) => {
                if let Some((counter, body)) = self.preference(node) {
                    self.add_constraint(node, Some(counter), |reader, parts| reader.modals(body, parts));
                }
            }
            _ => self.add_constraint(node, None, |reader, parts| reader.modals(node, parts)),
        }
    }

    fn modals(&mut self, node: Node<'a>, parts: &mut Vec<Modal>) {
        match node.head() {
            Some("and") => node.tail().for_each(|part| self.modals(part, parts)),
            Some("forall") => {
                let first = parts.len();
                let read = |reader: &mut Self, part| reader.modals(part, parts);
                let (variables, ()) =
                    self.quantified(node, "(forall (VARIABLES) CONSTRAINT)", read).unwrap_or_default();
                parts[first..]
                    .iter_mut()
                    .for_each(|part| _ = part.variables.splice(..0, variables.iter().copied()));
            }
            _ => parts.extend(self.modal(node)),
        }
    }

    fn modal(&mut self, node: Node<'a>) -> Option<Modal> {
        self.note(Feature::Constraints, node);
        let head = node.head().filter(|_| !self.is_atom(node)).unwrap_or_default();
        let (modality, first, second) = match head {
            "at" if node.tail().next().and_then(Node::word) == Some("end") => {
                (Modality::AtEnd, self.operands::<2>(node, "(at end CONDITION)")?[1], None)
            }
            "always" | "sometime" | "at-most-once" => {
                let [first] = self.operands(node, &format!("({head} CONDITION)"))?;
                let all = [Modality::Always, Modality::Sometime, Modality::AtMostOnce];
                (all.into_iter().find(|modality| modality.form().0 == head)?, first, None)
            }
            "sometime-after" | "sometime-before" => {
                let [first, second] = self.operands(node, &format!("({head} CONDITION CONDITION)"))?;
                (
                    if head == "sometime-after" { Modality::SometimeAfter } else { Modality::SometimeBefore },
                    first,
                    Some(second),
                )
            }
            "within" | "hold-after" => {
                let [time, first] = self.operands(node, &format!("({head} TIME CONDITION)"))?;
                let time = self.time(time)?;
                (
                    if head == "within" { Modality::Within(time) } else { Modality::HoldDuring(time, None) },
                    first,
                    None,
                )
            }
            "always-within" => {
                let [time, first, second] =
                    self.operands(node, "(always-within TIME CONDITION CONDITION)")?;
                (Modality::AlwaysWithin(self.time(time)?), first, Some(second))
            }
            "hold-during" => {
                let [from, until, first] = self.operands(node, "(hold-during TIME TIME CONDITION)")?;
                let times = (self.time(from)?, self.time(until)?);
                if times.0 >= times.1 {
                    self.expected(&format!("a time after {}", from.spelling()), until);
                }
                (Modality::HoldDuring(times.0, Some(times.1)), first, None)
            }
            _ => {
                let help = planward_model::suggest(head, MODALITIES)
                    .unwrap_or_else(|| format!("put it inside `at end`, `{}`", MODALITIES.join("`, `")));
                let message = format!("{} does not say when it must hold", node.quote());
                self.report(Diagnostic::error("untimed", node.span(), message).help(help));
                return None;
            }
        };
        let conditions =
            [self.condition(first), second.map(|second| self.condition(second)).unwrap_or_default()];
        Some(Modal { variables: Vec::new(), modality, conditions, span: node.span() })
    }

    pub(super) fn time(&mut self, node: Node) -> Option<Number> {
        let time = node.word().and_then(number::parse).filter(|time| *time >= Number::default());
        if time.is_none() {
            self.expected("a time that is not negative", node);
        }
        time
    }

    /// Gives each preference without a name the weight one, and warns of those that count for nothing.
    pub(super) fn weigh_preferences(&mut self) {
        if let Some(&counter) = self.preferences.get("") {
            let span = self.model.functions[counter].span;
            let zero = Metric { expression: Expression::Number(Number::default()), maximize: false, span };
            let Metric { expression, maximize, .. } = self.model.metric.get_or_insert(zero);
            let operator = if *maximize { Operator::Subtract } else { Operator::Add };
            *expression = Expression::Operation(
                operator,
                vec![expression.clone(), Expression::Function(counter, Vec::new())],
            );
            self.model.features.note(Feature::GeneralMetric, span);
        }
        let mut is_counted = vec![false; self.model.functions.len()];
        self.model.metric.iter().for_each(|metric| {
            metric.expression.each_function(&mut |function, _| is_counted[function] = true)
        });
        let idle = self.model.preferences.iter().find(|preference| !is_counted[preference.counter]);
        if let Some(Preference { name, counter }) = idle.filter(|_| self.log.errors == 0) {
            let message =
                format!("the metric does not mention the preference `{name}`, so it counts for nothing");
            let help =
                format!("add a term such as `(* 10 (is-violated {name}))` to `(:metric minimize ...)`");
            self.report(
                Diagnostic::warning("unused-preference", self.model.functions[*counter].span, message)
                    .help(help),
            );
        }
    }
}
