"""Decides, from one survey of the cluster, which steps each selected node takes."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.budget import Budget
from ...module_utils._fleet.marker import HELD, WAS_FAULTY
from ...module_utils._fleet.member import Member, describe_jobs
from ...module_utils._text import some
from . import gate
from .inventory import Inventory, is_address, short
from .run import NodeRun, Run
from .steps import route

_CHECK = ("preflight", "compare", "inspect", "plan_prove")
_JOIN = (*_CHECK, "plan_join", "close", "before_join", "prepare", "join", "start", "prove")


class Planner:
    def __init__(self, run: Run, survey: Mapping[str, Any]) -> None:
        self._run = run
        self._settings = run.settings
        self._members = {name: Member.from_dict(values) for name, values in survey["members"].items()}
        self._departed = set(survey["departed"])
        self._inventory = Inventory(run.inventory)
        self._limit = None if run.limit is None else set(run.limit)
        self._budget = Budget(run.settings["max_unavailable"])
        self._protected = {
            **{short(name): "a login node" for name in run.settings["login_nodes"]},
            short(run.settings["controller"]): "the controller",
            **{short(name): role for name, role in survey["protected"].items()},
        }

    def plan(self) -> None:
        run = self._run
        nodes = list(run.nodes.values()) or [NodeRun(name, self._inventory.host(name)) for name in self._by_state()]
        for node in nodes:
            node.name = self._cluster_name(node)
            member = self._members.get(node.name)
            node.before, node.jobs = (vars(member), member.jobs) if member else (None, [])
        run.nodes = {}
        for node in nodes:
            if run.nodes.setdefault(node.name, node).host != node.host:
                hosts = f"{run.nodes[node.name].host} and {node.host}"
                raise FleetError(f"{hosts} would both be the node {node.name}.", "Select one of them.")
        self._refuse_selection()
        plan_node = getattr(self, f"_{run.workflow}")
        for node in run.nodes.values():
            plan_node(node, self._members.get(node.name))
        if run.workflow in ("remove", "drain"):
            self._budget.check(self._members.values(), run.nodes)
        self._find_models()

    def _cluster_name(self, node: NodeRun) -> str:
        """Only a host of the inventory may drop its domain; any other name could be from another cluster."""
        known = (name for name in (node.name, node.host or "") if name in self._members)
        return next(known, short(node.name) if node.host else node.name)

    def _in_limit(self, name: str) -> bool:
        return self._limit is None or self._inventory.host(name) in self._limit

    def _by_state(self) -> list[str]:
        group, count = self._settings["group"], self._settings["count"]
        pool = [member for member in self._members.values() if not group or group in member.groups]
        if not pool and group:
            known = sorted({name for member in self._members.values() for name in member.groups})
            raise FleetError(f"No node is in a group named {group}.", f"Choose from {some(known, 30)}.")
        if self._run.workflow == "status":
            return [member.name for member in pool if self._in_limit(member.name)]
        # Those that an earlier run began with come first, so that a rerun finishes and takes no more.
        intent = "removing" if self._run.workflow == "remove" else "drained"
        begun = [m.name for m in pool if m.intent == intent and not m.busy and self._in_limit(m.name)]
        idle = [m for m in reversed(pool) if m.idle and short(m.name) not in self._protected and self._in_limit(m.name)]
        if count is None:
            taken = self._budget.fit(self._members.values(), idle)
            if not taken and not begun:
                self._budget.check(self._members.values(), [member.name for member in idle[:1]])
                raise FleetError("No node is idle.", "Try again later, or name nodes in fleet_nodes.")
            if len(taken) < len(idle):
                self._run.note(f"Left {len(idle) - len(taken)} idle node(s), to stay within fleet_max_unavailable.")
        else:
            surplus = max(sum(member.intent != intent for member in pool) - count, 0)
            taken = idle[:surplus]
            if len(taken) < surplus:
                raise FleetError(
                    f"{group} is {surplus} above fleet_count={count}, and only {len(taken)} of its nodes are idle.",
                    f"Set fleet_count={count + surplus - len(taken)}, or name busy nodes in fleet_nodes.",
                )
            if not taken and not begun:
                self._run.note(f"{group} is not above fleet_count={count}.")
        return [*begun, *sorted(member.name for member in taken)]

    def _refuse_selection(self) -> None:
        run = self._run
        for name in run.nodes if run.workflow != "status" else ():
            if short(name) in self._protected:
                raise FleetError(f"{name} is {self._protected[short(name)]}.", "Select only workers.")
        strangers = [node for node in run.nodes.values() if node.before is None]
        if run.workflow == "add":
            for node in strangers:
                if is_address(node.name):
                    raise FleetError(f"{node.name} is an address.", "Name the host, and put this in ansible_host.")
        if run.workflow in ("add", "remove"):
            strangers = [node for node in strangers if not node.host]
        if run.workflow == "remove":
            resuming = any(node.before and node.before["intent"] == "removing" for node in run.nodes.values())
            strangers = [node for node in strangers if not resuming and node.name not in self._departed]
        if strangers:
            where = "the cluster or the inventory" if run.workflow in ("add", "remove") else "the cluster"
            known = {name.lower(): name for name in (*run.inventory, *self._members)}
            close = difflib.get_close_matches(strangers[0].name.lower(), known, n=1)
            hint = f" Did you mean {known[close[0]]}?" if close and not strangers[0].host else ""
            raise FleetError(f"{some(node.name for node in strangers)} is not in {where}.", f"Check the name.{hint}")

    def _status(self, node: NodeRun, member: Member) -> None:
        jobs = describe_jobs(member.jobs) if member.jobs else ""
        node.finish(member.state, "; ".join(filter(None, [member.reason or member.intent, jobs])))

    def _add(self, node: NodeRun, member: Member | None) -> None:
        if member is None:
            self._route_opening(node, [step for step in _JOIN if step != "close"], "added")
        elif member.open:
            node.finish("unchanged", "already a member")
        elif member.intent in ("drained", "unhealthy") or HELD in member.reason:
            node.finish("unchanged", f"a closed member: {member.reason}", "resume_nodes opens it.")
        elif member.intent == "removing" and not self._settings["take_over"]:
            node.fail(f"It is being removed: {member.reason}.", "Finish that, or add it with fleet_take_over=true.")
        elif self._can_prove(node, member):
            self._route_opening(node, list(_JOIN), "added")

    def _resume(self, node: NodeRun, member: Member) -> None:
        if member.open:
            node.finish("unchanged", "already open")
        elif member.working and member.trusted and member.intent and node.host:
            reopen_busy(self._run, node, member.intent)
            node.outcome = "resumed"
        elif not self._settings["open"] and HELD in member.reason:
            node.finish("unchanged", "already proven, and held")
        elif self._can_prove(node, member):
            preflight = node.settings["preflight"]
            node.settings["preflight"] = preflight if member.gpus else {"expected_gpus": 0, **preflight}
            self._route_opening(node, [*_CHECK, "close", "prove"], "resumed")

    def _can_prove(self, node: NodeRun, member: Member) -> bool:
        if member.foreign and not self._settings["take_over"]:
            cause = f"Somebody else closed it: {member.reason or member.state}."
            node.fail(cause, "Ask them, or adopt it with fleet_take_over=true.")
        elif not node.host:
            node.fail("It is not in the inventory, so no preflight can run.", "Add it to the inventory.")
        elif member.busy and member.intent != "joining":  # That would be our own interrupted smoke job.
            node.fail(f"It still runs {describe_jobs(member.jobs)}.", "Run again when it is empty.")
        return not node.failed

    def _route_opening(self, node: NodeRun, steps: list[str], outcome: str) -> None:
        opens, reason = self._settings["open"], self._settings["reason"]
        node.steps = route(self._run, node, *steps, *(("before_open", "open") if opens else ("mark",)))
        node.marker = {"intent": "joining", "reason": reason}
        node.outcome = outcome if opens else "held"

    def _drain(self, node: NodeRun, member: Member) -> None:
        # With no reason given, a marker that is there stays as it is.
        node.marker = {"intent": member.intent, "reason": ""} if member.intent else self._marker("drained")
        node.steps = route(self._run, node, "close", "after_drain")
        node.outcome = "unchanged" if member.intent or member.foreign else "drained"
        node.detail = f"already closed: {member.reason}" if node.outcome == "unchanged" else ""

    def _remove(self, node: NodeRun, member: Member | None) -> None:
        if member is None:
            node.finish("unchanged", "already gone")
            return
        node.marker, node.outcome = self._marker("removing"), "removed"
        if not member.trusted and member.busy:
            node.marker["reason"] = f"{node.marker['reason']} {WAS_FAULTY}".strip()
        steps = ("plan_leave", "close", "notify", "after_drain", "recheck", "stop", "leave", "after_leave")
        node.steps = route(self._run, node, *steps)

    def _marker(self, intent: str) -> dict[str, str]:
        return {"intent": intent, "reason": self._settings["reason"]}

    def _find_models(self) -> None:
        if self._run.workflow not in ("add", "resume"):
            return
        for member in self._members.values():
            hosts = self._run.models.setdefault(member.gpu_type, [])
            if (
                member.in_service
                and member.gpus
                and len(hosts) < gate.MEMBERS_PER_MODEL
                and self._in_limit(member.name)
            ):
                hosts.extend(filter(None, [self._inventory.host(member.name)]))


def reopen_busy(run: Run, node: NodeRun, intent: str) -> None:
    """Its jobs have run since before it closed and may hold every GPU, so they stand in for the smoke job."""
    if not run.settings["open"]:
        node.fail(f"It still runs {describe_jobs(node.jobs)}.", "Run again when it is empty.")
        return
    # A node that was selected by its state has had no variables of its own read.
    options = node.settings.get("preflight") or gate.options(run.settings, run.settings["platform"])
    node.settings["preflight"] = {**options, "in_service": True}
    if node.before and not node.before["gpus"]:
        node.settings["preflight"].setdefault("expected_gpus", 0)
    node.steps = route(run, node, "preflight", "compare", "before_open", "open")
    node.marker = {"intent": intent}
    node.detail = node.detail or "preflight passed; no smoke job, since it still runs its jobs"
