//! Tasks, methods and the problem's task network.

use std::collections::BTreeSet;

use planward_base::{Budget, Stop};
use planward_model::{
    ActionId, CompoundTask, Condition, Diagnostic, Feature, Method, Subtask, TaskId, TaskName, Term,
};
use rustc_hash::FxHashMap;

use super::atom::Callee;
use super::{Layout, Reader};
use crate::tree::{Node, Nodes};

const FIELDS: [&str; 10] = [
    ":parameters",
    ":task",
    ":precondition",
    ":constraints",
    ":ordering",
    ":order",
    ":subtasks",
    ":tasks",
    ":ordered-subtasks",
    ":ordered-tasks",
];

/// The parts of `()`, of `(and ...)`, or of a single item.
fn items(node: Node) -> Vec<Node> {
    if node.head() == Some("and") || node.is_list() && node.first().is_none() {
        node.tail().collect()
    } else {
        vec![node]
    }
}

impl<'a> Reader<'a> {
    pub(super) fn hierarchy(&mut self, layout: &Layout<'a>, budget: &mut Budget) -> Result<(), Stop> {
        for node in layout.sections(":task") {
            budget.tick(4 * node.spelling().len())?;
            self.declare_task(node);
        }
        let mut names = FxHashMap::default();
        for node in layout.sections(":method") {
            budget.tick(4 * node.spelling().len())?;
            let mut rest = node.tail();
            let first = rest.next().unwrap_or(node);
            let Some(name) = self.name(first, "a method") else { continue };
            if let Some(earlier) = names.insert(name, first.span()) {
                let error = Diagnostic::error(
                    "duplicate",
                    first.span(),
                    format!("there are two methods called {}", first.quote()),
                );
                self.report(error.related(earlier, "the first one"));
            }
            let method = self.method(first, rest, true);
            self.model.methods.extend(method);
        }
        Ok(())
    }

    pub(super) fn network(&mut self, section: Node<'a>) {
        let first = section.first().unwrap_or(section);
        self.note(Feature::Hierarchy, first);
        self.model.network = self.method(first, section.tail(), false);
    }

    fn declare_task(&mut self, node: Node<'a>) -> Option<()> {
        let mut rest = node.tail();
        let first = rest.next().unwrap_or(node);
        let name = self.name(first, "a task")?;
        let [list] = self.fields(rest, &[FIELDS[0]]);
        let parameters = self
            .parameters(list.into_iter().flat_map(Node::children))
            .into_iter()
            .map(|(_, variable)| variable)
            .collect();
        if let Some(earlier) = self.task_named(name, None) {
            let error = Diagnostic::error(
                "duplicate",
                first.span(),
                format!("{} already names a task or an action", first.quote()),
            );
            self.report(error.related(self.declaration(Callee::Task(earlier)).2, "declared here"));
        }
        self.tasks.insert(name, TaskId::new(self.model.tasks.len()));
        self.model.tasks.push(CompoundTask {
            name: first.spelling().to_owned(),
            parameters,
            span: first.span(),
        });
        Some(())
    }

    /// The task or the action with this name. Of several actions, the one with this `arity`.
    fn task_named(&self, name: &str, arity: Option<usize>) -> Option<TaskName> {
        let action = || {
            let fitting = arity.and_then(|arity| self.actions.get(&(name, arity)).copied());
            fitting.or_else(|| {
                self.model
                    .actions
                    .iter()
                    .position(|action| action.name.eq_ignore_ascii_case(name))
                    .map(ActionId::new)
            })
        };
        self.tasks
            .get(name)
            .map(|&task| TaskName::Compound(task))
            .or_else(|| action().map(TaskName::Primitive))
    }

