"""kubespray goes by the addresses in its inventory. These checks tie them to the cluster and the Nodes that we mean."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._text import failure, some
from .._engine.inventory import is_address
from ..platform import Failures
from .addresses import CONNECT_TO
from .inventory import Inventory

_PORTS = ("ansible_port", "ansible_ssh_port")


def ipv4(listed: Inventory, name: str) -> str | None:
    """The address that the inventory gives a host's kubelet."""
    return _first_ipv4(_settings(listed, name, "ip"))


def reported_ipv4(node: Mapping[str, Any]) -> str | None:
    return _first_ipv4(node["addresses"])


def check_cluster(listed: Inventory, nodes: Mapping[str, Any]) -> None:
    """Many clusters call their machines node1, node2 and so on, so an address counts for more than a name."""
    addresses = {address for node in nodes.values() for address in node["addresses"]}
    here = [ip in addresses if (ip := ipv4(listed, name)) else name in nodes for name in listed.control_plane]
    if here and not any(here):
        raise FleetError(
            f"Its control plane, {some(sorted(listed.control_plane))}, is not this cluster's.",
            "Check fleet_kubespray_inventory and fleet_kubeconfig.",
        )


def unfit_for_reset(listed: Inventory, names: Sequence[str], nodes: Mapping[str, Any]) -> Failures:
    remedy = "Correct kubespray's inventory, or leave the machine as it is with fleet_kubespray_reset=false."
    return {name: failure(cause, remedy) for name in names if (cause := _doubt(listed, name, nodes))}


def _doubt(listed: Inventory, name: str, nodes: Mapping[str, Any]) -> str:
    node, ip = nodes[name], ipv4(listed, name)
    if ip and node["addresses"] and ip not in node["addresses"]:
        return f"kubespray's inventory has it at {ip}, and Kubernetes at {some(node['addresses'])}."
    if name not in listed.workers and not reported_ipv4(node):
        return "kubespray's inventory lacks it, and its Node has no IPv4 address."
    login = next(iter(_settings(listed, name, *CONNECT_TO)), ip or reported_ipv4(node))
    forwarded = set(_settings(listed, name, *_PORTS)) - {"22"}
    if forwarded or (node["ready"] and login in node["addresses"]):
        return ""
    # A dead machine's address may have gone to another.
    heirs = [other for other in nodes if other != name and login in nodes[other]["addresses"]]
    return f"kubespray would reset {login}, which is {heirs[0]}'s address." if heirs else ""


def _settings(listed: Inventory, name: str, *keys: str) -> list[str]:
    variables = listed.variables.get(name, {})
    return [variables[key].text for key in keys if key in variables]


def _first_ipv4(texts: Sequence[str]) -> str | None:
    return next((text for text in texts if is_address(text) and ":" not in text), None)
