"""States, and the steps between them."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _core
from ._plan import Step

if TYPE_CHECKING:
    from fractions import Fraction

    from ._problem import Problem


def _key(atom: object) -> str:
    return "(" + " ".join(str(atom).lower().strip().strip("()").split()) + ")"


class State:
    """What is true at one moment. `"(at p1 lab)" in state` tests an atom; `state["(fuel truck)"]` is a number."""

    def __init__(self, problem: Problem, native: _core.State) -> None:
        self.problem, self._native = problem, native

    @cached_property
    def atoms(self) -> frozenset[str]:
        """The true atoms of the predicates that actions change, in lower case."""
        return frozenset(self._native.atoms(False))

    @cached_property
    def values(self) -> dict[str, Fraction]:
        """The exact values of the functions that actions change."""
        return self._native.values(False)

    @cached_property
    def _unchanging(self) -> tuple[frozenset[str], dict[str, Fraction]]:
        known = self.problem.__dict__
        if "_unchanging" not in known:
            atoms, values = self._native.atoms(True), self._native.values(True)
            known["_unchanging"] = frozenset(atoms) - self.atoms, {k: values[k] for k in values.keys() - self.values}
        result: tuple[frozenset[str], dict[str, Fraction]] = known["_unchanging"]
        return result

    def __contains__(self, atom: object) -> bool:
        key = _key(atom)
        return key in self.atoms or key in self._unchanging[0]

    def __getitem__(self, fluent: object) -> Fraction:
        key = _key(fluent)
        return self.values[key] if key in self.values else self._unchanging[1][key]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._native == other._native

    def __hash__(self) -> int:
        return hash(self._native)

    def __repr__(self) -> str:
        return f"State({' '.join([*sorted(self.atoms), *(f'(= {k} {v})' for k, v in self.values.items())])})"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.problem.state, (list(self.atoms), self.values)


class Simulator:
    """The state space of a problem without time. It is exact, and states never change."""

    def __init__(self, problem: Problem) -> None:
        if "_simulator" not in problem.__dict__:
            problem.__dict__["_simulator"] = _core.Simulator(problem._native)
        self.problem = problem
        self._native: _core.Simulator = problem.__dict__["_simulator"]

    def __reduce__(self) -> tuple[Any, ...]:
        return Simulator, (self.problem,)

    @property
    def initial_state(self) -> State:
        """The state at the start."""
        return State(self.problem, self._native.initial_state())

    def _own(self, state: State) -> _core.State:
        """A state that was pickled, or is of a revision, goes by its names."""
        if state.problem is self.problem:
            return state._native
        return self.problem.state(state.atoms, state.values)._native

    def applicable(self, state: State) -> list[Step]:
        """The steps that can be taken in `state`."""
        return [Step.parse(step) for step in self._native.applicable(self._own(state))]

    def apply(self, state: State, step: Step | str) -> State:
        """The state after `step`. Raises `InputError`, with the reason, if it cannot be taken."""
        return State(self.problem, self._native.apply(self._own(state), str(step)))

    def is_goal(self, state: State) -> bool:
        """Whether the goal holds."""
        return self._native.is_goal(self._own(state))

    def estimate(self, state: State, heuristic: str = "ff") -> float:
        """The value of a heuristic in a reachable state. It is infinite if that proves the goal out of reach."""
        value = self._native.estimate(self._own(state), heuristic)
        return float("inf") if value is None else float(value)
