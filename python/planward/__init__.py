"""A fast automated planner whose every answer is checked.

>>> result = planward.solve("domain.pddl", "problem.pddl")  # doctest: +SKIP
>>> print(result.plan)  # doctest: +SKIP
"""

from ._core import version as __version__
from ._errors import Diagnostic, Error, InputError, LimitError, UnsupportedError, UsageError
from ._explanation import Contrast, Explanation, Ordering, PlanExplanation, Purpose, Shortfall, Suggestion
from ._formula import (
    DURATION,
    TOTAL_TIME,
    Formula,
    all_of,
    any_of,
    at,
    at_end,
    at_start,
    exists,
    forall,
    implies,
    one_of,
    over_all,
    probabilistic,
    unknown,
    when,
)
from ._mdp import MdpResult, evaluate_mdp, solve_mdp
from ._model import Model
from ._plan import Decomposition, Picture, Plan, Refinement, Step
from ._policy import Execution, Interval, Policy, Simulation, World
from ._problem import Problem, check, explain, solve, validate
from ._result import Progress, Result, Validation, Violation
from ._schema import Action, Method, Network, Symbol, Type
from ._simulator import Simulator, State
from ._trajectory import (
    always,
    always_within,
    at_most_once,
    hold_after,
    hold_during,
    is_violated,
    preference,
    sometime,
    sometime_after,
    sometime_before,
    within,
)

__all__ = [
    "always",
    "always_within",
    "at_most_once",
    "hold_after",
    "hold_during",
    "is_violated",
    "preference",
    "sometime",
    "sometime_after",
    "sometime_before",
    "within",
    "Contrast",
    "Explanation",
    "Ordering",
    "PlanExplanation",
    "Purpose",
    "Shortfall",
    "Suggestion",
    "Violation",
    "explain",
    "DURATION",
    "TOTAL_TIME",
    "Action",
    "Decomposition",
    "Diagnostic",
    "Error",
    "Execution",
    "Formula",
    "InputError",
    "Interval",
    "LimitError",
    "MdpResult",
    "Method",
    "Model",
    "Network",
    "Picture",
    "Plan",
    "Policy",
    "Problem",
    "Progress",
    "Refinement",
    "Result",
    "Simulation",
    "Simulator",
    "State",
    "Step",
    "Symbol",
    "Type",
    "UnsupportedError",
    "UsageError",
    "Validation",
    "World",
    "__version__",
    "all_of",
    "any_of",
    "at",
    "at_end",
    "at_start",
    "check",
    "evaluate_mdp",
    "exists",
    "forall",
    "implies",
    "one_of",
    "over_all",
    "probabilistic",
    "solve",
    "solve_mdp",
    "unknown",
    "validate",
    "when",
]
