"""Publishes, reserves or withdraws one node."""

from __future__ import annotations

from typing import Iterable, Mapping

from .._capabilities.offer import Offer
from . import claims, names
from .api import Api, Refusal
from .contents import Contents, Goal
from .listing import Listing, Summary
from .names import Provider
from .wanted import Wanted
from .writer import Writer


class Node:
    def __init__(self, name: str, api: Api, listing: Listing, writer: Writer) -> None:
        self.name = name
        self._api, self._listing, self._writer = api, listing, writer
        self._root = listing.root(name)
        self._under_root = set(listing.children[self._root.uuid])
        self._has_root = self._root.uuid in listing.ours
        self.devices = listing.devices(name)
        self.notes: list[str] = []
        # For each reserved provider that is still allocated, the amount that each consumer holds.
        self.allocated: dict[Provider, dict[str, int]] = {}

    def publish(self, wanted: Wanted, summaries: Mapping[Provider, Summary]) -> None:
        foreign_root = self._listing.foreign_root(self.name)
        offers = self._ours_to_count(wanted, foreign_root)
        reserve = self._is_reserved(summaries) if wanted.reserved is None else wanted.reserved
        # What is stale goes first, since a new provider may stand for the same devices.
        for provider in [found for found in self.devices if found not in offers]:
            self._retire([provider], stale=not reserve)
        for provider in self.allocated:
            self.notes.append(f"{provider.name} is out of date but allocated, so it is reserved until a later run.")
        for provider, offer in offers.items():
            new = provider not in self.devices
            if new and any(stale.kind == provider.kind for stale in self.allocated):
                self.notes.append(f"{provider.name} is left to that run, as it may stand for the same devices.")
                continue
            if new:
                self._create(provider, foreign_root)
            if reserve or not _is_current(summaries.get(provider), offer):
                self._update(provider, offer, reserve, new)
        if foreign_root:  # Nova may have come to the host after us.
            for provider in [found for found in self.devices if found.uuid in self._under_root]:
                self._writer.move(provider, foreign_root)
                self._under_root.remove(provider.uuid)
        self._drop_unused_root()

    def reserve(self) -> None:
        self._reserve(self.devices)

    def withdraw(self) -> None:
        self._retire(list(self.devices))
        self._drop_unused_root()

    def is_free(self) -> bool:
        return not any(map(self._consumers, self.allocated))

    def _ours_to_count(self, wanted: Wanted, foreign_root: str | None) -> dict[Provider, Offer]:
        present = wanted.providers(self._root.node)
        foreign = [found for root in (foreign_root, self._root.uuid) for found in self._listing.foreign_providers(root)]
        offers = claims.unclaimed(self._api, foreign, present)
        for provider, offer in present.items():
            if claimed := offer.count - offers[provider].count:
                self.notes.append(f"{self.name}: Placement has {claimed} of its {offer.model} from another service.")
        return {provider: offer for provider, offer in offers.items() if offer.count}

    def _is_reserved(self, summaries: Mapping[Provider, Summary]) -> bool:
        held = (self._writer.read(provider) for provider in self.devices if provider not in summaries)
        traits = (found[0].traits for found in held if found)
        return any(names.starting(names.RESERVED, found) and names.STALE not in found for found in traits)

    def _create(self, provider: Provider, foreign_root: str | None) -> None:
        if not (foreign_root or self._has_root):
            self._writer.create(self._root, None)
            self._has_root = True
        self._writer.create(provider, foreign_root or self._root.uuid)
        if not foreign_root:
            self._under_root.add(provider.uuid)

    def _update(self, provider: Provider, offer: Offer, reserve: bool, new: bool) -> None:
        held = self._writer.update(provider, Goal(offer, reserve), new)
        if held is None:
            raise Refusal(f"Somebody deleted {provider.name} during the run.", "Run again.")
        if not reserve and (amount := held.inventories[provider.resource_class]["reserved"]):
            self.notes.append(f"{provider.name} keeps somebody else's reservation of {amount}.")

    def _reserve(self, providers: Iterable[Provider], stale: bool = False) -> dict[Provider, Contents]:
        """Allocations are read after the reservation, when no more can come."""
        held = {}
        for provider in providers:
            self.allocated.pop(provider, None)
            held[provider] = self._writer.update(provider, Goal(None, stale=stale)) or Contents()
            if consumers := self._consumers(provider):
                self.allocated[provider] = consumers
        return held

    def _consumers(self, provider: Provider) -> dict[str, int]:
        reply = self._api.call("GET", f"{provider.path}/allocations", also=[404])
        found = reply["allocations"] if reply.ok else {}
        return {consumer: sum(held["resources"].values()) for consumer, held in found.items()}

    def _retire(self, providers: list[Provider], stale: bool = False) -> None:
        """All of them or none, so that a removal which is given up leaves the node whole."""
        held = self._reserve(providers, stale)
        if any(provider in self.allocated for provider in providers):
            return
        for provider, contents in held.items():
            if self._delete(provider, contents, bool(self._listing.children[provider.uuid])):
                self.devices.remove(provider)
                self._under_root.discard(provider.uuid)

    def _drop_unused_root(self) -> None:
        in_use = any(uuid in self._listing.ours or uuid not in self._listing.parents for uuid in self._under_root)
        if self._has_root and not in_use and (found := self._writer.read(self._root)):
            self._has_root = not self._delete(self._root, found[0], bool(self._under_root))

    def _delete(self, provider: Provider, held: Contents, has_children: bool) -> bool:
        if has_children or held.inventories.keys() - {provider.resource_class}:
            what = "provider" if has_children else "inventory"
            self.notes.append(f"{provider.name} stays, because it holds somebody else's {what}.")
            return False
        self._writer.delete(provider, held)
        return True


def _is_current(summary: Summary | None, offer: Offer) -> bool:
    """A summary has no total and no reserved amount, but the count among its traits follows the total."""
    if summary is None:
        return False
    return summary.capacity == offer.count and names.starting(names.OURS, summary.traits) == names.traits_of(offer)
