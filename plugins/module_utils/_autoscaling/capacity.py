"""How many replicas the cluster's GPUs have room for."""

from __future__ import annotations

from collections import Counter, defaultdict
from decimal import Decimal
from typing import Any, Mapping, Sequence

from .._kubernetes import matching
from .._kubernetes.api import Object
from .._kubernetes.nodes import Node
from .objects import amount
from .workload import gpus_of


def room(pod_spec: Mapping[str, Any], nodes: Sequence[Object], others: Sequence[Object]) -> dict[str, Any]:
    """A replica cannot span nodes, so each node counts for the whole replicas that fit beside the other pods."""
    needs = gpus_of(pod_spec)
    taken: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
    for pod in others:
        for name, count in gpus_of(pod["spec"]).items():
            taken[pod["spec"].get("nodeName", ""), name] += count
    resource = min(needs)
    replicas, total, free = 0, Decimal(), Decimal()
    shapes: Counter[tuple[int, Decimal]] = Counter()
    for node in (Node(found) for found in nodes):
        has = {name: amount(node.status("allocatable").get(name, 0)) for name in needs}
        if not (has[resource] and matching.wants_node(pod_spec, node.name, node.labels)):
            continue
        if when_empty := _fitting(has, needs):
            shapes[when_empty, has[resource]] += 1
        if node.ready and not node.closed and all(_tolerates(pod_spec, taint) for taint in node.taints):
            left = {name: max(has[name] - taken[node.name, name], Decimal()) for name in needs}
            replicas, total, free = replicas + _fitting(left, needs), total + has[resource], free + left[resource]
    per_node, node_gpus = max(shapes, key=lambda shape: (shapes[shape], shape), default=(0, Decimal()))
    return {
        "resource": resource,
        "per_replica": float(needs[resource]),
        "total": float(total),
        "free": float(free),
        "replicas": replicas,
        "node_gpus": float(node_gpus),
        "replicas_per_node": per_node,
    }


def _fitting(has: Mapping[str, Decimal], needs: Mapping[str, Decimal]) -> int:
    return min(int(has[name] // count) for name, count in needs.items())


def _tolerates(pod_spec: Mapping[str, Any], taint: Mapping[str, str]) -> bool:
    # An admission plugin lets a pod tolerate the taint that is named after a resource it asks for.
    if taint["effect"] == "PreferNoSchedule" or taint["key"] in gpus_of(pod_spec):
        return True
    return matching.tolerates(pod_spec.get("tolerations", ()), taint)
