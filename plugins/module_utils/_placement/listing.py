"""What Placement tells about all providers at once."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Iterable

from .._text import some
from . import names
from .api import Api, Refusal
from .names import Provider


class Listing:
    """Every provider's name and place, from one call."""

    def __init__(self, api: Api) -> None:
        self.ours: dict[str, Provider] = {}
        self.parents: dict[str, str | None] = {}
        self.children: dict[str | None, set[str]] = defaultdict(set)
        self._by_node: dict[str, list[Provider]] = defaultdict(list)
        self._foreign_roots: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._foreign_by_root: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for found in api.get("/resource_providers")["resource_providers"]:
            self.parents[found["uuid"]] = found["parent_provider_uuid"]
            self.children[found["parent_provider_uuid"]].add(found["uuid"])
            if provider := Provider.recognise(found["name"], found["uuid"]):
                self.ours[found["uuid"]] = provider
                self._by_node[provider.node.lower()].append(provider)
                continue
            self._foreign_by_root[found["root_provider_uuid"]].append(found)
            if not found["parent_provider_uuid"]:
                self._foreign_roots[_short(found["name"])].append(found)

    def root(self, node: str) -> Provider:
        """Our own root for the node, which need not exist, in the letter case that the node was published in."""
        return Provider(next((found.node for found in self._by_node[node.lower()]), node))

    def devices(self, node: str) -> list[Provider]:
        return [found for found in self._by_node[node.lower()] if found.kind]

    def foreign_root(self, node: str) -> str | None:
        """The UUID of the root that Nova, or anybody else, has named after this host."""
        alike = self._foreign_roots[_short(node)]
        exact = [found for found in alike if found["name"].lower() == node.lower()]
        matches = exact or [found for found in alike if "." not in node or "." not in found["name"]]
        if len(matches) > 1:
            raise Refusal(
                f"Placement has several roots that could be this node: {some(found['name'] for found in matches)}.",
                "Delete those that are out of date.",
            )
        return matches[0]["uuid"] if matches else None

    def foreign_providers(self, root: str | None) -> list[dict[str, Any]]:
        return self._foreign_by_root[root] if root else []


def _short(host: str) -> str:
    return host.lower().partition(".")[0]


@dataclass
class Summary:
    traits: frozenset[str]
    capacity: int
    free: int


def available(api: Api, listing: Listing, providers: Iterable[Provider], count: int) -> dict[Provider, Summary]:
    """Ours that could be allocated `count` devices now, among the classes of these providers.

    A query names one class, and fails on a trait that Placement has never seen, so it asks for no capability.
    """
    found = {}
    for resource_class in sorted({provider.resource_class for provider in providers}):
        reply = api.get(
            "/allocation_candidates",
            resources=f"{resource_class}:{count}",
            required=names.DEVICE,
            root_required="!COMPUTE_STATUS_DISABLED",
        )
        summaries = reply["provider_summaries"]
        for uuid in (uuid for request in reply["allocation_requests"] for uuid in request["allocations"]):
            provider = listing.ours.get(uuid)
            if provider and provider.resource_class == resource_class:
                amounts = summaries[uuid]["resources"][resource_class]
                traits = frozenset(summaries[uuid]["traits"])
                found[provider] = Summary(traits, amounts["capacity"], amounts["capacity"] - amounts["used"])
    return found
