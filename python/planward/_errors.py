"""Diagnostics, and the exceptions that carry them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple


class Diagnostic(NamedTuple):
    """A message about the input. As a string it shows the lines that it is about."""

    severity: str
    code: str
    message: str
    text: str
    help: str | None = None
    file: str | None = None
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return self.text


class Error(Exception):
    """Something could not be done. `diagnostics` has every error and warning."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)


class InputError(Error, ValueError):
    """A model, a plan or a step has a mistake."""


class UsageError(Error, ValueError):
    """An option is unknown, or cannot go with the others."""


class UnsupportedError(Error):
    """The input is fine, but uses a feature that the method or this version cannot handle."""


class LimitError(Error):
    """A limit on time or memory stopped work that has no partial result. `reason` names it."""

    reason = ""


def diagnostics_of(items: Sequence[dict[str, Any]]) -> list[Diagnostic]:
    return [Diagnostic(**item) for item in items]


def from_core(kind: str, items: list[dict[str, Any]]) -> Error:
    """The exception for a failure of the native part."""
    diagnostics = diagnostics_of(items)
    message = "\n".join(item.text for item in diagnostics if item.severity == "error") or kind
    if kind in ("time-limit", "memory-limit"):
        stop = LimitError(f"stopped at the {kind.replace('-', ' ')}")
        stop.reason = kind
        return stop
    classes = {"input-error": InputError, "usage": UsageError, "unsupported": UnsupportedError}
    return classes.get(kind, Error)(message, diagnostics)
