//! Turns options into the members of a portfolio, or refuses what their method cannot handle.

use planward_base::Stop;
use planward_classical::{
    Algorithm, Analysis, Encoding, ForwardOptions, MAX_BITS, forward_search, graphplan, improving_members,
    pocl_members, proving_members, pruned_astar, regression, sat_members, suits_symbolic, symbolic,
};
use planward_metric::{numeric_members, numeric_proving_members};
use planward_model::{Diagnostic, Feature, Model};
use planward_search::Member;

use crate::method::Ability;
use crate::{Budget, Heuristic, Method, Mode, Options};

/// More threads than this would only repeat each other.
const MAX_THREADS: usize = 64;

pub fn threads(options: &Options) -> usize {
    options
        .threads
        .or_else(|| std::thread::available_parallelism().ok())
        .map_or(1, usize::from)
        .min(MAX_THREADS)
}

pub fn numbers_refused(model: &Model, who: &str) -> Diagnostic {
    let (feature, span) = model.beyond_classical().unzip();
    Diagnostic::unsupported(who, feature.unwrap_or(Feature::NegativeCosts), span)
}

pub fn inexact_costs(model: &Model) -> Diagnostic {
    let message = "an optimal search cannot handle action costs that need more than 17 digits between them";
    Diagnostic::error(Diagnostic::UNSUPPORTED, model.features.first_use(Feature::ActionCosts), message)
}

/// The task with neither conditional effects nor derived variables, or its refusal by `who`.
pub fn plain<'a>(
    model: &Model,
    analysis: &'a Analysis,
    who: &str,
    budget: &mut Budget,
) -> Result<Result<&'a Analysis, Diagnostic>, Stop> {
    if !analysis.task.numbers.is_empty() {
        return Ok(Err(numbers_refused(model, who)));
    }
    Ok(analysis.plain(budget)?.ok_or_else(|| {
        use Feature::*;
        let has_axioms = analysis.task.has_derived_variables();
        let causes = if has_axioms {
            &[
                DerivedPredicates,
                DisjunctiveConditions,
                ExistentialConditions,
                UniversalConditions,
                NegativeConditions,
            ][..]
        } else {
            &[]
        };
        let feature = causes
            .iter()
            .copied()
            .find(|&feature| model.features.first_use(feature).is_some())
            .unwrap_or(ConditionalEffects);
        let (name, help) = match feature {
            ConditionalEffects => (
                "this many conditional effects in one action",
                "they are compiled away, which would make too many actions",
            ),
            DerivedPredicates => (feature.name(), "leave the choice of method to planward"),
            _ => (
                DisjunctiveConditions.name(),
                "it needs conditions that are conjunctions once the unchanging facts are filled in",
            ),
        };
        Diagnostic::error(
            Diagnostic::UNSUPPORTED,
            model.features.first_use(feature),
            format!("{who} cannot handle {name}"),
        )
        .help(help.to_owned())
    }))
}

