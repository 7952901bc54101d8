"""The work that waits for nodes, and what nodes can take, in terms that suit any scheduler.

Resources are whole numbers by name: `cpu` in thousandths, `memory` in MiB, `gpu`, and whatever else a scheduler counts.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Mapping

# A reading holds this many kinds of work, from the front of the queue.
MOST_KINDS = 2000
# No two of these share a node: the parts of one job, or those of all the jobs that are alike.
PARTS, COPIES = "parts", "copies"


@dataclass
class Shape:
    """What a node offers to users' work while it runs none. A resource that is missing is one that it lacks."""

    resources: dict[str, int] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    # As Kubernetes writes them. Only those that stay, and that keep work off.
    taints: list[dict[str, str]] = field(default_factory=list)


@dataclass
class Work:
    """Jobs that are alike, and that could start if they had nodes."""

    # The first of them, with its owner.
    name: str
    # For each of a job's parts, which start together or not at all.
    resources: dict[str, int]
    count: int = 1
    parts: int = 1
    apart: str = ""
    # Each of its nodes takes no other job.
    exclusive: bool = False
    # As Kubernetes' nodeSelectorTerms and tolerations. With no terms, any node will do.
    terms: list[dict[str, Any]] = field(default_factory=list)
    tolerations: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Demand:
    # In the order in which the scheduler would start it.
    work: list[Work] = field(default_factory=list)
    # By why, such as `held`, how many waiting jobs more nodes would not help.
    held_back: dict[str, int] = field(default_factory=dict)
    # By member: its shape; what its work has left of that, if it has any; and the services that leaving would move.
    shapes: dict[str, Shape] = field(default_factory=dict)
    free: dict[str, dict[str, int]] = field(default_factory=dict)
    tenants: dict[str, list[Work]] = field(default_factory=dict)
    # By member: when it last ran a job, where the scheduler knows; and what else scales it, such as `Karpenter`.
    last_busy: dict[str, int] = field(default_factory=dict)
    scaled_by: dict[str, str] = field(default_factory=dict)
    # The scheduler turns a job away unless some member could run it.
    needs_a_member: bool = False
    # Of a cloud's group: how many machines it is to have, those that failed to come up, and those not found yet.
    ordered: int = 0
    failed: list[str] = field(default_factory=list)
    unfound: list[str] = field(default_factory=list)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Demand:
        demand = cls(**values)
        demand.work = [Work(**one) for one in values.get("work", ())]
        demand.shapes = {name: Shape(**one) for name, one in values.get("shapes", {}).items()}
        demand.tenants = {name: [Work(**one) for one in found] for name, found in values.get("tenants", {}).items()}
        return demand
