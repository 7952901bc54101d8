"""Checks what placement_providers is asked to publish."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Mapping

from .._accelerators.names import slug
from .._capabilities.offer import Offer, is_capability_name
from .._errors import FleetError
from .._options import accepted, validate
from .names import CLASSES, Provider

_GROUP: dict[str, dict[str, Any]] = {
    "kind": {"type": "str", "default": "gpu"},
    "model": {"type": "str"},
    "count": {"type": "int", "default": 1},
    "memory_gib": {"type": "float"},
    "capabilities": {"type": "list", "elements": "str", "default": []},
    "pci_addresses": {"type": "list", "elements": "str", "default": []},
}
_NODE = {"devices": {"type": "list", "required": True}, "reserved": {"type": "bool"}}
_LONGEST_NAME = 200
_MOST = 1_000_000


@dataclass
class Wanted:
    offers: list[Offer]
    # None leaves our reservation as it is.
    reserved: bool | None

    @classmethod
    def parse(cls, node: str, given: Any) -> Wanted:
        try:
            if not re.fullmatch(r"[\w.@-]+", node, re.ASCII):
                raise ValueError("a name has only letters, digits and _.@-")
            if given is None:
                raise ValueError("state=present needs its devices")
            values = _checked(given, _NODE)
            wanted = cls([_offer(_checked(group, _GROUP)) for group in values["devices"] or ()], values["reserved"])
            if any(len(provider.name) > _LONGEST_NAME for provider in wanted.providers(node)):
                raise ValueError(f"its name and model make a provider's name of over {_LONGEST_NAME} characters")
        except (FleetError, ValueError, TypeError) as error:
            raise FleetError(
                f"The node {node[:80]!r} cannot be published: {str(error).rstrip('.')}.",
                "Write nodes as in {gpu01: {devices: [{kind: gpu, model: h100, count: 8, capabilities: [fp8]}]}}.",
            ) from None
        return wanted

    def providers(self, node: str) -> dict[Provider, Offer]:
        """One for each group and not for each device, or a query for PGPU:2 would find nothing."""
        found = {}
        seen: Counter[tuple[str, str]] = Counter()
        for offer in sorted(self.offers, key=lambda offer: (sorted(offer.pci_addresses), repr(offer))):
            seen[offer.kind, offer.model] += 1
            ordinal = seen[offer.kind, offer.model]
            found[Provider(node, offer.kind, offer.model, str(ordinal) if ordinal > 1 else "")] = offer
        return found


def _checked(given: Any, spec: Mapping[str, Any]) -> Mapping[str, Any]:
    if not isinstance(given, Mapping):
        raise ValueError(f"{str(given)[:60]!r} is not a dictionary of {', '.join(spec)}")
    return accepted(validate(spec, dict(given), ""), "")


def _offer(group: Mapping[str, Any]) -> Offer:
    kind = (group["kind"] or "gpu").strip().lower()
    if kind not in CLASSES:
        raise ValueError(f"the kind {kind!r} is none of {', '.join(CLASSES)}")
    if not all(0 <= amount <= _MOST for amount in (group["count"], group["memory_gib"] or 0)):
        raise ValueError(f"count and memory_gib are from 0 to {_MOST}")
    capabilities = sorted({name.strip().lower() for name in group["capabilities"] or ()})
    for name in capabilities:
        if not is_capability_name(name):
            raise ValueError(f"{name[:80]!r} cannot name a capability")
    return Offer(
        kind=kind,
        model=slug(group["model"] or "") or "unknown",
        count=group["count"],
        memory_gib=group["memory_gib"] and round(group["memory_gib"]),
        capabilities=capabilities,
        pci_addresses=group["pci_addresses"] or [],
    )
