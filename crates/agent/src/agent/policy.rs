//! Policies and branching plans, which give one step at a time.

use planward_engine::{Budget, Error, Execution, Percept, Policy, PolicyForm, Problem, Status, Validation};
use planward_model::{Cell, GroundAction, Uncertainty};
use planward_validate::{Interpreter, State};
use serde::{Deserialize, Serialize};

use super::{Agent, Report, Task};
use crate::{Event, KnowledgeBase, Table, Update, input_error, to_json};

self_cell::self_cell!(
    pub struct Pilot {
        owner: Problem,
        #[not_covariant]
        dependent: Execution,
    }
);

/// How far the stored policy has got.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    goals: Vec<String>,
    position: Option<(usize, Option<usize>)>,
    /// The atoms that the last step has seen to be true.
    seen: Vec<String>,
}

impl Agent {
    pub(super) fn is_hidden(&self) -> bool {
        !matches!(
            self.knowledge.world.uncertainty(),
            Some((Uncertainty::Nondeterministic | Uncertainty::Probabilistic, _))
        )
    }

    fn problem_now(&self, goals: &[String]) -> Result<planward_model::Model, Error> {
        let mut model = self.model_for(&self.knowledge.state, goals)?;
        if self.is_hidden() {
            self.knowledge.add_doubts(&mut model);
        }
        Ok(model)
    }

    fn fly(&mut self, policy: &Policy, progress: &Progress) -> Result<(), Error> {
        let problem = self.knowledge.problem.with_model(self.problem_now(&progress.goals)?);
        let mut pilot = Pilot::try_new(problem, |problem| problem.execute(policy))?;
        pilot.with_dependent_mut(|_, execution| {
            progress.position.into_iter().for_each(|position| execution.resume(position))
        });
        self.pilot = Some(pilot);
        self.knowledge.set("progress", progress);
        Ok(())
    }

    /// Whether the validator still accepts the rest of a policy without probabilities.
    fn holds_up(
        &self,
        policy: &Policy,
        progress: &Progress,
        restriction: &super::planning::Restriction,
        budget: &mut Budget,
    ) -> Result<bool, Error> {
        let (mut model, mut rest) = (self.problem_now(&progress.goals)?, policy.clone());
        restriction.impose(&mut model);
        let problem = self.knowledge.problem.with_model(model);
        if let (PolicyForm::Graph { nodes }, Some(position)) = (&mut rest.form, progress.position) {
            let mut execution = problem.execute(policy)?;
            execution.resume(position);
            execution.next_action(&Percept::Seen(progress.seen.clone()), budget)?;
            let Some(next) = execution.position().1 else { return Ok(false) };
            // The plan has no loop, so nothing from there on leads back to the first node.
            nodes[0] = nodes[next].clone();
        }
        Ok(matches!(
            problem.validate_within(&planward_engine::Source::new("policy", to_json(&rest)), budget),
            Ok(Validation::ValidPolicy(_))
        ))
    }

    pub(super) fn review_policy(
        &mut self,
        reason: String,
        retries: bool,
        budget: &mut Budget,
    ) -> Result<(), Error> {
        if self.first_pending() > 0 {
            (self.doubt, self.has_hope) = (Some(reason), retries);
            return Ok(());
        }
        let (world, wishes) = (self.world(), self.knowledge.by_urgency());
        let goals: Vec<_> = wishes
            .iter()
            .filter(|wish| retries || wish.row.goal.blocked.is_none())
            .map(|wish| wish.row.goal.name.clone())
            .collect();
        let (old, progress): (Option<Policy>, Progress) =
            (self.knowledge.get("policy")?, self.knowledge.get("progress")?);
        let restriction = self.restriction(&Interpreter::new(&world))?;
        if let Some(old) = old
            .as_ref()
            .filter(|_| !world.is_probabilistic() && progress.goals == goals && self.tasks.is_empty())
            && self.holds_up(old, &progress, &restriction, budget)?
        {
            return self.fly(old, &progress);
        }
        self.tasks.drain(..).for_each(|task| self.knowledge.remove(Table::Steps, &task.key));
        let mut solve = |own: &mut Self, goals: &[String]| {
            own.search(own.problem_now(goals)?, &restriction, budget)?
                .map_or_else(|reason| Ok(Err(reason)), |outcome| outcome.into_policy().map(Ok))
        };
        // With rewards and no goal, there is always something to do.
        let (goals, policy) = if goals.is_empty() && !world.has_goal() && world.is_probabilistic() {
            (goals, solve(self, &[])?.ok())
        } else {
            self.serve(&goals, solve)?
        };
        self.pilot = None;
        self.knowledge.set("policy", &policy);
        let Some(policy) = policy else { return Ok(()) };
        if old.as_ref() != Some(&policy) {
            let [before, after] =
                [old.as_ref(), Some(&policy)].map(|policy| policy.map(Policy::actions).unwrap_or_default());
            let (added, removed): (Vec<_>, _) =
                (after.difference(&before).cloned().collect(), before.difference(&after).cloned().collect());
            self.announce(
                Event::Planned { reason, kept: after.len() - added.len(), added, removed },
                &serde_json::json!({ "policy": policy }),
            );
        }
        self.fly(&policy, &Progress { goals, ..Progress::default() })
    }

