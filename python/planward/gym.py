"""Any problem without time or a hierarchy as a Gymnasium environment. It needs the extra `gym`."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ._problem import Problem
from ._simulator import State


class Environment(gymnasium.Env[Any, Any]):
    """An action is a place in `actions`.

    For an explicit model an observation is a place in `features`; a POMDP starts with one more than there are. For
    PDDL it is a vector with an entry for each of the `features`: one for a true atom, and a fluent's value. Where the
    state is hidden, the features are the atoms that sensors observe, and the mask allows all so as not to give it away.

    A step's reward is how much the metric improves, or minus one without a metric. An episode ends at the goal, or
    where no action can be taken.

    Args:
        max_steps: An episode is truncated after this many steps.
        invalid_reward: The reward for an action that cannot be taken, which changes nothing.
    """

    def __init__(self, problem: Problem, *, max_steps: int = 1000, invalid_reward: float = -1.0) -> None:
        self.world, self.max_steps, self.invalid_reward = problem.world(), max_steps, invalid_reward
        self._atoms, self._fluents = self.world.features
        self.actions, self.features = self.world.actions, self._atoms + self._fluents
        self.action_space = gymnasium.spaces.Discrete(len(self.actions))
        if self.world.is_explicit:
            self.observation_space = gymnasium.spaces.Discrete(len(self.features) + self.world.is_hidden)
        else:
            # A space cannot be empty, and a conformant task shows nothing.
            high = np.ones(max(1, len(self.features)), dtype=np.float32)
            high[len(self._atoms) : len(self.features)] = np.finfo(np.float32).max
            self.observation_space = gymnasium.spaces.Box(np.where(high > 1, -high, np.float32(0)), high)
        self._percept: State | int | list[str] = []
        self._mask, self._steps = np.ones(len(self.actions), dtype=np.int8), 0

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        percept = self._percept
        if not self.world.is_hidden:
            self._mask = np.array(self.world.mask(), dtype=np.int8)
        info = {"action_mask": self._mask.copy()}
        if self.world.is_explicit or isinstance(percept, int):
            return percept if isinstance(percept, int) else len(self.features), info
        atoms, values = (percept.atoms, percept.values) if isinstance(percept, State) else (frozenset(percept), {})
        entries = [float(atom in atoms) for atom in self._atoms] + [
            float(values.get(name, 0)) for name in self._fluents
        ]
        return np.array(entries or [0], dtype=np.float32), info

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions can be taken now, under the name that Stable-Baselines3 looks for."""
        return self._mask.astype(bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Starts an episode."""
        super().reset(seed=seed)
        self._percept, self._steps = self.world.reset(int(self.np_random.integers(1 << 63))), 0
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Takes an action."""
        unchanged = [] if self.world.is_hidden else self._percept, self.invalid_reward
        self._percept, reward = self.world.step(self.actions[action]) or unchanged
        self._steps += 1
        (observation, info), is_over = self._observe(), self.world.is_over
        reward += self.world.goal_reward if is_over else 0.0
        return observation, reward, is_over or not self._mask.any(), self._steps >= self.max_steps, info
