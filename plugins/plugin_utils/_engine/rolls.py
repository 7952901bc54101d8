"""The cluster's note of each unfinished roll, which `status` shows. No run goes by it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from .. import _hostlist
from ..platform import Member, Nodes, Outcome, Platform
from . import clock, cost
from .run import Run

_NAME = "rolls"
# One that no run has carried on for this long is taken for abandoned.
_KEPT_SECONDS = 30 * 86400


def read(platform: Platform, changes: Mapping[str, Any] | None = None) -> dict[str, Any]:
    rolls = platform.scheduler.remember(_NAME, changes or {})
    old = [key for key, roll in rolls.items() if roll["updated"] < clock.now() - _KEPT_SECONDS]
    if old and changes:
        platform.scheduler.remember(_NAME, dict.fromkeys(old))
    return {key: roll for key, roll in rolls.items() if key not in old}


def _left(run: Run) -> list[str]:
    return [name for name, node in run.nodes.items() if node.steps or node.outcome in ("pending", "draining", "failed")]


def _in_line(run: Run) -> list[str]:
    """Those that will be repaired in this run or, with `detach`, in a later one."""
    goes_on = run.settings["on_timeout"] == "detach" and not any(node.failed for node in run.nodes.values())
    ahead = (
        node for node in run.nodes.values() if node.steps[:1] == ["queue"] or (goes_on and node.outcome == "pending")
    )
    return [node.name for node in ahead if "close" not in node.done]


def note_if_changed(run: Run) -> None:
    state = [len(_left(run)), bool(_in_line(run))]
    if len(run.nodes) > 1 and state != run.pacing.get("noted"):
        run.pacing["noted"] = state
        run.chores["note_roll"] = [run.anchor]


def write(run: Run, platform: Platform, nodes: Nodes) -> Outcome:
    selection = [run.settings["repair_id"], run.limit, *(run.carried[name] for name in ("nodes", "group", "select"))]
    key = hashlib.sha256(json.dumps(selection, default=str).encode()).hexdigest()[:12]
    roll = {
        "reason": run.reason,
        "actor": run.actor,
        "updated": round(clock.now()),
        "nodes": len(run.nodes),
        "left": _hostlist.fold(_left(run)),
        "places": run.pacing.get("places", 1),
        "repair_seconds": round(cost.repair_seconds(run) or run.pacing.get("repair_seconds", 0)),
    }
    if not roll["repair_seconds"] and roll["left"]:
        roll["repair_seconds"] = run.pacing["repair_seconds"] = read(platform).get(key, {}).get("repair_seconds", 0)
    read(platform, {key: roll if roll["left"] else None})
    if shun := platform.operations.get("shun"):
        shun(nodes, _in_line(run))
    return Outcome()


def describe(rolls: Mapping[str, Any], members: Mapping[str, Member]) -> Iterator[str]:
    for roll in rolls.values():
        names = _hostlist.typed(roll["left"])
        work = roll["repair_seconds"] or cost.USUAL_REPAIR_SECONDS
        end = cost.forecast((members[name] for name in names if name in members), roll["places"], work, clock.now())
        yield (
            f"A roll by {roll['actor']}{f' for {reason}' if (reason := roll['reason']) else ''} has done"
            f" {roll['nodes'] - len(names)} of {roll['nodes']} nodes, as of {clock.text(roll['updated'])}."
            f" Left: {roll['left']}. If it goes on, it ends {end}."
        )
