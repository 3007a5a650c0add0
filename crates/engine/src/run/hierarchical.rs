//! Solves a problem with a task network.

use planward_base::Stop;
use planward_ground::normal::Normal;
use planward_htn::{Hierarchy, Node, flatten, write};
use planward_model::{Diagnostic, Feature, Span, number};
use planward_search::{Cost, Portfolio};

use super::{Run, aim};
use crate::{Budget, Mode, Status, members};

impl Run<'_> {
    pub(super) fn solve_hierarchical(&mut self, span: Span, budget: &mut Budget) -> Result<Status, Stop> {
        let (model, options) = (&self.problem.model, self.options);
        if let Some(refusal) = self.named_method((Feature::Hierarchy, span)) {
            return Ok(self.refuse(&refusal));
        }
        let flat = flatten(model);
        let normal = Normal::new(&flat, budget)?;
        let (hierarchy, is_improving) =
            (Hierarchy::new(model, &normal, budget)?, options.mode != Mode::First);
        let scale = if is_improving { hierarchy.scale(budget)? } else { Some(Default::default()) };
        let Some(scale) = scale.filter(|scale| scale.exact) else {
            let message =
                "with a hierarchy, only a sum of fixed action costs that are not negative can be optimised";
            return Ok(self.refuse(&Diagnostic::error(
                Diagnostic::UNSUPPORTED,
                model.metric.as_ref().map(|metric| metric.span),
                message,
            )));
        };
        self.outcome.statistics.preparation_seconds = budget.elapsed().as_secs_f64();
        let start = model
            .metric
            .as_ref()
            .and_then(|metric| model.initial_value(&metric.expression, &[]))
            .unwrap_or_default();
        let start = if model.metric.as_ref().is_some_and(|metric| metric.maximize) { -start } else { start };
        let mut judge = |nodes: &[Node], _, budget: &mut Budget| {
            let (steps, decomposition) = write(model, nodes);
            let badness = self.publish_with(steps, Some(decomposition), budget)?;
            Ok(badness.map(|badness| {
                number::format(&((badness - &start) / &scale.unit)).parse().unwrap_or(Cost::MAX)
            }))
        };
        let members = hierarchy.members(options.seed.unwrap_or(0), is_improving);
        let conclusion =
            Portfolio { aim: aim(options), threads: members::threads(options), judge: &mut judge }
                .run(members, budget);
        self.count(conclusion.statistics);
        (self.outcome.statistics.found_by, self.outcome.statistics.ground_actions) =
            (conclusion.finder, hierarchy.ground_actions());
        let status =
            if is_improving { self.conclude(&conclusion, &scale) } else { self.status(conclusion.verdict) };
        if status == Status::Unsolvable {
            for obstacle in hierarchy.obstacles(budget).unwrap_or_default() {
                let note = Diagnostic {
                    related: obstacle.methods,
                    ..Diagnostic::note("no-decomposition", obstacle.span, obstacle.message)
                };
                self.outcome.diagnostics.push(self.problem.locate(&note));
            }
        }
        self.announce(status, budget);
        Ok(status)
    }
}
