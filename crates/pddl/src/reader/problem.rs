//! The initial state, the goal and the metric.

use planward_base::{Budget, Stop};
use planward_model::{
    Arguments, Atom, Condition, Diagnostic, Doubt, Effect, Expression, Feature, Function, FunctionId, Goal,
    GroundAtom, Metric, Span, Term, TimedEvent, number,
};
use rustc_hash::FxHashMap;

use super::expression::{Elapsed, names};
use super::{Layout, Reader};
use crate::tree::Node;

impl<'a> Reader<'a> {
    pub(super) fn problem(&mut self, layout: &Layout<'a>, budget: &mut Budget) -> Result<(), Stop> {
        self.foreign_objects = usize::MAX;
        let Some(name) = layout.problem else { return Ok(()) };
        for domain in layout.items(":domain") {
            if !domain.spelling().eq_ignore_ascii_case(&self.model.domain_name) {
                let message = format!(
                    "the problem is for {}, but the domain is `{}`",
                    domain.quote(),
                    self.model.domain_name
                );
                self.report(Diagnostic::warning("domain-name", domain.span(), message));
            }
        }
        let mut denied = FxHashMap::default();
        for item in layout.items(":init") {
            self.initial(item, &mut denied, budget)?;
        }
        self.check_denials(&denied);
        self.merge_events();
        self.only(layout, ":htn").into_iter().for_each(|section| self.network(section));
        self.only(layout, ":goal-reward").and_then(|section| self.goal_reward(section));
        match self.only(layout, ":goal") {
            Some(section) => self.goal(section),
            None if self.log.errors > 0
                || self.model.is_probabilistic()
                || self.model.pddl3().is_some()
                || layout.sections(":constraints").next().is_some()
                || self.model.features.first_use(Feature::Hierarchy).is_some() => {}
            None => self.report(Diagnostic::warning(
                "no-goal",
                name.span(),
                "the problem has no `(:goal ...)`, so the empty plan solves it",
            )),
        }
        self.constraint_sections(layout, ":constraints", budget)?;
        match (self.only(layout, ":metric"), self.model.features.first_use(Feature::ActionCosts)) {
            (Some(section), _) => self.metric(section),
            (None, Some(cost)) if self.model.beyond_classical().is_none() => {
                let warning = Diagnostic::warning(
                    "no-metric",
                    name.span(),
                    "the problem has no metric, so every action costs 1",
                );
                self.report(
                    warning
                        .related(cost, "this cost is not counted")
                        .help("add `(:metric minimize (total-cost))`".to_owned()),
                );
            }
            (None, _) => {}
        }
        self.weigh_preferences();
        self.check_values();
        self.settle_rewards(layout.sections(":metric").next().is_some());
        Ok(())
    }

