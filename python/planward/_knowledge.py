"""What is known of the world, and what is wanted."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core

if TYPE_CHECKING:
    from fractions import Fraction

    from ._problem import Problem


class Goal(NamedTuple):
    """Something that is wanted. `blocked` says why the agent has no plan for it, if it has tried."""

    name: str
    condition: str
    priority: int = 0
    deadline: float | None = None
    blocked: str | None = None


class Updates:
    """Ways to change a knowledge base. Facts and conditions are PDDL, as text or as formulas of a `Model`."""

    def __init__(self) -> None:
        self.items: list[Mapping[str, Any]] = []

    def update(self, updates: Iterable[Mapping[str, Any]]) -> None:
        """Makes updates that are given in their JSON form, such as `{"tell": "(at r1 lab)"}`."""
        self.items.extend(updates)

    def tell(self, *facts: object) -> None:
        """Asserts atoms, `(not ATOM)` or `(= FLUENT NUMBER)`."""
        self.update({"tell": str(fact)} for fact in facts)

    def retract(self, *facts: object) -> None:
        """Makes atoms false, or fluents undefined."""
        self.update({"retract": str(fact)} for fact in facts)

    def add_object(self, name: str, type: str = "object") -> None:
        """Adds an object."""
        self.update([{"object": {"name": name, "type": type}}])

    def forget(self, name: str) -> None:
        """Removes an object that was added, with all facts, numbers and goals that name it."""
        self.update([{"forget": name}])

    def add_goal(self, condition: object, *, name: str = "", priority: int = 0, deadline: float | None = None) -> None:
        """Adds a condition or a compound task as a goal. Its name is by default its condition."""
        self.update([{"goal": {"name": name, "condition": str(condition), "priority": priority, "deadline": deadline}}])

    def cancel(self, name: object) -> None:
        """Removes a goal."""
        self.update([{"cancel": str(name)}])

    def set_time(self, time: float) -> None:
        """Moves the clock on."""
        self.update([{"time": time}])

    def allow(self, action: object) -> None:
        """Lets an action that was given up be tried again."""
        self.update([{"allow": str(action)}])


class KnowledgeBase(Updates):
    """Objects, facts, numbers and goals, with the plans and the history. Each call is one transaction.

    Args:
        problem: What it starts from. A file that exists needs none.
        path: Its file, which other processes may use at the same time. By default it is in memory.

    Raises:
        InputError: From any call, for a wrong update or a file that cannot be used. Nothing is changed then.
    """

    def __init__(self, problem: Problem | None = None, path: str | os.PathLike[str] | None = None) -> None:
        self._native = _core.Knowledge(None if problem is None else problem._native, path, None)

    def update(self, updates: Iterable[Mapping[str, Any]]) -> None:
        """Makes all the updates, which are given in their JSON form, or none."""
        self._native.update(list(updates))

    @contextmanager
    def transaction(self) -> Iterator[Updates]:
        """Collects updates, and makes all of them or none at the end of the `with` block."""
        updates = Updates()
        yield updates
        self.update(updates.items)

    def query(self, condition: object) -> list[dict[str, str]]:
        """The objects for the free variables under which a condition holds. A true one without any gives `[{}]`."""
        return self._native.query(str(condition))

    @property
    def objects(self) -> dict[str, str]:
        """Every object with its type."""
        return dict(self._native.read("objects", 0))

    @property
    def facts(self) -> list[str]:
        """The atoms that are known to be true. Derived ones are not listed."""
        return list(self._native.read("facts", 0))

    @property
    def numbers(self) -> dict[str, Fraction]:
        """The fluents that have a value."""
        return self._native.numbers()

    @property
    def goals(self) -> list[Goal]:
        """The open goals, the most urgent first."""
        return [Goal(**goal) for goal in self._native.read("goals", 0)]

    @property
    def clock(self) -> float:
        """The time."""
        return float(self._native.read("clock", 0))

    def history(self, last: int = 100) -> list[dict[str, Any]]:
        """The latest events, oldest first."""
        return list(self._native.read("history", last))

    def plans(self, last: int = 1) -> list[dict[str, Any]]:
        """The latest plans or policies that were adopted, oldest first."""
        return list(self._native.read("plans", last))
