//! Solves a PDDL task with probabilities.

use planward_base::Stop;
use planward_model::{Diagnostic, Objective, Policy, PolicyForm};
use planward_uncertain::mdp::{Answer, Question, Strategy, solve_task};
use planward_uncertain::{Branching, fond};
use planward_validate::{evaluate_policy, list_pomdp};

use super::Run;
use super::explicit::{RESERVE, afterwards, solve_explicit, status_of};
use crate::request::usage;
use crate::{Budget, Error, Method, Options, Outcome, PolicySolution, Status, Worth};

/// An action with more outcomes than this has its choices made one by one.
pub const MOST_OUTCOMES: usize = 64;
/// The ticks of the first try at a policy that surely reaches the goal.
const FIRST_TRY: u64 = 100_000_000;

impl Run<'_> {
    /// Takes over the policy and the status of another run.
    pub(super) fn take_over(&mut self, outcome: Outcome) -> Status {
        (self.outcome.policy, self.outcome.statistics) = (outcome.policy, outcome.statistics);
        self.outcome.diagnostics.extend(outcome.diagnostics);
        outcome.status
    }

    pub(super) fn solve_hidden(&mut self, budget: &mut Budget) -> Result<Status, Error> {
        let (problem, options) = (self.problem, self.options);
        let (objective, discount) = (
            options.objective.unwrap_or(problem.plain_objective()),
            problem.discount(options.discount, options.horizon)?,
        );
        problem.initial_states(budget)?;
        let actions = problem.possible_actions(budget)?;
        if actions.is_empty() {
            return Err(Error::new(Status::InputError, "no-action", "no action can ever be taken"));
        }
        let model = list_pomdp(&problem.model, &actions, objective, discount, budget)?;
        let status = self.take_over(solve_explicit(
            &model,
            &Options { objective: None, discount: Some(discount), ..options.clone() },
            budget,
        ));
        self.outcome.statistics.ground_actions = Some(actions.len());
        self.outcome.policy.iter_mut().for_each(|found| found.policy.objective = Some(objective));
        Ok(status)
    }

    /// Searches, with the validator as the judge of each policy. It may be stopped, and then still has an answer.
    pub(super) fn search_states(
        &mut self,
        branching: &Branching,
        objective: Objective,
        discount: f64,
        budget: &mut Budget,
    ) -> Result<Answer, Error> {
        let (model, mut flaw) = (&self.problem.model, None);
        let (strategy, name) = match self.options.method {
            Some(method @ Method::ValueIteration) => (Strategy::ValueIteration, method),
            Some(method @ (Method::PolicyIteration | Method::ModifiedPolicyIteration)) => {
                (Strategy::PolicyIteration, method)
            }
            Some(method @ Method::Lrtdp) => (Strategy::Lrtdp, method),
            _ => (Strategy::Ilao, Method::Ilao),
        };
        let question = Question {
            objective,
            discount,
            epsilon: self.options.epsilon(),
            strategy,
            seed: self.options.seed.unwrap_or(0),
        };
        let judge = |form: &PolicyForm, budget: &mut Budget| {
            Ok(evaluate_policy(model, form, objective, discount, budget)?
                .map_err(|found| flaw = Some(found))
                .ok())
        };
        let answer = budget.leaving(RESERVE, |budget| solve_task(branching, &question, budget, judge))?;
        self.outcome.statistics.expanded += answer.states as u64;
        self.outcome.statistics.found_by = name.name();
        flaw.map_or(Ok(answer), |flaw| Err(Error::internal(&flaw.diagnostic.message)))
    }

    /// Where only reaching the goal counts, a strong cyclic policy is optimal, and needs no list of states.
    fn answer(
        &mut self,
        branching: &Branching,
        objective: Objective,
        discount: f64,
        budget: &mut Budget,
    ) -> Result<Answer, Error> {
        let (model, is_free) = (
            &self.problem.model,
            discount == 1.0 && self.options.method.is_none() && branching.is_propositional(),
        );
        let Some(prize) = model.only_prize(objective).filter(|_| is_free && model.has_goal()) else {
            return self.search_states(branching, objective, discount, budget);
        };
        for ticks in (0..).map(|round| FIRST_TRY.saturating_mul(1 << (2 * round).min(36))) {
            let mut work = Default::default();
            let verdict = budget.leaving(2.0 * RESERVE, |budget| {
                budget.within(ticks, |budget| fond::solve(branching, &mut work, budget))
            });
            self.count(work);
            match verdict {
                Ok(Some(fond::Verdict::Policy(policy))) => {
                    let value = evaluate_policy(model, &policy, objective, discount, budget)?
                        .map_err(|flaw| Error::internal(&flaw.diagnostic.message))?;
                    self.outcome.statistics.found_by = "strong cyclic search";
                    let history = vec![[budget.elapsed().as_secs_f64(), value[0], prize]];
                    return Ok(Answer {
                        policy,
                        value: Some(value),
                        upper: prize,
                        is_unbounded: false,
                        stop: None,
                        history,
                        states: 0,
                    });
                }
                Ok(None) => {}
                _ => break,
            }
            let tried = budget.within(ticks / 2, |budget| {
                match self.search_states(branching, objective, discount, budget) {
                    Ok(Answer { stop: Some(Stop::Effort), .. }) => Err(Stop::Effort),
                    other => budget
                        .poll()
                        .or_else(|stop| if other.is_err() { Err(stop) } else { Ok(()) })
                        .map(|()| other),
                }
            });
            if let Some(answer) = tried? {
                return answer;
            }
        }
        self.search_states(branching, objective, discount, budget)
    }

    /// Cuts the policy of a stopped search to as many of its first rules as can be judged in the time left.
    fn salvage(&self, answer: &mut Answer, objective: Objective, discount: f64, budget: &mut Budget) {
        let PolicyForm::Table { atoms, fluents, rules } = answer.policy.clone() else { return };
        let most = if answer.stop == Some(Stop::Time) { usize::MAX } else { 1 << 14 };
        for count in (0..32)
            .map(|round| (1usize << (2 * round)) - 1)
            .take_while(|&count| count / 4 <= rules.len() && count <= most)
        {
            let part = PolicyForm::Table {
                atoms: atoms.clone(),
                fluents: fluents.clone(),
                rules: rules[..count.min(rules.len())].to_vec(),
            };
            let judge = |budget: &mut Budget| {
                budget.leaving(0.4, |budget| {
                    evaluate_policy(&self.problem.model, &part, objective, discount, budget)
                })
            };
            let Ok(Ok(value)) =
                afterwards(if count == 0 { Some(Stop::Effort) } else { answer.stop }, budget, judge)
            else {
                return;
            };
            (answer.policy, answer.value) = (part, Some(value));
        }
    }

    pub(super) fn solve_probabilistic(&mut self, budget: &mut Budget) -> Result<Status, Error> {
        let (problem, model, options) = (self.problem, &self.problem.model, self.options);
        let discount = problem.discount(options.discount, options.horizon)?;
        let branching = self.ground_choices(budget)?;
        // Where every step only costs, the best reward would come from doing nothing.
        let is_toll = discount == 1.0
            && model.has_goal()
            && model.prize(Objective::Reward) == 0.0
            && branching.has_only_costs();
        let mut objective = options.objective.unwrap_or(match problem.plain_objective() {
            Objective::Reward if is_toll => Objective::Cost,
            plain => plain,
        });
        if objective != Objective::Reward
            && !model.has_goal()
            && (objective == Objective::Probability || discount == 1.0)
        {
            return Err(usage("the problem has no goal, so it needs rewards, or costs and a discount"));
        }
        let mut answer = self.answer(&branching, objective, discount, budget)?;
        if answer.is_unbounded || answer.upper == f64::NEG_INFINITY {
            let (span, may_switch) = (
                model.metric.as_ref().map(|metric| metric.span),
                options.objective.is_none() && model.has_goal(),
            );
            let cause = if answer.is_unbounded {
                "rewards can be collected without end"
            } else {
                "no policy surely reaches the goal, so the expected cost is infinite"
            };
            let (help, switched) = (
                "give a discount below 1".to_owned(),
                format!("{cause}; the policy has the highest probability of reaching the goal instead"),
            );
            self.outcome.diagnostics.push(
                problem.locate(&match (may_switch, answer.is_unbounded) {
                    (true, true) => Diagnostic::warning("objective", span, switched).help(help),
                    (true, false) => Diagnostic::warning("objective", span, switched),
                    (false, true) => Diagnostic::error("unbounded", span, cause).help(help),
                    (false, false) => Diagnostic::note("objective", span, cause)
                        .help("`--objective probability` gives the safest policy".to_owned()),
                }),
            );
            if !may_switch {
                return Ok(if answer.is_unbounded { Status::InputError } else { Status::Unsolvable });
            }
            objective = Objective::Probability;
            answer = self.answer(&branching, objective, discount, budget)?;
        }
        if answer.value.is_none() {
            self.salvage(&mut answer, objective, discount, budget);
        }
        let Some(value) = answer.value else { return Ok(status_of(f64::INFINITY, options, answer.stop)) };
        let policy = Policy { objective: Some(objective), discount: Some(discount), ..answer.policy.into() };
        let is_probability = objective == Objective::Probability;
        let (value, upper) = if is_probability {
            (value.map(|bound| bound.clamp(0.0, 1.0)), answer.upper.min(1.0))
        } else {
            (value, answer.upper)
        };
        self.outcome.policy = Some(
            PolicySolution::new(policy, Worth::of_rewards(value, upper, objective == Objective::Cost))
                .with_history(answer.history),
        );
        Ok(if is_probability && upper == 0.0 && discount > 0.0 {
            Status::Unsolvable
        } else if let Some(stop) = answer.stop.filter(|_| is_probability && value[0] == 0.0) {
            Status::Unknown(stop.into())
        } else {
            status_of(upper - value[0], options, answer.stop)
        })
    }

    /// Grounds a task whose states are seen.
    pub(super) fn ground_choices<'a>(&mut self, budget: &mut Budget) -> Result<Branching<'a>, Stop>
    where
        Self: 'a,
    {
        let branching = Branching::new(&self.problem.model, MOST_OUTCOMES, false, budget)?;
        (self.outcome.statistics.ground_actions, self.outcome.statistics.preparation_seconds) =
            (Some(branching.action_count()), budget.elapsed().as_secs_f64());
        Ok(branching)
    }
}
