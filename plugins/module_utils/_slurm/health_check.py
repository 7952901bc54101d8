"""Slurm's HealthCheckProgram, such as NHC, on the nodes that carry our marker.

NHC keeps a reason that it finds: it drains the node again with the same words, less the spaces at their end. So a
marker that has lost its seal tells of a failure. Whether that lasts shows only if we seal it again, since Slurm ignores
a drain that repeats the last one.
"""

from __future__ import annotations

import time
from typing import Iterable

from .._text import failure
from .client import Slurm
from .model import Node, epoch
from .parse import SEAL

# slurmd gives the program a minute, and slurmctld may start it a little late.
_RUN_SECONDS = 70


def doubts(slurm: Slurm, nodes: Iterable[Node]) -> dict[str, int]:
    """For each node that the check may still fail, the seconds of probation that it has yet to serve."""
    suspects = [node for node in nodes if node.marked_at and node.seal != SEAL and node.intent]
    interval = int(slurm.config().get("HealthCheckInterval", "0").split()[0]) if suspects else 0
    served = {node.name: int(time.time()) - epoch(node.marked_at) if node.seal else 0 for node in suspects}
    whole = interval + _RUN_SECONDS
    return {name: whole - seconds for name, seconds in served.items() if interval and seconds < whole}


def refusals(slurm: Slurm, held: Iterable[str]) -> dict[str, dict[str, str]]:
    remedy = f"Run {slurm.config()['HealthCheckProgram']} on the node to see why. Fix that, then run again."
    return {name: failure("Slurm's health check has drained it too, and kept our reason.", remedy) for name in held}
