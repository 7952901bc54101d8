"""Closing and opening nodes: a pure plan, applied so that no concurrent change to a node is lost."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, Optional

from .._errors import FleetError
from .._fleet.marker import INTENTS, format_marker
from .._text import failure, some
from .api import Api, Object, each
from .nodes import Node
from .reading import read

# What to change in a node as it is now; None for nothing.
Change = Callable[[Node], Optional[Object]]

_ATTEMPTS = 8
CLOSED_BY_ANOTHER = failure("Somebody else cordoned it.", "Ask them, or adopt it with fleet_take_over=true.")
OPENED = failure("Somebody opened it meanwhile.", "Ask them why. drain_nodes and remove_nodes close it anew.")


@dataclass
class Request:
    actor: str
    intent: str | None = None
    reason: str = ""
    # An intent and a reason for single nodes, in place of the two above.
    markers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    relabel: bool = False
    take_over: bool = False

    def __post_init__(self) -> None:
        for name, marker in self.markers.items():
            if not isinstance(marker, Mapping) or marker.get("intent", INTENTS[0]) not in INTENTS:
                raise FleetError(
                    f"The marker for {name} is {marker!r}.", "Write it as {intent: drained, reason: fans}."
                )

    def _intent_for(self, node: Node) -> str | None:
        return self.markers.get(node.name, {}).get("intent", self.intent)

    def close(self, node: Node) -> Object | None:
        if (node.foreign and not self.take_over) or (self.relabel and node.intent in (None, "removing")):
            return None
        why = self.markers.get(node.name, {}).get("reason", self.reason)
        intent = self._intent_for(node) or node.intent or "drained"
        marker = format_marker(intent, self.actor, why)
        if node.cordoned and (marker == node.marker or (node.intent == intent and not why)):
            return None
        return node.closing(marker)

    def may_open(self, node: Node) -> bool:
        return self.take_over or (node.intent is not None and self._intent_for(node) in (None, node.intent))

    def open(self, node: Node) -> Object | None:
        return node.opening() if node.closed and self.may_open(node) else None


def apply(api: Api, nodes: Mapping[str, Node], change: Change) -> None:
    """Taints can only be written as a whole list, so each patch names the version that it was planned on."""

    def conflicts(node: Node) -> bool:
        patch = change(node)
        if patch is None:
            return False
        patch.setdefault("metadata", {})["resourceVersion"] = node.found["metadata"]["resourceVersion"]
        return api.call("PATCH", node.path, patch, also=[404, 409]).status == 409

    for _attempt in range(_ATTEMPTS):
        outdated = [name for name, lost in zip(nodes, each(conflicts, nodes.values())) if lost]
        if not outdated:
            return
        nodes = read(api, outdated, pods=False)
    raise FleetError(f"{some(nodes)} kept changing while we wrote to it.", "Run again.")


def diff(nodes: Mapping[str, Node], patches: Mapping[str, Any]) -> dict[str, str]:
    def line(name: str, closed: bool, marker: str) -> str:
        return f"{name} {'closed' if closed else 'open'} {marker}".rstrip() + "\n"

    markers = {name: next(iter(patch["metadata"]["annotations"].values())) for name, patch in patches.items()}
    return {
        "before": "".join(line(name, nodes[name].closed, nodes[name].marker) for name in patches),
        "after": "".join(line(name, bool(marker), marker or "") for name, marker in markers.items()),
    }
