//! A stop at any poll of the budget leaves the whole answer or says that it stopped. It never makes a wrong one.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use planward::agent::{Agent, KnowledgeBase, Settings, Simulated};
use planward::{
    Budget, Error, Event, Limits, Mode, Options, Outcome, Problem, Reason, Source, Status, Trials,
};
use planward_base::Stop;

use crate::combinations::runs;
use crate::mixture::Mixture;
use crate::mixture_oracle::Truth;
use crate::oracle::seeds;
use crate::support::{example, options, root, solve_within};

/// Ends what would go on for ever.
const TICKS: u64 = 200_000;

/// Runs `work` without a stop, and then with one at each poll in turn. Of more than `most` polls, that many are
/// taken, evenly spread; `PLANWARD_SEEDS` multiplies it. Gives the first fault.
fn stop_everywhere<T>(
    (ticks, most): (u64, u64),
    work: impl Fn(&mut Budget) -> T,
    fault: impl Fn(&T, &T, Reason) -> Option<String>,
) -> Option<String> {
    let attempt = |first: u64, stop: Stop| {
        let polls = Arc::new(AtomicU64::new(0));
        let count = polls.clone();
        // Memory can come free again, so whoever drops that error carries on with half-done work.
        let last = if stop == Stop::Memory { first } else { u64::MAX };
        let mut budget = Budget::new(Limits { ticks: Some(ticks), ..Limits::default() })
            .probe(move || (first..=last).contains(&count.fetch_add(1, Relaxed)).then_some(stop));
        (catch_unwind(AssertUnwindSafe(|| work(&mut budget))).ok(), polls.load(Relaxed))
    };
    let (Some(whole), polls) = attempt(u64::MAX, Stop::Time) else { return Some("a panic".to_owned()) };
    let stride = polls.div_ceil(seeds(most).end).max(1);
    (0..polls).step_by(stride as usize).zip(0..).find_map(|(poll, turn)| {
        [Stop::Memory, [Stop::Time, Stop::Cancelled][turn % 2]].into_iter().find_map(|stop| {
            let found = attempt(poll, stop)
                .0
                .map_or(Some("a panic".to_owned()), |cut| fault(&whole, &cut, stop.into()));
            found.map(|fault| format!("{stop:?} at poll {poll} of {polls}: {fault}"))
        })
    })
}

/// Solves, and checks that the last event is the outcome and that each plan on the way is valid.
fn solve(problem: &Problem, options: &Options, budget: &mut Budget) -> Outcome {
    let (mut plans, mut ends) = (Vec::new(), Vec::new());
    let outcome = problem.solve_within(options, budget, &mut |event| match event {
        Event::Plan(plan) => plans.push(plan.to_string()),
        Event::Done(outcome) => ends.push(outcome.status),
        _ => {}
    });
    assert_eq!(ends, [outcome.status]);
    assert_eq!(plans.last(), outcome.solution.as_ref().map(ToString::to_string).as_ref());
    for text in plans.into_iter().chain(outcome.policy.as_ref().map(|found| found.to_file())) {
        assert_eq!(problem.validate(&text).unwrap().to_json()["status"], "valid");
    }
    outcome
}

/// What is wrong with the outcome of a stopped run, next to that of the whole run.
fn disagreement(whole: &Outcome, cut: &Outcome, reason: Reason) -> Option<String> {
    let is_open = matches!(whole.status, Status::Unknown(_));
    let optimum =
        |outcome: &Outcome| outcome.solution.clone().filter(|plan| plan.optimal).map(|plan| plan.cost);
    let bounds = |outcome: &Outcome| outcome.policy.as_ref().and_then(|found| found.worth.bounds);
    let is_right = (cut.status == whole.status
        || cut.status == Status::Unknown(reason)
        || is_open && matches!(cut.status, Status::Solved | Status::Unsolvable)
        // The others go on without a member that has run out of memory, and may use up the ticks.
        || reason == Reason::MemoryLimit && cut.status == Status::Unknown(Reason::TimeLimit))
        && optimum(whole).zip(optimum(cut)).is_none_or(|(one, other)| one == other)
        && bounds(whole)
            .zip(bounds(cut))
            .is_none_or(|(one, other)| one[0].max(other[0]) <= one[1].min(other[1]) + 1e-8);
    (!is_right).then(|| format!("{} in place of {}", cut.to_json(), whole.to_json()))
}

