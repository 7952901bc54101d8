"""What the passes remember, on the cluster's side: who is at work, what has gone wrong, and what each machine is."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.demand import Shape
from ...module_utils._text import some
from .. import _hostlist
from .._engine import clock
from .._engine.in_a_play import is_running
from ..platform import Scheduler

_NAME = "scaling"
ADD, REMOVE = "add", "remove"
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
# From another control node, a pass that was killed looks like one that is at work, until this time is up.
USUAL_SECONDS = 30 * _MINUTE
# By then a process id may have been given out again.
_LONGEST_PASS = 6 * _HOUR


@dataclass
class Setback:
    """Failures in a row, each of which doubles the wait."""

    count: int = 0
    until: float = 0
    cause: str = ""
    # Of a machine: the pass's hook found it off and switched it on, and it never answered.
    never_booted: bool = False

    @property
    def is_on(self) -> bool:
        return clock.now() < self.until

    @property
    def is_forgotten(self) -> bool:
        return clock.now() >= self.until + _DAY

    def again(self, cause: str, first: int = _MINUTE, longest: int = 6 * _HOUR) -> Setback:
        count = 0 if self.is_forgotten else self.count
        return Setback(count + 1, round(clock.now()) + min(first * 2 ** min(count, 20), longest), cause)


@dataclass
class Claim:
    """A pass's word that it adds or removes these nodes, or grows a cloud's group to this size."""

    group: str
    doing: str
    nodes: list[str]
    size: int = 0
    # Passes before it that did not finish this.
    tries: int = 0
    since: float = 0
    host: str = ""
    process: int = 0

    def begin(self) -> None:
        self.since, self.host, self.process = round(clock.now()), socket.gethostname(), os.getppid()

    @property
    def is_live(self) -> bool:
        age = clock.now() - self.since
        if self.host == socket.gethostname():
            return age < _LONGEST_PASS and is_running(self.process)
        return bool(self.host) and age < USUAL_SECONDS * 2 ** min(self.tries, 4)

    def __str__(self) -> str:
        if self.nodes:
            return f"{'add' if self.doing == ADD else 'give back'} {_hostlist.fold(self.nodes)}"
        return f"grow {self.group} to {self.size}" if self.size else f"finish the growth of {self.group}"


@dataclass
class Floor:
    """A group's fleet_min and fleet_spare, for the passes of groups that share its nodes."""

    min: int = 0
    spare: int = 0
    until: float = 0

    def renewed(self, settings: Mapping[str, Any]) -> Floor:
        """It lapses once passes no longer size the group, and costs them one write a day."""
        own = Floor(settings["min"], settings["spare"], self.until)
        if not (own.min or own.spare):
            return Floor()
        return own if clock.now() + _DAY < own.until else replace(own, until=round(clock.now()) + 2 * _DAY)


@dataclass
class Stall:
    """Jobs that seem to fit an idle node, and that their scheduler does not start there."""

    # Since when every pass has found them so, if it has, and how many there were.
    since: float = 0
    seen: int = 0
    # So many are no demand while the setback is on.
    jobs: int = 0
    setback: Setback = field(default_factory=Setback)


@dataclass
class Group:
    grown: float = 0
    floor: Floor = field(default_factory=Floor)
    pauses: dict[str, Setback] = field(default_factory=lambda: {ADD: Setback(), REMOVE: Setback()})
    # Nodes that a pass took and that failed, which are to go back; and those that no later pass has seen yet.
    rejects: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    # A cloud's new nodes that a job got onto, which are to be proven once it has ended.
    occupied: list[str] = field(default_factory=list)
    last: str = ""


class Ledger:
    """Its entries are named KIND:NAME. Whatever takes or frees a node raises `serial`, by compare-and-set."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._changes = scheduler, dict[str, Any]()
        self._entries = scheduler.remember(_NAME, {})
        try:
            self.claims = {key: Claim(**values) for key, values in self._of("claim")}
            self.groups = {key: _group(values) for key, values in self._of("group")}
            self.shapes = {key: Shape(**values) for key, values in self._of("shape")}
            self.offers = {key: dict(values) for key, values in self._of("offer")}
            self.typical = {key: Shape(**values) for key, values in self._of("typical")}
            self.setbacks = {key: Setback(**values) for key, values in self._of("setback")}
            self.seen = {key: dict(values) for key, values in self._of("seen")}
            self.stalls = {key: _stalls(values) for key, values in self._of("stalls")}
            self.uuids = {key: values["system_uuid"] for key, values in self._of("machine")}
        except (AttributeError, KeyError, TypeError, ValueError):
            raise FleetError("The notes of scale_nodes are damaged.", "Delete them: see docs/scaling.md.") from None

    def _of(self, kind: str) -> Iterator[tuple[str, Any]]:
        pairs = ((key.partition(":"), values) for key, values in self._entries.items())
        return ((name, values) for (own, _colon, name), values in pairs if own == kind)

    def put(self, kind: str, name: str, value: Any) -> None:
        """None drops it."""
        value = value if value is None or isinstance(value, dict) else asdict(value)
        if value != self._entries.get(f"{kind}:{name}"):
            self._changes[f"{kind}:{name}"] = value

    def save(self, by: str) -> bool:
        """False if another pass has taken or freed a node since this one read."""
        if not self._changes:
            return True
        moves = any(key.startswith(("claim:", "group:")) for key in self._changes)
        changes = {**self._changes, **({"serial": f"{by} {clock.now()}"} if moves else {})}
        after = self._scheduler.remember(_NAME, changes, {"serial": self._entries.get("serial")})
        return not moves or after.get("serial") == changes["serial"]

    def describe(self) -> Iterator[str]:
        for name, group in self.groups.items():
            claims = (claim for claim in self.claims.values() if claim.group == name)
            said = [
                group.last,
                *(f"A pass {'is at work' if one.is_live else 'has yet'} to {one}." for one in claims),
                *(paused(doing, pause) for doing, pause in group.pauses.items() if pause.is_on),
            ]
            yield f"scale_nodes sizes {name}. {' '.join(filter(None, said))}".strip()
        if aside := [f"{name} until {clock.text(one.until)}" for name, one in self.setbacks.items() if one.is_on]:
            yield f"scale_nodes passes over {some(aside)}."


def paused(doing: str, pause: Setback) -> str:
    what, times = "Growing" if doing == ADD else "Giving back", f"{pause.count} failures" if pause.count > 1 else "this"
    return f"{what} is paused until {clock.text(pause.until)}, after {times}: {pause.cause}"


def _group(values: Mapping[str, Any]) -> Group:
    pauses = {doing: Setback(**values["pauses"][doing]) for doing in (ADD, REMOVE)}
    return Group(**{**values, "pauses": pauses, "floor": Floor(**values.get("floor", {}))})


def _stalls(by_work: Mapping[str, Any]) -> dict[str, Stall]:
    return {name: Stall(**{**values, "setback": Setback(**values["setback"])}) for name, values in by_work.items()}
