//! What to ask of a run.

use crate::method::Ability;
use crate::{Encoding, Estimate, Guarantee, Heuristic, Method, Objective};

/// Weights are rounded down to this many parts.
const WEIGHT_PARTS: u64 = 1000;
const MAX_WEIGHT: f64 = 1000.0;

/// How good a plan must be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Stop at the first plan.
    #[default]
    First,
    /// Go on improving until a limit or a proof. At a limit, the best plan counts as a solution.
    Anytime,
    /// Only a plan that is proved cheapest (or within the weight of that) counts as a solution.
    Optimal,
}

/// The settings of a run. The default picks the method, uses all cores and stops at the first plan.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How good the plan must be.
    pub mode: Mode,
    /// The method, in place of the automatic choice.
    pub method: Option<Method>,
    /// The heuristics. With several, each has a queue and the queues take turns.
    pub heuristics: Vec<Heuristic>,
    /// A heuristic of your own, for [`Method::Greedy`] or [`Method::AStar`]. Nothing is proved with it.
    pub estimate: Option<Estimate>,
    /// The weight of the heuristic in A*. With [`Mode::Optimal`] the cost is at most this many times the optimum.
    pub weight: Option<f64>,
    /// Evaluate a successor only when its turn comes.
    pub lazy: bool,
    /// Give the heuristics' preferred operators queues of their own.
    pub preferred: bool,
    /// For [`Method::Sat`], which actions may share a step.
    pub encoding: Option<Encoding>,
    /// For [`Method::Sat`], try the horizons in order, so that the plan has the fewest steps of its encoding.
    pub fewest_steps: bool,
    /// With probabilities, what to be best at. By default that follows the metric.
    pub objective: Option<Objective>,
    /// With probabilities, how much less a reward counts one step later. By default the model's, or one.
    pub discount: Option<f64>,
    /// With probabilities, how far the bounds on the value may be apart. By default 1e-6.
    pub epsilon: Option<f64>,
    /// For an explicit MDP, the number of steps.
    pub horizon: Option<usize>,
    /// With `oneof` effects, what the policy must promise.
    pub guarantee: Option<Guarantee>,
    /// How many plans to find that differ by more than their order. With [`Mode::Optimal`] they are the cheapest.
    pub plans: Option<std::num::NonZeroUsize>,
    /// The most threads to use. By default, one for each core.
    pub threads: Option<std::num::NonZeroUsize>,
    /// The seed for breaking ties. One thread with one seed repeats exactly.
    pub seed: Option<u64>,
}

impl Options {
    /// The method that the options name or imply. Without one, the choice is automatic.
    pub(crate) fn implied_method(&self) -> Option<Method> {
        let is_guided = !self.heuristics.is_empty() || self.lazy || self.preferred;
        self.method.or(match self.mode {
            _ if self.encoding.is_some() || self.fewest_steps => Some(Method::Sat),
            Mode::Optimal => is_guided.then_some(Method::AStar),
            _ if self.weight.is_some() => Some(Method::AStar),
            _ => is_guided.then_some(Method::Greedy),
        })
    }

    pub(crate) fn epsilon(&self) -> f64 {
        self.epsilon.unwrap_or(1e-6)
    }

    /// The weight as a fraction in lowest terms.
    pub(crate) fn fraction(&self) -> (u64, u64) {
        let parts = (self.weight.unwrap_or(1.0) * WEIGHT_PARTS as f64 + 1e-6) as u64;
        let divisor = (1..=WEIGHT_PARTS)
            .rfind(|&divisor| parts.is_multiple_of(divisor) && WEIGHT_PARTS.is_multiple_of(divisor))
            .unwrap_or(1);
        (parts / divisor, WEIGHT_PARTS / divisor)
    }

    /// Says why these options cannot go together, if they cannot.
    pub fn check(&self) -> Result<(), String> {
        if self.weight.is_some_and(|weight| !(1.0..=MAX_WEIGHT).contains(&weight)) {
            return Err(format!("the weight must be between 1 and {MAX_WEIGHT}"));
        }
        if self.epsilon.is_some_and(|epsilon| epsilon.is_nan() || epsilon <= 0.0) {
            return Err("epsilon must be above 0".to_owned());
        }
        if self.mode == Mode::Anytime && self.plans.is_some_and(|plans| plans.get() > 1) {
            return Err(
                "several plans cannot be asked of a search that never ends: choose `plans` or `anytime`"
                    .to_owned(),
            );
        }
        let is_plain_search = matches!(self.implied_method(), None | Some(Method::Greedy | Method::AStar))
            && self.heuristics.is_empty()
            && !self.preferred;
        if self.estimate.is_some() && !(is_plain_search && self.mode == Mode::First) {
            return Err(
                "a heuristic of your own goes alone with `gbfs` or `astar`, for a first plan".to_owned()
            );
        }
        let Some(method) = self.implied_method() else { return Ok(()) };
        let name = method.name();
        let optimal = self.mode == Mode::Optimal;
        let overestimating = self.heuristics.iter().find(|heuristic| !heuristic.is_admissible());
        Err(if optimal && !method.can(Ability::Optimal) {
            format!("method `{name}` cannot prove a plan optimal")
        } else if self.mode == Mode::Anytime && !method.can(Ability::Anytime) {
            format!("method `{name}` cannot go on after its first plan")
        } else if (self.encoding.is_some() || self.fewest_steps) && method != Method::Sat {
            format!("method `{name}` has no encoding and no horizons")
        } else if optimal && self.encoding.is_some_and(|encoding| encoding != Encoding::Sequential) {
            "only the sequential encoding proves a plan shortest".to_owned()
        } else if !method.can(Ability::Guided) && (!self.heuristics.is_empty() || self.lazy || self.preferred)
        {
            format!("method `{name}` takes no heuristic, lazy evaluation or preferred operators")
        } else if self.weight.is_some() && method != Method::AStar {
            format!("method `{name}` takes no weight")
        } else if let Some(heuristic) = overestimating.filter(|_| optimal) {
            let admissible = Heuristic::ALL
                .iter()
                .filter(|heuristic| heuristic.is_admissible())
                .map(|heuristic| heuristic.name());
            format!(
                "heuristic `{}` is not admissible, so it cannot prove a plan optimal; use one of {}",
                heuristic.name(),
                admissible.collect::<Vec<_>>().join(", ")
            )
        } else if optimal && (self.lazy || self.preferred || self.heuristics.len() > 1) {
            "an optimal search takes one heuristic, and neither lazy evaluation nor preferred operators"
                .to_owned()
        } else if self.preferred
            && !self.heuristics.is_empty()
            && !self.heuristics.iter().any(|heuristic| heuristic.prefers())
        {
            "only the heuristics `ff` and `hadd` name preferred operators".to_owned()
        } else {
            return Ok(());
        })
    }
}
