"""Waits for slurmctld to save a change, such as a drain. One that is killed before then comes back without it."""

from __future__ import annotations

import mmap
import os
from pathlib import Path
from typing import Iterable

from .._polling import Polling
from .client import Slurm

# It saves at once, unless it has done so within five seconds. It then looks again each second.
_SECONDS = 7


class SavedState:
    """A file's layout changes with each release, but it always holds a reason or a command line as plain text."""

    def __init__(self, slurm: Slurm, file: str) -> None:
        self._path = Path(slurm.config()["StateSaveLocation"], file)

    def read(self) -> bytes:
        try:
            return self._path.read_bytes()
        except OSError:  # It is being replaced, or this user or host cannot see it.
            return b""

    def is_readable(self) -> bool:
        return os.access(self._path, os.R_OK)

    def holds(self, text: str) -> bool:
        """Without a copy in memory, since many threads may ask about a long queue at once."""
        try:
            with self._path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                return content.find(text.encode()) >= 0
        except (OSError, ValueError):  # The latter if it is empty.
            return False


class NextSave:
    """The first one after this is made. If the file cannot be read, only the time tells."""

    def __init__(self, slurm: Slurm, file: str = "node_state") -> None:
        self._state = SavedState(slurm, file)
        self._before = self._state.read()

    def wait(self, reasons: Iterable[str] = ()) -> None:
        wanted = {reason.encode() for reason in reasons}
        for _ in Polling(0.02, growth=2, longest_pause=0.25).rounds(_SECONDS):
            saved = self._state.read()
            if saved not in (b"", self._before) and all(reason in saved for reason in wanted):
                return
