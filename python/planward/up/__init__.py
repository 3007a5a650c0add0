"""planward as engines of unified-planning. Importing this module registers them.

| name | modes |
|---|---|
| `planward` | one-shot planning, anytime planning |
| `planward-opt` | optimal planning |
| `planward-validator` | plan validation |
| `planward-grounder` | grounding |
| `planward-simulator` | sequential simulation |
"""

from typing import Any

from unified_planning.environment import get_environment

from ._planner import OptimalPlanner, Planner
from ._tools import Grounder, Simulator, Validator

__all__ = ["Grounder", "OptimalPlanner", "Planner", "Simulator", "Validator", "register"]


def register(environment: Any = None) -> None:
    """Adds the engines to an environment, by default the global one."""
    factory = get_environment(environment).factory
    for engine in (Planner, OptimalPlanner, Validator, Grounder, Simulator):
        if engine.NAME not in factory.engines:
            factory.add_engine(engine.NAME, __name__, engine.__name__)


register()
