"""The roles that a site's tasks name, found as Ansible finds them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.splitter import parse_kv
from ansible.playbook.role.include import RoleInclude

from ...module_utils._errors import FleetError
from .._action import FleetAction
from .._local_file import read_yaml
from .variables import COLLECTION

INCLUDING = re.compile(r"(?:ansible\.(?:builtin|legacy)\.)?(?:include|import)_(role|tasks)")
YAML_FILES = (".yml", ".yaml")
_OURS = "gpufleet.cluster"
# These differ between two installations of the same role.
_INCIDENTAL = {".git", ".galaxy_install_info", "__pycache__"}


@dataclass(frozen=True)
class Role:
    folder: Path
    collection: str | None

    @property
    def is_ours(self) -> bool:
        """Ansible credits a role that is named by its absolute path to the first collection it was told to search."""
        return self.folder.resolve().parent == COLLECTION / "roles"

    @property
    def files(self) -> list[Path]:
        found = (path for path in self.folder.rglob("*") if path.is_file())
        return sorted(path for path in found if _INCIDENTAL.isdisjoint(path.relative_to(self.folder).parts))


def find(action: FleetAction, name: str, collections: Sequence[str] = (), beside: Role | None = None) -> Role | None:
    try:
        found = RoleInclude.load(
            name,
            action._task.get_play(),
            current_role_path=beside and str(beside.folder.parent),
            loader=action._loader,
            collection_list=[*filter(None, [beside and beside.collection]), *collections, _OURS],
        )
    except AnsibleError:
        return None
    return Role(Path(found.get_role_path()), found._role_collection)


def files_of_those_in(action: FleetAction, files: Sequence[Path], more: Sequence[str]) -> list[Path]:
    """Of every role that these files may use or `more` names, and that those may use in turn. Ours do not count."""
    used: dict[Role, list[Path]] = {}

    def follow(files: Sequence[Path], user: Role | None, more: Sequence[str] = ()) -> None:
        parts = [part for file in files for part in _parts_of(file)]
        collections = [name for part in parts for name in _listed(part.get("collections")) if isinstance(name, str)]
        for name in dict.fromkeys([*more, *(name for part in parts for name in _roles_named(part))]):
            role = find(action, name, collections, user)
            if role and role not in used and not role.is_ours and _has_a_roles_folders(role):
                used[role] = role.files
                follow([file for file in used[role] if file.suffix in YAML_FILES], role)

    follow(files, None, more)
    return [file for own in used.values() for file in own]


def variables_that_name_one(files: Sequence[Path]) -> set[str]:
    """They are among the words of the tasks that include a role."""
    named = (name for file in files for part in _parts_of(file) for name in _roles_named(part))
    return {word for name in named for word in re.findall(r"\w+", name)}


def name_in(given: Any) -> str:
    """The role or file that an include names; empty if that needs a variable."""
    options = given if isinstance(given, Mapping) else {}
    with suppress(AnsibleError):
        options = parse_kv(given) if isinstance(given, str) else options
    name = next(filter(None, map(options.get, ("name", "role", "file", "_raw_params"))), "")
    return name if isinstance(name, str) and "{" not in name else ""


def _roles_named(part: Mapping[Any, Any]) -> Iterator[str]:
    for key, given in part.items():
        if key == "dependencies":
            yield from filter(None, (name_in({"name": one} if isinstance(one, str) else one) for one in _listed(given)))
        elif (found := INCLUDING.fullmatch(str(key))) and found[1] == "role":
            # A name that is a variable may come from the task's own loop.
            yield from [name] if (name := name_in(given)) else re.findall(r"\w[\w.-]*", str(list(part.values())))


def _has_a_roles_folders(role: Role) -> bool:
    """Ansible takes any folder of that name."""
    return any((role.folder / name).is_dir() for name in ("tasks", "meta", "defaults", "vars", "handlers"))


def _parts_of(file: Path) -> Iterator[Mapping[Any, Any]]:
    with suppress(FleetError):  # It may be in a vault, or no YAML.
        yield from _mappings(read_yaml(str(file), "", "").value)


def _mappings(value: Any) -> Iterator[Mapping[Any, Any]]:
    if isinstance(value, Mapping):
        yield value
    for inner in value.values() if isinstance(value, Mapping) else _listed(value):
        yield from _mappings(inner)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
