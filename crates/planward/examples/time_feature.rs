//! The Rust side of `benchmarks/features.py`: repeats one job, and prints its best time and the number of rounds.

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use planward::agent::{Agent, KnowledgeBase, Settings, Simulated, Update};
use planward::{Budget, Error, Options, Problem, Request, Status, Trials, Validation, read_file};
use serde::Deserialize;

#[derive(Deserialize)]
struct Job {
    verb: String,
    options: serde_json::Map<String, serde_json::Value>,
    /// What the answer must say.
    status: String,
    query: String,
    seconds: f64,
}

fn keep<T>(answer: T) {
    black_box(answer);
}

fn work(job: &Job, knowledge: &str, solution: &str, model: &[String]) -> Result<(), Error> {
    let (sources, budget) =
        (model.iter().map(read_file).collect::<Result<Vec<_>, _>>()?, &mut Budget::default());
    match job.verb.as_str() {
        "format" => return sources.iter().try_for_each(|source| planward::format(source, budget).map(keep)),
        "check" => {
            let status =
                Problem::check(sources, budget).map_or_else(|error| error.status, |_| Status::Solved);
            assert_eq!(status.name(), job.status);
            return Ok(());
        }
        _ => {}
    }
    let problem = Problem::read(sources, budget)?;
    let plan = |budget: &mut Budget| problem.read_plan(&read_file(solution)?, budget);
    let policy = |budget: &mut Budget| problem.read_policy(&read_file(solution)?, budget);
    let defaults = Options::default();
    match job.verb.as_str() {
        "read" => {}
        "describe" => keep(problem.describe()),
        "ground" => keep(problem.to_sas(budget)?),
        "solve" => {
            let options = Request::from_json(job.options.clone())?.options()?;
            let outcome = problem.solve(&Options { threads: NonZeroUsize::new(1), ..options });
            assert_eq!(outcome.status.name(), job.status);
        }
        "validate" => {
            let verdict = problem.validate_within(&read_file(solution)?, budget)?;
            assert!(!matches!(verdict, Validation::Invalid { .. }));
        }
        "deorder" => keep(problem.deorder(&plan(budget)?, None, budget)?.to_string()),
        "explain" => assert_eq!(problem.explain(1.0, budget)?.to_json()["status"], job.status),
        "explain-plan" => keep(problem.explain_plan(&plan(budget)?, budget)?.to_string()),
        "contrast" => {
            let forbidden = Vec::from_iter(job.options["forbid"].as_str().map(str::to_owned));
            keep(problem.contrast(&plan(budget)?, &[], &forbidden, &defaults, budget)?.to_string());
        }
        "simulate" => keep(problem.simulate(Some(&policy(budget)?), Trials::default(), budget)?),
        "step" => {
            let simulator = problem.simulator(budget)?;
            let apply = |state, step: &planward::Step| simulator.apply(&state, &step.to_string());
            assert!(simulator.is_goal(&plan(budget)?.iter().try_fold(simulator.initial_state(), apply)?)?);
        }
        "agent" => {
            let mut agent = Agent::new(KnowledgeBase::new(&problem)?, Settings::default())?;
            let world = Simulated { failure_rate: 0.1, seed: 0 };
            while world.step(&mut agent)? {}
            assert_eq!(agent.status().name(), job.status);
        }
        "knowledge" => {
            keep(KnowledgeBase::open(knowledge, Some(&problem))?.query(&job.query, budget)?);
            std::fs::remove_file(knowledge).expect("it has just been made");
        }
        "tell" => {
            let mut base = KnowledgeBase::new(&problem)?;
            base.facts()?.into_iter().try_for_each(|fact| base.update(&[Update::Retract(fact)]))?;
        }
        "draw-graph" => keep(problem.planning_graph(budget)?.to_svg()),
        "draw-tree" => keep(problem.search_tree(&defaults, budget)?.to_svg()),
        "draw-decomposition" => {
            keep(problem.solve(&defaults).into_solution()?.decomposition_picture().map(|tree| tree.to_svg()));
        }
        "draw-order" => keep(problem.deorder(&plan(budget)?, None, budget)?.picture().to_svg()),
        "draw-schedule" => keep(problem.timeline(&plan(budget)?, None, budget)?.to_svg()),
        "draw-policy" => keep(problem.policy_picture(&policy(budget)?, budget)?.to_svg()),
        other => panic!("unknown job `{other}`"),
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [job, knowledge, solution, model @ ..] = &arguments[..] else {
        return Err("run this through benchmarks/features.py".into());
    };
    let job: Job = serde_json::from_str(job)?;
    let (start, mut best, mut rounds) = (Instant::now(), Duration::MAX, 0);
    while rounds == 0 || start.elapsed().as_secs_f64() < job.seconds {
        let round = Instant::now();
        work(&job, knowledge, solution, model)?;
        (best, rounds) = (best.min(round.elapsed()), rounds + 1);
    }
    println!("{} {rounds}", best.as_secs_f64());
    Ok(())
}
