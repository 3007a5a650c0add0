//! Strong stubborn sets, computed over facts (Röger et al., 2020).
//!
//! Take the achievers of one unmet goal. For each operator in the set add, if it applies, all that interfere with
//! it, and if not, the achievers of one fact that it lacks. Some cheapest plan starts with an operator of the set.

use planward_base::Jagged;
use planward_ground::{FactId, Forward, OperatorId, Task};
use planward_search::Word;

const ACHIEVERS: usize = 0;
const CONSUMERS: usize = 1;

pub struct StubbornSets {
    /// For each fact, the operators that achieve it and those that need it.
    operators: [Jagged<OperatorId>; 2],
    /// Marks hold the number of the call that set them.
    call: u32,
    fact_marks: Vec<[u32; 2]>,
    /// For each variable and role, the call in which all its facts but this one were queued.
    variable_marks: Vec<[(u32, FactId); 2]>,
    operator_marks: Vec<u32>,
    open: Vec<(FactId, usize)>,
}

impl StubbornSets {
    /// The task must be plain.
    pub fn new(task: &Task) -> Self {
        Self {
            operators: [&task.effects, &task.preconditions]
                .map(|facts| facts.transpose(task.fact_count(), OperatorId::new)),
            call: 0,
            fact_marks: vec![[0; 2]; task.fact_count()],
            variable_marks: vec![Default::default(); task.variable_count()],
            operator_marks: vec![0; task.operator_count()],
            open: Vec::new(),
        }
    }

    fn queue(&mut self, fact: FactId, role: usize) {
        if std::mem::replace(&mut self.fact_marks[fact][role], self.call) != self.call {
            self.open.push((fact, role));
        }
    }

    fn queue_siblings(&mut self, task: &Task, fact: FactId, role: usize) {
        let variable = task.variable_of[fact];
        match self.variable_marks[variable][role] {
            (call, spared) if call == self.call && spared != fact => self.queue(spared, role),
            (call, _) if call == self.call => {}
            _ => {
                self.variable_marks[variable][role] = (self.call, fact);
                task.facts(variable).filter(|&other| other != fact).for_each(|other| self.queue(other, role));
            }
        }
    }

    /// Keeps those of the `applicable` operators that are in the set for `state`. Returns the work done.
    pub fn prune(&mut self, space: &Forward, state: &[Word], applicable: &mut Vec<OperatorId>) -> usize {
        let task = space.task;
        let is_unmet = |fact: &FactId| !space.packing.holds(state, *fact);
        let Some(goal) = task.goal.iter().copied().find(is_unmet) else { return 0 };
        if self.call == u32::MAX {
            *self = Self::new(task);
        }
        self.call += 1;
        self.queue(goal, ACHIEVERS);
        let mut work = 0;
        while let Some((fact, role)) = self.open.pop() {
            for index in self.operators[role].range(fact) {
                let operator = self.operators[role].items()[index];
                work += 1;
                if std::mem::replace(&mut self.operator_marks[operator], self.call) == self.call {
                    continue;
                }
                let needs = &task.preconditions[operator];
                work += 2 * needs.len();
                // A fact that is already queued adds nothing.
                match needs
                    .iter()
                    .copied()
                    .filter(is_unmet)
                    .min_by_key(|&need| self.fact_marks[need][ACHIEVERS] != self.call)
                {
                    Some(lacking) => self.queue(lacking, ACHIEVERS),
                    None => {
                        needs
                            .iter()
                            .chain(&task.effects[operator])
                            .for_each(|&fact| self.queue_siblings(task, fact, ACHIEVERS));
                        task.effects[operator]
                            .iter()
                            .for_each(|&fact| self.queue_siblings(task, fact, CONSUMERS));
                    }
                }
            }
        }
        applicable.retain(|&operator| self.operator_marks[operator] == self.call);
        work
    }
}
