//! Small cases at the edges of the languages and of the limits, each with its right answer.

use planward::agent::{Agent, KnowledgeBase, Settings};
use planward::{
    Budget, Guarantee, Limits, Mode, Objective, Options, Outcome, Problem, Reason, Source, Status, Trials,
};
use serde_json::json;

use crate::support::{command, folder_with, options, solve_within};

fn texts(domain: &str, problem: &str) -> [String; 2] {
    [
        format!("(define (domain d) (:predicates (p) (q) (r) (s ?o)) (:functions (x)) {domain})"),
        format!("(define (problem p) (:domain d) {problem})"),
    ]
}

fn solve(problem: &Problem) -> Outcome {
    solve_within(problem, &options(Mode::First, None, &[]), 10_000_000)
}

fn read(domain: &str, problem: &str) -> Problem {
    let [domain, problem] = texts(domain, problem);
    Problem::from_text(&domain, &problem).unwrap()
}

#[test]
fn a_chance_that_only_tends_to_zero_is_none() {
    // Whatever makes (q) true undoes (p), and the other way round; the values of the loop halve for ever.
    let actions = |head: &str, [one, other]: [&str; 2]| {
        format!(
            "(:action there :precondition (and (not (r)) (not (q))) :effect (and (q) (not (p)) ({head} {one} (r) {other} (and))))
             (:action back :precondition (and (not (r)) (q)) :effect (and (p) (not (q)) (assign (x) 1)))"
        )
    };
    let problem = "(:init (= (x) 0)) (:goal (and (p) (q) (> (x) 0)))";
    let outcome = solve(&read(&actions("probabilistic", ["0.5"; 2]), problem));
    assert_eq!(outcome.status, Status::Unsolvable);
    let best_effort = Options { guarantee: Some(Guarantee::BestEffort), ..Options::default() };
    assert_eq!(read(&actions("oneof", [""; 2]), problem).solve(&best_effort).status, Status::Unsolvable);
}

#[test]
fn a_chance_that_is_rounded_to_zero_is_one() {
    let problem = read(
        "(:action a :precondition (not (r)) :effect (probabilistic 0.5 (r) 0.5 (increase (x) 1)))",
        "(:init (= (x) 0)) (:goal (>= (x) 1200))",
    );
    let outcome = problem.solve(&Options::default());
    assert_eq!(outcome.status, Status::Solved);
    assert!(outcome.policy.unwrap().worth.bounds.unwrap()[1] > 0.0);
}

#[test]
fn numbers_beyond_the_range_of_a_solver_prove_nothing() {
    let lasting = |duration: &str, more: &str| {
        format!(
            "(:durative-action a :duration ({duration}) :condition (at start (not (p)))
              :effect (and (at start (p)) (at end (not (p))) (at end (q)) {more}))"
        )
    };
    let dear = "(:action a :effect (and (increase (total-cost) 1e400) (probabilistic 0.5 (q))))".to_owned();
    let (endless, too_large) = (Status::Unknown(Reason::TimeLimit), Status::Unknown(Reason::MemoryLimit));
    for (domain, problem, status) in [
        (lasting("= ?duration 1e14", ""), "(:goal (q))", endless),
        (lasting("<= ?duration 1e14", ""), "(:goal (q))", Status::Solved),
        (dear.clone(), "(:goal (q)) (:metric minimize (total-cost))", too_large),
        (dear, "(:init (unknown (p))) (:goal (q)) (:metric minimize (total-cost))", too_large),
    ] {
        assert_eq!(solve(&read(&domain, problem)).status, status, "{domain} {problem}");
    }
    let slow = read(
        &lasting("= ?duration 1e12", "(increase (x) (* #t 1e-12))"),
        "(:init (= (x) 0)) (:goal (>= (x) 12))",
    );
    let outcome = solve_within(&slow, &options(Mode::First, None, &[]), 30_000_000);
    assert!(matches!(outcome.status, Status::Unknown(Reason::GaveUp | Reason::TimeLimit)), "{outcome:?}");
    for (name, text) in [
        ("model.mdp", "discount: 0.9 states: 1 actions: 1 T: * identity R: * : * : * -1e308"),
        ("model.toml", "[states.only]\nstay = { reward = 1e308, to = { only = 1 } }"),
    ] {
        let error = Problem::read(vec![Source::new(name, text)], &mut Budget::default()).unwrap_err();
        assert!(error.to_string().contains("beyond the limit of 1e100"), "{error}");
    }
}

