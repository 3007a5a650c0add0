//! Feeds libFuzzer's inputs to the reader that `READER` names, and puts whatever is accepted to use. See `run.sh`.

#![no_main]

mod mutate;

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_crossover, fuzz_mutator, fuzz_target};
use planward_agent::{Agent, KnowledgeBase, Settings};
use planward_engine::{
    Budget, Limits, Mode, Options, Problem, Reason, Source, Status, Trials, Validation, format, read_file,
};

static READER: LazyLock<String> = LazyLock::new(|| std::env::var("READER").unwrap());

/// What plans, policies and lines are for. An input's first byte picks one, counting from `0`.
static PROBLEMS: LazyLock<Vec<Problem>> = LazyLock::new(|| {
    let read = |path| Problem::read(vec![read_file(path).unwrap()], &mut Budget::default()).unwrap();
    std::env::var("PROBLEMS").unwrap().split_whitespace().map(read).collect()
});

fn budget() -> Budget {
    Budget::new(Limits { ticks: Some(400_000), memory: Some(1 << 30), ..Limits::default() })
}

fn options(mode: Mode) -> Options {
    Options { mode, threads: Some(NonZeroUsize::MIN), ..Options::default() }
}

/// No solver may make a solution that the validator rejects, also after it is written and read again.
fn model(source: Source) {
    let Ok(problem) = Problem::read(vec![source.clone()], &mut budget()) else { return };
    problem.describe();
    problem.lints(&mut budget()).ok();
    let mode = [Mode::First, Mode::Optimal][source.text().len() % 2];
    let outcome = problem.solve_within(&options(mode), &mut budget(), &mut |_| {});
    assert_ne!(outcome.status, Status::Unknown(Reason::InternalError), "{:?}", outcome.diagnostics);
    outcome.to_json();
    if outcome.status == Status::Unsolvable {
        problem.explain_briefly(&mut budget());
    }
    let policy = outcome.policy.map(|found| found.to_file());
    for text in outcome.solution.map(|solution| solution.to_string()).into_iter().chain(policy) {
        match problem.validate_within(&Source::new("solution", &text), &mut budget()) {
            Ok(Validation::Invalid { diagnostic, .. }) => panic!("{}\n{text}", diagnostic.plain),
            Err(error) => assert!(matches!(error.status, Status::Unknown(_)), "{error}\n{text}"),
            Ok(_) => {}
        }
    }
}

fn pddl(source: Source) {
    if let Ok(once) = format(&source, &mut budget())
        && let Ok(twice) = format(&Source::new("formatted", &once), &mut budget())
    {
        assert_eq!(once, twice);
    }
    model(source);
}

fn plan(problem: &Problem, source: &Source) {
    problem.validate_within(source, &mut budget()).map(|verdict| verdict.to_json()).ok();
    let Ok(steps) = problem.read_plan(source, &mut budget()) else { return };
    problem.deorder(&steps, None, &mut budget()).map(|order| order.picture().to_svg()).ok();
    problem.timeline(&steps, None, &mut budget()).map(|timeline| timeline.to_svg()).ok();
    problem.explain_plan(&steps, &mut budget()).map(|explanation| explanation.to_json()).ok();
}

fn policy(problem: &Problem, source: &Source) {
    problem.validate_within(source, &mut budget()).map(|verdict| verdict.to_json()).ok();
    let Ok(policy) = problem.read_policy(source, &mut budget()) else { return };
    problem.simulate(Some(&policy), Trials { runs: 2, steps: 20, seed: 0 }, &mut budget()).ok();
    problem.policy_picture(&policy, &mut budget()).map(|picture| picture.to_svg()).ok();
}

fn protocol(problem: &Problem, lines: &[u8]) {
    let settings = Settings { options: options(Mode::First), ..Settings::default() };
    let mut agent = Agent::new(KnowledgeBase::new(problem).unwrap(), settings).unwrap();
    agent.plan_within(Budget::new(Limits { ticks: Some(3_000_000), ..Limits::default() }));
    for line in lines.split(|&byte| byte == b'\n').take(30) {
        // Whatever an accepted line has said, the agent must be able to go on.
        if let Err(error) = agent.dispatch() {
            let is_limit = matches!(error.status, Status::Unknown(Reason::TimeLimit | Reason::MemoryLimit));
            return assert!(is_limit, "{error}");
        }
        agent.take_events();
        agent.wake_time();
        agent.obey(line, &mut budget()).ok();
    }
}

fuzz_target!(|bytes: &[u8]| {
    let Some((first, rest)) = bytes.split_first() else { return };
    let problem = || &PROBLEMS[usize::from(first.wrapping_sub(b'0')) % PROBLEMS.len()];
    match READER.as_str() {
        "pddl" => pddl(Source::from_bytes("model.pddl", bytes)),
        "cassandra" => model(Source::from_bytes("model.pomdp", bytes)),
        "toml" => model(Source::from_bytes("model.toml", bytes)),
        "plan" => plan(problem(), &Source::from_bytes("plan", rest)),
        "policy" => policy(problem(), &Source::from_bytes("policy", rest)),
        "protocol" => protocol(problem(), rest),
        other => panic!("there is no reader `{other}`"),
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let old = data[..size].to_vec();
    let new = (!seed.is_multiple_of(4)).then(|| mutate::graft(&old, &old, seed)).flatten();
    match new.filter(|new| new.len() <= most) {
        Some(new) => mutate::store(&new, data),
        None => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
});

fuzz_crossover!(|host: &[u8], donor: &[u8], out: &mut [u8], seed: u32| {
    mutate::store(mutate::graft(host, donor, seed).as_deref().unwrap_or(host), out)
});
