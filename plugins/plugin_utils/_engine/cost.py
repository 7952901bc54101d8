"""What taking nodes out costs in time and in idle GPUs: as foreseen from their jobs, and as it has turned out.

Each of a node's jobs is taken to hold an equal share of its GPUs.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ...module_utils._fleet.member import Member
from . import clock
from .run import NodeRun, Run

# Until a roll has timed its own.
USUAL_REPAIR_SECONDS = 1800
_MOMENTS = {
    "close": "closed",
    "wait": "empty",
    "force": "empty",
    "open": "ended",
    "withdraw": "ended",
    "leave": "ended",
}
_HOUR = 3600


@dataclass
class Forecast:
    ends: float
    idle_gpu_hours: float
    # Some job has no time limit, so both figures are the least.
    is_open_ended: bool

    def __str__(self) -> str:
        return f"{'no sooner than' if self.is_open_ended else 'at about'} {clock.text(self.ends)}"


def forecast(members: Iterable[Member], places: int, work: float, start: float, backfills: bool = False) -> Forecast:
    """By the jobs that run now and their limits. Each node holds one of the places until `work` after it is empty."""
    ordered = sorted(members, key=lambda member: max(member.job_ends, default=0))
    free, end, idle = [start], start, 0.0
    for number, member in enumerate(ordered):
        closed = heapq.heappop(free)
        empty = max([closed, *member.job_ends])
        gaps = [empty - max(closed, one) for one in member.job_ends if one and not backfills]
        idle += member.gpus * (work + sum(gaps) / max(len(gaps), 1))
        end = max(end, empty + work)
        for _place in range(1 if number else max(places, 1)):
            heapq.heappush(free, empty + work if work else start)
    return Forecast(end, idle / _HOUR, any(0 in member.job_ends for member in ordered))


def take_step(node: NodeRun, step: str) -> None:
    """One that it has just done."""
    if step == "book" and "booked" in node.facts:
        node.times.update(dict.fromkeys(("closed", "seen", "limit"), min(node.facts["booked"], clock.now())))
    elif step in _MOMENTS and (step == "close" or "closed" in node.times):
        take_look(node)
        node.times.setdefault(_MOMENTS[step], _empty_since(node) if step == "wait" else clock.now())


def take_limits(node: NodeRun, member: Member) -> None:
    node.times["limit"] = max(member.job_ends, default=0) * all(member.job_ends)


def _empty_since(node: NodeRun) -> float:
    """Its last job may have reached its limit while the run was at work on other nodes."""
    now = clock.now()
    return min(max(node.times.get("limit") or now, node.times.get("closed", now)), now)


def take_look(node: NodeRun) -> None:
    """Before its list of jobs is renewed, and after."""
    if "ended" not in node.times:
        now, jobs = clock.now(), len(node.jobs)
        at_first = max(node.times.setdefault("jobs_at_first", jobs), jobs, 1)
        if jobs and node.times.get("limit", 0) < now:
            node.times["limit"] = 0
        seen = node.times.get("seen", now)
        emptied = now if jobs else max(_empty_since(node), seen)
        node.idle_seconds += (emptied - seen) * node.times.get("free", 0) + now - emptied
        node.times.update(seen=now, free=1 - jobs / at_first if jobs else 1)


def repair_seconds(run: Run) -> float | None:
    taken = [
        node.times["ended"] - node.times["empty"]
        for node in run.nodes.values()
        if "stamp" in node.done and "ended" in node.times
    ]
    return sum(taken) / len(taken) if taken else None


def conclude(run: Run) -> None:
    for node in run.nodes.values():
        if "closed" in node.times:
            take_look(node)


def idle_gpu_hours(run: Run) -> float | None:
    """Of the nodes that could have worked. None unless the run has emptied any."""
    closed = [node for node in run.nodes.values() if "closed" in node.times]
    sound = (node for node in closed if node.member.trusted and node.member.responding)
    return round(sum(node.member.gpus * node.idle_seconds for node in sound) / _HOUR, 2) if closed else None


def timeline(node: NodeRun) -> dict[str, str]:
    return {name: clock.iso(node.times[name]) for name in ("closed", "empty", "ended") if name in node.times}


def versions(node: NodeRun) -> dict[str, Any]:
    """Its driver and kernel, before and after a repair."""
    before = node.facts.get("versions", {})
    after = {name: node.profile.get(name) for name in before} if "stamp" in node.done and node.profile else {}
    return {"before": before, "after": after} if before else {}
