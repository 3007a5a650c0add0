//! Solves a task with `oneof` effects whose states are seen (FOND).

use planward_model::{Diagnostic, Feature, Guarantee, Model, Objective, Policy, PolicyForm};
use planward_uncertain::Branching;
use planward_uncertain::fond::{self, Verdict};
use planward_uncertain::mdp::strong_table;

use super::Run;
use crate::{Budget, Error, Mode, PolicySolution, Status};

impl Run<'_> {
    /// Makes `form` the solution if it keeps the promise. If not, says why.
    fn offer(
        &mut self,
        form: PolicyForm,
        guarantee: Guarantee,
        budget: &mut Budget,
    ) -> Result<Result<Status, Error>, Error> {
        budget.phase("validating");
        let policy = Policy { guarantee: Some(guarantee), ..form.into() };
        let verdict =
            self.problem.judge(&policy, budget)?.map_err(|flaw| Error::internal(&flaw.diagnostic.message));
        Ok(verdict
            .map(|worth| self.outcome.policy = Some(PolicySolution::new(policy, worth)))
            .map(|()| Status::Solved))
    }

    /// The table that is best if all outcomes are equally likely, unless it never gets to the goal, or for the cost not surely.
    fn table(
        &mut self,
        branching: &Branching,
        objective: Objective,
        budget: &mut Budget,
    ) -> Result<Option<PolicyForm>, Error> {
        let answer = self.search_states(branching, objective, 1.0, budget)?;
        let is_hopeless = answer.upper == if objective == Objective::Cost { f64::NEG_INFINITY } else { 0.0 };
        answer.stop.map_or(Ok((!is_hopeless).then_some(answer.policy)), |stop| Err(stop.into()))
    }

    pub(super) fn solve_nondeterministic(&mut self, budget: &mut Budget) -> Result<Status, Error> {
        let (guarantee, span) = (
            self.options.guarantee.unwrap_or_default(),
            self.problem.model.uncertainty().map(|kind| kind.1.1),
        );
        let is_optimal = self.options.mode == Mode::Optimal
            && guarantee == Guarantee::Strong
            && self.problem.model.metric.is_none();
        if self.options.mode != Mode::First && !is_optimal {
            let message = "with non-deterministic effects, only the most steps of a strong policy can be optimised, and only without a metric";
            return Ok(self.refuse(
                &Diagnostic::error(Diagnostic::UNSUPPORTED, span, message)
                    .help("use `--optimal --guarantee strong`, or give probabilities".to_owned()),
            ));
        }
        if self.problem.model.metric.is_some() {
            // No promise depends on it, and with costs that are negative the cheapest policy may never end.
            let mut model = Model { metric: None, ..self.problem.model.clone() };
            model.features.remove(Feature::GeneralMetric);
            let outcome = super::solve(&self.problem.with_model(model), self.options, budget, &mut |_| {});
            return Ok(self.take_over(outcome));
        }
        let (branching, mut work) = (self.ground_choices(budget)?, Default::default());
        let verdict = if branching.is_propositional() {
            self.outcome.statistics.found_by = "strong cyclic search";
            let verdict = fond::solve(&branching, &mut work, budget);
            self.count(work);
            verdict?
        } else {
            self.table(&branching, Objective::Cost, budget)?
                .map_or(Verdict::Unsolvable(None), Verdict::Policy)
        };
        let (message, help) = match (verdict, guarantee) {
            (Verdict::Policy(form), Guarantee::Strong) => {
                if !is_optimal && let Ok(status) = self.offer(form, guarantee, budget)? {
                    return Ok(status);
                } else if let Some(table) = strong_table(&branching, budget)? {
                    let status = self.offer(table, guarantee, budget)?;
                    self.outcome.policy.iter_mut().for_each(|found| found.optimal = is_optimal);
                    return status;
                }
                (
                    "every policy that reaches the goal can come back to a state".to_owned(),
                    Some("a strong cyclic policy exists"),
                )
            }
            (Verdict::Policy(form), _) => return self.offer(form, Guarantee::StrongCyclic, budget)?,
            (Verdict::Unsolvable(_), Guarantee::BestEffort) => {
                match self.table(&branching, Objective::Probability, budget)? {
                    Some(table) => return self.offer(table, guarantee, budget)?,
                    None => ("no outcomes lead to the goal".to_owned(), None),
                }
            }
            (Verdict::Unsolvable(blame), _) => {
                let cause = blame.map(|(action, facts)| format!(": for one, {action} can lead to a state with {facts}, from which no outcomes lead to it"));
                (
                    format!(
                        "whatever the policy, some outcomes put the goal out of reach{}",
                        cause.unwrap_or_default()
                    ),
                    Some("`--guarantee best-effort` gives the policy with the best chance"),
                )
            }
        };
        self.outcome.diagnostics.push(
            self.problem.locate(&Diagnostic::note("dead-end", span, message).help(help.map(str::to_owned))),
        );
        Ok(Status::Unsolvable)
    }
}
