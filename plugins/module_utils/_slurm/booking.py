"""A node's booking: a reservation from the time when it is to be empty. Slurm starts only jobs that end by then."""

from __future__ import annotations

import math
import time
from typing import Any, Iterable, Mapping

from .._fleet.budget import Budget
from .._fleet.marking import Marking
from .._lock import Lock
from .._text import some
from . import holds
from .client import Slurm
from .model import BOOKING_PREFIX, Node
from .reservation import NEVER

# A booking is not moved for less.
_SLACK_SECONDS = 30


def start_for(node: Node, not_before: float, backfill: bool) -> float:
    """When to close it. A booking never moves later, or each job that got in would let in a longer one."""
    ends = [job.end for job in node.jobs]
    # One job that fills the node leaves no gap, and if it ended early, another would take its place.
    has_gaps = len(ends) > 1 or node.base == "MIXED" or node.booked
    last = min(max(ends), node.booked or math.inf) if backfill and has_gaps and ends and all(ends) else 0
    return max(not_before, last)


def book(slurm: Slurm, lock: Lock, params: Mapping[str, Any]) -> dict[str, Any]:
    """`busy` has the nodes whose time has not come."""
    wanted, marking = params["book"], Marking(params["actor"], markers=params["markers"])

    def later(nodes: Mapping[str, Node]) -> dict[str, float]:
        starts = {name: start_for(nodes[name], **wanted[name]) for name in wanted if name in nodes}
        return {name: start for name, start in starts.items() if start > time.time() and nodes[name].open}

    if params["timeout"]:
        slurm.poll(lambda nodes: len(later(nodes)) < len(wanted), params["timeout"])
    with lock.held(f"booking {some(wanted, 3)}"):
        nodes = holds.read(slurm)
        members = {name: node.as_member() for name, node in nodes.items()}
        failures = {name: found for name in wanted if (found := marking.lost(name, members.get(name)))}
        starts = {name: start for name, start in later(nodes).items() if name not in failures}
        Budget(params["max_unavailable"], params["groups"]).check(members.values(), starts)
        moved = {name: start for name, start in starts.items() if abs(start - nodes[name].booked) > _SLACK_SECONDS}
        for name, start in moved.items():
            _reserve(slurm, nodes[name], start)
    busy = {name: [job.summary() for job in nodes[name].jobs] for name in starts}
    return {
        "changed": bool(moved),
        "failures": failures,
        "busy": busy,
        "node_facts": {name: {"booked": start} for name, start in starts.items()},
    }


def _reserve(slurm: Slurm, node: Node, start: float) -> None:
    if 0 < node.booked <= time.time():  # Slurm does not move one that has begun.
        cancel(slurm, [node])
    times = (f"ReservationName={BOOKING_PREFIX}{node.name}", f"StartTime=now+{math.ceil(start - time.time())}")
    if node.booked > time.time():
        slurm.run("scontrol", "update", *times, f"EndTime={NEVER}")
    else:
        own = (f"Nodes={node.name}", "Users=root", "Flags=MAINT,IGNORE_JOBS")
        slurm.run("scontrol", "create", "reservation", *times, f"EndTime={NEVER}", *own)


def cancel(slurm: Slurm, nodes: Iterable[Node]) -> list[str]:
    names = [node.name for node in nodes if node.booked]
    for name in names:
        slurm.run("scontrol", "delete", f"ReservationName={BOOKING_PREFIX}{name}")
    return names
