"""What keeps a node in Slurm, whoever takes it out. A node is as slurm_node_info returns it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._text import failure, some


def is_future(node: Mapping[str, Any]) -> bool:
    """Only defined for later: it has no slurmd and takes no job."""
    return bool(node["state"].startswith("FUTURE"))


def queued_jobs(node: Mapping[str, Any]) -> str:
    return some(f"{job['id']} ({job['user']})" for job in node["queued_jobs"])


def doomed(node: Mapping[str, Any]) -> list[dict[str, str]]:
    """The jobs that Slurm ends once the node has left."""
    return [{**job, "fate": "ended by force"} for job in node["queued_jobs"]]


def reserved(name: str, node: Mapping[str, Any]) -> dict[str, str] | None:
    if not node["reservations"]:
        return None
    return failure(
        f"It is in the reservation {some(node['reservations'])}, which Slurm could drop with it.",
        f"Take it out with `scontrol update ReservationName={node['reservations'][0]} Nodes-={name}`.",
    )


def occupied(node: Mapping[str, Any]) -> dict[str, str] | None:
    if not node["busy"] and (node["closed"] or is_future(node)):
        return None
    return failure(f"It is {node['state']}, no longer closed and empty.", "Run again.")


def asked_for(node: Mapping[str, Any], on_timeout: str) -> dict[str, str] | None:
    if not node["queued_jobs"] or on_timeout == "force":
        return None
    return failure(
        f"Queued job {queued_jobs(node)} asks for it by name, and Slurm would end that job.",
        "Free the job with `scontrol update JobId=ID ReqNodeList=`, or set fleet_on_timeout=force.",
    )
