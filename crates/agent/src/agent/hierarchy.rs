//! Steps remember the tasks that they are part of, so that a broken plan can go on from the middle of a task.

use planward_engine::Solution;
use planward_model::{Subtask, TaskName, Term};
use planward_validate::Names;
use rustc_hash::FxHashSet;

use super::Task;
use super::sequence::tasks_of;

/// A step remembers this many levels from the top. Recursion can go as deep as the plan is long.
const LEVELS: usize = 5;

/// The steps in order, cut into as many parts as the decomposition has roots, each as long as its root has steps.
pub fn steps_by_root(solution: &Solution) -> Vec<Vec<Task>> {
    let (mut tasks, mut path, mut counts): (Vec<_>, _, _) =
        (tasks_of(solution).collect(), Vec::new(), Vec::new());
    let Some(tree) = &solution.decomposition else { return Vec::new() };
    for (node, depth, _) in tree.preorder(tasks.len()) {
        path.truncate(depth);
        counts.extend((depth == 0).then_some(0));
        match node.checked_sub(tasks.len()) {
            Some(place) => {
                path.extend((depth < LEVELS).then(|| (node, tree.refinements[place].task.to_string())))
            }
            None => {
                tasks[node].within.clone_from(&path);
                counts.last_mut().into_iter().for_each(|count| *count += 1);
            }
        }
    }
    let mut tasks = tasks.into_iter();
    counts.into_iter().map(|count| tasks.by_ref().take(count).collect()).collect()
}

/// The tasks that the `rest` of a plan stands for. Those around its first step are opened down to `depth`.
pub fn agenda(names: &Names, rest: &[Task], depth: usize) -> Option<Vec<Subtask>> {
    let (open, mut seen, mut agenda) = (&rest.first()?.within[..depth], FxHashSet::default(), Vec::new());
    for task in rest {
        let (name, arguments) =
            match task.within.get(task.within.iter().zip(open).take_while(|(own, open)| own == open).count())
            {
                Some((node, _)) if !seen.insert(node) => continue,
                Some((_, compound)) => names.task(compound).ok()?,
                None => names
                    .action(&task.action)
                    .map(|step| (TaskName::Primitive(step.action), step.arguments))
                    .ok()?,
            };
        agenda.push(Subtask { name, terms: arguments.into_iter().map(Term::Object).collect() });
    }
    Some(agenda)
}
