"""Leaves out the devices that Cyborg, Nova or anybody else already counts.

Owner traits decide nothing, since most of Cyborg's drivers set none. Names and inventories do.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from typing import Any, Iterable, Mapping

from .._capabilities.offer import Offer
from .api import Api
from .names import Provider

# 0000:3b:00.0 for Cyborg and for Nova's PCI devices, pci_0000_3b_00_0 for Nova's vGPUs, a longer domain for NVML.
_ADDRESS = re.compile(r"(?:([0-9a-f]{4,8})[:_])?([0-9a-f]{2})[:_]([0-9a-f]{2})[._]([0-7])(?![0-9a-f])", re.IGNORECASE)


def unclaimed(
    api: Api, foreign: Iterable[Mapping[str, Any]], offers: Mapping[Provider, Offer]
) -> dict[Provider, Offer]:
    """The offers with their counts lowered, perhaps to 0, by what these providers of the same host hold."""
    addresses = {provider: set(map(_address, offer.pci_addresses)) - {None} for provider, offer in offers.items()}
    known = set().union(*addresses.values())
    named = set()
    # By kind: devices of a provider whose name has no address, and of one whose address we cannot compare.
    nameless: Counter[str] = Counter()
    elsewhere: Counter[str] = Counter()
    for found in foreign if offers else ():
        address = _address(found["name"])
        if address in known:
            named.add(address)
        elif not (address and all(addresses.values())):
            reply = api.call("GET", f"/resource_providers/{found['uuid']}/inventories", also=[404])
            (elsewhere if address else nameless).update(_devices(reply["inventories"] if reply.ok else {}))

    def claimed(provider: Provider) -> int:
        # A device that could be in either of two groups is taken from both: too few is safer than too many.
        mine = addresses[provider]
        return nameless[provider.kind] + (len(mine & named) if mine else elsewhere[provider.kind])

    return {key: replace(offer, count=max(offer.count - claimed(key), 0)) for key, offer in offers.items()}


def _address(text: str) -> tuple[int, ...] | None:
    found = _ADDRESS.findall(text)
    return tuple(int(part or "0", 16) for part in found[-1]) if found else None


def _devices(inventories: Mapping[str, Mapping[str, Any]]) -> Counter[str]:
    found: Counter[str] = Counter()
    for name, inventory in inventories.items():
        if name == "FPGA":
            found["fpga"] += inventory["total"]
        elif name == "PGPU" or name.startswith("CUSTOM_PCI_10DE_"):  # Nova's class for an NVIDIA device.
            found["gpu"] += inventory["total"]
        elif name == "VGPU":  # Slices of one GPU.
            found["gpu"] += 1
    return found
