//! Why there is no plan, why a plan is as it is, and lints.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use planward::{Budget, Mode, Problem, Source, Status, Validation, number};
use serde_json::{Value, json};

use crate::oracle::seeds;
use crate::support::{Output, folder_with, options, root, run};
use crate::toy::{State, Toy};

fn mistake(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mistakes").join(name)
}

fn texts(name: &str) -> [String; 2] {
    ["domain.pddl", "problem.pddl"].map(|file| std::fs::read_to_string(mistake(name).join(file)).unwrap())
}

fn explain(folder: &Path, flags: &[&str]) -> Output {
    run(folder, &[&["explain", "domain.pddl", "problem.pddl"], flags].concat())
}

fn codes(answer: &Value) -> Vec<&str> {
    answer["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|diagnostic| diagnostic["code"].as_str().unwrap())
        .collect()
}

#[test]
fn each_mistake_gets_its_message() {
    let (meds, gauze) = ("(item-at meds ward)", "(item-at gauze icu)");
    for (name, words, conflicts, suggestion) in [
        (
            "init-forgets-free",
            "`pick` needs (free r1), which is false at the start and which only `drop` adds",
            json!([[meds], [gauze]]),
            json!(["(free r1)"]),
        ),
        (
            "lift-not-working",
            "`ride` needs (working e1), which nothing makes true",
            json!([[meds], [gauze]]),
            json!(["(working e1)"]),
        ),
        (
            "one-item-two-places",
            "(item-at meds ward) and (item-at meds icu) exclude each other",
            json!([[meds, "(item-at meds icu)"]]),
            Value::Null,
        ),
        (
            "drop-forgets-free",
            "`pick` uses up (free r1) and nothing restores it",
            json!([[meds, gauze]]),
            Value::Null,
        ),
        (
            "one-way-corridor",
            "`r1` cannot leave `pharmacy`",
            json!([[meds]]),
            json!(["(connected pharmacy hall1)"]),
        ),
        (
            "window-closes-early",
            "(accepting ward) ends at 7, too early for (item-at meds ward): there is still no plan with 9, and there is a plan with 9.01",
            json!([[meds]]),
            Value::Null,
        ),
    ] {
        let (text, answer) = (explain(&mistake(name), &[]), explain(&mistake(name), &["--json"]).json());
        assert!(
            text.code == 11 && text.stdout.contains(words) && text.stdout.contains(".pddl:"),
            "{name}: {}",
            text.stdout
        );
        assert_eq!((&answer["conflicts"], &answer["complete"]), (&conflicts, &json!(true)), "{name}");
        assert!(suggestion.is_null() || answer["suggestions"][0] == suggestion, "{name}: {answer}");
    }
    let failed = run(&mistake("lift-not-working"), &["solve", "domain.pddl", "problem.pddl"]);
    assert!(
        failed.code == 11 && failed.stdout.is_empty() && failed.stderr.contains("which nothing makes true"),
        "{}",
        failed.stderr
    );
}

#[test]
fn lints_fire_on_the_slips_and_on_nothing_else() {
    let check = |folder: &Path| run(folder, &["check", "domain.pddl", "problem.pddl", "--json"]).json();
    for (name, expected, words) in [
        ("none-classical", &[][..], ""),
        ("none-temporal", &[], ""),
        (
            "move-forgets-delete",
            &["missing-delete"],
            "`at` has one loc per robot in every action except `move`",
        ),
        ("drop-forgets-free", &["never-restored"], "should `drop` add `free` again?"),
        ("one-way-corridor", &["one-way"], "is (connected pharmacy hall1) missing?"),
        (
            "lift-not-working",
            &["never-runs"],
            "`ride` can never run in this problem: no `working` fact is ever true",
        ),
    ] {
        let answer = check(&mistake(name));
        assert!(codes(&answer) == expected && answer.to_string().contains(words), "{name}: {answer}");
    }
    let [domain, problem] = texts("none-classical");
    for (old, new, code, words) in [
        ("(not (item-at ?i ?l))", "", "missing-delete", "in every action except `pick`"),
        ("(working ?e - lift)", "(working ?e - lift) (broken ?e - lift)", "unused", "the predicate `broken`"),
        ("(?r - robot ?a ?b - loc)", "(?r - robot ?a ?b ?c - loc)", "unused", "`?c` of `move`"),
    ] {
        let answer = check(folder_with(&[domain.replace(old, new), problem.clone()]).path());
        assert!(codes(&answer) == [code] && answer.to_string().contains(words), "{answer}");
    }
    for example in root()
        .join("examples")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.join("problem.pddl").exists())
    {
        assert_eq!(codes(&check(&example)), [""; 0], "{}", example.display());
    }
}

