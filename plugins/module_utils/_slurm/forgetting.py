"""Notices that slurmctld has ended without saving a job of ours.

The next one gives that job's id out again. srun knows its job by the id alone, and as root would end the job that
inherits it. So srun has to be killed before the next slurmctld has started.
"""

from __future__ import annotations

import math
import socket
import threading
import time
from typing import Callable

from .._commands import is_alive, process_ids
from .client import Slurm
from .saving import SavedState

# By then a slurmctld that does not hang has taken the job, and saved it.
_SAVED_AFTER_SECONDS = 30
_LOOK_PAUSE = 0.05


class _Daemon:
    """The slurmctld that is in charge. All jobs share one look at it."""

    def __init__(self, slurm: Slurm) -> None:
        self._slurm = slurm
        self._host = self._in_charge()
        here = socket.gethostname()
        self._processes = process_ids("slurmctld") if self._host in (here, here.partition(".")[0]) else []
        self._lock = threading.Lock()
        self._looked, self._has_ended = time.monotonic(), False

    def _in_charge(self) -> str:
        return next((host for host, is_up in self._slurm.controllers().items() if is_up), "")

    def _is_there(self) -> bool:
        # A ping can miss a quick restart, above all while it waits for a silent backup.
        if self._processes:
            return all(is_alive(process, "slurmctld") for process in self._processes)
        return self._in_charge() == self._host

    def has_ended(self) -> bool:
        with self._lock:
            if not self._has_ended and time.monotonic() >= self._looked + _LOOK_PAUSE:
                self._has_ended, self._looked = not self._is_there(), time.monotonic()
            return self._has_ended


class Lookout:
    def __init__(self, slurm: Slurm) -> None:
        self._slurm = slurm
        self._lock = threading.Lock()
        self._watched: tuple[_Daemon, SavedState] | None = None

    def watch(self, token: str) -> Callable[[], bool]:
        """Whether the job is forgotten that is about to be submitted, with this token in its command line."""
        with self._lock:
            if not self._watched or self._watched[0].has_ended():
                self._watched = _Daemon(self._slurm), SavedState(self._slurm, "job_state")
            daemon, saved = self._watched
        due = time.monotonic() + _SAVED_AFTER_SECONDS

        def is_forgotten() -> bool:
            nonlocal due
            if due == math.inf:
                return False
            if daemon.has_ended():
                due = math.inf
                return not saved.holds(token)
            if time.monotonic() >= due:
                is_late = saved.is_readable() and not saved.holds(token)
                due = time.monotonic() + _SAVED_AFTER_SECONDS if is_late else math.inf
            return False

        return is_forgotten
