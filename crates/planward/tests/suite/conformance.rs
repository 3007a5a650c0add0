//! The cases in `tests/conformance`: tiny tasks, each with the right answer and the reason for it.

use std::path::Path;

use serde_json::Value;

use crate::support::run;

fn check(case: &Path) {
    let read = |name| String::from_utf8_lossy(&std::fs::read(case.join(name)).unwrap()).into_owned();
    let expected: Value = serde_json::from_str(&read("expect.json")).unwrap();
    let status = expected["status"].as_str().unwrap();
    let mut arguments = vec!["solve", "domain.pddl", "problem.pddl", "--json"];
    if status.ends_with("valid") {
        arguments[0] = "validate";
        arguments.push("plan.txt");
    } else if expected.get("cost").is_some() {
        arguments.push("--optimal");
    }
    let output = run(case, &arguments);
    let (answer, context) = (output.json(), format!("{}: {}", case.display(), output.stdout));

    let code = [("solved", 0), ("valid", 0), ("invalid", 1), ("unsolvable", 11), ("input-error", 31)]
        .iter()
        .find(|pair| pair.0 == status)
        .unwrap()
        .1;
    assert_eq!((output.code, answer["status"].as_str()), (code, Some(status)), "{context}");
    if let Some(cost) = expected.get("cost") {
        assert_eq!(
            (answer["cost"].as_f64(), &answer["optimal"]),
            (cost.as_f64(), &Value::Bool(true)),
            "{context}"
        );
    }
    if status == "input-error" {
        let errors: Vec<_> = answer["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|diagnostic| diagnostic["severity"] == "error")
            .collect();
        let mentions = |error: &Value| {
            format!("{} {}", error["message"], error["help"]).contains(expected["mentions"].as_str().unwrap())
        };
        assert!(
            errors.iter().any(|error| error["file"] == expected["file"]
                && error["line"] == expected["line"]
                && mentions(error)),
            "{context}"
        );
    }
}

#[test]
fn every_case_gets_its_answer() {
    let cases: Vec<_> =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance").read_dir().unwrap().collect();
    assert!(cases.len() > 100);
    cases.into_iter().for_each(|case| check(&case.unwrap().path()));
}
