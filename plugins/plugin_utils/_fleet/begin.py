"""Starts a run from the operator's variables: which cluster, which nodes, and with what settings."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .. import _hostlist
from . import gate, roles, settings
from .context import Context
from .inventory import Inventory
from .roles import CLUSTER, HOST
from .run import NodeRun, Run

_NEW_NODES = "new_nodes"
_ONLY_FOR_REMOVING = ("fleet_idle and fleet_count select nodes to remove or drain.", "Name these in fleet_nodes.")


def begin(run: Run, context: Context) -> None:
    first = settings.read(roles.spec("fleet", CLUSTER), *context.layers(run.anchor))
    run.report_dir = _report_dir(first["report_dir"])
    inventory = Inventory(run.inventory)
    run.nodes = {name: NodeRun(name, inventory.host(name)) for name in _names(run, first, context.groups)}
    _narrow(run)
    selected = [node.host for node in run.nodes.values() if node.host]
    if run.workflow == "preflight":
        run.settings = settings.refine(first, ())
        if "localhost" in run.nodes:
            run.nodes["localhost"].host = "localhost"
        context.read_host_settings(run)
        gate.plan_preflight(run)
        return

    platform, controller, witness = _cluster(context, selected or run.limit or run.inventory or [run.anchor], inventory)
    run.roles = [platform]
    if run.workflow == "add" and not run.nodes:
        _refuse_growing(run)
    values = settings.read(roles.every_spec(CLUSTER), *context.layers(controller, witness))
    values.update(settings.read(roles.every_spec(HOST), *context.layers(controller)))
    run.settings = {**settings.refine(values, context.groups.get("login_nodes", ())), "controller": controller}
    run.settings["platform"] = platform
    run.settings["new_nodes"] = list(context.groups.get(_NEW_NODES, ()))
    if run.workflow != "add":
        run.settings["acceptance_command"] = None
    run.anchor = controller if run.limit is None or controller in run.limit else run.anchor
    run.chores["survey"] = [run.anchor]


def _report_dir(given: str) -> str:
    path = os.path.abspath(os.path.expanduser(given))
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise FleetError(f"Reports cannot go to {path}: {error.strerror}.", "Set fleet_report_dir.") from None
    if not os.access(path, os.W_OK):
        raise FleetError(f"Reports cannot go to {path}: it is not writable.", "Set fleet_report_dir.")
    return path


def _names(run: Run, given: Mapping[str, Any], groups: Mapping[str, Sequence[str]]) -> list[str]:
    """Empty where the cluster's state decides."""
    by_state = given["idle"] or given["count"] is not None
    grows = run.workflow == "add" and not given["idle"]
    if by_state and not grows and run.workflow not in ("remove", "drain", "status"):
        raise FleetError(*_ONLY_FOR_REMOVING)
    if given["count"] is not None and not given["group"]:
        raise FleetError("fleet_count needs fleet_group.", "Name the group that should have that size.")
    if given["group"] and not by_state and run.workflow != "status":
        raise FleetError("fleet_group alone selects nothing.", "Add fleet_idle=true or a fleet_count, or unset it.")
    if given["nodes"] is not None:
        if by_state:
            raise FleetError("fleet_nodes is set together with fleet_idle or fleet_count.", "Use one way to select.")
        names = _hostlist.typed(given["nodes"])
    elif by_state or run.workflow == "status":
        return []
    elif run.workflow == "preflight":
        names = list(run.limit or groups.get(_NEW_NODES) or run.inventory or ["localhost"])
    else:
        names = list(groups.get(_NEW_NODES, ())) if run.workflow == "add" else []
    if not names:
        other = f", or put them in the group {_NEW_NODES}" if run.workflow == "add" else ""
        if other and roles.supplier([str(given["platform"]).lower()], "provision"):
            raise FleetError(
                "No node is selected.", "Set fleet_group, and in fleet_count the size that it should have."
            )
        raise FleetError("No node is selected.", f"Name them, as in -e fleet_nodes='gpu[03-04]'{other}.")
    return names


def _refuse_growing(run: Run) -> None:
    if not roles.supplier(run.roles, "provision"):
        raise FleetError(*_ONLY_FOR_REMOVING)
    if run.limit is not None:
        raise FleetError("--limit would leave out the machines that this run creates.", "Drop it.")


def _narrow(run: Run) -> None:
    if run.limit is None or not run.nodes:
        return
    limit = set(run.limit)
    left_out = [name for name, node in run.nodes.items() if (node.host or name) not in limit]
    if len(left_out) == len(run.nodes):
        raise FleetError(f"--limit leaves out every selected node: {some(left_out)}.", "Widen it, or drop it.")
    for name in left_out:
        del run.nodes[name]
    if left_out:
        run.note(f"--limit left out {some(left_out)}.")


def _cluster(context: Context, hosts: Sequence[str], inventory: Inventory) -> tuple[str, str, str]:
    """The platform, the controller, and a host that names them."""
    named: dict[tuple[str, str], str] = {}
    for host in hosts:
        named.setdefault((context.value(host, "fleet_platform").lower(), context.value(host, "fleet_controller")), host)
    named.pop(("", ""), None)
    if len(named) > 1:
        clusters = some(f"{host} ({platform}, {controller})" for (platform, controller), host in named.items())
        raise FleetError(f"One run acts on one cluster, and these differ: {clusters}.", "Narrow it with --limit.")
    (platform, given), witness = next(iter(named.items()), (("", ""), ""))
    if platform not in roles.platforms():
        raise FleetError(
            f"fleet_platform is {repr(platform) if platform else 'not set'}.",
            f"Set it in the inventory to one of: {', '.join(roles.platforms())}.",
        )
    given = given or roles.spec(platform, CLUSTER).get("fleet_controller", {}).get("default", "")
    controller = inventory.host(given) or (given if given == "localhost" else None)
    if not controller:
        raise FleetError(
            f"fleet_controller {f'is {given!r}, which the inventory lacks' if given else 'is not set'}.",
            "Set it to the inventory host where the cluster's commands run.",
        )
    return platform, controller, witness
