"""Which nodes Karpenter or Cluster Autoscaler scales already."""

from __future__ import annotations

import re
from typing import Mapping

from .api import Api
from .nodes import INSTANCE_GROUP, Node

KARPENTER, AUTOSCALER = "Karpenter", "Cluster Autoscaler"
_KARPENTERS_LABELS = ("karpenter.sh/nodepool", "karpenter.sh/provisioner-name")
_AUTOSCALERS_TAINTS = ("ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler")
# These clouds run it where no pod shows.
_HOSTED_POOLS = ("cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool")
_POOL_LABEL = re.compile(r"(node|agent|instance)[-_]?(group|pool)(-name)?$")
_MACHINE_ANNOTATIONS = ("cluster.x-k8s.io/owner-name", "machine.openshift.io/machine")
# What clouds put around a pool's name to name its group: EKS, eksctl, GKE and kOps.
_WRAPPED = re.compile(
    r"eks-(.+)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|eksctl-.+-nodegroup-(.+)-NodeGroup-\w+|(.+)-grp|([^.]+)\..+"
)


def find(api: Api, nodes: Mapping[str, Node]) -> dict[str, str]:
    found = dict.fromkeys(_autoscalers(api, nodes), AUTOSCALER)
    return {**found, **{name: KARPENTER for name, node in nodes.items() if _is_karpenters(node)}}


def _is_karpenters(node: Node) -> bool:
    owners = (owner["apiVersion"] for owner in node.found["metadata"].get("ownerReferences", ()))
    return bool(node.labels.keys() & _KARPENTERS_LABELS) or any(one.startswith("karpenter.sh/") for one in owners)


def _autoscalers(api: Api, nodes: Mapping[str, Node]) -> list[str]:
    """It marks no node as its own, and its status names only groups. Where those do not tell, a cloud's node counts."""
    statuses = api.items_if_shown("/api/v1/configmaps", fieldSelector="metadata.name=cluster-autoscaler-status")
    groups = {group for one in statuses or () for group in _groups_with_nodes(one.get("data", {}).get("status", ""))}
    named = {name: _names_for_group(node) & groups for name, node in nodes.items()}
    has_strays = bool(groups.difference(*named.values()))
    pods = (pod for node in nodes.values() for pod in node.pods)
    runs_unread = statuses is None and any("cluster-autoscaler" in pod.metadata["name"] for pod in pods)

    def may_be_its(node: Node) -> bool:
        labels = node.labels
        is_hosted = statuses is None and bool(labels.keys() & _HOSTED_POOLS)
        is_a_clouds = bool(node.found["spec"].get("providerID")) and INSTANCE_GROUP not in labels
        return is_hosted or (is_a_clouds and (has_strays or runs_unread))

    return [
        name
        for name, node in nodes.items()
        if named[name] or any(taint["key"] in _AUTOSCALERS_TAINTS for taint in node.taints) or may_be_its(node)
    ]


def _groups_with_nodes(status: str) -> list[str]:
    """The status is YAML since release 1.30, and was a text of much the same form before."""
    _, *parts = re.split(r"(?m)^[ -]*[Nn]ame: +(\S+)$", status)
    used = (name for name, rest in zip(parts[::2], parts[1::2]) if re.search(r"(\bregistered=|total: )[1-9]", rest))
    return [_unwrapped(name.rpartition("/")[2]) for name in used]


def _unwrapped(group: str) -> str:
    match = _WRAPPED.fullmatch(group)
    return "".join(match.groups("")) if match else group


def _names_for_group(node: Node) -> set[str]:
    """A node is named after its scale set or instance group, and a machine after its set, with a suffix."""
    pools = {value for key, value in node.labels.items() if _POOL_LABEL.search(key)}
    annotations = node.annotations
    machines = [annotations[key].rpartition("/")[2] for key in _MACHINE_ANNOTATIONS if key in annotations]
    names = [node.name] * bool(node.found["spec"].get("providerID")) + machines
    return {*pools, *machines, *(re.sub(r"(?<=-vmss)\w+$|-(?!vmss)\w+$", "", name) for name in names)}
