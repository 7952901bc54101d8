"""Decides, from one survey of the cluster, which steps each selected node takes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._fleet.budget import Budget
from ...module_utils._fleet.marker import HELD, WAS_FAULTY
from ...module_utils._fleet.member import Member, describe_jobs
from . import gate
from .context import Context
from .run import NodeRun, Run
from .selection import Selection
from .steps import route

_CHECK = ("discover", "preflight", "compare", "inspect", "plan_prove", "plan_placement")
_JOIN = (*_CHECK, "plan_join", "plan_enroll", "close", "before_join", "prepare", "join", "start", "prove")
_LISTED = ("publish", "enroll")
_PLAN_LEAVE = ("plan_leave", "plan_withdraw")
_UNLIST = ("plan_placement", "release")
_LEAVE = ("withdraw", "stop", "leave", "after_leave")
_NO_HOST = ("It is not in the inventory, so no preflight can run.", "Add it to the inventory.")


class Planner:
    def __init__(self, run: Run, survey: Mapping[str, Any], context: Context) -> None:
        self._run = run
        self._settings = run.settings
        self._survey = survey
        self._context = context
        self._members = {name: Member.from_dict(values) for name, values in survey["members"].items()}
        self._incomplete = set(survey.get("incomplete", ()))
        self._remnants = set(survey.get("remnants", ()))
        self._selection = Selection(run, self._members, survey, context)

    def plan(self) -> None:
        run = self._run
        self._selection.select()
        self._context.read_host_settings(run)
        plan_node = getattr(self, f"_{run.workflow}")
        for node in run.nodes.values():
            plan_node(node, self._members.get(node.name))
        if run.workflow in ("remove", "drain"):
            Budget(self._settings["max_unavailable"]).check(self._members.values(), run.nodes)
        self._find_models()

    def _status(self, node: NodeRun, member: Member) -> None:
        jobs = describe_jobs(member.jobs) if member.jobs else ""
        node.finish(member.state, "; ".join(filter(None, [member.reason or member.intent, jobs])))

    def _add(self, node: NodeRun, member: Member | None) -> None:
        if member is None:
            self._route_opening(node, [step for step in _JOIN if step != "close"] + [*_LISTED], "added")
        elif member.open and node.name in self._incomplete:
            self._complete(node)
        elif member.open:
            node.finish("unchanged", "already a member")
        elif member.intent in ("drained", "unhealthy") or HELD in member.reason:
            node.finish("unchanged", f"a closed member: {member.reason}", "resume_nodes opens it.")
        elif member.intent == "removing" and not self._settings["take_over"]:
            node.fail(f"It is being removed: {member.reason}.", "Finish that, or add it with fleet_take_over=true.")
        elif self._can_prove(node, member):
            self._route_opening(node, [*_JOIN, *_LISTED], "added")

    def _complete(self, node: NodeRun) -> None:
        """The scheduler has it in service, and the platform on top does not know it yet."""
        if not node.host:
            node.fail(*_NO_HOST)
            return
        _check_in_service(node)
        node.steps = route(self._run, node, "discover", "preflight", "compare", "inspect", "plan_enroll", *_LISTED)
        node.outcome, node.detail = "added", "it was in the cluster already"

    def _resume(self, node: NodeRun, member: Member) -> None:
        if member.open:
            node.finish("unchanged", "already open")
        elif member.working and member.trusted and member.intent and node.host:
            reopen_busy(self._run, node, member.intent)
            node.outcome = "resumed"
        elif not self._settings["open"] and HELD in member.reason:
            node.finish("unchanged", "already proven, and held")
        elif self._can_prove(node, member):
            _expect_as_before(node)
            steps = ["plan_enroll", "close", "prove", "enroll"] if node.name in self._incomplete else ["close", "prove"]
            self._route_opening(node, [*_CHECK, *steps], "resumed")

    def _can_prove(self, node: NodeRun, member: Member) -> bool:
        if member.foreign and not self._settings["take_over"]:
            cause = f"Somebody else closed it: {member.reason or member.state}."
            node.fail(cause, "Ask them, or adopt it with fleet_take_over=true.")
        elif not node.host:
            node.fail(*_NO_HOST)
        elif member.busy and member.intent != "joining":  # That would be our own interrupted smoke job.
            node.fail(f"It still runs {describe_jobs(member.jobs)}.", "Run again when it is empty.")
        return not node.failed

    def _route_opening(self, node: NodeRun, steps: list[str], outcome: str) -> None:
        opens, reason = self._settings["open"], self._settings["reason"]
        node.steps = route(self._run, node, *steps, *(("before_open", "offer", "open") if opens else ("mark",)))
        node.marker = {"intent": "joining", "reason": reason}
        node.outcome = outcome if opens else "held"

    def _publish(self, node: NodeRun, member: Member) -> None:
        if not node.host:
            node.fail("It is not in the inventory, so its devices cannot be read.", "Add it to the inventory.")
        elif member.intent == "removing":
            node.finish("unchanged", "being removed")
        else:
            node.steps = route(self._run, node, "discover", "plan_publish", "plan_placement", "publish", "offer")

    def _drain(self, node: NodeRun, member: Member) -> None:
        # With no reason given, a marker that is there stays as it is.
        node.marker = {"intent": member.intent, "reason": ""} if member.intent else self._marker("drained")
        node.steps = route(self._run, node, "plan_placement", "close", "reserve", "after_drain")
        node.outcome = "unchanged" if member.intent or member.foreign else "drained"
        node.detail = f"already closed: {member.reason}" if node.outcome == "unchanged" else ""

    def _remove(self, node: NodeRun, member: Member | None) -> None:
        if member is None and node.name in self._remnants:
            node.steps = route(self._run, node, *_PLAN_LEAVE, *_UNLIST, *(step for step in _LEAVE if step != "stop"))
            node.outcome, node.detail = "removed", "it had left the cluster already"
            return
        if member is None:
            node.finish("unchanged", "already gone")
            node.steps = route(self._run, node, *_UNLIST)
            return
        node.marker, node.outcome = self._marker("removing"), "removed"
        if not member.trusted and member.busy:
            node.marker["reason"] = f"{node.marker['reason']} {WAS_FAULTY}".strip()
        closing = ("close", "reserve", "notify", "after_drain", "release")
        empty = "wait" if self._survey.get("one_wave") else "recheck"
        node.steps = route(self._run, node, *_PLAN_LEAVE, "plan_placement", *closing, empty, *_LEAVE)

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
                and self._selection.in_limit(member.name)
            ):
                hosts.extend(filter(None, [self._selection.host_of(member.name)]))


def _check_in_service(node: NodeRun) -> None:
    node.settings["preflight"] = {**node.settings["preflight"], "in_service": True}
    _expect_as_before(node)


def _expect_as_before(node: NodeRun) -> None:
    if node.before and not (node.before["gpus"] or node.before["gpu_type"]):
        node.settings["preflight"].setdefault("expected_gpus", 0)


def reopen_busy(run: Run, node: NodeRun, intent: str) -> None:
    """Its jobs have run since before it closed and may hold every GPU, so they stand in for the smoke job."""
    if not run.settings["open"]:
        node.fail(f"It still runs {describe_jobs(node.jobs)}.", "Run again when it is empty.")
        return
    _check_in_service(node)
    node.steps = route(run, node, "discover", "preflight", "compare", "before_open", "offer", "open")
    node.marker = {"intent": intent}
    node.detail = node.detail or "preflight passed; no smoke job, since it still runs its jobs"
