//! Solves a classical problem: grounds it if that is affordable, and searches it lifted in between.

use planward_base::Stop;
use planward_classical::{Analysis, Lifted};
use planward_ground::normal::Normal;
use planward_ground::{Grounding, MAX_GROUND_SIZE, ground};
use planward_search::Verdict;

use super::Run;
use crate::{Budget, Method, Mode, Reason, Status};

/// The limits of one try at grounding. After a failed one, lifted search gets half as many ticks.
struct Attempt {
    size: usize,
    ticks: u64,
}

const ATTEMPTS: [Attempt; 3] = [
    Attempt { size: 600_000, ticks: 200_000_000 },
    Attempt { size: 5_000_000, ticks: 1_500_000_000 },
    Attempt { size: MAX_GROUND_SIZE, ticks: u64::MAX },
];

/// About what a ground action takes, in the task and in the heuristics.
const BYTES_PER_INSTANCE: u64 = 400;

impl Run<'_> {
    pub(super) fn solve_classical(&mut self, normal: &Normal, budget: &mut Budget) -> Result<Status, Stop> {
        let may_lift = self.options.implied_method().is_none() && self.options.mode != Mode::Optimal;
        let attempts = match self.options.method {
            Some(Method::Lifted) => &[][..],
            _ if may_lift => &ATTEMPTS[..],
            _ => &ATTEMPTS[ATTEMPTS.len() - 1..],
        };
        let mut lifted = None;
        for attempt in attempts {
            // Only a large attempt is worth asking the system about memory.
            let room = if attempt.size > ATTEMPTS[0].size && may_lift {
                budget.free_memory() / BYTES_PER_INSTANCE
            } else {
                u64::MAX
            };
            match budget
                .within(attempt.ticks, |budget| ground(normal, attempt.size.min(room as usize), budget))
            {
                Ok(Some(Grounding::Task(task))) => {
                    self.count(lifted.take().map(|lifted: Lifted| lifted.statistics()).unwrap_or_default());
                    return self.search(Analysis::new(*task), budget);
                }
                Ok(Some(Grounding::Unsolvable)) => return Ok(Status::Unsolvable),
                Ok(Some(Grounding::NegativeCost)) => return self.solve_numeric(normal, budget),
                Ok(Some(Grounding::TooLarge) | None) | Err(Stop::Memory) if may_lift => {}
                Ok(_) => return Err(Stop::Memory),
                Err(stop) => return Err(stop),
            }
            if self.outcome.solution.is_none() {
                match self.search_lifted(normal, &mut lifted, attempt.ticks / 2, budget)? {
                    Some(Status::Solved) if self.options.mode == Mode::Anytime => {}
                    Some(Status::Unknown(Reason::GaveUp)) | None => {}
                    Some(status) => return Ok(status),
                }
            }
        }
        if self.outcome.solution.is_some() {
            return Ok(Status::Solved);
        }
        Ok(self
            .search_lifted(normal, &mut lifted, u64::MAX, budget)?
            .unwrap_or(Status::Unknown(Reason::GaveUp)))
    }

    /// Goes on with the lifted search for `ticks`, and returns its status if it ends.
    fn search_lifted<'a>(
        &mut self,
        normal: &'a Normal,
        lifted: &mut Option<Lifted<'a>>,
        ticks: u64,
        budget: &mut Budget,
    ) -> Result<Option<Status>, Stop> {
        let mut search = lifted.take().map_or_else(|| Lifted::new(normal, budget), Ok)?;
        let result = search.run(ticks, budget);
        if matches!(result, Ok(Err(None))) {
            *lifted = Some(search);
            return Ok(None);
        }
        self.count(search.statistics());
        Ok(Some(match result? {
            Ok(plan) => {
                self.outcome.statistics.found_by = "lifted search";
                let steps = plan.iter().map(|step| self.problem.model.write_step(step)).collect();
                self.publish(steps, budget)?.map_or(self.outcome.status, |_| Status::Solved)
            }
            Err(Some(Verdict::Unsolvable)) => Status::Unsolvable,
            Err(_) => Status::Unknown(Reason::GaveUp),
        }))
    }
}
