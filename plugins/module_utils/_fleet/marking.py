"""Which marker each node is to carry, and whose markers may be changed or lifted, on any scheduler."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Mapping

from .._errors import FleetError
from .._text import failure
from .marker import HELD, INTENTS, Marker, format_marker
from .member import PROVING, UNMARKED, Member

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    "reason": {"type": "str", "default": ""},
    "intent": {"type": "str", "choices": list(INTENTS)},
    "markers": {"type": "dict", "default": {}},
    "relabel": {"type": "bool", "default": False},
    "take_over": {"type": "bool", "default": False},
}
ASK_OR_ADOPT = "Ask them, or adopt it with fleet_take_over=true."
_IF_STILL_WANTED = "It was left as it is. Find out why, and run again if you still want this."


@dataclass
class Marking:
    actor: str
    intent: str | None = None
    reason: str = ""
    # For single nodes, in place of the two above: an `intent` and a `reason`, or a whole marker as `text`.
    # With `expected`, the change is a compare-and-set: see `lost`.
    markers: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    relabel: bool = False
    take_over: bool = False

    def __post_init__(self) -> None:
        for name, marker in self.markers.items():
            if not isinstance(marker, Mapping) or (marker.get("intent") or "drained") not in INTENTS:
                raise FleetError(
                    f"The marker for {name} is {marker!r}.", "Write it as {intent: drained, reason: fans}."
                )

    def intent_for(self, name: str) -> str | None:
        intent: str | None = self.markers.get(name, {}).get("intent", self.intent)
        return intent

    def marker_for(self, name: str, intent: str | None, marker: str) -> str:
        """For a node that has this intent and marker now. With nothing new to say, that marker stays."""
        if text := self.markers.get(name, {}).get("text"):
            return str(text)
        why = self.markers.get(name, {}).get("reason", self.reason)
        wanted = self.intent_for(name) or intent or "drained"
        return marker if marker and wanted == intent and not why else format_marker(wanted, self.actor, why)

    def may_open(self, name: str, intent: str | None) -> bool:
        return self.take_over or (intent is not None and self.intent_for(name) in (None, intent))

    def may_relabel(self, name: str, intent: str | None, is_closed: bool, is_out: bool) -> bool:
        """A compare-and-set needs the node closed, or `reclose`. Otherwise it must be out, and not for removal."""
        if self.compares(name):
            return is_closed or bool(self.markers[name].get("reclose"))
        return is_out and intent != "removing"

    def compares(self, name: str) -> bool:
        return "expected" in self.markers.get(name, {})

    def lost(self, name: str, now: Member | None) -> dict[str, str] | None:
        """Why the node must be left alone: what holds it is not what the run last saw or wrote.

        `expected` is that hold, or None for a node that was no member. Any marker of the `run` itself will do too.
        With `reclose`, so will an open node whose expected marker somebody has lifted.
        """
        entry = self.markers.get(name, {})
        if not self.compares(name):
            return None
        if now is None:
            return dict(GONE)
        holds = [now.hold, *[now.lifted] * bool(entry.get("reclose") and now.lifted)]
        if any(_is_expected(hold, entry["expected"], entry.get("run", "")) for hold in holds):
            return None
        if _is_earlier(now.marker, Marker.parse(entry["expected"] or "")):
            return left_alone(f"The scheduler forgot our last marker, or another run undid it: {now.hold}.", "marked")
        return taken(now)


def _is_earlier(found: Marker | None, written: Marker | None) -> bool:
    """It reads as ours did before the run added its id and flags."""
    if not (found and written and written.run):
        return False
    return set(found.flags) <= set(written.flags) and found == replace(written, flags=found.flags, run="")


def _is_expected(hold: str, expected: str | None, run: str) -> bool:
    marker = Marker.parse(hold)
    if marker and marker.run and marker.run == run:
        return True
    return is_unclaimed(hold) if expected is None else hold == expected


def is_unclaimed(hold: str) -> bool:
    """It has just joined, and no run has begun to prove it."""
    marker = Marker.parse(hold)
    if marker is None:
        return hold == UNMARKED
    return marker.intent == "joining" and hold != PROVING and not marker.run and HELD not in marker.flags


def may_prove(hold: str, own_marker: str) -> bool:
    own = Marker.parse(own_marker)
    return _is_expected(hold, None, own.run if own else "")


def taken(now: Member) -> dict[str, str]:
    if now.intent:
        return left_alone(f"Another run has marked it: {now.reason or 'it is running its smoke job'}.", "marked")
    if now.foreign:
        return left_alone(f"Somebody else has closed it: {now.reason or now.state}.", "marked")
    if now.lifted:
        return left_alone("Somebody opened it meanwhile, and it is not proven.", "lifted")
    return dict(OPENED)


def left_alone(cause: str, found: str) -> dict[str, str]:
    """A node that was `found` marked, opened, lifted or gone, or under a restarted scheduler. It is not at fault."""
    return {**failure(cause, _IF_STILL_WANTED), "outcome": "left out", "found": found}


OPENED = left_alone("Somebody opened it meanwhile.", "opened")
GONE = left_alone("It has left the cluster meanwhile.", "gone")


def options_of(params: Mapping[str, Any]) -> dict[str, Any]:
    """A Marking's fields, from a module's parameters."""
    return {key: params[key] for key in ("actor", *ARGUMENT_SPEC)}


def closed_by_another(why: str) -> dict[str, str]:
    return failure(f"Somebody else closed it: {why}.", ASK_OR_ADOPT)
