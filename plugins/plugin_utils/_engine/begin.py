"""Starts a run from the operator's variables: which cluster, which nodes, and with what settings."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .. import _hostlist
from .._action import is_set
from .._history import keeping
from ..platform import Platform, Survey
from . import capabilities, markers, plans, scope, settings, slices, variables
from .context import Context
from .inventory import NEW_NODES, STANDBY_NODES, Inventory
from .planner import Planner
from .run import NodeRun, Run
from .selection import exclude, is_by_state
from .variables import CLUSTER, HOST
from .workflow import ONLY_FOR_REMOVING, nothing_selected


def begin(run: Run, context: Context, load: Callable[[Run], Platform]) -> None:
    first = settings.read(variables.spec("fleet", CLUSTER), *context.layers(run.anchor))
    run.report_dir = _report_dir(first["report_dir"])
    if plan := _plan_to_apply(run, first["plan"], context):
        first = settings.read(variables.spec("fleet", CLUSTER), *context.layers(run.anchor))
    names = plans.names(plan, run.inventory) if plan else _names(run, first, context.groups)
    if run.flow.has_a_default and not (plan or first["nodes"] or first["group"] or run.limit):
        settings.refuse_unknown(context.typed)
    # With no cluster to read, it takes any machines, of however many clusters.
    whole = not run.needs.cluster and not scope.is_named(context, first["nodes"])
    cluster_group = "" if whole else scope.narrow_to_group(run, context, first["nodes"], names)
    if cluster_group and not run.needs.cluster and first["nodes"] is None:
        names = sorted(set(names).intersection(run.inventory)) or run.inventory
    if run.part and not run.inventory:
        run.note(f"This slice has no host of {cluster_group}.")
        return
    inventory = Inventory(run.inventory)
    run.nodes = {name: NodeRun(name, inventory.host(name)) for name in names}
    run.excluded = _hostlist.typed(scope.unqualified(first["exclude"] or []))
    _narrow(run)
    selected = [node.host for node in run.nodes.values() if node.host]
    if not run.needs.cluster:
        run.settings = settings.refine(first, ())
        run.reason = run.settings["reason"]
        capabilities.prepare(run)
        exclude(run, {name: inventory.host(name) for name in run.excluded}, lambda node: node.host)
        if "localhost" in run.nodes:
            run.nodes["localhost"].host = "localhost"
        Planner(run, Survey(members={}), context).plan_without_cluster()
        return

    in_cluster = set(run.inventory)
    hosts = selected or [host for host in run.limit or run.inventory if host in in_cluster] or [run.anchor]
    # The hosts of a cluster's group agree, and there may be thousands.
    platform, controller, witness = scope.platform_and_controller(
        context, hosts[:1] if cluster_group else hosts, inventory, is_partial=bool(run.part)
    )
    has_controller = controller in (*run.inventory, "localhost")
    source = controller if has_controller else witness
    values = settings.read(variables.every_spec(CLUSTER), *context.layers(source, witness))
    values.update(settings.read(variables.every_spec(HOST), *context.layers(source)))
    is_timed = any(is_set(layer.get("fleet_drain_timeout")) for layer in context.layers(source, witness))
    if values["on_timeout"] == "detach" and not is_timed:
        values["drain_timeout"] = 0
    run.carried = {name: values[name] for name in plans.CARRIED}
    if plan:
        plans.refuse_other_variables(plan, values)
        values["select"] = None  # It has chosen the plan's nodes.
    logins = [host for host in context.groups.get("login_nodes", ()) if host in in_cluster]
    run.settings = settings.refine(values, logins)
    run.settings.update(platform=platform, controller=controller, cluster_group=cluster_group)
    capabilities.prepare(run)
    run.settings["new_nodes"] = list(context.groups.get(NEW_NODES, ()))
    run.settings["standby"] = [host for host in context.groups.get(STANDBY_NODES, ()) if host in in_cluster]
    if not (run.needs.joins or run.needs.measures or run.needs.sizes):
        run.settings["acceptance_command"] = None
    run.reason = run.settings["reason"]
    run.settings["joining_marker"] = markers.joining(run)
    keeping.prepare(run)
    run.flow.settle(run)
    parts = load(run)
    run.supplied, run.checks = list(parts.operations), parts.checks
    run.controller = {"host": controller, "become": parts.become}
    forces = run.needs.empties and run.settings["on_timeout"] == "force"
    if forces and run.settings["signal"] and not re.fullmatch(parts.scheduler.signals, run.settings["signal"]):
        remedy = "Unset fleet_signal" + (
            f": it sends {parts.scheduler.signals}." if parts.scheduler.signals else " and fleet_grace."
        )
        raise FleetError(f"The platform {platform} cannot send jobs the signal {run.settings['signal']}.", remedy)
    grows = (run.needs.joins and first["count"] is not None) or bool(plan and plan["sizing"])
    if run.limit is None or controller in run.limit:
        run.anchor = source
    if not has_controller:
        slices.add_controller(run)
    if plan and not (run.nodes or grows):
        run.unchecked_plan = None
        run.note("The plan has nothing to do.")
    else:
        run.chores["survey"] = [run.anchor]


def _plan_to_apply(run: Run, given: object, context: Context) -> dict[str, Any] | None:
    if given is None:
        return None
    plan = run.unchecked_plan = plans.load(given, run)
    run.plan_made = plan["made"]
    plans.lend_variables(plan, context)
    return plan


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
    by_state = is_by_state(given)
    if by_state and not run.flow.takes_by_state(given):
        raise FleetError(*ONLY_FOR_REMOVING)
    if given["count"] is not None and not given["group"]:
        raise FleetError("fleet_count needs fleet_group.", "Name the group that should have that size.")
    whole = run.needs.overview or (run.needs.takes_all and (run.flow.has_a_default or given["group"]))
    if given["group"] and not (by_state or whole):
        raise FleetError("fleet_group alone selects nothing.", "Add fleet_idle=true or a fleet_count, or unset it.")
    if given["nodes"] is None:
        return [] if by_state or whole else run.flow.unnamed(run, given, groups)
    if by_state:
        raise FleetError("fleet_nodes is set together with fleet_idle or fleet_count.", "Use one way to select.")
    if not (names := _hostlist.typed(scope.unqualified(given["nodes"]))):
        raise nothing_selected()
    return names


def _narrow(run: Run) -> None:
    if run.limit is None or not run.nodes:
        return
    limit = set(run.limit)
    left_out = [name for name, node in run.nodes.items() if (node.host or name) not in limit]
    if left_out and run.plan_made:
        raise FleetError(f"--limit leaves out {some(left_out)}, which the plan acts on.", "Widen it, or plan again.")
    if len(left_out) == len(run.nodes):
        raise FleetError(f"--limit leaves out every selected node: {some(left_out)}.", "Widen it, or drop it.")
    for name in left_out:
        del run.nodes[name]
    if left_out:
        run.note(f"--limit left out {some(left_out)}.")
