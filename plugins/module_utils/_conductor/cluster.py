"""One reading of a Conductor cluster's hosts, with our markers."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, Mapping

from .._fleet.marker import NEVER_OPENED, is_unproven
from .._fleet.member import Member
from . import connection, egosh, listings, markers
from .listings import OK, UNAVAILABLE, Names

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    **connection.LOGON_SPEC,
    **egosh.ARGUMENT_SPEC,
    "marker_file": {"type": "path", "default": markers.PATH},
    "ignore_consumers": {"type": "list", "elements": "str", "default": []},
}


class Cluster:
    def __init__(self, shell: egosh.Egosh, params: Mapping[str, Any]) -> None:
        self._shell = shell
        self._params = params
        self.statuses = listings.statuses(shell)
        self._names = Names(self.statuses)
        self._saved, self._saved_lifted = markers.load(params["marker_file"])
        # A marker is written before a new host has told Conductor its full name.
        known = {self.name(name): replace(marker) for name, marker in self._saved.items()}
        self.markers = {name: marker for name, marker in known.items() if not self._is_stale(name, marker)}
        stale = {name: one.text for name, one in known.items() if name not in self.markers and is_unproven(one.text)}
        self.lifted = {name: text for name, text in {**self._saved_lifted, **stale}.items() if name in self.statuses}
        for name, marker in self.markers.items():
            marker.closing = marker.closing and not self.is_closed(name)

    def _is_stale(self, name: str, marker: markers.Marker) -> bool:
        """The host has been opened since. Only a new one is open under a marker, as Conductor lets it in by itself."""
        is_new = marker.intent in NEVER_OPENED and (marker.closing or not marker.owns_close)
        return self.statuses.get(name) == OK and not is_new

    @property
    def has_unsaved_markers(self) -> bool:
        return (self.markers, self.lifted) != (self._saved, self._saved_lifted)

    def save_markers(self) -> None:
        self.lifted = {name: text for name, text in self.lifted.items() if name not in self.markers}
        if self.has_unsaved_markers:
            markers.save(self._params["marker_file"], self.markers, self.lifted)
            self._saved_lifted = dict(self.lifted)
            self._saved = {name: replace(marker) for name, marker in self.markers.items()}

    def name(self, given: str) -> str:
        return self._names.find(given) or given

    def is_closed(self, name: str) -> bool:
        """How Conductor spells it is not known."""
        return self.statuses.get(name, OK) not in (OK, UNAVAILABLE)

    def is_let_in(self, name: str) -> bool:
        """It was proven, joined open, and has never been closed since. Only its add is unfinished."""
        marker = self.markers.get(name)
        is_proven = marker and marker.proven and marker.intent == "joining" and not marker.owns_close
        return bool(is_proven) and self.statuses.get(name) == OK

    def is_foreign(self, name: str) -> bool:
        marker = self.markers.get(name)
        return self.is_closed(name) and not (marker and marker.owns_close and marker.intent)

    @cached_property
    def jobs(self) -> dict[str, list[dict[str, str]]]:
        return listings.allocations(self._shell, self.statuses, self._params["ignore_consumers"])

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        return listings.resource_groups(self._shell, self.statuses)

    @cached_property
    def work_groups(self) -> dict[str, list[str]]:
        """By host, its resource groups for users' work."""
        found: dict[str, list[str]] = {name: [] for name in self.statuses}
        for group, hosts in self.groups.items():
            for host in hosts if group not in listings.SYSTEM_GROUPS else ():
                found[host].append(group)
        return found

    def members(self, gpus: Mapping[str, int]) -> dict[str, Member]:
        return {name: self.member(name, gpus.get(name, 0)) for name in self.statuses}

    def member(self, name: str, gpus: int = 0) -> Member:
        status, foreign = self.statuses[name], self.is_foreign(name)
        marker = None if foreign else self.markers.get(name)
        intent = marker.intent if marker else None
        jobs = self.jobs.get(name, [])
        return Member(
            name=name,
            state=status,
            groups=self.work_groups[name],
            gpus=gpus,
            gpu_type="unknown",  # So that a host whose driver is dead does not pass for one with no GPU.
            open=status == OK and not marker,
            responding=status != UNAVAILABLE,
            never_opened=intent in NEVER_OPENED,
            reason=marker.text if marker else "no marker of ours explains it" if foreign else "",
            intent=intent,
            foreign=foreign,
            busy=bool(jobs),
            working=bool(jobs),
            jobs=jobs,
            identity={"names": [name]},
            lifted=self.lifted.get(name, "") if status == OK and not marker else "",
        )

    def describe(self, with_members: bool) -> dict[str, Any]:
        unavailable = [name for name, status in self.statuses.items() if status == UNAVAILABLE]
        groups = {"resource_groups": self.groups, "unavailable": unavailable}
        if not with_members:
            return groups
        removing = [name for name, marker in self.markers.items() if marker.intent == "removing"]
        return {
            "members": {name: vars(member) for name, member in self.members(listings.gpu_counts(self._shell)).items()},
            **groups,
            "remnants": [name for name in removing if name not in self.statuses],
            "let_in": list(filter(self.is_let_in, self.markers)),
            "stale_markers": len(self.markers) < len(self._saved),
        }
