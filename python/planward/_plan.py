"""Plans, their steps and their pictures."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from . import _core
from ._errors import UnsupportedError

if TYPE_CHECKING:
    from ._explanation import Contrast, PlanExplanation
    from ._problem import Problem


class Step(NamedTuple):
    """An action with its objects. In a schedule it has a start and, if it lasts, a duration.

    Names are in lower case, except in a hierarchical plan, where they are spelled as in the model.
    """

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
        _core.write_file(path, self.svg)

    def _repr_svg_(self) -> str:
        return self.svg


class Refinement(NamedTuple):
    """A compound task, the method that does it, and the numbers of its subtasks in the `Decomposition`."""

    task: Step
    method: str
    subtasks: tuple[int, ...]


class Decomposition(Picture, Sequence["Step | Refinement"]):
    """How a plan comes from the problem's tasks. As a string it is an indented tree.

    Its items are the plan's steps and then the compound tasks, so a subtask's number is its index.

    Attributes:
        roots: The numbers of the problem's tasks.
    """

    def __init__(self, lines: list[str], data: dict[str, Any], views: dict[str, str]) -> None:
        super().__init__(views["svg"], **data)
        self.roots: tuple[int, ...] = tuple(data["roots"])
        self._lines, self._file, self._tree = lines, views["file"], views["tree"]

    @overload
    def __getitem__(self, index: int) -> Step | Refinement: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step | Refinement]: ...
    def __getitem__(self, index: int | slice) -> Step | Refinement | list[Step | Refinement]:
        number = range(len(self))[index]
        if isinstance(number, range):
            return [self[each] for each in number]
        if number < len(self._lines):
            return Step.parse(self._lines[number])
        node = self.data["tasks"][number - len(self._lines)]
        return Refinement(Step.parse(node["task"]), node["method"], tuple(node["subtasks"]))

    def __len__(self) -> int:
        return len(self._lines) + len(self.data["tasks"])

    def __str__(self) -> str:
        return self._tree.rstrip("\n")


class Plan(Sequence[Step]):
    """A validated sequence or schedule. As a string it is a plan file; a notebook shows it as a picture.

    Attributes:
        decomposition: For a hierarchical problem, how the steps come from its tasks.
    """

    def __init__(self, problem: Problem, lines: list[str], decomposition: Decomposition | None = None) -> None:
        self.problem, self.lines, self.decomposition = problem, lines, decomposition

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
        return isinstance(other, Plan) and str(self) == str(other)

    def __str__(self) -> str:
        return "\n".join(self.lines) if self.decomposition is None else self.decomposition._file

    def __repr__(self) -> str:
        return f"Plan({self.lines!r})"

    def timeline(self, agents: str | None = None) -> Picture:
        """A Gantt chart with time windows and resources, and a lane for each object of the type `agents`."""
        return Picture(**self.problem._native.lay_out("timeline", "\n".join(self.lines), agents))

    def partial_order(self, agents: str | None = None) -> Picture:
        """Only the orderings that the plan needs, its causal links, and a script for each of the `agents`."""
        return Picture(**self.problem._native.lay_out("order", "\n".join(self.lines), agents))

    def explain(self) -> PlanExplanation:
        """Why each step is there, and why in this order."""
        return self.problem.explain_plan(self)

    def contrast(self, **question: Any) -> Contrast:
        """Why not another plan? See `Problem.contrast`."""
        return self.problem.contrast(self, **question)

    def _repr_svg_(self) -> str:
        if self.decomposition is not None:
            return self.decomposition.svg
        is_schedule = not self or self[0].start is not None
        try:
            return (self.timeline() if is_schedule else self.partial_order()).svg
        except UnsupportedError:  # With preferences or constraints, a plan has no partial order.
            return self.timeline().svg
