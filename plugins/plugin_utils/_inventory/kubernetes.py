"""The source `kubernetes`: one listing of the nodes, one of the pods, and one of the GPUs that DRA offers."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import Member
from ...module_utils._kubernetes import connection, devices, reading, standing
from ...module_utils._kubernetes.api import Api, Object, Reply
from ...module_utils._kubernetes.nodes import Node
from ...module_utils._kubernetes.pods import controller_of
from .model import CONTROLLER, WORKER, Cluster, Machine

OPTIONS: dict[str, Any] = {**connection.ARGUMENT_SPEC, **standing.ARGUMENT_SPEC, "controller": {}}
PATHS = ("kubeconfig", "ca_cert", "client_cert", "client_key")

_BULKY = {
    "metadata": ("managedFields",),
    "spec": ("affinity", "volumes"),
    "status": ("images", "containerStatuses", "initContainerStatuses"),
}


class _LeanReply(Reply):
    """Most of a large cluster's gigabytes are of no use here, so each page drops them before the next comes."""

    @property
    def body(self) -> Object:
        page = super().body
        if not {"items", "metadata"} <= page.keys():
            raise FleetError(f"The server's answer is not Kubernetes': {self.text[:100]!r}.", "Check its address.")
        page["items"] = [_lean(item) for item in page["items"] or () if controller_of(item).get("kind") != "DaemonSet"]
        return page


class _LeanApi(Api):
    def call(self, *arguments: Any, **query: Any) -> Reply:
        reply = super().call(*arguments, **query)
        return _LeanReply(reply.status, reply.text)


def _lean(item: Object) -> Object:
    for part, keys in _BULKY.items():
        for key in keys:
            item.get(part, {}).pop(key, None)
    for key in item["spec"].keys() & {"containers", "initContainers"}:
        item["spec"][key] = [{"resources": box.get("resources", {})} for box in item["spec"][key]]
    if conditions := item.get("status", {}).get("conditions"):
        item["status"]["conditions"] = [found for found in conditions if found["type"] == "Ready"]
    return item


def read(options: Mapping[str, Any]) -> Cluster:
    kubeconfig, context = _kubeconfig(options), options["context"]
    api = _LeanApi({**options, "kubeconfig": kubeconfig})
    nodes = reading.read(api)
    devices.add_devices(api, nodes)
    members = standing.members(nodes, options)
    born = (node.found["metadata"] for node in nodes.values())
    oldest = min(((one.get("creationTimestamp", ""), one.get("uid", "")) for one in born), default="")
    if kubeconfig and not context:
        # `kubectl config use-context` must not turn a cached inventory's workflows to another cluster.
        context = connection.context_of({"kubeconfig": kubeconfig})
    settings = {
        # AWX writes a credential's file anew for each job, under another name.
        "fleet_kubeconfig": options["kubeconfig"] if "INVENTORY_UPDATE_ID" in os.environ else kubeconfig,
        "fleet_kubernetes_context": context,
        "fleet_kubernetes_server": api.server,
    }
    # Contexts are called such things as admin@lab and arn:aws:eks:...:cluster/lab.
    name = re.split("[@/]", context)[-1] if context and not options["host"] else urlsplit(api.server).hostname
    return Cluster(
        platform="kubernetes",
        name=name or "kubernetes",
        # Behind a gateway or two proxies, several clusters have one address.
        identity=f"{api.server} {oldest}",
        machines={name: _machine(node, members[name]) for name, node in nodes.items()},
        settings={**settings, **{f"fleet_kubernetes_{name}": options[name] or None for name in standing.ARGUMENT_SPEC}},
    )


def _kubeconfig(options: Mapping[str, Any]) -> str | None:
    """The connection's file, if it uses one, by a path that holds in a workflow's folder too."""
    try:
        found = connection.kubeconfig_of(options)
    except FleetError as error:
        raise FleetError(error.cause, "Set kubeconfig, or host and api_key.") from None
    parts = (os.path.abspath(os.path.expanduser(part)) for part in found.split(os.pathsep) if part)
    return options["kubeconfig"] or os.pathsep.join(parts) or None


def _machine(node: Node, member: Member) -> Machine:
    listed = sorted(node.status("addresses"), key=lambda found: found["type"] != "InternalIP")
    machine = Machine.of_member(
        member,
        "pool",
        addresses=[found["address"] for found in listed if found["type"].endswith("IP")],
        role=CONTROLLER if node.protected_as else WORKER,
        labels=node.labels,
    )
    machine.model = "" if machine.model == "unknown" else machine.model
    if not node.ready and not machine.reason:
        machine.reason = node.readiness.get("message", "")
    return machine
