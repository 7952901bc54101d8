"""A cluster's node as the workflows see it, whatever the platform."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, Iterable, Mapping

from .._text import some
from .marker import WAS_FAULTY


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

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Member:
        return cls(**{item.name: values[item.name] for item in fields(cls)})

    @property
    def in_service(self) -> bool:
        return self.open and self.responding and not self.dormant

    @property
    def trusted(self) -> bool:
        """Open, or closed by us for no fault of its own."""
        return self.open or (self.intent in ("drained", "removing") and WAS_FAULTY not in self.reason)

    @property
    def idle(self) -> bool:
        return self.in_service and not self.busy and not self.reserved


def describe_jobs(jobs: Iterable[Mapping[str, str]]) -> str:
    distinct = {job["id"]: job for job in jobs}.values()
    described = (
        job.get("text") or f"job {job['id']} ({job['user']}, {job['state'].lower()}, {_end(job)})" for job in distinct
    )
    return some(described, 5) or "a job that is still cleaning up"


def _end(job: Mapping[str, str]) -> str:
    return f"ends by {job['ends']}" if job["ends"] else "no end time"