#[test]
fn conflicts_and_suggestions_agree_with_brute_force() {
    let (mut wide, mut suggested) = (0, 0);
    for seed in seeds(400) {
        let mut toy = Toy::plain(&mut fastrand::Rng::with_seed(seed), 5, 2 + seed as usize % 4);
        toy.goals.retain(|goal| !goal.text().starts_with("(and") && !goal.text().starts_with("(exists"));
        let mut states = BTreeSet::from([toy.initial]);
        (0..32).for_each(|_| {
            states.extend(
                states
                    .iter()
                    .flat_map(|&state| (0..5).map(move |action| (state, action)))
                    .filter_map(|(state, action)| toy.after(state, action))
                    .collect::<Vec<_>>(),
            )
        });
        let met = |state: State| {
            toy.goals
                .iter()
                .filter(|goal| goal.holds(state, 0))
                .map(|goal| goal.text())
                .collect::<BTreeSet<_>>()
        };
        let goals: Vec<_> =
            toy.goals.iter().map(|goal| goal.text()).collect::<BTreeSet<_>>().into_iter().collect();
        let subsets: Vec<BTreeSet<_>> = (0..1 << goals.len())
            .map(|mask| {
                goals
                    .iter()
                    .zip(0..)
                    .filter(|entry| mask >> entry.1 & 1 == 1)
                    .map(|entry| entry.0.clone())
                    .collect()
            })
            .collect();
        let (possible, impossible): (Vec<_>, Vec<_>) =
            subsets.into_iter().partition(|set| states.iter().any(|&state| set.is_subset(&met(state))));
        let minimal: BTreeSet<_> = impossible
            .iter()
            .filter(|set| impossible.iter().all(|other| other == *set || !other.is_subset(set)))
            .cloned()
            .collect();
        let maximal: BTreeSet<_> = possible
            .iter()
            .filter(|set| possible.iter().all(|other| other == *set || !set.is_subset(other)))
            .cloned()
            .collect();

        let explanation = toy.problem().explain(1.0, &mut Budget::default()).unwrap();
        let context = format!("seed {seed}: {}\n{explanation}", toy.texts().concat());
        assert_eq!(
            explanation.status,
            if minimal.is_empty() { Status::Solved } else { Status::Unsolvable },
            "{context}"
        );
        if minimal.is_empty() {
            continue;
        }
        let sets = |lists: &[Vec<String>]| {
            lists.iter().map(|list| list.iter().cloned().collect()).collect::<BTreeSet<_>>()
        };
        assert_eq!(
            (sets(&explanation.conflicts), sets(&explanation.achievable), explanation.is_complete),
            (minimal, maximal, true),
            "{context}"
        );
        let switch = |atom: &String| 1 << atom[5..6].parse::<u8>().unwrap();
        for atom in explanation
            .unreachable
            .iter()
            .flat_map(|chain| chain.chain.iter().map(|lack| &lack.needs).chain([&chain.goal]))
        {
            assert!(states.iter().all(|state| state & switch(atom) == 0), "{context}");
        }
        let initial = toy.initial;
        for suggestion in &explanation.suggestions {
            toy.initial = suggestion
                .add
                .iter()
                .chain(&suggestion.remove)
                .fold(initial, |state, atom| state ^ switch(atom));
            assert!(
                toy.value(&toy.read(&suggestion.plan)).is_some()
                    && suggestion.add.iter().all(|atom| !goals.contains(atom)),
                "{context}"
            );
        }
        wide += usize::from(explanation.conflicts.iter().any(|conflict| conflict.len() > 1));
        suggested += usize::from(!explanation.suggestions.is_empty());
    }
    assert!(wide > 30 && suggested > 10, "{wide} {suggested}");
}

#[test]
fn no_conflict_with_time_has_a_schedule() {
    let mut checked = 0;
    for seed in seeds(60) {
        let mut toy = Toy::with_pddl3(seed, true);
        toy.constraints.clear();
        toy.goals = Toy::plain(&mut fastrand::Rng::with_seed(seed), 0, 3).goals;
        toy.goals.retain(|goal| !goal.text().starts_with("(and") && !goal.text().starts_with("(exists"));
        let mut budget = Budget::new(planward::Limits { ticks: Some(3_000_000), ..Default::default() });
        let Ok(explanation) = toy.problem().explain(0.1, &mut budget) else { continue };
        let (goals, texts) = (toy.goals.clone(), toy.texts().concat());
        for conflict in &explanation.conflicts {
            toy.goals = goals.iter().filter(|goal| conflict.contains(&goal.text())).cloned().collect();
            assert!(
                toy.sequences(4).iter().all(|plan| toy.value(&toy.in_turn(plan)).is_none()),
                "seed {seed}: {texts}\n{explanation}"
            );
            checked += 1;
        }
    }
    assert!(checked > 20, "{checked}");
}

