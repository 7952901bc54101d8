"""What a node offers to jobs, and what its jobs have left of that."""

from __future__ import annotations

from typing import Iterable, Mapping

from .._fleet.demand import Shape
from . import gres
from .model import RESERVATION_PREFIX, Node, epoch

PARTITION, FEATURE = "partition:", "feature:"


def labels(partitions: Iterable[str], features: Iterable[str]) -> dict[str, str]:
    return dict.fromkeys([*(PARTITION + name for name in partitions), *(FEATURE + name for name in features)], "")


def shape(node: Node) -> Shape:
    memory = _number(node.shown, "RealMemory") - _number(node.shown, "MemSpecLimit")
    return Shape(
        resources={"cpu": node.cpus * 1000, "memory": memory, **gres.counts(node.gres)},
        labels=labels((name for name in node.partitions if not name.startswith(RESERVATION_PREFIX)), node.features),
    )


def free(node: Node) -> dict[str, int]:
    offered, shown = shape(node).resources, node.shown
    # A node that is kept for one user or one MCS label says MIXED.
    if node.base == "ALLOCATED" or shown.get("Owner") or shown.get("MCS_label"):
        return dict.fromkeys(offered, 0)
    used = {"cpu": _number(shown, "CPUAlloc") * 1000, "memory": _number(shown, "AllocMem")}
    used.update(gres.counts(shown.get("GresUsed", "")))
    return {name: max(0, amount - used.get(name, 0)) for name, amount in offered.items()}


def last_busy(node: Node) -> int:
    """A node that has just joined may show no time, or one from before it was up."""
    times = (node.shown.get(key, "") for key in ("LastBusyTime", "SlurmdStartTime"))
    return max((epoch(text) for text in times if text[:1].isdigit()), default=0)


def cpus_per_core(node: Node) -> int:
    """Not ThreadsPerCore: a node may be set up to count only its cores as CPUs."""
    cores = _number(node.shown, "Sockets") * _number(node.shown, "CoresPerSocket")
    return max(1, _number(node.shown, "CPUTot") // cores) if cores else 1


def _number(shown: Mapping[str, str], key: str) -> int:
    return int(shown.get(key) or 0)
