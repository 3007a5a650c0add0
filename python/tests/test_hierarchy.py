"""Tasks and methods: from files, in the model builder, and through unified-planning."""

import pickle

import planward
import planward.up
import pytest
from support import example
from unified_planning import shortcuts as up
from unified_planning.engines import PlanGenerationResultStatus as Status
from unified_planning.model import htn
from unified_planning.plans import HierarchicalPlan, SequentialPlan
from unified_planning.test.examples import get_example_problems

DELIVERY = [path.with_suffix(".hddl") for path in example("delivery")]


def test_a_result_has_its_decomposition():
    problem = planward.Problem(*DELIVERY)
    result = pickle.loads(pickle.dumps(problem.solve()))
    tree = result.decomposition
    assert {tree[root].task.action for root in tree.roots} == {
        "(deliver p1 library)",
        "(deliver p2 office)",
        "(deliver p3 mailroom)",
    }
    first = tree[tree.roots[0]]
    assert first.method == "fetch-and-carry" and tree[first.subtasks[1]].action == "(pick-up p1 mailroom)"
    assert tree[: len(result.plan)] == list(result.plan) and len(list(tree)) == len(str(tree).splitlines())
    assert str(tree).startswith("(deliver p1 library) by fetch-and-carry\n  (go-to mailroom) by ")
    assert "fetch-and-carry" in result._repr_svg_() and "views" not in result.data
    assert "pick-up" in result.plan.timeline().svg
    assert problem.validate(result.plan).cost == result.cost
    assert not problem.validate(str(result.plan).replace("-> fetch-and-carry", "-> stay"))
    with pytest.raises(planward.InputError, match="needs a plan with its decomposition"):
        problem.validate(list(result.plan))


def test_a_model_has_tasks_and_methods():
    model = planward.Model("tea")
    cup = model.type("cup")
    red, blue = model.objects("red blue", cup)
    clean, hot, serve = model.predicate("clean", cup), model.predicate("hot"), model.task("serve", cup)
    boil, wash, pour = model.action("boil").causes(hot()), model.action("wash", it=cup), model.action("pour", it=cup)
    wash.causes(clean(wash.it))
    pour.requires(hot(), clean(pour.it)).causes(~hot())
    quick = model.method("quick", it=cup)
    quick.in_order(boil(), pour(quick.it)).decomposes(serve(quick.it)).requires(clean(quick.it))
    slow = model.method("slow", it=cup)
    slow.subtask(pour(slow.it), after=[slow.subtask(boil()), slow.subtask(wash(slow.it))])
    with pytest.raises(planward.UsageError, match="`slow` has no task"):
        model.solve()
    slow.decomposes(serve(slow.it))
    model.init = [clean(red)]
    model.network().in_order(serve(red), serve(blue))
    assert planward.check(*model.to_pddl()) == []
    result = model.solve(optimal=True)
    assert result.cost == 5 and [result.decomposition[n].method for n in result.decomposition.roots] == [
        "quick",
        "slow",
    ]

    network = model.network(some=cup)
    network.in_order(serve(network.some)).where(network.some != red)
    assert model.solve(optimal=True).plan[-1] == planward.Step("pour", ("blue",))
    assert model.problem()._native.sources()[-1][0] == "revised problem"
    model.network().in_order(pour(red))
    assert "needs (hot) to be true" in model.solve().diagnostics[0].message


def errands():
    """Its method has a parameter that only the precondition mentions, and subtasks that are listed out of order."""
    problem, key = htn.HierarchicalProblem(), up.UserType("key")
    keys = [problem.add_object(name, key) for name in ("brass", "iron")]
    fits = problem.add_fluent("fits", it=key, default_initial_value=False)
    spent = problem.add_fluent("spent", up.IntType(), default_initial_value=0)
    problem.set_initial_value(fits(keys[1]), True)
    pay, knock = up.InstantaneousAction("pay", amount=up.IntType(1, 3)), up.InstantaneousAction("knock")
    pay.add_increase_effect(spent, pay.amount)
    problem.add_actions([pay, knock])
    enter, method = problem.add_task("enter"), htn.Method("unlock", it=key, fee=up.IntType(2, 5))
    method.set_task(enter)
    method.add_precondition(fits(method.it))
    paying = method.add_subtask(pay, method.fee, ident="paying")
    method.set_ordered(method.add_subtask(knock, ident="knocking"), paying)
    problem.add_method(method)
    problem.task_network.add_subtask(enter, ident="entering")
    problem.add_goal(spent >= 3)
    return problem


def test_unified_planning_gets_every_parameter_and_subtask():
    problem, validator = errands(), up.PlanValidator(name="planward-validator")
    plan = up.OneshotPlanner(name="planward").solve(problem).plan
    method = plan.decomposition.subtasks["entering"]
    assert list(map(str, method.parameters)) == ["iron", "3"]
    assert plan.action_plan.actions == [method.decomposition.subtasks[name] for name in ("knocking", "paying")]
    assert validator.validate(problem, plan)
    assert not validator.validate(problem, plan.action_plan)
    assert not validator.validate(
        problem, HierarchicalPlan(SequentialPlan(plan.action_plan.actions[::-1]), plan.decomposition)
    )
    iron, fee = method.parameters
    for method.parameters in [(up.ObjectExp(problem.object("brass")), fee), (iron, up.Int(2))]:
        assert not validator.validate(problem, plan)


def test_unified_planning_is_told_what_is_supported():
    problem = errands()
    problem.add_quality_metric(up.MinimizeActionCosts({problem.action("pay"): 2}, default=1))
    assert up.OneshotPlanner(name="planward-opt").solve(problem).status == Status.SOLVED_OPTIMALLY
    assert not planward.up.Grounder.supports(problem.kind) and not planward.up.Simulator.supports(problem.kind)
    problem.clear_quality_metrics()
    problem.add_quality_metric(up.MaximizeExpressionOnFinalState(problem.fluent("spent")()))
    assert not planward.up.OptimalPlanner.supports(problem.kind)
    assert list(up.AnytimePlanner(name="planward").get_solutions(problem))[-1].status == Status.SOLVED_SATISFICING
    examples = get_example_problems()
    assert planward.up.Planner.supports(examples["htn-go"].problem.kind)
    assert not planward.up.Planner.supports(examples["htn-go-temporal"].problem.kind)
