"""Preferences, and constraints on the whole course of a plan (PDDL3)."""

from __future__ import annotations

from typing import Any

from ._formula import Formula, apply, checked


def preference(name: str, wish: Formula) -> Formula:
    """Makes a goal, a precondition or a constraint soft. The metric gives it a price through `is_violated`."""
    return apply(f"preference {checked(name)}", wish)


def is_violated(name: str) -> Formula:
    """In the metric: how often the preferences of this name fail."""
    return apply(f"is-violated {checked(name)}")


def always(condition: Formula) -> Formula:
    """The condition holds in every state."""
    return apply("always", condition)


def sometime(condition: Formula) -> Formula:
    """The condition holds in some state."""
    return apply("sometime", condition)


def at_most_once(condition: Formula) -> Formula:
    """The states in which the condition holds are one unbroken stretch, or none."""
    return apply("at-most-once", condition)


def sometime_after(condition: Formula, later: Formula) -> Formula:
    """Where the condition holds, `later` holds then or afterwards."""
    return apply("sometime-after", condition, later)


def sometime_before(condition: Formula, earlier: Formula) -> Formula:
    """Where the condition holds, `earlier` has held in an earlier state."""
    return apply("sometime-before", condition, earlier)


def within(time: Any, condition: Formula) -> Formula:
    """The condition holds in some state that begins by this time."""
    return apply("within", time, condition)


def always_within(delay: Any, condition: Formula, later: Formula) -> Formula:
    """Where the condition holds, `later` holds then or at most `delay` afterwards."""
    return apply("always-within", delay, condition, later)


def hold_during(start: Any, end: Any, condition: Formula) -> Formula:
    """The condition holds from `start` until just before `end`."""
    return apply("hold-during", start, end, condition)


def hold_after(time: Any, condition: Formula) -> Formula:
    """The condition holds from this time on."""
    return apply("hold-after", time, condition)
