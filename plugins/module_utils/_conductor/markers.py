"""Conductor keeps no reason for a close, so our markers are in a file on the controller."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Mapping

from .. import _files, _notes
from .._fleet.marker import intent_of

PATH = str(_files.STATE_DIR / "conductor-hosts.json")
_FORMAT = 1


@dataclass
class Marker:
    text: str
    # We closed the host when it was open, or adopted it. Otherwise a close that it shows may be anybody's.
    owns_close: bool
    # Our close has been asked for and not seen yet.
    closing: bool = False
    # It passed its smoke job before EGO was started, and that run had no reason to hold it.
    proven: bool = False

    @property
    def intent(self) -> str | None:
        return intent_of(self.text)


def load(path: str) -> tuple[dict[str, Marker], dict[str, str]]:
    """By host: its marker, and the one that it had if it was opened with no proof."""

    def build(saved: dict[str, Any]) -> tuple[dict[str, Marker], dict[str, str]]:
        hosts = {name: Marker(**{**entry, "text": str(entry["text"])}) for name, entry in saved["hosts"].items()}
        for name in hosts.keys() & saved.get("proven", ()):
            hosts[name].proven = True
        return hosts, {name: str(text) for name, text in saved.get("lifted", {}).items()}

    remedy = "Restore it, or delete it; closed hosts then count as closed by somebody else."
    return _notes.load(Path(path), _FORMAT, build, remedy) or ({}, {})


def save(path: str, markers: Mapping[str, Marker], lifted: Mapping[str, str]) -> None:
    hosts = {name: asdict(marker) for name, marker in sorted(markers.items())}
    # Apart, as 0.3 refuses a host with a key that it does not know.
    proven = [name for name, entry in hosts.items() if entry.pop("proven")]
    _notes.save(Path(path), _FORMAT, {"hosts": hosts, "lifted": lifted, "proven": proven})
