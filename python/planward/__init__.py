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
from ._model import Action, Model, Symbol, Type
from ._plan import Picture, Plan, Step
from ._problem import Problem, check, solve, validate
from ._result import Progress, Result, Validation
from ._simulator import Simulator, State

__all__ = [
    "DURATION",
    "TOTAL_TIME",
    "Action",
    "Diagnostic",
    "Error",
    "Formula",
    "InputError",
    "LimitError",
    "Model",
    "Picture",
    "Plan",
    "Problem",
    "Progress",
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
