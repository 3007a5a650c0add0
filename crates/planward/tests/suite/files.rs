//! What planward writes for people and other programs: laid-out and ground PDDL, descriptions, batches and stand-ins.

use std::fs;

use planward::{Budget, Mode, Options, Problem, Source, Status, format};

use crate::oracle::cases;
use crate::support::{command, delivery_texts, endless_puzzle, example, folder_with, root, run};

fn formatted(text: &str) -> String {
    format(&Source::new("file", text), &mut Budget::default()).unwrap()
}

#[test]
fn formatting_keeps_the_model_and_the_comments_and_is_idempotent() {
    let mut random = fastrand::Rng::with_seed(1);
    for case in cases(200) {
        let mut notes = 0;
        let messy = case.texts.clone().map(|text| {
            let mut gap = || match random.usize(..14) {
                0 => {
                    notes += 1;
                    " ; (note\r\n"
                }
                1 => "\n\n\n\t",
                2 => "\r",
                _ => "  ",
            };
            text.replace('(', " ( ")
                .replace(')', " ) ")
                .split_whitespace()
                .map(|word| word.to_owned() + gap())
                .collect::<String>()
        });
        let tidy = messy.each_ref().map(|text| formatted(text));
        assert_eq!(tidy.each_ref().map(|text| formatted(text)), tidy);
        assert_eq!(tidy.concat().matches("; (note\n").count(), notes);
        let words = |[domain, problem]: &[String; 2]| Problem::from_text(domain, problem).unwrap().describe();
        assert_eq!(words(&tidy), words(&case.texts));
    }
}

#[test]
fn fmt_lays_out_one_line_and_leaves_a_broken_file_alone() {
    assert_eq!(
        formatted(
            "(define (domain d)(:predicates(p ?x-1)) (:action a :parameters(?x -t) :effect(and (p ?x)\n(q))))"
        ),
        "(define (domain d)\n  (:predicates (p ?x-1))\n  (:action a\n    :parameters (?x - t)\n    :effect (and (p ?x)\n                 (q))))\n"
    );
    let folder = folder_with(&["(define   (domain d)".to_owned(), "(define  (problem p))".to_owned()]);
    assert_eq!(run(folder.path(), &["fmt", "--check", "problem.pddl"]).code, 1);
    assert_eq!(run(folder.path(), &["fmt", "--write", "domain.pddl", "problem.pddl"]).code, 31);
    assert_eq!(fs::read_to_string(folder.path().join("domain.pddl")).unwrap(), "(define   (domain d)");
    assert_eq!(run(folder.path(), &["fmt", "--check", "problem.pddl"]).code, 0);
}

#[test]
fn ground_pddl_has_the_cheapest_cost_that_brute_force_finds() {
    let mut solved = 0;
    for case in cases(3000) {
        let texts = Problem::from_text(&case.texts[0], &case.texts[1])
            .unwrap()
            .to_ground_pddl(&mut Budget::default());
        let cost = match texts {
            Err(error) if error.status == Status::Unsolvable => None,
            texts => {
                let [domain, problem] = texts.unwrap();
                let ground =
                    Problem::from_text(&domain, &problem).unwrap_or_else(|error| panic!("{error}\n{case}"));
                ground
                    .solve(&Options { mode: Mode::Optimal, ..Options::default() })
                    .solution
                    .map(|solution| solution.cost)
            }
        };
        assert_eq!(cost, case.cost, "{case}");
        solved += usize::from(cost.is_some());
    }
    assert!(solved > 50);
}

#[test]
fn a_description_says_what_the_model_says() {
    let problem = Problem::from_text(
        "(define (domain d) (:predicates (on ?a ?b) (red ?a)))",
        "(define (problem p) (:domain d) (:objects a b) (:init (on a b))
           (:goal (not (and (on b a) (exists (?x) (or (red ?x) (not (= ?x a))))))))",
    );
    let text = problem.unwrap().describe();
    assert!(text.starts_with("In the end:\n- b is not on a or [for every object ?x, [red(?x) is false and ?x is the same as a]]\n"), "{text}");
    assert!(text.contains("At the start:\n- a is on b\n- every other fact is false\n"), "{text}");
    for (name, phrase) in [
        ("rover", "in each unit of time: "),
        ("beds", "with probability 0.15"),
        ("lift", "shows whether"),
        ("errands", "If possible:"),
    ] {
        assert!(example(name).describe().contains(phrase), "{name}");
    }
}

