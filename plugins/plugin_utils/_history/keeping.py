"""Writes what a run has seen into the history."""

from __future__ import annotations

from .._engine.run import Run
from ..platform import Scheduler


def prepare(run: Run) -> None:
    """Check the operator's settings."""


def has_news(run: Run) -> bool:
    return False


def write(run: Run, scheduler: Scheduler) -> None:
    """A failure only leaves a note."""
