//! One search on the agent's behalf.

use planward_engine::{Budget, Error, Options, Outcome, Reason, Status};
use planward_model::{Condition, GroundAction, GroundAtom, Model, ObjectId};
use planward_validate::{Interpreter, State};
use rustc_hash::FxHashSet;

use super::Agent;
use crate::knowledge::Aim;
use crate::{Table, from_json};

pub const NO_PLAN: &str = "no plan exists";

/// What a plan may not use.
#[derive(Clone, Default)]
pub struct Restriction {
    pub banned: FxHashSet<GroundAction>,
    /// No step may name one of these.
    pub resting: Vec<ObjectId>,
}

impl Restriction {
    fn allows(&self, step: &GroundAction) -> bool {
        !self.banned.contains(step) && !step.arguments.iter().any(|object| self.resting.contains(object))
    }

    /// Writes the restriction into the preconditions.
    pub fn impose(&self, model: &mut Model) {
        for place in 0..model.actions.len() {
            let parameters = model.actions[place].variables[..model.actions[place].arity].to_vec();
            let banned: Vec<_> = self.banned.iter().filter(|step| step.action.index() == place).collect();
            if !banned.is_empty() {
                let atom = model.add_atom(&parameters, false);
                model.init.extend(
                    banned.iter().map(|step| GroundAtom {
                        predicate: atom.predicate,
                        arguments: step.arguments.clone(),
                    }),
                );
                model.actions[place].precondition.conjoin(!atom.holds());
            }
            for (variable, parameter) in planward_model::VariableId::all(parameters.len()).zip(&parameters) {
                for &object in
                    self.resting.iter().filter(|&&object| model.types[parameter.kind].contains(object))
                {
                    model.actions[place].precondition.conjoin(!Condition::Equal(
                        planward_model::Term::Variable(variable),
                        planward_model::Term::Object(object),
                    ));
                }
            }
        }
    }
}

/// The outcome of a search that has found a solution, or else why it has not.
pub type Found = Result<Outcome, String>;

impl Agent {
    /// The actions that have been given up.
    pub(super) fn restriction(&self, interpreter: &Interpreter) -> Result<Restriction, Error> {
        let mut restriction = Restriction::default();
        for (action, count) in self
            .knowledge
            .rows(Table::Agent)
            .iter()
            .filter_map(|(key, count)| Some((key.strip_prefix("failures ")?, count)))
        {
            if from_json::<u32>(count)? >= self.settings.attempts {
                restriction.banned.extend(interpreter.names().action(action));
            }
        }
        Ok(restriction)
    }

    /// The model for reaching from `state` those of the `goals` that are conditions, all at once. Some may have
    /// been dropped since a policy was made for them.
    pub(super) fn model_for(&self, state: &State, goals: &[String]) -> Result<Model, Error> {
        let wishes = goals
            .iter()
            .filter_map(|name| self.knowledge.wishes.get(name))
            .filter(|wish| matches!(wish.aim, Aim::Condition(_)));
        let (texts, mut model): (Vec<_>, _) =
            (wishes.map(|wish| &*wish.row.goal.condition).collect(), self.knowledge.model_at(state));
        if !texts.is_empty() {
            let (goal, _, features) =
                self.knowledge.formula("goal", &format!("(and {}\n)", texts.join("\n")), false)?;
            // Messages about this model can only point into the problem's own texts.
            let span = model.actions.first().map_or(model.goal.span, |action| action.span);
            features.iter().for_each(|(feature, _)| model.features.note(feature, span));
            model.goal = planward_model::Goal { span, ..goal };
        }
        Ok(model)
    }

    /// Solves `model` within the planning time. Only a limit of the whole call, or a wrong setting, is an error.
    pub(super) fn search(
        &mut self,
        mut model: Model,
        restriction: &Restriction,
        budget: &mut Budget,
    ) -> Result<Found, Error> {
        let (options, time): (&Options, _) = (&self.settings.options, self.settings.planning_time);
        let problem = self.knowledge.problem.with_model(model);
        let reused = budget.at_most(time, |budget| {
            problem.solve_reusing(&mut self.cache, &|step| restriction.allows(step), options, budget)
        });
        let outcome = match reused {
            // With all agents at work, "no plan" must be a proof about the model itself.
            Some(outcome) if outcome.status != Status::Unsolvable || !restriction.resting.is_empty() => {
                outcome
            }
            _ => {
                model = problem.model().clone();
                restriction.impose(&mut model);
                budget.at_most(time, |budget| {
                    problem.with_model(model).solve_within(options, budget, &mut |_| {})
                })
            }
        };
        Ok(Err(match outcome.status {
            _ if outcome.solution.is_some()
                || outcome.policy.is_some() && outcome.status != Status::Unsolvable =>
            {
                return Ok(Ok(outcome));
            }
            Status::Unsolvable if restriction.banned.is_empty() => NO_PLAN.to_owned(),
            Status::Unsolvable => "no plan exists without the actions that were given up".to_owned(),
            Status::Unknown(reason) if reason != Reason::InternalError => {
                budget.poll().map(|()| format!("no plan was found ({})", reason.name()))?
            }
            _ => return Err(outcome.into_solution().expect_err("it has no plan")),
        }))
    }
}
