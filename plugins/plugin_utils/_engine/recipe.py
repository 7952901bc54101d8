"""What makes two repairs the same: their method, their reason, their tasks, and what those tasks are given."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...module_utils._errors import FleetError

# Ansible's own, ours, and those that AWX and the inventory plugin set anew for each run.
_NOT_AN_INPUT = re.compile(
    r"(_|ansible_|fleet_|gpufleet_|hyperpod_|awx_|tower_|inventory_|discovered_|role_).*"
    r"|groups|group_names|hostvars|vars|omit|play_hosts|playbook_dir|module_setup|gather_subset|accelerators"
)
_WORD = re.compile(r"[\w.-]+(?:/[\w.-]+)*")
_FOLDERS = ("", "files", "templates", "vars", "../files", "../templates", "../vars")
_TEXT_FILES = (".yml", ".yaml", ".j2")


def repair_id(settings: Mapping[str, Any]) -> str:
    if settings["repair"] == "tasks" and not settings["repair_tasks"]:
        raise FleetError("fleet_repair is tasks, and fleet_repair_tasks is not set.", "Name a file of tasks in it.")
    tasks = _text(Path(settings["repair_tasks"])) if settings["repair_tasks"] else ""
    return _digest("\0".join([settings["repair"], settings["reason"], *tasks.split()]))


class Inputs:
    """The files and roles that the tasks name, and the variables that they could read."""

    def __init__(self, tasks: str, role_files: Callable[[Sequence[Path]], Sequence[Path]]) -> None:
        self._words: set[str] = set()
        self._files: dict[Path, str] = {}
        self._read(Path(tasks))
        for path in role_files(list(self._files)):
            if path not in self._files:
                self._read(path)

    def _read(self, path: Path) -> None:
        if path.suffix not in _TEXT_FILES and self._files:
            self._files[path] = hashlib.sha256(path.read_bytes()).hexdigest()
            return
        text = _text(path)
        self._files[path] = _digest(" ".join(text.split()))  # Neither line ends nor indentation count.
        self._words.update(re.findall(r"\w+", text))
        for named in _named_files(path.parent, text):
            if named not in self._files:
                self._read(named)

    def digest(self, variables: Mapping[str, Any], resolve: Callable[[str], object]) -> str:
        """A role can read any variable, so all count as they are written. Those that the files name are resolved."""
        given = {
            name: resolve(name) if name in self._words else value
            for name, value in variables.items()
            if not _NOT_AN_INPUT.fullmatch(name) and not (isinstance(value, Mapping) and "changed" in value)
        }
        others = list(self._files.values())[1:]
        return _digest(json.dumps([others, _as_text(given)], sort_keys=True)) if others or given else ""


def _named_files(folder: Path, text: str) -> Iterator[Path]:
    for word in sorted(set(_WORD.findall(text))):
        for place in _FOLDERS if len(word) < 255 else ():
            path = (folder / place / word).resolve()
            if path.is_file():
                yield path


def _as_text(value: object) -> object:
    """580 in an inventory and "580" after -e are the same."""
    if isinstance(value, Mapping):
        return {str(key): _as_text(inner) for key, inner in value.items()}
    return [_as_text(inner) for inner in value] if isinstance(value, (list, tuple)) else str(value)


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
