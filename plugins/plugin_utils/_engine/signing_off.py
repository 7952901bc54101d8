"""A run's last step: what it leaves on the cluster for later runs. It is taken after an error too, and fails no run."""

from __future__ import annotations

from ...module_utils._errors import FleetError
from .._history import keeping
from .._voice import notifications
from ..platform import Outcome, Platform
from .run import Run


def is_due(run: Run) -> bool:
    if run.check_mode or run.has_signed_off:
        return False
    return notifications.signs_off(run) or (bool(run.supplied) and (run.flow.signs_off(run) or keeping.has_news(run)))


def perform(run: Run, platform: Platform) -> Outcome:
    """The messages follow it, as they need the task's variables."""
    if not run.supplied:
        return Outcome()
    if run.flow.signs_off(run):
        try:
            run.flow.sign_off(run, platform.scheduler)
        except FleetError as error:
            run.note(f"Later runs will not know how this one went. {error.cause}")
    if keeping.has_news(run):
        keeping.write(run, platform.scheduler)
    return Outcome()
