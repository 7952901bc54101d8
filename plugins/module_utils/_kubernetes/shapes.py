"""What a node offers to users' pods."""

from __future__ import annotations

from collections import Counter
from typing import Iterable, Mapping

from .._fleet.demand import Shape
from . import amounts, hold
from .nodes import PRODUCT, Node
from .pod_rules import is_among
from .standing import TAKING_OUT

# These are true of one node, or of one moment.
_PASSING_LABELS = (
    *("hostname", "/node", "instance-id", "/internal-ip", "/external-ip"),
    *("nvidia.com/gfd.timestamp", "nvidia.com/gpu-driver-upgrade-state", *hold.KEEP_OFF["labels"]),
)
_PASSING_TAINTS = (
    *(*hold.KEYS, *TAKING_OUT, "node.cloudprovider.kubernetes.io/*", "node.cluster.x-k8s.io/uninitialized"),
    *("karpenter.sh/unregistered", "*/agent-not-ready", "*-taint.cluster-autoscaler.kubernetes.io/*"),
)


def shape_of(node: Node, daemons: Counter[str]) -> Shape:
    resources = amounts.offered(node.status("allocatable")) | Counter({amounts.GPU: len(node.devices)})
    labels = {key: value for key, value in node.labels.items() if not key.endswith(_PASSING_LABELS)}
    if node.model:  # Its pool is named after this, which DRA tells even without GPU feature discovery.
        labels[PRODUCT] = node.model
    return Shape(dict(resources - daemons), labels, lasting(node.taints))


def lasting(taints: Iterable[Mapping[str, str]]) -> list[dict[str, str]]:
    return [
        {key: value for key, value in taint.items() if key != "timeAdded"}
        for taint in taints
        if taint["effect"] != "PreferNoSchedule" and not is_passing(taint["key"])
    ]


def is_passing(key: str) -> bool:
    """Of a taint that says how a node is just now."""
    return is_among([key], _PASSING_TAINTS)
