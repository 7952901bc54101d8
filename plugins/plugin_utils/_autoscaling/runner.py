"""Runs the autoscaling modules on the host that calls the API, and keeps count of what they did."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ansible.utils.display import Display

from ...module_utils._errors import FleetError
from ...module_utils._kubernetes import connection
from .._action import FleetAction, in_check_mode
from .._duration import clock
from .._waiting import slices

Result = dict[str, Any]


@dataclass
class Runner:
    # Takes a module's name, its options and whether to run it in check mode.
    execute: Callable[[str, Result, bool], Result]
    check_mode: bool
    timeout: int
    changes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    diff: list[dict[str, str]] = field(default_factory=list)

    @classmethod
    def of(cls, action: FleetAction, options: Mapping[str, Any], timeout: int) -> Runner:
        names = [each for name, spec in connection.ARGUMENT_SPEC.items() for each in (name, *spec.get("aliases", ()))]
        access = {name: options[name] for name in names if name in options}

        def execute(module: str, given: Result, check: bool) -> Result:
            with in_check_mode(action, check):
                return action.require(module, {**access, **given})

        return cls(execute, action.is_planning, timeout)

    def run(self, module: str, options: Mapping[str, Any], trial: bool = False) -> Result:
        return self.execute(module, dict(options), trial or self.check_mode)

    def note(self, *notes: str) -> None:
        self.notes += [note for note in notes if note not in self.notes]

    def wait(
        self, look: Callable[[int], Result], waiting_for: Callable[[Result], str], seconds: int | None = None
    ) -> Result:
        """The last look, once nothing is waited for or the time is up."""
        for found, left in slices(look, self.timeout if seconds is None else seconds):
            if not (left and (what := waiting_for(found))):
                break
            Display().display(f"Waiting up to {clock(left)} more for {what}")
        return found

    @contextmanager
    def accounting(self) -> Iterator[None]:
        """For a module of its own: shows the notes, and lets a failure say what had changed by then."""
        try:
            yield
        except FleetError as error:
            error.result.update(changed=bool(self.changes), changes=self.changes)
            raise
        finally:
            for note in self.notes:
                Display().warning(note)

    def result(self) -> Result:
        return {"changed": bool(self.changes), "changes": self.changes, "notes": self.notes, "diff": self.diff}
