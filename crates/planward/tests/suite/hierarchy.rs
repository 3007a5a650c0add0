//! Hierarchies: agreement with brute force, the validator, long plans, explanations and diagnostics.

use fastrand::Rng;
use planward::{Budget, Limits, Mode, Problem, Reason, Solution, Source, Status, Validation};

use crate::hierarchy_oracle::Hierarchy;
use crate::oracle::seeds;
use crate::support::{folder_with, options, root, run, solve_within};

const TICKS: u64 = 20_000_000;

fn read([domain, problem]: &[String; 2]) -> Problem {
    Problem::from_text(domain, problem).unwrap_or_else(|error| panic!("{error}"))
}

/// The example, with some text replaced.
fn delivery(changes: &[(&str, &str)]) -> [String; 2] {
    let mut texts = ["domain.hddl", "problem.hddl"]
        .map(|name| std::fs::read_to_string(root().join("examples/delivery").join(name)).unwrap());
    for (old, new) in changes {
        assert!(texts.iter().any(|text| text.contains(old)), "{old}");
        texts = texts.map(|text| text.replace(old, new));
    }
    texts
}

fn solution(problem: &Problem, mode: Mode) -> Solution {
    solve_within(problem, &options(mode, None, &[]), 5_000_000_000).into_solution().unwrap()
}

#[test]
fn first_and_optimal_plans_agree_with_brute_force() {
    let (mut counts, mut undecided) = ([0, 0], 0);
    for seed in seeds(700) {
        let case = Hierarchy::new(seed);
        let (problem, answer) = (read(&case.texts), case.solve(None));
        counts[usize::from(answer.cost.is_some())] += usize::from(answer.is_exact);
        for mode in [Mode::First, Mode::Anytime, Mode::Optimal] {
            let outcome = solve_within(&problem, &options(mode, None, &[]), TICKS);
            let context = || {
                format!(
                    "seed {seed}, {mode:?}\n{}\n{}\n{outcome:?}\n{answer:?}",
                    case.texts[0], case.texts[1]
                )
            };
            match &outcome.solution {
                Some(solution) => {
                    let is_possible = |best| &solution.cost >= best;
                    assert!(
                        !answer.is_exact || answer.cost.as_ref().is_some_and(is_possible),
                        "{}",
                        context()
                    );
                    assert!(
                        !solution.optimal || answer.cost.as_ref().is_none_or(|best| &solution.cost <= best),
                        "{}",
                        context()
                    );
                    assert!(solution.optimal || mode == Mode::First || !answer.is_exact, "{}", context());
                }
                None => assert_eq!(answer.cost, None, "{}", context()),
            }
            // Recursion can keep a search going for ever, unless the order is total and there are no numbers.
            if let Status::Unknown(reason) = outcome.status {
                let is_decidable = case.is_total && !case.is_numeric && outcome.solution.is_none();
                assert!(reason == Reason::TimeLimit && !answer.is_exact && !is_decidable, "{}", context());
                undecided += 1;
            } else {
                assert!(matches!(outcome.status, Status::Solved | Status::Unsolvable), "{}", context());
            }
        }
    }
    assert!(counts.iter().all(|&count| count > 100 && count > undecided), "{counts:?}, {undecided}");
}

fn mutate(solution: &mut Solution, random: &mut Rng) -> Option<()> {
    let (steps, tree) = (&mut solution.steps, solution.decomposition.as_mut()?);
    let (one, other) = (random.choice(0..steps.len())?, random.choice(0..steps.len())?);
    let (node, count) = (random.choice(0..tree.refinements.len())?, steps.len() + tree.refinements.len());
    match random.u8(..8) {
        0 => steps[one].name = format!("t{}", random.u8(..4)),
        1 => steps[one].arguments[0] = random.choice(["a", "b"])?.to_owned(),
        2 => tree.refinements[node].method = format!("m{}", random.u8(..6)),
        3 => tree.refinements[node].task.arguments[0] = random.choice(["a", "b"])?.to_owned(),
        4 => *random.choice(&mut tree.refinements[node].subtasks)? = random.usize(..count),
        // The same tree, with two steps in each other's places.
        _ => {
            steps.swap(one, other);
            let numbers =
                tree.refinements.iter_mut().flat_map(|node| &mut node.subtasks).chain(&mut tree.roots);
            numbers
                .filter(|number| [one, other].contains(number))
                .for_each(|number| *number = one + other - *number);
        }
    }
    Some(())
}

