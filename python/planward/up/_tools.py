"""Validation, grounding and simulation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from unified_planning.engines import (
    CompilationKind,
    CompilerResult,
    FailedValidationReason,
    LogLevel,
    LogMessage,
    ValidationResult,
    ValidationResultStatus,
    compilers,
)
from unified_planning.engines.mixins import CompilerMixin, PlanValidatorMixin, SequentialSimulatorMixin
from unified_planning.engines.plan_validator import TimeTriggeredPlanValidator
from unified_planning.exceptions import UPValueError
from unified_planning.model import State
from unified_planning.plans import PlanKind

from .. import _simulator
from .._errors import InputError, UnsupportedError
from ._convert import Conversion
from ._kinds import SEQUENTIAL, TEMPORAL, Base


class Validator(Base, PlanValidatorMixin):
    """Judges sequential, time-triggered and hierarchical plans, in exact arithmetic."""

    NAME = "planward-validator"

    @staticmethod
    def supports_plan(plan_kind: Any) -> bool:
        return plan_kind in (PlanKind.SEQUENTIAL_PLAN, PlanKind.TIME_TRIGGERED_PLAN, PlanKind.HIERARCHICAL_PLAN)

    def _validate(self, problem: Any, plan: Any) -> Any:
        try:
            conversion = Conversion(problem)
        except UnsupportedError as refusal:
            return ValidationResult(
                ValidationResultStatus.UNKNOWN, self.name, [LogMessage(LogLevel.ERROR, str(refusal))]
            )
        lines = conversion.lines(plan.action_plan if plan.kind == PlanKind.HIERARCHICAL_PLAN else plan)
        try:
            verdict = conversion.problem.validate(conversion.plan_file(plan, lines))
        except InputError as error:
            return ValidationResult(ValidationResultStatus.INVALID, self.name, [LogMessage(LogLevel.INFO, str(error))])
        if verdict:
            measured = {conversion.metric: verdict.exact_cost} if conversion.metric else None
            return ValidationResult(ValidationResultStatus.VALID, self.name, [], measured)
        logs = [LogMessage(LogLevel.INFO, verdict.diagnostics[0].message)]
        if verdict.diagnostics[0].code == "interference":
            # PDDL forbids changing what another step reads at that instant, and unified-planning does not.
            if TimeTriggeredPlanValidator.supports(problem.kind):
                return TimeTriggeredPlanValidator(environment=problem.environment).validate(problem, plan)
            return ValidationResult(ValidationResultStatus.UNKNOWN, self.name, logs)
        culprit = None if verdict.step is None else lines[verdict.step - 1][1]
        reason = FailedValidationReason.INAPPLICABLE_ACTION if culprit else FailedValidationReason.UNSATISFIED_GOALS
        return ValidationResult(ValidationResultStatus.INVALID, self.name, logs, None, reason, culprit)


class Grounder(Base, CompilerMixin):
    """Keeps only the instances of actions that are reachable if no effect is ever undone."""

    NAME = "planward-grounder"
    FEATURES = SEQUENTIAL + TEMPORAL

    def __init__(self) -> None:
        Base.__init__(self)
        CompilerMixin.__init__(self, CompilationKind.GROUNDING)

    @classmethod
    def supports(cls, problem_kind: Any) -> bool:
        return super().supports(problem_kind) and bool(compilers.Grounder.supports(problem_kind))

    @staticmethod
    def supports_compilation(compilation_kind: Any) -> bool:
        return bool(compilation_kind == CompilationKind.GROUNDING)

    @staticmethod
    def resulting_problem_kind(problem_kind: Any, compilation_kind: Any = None) -> Any:
        return problem_kind.clone()

    def _compile(self, problem: Any, compilation_kind: Any) -> Any:
        conversion = Conversion(problem)
        reachable: dict[str, list[Any]] = {action.name: [] for action in problem.actions}
        for instance in map(conversion.instance, conversion.problem.ground_actions()):
            reachable[instance.action.name].append(instance.actual_parameters)
        instances = {action: reachable[action.name] for action in problem.actions}
        result = compilers.Grounder(grounding_actions_map=instances).compile(problem, compilation_kind)
        return CompilerResult(result.problem, result.map_back_action_instance, self.name)


class _State(State):
    def __init__(self, conversion: Conversion, state: _simulator.State) -> None:
        self.conversion, self.state = conversion, state

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _State) and self.state == other.state

    def __hash__(self) -> int:
        return hash(self.state)

    def get_value(self, value: Any) -> Any:
        writer, make = self.conversion.writer, self.conversion.expressions
        if value.type.is_bool_type():
            return make.Bool(writer.fluent(value, []) in self.state)
        try:
            if value.type.is_user_type():
                objects = self.conversion.original.objects(value.type)
                return make.ObjectExp(
                    next(o for o in objects if writer.fluent(value, [], writer.name(o)) in self.state)
                )
            amount = self.state[writer.fluent(value, [])]
        except (KeyError, StopIteration):
            raise UPValueError(f"{value} has no value") from None
        return make.Int(int(amount)) if amount.denominator == 1 else make.Real(amount)


class Simulator(Base, SequentialSimulatorMixin):
    """Steps through a problem without time."""

    NAME = "planward-simulator"
    FEATURES = SEQUENTIAL

    def __init__(self, problem: Any, error_on_failed_checks: bool = True, **_: Any) -> None:
        Base.__init__(self)
        SequentialSimulatorMixin.__init__(self, problem, error_on_failed_checks)
        self.conversion = Conversion(problem, with_legal=True)
        self.simulator = self.conversion.problem.simulator()

    def _get_initial_state(self) -> _State:
        return _State(self.conversion, self.simulator.initial_state)

    def _apply(self, state: _State, action: Any, parameters: Any) -> _State | None:
        try:
            after = self.simulator.apply(state.state, self.conversion.step(action, parameters))
            return _State(self.conversion, self.simulator.apply(after, "(legal)"))
        except InputError:
            return None

    def _is_applicable(self, state: _State, action: Any, parameters: Any) -> bool:
        return self._apply(state, action, parameters) is not None

    def _get_applicable_actions(self, state: _State) -> Iterator[tuple[Any, Any]]:
        for step in self.simulator.applicable(state.state):
            if step.name != "legal":
                instance = self.conversion.instance(step)
                if not self.conversion.legal or self._is_applicable(state, instance.action, instance.actual_parameters):
                    yield instance.action, instance.actual_parameters

    def _is_goal(self, state: _State) -> bool:
        return self.simulator.is_goal(state.state)
