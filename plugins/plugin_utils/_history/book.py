"""What the history holds: a record for each node, and the faults that count against one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from ...module_utils._errors import FleetError

VERSION = 1
FAULT, SIGHTING = "fault", "xid"
_NODE = "node/"
T = TypeVar("T", "Event", "Record")


@dataclass
class Event:
    at: int = 0
    kind: str = ""
    text: str = ""
    # The GPUs that it is about, by their ids. A fault with none is the machine's.
    gpus: list[str] = field(default_factory=list)
    # A fault that counts no more: a person has cleared it, or another machine has the name now.
    cleared: bool = False


@dataclass
class Record:
    events: list[Event] = field(default_factory=list)
    # When it was last seen: its GPUs' model, and their ids by PCI address.
    model: str = ""
    gpus: dict[str, str] = field(default_factory=dict)
    # The checks of a fault that has not been seen to end.
    failing: list[str] = field(default_factory=list)
    # How often the log of this boot had each application's Xid, by GPU and code.
    boot: str = ""
    xids: dict[str, int] = field(default_factory=dict)
    # Since when it is kept closed as a repeat offender.
    held: int = 0


class Book:
    def __init__(self, entries: Mapping[str, Any]) -> None:
        if entries.get("version", VERSION) != VERSION:
            raise FleetError("It comes from a later release.", "Upgrade the collection.")
        try:
            self.records = {key[len(_NODE) :]: _record(one) for key, one in entries.items() if key.startswith(_NODE)}
        except (AttributeError, TypeError, ValueError):
            raise FleetError("It is damaged.", "Delete it: see docs/history.md#where-it-is-kept.") from None

    def entries(self) -> dict[str, Any]:
        written = {
            _NODE + name: _lean({**vars(record), "events": [_lean(vars(event)) for event in record.events]})
            for name, record in self.records.items()
        }
        return {key: entry for key, entry in written.items() if entry}

    def of(self, name: str) -> Record:
        return self.records.setdefault(name, Record())

    def faults(self, since: float) -> list[tuple[str, Event]]:
        """Those that still count, each with the node that had it."""
        every = ((name, event) for name, record in self.records.items() for event in record.events)
        counting = (pair for pair in every if pair[1].kind == FAULT and not pair[1].cleared and pair[1].at > since)
        return sorted(counting, key=lambda pair: pair[1].at)


def against(name: str, gpus: Mapping[str, str], faults: list[tuple[str, Event]]) -> list[tuple[str, Event]]:
    """A GPU's faults go where it goes. They stay with their node while that one's GPUs are unknown."""
    own = set(gpus.values())
    return [
        (where, fault)
        for where, fault in faults
        if (not own.isdisjoint(fault.gpus) if fault.gpus and own else where == name)
    ]


def _lean(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value.copy() if isinstance(value, (dict, list)) else value for key, value in values.items() if value}


def _record(entry: Mapping[str, Any]) -> Record:
    record = _built(Record, entry)
    record.events = [_built(Event, event) for event in entry.get("events", ())]
    words = [*record.gpus.values(), *record.failing, *(gpu for event in record.events for gpu in event.gpus)]
    numbers = [record.held, *record.xids.values(), *(event.at for event in record.events)]
    if not (all(isinstance(word, str) for word in words) and all(0 <= number < 1 << 36 for number in numbers)):
        raise ValueError
    return record


def _built(kind: type[T], values: Mapping[str, Any]) -> T:
    built = kind()
    for item in fields(kind):
        default = getattr(built, item.name)
        if not isinstance(value := values.get(item.name, default), type(default)):
            raise TypeError
        setattr(built, item.name, value.copy() if isinstance(value, (dict, list)) else value)
    return built