#[test]
fn a_mutated_plan_is_accepted_only_if_brute_force_can_derive_it() {
    let mut counts = [0, 0];
    for seed in seeds(700) {
        let (case, random) = (Hierarchy::new(seed), &mut Rng::with_seed(seed));
        let problem = read(&case.texts);
        let Some(original) = solve_within(&problem, &options(Mode::First, None, &[]), TICKS / 10).solution
        else {
            continue;
        };
        assert!(
            matches!(problem.validate(&original.to_string()), Ok(Validation::Valid { .. })),
            "seed {seed}"
        );
        for _ in 0..12 {
            let mut mutant = original.clone();
            if mutate(&mut mutant, random).is_none() || mutant == original {
                continue;
            }
            let is_valid = matches!(problem.validate(&mutant.to_string()).unwrap(), Validation::Valid { .. });
            counts[usize::from(is_valid)] += 1;
            if is_valid {
                let answer = case.solve(Some(&mutant.steps));
                assert!(
                    answer.cost.is_some() || !answer.is_exact,
                    "seed {seed}\n{}\n{}\n{mutant}",
                    case.texts[0],
                    case.texts[1]
                );
            }
        }
    }
    assert!(counts[0] > 500 && counts[1] > 50, "{counts:?}");
}

#[test]
fn the_validator_names_the_flaw() {
    let one = ("(deliver p1 library) (deliver p2 office) (deliver p3 mailroom)", "(deliver p1 hall)");
    let plan = "==>\n0 pick-up p1 mailroom\n1 move mailroom hall\n2 drop p1 hall\nroot 3
        3 deliver p1 hall -> fetch-and-carry 4 0 5 2\n4 go-to mailroom -> stay\n5 go-to hall -> go-next-door 1\n<==\n";
    let judge = |changes: &[(&str, &str)], plan: &str| match read(&delivery(changes)).validate(plan) {
        Ok(Validation::Invalid { diagnostic, .. }) => diagnostic.plain,
        Ok(_) => "valid".to_owned(),
        Err(error) => error.to_string(),
    };
    for (old, new, expected) in [
        ("4 0 5 2", "2 5 0 4", "valid"),
        ("\n", "\r\n", "valid"),
        ("go-to", "GO-TO", "valid"),
        ("4 0 5 2", "4 0 5", "is not below the root"),
        ("4 0 5 2", "4 0 5 2 2", "is a subtask twice"),
        ("-> stay", "-> stay 3", "is a subtask twice"),
        ("-> stay", "-> go-next-door", "does not have the subtasks"),
        ("-> stay", "-> rest", "rest"),
        ("3 deliver p1", "3 deliver p2", "does not have the subtasks"),
        (
            "0 pick-up p1 mailroom\n1 move mailroom hall",
            "1 move mailroom hall\n0 pick-up p1 mailroom",
            "in their order",
        ),
        ("move mailroom", "move lab", "(robot-at lab)"),
        ("root 3", "root 9", "no line has the ID 9"),
        ("5 go-to", "4 go-to", "the ID 4 is given twice"),
        ("==>", "", "needs a plan with its decomposition"),
    ] {
        let verdict = judge(&[one], &plan.replace(old, new));
        assert!(
            verdict.contains(expected) && (verdict == "valid") == (expected == "valid"),
            "{new}: {verdict}"
        );
    }
    let stricter = (":precondition (at ?p ?from)", ":precondition (holding ?p)");
    assert!(judge(&[one, stricter], plan).contains("has a precondition that does not hold"));
    assert!(judge(&[one, ("(:init", "(:goal (at p2 lab)) (:init")], plan).contains("(at p2 lab)"));
}

#[test]
fn many_equal_subtasks_are_not_tried_in_every_order() {
    let ids: String = (0..=60).map(|id| format!(" {id}")).collect();
    for (keyword, place, odd) in [(":subtasks", 60, "tick"), (":ordered-subtasks", 30, "ring")] {
        let problem = read(&[
            "(define (domain clock) (:action tick) (:action ring))".to_owned(),
            format!(
                "(define (problem p) (:domain clock) (:htn {keyword} (and {} (ring))))",
                "(tick)".repeat(60)
            ),
        ]);
        let steps: String =
            (0..=60).map(|id| format!("{id} {}\n", if id == place { odd } else { "tick" })).collect();
        let plan = Source::new("plan", format!("==>\n{steps}root{ids}\n<=="));
        let budget = &mut Budget::new(Limits { ticks: Some(TICKS), ..Limits::default() });
        assert!(
            matches!(problem.validate_within(&plan, budget), Ok(Validation::Invalid { .. })),
            "{keyword}"
        );
    }
}

