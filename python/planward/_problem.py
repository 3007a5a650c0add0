"""Loading, checking, solving and validating."""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from . import _core
from ._errors import Diagnostic, LimitError, diagnostics_of
from ._explanation import Contrast, Explanation, PlanExplanation
from ._plan import Picture, Plan, Step
from ._policy import Execution, Policy, Simulation, World, simulate
from ._result import Progress, Result, Validation
from ._simulator import Simulator, State

Input: TypeAlias = "str | os.PathLike[str]"


def source(given: Input, name: str) -> tuple[str, str] | Input:
    """A string is text if it has several lines or starts as a model or a plan does, and otherwise a path."""
    if isinstance(given, str) and ("\n" in given or given.lstrip("\ufeff \t")[:1] in "(;{" or ": (" in given):
        return name, given
    return given


def _sources(domain: Input, problem: Input | None, format: str | None) -> list[tuple[str, str] | Input]:
    return [source(domain, f"model.{format}" if format else "domain")] + (
        [] if problem is None else [source(problem, "problem")]
    )


def _plan_source(plan: Input | Iterable[Step | str]) -> tuple[str, str] | Input:
    if isinstance(plan, Plan):
        plan = f"{plan}\n"
    elif not isinstance(plan, str | os.PathLike):
        plan = "".join(f"{step}\n" for step in plan)
    return source(plan, "plan")


class Problem:
    """A checked domain and problem, each a path or a text. One file may hold both.

    An explicit MDP or POMDP is one file that ends in `.mdp`, `.pomdp` or `.toml`, or a text with that as `format`.

    It never changes, so many threads may use it at once.

    Raises:
        InputError: With every mistake in the input.
        UnsupportedError: If it uses a feature that this version refuses.
    """

    def __init__(
        self, domain: Input, problem: Input | None = None, *, format: str | None = None, **limits: Any
    ) -> None:
        self._native = _core.Problem(_sources(domain, problem, format), limits)

    def __getstate__(self) -> list[tuple[str, str]]:
        sources: list[tuple[str, str]] = self.__dict__.get("_texts") or self._native.sources()
        return [sources[0], sources[-1]]

    def __setstate__(self, sources: list[tuple[str, str]]) -> None:
        self._texts = sources

    @functools.cached_property
    def _native(self) -> _core.Problem:
        # Results from a cluster carry their problems, and few of those are ever used.
        return _core.Problem(self._texts, {})

    @property
    def warnings(self) -> list[Diagnostic]:
        """What is unusual about the input."""
        return diagnostics_of(self._native.warnings())

    def revise(
        self,
        *,
        init: str | Iterable[object] | None = None,
        goal: object = None,
        objects: str | None = None,
        metric: str | None = None,
        network: str | None = None,
        constraints: object = None,
    ) -> Problem:
        """The problem with another initial state, goal, metric, task network or constraints, or with more objects.

        Each is PDDL, as it would stand in its section: `revise(goal="(at p4 lab)", objects="p4 - parcel")`. The domain
        is not read again.
        """
        facts = init if init is None or isinstance(init, str) else "\n".join(map(str, init))
        parts = {
            "objects": objects,
            "init": facts,
            "goal": goal,
            "metric": metric,
            "htn": network,
            "constraints": constraints,
        }
        revised = object.__new__(Problem)
        revised._native = self._native.revise("".join(f"(:{k} {v}\n)" for k, v in parts.items() if v is not None))
        return revised

    def solve(
        self,
        *,
        heuristic: str | Callable[[State], float | None] | None = None,
        on_plan: Callable[[Result], object] | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        **options: Any,
    ) -> Result:
        """Finds a plan, or proves that there is none. Other Python threads run meanwhile, and Ctrl-C stops it.

        Args:
            heuristic: The name of a heuristic, or your own function of a state. That returns `None` for a state to
                pass over, and goes with `method="gbfs"` (the default) or `"astar"`.
            on_plan: Called on this thread with each better plan. If it returns `True`, the run stops.
            on_progress: Likewise, about ten times a second.
            **options: The command's options: `optimal`, `anytime`, `method`, `weight`, `lazy`, `preferred`,
                `encoding`, `fewest_steps`, `objective`, `discount`, `epsilon`, `horizon`, `guarantee`,
                `plans`, `threads`, `seed`, `time_limit` (seconds), `memory_limit` (MB of the
                whole process).

        Raises:
            UsageError: If an option is unknown or cannot go with the others.
            UnsupportedError: If the method cannot handle a feature of the problem.
        """

        def listener(kind: str, news: dict[str, Any]) -> bool:
            if kind == "plan":
                return on_plan is not None and on_plan(Result(self, news)) is True
            return on_progress is not None and on_progress(Progress(**news)) is True

        estimate = None
        if callable(heuristic):
            function = heuristic

            def estimate(state: _core.State) -> float | None:
                return function(State(self, state))
        else:
            options["heuristic"] = heuristic
        return Result(self, self._native.solve(options, listener if on_plan or on_progress else None, estimate))

    def validate(self, solution: Input | Policy | Iterable[Step | str], **limits: Any) -> Validation:
        """Judges a policy or a plan, given as such, as a path, as a text or by its steps."""
        if isinstance(solution, Policy):
            solution = solution._native.file()
        return Validation(self._native.validate(_plan_source(solution), limits))

    def explain(self, *, effort: float = 1, **limits: Any) -> Explanation:
        """Solves the problem and, if it has no plan, says why. `effort` stretches the work after the first search."""
        return Explanation(self, _core.explain(self._native, effort, limits))

    def explain_plan(self, plan: Input | Iterable[Step | str], **limits: Any) -> PlanExplanation:
        """Says why each step of a plan is there, and why in this order.

        Raises:
            InputError: If the plan is invalid.
        """
        given = _plan_source(plan)
        return PlanExplanation(lambda before: _core.explain_plan(self._native, given, before, limits))

    def contrast(
        self,
        plan: Input | Iterable[Step | str],
        *,
        force: str | Iterable[Step | str] = (),
        forbid: str | Iterable[Step | str] = (),
        **options: Any,
    ) -> Contrast:
        """Plans again with steps forced or forbidden, and compares with `plan`. The options are those of `solve`.

        A step's arguments may be `_`, or be left out at the end: `force="(move r1 _ ward)"`, `forbid="ride"`.
        """
        forced, forbidden = (
            [steps] if isinstance(steps, str) else [step.action if isinstance(step, Step) else step for step in steps]
            for steps in (force, forbid)
        )
        return Contrast(self, _core.contrast(self._native, _plan_source(plan), forced, forbidden, options))

    def simulator(self) -> Simulator:
        """The state space, to step through by hand."""
        return Simulator(self)

    def state(self, atoms: Iterable[object], values: Mapping[Any, Any] | None = None) -> State:
        """The state in which just these atoms are true. A fluent that `values` lacks has its initial value."""
        from fractions import Fraction

        numbers = {str(fluent): Fraction(str(value)) for fluent, value in (values or {}).items()}
        return State(self, self._native.state([str(atom) for atom in atoms], numbers))

    def world(self) -> World:
        """The problem as a world to act in, with chance."""
        return World(self)

    def read_policy(self, file: Input) -> Policy:
        """The policy in a file or text, without judging it. A sequence counts as a plan that never branches."""
        return Policy(self, _core.Policy.read(self._native, source(file, "policy")))

    def online(self) -> Execution:
        """Plans for a contingent task as observations come. It can run into a dead end that a whole plan avoids."""
        return Execution(self, None)

    def simulate_online(self, runs: int = 1000, *, steps: int = 1000, seed: int = 0, **limits: Any) -> Simulation:
        """Like `Policy.simulate`, for the online mode."""
        return simulate(self, None, (runs, steps, seed), limits)

    def sweep(self, over: object, values: Iterable[float], **options: Any) -> list[dict[str, Any]]:
        """Solves a probabilistic task for each of the `values`, and says where the policy changes.

        Args:
            over: `discount`, a fluent whose initial value is meant, or the reward `STATE:ACTION` of an explicit model.

        Returns:
            For each value: `at`, the policy's `value`, its `actions` by state, and its `changes` from the one before.
        """
        return _core.sweep(self._native, str(over), list(values), options)

    def ground_actions(self) -> list[Step]:
        """Every instance of an action that could be applied if no effect were ever undone."""
        return [Step.parse(action) for action in self._native.ground_actions()]

    def describe(self) -> str:
        """The whole task in plain words, for someone to confirm."""
        return str(self._native.export("words", {}))

    def to_sas(self, **limits: Any) -> str:
        """The ground classical task in Fast Downward's SAS format."""
        return str(self._native.export("sas", limits))

    def to_ground_pddl(self, **limits: Any) -> tuple[str, str]:
        """The ground classical task as a domain and a problem without parameters."""
        domain, problem = self._native.export("pddl", limits)
        return domain, problem

    def planning_graph(self) -> Picture:
        """The planning graph with its mutexes."""
        return Picture(self._native.draw(None))

    def search_tree(self, **options: Any) -> Picture:
        """The tree that a forward search with these options explores."""
        return Picture(self._native.draw(options))


