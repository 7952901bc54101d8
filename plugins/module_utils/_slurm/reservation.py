"""The reservation that keeps users off a node while it is undrained for its smoke job."""

from __future__ import annotations

import uuid
from typing import Iterable, Mapping

from .._fleet.marker import format_marker
from .client import Slurm
from .model import RESERVATION_PREFIX, Node

# Slurm's own "infinite" lasts a year.
_NEVER = "2099-01-01T00:00:00"


def create(slurm: Slurm, names: list[str], user: str) -> str:
    name = RESERVATION_PREFIX + uuid.uuid4().hex[:8]
    slurm.run(
        *("scontrol", "create", "reservation", f"ReservationName={name}", f"Nodes={','.join(names)}"),
        *(f"Users={user}", "StartTime=now", f"EndTime={_NEVER}", "Flags=MAINT,IGNORE_JOBS"),
    )
    return name


def dissolve(slurm: Slurm, nodes: Mapping[str, Node], name: str, marker: str) -> None:
    """Drain the reservation's nodes before it goes, so that they are closed at every moment."""
    held = [node for node in nodes.values() if any(item.name == name for item in node.reservations)]
    # The only jobs there were ours, so a drain that one of them caused is ours too.
    ours = [node.name for node in held if node.failed_a_job or not (node.closed or node.foreign)]
    slurm.update(ours, "DRAIN", marker)
    for node in held:
        if node.foreign and not (node.closed or node.recovering):
            slurm.update([node.name], "DRAIN", node.reason)
    slurm.run("scancel", f"--reservation={name}")
    slurm.run("scontrol", "delete", f"ReservationName={name}")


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
