"""One reading of a whole cluster."""

from __future__ import annotations

import re
from dataclasses import asdict
from typing import Any, Mapping, Sequence

from .._errors import FleetError
from .._fleet.member import Member
from .._text import some
from . import connection, devices, pod_rules, standing, volumes
from .api import Api, each
from .demand import read_demand
from .nodes import Node
from .reading import add_pods, read

# By their key in a ClusterPolicy, the labels of the GPU Operator's pods that put them on a node.
_OPERANDS = {
    "driver": ("app.kubernetes.io/component", "nvidia-driver"),
    "toolkit": ("app", "nvidia-container-toolkit-daemonset"),
}


def describe(api: Api, options: Mapping[str, Any]) -> dict[str, Any]:
    rules = pod_rules.table(options["pod_rules"])
    version = api.call("GET", "/version").body.get("gitVersion", "")
    denied = _denied(api, options["permissions"])
    nodes = read(api, pods=False)
    queued = add_pods(api, nodes, rules=rules, also="queued")
    dra_version = devices.add_devices(api, nodes)
    has_dra = bool(dra_version) and any(node.devices for node in nodes.values())
    # Whoever reads the demand fits the queue onto the nodes, which tells better which of them it needs.
    members = standing.members(nodes, options, () if options["demand"] else queued)
    for name, found in volumes.find(api, nodes, nodes).items() if options["volumes"] and not denied else ():
        members[name].spared = f"it has the only copy of {some(found)}"
    return {
        "changed": False,
        "cluster": {
            "server": api.server,
            "context": connection.context_of(options),
            "version": version,
            "discovery": _discovery(api) if options["discovery"] else None,
            "operator": _from_the_operator(api, nodes),
        },
        "nodes": {name: _entry(node, members[name]) for name, node in nodes.items()},
        "denied": [*denied, *_denied(api, options["dra_permissions"] if has_dra else [])],
        **({"demand": asdict(read_demand(api, nodes, queued, dra_version))} if options["demand"] else {}),
    }


def _entry(node: Node, member: Member) -> dict[str, Any]:
    addresses = [found["address"] for found in node.status("addresses") if found["type"].endswith("IP")]
    return {
        **vars(member),
        "labels": node.labels,
        "taints": node.taints,
        "addresses": addresses,
        "registered": node.registered,
        "ready": node.ready,
        "protected_as": node.protected_as,
    }


def _from_the_operator(api: Api, nodes: Mapping[str, Node]) -> list[str]:
    """What NVIDIA's GPU Operator installs once a node has joined. With no GPU node yet, only its policy says so."""
    specs = [policy.get("spec", {}) for policy in api.items_if_shown("/apis/nvidia.com/v1/clusterpolicies") or ()]
    labels = {pair for node in nodes.values() for pod in node.pods for pair in pod.metadata.get("labels", {}).items()}
    return [
        part
        for part, label in _OPERANDS.items()
        if label in labels or any(spec.get(part, {}).get("enabled", True) for spec in specs)
    ]


def _discovery(api: Api) -> dict[str, str] | None:
    """The address and CA that kubeadm published for joining nodes. Read here, they come over a verified connection."""
    import yaml  # The kubernetes library needs it too.

    published = api.call("GET", "/api/v1/namespaces/kube-public/configmaps/cluster-info", also=[403, 404]).body
    try:
        cluster = yaml.safe_load(published["data"]["kubeconfig"])["clusters"][0]["cluster"]
        return {"server": cluster["server"], "ca": cluster["certificate-authority-data"]}
    except (LookupError, TypeError, yaml.YAMLError):
        return None


def _denied(api: Api, permissions: Sequence[str]) -> list[str]:
    def allowed(permission: str) -> bool:
        match = re.fullmatch(r"(\w+) (\w+)(?:\.([\w.]+))?(?:/(\w+))?(?: in (\S+))?", permission.strip())
        if not match:
            raise FleetError(f"{permission!r} is not a permission.", "Write one as `create pods/eviction in default`.")
        attributes = dict(zip(("verb", "resource", "group", "subresource", "namespace"), match.groups("")))
        review = {"spec": {"resourceAttributes": attributes}}
        answer = api.call("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review)
        return bool(answer.body["status"]["allowed"])

    return [permission for permission, granted in zip(permissions, each(allowed, permissions)) if not granted]
