"""One job on one or more nodes, and what its exit status and output prove."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Callable, List, Sequence

from . import measurement

# As every nccl-tests program prints them. Old releases have no group.
_BANDWIDTH = re.compile(r"Avg bus bandwidth\s*:\s*(\d+(?:\.\d+)?(?:e[-+]\d+)?)")
_RANK = re.compile(r"Rank +(\d+)(?: Group +(\d+))? Pid +\d+ on +(\S+) device")


@dataclass
class Trial:
    passed: bool
    summary: str
    # In GB/s, if the job printed one.
    bandwidth: float | None = None
    has_floor: bool = False
    speed: measurement.Measurement | None = None
    # The command is at fault, so the job says nothing about its nodes.
    is_void: bool = False
    # The job did not run to its end, as these nodes were taken from us.
    lost: list[str] = field(default_factory=list)

    @property
    def is_evidence(self) -> bool:
        return not (self.is_void or self.lost)


# Runs one job on each of these disjoint groups of nodes, all at once.
RunTrials = Callable[[List[List[str]]], List[Trial]]


def not_run(nodes: Sequence[str], why: str) -> Trial:
    return Trial(False, why, lost=list(nodes))


def lost(group: Sequence[str], why_not: Callable[[str], str]) -> Trial | None:
    """None unless there is a reason against one of the nodes."""
    reasons = {name: why for name in group if (why := why_not(name))}
    return not_run(list(reasons), next(iter(reasons.values()))) if reasons else None


def judge(succeeded: bool, last_words: str, output: str, size: int, floor: float | None) -> Trial:
    """For a job that ran on `size` nodes."""
    if not succeeded:
        return Trial(False, last_words)
    measured = [float(value) for value in _BANDWIDTH.findall(output)]
    if not measured:
        if floor is not None:
            return Trial(False, "it printed no 'Avg bus bandwidth' line to hold against the floor", is_void=True)
        return Trial(True, "", speed=measurement.in_output(output))
    if size > 1 and (doubt := _why_not_across(output, size)):
        return Trial(False, f"it does not show that it used the network, as {doubt}", is_void=True)
    bandwidth, against = min(measured), "" if floor is None else f" against a floor of {floor:g}"
    return Trial(bandwidth >= (floor or 0), f"{bandwidth:.4g} GB/s{against}", float(f"{bandwidth:.4g}"), bool(floor))


def _why_not_across(output: str, size: int) -> str:
    ranks = set(_RANK.findall(output))
    if not ranks:
        return "its output lacks nccl-tests' 'Rank' lines"
    if len({rank for rank, _group, _host in ranks}) < len({(rank, host) for rank, _group, host in ranks}):
        return "each node ran a test of its own. Build nccl-tests with MPI=1, and launch it through MPI"
    hosts: dict[str, set[str]] = {}
    for _rank, group, host in ranks:
        hosts.setdefault(group, set()).add(host)
    widest = max(map(len, hosts.values()))
    return f"its ranks covered {widest} of its {size} nodes" if widest < size else ""
