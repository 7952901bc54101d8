"""What a machine that is powered off would be to Kubernetes, once added."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._fleet.demand import Shape
from ...module_utils._kubernetes import amounts, hived
from ...module_utils._kubernetes.matching import label_text
from ...module_utils._kubernetes.membership import parse_taint
from ...module_utils._kubernetes.nodes import PRODUCT, Node
from ...module_utils._kubernetes.pods import is_gpu_resource
from ...module_utils._kubernetes.shapes import lasting
from .._kubernetes import resources

# The pools of nodes that no label puts in one.
_UNNAMED_POOLS = ("gpu", "cpu")


def expected(settings: Mapping[str, Any], like: Shape, group: str, pool_label: str) -> Shape:
    """The host's own variables, over the shape of a node that it is like."""
    own_labels = {key: label_text(value) for key, value in (settings.get("kubernetes_labels") or {}).items()}
    if virtual_cluster := settings.get("openpai_virtual_cluster"):
        own_labels[hived.VIRTUAL_CLUSTER] = virtual_cluster
    labels = {"kubernetes.io/os": "linux", **group_labels(group, pool_label), **like.labels, **own_labels}
    own_taints = map(parse_taint, settings.get("kubernetes_taints") or ())
    taints = {(taint["key"], taint["effect"]): taint for taint in lasting([*like.taints, *own_taints])}
    return Shape(_resources(settings, like), labels, list(taints.values()))


def _resources(settings: Mapping[str, Any], like: Shape) -> dict[str, int]:
    given, gpus = resources(settings), settings.get("expected_gpus")
    # Slices and shares take the place of whole GPUs.
    if gpus is not None and not any(map(is_gpu_resource, given)):
        given[amounts.WHOLE_GPU] = int(gpus)
    has_own_gpus = any(map(is_gpu_resource, given))
    kept = {name: amount for name, amount in like.resources.items() if not (has_own_gpus and _is_gpu(name))}
    merged = {**kept, **amounts.from_counts(given)}
    return {name: amount for name, amount in merged.items() if amount}


def _is_gpu(resource: str) -> bool:
    return resource == amounts.GPU or is_gpu_resource(resource)


def group_labels(group: str, pool_label: str) -> dict[str, str]:
    """What puts a new node in the group. Its GPUs' model is not ours to give, and a bare key says no value."""
    key, equals, value = group.partition("=")
    if equals:
        return {key.strip(): value.strip()}
    is_a_pool = group and group not in _UNNAMED_POOLS and "/" not in group and group != pool_label
    return {pool_label: group} if is_a_pool and pool_label and pool_label != PRODUCT else {}


def is_in(shape: Shape, group: str, pool_label: str) -> bool:
    capacity = {amounts.WHOLE_GPU: "1"} if any(map(_is_gpu, shape.resources)) else {}
    node = Node({"metadata": {"labels": shape.labels}, "status": {"capacity": capacity}})
    return group in node.groups(pool_label, group)
