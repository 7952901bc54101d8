"""Reads files for a plan that is made elsewhere, and writes its edits unless the files have changed since.

Content travels as Latin-1 text, which maps every byte to one character and back.
"""

from __future__ import annotations

import fcntl
import os
from contextlib import ExitStack
from typing import Any, Iterable, Mapping, Sequence

from . import _files
from ._errors import FleetError

ENCODING = "latin-1"
LARGEST_MIB = 8
_EDIT_SPEC = {
    "path": {"type": "path", "required": True},
    "digest": {"type": "str", "required": True},
    "content": {"type": "str", "no_log": True},
}
ARGUMENT_SPEC = {"edits": {"type": "list", "elements": "dict", "default": [], "options": _EDIT_SPEC}}


def read(path: str, missing_ok: bool) -> dict[str, Any]:
    if not os.path.isfile(path):
        if not missing_ok or os.path.exists(path):
            raise FleetError(f"There is no file {path}.", "Check the path, and which user the task runs as.")
    elif os.path.getsize(path) > LARGEST_MIB << 20:
        raise FleetError(f"{path} is larger than {LARGEST_MIB} MiB.", "Check that it is the right file.")
    raw = _files.read(path)
    return {
        "path": os.path.abspath(path),
        "real_path": os.path.realpath(path),
        "content": (raw or b"").decode(ENCODING),
        "digest": _files.digest(raw),
    }


def edit(edits: Sequence[Mapping[str, Any]], keep_backups: bool, check_mode: bool) -> dict[str, Any]:
    contents = changes(edits)
    with ExitStack() as locks:
        # Two runs of ours must not both pass the check and then both write. One order keeps them from deadlock.
        for name in sorted(filter(os.path.isdir, {os.path.dirname(os.path.realpath(item["path"])) for item in edits})):
            folder = os.open(name, os.O_RDONLY)
            locks.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
        check_unchanged(edits)
        backups = {} if check_mode else back_up(contents)
        write_all({} if check_mode else contents, backups)
    kept = list(filter(None, backups.values()))
    for backup in () if keep_backups else kept:
        os.unlink(backup)
    return {"changed": bool(contents), "backups": kept if keep_backups else []}


def check_unchanged(edits: Iterable[Mapping[str, Any]]) -> None:
    for item in edits:
        if _files.digest(_files.read(item["path"])) != item["digest"]:
            raise conflict(f"{item['path']} changed while our edit was being planned.")


def conflict(cause: str) -> FleetError:
    """The planner answers this by reading and planning again."""
    return FleetError(cause, "Run again when nobody else is changing the cluster.", conflict=True)


def changes(edits: Iterable[Mapping[str, Any]]) -> dict[str, bytes]:
    """An edit with no content only pins a file that the plan relied on."""
    return {edit["path"]: edit["content"].encode(ENCODING) for edit in edits if edit["content"] is not None}


def back_up(paths: Iterable[str]) -> dict[str, str]:
    """A file that does not exist yet has the empty backup."""
    return {path: _files.back_up(path) if os.path.exists(path) else "" for path in paths}


def write_all(contents: Mapping[str, bytes], backups: Mapping[str, str]) -> None:
    try:
        for path, content in contents.items():
            _files.write(path, content)
    except OSError:
        restore(backups, {path: _files.digest(content) for path, content in contents.items()})
        raise


def restore(backups: Mapping[str, str], written: Mapping[str, str]) -> None:
    """Put back each file that still holds what we wrote. Renaming needs no free space."""
    for path, backup in backups.items():
        if _files.digest(_files.read(path)) != written[path]:
            continue
        if not backup:
            os.unlink(path)
        else:
            os.replace(backup, os.path.realpath(path))
