//! Solves a conformant or a contingent task.

use planward_base::Stop;
use planward_classical::Analysis;
use planward_model::{PlanNode, PolicyForm};
use planward_search::{Aim, Portfolio, Verdict};
use planward_uncertain::belief::{Knowledge, Sample};
use planward_validate::InitialStates;

use super::Run;
use crate::policy::sequence_graph;
use crate::{Budget, Error, Mode, Options, PolicySolution, Status, Step, members};

/// The ticks of the first turn of each method.
const FIRST_TURN: u64 = 10_000_000;

/// A plan, or none if it is proved that there is none.
type Finding = Option<Vec<PlanNode>>;

impl Run<'_> {
    /// Plans for the sample and extends it until a plan works for all. Gives nothing if sampling cannot settle it.
    fn plan_for_samples(
        &mut self,
        sample: &mut Sample,
        is_optimal: bool,
        budget: &mut Budget,
    ) -> Result<Option<Finding>, Stop> {
        let (model, threads) = (&self.problem.model, members::threads(self.options));
        let (aim, mode) =
            if is_optimal { (Aim::Within(1, 1), Mode::Optimal) } else { (Aim::First, Mode::First) };
        loop {
            let Some(task) = sample.task(budget)? else { return Ok(Some(None)) };
            let (analysis, mut best) = (Analysis::new(task), None::<(u64, Vec<_>)>);
            let mut judge = |plan: &[planward_search::Step], _, _: &mut Budget| {
                let cost = analysis.task.cost_of(plan);
                best = best.take().filter(|best| best.0 <= cost).or_else(|| Some((cost, plan.to_vec())));
                Ok(Some(cost))
            };
            let members = members::automatic(&analysis, &Options { mode, ..self.options.clone() }, threads);
            let conclusion = Portfolio { aim, threads, judge: &mut judge }.run(members, budget);
            self.count(conclusion.statistics);
            let plan = match (conclusion.verdict, best) {
                (Verdict::Reached, Some(best)) => best.1,
                (Verdict::Unsolvable, _) => return Ok(Some(None)),
                (Verdict::Stopped(stop), _) => return Err(stop),
                _ => return Ok(None),
            };
            let nodes = sequence_graph(
                &plan
                    .iter()
                    .map(|&operator| model.write_step(&analysis.task.action(operator)))
                    .collect::<Vec<_>>(),
            );
            match InitialStates::new(model, budget)?.validate(&nodes, budget)? {
                Ok(_) => return Ok(Some(Some(nodes))),
                Err(failure) if sample.add(&failure.atoms) => {}
                Err(_) => return Ok(None),
            }
        }
    }

    /// Without sensors, planning for samples takes turns with search over beliefs.
    fn find(
        &mut self,
        knowledge: &mut Knowledge,
        may_sample: bool,
        is_optimal: bool,
        budget: &mut Budget,
    ) -> Result<Finding, Stop> {
        let mut sample = may_sample.then(|| knowledge.sample(budget)).transpose()?;
        for round in 0.. {
            let ticks = FIRST_TURN.saturating_mul(1 << (2 * round).min(30));
            self.outcome.statistics.found_by = "planning for samples";
            match sample
                .as_mut()
                .map(|sample| {
                    budget.within(ticks, |budget| self.plan_for_samples(sample, is_optimal, budget))
                })
                .transpose()?
                .flatten()
            {
                Some(Some(finding)) => return Ok(finding),
                Some(None) => sample = None,
                None => {}
            }
            self.outcome.statistics.found_by = "search over beliefs";
            let search = |budget: &mut Budget| {
                if is_optimal { knowledge.cheapest_plan(budget) } else { knowledge.plan(budget) }
            };
            let finding = budget.within(if sample.is_some() { ticks / 2 } else { u64::MAX }, search);
            self.count(std::mem::take(&mut knowledge.statistics));
            if let Some(finding) = finding? {
                return Ok(finding);
            }
        }
        unreachable!("the rounds do not end")
    }

    pub(super) fn solve_with_beliefs(
        &mut self,
        is_conformant: bool,
        budget: &mut Budget,
    ) -> Result<Status, Error> {
        let (problem, mode) = (self.problem, self.options.mode);
        problem.initial_states(budget)?;
        let mut knowledge = Knowledge::new(&problem.model, budget)?;
        (self.outcome.statistics.ground_actions, self.outcome.statistics.preparation_seconds) =
            (Some(knowledge.action_count()), budget.elapsed().as_secs_f64());
        if mode != Mode::First && !knowledge.has_exact_costs() {
            return Ok(self.refuse(&members::inexact_costs(&problem.model)));
        }
        for is_optimal in [false, true]
            .into_iter()
            .filter(|&is_optimal| mode != if is_optimal { Mode::First } else { Mode::Optimal })
        {
            let nodes = match self.find(&mut knowledge, is_conformant, is_optimal, budget) {
                Ok(Some(nodes)) => nodes,
                Ok(None) => return Ok(Status::Unsolvable),
                Err(_) if self.outcome.policy.is_some() || self.outcome.solution.is_some() => break,
                Err(stop) => return Err(stop.into()),
            };
            budget.phase("validating");
            let steps = nodes
                .iter()
                .filter_map(
                    |node| if let PlanNode::Act { action, .. } = node { Step::parse(action) } else { None },
                )
                .collect();
            let policy = PolicyForm::Graph { nodes }.into();
            let worth =
                problem.judge(&policy, budget)?.map_err(|flaw| Error::internal(&flaw.diagnostic.message))?;
            if is_conformant {
                self.adopt(steps, None, worth.worst_case.unwrap_or_default(), Vec::new());
                self.outcome.solution.iter_mut().for_each(|solution| solution.optimal = is_optimal);
            } else {
                self.outcome.policy =
                    Some(PolicySolution { optimal: is_optimal, ..PolicySolution::new(policy, worth) });
            }
        }
        Ok(Status::Solved)
    }
}
