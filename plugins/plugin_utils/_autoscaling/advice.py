"""What an operator should know about a setup that works."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._text import counted
from .presets import PRESETS
from .rule import Rule

# The HPA controller's default.
_TOLERANCE = 0.1


def cautions(settings: Mapping[str, Any], workload: Mapping[str, Any], rule: Rule) -> Iterator[str]:
    gpus = max(workload["gpus"].values(), default=0)
    if settings["rule"]:
        shares = any(re.search(r"utilization|_UTIL|_ACTIVE", name) for name in rule.series)
        if shares and gpus > 1 and re.search(r"\bsum\b(?!.*/)", rule.metrics_query, re.IGNORECASE | re.DOTALL):
            yield f"The rule adds up a pod's {gpus:g} GPUs, so at 25% each it reads {gpus * 25:g}. Use avg or max."
        if gpus > 1 and _gives_each_gpu(rule):
            yield "The rule gives a value for each GPU, and the adapter keeps just one. Use avg by (<<.GroupBy>>)."
        if "MEM_COPY_UTIL" in rule.series_query:
            yield "MEM_COPY_UTIL is how busy the memory is, not how full. For that, use the metric memory."
    elif PRESETS[settings["metric"]].percent and float(settings["target"]) * (1 + _TOLERANCE) >= 100:
        yield "An HPA ignores 10% over its target by default, so at this target it never scales up."
    if workload["shared"]:
        yield "The pods share GPUs with others. The exporter may give each the whole GPU's value, or only one a value."
    if workload["replicas"] > settings["max_replicas"]:
        yield f"The workload has {workload['replicas']} replicas, so the HPA stops those over the maximum at once."


def _gives_each_gpu(rule: Rule) -> bool:
    raw = any(name.startswith(("DCGM_", "cce_gpu_")) for name in rule.series)
    by_card = all(re.search(r"\b(gpu|UUID|device|pci_bus_id|GPU_I_ID)\b", labels) for labels in rule.groupings)
    return raw and by_card and not re.search(r"\bwithout\b", rule.metrics_query, re.IGNORECASE)


def capacity(room: Mapping[str, Any] | None, replicas: int) -> dict[str, Any]:
    """`nodes_needed` is None where it cannot be known."""
    if room is None:
        return {"nodes_needed": None, "text": "not counted, since the pods claim their devices"}
    needed, short = replicas * room["per_replica"], max(replicas - room["replicas"], 0)
    text = f"{replicas} replicas need {needed:g} {room['resource']}, and "
    text += f"the nodes that they can use have {room['total']:g}"
    if room["free"] < room["total"]:
        text += f", of which other pods hold {room['total'] - room['free']:g}"
    nodes: int | None = 0
    if short and room["replicas_per_node"]:
        nodes = math.ceil(short / room["replicas_per_node"])
        text += f". Only {room['replicas']} fit: add_nodes would have to bring {counted(nodes, 'node')}"
        text += f" with {room['node_gpus']:g}{' each' * (nodes != 1)}"
    elif short:
        nodes = None
        text += f". No node is large enough for one: add_nodes must bring nodes with {room['per_replica']:g} or more"
    return {"gpus_needed": needed, "replicas_that_fit": room["replicas"], "nodes_needed": nodes, "text": text}
