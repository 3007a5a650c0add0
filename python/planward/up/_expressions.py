"""unified-planning's expressions as PDDL.

Every name is generated, so none can clash or need quoting. A fluent whose value is an object becomes a predicate with
one more place. Whole numbers and truth values that serve as arguments become objects with a `value`. A term that PDDL
cannot write becomes a new variable, which a condition pins down.
"""

from __future__ import annotations

from itertools import count
from typing import Any

from unified_planning.model import OperatorKind

from .._errors import UnsupportedError

HEADS = {
    OperatorKind.AND: "and",
    OperatorKind.OR: "or",
    OperatorKind.NOT: "not",
    OperatorKind.IMPLIES: "imply",
    OperatorKind.PLUS: "+",
    OperatorKind.MINUS: "-",
    OperatorKind.TIMES: "*",
    OperatorKind.DIV: "/",
    OperatorKind.LE: "<=",
    OperatorKind.LT: "<",
    OperatorKind.EQUALS: "=",
}
MAX_INTEGERS = 100_000

# New variables, each with the condition that pins it down.
Pins = list[tuple[str, str]]


def form(head: str, *parts: str) -> str:
    return f"({' '.join((head, *parts))})"


class Writer:
    """Writes expressions, and remembers the names that it has given."""

    def __init__(self) -> None:
        self.names: dict[Any, str] = {}
        self.named: dict[str, Any] = {}
        self.ranges: dict[str, range] = {}
        self._fresh = count()

    def name(self, item: Any) -> str:
        """The name of a type, fluent, object, parameter or variable."""
        if item not in self.names:
            hint = "".join(letter for letter in item.name.lower() if letter.isascii() and letter.isalnum())
            self.names[item] = f"{hint[:30] if hint[:1].isalpha() else 'x'}_{len(self.names)}"
            self.named[self.names[item]] = item
        return self.names[item]

    def type(self, kind: Any) -> str:
        if kind.is_user_type():
            return self.name(kind)
        low, high = (0, 1) if kind.is_bool_type() else (kind.lower_bound, kind.upper_bound)
        if kind.is_real_type() or low is None or high is None or high - low > MAX_INTEGERS:
            raise UnsupportedError(f"planward cannot handle parameters of type {kind}")
        self.ranges[f"range{low}to{high}"] = range(low, high + 1)
        return f"range{low}to{high}"

    def declare(self, variables: Any) -> str:
        return " ".join(f"?{self.name(variable)} - {self.type(variable.type)}" for variable in variables)

    def variable(self, kind: Any) -> tuple[str, str]:
        """A new variable and its declaration."""
        name = f"?v{next(self._fresh)}"
        return name, f"{name} - {self.type(kind)}"

    def term(self, node: Any, kind: Any, pins: Pins) -> str:
        """An argument for a parameter of type `kind`."""
        if node.is_object_exp():
            return self.name(node.object())
        if node.is_parameter_exp() or node.is_variable_exp():
            return "?" + self.name(node.parameter() if node.is_parameter_exp() else node.variable())
        if node.is_constant():
            return f"n{int(node.constant_value())}"
        name, declaration = self.variable(kind)
        if kind.is_user_type():
            pin = self.fluent(node, pins, name)
        elif kind.is_bool_type():
            pin = self._same_truth(f"(= {name} n1)", self.condition(node))
        else:
            pin = f"(= (value {name}) {self.amount(node, pins)})"
        pins.append((declaration, pin))
        return name

    def fluent(self, node: Any, pins: Pins, *more: str) -> str:
        pairs = zip(node.args, node.fluent().signature, strict=True)
        return form(self.name(node.fluent()), *(self.term(given, place.type, pins) for given, place in pairs), *more)

    def amount(self, node: Any, pins: Pins) -> str:
        if node.is_constant():
            return str(node.constant_value())
        if node.is_fluent_exp():
            return self.fluent(node, pins)
        if node.is_parameter_exp() or node.is_variable_exp():
            return f"(value {self.term(node, node.type, pins)})"
        return form(self._head(node), *(self.amount(part, pins) for part in node.args))

    def plain_amount(self, node: Any, place: str) -> str:
        """An amount where no new variable can stand."""
        pins: Pins = []
        text = self.amount(node, pins)
        if pins:
            raise UnsupportedError(f"planward cannot handle a fluent as an argument in {place}: {node}")
        return text

    def condition(self, node: Any) -> str:
        pins: Pins = []
        if node.is_bool_constant():
            return "(and)" if node.is_true() else "(or)"
        if node.is_exists() or node.is_forall():
            quantifier = "exists" if node.is_exists() else "forall"
            return form(quantifier, f"({self.declare(node.variables())})", self.condition(node.arg(0)))
        if node.is_iff():
            return self._same_truth(*map(self.condition, node.args))
        if node.is_fluent_exp():
            text = self.fluent(node, pins)
        elif node.is_parameter_exp() or node.is_variable_exp():
            text = f"(= {self.term(node, node.type, pins)} n1)"
        elif node.is_equals() and node.arg(0).type.is_user_type():
            left, right = sorted(node.args, key=lambda side: not side.is_fluent_exp())
            other = self.term(right, right.type, pins)
            if not (left.type.is_compatible(right.type) or right.type.is_compatible(left.type)):
                return "(or)"
            is_direct = left.is_fluent_exp() and left.type.is_compatible(right.type)
            text = self.fluent(left, pins, other) if is_direct else f"(= {self.term(left, left.type, pins)} {other})"
        elif node.is_equals() or node.is_le() or node.is_lt():
            text = form(self._head(node), *(self.amount(side, pins) for side in node.args))
        else:
            return form(self._head(node), *map(self.condition, node.args))
        if not pins:
            return text
        return f"(exists ({' '.join(name for name, _ in pins)}) {form('and', *(pin for _, pin in pins), text)})"

    def effect(self, effect: Any) -> str:
        pins: Pins = []
        target, value, kind = effect.fluent, effect.value, effect.fluent.type
        if kind.is_user_type():
            old, declaration = self.variable(kind)
            before = self.fluent(target, pins, old)
            after = self.fluent(target, pins, self.term(value, kind, pins))
            text = f"(and (forall ({declaration}) (when {before} (not {before}))) {after})"
        elif not kind.is_bool_type():
            head = "increase" if effect.is_increase() else "decrease" if effect.is_decrease() else "assign"
            text = form(head, self.fluent(target, pins), self.amount(value, pins))
        elif value.is_bool_constant():
            text = self.fluent(target, pins) if value.is_true() else f"(not {self.fluent(target, pins)})"
        else:
            atom = self.fluent(target, pins)
            text = f"(and (not {atom}) (when {self.condition(value)} {atom}))"
        conditions = [pin for _, pin in pins] + ([self.condition(effect.condition)] if effect.is_conditional() else [])
        variables = " ".join([self.declare(effect.forall), *(name for name, _ in pins)]).strip()
        text = f"(when {form('and', *conditions)} {text})" if conditions else text
        return f"(forall ({variables}) {text})" if variables else text

    @staticmethod
    def _same_truth(left: str, right: str) -> str:
        return f"(and (imply {left} {right}) (imply {right} {left}))"

    @staticmethod
    def _head(node: Any) -> str:
        if node.node_type not in HEADS:
            raise UnsupportedError(f"planward cannot handle the expression {node}")
        return HEADS[node.node_type]
