//! Knowledge bases in files: kills, other processes, damage, and the line protocol.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::oracle::seeds;
use crate::support::{command, root, run};

fn hospital() -> tempfile::TempDir {
    let (folder, file) = (tempfile::tempdir().unwrap(), |name: &str| {
        root().join("examples/hospital").join(name).to_str().unwrap().to_owned()
    });
    assert_eq!(
        run(folder.path(), &["kb", "kb.db", "init", &file("domain.pddl"), &file("problem.pddl")]).code,
        0
    );
    folder
}

fn ask(folder: &Path, what: &[&str]) -> Value {
    run(folder, &[&["kb", "kb.db", "--json"], what].concat()).json()
}

#[test]
fn a_killed_agent_keeps_what_it_acknowledged_and_repeats_no_action() {
    let (folder, mut random) = (hospital(), fastrand::Rng::with_seed(1));
    let (mut dispatched, mut unreported, mut acknowledged, mut in_flight) =
        (HashSet::new(), HashSet::new(), Vec::new(), 0);
    for life in seeds(200) {
        let mut child = command(folder.path(), &["run", "--kb", "kb.db", "--stay", "--agents", "robot"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut input, mut lines) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
        let (mut pending, mut reported, left) = (None::<Value>, HashSet::new(), unreported.clone());
        for turn in 0..random.usize(..6) {
            let mut running = loop {
                let line: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
                match (line["event"].as_str().unwrap(), line["id"].as_u64()) {
                    ("dispatched", Some(id)) => {
                        assert!(dispatched.insert(id) && unreported.insert(id), "{line} again")
                    }
                    ("in-flight", Some(id)) => {
                        assert!(!acknowledged.contains(&json!({ "id": id })), "{line} had finished");
                        in_flight += usize::from(reported.insert(id));
                    }
                    ("ok", _) => acknowledged.extend(pending.take()),
                    ("waiting", _) => break line["running"].as_array().unwrap().clone(),
                    (event, _) => assert_ne!(event, "error", "{line}"),
                }
            };
            assert!(
                unreported.iter().all(|id| running.contains(&json!(id))) && left.is_subset(&reported),
                "{unreported:?} are lost"
            );
            let request =
                format!("(stocked {} linen)", ["surgery", "emergency", "recovery"][life as usize % 3]);
            let message = match running.pop().filter(|_| random.usize(..8) > 0) {
                Some(id) => (unreported.remove(&id.as_u64().unwrap()), json!({ "id": id })).1,
                None => {
                    json!({ "updates": [{ "retract": request }, { "goal": { "name": format!("{life}-{turn}"), "condition": request, "priority": 0, "deadline": null } }] })
                }
            };
            writeln!(input, "{}", pending.insert(message)).unwrap();
        }
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..6000)));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    let history =
        ask(folder.path(), &["history", "--last", "1000000"])["history"].as_array().unwrap().clone();
    let count = |event: &str, key: &str, value: &Value| {
        history.iter().filter(|entry| entry["event"] == event && entry[key] == *value).count()
    };
    for message in &acknowledged {
        assert_eq!(
            count("finished", "id", &message["id"]) + count("updated", "updates", &message["updates"]),
            1,
            "{message}"
        );
    }
    // Had a finished action been dispatched again, its robot would not be where the action starts.
    let mut places = std::collections::HashMap::from([("r1", "lobby"), ("r2", "bay"), ("r3", "landing")]);
    for entry in history.iter().filter(|entry| entry["event"] == "finished") {
        if let ["move", robot, from, to] | ["ride", robot, _, from, to] =
            entry["action"].as_str().unwrap().trim_matches(['(', ')']).split(' ').collect::<Vec<_>>()[..]
        {
            assert_eq!(places.insert(robot, to), Some(from), "{entry}");
        }
    }
    assert!(acknowledged.len() > 200 && in_flight > 50, "{} {in_flight}", acknowledged.len());
    assert_eq!(
        run(folder.path(), &["run", "--kb", "kb.db", "--simulate", "--json"]).json()["status"],
        "solved"
    );
}

