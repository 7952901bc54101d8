"""The reservation that keeps users off a node while it is undrained for its smoke job, and its partition."""

from __future__ import annotations

import uuid
from typing import Container, Iterable, Mapping

from .._fleet.marker import format_marker
from .client import Slurm
from .model import RESERVATION_PREFIX, Node

# Slurm's own "infinite" lasts a year.
NEVER = "2099-01-01T00:00:00"
_TOP_TIER = 65533
# Undraining wipes the marker that tells of a failed health check. After a kill, only this ending of the name does.
_DOUBTED = "_doubted"


def create(slurm: Slurm, names: list[str], user: str, has_doubts: bool = False) -> str:
    name = RESERVATION_PREFIX + uuid.uuid4().hex[:8] + _DOUBTED * has_doubts
    slurm.run(
        *("scontrol", "create", "reservation", f"ReservationName={name}", f"Nodes={','.join(names)}"),
        *(f"Users={user}", "StartTime=now", f"EndTime={NEVER}", "Flags=MAINT,IGNORE_JOBS"),
    )
    return name


def set_partition(slurm: Slurm, name: str, names: Iterable[str]) -> None:
    """A partition of the reservation's name that has none of the site's limits, and comes first in the queue."""
    slurm.run(
        *("scontrol", "update" if name in slurm.partitions() else "create", f"PartitionName={name}"),
        *(f"Nodes={','.join(names)}", "Hidden=YES", "ReqResv=YES", "DisableRootJobs=NO", "PreemptMode=OFF"),
        *("MaxTime=UNLIMITED", f"PriorityTier={_TOP_TIER}", "State=UP"),
    )


def held_by(name: str, nodes: Mapping[str, Node]) -> list[Node]:
    return [node for node in nodes.values() if any(item.name == name for item in node.reservations)]


def close(slurm: Slurm, held: list[Node], marker: str, doubted: Container[str]) -> None:
    # The only jobs there were ours, so a drain that one of them caused is ours too.
    ours = [node.name for node in held if node.failed_a_job or not (node.closed or node.foreign)]
    slurm.update([name for name in ours if name not in doubted], "DRAIN", marker)
    slurm.update([name for name in ours if name in doubted], "DRAIN", marker, doubted=True)
    for node in held:
        if node.foreign and not (node.closed or node.recovering):
            slurm.update([node.name], "DRAIN", node.reason)


def dissolve(slurm: Slurm, nodes: Mapping[str, Node], name: str, marker: str) -> None:
    """Drain the reservation's nodes before it goes, so that they are closed at every moment."""
    close(slurm, held_by(name, nodes), marker, doubted=nodes if name.endswith(_DOUBTED) else ())
    delete(slurm, nodes, name)


def delete(slurm: Slurm, nodes: Mapping[str, Node], name: str) -> None:
    slurm.run("scancel", f"--reservation={name}")
    # The reservation goes last, since it is how a later run finds what a killed one left.
    drop_partition(slurm, nodes, name)
    slurm.run("scontrol", "delete", f"ReservationName={name}")
    _release_jobs(slurm, {item.name for node in held_by(name, nodes) for item in node.reservations if not item.ours})


def _release_jobs(slurm: Slurm, overlapped: set[str]) -> None:
    """Older releases put a job on hold for good when ours takes from its reservation a node that it needs."""
    if overlapped:
        queue = slurm.run("squeue", "--all", "--noheader", "--states=PENDING", "--format=%A|%v|%r").stdout
        rows = (line.split("|", 2) for line in queue.splitlines())
        if stuck := [job for job, name, reason in rows if name in overlapped and reason == "BadConstraints"]:
            slurm.run("scontrol", "release", ",".join(stuck), check=False)  # One may have been cancelled since.


def drop_partition(slurm: Slurm, nodes: Mapping[str, Node], name: str) -> None:
    if members := [node.name for node in nodes.values() if name in node.partitions]:
        slurm.run("scancel", f"--partition={name}")
        wait_for_cleanup(slurm, members)
        slurm.run("scontrol", "delete", f"PartitionName={name}")


def take_back(slurm: Slurm, nodes: dict[str, Node], selected: Iterable[Node], actor: str) -> dict[str, Node]:
    """Dissolve what a killed run left on the selected nodes, and return the nodes as they then are."""
    left = {item.name: item for node in selected for item in node.reservations if item.ours}
    if not left:
        return nodes
    for name in left:
        dissolve(slurm, nodes, name, format_marker("joining", actor, "smoke job interrupted"))
    return wait_for_cleanup(slurm, [name for item in left.values() for name in item.nodes])


def wait_for_cleanup(slurm: Slurm, names: list[str], seconds: float = 60) -> dict[str, Node]:
    """A job that has ended stays COMPLETING on its node for a moment."""

    def clean(node: Node) -> bool:
        return not node.has("COMPLETING") and all(job.state != "COMPLETING" for job in node.jobs)

    return slurm.poll(lambda nodes: all(clean(nodes[name]) for name in names if name in nodes), seconds)
