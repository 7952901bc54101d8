"""The provision step: grows a group, and closes each new node as soon as the scheduler lists it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.marker import NEVER_OPENED
from ...module_utils._hyperpod import growth
from ...module_utils._hyperpod.growth import Growth
from ...module_utils._hyperpod.model import Instance
from ...module_utils._text import some
from . import findings, record
from .arrivals import Arrivals, is_fenced
from .pausing import Pause
from .record import Record
from .schedulers import Jobs
from .site import Site, follow, patience
from .view import View, recovery


def _runs_users_job(node: Mapping[str, Any], users_jobs: Sequence[Mapping[str, str]]) -> bool:
    """Under our reservation, a job may also be our own interrupted smoke job."""
    running = {job["id"] for job in node["jobs"] if job["state"] != "COMPLETING"}
    return bool(node["busy"] and (running & {job["id"] for job in users_jobs} if is_fenced(node) else running))


class Provisioning:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._group: str = site.settings["group"]
        self._count: int = site.settings["count"]
        self._view = site.view()
        self._of_other_groups = {name for name, item in self._view.instances.items() if item.group != self._group}
        self._growth = self._growing(self._count, {"waited": True})
        self._shortfalls: list[str] = []
        self._occupied: list[str] = []
        self._arrivals = Arrivals(site.scheduler)
        listed = self._view.listed
        alike = [listed[name] for name in self._instances if name in listed] or listed.values()
        self._pause = Pause(site.scheduler, self._group, {name for node in alike for name in node["groups"]})
        growth.check(self._view.cluster, self._group, self._count, site.protected_groups)
        self._record = record.load(site.api.tags(self._view.cluster), self._group)

    def _growing(self, count: int, progress: dict[str, Any], check_mode: bool = False) -> Growth:
        site, fields = self._site, self._site.settings["hyperpod_read_only_fields"] or ()
        return Growth(
            site.api,
            self._group,
            count,
            progress,
            site.protected_groups,
            check_mode=check_mode,
            read_only_fields=fields,
        )

    @property
    def _instances(self) -> dict[str, Instance]:
        every = self._view.instances.items()
        return {name: item for name, item in every if item.group == self._group and not item.leaving}

    @property
    def _new(self) -> dict[str, Instance]:
        return {name: item for name, item in self._instances.items() if self._record and self._record.covers(item)}

    @property
    def _target(self) -> int:
        return self._view.cluster.group(self._group).target

    def run(self, check_mode: bool, inventory: Sequence[str]) -> dict[str, Any]:
        before = self._target
        # What would stop the request stops the run here, before the first change.
        self._growing(self._count, {}, check_mode=True).step()
        is_due = bool(self._record) or sum(item.running for item in self._instances.values()) < self._count
        plan = self._plan(before) if is_due else []
        if is_due:
            self._site.scheduler.check_smoke_job()
        if is_due and not check_mode:
            self._watch()
        names, intruders = self._to_prove(check_mode)
        notes = list(self._pause.notes)
        if not (is_due or names or self._shortfalls):
            notes.append(f"{self._group} has {before} nodes, which is not below fleet_count={self._count}.")
        if self._target > before:
            notes.append(
                f"If Terraform or CloudFormation manages the cluster, raise its count of {self._group} to"
                f" {self._target}. Applying the old count would end random nodes, with their jobs."
            )
        return {
            "changed": self._arrivals.changed or self._target > before or (check_mode and is_due),
            "members": self._view.members,
            "aliases": self._view.aliases,
            "provisioned": names,
            "hosts": self._view.hosts(names, inventory),
            "plan": plan,
            "notes": notes,
            "intruders": intruders,
            "shortfall": " ".join(self._shortfalls),
            "occupied": self._occupied,
        }

    def _plan(self, target: int) -> list[str]:
        call = "BatchAddClusterNodes" if self._view.cluster.continuous else "UpdateCluster"
        first = f"grow {self._group} from {target} to {self._count} with {call} (capacity and permission not known yet)"
        if target >= self._count:
            first = f"finish the add to {self._group} that is under way"
        pausing = ["if jobs wait in its partitions, start none there until the new nodes are closed"]
        return [
            first,
            *pausing * (self._view.cluster.orchestrator == "slurm"),
            "close each new node as it appears, then check, prove and open it (names not known yet)",
        ]

    def _watch(self) -> None:
        api, cluster = self._site.api, self._view.cluster
        if self._record is None:
            listed, instances = self._view.listed, self._instances
            starting = {n for n, i in instances.items() if i.status == "Pending" or not (i.running or n in listed)}
            record.delete(api, cluster, self._group)  # There is none; this tries the permission that we need last.
            self._record = self._covering(starting)
            self._record.save(api, cluster, self._group)
        seconds = patience(self._site.settings)
        try:
            waiting = follow(self._step, seconds)
        finally:
            self._pause.end()
        if waiting:
            self._shortfalls.append(
                f"After {seconds} s: {some(f'{name}: {what}' for name, what in waiting.items())}. HyperPod goes on, and"
                " opens the nodes that it gets. Run again to close and prove them."
            )
        self._view = self._site.view()
        unclosed = {name for name in self._new if not self._is_marked(name)}
        sound = {name for name, item in self._instances.items() if item.status != "Failure"}
        if unclosed & sound or len(sound) < self._target:
            self._covering(unclosed).save(api, cluster, self._group)
        else:
            record.delete(api, cluster, self._group)

    def _covering(self, names: set[str]) -> Record:
        instances = self._instances
        return Record.covering([instances[n] for n in sorted(names)], [instances[n] for n in instances.keys() - names])

    def _is_marked(self, name: str) -> bool:
        node = self._view.members.get(name)
        return bool(node and node["intent"] and not is_fenced(node))

    def _pause_while_nodes_could_open(self) -> None:
        found = {name: item for name, item in self._instances.items() if item.id and item.status != "Failure"}
        members = self._view.members
        is_found = any(name not in members or members[name]["open"] for name in found.keys() & self._new.keys())
        is_held_up = self._view.cluster.busy and self._target < self._count
        if is_found or (len(found) < self._count and not (is_held_up or self._shortfalls)):
            self._pause.keep(is_found)
        else:
            self._pause.end()

    def _step(self) -> dict[str, str]:
        self._pause_while_nodes_could_open()
        try:
            waiting = self._growth.step()
        except FleetError as error:
            if not error.result.get("lasting"):
                raise
            waiting = self._settle_for_less(error)
        site, cluster = self._site, self._growth.cluster or self._view.cluster
        try:
            listed = site.scheduler.nodes()
        except FleetError as error:  # Giving up now would leave the nodes that are coming open.
            return {self._group: f"{self._view.scheduler} cannot be read: {error.cause.rstrip('.')}"}
        maybe_ours = {name: node for name, node in listed.items() if name not in self._of_other_groups}
        self._view = View(cluster, site.locate(cluster, self._growth.instances, maybe_ours), listed, {})
        troubles = self._close_new()
        for name, instance in self._new.items():
            if instance.status == "Failure":  # The growth knows whether HyperPod will try it again.
                continue
            waiting.pop(instance.key, None)
            if what := troubles.get(name) or self._outstanding(name, instance):
                waiting[name] = what
        return waiting

    def _settle_for_less(self, error: FleetError) -> dict[str, str]:
        """The nodes that HyperPod did grant must still be closed, so the first failure does not end the watch."""
        if self._shortfalls:
            return {}
        self._shortfalls.append(str(error))
        granted = min(self._site.api.cluster().group(self._group).target, self._count)
        instances = self._growth.instances
        self._growth = self._growing(granted, {"requested": granted})
        self._growth.instances = instances
        return {self._group: "reading what was granted"}

    def _close_new(self) -> dict[str, str]:
        take_over = self._site.settings["take_over"]
        due = {
            name: node
            for name in self._new
            if (node := self._view.members.get(name))
            and not (self._is_marked(name) or recovery(node) or (node["foreign"] and not take_over))
        }
        waiting = self._arrivals.close(due, self._site.scheduler.close)
        for name in due.keys() - waiting.keys():
            due[name].update(open=False, intent="joining", reason="closed just now")
        return waiting

    def _outstanding(self, name: str, instance: Instance) -> str:
        node = self._view.members.get(name)
        if not instance.running:
            return instance.condition + ", closed" * self._is_marked(name)
        if node is None:
            return f"{self._view.scheduler} does not list it yet"
        if recovery(node):
            return f"HyperPod is recovering it ({node['reason']})"
        is_up = node["responding"] or name in self._view.findings
        return "" if is_up and (node["intent"] or node["foreign"]) else f"it is {node['state']}"

    def _to_prove(self, check_mode: bool) -> tuple[list[str], Jobs]:
        """The nodes that can be proven now, and the jobs that got onto any."""
        members, new = self._view.members, self._new
        closed = {
            name: item
            for name, item in self._instances.items()
            if item.running and (node := members.get(name))
            # A new node can inherit a marker with its name. The planner says what to do about that.
            if node["intent"] in NEVER_OPENED
            or (name in new and (node["foreign"] or node["intent"]) and not recovery(node))
        }
        jobs = self._arrivals.intruders(self._view, {*closed, *new})
        occupied = [name for name in closed if _runs_users_job(members[name], jobs.get(name, ()))]
        intruders = {name: found for name, found in jobs.items() if name not in closed or name in {*new, *occupied}}
        if closed and self._view.cluster.may_roll_back(self._group) and not check_mode:
            self._shortfalls.append(
                f"{some(closed)} stays closed while HyperPod can still roll {self._group} back, which would end the"
                " jobs there. Run again when its update has ended."
            )
            return [], intruders
        faulty = {name: finding for name, finding in self._view.findings.items() if name in closed}
        self._shortfalls += findings.describe(faulty)
        if occupied:
            self._occupied = [] if self._shortfalls else occupied
            self._shortfalls.append(
                f"{some(occupied)} stays closed and unproven while it runs a job. Run again when that has ended."
            )
        return sorted(name for name in closed if name not in {*occupied, *faulty}), intruders
