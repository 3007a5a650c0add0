"""unified-planning's tasks and methods as HDDL, and decompositions both ways.

Its plans give every parameter of a method, and HDDL's only those that a task shows. So a method with any others gets a
first subtask that shows them and does nothing.
"""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter
from itertools import count
from typing import TYPE_CHECKING, Any

from unified_planning.model.htn import Task
from unified_planning.plans import ActionInstance, HierarchicalPlan, SequentialPlan, hierarchical_plan

from .._errors import InputError, UnsupportedError
from .._plan import Decomposition, Refinement
from ._expressions import Pins, form

if TYPE_CHECKING:
    from ._convert import Conversion


def _ordered(network: Any) -> list[Any]:
    """The subtasks in an order that the orderings allow. A decomposition lists them in the same order."""
    if (orderings := network.partial_order()) is None:
        raise UnsupportedError("planward cannot handle temporal constraints between subtasks")
    subtasks = {subtask.identifier: subtask for subtask in network.subtasks}
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(subtasks, ()))
    for earlier, later in orderings:
        sorter.add(later, earlier)
    try:
        return [subtasks[identifier] for identifier in sorter.static_order()]
    except CycleError:
        raise UnsupportedError("planward cannot handle orderings that form a cycle") from None


def _hidden(method: Any) -> list[Any]:
    """The parameters that neither the task nor a subtask shows."""
    arguments = [argument for subtask in method.subtasks for argument in subtask.parameters]
    shown = {*method.achieved_task.parameters, *(node.parameter() for node in arguments if node.is_parameter_exp())}
    return [parameter for parameter in method.parameters if parameter not in shown]


