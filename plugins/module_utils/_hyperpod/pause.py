"""Keeps waiting jobs off the nodes that HyperPod is about to list, which no drain can name yet.

A reservation of a whole partition takes in each node as that joins it. It ends by itself unless it is renewed.
"""

from __future__ import annotations

from typing import Any, Collection

from .._slurm.client import Slurm
from .._slurm.cluster import waiting_for_nodes

PREFIX = "gpufleet_arriving_"
SECONDS = 90


def ensure(slurm: Slurm, group: str, partitions: Collection[str]) -> dict[str, Any]:
    """Of those partitions that have waiting jobs. With none, the group's pause ends."""
    own = f"{PREFIX}{group}:"
    shown = slurm.reservation_records()
    states = {one["ReservationName"]: one["State"] for one in shown if one["ReservationName"].startswith(own)}
    starved = waiting_for_nodes(slurm) if partitions else {}
    paused = [name for name in partitions if name in starved or states.get(own + name) == "ACTIVE"]
    for name, state in states.items():
        if state != "ACTIVE" or name[len(own) :] not in paused:
            slurm.run("scontrol", "delete", f"ReservationName={name}", check=False)  # It may have just ended.
    for name in paused:
        lasting = (f"ReservationName={own}{name}", f"EndTime=now+{SECONDS}")
        if states.get(own + name) == "ACTIVE":
            slurm.run("scontrol", "update", *lasting)
        else:
            whole = (f"PartitionName={name}", "Nodes=ALL", "Flags=PART_NODES,IGNORE_JOBS,OVERLAP")
            slurm.run("scontrol", "create", "reservation", *lasting, *whole, "Users=root", "StartTime=now")
    return {"changed": bool(paused or states), "paused": paused}