#[test]
fn a_metric_does_not_lure_a_policy_from_its_promise() {
    let problem = read(
        "(:action farm :precondition (< (x) 1) :effect (and (increase (x) 1) (decrease (total-cost) 1)))
         (:action rest :effect (assign (x) 0))
         (:action try :precondition (> (x) 0) :effect (oneof (p) (and)))",
        "(:init (= (x) 0)) (:goal (p)) (:metric minimize (total-cost))",
    );
    assert_eq!(solve(&problem).status, Status::Solved);
}

#[test]
fn with_a_discount_no_policy_beats_the_best_by_stopping() {
    let problem = read("(:action wait :precondition (not (p)) :effect (and (p) (decrease (reward) 1)))", "");
    let asked = Options { objective: Some(Objective::Reward), discount: Some(0.5), ..Options::default() };
    assert_eq!(problem.solve(&asked).policy.unwrap().worth.value, Some(-1.0));
    let idle = |discount: f64| json!({ "kind": "rules", "rules": [], "discount": discount }).to_string();
    assert_eq!(problem.validate(&idle(0.5)).unwrap().to_json()["value"], json!(null));
    assert_eq!(problem.validate(&idle(1.0)).unwrap().to_json()["value"], 0.0);
}

#[test]
fn a_simulated_pomdp_starts_in_each_state_equally_often() {
    // One of the nine initial states has (p), which is the goal.
    let problem = read(
        "(:constants a b c) (:action wait :effect (probabilistic 0.5 (q)))",
        "(:init (or (not (p)) (and (s a) (s b) (s c)))) (:goal (p))",
    );
    let policy = solve(&problem).into_policy().unwrap();
    let trials = Trials { runs: 4000, steps: 1, seed: 0 };
    let goal = problem.simulate(Some(&policy), trials, &mut Budget::default()).unwrap().goal.unwrap();
    assert!((goal.mean - 1.0 / 9.0).abs() < 0.02, "{goal:?}");
}

#[test]
fn a_goal_may_be_cancelled_while_a_step_of_its_policy_runs() {
    let problem = read("(:action try :effect (probabilistic 0.5 (p)))", "(:init (unknown (q))) (:goal (p))");
    let mut agent = Agent::new(KnowledgeBase::new(&problem).unwrap(), Settings::default()).unwrap();
    assert_eq!(agent.dispatch().unwrap().len(), 1);
    for line in [r#"{"updates": [{"cancel": "goal"}]}"#, r#"{"id": 1}"#] {
        assert_eq!(agent.obey(line.as_bytes(), &mut Budget::default()).unwrap()["event"], "ok");
    }
    assert!(agent.dispatch().unwrap().is_empty());
}