    /// The place of the policy's next step, if it has one and none is running.
    pub(super) fn ready_by_policy(&mut self, budget: &mut Budget) -> Result<Vec<usize>, Error> {
        for is_fresh in [false, true] {
            let (is_hidden, mut progress): (_, Progress) =
                (self.is_hidden(), self.knowledge.get("progress")?);
            let Some(pilot) = self.pilot.as_mut().filter(|_| self.tasks.is_empty()) else { break };
            let percept = if is_hidden {
                Percept::Seen(std::mem::take(&mut progress.seen))
            } else {
                Percept::State(self.knowledge.state.clone().into())
            };
            let (action, position) = pilot.with_dependent_mut(|_, execution| {
                (execution.next_action(&percept, budget), execution.position())
            });
            // A percept that the policy does not know calls for a new policy, but a limit says nothing about it.
            let is_stop = |error: &Error| matches!(error.status, Status::Unknown(_));
            let action = action.or_else(|error| if is_stop(&error) { Err(error) } else { Ok(None) })?;
            if let Some(action) = action {
                self.tasks.push(Task { action, goals: progress.goals.clone(), ..Task::default() });
                self.knowledge
                    .set("progress", &Progress { position: is_hidden.then_some(position), ..progress });
            } else if is_fresh {
                self.pilot = None;
                progress.goals.iter().for_each(|goal| {
                    self.knowledge.block(goal, Some("the best policy stops here".to_owned()))
                });
            } else {
                self.knowledge.remove(Table::Agent, "progress");
                self.review_policy("the policy has no step for this state".to_owned(), false, budget)?;
            }
        }
        Ok(Vec::from_iter(self.tasks.first().filter(|task| task.attempt.is_none()).map(|_| 0)))
    }

    /// Applies the outcomes that agree with the report. What the action's sensors have seen is taken out of `observed`.
    pub(super) fn finish_uncertain(
        &mut self,
        interpreter: &Interpreter,
        step: &GroundAction,
        report: &Report,
        observed: &mut Vec<Update>,
        budget: &mut Budget,
    ) -> Result<Vec<Cell>, Error> {
        let (world, mut progress): (_, Progress) = (interpreter.model(), self.knowledge.get("progress")?);
        let sensed: Vec<_> = world.actions[step.action]
            .sensors
            .iter()
            .map(|sensor| Cell::Atom(sensor.atom.resolve(&step.arguments)))
            .collect();
        let (mut readings, mut facts) = (vec![None; sensed.len()], Vec::new());
        for update in std::mem::take(observed) {
            let assertion = KnowledgeBase::assertion_of(interpreter.names(), &update)?;
            match assertion.as_ref().filter(|assertion| sensed.contains(&assertion.0)) {
                Some((cell, value)) => sensed
                    .iter()
                    .zip(&mut readings)
                    .filter(|pair| pair.0 == cell)
                    .for_each(|pair| *pair.1 = Some(value.is_some())),
                None => (facts.extend(assertion), observed.push(update)).1,
            }
        }
        let name = |cell| world.show_cell(cell).to_ascii_lowercase();
        if let Some(place) = readings.iter().position(Option::is_none) {
            return Err(input_error(
                "report",
                format!("the report must say whether {} holds", name(&sensed[place])),
            ));
        }
        let agrees = |state: &State| {
            facts
                .iter()
                .filter(|(cell, value)| match cell {
                    Cell::Atom(atom) => state.atoms.contains(atom) == value.is_some(),
                    Cell::Fluent(fluent) => state.values.get(fluent) == value.as_ref(),
                })
                .count()
        };
        let goal = (self.is_hidden() && world.is_probabilistic())
            .then(|| self.model_for(&State::default(), &progress.goals))
            .transpose()?
            .filter(|model| model.has_goal())
            .map(|model| model.goal);
        let (mut states, mut most, judge) = (Vec::new(), 0, Interpreter::new(world));
        for (share, before) in self.knowledge.possible_states() {
            for (mut probability, change) in interpreter.outcomes(&before, step, budget)?.unwrap_or_default()
            {
                let mut state = before.clone();
                change.apply(world, &mut state);
                for ((_, chance), seen) in
                    interpreter.readings(step, &state, budget)?.into_iter().zip(&readings)
                {
                    probability *= if *seen == Some(true) { chance } else { 1.0 - chance };
                }
                let is_goal = goal
                    .as_ref()
                    .map(|goal| judge.reads(&state, &goal.condition, (&goal.variables, &[]), budget))
                    .transpose()?;
                if probability > 0.0 && is_goal.is_none_or(|reads| reads.is_some() == report.goal_reached) {
                    most = most.max(agrees(&state));
                    states.push((share * probability, state));
                }
            }
        }
        states.retain(|state| agrees(&state.1) == most);
        if states.is_empty() {
            // The model did not foresee this. What was seen is believed all the same.
            let told = sensed.iter().zip(&readings).map(|(cell, seen)| {
                if *seen == Some(true) { Update::Tell(name(cell)) } else { Update::Retract(name(cell)) }
            });
            observed.extend(told);
            self.doubt = Some("the model does not allow what was observed".to_owned());
            return Ok(Vec::new());
        } else if !self.is_hidden() {
            states = Vec::from_iter(states.into_iter().rev().max_by(|one, other| one.0.total_cmp(&other.0)));
        }
        progress.seen = sensed
            .iter()
            .zip(readings)
            .filter(|pair| pair.1 == Some(true))
            .map(|pair| name(pair.0))
            .collect();
        self.knowledge.set("progress", &progress);
        self.knowledge.believe(states).map(|()| Vec::new())
    }
}
