"""Plans the writes to one device provider, in an order that is safe to interrupt."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Mapping

from .._capabilities.offer import Offer
from . import names
from .names import COUNT, OURS, RESERVED, starting


@dataclass(frozen=True)
class Contents:
    traits: frozenset[str] = frozenset()
    inventories: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def shown(self) -> dict[str, Any]:
        amounts = {name: {key: found[key] for key in ("total", "reserved")} for name, found in self.inventories.items()}
        return {"traits": sorted(self.traits), "inventories": amounts}


@dataclass(frozen=True)
class Goal:
    # None changes only the reservation.
    offer: Offer | None
    reserved: bool = True
    stale: bool = False


def stages(now: Contents, resource_class: str, goal: Goal) -> list[Contents]:
    """Each stage is one write away from the one before.

    A write replaces all the traits or all the inventories, so whatever is not ours is carried along.
    """
    held = now.inventories.get(resource_class, {})
    total = goal.offer.count if goal.offer else held.get("total")
    if not total:
        return []
    theirs = _reserved_by_others(now, held, total)
    note = {f"{RESERVED}{theirs}"} if goal.reserved and theirs < total else set()
    if goal.offer:
        described = (now.traits - starting(OURS, now.traits)) | names.traits_of(goal.offer)
    else:
        described = now.traits | {names.STALE} if goal.stale else now.traits - {names.STALE}
    last = (described - starting(RESERVED, described)) | note
    # The note is there for as long as our reservation is, and the count is never ahead of the inventory.
    first = last | (note or starting(RESERVED, now.traits))
    if held:
        first = (first - starting(COUNT, first)) | starting(COUNT, now.traits)
    inventory = {**held, "total": total, "reserved": total if goal.reserved else theirs}
    middle = Contents(first, {**now.inventories, resource_class: inventory})
    path = [now, replace(now, traits=first), middle, replace(middle, traits=last)]
    return [stage for before, stage in zip(path, path[1:]) if stage != before]


def _reserved_by_others(now: Contents, held: Mapping[str, Any], total: int) -> int:
    if not held:
        return 0
    amount: int = held["reserved"]
    noted = names.number(RESERVED, now.traits)
    if noted is not None and amount == held["total"]:
        amount = noted
    # Somebody's drain covers the devices that are added, too.
    return total if amount >= held["total"] else min(amount, total)
