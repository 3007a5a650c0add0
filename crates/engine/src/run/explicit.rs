//! Solves an MDP or a POMDP whose states are listed.

use planward_base::Stop;
use planward_model::{Explicit, Objective, Policy, PolicyForm};
use planward_uncertain::mdp::{Iteration, Strategy, backward_induction, solve_undiscounted};
use planward_uncertain::pomdp::PointBased;
use planward_validate::{certify, evaluate_choices, evaluate_controller, evaluate_stages};

use crate::request::usage;
use crate::{Budget, Error, Method, Options, Outcome, PolicySolution, Reason, Status, Worth, members};

/// The discount of a PDDL task with probabilities and sensors, unless the options give one.
pub const POMDP_DISCOUNT: f64 = 0.95;
/// The share of the time and memory that is kept for judging and writing a policy.
pub const RESERVE: f64 = 0.12;
/// In modified policy iteration, the most sweeps over one policy.
const EVALUATIONS: usize = 40;

/// The `stated` discount, or else the model's, if it is one that the model can have.
pub fn discount_of(model: &Explicit, stated: Option<f64>, horizon: Option<usize>) -> Result<f64, Error> {
    let discount = stated.or(model.discount).unwrap_or(1.0);
    if !(0.0..=1.0).contains(&discount) {
        Err(usage(format!("the discount must be between 0 and 1, but it is {discount}")))
    } else if model.observations.count > 0 && (discount == 1.0 || horizon.is_some()) {
        Err(Error::new(
            Status::Unsupported,
            planward_model::Diagnostic::UNSUPPORTED,
            "this version of planward cannot handle a POMDP with a horizon or without a discount; give a discount below 1",
        ))
    } else {
        Ok(discount)
    }
}

/// Judges what a stopped search has left. After an interrupt that needs an account of its own.
pub fn afterwards<T>(stop: Option<Stop>, budget: &mut Budget, work: impl FnOnce(&mut Budget) -> T) -> T {
    if matches!(stop, Some(Stop::Cancelled | Stop::Effort)) {
        work(&mut Budget::default())
    } else {
        work(budget)
    }
}

/// Solved if the bounds are close, and otherwise why they are not.
pub fn status_of(gap: f64, options: &Options, stop: Option<Stop>) -> Status {
    if gap <= options.epsilon() {
        Status::Solved
    } else {
        Status::Unknown(stop.map_or(Reason::GaveUp, Reason::from))
    }
}

/// What a method has found. Values are rewards.
#[derive(Default)]
struct Found {
    choices: Vec<Vec<u32>>,
    values: Vec<f64>,
    /// At the start: what the policy earns at least and at most, and what none exceeds.
    bounds: [f64; 3],
    /// The widest gap of any state.
    gap: f64,
    stop: Option<Stop>,
    history: Vec<[f64; 3]>,
    sweeps: usize,
}

fn discounted(model: &Explicit, discount: f64, options: &Options, budget: &mut Budget) -> Found {
    let evaluations = match options.method {
        Some(Method::ValueIteration) => 0,
        Some(Method::PolicyIteration) => usize::MAX,
        _ => EVALUATIONS,
    };
    let mut iteration = Iteration::new(model, discount);
    let mut attempt = || {
        let stop = budget
            .leaving(RESERVE, |budget| {
                iteration.run(
                    model,
                    discount,
                    options.epsilon(),
                    evaluations,
                    members::threads(options),
                    budget,
                )
            })
            .err();
        let choices = iteration.choices();
        (certify(model, &iteration.values, &choices, discount), choices, stop)
    };
    let ((mut values, [down, up]), choices, stop) = match attempt() {
        ((_, [down, up]), _, None) if up - down > options.epsilon() => attempt(),
        first => first,
    };
    let start = model.at_start(&values);
    values.iter_mut().for_each(|value| *value += down.midpoint(up));
    Found {
        choices: vec![choices],
        values,
        bounds: [start + down, start + up, start + up],
        gap: up - down,
        stop,
        history: iteration.history,
        sweeps: iteration.sweeps,
    }
}

fn undiscounted(model: &Explicit, options: &Options, budget: &mut Budget) -> Result<Found, Error> {
    let (strategy, mut found) = (
        if options.method == Some(Method::PolicyIteration) {
            Strategy::PolicyIteration
        } else {
            Strategy::ValueIteration
        },
        None,
    );
    let (mut history, mut rest) = (Vec::new(), budget.clone());
    let accept = |choices: Vec<u32>, upper: Vec<f64>, budget: &mut Budget| {
        let own = afterwards(budget.poll().err(), &mut rest, |budget| {
            evaluate_choices(model, &choices, 1.0, budget)
        })?;
        let gaps = upper.iter().zip(&own.values).map(|(upper, value)| {
            if upper == value {
                0.0
            } else if value.is_nan() {
                f64::INFINITY
            } else {
                upper - value + own.error
            }
        });
        let (gap, start, best) = (
            gaps.fold(0.0, f64::max),
            model.at_start(&own.values).max(f64::NEG_INFINITY),
            model.at_start(&upper),
        );
        history.push([budget.elapsed().as_secs_f64(), start - own.error, best]);
        found = Some(Found {
            choices: vec![choices],
            values: own.values,
            bounds: [start - own.error, start + own.error, best],
            gap,
            ..Found::default()
        });
        // Rounding can keep the gap from closing.
        Ok(gap <= options.epsilon() || history.len() > 10)
    };
    match (
        budget.leaving(RESERVE, |budget| {
            solve_undiscounted(model, options.epsilon(), strategy, budget, accept)
        }),
        found,
    ) {
        (Ok(false), _) => Err(Error::new(
            Status::InputError,
            "unbounded",
            "rewards can be collected without end; give a discount below 1, or a horizon",
        )),
        (result, Some(found)) => Ok(Found { stop: result.err(), history, ..found }),
        (result, None) => Err(result.err().unwrap_or(Stop::Effort).into()),
    }
}

