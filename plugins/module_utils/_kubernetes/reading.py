"""Reads nodes and their pods, in a number of calls that does not grow with the selection."""

from __future__ import annotations

import re
import time
from typing import Iterator, Mapping, Sequence

from .._errors import FleetError
from .._text import some
from .api import Api, Object, each, timestamp
from .nodes import Node
from .pods import Pod, controller_of

# A field selector takes one node. Past this many, listing the whole cluster is cheaper.
_FEW = 8
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


def check_names(names: Sequence[str]) -> None:
    if wrong := [name for name in names if not _NAME.fullmatch(name)]:
        raise FleetError(
            f"{some(wrong)} cannot name a Kubernetes node.", "Use lowercase letters, digits, inner hyphens and dots."
        )


def read(api: Api, names: Sequence[str] | None = None, pods: bool = True) -> dict[str, Node]:
    """Those of the named nodes that exist; with None, all."""
    if names is not None and len(names) <= _FEW:
        check_names(names)
        found = [node for node in each(lambda name: api.get(f"/api/v1/nodes/{name}"), names) if node]
    else:
        wanted = set(names or ())
        found = [node for node in api.items("/api/v1/nodes") if names is None or node["metadata"]["name"] in wanted]
    nodes = {node["metadata"]["name"]: Node(node, read_at=timestamp(api.now())) for node in found}
    if pods:
        add_pods(api, nodes)
    return nodes


def add_pods(api: Api, nodes: Mapping[str, Node]) -> None:
    selectors = [f"{_UNFINISHED},spec.nodeName={name}" for name in nodes] if len(nodes) <= _FEW else [_UNFINISHED]
    pages = each(lambda selector: api.items("/api/v1/pods", fieldSelector=selector), selectors)
    found = [pod for page in pages for pod in page if pod["spec"].get("nodeName") in nodes]
    training_sets = _training_sets(api, found)
    for pod in found:
        nodes[pod["spec"]["nodeName"]].pods.append(Pod.parse(pod, training_sets))


def _training_sets(api: Api, pods: Sequence[Object]) -> set[str]:
    """Some training operators, such as MPIJob's first, run their workers as a StatefulSet."""
    if not any(controller_of(pod).get("kind") == "StatefulSet" for pod in pods):
        return set()
    every = api.items("/apis/apps/v1/statefulsets")
    return {found["metadata"]["uid"] for found in every if controller_of(found).get("kind", "").endswith("Job")}


def pick(nodes: Mapping[str, Node], names: Sequence[str]) -> dict[str, Node]:
    if unknown := [name for name in names if name not in nodes]:
        raise FleetError(f"Kubernetes has no node {some(unknown)}.", "Check the name.", unknown_nodes=unknown)
    return {name: nodes[name] for name in names}


def rounds(seconds: float) -> Iterator[float]:
    """Yield the time left, at once and then at growing intervals, ending with 0 or less."""
    deadline, pause = time.monotonic() + seconds, 0.25
    while True:
        left = deadline - time.monotonic()
        yield left
        if left <= 0:
            return
        time.sleep(max(min(pause, deadline - time.monotonic()), 0))
        pause = min(pause * 1.3, 3)
