"""Waits for closed nodes to become empty."""

from __future__ import annotations

from typing import Any, Iterable

from .._fleet import marking
from .client import Slurm
from .model import Node

OPENED = {
    **marking.OPENED,
    "cause": "Somebody opened it while it was draining, or slurmctld crashed before it had saved the drain.",
}


def busy_nodes(nodes: Iterable[Node]) -> dict[str, list[dict[str, str]]]:
    return {node.name: [job.summary() for job in node.jobs] for node in nodes if node.busy}


def wait_until_empty(slurm: Slurm, names: list[str], seconds: float) -> dict[str, Any]:
    """A node that somebody opens or deletes meanwhile is theirs: it is left out, and is not drained a second time."""

    def closed(nodes: dict[str, Node]) -> list[Node]:
        return [nodes[name] for name in names if name in nodes and nodes[name].takes_no_job]

    last = slurm.poll(lambda nodes: not busy_nodes(closed(nodes)), seconds)
    still_closed = closed(last)
    lost = sorted(set(names) - {node.name for node in still_closed})
    return {
        "changed": False,
        "busy": busy_nodes(still_closed),
        "failures": {name: OPENED if name in last else marking.GONE for name in lost},
    }
