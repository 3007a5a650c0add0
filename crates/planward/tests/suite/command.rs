//! The command's output and files.

use crate::support::{delivery_texts, folder_with, run};

const SOLVE: [&str; 3] = ["solve", "domain.pddl", "problem.pddl"];

#[test]
fn the_plan_goes_to_standard_output_and_the_plan_file() {
    let folder = folder_with(&delivery_texts());
    let output = run(folder.path(), &[&SOLVE[..], &["--optimal", "--plan-file", "plan"]].concat());
    assert!(
        output.stdout.ends_with(")\n; cost = 12 (unit cost)\n")
            && output.stderr.starts_with("solved: 12 steps, cost 12, optimal")
    );
    assert_eq!(std::fs::read_to_string(folder.path().join("plan")).unwrap(), output.stdout);
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
    assert_eq!(
        run(folder.path(), &["validate", "domain.pddl", "problem.pddl", "plan"]).stdout,
        "valid: 12 steps, cost 12\n"
    );
}

#[test]
fn wrong_usage_is_caught_before_anything_is_lost() {
    let folder = folder_with(&delivery_texts());
    for flags in [
        &["--plan-file", "./problem.pddl"][..],
        &["--plan-file", "nowhere/plan"],
        &["--optimal", "--method", "gbfs"],
        &["--weight", "nan"],
        &["--threads", "0"],
        &["--time-limit=-1"],
    ] {
        assert_eq!(run(folder.path(), &[&SOLVE[..], flags].concat()).code, 2, "{flags:?}");
    }
    assert_eq!(std::fs::read_to_string(folder.path().join("problem.pddl")).unwrap(), delivery_texts()[1]);
}

#[test]
fn check_takes_a_domain_alone_and_reports_a_missing_file() {
    let folder = folder_with(&delivery_texts());
    assert_eq!(run(folder.path(), &["check", "domain.pddl"]).stdout, "no errors, 0 warnings\n");
    assert_eq!(run(folder.path(), &["solve", "domain.pddl"]).code, 31);
    let missing = run(folder.path(), &["check", "domain.pddl", "absent.pddl", "--json"]);
    assert_eq!((missing.code, missing.json()["diagnostics"][0]["code"].as_str()), (31, Some("unreadable")));
}

#[test]
fn compare_writes_names_as_text() {
    let folder = folder_with(&delivery_texts());
    std::fs::rename(folder.path().join("problem.pddl"), folder.path().join("=a,b")).unwrap();
    let output = run(folder.path(), &["compare", "domain.pddl", "=a,b", "--csv", "--runs", "astar:hmax"]);
    assert!(output.stdout.starts_with("problem,method,heuristic,status,length,cost,expanded,seconds\n\"./=a,b\",astar,hmax,optimal,12,12,"), "{}", output.stdout);
}
