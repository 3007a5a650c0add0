//! The result of a run, as data, as a plan file and as JSON.

use std::fmt;

use planward_base::Stop;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Decomposition, Diagnostic, Error, Number, PartialPlan, PolicySolution, Step, Violation, number};

/// Why a run has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The time limit, or the limit on ticks, passed.
    TimeLimit,
    /// The memory limit was reached, or a limit on size.
    MemoryLimit,
    /// The run was cancelled.
    Interrupted,
    /// An incomplete method had nothing left to try.
    GaveUp,
    /// The validator rejected a plan of ours. That is a fault in planward.
    InternalError,
}

impl Reason {
    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::TimeLimit => "time-limit",
            Self::MemoryLimit => "memory-limit",
            Self::Interrupted => "interrupted",
            Self::GaveUp => "gave-up",
            Self::InternalError => "internal-error",
        }
    }
}

impl From<Stop> for Reason {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Time | Stop::Effort => Self::TimeLimit,
            Stop::Memory => Self::MemoryLimit,
            Stop::Cancelled => Self::Interrupted,
        }
    }
}

/// What a run has established.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// There is a validated plan, as good as was asked.
    Solved,
    /// It is proved that no plan exists.
    Unsolvable,
    /// Neither is known. An optimal run may still have a plan.
    Unknown(Reason),
    /// The input has an error.
    InputError,
    /// The options cannot go together.
    UsageError,
    /// The input uses a feature that the method or this version cannot handle.
    Unsupported,
}

impl Status {
    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Solved => "solved",
            Self::Unsolvable => "unsolvable",
            Self::Unknown(_) => "unknown",
            Self::InputError | Self::UsageError => "input-error",
            Self::Unsupported => "unsupported",
        }
    }
}

/// A plan that the validator has accepted. It displays as a plan file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Solution {
    /// The steps, in order.
    pub steps: Vec<Step>,
    /// For a hierarchical problem, how the steps come from its tasks.
    pub decomposition: Option<Decomposition>,
    /// The metric's exact value, or the number of steps if there is no metric.
    pub cost: Number,
    /// For a schedule, the end of its last step.
    pub makespan: Option<Number>,
    /// Whether the problem has a metric.
    pub has_metric: bool,
    /// Whether it is proved that no plan is cheaper.
    pub optimal: bool,
    /// The preferences that it gives up, the dearest first.
    pub violations: Vec<Violation>,
}

impl Solution {
    /// Adds its keys to an object that `--json` prints.
    pub(crate) fn describe(&self, object: &mut Value) {
        object["cost"] = json!(json_number(&self.cost));
        if self.optimal {
            object["optimal"] = json!(true);
        }
        object["plan"] = self.steps.iter().map(Step::line).collect();
        if let Some(Decomposition { roots, refinements }) = &self.decomposition {
            let tasks = refinements.iter().map(|node| json!({ "task": node.task.to_string(), "method": node.method, "subtasks": node.subtasks }));
            object["decomposition"] = json!({ "roots": roots, "tasks": Value::from_iter(tasks) });
        }
        if let Some(makespan) = &self.makespan {
            object["makespan"] = json!(json_number(makespan));
            let entry = |step: &Step| {
                let timing = step.timing.as_deref()?;
                let (start, duration) =
                    (json_number(&timing.start), timing.duration.as_ref().and_then(json_number));
                Some(json!({ "action": step.to_string(), "start": start, "duration": duration }))
            };
            object["schedule"] = self.steps.iter().filter_map(entry).collect();
        }
        Violation::describe(&self.violations, object);
    }
}

impl fmt::Display for Solution {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(decomposition) = &self.decomposition {
            return decomposition.write(&self.steps, formatter);
        }
        self.steps.iter().try_for_each(|step| writeln!(formatter, "{}", step.line()))?;
        formatter.write_str(&cost_line(&self.cost, self.has_metric))
    }
}

/// The last line of a plan file.
pub fn cost_line(cost: &Number, has_metric: bool) -> String {
    format!("; cost = {} ({} cost)\n", number::format(cost), if has_metric { "general" } else { "unit" })
}

