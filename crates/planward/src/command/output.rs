//! What goes to the terminal, and the exit codes.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

pub use crate::internal::count;
use crate::{Diagnostic, Objective, Outcome, Progress, Reason, Status, Violation, Worth, number};

const CLEAR_LINE: &str = "\r\x1b[K";

/// Whether the last line of the terminal is a progress line.
static SHOWS_PROGRESS: AtomicBool = AtomicBool::new(false);

/// An answer could not be written.
pub const WRITE_FAILED: u8 = 74;

/// The exit code for a status. Where Fast Downward has one, it is the same.
pub fn exit_code(status: Status) -> u8 {
    match status {
        Status::Solved => 0,
        Status::UsageError => 2,
        Status::Unsolvable => 11,
        Status::Unknown(Reason::GaveUp) => 12,
        Status::Unknown(Reason::MemoryLimit) => 22,
        Status::Unknown(Reason::TimeLimit) => 23,
        Status::InputError => 31,
        Status::Unsupported => 34,
        Status::Unknown(Reason::Interrupted) => 130,
        Status::Unknown(_) => 70,
    }
}

/// Writes to standard output, and returns `code` unless that fails. A reader that has seen enough is no failure.
pub fn answer(text: &str, code: u8) -> u8 {
    clear_progress();
    match std::io::stdout().write_all(text.as_bytes()).and_then(|()| std::io::stdout().flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            remark(&format!("error: cannot write to standard output: {error}"));
            WRITE_FAILED
        }
        _ => code,
    }
}

/// Writes a line to standard error, in colour where that suits.
pub fn remark(text: &str) {
    clear_progress();
    anstream::stderr().write_all(format!("{text}\n").as_bytes()).ok();
}

pub fn diagnostics(diagnostics: &[Diagnostic]) {
    diagnostics.iter().for_each(|diagnostic| remark(&format!("{}\n", diagnostic.styled)));
}

fn clear_progress() {
    if SHOWS_PROGRESS.swap(false, Ordering::Relaxed) {
        anstream::stderr().write_all(CLEAR_LINE.as_bytes()).ok();
    }
}

/// Rewrites the progress line, on a terminal and after the first second.
pub fn progress(progress: &Progress) {
    if progress.elapsed.as_secs() >= 1 && std::io::stderr().is_terminal() {
        let counters =
            progress.counters.iter().filter(|(name, count)| !name.is_empty() && *count != u64::MAX);
        let counters: String = counters.map(|(name, count)| format!(", {name} {count}")).collect();
        let line = format!(
            "{:.0} s, {} MB, {}{counters}",
            progress.elapsed.as_secs_f64(),
            progress.memory >> 20,
            progress.phase
        );
        SHOWS_PROGRESS.store(true, Ordering::Relaxed);
        std::io::stderr().write_all(format!("{CLEAR_LINE}{line:.79}").as_bytes()).ok();
    }
}

/// Prints an outcome and returns its exit code.
pub fn outcome(outcome: &Outcome, json: bool) -> u8 {
    if json {
        return answer(&format!("{}\n", outcome.to_json()), exit_code(outcome.status));
    }
    let plan = outcome
        .partial_order
        .as_ref()
        .map(ToString::to_string)
        .or_else(|| plans(outcome))
        .or_else(|| outcome.policy.as_ref().map(ToString::to_string));
    outcome_as(outcome, plan)
}

/// The plan file, or several with a comment above each.
fn plans(outcome: &Outcome) -> Option<String> {
    let best = outcome.solution.as_ref()?;
    if outcome.alternatives.is_empty() {
        return Some(best.to_string());
    }
    let plans = [best]
        .into_iter()
        .chain(&outcome.alternatives)
        .zip(1..)
        .map(|(plan, number)| format!("; plan {number}\n{plan}"));
    Some(plans.collect::<Vec<_>>().join("\n"))
}

