import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import planward
import pytest
from distributed import Client
from support import ENDLESS, example

DOMAIN, PROBLEM = example("starter")
CHAIN = """(define (domain chain) (:requirements :numeric-fluents) (:functions (x))
  (:action up :effect (increase (x) 1)))"""


def counting(steps):
    return CHAIN, f"(define (problem p) (:domain chain) (:init (= (x) 0)) (:goal (= (x) {steps})))"


@pytest.fixture(scope="module")
def cluster():
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        yield client


def test_a_wrong_task_does_not_lose_the_others():
    tasks = [(DOMAIN, PROBLEM), (DOMAIN, "missing.pddl"), (DOMAIN, "(define"), planward.Problem(*counting(2))]
    results = planward.solve_many(tasks, optimal=True)
    assert [result.status for result in results] == ["solved", "input-error", "input-error", "solved"]
    assert "missing.pddl" in results[1].diagnostics[0].message
    with pytest.raises(planward.UsageError):
        planward.solve_many(tasks, colour="red")


def test_each_of_1000_tasks_has_one_result_although_a_worker_is_killed(cluster):
    victim, seen = next(iter(cluster.run(os.getpid).values())), []

    def on_result(place, _):
        seen.append(place)
        if len(seen) == 300:
            os.kill(victim, signal.SIGKILL)

    results = planward.solve_many([counting(n % 50) for n in range(1000)], cluster, on_result=on_result)
    assert sorted(seen) == list(range(1000))
    assert [result.cost for result in results] == [n % 50 for n in range(1000)]
    assert victim not in cluster.run(os.getpid).values()


@pytest.mark.parametrize("kind", ["threads", "processes", "dask"])
def test_the_losers_of_a_portfolio_stop(kind, cluster):
    spawn = multiprocessing.get_context("spawn")
    pools = {"threads": lambda: ThreadPoolExecutor(2), "processes": lambda: ProcessPoolExecutor(2, spawn)}
    executor = pools.get(kind, lambda: cluster)()
    # The anytime member can never prove that its plan is best. Unless losers stop, they soon fill both workers.
    task = ENDLESS.replace("9)))", "16)) (:metric maximize (total-time)))")
    for _ in range(3):
        assert planward.solve_portfolio(task, executor, members=[{"anytime": True}, {}], memory_limit=4000)
    if executor is not cluster:
        executor.shutdown()


def test_mistakes_go_back_to_the_language_model():
    good = PROBLEM.read_text()
    replies = [
        "I cannot.",
        f"Here:\n```pddl\n{good.replace('(hand-empty)', '(hand-emty)')}```\nEnjoy :)",
        good.replace("(door hall store)", ""),
        DOMAIN.read_text().replace("(hand-empty))\n", ")\n") + good + "That is all (I hope).",
    ]
    found = planward.plan_from_request("Tidy up.", lambda _: replies.pop(0), domain=DOMAIN)
    prompts = [prompt for prompt, _ in found.transcript]
    assert "has no `(define (problem" in prompts[1] and "did you mean `hand-empty`" in prompts[2]
    assert "no plan exists" in prompts[3] and all("Tidy up." in prompt for prompt in prompts)
    assert found.domain == DOMAIN.read_text() and planward.validate(found.domain, found.problem, found.result.plan)
    assert "books is in store" in found.description

    failed = planward.plan_from_request("Tidy up.", lambda _: "(move hall store)", rounds=2)
    assert not failed and failed.result is None and len(failed.transcript) == 2
