import asyncio

import planward
import pytest
from support import ROOT, example


def hospital():
    return planward.Problem(*example("hospital"))


def test_a_transaction_is_all_or_nothing_and_others_see_the_file(tmp_path):
    knowledge, path = planward.KnowledgeBase(hospital(), tmp_path / "kb.db"), tmp_path / "kb.db"
    other = planward.KnowledgeBase(path=path)
    with knowledge.transaction() as updates:
        updates.add_object("oxygen", "supply")
        updates.tell("(carries r1 oxygen)")
        updates.add_goal("(stocked surgery oxygen)", name="air", priority=2, deadline=9)
    assert other.query("(on-the-way ?what)") == [{"what": "oxygen"}]
    assert other.goals[0] == planward.Goal("air", "(stocked surgery oxygen)", 2, 9)
    with pytest.raises(planward.InputError, match="did you mean `r1`"), other.transaction() as updates:
        updates.retract("(works main)")
        updates.tell("(free r11)")
    assert "(works main)" in knowledge.facts and len(knowledge.history()) == 1


def test_an_executor_may_fail_observe_and_add_requests():
    events, actions = [], []
    agent = planward.Agent(hospital(), on_event=events.append)

    def execute(attempt):
        actions.append(attempt.action)
        if len(actions) == 1:
            agent.add_goal("(stocked emergency meals)")
            return False
        if attempt.step.name == "ride" and "main" in attempt.step.arguments:
            return planward.Report(failed=True, observed=["(not (works main))"])

    summary = agent.run(execute)
    assert (summary.status, summary.achieved, summary.failed, summary.executed) == ("solved", 2, 2, len(actions))
    assert any("(works main) has changed" in str(event) for event in events)


def test_an_attempt_in_flight_must_be_settled_first(tmp_path):
    [attempt] = planward.Agent(hospital(), tmp_path / "kb.db").dispatch()
    agent = planward.Agent(path=tmp_path / "kb.db")
    assert agent.running == [attempt]
    with pytest.raises(planward.UsageError, match="in flight"):
        agent.run(lambda _: None)
    agent.finish(attempt)
    assert agent.run(lambda again: again.action != attempt.action).failed == 0


def test_robots_run_as_concurrent_tasks():
    agent, running, most = planward.Agent(hospital(), agents="robot"), set(), 0
    agent.add_goal("(stocked children linen)")

    async def execute(attempt):
        nonlocal most
        running.add(attempt.id)
        if attempt.id == 1:
            while len(running) < 2:
                await asyncio.sleep(0)
        most = max(most, len(running))
        await asyncio.sleep(0)
        running.remove(attempt.id)

    summary = asyncio.run(asyncio.wait_for(agent.run_async(execute), 60))
    assert (summary.status, most) == ("solved", 2)


def test_a_policy_without_a_goal_runs_on():
    agent = planward.Agent(planward.Problem(ROOT / "examples/hospital/battery.pddl"), discount=0.99)
    summary = agent.simulate(300)
    assert (summary.executed, summary.replans) == (300, 0) and agent.numbers["(reward)"] > 400
