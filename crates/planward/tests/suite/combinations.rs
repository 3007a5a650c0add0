//! Every method on every mixture of features is right or refuses by name, as the manual's tables say.

use std::num::NonZeroUsize;

use planward::internal::Ability;
use planward::{
    Budget, Diagnostic, Guarantee, Heuristic, Method, Mode, Objective, Options, Problem, Reason, Source,
    Status, Trials, Validation,
};
use planward_model::Feature::{self, *};

use crate::mixture::Mixture;
use crate::mixture_oracle::{DISCOUNT, Truth};
use crate::oracle::seeds;
use crate::support::{options, root, solve_within};

/// The rows and columns of the manual's tables, each with the features that it stands for.
const GROUPS: [(&str, &[Feature]); 11] = [
    ("derived predicates", &[DerivedPredicates]),
    ("numbers", &[NumericFluents, StateDependentCosts, NegativeCosts, GeneralMetric]),
    ("preferences", &[Preferences]),
    ("constraints", &[Constraints]),
    ("time", &[DurativeActions, TimedInitialLiterals]),
    ("continuous effects", &[ContinuousEffects]),
    ("hierarchy", &[Hierarchy]),
    ("probabilities", &[ProbabilisticEffects, Rewards]),
    ("`oneof` effects", &[NondeterministicEffects]),
    ("open atoms", &[UncertainInitialState]),
    ("sensors", &[Sensing]),
];

/// Whether a method takes every task with the feature, or none. Otherwise it depends on what grounding leaves.
fn handles(method: Method, feature: Feature) -> Option<bool> {
    let (derived, numeric) = (method.can(Ability::Derived), method.can(Ability::Numeric));
    match feature {
        DisjunctiveConditions | ExistentialConditions | UniversalConditions | DerivedPredicates => {
            derived.then_some(true)
        }
        NumericFluents | StateDependentCosts | NegativeCosts | GeneralMetric => numeric.then_some(true),
        Preferences | Constraints if method.is_probabilistic() => Some(false),
        Preferences | Constraints => (derived && numeric).then_some(true),
        ProbabilisticEffects | Rewards => Some(method.is_probabilistic()),
        _ => Some(feature.is_classical()),
    }
}

/// Whether the reader refuses a model with these features.
fn conflict(has: &dyn Fn(Feature) -> bool) -> bool {
    let any = |features: &[Feature]| features.iter().copied().any(has);
    Feature::CONFLICTS.iter().any(|&(one, others)| has(one) && any(others))
        || any(&[UncertainInitialState, Sensing])
            && !any(&[ProbabilisticEffects, Rewards])
            && any(Feature::BEYOND_BELIEFS)
}

fn table(head: Vec<&str>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let lines: String = rows.map(|row| format!("| {} |\n", row.join(" | "))).collect();
    format!("| {} |\n|{}\n{lines}", head.join(" | "), "---|".repeat(head.len()))
}

#[test]
fn the_manual_has_the_tables_that_the_methods_describe() {
    let word = |answer: Option<bool>| answer.map_or("some", |yes| if yes { "yes" } else { "no" }).to_owned();
    let columns = [0, 1, 3, 7].map(|place| GROUPS[place].1[0]);
    let methods = Method::ALL.iter().map(|&method| {
        let abilities = [Ability::Optimal, Ability::Anytime].map(|ability| Some(method.can(ability)));
        let cells = abilities.into_iter().chain(columns.map(|feature| handles(method, feature))).map(word);
        [format!("`{}`", method.name()), method.summary().replace('*', "\\*")]
            .into_iter()
            .chain(cells)
            .collect()
    });
    let head = "`--method`;what it is;`--optimal`;`--anytime`;derived predicates, disjunctions;numbers;\
                preferences, constraints;probabilities";
    let pairs = GROUPS.iter().map(|&(name, features)| {
        let partners = |wanted: [bool; 2]| {
            let others = GROUPS.iter().filter(|other| {
                let clash = |more: &[Feature]| {
                    let mut all = [&[features[0], other.1[0]], more].concat();
                    all.extend(all.contains(&ContinuousEffects).then_some(DurativeActions));
                    conflict(&|feature| all.contains(&feature))
                };
                [clash(&[]), clash(&[]) && clash(&[ProbabilisticEffects])] == wanted
            });
            others.map(|other| other.0).collect::<Vec<_>>().join(", ")
        };
        vec![name.to_owned(), partners([true, true]), partners([true, false])]
    });
    let manual = std::fs::read_to_string(root().join("docs/methods.md")).unwrap().replace('\r', "");
    let tables = [
        table(head.split(';').collect(), methods),
        table(vec!["feature", "refused together with", "refused unless there are probabilities"], pairs),
    ];
    assert!(
        tables.iter().all(|table| manual.contains(table)),
        "docs/methods.md needs\n{}",
        tables.join("\n")
    );
}

