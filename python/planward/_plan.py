"""Plans, their steps and their pictures."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, overload

if TYPE_CHECKING:
    from ._problem import Problem


class Step(NamedTuple):
    """An action with its objects, in lower case. In a schedule it has a start and, if it lasts, a duration."""

    name: str
    arguments: tuple[str, ...] = ()
    start: float | None = None
    duration: float | None = None

    @staticmethod
    def parse(line: str) -> Step:
        """Reads a line of a plan as planward writes it."""
        start, _, rest = line.partition("(")
        words, _, duration = rest.partition(")")
        name, *arguments = words.split()
        numbers = [float(text) if text else None for text in (start.strip(": "), duration.strip(" []"))]
        return Step(name, tuple(arguments), *numbers)

    @property
    def action(self) -> str:
        """`(name object ...)`"""
        return f"({' '.join((self.name, *self.arguments))})"

    def __str__(self) -> str:
        start = "" if self.start is None else f"{self.start!r}: "
        return start + self.action + ("" if self.duration is None else f" [{self.duration!r}]")


class Picture:
    """A drawing that a notebook shows. `data` holds what is drawn, with the keys that `--json` uses."""

    def __init__(self, svg: str, **data: Any) -> None:
        self.svg, self.data = svg, data

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the SVG to a file."""
        with open(path, "w", encoding="utf-8") as file:
            file.write(self.svg)

    def _repr_svg_(self) -> str:
        return self.svg


class Plan(Sequence[Step]):
    """A validated sequence or schedule. As a string it is a plan file; a notebook shows it as a picture."""

    def __init__(self, problem: Problem, lines: list[str]) -> None:
        self.problem, self.lines = problem, lines

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        lines = self.lines[index]
        return Step.parse(lines) if isinstance(lines, str) else [Step.parse(line) for line in lines]

    def __len__(self) -> int:
        return len(self.lines)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and self.lines == other.lines

    def __str__(self) -> str:
        return "\n".join(self.lines)

    def __repr__(self) -> str:
        return f"Plan({self.lines!r})"

    def timeline(self, agents: str | None = None) -> Picture:
        """A Gantt chart with time windows and resources, and a lane for each object of the type `agents`."""
        return Picture(**self.problem._native.lay_out("timeline", str(self), agents))

    def partial_order(self, agents: str | None = None) -> Picture:
        """Only the orderings that the plan needs, its causal links, and a script for each of the `agents`."""
        return Picture(**self.problem._native.lay_out("order", str(self), agents))

    def _repr_svg_(self) -> str:
        is_schedule = not self or self[0].start is not None
        return (self.timeline() if is_schedule else self.partial_order()).svg
