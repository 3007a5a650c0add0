//! Problems that are made from another one, to be solved on the way to an answer about it.

use planward_base::Stop;
use planward_model::Model;

use super::Problem;
use crate::{Budget, Options, Outcome, Reason, Status};

impl Problem {
    #[doc(hidden)]
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Another model, whose spans point into the texts of this one.
    #[doc(hidden)]
    pub fn with_model(&self, model: Model) -> Self {
        Self {
            model,
            explicit: None,
            is_doubted: false,
            domain: self.domain.clone(),
            sources: self.sources.clone(),
            files: self.files,
            warnings: Vec::new(),
        }
    }

    /// The same for a model that probably has no plan.
    pub(crate) fn with_doubted(&self, model: Model) -> Self {
        Self { is_doubted: true, ..self.with_model(model) }
    }

    /// Solves it with at most so many ticks. Only a limit of the `budget` itself is an error.
    pub(crate) fn solve_briefly(
        &self,
        options: &Options,
        ticks: u64,
        budget: &mut Budget,
    ) -> Result<Outcome, Stop> {
        let outcome =
            budget.within(ticks, |budget| Ok(crate::run::solve(self, options, budget, &mut |_| {})))?;
        if outcome
            .as_ref()
            .is_none_or(|outcome| outcome.solution.is_none() && outcome.status != Status::Unsolvable)
        {
            budget.poll()?;
        }
        Ok(outcome.unwrap_or_else(|| Outcome::new(Status::Unknown(Reason::TimeLimit))))
    }
}