def solve(domain: Input, problem: Input | None = None, **options: Any) -> Result:
    """Reads a problem and solves it: see `Problem` and `Problem.solve`. The limits cover both."""
    start, seconds = time.perf_counter(), options.get("time_limit")
    try:
        limits = {"time_limit": seconds, "memory_limit": options.get("memory_limit")}
        loaded = Problem(domain, problem, format=options.pop("format", None), **limits)
    except LimitError as stop:
        return Result(object.__new__(Problem), {"status": "unknown", "reason": stop.reason})
    if seconds is not None:
        options["time_limit"] = max(0.0, seconds - (time.perf_counter() - start))
    return loaded.solve(**options)


def validate(
    domain: Input, problem: Input | None, solution: Input | Policy | Iterable[Step | str], **limits: Any
) -> Validation:
    """Reads a problem and judges a solution: see `Problem.validate`."""
    return Problem(domain, problem, **limits).validate(solution, **limits)


def explain(domain: Input, problem: Input | None = None, *, effort: float = 1, **limits: Any) -> Explanation:
    """Reads a problem and says why it has no plan: see `Problem.explain`."""
    return Problem(domain, problem, **limits).explain(effort=effort, **limits)


def check(domain: Input, problem: Input | None = None, *, format: str | None = None) -> list[Diagnostic]:
    """Every error, warning and lint in a domain, and in a problem if one is given. A clean input gives none."""
    return diagnostics_of(_core.check(_sources(domain, problem, format)))


def format_pddl(file: Input) -> str:
    """A domain or a problem with its white space laid out, as `planward fmt` prints it."""
    return _core.format(source(file, "model"))
