"""The planning agent."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from . import _core
from ._knowledge import KnowledgeBase
from ._plan import Step

if TYPE_CHECKING:
    from ._problem import Problem

# How often the asynchronous loop looks for what others have told the knowledge base, in seconds.
INTERVAL = 0.05


class Dispatch(NamedTuple):
    """An attempt at an action. Its report must say which of the atoms that it `observes` hold."""

    id: int
    action: str
    start: float
    duration: float | None
    observes: list[str]

    @property
    def step(self) -> Step:
        """The action's name and objects."""
        return Step.parse(self.action)


class Report(NamedTuple):
    """How an attempt has ended.

    Attributes:
        failed: It did not work, and has had none of its effects.
        observed: Facts as for `tell`. They pick the outcome of an action that has several, and override its effects.
        time: The time on the clock.
        goal_reached: Where probabilities meet hidden states, that the goal has been reached.
    """

    failed: bool = False
    observed: Iterable[object] = ()
    time: float | None = None
    goal_reached: bool = False


class Event(NamedTuple):
    """Something that has happened. `data` is its entry in the history; as a string it is a line for people."""

    kind: str
    text: str
    data: dict[str, Any]

    def __str__(self) -> str:
        return self.text


class Summary(NamedTuple):
    """What an agent has done since its knowledge base was made. `status` is `solved` if every goal was reached."""

    status: str
    executed: int
    failed: int
    replans: int
    achieved: int
    missed: int
    open: int


Answer: TypeAlias = Report | bool | None


class Agent(KnowledgeBase):
    """A knowledge base that plans for its goals, follows the execution, and plans again when it must.

    Args:
        agents: The type of the objects that act side by side. Without one, a sequence runs one step at a time.
        attempts: An action is given up after this many failures in a row.
        planning_time: The most seconds for one search. A goal that needs longer counts as blocked.
        on_event: Called with each `Event`.
        **options: Those of `Problem.solve`, for each search.
    """

    def __init__(
        self,
        problem: Problem | None = None,
        path: str | os.PathLike[str] | None = None,
        *,
        agents: str | None = None,
        attempts: int = 10,
        planning_time: float = 10,
        on_event: Callable[[Event], object] | None = None,
        **options: Any,
    ) -> None:
        self._native = _core.Knowledge(
            None if problem is None else problem._native, path, (agents, attempts, planning_time, options)
        )
        self.on_event = on_event

    def _heard(self, reply: tuple[Any, list[tuple[str, dict[str, Any]]]]) -> Any:
        if self.on_event is not None:
            for text, data in reply[1]:
                self.on_event(Event(data["event"], text, data))
        return reply[0]

    def plan(self) -> list[Step]:
        """Checks the plan and repairs it if need be. Gives the steps not yet dispatched; a policy has none."""
        return [Step.parse(line) for line in self._heard(self._native.plan())]

    def dispatch(self) -> list[Dispatch]:
        """Checks the plan, and starts every step that can start now. Report on each with `finish`."""
        return [Dispatch(**attempt) for attempt in self._heard(self._native.dispatch())]

    def finish(self, attempt: Dispatch | int, report: Answer = None) -> None:
        """Records how an attempt has ended. `None` and `True` stand for plain success, and `False` for failure."""
        if not isinstance(report, Report):
            report = Report(failed=report is not None and not report)
        observed: list[dict[str, Any]] = [{"tell": str(fact)} for fact in report.observed]
        observed += [] if report.time is None else [{"time": report.time}]
        data = {"failed": report.failed, "observed": observed, "goal_reached": report.goal_reached}
        self._heard(self._native.finish(attempt if isinstance(attempt, int) else attempt.id, data))

    @property
    def running(self) -> list[Dispatch]:
        """The attempts that have not been reported on, among them those that an earlier agent left in flight."""
        return [Dispatch(**attempt) for attempt in self._heard(self._native.progress())["running"]]

    @property
    def wake_time(self) -> float | None:
        """In a schedule, when the next step is due, unless it waits for a running one."""
        time: float | None = self._heard(self._native.progress())["wake_time"]
        return time

    @property
    def summary(self) -> Summary:
        """What has been done so far."""
        progress = self._heard(self._native.progress())
        return Summary(progress["status"], **progress["summary"])

    def run(self, execute: Callable[[Dispatch], Answer]) -> Summary:
        """Hands each action to `execute`, one after the other, until nothing is left to do.

        `execute` returns what `finish` takes, and may tell the agent more meanwhile. The clock follows the schedule
        unless the reports give the time. Attempts that are in flight must be finished first.
        """
        self._heard(self._native.require_rest())
        while data := self._heard(self._native.next_to_finish()):
            attempt = Dispatch(**data)
            self.finish(attempt, execute(attempt))
        return self.summary

    def simulate(self, rounds: int = 1_000_000, *, failure_rate: float = 0, seed: int = 0) -> Summary:
        """Executes the plan in a world that follows the model, until nothing is left to do or for so many rounds.

        In a round all running steps end and the clock moves on by one; in a schedule, the next step ends.
        """
        for _ in range(rounds):
            if not self._heard(self._native.simulate(failure_rate, seed)):
                break
        return self.summary

    async def run_async(
        self, execute: Callable[[Dispatch], Awaitable[Answer]], *, time_unit: float = 1, stay: bool = False
    ) -> Summary:
        """Like `run`, with all the steps that can run at once as concurrent tasks, and planning off the event loop.

        Args:
            time_unit: The clock follows real time, with this many seconds to the unit.
            stay: With nothing left to do, wait for new goals until the task is cancelled.
        """
        import asyncio

        self._heard(self._native.require_rest())
        now, tasks = asyncio.get_running_loop().time, dict[asyncio.Future[Answer], Dispatch]()
        origin = now() - self.clock * time_unit
        try:
            while True:
                # A step that is due starts at its planned time, however late the loop has woken.
                time, wake = (now() - origin) / time_unit, self.wake_time
                self.set_time(time if wake is None else min(time, wake))
                for data in self._heard(await asyncio.to_thread(self._native.dispatch)):
                    attempt = Dispatch(**data)
                    tasks[asyncio.ensure_future(execute(attempt))] = attempt
                if not tasks and (wake := self.wake_time) is None and not stay:
                    return self.summary
                pause = INTERVAL if wake is None else min(INTERVAL, max(0, origin + wake * time_unit - now()))
                if not tasks:
                    await asyncio.sleep(pause)
                    continue
                for task in (await asyncio.wait(tasks, timeout=pause, return_when=asyncio.FIRST_COMPLETED))[0]:
                    self.set_time((now() - origin) / time_unit)
                    self.finish(tasks.pop(task), task.result())
        finally:
            for task in tasks:
                task.cancel()
