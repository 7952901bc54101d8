"""Refuses hooks and repair tasks that are sure to lack a role. Ansible would find that out only after a drain."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...module_utils._errors import FleetError
from .._action import FleetAction
from .._local_file import read_yaml
from . import roles
from .run import Run
from .steps import task_file

_OUR_ROLES = re.compile(r"gpufleet\.cluster\.(preflight|drain|resume)")
# With one of these, a task may not run, may fail with no harm, or looks for roles elsewhere.
_UNSURE = re.compile(r"when|tags|loop|with_\w+|rescue|collections|delegate_to|connection")
# A task that says one of these may fetch a role to the control node, or end the hook.
_TELLING = re.compile(r"(?:include|import)_(?:role|tasks)|delegate_to|local_action|connection|lookup|meta\b")
_UNKNOWN = ("", "")


def refuse_missing_roles(run: Run, action: FleetAction) -> None:
    for path in filter(None, (task_file(run, hook) for hook in _hooks_in_use(run))):
        file, role = _first_role(Path(path))
        if _OUR_ROLES.fullmatch(role):
            raise FleetError(f"{file} uses the role {role}, which cannot run inside a workflow.", "Drop it.")
        if role and not roles.find(action, role):
            raise FleetError(
                f"{file} needs the role {role}, which Ansible cannot find.",
                "Install it, add its folder to roles_path in ansible.cfg, or name it by its full path.",
            )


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


def _first_role(file: Path, parents: tuple[Path, ...] = ()) -> tuple[Path | None, str]:
    """The file where the reading ends, if it does, and the role there. What comes later, that role may have fetched."""
    try:
        tasks = read_yaml(str(file), "", "").value
    except FleetError:  # It may be in a vault, or in another place that Ansible searches.
        return file, ""
    for kind, name in _includes(tasks):
        if kind != "tasks" or file.resolve() in parents:
            return file, name * (kind == "role")
        if (found := _first_role(file.parent / name, (*parents, file.resolve())))[0]:
            return found
    return None, ""


def _includes(tasks: Any) -> Iterator[tuple[str, str]]:
    """Each `role` or file of `tasks` that is included for certain, or _UNKNOWN for a task that may change the rest."""
    for task in (task for task in tasks if _TELLING.search(str(task))) if isinstance(tasks, list) else ():
        if not isinstance(task, Mapping) or any(_UNSURE.fullmatch(str(key)) for key in task):
            yield _UNKNOWN
        elif "block" in task:
            yield from (*_includes(task["block"]), *_includes(task.get("always")))
        else:
            named = (
                (found[1], roles.name_in(task[key])) for key in task if (found := roles.INCLUDING.fullmatch(str(key)))
            )
            yield next((pair for pair in named if pair[1]), _UNKNOWN)
