//! A decomposition as the searches give it, and its written form.

use planward_model::{Arguments, Decomposition, Model, Refinement, TaskName, WrittenStep};

/// A node of a decomposition. The first of a list is the problem's network.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub(crate) task: Option<(TaskName, Arguments)>,
    /// For an action its place in the plan, and otherwise the place of its method.
    pub(crate) choice: u32,
    pub(crate) children: Vec<u32>,
}

impl Node {
    fn is_action(&self) -> bool {
        matches!(self.task, Some((TaskName::Primitive(_), _)))
    }
}

/// Gives the actions their places, for a plan that follows the order of the children.
pub(crate) fn number_actions(nodes: &mut [Node]) {
    let (mut open, mut count) = (vec![0], 0);
    while let Some(node) = open.pop() {
        let node = &mut nodes[node as usize];
        open.extend(node.children.iter().rev());
        if node.is_action() {
            (node.choice, count) = (count, count + 1);
        }
    }
}

/// The steps and their decomposition. Names keep their spelling, which the competition's verifier asks for.
pub fn write(model: &Model, nodes: &[Node]) -> (Vec<WrittenStep>, Decomposition) {
    let spell = |node: &Node| {
        let (name, arguments) = node.task.as_ref()?;
        let arguments = arguments.iter().map(|&object| model.objects[object].name.clone()).collect();
        Some(WrittenStep { name: model.signature(*name).0.to_owned(), arguments, timing: None, span: None })
    };
    let mut actions: Vec<_> = nodes.iter().filter(|node| node.is_action()).collect();
    actions.sort_unstable_by_key(|node| node.choice);
    let mut compound = actions.len()..;
    let number = |node: &Node| {
        if node.is_action() || node.task.is_none() { Some(node.choice as usize) } else { compound.next() }
    };
    let numbers: Vec<_> = nodes.iter().filter_map(number).collect();
    let subtasks = |node: &Node| node.children.iter().map(|&child| numbers[child as usize]).collect();
    let refinement = |node: &Node| {
        Some(Refinement {
            task: spell(node)?,
            method: model.methods[node.choice as usize].name.clone(),
            subtasks: subtasks(node),
        })
    };
    let refinements = nodes.iter().filter(|node| !node.is_action()).filter_map(refinement).collect();
    (
        actions.into_iter().filter_map(spell).collect(),
        Decomposition { roots: subtasks(&nodes[0]), refinements },
    )
}
