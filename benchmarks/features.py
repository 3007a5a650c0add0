"""Times every feature through the command, Rust, Python and HTTP, at a usual size and at ten times that.

    cargo build --release --bin planward --example time_feature && pip install . && python benchmarks/features.py

Each route has two columns: the milliseconds at the usual size, and how many times longer the larger input takes. A
route that lacks a feature has a dash. Searches get one thread, except over HTTP, which has no such option.
"""

import argparse
import contextlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import planward
import routes
import tasks

RELEASE = Path(__file__).parents[1] / "target/release"
ROUTES = ["command", "Rust", "Python", "HTTP"]
NEED_SOLUTIONS = {"validate", "simulate", "draw-schedule", "draw-policy", "explain-plan"}


@dataclass(frozen=True)
class Feature:
    verb: str
    task: Callable[[int], tasks.Task]
    size: int
    options: dict[str, Any] = field(default_factory=dict)
    status: str = "solved"

    def __str__(self) -> str:
        return " ".join([self.verb, *routes.flags(self.options)]) + f": {self.task.__name__}({self.size})"


METHODS = ["bfs", "astar", "gbfs", "lifted", "symbolic", "regression", "graphplan", "sat", "pocl"]
HEURISTICS = ["blind", "goal-count", "hmax", "hadd", "landmarks", "hplus", "pdb", "cegar", "scp"]
LEVELS = ["max-level", "level-sum", "set-level"]
ITERATIONS = ["value-iteration", "policy-iteration", "modified-policy-iteration"]
TRACKS = [
    (tasks.numeric, 30),
    (tasks.temporal, 50),
    (tasks.hierarchical, 200),
    (tasks.preferring, 10),
    (tasks.constrained, 20),
    (tasks.nondeterministic, 50),
    (tasks.probabilistic, 50),
    (tasks.conformant, 20),
    (tasks.contingent, 20),
    (tasks.mdp, 2000),
]
FEATURES = [
    *(Feature(verb, tasks.delivery, 1000) for verb in ("read", "check", "format", "describe", "ground")),
    *(Feature(verb, tasks.assembly, 100) for verb in ("read", "check", "ground", "solve")),
    Feature("check", tasks.corridor, 500),
    Feature("check", tasks.misspelt, 1000, status="input-error"),
    Feature("solve", tasks.delivery, 100),
    Feature("solve", tasks.corridor, 100),
    Feature("solve", tasks.corridor, 10, {"optimal": True}),
    Feature("solve", tasks.delivery, 10, {"plans": 5}),
    *(Feature("solve", tasks.corridor, 5, {"method": method}) for method in METHODS),
    *(Feature("solve", tasks.corridor, 5, {"method": "astar", "heuristic": name}) for name in HEURISTICS + LEVELS),
    *(Feature(verb, task, size) for task, size in TRACKS for verb in ("solve", "validate")),
    *(Feature("solve", tasks.mdp, 2000, {"method": method}) for method in ITERATIONS[:2]),
    *(Feature("solve", tasks.probabilistic, 50, {"method": name, "objective": "cost"}) for name in ("ilao", "lrtdp")),
    Feature("solve", tasks.pomdp, 20, {"epsilon": 0.01}),
    Feature("validate", tasks.delivery, 1000),
    Feature("deorder", tasks.delivery, 200),
    Feature("explain", tasks.locked, 30, status="unsolvable"),
    Feature("explain", tasks.torn, 30, status="unsolvable"),
    Feature("explain", tasks.overdue, 5, status="unsolvable"),
    Feature("explain-plan", tasks.delivery, 200),
    Feature("explain-plan", tasks.numeric, 30),
    Feature("explain-plan", tasks.temporal, 50),
    Feature("contrast", tasks.delivery, 10, {"forbid": "(take left p0)"}),
    Feature("draw-graph", tasks.delivery, 10),
    Feature("draw-tree", tasks.corridor, 10),
    Feature("draw-order", tasks.delivery, 200),
    Feature("draw-schedule", tasks.temporal, 50),
    Feature("draw-decomposition", tasks.hierarchical, 200),
    Feature("draw-policy", tasks.nondeterministic, 50),
    Feature("step", tasks.delivery, 100),
    Feature("simulate", tasks.probabilistic, 20),
    Feature("simulate", tasks.contingent, 10),
    Feature("simulate", tasks.mdp, 2000),
    Feature("knowledge", tasks.delivery, 1000),
    Feature("tell", tasks.delivery, 1000),
    Feature("agent", tasks.delivery, 50),
    Feature("agent", tasks.temporal, 10),
    Feature("agent", tasks.hierarchical, 50),
    Feature("agent", tasks.nondeterministic, 20),
]


