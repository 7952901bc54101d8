"""The site's health check, such as NHC, on the nodes that carry our marker. Slurm or cron may start it.

NHC keeps a reason that it finds: it drains the node again with the same words, less the spaces at their end. So a
marker whose seal is broken tells of a failure. Whether that lasts shows only if we seal it again, since Slurm ignores
a drain that repeats the last one.
"""

from __future__ import annotations

import time
from functools import cached_property
from typing import Iterable, Mapping

from .._fleet.marking import Marking
from .._text import failure
from .client import Slurm
from .model import Node, epoch
from .parse import PROBATION, SEAL, split

ARGUMENT_SPEC = {"health_interval": {"type": "int", "default": 0}}

# slurmd gives the program a minute, and slurmctld may start it a little late.
_RUN_SECONDS = 70
# Values of HealthCheckNodeState. NONDRAINED_IDLE never reaches a node that we have closed.
_STATE_OF = {"IDLE": "IDLE", "MIXED": "MIXED", "ALLOCATED": "ALLOC"}
_ONLY_AT_BOOT = {"START_ONLY", "REBOOT_ONLY"}
_IF_IT_PASSES = "If that passes, run again with fleet_take_over=true."


class HealthCheck:
    def __init__(self, slurm: Slurm, cron_interval: int) -> None:
        """`cron_interval` is the operator's word on a check that Slurm does not start, or 0."""
        self._slurm, self._cron_interval = slurm, cron_interval

    @cached_property
    def _config(self) -> dict[str, str]:
        return self._slurm.config()

    @cached_property
    def _interval(self) -> int:
        return int(self._config.get("HealthCheckInterval", "0").split()[0])

    @cached_property
    def _states(self) -> set[str]:
        return set(split(self._config.get("HealthCheckNodeState", "")))

    @cached_property
    def _program(self) -> str:
        """The one that Slurm starts, if it ever does."""
        is_started = self._interval or self._states & _ONLY_AT_BOOT
        return self._config.get("HealthCheckProgram", "") if is_started else ""

    def doubts(self, nodes: Iterable[Node]) -> dict[str, int]:
        """For each node that the check may still fail, the seconds of probation that it has yet to serve.

        They are 0 where no wait would help, as we know of no next check.
        """
        found = {}
        for node in filter(self._is_suspect, nodes):
            if not (intervals := self._next_checks(node)):
                if not self._has_passed_at_boot(node):
                    found[node.name] = 0
            elif (left := max(intervals) + _RUN_SECONDS - self._served(node)) > 0:
                found[node.name] = left
        return found

    def _is_suspect(self, node: Node) -> bool:
        """A marker that never had a seal shows nothing, so it counts only where a check is known to run."""
        if not (node.intent and node.marked_at) or node.seal == SEAL:
            return False
        return bool(node.seal or self._cron_interval or self._program)

    def _next_checks(self, node: Node) -> list[int]:
        """The intervals of those that reach it."""
        is_polled = self._interval and node.responding and self._states & {"ANY", _STATE_OF.get(node.base)}
        # slurmd runs the check as it starts, so a sleeping node gets it before any job.
        by_slurm = self._program and (node.asleep or is_polled)
        # NHC leaves a down node as it is.
        by_cron = self._cron_interval and node.responding and node.base in _STATE_OF and not node.asleep
        return [self._interval] * bool(by_slurm) + [self._cron_interval] * bool(by_cron)

    def _served(self, node: Node) -> int:
        """Unlike slurmd, cron does not make up for the time that a node was off."""
        since = max(node.marked_at, _booted_at(node)) if self._cron_interval else node.marked_at
        return max(int(time.time()) - epoch(since), 0) if node.seal == PROBATION else 0

    def _has_passed_at_boot(self, node: Node) -> bool:
        return bool(self._program) and node.seal == PROBATION and _booted_at(node) > node.marked_at

    def refusal(self, left: int) -> dict[str, str]:
        run = f"Run {self._program or 'it'} on the node"
        if left:
            return failure(
                "A health check has drained it too, and kept our reason.",
                f"{run} to see why. Fix that, then run again.",
            )
        if self._program or self._cron_interval:
            return failure(
                "A health check may have drained it too, and does not check it again in its present state.",
                f"{run}. {_IF_IT_PASSES}",
            )
        return failure(
            "A health check that Slurm does not start, such as NHC from cron, may have drained it too.",
            f"Set fleet_slurm_health_interval to how often it runs, and run again. Or run it by hand. {_IF_IT_PASSES}",
        )


def _booted_at(node: Node) -> str:
    return node.shown.get("BootTime", "").replace("None", "")


def not_overruled(held: Mapping[str, int], marking: Marking) -> dict[str, int]:
    """`vouched_for`, in a node's entry of `markers`, stands in for a verdict that will not come, and for no other."""
    vouched = {name for name, entry in marking.markers.items() if entry.get("vouched_for")}
    return {} if marking.take_over else {name: left for name, left in held.items() if left or name not in vouched}
