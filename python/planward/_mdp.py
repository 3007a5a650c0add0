"""MDPs given as arrays. NumPy and SciPy are imported only when one is."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core
from ._errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray


class MdpResult(NamedTuple):
    """A solved MDP.

    Attributes:
        values: The best value of each state, within epsilon if the status is `solved`. Minus infinity where every
            policy loses without end.
        policy: The action for each state. With a horizon, one row for each step.
        status: `solved`, or `unknown` with a `reason` if a limit stopped the work.
        bounds: The mean of the best values over the start lies within these, and so does the policy's.
    """

    values: NDArray[Any]
    policy: NDArray[Any]
    status: str
    reason: str | None
    bounds: tuple[float, float]
    statistics: dict[str, Any]


def _from_table(table: Mapping[int, Any]) -> tuple[Any, Any]:
    """Gymnasium's `P`. A transition that ends the episode goes to one more state, which is worth nothing."""
    import numpy as np
    from scipy import sparse

    states, actions = len(table), max(map(len, table.values()), default=0)
    rewards, entries = np.zeros((states + 1, actions)), [(1.0, states * actions + a, states) for a in range(actions)]
    for state, action in np.ndindex(states, actions):
        try:
            for probability, after, reward, ends in table[state][action]:
                entries.append((probability, state * actions + action, states if ends else range(states).index(after)))
                rewards[state, action] += probability * reward
        except (LookupError, TypeError, ValueError) as error:
            expected = "expected a list of (probability, next state, reward, terminated)"
            raise InputError(f"state {state} and action {action}: {expected}") from error
    data, rows, columns = np.array(entries).reshape(-1, 3).T
    shape = rewards.size, states + 1
    return sparse.csr_matrix((data, (rows.astype(int), columns.astype(int))), shape=shape), rewards


def _from_toolbox(transitions: Any, rewards: Any) -> tuple[Any, Any]:
    """One matrix for each action, with rewards for each state, each state and action, or each transition."""
    import numpy as np
    from scipy import sparse

    matrices = [sparse.csr_matrix(matrix) for matrix in transitions]
    actions, states = len(matrices), matrices[0].shape[0]
    for action, matrix in enumerate(matrices):
        if matrix.shape != (states, states):
            raise InputError(f"the matrix of action {action} has shape {matrix.shape} in place of {(states, states)}")
    if np.ndim(rewards[0]) == 2:
        if [np.shape(part) for part in rewards] != [(states, states)] * actions:
            raise InputError(f"rewards for each transition must have shape {(actions, states, states)}")
        rewards = np.column_stack([np.ravel(p.multiply(r).sum(axis=1)) for p, r in zip(matrices, rewards, strict=True)])
    elif np.ndim(rewards) == 1:
        rewards = np.repeat(np.asarray(rewards)[:, None], actions, axis=1)
    if np.shape(rewards) != (states, actions):
        raise InputError(f"the rewards have shape {np.shape(rewards)} in place of {(states, actions)}")
    return sparse.vstack(matrices, format="csr")[
        np.arange(states * actions).reshape(actions, states).T.ravel()
    ], rewards


def _arrays(transitions: Any, rewards: Any, start: Any) -> tuple[tuple[Any, ...], int, bool]:
    """What the native part reads, the number of states in it, and whether the last of them was added."""
    import numpy as np
    from scipy import sparse

    is_table = isinstance(transitions, Mapping)
    if is_table != (rewards is None):
        raise InputError("a Gymnasium table holds its own rewards, and matrices need theirs")
    if is_table:
        transitions, rewards = _from_table(transitions)
    elif not sparse.issparse(transitions) and len(transitions) and np.ndim(transitions[0]) == 2:
        transitions, rewards = _from_toolbox(transitions, rewards)
    matrix, rewards = sparse.csr_matrix(transitions), np.ascontiguousarray(rewards, dtype=np.float64)
    if rewards.ndim != 2 or matrix.shape != (rewards.size, len(rewards)):
        expected = "expected (states * actions, states) and (states, actions)"
        raise InputError(f"the transitions have shape {matrix.shape} and the rewards {rewards.shape}: {expected}")
    if max(matrix.nnz, rewards.size) > 1 << 30:
        raise InputError("an MDP is limited to 2^30 rows and as many transitions")
    states, actions = rewards.shape
    if is_table:
        start = [*(np.full(states - 1, 1 / max(1, states - 1)) if start is None else start), 0.0]
    places = [np.ascontiguousarray(part, dtype=np.int32).view(np.uint32) for part in (matrix.indptr, matrix.indices)]
    data = np.ascontiguousarray(matrix.data, dtype=np.float64)
    return (*places, data, rewards.ravel(), [] if start is None else list(start), states, actions), states, is_table


def solve_mdp(
    transitions: Any, rewards: Any = None, discount: float = 1.0, *, start: Any = None, **options: Any
) -> MdpResult:
    """Finds the policy with the highest expected reward. Other Python threads run meanwhile, and Ctrl-C stops it.

    Args:
        transitions: A sparse or dense matrix whose row `state * actions + action` has the probabilities of the next
            states; or, as in pymdptoolbox, one matrix for each action; or Gymnasium's table `P`.
        rewards: Of shape (states, actions), with minus infinity for an action that a state does not have. With
            pymdptoolbox's layout also (states,) or (actions, states, states). A table needs none.
        discount: Between 0 and 1. With 1 and no horizon, a run ends where it can stay for ever at no reward.
        start: The probability of starting in each state, for `bounds`. By default all are equally likely.
        **options: `epsilon` (1e-6: the largest error of any value, and of the policy), `horizon`, `threads`,
            `time_limit`, `memory_limit`, and `method`: `value-iteration`, `policy-iteration` or
            `modified-policy-iteration`.

    Raises:
        InputError: For a wrong shape, or with the state and action of a wrong probability or reward.
        UsageError: For a wrong discount or option.
    """
    arrays, states, is_padded = _arrays(transitions, rewards, start)
    data, values, choices = _core.solve_mdp(arrays, {"discount": float(discount), **options})
    own, (lower, upper) = states - is_padded, data["bounds"]
    policy = choices[:own] if options.get("horizon") is None else choices.reshape(-1, states)[:, :own]
    bounds = float("-inf") if lower is None else lower, float("inf") if upper is None else upper
    return MdpResult(values[:own], policy.astype(int), data["status"], data.get("reason"), bounds, data["statistics"])


def evaluate_mdp(transitions: Any, rewards: Any, discount: float, policy: Any, **options: Any) -> NDArray[Any]:
    """The value of each state under `policy`. The arguments are those of `solve_mdp`, and its `policy`."""
    import numpy as np

    arrays, states, is_padded = _arrays(transitions, rewards, None)
    stages = np.atleast_2d(policy)
    if stages.shape[1:] != (states - is_padded,) or stages.dtype.kind not in "iu" or (stages < 0).any():
        raise InputError(f"the policy must have the number of an action for each of the {states - is_padded} states")
    choices = np.pad(stages, ((0, 0), (0, int(is_padded)))).tolist()
    values: NDArray[Any] = _core.evaluate_mdp(arrays, choices, {"discount": float(discount), **options})
    return values[: states - is_padded]
