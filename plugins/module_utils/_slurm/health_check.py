"""Slurm's HealthCheckProgram, such as NHC, on the nodes that carry our marker.

NHC keeps a reason that it finds: it drains the node again with the same words, at each run that fails. It drops only
the SEAL. So a marker that has none is stamped with the time of the last failure, or of our rewriting it soon after.
"""

from __future__ import annotations

import time
from typing import Iterable

from .._text import failure
from .client import Slurm
from .model import Node

# slurmd gives the program a minute, and slurmctld may start it a little late.
_RUN_SECONDS = 70


def doubts(slurm: Slurm, nodes: Iterable[Node]) -> dict[str, int]:
    """For each node that the check may still fail, the seconds until it must have said so again."""
    suspects = [node for node in nodes if node.drained_again and node.intent]
    interval = int(slurm.config().get("HealthCheckInterval", "0").split()[0]) if suspects else 0
    left = {node.name: node.drained_again + interval + _RUN_SECONDS - int(time.time()) for node in suspects}
    return {name: seconds for name, seconds in left.items() if interval and seconds > 0}


def refusals(slurm: Slurm, names: Iterable[str]) -> dict[str, dict[str, str]]:
    remedy = f"Run {slurm.config()['HealthCheckProgram']} on the node to see why. Fix that, then run again."
    return {name: failure("Slurm's health check has drained it too, and kept our reason.", remedy) for name in names}