/// Every method and mode, and for each seed two of the heuristics.
pub fn runs(seed: u64, problem: &Problem) -> Vec<Options> {
    let modes = [Mode::First, Mode::Optimal, Mode::Anytime];
    let mut all = modes.map(|mode| options(mode, None, &[])).to_vec();
    for &method in Method::ALL {
        all.extend(modes[..2].iter().map(|&mode| options(mode, Some(method), &[])));
    }
    for heuristic in [0, 1].map(|turn| Heuristic::ALL[(seed as usize / 24 * 2 + turn) % Heuristic::ALL.len()])
    {
        all.extend(modes.map(|mode| options(mode, None, &[heuristic])));
    }
    all.push(Options { plans: NonZeroUsize::new(2), ..all[seed as usize / 24 % 2].clone() });
    match problem.model().uncertainty().map(|kind| kind.0) {
        Some(planward_model::Uncertainty::Probabilistic) => {
            all.retain(|options| options.mode == Mode::First);
            let asking = |options: Options| {
                [(Objective::Probability, None), (Objective::Reward, Some(DISCOUNT))].map(
                    |(objective, discount)| Options {
                        objective: Some(objective),
                        discount,
                        ..options.clone()
                    },
                )
            };
            all = all.into_iter().flat_map(asking).collect();
        }
        Some(planward_model::Uncertainty::PartiallyObservable) => {
            all.truncate(1);
            (all[0].discount, all[0].epsilon) = (Some(DISCOUNT), Some(0.01));
        }
        Some(planward_model::Uncertainty::Nondeterministic) => {
            for (mode, guarantee) in
                [(0, Guarantee::Strong), (1, Guarantee::Strong), (0, Guarantee::BestEffort)]
            {
                all.push(Options { guarantee: Some(guarantee), ..all[mode].clone() });
            }
        }
        _ => {}
    }
    all.retain(|options| options.check().is_ok());
    all
}

/// Whether the refusal points at something that the model has.
fn names_a_cause(diagnostics: &[Diagnostic], used: &[Feature]) -> bool {
    let other = ["a task without probabilities", "with a hierarchy", "a POMDP", "unequal action costs"];
    let mut names = used.iter().map(|feature| feature.name()).chain(other);
    let refusals = diagnostics.iter().filter(|refusal| ["unsupported", "compiled"].contains(&refusal.code));
    names.any(|name| refusals.clone().any(|refusal| refusal.message.contains(name)))
}

