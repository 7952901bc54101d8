"""Reads the pending jobs. Names, comments and other free text are not asked for."""

from __future__ import annotations

import re
import secrets
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from .client import Slurm
from .model import release

_UNSET = ("(null)", "N/A")
# Without this, squeue cuts an array's list of tasks short, and its throttle with it.
_WHOLE_ARRAYS = {"SLURM_BITSTR_LEN": "0"}
_ID = re.compile(r"(\d+)(?:_\d+|\+\d+|_\[([\d,:-]+)(?:%(\d+))?\])?")


class Request(NamedTuple):
    """What a job asks for, as squeue prints it."""

    partitions: str
    time_limit: str
    # The least that it asked for or, if that is more, what Slurm reckons it needs.
    nodes: str
    most_nodes: str
    cpus: str
    tasks: str
    cpus_per_node: str
    tasks_per_node: str
    sockets_cores_threads: str
    # Per node or per CPU. Only `totals` tells which.
    memory: str
    totals: str
    gres_per_job: str
    gres_per_node: str
    gres_per_socket: str
    gres_per_task: str
    cpus_per_gres: str
    memory_per_gres: str
    constraint: str
    sharing: str


_REQUEST_FIELDS = (
    "Partition,TimeLimit,NumNodes,MaxNodes,NumCPUs,NumTasks,MinCPUs,NTPerNode,SCT,MinMemory,tres-alloc,"
    "tres-per-job,tres-per-node,tres-per-socket,tres-per-task,cpus-per-tres,mem-per-tres,Feature"
)


@dataclass
class Pending:
    number: int
    # The number that an array's tasks, or a heterogeneous job's components, share.
    family: str
    is_component: bool
    count: int
    throttle: int
    user: str
    priority: int
    reservation: str
    dependency: str
    licences: str
    reason: str
    required: str
    excluded: str
    request: Request
    whole_nodes: bool


@dataclass
class Queue:
    pending: list[Pending]
    # By array, how many of its tasks count against its throttle.
    started: Counter[str]


def read(slurm: Slurm, version: str) -> Queue:
    # From 26.05, OverSubscribe no longer tells of --exclusive.
    sharing, whole = (
        ("Exclusive", ("NODE", "TOPO")) if release(version) >= (26, 5) else ("OverSubscribe", ("NO", "TOPO"))
    )
    names = f"JobID,JobArrayID,UserName,PriorityLong,Reservation,Dependency,Licenses,{_REQUEST_FIELDS},{sharing},Reason"
    rows = _rows(slurm, "--Format", [f"{name}:0" for name in names.split(",")], ",", "--states=PENDING")
    # 22.05 has the excluded nodes only in this kind of format. A job that starts in between is not counted twice.
    others = _rows(slurm, "--format", ["%A", "%F", "%T", "%n", "%x"], "")
    hosts = {number: (required, excluded) for number, _, state, required, excluded in others if state == "PENDING"}

    pending = []
    for number, name, user, priority, reservation, dependency, licences, *asked, reason in rows:
        if number in hosts and (found := _ID.fullmatch(name)):
            request = Request(*asked)
            pending.append(
                Pending(
                    number=int(number),
                    family=found[1],
                    is_component="+" in name,
                    count=_count(found[2]) if found[2] else 1,
                    throttle=int(found[3] or 0),
                    user=user,
                    priority=int(priority),
                    reservation=reservation,
                    dependency=dependency,
                    licences=licences,
                    reason=reason,
                    required=hosts[number][0],
                    excluded=hosts[number][1],
                    request=request,
                    whole_nodes=request.sharing in whole,
                )
            )
    return Queue(pending, Counter(row[1] for row in others if row[2] in ("RUNNING", "SUSPENDED", "CONFIGURING")))


def _rows(slurm: Slurm, option: str, fields: list[str], between: str, *filters: str) -> list[list[str]]:
    """Slurm keeps any text in a GRES whose count is 0, so each field ends with a mark that no job can hold."""
    mark = f"|{secrets.token_hex(4)}|"
    layout = f"{option}={between.join(field + mark for field in fields)}"
    listing = slurm.with_variables(_WHOLE_ARRAYS).run("squeue", "--all", "--noheader", "--noconvert", *filters, layout)
    values = ["" if value in _UNSET else value.strip() for value in listing.stdout.split(mark)[:-1]]
    return [values[start : start + len(fields)] for start in range(0, len(values), len(fields))]


def _count(tasks: str) -> int:
    """Of a list such as `1,4-9` or `1-100:3`."""
    ranges = re.findall(r"(\d+)(?:-(\d+))?(?::(\d+))?", tasks)
    return sum(len(range(int(first), int(last or first) + 1, int(step or 1))) for first, last, step in ranges)
