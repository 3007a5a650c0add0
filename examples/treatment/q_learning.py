"""Q-learning, which knows nothing of the model, approaches the value that the planner proves best."""

from pathlib import Path

import numpy as np
import planward
from planward.gym import Environment

DISCOUNT, EXPLORATION = 0.95, 0.2

problem = planward.Problem(Path(__file__).with_name("model.toml"))
best = problem.solve()
environment, random = Environment(problem), np.random.default_rng(0)
quality, visits = np.zeros((2, len(environment.features), len(environment.actions)))
start, _ = environment.reset(seed=0)

for episode in range(1, 10_001):
    (state, info), is_over = environment.reset(), False
    while not is_over:
        allowed = np.flatnonzero(info["action_mask"])
        action = random.choice(allowed) if random.random() < EXPLORATION else allowed[quality[state, allowed].argmax()]
        after, reward, is_over, _, info = environment.step(action)
        ahead = 0 if is_over else quality[after, info["action_mask"] == 1].max()
        visits[state, action] += 1
        quality[state, action] += (reward + DISCOUNT * ahead - quality[state, action]) / visits[state, action] ** 0.8
        state = after
    if episode in (10, 100, 1000, 10_000):
        choice = environment.actions[quality[start].argmax()]
        print(f"{episode:6} episodes: {quality[start].max():.3f} of {best.value:.3f}, by {choice}")
