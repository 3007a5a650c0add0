//! Solves a problem with time.

use planward_base::Stop;
use planward_ground::draft;
use planward_ground::normal::Normal;
use planward_metric::{Scheduled, Temporal, rank, without_deferred_effects};
use planward_model::time::from_ticks;
use planward_model::{Diagnostic, Feature, Model, Span, Timing, number};
use planward_search::Portfolio;

use super::{Run, aim};
use crate::{Budget, Mode, Status, Step, members};

fn write(model: &Model, schedule: &[Scheduled]) -> Vec<Step> {
    let step = |step: &Scheduled| {
        let timing = Timing { start: from_ticks(step.start), duration: step.duration.map(from_ticks) };
        Step { timing: Some(Box::new(timing)), ..model.write_step(&step.action) }
    };
    schedule.iter().map(step).collect()
}

impl Run<'_> {
    /// `feature` is the model's first use of time.
    pub(super) fn solve_temporal(
        &mut self,
        (feature, span): (Feature, Span),
        budget: &mut Budget,
    ) -> Result<Status, Stop> {
        let (model, options) = (&self.problem.model, self.options);
        if let Some(refusal) = self.named_method((feature, span)) {
            return Ok(self.refuse(&refusal));
        }
        if options.mode == Mode::Optimal {
            let help = "use `--anytime`, which shortens the schedule without a proof".to_owned();
            return Ok(self.refuse(&Diagnostic::unsupported("an optimal search", feature, span).help(help)));
        }
        let plain = without_deferred_effects(model);
        let Some(draft) = draft(&Normal::new(&plain, budget)?, budget)? else {
            return Ok(Status::Unsolvable);
        };
        // Without its deferred effects a model may lose plans.
        if std::ptr::eq(model, &*plain) && draft.misses_deadline(model, budget)? {
            return Ok(Status::Unsolvable);
        }
        let (temporal, threads) = (Temporal::new(model, &plain, &draft), members::threads(options));
        let accepts = |schedule: &[Scheduled], budget: &mut Budget| {
            Ok(planward_validate::validate(model, &write(model, schedule), budget)?.is_ok())
        };
        let members = temporal.members(
            options.seed.unwrap_or(0),
            threads,
            self.problem.is_doubted,
            &accepts,
            budget,
        )?;
        self.outcome.statistics.ground_actions = Some(draft.action_count());
        self.outcome.statistics.preparation_seconds = budget.elapsed().as_secs_f64();
        let mut judge = |schedule: &[Scheduled], _, budget: &mut Budget| {
            Ok(self.publish(write(model, schedule), budget)?.map(|badness| rank(number::to_f64(&badness))))
        };
        let conclusion = Portfolio { aim: aim(options), threads, judge: &mut judge }.run(members, budget);
        self.count(conclusion.statistics);
        self.outcome.statistics.found_by = conclusion.finder;
        let status = self.status(conclusion.verdict);
        self.announce(status, budget);
        Ok(status)
    }
}
