"""How many of a group's workers may be out of service at once."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from dataclasses import replace
from fractions import Fraction
from typing import Collection, Iterable, Mapping

from .._errors import FleetError
from .._text import some
from .member import Member


class Budget:
    def __init__(
        self,
        limit: object,
        groups: Mapping[str, Collection[str]] | None = None,
        variable: str = "fleet_max_unavailable",
    ) -> None:
        """`groups` names the nodes of each group, where those are not the members' own groups."""
        self._groups = groups
        self.text = "".join(str(limit).split())
        if not re.fullmatch(r"\d{1,9}|(100|\d{1,2}(\.\d{1,4})?)%", self.text):
            raise FleetError(f"{variable} is {str(limit)!r}.", "Give a whole number such as 2, or a share up to 100%.")

    def allowed(self, size: int) -> int:
        if self.text.endswith("%"):
            return math.ceil(Fraction(self.text[:-1]) * size / 100)
        return int(self.text)

    def check(self, members: Iterable[Member], closing: Collection[str]) -> None:
        """Refuse to close these nodes if that takes any group over the limit."""
        chosen = set(closing)
        problems, needed = [], 0
        for group, workers in _workers_by_group(self._regrouped(members)).items():
            out = [_as_out(worker) for worker in workers if not worker.in_service]
            more = sum(worker.in_service and worker.name in chosen for worker in workers)
            allowed = self.allowed(len(workers))
            if more and len(out) + more > allowed:
                needed = max(needed, len(out) + more)
                already = f" ({some(out)} already out)" if out else ""
                problems.append(f"{len(out) + more} of {len(workers)} in {group}{already}, where {allowed} may be")
        if problems:
            raise FleetError(
                f"Over the budget fleet_max_unavailable={self.text}. Nodes out at once would be {'; '.join(problems)}.",
                f"Select fewer nodes, or allow it with -e fleet_max_unavailable={needed}.",
            )

    def _regrouped(self, members: Iterable[Member]) -> Iterable[Member]:
        if self._groups is None:
            return members
        known = {member.name: member for member in members}
        pairs = ((group, name) for group, names in self._groups.items() for name in names if name in known)
        return [replace(known[name], groups=[group]) for group, name in pairs]

    def fit(self, members: Iterable[Member], candidates: Iterable[Member]) -> list[Member]:
        """As many of the candidates, in their order, as may be closed."""
        room = Room(self, members)
        return [candidate for candidate in candidates if room.take([candidate])]


class Room:
    """How many more of each group may go out."""

    def __init__(self, budget: Budget, members: Iterable[Member]) -> None:
        self._left = Counter(
            {
                group: budget.allowed(len(workers)) - sum(not worker.in_service for worker in workers)
                for group, workers in _workers_by_group(members).items()
            }
        )

    def has(self, members: Iterable[Member]) -> bool:
        return all(self._left[group] >= count for group, count in _sizes(members).items())

    def take(self, members: Collection[Member]) -> bool:
        """All of them, or none."""
        if fits := self.has(members):
            self._left.subtract(_sizes(members))
        return fits

    def places(self, members: Iterable[Member]) -> int:
        """About how many of these can be out at once."""
        by_groups = {tuple(_groups(member)) for member in members}
        return max(sum(min(self._left[group] for group in groups) for groups in by_groups), 1)


def _sizes(members: Iterable[Member]) -> Counter[str]:
    return Counter(group for member in members for group in _groups(member))


def _as_out(member: Member) -> str:
    return f"{member.name} {member.withheld}" if member.is_up else member.name


def _groups(member: Member) -> list[str]:
    return member.groups or ["no group"]


def _workers_by_group(members: Iterable[Member]) -> dict[str, list[Member]]:
    grouped = defaultdict(list)
    for member in members:
        if not (member.dormant or member.never_opened):
            for group in _groups(member):
                grouped[group].append(member)
    return grouped
