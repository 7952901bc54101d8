"""Slurm's HealthCheckProgram, such as NHC, on the nodes that carry our marker.

NHC keeps a reason that it finds: it drains the node again with the same words, less the spaces at their end. So a
marker that has lost its seal tells of a failure. Whether that lasts shows only if we seal it again, since Slurm ignores
a drain that repeats the last one.
"""

from __future__ import annotations

import time
from typing import Iterable, Mapping

from .._fleet.marking import Marking
from .._text import failure
from .client import Slurm
from .model import Node, epoch
from .parse import SEAL, split

# slurmd gives the program a minute, and slurmctld may start it a little late.
_RUN_SECONDS = 70
# Values of HealthCheckNodeState. NONDRAINED_IDLE never reaches a node that we have closed.
_STATE_OF = {"IDLE": "IDLE", "MIXED": "MIXED", "ALLOCATED": "ALLOC"}
_ONLY_AT_BOOT = {"START_ONLY", "REBOOT_ONLY"}


def doubts(slurm: Slurm, nodes: Iterable[Node]) -> dict[str, int]:
    """For each node that the check may still fail, the seconds of probation that it has yet to serve.

    They are 0 where no wait would help, as Slurm skips the node.
    """
    suspects = [node for node in nodes if node.marked_at and node.seal != SEAL and node.intent]
    config = slurm.config() if suspects else {}
    interval = int(config.get("HealthCheckInterval", "0").split()[0])
    states = set(split(config.get("HealthCheckNodeState", "")))
    if not (config.get("HealthCheckProgram") and (interval or states & _ONLY_AT_BOOT)):
        return {}
    found = {}
    for node in suspects:
        served = int(time.time()) - epoch(node.marked_at) if node.seal else 0
        if not _will_be_checked(node, states if interval else set()):
            if not _has_passed_at_boot(node):
                found[node.name] = 0
        elif served < interval + _RUN_SECONDS:
            found[node.name] = interval + _RUN_SECONDS - served
    return found


def _will_be_checked(node: Node, states: set[str]) -> bool:
    """slurmd runs the check as it starts, so a sleeping node gets it before any job."""
    return node.asleep or (node.responding and bool(states & {"ANY", _STATE_OF.get(node.base)}))


def _has_passed_at_boot(node: Node) -> bool:
    booted = node.shown.get("BootTime", "None")
    return bool(node.seal) and booted != "None" and booted > node.marked_at


def not_overruled(held: Mapping[str, int], marking: Marking) -> dict[str, int]:
    """`vouched_for`, in a node's entry of `markers`, stands in for a check that Slurm skips, and for no other."""
    vouched = {name for name, entry in marking.markers.items() if entry.get("vouched_for")}
    return {} if marking.take_over else {name: left for name, left in held.items() if left or name not in vouched}


def refusals(slurm: Slurm, held: Mapping[str, int]) -> dict[str, dict[str, str]]:
    run = f"Run {slurm.config()['HealthCheckProgram']} on the node"
    failing = failure(
        "Slurm's health check has drained it too, and kept our reason.", f"{run} to see why. Fix that, then run again."
    )
    skipped = failure(
        "Slurm's health check may have drained it too, and Slurm does not check it again in its present state.",
        f"{run}. If that passes, run again with fleet_take_over=true.",
    )
    return {name: failing if left else skipped for name, left in held.items()}
