//! The ground task for other uses than solving: pictures and formulas.

use planward_classical::{Analysis, Encoding, dimacs};
use planward_ground::normal::Normal;
use planward_ground::{Grounding, MAX_GROUND_SIZE, ground};
use planward_model::Diagnostic;

use crate::{Budget, Error, Problem, Status, members};

impl Problem {
    fn refusal(&self, refusal: &Diagnostic) -> Error {
        Error { status: Status::Unsupported, diagnostics: vec![self.locate(refusal)] }
    }

    pub(crate) fn ground(&self, budget: &mut Budget) -> Result<Analysis, Error> {
        match ground(&Normal::new(&self.model, budget)?, MAX_GROUND_SIZE, budget)? {
            Grounding::Task(task) => Ok(Analysis::new(*task)),
            Grounding::Unsolvable => Err(Error { status: Status::Unsolvable, diagnostics: Vec::new() }),
            Grounding::TooLarge => Err(planward_base::Stop::Memory.into()),
            Grounding::Refused(refusal) => Err(self.refusal(&refusal)),
        }
    }

    pub(crate) fn plain<'a>(
        &self,
        analysis: &'a Analysis,
        who: &str,
        budget: &mut Budget,
    ) -> Result<&'a Analysis, Error> {
        members::plain(&self.model, analysis, who, budget)?.map_err(|refusal| self.refusal(&refusal))
    }

    /// The formula, in DIMACS form, that is satisfiable if there is a plan of at most `horizon` steps. A comment
    /// `c VARIABLE STEP (action ...)` names each action's variable; the true ones, in that order, are the plan.
    pub fn dimacs(&self, encoding: Encoding, horizon: usize, budget: &mut Budget) -> Result<String, Error> {
        let analysis = self.ground(budget)?;
        let task = &self.plain(&analysis, "the SAT encoding", budget)?.task;
        Ok(dimacs(
            task,
            encoding,
            horizon,
            |operator| self.model.write_step(&task.action(operator)).to_string(),
            budget,
        )?)
    }
}
