"""What makes two repairs the same: their method, their reason, their tasks, and what those tasks are given."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...module_utils._errors import FleetError
from . import roles

# Ansible's own, ours, and those that AWX and the inventory plugin set anew for each run.
_NOT_AN_INPUT = re.compile(
    r"(_|ansible_|fleet_|gpufleet_|hyperpod_|awx_|tower_|inventory_|discovered_|role_).*"
    r"|groups|group_names|hostvars|vars|omit|play_hosts|playbook_dir|module_setup|gather_subset|accelerators"
)
_WORD = re.compile(r"[\w.-]+(?:/[\w.-]+)*")
# A file that the tasks write, such as a log beside them, would make each run another repair.
_DESTINATION = re.compile(
    r"""(?P<before>(?:\bdest|(?:line|block)infile\b.*?\b(?:path|dest))["']?\s*[:=]\s*|(?:>+|\btee(?: -a)?\b) *)"""
    r"""["']?(?:\{\{.*?\}\}|[^\s,;"'}])+""",
    re.DOTALL,
)
_FOLDERS = ("", "files", "templates", "vars", "../files", "../templates", "../vars")
_ROLE = re.compile(r"[\w./-]{1,250}")
# The files of the roles that some files of tasks use, and of some more roles.
RoleFiles = Callable[[Sequence[Path], Sequence[str]], Sequence[Path]]


def repair_id(settings: Mapping[str, Any]) -> str:
    if settings["repair"] == "tasks" and not settings["repair_tasks"]:
        raise FleetError("fleet_repair is tasks, and fleet_repair_tasks is not set.", "Name a file of tasks in it.")
    tasks = _text(Path(settings["repair_tasks"])) if settings["repair_tasks"] else ""
    return _digest("\0".join([settings["repair"], settings["reason"], *tasks.split()]))


class Inputs:
    """The files and roles that the tasks name, and the variables that they could read."""

    def __init__(self, tasks: str, role_files: RoleFiles) -> None:
        self._tasks, self._role_files = Path(tasks), role_files
        self._own = self._read([self._tasks], ())
        self._by_value: dict[tuple[str, bool], _Reading] = {}

    def digest(self, variables: Mapping[str, Any], resolve: Callable[[str], object]) -> str:
        """A role can read any variable, so all count as they are written. Those that the files name are resolved."""
        given = {
            name: value
            for name, value in variables.items()
            if not _NOT_AN_INPUT.fullmatch(name) and not (isinstance(value, Mapping) and "changed" in value)
        }
        readings = [self._own]
        for reading in readings:  # It grows by what the variables name.
            for name in sorted(given.keys() & reading.words):
                given[name] = resolve(name)
                values = sorted(_texts_in([variables[name], given[name]])) if name in reading.source_words else []
                named = (self._named_by(value, name in reading.role_variables) for value in values)
                readings += [found for found in named if found.files and found not in readings]
        others = [digest for reading in readings for digest in reading.files.values()][1:]
        return _digest(json.dumps([others, _as_text(given)], sort_keys=True)) if others or given else ""

    def _named_by(self, value: str, may_be_a_role: bool) -> _Reading:
        key = (value, may_be_a_role)
        if key not in self._by_value:
            names = [value] if may_be_a_role and _ROLE.fullmatch(value) else []
            self._by_value[key] = self._read(_named_files(self._tasks.parent, value), names)
        return self._by_value[key]

    def _read(self, files: Iterable[Path], role_names: Sequence[str]) -> _Reading:
        found = _Reading(self._tasks)
        found.add(files)
        found.add(self._role_files(found.yaml_files, role_names))
        found.role_variables = roles.variables_that_name_one(found.yaml_files)
        return found


@dataclass
class _Reading:
    """The digests of some files and of all that they name in turn, and their words."""

    tasks: Path  # The operator's own file, which may have any name.
    files: dict[Path, str] = field(default_factory=dict)
    words: set[str] = field(default_factory=set)
    source_words: set[str] = field(default_factory=set)  # Without those that only say where to write.
    role_variables: set[str] = field(default_factory=set)

    @property
    def yaml_files(self) -> list[Path]:
        return [path for path in self.files if path == self.tasks or path.suffix in roles.YAML_FILES]

    def add(self, paths: Iterable[Path]) -> None:
        for path in (path for path in paths if path not in self.files):
            if path == self.tasks or path.suffix in (*roles.YAML_FILES, ".j2"):
                text = _text(path)
                self.files[path] = _digest(" ".join(text.split()))  # Neither line ends nor indentation count.
                self.words.update(re.findall(r"\w+", text))
                sources = _DESTINATION.sub(r"\g<before>", text)
                self.source_words.update(re.findall(r"\w+", sources))
                self.add(_named_files(path.parent, sources))
            else:
                self.files[path] = hashlib.sha256(path.read_bytes()).hexdigest()


def _texts_in(value: object) -> set[str]:
    if isinstance(value, (Mapping, list, tuple)):
        return set().union(*map(_texts_in, value.values() if isinstance(value, Mapping) else value))
    return {value} if isinstance(value, str) else set()


def _named_files(folder: Path, text: str) -> Iterator[Path]:
    for word in sorted(set(_WORD.findall(text))):
        for place in _FOLDERS if len(word.encode()) < 255 else ():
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
