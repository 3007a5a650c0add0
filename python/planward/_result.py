"""What solving and validating return."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import diagnostics_of
from ._plan import Decomposition, Plan
from ._policy import Policy

if TYPE_CHECKING:
    from fractions import Fraction

    from ._problem import Problem


class Progress(NamedTuple):
    """A snapshot of a run. `memory` is the process's, in bytes."""

    phase: str
    seconds: float
    memory: int
    counters: dict[str, int]


class Violation(NamedTuple):
    """A preference that a plan gives up, for these `objects` of its `forall`.

    One in a precondition has no `condition`, and may have a `count` above one. `price` is how much better the metric
    would be without the violation, all else being equal.
    """

    name: str
    objects: list[str]
    condition: str | None
    count: int  # type: ignore[assignment]
    price: float | None


def violations_of(data: dict[str, Any]) -> list[Violation]:
    return [Violation(**entry) for entry in data.get("violations", [])]


class Result:
    """The outcome of a run. It is true if the problem is solved.

    Attributes:
        status: `solved`, `unsolvable` (proved) or `unknown`; from `solve_many`, also `input-error` or `unsupported`.
        reason: With `unknown`: `time-limit`, `memory-limit`, `interrupted`, `gave-up`, `crashed` or `internal-error`.
        plan: The best validated plan. An optimal run that was stopped may have one too.
        decomposition: For a hierarchical problem, how the plan comes from its tasks.
        policy: Under uncertainty, the best validated policy or branching plan. A stopped run may have one too.
        value: With probabilities, the policy's value at the start by its `objective`.
        bounds: That value and the best possible one lie within these. `None` stands for an infinite one.
        cost: The metric's value, or the number of steps if there is no metric.
        optimal: Whether it is proved that no plan is better.
        lower_bound: No plan costs less.
        makespan: The end of a schedule.
        violations: The preferences that the plan gives up, the dearest first.
        alternatives: With `plans=K`, a result for each of the other plans, the best first.
        statistics: Counts of the work done.
        diagnostics: Warnings about the input and, if a task has no decomposition, why.
        data: The object that the command's `--json` prints.
    """

    def __init__(self, problem: Problem, data: dict[str, Any]) -> None:
        self.data = data
        self.status: str = data["status"]
        self.reason: str | None = data.get("reason")
        views = data.pop("views", None)
        self.decomposition = Decomposition(data["plan"], data["decomposition"], views) if views else None
        self.plan = Plan(problem, data["plan"], self.decomposition) if "plan" in data else None
        self.policy = Policy(problem, data.pop("native")) if "native" in data else None
        self.objective: str | None = data.get("objective")
        self.value: float | None = data.get("value")
        self.bounds: list[float | None] | None = data.get("bounds")
        self.cost: float | None = data.get("cost")
        self.optimal: bool = data.get("optimal", False)
        self.lower_bound: float | None = data.get("lower_bound")
        self.makespan: float | None = data.get("makespan")
        self.violations = violations_of(data)
        self.alternatives = [Result(problem, {"status": "solved", **other}) for other in data.get("alternatives", [])]
        self.statistics: dict[str, Any] = data.get("statistics", {})
        self.diagnostics = diagnostics_of(data.get("diagnostics", []))

    def __bool__(self) -> bool:
        return self.status == "solved"

    def __repr__(self) -> str:
        shown = ("status", "reason", "cost", "optimal", "makespan", "value")
        return f"Result({', '.join(f'{key}={self.data[key]!r}' for key in shown if key in self.data)})"

    def _repr_svg_(self) -> str | None:
        solution = self.policy or self.plan
        return None if solution is None else solution._repr_svg_()


class Validation:
    """The verdict on a solution. It is true if the solution is valid.

    Attributes:
        cost: The metric's value, if it is valid.
        value: For a policy with probabilities, its value at the start.
        step: The failing step, from one. `None` if the plan is valid or only the goal fails.
        violations: The preferences that a valid plan gives up.
        diagnostics: Why it is invalid.
    """

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.valid: bool = data["status"] == "valid"
        self.cost: float | None = data.get("cost")
        self.value: float | None = data.get("value")
        self.violations = violations_of(data)
        self.step: int | None = data.get("step")
        self.diagnostics = diagnostics_of(data["diagnostics"])

    @property
    def exact_cost(self) -> Fraction:
        """The metric's value for a valid plan, without rounding."""
        from fractions import Fraction

        return Fraction(self.data["exact_cost"])

    def __bool__(self) -> bool:
        return self.valid

    def __repr__(self) -> str:
        worth = f"cost={self.cost}" if self.value is None else f"value={self.value}"
        return f"Validation({worth if self.valid else repr(self.diagnostics[0].message)})"
