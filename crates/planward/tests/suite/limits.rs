//! A run that is stopped anywhere ends with an honest status.

use planward::{Budget, Limits, Method, Mode, Reason, Status, number};

use crate::support::{command, delivery, endless_puzzle, folder_with, options, run};

#[test]
fn a_stop_at_any_tick_is_reported_as_one() {
    let problem = delivery();
    let automatic = [Mode::First, Mode::Anytime, Mode::Optimal].map(|mode| options(mode, None, &[]));
    for options in Method::ALL
        .iter()
        .filter(|method| !method.is_probabilistic())
        .map(|&method| options(Mode::First, Some(method), &[]))
        .chain(automatic)
    {
        let mut stops = 0;
        for ticks in std::iter::successors(Some(0), |ticks| Some(ticks + ticks / 50 + 37)) {
            let mut budget = Budget::new(Limits { ticks: Some(ticks), ..Limits::default() });
            let outcome = problem.solve_within(&options, &mut budget, &mut |_| {});
            assert!(outcome.lower_bound.is_none_or(|bound| bound <= number::from_integer(12)));
            let is_optimal =
                outcome.solution.is_some_and(|solution| solution.optimal && solution.steps.len() == 12);
            match outcome.status {
                Status::Solved if options.mode == Mode::First || is_optimal => break,
                Status::Solved => assert_eq!(options.mode, Mode::Anytime),
                status => assert_eq!(status, Status::Unknown(Reason::TimeLimit), "{options:?}"),
            }
            stops += 1;
        }
        assert!(stops > 20);
    }
}

#[test]
fn time_and_memory_limits_have_their_exit_codes() {
    let folder = folder_with(&endless_puzzle());
    for (flags, code, reason) in
        [(["--time-limit", "0.2"], 23, "time-limit"), (["--memory-limit", "30"], 22, "memory-limit")]
    {
        let output = run(
            folder.path(),
            &[&["solve", "domain.pddl", "problem.pddl", "--json", "--method", "bfs"], &flags[..]].concat(),
        );
        assert_eq!((output.code, output.json()["reason"].as_str()), (code, Some(reason)));
        assert_eq!(output.json()["status"], "unknown");
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_the_best_plan() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    // A plan of one dear step is found at once; proving that there is no cheaper one takes for ever.
    let [domain, problem] = endless_puzzle();
    let domain = domain.replace("(:action", "(:action pay :effect (and (increase (total-cost) 1) (forall (?t - tile ?c - cell) (on ?t ?c)))) (:action");
    let folder = folder_with(&[domain, problem.replace("(:goal", "(:metric minimize (total-cost)) (:goal")]);
    let arguments =
        ["solve", "domain.pddl", "problem.pddl", "--anytime", "--plan-file", "plan", "--time-limit", "30"];
    let mut child =
        command(folder.path(), &arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("found a plan")));
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(0));
    assert!(output.stdout.ends_with(b"(pay)\n; cost = 1 (general cost)\n"));
    assert_eq!(std::fs::read(folder.path().join("plan")).unwrap(), output.stdout);
}

#[cfg(unix)]
#[test]
fn the_time_limit_holds_while_waiting_for_input() {
    let mut waiting = command(&crate::support::root(), &["solve", "/dev/stdin", "--time-limit", "0.1"]);
    let mut child =
        waiting.stdin(std::process::Stdio::piped()).stderr(std::process::Stdio::null()).spawn().unwrap();
    let _open_pipe = child.stdin.take();
    assert_eq!(child.wait().unwrap().code(), Some(23));
}
