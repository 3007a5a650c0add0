"""A problem of unified-planning as a `Problem`, and plans both ways. Nothing touches the disk."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations
from typing import Any

from unified_planning.model import DurativeAction
from unified_planning.model.htn import HierarchicalProblem
from unified_planning.plans import ActionInstance, SequentialPlan, TimeTriggeredPlan

from .._errors import UnsupportedError
from .._plan import Plan, Step
from .._problem import Problem
from ._expressions import Writer, form
from ._hierarchy import Hierarchy

SEPARATION = Fraction(1, 1000)


class Conversion:
    """The converted `problem`. An action `legal`, if asked for, applies where the bounds and invariants hold."""

    def __init__(self, original: Any, with_legal: bool = False) -> None:
        self.original, self.writer = original, Writer()
        self.expressions = original.environment.expression_manager
        if len(original.quality_metrics) > 1:
            raise UnsupportedError("planward cannot handle several quality metrics")
        if original.epsilon is not None and original.epsilon > SEPARATION:
            raise UnsupportedError(f"planward separates happenings by {SEPARATION}, not by {original.epsilon}")
        self.metric = original.quality_metrics[0] if original.quality_metrics else None
        self.names = {action.name: f"a{place}" for place, action in enumerate(original.actions)}
        self.actions = {self.names[action.name]: action for action in original.actions}
        self.predicates: list[str] = []
        # What must hold in every state is asked before each step and at the end.
        self.legal = " ".join(self._invariants())
        legal = f"(:action legal :precondition (and {self.legal}))" if with_legal else ""
        self.hierarchy = Hierarchy(self) if isinstance(original, HierarchicalProblem) else None
        self.problem = Problem(*self._texts("\n".join(map(self._action, original.actions)) + legal))

    def _invariants(self) -> Iterator[str]:
        writer, static = self.writer, self.original.get_static_fluents()
        yield from map(writer.condition, self.original.state_invariants)
        timed = {effect.fluent.fluent() for effects in self.original.timed_effects.values() for effect in effects}
        for fluent in self.original.fluents:
            if fluent not in static and (fluent.type.is_int_type() or fluent.type.is_real_type()):
                value = form(writer.name(fluent), *(f"?{writer.name(place)}" for place in fluent.signature))
                for sign, bound in ((">=", fluent.type.lower_bound), ("<=", fluent.type.upper_bound)):
                    if bound is not None and fluent in timed:
                        raise UnsupportedError(f"planward cannot handle a timed effect on the bounded {fluent.name}")
                    if bound is not None:
                        yield f"(forall ({writer.declare(fluent.signature)}) ({sign} {value} {bound}))"

    def _agreement(self, effects: list[Any]) -> Iterator[str]:
        """An action cannot give one fluent two objects."""
        make = self.expressions
        for one, other in combinations([effect for effect in effects if effect.fluent.type.is_user_type()], 2):
            if one.fluent.fluent() == other.fluent.fluent():
                pairs = zip(one.fluent.args, other.fluent.args, strict=True)
                same = [make.Iff(*pair) if pair[0].type.is_bool_type() else make.Equals(*pair) for pair in pairs]
                rule = make.Implies(
                    make.And(one.condition, other.condition, *same), make.Equals(one.value, other.value)
                )
                variables = {*one.forall, *other.forall}
                yield self.writer.condition(make.Forall(rule, *variables) if variables else rule)

    def _action(self, action: Any) -> str:
        writer, name, cost = self.writer, self.names[action.name], ""
        head = f"{name} :parameters ({writer.declare(action.parameters)})"
        if self.metric is not None and self.metric.is_minimize_action_costs():
            amount = self.metric.get_action_cost(action)
            cost = "" if amount is None else f"(increase (total-cost) {writer.plain_amount(amount, 'a cost')})"
        elif self.metric is not None and self.metric.is_minimize_sequential_plan_length():
            cost = "(increase (total-cost) 1)"
        if isinstance(action, DurativeAction):
            return f"(:durative-action {head} {self._durative(action, cost)})"
        needs = form("and", *map(writer.condition, action.preconditions), *self._agreement(action.effects), self.legal)
        return (
            f"(:action {head} :precondition {needs} :effect {form('and', *map(writer.effect, action.effects), cost)})"
        )

    def _durative(self, action: Any, cost: str) -> str:
        writer, span = self.writer, action.duration
        needs = [f"(at start (and {self.legal})) (at end (and {self.legal}))"]
        effects = [f"(at start (and {cost}))"]
        for interval, conditions in action.conditions.items():
            ends = [(interval.lower, interval.is_left_open()), (interval.upper, interval.is_right_open())]
            times = {_moment(timing) for timing, is_open in ends if not is_open}
            times |= {"over all"} if _moment(interval.lower) != _moment(interval.upper) else set()
            needs += [f"({time} {writer.condition(part)})" for time in sorted(times) for part in conditions]
        for timing, parts in action.effects.items():
            needs += [f"({_moment(timing)} {rule})" for rule in self._agreement(parts)]
            effects += [f"({_moment(timing)} {writer.effect(part)})" for part in parts]
        for interval, parts in action.continuous_effects.items():
            if (_moment(interval.lower), _moment(interval.upper)) != ("at start", "at end"):
                raise UnsupportedError("planward cannot handle a continuous effect over part of an action")
            for part in parts:
                target, rate = (writer.plain_amount(side, "a continuous effect") for side in (part.fluent, part.value))
                effects.append(
                    f"({'increase' if part.is_continuous_increase() else 'decrease'} {target} (* #t {rate}))"
                )
        if not self.original.self_overlapping:
            name = f"running-{self.names[action.name]}"
            self.predicates.append(form(name, writer.declare(action.parameters)))
            running = form(name, *(f"?{writer.name(parameter)}" for parameter in action.parameters))
            needs.append(f"(at start (not {running}))")
            effects.append(f"(at start {running}) (at end (not {running}))")
        bounds = [
            (">" if span.is_left_open() else ">=", span.lower),
            ("<" if span.is_right_open() else "<=", span.upper),
        ]
        bounds = [("=", span.lower)] if span.lower == span.upper else bounds
        duration = form("and", *(f"({sign} ?duration {writer.plain_amount(to, 'a duration')})" for sign, to in bounds))
        return f":duration {duration} :condition {form('and', *needs)} :effect {form('and', *effects)}"

    def _init(self) -> Iterator[str]:
        writer, original = self.writer, self.original
        # Listing every instance of a fluent is slow, and needless where the default is false.
        is_sparse = all(default.is_false() for default in original.fluents_defaults.values())
        for target, value in (original.explicit_initial_values if is_sparse else original.initial_values).items():
            if target.type.is_user_type():
                yield writer.fluent(target, [], writer.name(value.object()))
            elif not target.type.is_bool_type():
                yield f"(= {writer.fluent(target, [])} {value.constant_value()})"
            elif value.is_true():
                yield writer.fluent(target, [])
        for timing, effects in original.timed_effects.items():
            for effect in effects:
                if effect.is_conditional() or effect.is_forall() or not effect.value.is_constant():
                    raise UnsupportedError(f"planward cannot handle the timed effect {effect}")
                if effect.value.is_object_exp():
                    for other in original.objects(effect.fluent.type):
                        atom = writer.fluent(effect.fluent, [], writer.name(other))
                        yield f"(at {timing.delay} {atom if other == effect.value.object() else f'(not {atom})'})"
                else:
                    yield f"(at {timing.delay} {writer.effect(effect)})"

    def _texts(self, actions: str) -> tuple[str, str]:
        writer, original, metric = self.writer, self.original, self.metric
        functions = ["(total-cost) (value ?n)"]
        for fluent in original.fluents:
            value = writer.variable(fluent.type)[1] if fluent.type.is_user_type() else ""
            declared = self.predicates if value or fluent.type.is_bool_type() else functions
            declared.append(form(writer.name(fluent), writer.declare(fluent.signature), value))
        goal, init = form("and", *map(writer.condition, original.goals), self.legal), " ".join(self._init())
        if metric is None:
            measure = ""
        elif metric.is_minimize_expression_on_final_state() or metric.is_maximize_expression_on_final_state():
            direction = "minimize" if metric.is_minimize_expression_on_final_state() else "maximize"
            measure = f"(:metric {direction} {writer.plain_amount(metric.expression, 'the metric')})"
        else:
            measure = f"(:metric minimize ({'total-time' if metric.is_minimize_makespan() else 'total-cost'}))"
        methods, network = self.hierarchy.texts() if self.hierarchy else ("", "")
        types = [f"{writer.name(t)} - {writer.name(t.father) if t.father else 'object'}" for t in original.user_types]
        objects = [f"{writer.name(item)} - {writer.name(item.type)}" for item in original.all_objects]
        objects += [f"n{whole} - {name}" for name, wholes in writer.ranges.items() for whole in wholes]
        values = {f"(= (value n{whole}) {whole})" for wholes in writer.ranges.values() for whole in wholes}
        domain = f"""(define (domain converted) (:types {" ".join([*types, *writer.ranges])})
            (:constants {" ".join(objects)}) (:predicates {" ".join(self.predicates)})
            (:functions {" ".join(functions)})\n{methods}\n{actions})"""
        init += " " + " ".join(sorted(values))
        return domain, f"(define (problem converted) {network} (:init {init})\n(:goal {goal}) {measure})"

    @property
    def has_time(self) -> bool:
        return bool(self.original.kind.has_continuous_time() or self.original.timed_effects)

    def value(self, word: str, kind: Any) -> Any:
        """The constant that an object's name stands for."""
        if kind.is_user_type():
            return self.expressions.ObjectExp(self.writer.named[word])
        return self.expressions.Bool(word == "n1") if kind.is_bool_type() else self.expressions.Int(int(word[1:]))

    def instance(self, step: Step) -> Any:
        action = self.actions[step.name]
        pairs = zip(step.arguments, action.parameters, strict=True)
        return ActionInstance(action, tuple(self.value(word, parameter.type) for word, parameter in pairs))

    def step(self, action: Any, parameters: Any) -> str:
        return form(self.names[action.name], *(self.writer.term(given, given.type, []) for given in parameters))

    def plan(self, plan: Plan) -> Any:
        if self.hierarchy and plan.decomposition is not None:
            return self.hierarchy.plan([self.instance(step) for step in plan], plan.decomposition)
        if not self.has_time:
            return SequentialPlan([self.instance(step) for step in plan], self.original.environment)
        timed = [(Fraction(str(step.start)), self.instance(step), self._duration(step)) for step in plan]
        return TimeTriggeredPlan(timed, self.original.environment)

    def _duration(self, step: Step) -> Fraction | None:
        """A duration such as 1/3 is rounded in a schedule, but must be exact here."""
        if step.duration is None:
            return None
        instance, written = self.instance(step), Fraction(str(step.duration))
        given = dict(zip(instance.action.parameters, instance.actual_parameters, strict=True))
        bound = instance.action.duration.lower.substitute(given)
        read = self.original.environment.free_vars_extractor.get(bound)
        values = {
            fluent: self.original.initial_value(fluent) for fluent in read if all(a.is_constant() for a in fluent.args)
        }
        bound = bound.substitute({fluent: value for fluent, value in values.items() if value is not None}).simplify()
        is_rounding = bound.is_constant() and abs(bound.constant_value() - written) < Fraction(1, 10**6)
        return Fraction(bound.constant_value()) if is_rounding else written

    def lines(self, plan: Any) -> list[tuple[str, Any]]:
        """The lines of a plan file in order of time, each with its action instance."""
        if isinstance(plan, SequentialPlan):
            return [(self.step(step.action, step.actual_parameters), step) for step in plan.actions]
        return [
            (
                f"{start}: {self.step(step.action, step.actual_parameters)}" + (f" [{length}]" * (length is not None)),
                step,
            )
            for start, step, length in sorted(plan.timed_actions, key=lambda timed: timed[0])
        ]

    def plan_file(self, plan: Any, lines: list[tuple[str, Any]]) -> list[str]:
        """All lines for a plan whose steps are `lines`."""
        return self.hierarchy.lines(plan, lines) if self.hierarchy else [line for line, _ in lines]


def _moment(timing: Any) -> str:
    if timing.delay != 0 or timing.is_global():
        raise UnsupportedError("planward cannot handle conditions and effects in the middle of an action")
    return "at start" if timing.is_from_start() else "at end"
