"""The four ways to use planward. Each takes a job from its files to its answer, reading included."""

import http.client
import json
import resource
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import planward

LIMIT = 10
# A job is repeated until it has taken this many seconds, and the best time counts.
REPEAT_FOR = 0.05
QUERY = "(and (at ?p ?r) (door ?r r0))"


class Failure(Exception):
    """A job has not given the answer that it should."""


@dataclass(frozen=True)
class Job:
    """What to do with some files. `status` is what the answer must say."""

    verb: str
    model: list[Path]
    solution: Path
    options: dict[str, Any] = field(default_factory=dict)
    status: str = "solved"

    @property
    def knowledge(self) -> Path:
        return self.solution.with_name("knowledge.db")

    def forget(self) -> None:
        for file in self.knowledge.parent.glob("knowledge.db*"):
            file.unlink()


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise Failure(f"{found}, not {wanted}")


def best(clock: Callable[[], float], work: Callable[[], object]) -> float:
    times: list[float] = []
    end = time.perf_counter() + REPEAT_FOR
    while not times or time.perf_counter() < end:
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(*command: object, code: int = 0, keep: bool = False) -> str:
    output = subprocess.PIPE if keep else subprocess.DEVNULL
    try:
        ended = subprocess.run(list(map(str, command)), stdout=output, stderr=subprocess.PIPE, text=True, timeout=LIMIT)
    except subprocess.TimeoutExpired:
        raise Failure(f"over {LIMIT} s") from None
    if ended.returncode != code:
        raise Failure(f"exit code {ended.returncode}: {ended.stderr.strip()[-200:]}")
    return ended.stdout


def flags(options: dict[str, Any]) -> list[str]:
    return [f"--{key}" if value is True else f"--{key}={value}" for key, value in options.items()]


def through_command(binary: Path, job: Job, cpu: bool) -> float | None:
    model, solution = job.model, job.solution
    commands: dict[str, list[list[object]]] = {
        "check": [["check", *model]],
        "format": [["fmt", *model]],
        "describe": [["describe", *model]],
        "ground": [["ground", *model, "--format=sas"]],
        "solve": [["solve", *model, "--threads=1", *flags(job.options)]],
        "validate": [["validate", *model, solution]],
        "deorder": [["deorder", *model, solution]],
        "explain": [["explain", *model]],
        "explain-plan": [["explain", *model, solution]],
        "contrast": [["explain", *model, solution, *flags(job.options)]],
        "simulate": [["simulate", *model, "--plan", solution]],
        "agent": [["run", *model, "--simulate", "--failure-rate=0.1"]],
        "knowledge": [["kb", job.knowledge, "init", *model], ["kb", job.knowledge, "query", QUERY]],
    }
    for subject in ("graph", "tree", "decomposition"):
        commands[f"draw-{subject}"] = [["draw", subject, *model]]
    for subject in ("order", "schedule", "policy"):
        commands[f"draw-{subject}"] = [["draw", subject, *model, "--plan", solution]]

    def work() -> None:
        job.forget()
        for arguments in commands[job.verb]:
            run(binary, *arguments, code={"unsolvable": 11, "input-error": 31}.get(job.status, 0))

    return best(children_time if cpu else time.perf_counter, work) if job.verb in commands else None


def through_rust(timer: Path, job: Job, cpu: bool) -> float:
    job.forget()
    request = {"verb": job.verb, "options": job.options, "status": job.status, "query": QUERY, "seconds": REPEAT_FOR}
    start = children_time()
    seconds, rounds = run(timer, json.dumps(request), job.knowledge, job.solution, *job.model, keep=True).split()
    return (children_time() - start) / int(rounds) if cpu else float(seconds)


def through_python(job: Job, cpu: bool) -> float:
    domain, problem, solution = job.model[0], next(iter(job.model[1:]), None), job.solution

    def read() -> planward.Problem:
        return planward.Problem(domain, problem)

    def plan() -> planward.Plan:
        return planward.Plan(read(), solution.read_text().splitlines())

    def step() -> None:
        simulator = read().simulator()
        state = simulator.initial_state
        for line in filter(None, solution.read_text().splitlines()):
            state = simulator.apply(state, line)
        expect(simulator.is_goal(state), True)

    def knowledge() -> None:
        job.forget()
        planward.KnowledgeBase(read(), job.knowledge).query(QUERY)

    def tell() -> None:
        base = planward.KnowledgeBase(read())
        for fact in base.facts:
            base.retract(fact)

    def check() -> None:
        has_errors = any(diagnostic.severity == "error" for diagnostic in planward.check(domain, problem))
        expect(has_errors, job.status == "input-error")

    work: dict[str, Callable[[], object]] = {
        "read": read,
        "check": check,
        "format": lambda: list(map(planward.format_pddl, job.model)),
        "describe": lambda: read().describe(),
        "ground": lambda: read().to_sas(),
        "solve": lambda: expect(read().solve(threads=1, time_limit=LIMIT, **job.options).status, job.status),
        "validate": lambda: expect(bool(read().validate(solution)), True),
        "deorder": lambda: plan().partial_order().data,
        "explain": lambda: expect(read().explain(time_limit=LIMIT).status, job.status),
        "explain-plan": lambda: str(read().explain_plan(solution)),
        "contrast": lambda: str(read().contrast(solution, **job.options)),
        "simulate": lambda: read().read_policy(solution).simulate(),
        "step": step,
        "agent": lambda: expect(planward.Agent(read()).simulate(failure_rate=0.1).status, job.status),
        "knowledge": knowledge,
        "tell": tell,
        "draw-graph": lambda: read().planning_graph().svg,
        "draw-tree": lambda: read().search_tree().svg,
        "draw-decomposition": lambda: getattr(read().solve().decomposition, "svg"),  # noqa: B009
        "draw-order": lambda: plan().partial_order().svg,
        "draw-schedule": lambda: plan().timeline().svg,
        "draw-policy": lambda: read().read_policy(solution).picture().svg,
    }
    return best(time.process_time if cpu else time.perf_counter, work[job.verb])


def through_http(url: str, job: Job) -> float | None:
    tool, status = {
        "check": ("check", job.status.replace("solved", "valid")),
        "solve": ("solve", job.status),
        "validate": ("validate", "valid"),
        "explain": ("explain", job.status),
        "explain-plan": ("explain", "valid"),
        "simulate": ("simulate", "simulated"),
        "step": ("simulate", "simulated"),
    }.get(job.verb, ("", ""))
    if not tool or len(job.model) < 2 or set(job.options) - {"optimal"}:
        return None
    body = {"domain": job.model[0].read_text(), "problem": job.model[1].read_text(), **job.options}
    if job.verb not in ("check", "solve", "explain"):
        body["plan"] = job.solution.read_text()
    if job.verb != "check":
        body["time_limit"] = LIMIT
    connection = http.client.HTTPConnection(urlsplit(url).netloc)

    def work() -> None:
        connection.request("POST", f"/api/{tool}", json.dumps(body).encode(), {"Content-Type": "application/json"})
        expect(json.load(connection.getresponse()).get("status"), status)

    try:
        return best(time.perf_counter, work)
    finally:
        connection.close()
