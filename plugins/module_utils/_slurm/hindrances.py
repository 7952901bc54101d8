"""Why more nodes would not start a pending job."""

from __future__ import annotations

import re
from collections import Counter
from typing import Iterable, Mapping

from . import parse
from .client import Slurm
from .queued import Pending, Queue, Request

THROTTLED, NO_LICENCE = "throttled", "waiting for a licence"
_RESERVED = "waiting for a reservation"
_FOR_NODES = re.compile(
    # A job in several partitions shows the reason of any one, so the partitions themselves are asked.
    r"(None|SchedDefer|Resources|Priority|NodeDown|BadConstraints|JobArrayTaskLimit"
    r"|Partition(Config|NodeLimit|TimeLimit|Down|Inactive))$|ReqNodeNotAvail|Nodes required for job"
)
_OTHER_REASONS = (
    (re.compile("Dependency"), "dependent"),
    (re.compile("BeginTime"), "not due yet"),
    (re.compile(r"QOS(?!NotAllowed)|Assoc|Max\w+Per(Account|User)"), "over a quota"),
    (re.compile("Licenses"), NO_LICENCE),
    (re.compile("Reservation|ReqNodeNotAvail, Reserved for maintenance"), _RESERVED),
)


def of_job(job: Pending) -> str:
    if not job.priority:
        return "held"
    # Slurm says `Priority` of any job behind the first, without looking at these.
    if job.dependency:
        return "dependent"
    if job.reservation:
        return _RESERVED
    if why := next((words for pattern, words in _OTHER_REASONS if pattern.match(job.reason)), ""):
        return why
    if job.required:
        return "tied to named nodes"
    return "" if _FOR_NODES.match(job.reason) else "waiting for something else"


def of_partition(request: Request, partition: Mapping[str, str]) -> str:
    # A draining partition still starts the jobs that it has.
    if partition.get("State") not in ("UP", "DRAIN"):
        return "in a partition that is down"
    too_many = partition["MaxNodes"].isdigit() and int(request.nodes) > int(partition["MaxNodes"])
    too_few = int(request.most_nodes) < int(partition["MinNodes"])
    too_long = 0 < parse.seconds(partition["MaxTime"]) < parse.seconds(request.time_limit)
    return "outside a partition's limits" if too_many or too_few or too_long else ""


class Throttles:
    """How many more tasks each array may start."""

    def __init__(self, queue: Queue) -> None:
        self._room = {job.family: job.throttle - queue.started[job.family] for job in queue.pending if job.throttle}

    def take(self, job: Pending) -> int:
        if job.family not in self._room:
            # An array's last task does not show the throttle.
            return 0 if job.reason == "JobArrayTaskLimit" else job.count
        count = max(0, min(job.count, self._room[job.family]))
        self._room[job.family] -= count
        return count


class Licences:
    """How many of each licence no job holds."""

    def __init__(self, slurm: Slurm, jobs: Iterable[Pending]) -> None:
        wanted = any(job.licences for job in jobs)
        lines = slurm.run("scontrol", "--oneliner", "show", "licenses").stdout.splitlines() if wanted else []
        records = (record for record in map(parse.fields, lines) if "LicenseName" in record)
        self._free = Counter({record["LicenseName"]: int(record["Free"]) for record in records})

    def take(self, job: Pending, count: int) -> int:
        if not job.licences:
            return count
        left = count
        for choice in job.licences.split("|"):
            asked = re.findall(r"([^,;:*=]+)(?:[:*=](\d+))?", choice)
            needs = {name: int(amount or 1) for name, amount in asked}
            served = min([left, *(self._free[name] // amount for name, amount in needs.items() if amount)])
            self._free.subtract({name: amount * served for name, amount in needs.items()})
            left -= served
        return count - left
