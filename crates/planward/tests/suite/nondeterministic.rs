//! FOND, conformant and contingent planning against brute force over listed states and beliefs.

use std::collections::{BTreeMap, BTreeSet};

use planward::{
    Budget, Guarantee, Mode, Options, PlanNode, Policy, PolicyForm, Problem, Status, Trials, Validation,
    number,
};

use crate::chance::{self, Kind, Literals, STATES, Task};
use crate::oracle::seeds;
use crate::support::{example, folder_with, options, root, run, solve_within};

const TICKS: u64 = 2_000_000_000;

fn is_valid(problem: &Problem, policy: &Policy) -> bool {
    matches!(problem.validate(&serde_json::to_string(policy).unwrap()).unwrap(), Validation::ValidPolicy(_))
}

#[test]
fn fond_policies_and_their_mutations_agree_with_brute_force() {
    let (mut counts, mut rejected) = ([0; 3], 0);
    for seed in seeds(700) {
        let task = Task::random(seed, Kind::Fond);
        let (problem, start, all) = (task.problem(), task.starts[0], [true; STATES]);
        let truth = |allowed: &dyn Fn(usize, usize) -> bool| {
            [
                task.almost_sure(allowed)[start],
                task.winning(all, true, allowed)[start],
                task.winning(all, false, allowed)[start],
            ]
        };
        for (place, guarantee) in Guarantee::ALL.into_iter().enumerate() {
            let outcome = solve_within(
                &problem,
                &Options { guarantee: Some(guarantee), ..options(Mode::First, None, &[]) },
                TICKS,
            );
            let exists = truth(&|_, _| true)[place];
            assert_eq!(
                outcome.status,
                if exists { Status::Solved } else { Status::Unsolvable },
                "seed {seed} {guarantee:?} {:?}",
                outcome.diagnostics
            );
            counts[place] += usize::from(exists);
            let Some(Policy { form: PolicyForm::Rules { mut rules }, .. }) =
                outcome.policy.map(|found| found.policy).filter(|_| place < 2)
            else {
                continue;
            };
            for mutation in 0..3 {
                match (mutation, rules.len()) {
                    (0, _) | (_, 0) => {}
                    (1, count) => rules[seed as usize % count].action = format!("(a{})", seed % 3),
                    (_, count) => drop(rules.remove(seed as usize % count)),
                }
                let follows = |state, action| {
                    rules
                        .iter()
                        .find(|rule| Literals::parse(&rule.condition).hold(state))
                        .is_some_and(|rule| chance::number(&rule.action) == action)
                };
                let (works, policy) = (
                    truth(&follows)[place],
                    Policy {
                        guarantee: Some(guarantee),
                        ..PolicyForm::Rules { rules: rules.clone() }.into()
                    },
                );
                assert!(works || mutation > 0, "seed {seed}");
                assert_eq!(is_valid(&problem, &policy), works, "seed {seed}, mutation {mutation}");
                rejected += usize::from(!works);
            }
        }
    }
    assert!(counts[1] < counts[0] && counts[0] < counts[2] && rejected > 100, "{counts:?} {rejected}");
}

/// The least worst-case cost from the initial belief.
fn least_worst_case(task: &Task) -> Option<u32> {
    let start = BTreeSet::from_iter(task.starts.iter().copied());
    let (mut choices, mut open) = (BTreeMap::new(), vec![start.clone()]);
    while let Some(belief) = open.pop() {
        if choices.contains_key(&belief) {
            continue;
        }
        let usable = task
            .actions
            .iter()
            .filter(|action| belief.iter().all(|&state| !action.outcomes(state).is_empty()));
        let own: Vec<(u32, Vec<BTreeSet<usize>>)> = usable
            .map(|action| {
                let next = belief.iter().flat_map(|&state| action.outcomes(state)).map(|outcome| outcome.1);
                let (yes, no): (BTreeSet<_>, _) =
                    next.partition(|state| action.sensor.is_some_and(|atom| state >> atom & 1 == 1));
                (action.cost, [yes, no].into_iter().filter(|part| !part.is_empty()).collect())
            })
            .collect();
        open.extend(own.iter().flat_map(|choice| choice.1.clone()));
        choices.insert(belief, own);
    }
    let mut costs: BTreeMap<_, _> = choices
        .keys()
        .filter(|belief| belief.iter().all(|&state| task.goal.hold(state)))
        .map(|belief| (belief, 0))
        .collect();
    loop {
        let before = costs.clone();
        for (belief, own) in &choices {
            let totals = own.iter().filter_map(|(cost, parts)| {
                parts
                    .iter()
                    .try_fold(0, |worst: u32, part| Some(worst.max(*before.get(part)?)))
                    .map(|worst| cost + worst)
            });
            costs.extend(totals.chain(before.get(belief).copied()).min().map(|cost| (belief, cost)));
        }
        if costs == before {
            return costs.get(&start).copied();
        }
    }
}

