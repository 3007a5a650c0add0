//! Paths, options and ways to run the command.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use planward::{Budget, Heuristic, Limits, Method, Mode, Options, Outcome, Problem};

pub const DELIVERY: [&str; 2] = ["examples/delivery/domain.pddl", "examples/delivery/problem.pddl"];

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn delivery_texts() -> [String; 2] {
    DELIVERY.map(|path| std::fs::read_to_string(root().join(path)).unwrap())
}

pub fn example(name: &str) -> Problem {
    let folder = root().join("examples").join(name);
    Problem::load(folder.join("domain.pddl"), folder.join("problem.pddl")).unwrap()
}

pub fn delivery() -> Problem {
    example("delivery")
}

pub fn pick<T: Copy>(random: &mut fastrand::Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}

/// A limit on ticks keeps a fault from hanging the tests, on any machine alike.
pub fn solve_within(problem: &Problem, options: &Options, ticks: u64) -> Outcome {
    problem.solve_within(
        options,
        &mut Budget::new(Limits { ticks: Some(ticks), ..Limits::default() }),
        &mut |_| {},
    )
}

/// Options for one thread.
pub fn options(mode: Mode, method: Option<Method>, heuristics: &[Heuristic]) -> Options {
    Options {
        mode,
        method,
        heuristics: heuristics.to_vec(),
        threads: Some(NonZeroUsize::MIN),
        ..Options::default()
    }
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("not JSON: {} {}", self.stdout, self.stderr))
    }
}

pub fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_planward"));
    command.current_dir(folder).args(arguments);
    command
}

pub fn run(folder: &Path, arguments: &[&str]) -> Output {
    let output = command(folder, arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// A folder that holds `domain.pddl` and `problem.pddl`.
pub fn folder_with([domain, problem]: &[String; 2]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("domain.pddl"), domain).unwrap();
    std::fs::write(folder.path().join("problem.pddl"), problem).unwrap();
    folder
}

/// A sliding puzzle with two tiles swapped. It has no plan, and no search can show that in a lifetime.
pub fn endless_puzzle() -> [String; 2] {
    const SIDE: usize = 6;
    let domain = "(define (domain puzzle) (:requirements :typing) (:types tile cell)
        (:predicates (on ?t - tile ?c - cell) (empty ?c - cell) (next ?a ?b - cell))
        (:action slide :parameters (?t - tile ?a ?b - cell) :precondition (and (on ?t ?a) (empty ?b) (next ?a ?b))
          :effect (and (not (on ?t ?a)) (not (empty ?b)) (on ?t ?b) (empty ?a))))";
    let all =
        |range: std::ops::Range<usize>, text: &dyn Fn(usize) -> String| range.map(text).collect::<String>();
    let cells = SIDE * SIDE;
    let link = |a: usize, b: usize| format!("(next c{a} c{b}) (next c{b} c{a}) ");
    let problem = format!(
        "(define (problem swapped) (:domain puzzle) (:objects {} - tile {} - cell) (:init (empty c0) {} {} {}) (:goal (and {})))",
        all(1..cells, &|n| format!("t{n} ")),
        all(0..cells, &|n| format!("c{n} ")),
        all(1..cells, &|n| if n % SIDE > 0 { link(n - 1, n) } else { String::new() }),
        all(SIDE..cells, &|n| link(n - SIDE, n)),
        all(1..cells, &|n| format!("(on t{n} c{})", if n < 3 { 3 - n } else { n })),
        all(1..cells, &|n| format!("(on t{n} c{n})")),
    );
    [domain.to_owned(), problem]
}
