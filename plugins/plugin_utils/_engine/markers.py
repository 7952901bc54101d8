"""The markers that a run writes, and what it expects to find when it does."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ...module_utils._fleet.marker import (
    FOR_A_PLAY,
    FOR_REPAIR,
    HARDWARE,
    HELD,
    REPEAT_OFFENDER,
    UNDER_WAY,
    UNPROVEN,
    WAS_FAULTY,
    Marker,
    intent_of,
)
from ...module_utils._fleet.member import Member
from . import taking_over
from .run import NodeRun, Run

# What a marker has learnt about its node, which the next marker must not forget.
_LASTING = (REPEAT_OFFENDER, HARDWARE, WAS_FAULTY, UNPROVEN)
A_PLAY = "play"


def joining(run: Run) -> str:
    """For the smoke job."""
    return str(Marker("joining", run.actor, run.reason, run.flow.own_flags, run.id))


def held(run: Run) -> str:
    return str(Marker("joining", run.actor, run.reason, (*run.flow.own_flags, HELD)))


def verdict(run: Run, node: NodeRun, intent: str, finding: str, flags: Iterable[str]) -> str:
    return str(Marker(intent, run.actor, _with_taken_over(run, node.member, finding), tuple(flags)))


def closing(run: Run, member: Member, intent: str, flags: Iterable[str] = ()) -> str:
    """With the operator's reason. A marker that says as much already stays as it is."""
    old = member.marker if member.reason else None
    why = run.reason or (old.why if old and old.intent == intent else "")
    return _unless_the_same(member, Marker(intent, run.actor, _with_taken_over(run, member, why), tuple(flags)))


def staying_closed(run: Run, member: Member, flags: Iterable[str] = ()) -> str:
    """What a drain leaves: it keeps any finding, and no flag by which a rerun or a sweep would open the node."""
    old = member.marker or Marker.parse(member.lifted)
    lasting = [flag for flag in _LASTING if old and flag in old.flags]
    if old and old.intent in ("unhealthy", "failed"):
        why = old.why if old.why.endswith(Marker.plain(run.reason)) else f"{old.why} {run.reason}"
        return _unless_the_same(member, Marker("unhealthy", run.actor, why, (*lasting, *flags)))
    is_unproven = not (member.trusted or lasting) and (old or member.foreign or member.never_opened)
    return closing(run, member, "drained", (*lasting, *[UNPROVEN] * bool(is_unproven), *flags))


def _with_taken_over(run: Run, member: Member, why: str) -> str:
    return f"{why} (taken over from: {member.reason})" if taking_over.adopts(run, member) else why


def _unless_the_same(member: Member, new: Marker) -> str:
    old = member.marker
    return member.reason if old and member.reason and str(replace(old, actor=new.actor)) == str(new) else str(new)


def under_way(run: Run, node: NodeRun) -> str:
    """The node's marker, flagged while this run works on the machine."""
    base = Marker.parse(node.held or "") or Marker.parse(node.marker)
    return str(replace(base, flags=(*base.flags, *run.flow.own_flags, UNDER_WAY), run=run.id)) if base else ""


def adopted(run: Run, member: Member) -> str:
    """This run takes the work over. If the run that began it is still alive, it stops at its next step."""
    return str(replace(member.marker, run=run.id)) if member.marker else ""


def after_work(run: Run, node: NodeRun) -> str:
    """For a node that this run gives up while its marker is flagged; empty for any other."""
    marker = Marker.parse(node.held or "")
    is_ours = marker and marker.run == run.id and UNDER_WAY in marker.flags
    if not (marker and is_ours) or {"leave", "withdraw", "hand_over"}.intersection(node.done):
        return ""
    flags = [flag for flag in marker.flags if flag != UNDER_WAY]
    return str(replace(marker, flags=(*flags, *[UNPROVEN] * (marker.intent == "drained")), run=""))


def worker(member: Member) -> str:
    """The workflow that is at work on the machine, or was when it was killed; empty if none is."""
    if not member.flagged(UNDER_WAY):
        return ""
    if member.flagged(FOR_A_PLAY):
        return A_PLAY
    return "remove" if member.intent == "removing" else "repair" if member.flagged(FOR_REPAIR) else "add"


def note_written(run: Run, node: NodeRun, text: str) -> None:
    """Somebody else's reason stays, unless the operator has asked to take over."""
    if text and not (node.member.foreign and not taking_over.adopts(run, node.member)):
        node.held = text


def entry(run: Run, node: NodeRun, text: str, reclose: bool = False) -> dict[str, Any]:
    """For the modules' option `markers`."""
    return {"intent": intent_of(text), "text": text, "expected": node.held, "run": run.id, "reclose": reclose}
