"""Preferences, explanations, alternatives and lints."""

import planward
import pytest
from support import ROOT, example


def mistake(name):
    folder = ROOT / "crates/planward/tests/mistakes" / name
    return folder / "domain.pddl", folder / "problem.pddl"


def test_a_result_lists_what_it_gives_up():
    result = planward.solve(*example("errands"))
    assert (result.cost, result.optimal) == (21, True)
    assert result.violations[0] == planward.Violation("served", ["lab"], "(at end (visited lab))", 1, 8)
    assert planward.validate(*example("errands"), result.plan).violations == result.violations
    assert "<svg" in result._repr_svg_()


def test_preferences_and_constraints_are_built_in_python():
    model = planward.Model()
    lamp = model.type("lamp")
    a, b, c = model.objects("a b c", lamp)
    on, cost = model.predicate("on", lamp), model.function("total-cost")
    switch = model.action("switch", x=lamp)
    switch.causes(on(switch.x), cost().increase(2))
    x = lamp.variable("x")
    model.goal = planward.forall(x, planward.preference("lit", on(x)))
    model.minimize(cost() + 3 * planward.is_violated("lit"))
    assert model.solve(optimal=True).cost == 6

    model.constraints += [planward.sometime_before(on(a), on(b)), planward.always(~on(c)), planward.within(2, on(a))]
    result = model.solve(optimal=True)
    assert (result.plan.lines, result.cost, result.diagnostics) == (["(switch b)", "(switch a)"], 7, [])
    model.constraints.append(planward.hold_during(0, 2, ~on(b)))
    assert model.solve().status == "unsolvable"
    model.constraints.clear()
    assert model.solve(optimal=True).cost == 6


def test_a_failure_is_explained():
    explanation = planward.explain(*mistake("lift-not-working"))
    assert explanation.status == "unsolvable" and explanation.complete
    assert explanation.unreachable[0]["chain"][-1] == {"step": "(ride r1 e1 hall1 hall2)", "needs": "(working e1)"}
    assert explanation.suggestions[0].add == ["(working e1)"]
    assert "which nothing makes true" in str(explanation)
    shortfall = planward.explain(*mistake("window-closes-early")).shortfalls[0]
    assert (shortfall.subject, shortfall.value, shortfall.insufficient) == ("(accepting ward)", 7, 9)
    assert planward.explain(*mistake("none-classical")).plan
    assert [lint.code for lint in planward.check(*mistake("move-forgets-delete"))] == ["missing-delete"]


def test_a_plan_is_explained_and_questioned():
    plan = planward.solve(*mistake("none-classical"), optimal=True).plan
    explanation = plan.explain()
    assert all(step.goal for step in explanation.steps) and "gives the goal" in str(explanation)
    assert explanation.why_before(1, 2) == ["step 1 gives (at r1 hall1) to step 2"]
    other = plan.contrast(force="(pick _ blood)", optimal=True)
    assert (other.given_cost, other.cost) == (15, 17) and "(pick r1 blood pharmacy)" in other.added
    assert plan.contrast(forbid=["ride"]).status == "unsolvable"
    with pytest.raises(planward.UsageError, match="did you mean `ride`"):
        plan.contrast(forbid="rid")
    with pytest.raises(planward.InputError, match="cannot be applied"):
        plan.problem.explain_plan(plan[1:])


def test_several_plans():
    result = planward.solve(*example("delivery"), plans=3, optimal=True)
    results = [result, *result.alternatives]
    assert len({tuple(sorted(each.plan.lines)) for each in results}) == 3
    assert [planward.validate(*example("delivery"), each.plan).cost for each in results] == [r.cost for r in results]
