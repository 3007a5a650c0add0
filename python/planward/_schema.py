"""The parts of a model: types, symbols, actions, methods and task networks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

from ._errors import UsageError
from ._formula import DURATION, Formula, all_of, apply, checked

# In the order of the grammar, which other tools insist on.
FIELDS = (":duration", ":condition", ":precondition", ":effect", ":subtasks", ":ordering", ":constraints")

AnyNetwork = TypeVar("AnyNetwork", bound="Network")


class Type:
    """A kind of object."""

    def __init__(self, name: str) -> None:
        self.name = checked(name)

    def variable(self, name: str) -> Formula:
        """A variable of this type, for `forall` and `exists`."""
        return Formula(f"?{checked(name)}", declaration=f"?{name} - {self.name}")


class Symbol:
    """A predicate, a function or a task. Call it with objects, their names or variables."""

    def __init__(self, name: str, types: Iterable[Type]) -> None:
        self.name = checked(name)
        self.parameters = [kind.variable(f"x{place}") for place, kind in enumerate(types, 1)]

    def __call__(self, *arguments: Formula | str) -> Formula:
        return apply(self.name, *arguments)

    def _declare(self) -> str:
        return f"({' '.join([self.name, *(parameter.declaration for parameter in self.parameters)])})"


class Schema:
    """Something with named parameters, which are its attributes and also its items."""

    def __init__(self, name: str, parameters: dict[str, Type]) -> None:
        self._name = checked(name)
        self._parameters = {key: kind.variable(key) for key, kind in parameters.items()}
        self._fields: dict[str, list[Formula]] = {}

    def __getitem__(self, name: str) -> Formula:
        return self._parameters[name]

    def __getattr__(self, name: str) -> Formula:
        parameters: dict[str, Formula] = self.__dict__.get("_parameters", {})
        if name not in parameters:
            raise AttributeError(f"there is no parameter `{name}`")
        return parameters[name]

    def _add(self, field: str, parts: Iterable[Formula]) -> None:
        self._fields.setdefault(field, []).extend(parts)

    def _signature(self) -> Formula:
        return Formula(f":parameters ({' '.join(parameter.declaration for parameter in self._parameters.values())})")

    def _body(self) -> list[Formula]:
        fields = [field for field in FIELDS if field in self._fields]
        return [part for field in fields for part in (Formula(f"\n    {field}"), all_of(self._fields[field]))]

    def _declare(self, keyword: str, *more: Formula) -> Formula:
        return apply(f"{keyword} {self._name}", self._signature(), *more, *self._body())


class Action(Schema):
    """An action schema. Its parameters are its attributes. Call it with arguments to make it a subtask."""

    def __init__(self, name: str, parameters: dict[str, Type], is_durative: bool) -> None:
        super().__init__(name, parameters)
        self._is_durative = is_durative

    def __call__(self, *arguments: Formula | str) -> Formula:
        return apply(self._name, *arguments)

    def requires(self, *conditions: Formula) -> Action:
        """Adds conditions. Those of a durative action stand in `at_start`, `over_all` or `at_end`."""
        self._add(":condition" if self._is_durative else ":precondition", conditions)
        return self

    def causes(self, *effects: Formula) -> Action:
        """Adds effects: atoms, their negations, changes to fluents, `when` and `forall`."""
        self._add(":effect", effects)
        return self

    def observes(self, *atoms: Formula) -> Action:
        """Adds atoms that are seen after the effects. `probabilistic((0.9, atom))` is seen rightly 9 times in 10."""
        self._add(":observe", atoms)
        return self

    def lasts(self, shortest: Any, longest: Any = None) -> Action:
        """Gives a durative action its duration, or the bounds of it."""
        if not self._is_durative:
            raise UsageError(f"`{self._name}` is instantaneous: make it with `durative_action`")
        bounds = [("=", shortest)] if longest is None else [(">=", shortest), ("<=", longest)]
        self._fields[":duration"] = [apply(sign, DURATION, bound) for sign, bound in bounds]
        return self

    def _text(self) -> Formula:
        return self._declare(":durative-action" if self._is_durative else ":action")


class Network(Schema):
    """Tasks and actions to do, with an order among them. Its parameters are its attributes."""

    def subtask(self, task: Formula, after: Iterable[Formula] = ()) -> Formula:
        """Adds a task or an action, and returns its label. It comes `after` those labels, and is otherwise free."""
        label = Formula(f"t{len(self._fields.get(':subtasks', [])) + 1}")
        self._add(":subtasks", [apply(label.text, task)])
        for earlier in after:
            self._add(":ordering", [apply("<", earlier, label)])
        return label

    def in_order(self: AnyNetwork, *tasks: Formula) -> AnyNetwork:
        """Adds tasks and actions that are done one after the other. Those of separate calls may interleave."""
        previous: list[Formula] = []
        for task in tasks:
            previous = [self.subtask(task, previous)]
        return self

    def where(self: AnyNetwork, *constraints: Formula) -> AnyNetwork:
        """Adds constraints on the parameters, such as `first != second`."""
        self._add(":constraints", constraints)
        return self

    def _section(self) -> str:
        return " ".join(part.text for part in [self._signature(), *self._body()])


class Method(Network):
    """One way to do a task. Methods are tried in the order in which they are declared."""

    _task: Formula | None = None

    def decomposes(self, task: Formula) -> Method:
        """Names the task that it does."""
        self._task = task
        return self

    def requires(self, *conditions: Formula) -> Method:
        """Adds conditions that must hold before its subtasks."""
        self._add(":precondition", conditions)
        return self

    def _text(self) -> Formula:
        if self._task is None:
            raise UsageError(f"the method `{self._name}` has no task: give it one with `decomposes`")
        return self._declare(":method", Formula(":task"), self._task)
