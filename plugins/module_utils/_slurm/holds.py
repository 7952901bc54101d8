"""A reading of the nodes that also says which drains would not last, and which have not."""

from __future__ import annotations

import re
import time
from typing import Mapping, Sequence

from . import parse, unproven
from .client import Slurm
from .model import Node, epoch

_REGISTER_SECONDS = 30


def read(slurm: Slurm, spared: Mapping[str, Sequence[str]] | None = None) -> dict[str, Node]:
    spared = spared_by_suspend(slurm, slurm.config()) if spared is None else spared
    nodes = _registered(slurm)
    for node in nodes.values():
        node.suspend_opens = suspend_opens(spared, node.name, node.partitions)
    for name, marker in unproven.load().items():
        if name in nodes:
            nodes[name].lifted = marker
    return nodes


def _registered(slurm: Slurm) -> dict[str, Node]:
    """A slurmctld that has just started shows working nodes as UNKNOWN, and the budget would not count those."""

    def has_heard(nodes: Mapping[str, Node]) -> bool:
        return all(node.base != "UNKNOWN" or node.closed or node.has("NOT_RESPONDING") for node in nodes.values())

    if has_heard(nodes := slurm.nodes()):
        return nodes
    left = epoch(slurm.started()) + _REGISTER_SECONDS - time.time()
    return slurm.poll(has_heard, min(left, _REGISTER_SECONDS)) if left > 0 else nodes


def spared_by_suspend(slurm: Slurm, config: Mapping[str, str]) -> dict[str, list[str]]:
    """The `nodes` and `partitions` whose drains power saving leaves alone. Empty if it lifts no drain at all."""
    lifts = "idle_on_node_suspend" in config["SlurmctldParameters"].lower() and config["SuspendProgram"]
    if not lifts or "DRAIN" in config.get("SuspendExcStates", "").upper():
        return {}
    return excluded_from_suspend(slurm, config)


def excluded_from_suspend(slurm: Slurm, config: Mapping[str, str]) -> dict[str, list[str]]:
    # NODES:COUNT spares only some of those nodes. The names after the last count are spared in full.
    names = re.sub(r".*:\d+,?", "", config["SuspendExcNodes"])
    return {"nodes": slurm.expand([names])[names], "partitions": parse.split(config["SuspendExcParts"])}


def suspend_opens(spared: Mapping[str, Sequence[str]], name: str, partitions: Sequence[str]) -> bool:
    return bool(spared) and set(spared["partitions"]).isdisjoint(partitions) and name not in spared["nodes"]
