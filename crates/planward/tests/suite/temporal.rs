//! Random tasks with time agree with brute force over short schedules, and the examples have their known shape.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use planward::{Budget, Mode, Problem, Status, Step, Timing, Validation, number};
use planward_model::Model;
use planward_validate::{Interpreter, State, follow_schedule};

use crate::oracle::{model, seeds, sorted};
use crate::support::{example, options, pick, root, run, solve_within};

const LITERALS: [&str; 8] = ["(p)", "(q)", "(r)", "(s)", "(p)", "(q)", "(not (p))", "(not (q))"];
const COMPARISONS: [&str; 5] = ["(>= (x) 1)", "(<= (x) 2)", "(> (x) 2)", "(< (x) 1)", "(d)"];

/// The domain, the initial state, and the durations that brute force tries for each action.
fn task(seed: u64) -> (String, String, Vec<&'static [u8]>) {
    let random = &mut Rng::with_seed(seed);
    let (has_numbers, has_flows, has_deferred) = (seed % 2 == 1, seed % 8 == 7, seed % 8 == 4);
    let condition = |random: &mut Rng| {
        pick(random, if has_numbers && random.clone().u8(..3) == 0 { &COMPARISONS } else { &LITERALS })
    };
    let (mut actions, mut durations) = (String::new(), Vec::new());
    for index in 0..3 {
        let (duration, tried): (_, &[u8]) = pick(
            random,
            &[
                ("(= ?duration 1)", &[1][..]),
                ("(= ?duration 2)", &[2]),
                ("(= ?duration 3)", &[3]),
                ("(and (>= ?duration 1) (<= ?duration 3))", &[1, 3]),
                ("", &[]),
            ],
        );
        let (mut needs, mut effects) = (String::new(), String::new());
        let timed = |when: &str, part: &str| {
            if tried.is_empty() { part.to_owned() } else { format!("({when} {part})") }
        };
        for _ in 0..random.u8(..3) {
            needs += &timed(pick(random, &["at start", "over all", "at end"]), condition(random));
        }
        for _ in 0..random.u8(1..4) {
            let change = match random.u8(..6) {
                0 | 1 if has_numbers => {
                    pick(random, &["(increase (x) 1)", "(decrease (x) 1)", "(assign (x) 2)"]).to_owned()
                }
                2 => format!("(when {} {})", condition(random), pick(random, &LITERALS)),
                _ => pick(random, &LITERALS).to_owned(),
            };
            effects += &timed(pick(random, &["at start", "at end"]), &change);
        }
        if has_flows && !tried.is_empty() {
            effects += pick(random, &["(increase (x) (* #t 1))", "(decrease (x) (* #t 0.5))", ""]);
        } else if has_deferred && !tried.is_empty() {
            effects += &format!(
                "(when ({} {}) (at end {}))",
                pick(random, &["at start", "over all"]),
                condition(random),
                pick(random, &LITERALS)
            );
        }
        actions += &match duration {
            "" => format!("(:action a{index} :precondition (and {needs}) :effect (and {effects}))\n"),
            _ => format!(
                "(:durative-action a{index} :duration {duration} :condition (and {needs}) :effect (and {effects}))\n"
            ),
        };
        durations.push(tried);
    }
    let events: String = (0..random.u8(1..3))
        .map(|index| format!("(at {}.25 {})", 2 * index + random.u8(..2), pick(random, &LITERALS)))
        .collect();
    let domain = format!(
        "(define (domain d) (:predicates (p) (q) (r) (s) (d)) (:functions (x)) (:derived (d) (or (r) (not (q))))\n{actions})"
    );
    (domain, format!("(:init (= (x) 1) {} {events})", pick(random, &["", "(p)", "(q)"])), durations)
}

/// Every last state of a schedule of at most three steps that start on a grid.
fn last_states(model: &Model, durations: &[&[u8]]) -> Vec<State> {
    let mut steps = vec![None];
    for half in 0..7 {
        for (index, tried) in durations.iter().enumerate() {
            for duration in tried
                .iter()
                .map(|&duration| Some(number::from_integer(duration)))
                .chain(tried.is_empty().then_some(None))
            {
                let timing = Some(Box::new(Timing {
                    start: number::from_integer(half) / number::from_integer(2),
                    duration,
                }));
                steps.push(Some(Step {
                    name: format!("a{index}"),
                    arguments: Vec::new(),
                    timing,
                    span: None,
                }));
            }
        }
    }
    let mut found = BTreeMap::new();
    for (first, second, third) in
        (0..steps.len()).flat_map(|c| (0..=c).flat_map(move |b| (0..=b).map(move |a| (a, b, c))))
    {
        let (plan, mut last): (Vec<_>, _) = (
            [first, second, third].iter().flat_map(|&index| steps[index].clone()).collect(),
            State::default(),
        );
        if follow_schedule(model, &plan, &mut |_, state| last.clone_from(state), &mut Budget::default())
            .unwrap()
            .is_ok()
        {
            found.insert((sorted(&last), last.values.values().cloned().collect::<BTreeSet<_>>()), last);
        }
    }
    found.into_values().collect()
}