pub fn members<'a>(
    model: &Model,
    whole: &'a Analysis,
    options: &Options,
    budget: &mut Budget,
) -> Result<Result<Vec<Member<'a>>, Diagnostic>, Stop> {
    let (task, optimal, weight) = (&whole.task, options.mode == Mode::Optimal, options.fraction());
    let refusal = |span, message: String| Ok(Err(Diagnostic::error(Diagnostic::UNSUPPORTED, span, message)));
    let costs = model.features.first_use(Feature::ActionCosts);
    if optimal && !task.scale.exact {
        return Ok(Err(inexact_costs(model)));
    }
    let Some(method) = options.implied_method() else {
        return Ok(Ok(automatic(whole, options, threads(options))));
    };
    let is_numeric = !task.numbers.is_empty();
    let picky = options
        .heuristics
        .iter()
        .find(|heuristic| heuristic.needs_plain_task() || is_numeric && !heuristic.handles_numbers());
    let who = picky.map_or(format!("method `{}`", method.name()), |heuristic| {
        format!("heuristic `{}`", heuristic.name())
    });
    if is_numeric && (picky.is_some() || !method.can(Ability::Numeric)) {
        return Ok(Err(numbers_refused(model, &who)));
    }
    let plain = match if picky.is_some() || !method.can(Ability::Derived) {
        plain(model, whole, &who, budget)?
    } else {
        Ok(whole)
    } {
        Ok(plain) => plain,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let (name, exhaustive) = (method.name(), options.mode != Mode::First);
    Ok(Ok(vec![match method {
        Method::Symbolic if !suits_symbolic(task) => {
            return refusal(None, format!("{who} cannot handle states of more than {MAX_BITS} bits"));
        }
        Method::Symbolic => Member::new(name, move |budget| symbolic(whole, budget)),
        Method::Regression => Member::new(name, move |budget| regression(whole, plain, exhaustive, budget)),
        Method::GraphPlan => Member::new(name, move |budget| graphplan(whole, plain, budget)),
        Method::Sat if optimal && task.costs.iter().any(|&cost| cost != task.costs[0]) => {
            return refusal(
                costs,
                format!(
                    "{who} proves the fewest steps, so with `--optimal` it cannot handle unequal action costs"
                ),
            );
        }
        Method::Sat => {
            let encoding =
                options.encoding.unwrap_or(if optimal { Encoding::Sequential } else { Encoding::Exists });
            return Ok(Ok(sat_members(whole, plain, encoding, optimal || options.fewest_steps)));
        }
        Method::Pocl => return Ok(Ok(pocl_members(whole, plain))),
        // A named method is the textbook's. Without one, an optimal search may prune.
        Method::AStar if options.method.is_none() && optimal && !is_numeric => {
            let heuristic = options.heuristics[0];
            Member::new(name, move |budget| {
                pruned_astar(whole, heuristic, planward_classical::Prunings::ALL, weight, budget)
            })
        }
        _ => {
            let forward = forward_options(method, options);
            Member::new(name, move |budget| forward_search(whole, &forward, budget))
        }
    }]))
}

pub fn automatic<'a>(whole: &'a Analysis, options: &Options, threads: usize) -> Vec<Member<'a>> {
    let seed = options.seed.unwrap_or(0);
    let (mut finding, mut proving) = (numeric_members(whole, seed, threads), Vec::new());
    if options.mode != Mode::First {
        finding.extend(improving_members(whole, seed, threads));
        proving = if whole.task.numbers.is_empty() { proving_members } else { numeric_proving_members }(
            whole,
            options.fraction(),
        );
    }
    if options.mode == Mode::Optimal {
        finding.into_iter().map(|member| member.slowed(8)).chain(proving).collect()
    } else {
        finding.into_iter().chain(proving.into_iter().map(|member| member.slowed(16).from_plan())).collect()
    }
}

/// The forward search that the options describe.
pub fn forward_options(method: Method, options: &Options) -> ForwardOptions {
    let (numerator, denominator) = options.fraction();
    let is_exact = options.mode == Mode::Optimal || options.weight.is_none() && !options.preferred;
    let (algorithm, default) = match method {
        Method::BreadthFirst => (Algorithm::BreadthFirst, None),
        Method::AStar => (
            Algorithm::AStar(numerator, denominator),
            Some(if is_exact { Heuristic::LandmarkCut } else { Heuristic::RelaxedPlan }),
        ),
        _ => (Algorithm::Greedy, Some(Heuristic::RelaxedPlan)),
    };
    let heuristics = if options.heuristics.is_empty() {
        default.into_iter().collect()
    } else {
        options.heuristics.clone()
    };
    ForwardOptions {
        algorithm,
        heuristics,
        lazy: options.lazy,
        preferred: options.preferred,
        exhaustive: options.mode != Mode::First,
        seed: options.seed,
    }
}
