"""Has waiting jobs wait on, from just before a group grows until its new nodes are closed."""

from __future__ import annotations

import time
from collections.abc import Collection

from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .schedulers import Scheduler

_RENEWAL_SECONDS = 15
# Nodes that become free meanwhile stay idle, so it is not kept up for a machine that AWS is slow to find or to list.
_FINDING_SECONDS, _LONGEST_SECONDS = 120, 1200


class Pause:
    def __init__(self, scheduler: Scheduler, group: str, partitions: Collection[str]) -> None:
        self._scheduler, self._group, self._partitions = scheduler, group, sorted(partitions)
        self._since: dict[bool, float] = {}
        self._renewed = 0.0
        self._paused: set[str] = set()
        self.notes: list[str] = []

    def keep(self, is_found: bool) -> None:
        """`is_found` says that a machine is on its way, and not only asked for."""
        now = time.time()
        if now > self._since.setdefault(is_found, now) + (_LONGEST_SECONDS if is_found else _FINDING_SECONDS):
            self.end()
        elif now >= self._renewed + _RENEWAL_SECONDS:
            self._renewed = now
            self._paused.update(self._ask(self._partitions))

    def end(self) -> None:
        if self._renewed:
            self._renewed = 0
            self._ask([])
        if self._paused:
            self.notes.append(f"No job started in {some(sorted(self._paused))} while the new nodes could be open.")
            self._paused.clear()

    def _ask(self, partitions: list[str]) -> list[str]:
        try:
            return self._scheduler.pause(self._group, partitions)
        except FleetError as error:  # HyperPod reloads Slurm as nodes come.
            self._renewed = 1 if partitions else 0
            self.notes.append(f"The reservation that keeps jobs off new nodes could not be changed. {error.cause}")
            return []
