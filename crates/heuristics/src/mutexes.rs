//! Which facts the task's variables and mutex groups say cannot hold together.

use planward_base::Jagged;
use planward_ground::{FactId, Task};

/// A lookup of the mutexes that grounding proved.
pub struct Mutexes<'a> {
    task: &'a Task,
    groups_of: Jagged<u32>,
}

impl<'a> Mutexes<'a> {
    /// The mutexes of `task`.
    pub fn new(task: &'a Task) -> Self {
        Self { task, groups_of: task.mutex_groups.transpose(task.fact_count(), |group| group as u32) }
    }

    /// The facts that cannot hold with `fact`, perhaps with repeats.
    pub fn of(&self, fact: FactId) -> impl Iterator<Item = FactId> {
        let grouped =
            self.groups_of[fact].iter().flat_map(|&group| &self.task.mutex_groups[group as usize]).copied();
        self.task.facts(self.task.variable_of[fact]).chain(grouped).filter(move |&other| other != fact)
    }

    /// Whether the two facts cannot hold together.
    #[inline]
    pub fn exclude(&self, left: FactId, right: FactId) -> bool {
        left != right
            && (self.task.variable_of[left] == self.task.variable_of[right]
                || self.groups_of[left].iter().any(|group| self.groups_of[right].contains(group)))
    }
}
