"""What each destination has been told. The cluster keeps that, and a file does while the cluster cannot."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...module_utils import _notes
from ...module_utils._errors import FleetError
from ...module_utils._fleet import memory
from .._engine import clock
from .._engine.run import Run
from ..platform import Scheduler
from .folder_lock import locked

_NAME = "told"
_HOUR, _DAY = 3600, 86400
# Of an entry that no run has confirmed, such as a dropped URL's.
_LIFETIME = 90 * _DAY
Store = Callable[[Mapping[str, Any]], dict[str, Any]]


def local_file(run: Run) -> Path | None:
    return Path(run.report_dir, f".{_NAME}") if run.report_dir else None


class Known:
    """By `TAG KIND SUBJECT`: the gist, and when a run last found it."""

    def __init__(self, run: Run, scheduler: Callable[[], Scheduler] | None) -> None:
        self._run, self._changes = run, dict[str, Any]()
        self._store: Store = self._in_a_file
        entries = None
        if scheduler:
            try:
                remember = scheduler().remember
                entries, self._store = remember(_NAME, {}), lambda changes: remember(_NAME, changes)
            except Exception as error:  # A platform that has not read its cluster can fail in any way.
                self._note(error)
        self.is_the_clusters = entries is not None
        self._entries = {}
        for key, entry in (self._in_a_file({}) if entries is None else entries).items():
            match entry:
                case [str(gist), int(seen)] if clock.now() < seen + _LIFETIME:
                    self._entries[key] = (gist, seen)
                case _:
                    self._changes[key] = None

    def gist(self, key: str, lapses: bool = False) -> str | None:
        """One that lapses is over once a day has gone by without it."""
        gist, seen = self._entries.get(key, (None, 0))
        return None if lapses and clock.now() > seen + _DAY else gist

    def subjects(self, prefix: str, gist: str) -> list[str]:
        return [key[len(prefix) :] for key, one in self._entries.items() if key.startswith(prefix) and one[0] == gist]

    def put(self, key: str, gist: str) -> None:
        before, seen = self._entries.get(key, (None, 0))
        if gist != before or clock.now() > seen + _HOUR:
            self._entries[key] = self._changes[key] = (gist, int(clock.now()))

    def forget(self, *keys: str) -> None:
        self._changes.update({key: None for key in keys if self._entries.pop(key, None)})

    def save(self) -> None:
        try:
            if self._changes:
                self._store({key: entry and list(entry) for key, entry in self._changes.items()})
        except Exception as error:
            self._note(error)

    def _note(self, error: Exception) -> None:
        self._run.note(f"Later runs may repeat a message, as the cluster cannot keep what was sent.\n{error}")

    def _in_a_file(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Runs on several clusters may share the folder."""
        if not (path := local_file(self._run)):
            return {}
        origin = self._run.told["origin"]

        def load() -> dict[str, Any]:
            with suppress(FleetError, OSError):
                return _notes.load(path, memory.FORMAT, lambda note: dict(note["entries"]), "") or {}
            return {}

        params = {"changes": {f"{origin} {key}": entry for key, entry in changes.items()}, "expected": {}}
        found = memory.change(
            params, locked(path.parent), load, lambda entries: _notes.save(path, memory.FORMAT, {"entries": entries})
        )
        return {key.partition(" ")[2]: one for key, one in found["entries"].items() if key.startswith(f"{origin} ")}
