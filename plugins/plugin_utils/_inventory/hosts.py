"""Turns clusters into plain data: each host's variables and groups. This is all that the cache holds."""

from __future__ import annotations

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypedDict

from ...module_utils._accelerators.names import short_name
from ...module_utils._capabilities.catalogue import Catalogue
from ...module_utils._errors import FleetError
from .clusters import join, word
from .model import CONTROLLER, LOCALHOST, OTHER, WORKER, Cluster, Machine
from .sources import Source, blaming
from .ssh import Destination

# Ansible templates a host's name, and hands its address to ssh.
_HOST = re.compile(r"[\w:][\w.:-]*", re.ASCII)
_LOCAL_SETTINGS = ("fleet_kubeconfig", "fleet_kubernetes_context", "fleet_openpai_config_dir")


class Host(TypedDict):
    variables: dict[str, Any]
    groups: list[str]
    # Seen by compose, groups and keyed_groups alone.
    details: dict[str, Any]


class Listing(TypedDict):
    name: str
    group: str
    sources: list[int]
    # One of its hosts, or empty for the control node.
    controller: str
    settings: dict[str, Any]
    connection: dict[str, Any]
    hosts: dict[str, Host]


def read(sources: Sequence[Source], catalogue: Catalogue) -> list[Listing]:
    clusters, listings = join([source.read() for source in sources]), []
    _tell_addresses_apart(clusters)
    for cluster in clusters:
        with blaming(cluster.sources[0]):
            given = (sources[number - 1].options.get("controller") for number in cluster.sources)
            _move_controller(cluster, Destination.parse(next(filter(None, given), LOCALHOST), "controller"))
            listings.append(_listing(cluster, catalogue))
    return listings


def _tell_addresses_apart(clusters: Sequence[Cluster]) -> None:
    """From the control node, an address that two clusters use would lead to the same machine for both."""

    def target(machine: Machine) -> str:
        return str(machine.variables.get("ansible_host", machine.address))

    users = Counter(address for cluster in clusters for address in set(map(target, cluster.machines.values())))
    for cluster in clusters:
        # Ansible keeps a connection open for whoever next asks for that address.
        sockets = f"%(directory)s/{zlib.crc32(cluster.name.encode()):x}-%%C"
        for machine in cluster.machines.values():
            if target(machine) and users[target(machine)] > 1:
                if cluster.way_in and "ansible_host" not in machine.variables:
                    machine.variables["ansible_ssh_extra_args"] = cluster.way_in
                machine.variables["ansible_control_path"] = sockets


def _move_controller(cluster: Cluster, destination: Destination) -> None:
    if destination == Destination(LOCALHOST, "", None):  # With a port, it is a tunnel to somewhere else.
        return
    found = (one for one in cluster.machines.values() if destination.host in (one.name, *one.addresses))
    machine = next(found, None) or Machine(destination.host, [destination.host], OTHER)
    login = destination.variables
    if machine.name == destination.host:
        del login["ansible_host"]
    machine.role, machine.variables = CONTROLLER, {**machine.variables, **login}
    cluster.machines[machine.name], cluster.controller = machine, machine.name
    # Its files are not this machine's. The server's address stays, so that its credentials must lead there.
    cluster.settings = {name: value for name, value in cluster.settings.items() if name not in _LOCAL_SETTINGS}


def _listing(cluster: Cluster, catalogue: Catalogue) -> Listing:
    group = f"cluster_{word(cluster.name)}"
    settings = {"fleet_platform": cluster.platform, "fleet_cluster_group": group, **cluster.settings}
    return Listing(
        name=cluster.name,
        group=group,
        sources=cluster.sources,
        controller=cluster.controller,
        settings={name: value for name, value in settings.items() if value is not None},
        connection=cluster.connection,
        hosts={name: _host(machine, cluster, catalogue) for name, machine in cluster.machines.items()},
    )


def _host(machine: Machine, cluster: Cluster, catalogue: Catalogue) -> Host:
    for text in filter(None, (machine.name, machine.address, machine.variables.get("ansible_host"))):
        if not _HOST.fullmatch(text):
            raise FleetError(f"{text[:100]!r} cannot be a host's name or address.", "Correct it in the cluster.")
    offer = catalogue.of_member(machine.published, machine.model, machine.count)
    state = machine.state
    if machine.role != WORKER and state in ("idle", "busy", "reserved"):
        state = "up"  # So that state_idle holds only what the workflows can take.
    groups = {
        "platform": [cluster.platform],
        "role": [machine.role],
        "state": [state],
        **machine.groups,
        # One cluster's h100 is another's h100_80gb_hbm3.
        "model": sorted({offer.model, short_name(offer.model)}),
        "capability": offer.capabilities,
    }
    return Host(
        variables={
            **({"ansible_host": machine.address} if machine.address not in ("", machine.name) else {}),
            "gpufleet_node": machine.name,
            "gpufleet_address": machine.address,
            "gpufleet_platform": cluster.platform,
            "gpufleet_cluster": cluster.name,
            "gpufleet_role": machine.role,
            "gpufleet_state": state,
            "gpufleet_native_state": machine.native_state,
            "gpufleet_reason": machine.reason,
            "gpufleet_accelerator_model": offer.model,
            "gpufleet_accelerator_count": offer.count,
            "gpufleet_accelerator_memory_gib": offer.memory_gib,
            "gpufleet_capabilities": offer.capabilities,
            **({"gpufleet_shared_with": machine.shared_with} if machine.shared_with else {}),
            **machine.variables,
        },
        groups=[f"{prefix}_{word(name)}" for prefix, names in groups.items() for name in names if name],
        details={"labels": machine.labels, "features": machine.features},
    )
