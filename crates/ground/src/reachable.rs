//! What can come about if no effect is ever undone. Whatever is not here cannot come about at all.

use planward_base::{Budget, Stop};
use planward_model::{GroundAtom, ObjectId};

use crate::datalog::{Reached, reach};
use crate::normal::Normal;

/// The reachable atoms and schema instances of a model.
pub struct Reachable {
    reached: Reached,
    arities: Vec<usize>,
}

impl Reachable {
    /// Finds them, unless there are more than `size`.
    pub fn new(normal: &Normal, size: usize, budget: &mut Budget) -> Result<Option<Self>, Stop> {
        let arities = normal.schemas.iter().map(|schema| schema.condition.variables.len()).collect();
        Ok(reach(normal, size, budget)?.map(|reached| Self { reached, arities }))
    }

    /// If the atom is reachable, its rank. Unless it is true at the start, it follows from atoms of lower ranks.
    pub fn rank(&self, atom: &GroundAtom) -> Option<u32> {
        self.reached.database[atom.predicate].find(atom.arguments.iter().copied())
    }

    /// Whether some atom of a predicate is reachable.
    pub fn has_any(&self, predicate: usize) -> bool {
        !self.reached.database[predicate].is_empty()
    }

    /// The objects for the parameters of each instance of the schema at this place in [`Normal::schemas`].
    pub fn instances(&self, schema: usize) -> impl ExactSizeIterator<Item = &[ObjectId]> {
        let (instances, arity) = (&self.reached.instances[schema], self.arities[schema]);
        (0..instances.count).map(move |index| &instances.objects[index * arity..][..arity])
    }
}
