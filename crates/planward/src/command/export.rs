//! `planward deorder`, `planward draw` and `planward dimacs`

use std::path::PathBuf;

use crate::{Budget, Encoding, Error, Heuristic, Method, Options, Picture, Problem, Status, Step, read_file};
use clap::{Args, ValueEnum};

use super::policy::{PolicyArguments, policy_of};
use super::{Files, LimitArguments, encodings, heuristics, methods, output};

#[derive(Args)]
pub struct DeorderArguments {
    /// The domain file
    domain: PathBuf,
    /// The problem file
    problem: PathBuf,
    /// The plan file
    plan: PathBuf,
    /// Give each object of this type a script
    #[arg(long, value_name = "TYPE")]
    agents: Option<String>,
    #[command(flatten)]
    limits: LimitArguments,
    /// Print one JSON object, whatever the outcome
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Subject {
    /// The planning graph with its mutexes
    Graph,
    /// A plan as a partial order with its causal links
    Order,
    /// The tree that a forward search explores
    Tree,
    /// A plan as a Gantt chart, with time windows and resources
    Schedule,
    /// How a hierarchical plan comes from its tasks
    Decomposition,
    /// What a policy or a branching plan does
    Policy,
    /// How the bounds on the value of a policy close in
    Convergence,
}

#[derive(Args)]
#[command(after_help = "The picture goes to standard output.")]
pub struct DrawArguments {
    /// What to draw
    subject: Subject,
    #[command(flatten)]
    files: Files,
    /// For `order`, `schedule` and `policy`: this plan, in place of one that is found now
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// For `schedule`: a lane for each object of this type [default: for each first argument]
    #[arg(long, value_name = "TYPE")]
    agents: Option<String>,
    /// For `order` and `tree`: the method
    #[arg(long, value_name = "NAME", value_parser = methods(), ignore_case = true)]
    method: Option<Method>,
    /// For `order` and `tree`: the heuristic
    #[arg(long, value_name = "NAME", value_parser = heuristics(), value_delimiter = ',', ignore_case = true)]
    heuristic: Vec<Heuristic>,
    #[command(flatten)]
    limits: LimitArguments,
    /// Write Graphviz's DOT in place of SVG
    #[arg(long)]
    dot: bool,
    #[command(flatten)]
    policy: PolicyArguments,
}

#[derive(Args)]
pub struct DimacsArguments {
    #[command(flatten)]
    files: Files,
    /// The most steps
    #[arg(long, value_name = "N")]
    horizon: u32,
    /// Which actions may share a step
    #[arg(long, value_name = "NAME", value_parser = encodings(), default_value = "exists", ignore_case = true)]
    encoding: Encoding,
    #[command(flatten)]
    limits: LimitArguments,
}

/// Loads a problem and prints what `work` makes of it.
pub fn print(
    files: &Files,
    limits: &LimitArguments,
    json: bool,
    work: impl FnOnce(&Problem, &mut Budget) -> Result<String, Error>,
) -> u8 {
    let mut budget = Budget::new(limits.limits()).observe(output::progress);
    match files
        .read()
        .and_then(|sources| Problem::read(sources, &mut budget))
        .and_then(|problem| work(&problem, &mut budget))
    {
        Ok(text) => output::answer(&text, 0),
        Err(error) => output::outcome(&error.into(), json),
    }
}

pub fn deorder(arguments: &DeorderArguments) -> u8 {
    let files = Files { domain: arguments.domain.clone(), problem: Some(arguments.problem.clone()) };
    print(&files, &arguments.limits, arguments.json, |problem, budget| {
        let order = problem.deorder(
            &problem.read_plan(&read_file(&arguments.plan)?, budget)?,
            arguments.agents.as_deref(),
            budget,
        )?;
        Ok(if arguments.json {
            format!("{}\n", serde_json::json!({ "status": "valid", "partial_order": order }))
        } else {
            order.to_string()
        })
    })
}

pub fn draw(arguments: &DrawArguments) -> u8 {
    let options = Options {
        method: arguments.method,
        heuristics: arguments.heuristic.clone(),
        ..arguments.policy.options()
    };
    print(&arguments.files, &arguments.limits, false, |problem, budget| {
        let plan = |budget: &mut Budget| -> Result<Vec<Step>, Error> {
            match &arguments.plan {
                Some(path) => problem.read_plan(&read_file(path)?, budget),
                None => Ok(problem.solve_within(&options, budget, &mut |_| {}).into_solution()?.steps),
            }
        };
        let picture: Picture = match arguments.subject {
            Subject::Graph => problem.planning_graph(budget)?,
            Subject::Tree => problem.search_tree(&options, budget)?,
            Subject::Order => problem.deorder(&plan(budget)?, None, budget)?.picture(),
            Subject::Decomposition => {
                let picture = problem
                    .solve_within(&options, budget, &mut |_| {})
                    .into_solution()?
                    .decomposition_picture();
                picture.ok_or_else(|| {
                    Error::new(Status::UsageError, "usage", "the problem has no `(:htn ...)`")
                })?
            }
            Subject::Policy => problem
                .policy_picture(&policy_of(problem, arguments.plan.as_ref(), &options, budget)?, budget)?,
            Subject::Schedule | Subject::Convergence if arguments.dot => {
                return Err(Error::new(Status::UsageError, "usage", "a chart has no form in DOT"));
            }
            Subject::Convergence => {
                let outcome = problem.solve_within(&options, budget, &mut |_| {});
                let plot = outcome.policy.as_ref().and_then(|found| found.convergence_svg());
                return plot.ok_or_else(|| {
                    outcome.into_policy().err().unwrap_or(Error::new(
                        Status::UsageError,
                        "usage",
                        "this task is solved without bounds that close in",
                    ))
                });
            }
            Subject::Schedule => {
                return Ok(problem.timeline(&plan(budget)?, arguments.agents.as_deref(), budget)?.to_svg());
            }
        };
        Ok(if arguments.dot { picture.to_dot() } else { picture.to_svg() })
    })
}

pub fn dimacs(arguments: &DimacsArguments) -> u8 {
    print(&arguments.files, &arguments.limits, false, |problem, budget| {
        problem.dimacs(arguments.encoding, arguments.horizon as usize, budget)
    })
}
