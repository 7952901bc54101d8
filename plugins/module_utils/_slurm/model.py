"""Slurm's nodes, jobs and reservations, and what their states mean to us."""

from __future__ import annotations

import re
import time
from dataclasses import asdict, dataclass, field
from typing import Any, Iterable

from .._capabilities.offer import in_features
from .._errors import FleetError
from .._fleet.marker import NEVER_OPENED, intent_of
from .._fleet.member import Member
from .._text import failure, some

RESERVATION_PREFIX = "gpufleet_proving_"
BOOKING_PREFIX = "gpufleet_booked_"
BENCHMARK_PREFIX = "gpufleet_benchmark_"
# Exactly these reasons have SageMaker HyperPod recover a node.
RECOVERY_REASONS = ("Action:Replace", "Action:Reboot")
# squeue shows these in place of PENDING for a job that was requeued or is held.
QUEUED = ("PENDING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT")
_TIME = "%Y-%m-%dT%H:%M:%S"
_ALMOST_A_YEAR = 300 * 86400
POWERING_UP = failure("It is powering up for a job, which a drain would end.", "Run again once it is up.")
SUSPEND_OPENS = failure(
    "With idle_on_node_suspend, power saving would lift its drain.",
    "Add DRAIN to SuspendExcStates in slurm.conf or, before Slurm 23.02, the node to SuspendExcNodes.",
)


@dataclass
class Job:
    id: str
    state: str
    user: str
    ends: str
    nodes: list[str]
    # Named with --nodelist. Slurm ends a job when one of these leaves the cluster, even one that it does not use.
    required: list[str]

    @property
    def end(self) -> int:
        """Slurm gives a running job with no limit a year."""
        end = epoch(self.ends) if self.ends else 0
        return 0 if end > time.time() + _ALMOST_A_YEAR else end

    def summary(self) -> dict[str, str]:
        return {"id": self.id, "state": self.state, "user": self.user, "ends": self.ends}


@dataclass
class Reservation:
    name: str
    nodes: list[str]
    flags: list[str]

    @property
    def ours(self) -> bool:
        return self.name.startswith(RESERVATION_PREFIX)