/// Counts of a run's work, over all its methods.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The actions of the ground task, after pruning. Absent if the task was not grounded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ground_actions: Option<usize>,
    /// States whose successors were queued.
    pub expanded: u64,
    /// States that heuristics were asked about.
    pub evaluated: u64,
    /// Successors computed, duplicates included.
    pub generated: u64,
    /// The first heuristic's value for the initial state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initial_h: Option<serde_json::Number>,
    /// For `graphplan` and `sat`, the parallel steps of the plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parallel_steps: Option<usize>,
    /// The method that found the plan.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub found_by: &'static str,
    /// Wall time from the start of the budget to the start of search.
    pub preparation_seconds: f64,
    /// Wall time since the start of the budget.
    pub seconds: f64,
}

/// News from a run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A validated plan that is better than all before.
    Plan(&'a Solution),
    /// The outcome, as soon as it is known: the search's memory may not be freed yet.
    Done(&'a Outcome),
}

/// The result of [`Problem::solve`](crate::Problem::solve).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// What is established.
    pub status: Status,
    /// The best plan.
    pub solution: Option<Solution>,
    /// If several plans were asked for, the others, the best first.
    pub alternatives: Vec<Solution>,
    /// Under uncertainty, the best policy or branching plan. A run that was stopped may have one too.
    pub policy: Option<PolicySolution>,
    /// The best plan as a partial order, for callers of [`Problem::deorder`](crate::Problem::deorder) to fill in.
    pub partial_order: Option<PartialPlan>,
    /// A proved bound that no plan's cost falls below.
    pub lower_bound: Option<Number>,
    /// The work done.
    pub statistics: Statistics,
    /// Errors and warnings.
    pub diagnostics: Vec<Diagnostic>,
}

impl Outcome {
    /// An outcome with nothing but its status.
    pub fn new(status: Status) -> Self {
        Self {
            status,
            solution: None,
            alternatives: Vec::new(),
            policy: None,
            partial_order: None,
            lower_bound: None,
            statistics: Statistics::default(),
            diagnostics: Vec::new(),
        }
    }

    pub(crate) fn work(&self) -> planward_search::Statistics {
        let Statistics { expanded, evaluated, generated, .. } = self.statistics;
        planward_search::Statistics { expanded, evaluated, generated, ..Default::default() }
    }

    /// The solution, if the status is [`Status::Solved`].
    pub fn into_solution(self) -> Result<Solution, Error> {
        self.solution
            .filter(|_| self.status == Status::Solved)
            .ok_or(Error { status: self.status, diagnostics: self.diagnostics })
    }

    /// The object that `--json` prints.
    pub fn to_json(&self) -> Value {
        let mut object = json!({ "status": self.status.name() });
        if let Status::Unknown(reason) = self.status {
            object["reason"] = json!(reason.name());
        }
        if let Some(solution) = &self.solution {
            solution.describe(&mut object);
            if !self.alternatives.is_empty() {
                let entry = |solution: &Solution| {
                    let mut object = json!({});
                    solution.describe(&mut object);
                    object
                };
                object["alternatives"] = self.alternatives.iter().map(entry).collect();
            }
        }
        self.policy.iter().for_each(|policy| policy.describe(&mut object));
        if let Some(order) = &self.partial_order {
            object["partial_order"] = json!(order);
        }
        if let Some(bound) = &self.lower_bound {
            object["lower_bound"] = json!(json_number(bound));
        }
        object["statistics"] = json!(self.statistics);
        object["diagnostics"] = json!(self.diagnostics);
        object
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self { diagnostics: error.diagnostics, ..Self::new(error.status) }
    }
}

/// How a run goes, for callers in other languages.
pub fn progress_json(progress: &crate::Progress) -> Value {
    let counters = progress.counters.iter().filter(|(name, count)| !name.is_empty() && *count != u64::MAX);
    let counters: serde_json::Map<_, _> =
        counters.map(|(name, count)| (name.to_string(), json!(count))).collect();
    json!({ "phase": progress.phase, "seconds": progress.elapsed.as_secs_f64(), "memory": progress.memory, "counters": counters })
}

/// An integer exactly; anything else as the nearest floating-point number.
pub(crate) fn json_number(value: &Number) -> Option<serde_json::Number> {
    number::format(value).parse().ok()
}
