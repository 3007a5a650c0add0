"""One-shot, anytime and optimal planning."""

from __future__ import annotations

import queue
import threading
import time
import warnings
from collections.abc import Iterator
from typing import Any

from unified_planning.engines import AnytimeGuarantee, LogLevel, LogMessage, OptimalityGuarantee, PlanGenerationResult
from unified_planning.engines import PlanGenerationResultStatus as Status
from unified_planning.engines.mixins import AnytimePlannerMixin, OneshotPlannerMixin

from .._errors import UnsupportedError
from .._result import Result
from ._convert import Conversion
from ._kinds import HIERARCHICAL, SEQUENTIAL, Base, can_optimise

REASONS = {"time-limit": Status.TIMEOUT, "memory-limit": Status.MEMOUT, "internal-error": Status.INTERNAL_ERROR}


class _Oneshot(Base, OneshotPlannerMixin):
    def __init__(self, **options: Any) -> None:
        Base.__init__(self)
        OneshotPlannerMixin.__init__(self)
        self.options = options

    def _solve(
        self, problem: Any, heuristic: Any = None, timeout: float | None = None, output_stream: Any = None
    ) -> Any:
        if heuristic is not None:
            warnings.warn("this engine ignores `heuristic`; `planward.solve` takes one", stacklevel=3)
        return self._run(problem, timeout)

    def _run(self, problem: Any, timeout: float | None, tell: Any = None, **options: Any) -> Any:
        start = time.perf_counter()
        try:
            conversion = Conversion(problem)
            if timeout is not None:
                options["time_limit"] = max(0.0, timeout - (time.perf_counter() - start))
            if tell is not None:
                options["on_plan"] = lambda result: tell(self._result(conversion, result, Status.INTERMEDIATE))
            result = conversion.problem.solve(**self.options | options)
        except UnsupportedError as refusal:
            logs = [LogMessage(LogLevel.ERROR, str(refusal))]
            return PlanGenerationResult(Status.UNSUPPORTED_PROBLEM, None, self.name, log_messages=logs)
        if result:
            status = Status.SOLVED_OPTIMALLY if result.optimal and conversion.metric else Status.SOLVED_SATISFICING
        elif result.status == "unsolvable":
            # The proof is about PDDL's schedules, and unified-planning lets more steps share an instant.
            status = Status.UNSOLVABLE_INCOMPLETELY if conversion.has_time else Status.UNSOLVABLE_PROVEN
        else:
            status = REASONS.get(result.reason or "", Status.UNSOLVABLE_INCOMPLETELY)
        return self._result(conversion, result, status)

    def _result(self, conversion: Conversion, result: Result, status: Any) -> Any:
        metrics = {key: str(value) for key, value in result.statistics.items()}
        metrics["engine_internal_time"] = str(max(result.statistics["seconds"], 1e-6))
        plan = None if result.plan is None or status == Status.MEMOUT else conversion.plan(result.plan)
        return PlanGenerationResult(status, plan, self.name, metrics)


class Planner(_Oneshot, AnytimePlannerMixin):
    """Finds a first plan, or better and better ones. Its parameters are the options of `planward.solve`."""

    NAME = "planward"

    @staticmethod
    def satisfies(optimality_guarantee: Any) -> bool:
        return bool(optimality_guarantee == OptimalityGuarantee.SATISFICING)

    @staticmethod
    def ensures(anytime_guarantee: Any) -> bool:
        return bool(anytime_guarantee == AnytimeGuarantee.INCREASING_QUALITY)

    def _get_solutions(self, problem: Any, timeout: float | None = None, output_stream: Any = None) -> Iterator[Any]:
        results: queue.SimpleQueue[Any] = queue.SimpleQueue()
        unwanted = threading.Event()

        def work() -> None:
            try:
                # Without a metric no plan is better than the first.
                anytime = bool(problem.quality_metrics) and can_optimise(problem.kind)
                results.put(
                    self._run(problem, timeout, results.put, anytime=anytime, on_progress=lambda _: unwanted.is_set())
                )
            except BaseException as error:
                results.put(error)

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        try:
            while not isinstance(result := results.get(), BaseException):
                yield result
                if result.status != Status.INTERMEDIATE:
                    return
            raise result
        finally:
            unwanted.set()
            thread.join()


class OptimalPlanner(_Oneshot):
    """Finds a plan that is proved best, for problems without time."""

    NAME = "planward-opt"
    FEATURES = SEQUENTIAL + HIERARCHICAL

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"optimal": True} | options)

    @classmethod
    def supports(cls, problem_kind: Any) -> bool:
        return super().supports(problem_kind) and can_optimise(problem_kind)

    @staticmethod
    def satisfies(optimality_guarantee: Any) -> bool:
        return True
