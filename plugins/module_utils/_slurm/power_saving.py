"""Which nodes Slurm itself powers up and down."""

from __future__ import annotations

from typing import Iterable, Mapping

from . import holds
from .client import Slurm
from .model import Node


def managed(
    slurm: Slurm, config: Mapping[str, str], partitions: Mapping[str, Mapping[str, str]], nodes: Iterable[Node]
) -> list[str]:
    # State=CLOUD alone means nothing: it is also given to nodes that something else starts.
    if not (config["SuspendProgram"] and config["ResumeProgram"]):
        return []
    excluded = holds.excluded_from_suspend(slurm, config)

    def is_managed(node: Node) -> bool:
        if node.has("POWERED_DOWN", "POWERING_DOWN", "POWERING_UP"):
            return True
        if not holds.suspend_opens(excluded, node.name, node.partitions):
            return False
        # The longest time that any of its partitions sets replaces the cluster's.
        own = {partitions.get(name, {}).get("SuspendTime", "GLOBAL") for name in node.partitions} - {"GLOBAL"}
        return node.has("CLOUD") or all(time[:1].isdigit() for time in own or [config["SuspendTime"]])

    return [node.name for node in nodes if is_managed(node)]