/// Whether the plan from `next` on works in `state`, when the last step has observed `seen`.
fn works(task: &Task, nodes: &[PlanNode], next: Option<usize>, state: usize, seen: Option<usize>) -> bool {
    match next.and_then(|node| nodes.get(node)) {
        None => task.goal.hold(state),
        Some(PlanNode::Act { action, next }) => {
            let action = &task.actions[chance::number(action)];
            let outcomes = action.outcomes(state);
            !outcomes.is_empty()
                && outcomes.iter().all(|outcome| works(task, nodes, *next, outcome.1, action.sensor))
        }
        Some(PlanNode::Branch { atom, then, otherwise }) => {
            let atom = chance::number(atom);
            seen == Some(atom)
                && works(task, nodes, if state >> atom & 1 == 1 { *then } else { *otherwise }, state, seen)
        }
    }
}

#[test]
fn plans_under_partial_observability_and_their_mutations_agree_with_brute_force() {
    let (mut branching, mut rejected) = (0, 0);
    for (seed, kind) in seeds(700).flat_map(|seed| [(seed, Kind::Conformant), (seed, Kind::Contingent)]) {
        let task = Task::random(seed, kind);
        let (problem, least) = (task.problem(), least_worst_case(&task));
        for mode in [Mode::First, Mode::Optimal] {
            let outcome = solve_within(&problem, &options(mode, None, &[]), TICKS);
            assert_eq!(
                outcome.status,
                least.map_or(Status::Unsolvable, |_| Status::Solved),
                "seed {seed} {:?} {:?}",
                task.texts,
                outcome.diagnostics
            );
            let cost = outcome
                .solution
                .as_ref()
                .map(|plan| plan.cost.clone())
                .or(outcome.policy.as_ref().and_then(|found| found.worth.worst_case.clone()));
            assert!(
                mode == Mode::First || cost == least.map(number::from_integer),
                "seed {seed}: {cost:?}, not {least:?}"
            );
            let Ok(Policy { form: PolicyForm::Graph { mut nodes }, .. }) = outcome.into_policy() else {
                continue;
            };
            let all_work = |nodes: &[PlanNode]| {
                task.starts.iter().all(|&start| works(&task, nodes, Some(0), start, None))
            };
            assert!(all_work(&nodes), "seed {seed}");
            let branch = nodes.iter().position(|node| matches!(node, PlanNode::Branch { .. }));
            branching += usize::from(branch.is_some());
            let place = branch.unwrap_or(seed as usize % nodes.len().max(1));
            match nodes.get_mut(place) {
                Some(PlanNode::Branch { otherwise, then, .. }) => *otherwise = then.filter(|_| seed % 2 == 0),
                Some(PlanNode::Act { action, .. }) => *action = format!("(a{})", seed % 3),
                None => continue,
            }
            rejected += usize::from(!all_work(&nodes));
            assert_eq!(
                all_work(&nodes),
                is_valid(&problem, &PolicyForm::Graph { nodes }.into()),
                "seed {seed}"
            );
        }
    }
    assert!(branching > 20 && rejected > 100, "{branching} {rejected}");
}

#[test]
fn the_broken_lift_costs_a_detour() {
    let (problem, optimal) = (example("lift"), options(Mode::Optimal, None, &[]));
    let plan = problem.solve(&optimal).policy.unwrap();
    assert_eq!((plan.size().0, plan.worth.worst_case.clone()), (11, Some(number::from_integer(10))));
    let text = std::fs::read_to_string(root().join("examples/lift/problem.pddl"))
        .unwrap()
        .replace("(or (works main) (works service))", "(works main)");
    let sure = Problem::from_text(problem.sources().next().unwrap().text(), &text)
        .unwrap()
        .solve(&optimal)
        .policy
        .unwrap();
    assert_eq!((sure.size().0, sure.worth.worst_case), (5, Some(number::from_integer(5))));
    assert!(
        plan.to_string().contains("(call main lobby)\nif (works main):\n    (ride main lobby landing)\n"),
        "{plan}"
    );
    for policy in [Some(&plan.policy), None] {
        let runs = problem
            .simulate(policy, Trials { runs: 50, ..Trials::default() }, &mut Budget::default())
            .unwrap();
        assert!(runs.goal.unwrap().mean == 1.0 && runs.steps.mean > 6.0, "{runs:?}");
    }
    let Validation::Invalid { diagnostic, .. } =
        problem.validate("(load store) (move store lobby) (ride main lobby landing)").unwrap()
    else {
        panic!()
    };
    assert!(
        diagnostic.plain.contains("(ride main lobby landing)")
            && diagnostic.plain.contains("just (works service) true"),
        "{}",
        diagnostic.plain
    );
}