#[test]
fn a_waiting_agent_acts_on_what_another_process_tells_its_file() {
    let folder = hospital();
    assert_eq!(ask(folder.path(), &["cancel", "goal"])["status"], "ok");
    let mut child = command(folder.path(), &["run", "--kb", "kb.db", "--stay"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut lines) = (
        child.stdin.take().unwrap(),
        BufReader::new(child.stdout.take().unwrap())
            .lines()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()),
    );
    let mut next = |event: &str| lines.find(|line| line["event"] == event).unwrap();
    next("waiting");
    ask(folder.path(), &["goal", "(at r1 hall)"]);
    assert_eq!(next("dispatched")["action"], "(move r1 lobby hall)");
    for wrong in ["{", "{\"id\": 7}", "{\"idd\": 1}", "{\"updates\": [{\"tell\": \"(at r9 hall)\"}]}"] {
        writeln!(input, "{wrong}").unwrap();
        next("error");
    }
    writeln!(input, "{{\"id\": 1}}\r").unwrap();
    next("achieved");
    assert_eq!(ask(folder.path(), &["query", "(at r1 ?place)"])["answers"], json!([{ "place": "hall" }]));
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_damaged_foreign_or_newer_file_is_refused_and_left_alone() {
    let (folder, delivery) =
        (hospital(), |name: &str| root().join("examples/delivery").join(name).to_str().unwrap().to_owned());
    let path = folder.path().join("kb.db");
    let whole = std::fs::read(&path).unwrap();
    let patched = |at: usize, bytes: &[u8]| [&whole[..at], bytes, &whole[at + bytes.len()..]].concat();
    for (bytes, expected) in [
        (patched(60, &[0, 0, 0, 2]), "has format 2"),
        (patched(68, b"else"), "not one of planward's"),
        (patched(3 * 4096, &[0xff; 600]), "is damaged"),
        (whole[..whole.len() / 2].to_vec(), "malformed"),
        (b"(define (domain not-a-database))".to_vec(), "not a database"),
        (whole.clone(), "made for another domain"),
    ] {
        std::fs::write(&path, &bytes).unwrap();
        let refused = run(
            folder.path(),
            &["run", &delivery("domain.pddl"), &delivery("problem.pddl"), "--simulate", "--kb", "kb.db"],
        );
        assert!(refused.code == 31 && refused.stderr.contains(expected), "{}", refused.stderr);
        assert!(std::fs::read(&path).unwrap() == bytes, "{expected}");
    }
}

#[cfg(unix)]
#[test]
fn a_full_disk_changes_nothing() {
    let folder = hospital();
    let before = ask(folder.path(), &["show"]);
    std::fs::write(folder.path().join("updates.json"), json!([{ "retract": "(works main)" }, { "goal": { "name": "x".repeat(500_000), "condition": "(free r1)" } }]).to_string()).unwrap();
    let limited = [
        "-c",
        "trap '' XFSZ; ulimit -f 200; exec \"$0\" kb kb.db update updates.json",
        env!("CARGO_BIN_EXE_planward"),
    ];
    let output = std::process::Command::new("sh").args(limited).current_dir(folder.path()).output().unwrap();
    assert!(
        output.status.code() == Some(31)
            && String::from_utf8_lossy(&output.stderr).contains("nothing was changed"),
        "{output:?}"
    );
    assert_eq!(ask(folder.path(), &["show"]), before);
}

#[test]
fn a_file_of_format_1_opens_whole_and_its_agent_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(root().join("crates/planward/tests/stored/format-1.db"), folder.path().join("kb.db"))
        .unwrap();
    let shown = ask(folder.path(), &["show"]);
    assert_eq!(shown["objects"]["oxygen"], "supply");
    assert_eq!(
        (shown["facts"].as_array().unwrap().len(), shown["goals"].as_array().unwrap().len(), &shown["time"]),
        (39, 4, &json!(5.0)),
        "{shown}"
    );
    assert_eq!(ask(folder.path(), &["history"])["history"][0]["event"], "planned");
    assert!(ask(folder.path(), &["plans"])["plans"][0]["plan"].is_array());
    ask(folder.path(), &["tell", "(stores kitchen oxygen)"]);
    let resumed = run(folder.path(), &["run", "--kb", "kb.db", "--simulate"]);
    assert!(
        resumed.code == 0 && resumed.stdout.starts_with("in flight"),
        "{} {}",
        resumed.stdout,
        resumed.stderr
    );
}