@dataclass
class Node:
    name: str
    base: str = "IDLE"
    flags: list[str] = field(default_factory=list)
    reason: str = ""
    # What ends its marker, and when that was written. See health_check.
    seal: str = ""
    marked_at: str = ""
    partitions: list[str] = field(default_factory=list)
    features: list[str] = field(default_factory=list)
    active_features: list[str] = field(default_factory=list)
    gres: str = ""
    # Those that jobs may use.
    cpus: int = 1
    address: str = ""
    hostname: str = ""
    version: str = ""
    weight: str = ""
    topology: str = ""
    # Slurm opens it by itself at a set time.
    has_timer: bool = False
    # Power saving may suspend it, and idle_on_node_suspend then lifts its drain.
    suspend_opens: bool = False
    lifted: str = ""
    # A job that waits for nodes in one of its partitions.
    wanted_by: str = ""
    # The start of its booking, which is not among its reservations.
    booked: int = 0
    jobs: list[Job] = field(default_factory=list)
    queued_jobs: list[Job] = field(default_factory=list)
    reservations: list[Reservation] = field(default_factory=list)
    # Every field that scontrol printed, but for free text.
    shown: dict[str, str] = field(default_factory=dict, compare=False, repr=False)

    def has(self, *flags: str) -> bool:
        return any(flag in self.flags for flag in flags)

    @property
    def state(self) -> str:
        return "+".join([self.base, *self.flags])

    @property
    def closed(self) -> bool:
        """DOWN alone is not closed: ReturnToService lifts it when slurmd comes back."""
        return self.has("DRAIN", "FAIL")

    @property
    def takes_no_job(self) -> bool:
        return self.closed or self.base == "FUTURE"

    @property
    def proving(self) -> bool:
        return any(reservation.ours for reservation in self.reservations)

    @property
    def out(self) -> bool:
        return self.closed or self.base in ("DOWN", "FUTURE", "UNKNOWN", "ERROR")

    @property
    def open(self) -> bool:
        return not self.out and not self.proving

    @property
    def intent(self) -> str | None:
        if self.out:
            return intent_of(self.reason)
        return "joining" if self.proving else None

    @property
    def foreign(self) -> bool:
        """Slurm's own "Not responding" is nobody's decision."""
        claimed = self.base == "FUTURE" or self.reason not in ("", "Not responding")
        return self.out and claimed and self.intent is None

    @property
    def recovering(self) -> bool:
        return self.out and self.reason in RECOVERY_REASONS

    @property
    def failed_a_job(self) -> bool:
        """Slurm itself drained it, for what happened to a job."""
        return self.closed and self.reason.startswith(("Prolog ", "Epilog ", "Kill task failed", "batch job complete"))

    @property
    def busy(self) -> bool:
        """A node whose only job is suspended says IDLE, so its state is not enough."""
        return bool(self.jobs) or self.base in ("ALLOCATED", "MIXED") or self.has("COMPLETING")

    @property
    def responding(self) -> bool:
        return not self.has("NOT_RESPONDING") and self.base != "UNKNOWN"

    @property
    def asleep(self) -> bool:
        """Slurm gives such a node jobs before it is up, and ends them if the node is drained until then."""
        return self.has("POWERED_DOWN", "POWERING_UP")

    @property
    def is_about_to_stop(self) -> bool:
        return self.has("REBOOT_REQUESTED", "REBOOT_ISSUED", "POWER_DOWN", "POWERING_DOWN")

    @property
    def wakes_for_a_job(self) -> bool:
        return self.asleep and self.base in ("ALLOCATED", "MIXED")

    @property
    def wont_hold(self) -> dict[str, str]:
        if self.wakes_for_a_job and not self.closed:
            return POWERING_UP
        if self.has("REBOOT_REQUESTED", "REBOOT_ISSUED"):
            return failure(
                "Slurm has a reboot pending for it, which can lift a drain.",
                "Let that finish, or undo it with `scontrol cancel_reboot`. Then run again.",
            )
        if self.has("POWER_DOWN"):
            return failure("Slurm has a power-down pending for it, which lifts a drain.", "Run again once it is down.")
        if self.suspend_opens and not self.has("POWERED_DOWN", "POWERING_DOWN"):
            return SUSPEND_OPENS
        return {}

    @property
    def gpus(self) -> dict[str, int]:
        return gpus_by_type(self.gres)

    def as_member(self) -> Member:
        return Member(
            name=self.name,
            state=self.state,
            groups=[name for name in self.partitions if not name.startswith(RESERVATION_PREFIX)],
            gpus=sum(self.gpus.values()),
            gpu_type=next(iter(self.gpus), ""),
            published=in_features(self.features),
            open=self.open,
            responding=self.responding,
            dormant=self.base == "FUTURE" or self.has("POWERED_DOWN", "POWERING_DOWN"),
            never_opened=self.intent in NEVER_OPENED or (self.closed and not self.reason),
            reserved=self.has("RESERVED", "MAINTENANCE", "PLANNED") or bool(self.reservations or self.queued_jobs),
            reason=self.reason if self.out else "",
            intent=self.intent,
            foreign=self.foreign,
            busy=self.busy,
            working=any(job.state in ("RUNNING", "SUSPENDED") and self.name in job.nodes for job in self.jobs),
            jobs=[job.summary() for job in self.jobs],
            job_ends=[job.end for job in self.jobs],
            booked=self.booked,
            withheld=time.strftime("booked for maintenance from %F %H:%M UTC", time.gmtime(self.booked))
            if self.booked and self.open
            else "",
            identity={"daemon": "slurmd", "names": [self.hostname or self.name, self.address or self.name]},
            wont_hold=self.wont_hold,
            lifted=self.lifted if self.open else "",
            spared=self.wanted_by and f"the queued {self.wanted_by} could use it",
        )

    def as_dict(self) -> dict[str, Any]:
        return {
            **asdict(self.as_member()),
            "closed": self.closed,
            "dynamic": self.has("DYNAMIC_NORM"),
            "features": self.features,
            "address": self.address,
            "hostname": self.hostname,
            "version": self.version,
            "weight": self.weight,
            "topology": self.topology,
            "queued_jobs": [job.summary() for job in self.queued_jobs],
            "reservations": [
                item.name for item in self.reservations if not item.ours and "ALL_NODES" not in item.flags
            ],
        }


def gpus_by_type(gres: str) -> dict[str, int]:
    """From a Gres value such as `gpu:h100:8(S:0-1),shard:16`. Untyped GPUs are under the empty name."""
    counts: dict[str, int] = {}
    for item in re.sub(r"\([^)]*\)", "", gres).split(","):
        name, *rest = item.split(":")
        if name.lower() == "gpu":
            count = int(rest.pop()) if rest and rest[-1].isdigit() else 1
            gpu_type = rest[0] if rest else ""
            counts[gpu_type] = counts.get(gpu_type, 0) + count
    return counts


def pick(nodes: dict[str, Node], names: Iterable[str]) -> list[Node]:
    """Only exact node names pass, so `ALL` and a NodeSet's name never reach scontrol."""
    wanted = list(dict.fromkeys(names))
    if not wanted:
        raise FleetError("No node is selected.", "Name at least one in nodes.")
    unknown = [name for name in wanted if name not in nodes]
    if unknown:
        raise no_such_nodes(unknown)
    return [nodes[name] for name in wanted]


def no_such_nodes(names: list[str]) -> FleetError:
    return FleetError(f"Slurm has no node named {some(names)}.", "Check the names against `sinfo -N`.", lasting=True)


def epoch(text: str) -> int:
    """Of a time as Slurm's commands print it, in this host's zone."""
    return int(time.mktime(time.strptime(text, _TIME)))


def time_in(seconds: int) -> str:
    """That long from now, as Slurm's commands would print it. Such texts sort by their time."""
    return time.strftime(_TIME, time.localtime(time.time() + seconds))


def release(version: str) -> tuple[int, ...]:
    """(24, 11) for 24.11.5."""
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])
