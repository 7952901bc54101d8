"""Work that waits for something which the demand does not show, such as another pod's anti-affinity.

Only trying tells: it has had an idle node for minutes, and has not started. The cause may pass, so it is tried again.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...module_utils._fleet.demand import Demand, Work
from .._engine import clock
from .ledger import Stall

# Kubernetes looks at an unschedulable pod again within five minutes.
_PATIENCE = 600
_PASSED_OVER = {"first": 3600, "longest": 86400}
_WHY = "not started on an idle node"


def without(demand: Demand, stalls: Mapping[str, Stall]) -> Demand:
    """Jobs that have come since are alike only in what the demand shows, so they count."""
    stalled = {name: stall.jobs for name, stall in stalls.items() if stall.setback.is_on}
    work = [replace(one, count=left) for one in demand.work if (left := one.count - stalled.get(one.name, 0)) > 0]
    jobs = sum(one.count for one in demand.work) - sum(one.count for one in work)
    return replace(demand, work=work, held_back={**demand.held_back, _WHY: jobs})


def observed(
    queue: list[Work], stalls: Mapping[str, Stall], idle_since: Mapping[str, float]
) -> Iterator[tuple[str, Stall]]:
    """`idle_since` has the work that could start at once on idle nodes."""
    now = round(clock.now())
    for work in queue:
        stall = stalls.get(work.name, Stall())
        if work.name not in idle_since:
            stall = replace(stall, since=0, seen=0)
        elif not stall.since:
            stall = replace(stall, since=now, seen=work.count)
        elif now >= max(stall.since, idle_since[work.name]) + _PATIENCE:
            stall = Stall(jobs=min(stall.seen, work.count), setback=stall.setback.again("", **_PASSED_OVER))
        if stall != Stall():
            yield work.name, stall
