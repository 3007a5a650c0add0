//! Options and limits by their names, for callers in other languages.

use std::num::NonZeroUsize;
use std::time::Duration;

use planward_model::suggest;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Encoding, Error, Guarantee, Heuristic, Limits, Method, Mode, Objective, Options, Status};

/// The command's options, as the keys of a JSON object.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    optimal: bool,
    anytime: bool,
    method: Option<String>,
    /// One name, or several with commas between them.
    heuristic: Option<String>,
    weight: Option<f64>,
    lazy: bool,
    preferred: bool,
    encoding: Option<String>,
    fewest_steps: bool,
    objective: Option<String>,
    discount: Option<f64>,
    epsilon: Option<f64>,
    horizon: Option<usize>,
    guarantee: Option<String>,
    threads: Option<NonZeroUsize>,
    plans: Option<NonZeroUsize>,
    seed: Option<u64>,
    time_limit: Option<f64>,
    memory_limit: Option<u64>,
}

pub(crate) fn usage(message: impl Into<String>) -> Error {
    Error::new(Status::UsageError, "usage", message)
}

/// What a search for `name` has `found`, or an error that lists the `known` names.
fn known<'a, T>(
    what: &str,
    name: &str,
    found: Option<T>,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Result<T, Error> {
    found.ok_or_else(|| {
        let help = suggest(name, known.clone())
            .unwrap_or_else(|| format!("use one of {}", known.collect::<Vec<_>>().join(", ")));
        usage(format!("unknown {what} `{name}`; {help}"))
    })
}

impl Request {
    /// Reads an object. A key whose value is null counts as absent.
    pub fn from_json(mut object: serde_json::Map<String, Value>) -> Result<Self, Error> {
        object.retain(|_, value| !value.is_null());
        // One at a time, so that the error can name the key.
        for (key, value) in &object {
            Self::deserialize(json!({ key: value }))
                .map_err(|error| usage(format!("option `{key}`: {error}")))?;
        }
        Self::deserialize(object).map_err(|error| usage(error.to_string()))
    }

    /// The heuristic with this name.
    pub fn heuristic(name: &str) -> Result<Heuristic, Error> {
        known(
            "heuristic",
            name,
            Heuristic::named(name),
            Heuristic::ALL.iter().map(|heuristic| heuristic.name()),
        )
    }

    /// The options, unless a name is unknown.
    pub fn options(&self) -> Result<Options, Error> {
        let Self { weight, lazy, preferred, fewest_steps, threads, seed, discount, epsilon, horizon, .. } =
            *self;
        let objective = |name| {
            known("objective", name, Objective::named(name), Objective::ALL.map(Objective::name).into_iter())
        };
        let guarantee = |name| {
            known("guarantee", name, Guarantee::named(name), Guarantee::ALL.map(Guarantee::name).into_iter())
        };
        let method =
            |name| known("method", name, Method::named(name), Method::ALL.iter().map(|method| method.name()));
        let encoding = |name| known("encoding", name, Encoding::named(name), Encoding::NAMES.into_iter());
        let heuristics = self.heuristic.iter().flat_map(|names| names.split(','));
        Ok(Options {
            mode: match (self.optimal, self.anytime) {
                (true, true) => return Err(usage("`optimal` and `anytime` cannot go together")),
                (true, _) => Mode::Optimal,
                (_, true) => Mode::Anytime,
                _ => Mode::First,
            },
            plans: self.plans,
            method: self.method.as_deref().map(method).transpose()?,
            heuristics: heuristics.map(|name| Self::heuristic(name.trim())).collect::<Result<_, _>>()?,
            encoding: self.encoding.as_deref().map(encoding).transpose()?,
            weight,
            lazy,
            preferred,
            fewest_steps,
            threads,
            seed,
            discount,
            epsilon,
            horizon,
            objective: self.objective.as_deref().map(objective).transpose()?,
            guarantee: self.guarantee.as_deref().map(guarantee).transpose()?,
            ..Options::default()
        })
    }

    /// The limits, unless the time is no duration.
    pub fn limits(&self) -> Result<Limits, Error> {
        let time = self.time_limit.map(Duration::try_from_secs_f64).transpose();
        Ok(Limits {
            time: time.map_err(|_| usage("the time limit must be a number of seconds"))?,
            memory: self.memory_limit.map(|megabytes| megabytes.saturating_mul(1 << 20)),
            ..Limits::default()
        })
    }
}
