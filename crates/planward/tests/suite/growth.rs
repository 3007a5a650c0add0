//! Large but easy tasks take little work, counted in ticks, and the short cuts that see to that change no answer.

use fastrand::Rng;
use planward::{Heuristic, Method, Mode, Options, Outcome, Problem, Status, Validation, number};

use crate::oracle::seeds;
use crate::support::{options, pick, solve_within};

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect::<Vec<_>>().join(" ")
}

fn first_plan(problem: &Problem, ticks: u64) -> Outcome {
    solve_within(problem, &options(Mode::First, None, &[]), ticks)
}

#[test]
fn a_chain_of_jobs_misses_its_deadline_by_a_proof() {
    const JOBS: usize = 60;
    // The last job starts at 118, and lasts until 120.
    for (when, too_early, in_time) in [("at start", 117, 119), ("over all", 119, 121), ("at end", 119, 121)] {
        let domain = format!(
            "(define (domain d) (:predicates (done ?j) (follows ?a ?b) (open))
              (:durative-action work :parameters (?a ?b) :duration (= ?duration 2) :effect (at end (done ?b))
                :condition (and (at start (done ?a)) (at start (follows ?a ?b)) ({when} (open)))))"
        );
        let status = |events: String| {
            let problem = format!(
                "(define (problem p) (:domain d) (:objects {}) (:init (open) {events} (done j0) {}) (:goal (done j{JOBS})))",
                each(JOBS + 1, |n| format!("j{n}")),
                each(JOBS, |n| format!("(follows j{n} j{})", n + 1)),
            );
            first_plan(&Problem::from_text(&domain, &problem).unwrap(), 50_000_000).status
        };
        assert_eq!(status(format!("(at {too_early} (not (open)))")), Status::Unsolvable);
        assert_eq!(status(format!("(at {in_time} (not (open)))")), Status::Solved);
        assert_eq!(status(format!("(at {too_early} (not (open))) (at 200 (open))")), Status::Solved);
    }
}

const SHELVES: &str =
    "(define (domain d) (:types box shelf) (:predicates (on ?b - box ?s - shelf) (used ?s - shelf))
  (:derived (used ?s - shelf) (exists (?b - box) (on ?b ?s)))
  (:action shift :parameters (?b - box ?from ?to - shelf) :precondition (on ?b ?from)
    :effect (and (not (on ?b ?from)) (on ?b ?to)))
  (:action sweep :parameters (?from ?to - shelf)
    :effect (forall (?b - box) (when (on ?b ?from) (and (not (on ?b ?from)) (on ?b ?to))))))";

fn shelves(domain: &str, boxes: usize, goal: &str, constraints: &str) -> Problem {
    let problem = format!(
        "(define (problem p) (:domain d) (:objects {} - box s0 s1 s2 - shelf) (:init {}) (:goal (and {goal}))
          (:constraints (and {constraints})))",
        each(boxes, |n| format!("b{n}")),
        each(boxes, |n| format!("(on b{n} s{})", n % 2)),
    );
    Problem::from_text(domain, &problem).unwrap()
}

#[test]
fn a_constraint_burdens_only_the_steps_that_bear_on_it() {
    const BOXES: usize = 150;
    let domain = format!("{})", &SHELVES[..SHELVES.find("(:action sweep").unwrap()]);
    let goal = each(BOXES, |n| format!("(on b{n} s2)"));
    let listed = each(BOXES, |n| format!("(at-most-once (on b{n} s0))"));
    for constraints in [&listed, "(forall (?b - box) (at-most-once (on ?b s0)))"] {
        assert_eq!(
            first_plan(&shelves(&domain, BOXES, &goal, constraints), 150_000_000).status,
            Status::Solved
        );
    }
}

#[test]
fn constraints_on_some_objects_agree_with_brute_force() {
    let moves = [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)];
    let steps = ["shift b0", "shift b1", "sweep"]
        .map(|head| moves.map(|(from, to)| format!("({head} s{from} s{to})\n")));
    let is_valid =
        |problem: &Problem, plan: &str| matches!(problem.validate(plan).unwrap(), Validation::Valid { .. });
    let (goal, mut plans, mut candidates) = ("(on b0 s2) (on b1 s0)", vec![String::new()], Vec::new());
    let free = shelves(SHELVES, 2, goal, "");
    for _ in 0..3 {
        plans = plans
            .iter()
            .flat_map(|plan| steps.as_flattened().iter().map(move |step| format!("{plan}{step}")))
            .collect();
        candidates.extend(plans.iter().filter(|plan| is_valid(&free, plan)).cloned());
    }
    let mut lengths = [0; 5];
    for seed in seeds(60) {
        let random = &mut Rng::with_seed(seed);
        let condition = |random: &mut Rng| {
            let shelf = pick(random, &["s0", "s1", "s2"]);
            let atom = match pick(random, &["b0", "b1", "?b", "?b", ""]) {
                "" => format!("(used {shelf})"),
                subject => format!("(on {subject} {shelf})"),
            };
            if random.u8(..4) == 0 { format!("(not {atom})") } else { atom }
        };
        let constraint = |random: &mut Rng| {
            let [first, second] = [(); 2].map(|()| condition(random));
            let modal = match random.u8(..5) {
                0 => format!("always (or {first} {second})"),
                1 => format!("sometime (and {first} {second})"),
                2 => format!("at-most-once {first}"),
                3 => format!("sometime-before {first} {second}"),
                _ => format!("sometime-after {first} {second}"),
            };
            format!("(forall (?b - box) ({modal}))")
        };
        let constraints = [(); 2].map(|()| constraint(random)).concat();
        let problem = shelves(SHELVES, 2, goal, &constraints);
        let shortest =
            candidates.iter().find(|plan| is_valid(&problem, plan)).map(|plan| plan.lines().count());
        let outcome = solve_within(&problem, &options(Mode::Optimal, None, &[]), 200_000_000);
        assert!(matches!(outcome.status, Status::Solved | Status::Unsolvable), "{constraints}: {outcome:?}");
        let found = outcome.solution.map(|solution| number::to_f64(&solution.cost) as usize);
        assert_eq!(found.filter(|&length| length <= 3), shortest, "{constraints}");
        lengths[found.map_or(0, |length| length.min(4))] += 1;
    }
    assert!(lengths[0] > 5 && lengths[2] > 5 && lengths[3] + lengths[4] > 2, "{lengths:?}");
}

