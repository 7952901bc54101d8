"""Refuses hooks and repair tasks that are sure to lack a role. Ansible would find that out only after a drain."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.splitter import parse_kv
from ansible.playbook.role.include import RoleInclude

from ...module_utils._errors import FleetError
from .._action import FleetAction
from .._local_file import read_yaml
from .run import Run
from .steps import task_file

_INCLUDING = re.compile(r"(?:ansible\.(?:builtin|legacy)\.)?(?:include|import)_(role|tasks)")
_OUR_ROLES = re.compile(r"gpufleet\.cluster\.(preflight|drain|resume)")
# With one of these, a task may not run, may fail with no harm, or looks for roles elsewhere.
_UNSURE = {"when", "rescue", "collections"}


def refuse_missing_roles(run: Run, action: FleetAction) -> None:
    for path in filter(None, (task_file(run, hook) for hook in _hooks_in_use(run))):
        for file, role in _roles_in(Path(path), set()):
            if _OUR_ROLES.fullmatch(role):
                raise FleetError(f"{file} uses the role {role}, which cannot run inside a workflow.", "Drop it.")
            try:
                RoleInclude.load(
                    role, action._task.get_play(), loader=action._loader, collection_list=["gpufleet.cluster"]
                )
            except AnsibleError:
                raise FleetError(
                    f"{file} needs the role {role}, which Ansible cannot find.",
                    "Install it, add its folder to roles_path in ansible.cfg, or name it by its full path.",
                ) from None


def _hooks_in_use(run: Run) -> list[str]:
    """No other one stands in the way of a run, least of all of a drain."""
    needs = run.needs
    may_run = {
        "before_join": needs.joins or needs.sizes,
        "before_open": needs.proves or needs.empties or needs.sizes,
        "after_drain": needs.evicts or not needs.brings_in,
        "after_leave": needs.leaves or needs.sizes,
        "power_on": needs.joins or needs.sizes or needs.repair == "power_cycle",
        "power_off": needs.sizes or needs.repair == "power_cycle",
        "repair_tasks": bool(needs.repair),
    }
    return [hook for hook, may in may_run.items() if may and needs.marks]


def _roles_in(file: Path, seen: set[Path]) -> Iterator[tuple[Path, str]]:
    """With those of the files beside it that it includes."""
    if file.resolve() not in seen:
        seen.add(file.resolve())
        with suppress(FleetError):  # It may be in a vault, or in another place that Ansible searches.
            for kind, name in _includes(read_yaml(str(file), "", "").value):
                yield from [(file, name)] if kind == "role" else _roles_in(file.parent / name, seen)


def _includes(tasks: Any) -> Iterator[tuple[str, str]]:
    """Each `role` or file of `tasks` that is included for certain, and whose name needs no variable."""
    for task in tasks if isinstance(tasks, list) else ():
        for key, given in task.items() if isinstance(task, Mapping) and _UNSURE.isdisjoint(task) else ():
            if key in ("block", "always"):
                yield from _includes(given)
            elif (found := _INCLUDING.fullmatch(key)) and (name := _name_in(given)):
                yield found[1], name


def _name_in(given: Any) -> str:
    options = given if isinstance(given, Mapping) else {}
    with suppress(AnsibleError):
        options = parse_kv(given) if isinstance(given, str) else options
    name = next(filter(None, map(options.get, ("name", "role", "file", "_raw_params"))), "")
    return name if isinstance(name, str) and "{" not in name else ""