def prepare(feature: Feature, size: int, folder: Path, binary: Path) -> routes.Job:
    """Writes the files of a job. A solution that the generator does not give comes from the planner."""
    task, solution = feature.task(size), folder / "solution"
    texts = {f"domain.{task.ending}": task.domain, "problem.pddl": task.problem, solution.name: task.plan}
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        if text is not None:
            (folder / name).write_text(text)
    model = [folder / name for name in list(texts)[:2] if texts[name] is not None]
    if feature.verb in NEED_SOLUTIONS and not solution.exists():
        routes.run(binary, "solve", *model, "--threads=1", "--plan-file", solution)
    return routes.Job(feature.verb, model, solution, feature.options, feature.status)


@contextlib.contextmanager
def server(binary: Path, folder: Path) -> Iterator[str]:
    """The address of a server that runs as long as the context."""
    command: list[str | Path] = [binary, "serve", folder, "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            assert process.stdout
            yield re.findall(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="only the rows that this regular expression matches")
    parser.add_argument("--binary", type=Path, default=RELEASE / "planward", help="the command")
    parser.add_argument("--timer", type=Path, default=RELEASE / "examples/time_feature", help="the Rust program")
    parser.add_argument("--routes", nargs="+", choices=ROUTES, default=ROUTES)
    parser.add_argument("--factor", type=int, default=10, help="how many times larger the second input is")
    parser.add_argument("--cpu", action="store_true", help="CPU time in place of wall time, except over HTTP")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write the inputs there, and keep them")
    options = parser.parse_args()

    failures = []
    with contextlib.ExitStack() as stack:
        root = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        root.mkdir(parents=True, exist_ok=True)
        url = stack.enter_context(server(options.binary, root)) if "HTTP" in options.routes else ""
        timers: dict[str, Callable[[routes.Job], float | None]] = {
            "command": lambda job: routes.through_command(options.binary, job, options.cpu),
            "Rust": lambda job: routes.through_rust(options.timer, job, options.cpu),
            "Python": lambda job: routes.through_python(job, options.cpu),
            "HTTP": lambda job: routes.through_http(url, job),
        }
        width = max(len(str(feature)) for feature in FEATURES)
        print(f"| {'feature':{width}} |" + "".join(f" {name + ', ms':>11} | growth |" for name in options.routes))
        print(f"|{'-' * (width + 2)}|" + "------------:|-------:|" * len(options.routes))
        for feature in (feature for feature in FEATURES if re.search(options.pattern, str(feature))):
            row = f"| {feature!s:{width}} |"
            try:
                sizes = (feature.size, feature.size * options.factor)
                jobs = [prepare(feature, n, root / f"{feature.task.__name__}-{n}", options.binary) for n in sizes]
                for name in options.routes:
                    small, large = map(timers[name], jobs)
                    cells = (f"{small * 1000:.2f}", f"{large / small:.1f}") if small and large else ("-", "-")
                    row += " {:>11} | {:>6} |".format(*cells)
            except (routes.Failure, planward.Error) as failure:
                row += " failed |"
                failures.append(f"{feature}: {failure}")
            print(row, flush=True)
    for line in failures:
        print(line, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
