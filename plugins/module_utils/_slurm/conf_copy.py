"""Brings another host's copy of the configuration, and its daemons, up to the controller's."""

from __future__ import annotations

import os
from typing import Collection, Iterable, Sequence

from .. import _files, _systemd
from .._commands import is_running
from .._edits import ENCODING
from .._errors import FleetError
from .._host_changes import HostChanges
from .conf_files import ConfFile

_FILE_SPEC = {
    "path": {"type": "path", "required": True},
    "content": {"type": "str", "required": True, "no_log": True},
    **{key: {"type": "str", "required": True} for key in ("kind", "digest")},
    **{key: {"type": "int", "required": True} for key in ("mode", "uid", "gid")},
    "includes": {"type": "list", "elements": "list"},
}
ARGUMENT_SPEC = {"files": {"type": "list", "elements": "dict", "default": [], "options": _FILE_SPEC}}

_SEEN = _files.STATE_DIR / "slurm-serial"


def outdated(files: Iterable[ConfFile]) -> list[ConfFile]:
    return [file for file in files if _files.digest(_files.read(file.path)) != file.digest]


def install(changes: HostChanges, files: Iterable[ConfFile]) -> None:
    for file in files:
        if _files.read(file.path) is not None:
            changes.add(f"back up {file.path}", _files.back_up, file.path)
        content = file.content.encode(ENCODING)
        changes.add(f"write {file.path}", _files.write, file.path, content, file.mode, (file.uid, file.gid))


def sync(files: Sequence[ConfFile], superseded: Collection[str], services: list[str], serial: int) -> HostChanges:
    changes, seen = HostChanges(), int(_files.read(_SEEN) or 0)
    if 0 < serial < seen:  # A later run has been here.
        return changes
    if _is_blank(files, services):
        return changes
    for file in outdated(files):
        if _files.digest(_files.read(file.path)) in superseded:
            install(changes, [file])
        elif file.kind == "slurm":  # Other files, such as gres.conf, may rightly differ from host to host.
            raise FleetError(
                f"Its {file.path} is missing or has changes that the controller's lacks.",
                "Make the two the same, then run again.",
            )
    for service in services:
        _check_restartable(service)
    if services and serial != seen:
        for service in services:
            changes.restart(service)
        changes.put(_SEEN, str(serial))
    return changes


def _is_blank(files: Sequence[ConfFile], services: list[str]) -> bool:
    """A member that was reimaged has nothing to bring up to date. It gets the files when it joins again."""
    if "slurmctld" in services or (files and os.path.exists(files[0].path)) or not (files or services):
        return False
    return not is_running("slurmd")


def _check_restartable(service: str) -> None:
    unit = _systemd.show(service, "ActiveState", "KillMode")
    if unit["ActiveState"] not in ("active", "failed"):
        raise FleetError(f"systemd does not run {service} here.", f"Start {service} as a service, then run again.")
    if service == "slurmd" and unit["KillMode"] not in ("process", "none"):
        raise FleetError(
            f"Its slurmd unit has KillMode={unit['KillMode']}, so a restart would end its jobs.",
            "Set KillMode=process in the unit, then run again.",
        )