#[test]
fn what_brute_force_can_schedule_is_solved() {
    let (mut solved, mut proved, mut given_up) = (0, 0, 0);
    for seed in seeds(160) {
        let (domain, init, durations) = task(seed);
        let texts = |goal: &str| {
            [domain.clone(), format!("(define (problem p) (:domain d) {init} (:goal (and {goal})))")]
        };
        let (states, random) = (last_states(&model(&texts("")), &durations), &mut Rng::with_seed(seed));
        for _ in 0..6 {
            let texts = texts(
                &[
                    pick(random, &LITERALS),
                    pick(random, &LITERALS),
                    pick(random, if seed % 2 == 1 { &COMPARISONS } else { &LITERALS }),
                ]
                .concat(),
            );
            let (model, problem) = (model(&texts), Problem::from_text(&texts[0], &texts[1]).unwrap());
            let has_plan = states
                .iter()
                .any(|state| Interpreter::new(&model).is_goal(state, &mut Budget::default()).unwrap());
            let outcome = solve_within(
                &problem,
                &options(Mode::First, None, &[]),
                if has_plan { 600_000_000 } else { 60_000_000 },
            );
            let context = format!(
                "seed {seed}\n{}\n{}\n{:?} {:?}",
                texts[0],
                texts[1],
                outcome.status,
                outcome.diagnostics.last().map(|last| &last.message)
            );
            assert!(outcome.diagnostics.iter().all(|diagnostic| diagnostic.code != "internal"), "{context}");
            match outcome.status {
                Status::Solved => solved += 1,
                Status::Unsolvable => {
                    assert!(!has_plan, "{context}");
                    proved += 1;
                }
                // Search is incomplete where an effect depends on all the states during its action.
                _ if seed % 8 == 7 || seed % 8 == 4 => given_up += usize::from(has_plan),
                _ => assert!(!has_plan, "{context}"),
            }
        }
    }
    assert!(given_up * 100 < solved && solved > 150 && proved > 150, "{solved} {proved} {given_up}");
}

#[test]
fn the_rover_keeps_its_limits_and_its_windows() {
    let rover = example("rover");
    let plan = rover.solve(&options(Mode::First, None, &[])).into_solution().unwrap();
    let timeline = rover.timeline(&plan.steps, None, &mut Budget::default()).unwrap();
    assert!((535.0..560.0).contains(&timeline.makespan));
    let agents: Vec<_> = timeline.lanes.iter().flat_map(|lane| lane.agent.as_deref()).collect();
    assert_eq!(agents, ["camera", "scout", "spectrometer"]);
    let window = timeline.windows.iter().find(|window| window.atom == "(orbiter-overhead)").unwrap();
    assert_eq!(window.open, [(210.0, 250.0), (520.0, 560.0)]);
    let battery = timeline.curves.iter().find(|curve| curve.fluent == "(battery scout)").unwrap();
    assert!(battery.points.len() > 6 && battery.points.iter().all(|point| (20.0..=160.0).contains(&point.1)));
}

#[test]
fn the_validator_says_when_a_battery_runs_low() {
    let plan = "31: (drive scout lander ridge) [40]\n72: (drive scout ridge crater) [50]";
    let Validation::Invalid { step, diagnostic } = example("rover").validate(plan).unwrap() else { panic!() };
    assert_eq!(step, Some(2));
    assert!(
        diagnostic.message.contains("invariant") && diagnostic.message.contains("(battery scout) is "),
        "{}",
        diagnostic.message
    );
}

#[test]
fn the_operating_rooms_meet_the_deadline() {
    let surgery = example("surgery");
    let plan =
        solve_within(&surgery, &options(Mode::Anytime, None, &[]), 200_000_000).into_solution().unwrap();
    // The second surgeon works from minute 60, for 195 minutes.
    assert!((255.0..256.0).contains(&number::to_f64(&plan.cost)), "{plan}");
    let svg = run(
        &root().join("examples/surgery"),
        &["draw", "schedule", "domain.pddl", "problem.pddl", "--agents", "staff"],
    )
    .stdout;
    assert!(
        [">nurse1<", ">orthopaedic<", ">(in-time appendix)<"].iter().all(|label| svg.contains(label)),
        "{svg}"
    );
}
