"""Divides what a job asks for into equal parts, each of which lies on one node."""

from __future__ import annotations

import re
from collections import Counter

from .._fleet.demand import PARTS, Work
from . import gres
from .queued import Request


def divide(request: Request, counts_memory: bool, cpus_per_core: int) -> Work:
    """`cpus_per_core` is 1 where Slurm gives out single threads."""
    nodes, tasks = int(request.nodes), int(request.tasks or 1)
    totals = dict(item.partition("=")[::2] for item in request.totals.split(","))
    generic = _generic(request, nodes, tasks)
    gpus = generic["gpu"]

    cpus = max(int(request.cpus), nodes * int(request.cpus_per_node), gpus * _per_gpu(request.cpus_per_gres))
    if request.sockets_cores_threads.endswith(":1"):
        cpus *= cpus_per_core
    spreads = _spreads(request, int(totals.get("node", nodes)))
    if spreads:
        parts = tasks if tasks > 1 and gpus % tasks == 0 else gpus or nodes
        resources = {"cpu": cpus * 1000 // parts}
    else:
        parts = nodes
        resources = {"cpu": _share(cpus, parts * cpus_per_core) * cpus_per_core * 1000}
    memory = _memory(request, totals, cpus, gpus) if counts_memory else 0
    if memory:
        resources["memory"] = max(1, memory // parts)
    resources.update({name: _share(amount, parts) for name, amount in generic.items()})
    # No amount of memory means all that a node has.
    takes_all = counts_memory and not memory
    return Work("", resources, parts=parts, apart=PARTS if parts > 1 and not spreads else "", exclusive=takes_all)


def _spreads(request: Request, nodes_asked: int) -> bool:
    """Only if Slurm raised the count of nodes itself: squeue shows `-n 8` just as it shows `-N 1 -n 8`."""
    per_node = request.gres_per_node or request.gres_per_socket or request.tasks_per_node not in ("", "0")
    return not per_node and nodes_asked < int(request.nodes) == int(request.most_nodes)


def _generic(request: Request, nodes: int, tasks: int) -> Counter[str]:
    sockets = request.sockets_cores_threads.partition(":")[0]
    found: Counter[str] = Counter()
    for text, times in (
        (request.gres_per_job, 1),
        (request.gres_per_node, nodes),
        (request.gres_per_socket, nodes * (int(sockets) if sockets.isdigit() else 1)),
        (request.gres_per_task, tasks),
    ):
        # These are several ways to ask for the same devices.
        listed = ",".join(item for item in text.split(",") if item.startswith("gres"))
        found |= Counter({name: amount * times for name, amount in gres.counts(listed).items()})
    return found


def _memory(request: Request, totals: dict[str, str], cpus: int, gpus: int) -> int:
    each, per_gpu = _mebibytes(request.memory), _per_gpu(request.memory_per_gres)
    if gpus and request.memory_per_gres.startswith("gres"):
        return gpus * per_gpu
    total = _mebibytes(totals.get("mem", ""))
    # A partition's DefMemPerGPU is shown whether or not the job's own amount replaces it, and in 24.11 hides that.
    if per_gpu:
        return max(gpus * per_gpu, total)
    is_per_cpu = total > each * int(totals.get("node", 1))
    return each * (cpus if is_per_cpu else int(request.nodes))


def _per_gpu(text: str) -> int:
    return gres.counts(text).get("gpu", 0)


def _mebibytes(text: str) -> int:
    found = re.fullmatch(r"([\d.]+)([MGTP]?)", text)
    return round(float(found[1]) * (1 << 10 * "MGTP".index(found[2] or "M"))) if found else 0


def _share(amount: int, parts: int) -> int:
    return -(-amount // parts)
