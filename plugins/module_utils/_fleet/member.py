"""A cluster's node as the workflows see it, whatever the platform."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, Iterable, Mapping

from .._text import failure, some
from .marker import Marker

# What holds a node that joined closed with no reason, and one whose marker the scheduler drops for its smoke job.
UNMARKED = "unmarked"
PROVING = "gpufleet/1 joining: smoke job"
IS_ALIVE = failure("Its old machine responds again, so it was not replaced.", "Stop that one, or use remove_nodes.")


@dataclass
class Member:
    name: str
    state: str = ""
    groups: list[str] = field(default_factory=list)
    gpus: int = 0
    gpu_type: str = ""
    # The capability tags that we have published on it.
    published: list[str] = field(default_factory=list)
    # The scheduler may start users' work here.
    open: bool = True
    responding: bool = True
    # Powered down, or only defined for later.
    dormant: bool = False
    never_opened: bool = False
    reserved: bool = False
    reason: str = ""
    # Of our marker, if the node carries one.
    intent: str | None = None
    # Somebody else closed it.
    foreign: bool = False
    busy: bool = False
    # A user's job is running or suspended on it, rather than only cleaning up.
    working: bool = False
    jobs: list[dict[str, str]] = field(default_factory=list)
    # When each must end, in seconds since the epoch; 0 for one with no limit.
    job_ends: list[int] = field(default_factory=list)
    # How the scheduler knows its machine: `names` and addresses, and any `daemon`, `machine_id` and `system_uuid`.
    identity: dict[str, Any] = field(default_factory=dict)
    # Why closing it would end a job or would not last, as a `cause` and a `remedy`.
    wont_hold: dict[str, str] = field(default_factory=dict)
    # The marker that it carried, if it is open without the proof which that marker called for.
    lifted: str = ""
    # The jobs that got on while it needed proof, where the scheduler lets some past our hold.
    intruders: list[dict[str, str]] = field(default_factory=list)
    # Somebody opened it, and left things of ours on it.
    has_leftovers: bool = False
    # How another tool keeps jobs off it, although it is open.
    withheld: str = ""
    # It is open and awaits a run of ours: with a reservation from this time on, or with pods sent elsewhere.
    booked: int = 0
    shunned: bool = False
    # Why no selection by state may take it, and how much would have to move if one did.
    spared: str = ""
    load: int = 0

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Member:
        return cls(**{item.name: values[item.name] for item in fields(cls)})

    @property
    def is_up(self) -> bool:
        return self.open and self.responding and not self.dormant

    @property
    def in_service(self) -> bool:
        return self.is_up and not self.withheld

    def gpus_serving(self, moment: float) -> int:
        """A budget counts a booked node as out at once, but it runs jobs until its time."""
        return self.gpus if self.in_service or (self.is_up and self.booked > moment) else 0

    @property
    def hold(self) -> str:
        """What keeps it closed, for a compare-and-set. Empty if nobody's decision does."""
        if self.intent:
            return self.reason or PROVING
        if self.foreign:
            return self.reason or "somebody else"
        return UNMARKED if self.never_opened else ""

    @property
    def marker(self) -> Marker | None:
        return Marker.parse(self.hold) if self.intent else None

    def flagged(self, flag: str) -> bool:
        return bool(self.marker and flag in self.marker.flags)

    @property
    def trusted(self) -> bool:
        """Open, or closed by us for no fault of its own."""
        return not self.lifted if self.open else bool(self.marker and self.marker.is_sound)

    @property
    def idle(self) -> bool:
        return self.in_service and not (self.busy or self.reserved or self.spared)


def describe_jobs(jobs: Iterable[Mapping[str, str]]) -> str:
    distinct = {job["id"]: job for job in jobs}.values()
    described = (
        job.get("text") or f"job {job['id']} ({job['user']}, {job['state'].lower()}, {_end(job)})" for job in distinct
    )
    return some(described, 5) or "a job that is still cleaning up"


def name_job(job: Mapping[str, str]) -> str:
    """With its owner, for one whose state and end no longer matter."""
    return job.get("text") or f"job {job['id']} ({job['user']})"


def _end(job: Mapping[str, str]) -> str:
    return f"ends by {job['ends']}" if job["ends"] else "no end time"
