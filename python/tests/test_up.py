"""The engines on the examples that come with unified-planning, judged by its own validator and simulator."""

import planward.up
import pytest
from unified_planning.engines import CompilationKind
from unified_planning.engines import PlanGenerationResultStatus as Status
from unified_planning.model.fluent import get_all_fluent_exp
from unified_planning.shortcuts import AnytimePlanner, Compiler, OneshotPlanner, PlanValidator, SequentialSimulator
from unified_planning.test.examples import get_example_problems

EXAMPLES = get_example_problems()


def supported(engine):
    names = [name for name, case in EXAMPLES.items() if engine.supports(case.problem.kind)]
    assert len(names) > 20
    return pytest.mark.parametrize("name", names)


def judge(problem, plan):
    plan = getattr(plan, "action_plan", plan)
    name = "up_time_triggered_validator" if problem.kind.has_continuous_time() else "sequential_plan_validator"
    return PlanValidator(name=name).validate(problem, plan)


@supported(planward.up.Validator)
def test_plans_are_found_and_judged(name):
    case, ours = EXAMPLES[name], PlanValidator(name="planward-validator")
    result = OneshotPlanner(name="planward").solve(case.problem, timeout=60)
    assert (result.plan is not None) == case.solvable
    if case.solvable:
        assert ours.validate(case.problem, result.plan)
        if not any("CONTINUOUS_EFFECTS" in feature for feature in case.problem.kind.features):
            assert judge(case.problem, result.plan)
    for plan in (plan for plan in case.valid_plans if ours.supports_plan(plan.kind)):
        # One plan that is listed as valid misses its goal.
        assert ours.validate(case.problem, plan) or not judge(case.problem, plan)
    assert not any(ours.validate(case.problem, plan) for plan in case.invalid_plans if ours.supports_plan(plan.kind))


@supported(planward.up.Simulator)
def test_the_simulator_agrees(name):
    problem = EXAMPLES[name].problem
    simulators = [SequentialSimulator(problem, name=name) for name in ("planward-simulator", "sequential_simulator")]
    for plan in EXAMPLES[name].valid_plans[:1]:
        states = [simulator.get_initial_state() for simulator in simulators]
        for step in plan.actions[:6]:
            assert (step.action, step.actual_parameters) in list(simulators[0].get_applicable_actions(states[0]))
            states = [simulator.apply(state, step) for simulator, state in zip(simulators, states, strict=True)]
        assert simulators[0].is_goal(states[0]) == simulators[1].is_goal(states[1])
        for value in (value for fluent in problem.fluents for value in get_all_fluent_exp(problem, fluent)):
            if problem.initial_value(value) is not None:
                assert states[0].get_value(value).constant_value() == states[1].get_value(value).constant_value()


def test_optimal_anytime_and_grounding():
    problem = EXAMPLES["locations_connected_cost_minimize"].problem
    best = OneshotPlanner(name="planward-opt").solve(problem)
    *better, last = AnytimePlanner(name="planward").get_solutions(problem)
    assert best.status == last.status == Status.SOLVED_OPTIMALLY and better[0].status == Status.INTERMEDIATE
    assert judge(problem, best.plan).metric_evaluations == judge(problem, last.plan).metric_evaluations
    ground = Compiler(name="planward-grounder").compile(problem, CompilationKind.GROUNDING)
    plan = OneshotPlanner(name="planward").solve(ground.problem).plan
    assert not any(action.parameters for action in ground.problem.actions)
    assert judge(problem, plan.replace_action_instances(ground.map_back_action_instance))
