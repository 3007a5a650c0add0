"""What the engines support, in unified-planning's terms."""

from typing import Any

from unified_planning.engines import Engine
from unified_planning.model import ProblemKind
from unified_planning.model.problem_kind_versioning import LATEST_PROBLEM_KIND_VERSION

SEQUENTIAL = """
    ACTION_BASED SIMPLE_NUMERIC_PLANNING GENERAL_NUMERIC_PLANNING FLAT_TYPING HIERARCHICAL_TYPING BOUNDED_TYPES
    NEGATIVE_CONDITIONS DISJUNCTIVE_CONDITIONS EQUALITIES EXISTENTIAL_CONDITIONS UNIVERSAL_CONDITIONS
    CONDITIONAL_EFFECTS INCREASE_EFFECTS DECREASE_EFFECTS FORALL_EFFECTS
    STATIC_FLUENTS_IN_BOOLEAN_ASSIGNMENTS STATIC_FLUENTS_IN_NUMERIC_ASSIGNMENTS STATIC_FLUENTS_IN_OBJECT_ASSIGNMENTS
    FLUENTS_IN_BOOLEAN_ASSIGNMENTS FLUENTS_IN_NUMERIC_ASSIGNMENTS FLUENTS_IN_OBJECT_ASSIGNMENTS
    BOOL_FLUENT_PARAMETERS BOUNDED_INT_FLUENT_PARAMETERS BOOL_ACTION_PARAMETERS BOUNDED_INT_ACTION_PARAMETERS
    INT_FLUENTS REAL_FLUENTS OBJECT_FLUENTS UNDEFINED_INITIAL_NUMERIC STATE_INVARIANTS
    ACTIONS_COST FINAL_VALUE PLAN_LENGTH STATIC_FLUENTS_IN_ACTIONS_COST FLUENTS_IN_ACTIONS_COST
    INT_NUMBERS_IN_ACTIONS_COST REAL_NUMBERS_IN_ACTIONS_COST
"""

TEMPORAL = """
    CONTINUOUS_TIME TIMED_EFFECTS DURATION_INEQUALITIES SELF_OVERLAPPING MAKESPAN
    STATIC_FLUENTS_IN_DURATIONS FLUENTS_IN_DURATIONS INT_TYPE_DURATIONS REAL_TYPE_DURATIONS
    INCREASE_CONTINUOUS_EFFECTS DECREASE_CONTINUOUS_EFFECTS
"""

HIERARCHICAL = """
    HIERARCHICAL METHOD_PRECONDITIONS TASK_NETWORK_CONSTRAINTS INITIAL_TASK_NETWORK_VARIABLES
    TASK_ORDER_TOTAL TASK_ORDER_PARTIAL
"""


def can_optimise(problem_kind: Any) -> bool:
    """With a hierarchy, only a sum of fixed costs can be optimised."""
    features = problem_kind.features
    return not ("HIERARCHICAL" in features and features & {"FINAL_VALUE", "FLUENTS_IN_ACTIONS_COST"})


class Base(Engine):
    """An engine that is described by its `NAME` and its `FEATURES`."""

    NAME = ""
    FEATURES = SEQUENTIAL + TEMPORAL + HIERARCHICAL

    @property
    def name(self) -> str:
        return self.NAME

    @classmethod
    def supported_kind(cls) -> Any:
        return ProblemKind(cls.FEATURES.split(), version=LATEST_PROBLEM_KIND_VERSION)

    @classmethod
    def supports(cls, problem_kind: Any) -> bool:
        # Invariants are checked at each step, so they would miss what happens between steps.
        features = problem_kind.features
        flows = features & {"INCREASE_CONTINUOUS_EFFECTS", "DECREASE_CONTINUOUS_EFFECTS"}
        is_unseen = "STATE_INVARIANTS" in features and "TIMED_EFFECTS" in features
        is_unseen |= bool(flows and features & {"STATE_INVARIANTS", "BOUNDED_TYPES"})
        is_mixed = "HIERARCHICAL" in features and bool(features & set(TEMPORAL.split()))
        return bool(problem_kind <= cls.supported_kind()) and not is_unseen and not is_mixed