#[test]
fn a_stopped_method_claims_nothing_wrong() {
    let (mut report, mut seen) = (Vec::new(), BTreeSet::new());
    for mixture in (0..96).map(Mixture::new) {
        let Ok(problem) = Problem::from_text(&mixture.texts[0], &mixture.texts[1]) else { continue };
        let mut truth = Truth::of(&mixture);
        for options in runs(mixture.seed, &problem) {
            let whole = solve_within(&problem, &options, TICKS);
            truth.learn(&whole);
            // One task does for each way to solve and each kind of answer.
            let kind = (&options, whole.status, whole.statistics.found_by, problem.model().pddl3().is_some());
            let has_worked =
                whole.statistics.expanded > 1 || options.method.is_none() && options.heuristics.is_empty();
            if whole.status == Status::Unsupported || !has_worked || !seen.insert(format!("{kind:?}")) {
                continue;
            }
            let fault = stop_everywhere(
                (TICKS, 20),
                |budget| solve(&problem, &options, budget),
                |whole, cut, reason| {
                    let mut truth = truth.clone();
                    truth.learn(cut);
                    truth
                        .objection(&options, cut)
                        .map(str::to_owned)
                        .or_else(|| disagreement(whole, cut, reason))
                },
            );
            let Options { mode, method, heuristics, plans, .. } = options;
            report.extend(fault.map(|fault| {
                format!(
                    "{mixture}\nFAULT {} {mode:?} {method:?} {heuristics:?} {plans:?}: {fault}\n",
                    mixture.seed
                )
            }));
        }
    }
    assert!(report.is_empty(), "{}", report.join("\n"));
    assert!(seen.len() > 100, "{}", seen.len());
}

fn bundled(files: &[&str]) -> Vec<Source> {
    files.iter().map(|file| planward::read_file(root().join("examples").join(file)).unwrap()).collect()
}

/// Work that is either done or not: a stop gives the same text, or its own reason.
fn all_or_nothing(name: &str, work: impl Fn(&mut Budget) -> Result<String, Error>) -> Option<String> {
    let fault = |whole: &Result<String, Error>, cut: &Result<String, Error>, reason| match (whole, cut) {
        (_, Err(error)) if error.status == Status::Unknown(reason) => None,
        _ if format!("{whole:?}") == format!("{cut:?}") => None,
        _ => Some(format!("{cut:?} in place of {whole:?}")),
    };
    stop_everywhere((u64::MAX, 25), work, fault).map(|fault| format!("FAULT {name}: {fault}"))
}

