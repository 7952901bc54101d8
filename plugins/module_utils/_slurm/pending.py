"""The note on the controller that says how far a configuration change has come."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field

from .. import _files
from .._errors import FleetError

PATH = _files.STATE_DIR / "slurm-pending.json"
_FORMAT = 1


@dataclass
class Reload:
    """A change that is on disk, or on its way there, and that the controller has not confirmed."""

    backups: dict[str, str]
    written: dict[str, str]
    joining: list[str]
    leaving: list[str]
    marker: str
    behind: dict[str, list[str]]


@dataclass
class Pending:
    # Rises with each change, so that a host can tell whether it has seen this one.
    serial: int = 0
    reload: Reload | None = None
    # The hosts that have not taken the change, with the services that each must restart.
    behind: dict[str, list[str]] = field(default_factory=dict)
    # Digests of the files that those hosts may still have.
    superseded: list[str] = field(default_factory=list)
    departed: list[str] = field(default_factory=list)

    def save(self) -> None:
        if self.reload or self.behind:
            _files.write(PATH, json.dumps({"format": _FORMAT, **asdict(self)}, indent=2).encode())
        elif PATH.exists():
            PATH.unlink()


def load() -> Pending:
    content = _files.read(PATH)
    if content is None:
        return Pending()
    try:
        note = json.loads(content)
        if note.pop("format") != _FORMAT:
            raise FleetError(f"{PATH} comes from a later release of gpufleet.cluster.", "Upgrade the collection.")
        return Pending(**{**note, "reload": note["reload"] and Reload(**note["reload"])})
    except (ValueError, KeyError, TypeError, AttributeError):
        raise FleetError(
            f"{PATH} is damaged.", "Make sure that slurmctld and the members run the same slurm.conf, then delete it."
        ) from None