#[test]
fn deliveries_interleave_unless_they_are_ordered() {
    let cost = |changes| solution(&read(&delivery(changes)), Mode::Optimal).cost.to_string();
    assert_eq!(cost(&[]), "12");
    assert_eq!(cost(&[("(:htn :subtasks", "(:htn :ordered-subtasks")]), "18");
}

#[test]
fn the_command_prints_every_form() {
    let folder = folder_with(&delivery(&[]));
    let output = |more: &[&str]| {
        run(folder.path(), &[&more[..1], &["domain.pddl", "problem.pddl"], &more[1..]].concat())
    };
    let plan = output(&["solve", "--plan-file", "plan"]);
    assert!(plan.stdout.starts_with("==>\n0 ") && plan.stdout.ends_with("\n<==\n"), "{}", plan.stdout);
    assert_eq!(output(&["validate", "plan"]).code, 0);
    assert!(
        output(&["solve", "--tree"])
            .stdout
            .starts_with("(deliver p1 library) by fetch-and-carry\n  (go-to mailroom)")
    );
    let json = output(&["solve", "--json"]).json();
    let (tree, steps) = (&json["decomposition"], json["plan"].as_array().unwrap().len());
    assert_eq!(
        tree["tasks"][tree["roots"][2].as_u64().unwrap() as usize - steps]["task"],
        "(deliver p3 mailroom)"
    );
    let picture = run(folder.path(), &["draw", "decomposition", "domain.pddl", "problem.pddl"]);
    assert!(
        picture.stdout.contains("<svg") && picture.stdout.contains("fetch-and-carry"),
        "{}",
        picture.stderr
    );
    assert_eq!(output(&["solve", "--method", "sat"]).code, 34);
}

/// A binary counter that runs through all its values, in a recursion that is as deep as the plan is long.
fn counter(bits: usize, subtasks: &str) -> Problem {
    let domain = format!(
        "(define (domain counter) (:predicates (on ?b) (next ?a ?b) (lowest ?b) (highest ?b)) (:task count :parameters (?b))
        (:method stop :parameters (?b) :task (count ?b) :precondition (highest ?b))
        (:method carry :parameters (?b ?n) :task (count ?b) :precondition (and (on ?b) (next ?b ?n))
          :ordered-subtasks (and (clear ?b) (count ?n) {subtasks}))
        (:method restart :parameters (?b ?n) :task (count ?b) :precondition (and (not (on ?b)) (not (highest ?b)) (lowest ?n))
          :ordered-subtasks (and (set ?b) (count ?n) {subtasks}))
        (:action set :parameters (?b) :effect (on ?b)) (:action clear :parameters (?b) :effect (not (on ?b))) (:action rest))"
    );
    let objects: String = (0..=bits).map(|bit| format!("b{bit} ")).collect();
    let links: String = (0..bits).map(|bit| format!("(next b{bit} b{})", bit + 1)).collect();
    let problem = format!(
        "(define (problem p) (:domain counter) (:objects {objects}) (:htn :subtasks (count b0))
        (:init (lowest b0) (highest b{bits}) {links}))"
    );
    read(&[domain, problem])
}

#[test]
fn a_deep_plan_needs_no_stack_and_linear_work() {
    for (subtasks, width) in [("", 1), ("(rest)", 2)] {
        let work = [11, 14].map(|bits| {
            let (problem, budget) = (counter(bits, subtasks), &mut Budget::default());
            let outcome = problem.solve_within(&options(Mode::First, None, &[]), budget, &mut |_| {});
            let (expanded, solution) = (outcome.statistics.expanded, outcome.into_solution().unwrap());
            assert_eq!(solution.steps.len(), width * ((2 << bits) - 2));
            let (file, budget) = (Source::new("plan", solution.to_string()), &mut Budget::default());
            assert!(matches!(problem.validate_within(&file, budget), Ok(Validation::Valid { .. })));
            [expanded, budget.spent(), solution.tree().len() as u64]
        });
        // Eight times the steps would take 64 times the work if it were quadratic.
        assert!((0..3).all(|kind| work[1][kind] < 20 * work[0][kind]), "{work:?}");
    }
}

