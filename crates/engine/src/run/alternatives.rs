//! Several plans that differ by more than their order (Katz, Sohrabi and Udrea, 2020).
//!
//! Each further plan is a plan for a model that counts how often it uses the steps of the earlier ones, and whose goal
//! is to differ from each in some count.

use planward_base::Stop;
use planward_model::{Atom, Condition, Diagnostic, Effect, Feature, GroundAction, GroundAtom, Model};
use planward_validate::Interpreter;

use super::Run;
use crate::{Budget, Mode, Options, Reason, Status};

/// The model whose plans are not any of `plans` in another order, nor, unless it `allows_more`, one with more steps.
fn forbidding(original: &Model, plans: &[Vec<GroundAction>], allows_more: bool) -> Model {
    let (mut model, mut known) = (original.clone(), plans.concat());
    known.sort_by_key(|step| (step.action, step.arguments.clone()));
    known.dedup();
    let count = |plan: &[GroundAction], step| plan.iter().filter(|other| *other == step).count();
    let has_other = model.add_atom(&[], true);
    // For each action, the predicates that say that a step has been taken more than 0, 1, ... times.
    let mut levels = Vec::new();
    for (place, action) in original.actions.iter().enumerate() {
        let (parameters, steps) =
            (&action.variables[..action.arity], known.iter().filter(|step| step.action.index() == place));
        let most = steps.clone().flat_map(|step| plans.iter().map(move |plan| count(plan, step))).max();
        let is_known = model.add_atom(parameters, false);
        model.init.extend(
            steps.map(|step| GroundAtom { predicate: is_known.predicate, arguments: step.arguments.clone() }),
        );
        let own: Vec<Atom> =
            (0..most.map_or(0, |most| most + 1)).map(|_| model.add_atom(parameters, true)).collect();
        let effect = &mut model.actions[place].effect;
        effect.conjoin(Effect::And(
            own.iter()
                .zip([&is_known].into_iter().chain(&own))
                .map(|(level, below)| level.added().when(below.holds()))
                .collect(),
        ));
        effect.conjoin(has_other.added().when(!is_known.holds()));
        levels.push(own);
    }
    let exceeds = |step: &GroundAction, count: usize| {
        Atom::from(&GroundAtom {
            predicate: levels[step.action][count].predicate,
            arguments: step.arguments.clone(),
        })
        .holds()
    };
    for plan in plans {
        let mut ways: Vec<_> = allows_more.then(|| has_other.holds()).into_iter().collect();
        for step in &known {
            ways.extend(count(plan, step).checked_sub(1).map(|fewer| !exceeds(step, fewer)));
            ways.extend(allows_more.then(|| exceeds(step, count(plan, step))));
        }
        model.goal.condition.conjoin(Condition::Or(ways));
    }
    [Feature::ConditionalEffects, Feature::DisjunctiveConditions]
        .into_iter()
        .for_each(|feature| model.features.note(feature, original.goal.span));
    model
}

impl Run<'_> {
    pub(super) fn solve_repeatedly(&mut self, wanted: usize, budget: &mut Budget) -> Result<Status, Stop> {
        let (model, options) = (&self.problem.model, Options { plans: None, ..self.options.clone() });
        let hierarchy = model.network.as_ref().map(|network| (Feature::Hierarchy, network.span));
        if let Some((feature, span)) = model.uncertainty().map(|found| found.1).or(hierarchy) {
            return Ok(self.refuse(&Diagnostic::unsupported("a search for several plans", feature, span)));
        }
        self.outcome = super::solve(self.problem, &options, budget, &mut |event| {
            if let crate::Event::Plan(_) = event {
                (self.on_event)(event)
            }
        });
        let Some(first) = self.outcome.solution.clone().filter(|_| self.outcome.status == Status::Solved)
        else {
            return Ok(self.outcome.status);
        };
        let (interpreter, mut found) = (Interpreter::new(model), vec![first]);
        // A plan with idle steps added is a poor alternative, but it may be among the cheapest.
        let (mut allows_more, mut status) = (options.mode == Mode::Optimal, Status::Solved);
        while found.len() < wanted {
            let ground = |steps: &[crate::Step]| {
                steps.iter().filter_map(|step| interpreter.names().step(step, None).ok()).collect()
            };
            let plans: Vec<_> = found.iter().map(|solution| ground(&solution.steps)).collect();
            let outcome = super::solve(
                &self.problem.with_model(forbidding(model, &plans, allows_more)),
                &options,
                budget,
                &mut |_| {},
            );
            self.count(outcome.work());
            match (outcome.status, outcome.solution) {
                // The validator has accepted it for a model that only asks for more.
                (Status::Solved, Some(solution)) => found.push(solution),
                (Status::Unsolvable | Status::Unknown(Reason::GaveUp), _) if !allows_more => {
                    allows_more = true
                }
                (other, _) => {
                    // Counting keeps apart the starts of equal steps, so with time nothing is proved.
                    let is_proof = other == Status::Unsolvable && model.temporal().is_none();
                    let message = match other {
                        _ if is_proof => format!(
                            "there are no more than {} that differ by more than their order",
                            crate::text::count(found.len(), "plan")
                        ),
                        _ => format!("only {} of the {wanted} plans were found", found.len()),
                    };
                    self.outcome.diagnostics.extend(outcome.diagnostics);
                    self.outcome.diagnostics.push(self.problem.locate(&Diagnostic::note(
                        if is_proof { "no-more-plans" } else { "fewer-plans" },
                        None,
                        message,
                    )));
                    if !is_proof
                        && (options.mode == Mode::Optimal
                            || !matches!(other, Status::Unknown(_) | Status::Unsolvable))
                    {
                        status = other;
                    }
                    break;
                }
            }
        }
        let optimum = found[0].optimal.then(|| found[0].cost.clone());
        found.iter_mut().for_each(|solution| solution.optimal = Some(&solution.cost) == optimum.as_ref());
        found.sort_by_cached_key(|solution| self.badness(solution));
        let best = found.remove(0);
        (self.on_event)(crate::Event::Plan(&best));
        (self.outcome.solution, self.outcome.alternatives) = (Some(best), found);
        Ok(status)
    }
}
