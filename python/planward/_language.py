"""From a request in words to a validated plan, with a language model as the translator."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from . import _core
from ._errors import InputError, UnsupportedError, from_core
from ._problem import Input, Problem, source
from ._result import Result

_MAX_DIAGNOSTICS = 10


class Translation(NamedTuple):
    """What came of a request. It is true if there is a validated solution.

    The solution is right for the PDDL. Whether that says what was asked, a person can see from `description`.

    Attributes:
        result: The solved result, or `None`.
        domain: The last domain, if any was written or given.
        problem: The last problem.
        description: With a solution, the task in plain words.
        feedback: Without one, what was wrong in the last round.
        transcript: Each round's prompt and reply.
    """

    result: Result | None
    domain: str | None
    problem: str | None
    description: str | None
    feedback: str | None
    transcript: list[tuple[str, str]]

    def __bool__(self) -> bool:
        return self.result is not None


def _definitions(reply: str) -> dict[str, str]:
    """The last domain and problem in a reply. One that is never closed runs to the next, or to the end of its block."""
    import re

    found = {}
    starts = list(re.finditer(r"\(\s*define\s*\(\s*(domain|problem)\b", reply, re.IGNORECASE))
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        text, depth = reply[start.start() : following and following.start()].split("```")[0], 0
        for token in re.finditer(r";.*|[()]", text):
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            # More sections behind the end mean a parenthesis too many, which the checker should get to see.
            if depth == 0 and not re.search(r"\(\s*:", text[token.end() :]):
                text = text[: token.end()]
                break
        found[start[1].lower()] = text.strip() + "\n"
    return found


def _attempt(texts: dict[str, str], options: dict[str, Any]) -> tuple[Result, str] | str:
    """The solved result with the task in words, or the feedback."""
    if missing := [part for part in ("domain", "problem") if part not in texts]:
        return " ".join(f"The answer has no `(define ({part} ...) ...)`." for part in missing)
    limits: dict[str, Any] = {key: options.get(key) for key in ("time_limit", "memory_limit")}
    try:
        problem = Problem(texts["domain"], texts["problem"])
        if lacking := [str(warning) for warning in problem.warnings if warning.code == "no-goal"]:
            return lacking[0]
        result = problem.solve(**options)
    except (InputError, UnsupportedError) as error:
        return "\n\n".join([str(item) for item in error.diagnostics if item.severity == "error"][:_MAX_DIAGNOSTICS])
    if result:
        return result, problem.describe()
    if result.status == "unknown":
        return f"The planner stopped without an answer ({result.reason}). Look for a simpler model of the same task."
    try:
        reason = str(problem.explain(**limits))
    except UnsupportedError:
        reason = ""
    return (
        f"It is proved that no plan exists.\n\n{reason}\n"
        "If the request states something that the PDDL lacks, add it. Do not weaken the goal or invent facts."
    )


def plan_from_request(
    request: str, model: Callable[[str], str], *, domain: Input | None = None, rounds: int = 5, **options: Any
) -> Translation:
    """Has `model` write PDDL for `request`, and sends the mistakes back until the task is solved.

    Args:
        model: Any function from a prompt to a reply. Each prompt is complete, so it need remember nothing.
        domain: A domain that the model must use and cannot change. That is far safer than letting it write one.
        rounds: The most calls of `model`.
        **options: Those of `solve`. The time limit is for each round, and 30 seconds by default.
    """
    fixed = {} if domain is None else {"domain": _core.read(source(domain, "domain"))[1]}
    if fixed:
        errors = [item for item in _core.check([("domain", fixed["domain"])]) if item["severity"] == "error"]
        if errors:
            raise from_core("input-error", errors)
    wanted = f"a PDDL problem for this domain:\n\n{fixed['domain']}" if fixed else "a PDDL domain and a PDDL problem."
    task = (
        f"Translate the request below into {wanted}\n\nDo not solve it: a planner will. State every fact that "
        f"holds at the start, since all others are false. Answer with the complete PDDL.\n\nRequest:\n{request}\n"
    )
    texts, prompt, feedback = dict(fixed), task, None
    transcript: list[tuple[str, str]] = []
    for _ in range(rounds):
        transcript.append((prompt, model(prompt)))
        texts |= _definitions(transcript[-1][1]) | fixed
        attempt = _attempt(texts, {"time_limit": 30, **options})
        if not isinstance(attempt, str):
            return Translation(attempt[0], texts["domain"], texts["problem"], attempt[1], None, transcript)
        feedback, written = attempt, "\n".join(text for part, text in texts.items() if part not in fixed)
        prompt = (
            f"{task}\nYour PDDL so far:\n{written}\nWhat is wrong with it:\n{feedback}\n\nWrite it again, repaired."
        )
    return Translation(None, texts.get("domain"), texts.get("problem"), None, feedback, transcript)