#[test]
fn every_use_of_the_examples_can_be_stopped() {
    let pairs = ["delivery", "errands", "rover", "surgery", "lift", "beds"]
        .map(|name| bundled(&[&format!("{name}/domain.pddl"), &format!("{name}/problem.pddl")]));
    let others = [
        &["delivery/domain.hddl", "delivery/problem.hddl"][..],
        &["tiger/model.pomdp"],
        &["treatment/model.toml"],
    ];
    let mut report = Vec::new();
    for sources in pairs.into_iter().chain(others.map(bundled)) {
        let (name, problem) =
            (sources[0].name(), Problem::read(sources.clone(), &mut Budget::default()).unwrap());
        let discount = problem.is_probabilistic().then_some(0.6);
        let asked = Options { discount, epsilon: discount.map(|_| 0.01), ..options(Mode::First, None, &[]) };
        let mut variants = vec![asked.clone()];
        if name.ends_with("toml") {
            variants.push(Options { discount: Some(1.0), ..asked.clone() });
            variants.push(Options { horizon: Some(3), ..asked.clone() });
        } else if discount.is_none() {
            variants.push(options(Mode::Anytime, None, &[]));
        }
        for options in variants {
            let fault =
                stop_everywhere((2_000_000, 8), |budget| solve(&problem, &options, budget), disagreement);
            report.extend(fault.map(|fault| format!("FAULT {name}, {options:?}: {fault}")));
        }
        let mut check = |what: &str, work: &dyn Fn(&mut Budget) -> Result<String, Error>| {
            report.extend(all_or_nothing(&format!("{what} {name}"), work))
        };
        check("read", &|budget| Problem::read(sources.clone(), budget).map(|problem| problem.describe()));
        check("format", &|budget| planward::format(&sources[0], budget));
        let outcome = solve_within(&problem, &asked, 20_000_000);
        let text = outcome.policy.as_ref().map(|found| found.to_file());
        let text = text.unwrap_or_else(|| outcome.solution.as_ref().unwrap().to_string());
        let spoilt = text.lines().skip(1).collect::<Vec<_>>().join("\n");
        for file in [text, spoilt].map(|text| Source::new("solution", text)) {
            check("validate", &|budget| Ok(problem.validate_within(&file, budget)?.to_json().to_string()));
        }
        if let Some(found) = &outcome.policy {
            let trials = Trials { runs: 3, steps: 20, seed: 0 };
            check("simulate", &|budget| {
                Ok(format!("{:?}", problem.simulate(Some(&found.policy), trials, budget)?))
            });
            check("online", &|budget| Ok(format!("{:?}", problem.simulate(None, trials, budget)?.goal)));
            check("draw", &|budget| Ok(problem.policy_picture(&found.policy, budget)?.to_dot()));
        } else if let Some(plan) = &outcome.solution {
            check("explain", &|budget| Ok(problem.explain_plan(&plan.steps, budget)?.to_json().to_string()));
            check("deorder", &|budget| Ok(problem.deorder(&plan.steps, None, budget)?.to_string()));
            check("timeline", &|budget| Ok(problem.timeline(&plan.steps, None, budget)?.to_svg()));
        }
    }
    let problem = example("delivery");
    report.extend(all_or_nothing("ground", |budget| problem.to_sas(budget)));
    report.extend(all_or_nothing("dimacs", |budget| problem.dimacs(planward::Encoding::Exists, 2, budget)));
    report.extend(all_or_nothing("graph", |budget| Ok(problem.planning_graph(budget)?.to_dot())));
    assert!(report.is_empty(), "{}", report.join("\n"));
}

#[test]
fn a_stopped_agent_does_not_take_its_goal_for_impossible() {
    for problem in ["delivery", "lift", "surgery"].map(example) {
        let work = |budget: &mut Budget| {
            let settings = Settings { options: options(Mode::First, None, &[]), ..Settings::default() };
            let mut agent = Agent::new(KnowledgeBase::new(&problem)?, settings)?;
            agent.plan_within(budget.clone());
            while (Simulated { failure_rate: 0.0, seed: 0 }).step(&mut agent)? {}
            Ok(agent.status())
        };
        let fault = stop_everywhere((20_000_000, 15), work, |_, cut: &Result<_, Error>, _| {
            let status = cut.as_ref().map_or_else(|error| error.status, |status| *status);
            (!matches!(status, Status::Solved | Status::Unknown(_))).then(|| format!("{cut:?}"))
        });
        assert_eq!(fault, None);
    }
}

#[test]
fn a_stopped_explanation_claims_no_more_than_the_whole_one() {
    let mut report = Vec::new();
    for name in ["drop-forgets-free", "lift-not-working", "one-item-two-places", "window-closes-early"] {
        let folder = root().join("crates/planward/tests/mistakes").join(name);
        let problem = Problem::load(folder.join("domain.pddl"), folder.join("problem.pddl")).unwrap();
        let fault = stop_everywhere(
            (20_000_000, 6),
            |budget| problem.explain(0.2, budget),
            |whole, cut, reason| {
                let (whole, stopped) = (whole.as_ref().unwrap(), Status::Unknown(reason));
                let is_right = cut.as_ref().map_or_else(
                    |error| error.status == stopped,
                    |cut| {
                        let within = |some: &[Vec<String>], all: &[Vec<String>]| {
                            !whole.is_complete
                                || some.iter().all(|set| all.contains(set))
                                    && (!cut.is_complete || some.len() == all.len())
                        };
                        [whole.status, stopped, Status::Unknown(Reason::TimeLimit)].contains(&cut.status)
                            && within(&cut.conflicts, &whole.conflicts)
                            && within(&cut.achievable, &whole.achievable)
                    },
                );
                (!is_right).then(|| {
                    format!(
                        "{:?} in place of {}",
                        cut.as_ref().map(|cut| cut.to_json().to_string()),
                        whole.to_json()
                    )
                })
            },
        );
        report.extend(fault.map(|fault| format!("FAULT {name}: {fault}")));
    }
    assert!(report.is_empty(), "{}", report.join("\n"));
}
