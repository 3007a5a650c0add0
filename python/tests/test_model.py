import pickle
from fractions import Fraction

import planward
import pytest
from planward import at, at_end, at_start, exists, forall, over_all, when


def lamps():
    model = planward.Model("lamps")
    lamp = model.type("lamp")
    first, second = model.objects("first second", lamp)
    on, power, lit = model.predicate("on", lamp), model.function("power"), model.predicate("lit")
    other = lamp.variable("other")
    model.derive(lit, exists(other, on(other)))
    switch = model.action("switch", it=lamp)
    switch.requires(~on(switch.it), power() + 0.1 <= 0.3).causes(on(switch.it), power().increase(0.1))
    model.action("reset").requires(lit()).causes(forall(other, when(other != first, ~on(other))))
    model.init, model.goal = [power() == 0.1], on(first) & on(second)
    return model, lamp, on, power


def test_a_model_prints_as_pddl_without_warnings():
    model, _, _, power = lamps()
    assert planward.check(*model.to_pddl()) == []
    assert planward.solve(str(model), optimal=True).cost == pickle.loads(pickle.dumps(model)).solve().cost == 2
    simulator = model.problem().simulator()
    after = simulator.apply(simulator.initial_state, "(switch first)")
    assert after[power()] == Fraction(1, 5) and simulator.estimate(after, "hmax") == 1


def test_a_new_goal_or_object_reuses_the_domain():
    model, lamp, on, power = lamps()
    model.solve()
    third = model.object("third", lamp)
    model.goal &= on(third)
    assert model.solve().status == "unsolvable"
    model.init = [power() == 0]
    assert model.solve(optimal=True).cost == 3
    assert model.problem()._native.sources()[-1][0] == "revised problem"


def test_durative_actions_wait_for_their_window():
    model = planward.Model()
    sun, level, full = model.predicate("sun"), model.function("level"), model.predicate("full")
    charge = model.durative_action("charge").lasts(4)
    charge.requires(at_start(~full()), over_all(sun())).causes(level().changes_at(2), at_end(full()))
    model.init, model.goal = [level() == 0, at(10, sun())], level() >= 8
    model.minimize(planward.TOTAL_TIME)
    assert planward.check(*model.to_pddl()) == []
    assert model.solve().makespan == pytest.approx(14, abs=0.01)


def test_mistakes_are_caught():
    model, lamp, on, _ = lamps()
    with pytest.raises(planward.InputError, match="cannot be a name"):
        model.object("a) (b", lamp)
    with pytest.raises(TypeError, match="no truth value"):
        model.goal = on("first") and on("second")
    model.goal = on("first", "second")
    with pytest.raises(planward.InputError, match="takes 1 argument"):
        model.solve()