    fn method(&mut self, name: Node<'a>, fields: Nodes<'a>, needs_task: bool) -> Option<Method> {
        let [parameters, task, precondition, constraints, ordering, order, lists @ ..] =
            self.fields(fields, &FIELDS);
        let arity = self.bind_parameters(parameters)?;
        let head = task.and_then(|task| self.subtask(task));
        match (task, &head) {
            (None, _) if needs_task => {
                self.report(Diagnostic::error("syntax", name.span(), "the method has no `:task`"))
            }
            (Some(task), _) if !needs_task => {
                self.report(Diagnostic::error("syntax", task.span(), "only a method has a `:task`"))
            }
            (Some(task), Some(Subtask { name: TaskName::Primitive(_), .. })) => {
                self.report(Diagnostic::error(
                    "syntax",
                    task.span(),
                    format!("{} is an action, so it has no methods", task.quote()),
                ));
            }
            _ => {}
        }
        let mut parts: Vec<_> = precondition.map(|node| self.condition(node)).into_iter().collect();
        parts.extend(constraints.into_iter().flat_map(items).filter_map(|node| self.constraint(node)));
        let (mut subtasks, mut labels, mut orderings) = (Vec::new(), FxHashMap::default(), Vec::new());
        for (list, is_ordered) in lists.into_iter().zip([false, false, true, true]) {
            for (place, item) in list.into_iter().flat_map(items).enumerate() {
                let labelled = item.head().zip(item.tail().next().filter(|inner| inner.is_list()));
                if labelled.is_some_and(|(label, _)| labels.insert(label, subtasks.len()).is_some()) {
                    self.report(Diagnostic::error("duplicate", item.span(), "two subtasks have this label"));
                }
                orderings.extend((is_ordered && place > 0).then(|| (subtasks.len() - 1, subtasks.len())));
                let call = if labelled.is_some() {
                    self.operands(item, "(LABEL (TASK ...))").map(|[call]| call)
                } else {
                    Some(item)
                };
                subtasks.push(call.and_then(|call| self.subtask(call)));
            }
        }
        orderings.extend(
            [ordering, order]
                .into_iter()
                .flatten()
                .flat_map(items)
                .filter_map(|node| self.ordering(node, &labels)),
        );
        self.scope.clear();
        let variables = std::mem::take(&mut self.variables);
        let Some(places) = sort(subtasks.len(), &orderings) else {
            self.report(Diagnostic::error(
                "ordering",
                ordering.or(order)?.span(),
                "these orderings form a cycle",
            ));
            return None;
        };
        let mut subtasks: Vec<_> = places.iter().zip(subtasks).collect();
        subtasks.sort_by_key(|pair| pair.0);
        let orderings: BTreeSet<_> =
            orderings.iter().map(|&(earlier, later)| (places[earlier], places[later])).collect();
        Some(Method {
            name: name.spelling().to_owned(),
            variables,
            arity,
            task: head,
            precondition: Condition::And(parts),
            subtasks: subtasks.into_iter().map(|pair| pair.1).collect::<Option<_>>()?,
            orderings: orderings.into_iter().collect(),
            span: name.span(),
        })
    }

    fn subtask(&mut self, node: Node<'a>) -> Option<Subtask> {
        let Some((first, word)) = node.first().zip(node.head()) else {
            self.expected("a task such as `(name ?x)`", node);
            return None;
        };
        let Some(name) = self.task_named(word, Some(node.tail().count())) else {
            let known = self
                .model
                .tasks
                .iter()
                .map(|task| &*task.name)
                .chain(self.model.actions.iter().map(|action| &*action.name));
            self.report(self.unknown("unknown-task", "task or action", first, known));
            return None;
        };
        Some(Subtask { name, terms: self.terms(node, Callee::Task(name))? })
    }

    /// Reads `(< A B)` or `(A < B)`.
    fn ordering(&mut self, node: Node<'a>, labels: &FxHashMap<&str, usize>) -> Option<(usize, usize)> {
        let (signs, names): (Vec<_>, Vec<_>) = node.children().partition(|part| part.word() == Some("<"));
        let ([_], &[earlier, later]) = (&signs[..], &names[..]) else {
            self.expected("an ordering such as `(< first second)`", node);
            return None;
        };
        let [earlier, later] = [earlier, later].map(|label| {
            let place = label.word().and_then(|word| labels.get(word)).copied();
            if place.is_none() {
                self.report(self.unknown(
                    "unknown-task",
                    "label of a subtask",
                    label,
                    labels.keys().copied(),
                ));
            }
            place
        });
        earlier.zip(later)
    }

    /// Reads a condition, or `(sortof ?x - type)`.
    fn constraint(&mut self, node: Node<'a>) -> Option<Condition> {
        match (node.head(), node.tail().next()) {
            (Some("not"), Some(inner)) if inner.head() == Some("sortof") => {
                Some(Condition::Not(Box::new(self.constraint(inner)?)))
            }
            (Some("sortof"), Some(subject)) => {
                let (term, outer) = (self.term(subject)?, self.scope.len());
                let member = self.bind(node.tail());
                self.scope.truncate(outer);
                let equal = Condition::Equal(Term::Variable(*member.first()?), term);
                Some(Condition::Exists(member, Box::new(equal)))
            }
            _ => Some(self.condition(node)),
        }
    }
}

/// The place of each item in the order that follows `orderings` and otherwise the text, unless they form a cycle.
fn sort(count: usize, orderings: &[(usize, usize)]) -> Option<Vec<usize>> {
    let (mut missing, mut places, mut placed) = (vec![0; count], vec![0; count], 0);
    orderings.iter().for_each(|&(_, later)| missing[later] += 1);
    let successors = planward_base::Jagged::group(count, orderings.iter().copied());
    let mut ready: BTreeSet<_> = (0..count).filter(|&item| missing[item] == 0).collect();
    while let Some(item) = ready.pop_first() {
        (places[item], placed) = (placed, placed + 1);
        for &later in &successors[item] {
            missing[later] -= 1;
            ready.extend((missing[later] == 0).then_some(later));
        }
    }
    (placed == count).then_some(places)
}
