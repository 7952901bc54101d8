"""How our providers, resource classes and traits are spelled."""

from __future__ import annotations

import uuid
from dataclasses import dataclass
from typing import Iterable

from .._capabilities.offer import Offer

CLASSES = {"gpu": "PGPU", "fpga": "FPGA", "npu": "CUSTOM_GPUFLEET_NPU", "other": "CUSTOM_GPUFLEET_ACCELERATOR"}

OURS = "CUSTOM_GPUFLEET_"
DEVICE = f"{OURS}DEVICE"
CAPABILITY = f"{OURS}CAN_"
MODEL = f"{OURS}MODEL_"
MEMORY = f"{OURS}MEMORY_GIB_"
COUNT = f"{OURS}COUNT_"
# Says that the reservation is ours, and how much somebody else had reserved before it.
RESERVED = f"{OURS}RESERVED_FROM_"
# Says that the provider is reserved only to be deleted, while its node is open.
STALE = f"{OURS}STALE"

# Holds the format's version. To this one, the providers of a later version are somebody else's.
_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "gpufleet/1")


@dataclass(frozen=True)
class Provider:
    """One of ours: a node's root, or a group of its alike devices.

    The UUID follows from the name, so a provider is known as ours from the call that creates it. The name is never the
    bare host's, which Nova needs for its own root, nor Cyborg's HOST_ADDRESS.
    """

    node: str
    kind: str = ""
    model: str = ""
    # Tells a node's further groups of one model apart.
    ordinal: str = ""

    @classmethod
    def recognise(cls, name: str, its_uuid: str) -> Provider | None:
        parts = name.split(":")
        if parts[0] != "gpufleet" or len(parts) not in (2, 4, 5):
            return None
        found = cls(*parts[1:])
        return found if found.uuid == its_uuid else None

    @property
    def name(self) -> str:
        return ":".join(filter(None, ["gpufleet", self.node, self.kind, self.model, self.ordinal]))

    @property
    def uuid(self) -> str:
        return str(uuid.uuid5(_NAMESPACE, self.name))

    @property
    def path(self) -> str:
        return f"/resource_providers/{self.uuid}"

    @property
    def resource_class(self) -> str:
        return CLASSES.get(self.kind, "")


def starting(prefix: str, traits: Iterable[str]) -> frozenset[str]:
    return frozenset(trait for trait in traits if trait.startswith(prefix))


def number(prefix: str, traits: Iterable[str]) -> int | None:
    endings = (trait[len(prefix) :] for trait in starting(prefix, traits))
    return max((int(ending) for ending in endings if ending.isdigit()), default=None)


def capabilities_in(traits: Iterable[str]) -> list[str]:
    return sorted(trait[len(CAPABILITY) :].lower() for trait in starting(CAPABILITY, traits))


def traits_of(offer: Offer) -> frozenset[str]:
    memory = [f"{MEMORY}{offer.memory_gib}"] if offer.memory_gib else []
    capabilities = (CAPABILITY + name.upper() for name in offer.capabilities)
    return frozenset([DEVICE, MODEL + offer.model.upper(), f"{COUNT}{offer.count}", *memory, *capabilities])


def offer_of(provider: Provider, traits: frozenset[str]) -> Offer:
    return Offer(
        kind=provider.kind,
        model=provider.model,
        count=number(COUNT, traits) or 0,
        memory_gib=number(MEMORY, traits),
        capabilities=capabilities_in(traits),
    )
