//! Compound tasks, their methods, and decompositions (HDDL: Höller and others, 2020).

use std::fmt;

use planward_base::id;

use crate::{ActionId, Condition, Model, Span, Term, Variable, WrittenStep};

id! {
    /// A position in [`Model::tasks`].
    TaskId
}

/// Something to do, for which there are methods.
#[derive(Clone, Debug)]
pub struct CompoundTask {
    /// The name.
    pub name: String,
    /// The parameters.
    pub parameters: Vec<Variable>,
    /// The declaration.
    pub span: Span,
}

/// An action or a compound task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TaskName {
    /// An action.
    Primitive(ActionId),
    /// A compound task.
    Compound(TaskId),
}

/// A task applied to terms.
#[derive(Clone, Debug)]
pub struct Subtask {
    /// The task.
    pub name: TaskName,
    /// One term for each of its parameters.
    pub terms: Vec<Term>,
}

/// One way to do a compound task, or the problem's own network of tasks.
#[derive(Clone, Debug, Default)]
pub struct Method {
    /// The name.
    pub name: String,
    /// The parameters, then every quantified variable.
    pub variables: Vec<Variable>,
    /// The number of parameters.
    pub arity: usize,
    /// What it does, unless it is the problem's network.
    pub task: Option<Subtask>,
    /// With the constraints on its variables. It must hold at some time after all that is ordered before the task,
    /// and before the subtasks.
    pub precondition: Condition,
    /// The subtasks, in an order that the orderings allow.
    pub subtasks: Vec<Subtask>,
    /// The places of an earlier and a later subtask, sorted.
    pub orderings: Vec<(usize, usize)>,
    /// The name in the declaration.
    pub span: Span,
}

impl Method {
    /// Whether the orderings allow only one order.
    pub fn is_totally_ordered(&self) -> bool {
        (1..self.subtasks.len()).all(|later| self.orderings.binary_search(&(later - 1, later)).is_ok())
    }
}

impl Model {
    /// The name and the parameters of a task.
    pub fn signature(&self, task: TaskName) -> (&str, &[Variable]) {
        match task {
            TaskName::Primitive(action) => {
                let action = &self.actions[action];
                (&action.name, &action.variables[..action.arity])
            }
            TaskName::Compound(task) => (&self.tasks[task].name, &self.tasks[task].parameters),
        }
    }

    /// The methods, and then the problem's network.
    pub fn all_methods(&self) -> impl Iterator<Item = &Method> + Clone {
        self.methods.iter().chain(&self.network)
    }
}

/// A compound task in a [`Decomposition`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refinement {
    /// The task with its objects.
    pub task: WrittenStep,
    /// The name of its method.
    pub method: String,
    /// The numbers of its subtasks.
    pub subtasks: Vec<usize>,
}

/// How the steps of a plan come from the problem's tasks. The steps are numbered from zero, and the refinements
/// follow them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decomposition {
    /// The numbers of the problem's tasks.
    pub roots: Vec<usize>,
    /// The compound tasks.
    pub refinements: Vec<Refinement>,
}

impl Decomposition {
    /// Writes the format of the International Planning Competition.
    pub fn write(&self, steps: &[WrittenStep], out: &mut impl fmt::Write) -> fmt::Result {
        fn words(out: &mut impl fmt::Write, words: &[impl fmt::Display]) -> fmt::Result {
            words.iter().try_for_each(|word| write!(out, " {word}"))
        }
        out.write_str("==>")?;
        for (number, step) in steps.iter().enumerate() {
            write!(out, "\n{number} {}", step.name)?;
            words(out, &step.arguments)?;
        }
        out.write_str("\nroot")?;
        words(out, &self.roots)?;
        for (Refinement { task, method, subtasks }, number) in self.refinements.iter().zip(steps.len()..) {
            write!(out, "\n{number} {}", task.name)?;
            words(out, &task.arguments)?;
            write!(out, " -> {method}")?;
            words(out, subtasks)?;
        }
        out.write_str("\n<==\n")
    }

    /// Each number with its depth and its parent, parents first. It must be a tree over this many `steps`.
    pub fn preorder(&self, steps: usize) -> impl Iterator<Item = (usize, usize, Option<usize>)> {
        let mut open: Vec<_> = self.roots.iter().rev().map(|&root| (root, 0, None)).collect();
        std::iter::from_fn(move || {
            let (node, depth, parent) = open.pop()?;
            let children = node.checked_sub(steps).map_or(&[][..], |place| &self.refinements[place].subtasks);
            open.extend(children.iter().rev().map(|&child| (child, depth + 1, Some(node))));
            Some((node, depth, parent))
        })
    }
}
