"""IBM Spectrum Conductor, through egosh on a management host."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils._conductor import connection
from ...module_utils._conductor.listings import MANAGEMENT, SYSTEM_GROUPS
from ...module_utils._errors import FleetError, still_naming
from ...module_utils._fleet.member import describe_jobs
from ...module_utils._text import failure, some
from .. import _duration
from .._waiting import show_progress, slices, wait_until_empty
from ..platform import (
    Change,
    HostOutcome,
    Membership,
    Node,
    Nodes,
    Occupancy,
    Outcome,
    Part,
    Platform,
    Proof,
    Scheduler,
    Site,
    Survey,
)

_RETRY_SECONDS = 2


def platform(site: Site) -> Platform:
    return Platform(Conductor(site), Ego(site))


class _OnEgo(Part):
    def _patience(self) -> int:
        return _duration.seconds(self.settings["conductor_timeout"], "fleet_conductor_timeout")

    def _access(self) -> dict[str, Any]:
        given = {option: self.site.variable(f"conductor_{option}") for option in ("username", "password")}
        return {
            **{option: connection.setting(given, option) or None for option in given},
            "ego_top": self.settings["conductor_top"],
            "ignore_consumers": self.settings["conductor_ignore_consumers"],
        }

    def _options(self, operation: str, nodes: Nodes) -> dict[str, Any]:
        shared = {key: self.settings[key] for key in ("take_over", "lock_timeout")}
        return {**self._access(), **shared, "nodes": nodes.names, "actor": self.site.actor, "operation": operation}

    def _operate(self, operation: str, nodes: Nodes, **more: Any) -> dict[str, Any]:
        return self.site.run("conductor_hosts", **self._options(operation, nodes), **more)

    def _joining(self, nodes: Nodes) -> dict[str, dict[str, Any]]:
        return {name: {"intent": "joining", "text": self.settings["joining_marker"]} for name in nodes.names}

    def _holds(self) -> bool:
        """A proven host that nothing is waiting for is left open, so a plain add needs no `egosh resource open`."""
        return not self.settings["open"] or "before_open" in self.settings["hooks"]

    def _smoke(self, node: Node) -> HostOutcome:
        job = {name: self.settings[f"smoke_{name}"] for name in ("command", "user", "timeout")}
        gpus = 1 if node.gpus is None else len(node.gpus)
        return HostOutcome.of(self.site.run("conductor_smoke_test", gpus=gpus, **job))

    def _insist(self, attempt: Callable[[int], dict[str, Any]]) -> dict[str, Any]:
        """Try until no host is `pending`. Those that still are when the time is up have failed."""
        changed, shown = False, 0.0
        for found, left in slices(attempt, self._patience()):
            changed |= found["changed"]
            if not (found["pending"] and left):
                break
            if not shown or time.monotonic() - shown >= 20:
                show_progress({name: why["cause"] for name, why in found["pending"].items()}, left)
                shown = time.monotonic()
        return {**found, "changed": changed, "failures": {**found["pending"], **found["failures"]}}


class Conductor(_OnEgo, Scheduler):
    def survey(self) -> Survey:
        self._refuse_what_cannot_be_done()
        found = self.site.run("conductor_cluster_info", **self._access())
        members, groups = found["members"], found["resource_groups"]
        for name in groups[MANAGEMENT]:
            members[name].update(reason="management host", jobs=[])
        survey = Survey.of({"members": members, "remnants": found["remnants"], "unfinished": found["remnants"]})
        survey.groups = [group for group in groups if group not in SYSTEM_GROUPS]
        survey.protected = dict.fromkeys(groups[MANAGEMENT], "a Conductor management host")
        survey.cluster = {"management_hosts": groups[MANAGEMENT], "resource_groups": survey.groups}
        survey.incomplete = survey.cluster["let_in"] = found["let_in"] * (self.needs.joins and not self._holds())
        for name in survey.incomplete:
            survey.members[name].open = True
        if self.needs.overview:
            survey.obstacles = [f"The removal of {name} is unfinished." for name in survey.remnants]
            survey.facts = {
                "Management": some(groups[MANAGEMENT]),
                "REST API": found["url"] or "ascd is not running",
                "Groups": some((f"{group} ({len(groups[group])})" for group in survey.groups), 30),
            }
        elif found["stale_markers"] and not self.site.check_mode:
            # Left there, a stale marker would make somebody's later close look like ours.
            survey.changed = self._operate("tidy", Nodes())["changed"]
        return survey

    def _refuse_what_cannot_be_done(self) -> None:
        self._patience()
        if self.needs.publishes and not self.settings["placement"]:
            raise FleetError(
                "No way is known to publish capabilities in Conductor.",
                "Use resource groups, or set fleet_placement to publish them in Placement.",
            )
        if self.settings["acceptance_command"]:
            raise FleetError(
                "No way is known to run a job across closed Conductor hosts.", "Unset fleet_acceptance_command."
            )

    def close(self, nodes: Nodes) -> Occupancy:
        budget = self.settings["max_unavailable"]
        return Occupancy.of(self._operate("close", nodes, markers=nodes.each("marker"), max_unavailable=budget))

    def open(self, nodes: Nodes) -> Outcome:
        return Outcome.of(self._operate("open", nodes, markers=nodes.each("marker")))

    def mark(self, nodes: Nodes) -> Outcome:
        return Outcome.of(self._operate("mark", nodes, markers=nodes.each("marker")))

    def wait(self, nodes: Nodes, seconds: int) -> Occupancy:
        found = Occupancy.of(self._operate("wait", nodes, timeout=seconds))
        note = "A service such as Spark's shuffle service never ends. See fleet_conductor_ignore_consumers."
        found.notes = [note] if found.busy else []
        return found

    def end_jobs(self, nodes: Nodes) -> Occupancy:
        reclaimed = self._operate("reclaim", nodes)
        disturbed = {
            name: [{**job, "fate": "reclaimed by force"} for job in jobs] for name, jobs in reclaimed["busy"].items()
        }
        waiting = self._options("wait", nodes)
        with still_naming(disturbed):
            found = Occupancy.of(wait_until_empty(self.site.action, "conductor_hosts", waiting, self._patience()))
        note = "Conductor ends reclaimed work only after its consumer's grace period, which may be 99999 s."
        found.changed, found.disturbed, found.notes = reclaimed["changed"], disturbed, [note] if found.busy else []
        return found

    def plan_prove(self, nodes: Nodes) -> Outcome:
        known = self.cluster["resource_groups"]
        if unknown := sorted({group for groups in _expected_groups(nodes).values() for group in groups} - set(known)):
            raise FleetError(
                f"fleet_conductor_resource_groups names {some(unknown)}, which is no resource group for users' work.",
                f"Choose from {some(known, 30)}.",
            )
        line = "Conductor cannot keep a joining host closed, so the smoke job runs on it while it is prepared."
        return Outcome(plan=[line] if self.needs.joins else [])

    def try_out(self, node: Node) -> HostOutcome:
        return HostOutcome() if node.facts.get("smoke") or node.jobs else self._smoke(node)

    def prove(self, nodes: Nodes) -> Proof:
        """Confirm that the hosts answer, and are in their resource groups."""
        hold = self._holds()
        options = {"hold": hold, "markers": self._joining(nodes), "resource_groups": _expected_groups(nodes)}

        def attempt(limit: int) -> dict[str, Any]:
            # Each attempt closes the hosts that are there, so that none stays open while it waits for a slower one.
            return self._operate("admit", nodes, **options, timeout=min(limit, _RETRY_SECONDS) if hold else limit)

        found = self._insist(attempt)
        proof = Proof(changed=found["changed"], failures=found["failures"])
        for node in (node for node in nodes if node.name not in proof.failures):
            passed, jobs = node.facts.get("smoke"), found["busy"].get(node.name, [])
            if node.name in self.cluster["let_in"]:
                passed = "its smoke job passed before it joined"
            if not (passed or (jobs and self.needs.joins)):
                had = describe_jobs(jobs or node.jobs)
                proof.failures[node.name] = failure(f"It still had {had}.", "Run again when it is empty.")
                continue
            smoke = passed or f"no smoke job, as it has {describe_jobs(jobs)}"
            proof.details[node.name] = f"in {some(found['groups'][node.name])}; {smoke}"
            if hold and jobs:
                proof.intruders[node.name] = jobs
        return proof


def _expected_groups(nodes: Nodes) -> dict[str, list[str]]:
    return {
        node.name: [group.strip() for group in node.settings.get("conductor_resource_groups", ()) if group.strip()]
        for node in nodes
    }


class Ego(_OnEgo, Membership):
    def _daemon(self, state: str) -> HostOutcome:
        where = {"ego_top": self.settings["conductor_top"], "management_hosts": self.cluster["management_hosts"]}
        return HostOutcome.of(self.site.run("conductor_daemon", state=state, **where))

    def inspect(self, node: Node) -> HostOutcome:
        return self._daemon("installed")

    def prepare(self, node: Node, briefing: Mapping[str, Any]) -> HostOutcome:
        """Conductor opens a host as it joins, so it is proven first. One that a killed run let in may have work."""
        return HostOutcome() if node.jobs else self._smoke(node)

    def join(self, nodes: Nodes) -> Change:
        markers = self._joining(nodes)
        for node in nodes:
            markers[node.name]["proven"] = bool(node.facts.get("smoke")) and not self._holds()
        return Change.of(self._operate("expect", nodes, markers=markers))

    def start(self, node: Node, briefing: Mapping[str, Any]) -> HostOutcome:
        return self._daemon("started")

    def stop(self, node: Node) -> HostOutcome:
        return self._daemon("stopped")

    def leave(self, nodes: Nodes) -> Change:
        def attempt(limit: int) -> dict[str, Any]:
            time.sleep(min(limit, _RETRY_SECONDS))
            return self._operate("remove", nodes)

        return Change.of(self._insist(attempt))