#[test]
fn an_action_that_overlaps_itself_is_not_ruled_out() {
    let domain = "(define (domain d) (:predicates (open) (one) (two))
        (:durative-action fill :duration (= ?duration 3) :condition (at start (open))
          :effect (at end (and (not (open)) (one) (when (one) (two))))))";
    let problem =
        Problem::from_text(domain, "(define (problem p) (:domain d) (:init (open)) (:goal (two)))").unwrap();
    assert!(matches!(problem.validate("0: (fill) [3]\n1: (fill) [3]").unwrap(), Validation::Valid { .. }));
    assert_ne!(problem.explain(1.0, &mut Budget::default()).unwrap().status, Status::Unsolvable);
}

#[test]
fn shortfalls_are_measured() {
    let domain = "(define (domain trip) (:requirements :numeric-fluents :constraints) (:constants a b c d) (:predicates (at ?x) (road ?x ?y))
        (:functions (fuel) (total-cost))
        (:action go :parameters (?x ?y) :precondition (and (at ?x) (road ?x ?y) (>= (fuel) 4))
          :effect (and (not (at ?x)) (at ?y) (decrease (fuel) 4) (increase (total-cost) 5))))";
    for (fuel, goal, constraint, kind, expected) in [
        (5, "", "", "resource", [5, 11, 12]),
        (20, "(<= (total-cost) 9)", "", "bound", [9, 14, 15]),
        (20, "", "(within 1 (at d))", "deadline", [1, 2, 3]),
    ] {
        let problem = format!("(define (problem p) (:domain trip) (:init (at a) (road a b) (road b c) (road c d) (= (fuel) {fuel}))
            (:goal (and (at d) {goal})) (:constraints (and {constraint})))");
        let explanation =
            Problem::from_text(domain, &problem).unwrap().explain(1.0, &mut Budget::default()).unwrap();
        let found: Vec<_> = explanation
            .shortfalls
            .iter()
            .map(|own| (own.kind, [&own.value, &own.insufficient, &own.sufficient].map(Clone::clone)))
            .collect();
        assert_eq!(found, [(kind, expected.map(number::from_integer))], "{explanation}");
    }
}

const PLAN: &str = "(move r1 dock hall1) (move r1 hall1 pharmacy) (pick r1 meds pharmacy) (move r1 pharmacy hall1) (ride r1 e1 hall1 hall2)
    (move r1 hall2 ward) (drop r1 meds ward) (move r1 ward hall2) (ride r1 e1 hall2 hall1) (move r1 hall1 closet) (pick r1 gauze closet)
    (move r1 closet hall1) (ride r1 e1 hall1 hall2) (move r1 hall2 icu) (drop r1 gauze icu) (move r1 icu hall2)";

#[test]
fn a_plan_is_explained_and_questioned() {
    let folder = folder_with(&texts("none-classical"));
    std::fs::write(folder.path().join("plan"), PLAN).unwrap();
    let ask = |flags: &[&str]| explain(folder.path(), &[&["plan"], flags].concat());
    let text = ask(&[]).stdout;
    for line in [
        "3: (pick r1 meds pharmacy) gives (holding r1 meds) to step 7, on the way to (item-at meds ward)\n",
        "15: (drop r1 gauze icu) gives the goal (item-at gauze icu)\n",
        "16: (move r1 icu hall2) can be left out\n",
        "3 before 4: step 4 undoes (at r1 pharmacy), which step 3 uses\n",
    ] {
        assert!(text.contains(line), "{text}");
    }
    assert_eq!(ask(&["--before", "2", "4", "--json"]).json()["before"].as_array().unwrap().len(), 2);
    assert!(ask(&["--before", "4", "2"]).stdout.starts_with("Nothing"));

    let other = ask(&["--force", "(pick _ blood)", "--optimal", "--json"]).json();
    assert_eq!((&other["given_cost"], &other["optimal"]), (&json!(16), &json!(true)));
    assert!(
        other["cost"] == 17 && other["added"].to_string().contains("(pick r1 blood pharmacy)"),
        "{other}"
    );
    for (flags, words) in [
        (["--forbid", "ride"], "(item-at meds ward)"),
        (["--force", "(move r1 dock ward)"], "(connected dock ward)"),
    ] {
        let output = ask(&flags);
        assert!(
            output.code == 11
                && output.stdout.starts_with("Then there is no plan.")
                && output.stdout.contains(words),
            "{}",
            output.stdout
        );
    }
    assert!(ask(&["--forbid", "rid"]).stderr.contains("did you mean `ride`?"));
    assert_eq!([ask(&["--before", "1", "17"]).code, ask(&["--forbid", "(move r1 r1 r1 r1)"]).code], [2, 2]);
    std::fs::write(folder.path().join("plan"), "(move r1 dock ward)").unwrap();
    assert_eq!(ask(&[]).code, 1);
}

