"""Fits waiting work onto the nodes that there are, in the queue's order, and onto as few more as it needs."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ...module_utils._fleet.demand import COPIES, Shape, Work
from ...module_utils._kubernetes import matching


@dataclass(eq=False)
class Place:
    """A node, or a machine that could become one."""

    name: str
    shape: Shape
    free: dict[str, int]
    in_group: bool = True
    is_empty: bool = True
    # The first waiting job that it is needed for.
    wanted_by: str = ""

    @classmethod
    def empty(cls, name: str, shape: Shape) -> Place:
        return cls(name, shape, dict(shape.resources))

    @property
    def is_vague(self) -> bool:
        """No such machine has been a member yet, so only trying one can tell what it takes."""
        return "cpu" not in self.shape.resources


@dataclass
class Fit:
    bought: list[Place] = field(default_factory=list)
    # How many jobs have room on the nodes that there are or that are coming, on more nodes, and on neither.
    served: int = 0
    needing: int = 0
    unserved: int = 0
    never: list[Work] = field(default_factory=list)
    # By work, the places of each job that has room.
    places: dict[str, list[list[str]]] = field(default_factory=dict)


class Fitter:
    def __init__(self, usable: Sequence[Place], others: Sequence[Place], on_offer: Sequence[Place], most: int) -> None:
        """`others` take no work now, and could one day. The group may have `most` nodes."""
        self._usable, self._on_offer, self._most = list(usable), list(on_offer), most
        self._every, self._offered = [*usable, *others, *on_offer], set(on_offer)
        self._accepting: dict[str, set[Place]] = {}
        self._sizes: dict[str, Counter[tuple[bool, tuple[tuple[str, int], ...]]]] = {}
        # Some work suits only other groups' nodes.
        self.passed_over = False

    def fit(self, queue: Iterable[Work], room: int) -> Fit:
        """With at most `room` more nodes."""
        found = Fit()
        for work in queue:
            ours, others = self._when_empty(work)
            if ours + others < work.parts:
                self._try_one(work, found, room)
            elif ours:
                self._place(work, found, room)
            else:
                self.passed_over = True
        return found

    def _accepts(self, work: Work) -> set[Place]:
        if (key := _constraints(work)) not in self._accepting:
            self._accepting[key] = {place for place in self._every if not place.is_vague and _admits(place, work)}
        return self._accepting[key]

    def _when_empty(self, work: Work) -> tuple[int, int]:
        """How many of a job's parts the group could hold, and the other groups. Most nodes are alike."""
        if (key := _constraints(work)) not in self._sizes:
            self._sizes[key] = Counter(
                (one.in_group, tuple(one.shape.resources.items())) for one in self._accepts(work)
            )
        ours, others = list[int](), 0
        for (in_group, resources), nodes in self._sizes[key].items():
            if in_group:
                ours += [_parts(work, dict(resources))] * nodes
            else:
                others += _parts(work, dict(resources)) * nodes
        return sum(sorted(ours, reverse=True)[: self._most]), others

    def _with_room(self, work: Work, places: list[Place]) -> list[Place]:
        for name, amount in work.resources.items():
            places = [place for place in places if place.free.get(name, 0) >= amount] if amount else places
        accepting = self._accepts(work)
        return [place for place in places if place in accepting and _room(work, place)]

    def _place(self, work: Work, found: Fit, room: int) -> None:
        places, offered = self._with_room(work, self._usable), self._with_room(work, self._on_offer)
        for done in range(work.count):
            shares = dict(_share_out(work, places, offered[: max(room - len(found.bought), 0)]))
            if sum(shares.values()) < work.parts:
                found.unserved += work.count - done
                for place in (place for place in places if place.is_empty):  # The job is gathering them.
                    place.wanted_by, place.free, place.is_empty = work.name, {}, False
                return
            while offered and offered[0] in shares:
                places.append(self._buy(offered.pop(0), found))
            needs_more = any(place in found.bought for place in shares)
            found.needing, found.served = found.needing + needs_more, found.served + (not needs_more)
            found.places.setdefault(work.name, []).append([place.name for place in shares])
            for place, count in shares.items():
                _take(work, place, count)
            if work.apart == COPIES:
                places = [place for place in places if place not in shares]
            while places and not _room(work, places[0]):
                del places[0]

    def _buy(self, place: Place, found: Fit) -> Place:
        self._on_offer.remove(place)
        self._usable.append(place)
        found.bought.append(place)
        return place

    def _try_one(self, work: Work, found: Fit, room: int) -> None:
        """It fits nothing that is known."""

        def may_fit(place: Place) -> bool:
            gpus = place.shape.resources.get("gpu", math.inf)
            return place.is_vague and place.in_group and gpus >= work.resources.get("gpu", 0)

        trial = next(filter(may_fit, self._usable), None)
        if not trial and len(found.bought) < room and (offered := next(filter(may_fit, self._on_offer), None)):
            trial = self._buy(offered, found)
        if trial:
            trial.wanted_by, trial.is_empty = trial.wanted_by or work.name, False
            found.needing += work.count * (trial in found.bought)
            found.served += work.count * (trial not in found.bought)
        elif any(map(may_fit, self._every)):
            found.unserved += work.count
        else:
            found.never.append(work)

    def move_out(self, place: Place, tenants: Iterable[Work]) -> bool:
        """Take it away, if its services fit on the other nodes. A pass that gives back buys nothing."""
        others = [other for other in self._usable if other is not place and other not in self._offered]
        before = {other: (other.free, other.is_empty, other.wanted_by) for other in others} if tenants else {}
        for work in tenants:
            for _copy in range(work.count):
                shares = dict(_share_out(work, self._with_room(work, others), ()))
                if sum(shares.values()) < work.parts:
                    for other, was in before.items():
                        other.free, other.is_empty, other.wanted_by = was
                    return False
                for other, count in shares.items():
                    _take(work, other, count)
        self._usable = others
        return True


def _constraints(work: Work) -> str:
    return json.dumps([work.terms, work.tolerations])


def _admits(place: Place, work: Work) -> bool:
    is_selected = not work.terms or matching.is_in_terms(
        {"nodeSelectorTerms": work.terms}, place.name, place.shape.labels
    )
    return is_selected and all(matching.tolerates(work.tolerations, taint) for taint in place.shape.taints)


def _parts(work: Work, free: dict[str, int]) -> int:
    most = 1 if work.apart else work.parts
    for name, amount in work.resources.items():
        if amount and not (most := min(most, max(free.get(name, 0), 0) // amount)):
            break
    return most


def _room(work: Work, place: Place) -> int:
    return _parts(work, place.free) if place.free and (place.is_empty or not work.exclusive) else 0


def _share_out(work: Work, places: Iterable[Place], offered: Iterable[Place]) -> Iterator[tuple[Place, int]]:
    left = work.parts
    for group in (places, offered):
        for place in group:
            if count := min(_room(work, place), left):
                yield place, count
                left -= count
            if not left:
                return


def _take(work: Work, place: Place, count: int) -> None:
    taken = Counter({name: amount * count for name, amount in work.resources.items()})
    place.free = {} if work.exclusive else {name: amount - taken[name] for name, amount in place.free.items()}
    place.wanted_by, place.is_empty = place.wanted_by or work.name, False