    fn only(&mut self, layout: &Layout<'a>, keyword: &str) -> Option<Node<'a>> {
        let mut sections = layout.sections(keyword);
        let first = sections.next()?;
        for extra in sections {
            let error =
                Diagnostic::error("duplicate", extra.span(), format!("the problem has a second `{keyword}`"));
            self.report(error.related(first.span(), "the first one"));
        }
        Some(first)
    }

    fn initial(
        &mut self,
        node: Node<'a>,
        denied: &mut FxHashMap<GroundAtom, Span>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        budget.tick(60)?;
        match node.head().filter(|_| !self.is_atom(node)).unwrap_or_default() {
            "and" => node.tail().try_for_each(|part| self.initial(part, denied, budget))?,
            "not" => {
                let atom = self.operands(node, "(not ATOM)").and_then(|[atom]| self.initial_atom(atom));
                denied.extend(atom.map(|atom| (atom.resolve(&[]), atom.span)));
            }
            "=" => self.initial_value(node).unwrap_or_default(),
            "at" if node.tail().next().and_then(Node::word).and_then(number::parse).is_some() => {
                self.event(node);
            }
            "oneof" | "or" | "unknown" | "invariant" => self.doubt(node),
            "probabilistic" => self.initial_chance(node),
            _ => {
                let atom = self.initial_atom(node);
                self.model.init.extend(atom.map(|atom| atom.resolve(&[])));
            }
        }
        Ok(())
    }

    fn initial_atom(&mut self, node: Node<'a>) -> Option<Atom> {
        self.atom(node, &[]).inspect(|atom| self.check_not_derived(atom, "the initial state cannot set it"))
    }

    fn initial_value(&mut self, node: Node<'a>) -> Option<()> {
        let [target, written] = self.operands(node, "(= (FUNCTION OBJECTS) NUMBER)")?;

        let (function, terms) = self.function_term(target)?;
        let Some(value) = written.word().and_then(number::parse) else {
            if self.model.features.first_use(Feature::ObjectFluents).is_none() {
                self.expected("a number such as `2` or `0.5`", written);
            }
            return None;
        };
        let arguments: Arguments = terms.iter().map(|term| term.resolve(&[])).collect();
        let earlier = self.model.functions[function].values.entry(arguments).or_insert_with(|| value.clone());
        if *earlier != value {
            let message =
                format!("{} already has the initial value {}", target.quote(), number::format(earlier));
            self.report(Diagnostic::error("contradiction", node.span(), message));
        }
        Some(())
    }

    /// `(not ATOM)` only restates that unlisted atoms are false, unless the atom is listed too or is open.
    fn check_denials(&mut self, denied: &FxHashMap<GroundAtom, Span>) {
        for atom in self.model.open_atoms() {
            if let Some(&span) = denied.get(&atom) {
                let atom = Atom {
                    predicate: atom.predicate,
                    terms: atom.arguments.into_iter().map(Term::Object).collect(),
                    span,
                };
                self.model.doubts.push(Doubt::Holds(Condition::Not(Box::new(Condition::Atom(atom)))));
            }
        }
        for index in 0..self.model.init.len() {
            if let Some(&span) = denied.get(&self.model.init[index]) {
                let message = format!(
                    "the initial state has `{}` both true and false",
                    self.model.show_atom(&self.model.init[index])
                );
                self.report(Diagnostic::error("contradiction", span, message));
            }
        }
    }

    fn goal(&mut self, section: Node<'a>) {
        if let Some([node]) = self.operands(section, "(:goal CONDITION)") {
            let condition = self.goal_condition(node);
            self.model.goal =
                Goal { variables: std::mem::take(&mut self.variables), condition, span: node.span() };
        }
    }

    fn metric(&mut self, section: Node<'a>) {
        const DIRECTIONS: [&str; 2] = ["minimize", "maximize"];
        let Some([direction, measure]) = self.operands(section, "(:metric minimize EXPRESSION)") else {
            return;
        };
        if !direction.word().is_some_and(|word| DIRECTIONS.contains(&word)) {
            return self.report(self.unknown("unknown-keyword", "direction", direction, DIRECTIONS));
        }
        let maximize = direction.word() == Some(DIRECTIONS[1]);
        if maximize
            && self.model.is_probabilistic()
            && ["goal-achieved", "goal-probability"].iter().any(|name| names(measure, name))
        {
            return;
        }
        let Some(expression) = self.expression(measure, Elapsed::TotalTime) else { return };
        match expression {
            // Without durations, time is the number of steps.
            Expression::Elapsed
                if !maximize && self.model.temporal().is_none() && !self.model.is_probabilistic() =>
            {
                return;
            }
            Expression::Function(function, _) if !maximize && self.is_total_cost(function) => {}
            _ => self.note(Feature::GeneralMetric, section),
        }
        self.model.metric = Some(Metric { expression, maximize, span: section.span() });
    }

    /// Starts `total-cost` and `reward` at zero unless the problem says otherwise, and warns of functions that stay undefined.
    fn check_values(&mut self) {
        let mut is_assigned = vec![false; self.model.functions.len()];
        let events = self.model.events.iter().map(|event| &event.effect);
        for effect in self.model.actions.iter().flat_map(|action| action.effects()).chain(events) {
            effect.each_update(&mut |update| {
                is_assigned[update.function] |= update.operator.is_none();
                self.first_reads.entry(update.function).or_insert(update.span);
            });
        }
        for function in FunctionId::all(is_assigned.len()) {
            let Function { name, values, parameters, .. } = &self.model.functions[function];
            if self.is_total_cost(function) || self.reward() == Some(function) && parameters.is_empty() {
                self.model.functions[function].values.entry(Arguments::new()).or_default();
            } else if let Some(&span) = self.first_reads.get(&function)
                && values.is_empty()
                && !is_assigned[function]
                && parameters.iter().all(|parameter| !self.model.types[parameter.kind].objects.is_empty())
            {
                let message = format!("`{name}` never has a value, so whatever uses it cannot happen");
                let help = format!("give it one in `(:init ...)`, as in `(= ({name} ...) 0)`");
                self.report(Diagnostic::warning("no-value", span, message).help(help));
            }
        }
    }

    /// Reads `(at TIME LITERAL)` or `(at TIME (= FUNCTION NUMBER))`.
    fn event(&mut self, node: Node<'a>) -> Option<()> {
        self.note(Feature::TimedInitialLiterals, node);
        let [written, change] = self.operands(node, "(at TIME LITERAL)")?;
        let time = self.time(written)?;
        let effect = match change.head().filter(|_| !self.is_atom(change)) {
            Some("=") => {
                let [target, value] = self.operands(change, "(= (FUNCTION OBJECTS) NUMBER)")?;
                let value = self.expression(value, Elapsed::Nothing);
                self.update(change, target, value)?
            }
            Some("forall" | "when") => Effect::Add(self.changed_atom(change)?),
            _ => self.effect(change, Elapsed::Nothing),
        };
        if !self.variables.is_empty() {
            self.variables.clear();
            self.expected("a literal without quantifiers", change);
        }
        self.model.events.push(TimedEvent { time, effect, span: node.span() });
        Some(())
    }

    /// Puts the timed events in order, and makes one of those that share an instant.
    fn merge_events(&mut self) {
        let mut events = std::mem::take(&mut self.model.events);
        events.sort_by(|left, right| left.time.cmp(&right.time));
        let merge = |group: &[TimedEvent]| TimedEvent {
            effect: Effect::And(group.iter().map(|event| event.effect.clone()).collect()),
            ..group[0].clone()
        };
        self.model.events = events.chunk_by(|left, right| left.time == right.time).map(merge).collect();
    }
}
