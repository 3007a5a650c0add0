"""People and the planner edit one plan."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core
from ._errors import Diagnostic, diagnostics_of
from ._plan import Picture

if TYPE_CHECKING:
    from ._problem import Problem


class Activity(NamedTuple):
    """A step that keeps its `id` from one version of the plan to the next. In a sequence, times are places from 0."""

    id: int
    action: str
    start: float
    end: float
    pinned: bool


class Flaw(NamedTuple):
    """Why a plan is not valid, and the id of the activity that it shows at."""

    activity: int | None
    code: str
    message: str


class Review:
    """A plan, laid out and checked.

    Attributes:
        valid: There is no flaw, and all requests that are wanted are planned.
        cost: The value of the metric, or else the number of steps.
        activities: In the order of the plan file.
        flaws: The first of each activity, and those of the whole.
        planned: For each request, whether it holds at the end.
        data: All of it, as the HTTP API gives it.
    """

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.valid: bool = data["valid"]
        self.cost: float | None = data["cost"]
        self.activities = [
            Activity(own["id"], own["action"], own["start"], own["end"], own.get("pinned", False))
            for own in data["activities"]
        ]
        self.flaws = [Flaw(own["activity"], own["code"], own["message"]) for own in data["flaws"]]
        self.planned: dict[str, bool] = {own["condition"]: own["planned"] for own in data["requests"]}

    def __repr__(self) -> str:
        return f"Review(valid={self.valid}, cost={self.cost}, flaws={self.flaws!r})"


class Proposal(NamedTuple):
    """What the planner suggests.

    Attributes:
        status: `solved` if the draft is all that was asked for, and else `unsolvable` or `unknown`.
        draft: A plan without flaws for `Workbench.adopt`, if one was found.
        difference: The activities that it has `added`, `removed` and `moved`.
        given_up: The requests, pins and bans that it does without.
        optimal: It is proved that no plan is cheaper or, for a repair, needs fewer changes.
        diagnostics: The reasons.
    """

    status: str
    draft: dict[str, Any] | None
    difference: dict[str, list[dict[str, Any]]]
    given_up: list[str]
    optimal: bool
    diagnostics: list[Diagnostic]


class Rehearsal:
    """An agent executes a plan in a simulated world. Each method gives `data` as it is afterwards.

    Attributes:
        data: The `clock`, `activities` with their `state`, `events`, `goals`, `facts`, `numbers`, `summary`, and
            whether it is `over`.
    """

    def __init__(self, native: _core.Rehearsal) -> None:
        self._native = native
        self.data: dict[str, Any] = native.cue(None)

    def _cue(self, cue: str, **arguments: Any) -> dict[str, Any]:
        self.data = self._native.cue({"cue": cue, **arguments})
        return self.data

    def step(self, *, fail: bool = False) -> dict[str, Any]:
        """The next action ends, or fails."""
        return self._cue("fail" if fail else "step")

    def finish(self) -> dict[str, Any]:
        """All goes as planned, to the end or for 1000 steps."""
        return self._cue("finish")

    def tell(self, fact: object) -> dict[str, Any]:
        """`ATOM`, `(not ATOM)` or `(= FLUENT NUMBER)` holds."""
        return self._cue("tell", fact=str(fact))

    def request(self, condition: object, priority: int = 0) -> dict[str, Any]:
        """A new request comes in."""
        return self._cue("request", condition=str(condition), priority=priority)


def _id(activity: Activity | int) -> int:
    return activity if isinstance(activity, int) else activity.id


class Workbench:
    """A problem and a plan that is being worked on. Each edit gives the `Review` of the plan after it.

    Args:
        saved: What `save` has given, to go on from there.
    """

    def __init__(self, problem: Problem, saved: str | None = None) -> None:
        self.problem, self._native = problem, _core.Workbench(problem._native, saved)

    def __reduce__(self) -> tuple[type[Workbench], tuple[Problem, str]]:
        return Workbench, (self.problem, self.save())

    def _edit(self, edit: str, **arguments: Any) -> Review:
        self._native.edit({"edit": edit, **arguments})
        return self.review()

    def _propose(self, what: str, condition: str, options: dict[str, Any]) -> Proposal:
        data = self._native.propose(what, condition, options)
        found = [data[key] for key in ("status", "draft", "difference", "given_up", "optimal")]
        proposal = Proposal._make([*found, diagnostics_of(data["diagnostics"])])
        if proposal.draft is not None and what != "why-not":
            self._native.edit({"edit": "adopt", "draft": proposal.draft, "label": what})
        return proposal

    def review(self) -> Review:
        """Lays the plan out and checks it."""
        return Review(self._native.read("review", 0))

    def state_at(self, time: float) -> dict[str, Any]:
        """The `facts` and `numbers` that can change, as they are at a time or after so many steps."""
        state: dict[str, Any] = self._native.read("state", time)
        return state

    def freedom(self, activity: Activity | int) -> dict[str, Any]:
        """The ranges of starts that an activity can have `alone`, and the one that it reaches by `pushing` others."""
        ranges: dict[str, Any] = self._native.read("freedom", _id(activity))
        return ranges

    def links(self) -> list[dict[str, Any]]:
        """The causal links of a plan without flaws: `from` an activity `to` another or a request, a `condition`."""
        links: list[dict[str, Any]] = self._native.read("links", 0)
        return links

    def timeline(self) -> Picture:
        """The plan as a chart."""
        return Picture(self._native.read("picture", 0))

    def export(self) -> str:
        """The plan file. Its last comment gives the cost, or says why it is not valid for the problem."""
        return str(self._native.read("export", 0)["text"])

    def save(self) -> str:
        """The plan, its history and its snapshots, as text."""
        return str(self._native.read("save", 0))

    def solve(self, **options: Any) -> Proposal:
        """Plans afresh around the pins and bans, with the options of `Problem.solve`, and adopts the result."""
        return self._propose("solve", "", options)

    def repair(self, *, time_limit: float | None = None, memory_limit: int | None = None) -> Proposal:
        """Makes the plan valid with few changes, around the pins and bans, and adopts the result."""
        return self._propose("repair", "", {"time_limit": time_limit, "memory_limit": memory_limit})

    def why_not(self, condition: object, *, time_limit: float | None = None) -> Proposal:
        """Says why a request is not planned, and what would have to go for it. Nothing changes until `adopt`."""
        return self._propose("why-not", str(condition), {"time_limit": time_limit})

    def adopt(self, proposal: Proposal) -> Review:
        """Takes the plan of a proposal."""
        return self._edit("adopt", draft=proposal.draft, label="adopt")

    def rehearse(self) -> Rehearsal:
        """Lets an agent start on the plan, which must have no flaw."""
        return Rehearsal(self._native.rehearse())

    def move(self, activity: Activity | int, to: float, *, push: bool = False) -> Review:
        """Gives an activity another start. With `push`, the others of a schedule give way if that keeps it valid."""
        return self._edit("move", id=_id(activity), to=to, push=push)

    def resize(self, activity: Activity | int, duration: float) -> Review:
        """Gives an activity another duration."""
        return self._edit("resize", id=_id(activity), duration=duration)

    def insert(self, action: str, at: float, duration: float | None = None) -> Review:
        """Adds an activity. By default it is as short as it may be."""
        return self._edit("insert", action=action, at=at, duration=duration)

    def delete(self, activity: Activity | int) -> Review:
        """Takes an activity out."""
        return self._edit("delete", id=_id(activity))

    def pin(self, activity: Activity | int, pinned: bool = True) -> Review:
        """The planner must keep it: in a schedule at its time, and in a sequence in its order among the pinned."""
        return self._edit("pin", id=_id(activity), pinned=pinned)

    def forbid(self, pattern: str) -> Review:
        """No step may match a pattern such as `(ride _ main)`."""
        return self._edit("forbid", pattern=pattern)

    def allow(self, pattern: str) -> Review:
        """Takes `forbid` back."""
        return self._edit("allow", pattern=pattern)

    def request(self, condition: object, priority: int | None = None, *, wanted: bool | None = None) -> Review:
        """Adds a request, or changes its priority, or sets it aside."""
        return self._edit("request", condition=str(condition), priority=priority, wanted=wanted)

    def withdraw(self, condition: object) -> Review:
        """Takes out a request that was added."""
        return self._edit("withdraw", condition=str(condition))

    def load(self, plan: object) -> Review:
        """Takes a `Plan`, or the text of a plan file."""
        return self._edit("import", plan=str(plan))

    def undo(self) -> Review:
        """Takes the last edit back."""
        return self._edit("undo")

    def redo(self) -> Review:
        """Takes `undo` back."""
        return self._edit("redo")

    def snapshot(self, name: str) -> Review:
        """Keeps the plan under a new name."""
        return self._edit("snapshot", name=name)

    def restore(self, name: str) -> Review:
        """Goes back to a snapshot."""
        return self._edit("restore", name=name)

    def discard(self, name: str) -> Review:
        """Drops a snapshot."""
        return self._edit("discard", name=name)
