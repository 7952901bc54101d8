"""Waits for slurmctld to save a change, such as a drain. One that is killed before then comes back without it."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable

from .._polling import Polling
from .client import Slurm

# It saves at once, unless it has done so within five seconds. It then looks again each second.
_SECONDS = 7


class NextSave:
    """The first one after this is made."""

    def __init__(self, slurm: Slurm, file: str = "node_state") -> None:
        self._path = Path(slurm.config()["StateSaveLocation"], file)
        self._before = self._read()

    def _read(self) -> bytes:
        try:
            return self._path.read_bytes()
        except OSError:  # It is being replaced, or this user or host cannot see it. Then only the time tells.
            return b""

    def wait(self, reasons: Iterable[str] = ()) -> None:
        """The file's layout changes with each release, but it always holds a reason as plain text."""
        wanted = {reason.encode() for reason in reasons}
        for _ in Polling(0.02, growth=2, longest_pause=0.25).rounds(_SECONDS):
            saved = self._read()
            if saved not in (b"", self._before) and all(reason in saved for reason in wanted):
                return
