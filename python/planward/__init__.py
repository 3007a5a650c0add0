"""A fast automated planner whose every answer is checked.

>>> result = planward.solve("domain.pddl", "problem.pddl")  # doctest: +SKIP
>>> print(result.plan)  # doctest: +SKIP
"""

from ._agent import Agent, Dispatch, Event, Report, Summary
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
from ._knowledge import Goal, KnowledgeBase, Updates
from ._language import Translation, plan_from_request
from ._many import solve_many, solve_portfolio
from ._mdp import MdpResult, evaluate_mdp, solve_mdp
from ._model import Model
from ._plan import Decomposition, Picture, Plan, Refinement, Step
from ._policy import Execution, Interval, Policy, Simulation, World
from ._problem import Problem, check, explain, format_pddl, solve, validate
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
from ._workbench import Activity, Flaw, Proposal, Rehearsal, Review, Workbench

__all__ = [
    "DURATION",
    "TOTAL_TIME",
    "Action",
    "Activity",
    "Agent",
    "Contrast",
    "Decomposition",
    "Diagnostic",
    "Dispatch",
    "Error",
    "Event",
    "Execution",
    "Explanation",
    "Flaw",
    "Formula",
    "Goal",
    "InputError",
    "Interval",
    "KnowledgeBase",
    "LimitError",
    "MdpResult",
    "Method",
    "Model",
    "Network",
    "Ordering",
    "Picture",
    "Plan",
    "PlanExplanation",
    "Policy",
    "Problem",
    "Progress",
    "Proposal",
    "Purpose",
    "Refinement",
    "Rehearsal",
    "Report",
    "Result",
    "Review",
    "Shortfall",
    "Simulation",
    "Simulator",
    "State",
    "Step",
    "Suggestion",
    "Summary",
    "Symbol",
    "Type",
    "UnsupportedError",
    "Updates",
    "UsageError",
    "Validation",
    "Violation",
    "Workbench",
    "World",
    "__version__",
    "all_of",
    "always",
    "always_within",
    "any_of",
    "at",
    "at_end",
    "at_most_once",
    "at_start",
    "check",
    "evaluate_mdp",
    "exists",
    "explain",
    "forall",
    "hold_after",
    "hold_during",
    "implies",
    "is_violated",
    "one_of",
    "over_all",
    "preference",
    "probabilistic",
    "solve",
    "solve_many",
    "solve_portfolio",
    "format_pddl",
    "plan_from_request",
    "Translation",
    "solve_mdp",
    "sometime",
    "sometime_after",
    "sometime_before",
    "unknown",
    "validate",
    "when",
    "within",
]