#[test]
fn the_command_names_the_outcome_that_defeats_every_policy() {
    let folder = folder_with(&[
        "(define (domain d) (:predicates (alive) (across) (wet)) (:action wade :precondition (alive) :effect (oneof (across) (wet) (not (alive)))))".to_owned(),
        "(define (problem p) (:domain d) (:init (alive)) (:goal (across)))".to_owned(),
    ]);
    let with = |command: &str, more: &[&str]| {
        run(folder.path(), &[&[command, "domain.pddl", "problem.pddl"], more].concat())
    };
    let refused = with("solve", &[]);
    assert!(
        refused.code == 11
            && refused.stderr.contains("(wade) can lead to a state with")
            && refused.stderr.contains("(not (alive))"),
        "{}",
        refused.stderr
    );
    assert_eq!(with("solve", &["--guarantee", "best-effort", "--plan-file", "policy.json"]).code, 0);
    assert_eq!(with("validate", &["policy.json"]).stdout, "valid\n");
    let [low, high] = [0, 1].map(|end| {
        with("simulate", &["--plan", "policy.json", "--json"]).json()["simulation"]["goal"]["interval"][end]
            .as_f64()
            .unwrap()
    });
    assert!(0.4 < low && low < 0.5 && 0.5 < high && high < 0.6, "{low} {high}");
    let path = folder.path().join("policy.json");
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace("best-effort", "strong-cyclic"))
        .unwrap();
    let invalid = with("validate", &["policy.json"]);
    assert!(
        invalid.code == 1 && invalid.stderr.contains("(wade) giving (not (alive))"),
        "{}",
        invalid.stderr
    );
}

#[test]
fn an_undeclared_type_is_accepted_only_where_it_has_one_meaning() {
    let read = |types: &str, parameter: &str| {
        let domain = format!(
            "(define (domain d) (:requirements :typing) (:types {types}) (:predicates (in ?x - {parameter})))"
        );
        Problem::from_text(&domain, "(define (problem p) (:domain d) (:objects a - parcel) (:goal (in a)))")
    };
    assert_eq!(read("", "parcel").unwrap().warnings()[0].code, "undeclared-type");
    assert!(read("parcels", "parcel").is_err() && read("", "object").is_err());
}

#[test]
fn an_initial_state_that_contradicts_itself_is_an_error() {
    let problem = Problem::from_text(
        "(define (domain d) (:predicates (a) (b)))",
        "(define (problem p) (:domain d) (:init (a) (b) (oneof (a) (b))) (:goal (a)))",
    )
    .unwrap();
    assert_eq!(problem.solve(&Options::default()).status, Status::InputError);
    assert_eq!(problem.validate("").unwrap_err().status, Status::InputError);
}

#[test]
fn a_misspelt_constant_in_an_outcome_is_never_the_reason_for_unsolvable() {
    let status = |constant: &str, goal: &str| {
        let domain = format!(
            "(define (domain d) (:constants green red) (:predicates (shows ?c) (broken))
              (:action press :effect (oneof (shows {constant}) (shows red))))"
        );
        let problem =
            Problem::from_text(&domain, &format!("(define (problem p) (:domain d) (:goal {goal}))"));
        solve_within(&problem.unwrap(), &options(Mode::First, None, &[]), 50_000_000).status
    };
    assert_eq!(status("gren", "(shows green)"), Status::InputError);
    assert_eq!(status("gren", "(shows red)"), Status::Solved);
    assert_eq!(status("green", "(broken)"), Status::Unsolvable);
}

#[test]
fn a_search_along_a_wall_sweeps_it_from_one_end() {
    let cells = |text: &dyn Fn(usize) -> String| (0..7).map(text).collect::<Vec<_>>().join(" ");
    let domain = "(define (domain d) (:predicates (at ?c) (next ?a ?b) (gap ?c) (out))
      (:action walk :parameters (?a ?b) :precondition (and (at ?a) (next ?a ?b)) :effect (and (not (at ?a)) (at ?b)))
      (:action look :parameters (?c) :precondition (at ?c) :observe (gap ?c))
      (:action leave :parameters (?c) :precondition (and (at ?c) (gap ?c)) :effect (out)))";
    let problem = format!(
        "(define (problem p) (:domain d) (:objects {}) (:init (at c3) {} (oneof {})) (:goal (out)))",
        cells(&|n| format!("c{n}")),
        cells(&|n| if n > 0 { format!("(next c{n} c{0}) (next c{0} c{n})", n - 1) } else { String::new() }),
        cells(&|n| format!("(gap c{n})")),
    );
    let outcome = solve_within(
        &Problem::from_text(domain, &problem).unwrap(),
        &options(Mode::First, None, &[]),
        50_000_000,
    );
    let PolicyForm::Graph { nodes } = outcome.into_policy().unwrap().form else { panic!() };
    // Three steps to the end and six back, six looks, and seven ways out.
    assert_eq!(nodes.iter().filter(|node| matches!(node, PlanNode::Act { .. })).count(), 22);
}
