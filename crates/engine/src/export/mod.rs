//! The ground task for other uses than solving: pictures, formulas and files.

mod ground;

use planward_base::Stop;
use planward_classical::{Analysis, Encoding, dimacs};
use planward_ground::normal::Normal;
use planward_ground::{MAX_GROUND_SIZE, reachable_actions, sequential};
use planward_model::Diagnostic;

use crate::{Budget, Error, Problem, Status, Step, members};

impl Problem {
    #[doc(hidden)]
    pub fn refusal(&self, refusal: &Diagnostic) -> Error {
        Error { status: Status::Unsupported, diagnostics: vec![self.locate(refusal)] }
    }

    pub(crate) fn ground(&self, budget: &mut Budget) -> Result<Analysis, Error> {
        self.require_sequences("a state space")?;
        let analysis = self.analyse(&Normal::new(&self.model, budget)?, budget)?;
        analysis.ok_or(Error { status: Status::Unsolvable, diagnostics: Vec::new() })
    }

    pub(crate) fn analyse(&self, normal: &Normal, budget: &mut Budget) -> Result<Option<Analysis>, Stop> {
        Ok(sequential(normal, budget)?.map(|(task, _)| Analysis::new(task)))
    }

    /// Every instance of an action that could be applied if no effect were ever undone.
    pub fn ground_actions(&self, budget: &mut Budget) -> Result<Vec<Step>, Error> {
        Ok(self.possible_actions(budget)?.iter().map(|action| self.model.write_step(action)).collect())
    }

    #[doc(hidden)]
    pub fn possible_actions(&self, budget: &mut Budget) -> Result<Vec<planward_model::GroundAction>, Stop> {
        match self.model.uncertainty() {
            _ if self.explicit.is_some() => Ok(Vec::new()),
            Some(_) => Ok(planward_uncertain::Branching::new(&self.model, 1, false, budget)?.into_actions()),
            None => reachable_actions(&Normal::new(&self.model, budget)?, MAX_GROUND_SIZE, budget),
        }
    }

    /// Refuses, in the name of `who`, a model whose solutions are not just sequences.
    pub fn require_sequences(&self, who: &str) -> Result<(), Error> {
        self.model
            .beyond_sequences()
            .map_or(Ok(()), |(feature, span)| Err(self.refusal(&Diagnostic::unsupported(who, feature, span))))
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
