"""Notes what nodes are to their scheduler before they leave, and hands that back when they join again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .._engine import clock
from .._engine.run import NodeRun, Run
from ..platform import Outcome, Scheduler
from .store import MOST_BYTES, dispensable, packed_size

_NAME = "returns"
_VERSION = 1
_KEPT_SECONDS = 400 * 86400


def note(run: Run, scheduler: Scheduler, describe: Callable[[], Outcome]) -> Outcome:
    """A node that has never opened may not have got its traits yet, so an earlier note of it stays."""
    names = [node.name for node in run.due("note_traits") if "forget" in node.steps or not node.member.never_opened]
    # No later run can make this note once the node has left.
    with dispensable(run, f"{some(names)} will not come back with its present settings.", needs_its_turn=True):
        found, now = describe().node_facts if names else {}, round(clock.now())
        fresh = {name: {"version": _VERSION, "at": now, **found[name]} for name in names if name in found}
        entries = scheduler.remember(_NAME, fresh) if fresh else {}
        if old := _too_old(entries):
            scheduler.remember(_NAME, dict.fromkeys(old), {name: entries[name] for name in old})
    return Outcome()


def _too_old(entries: dict[str, Any]) -> list[str]:
    """Half of the room stays free, for the next removal."""
    dated = sorted((entry["at"], name) for name, entry in entries.items() if _is_readable(entry))
    count = sum(at < clock.now() - _KEPT_SECONDS for at, _name in dated)
    while packed_size({name: entries[name] for _at, name in dated[count:]}) > MOST_BYTES // 2:
        count += len(dated) // 8 + 1
    return [name for _at, name in dated[:count]]


def _is_readable(entry: Any) -> bool:
    is_ours = isinstance(entry, dict) and entry.get("version") == _VERSION
    return is_ours and isinstance(entry.get("at"), int) and isinstance(entry.get("traits"), dict)


def recall(run: Run, scheduler: Scheduler) -> None:
    joining = [node for node in run.nodes.values() if "join" in node.steps]
    nodes = [node for node in joining if not node.before or node.member.never_opened]
    if not (nodes and "describe" in run.supplied):
        return
    with dispensable(run, "What nodes had when they were removed is not restored."):
        entries = scheduler.remember(_NAME, {})
        noted = [node for node in nodes if node.name in entries]
        for node in (node for node in noted if _is_readable(entries[node.name])):
            node.facts["traits"] = entries[node.name]["traits"]
        if unread := [node.name for node in noted if "traits" not in node.facts]:
            raise FleetError(f"The note of {some(unread)} is damaged, or from a later release.", "Set its variables.")


def settle(run: Run, scheduler: Scheduler, nodes: list[NodeRun]) -> None:
    if back := [node.name for node in nodes if "traits" in node.facts and "open" in node.done]:
        with dispensable(run, f"The note of what {some(back)} had is still there."):
            scheduler.remember(_NAME, dict.fromkeys(back))
