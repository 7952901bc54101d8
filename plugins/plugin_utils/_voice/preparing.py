"""Reads and checks the variables of metrics and notifications, also for a run that cannot start."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._errors import FleetError
from .._engine import scope, settings, variables
from .._engine.context import SECRET, Context
from .._engine.inventory import Inventory
from .._engine.run import Run
from ..platform import Platform
from . import events, metrics, notifications

_FILE, _SELECTING = "fleet_metrics_file", ("fleet_group", "fleet_nodes", "fleet_select")
VARIABLES = (SECRET, _FILE, "fleet_platform", "fleet_controller", *_SELECTING)


def prepare(run: Run, context: Context, task_vars: Mapping[str, Any], load: Callable[[Run], Platform]) -> None:
    """What is wrong with one of the two stops the run, and the other tells of that."""
    hosts = _hosts(run, context)
    if not any(name in layer for layer in context.layers(*hosts) for name in (SECRET, _FILE)):
        return
    group, *others = (_value(context, hosts, name) for name in _SELECTING)
    inventory = ",".join(map(str, task_vars.get("ansible_inventory_sources") or ["localhost"]))
    run.told.update(
        inventory=inventory,
        group=group,
        origin=events.digest(f"{inventory} {run.settings.get('cluster_group', '')}"),
        selection=events.digest(f"{group} {others} {task_vars.get('ansible_limit')}"),
        later_hosts=_later_hosts(task_vars) if run.batch else [],
    )
    for check in (
        lambda: metrics.prepare(run, _value(context, hosts, _FILE)),
        lambda: notifications.prepare(run, context, hosts),
    ):
        try:
            check()
        except FleetError as error:
            run.stop(error)
    if notifications.is_on(run) and run.needs.cluster and not run.supplied:
        with suppress(FleetError, AnsibleError):
            _find_platform(run, context, hosts[-1], load)


def _hosts(run: Run, context: Context) -> list[str]:
    """Those whose variables count: the controller if it is known, and a host that names the cluster."""
    ours = set(run.inventory)
    selected = [node.host for node in run.nodes.values() if node.host] or run.batch
    hosts = selected or [host for host in run.limit or run.inventory if host in ours]
    witness = run.anchor
    with suppress(AnsibleError):
        witness = next((host for host in hosts if run.needs.cluster and context.value(host, "fleet_platform")), witness)
    controller = run.settings.get("controller") if run.needs.cluster else None
    with suppress(AnsibleError, FleetError):  # The run has refused that already.
        controller = controller or Inventory(run.inventory).host(context.value(witness, "fleet_controller"))
    # A slice's inventory may lack it.
    return [controller, witness] if controller and controller in (*ours, "localhost") else [witness]


def _value(context: Context, hosts: list[str], name: str) -> str:
    with suppress(AnsibleError):  # The run has refused that already.
        return next(filter(None, (context.value(host, name) for host in hosts)), "")
    return ""


def _later_hosts(task_vars: Mapping[str, Any]) -> list[str]:
    """Those of the batches that `serial` has yet to begin."""
    every, batch = list(task_vars.get("ansible_play_hosts_all", ())), task_vars.get("ansible_play_batch")
    return every[max(map(every.index, batch)) + 1 :] if batch else []


def _find_platform(run: Run, context: Context, witness: str, load: Callable[[Run], Platform]) -> None:
    """Only the cluster can know that a schedule's run was refused in the same way a minute ago."""
    if not run.settings:
        hosts = [witness] if context.value(witness, "fleet_cluster_group") else run.limit or run.inventory
        platform, controller, witness = scope.platform_and_controller(context, hosts, Inventory(run.inventory))
        specs = {name: one for name, one in variables.every_spec(variables.CLUSTER).items() if name != SECRET}
        values = settings.read(specs, *context.layers(controller, witness))
        group = context.value(witness, "fleet_cluster_group")
        run.settings = {**values, "plan": None, "platform": platform, "controller": controller, "cluster_group": group}
    if "cluster_group" in run.settings:
        run.controller = {"host": run.settings["controller"], "become": load(run).become}
        run.told["has_platform"] = True