#[test]
fn a_key_in_one_of_many_boxes_is_found_without_weighing_every_look() {
    const BOXES: usize = 120;
    let domain = "(define (domain d) (:predicates (in ?b) (found))
      (:action look :parameters (?b) :observe (in ?b))
      (:action take :parameters (?b) :precondition (in ?b) :effect (found)))";
    let problem = format!(
        "(define (problem p) (:domain d) (:objects {}) (:init (oneof {})) (:goal (found)))",
        each(BOXES, |n| format!("b{n}")),
        each(BOXES, |n| format!("(in b{n})")),
    );
    assert_eq!(first_plan(&Problem::from_text(domain, &problem).unwrap(), 50_000_000).status, Status::Solved);
}

/// Stops on a one-way line, from each of which one can go back to the first. Each has a form to sign and stamp.
fn line(stops: usize) -> Problem {
    let domain = "(define (domain d) (:constants s0) (:predicates (at ?s) (next ?a ?b) (signed ?s) (stamped ?s))
      (:action ride :parameters (?a ?b) :precondition (and (at ?a) (next ?a ?b)) :effect (and (not (at ?a)) (at ?b)))
      (:action return :parameters (?a) :precondition (at ?a) :effect (and (not (at ?a)) (at s0)))
      (:action sign :parameters (?s) :precondition (at ?s) :effect (signed ?s))
      (:action stamp :parameters (?s) :precondition (and (at ?s) (signed ?s)) :effect (stamped ?s)))";
    let problem = format!(
        "(define (problem p) (:domain d) (:objects {}) (:init (at s0) {}) (:goal (and {})))",
        each(stops, |n| format!("s{}", n + 1)),
        each(stops, |n| format!("(next s{n} s{})", n + 1)),
        each(stops, |n| format!("(stamped s{})", n + 1)),
    );
    Problem::from_text(domain, &problem).unwrap()
}

#[test]
fn what_can_be_done_on_the_way_needs_no_trip_of_its_own() {
    // h-add rides past many stops before it turns to them.
    let asked = Options { lazy: true, ..options(Mode::First, Some(Method::Greedy), &[Heuristic::Additive]) };
    assert_eq!(solve_within(&line(40), &asked, 50_000_000).solution.unwrap().steps.len(), 3 * 40);
}

#[test]
fn h_plus_does_not_branch_where_the_cuts_are_exact() {
    let outcome = solve_within(
        &line(30),
        &options(Mode::First, Some(Method::AStar), &[Heuristic::OptimalRelaxedPlan]),
        20_000_000,
    );
    assert_eq!(outcome.statistics.initial_h, Some(90.into()));
    assert_eq!(outcome.solution.unwrap().steps.len(), 90);
}

#[test]
fn tall_towers_are_rebuilt_a_goal_at_a_time() {
    const BLOCKS: usize = 100;
    let domain = "(define (domain d) (:predicates (on ?a ?b) (down ?a) (top ?a) (held ?a) (idle))
      (:action lift :parameters (?a) :precondition (and (idle) (top ?a) (down ?a))
        :effect (and (held ?a) (not (idle)) (not (top ?a)) (not (down ?a))))
      (:action lower :parameters (?a) :precondition (held ?a) :effect (and (not (held ?a)) (idle) (top ?a) (down ?a)))
      (:action take :parameters (?a ?b) :precondition (and (idle) (top ?a) (on ?a ?b))
        :effect (and (held ?a) (top ?b) (not (idle)) (not (top ?a)) (not (on ?a ?b))))
      (:action put :parameters (?a ?b) :precondition (and (held ?a) (top ?b))
        :effect (and (not (held ?a)) (not (top ?b)) (idle) (top ?a) (on ?a ?b))))";
    let mut order: Vec<_> = (0..BLOCKS).collect();
    Rng::with_seed(0).shuffle(&mut order);
    let problem = format!(
        "(define (problem p) (:domain d) (:objects {}) (:init (idle) {} {}) (:goal (and {})))",
        each(BLOCKS, |n| format!("b{n}")),
        each(BLOCKS, |n| if n % 20 == 0 { format!("(down b{n})") } else { format!("(on b{n} b{})", n - 1) }),
        each(BLOCKS / 20, |n| format!("(top b{})", 20 * n + 19)),
        each(BLOCKS, |n| if n % 20 == 0 {
            String::new()
        } else {
            format!("(on b{} b{})", order[n], order[n - 1])
        }),
    );
    let outcome = first_plan(&Problem::from_text(domain, &problem).unwrap(), 1_000_000_000);
    assert!(outcome.solution.unwrap().steps.len() <= 5 * BLOCKS);
}
