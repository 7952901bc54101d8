"""Waits for closed nodes to become empty."""

from __future__ import annotations

from typing import Any, Iterable

from .._text import failure
from .client import Slurm
from .model import Node, pick

OPENED = {
    **failure(
        "Somebody opened it while it was draining, or slurmctld crashed before it had saved the drain.",
        "Find out which; running again drains it anew.",
    ),
    "found": "opened",
}


def busy_nodes(nodes: Iterable[Node]) -> dict[str, list[dict[str, str]]]:
    return {node.name: [job.summary() for job in node.jobs] for node in nodes if node.busy}


def wait_until_empty(slurm: Slurm, names: list[str], seconds: float) -> dict[str, Any]:
    """A node that somebody opens meanwhile is theirs again: it fails, and is not drained a second time."""

    def closed(nodes: dict[str, Node]) -> list[Node]:
        return [node for node in pick(nodes, names) if node.takes_no_job]

    still_closed = closed(slurm.poll(lambda nodes: not busy_nodes(closed(nodes)), seconds))
    return {
        "changed": False,
        "busy": busy_nodes(still_closed),
        "failures": dict.fromkeys(sorted(set(names) - {node.name for node in still_closed}), OPENED),
    }
