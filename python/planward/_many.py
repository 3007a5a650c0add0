"""Many tasks, or many methods on one task, on the workers of an executor."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _core
from ._errors import Error, InputError, UnsupportedError, UsageError
from ._problem import Input, Problem, solve, source
from ._result import Result

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Task: TypeAlias = "Problem | Input | tuple[Input, Input]"
Texts: TypeAlias = list[tuple[str, str]]

_ANY: list[dict[str, Any]] = [
    {},
    {"method": "gbfs", "heuristic": "ff,landmarks", "lazy": True, "preferred": True},
    {"method": "sat"},
    {"method": "lifted"},
]
_OPTIMAL: list[dict[str, Any]] = [{}, {"method": "symbolic"}, {"method": "astar", "heuristic": "lmcut"}]


def _texts(task: Task) -> Texts:
    """Files are read here, so that workers need not see them."""
    if isinstance(task, Problem):
        return task.__getstate__()
    parts = task if isinstance(task, tuple | list) else [task]
    return [_core.read(source(part, name)) for part, name in zip(parts, ("domain", "problem"), strict=False)]


def _failure(error: BaseException) -> Result:
    if isinstance(error, InputError | UnsupportedError):
        data: dict[str, Any] = {"status": "input-error" if isinstance(error, InputError) else "unsupported"}
        data["diagnostics"] = [diagnostic._asdict() for diagnostic in error.diagnostics]
    else:
        note = {"severity": "error", "code": "crashed", "message": repr(error), "text": repr(error)}
        data = {"status": "unknown", "reason": "crashed", "diagnostics": [note]}
    return Result(object.__new__(Problem), data)


def _work(texts: Any, options: dict[str, Any], stop: Any = None) -> Result:
    if stop is not None:
        if stop.is_set():
            return Result(object.__new__(Problem), {"status": "unknown", "reason": "interrupted"})
        options = {**options, "on_progress": lambda _: bool(stop.is_set())}
    return solve(*texts, **options)


def _outcome(future: Future[Result]) -> Result:
    error = future.exception()
    if isinstance(error, UsageError):
        raise error
    return future.result() if error is None else _failure(error)


def _is_dask(executor: Any) -> bool:
    return hasattr(executor, "get_executor")


@contextlib.contextmanager
def _submitted(executor: Any, calls: Iterable[tuple[Any, ...]], threads: int) -> Iterator[list[Future[Result]]]:
    """Starts the calls, and withdraws on leaving those that have not begun."""
    from concurrent.futures import ThreadPoolExecutor

    futures: list[Future[Result]] = []
    pool: Executor = (
        executor.get_executor(pure=False) if _is_dask(executor) else executor or ThreadPoolExecutor(threads)
    )
    try:
        futures.extend(pool.submit(_work, *call) for call in calls)
        yield futures
    finally:
        for future in futures:
            future.cancel()
        if executor is None:
            pool.shutdown(wait=False)


@contextlib.contextmanager
def _switch(executor: Any) -> Iterator[Any]:
    """An event that the executor's workers can see, or `None`. It is set on leaving."""
    import multiprocessing
    import threading
    from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

    with contextlib.ExitStack() as stack:
        stop: Any = None
        if _is_dask(executor):
            import distributed

            stop = distributed.Event(client=executor)
        elif isinstance(executor, ProcessPoolExecutor):
            # A worker that finds the manager gone fails, and so stops too.
            stop = stack.enter_context(multiprocessing.get_context("spawn").Manager()).Event()
        elif executor is None or isinstance(executor, ThreadPoolExecutor):
            stop = threading.Event()
        if stop is not None:
            stack.callback(stop.set)
        yield stop


def solve_many(
    tasks: Iterable[Task],
    executor: Any = None,
    *,
    on_result: Callable[[int, Result], object] | None = None,
    **options: Any,
) -> list[Result]:
    """Solves each task on one thread of a worker, and returns one result for each, in order.

    A task that is wrong or whose worker fails gets a result that says so, and the others go on.

    Args:
        tasks: Each a `Problem`, a pair of a domain and a problem, or one file. Workers need not see the files.
        executor: A Dask `Client` or any `concurrent.futures.Executor`. By default, a thread for each core.
        on_result: Called here with a task's place and its result, as each comes.
        **options: Those of `solve`. A memory limit counts the worker's whole process.
    """
    from concurrent.futures import as_completed

    results: dict[int, Result] = {}
    texts: dict[int, Texts] = {}

    def record(place: int, result: Result) -> None:
        results[place] = result
        if on_result is not None:
            on_result(place, result)

    for place, task in enumerate(tasks):
        try:
            texts[place] = _texts(task)
        except Error as error:
            record(place, _failure(error))
    # Threads of our own must not outlive Ctrl-C. Other workers are spared the polling.
    with _switch(None) if executor is None else contextlib.nullcontext() as stop:
        calls = ((text, {"threads": 1, **options}, stop) for text in texts.values())
        with _submitted(executor, calls, os.cpu_count() or 1) as futures:
            places = dict(zip(futures, texts, strict=True))
            for future in as_completed(futures):
                record(places[future], _outcome(future))
    return [results[place] for place in range(len(results))]


def solve_portfolio(
    task: Task, executor: Any = None, *, members: Sequence[Mapping[str, Any]] | None = None, **options: Any
) -> Result:
    """Races several configurations on one task. The first plan or proof wins, and the others are stopped.

    If none succeeds, the result is the first member's.

    Args:
        executor: As for `solve_many`. Only Dask's workers and the standard pools can be told to stop; with another
            executor, give a `time_limit`.
        members: Each one's options, on top of `options`. By default, the automatic choice and some named methods.
    """
    from concurrent.futures import as_completed

    texts, members = _texts(task), members or (_OPTIMAL if options.get("optimal") else _ANY)
    with _switch(executor) as stop:
        calls = ((texts, {"threads": 1, **options, **member}, stop) for member in members)
        with _submitted(executor, calls, len(members)) as futures:
            for future in as_completed(futures):
                # A named method may not suit the task or the options.
                if future.exception() is None and future.result().status in ("solved", "unsolvable"):
                    return future.result()
            return _outcome(futures[0])
