"""What a source reads: a cluster and its machines, in words that are the same on every platform."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...module_utils._fleet.member import Member

WORKER, CONTROLLER, LOGIN, OTHER = "worker", "controller", "login", "other"
STATES = ("idle", "busy", "reserved", "draining", "drained", "down", "off", "pending", "leaving", "up", "unknown")
LOCALHOST = "localhost"


@dataclass
class Machine:
    name: str
    # The first is the one to connect to.
    addresses: list[str] = field(default_factory=list)
    role: str = WORKER
    state: str = "unknown"
    native_state: str = ""
    reason: str = ""
    model: str = ""
    count: int = 0
    published: list[str] = field(default_factory=list)
    # Partitions, pools, instance groups or skus, by the prefix of their inventory groups.
    groups: dict[str, list[str]] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    features: list[str] = field(default_factory=list)
    variables: dict[str, Any] = field(default_factory=dict)
    # Its name in the scheduler, where that is another.
    node: str = ""
    shared_with: list[str] = field(default_factory=list)

    @classmethod
    def of_member(cls, member: Member, group_prefix: str, **more: Any) -> Machine:
        return cls(
            name=member.name,
            state=_state(member),
            native_state=member.state,
            reason=member.reason or (member.withheld if member.is_up else ""),
            model=member.gpu_type,
            count=member.gpus,
            published=member.published,
            groups={group_prefix: member.groups},
            **more,
        )

    @property
    def address(self) -> str:
        return next(iter(self.addresses), "")


@dataclass
class Cluster:
    platform: str
    name: str
    # Equal in two readings of one cluster.
    identity: str
    machines: dict[str, Machine]
    # The machine where the workflows run the platform's commands. Empty for the control node.
    controller: str = ""
    # What else the workflows need to find this cluster.
    settings: dict[str, Any] = field(default_factory=dict)
    # How to log in to its machines.
    connection: dict[str, Any] = field(default_factory=dict)
    # ssh's arguments for going by way of the host that was read.
    way_in: str = ""
    # The platform that schedules its machines, if that is another.
    base: str = ""
    # The operator chose its name.
    named: bool = False
    # Those that read it, by their place in the file.
    sources: list[int] = field(default_factory=list)


def _state(member: Member) -> str:
    if member.dormant:
        return "off"
    if not member.responding:
        return "down"
    busy = member.busy or member.jobs
    if not member.open:
        return "draining" if busy else "drained"
    return "busy" if busy else "reserved" if member.reserved or member.withheld else "idle"
