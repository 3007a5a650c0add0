import pickle
import re
import runpy

import gymnasium
import numpy as np
import planward
import pytest
from gymnasium.utils.env_checker import check_env
from planward.gym import Environment
from scipy import sparse
from support import ROOT, example

TREATMENT, TIGER = ROOT / "examples/treatment/model.toml", ROOT / "examples/tiger/model.pomdp"


def random_mdp(states=40, actions=3):
    random = np.random.default_rng(1)
    weights = random.random((actions, states, states)) ** 20
    return weights / weights.sum(axis=2, keepdims=True), random.normal(size=(states, actions))


def exact_values(transitions, rewards, discount, policy):
    states = np.arange(len(policy))
    return np.linalg.solve(np.eye(len(policy)) - discount * transitions[policy, states], rewards[states, policy])


@pytest.mark.parametrize("method", [None, "value-iteration", "policy-iteration"])
def test_every_layout_gives_the_optimal_values(method):
    transitions, rewards = random_mdp()
    rows = transitions.transpose(1, 0, 2).reshape(-1, 40)
    per_transition = np.repeat(rewards.T[:, :, None], 40, axis=2)
    for model in [
        (sparse.csr_matrix(rows), rewards),
        (sparse.coo_array(rows), rewards.tolist()),
        (rows, rewards),
        (transitions, rewards),
        ([sparse.csr_matrix(matrix) for matrix in transitions], per_transition),
    ]:
        result = planward.solve_mdp(*model, 0.99, method=method)
        truth = exact_values(transitions, rewards, 0.99, result.policy)
        assert np.abs((rewards + 0.99 * (transitions @ truth).T).max(axis=1) - truth).max() < 1e-9
        assert np.abs(result.values - truth).max() <= 1e-6
        assert result.bounds[0] - 1e-9 <= truth.mean() <= result.bounds[1] + 1e-9


def test_a_policy_is_evaluated_with_and_without_a_horizon():
    (transitions, rewards), policy = random_mdp(), np.arange(40) % 3
    truth = exact_values(transitions, rewards, 0.9, policy)
    assert planward.evaluate_mdp(transitions, rewards, 0.9, policy) == pytest.approx(truth, abs=1e-8)
    staged = planward.solve_mdp(transitions, rewards, 1, horizon=2)
    assert staged.policy.shape == (2, 40)
    assert staged.values == pytest.approx((rewards + (transitions @ rewards.max(axis=1)).T).max(axis=1))
    assert planward.evaluate_mdp(transitions, rewards, 1, staged.policy, horizon=2) == pytest.approx(staged.values)


def test_threads_give_the_same_values():
    states = 50_000
    after = np.random.default_rng(0).integers(0, states, 4 * states)
    matrix = sparse.csr_matrix((np.full(4 * states, 0.5), after, np.arange(0, 4 * states + 1, 2)), (2 * states, states))
    rewards = np.random.default_rng(1).random((states, 2))
    one, two = (planward.solve_mdp(matrix, rewards, 0.9, threads=threads) for threads in (1, 2))
    assert np.array_equal(one.values, two.values)


def test_a_gymnasium_table_without_a_discount():
    result = planward.solve_mdp(gymnasium.make("FrozenLake-v1").unwrapped.P)
    assert result.status == "solved" and result.values.shape == (16,)
    assert result.values[0] == pytest.approx(14 / 17, abs=1e-6)


def test_wrong_arrays_are_named():
    transitions, rewards = random_mdp()
    with pytest.raises(planward.InputError, match=r"shape \(3, 40\)"):
        planward.solve_mdp(transitions, rewards.T, 0.9)
    with pytest.raises(planward.UsageError, match="discount"):
        planward.solve_mdp(transitions, rewards, 1.1)
    transitions[2, 7, 0] += 0.01
    with pytest.raises(planward.InputError, match="state `7` and action `2` add up to 1.0"):
        planward.solve_mdp(transitions, rewards, 0.9)
    rewards[1, 0] = np.nan
    with pytest.raises(planward.InputError, match="state `1` and action `0` is NaN"):
        planward.solve_mdp(transitions, rewards, 0.9)


def test_a_stopped_run_has_a_policy_and_true_bounds():
    transitions, rewards = random_mdp()
    stopped, best = (planward.solve_mdp(transitions, rewards, 0.99, time_limit=limit) for limit in (0, None))
    assert (stopped.status, stopped.reason) == ("unknown", "time-limit")
    own = exact_values(transitions, rewards, 0.99, stopped.policy).mean()
    assert stopped.bounds[0] <= own <= best.values.mean() + 1e-6 <= stopped.bounds[1]


def test_a_pomdp_policy_runs_with_a_belief_and_pickles():
    result = pickle.loads(pickle.dumps(planward.solve(TIGER.read_text(), format="pomdp")))
    run = result.policy.start()
    assert [run.next_action(), run.next_action("hear-left")] == ["listen", "listen"]
    assert run.belief == pytest.approx([0.85, 0.15])
    assert run.next_action("hear-left") == "open-right"
    assert planward.validate(TIGER, None, result.policy).value == pytest.approx(result.value)
    assert "<Vector" in result.policy.alpha_vectors(xml=True) and "polyline" in result.policy.convergence().svg


@pytest.mark.parametrize("is_online", [False, True])
def test_a_contingent_plan_is_executed_step_by_step(is_online):
    problem = planward.Problem(*example("lift"))
    run = problem.online() if is_online else problem.solve().policy.start()
    steps = [run.next_action()]
    while steps[-1] is not None:
        steps.append(run.next_action(["(works service)"] if steps[-1].startswith("(call service") else []))
    assert "(ride service bay upper-bay)" in steps and steps[-2] == "(unload ward)"


def test_a_model_with_chance_is_built_solved_saved_and_run(tmp_path):
    model = planward.Model("coin")
    heads = model.predicate("heads")
    model.action("toss").causes(planward.probabilistic((0.25, heads())))
    model.goal = heads()
    result = model.solve(objective="cost")
    assert (result.objective, result.value) == ("cost", pytest.approx(4))
    with pytest.raises(FileNotFoundError):
        result.policy.save(tmp_path / "absent" / "policy.json")
    result.policy.save(tmp_path / "policy.json")
    problem = model.problem()
    policy = problem.read_policy(tmp_path / "policy.json")
    assert [policy.start().next_action(problem.state(atoms)) for atoms in ([], [heads()])] == ["(toss)", None]
    runs = policy.simulate(2000)
    assert runs.total.low < 4 < runs.total.high and runs.goal.mean == 1
    assert "0.25 (heads)" in policy._repr_svg_()


@pytest.mark.parametrize("files", [[TREATMENT], [TIGER], example("delivery"), example("beds"), example("lift")])
@pytest.mark.filterwarnings("error")
def test_models_are_gymnasium_environments(files):
    environment = Environment(planward.Problem(*files))
    check_env(environment, skip_render_check=True)
    _, info = environment.reset(seed=0)
    assert list(info["action_mask"]) == list(environment.action_masks())
    assert environment.world.is_hidden == all(info["action_mask"])


def test_q_learning_approaches_the_planned_optimum(capsys):
    runpy.run_path(ROOT / "examples/treatment/q_learning.py")
    learnt, best = map(float, re.findall(r"([\d.]+) of ([\d.]+), by treat now\n$", capsys.readouterr().out)[0])
    assert learnt == pytest.approx(best, rel=0.03)


def test_planned_beds_beat_first_come(capsys):
    runpy.run_path(ROOT / "examples/beds/first_come.py")
    assert float(re.findall(r"gain: ([\d.]+)%", capsys.readouterr().out)[0]) > 5
