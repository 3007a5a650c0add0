"""A fast automated planner whose every answer is checked.

>>> result = planward.solve("domain.pddl", "problem.pddl")  # doctest: +SKIP
>>> print(result.plan)  # doctest: +SKIP
"""

from ._core import version as __version__
from ._errors import Diagnostic, Error, InputError, LimitError, UnsupportedError, UsageError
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
    over_all,
    when,
)
from ._model import Model
from ._plan import Decomposition, Picture, Plan, Refinement, Step
from ._problem import Problem, check, solve, validate
from ._result import Progress, Result, Validation
from ._schema import Action, Method, Network, Symbol, Type
from ._simulator import Simulator, State

__all__ = [
    "DURATION",
    "TOTAL_TIME",
    "Action",
    "Decomposition",
    "Diagnostic",
    "Error",
    "Formula",
    "InputError",
    "LimitError",
    "Method",
    "Model",
    "Network",
    "Picture",
    "Plan",
    "Problem",
    "Progress",
    "Refinement",
    "Result",
    "Simulator",
    "State",
    "Step",
    "Symbol",
    "Type",
    "UnsupportedError",
    "UsageError",
    "Validation",
    "__version__",
    "all_of",
    "any_of",
    "at",
    "at_end",
    "at_start",
    "check",
    "exists",
    "forall",
    "implies",
    "over_all",
    "solve",
    "validate",
    "when",
]
