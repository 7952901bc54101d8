"""Joins the sources that see one cluster, and keeps all others apart."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ...module_utils._errors import FleetError
from ...module_utils._hyperpod.model import address_in
from ...module_utils._text import some
from .._engine.inventory import is_address
from .._hyperpod.view import recovery
from .model import CONTROLLER, OTHER, WORKER, Cluster, Machine

_SCHEDULERS = {"slurm": "Slurm", "kubernetes": "Kubernetes"}
_SAY_WHICH = "Give `cluster` the same value in the sources that are one cluster, and another in the rest."


def join(readings: Sequence[Cluster]) -> list[Cluster]:
    clusters = _without_repeats(readings)
    pairs = [(layer, other) for layer in clusters for other in clusters if layer.base == other.platform]
    chosen = [(layer, other) for layer, other in pairs if layer.named and other.named and layer.name == other.name]
    taken = {id(cluster) for pair in chosen for cluster in pair}
    chosen += [pair for pair in pairs if taken.isdisjoint(map(id, pair)) and _share_a_machine(*pair)]
    for first, second in itertools.combinations(chosen, 2):
        if first[0] is second[0] or first[1] is second[1]:
            raise FleetError(f"Sources {_numbers((*first, *second))} list machines of the same address.", _SAY_WHICH)
    for layer, scheduler in chosen:
        _absorb(layer, scheduler)
    absorbed = {id(scheduler) for _layer, scheduler in chosen}
    clusters = sorted((cluster for cluster in clusters if id(cluster) not in absorbed), key=lambda one: one.sources)
    _name(clusters)
    for earlier, later in itertools.combinations(clusters, 2):
        if earlier.platform != later.platform and not _kept_apart(earlier, later):
            _give_shared_machines(earlier, later)
    return clusters


def _numbers(clusters: Iterable[Cluster]) -> str:
    return some(map(str, sorted({number for cluster in clusters for number in cluster.sources})))


def _kept_apart(one: Cluster, other: Cluster) -> bool:
    return one.named and other.named and one.name != other.name


def _without_repeats(readings: Sequence[Cluster]) -> list[Cluster]:
    distinct: dict[tuple[str, str], Cluster] = {}
    for reading in readings:
        first = distinct.setdefault((reading.platform, reading.identity), reading)
        if _kept_apart(first, reading):
            raise FleetError(f"Sources {_numbers((first, reading))} read one cluster under two names.", "Drop one.")
        if first is not reading:
            _take_sources(first, reading)
    return list(distinct.values())


def _take_sources(cluster: Cluster, other: Cluster) -> None:
    cluster.sources = sorted(cluster.sources + other.sources)
    if other.named:
        cluster.name, cluster.named = other.name, True


def _counterparts(layer: Cluster, scheduler: Cluster) -> dict[str, Machine]:
    """The scheduler's machines, by the layer's names for them."""
    if layer.base != "slurm":
        named = {name: scheduler.machines.get(one.node or name) for name, one in layer.machines.items()}
        return {name: machine for name, machine in named.items() if machine}
    # Slurm sends jobs to NodeAddr, whatever the name suggests.
    at = defaultdict(list)
    for machine in scheduler.machines.values():
        at[address_in(machine.address) or machine.address].append(machine)
    return {name: at[one.address][0] for name, one in layer.machines.items() if len(at[one.address]) == 1}


def _share_a_machine(layer: Cluster, scheduler: Cluster) -> bool:
    if _kept_apart(layer, scheduler):
        return False
    pairs = [(layer.machines[name], machine) for name, machine in _counterparts(layer, scheduler).items()]
    if layer.platform == "openpai":  # Anybody's node may be called gpu01.
        return any(own.address in machine.addresses for own, machine in pairs)
    # Anybody's node may have a private address too, but not HyperPod's name for it, nor its controller's place.
    if any(own.name == machine.name or (own.role != WORKER and machine.role == CONTROLLER) for own, machine in pairs):
        return True
    if pairs:
        raise FleetError(f"Sources {_numbers((layer, scheduler))} list machines of the same address.", _SAY_WHICH)
    return False


def _absorb(layer: Cluster, scheduler: Cluster) -> None:
    counterparts, on_openpai = _counterparts(layer, scheduler), layer.platform == "openpai"
    paired = {machine.name for machine in counterparts.values()}
    machines = {name: machine for name, machine in scheduler.machines.items() if name not in paired}
    for machine in machines.values() if layer.platform == "hyperpod" else ():
        machine.role = OTHER if machine.role == WORKER else machine.role  # HyperPod's workflows refuse it.
    for name, own in layer.machines.items():
        if name in counterparts:
            own.name = name if on_openpai else counterparts[name].name
            _merge(own, counterparts[name])
        else:
            if name in scheduler.machines and not on_openpai:  # Slurm means another machine by that name.
                own.name = own.variables["hyperpod_instance_id"]
            if own.role == WORKER and not own.reason:
                own.reason = f"{_SCHEDULERS[layer.base]} does not list it"
        machines[own.name] = own
    layer.machines, layer.connection, layer.way_in = machines, scheduler.connection, scheduler.way_in
    layer.settings = {**scheduler.settings, **layer.settings}
    layer.controller = scheduler.controller or layer.controller
    if on_openpai:  # paictl knows only the current context, and the workflows refuse any other.
        del layer.settings["fleet_kubernetes_context"]
    _take_sources(layer, scheduler)


def _merge(own: Machine, node: Machine) -> None:
    """The scheduler knows best what a machine is doing, as long as the machine is there."""
    if own.state in ("up", "unknown"):
        own.state, own.reason = node.state, node.reason
    own.native_state, own.reason = node.native_state or own.native_state, own.reason or node.reason
    if recovering := recovery(vars(node)):
        closed = {"idle": "drained", "reserved": "drained", "busy": "draining"}
        own.state, own.reason = closed.get(own.state, own.state), recovering
    own.role = own.role if node.role == WORKER else node.role
    own.addresses = own.addresses or node.addresses
    own.model, own.count = own.model or node.model, node.count or own.count
    own.published, own.labels, own.features = node.published, node.labels, node.features
    own.groups, own.variables = {**node.groups, **own.groups}, {**own.variables, **node.variables}


def _name(clusters: Sequence[Cluster]) -> None:
    """Names must differ as the names of groups do."""
    taken: dict[str, Cluster] = {}
    for cluster in sorted(clusters, key=lambda one: not one.named):
        own = re.sub(r"[^\w.-]", "_", cluster.name, flags=re.ASCII)
        names = itertools.chain([own], (f"{own}_{number}" for number in itertools.count(2)))
        if cluster.named and word(own) in taken:
            sources = _numbers((taken[word(own)], cluster))
            raise FleetError(f"Sources {sources} are both called {own}, and cannot be one cluster.", _SAY_WHICH)
        cluster.name = next(name for name in names if word(name) not in taken)
        taken[word(cluster.name)] = cluster


def _give_shared_machines(earlier: Cluster, later: Cluster) -> None:
    """A worker under two platforms, with one name and one IP address, is the earlier cluster's."""
    for name in earlier.machines.keys() & later.machines.keys():
        kept, other = earlier.machines[name], later.machines[name]
        if kept.role == other.role == WORKER and is_address(kept.address) and kept.address in other.addresses:
            del later.machines[name]
            kept.shared_with.append(later.name)
            if kept.state in ("idle", "up", "unknown") and other.state not in ("up", "unknown"):
                kept.state, kept.reason = other.state, other.reason


def word(name: str) -> str:
    """As part of a group's name."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)