class Hierarchy:
    """The hierarchical part of a conversion."""

    def __init__(self, conversion: Conversion) -> None:
        self.conversion, self.writer, original = conversion, conversion.writer, conversion.original
        self.tasks = {task.name: f"t{place}" for place, task in enumerate(original.tasks)}
        self.names = {method.name: f"m{place}" for place, method in enumerate(original.methods)}
        self.methods = {self.names[method.name]: method for method in original.methods}
        self.subtasks = {name: _ordered(method) for name, method in self.methods.items()}
        self.hidden = {name: _hidden(method) for name, method in self.methods.items()}
        self.roots = _ordered(original.task_network)

    def _call(self, task: Any, arguments: Any) -> str:
        pins: Pins = []
        nodes = self.conversion.expressions.auto_promote(arguments)
        terms = [self.writer.term(node, node.type, pins) for node in nodes]
        if pins:
            raise UnsupportedError(f"planward cannot handle an expression as an argument of the subtask {task.name}")
        return form((self.tasks if isinstance(task, Task) else self.conversion.names)[task.name], *terms)

    def _network(self, network: Any, subtasks: list[Any], first: str = "") -> str:
        labels = {subtask.identifier: f"s{place}" for place, subtask in enumerate(subtasks)}
        calls = [form(labels[each.identifier], self._call(each.task, each.parameters)) for each in subtasks]
        orderings = [form("<", labels[earlier], labels[later]) for earlier, later in network.partial_order()]
        if first:
            calls.insert(0, form("first", first))
            orderings += [form("<", "first", label) for label in labels.values()]
        constraints = form("and", *map(self.writer.condition, network.non_temporal_constraints()))
        return f":subtasks {form('and', *calls)} :ordering {form('and', *orderings)} :constraints {constraints}"

    def texts(self) -> tuple[str, str]:
        """The sections for the domain, and the one for the problem."""
        writer, original = self.writer, self.conversion.original
        parts = [f"(:task {self.tasks[t.name]} :parameters ({writer.declare(t.parameters)}))" for t in original.tasks]
        for name, method in self.methods.items():
            show = ""
            if hidden := self.hidden[name]:
                show = form(f"show-{name}", *(f"?{writer.name(parameter)}" for parameter in hidden))
                parts.append(f"(:task show-{name} :parameters ({writer.declare(hidden)}))")
                parts.append(f"(:method shown-{name} :parameters ({writer.declare(hidden)}) :task {show})")
            task = self._call(method.achieved_task.task, method.achieved_task.parameters)
            needs = form("and", *map(writer.condition, method.preconditions))
            head = f"{name} :parameters ({writer.declare(method.parameters)}) :task {task} :precondition {needs}"
            parts.append(f"(:method {head} {self._network(method, self.subtasks[name], show)})")
        root = original.task_network
        return "\n".join(
            parts
        ), f"(:htn :parameters ({writer.declare(root.variables)}) {self._network(root, self.roots)})"

    def plan(self, steps: list[Any], tree: Decomposition) -> Any:
        nodes, top = list(tree), hierarchical_plan.Decomposition()
        waiting = [(top, subtask, number) for subtask, number in zip(self.roots, tree.roots, strict=True)]
        for parent, subtask, number in waiting:
            node = nodes[number]
            if not isinstance(node, Refinement):
                parent.subtasks[subtask.identifier] = steps[number]
                continue
            method, subtasks, hidden = self.methods[node.method], self.subtasks[node.method], self.hidden[node.method]
            shown = [nodes[child] for child in node.subtasks]
            given = [node.task.arguments, *((s.task if isinstance(s, Refinement) else s).arguments for s in shown)]
            places = [method.achieved_task.parameters, *([hidden] if hidden else [])]
            places += [[a.parameter() if a.is_parameter_exp() else None for a in each.parameters] for each in subtasks]
            words = {p: word for row in zip(places, given, strict=True) for p, word in zip(*row, strict=True)}
            values = tuple(self.conversion.value(words[parameter], parameter.type) for parameter in method.parameters)
            below = hierarchical_plan.Decomposition()
            parent.subtasks[subtask.identifier] = hierarchical_plan.MethodInstance(method, values, below)
            waiting += [(below, *pair) for pair in zip(subtasks, node.subtasks[bool(hidden) :], strict=True)]
        return HierarchicalPlan(SequentialPlan(steps, self.conversion.original.environment), top)

    def lines(self, plan: Any, steps: list[tuple[str, Any]]) -> list[str]:
        """The plan file in the competition's format.

        Raises:
            InputError: If the plan has no decomposition, or one that cannot be written.
        """
        if not isinstance(plan, HierarchicalPlan):
            raise InputError("a hierarchical problem needs a plan with its decomposition")
        places, fresh = {id(step): place for place, (_, step) in enumerate(steps)}, count(len(steps))
        waiting: list[tuple[int, Any]] = []

        def numbers(subtasks: list[Any], done: Any, given: dict[Any, Any]) -> str:
            if set(done.subtasks) != {subtask.identifier for subtask in subtasks}:
                raise InputError(f"expected the subtasks {subtasks}, found {list(done.subtasks)}")
            found = []
            for subtask in subtasks:
                child = done.subtasks[subtask.identifier]
                if isinstance(child, ActionInstance):
                    if id(child) not in places:
                        raise InputError(f"{child} is in the decomposition, but is not a step of the plan")
                    task, arguments = child.action, child.actual_parameters
                    found.append(places[id(child)])
                else:
                    own, head = _binding(child), child.method.achieved_task
                    task, arguments = head.task, [own[parameter] for parameter in head.parameters]
                    found.append(next(fresh))
                    waiting.append((found[-1], child))
                # The file has neither the subtasks' names nor the method's parameters, so these are compared here.
                pairs = zip(subtask.parameters, arguments, strict=True)
                if task != subtask.task or any(
                    (given.setdefault(a.parameter(), b) if a.is_parameter_exp() else a) != b for a, b in pairs
                ):
                    raise InputError(f"the subtask {subtask} cannot be {task.name}{tuple(arguments)}")
            return " ".join(map(str, found))

        lines = ["==>", *(f"{place} {line}" for place, (line, _) in enumerate(steps))]
        lines.append(f"root {numbers(self.roots, plan.decomposition, {})}")
        for number, node in waiting:
            if node.method.name not in self.names:
                raise InputError(f"the problem has no method {node.method.name}")
            name, given, head, show = self.names[node.method.name], _binding(node), node.method.achieved_task, ""
            if hidden := self.hidden[name]:
                show = str(next(fresh))
                terms = (self.writer.term(given[parameter], parameter.type, []) for parameter in hidden)
                lines.append(f"{show} {form(f'show-{name}', *terms)} -> shown-{name}")
            task = self._call(head.task, [given[parameter] for parameter in head.parameters])
            lines.append(f"{number} {task} -> {name} {show} {numbers(self.subtasks[name], node.decomposition, given)}")
        return [*lines, "<=="]


def _binding(instance: Any) -> dict[Any, Any]:
    if len(instance.parameters) != len(instance.method.parameters):
        raise InputError(f"the method {instance.method.name} takes {len(instance.method.parameters)} parameters")
    return dict(zip(instance.method.parameters, instance.parameters, strict=True))
