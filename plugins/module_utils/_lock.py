"""The cluster's lock: an flock on the controller, which dies with its holder."""

from __future__ import annotations

import fcntl
import os
import signal
import time
from contextlib import contextmanager
from typing import IO, Any, Iterator, Mapping

from ._errors import FleetError
from ._polling import Polling

DEFAULT_PATH = "/run/gpufleet.lock"
ARGUMENT_SPEC = {
    "actor": {"type": "str", "default": "ansible"},
    "lock_file": {"type": "path", "default": DEFAULT_PATH},
    "lock_timeout": {"type": "int", "default": 30},
}


class Lock:
    def __init__(self, path: str, seconds: float, actor: str) -> None:
        self._path = path
        self._seconds = seconds
        self.actor = actor

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Lock:
        return cls(params["lock_file"], params["lock_timeout"], params["actor"])

    @contextmanager
    def held(self, purpose: str) -> Iterator[None]:
        with self._open() as file:
            if not any(try_lock(file) for _ in Polling(0.2).rounds(self._seconds)):
                raise FleetError(
                    f"The lock {self._path} is held by {_holder(file)}.",
                    "Wait for that run, then run again.",
                    is_locked=True,
                )
            _sign(file, f"{self.actor} ({purpose}, pid {os.getpid()}, since {time.strftime('%F %T')})\n")
            # A dropped SSH connection must not stop a change halfway.
            previous = signal.signal(signal.SIGHUP, signal.SIG_IGN)
            try:
                yield
            finally:
                signal.signal(signal.SIGHUP, previous)
                _sign(file, "")

    def _open(self) -> IO[str]:
        try:
            return open(self._path, "a+")
        except PermissionError:
            if os.path.exists(self._path):
                return open(self._path)  # flock asks for no more.
            raise FleetError(
                f"Only root can create the lock {self._path}.",
                f"Have root put the line `f {self._path}` into /etc/tmpfiles.d/gpufleet.conf,"
                " and run systemd-tmpfiles --create.",
            ) from None


def _sign(file: IO[str], text: str) -> None:
    if file.writable():
        file.truncate(0)
        file.write(text)
        file.flush()


def holder(path: str) -> str:
    """Who holds the lock now; empty if nobody does."""
    if not os.path.exists(path):
        return ""
    with open(path) as file:
        return "" if try_lock(file) else _holder(file)


def try_lock(file: IO[Any], kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _holder(file: IO[str]) -> str:
    file.seek(0)
    return file.read().strip() or f"another process (`fuser -v {file.name}` names it)"
