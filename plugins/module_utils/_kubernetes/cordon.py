"""Closing and opening nodes: a pure plan, applied so that no concurrent change to a node is lost."""

from __future__ import annotations

from typing import Any, Callable, Iterable, Mapping, Optional

from .._errors import FleetError
from .._fleet.marking import ASK_OR_ADOPT, GONE, Marking
from .._text import failure, some
from . import hold
from .api import Api, Object, each
from .nodes import Node
from .reading import read

# What to change in a node as it is now; None for nothing.
Change = Callable[[Node], Optional[Object]]

_ATTEMPTS = 8
_OUTDATED = (404, 409)
CLOSED_BY_ANOTHER = failure("Somebody else cordoned it.", ASK_OR_ADOPT)


class Request(Marking):
    def lost_among(self, names: Iterable[str], nodes: Mapping[str, Node]) -> dict[str, dict[str, str]]:
        members = {name: nodes[name].as_member() for name in names if name in nodes and self.compares(name)}
        return {name: found for name in names if (found := self.lost(name, members.get(name)))}

    def close(self, node: Node) -> Object | None:
        if node.foreign and not self.take_over:
            return None
        if self.relabel and not self.may_relabel(node.name, node.intent, node.closed, is_out=bool(node.intent)):
            return None
        patch = node.closing(self.marker_for(node.name, node.intent, node.marker if node.was_marked else ""))
        return None if hold.is_in_place(patch, node.found) else patch

    def open(self, node: Node) -> Object | None:
        is_ours = self.may_open(node.name, node.intent) if node.closed else node.was_marked or node.shunned
        return node.opening() if is_ours else None


def apply(api: Api, nodes: Mapping[str, Node], change: Change) -> dict[str, dict[str, str]]:
    """Returns a failure for each node that has left the cluster.

    Taints can only be written as a whole list, so each patch names the version that it was planned on.
    """

    def is_outdated(node: Node) -> bool:
        patch = change(node)
        if patch is None:
            return False
        patch.setdefault("metadata", {})["resourceVersion"] = node.found["metadata"]["resourceVersion"]
        return api.call("PATCH", node.path, patch, also=_OUTDATED).status in _OUTDATED

    gone: dict[str, dict[str, str]] = {}
    for _attempt in range(_ATTEMPTS):
        outdated = [name for name, lost in zip(nodes, each(is_outdated, nodes.values())) if lost]
        if not outdated:
            return gone
        nodes = read(api, outdated, pods=nodes[outdated[0]].has_pods)
        gone.update({name: GONE for name in outdated if name not in nodes})
    raise FleetError(f"{some(nodes)} kept changing while we wrote to it.", "Run again.")


def shun(api: Api, wanted: Mapping[str, bool]) -> dict[str, Any]:
    def change(node: Node) -> Object | None:
        if node.closed or node.shunned == wanted[node.name]:
            return None
        others = [taint for taint in node.taints if taint["key"] != hold.SHUNNED["key"]]
        return {"spec": {"taints": [*others, *[hold.SHUNNED] * wanted[node.name]] or None}}

    nodes = {name: node for name, node in read(api, list(wanted), pods=False).items() if change(node)}
    apply(api, nodes, change)
    return {"changed": bool(nodes)}


def diff(nodes: Mapping[str, Node], patches: Mapping[str, Any]) -> dict[str, str]:
    def line(name: str, closed: bool, marker: str) -> str:
        return f"{name} {'closed' if closed else 'open'} {marker}".rstrip() + "\n"

    markers = {name: patch["metadata"]["annotations"][hold.MARKER] for name, patch in patches.items()}
    return {
        "before": "".join(line(name, nodes[name].closed, nodes[name].marker) for name in patches),
        "after": "".join(line(name, bool(marker), marker or "") for name, marker in markers.items()),
    }
