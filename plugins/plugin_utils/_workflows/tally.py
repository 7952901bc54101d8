"""How the slices of one sweep keep its brake, with none waiting for another.

Each notes on the cluster what it has found. A slice that sees that the brake cannot trip any more, whatever the nodes
that are still to come turn out to be, claims the failing nodes of all slices so far and drains them.

A slice may die each time, and a worker may be in none. So where the same nodes fail in a second such sweep, those that
are missing count as an unsliced sweep counts unreachable ones: not at all.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._fleet.budget import Budget
from .. import _hostlist
from .._engine import clock, gate
from .._engine.run import NodeRun, Run
from ..platform import Member, Scheduler

_NAME = "sweep-slices"
# Nobody drains a node for an older finding.
_FRESH_SECONDS = 86400
# After this long an unfinished sweep is taken for over; and what it found is kept for the next day's.
_OVER_SECONDS, _KEPT_SECONDS = 1800, 129600
_LONGEST_TEXT = 200
Entries = dict[str, Any]


def share(run: Run, scheduler: Scheduler, members: Mapping[str, Member]) -> None:
    """Leave the sums of all slices in the run's part, and the nodes that it has claimed among its own."""
    limit = Budget(run.settings["sweep_max_failing"])
    key = f"{run.part['job']}-{run.id}"
    noted = scheduler.remember(_NAME, {key: _entry(run, limit)})
    old = _older(noted, _FRESH_SECONDS)
    ours = {name: entry for name, entry in noted.items() if entry["job"] == run.part["job"] and name not in old}
    failing, checked = _sums(ours)
    seen = {name for entry in ours.values() if entry["nodes"] for name in _hostlist.typed(entry["nodes"])}
    awaited = [name for name in run.part["selected"] if name not in seen and name in members and members[name].open]
    allowed = limit.allowed(checked + len(awaited))
    is_overdue = failing <= limit.allowed(checked) and _unclaimed(ours) <= _left_open_before(run, noted, limit)
    claimed = _claim(run, scheduler, ours) if failing + len(awaited) <= allowed or is_overdue else {}
    run.part["tally"] = {"failing": failing, "checked": checked, "awaited": awaited, "drains": key in claimed}
    run.part["tally"].update(trips=failing > allowed, has_drained=any(entry["claimed_by"] for entry in ours.values()))
    for entry in (entry for name, entry in claimed.items() if name != key):
        _take_on(run, entry["findings"], members)
    if done := _older(noted, _KEPT_SECONDS) if awaited else {**old, **ours}:
        scheduler.remember(_NAME, dict.fromkeys(done))


def _older(entries: Entries, seconds: int) -> Entries:
    return {name: entry for name, entry in entries.items() if entry["at"] < clock.now() - seconds}


def _sums(entries: Entries) -> tuple[int, int]:
    return sum(entry["failing"] for entry in entries.values()), sum(entry["checked"] for entry in entries.values())


def _unclaimed(entries: Entries) -> set[str]:
    return {name for entry in entries.values() if not entry["claimed_by"] for name in entry["findings"]}


def _left_open_before(run: Run, noted: Entries, limit: Budget) -> set[str]:
    """By sweeps that never finished, and in which not too many of the checked nodes failed."""
    found: set[str] = set()
    for job in {entry["job"] for entry in noted.values()} - {run.part["job"]}:
        theirs = {name: entry for name, entry in noted.items() if entry["job"] == job}
        failing, checked = _sums(theirs)
        if _older(theirs, _OVER_SECONDS) == theirs and failing <= limit.allowed(checked):
            found |= _unclaimed(theirs)
    return found


def _entry(run: Run, limit: Budget) -> dict[str, Any]:
    checked = [node for node in run.due("judge") if node.member.open]
    findings = {node.name: list(map(_shortened, found)) for node in checked if (found := gate.blocking(node))}
    trips = len(findings) > limit.allowed(len(run.part["selected"]))
    return {
        "job": run.part["job"],
        "at": round(clock.now()),
        "nodes": _hostlist.fold(run.nodes),
        "checked": len(checked),
        "failing": len(findings),
        "findings": {} if trips else findings,
        "claimed_by": "",
    }


def _shortened(check: Mapping[str, str]) -> dict[str, str]:
    return {key: check[key][:_LONGEST_TEXT] for key in ("name", "message", "remedy")}


def _claim(run: Run, scheduler: Scheduler, entries: Entries) -> Entries:
    """Each attempt that fails has lost an entry to another slice, so this ends."""
    while free := {name: entry for name, entry in entries.items() if entry["findings"] and not entry["claimed_by"]}:
        changes = {name: {**entry, "claimed_by": run.id} for name, entry in free.items()}
        now = scheduler.remember(_NAME, changes, free)
        entries = {name: now[name] for name in entries if name in now}
    return {name: entry for name, entry in entries.items() if entry["claimed_by"] == run.id}


def _take_on(run: Run, findings: Mapping[str, list[dict[str, str]]], members: Mapping[str, Member]) -> None:
    for name, checks in findings.items():
        if (member := members.get(name)) and member.open and name not in run.nodes:
            node = run.nodes[name] = NodeRun(name, steps=["judge"], before=vars(member), held=member.hold)
            node.jobs, node.checks = member.jobs, [{**check, "status": "fail"} for check in checks]
            node.settings, node.facts["of_another_slice"] = {"preflight": {}}, True
