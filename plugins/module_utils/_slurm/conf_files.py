"""Reads Slurm's configuration files with their includes."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import dataclass, field
from typing import Mapping

from .. import _files
from .._edits import ENCODING
from .._errors import FleetError

INCLUDE = re.compile(r"^(?:\xef\xbb\xbf)?[ \t]*include[ \t]+([^\s#=]+)", re.IGNORECASE | re.MULTILINE | re.ASCII)

_LARGEST_MIB = 16
_DEEPEST = 16
_MOST_FILES = 2000
# What slurmd reads beside slurm.conf. slurmdbd.conf and keys never leave the controller.
_COMPANIONS = ("gres", "topology", "cgroup", "acct_gather", "helpers", "job_container", "mpi", "oci", "plugstack")
_EDITED = ("slurm", "gres", "topology")


@dataclass
class ConfFile:
    path: str
    # slurm, gres, topology, ...: an included file has the kind of the file that includes it.
    kind: str
    content: str
    digest: str
    mode: int = 0o644
    uid: int = 0
    gid: int = 0
    # For each Include line, the files that it names.
    includes: list[list[str]] = field(default_factory=list)


def read_all(path: str) -> list[ConfFile]:
    """slurm.conf first."""
    main = os.path.abspath(path)
    if not os.path.isfile(main):
        raise FleetError(f"There is no file {path}.", "Give the path of slurm.conf.")
    found: dict[str, ConfFile] = {}
    _read(main, "slurm", found, [])
    for name in (*(f"{kind}.conf" for kind in _COMPANIONS), "topology.yaml"):
        companion = os.path.join(os.path.dirname(main), name)
        if os.path.isfile(companion):
            _read(companion, name.replace(".conf", ""), found, [])
    return list(found.values())


def _read(path: str, kind: str, found: dict[str, ConfFile], parents: list[str]) -> None:
    real = os.path.realpath(path)
    if real in parents:
        raise FleetError(f"{path} includes itself, by way of {parents[-1]}.", "Remove that Include line.")
    if path in found:
        return
    if len(parents) > _DEEPEST or len(found) >= _MOST_FILES:
        raise FleetError(f"{path} is past {_DEEPEST} levels of Include or {_MOST_FILES} files.", "Merge some files.")
    status = os.stat(path)
    if status.st_size > _LARGEST_MIB << 20:
        raise FleetError(f"{path} is larger than {_LARGEST_MIB} MiB.", "Check that it is a Slurm configuration file.")
    raw = _files.read(path) or b""
    file = found[path] = ConfFile(
        path, kind, raw.decode(ENCODING), _files.digest(raw), status.st_mode & 0o777, status.st_uid, status.st_gid
    )
    for target in INCLUDE.findall(file.content) if kind in _EDITED else ():
        file.includes.append(_resolve(target, file, found))
        for included in file.includes[-1]:
            _read(included, kind, found, [*parents, real])


def _resolve(target: str, parent: ConfFile, found: Mapping[str, ConfFile]) -> list[str]:
    target = os.fsdecode(target.encode(ENCODING))
    if "%c" in target:
        everything = "\n".join(file.content for file in found.values())
        cluster = re.search(r"^[ \t]*ClusterName[ \t]*=[ \t]*\"?([\w.-]+)", everything, re.IGNORECASE | re.MULTILINE)
        target = target.replace("%c", cluster.group(1).lower()) if cluster else target
    path = os.path.normpath(os.path.join(os.path.dirname(parent.path), target))
    if "*" in path:
        return sorted(filter(os.path.isfile, glob.glob(path)))
    if not os.path.isfile(path):
        raise FleetError(f"{parent.path} includes {path}, which is not a file.", "Create it or remove that line.")
    return [path]
