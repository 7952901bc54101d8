"""Settles which cluster a run acts on, in an inventory that may hold several."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .. import _platforms
from . import variables
from .context import Context
from .inventory import Inventory
from .run import Run

_QUALIFIER = re.compile(r"(?<=[\w\]])@([\w.:-]+)")
_GROUP = "fleet_cluster_group"
_NARROW = "Name nodes as NODE@CLUSTER, or narrow it with --limit or fleet_cluster_group."


def unqualified(typed: object) -> object:
    """fleet_nodes, less each @CLUSTER."""
    if isinstance(typed, list):
        return [_QUALIFIER.sub("", item) if isinstance(item, str) else item for item in typed]
    return _QUALIFIER.sub("", typed) if isinstance(typed, str) else typed


def is_named(context: Context, typed: object) -> bool:
    return bool(_QUALIFIER.search(str(typed)) or context.value("localhost", _GROUP))


def narrow_to_group(run: Run, context: Context, typed: object, names: Sequence[str]) -> str:
    """Leave in the run's inventory only the hosts of its cluster's group, if there is one, and return that."""
    group = _named_group(context, set(_QUALIFIER.findall(str(typed)))) or context.value("localhost", _GROUP)
    if not group and run.limit and len(limited := _groups(context, run.limit)) == 1:
        (group,) = limited
    if not group:
        selected = list(filter(None, map(Inventory(run.inventory).host, names)))
        found = _groups(context, selected or run.limit or _one_of_each_group(context))
        if len(found) > 1:
            raise FleetError(
                f"One run acts on one cluster, and this could be in {some(g or 'no group' for g in sorted(found))}.",
                _NARROW,
            )
        group = next(iter(found), "")
    if group:
        if group not in context.groups:
            raise FleetError(f"{_GROUP} is {group}, and the inventory has no such group.", "Correct it.")
        run.inventory = list(context.groups[group])
        if run.limit is not None and set(run.limit).isdisjoint(run.inventory):
            raise FleetError(f"--limit leaves no host of {group}.", "Widen it, or drop it.")
    return group


def _groups(context: Context, hosts: Iterable[str]) -> set[str]:
    """The empty name stands for a cluster that has no group."""
    return {context.value(host, _GROUP) for host in hosts if context.value(host, "fleet_platform")}


def _one_of_each_group(context: Context) -> set[str]:
    """Reading every host's variables would be slow."""
    return {hosts[0] for hosts in context.groups.values() if hosts}


def _named_group(context: Context, clusters: set[str]) -> str:
    if len(clusters) > 1:
        raise FleetError(f"One run acts on one cluster, and fleet_nodes names {some(sorted(clusters))}.", "Run each.")
    for cluster in clusters:
        hosts = (host for host in _one_of_each_group(context) if context.value(host, "gpufleet_cluster") == cluster)
        for group in _groups(context, hosts):
            # An extra variable speaks for every host, so it may name another cluster's group.
            own = next(iter(context.groups.get(group, ())), None)
            if own and context.value(own, "gpufleet_cluster") != cluster:
                raise FleetError(f"fleet_nodes names the cluster {cluster}, and {_GROUP} is {group}.", "Unset one.")
            return group
        raise FleetError(f"The inventory has no cluster {cluster}.", "Check the name after the @ in fleet_nodes.")
    return ""


def platform_and_controller(
    context: Context, hosts: Sequence[str], inventory: Inventory, is_partial: bool = False
) -> tuple[str, str, str]:
    """The platform, the controller, and a host that names them. A slice's inventory is partial."""
    named: dict[tuple[str, str], str] = {}
    for host in hosts:
        named.setdefault((context.value(host, "fleet_platform").lower(), context.value(host, "fleet_controller")), host)
    named.pop(("", ""), None)
    if len(named) > 1:
        clusters = some(f"{host} ({platform}, {controller})" for (platform, controller), host in named.items())
        raise FleetError(f"One run acts on one cluster, and these differ: {clusters}.", "Narrow it with --limit.")
    (platform, given), witness = next(iter(named.items()), (("", ""), ""))
    _platforms.check_name(platform)
    given = given or variables.spec(platform, variables.CLUSTER).get("fleet_controller", {}).get("default", "")
    controller = inventory.host(given) or (given if given == "localhost" or is_partial else None)
    if not controller:
        raise FleetError(
            f"fleet_controller {f'is {given!r}, which the inventory lacks' if given else 'is not set'}.",
            "Set it to the inventory host where the cluster's commands run.",
        )
    return platform, controller, witness