/// Prints an outcome as text, with `plan` for its solution.
pub fn outcome_as(outcome: &Outcome, plan: Option<String>) -> u8 {
    let code = exit_code(outcome.status);
    diagnostics(&outcome.diagnostics);
    let code = plan.map_or(code, |plan| answer(&plan, code));
    outcome.solution.iter().for_each(|solution| violations(&solution.violations));
    summary(outcome).inspect(|line| remark(line));
    code
}

fn summary(outcome: &Outcome) -> Option<String> {
    let mut line = match outcome.status {
        Status::Solved => "solved",
        Status::Unsolvable => "unsolvable: it is proved that no plan exists",
        Status::Unknown(Reason::TimeLimit) => "stopped at the time limit",
        Status::Unknown(Reason::MemoryLimit) => "stopped at the memory limit",
        Status::Unknown(Reason::Interrupted) => "interrupted",
        Status::Unknown(_) => "gave up",
        Status::InputError | Status::UsageError | Status::Unsupported => return None,
    }
    .to_owned();
    if let Some(solution) = &outcome.solution {
        let proof = match (solution.optimal, outcome.status) {
            (true, _) => ", optimal",
            (false, Status::Solved) => "",
            (false, _) => ", not proved optimal",
        };
        line += &format!(
            ": {}, cost {}{proof}",
            count(solution.steps.len(), "step"),
            number::format(&solution.cost)
        );
    }
    if let Some(found) = &outcome.policy {
        let ((size, noun), policy) = (found.size(), &found.policy);
        let measure = match policy.objective {
            Some(Objective::Probability) => "probability of reaching the goal",
            Some(Objective::Cost) => "expected cost",
            _ => "expected reward",
        };
        line += &format!(": {}{}", count(size, noun), worth(&found.worth, measure));
        line.extend(
            policy
                .discount
                .filter(|&discount| discount < 1.0)
                .map(|discount| format!(" at discount {discount}")),
        );
        line.extend(
            policy
                .guarantee
                .map(|guarantee| format!(", {}", guarantee.name()))
                .into_iter()
                .chain(found.optimal.then(|| ", optimal".to_owned())),
        );
    }
    if let Some(makespan) = outcome.solution.as_ref().and_then(|solution| solution.makespan.as_ref()) {
        line += &format!(", makespan {}", number::format(makespan));
    }
    if !outcome.alternatives.is_empty() {
        line += &format!(", and {}", count(outcome.alternatives.len(), "other plan"));
    }
    if let Some(steps) = outcome.statistics.parallel_steps {
        line += &format!(", in {}", count(steps, "parallel step"));
    }
    if let Some(bound) = outcome
        .lower_bound
        .as_ref()
        .filter(|_| !outcome.solution.as_ref().is_some_and(|solution| solution.optimal))
    {
        line += &format!("; no plan costs less than {}", number::format(bound));
    }
    Some(format!("{line} ({:.3} s)", outcome.statistics.seconds))
}

/// What a policy is worth, to follow other words.
pub fn worth(worth: &Worth, measure: &str) -> String {
    // Bounds are rounded outwards, so that they stay true.
    let round = |value: f64, way: fn(f64) -> f64| way(value * 1e7) / 1e7 + 0.0;
    let value = worth.value.zip(worth.bounds).map(|(value, [lower, upper])| {
        format!(
            ", {measure} {} in [{}, {}]",
            round(value, f64::round),
            round(lower, f64::floor),
            round(upper, f64::ceil)
        )
    });
    value
        .into_iter()
        .chain(worth.worst_case.as_ref().map(|cost| format!(", cost {} at worst", number::format(cost))))
        .collect()
}

/// Lists the preferences that a plan gives up.
pub fn violations(violations: &[Violation]) {
    const MOST: usize = 40;
    violations.iter().take(MOST).for_each(|violation| remark(&format!("gives up {violation}")));
    if violations.len() > MOST {
        remark(&format!("gives up {} more, which `--json` lists", violations.len() - MOST));
    }
}
