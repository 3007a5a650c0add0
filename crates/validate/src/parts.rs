//! Conditions and effects on their own, for callers that follow an execution as it happens.

use planward_base::{Budget, Stop};
use planward_model::{Access, Cell, Condition, Effect, Model, Number, ObjectId, Variable};

use crate::evaluate::Frame;
use crate::{Change, Interpreter, State};

static TRUE: Condition = Condition::And(Vec::new());

/// The variables of a formula, and the objects of the first of them.
type Binding<'a, 'b> = (&'a [Variable], &'b [ObjectId]);

impl Change {
    /// What the step reads and writes, each cell once. Reads are listed only by [`Interpreter::noting_reads`].
    pub fn accesses(&self) -> Vec<(Cell, Access)> {
        let reads = self.reads.iter().map(|read| (&read.0, Access::Read));
        let atoms = reads
            .chain(self.adds.iter().map(|atom| (atom, Access::Add)))
            .chain(self.deletes.iter().map(|atom| (atom, Access::Delete)));
        let reads = self.fluent_reads.iter().map(|fluent| (fluent, Access::Read));
        let fluents = reads
            .chain(self.shifts.keys().map(|fluent| (fluent, Access::Shift)))
            .chain(self.assignments.keys().map(|fluent| (fluent, Access::Exclusive)));
        let mut accesses = atoms
            .map(|(atom, access)| (Cell::Atom(atom.clone()), access))
            .chain(fluents.map(|(fluent, access)| (Cell::Fluent(fluent.clone()), access)))
            .collect();
        Access::merge(&mut accesses);
        accesses
    }
}

impl<'a> Interpreter<'a> {
    /// Like [`Self::new`], but each [`Change`] also knows what was read.
    pub fn noting_reads(model: &'a Model) -> Self {
        Self { notes_reads: true, ..Self::new(model) }
    }

    /// Its model.
    pub fn model(&self) -> &'a Model {
        self.model
    }

    /// If `condition` holds in `state`, a change that only reads what it does.
    pub fn reads(
        &self,
        state: &State,
        condition: &'a Condition,
        (variables, arguments): Binding,
        budget: &mut Budget,
    ) -> Result<Option<Change>, Stop> {
        let mut evaluation = crate::evaluate::Evaluation::new(self, state, budget);
        let holds = evaluation.holds(condition, &mut Frame::new(variables, arguments))?;
        Ok(holds.then(|| Change {
            reads: evaluation.reads,
            fluent_reads: evaluation.fluent_reads,
            ..Change::default()
        }))
    }

    /// What an effect without choices does in `state`, unless one of its updates has no result.
    pub fn effects(
        &self,
        state: &State,
        effect: &'a Effect,
        (variables, arguments): Binding<'a, '_>,
        duration: Option<Number>,
        budget: &mut Budget,
    ) -> Result<Option<Change>, Stop> {
        let mut frame = Frame { elapsed: duration, ..Frame::new(variables, arguments) };
        Ok(self.happen(state, &TRUE, [(effect, frame.clone())], &mut frame, budget)?.ok())
    }
}
