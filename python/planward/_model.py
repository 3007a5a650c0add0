"""Models built in Python. They print as PDDL, and that goes through the same checker as a file."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ._errors import UsageError
from ._formula import DURATION, Formula, all_of, apply, checked, lift
from ._problem import Problem
from ._result import Result

REQUIREMENTS = {
    ":adl": "",
    ":numeric-fluents": "(:functions",
    ":derived-predicates": "(:derived",
    ":durative-actions :duration-inequalities": "(:durative-action",
    ":continuous-effects": "#t",
}


class Type:
    """A kind of object."""

    def __init__(self, name: str) -> None:
        self.name = checked(name)

    def variable(self, name: str) -> Formula:
        """A variable of this type, for `forall` and `exists`."""
        return Formula(f"?{checked(name)}", declaration=f"?{name} - {self.name}")


class Symbol:
    """A predicate or a function. Call it with objects, their names or variables."""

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

    def _declare(self, keyword: str, *more: Formula) -> Formula:
        parameters = " ".join(parameter.declaration for parameter in self._parameters.values())
        fields = [part for field, parts in self._fields.items() for part in (Formula(f"\n    {field}"), all_of(parts))]
        return apply(f"{keyword} {self._name} :parameters ({parameters})", *more, *fields)


class Action(Schema):
    """An action schema. Its parameters are its attributes."""

    def __init__(self, name: str, parameters: dict[str, Type], is_durative: bool) -> None:
        super().__init__(name, parameters)
        self._is_durative = is_durative

    def requires(self, *conditions: Formula) -> Action:
        """Adds conditions. Those of a durative action stand in `at_start`, `over_all` or `at_end`."""
        self._add(":condition" if self._is_durative else ":precondition", conditions)
        return self

    def causes(self, *effects: Formula) -> Action:
        """Adds effects: atoms, their negations, changes to fluents, `when` and `forall`."""
        self._add(":effect", effects)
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


class Model:
    """A domain and a problem under construction. As a string it is their PDDL.

    Attributes:
        init: The atoms that are true at the start, `fluent == number`, and `at(time, ...)`.
        goal: What must hold at the end.
    """

    def __init__(self, name: str = "model") -> None:
        self.name = checked(name)
        self.init: list[Formula] = []
        self.goal: Formula = all_of()
        self._types: list[str] = []
        self._objects: dict[str, str] = {}
        self._symbols: dict[str, list[Symbol]] = {":predicates": [], ":functions": []}
        self._rules: list[Formula] = []
        self._schemas: list[Action] = []
        self._metric = ""
        self._loaded: tuple[str, Problem] | None = None

    def type(self, name: str, parent: Type | None = None) -> Type:
        """Declares a type."""
        self._types.append(f"{checked(name)} - {parent.name if parent else 'object'}")
        return Type(name)

    def object(self, name: str, kind: Type) -> Formula:
        """Declares an object."""
        self._objects[checked(name)] = kind.name
        return lift(name)

    def objects(self, names: str | Iterable[str], kind: Type) -> list[Formula]:
        """Declares several objects. A string holds their names with spaces between."""
        return [self.object(name, kind) for name in (names.split() if isinstance(names, str) else names)]

    def predicate(self, name: str, *types: Type) -> Symbol:
        """Declares a relation between objects of these types."""
        self._symbols[":predicates"].append(Symbol(name, types))
        return self._symbols[":predicates"][-1]

    def function(self, name: str, *types: Type) -> Symbol:
        """Declares a number for objects of these types."""
        self._symbols[":functions"].append(Symbol(name, types))
        return self._symbols[":functions"][-1]

    def derive(self, predicate: Symbol, body: Formula) -> None:
        """Makes a predicate true wherever `body` holds for its `parameters`."""
        self._rules.append(apply(f":derived {predicate._declare()}", body))

    def action(self, name: str, /, **parameters: Type) -> Action:
        """Declares an instantaneous action."""
        action = Action(name, parameters, is_durative=False)
        self._schemas.append(action)
        return action

    def durative_action(self, name: str, /, **parameters: Type) -> Action:
        """Declares an action that takes time."""
        action = Action(name, parameters, is_durative=True)
        self._schemas.append(action)
        return action

    def minimize(self, expression: Formula) -> None:
        """Makes a plan better the smaller this is at its end."""
        self._metric = f"minimize {lift(expression)}"

    def maximize(self, expression: Formula) -> None:
        """Makes a plan better the larger this is at its end."""
        self._metric = f"maximize {lift(expression)}"

    def _typed(self, names: Iterable[str]) -> str:
        return " ".join(f"{name} - {self._objects[name]}" for name in names)

    def _domain(self) -> tuple[str, str]:
        """The domain, and the objects that are not its constants."""
        parts = self._rules + [schema._text() for schema in self._schemas]
        used = {name for part in parts for name in part.objects}
        lists = {":types": " ".join(self._types), ":constants": self._typed(filter(used.__contains__, self._objects))}
        lists |= {key: " ".join(symbol._declare() for symbol in symbols) for key, symbols in self._symbols.items()}
        body = "\n  ".join([f"({key} {items})" for key, items in lists.items() if items] + list(map(str, parts)))
        needs = [name for name, sign in REQUIREMENTS.items() if sign in body]
        if any(fact.text.startswith("(at ") and fact.text[4].isdigit() for fact in self.init):
            needs.append(":timed-initial-literals")
        text = f"(define (domain {self.name})\n  (:requirements {' '.join(needs)})\n  {body})\n"
        return text, self._typed(name for name in self._objects if name not in used)

    def _problem(self, objects: str) -> str:
        facts = "".join(f"\n    {fact}" for fact in self.init)
        metric = self._metric and f"\n  (:metric {self._metric})"
        head = f"(define (problem {self.name}) (:domain {self.name})"
        return f"{head}\n  (:objects {objects})\n  (:init{facts})\n  (:goal {self.goal}){metric})\n"

    def to_pddl(self) -> tuple[str, str]:
        """The texts of the domain and of the problem."""
        domain, objects = self._domain()
        return domain, self._problem(objects)

    def __str__(self) -> str:
        return "\n".join(self.to_pddl())

    def problem(self) -> Problem:
        """The checked problem. If only the objects, `init`, `goal` or the metric have changed, only they are read."""
        domain, objects = self._domain()
        if self._loaded is None or self._loaded[0] != domain:
            self._loaded = domain, Problem(domain, self._problem(objects))
            return self._loaded[1]
        return self._loaded[1].revise(init=self.init, goal=self.goal, objects=objects, metric=self._metric or None)

    def solve(self, **options: Any) -> Result:
        """Checks the model and solves it: see `Problem.solve`."""
        return self.problem().solve(**options)
