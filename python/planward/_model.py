"""Models built in Python. They print as PDDL, and that goes through the same checker as a file."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ._formula import Formula, all_of, apply, checked, lift
from ._problem import Problem
from ._result import Result
from ._schema import Action, Method, Network, Symbol, Type

REQUIREMENTS = {
    ":adl": "",
    ":numeric-fluents": "(:functions",
    ":derived-predicates": "(:derived",
    ":durative-actions :duration-inequalities": "(:durative-action",
    ":continuous-effects": "#t",
    ":non-deterministic": "(oneof",
    ":probabilistic-effects": "(probabilistic",
    ":contingent": ":observe",
    ":hierarchy :method-preconditions": "(:task",
}


class Model:
    """A domain and a problem under construction. As a string it is their PDDL.

    Attributes:
        init: The atoms that are true at the start, `fluent == number`, and `at(time, ...)`.
        goal: What must hold at the end.
        constraints: What must hold of the whole course of a plan: `always(...)` and the like, hard or soft.
    """

    def __init__(self, name: str = "model") -> None:
        self.name = checked(name)
        self.init: list[Formula] = []
        self.goal: Formula = all_of()
        self.constraints: list[Formula] = []
        self._types: list[str] = []
        self._objects: dict[str, str] = {}
        self._symbols: dict[str, list[Symbol]] = {":predicates": [], ":functions": []}
        self._rules: list[Formula] = []
        self._tasks: list[Formula] = []
        self._methods: list[Method] = []
        self._schemas: list[Action] = []
        self._network: Network | None = None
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

    def task(self, name: str, *types: Type) -> Symbol:
        """Declares a compound task over objects of these types."""
        task = Symbol(name, types)
        parameters = " ".join(parameter.declaration for parameter in task.parameters)
        self._tasks.append(Formula(f"(:task {name} :parameters ({parameters}))"))
        return task

    def method(self, name: str, /, **parameters: Type) -> Method:
        """Declares a way to do a task."""
        self._methods.append(Method(name, parameters))
        return self._methods[-1]

    def network(self, **parameters: Type) -> Network:
        """Starts the list of tasks that a plan must do, in place of any earlier one. The planner picks `parameters`."""
        self._network = Network("network", parameters)
        return self._network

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
        parts = self._rules + self._tasks + [method._text() for method in self._methods]
        parts += [schema._text() for schema in self._schemas]
        used = {name for part in parts for name in part.objects}
        lists = {":types": " ".join(self._types), ":constants": self._typed(filter(used.__contains__, self._objects))}
        lists |= {key: " ".join(symbol._declare() for symbol in symbols) for key, symbols in self._symbols.items()}
        body = "\n  ".join([f"({key} {items})" for key, items in lists.items() if items] + list(map(str, parts)))
        needs = [name for name, sign in REQUIREMENTS.items() if sign in body]
        needs += [":preferences"] * ("(preference " in f"{body}{self.goal}{self.constraints}")
        needs += [":constraints"] * bool(self.constraints)
        if any(fact.text.startswith("(at ") and fact.text[4].isdigit() for fact in self.init):
            needs.append(":timed-initial-literals")
        text = f"(define (domain {self.name})\n  (:requirements {' '.join(needs)})\n  {body})\n"
        return text, self._typed(name for name in self._objects if name not in used)

    def _problem(self, objects: str) -> str:
        facts = "".join(f"\n    {fact}" for fact in self.init)
        metric = self._metric and f"\n  (:metric {self._metric})"
        head = f"(define (problem {self.name}) (:domain {self.name})"
        network = f"\n  (:htn {self._network._section()})" if self._network else ""
        constraints = f"\n  (:constraints {all_of(self.constraints)})" if self.constraints else ""
        return (
            f"{head}\n  (:objects {objects}){network}\n  (:init{facts})\n  (:goal {self.goal}){constraints}{metric})\n"
        )

    def to_pddl(self) -> tuple[str, str]:
        """The texts of the domain and of the problem."""
        domain, objects = self._domain()
        return domain, self._problem(objects)

    def __str__(self) -> str:
        return "\n".join(self.to_pddl())

    def problem(self) -> Problem:
        """The checked problem. The domain is read again only if it has changed."""
        domain, objects = self._domain()
        if self._loaded is None or self._loaded[0] != domain:
            self._loaded = domain, Problem(domain, self._problem(objects))
            return self._loaded[1]
        network = self._network._section() if self._network else None
        return self._loaded[1].revise(
            init=self.init,
            goal=self.goal,
            objects=objects,
            metric=self._metric or None,
            network=network,
            constraints=all_of(self.constraints) if self.constraints else None,
        )

    def solve(self, **options: Any) -> Result:
        """Checks the model and solves it: see `Problem.solve`."""
        return self.problem().solve(**options)
