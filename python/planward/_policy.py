"""Policies and branching plans, their execution, and worlds to try them in."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from . import _core
from ._plan import Picture
from ._simulator import State

if TYPE_CHECKING:
    from ._problem import Problem

Percept: TypeAlias = "State | str | int | Iterable[object]"


class Interval(NamedTuple):
    """A mean with its 95 per cent confidence interval."""

    mean: float
    low: float
    high: float


def _interval(data: dict[str, Any]) -> Interval:
    low, high = data["interval"]
    return Interval(data["mean"], float("-inf") if low is None else low, float("inf") if high is None else high)


class Simulation(NamedTuple):
    """What many runs have shown.

    Attributes:
        goal: The share of the runs that reached the goal, if there is one.
        measure: Whether `total`, the discounted sum of a run, is a `cost` or a `reward`.
        cut: The runs that were cut at the most steps.
        failed: The runs that ended with a step that could not be taken.
        first_run: Each step of the first run, with what came of it.
    """

    runs: int
    goal: Interval | None
    measure: str
    total: Interval
    steps: Interval
    cut: int
    failed: int
    first_run: list[tuple[str, str]]


def simulate(
    problem: Problem, policy: Policy | None, trials: tuple[int, int, int], limits: dict[str, Any]
) -> Simulation:
    data = _core.simulate(problem._native, None if policy is None else policy._native, trials, limits)
    data |= {key: data[key] and _interval(data[key]) for key in ("goal", "total", "steps")}
    data["first_run"] = [tuple(step) for step in data["first_run"]]
    return Simulation(**data)


class Execution:
    """A policy under way. Tell `next_action` what has been perceived, and it says what to do."""

    def __init__(self, problem: Problem, policy: Policy | None) -> None:
        self.problem = problem
        self._native = _core.Execution(problem._native, None if policy is None else policy._native)

    def next_action(self, percept: Percept = ()) -> str | None:
        """The next action, or `None` when the run is over.

        Args:
            percept: Where states are seen, the present one: a `State`, or for an explicit MDP its name or place. For a
                POMDP from a file, the observation after the last action. With sensors, those of the atoms that the
                last action observed that are true. Where states are hidden, nothing is perceived at the start.
        """
        if isinstance(percept, State):
            own = percept if percept.problem is self.problem else self.problem.state(percept.atoms, percept.values)
            return self._native.next_action(own._native)
        if isinstance(percept, Iterable) and not isinstance(percept, str):
            return self._native.next_action([str(atom) for atom in percept])
        return self._native.next_action(percept)

    @property
    def belief(self) -> list[float]:
        """For a POMDP from a file, the probability of each state given all that has been observed."""
        return self._native.belief()


class Policy:
    """A policy or a branching plan. As a string it is text for people; a notebook shows it as a picture."""

    def __init__(self, problem: Problem, native: _core.Policy) -> None:
        self.problem, self._native = problem, native

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.problem, self._native.dump())

    @cached_property
    def data(self) -> dict[str, Any]:
        """The object in its file."""
        import json

        data: dict[str, Any] = json.loads(self._native.file())
        return data

    @property
    def size(self) -> int:
        """The number of its rules, states, or nodes with an action."""
        return self._native.size()

    def __str__(self) -> str:
        return self._native.text().rstrip("\n")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes its file, which `Problem.read_policy` and the command read."""
        _core.write_file(path, self._native.file())

    def start(self) -> Execution:
        """Starts a run."""
        return Execution(self.problem, self)

    def simulate(self, runs: int = 1000, *, steps: int = 1000, seed: int = 0, **limits: Any) -> Simulation:
        """Runs it in its model. A run is cut after `steps`."""
        return simulate(self.problem, self, (runs, steps, seed), limits)

    def picture(self) -> Picture:
        """What it does from the start. A large policy is cut."""
        return Picture(self._native.draw(self.problem._native))

    def convergence(self) -> Picture | None:
        """How the bounds on its value closed in, if it has any."""
        svg = self._native.convergence()
        return None if svg is None else Picture(svg)

    def alpha_vectors(self, *, xml: bool = False) -> str | None:
        """For a POMDP, the text of its alpha vectors as pomdp-solve writes them or, with `xml`, as SARSOP does."""
        return self._native.alpha_file(xml)

    def _repr_svg_(self) -> str:
        return self.picture().svg


def _restore(problem: Problem, dump: dict[str, Any]) -> Policy:
    return Policy(problem, _core.Policy(dump))


class World:
    """A problem without time or a hierarchy as a world to act in. The outcomes of a `oneof` are equally likely.

    Its percepts are those that `Execution.next_action` takes.

    Attributes:
        is_explicit: Whether its states are listed. A percept is then a place among the `features`.
        is_hidden: Whether only observations are perceived.
        goal_reward: What reaching the goal adds to the reward.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self._native = problem, _core.World(problem._native)
        self.is_explicit, self.is_hidden, self.goal_reward = self._native.kind()

    @cached_property
    def actions(self) -> list[str]:
        """The names of all actions."""
        return self._native.actions()

    @cached_property
    def features(self) -> list[list[str]]:
        """The atoms that can be perceived, or the names of the states or observations; and then the fluents."""
        return self._native.features()

    def _percept(self, native: _core.State | int | list[str]) -> State | int | list[str]:
        return State(self.problem, native) if isinstance(native, _core.State) else native

    def reset(self, seed: int | None = None) -> State | int | list[str]:
        """Starts a run, and gives what is perceived."""
        return self._percept(self._native.reset(seed))

    def step(self, action: object) -> tuple[State | int | list[str], float] | None:
        """What is perceived after `action`, and its reward. If it cannot be taken: `None`, and nothing changes."""
        result = self._native.step(str(action))
        return None if result is None else (self._percept(result[0]), result[1])

    def mask(self) -> list[bool]:
        """For each of the `actions`, whether it can be taken now."""
        return self._native.mask()

    @property
    def is_over(self) -> bool:
        """Whether the goal holds or, in an explicit model, the run has ended."""
        return self._native.is_over()