fn staged(
    model: &Explicit,
    discount: f64,
    horizon: usize,
    options: &Options,
    budget: &mut Budget,
) -> Result<Found, Error> {
    let (choices, best) = backward_induction(model, discount, horizon, members::threads(options), budget)?;
    let values = evaluate_stages(model, choices.iter(), discount, budget)?.values;
    let (start, gap) = (
        model.at_start(&values),
        best.iter().zip(&values).map(|(best, value)| (best - value).abs()).fold(0.0, f64::max),
    );
    Ok(Found {
        choices,
        values,
        bounds: [start, start, start + gap],
        gap,
        sweeps: horizon,
        ..Found::default()
    })
}

fn solve(model: &Explicit, options: &Options, budget: &mut Budget) -> Result<Outcome, Error> {
    options.check().map_err(usage)?;
    let (discount, is_hidden) =
        (discount_of(model, options.discount, options.horizon)?, model.observations.count > 0);
    let objective = if model.is_cost { Objective::Cost } else { Objective::Reward };
    let is_known = |method| {
        !is_hidden
            && matches!(
                method,
                Method::ValueIteration | Method::PolicyIteration | Method::ModifiedPolicyIteration
            )
    };
    if let Some(method) = options.implied_method().filter(|&method| !is_known(method)) {
        let message = format!(
            "method `{}` cannot handle {}",
            method.name(),
            if is_hidden { "a POMDP" } else { "an explicit MDP" }
        );
        return Err(Error::new(Status::Unsupported, planward_model::Diagnostic::UNSUPPORTED, message));
    } else if options.objective.is_some_and(|asked| asked != objective) || options.guarantee.is_some() {
        return Err(usage(format!("this model has its own objective, `{}`", objective.name())));
    }
    let policy = |form| Policy {
        objective: Some(objective),
        discount: Some(discount),
        horizon: options.horizon,
        guarantee: None,
        form,
    };
    let mut outcome = Outcome::new(Status::Solved);
    budget.phase("searching");
    outcome.statistics.preparation_seconds = budget.elapsed().as_secs_f64();
    if is_hidden {
        let mut search = PointBased::new(model, discount, budget)?;
        let stop = budget.leaving(RESERVE, |budget| search.run(0.99 * options.epsilon(), budget)).err();
        let ((nodes, guess), [lower, upper], history) =
            (search.controller(), search.bounds(), std::mem::take(&mut search.history));
        (outcome.statistics.expanded, outcome.statistics.found_by) =
            (search.beliefs() as u64, "point-based search");
        drop(search);
        budget.phase("validating");
        // Judging loops to the last digit can take longer than finding them, and than the time that is left.
        let slack = 0.005 * (upper - lower);
        let own = afterwards(stop, budget, |budget| {
            evaluate_controller(model, &nodes, discount, Some(guess), slack, budget)
        })?;
        let start = model.at_start(&own.values[..model.states.count]);
        let worth = Worth::of_rewards([start - own.error, start + own.error], upper, model.is_cost);
        let form = PolicyForm::Controller {
            actions: model.actions.all(),
            observations: model.observations.all(),
            nodes,
        };
        outcome.status = status_of(upper - start + own.error, options, stop);
        outcome.policy = Some(PolicySolution {
            alpha_vectors: own.values,
            ..PolicySolution::new(policy(form), worth).with_history(history)
        });
        return Ok(outcome);
    }
    let (found, method) = match options.horizon {
        Some(horizon) => (staged(model, discount, horizon, options, budget)?, "backward induction"),
        None if discount < 1.0 => (
            discounted(model, discount, options, budget),
            options.method.unwrap_or(Method::ModifiedPolicyIteration).name(),
        ),
        None => (
            undiscounted(model, options, budget)?,
            options
                .method
                .filter(|&method| method == Method::PolicyIteration)
                .unwrap_or(Method::ValueIteration)
                .name(),
        ),
    };
    let values = found
        .values
        .into_iter()
        .map(|value| value.is_finite().then_some(if model.is_cost { 0.0 - value } else { value }))
        .collect();
    let form = PolicyForm::States {
        states: model.states.names.clone(),
        actions: model.actions.names.clone(),
        choices: found.choices,
        values,
    };
    let worth = Worth::of_rewards([found.bounds[0], found.bounds[1]], found.bounds[2], model.is_cost);
    (outcome.status, outcome.statistics.found_by) = (status_of(found.gap, options, found.stop), method);
    outcome.statistics.expanded = (found.sweeps * model.states.count) as u64;
    outcome.policy = Some(PolicySolution::new(policy(form), worth).with_history(found.history));
    Ok(outcome)
}

/// Solves a model that [`Explicit::normalise`] has accepted. For an MDP, epsilon bounds the error in every state.
pub fn solve_explicit(model: &Explicit, options: &Options, budget: &mut Budget) -> Outcome {
    let mut outcome = solve(model, options, budget).unwrap_or_else(Outcome::from);
    outcome.statistics.seconds = budget.elapsed().as_secs_f64();
    outcome
}
