"""Answers to "why?"."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import diagnostics_of
from ._plan import Plan
from ._result import Result, violations_of

if TYPE_CHECKING:
    from ._problem import Problem


class Shortfall(NamedTuple):
    """A number that keeps some `goals` from being met. It is proved that `insufficient` fails too; `sufficient` works.

    `kind` is `window`, `resource`, `deadline` or `bound`.
    """

    kind: str
    subject: str
    goals: list[str]
    value: float
    insufficient: float
    sufficient: float


class Suggestion(NamedTuple):
    """Atoms to add to the initial state and to take out, with the lines of a validated plan for the result."""

    add: list[str]
    remove: list[str]
    plan: list[str]


class Explanation:
    """Why a problem has no plan. As a string it is the command's text.

    Attributes:
        status: `unsolvable` if there is something to explain, and else `solved` or `unknown`.
        plan: A plan, if there is one after all.
        unreachable: For each goal that is out of reach, its `chain` of steps and the facts that they lack.
        conflicts: Sets of goals and hard constraints that cannot be met, although each smaller one can.
        achievable: Sets that can be met, although no larger one can.
        complete: Whether those two lists hold all such sets.
        shortfalls: Amounts and times that are too tight.
        suggestions: Changes to the initial state that give a plan, the likeliest first.
        diagnostics: The warnings and lints, and all of the above in words.
        data: The object that the command's `--json` prints.
    """

    def __init__(self, problem: Problem, data: dict[str, Any]) -> None:
        self.data = data
        self.status: str = data["status"]
        self.plan = Plan(problem, data["plan"]) if "plan" in data else None
        self.unreachable: list[dict[str, Any]] = data["unreachable"]
        self.conflicts: list[list[str]] = data["conflicts"]
        self.achievable: list[list[str]] = data["achievable"]
        self.complete: bool = data["complete"]
        self.shortfalls = [Shortfall(**entry) for entry in data["shortfalls"]]
        self.suggestions = [Suggestion(**entry) for entry in data["changes"]]
        self.diagnostics = diagnostics_of(data["diagnostics"])

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))

    def __repr__(self) -> str:
        return f"Explanation(status={self.status!r}, conflicts={self.conflicts!r})"


class Purpose(NamedTuple):
    """Why a step is in a plan: what it `gives` to the step `to` on the way to a `goal`. Steps count from one."""

    step: int
    action: str
    gives: str | None
    to: int | None
    goal: str | None
    is_idle: bool
    reason: str


class Ordering(NamedTuple):
    """Why one step comes before another."""

    earlier: int
    later: int
    reason: str


class PlanExplanation:
    """The reasons in a valid plan. As a string it is the command's text.

    Attributes:
        steps: Why each step is there.
        orderings: The orderings that the steps need, without those that follow from the others.
        violations: The preferences that the plan gives up.
        data: The object that the command's `--json` prints.
    """

    def __init__(self, ask: Callable[[tuple[int, int] | None], dict[str, Any]]) -> None:
        self._ask, self.data = ask, ask(None)
        self._text: str = self.data.pop("text")
        self.steps = [Purpose(**entry) for entry in self.data["steps"]]
        self.orderings = [Ordering(**entry) for entry in self.data["orderings"]]
        self.violations = violations_of(self.data)

    def why_before(self, earlier: int, later: int) -> list[str]:
        """The reasons, one after the other, for which a step comes before another. Empty if nothing orders them so."""
        return list(self._ask((earlier, later))["before"])

    def __str__(self) -> str:
        return self._text.rstrip("\n")


class Contrast(Result):
    """The best plan found with some steps forced or forbidden. As a string it is its difference from the given plan.

    Attributes:
        given_cost: The value of the given plan.
        removed: The steps that only the given plan has.
        added: The steps that only this plan has.
    """

    def __init__(self, problem: Problem, data: dict[str, Any]) -> None:
        self._text: str = data.pop("text")
        super().__init__(problem, data)
        self.given_cost: float = data["given_cost"]
        self.removed: list[str] = data["removed"]
        self.added: list[str] = data["added"]

    def __str__(self) -> str:
        return "\n".join([self._text.rstrip("\n"), *map(str, self.diagnostics)])