#[test]
fn no_part_of_an_overlong_line_is_obeyed() {
    let folder = folder_with(&texts("(:action a :effect (p))", "(:goal (p))"));
    let path = folder.path().join("lines");
    std::fs::write(
        &path,
        " ".repeat(Agent::MAX_LINE + 1) + "{\"id\": 1}\n{\"query\": \"(p)\", \"failed\": true}\n",
    )
    .unwrap();
    let mut agent = command(folder.path(), &["run", "domain.pddl", "problem.pddl"]);
    let output = agent.stdin(std::fs::File::open(path).unwrap()).output().unwrap();
    let lines = String::from_utf8(output.stdout).unwrap();
    assert_eq!(lines.matches(r#""event":"error""#).count(), 2, "{lines}");
    assert!(lines.contains("limit of 16 MiB") && lines.contains(r#""executed":0"#), "{lines}");
}

#[test]
fn what_is_at_a_limit_is_solved_and_what_is_past_it_is_refused() {
    let product = |count| format!("(:action a :effect (assign (x) (* 2 {})))", "(x) ".repeat(count));
    let problem = "(:init (= (x) 1)) (:goal (> (x) 1))";
    assert_eq!(solve(&read(&product(255), problem)).status, Status::Solved);
    let types: String = (0..1000).map(|kind| format!("t{} - t{kind} ", kind + 1)).collect();
    let objects: String = (0..50_000).map(|object| format!("o{object} ")).collect();
    for ([domain, problem], words) in [
        (texts("(:action a :effect (probabilistic 1e-400 (q)))", ""), "less likely than the limit of 1e-100"),
        (texts(&product(256), problem), "more factors than the limit of 256"),
        (texts(&format!("(:types {types})"), &format!("(:objects {objects} - t1000)")), "limit of 50000000"),
    ] {
        let error = Problem::from_text(&domain, &problem).unwrap_err();
        assert!(error.status == Status::InputError && error.to_string().contains(words), "{words}");
    }
}

#[test]
fn a_word_processor_s_dash_is_not_taken_for_an_object() {
    let [domain, problem] = texts("(:types room)", "(:objects hall – room) (:goal (p))");
    let error = Problem::from_text(&domain, &problem).unwrap_err();
    assert!(error.to_string().contains("`–` is a typographic dash"), "{error}");
}

#[test]
fn a_short_file_that_asks_for_much_work_can_be_stopped() {
    let head = "discount: 0.5 actions: 1 states: 1000000\n";
    for text in [format!("{head}start include: {}", "* ".repeat(1000)), format!("{head}T: * uniform")] {
        let budget = &mut Budget::new(Limits { ticks: Some(5_000_000), ..Limits::default() });
        let error = Problem::read(vec![Source::new("model.mdp", text)], budget).unwrap_err();
        assert_eq!(error.status, Status::Unknown(Reason::TimeLimit));
    }
}

#[test]
fn a_counter_without_a_value_forbids_its_action_under_uncertainty_too() {
    for (change, init, applies) in [
        ("(increase (x) 1)", "", false),
        ("(when (not (r)) (increase (x) 1))", "", false),
        ("(when (not (r)) (increase (x) (/ 1 0)))", "(= (x) 0)", false),
        ("(increase (x) 1)", "(= (x) 0)", true),
        ("(when (not (r)) (increase (x) 1))", "(= (x) 0)", true),
    ] {
        for choice in [format!("(probabilistic 1/2 (p) 1/4 {change})"), format!("(oneof (p) {change})")] {
            let problem =
                read(&format!("(:action a :effect {choice})"), &format!("(:init {init}) (:goal (p))"));
            let outcome = solve(&problem);
            assert!(matches!(outcome.status, Status::Solved | Status::Unsolvable), "{choice} {outcome:?}");
            assert_eq!(
                outcome.policy.is_some_and(|policy| policy.to_file().contains("(a)")),
                applies,
                "{choice}"
            );
        }
    }
}

#[test]
fn a_stored_number_may_be_longer_than_a_written_one() {
    let problem = read("(:action a :precondition (> (x) 0) :effect (p))", "(:init (= (x) 0)) (:goal (p))");
    let folder = tempfile::tempdir().unwrap();
    for text in ["1e400", "-1e-400"] {
        let open = || KnowledgeBase::open(folder.path().join("base"), Some(&problem)).unwrap();
        open().update(&[planward::agent::Update::Tell(format!("(= (x) {text})"))]).unwrap();
        assert_eq!(open().numbers().unwrap().into_values().next(), planward::number::parse(text));
    }
}
