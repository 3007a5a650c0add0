//! Solves a problem with numbers.
//!
//! A metric that is a sum of action costs is searched like a classical one. For any other, each plan becomes a
//! ceiling for the next search, until one proves that no plan gets under it.

use planward_base::Stop;
use planward_classical::Analysis;
use planward_ground::draft;
use planward_ground::normal::Normal;
use planward_search::{Aim, Verdict};

use super::Run;
use crate::{Budget, Mode, Options, Status, members};

impl Run<'_> {
    pub(super) fn solve_numeric(&mut self, normal: &Normal, budget: &mut Budget) -> Result<Status, Stop> {
        let Some(draft) = draft(normal, budget)? else { return Ok(Status::Unsolvable) };
        if draft.has_additive_metric() {
            return draft
                .task(None, budget)?
                .map_or(Ok(Status::Unsolvable), |task| self.search(Analysis::new(task), budget));
        }
        let options =
            Options { mode: Mode::First, method: self.options.implied_method(), ..self.options.clone() };
        loop {
            let ceiling = self.outcome.solution.as_ref().map(|best| self.badness(best));
            let verdict = match draft.task(ceiling.as_ref(), budget)?.map(Analysis::new) {
                None => Verdict::Unsolvable,
                Some(analysis) => {
                    let members = match members::members(&self.problem.model, &analysis, &options, budget)? {
                        Ok(members) => members,
                        Err(refusal) => return Ok(self.refuse(&refusal)),
                    };
                    self.run_portfolio(&analysis.task, members, Aim::First, budget).verdict
                }
            };
            match (verdict, &mut self.outcome.solution) {
                (Verdict::Reached, _) if self.options.mode != Mode::First => {}
                (Verdict::Unsolvable, Some(best)) => {
                    best.optimal = true;
                    return Ok(Status::Solved);
                }
                _ => return Ok(self.status(verdict)),
            }
        }
    }
}