#[test]
fn what_is_said_of_random_plans_is_so() {
    let mut counts = [0; 3];
    for seed in seeds(200) {
        let toy = if seed % 2 == 0 {
            Toy::with_pddl3(seed / 2, seed % 4 == 0)
        } else {
            Toy::plain(&mut fastrand::Rng::with_seed(seed), 5, 2)
        };
        let Some(plan) = toy
            .sequences(4)
            .into_iter()
            .rev()
            .map(|plan| toy.in_turn(&plan))
            .find(|plan| toy.value(plan).is_some())
        else {
            continue;
        };
        let (problem, budget) = (toy.problem(), &mut Budget::default());
        let steps = problem.read_plan(&Source::new("plan", toy.write(&plan)), budget).unwrap();
        let explanation = problem.explain_plan(&steps, budget).unwrap();
        let context = format!("seed {seed}: {}\n{explanation}", toy.texts().concat());
        assert!(
            explanation.steps.len() == plan.len()
                && explanation.orderings.iter().all(|own| !own.reason.contains("use ,")),
            "{context}"
        );
        let value = |order: &[usize]| {
            toy.value(&toy.in_turn(&order.iter().map(|&place| plan[place].1).collect::<Vec<_>>()))
        };
        for (place, purpose) in explanation.steps.iter().enumerate().filter(|_| !toy.is_temporal) {
            let mut order: Vec<_> = (0..plan.len()).collect();
            if seed % 2 == 1 && place > 0 && explanation.why_before(place, place + 1).unwrap().is_empty() {
                order.swap(place - 1, place);
                assert_eq!(value(&order), toy.value(&plan), "{context}");
                order.swap(place - 1, place);
                counts[2] += 1;
            }
            order.remove(place);
            let is_as_good = value(&order).is_some_and(|value| Some(value) <= toy.value(&plan));
            assert!(purpose.gives.is_some() || purpose.is_idle == is_as_good, "{context}");
            counts[usize::from(purpose.is_idle)] += 1;
        }
    }
    assert!(counts.iter().all(|&count| count > 20), "{counts:?}");
}

#[test]
fn a_schedule_is_explained() {
    let [domain, problem] = texts("none-temporal");
    let (problem, budget) = (Problem::from_text(&domain, &problem).unwrap(), &mut Budget::default());
    let plan = problem.solve(&options(Mode::First, None, &[])).solution.unwrap();
    let explanation = problem.explain_plan(&plan.steps, budget).unwrap();
    let number = |text: &str| 1 + plan.steps.iter().position(|step| step.to_string() == text).unwrap();
    let (pick, drop) = (number("(pick r1 meds pharmacy)"), number("(drop r1 meds ward)"));
    assert_eq!(
        (explanation.steps[pick - 1].to, explanation.steps[pick - 1].goal.as_deref()),
        (Some(drop), Some("(item-at meds ward)"))
    );
    assert!(
        !explanation.why_before(pick, drop).unwrap().is_empty()
            && explanation.why_before(drop, pick).unwrap().is_empty()
    );
    let contrast = problem
        .contrast(
            &plan.steps,
            &["(pick r1 gauze icu)".to_owned()],
            &[],
            &options(Mode::First, None, &[]),
            &mut Budget::new(planward::Limits { ticks: Some(30_000_000), ..Default::default() }),
        )
        .unwrap();
    let other = contrast.outcome.solution.map(|solution| problem.validate(&solution.to_string()).unwrap());
    assert!(
        matches!(other, Some(Validation::Valid { .. }))
            && contrast.added.contains(&"(pick r1 gauze icu)".to_owned())
    );
}