#[test]
fn every_new_example_is_solved_and_nothing_is_overwritten() {
    for kind in ["classical", "temporal", "preferences", "hierarchical", "probabilistic", "contingent"] {
        let folder = tempfile::tempdir().unwrap();
        let hint = run(folder.path(), &["new", "task", "--kind", kind]).stdout;
        let solved = run(folder.path(), &hint.split_whitespace().skip(2).collect::<Vec<_>>());
        assert_eq!(solved.code, 0, "{kind}: {}", solved.stderr);
        assert_eq!(run(folder.path(), &["new", "task", "--kind", kind]).code, 2);
    }
    assert!(run(&root(), &["completions", "bash"]).stdout.contains("--time-limit"));
}

#[test]
fn a_killed_batch_resumes_and_gives_each_task_one_result() {
    let [domain, problem] = delivery_texts();
    let folder = folder_with(&[domain, problem.clone()]);
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    (0..30).for_each(|number| write(&format!("p{number:02}.pddl"), &problem));
    write("=<b>.pddl", &problem.replace("(:init", "(:init (nonsense)"));
    let [domain, problem] = endless_puzzle();
    write("p15a-domain.pddl", &domain);
    write("p15a.pddl", &problem);
    let arguments = ["batch", ".", "--jobs=1", "--optimal", "--time-limit=1"];
    let journal = || fs::read_to_string(folder.path().join("results/results.jsonl")).unwrap_or_default();
    let mut child = command(folder.path(), &arguments).spawn().unwrap();
    while journal().lines().count() < 10 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let before = journal();
    write("results/results.jsonl", &(before.clone() + "{\"key\": \"cut sh"));
    let summary = run(folder.path(), &arguments).stdout;
    assert_eq!(
        summary.split_whitespace().collect::<Vec<_>>(),
        ["run", "input-error", "optimal", "time-limit", "default", "1", "31", "1"]
    );
    assert!(journal().starts_with(&before) && journal().lines().count() == 33);
    let page = fs::read_to_string(folder.path().join("results/report.html")).unwrap();
    assert!(page.contains("<polyline") && page.contains("=&lt;b&gt;"));
    // A changed file is run again, and no other.
    write("p00.pddl", &(delivery_texts()[1].clone() + "; changed"));
    run(folder.path(), &arguments);
    assert_eq!(journal().lines().count(), 34);
    assert_eq!(fs::read_to_string(folder.path().join("results/results.csv")).unwrap().lines().count(), 34);
}

#[test]
fn popf_output_suits_plansys2_and_rosplan() {
    for name in ["delivery", "rover", "surgery"] {
        let folder = root().join("examples").join(name);
        let output = run(&folder, &["popf", "-h", "-E", "domain.pddl", "problem.pddl"]).stdout;
        // PlanSys2 takes every later line that is no comment as a step. ROSPlan takes the lines right after `; Time`.
        let later: Vec<_> =
            output.lines().skip_while(|line| !line.contains("Solution Found")).skip(1).collect();
        let steps: Vec<_> = later.iter().copied().filter(|line| !line.starts_with(';')).collect();
        assert!(!steps.is_empty() && later[2].starts_with("; Time") && later[3..] == steps, "{output}");
        for step in &steps {
            let (start, duration) =
                (&step[..step.find(": (").unwrap()], &step[step.find(")  [").unwrap() + 4..step.len() - 1]);
            assert!(start.parse::<f64>().is_ok() && duration.parse::<f64>().unwrap() > 0.0);
        }
        let validation = example(name).validate(&steps.join("\n")).unwrap();
        assert!(matches!(validation, planward::Validation::Valid { .. }), "{validation:?}");
        let void = folder_with(&[
            fs::read_to_string(folder.join("domain.pddl")).unwrap(),
            "(define (problem void) (:domain plansys2))".to_owned(),
        ]);
        assert!(
            run(void.path(), &["popf", "domain.pddl", "problem.pddl"])
                .stdout
                .starts_with(";;;; Solution Found\n")
        );
    }
}

#[cfg(unix)]
#[test]
fn a_plan_file_that_cannot_be_written_whole_stays_as_it_was() {
    let domain =
        format!("(define (domain d) (:predicates (on)) (:action {} :effect (on)))", "x".repeat(5000));
    let folder =
        crate::support::folder_with(&[domain, "(define (problem p) (:domain d) (:goal (on)))".to_owned()]);
    std::fs::write(folder.path().join("plan"), "old").unwrap();
    let script = "trap '' XFSZ; ulimit -f 1; exec \"$0\" solve domain.pddl problem.pddl --plan-file plan";
    let mut limited = std::process::Command::new("sh");
    let output = limited
        .args(["-c", script, env!("CARGO_BIN_EXE_planward")])
        .current_dir(folder.path())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(74), "{output:?}");
    assert_eq!(std::fs::read_to_string(folder.path().join("plan")).unwrap(), "old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
}
