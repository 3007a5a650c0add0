import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbclient
import nbformat
import planward
import pytest
from support import ENDLESS, ROOT, example

DELIVERY = example("delivery")


def test_paths_and_texts_give_the_same_plan():
    texts = [path.read_text() for path in DELIVERY]
    inputs = [DELIVERY, list(map(str, DELIVERY)), texts, ["\n".join(texts)]]
    results = [planward.solve(*given, optimal=True, threads=1) for given in inputs]
    assert all((result.status, result.cost, result.optimal) == ("solved", 12, True) for result in results)
    assert all(result.plan == results[0].plan for result in results)
    assert results[0].statistics["ground_actions"] == 40
    assert planward.validate(*DELIVERY, list(results[0].plan)).cost == 12


def test_a_schedule_has_times_and_validates():
    problem = planward.Problem(*example("rover"))
    result = problem.solve()
    assert max(step.start + step.duration for step in result.plan) == pytest.approx(result.makespan)
    assert problem.validate(list(result.plan)) and not problem.validate(result.plan[1:-1])
    assert "(battery scout)" in result._repr_svg_()


def test_exceptions_carry_their_diagnostics():
    domain = DELIVERY[0].read_text().replace("(door ?from ?to))", "(dor ?from ?to))")
    with pytest.raises(planward.InputError, match="did you mean `door`") as caught:
        planward.solve(domain, DELIVERY[1])
    [error] = pickle.loads(pickle.dumps(caught.value)).diagnostics
    assert (error.code, error.line) == ("unknown-predicate", 13)
    assert [item for item in planward.check(domain) if item.severity == "error"] == [error]
    with pytest.raises(planward.InputError, match="cannot read"):
        planward.solve("absent.pddl")
    with pytest.raises(planward.UnsupportedError, match="durative actions"):
        planward.solve(*example("rover"), optimal=True)


@pytest.mark.parametrize(
    "options",
    [{"optimum": True}, {"threads": 0}, {"method": "astra"}, {"time_limit": -1}, {"seed": "x"}, {"weight": 0}],
)
def test_wrong_options_are_refused(options):
    with pytest.raises(planward.UsageError):
        planward.solve(*DELIVERY, **options)


def test_limits_callbacks_and_ctrl_c_stop_a_run():
    assert planward.solve(ENDLESS, time_limit=0.05).reason == "time-limit"
    assert planward.solve(ENDLESS, memory_limit=1).reason == "memory-limit"
    assert planward.solve(ENDLESS, on_progress=lambda progress: progress.seconds > 0).reason == "interrupted"
    with pytest.raises(ZeroDivisionError):
        planward.solve(ENDLESS, on_progress=lambda _: 1 / 0)
    # A shell starts a job in the background with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        planward.solve(ENDLESS, time_limit=60, on_progress=lambda _: os.kill(os.getpid(), signal.SIGINT))


def test_better_plans_arrive_by_callback():
    costs = []
    result = planward.solve(*DELIVERY, anytime=True, on_plan=lambda better: costs.append(better.cost))
    assert costs == sorted(set(costs), reverse=True) and costs[-1] == result.cost == 12


def test_many_threads_share_a_problem():
    problem = planward.Problem(*DELIVERY)
    with ThreadPoolExecutor(16) as pool:
        assert set(pool.map(lambda seed: problem.solve(optimal=True, seed=seed).cost, range(64))) == {12}


def test_results_and_revisions_pickle():
    problem = (
        planward.Problem(*DELIVERY).revise(objects="p4 - parcel").revise(goal="(and (not (holding p4)) (holding p1))")
    )
    result = pickle.loads(pickle.dumps(problem.solve(optimal=True)))
    assert list(result.plan) == [planward.Step("pick-up", ("p1", "mailroom"))]
    assert result.plan.problem.validate(result.plan)
    with pytest.raises(planward.InputError, match="unknown object `p5`"):
        problem.revise(goal="(holding p5)")


def test_the_simulator_follows_a_plan():
    problem = planward.Problem(*DELIVERY)
    simulator = problem.simulator()
    state = simulator.initial_state
    assert simulator.estimate(state, "hmax") == 4 and "(door hall lab)" in state
    for left, step in zip(range(12, 0, -1), problem.solve(optimal=True).plan, strict=True):
        assert step in simulator.applicable(state) and 0 < simulator.estimate(state, "lmcut") <= left
        state = pickle.loads(pickle.dumps(simulator.apply(state, step)))
    assert simulator.is_goal(state) and simulator.estimate(state) == 0
    with pytest.raises(planward.InputError, match=r"\(at p1 mailroom\) is false|\(robot-at mailroom\) is false"):
        simulator.apply(state, "(pick-up p1 mailroom)")


def test_a_heuristic_of_ones_own_guides_the_search():
    problem = planward.Problem(*DELIVERY)
    simulator = problem.simulator()
    blind = problem.solve(method="astar", heuristic=lambda _: 0)
    informed = problem.solve(method="astar", heuristic=lambda state: simulator.estimate(state, "lmcut"))
    assert blind.cost == informed.cost == 12 and not informed.optimal
    assert informed.statistics["expanded"] * 5 < blind.statistics["expanded"]
    assert problem.solve(heuristic=lambda _: None).reason == "gave-up"
    with pytest.raises(KeyError):
        problem.solve(heuristic=lambda state: state["(fuel)"])


def test_the_package_has_the_command():
    run = subprocess.run(
        [sys.executable, "-m", "planward", "solve", *DELIVERY, "--optimal"], capture_output=True, text=True
    )
    assert (run.returncode, run.stdout.splitlines()[-1]) == (0, "; cost = 12 (unit cost)")


@pytest.mark.parametrize("path", sorted((ROOT / "examples").rglob("*.ipynb")), ids=lambda path: path.name)
def test_a_notebook_runs_and_shows_pictures(path):
    notebook = nbformat.read(path, as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/svg+xml" in output.get("data", {}) for output in outputs) >= 2
