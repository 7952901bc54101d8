"""The roles preflight, drain and resume: a workflow on those hosts of the operator's own play that enter the role.

A `when`, a `rescue` or a failure can keep any host of Ansible's batch out, so each one says that it is there.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import Member
from ...module_utils._text import some
from .. import _hostlist
from .._action import is_set
from . import report, scope, variables
from .context import SECRET, Context
from .inventory import Inventory
from .run import Run, scratch_file

_RANDOM_DIGITS = 6

Entered = dict[str, Mapping[str, Any]]


@contextmanager
def entering() -> Iterator[Entered]:
    """Under the run's lock. By host, the `fleet_*` variables of those that wait for their run to begin."""
    path = scratch_file("entering.json")
    hosts = json.loads(path.read_text()) if path.exists() else {}
    yield hosts
    kept = {host: {name: value for name, value in own.items() if name != SECRET} for host, own in hosts.items()}
    path.write_text(json.dumps(kept, default=str))


def select(run: Run, context: Context, entered: Entered) -> None:
    """Make these hosts the selection, each with its own values for what may differ by host."""
    run.batch, by_host = list(entered), variables.every_spec(variables.HOST)
    run.id = f"{run.id[:_RANDOM_DIGITS]}{_playbooks_process():x}"
    first = entered[run.batch[0]]
    for name in sorted(variables.every_spec(variables.CLUSTER).keys() - by_host.keys()):
        if other := next((host for host in entered if entered[host].get(name) != first.get(name)), None):
            raise FleetError(f"{name} differs between {run.batch[0]} and {other}.", "Give a batch one value.")
    if is_set(first.get("fleet_plan")):
        raise FleetError("A role takes no saved plan.", "Unset fleet_plan.")
    if is_set(first.get("fleet_nodes")):
        chosen = set(map(Inventory(run.batch).host, _hostlist.typed(scope.unqualified(first["fleet_nodes"]))))
        if others := [host for host in run.batch if host not in chosen]:
            raise FleetError(f"The play has {some(others)}, which fleet_nodes lacks.", "Select with hosts or --limit.")
    shared = {name: value for name, value in context.play_vars.items() if name not in by_host}
    context.play_vars, context.by_host = {**shared, "fleet_nodes": run.batch}, entered


def _playbooks_process() -> int:
    """Tasks run in its children."""
    return os.getppid()


def is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True


def may_go_on_with(run: Run, member: Member) -> bool:
    """No guard stands between the operator's tasks, so only this play's node is taken, or an ended one's."""
    marker = member.marker
    if not (run.batch and marker and marker.actor == run.actor and marker.run[_RANDOM_DIGITS:]):
        return False
    process = int(marker.run[_RANDOM_DIGITS:], 16)
    return process == _playbooks_process() or not is_running(process)


def objection(run: Run, host: str) -> str:
    """Why the operator's next task must not run on this host."""
    node = next((node for node in run.nodes.values() if node.host == host), None)
    if run.error or node is None:
        return f"{host}: {run.error or 'It is not among the nodes that fleet_select and fleet_exclude leave.'}"
    if node.failed or node.outcome in ("draining", "pending"):
        return f"{host}: {node.detail.rstrip('.')}. {node.remedy}"
    return "\n".join(problem for problem in report.failures(run) if problem.startswith(f"{node.name}: "))
