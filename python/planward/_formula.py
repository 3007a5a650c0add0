"""Conditions, effects and expressions, built with Python's operators. They hold their PDDL."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ._errors import InputError


def checked(name: str) -> str:
    """`name`, if it is one word of PDDL."""
    if not (name[:1].isalpha() and all(letter.isalnum() or letter in "-_" for letter in name)):
        raise InputError(f"{name!r} cannot be a name: start with a letter, and use letters, digits, `-` and `_`")
    return name


class Formula:
    """A term, condition, effect or number.

    `&`, `|` and `~` are and, or and not; `~atom` as an effect deletes it. Arithmetic and comparisons work as usual,
    with `==` for both objects and numbers.
    """

    def __init__(self, text: str, objects: Iterable[str] = (), declaration: str = "") -> None:
        self.text, self.objects, self.declaration = text, frozenset(objects), declaration

    def __repr__(self) -> str:
        return self.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __bool__(self) -> bool:
        raise TypeError(f"{self} has no truth value in Python: use &, | and ~ in place of and, or and not")

    def __and__(self, other: Formula) -> Formula:
        return all_of(self, other)

    def __or__(self, other: Formula) -> Formula:
        return any_of(self, other)

    def __invert__(self) -> Formula:
        return apply("not", self)

    def __eq__(self, other: object) -> Formula:  # type: ignore[override]
        return apply("=", self, other)

    def __ne__(self, other: object) -> Formula:  # type: ignore[override]
        return ~(self == other)

    def __lt__(self, other: Any) -> Formula:
        return apply("<", self, other)

    def __le__(self, other: Any) -> Formula:
        return apply("<=", self, other)

    def __gt__(self, other: Any) -> Formula:
        return apply(">", self, other)

    def __ge__(self, other: Any) -> Formula:
        return apply(">=", self, other)

    def __neg__(self) -> Formula:
        return apply("-", self)

    def __add__(self, other: Any) -> Formula:
        return apply("+", self, other)

    def __radd__(self, other: Any) -> Formula:
        return apply("+", other, self)

    def __sub__(self, other: Any) -> Formula:
        return apply("-", self, other)

    def __rsub__(self, other: Any) -> Formula:
        return apply("-", other, self)

    def __mul__(self, other: Any) -> Formula:
        return apply("*", self, other)

    def __rmul__(self, other: Any) -> Formula:
        return apply("*", other, self)

    def __truediv__(self, other: Any) -> Formula:
        return apply("/", self, other)

    def __rtruediv__(self, other: Any) -> Formula:
        return apply("/", other, self)

    def assign(self, value: Any) -> Formula:
        """The effect that gives this fluent a value."""
        return apply("assign", self, value)

    def increase(self, amount: Any) -> Formula:
        """The effect that adds to this fluent."""
        return apply("increase", self, amount)

    def decrease(self, amount: Any) -> Formula:
        """The effect that takes from this fluent."""
        return apply("decrease", self, amount)

    def changes_at(self, rate: Any) -> Formula:
        """The effect that adds `rate` to this fluent for each unit of time that its action lasts."""
        return self.increase(apply("*", Formula("#t"), rate))


def lift(part: Any) -> Formula:
    """A formula as it is, a string as the object of that name, and a number as it is written."""
    if isinstance(part, Formula):
        return part
    if isinstance(part, str):
        return Formula(checked(part), [part])
    if isinstance(part, bool) or not hasattr(part, "__float__"):
        raise TypeError(f"expected a formula, the name of an object or a number, found {part!r}")
    return Formula(str(part))


def apply(head: str, *parts: Any) -> Formula:
    lifted = [lift(part) for part in parts]
    text = " ".join([head, *(part.text for part in lifted)])
    return Formula(f"({text})", (name for part in lifted for name in part.objects))


def all_of(*parts: Formula | Iterable[Formula]) -> Formula:
    """All conditions hold, or all effects happen."""
    return apply("and", *_flatten(parts))


def any_of(*parts: Formula | Iterable[Formula]) -> Formula:
    """Some condition holds."""
    return apply("or", *_flatten(parts))


def _flatten(parts: Iterable[Formula | Iterable[Formula]]) -> list[Formula]:
    return [item for part in parts for item in ([part] if isinstance(part, Formula) else part)]


def implies(premise: Formula, conclusion: Formula) -> Formula:
    """The conclusion holds if the premise does."""
    return apply("imply", premise, conclusion)


def when(condition: Formula, *effects: Formula) -> Formula:
    """The effects happen if the condition holds before the action."""
    return apply("when", condition, all_of(effects))


def _variables(variables: Formula | Iterable[Formula]) -> Formula:
    return Formula(f"({' '.join(variable.declaration or variable.text for variable in _flatten([variables]))})")


def forall(variables: Formula | Iterable[Formula], body: Formula) -> Formula:
    """The body holds, or happens, for all objects of the variables, which come from `Type.variable`."""
    return apply("forall", _variables(variables), body)


def exists(variables: Formula | Iterable[Formula], body: Formula) -> Formula:
    """The body holds for some objects of the variables, which come from `Type.variable`."""
    return apply("exists", _variables(variables), body)


def at_start(*parts: Formula) -> Formula:
    """Conditions or effects at the start of a durative action."""
    return apply("at start", all_of(parts))


def at_end(*parts: Formula) -> Formula:
    """Conditions or effects at the end of a durative action."""
    return apply("at end", all_of(parts))


def over_all(*parts: Formula) -> Formula:
    """Conditions that hold between the start and the end of a durative action."""
    return apply("over all", all_of(parts))


def at(time: Any, fact: Formula) -> Formula:
    """For the initial state: a literal, or `fluent == number`, that comes true at a time."""
    return apply("at", time, fact)


DURATION = Formula("?duration")
"""In a durative action: how long it lasts."""

TOTAL_TIME = Formula("(total-time)")
"""In the metric: the makespan."""


def one_of(*parts: Formula) -> Formula:
    """As an effect, one of the outcomes happens. In the initial state, exactly one of the parts holds."""
    return apply("oneof", *parts)


def probabilistic(*outcomes: tuple[Any, Formula]) -> Formula:
    """Outcomes, each after its probability. With the probability that is left, nothing happens."""
    return apply("probabilistic", *(part for outcome in outcomes for part in outcome))


def unknown(atom: Formula) -> Formula:
    """In the initial state: the atom may be true or false."""
    return apply("unknown", atom)