#[test]
fn a_task_without_a_decomposition_is_explained() {
    let explain = |changes: &[(&str, &str)]| {
        let texts = delivery(&[changes, &[("(:htn :subtasks", "(:htn :ordered-subtasks")]].concat());
        let outcome = solve_within(&read(&texts), &options(Mode::First, None, &[]), TICKS);
        assert_eq!(outcome.status, Status::Unsolvable);
        outcome.diagnostics.iter().map(|diagnostic| diagnostic.plain.clone()).collect::<String>()
    };
    for (change, expected) in [
        (
            ("(at p2 mailroom)", ""),
            &[
                "the task (deliver p2 office) cannot be decomposed",
                "`fetch-and-carry` needs (at p2 ?from) to be true",
            ][..],
        ),
        (
            ("(door mailroom hall)", ""),
            &[
                "the task (go-to library) cannot be decomposed",
                "`stay` needs (robot-at library)",
                "`go-next-door` needs",
                "`go-through` needs",
            ],
        ),
        (("(:init", "(:goal (at p1 lab)) (:init"), &["never so that the goal holds"]),
    ] {
        let text = explain(&[change]);
        assert!(expected.iter().all(|part| text.contains(part)), "{text}");
    }
}

#[test]
fn numbers_choose_between_methods() {
    let texts = |cash: &str| {
        [
            "(define (domain travel) (:functions (cash) (distance) (total-cost)) (:task travel)
            (:method on-foot :task (travel) :precondition (<= (distance) 2) :subtasks (walk))
            (:method by-taxi :task (travel) :ordered-subtasks (and (ride) (pay)))
            (:method by-bank :task (travel) :ordered-subtasks (and (withdraw) (travel)))
            (:action walk) (:action ride :effect (increase (total-cost) (distance)))
            (:action withdraw :precondition (< (cash) 5) :effect (and (increase (cash) 0.1) (increase (total-cost) 1)))
            (:action pay :precondition (>= (cash) (* 0.1 (distance))) :effect (decrease (cash) (* 0.1 (distance)))))".to_owned(),
            format!("(define (problem p) (:domain travel) (:htn :subtasks (travel)) (:init (= (distance) 3) {cash}) (:metric minimize (total-cost)))"),
        ]
    };
    let best = solution(&read(&texts("(= (cash) 0.1)")), Mode::Optimal);
    let names: Vec<_> = best.steps.iter().map(|step| &*step.name).collect();
    assert_eq!((names, best.cost.to_string()), (vec!["withdraw", "withdraw", "ride", "pay"], "5".to_owned()));
    assert_eq!(
        solve_within(&read(&texts("")), &options(Mode::First, None, &[]), TICKS).status,
        Status::Unsolvable
    );
}

#[test]
fn a_loop_that_only_costs_is_seen_to_be_one() {
    let problem = read(&[
        "(define (domain d) (:functions (level) (total-cost)) (:task idle)
        (:method again :task (idle) :ordered-subtasks (and (wait) (idle))) (:method stop :task (idle) :subtasks (fill))
        (:action wait :effect (increase (total-cost) 1)) (:action fill :effect (increase (level) 1)))".to_owned(),
        "(define (problem p) (:domain d) (:htn :subtasks (idle)) (:init (= (level) 0) (= (total-cost) 0))
        (:goal (>= (level) 2)) (:metric minimize (total-cost)))".to_owned(),
    ]);
    assert_eq!(solve_within(&problem, &options(Mode::First, None, &[]), TICKS).status, Status::Unsolvable);
}

#[test]
fn mistakes_are_located() {
    let cycle = ":subtasks (and (x (move ?from ?to)) (y (go-to ?to))) :ordering (and (< x y) (< y x))";
    for (old, new, expected) in [
        ("(go-to ?from)", "(goto ?from)", "`go-to`"),
        ("(go-to ?from)", "(go-to ?from ?to)", "takes 1 argument"),
        ("(go-to ?from)", "(go-to ?p)", "parcel"),
        ("(go-to ?from)", "(go-to ?start)", "?start"),
        ("(deliver p2 office)", "(deliver p9 office)", "p9"),
        (":task (deliver ?p ?to)", "", "has no `:task`"),
        (":task (deliver ?p ?to)", ":task (drop ?p ?to)", "is an action"),
        ("(:method stay", "(:method go-through", "two methods"),
        ("(:task go-to", "(:task move) (:task go-to", "already names"),
        (":ordered-subtasks (move ?from ?to)", cycle, "cycle"),
        (":ordered-subtasks (move ?from ?to)", ":subtasks (x (move ?from ?to)) :ordering (< x z)", "label"),
        ("(:action move", "(:durative-action wait :duration (= ?duration 1)) (:action move", "durative"),
    ] {
        let [domain, problem] = delivery(&[(old, new)]);
        let text = Problem::from_text(&domain, &problem).expect_err(new).to_string();
        assert!(text.contains(expected) && text.contains("-->"), "{new}: {text}");
    }
}