/// The faults on one task. Counts the runs that are solved, proved unsolvable and refused.
fn faults(mixture: &Mixture, counts: &mut [usize; 3]) -> Vec<String> {
    let problem = match Problem::from_text(&mixture.texts[0], &mixture.texts[1]) {
        Ok(problem) => problem,
        Err(error) => {
            let is_named = error.status == Status::Unsupported
                && [" together with ", "non-linear continuous"]
                    .iter()
                    .any(|name| error.to_string().contains(name));
            return Vec::from_iter((!is_named).then(|| error.to_string()));
        }
    };
    let used: Vec<_> = problem.model().features.iter().map(|feature| feature.0).collect();
    assert!(!conflict(&|feature| used.contains(&feature)));
    let (mut truth, mut outcomes, mut faults) = (Truth::of(mixture), Vec::new(), Vec::new());
    for options in runs(mixture.seed, &problem) {
        let is_due = truth.is_solvable(&options) && options.mode == Mode::First && options.plans.is_none();
        let mut outcome = solve_within(&problem, &options, 300_000);
        if is_due && outcome.status == Status::Unknown(Reason::TimeLimit) {
            outcome = solve_within(&problem, &options, 300_000_000);
        }
        truth.learn(&outcome);
        outcomes.push((options, outcome, is_due));
    }
    for (options, outcome, is_due) in outcomes {
        let Options { mode, method, heuristics, plans, objective, guarantee, .. } = &options;
        let mut fault = |what: &str| {
            let errors = outcome.diagnostics.iter().filter(|note| note.severity == planward::Severity::Error);
            faults.push(format!(
                "{what}: {mode:?} {method:?} {heuristics:?} {plans:?} {objective:?} {guarantee:?} gives {:?} {:?} {:?} {:?}, with {truth:?}",
                outcome.status,
                outcome.solution.as_ref().map(ToString::to_string),
                outcome.policy.as_ref().map(|found| &found.worth),
                errors.map(|error| &error.message).collect::<Vec<_>>(),
            ))
        };
        truth.objection(&options, &outcome).into_iter().for_each(&mut fault);
        let promise = |answer| {
            let fits = |method: Method| method.is_probabilistic() == problem.is_probabilistic();
            let answers =
                used.iter().map(|&feature| method.map_or(Some(true), |method| handles(method, feature)));
            let answers: Vec<_> = answers.chain([Some(method.is_none_or(fits))]).collect();
            if answer { answers.iter().all(|one| *one == Some(true)) } else { answers.contains(&Some(false)) }
        };
        let is_plain = *mode == Mode::First && heuristics.is_empty() && plans.is_none();
        // The manual lists where the search over schedules is incomplete.
        let may_miss =
            problem.is_temporal() && used.iter().any(|one| [ContinuousEffects, Constraints].contains(one));
        match outcome.status {
            Status::Unsupported if !names_a_cause(&outcome.diagnostics, &used) => fault("no cause is named"),
            Status::Unsupported if is_plain && promise(true) => fault("the manual says yes"),
            Status::Unsupported => counts[2] += 1,
            Status::Solved if promise(false) => fault("the manual says no"),
            Status::Solved => counts[0] += 1,
            Status::Unsolvable => counts[1] += 1,
            Status::Unknown(_) if !is_due || may_miss => {}
            Status::InputError if outcome.diagnostics.iter().any(|error| error.code == "no-action") => {}
            _ => fault("there is no answer"),
        }
        // What is written down must be read back, and a policy must earn in a simulation what it is said to.
        let budget = &mut Budget::default();
        let file = outcome.policy.as_ref().map(|found| found.to_file());
        for text in outcome.solution.as_ref().map(ToString::to_string).into_iter().chain(file) {
            match problem.validate_within(&Source::new("solution", text), budget) {
                Ok(Validation::Valid { cost, .. })
                    if Some(&cost) == outcome.solution.as_ref().map(|plan| &plan.cost) => {}
                Ok(Validation::ValidPolicy(_)) => {}
                other => fault(&format!("its file is {other:?}")),
            }
        }
        if let Some(found) =
            outcome.policy.as_ref().filter(|_| options.discount.is_some() && method.is_none())
        {
            let runs = problem
                .simulate(Some(&found.policy), Trials { runs: 300, steps: 40, seed: 0 }, budget)
                .unwrap();
            let reach = 3.0 * (runs.total.interval[1] - runs.total.mean) + 0.2;
            if runs.failed == 0 && (runs.total.mean - found.worth.value.unwrap()).abs() > reach {
                fault(&format!("it earns {:?}", runs.total));
            }
        }
    }
    faults
}

#[test]
fn every_combination_is_solved_rightly_or_refused_by_name() {
    let (mut counts, mut report) = ([0; 3], Vec::new());
    for mixture in seeds(240).map(Mixture::new) {
        let check = std::panic::AssertUnwindSafe(|| faults(&mixture, &mut counts));
        let faults = std::panic::catch_unwind(check).unwrap_or(vec!["a panic".to_owned()]);
        report.extend(
            faults
                .first()
                .map(|fault| format!("{mixture}\nFAULT {} ({}) {fault}\n", mixture.seed, faults.len())),
        );
    }
    assert!(report.is_empty(), "{}", report.join("\n"));
    assert!(counts.iter().all(|&count| count > 300), "{counts:?}");
}
