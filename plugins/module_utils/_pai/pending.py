"""The note on the dev box that lets any later run finish or undo a change of OpenPAI's configuration."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from .. import _files
from .._background import Jobs
from .._errors import FleetError

_FORMAT = 1


@dataclass
class Pending:
    cluster_id: str
    # By name, the cluster's files before and after.
    previous: dict[str, str]
    wanted: dict[str, str]
    # By path, the dev box's files before and after.
    previous_files: dict[str, str]
    wanted_files: dict[str, str]
    # Why the change is being undone, if it is.
    failure: str = ""

    def save(self, config_dir: str) -> None:
        _files.write(path(config_dir), json.dumps({"format": _FORMAT, **asdict(self)}, indent=2).encode(), 0o600)


def path(config_dir: str) -> Path:
    return Jobs(config_dir).state / "openpai-pending.json"


def load(config_dir: str) -> Pending | None:
    content = _files.read(path(config_dir))
    if content is None:
        return None
    try:
        note = json.loads(content)
        if note.pop("format") != _FORMAT:
            raise FleetError(
                f"{path(config_dir)} comes from a later release of gpufleet.cluster.", "Upgrade the collection."
            )
        return Pending(**note)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise FleetError(
            f"{path(config_dir)} is damaged.", "Make sure that hivedscheduler and rest-server run, then delete it."
        ) from None
