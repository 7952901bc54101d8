"""Closing and opening nodes: a pure plan, and applying it in a fixed number of commands."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Container, Iterable

from .._errors import FleetError, raise_failures, still_naming
from .._fleet.budget import Budget
from .._fleet.marker import intent_of
from .._fleet.marking import GONE, Marking
from .._fleet.member import describe_jobs
from .._lock import Lock
from .._text import some
from . import booking, health_check, holds, reservation, unproven
from .client import Slurm
from .model import POWERING_UP, Node, pick
from .parse import PROBATION
from .refusals import closed_by_another, invalid_registration, recovering
from .saving import NextSave
from .waiting import OPENED, busy_nodes


@dataclass
class Request:
    names: list[str]
    state: str
    marking: Marking
    force: bool = False
    budget: Budget | None = None
    waits_for_save: bool = True
    health_interval: int = 0

    def lost(self, nodes: dict[str, Node]) -> dict[str, dict[str, str]]:
        """The nodes that are not held as the caller expects."""
        # Slurm writes its own reason over any other when it rejects a registration, and a future node takes none.
        unmarkable = {name for name, node in nodes.items() if node.has("INVALID_REG") or node.base == "FUTURE"}
        names = [name for name in self.names if name not in unmarkable]
        members = {name: nodes[name].as_member() for name in names if name in nodes}
        return {name: found for name in names if (found := self.marking.lost(name, members.get(name)))}

    def select(self, nodes: dict[str, Node], lost: Container[str]) -> list[Node]:
        names = [name for name in self.names if name not in lost]
        if not self.marking.relabel:
            return pick(nodes, names) if names or not self.names else []
        known = (nodes[name] for name in names if name in nodes)
        ours = (node for node in known if not node.foreign or node.has("INVALID_REG"))
        return [node for node in ours if self.marking.may_relabel(node.name, node.intent, not node.open, node.out)]

    def reason_for(self, node: Node) -> str:
        """The reason that the node should carry once it is closed."""
        if node.foreign and not (self.marking.take_over or self.marking.relabel):
            return node.reason
        return self.marking.marker_for(node.name, node.intent, node.reason if node.out else "")


@dataclass
class Plan:
    # Node names, with the reason that each gets.
    drain: dict[str, str] = field(default_factory=dict)
    down: dict[str, str] = field(default_factory=dict)
    resume: list[str] = field(default_factory=list)
    # Open already, and no longer to be counted as unproven.
    cleared: list[str] = field(default_factory=list)
    failures: dict[str, dict[str, str]] = field(default_factory=dict)
    # Those that are not opened for the health check's sake, with the seconds after which a new try may help, or 0.
    doubts: dict[str, int] = field(default_factory=dict)

    @property
    def changed(self) -> list[str]:
        return list(dict.fromkeys([*self.drain, *self.down, *self.resume, *self.cleared]))


def plan(nodes: dict[str, Node], request: Request, lost: dict[str, dict[str, str]]) -> Plan:
    every = request.select(nodes, lost)
    selected = [node for node in every if not node.recovering]
    # Any change to such a node's state or reason can break off its recovery.
    only_closes = request.state == "drained" and not request.marking.take_over
    refused = {n.name: recovering(n.reason) for n in every if n.recovering and not (n.closed and only_closes)}
    planned = Plan(failures={**lost, **refused})
    if request.state == "resumed":
        return _plan_opening(planned, selected, request)
    if not (request.force or request.marking.relabel):
        planned.failures.update({node.name: node.wont_hold for node in selected if node.wont_hold})
    selected = [node for node in selected if node.name not in planned.failures]
    if request.budget:
        request.budget.check([node.as_member() for node in nodes.values()], [node.name for node in selected])
    if request.state == "down" and not request.force:
        _refuse_to_end_jobs(selected)
    for node in selected:
        if node.base == "FUTURE":  # It can run nothing, and a state change would bring it to life.
            continue
        reason = request.reason_for(node)
        if not node.closed or reason != node.reason or node.has_timer:
            planned.drain[node.name] = reason
        if request.state == "down" and node.base != "DOWN":
            planned.down[node.name] = reason
    for node in (node for node in selected if node.name in planned.drain and not request.force):
        if node.wakes_for_a_job:  # Even a new reason would end its job.
            del planned.drain[node.name]
            planned.failures[node.name] = POWERING_UP
    return planned


def _refuse_to_end_jobs(selected: Iterable[Node]) -> None:
    if at_risk := [node for node in selected if node.busy]:
        jobs = describe_jobs(job.summary() for node in at_risk for job in node.jobs)
        names = some(node.name for node in at_risk)
        raise FleetError(f"Setting {names} down would end {jobs}.", "Drain and wait first, or set force.")


def _plan_opening(planned: Plan, selected: Iterable[Node], request: Request) -> Plan:
    for node in selected:
        if node.open:
            planned.cleared += [node.name] * bool(node.lifted)
        elif node.has("INVALID_REG"):
            planned.failures[node.name] = invalid_registration(node)
        elif request.marking.may_open(node.name, node.intent):
            planned.resume.append(node.name)
        else:
            planned.failures[node.name] = closed_by_another(node)
    return planned


def run(slurm: Slurm, lock: Lock, request: Request, check_mode: bool) -> dict[str, Any]:
    if check_mode:
        nodes = holds.read(slurm)
        return _result(plan(nodes, request, request.lost(nodes)), nodes, nodes, request, {})
    with lock.held(f"setting {some(request.names, 3)} {request.state}"):
        before = holds.read(slurm)
        lost = request.lost(before)
        planned = plan(before, request, lost)
        going_on = request.select(before, planned.failures)
        unsaved = [name for name, reason in planned.drain.items() if _must_be_saved(before[name], reason)]
        save = NextSave(slurm) if unsaved and request.waits_for_save else None
        current = reservation.take_back(slurm, before, going_on, request.marking.actor)
        restarts = slurm.restarts() if request.force and any(node.jobs for node in going_on) else {}
        applied, after = _apply(slurm, current, request, planned.failures) if planned.changed else (planned, current)
        planned.failures, planned.doubts = applied.failures, applied.doubts
        # Its drain, or its opening, takes the place of a booking.
        planned.cleared += booking.cancel(slurm, (node for node in going_on if node.name not in planned.failures))
        ended = _ended(slurm, [current[name] for name in applied.down], restarts) if restarts else {}
    if save and (unsaved := [name for name in unsaved if name in after and name not in planned.failures]):
        save.wait(after[name].reason for name in unsaved)
        with still_naming(ended):
            after = slurm.nodes()
        still_here = (after[name] for name in unsaved if name in after)
        planned.failures.update({node.name: OPENED for node in still_here if not (node.closed or node.proving)})
    planned.failures.update({node.name: GONE for node in going_on if node.name not in after})
    return _result(planned, before, after, request, ended)


def _must_be_saved(node: Node, reason: str) -> bool:
    """Reservations have a file of their own, so a smoke job's may be saved as gone before its drain is saved."""
    return not node.closed or (node.intent == "joining" and intent_of(reason) != "joining")


def _apply(
    slurm: Slurm, nodes: dict[str, Node], request: Request, failures: dict[str, dict[str, str]]
) -> tuple[Plan, dict[str, Node]]:
    planned = plan(nodes, request, failures)
    check = health_check.HealthCheck(slurm, request.health_interval)
    doubts = check.doubts(nodes[name] for name in planned.changed)
    held = {name: doubts[name] for name in planned.resume if name in doubts}
    if held := health_check.not_overruled(held, request.marking):
        planned.resume, planned.doubts = [name for name in planned.resume if name not in held], held
        planned.failures.update({name: check.refusal(left) for name, left in held.items()})
        unsealed = (node for node in pick(nodes, held) if not (node.seal == PROBATION or node.wakes_for_a_job))
        _update(slurm, {node.name: node.reason for node in unsealed}, "DRAIN", [], held)
    # The scheduler could give such a node a job between our reading and our drain.
    sleepers = [name for name in planned.drain if nodes[name].asleep and not nodes[name].closed]
    fence = reservation.create(slurm, sleepers, "root") if sleepers and not request.force else ""
    try:
        for node in pick(slurm.nodes(), sleepers) if fence else ():
            if node.wont_hold:
                planned.failures[node.name] = node.wont_hold
                del planned.drain[node.name]
                planned.down.pop(node.name, None)
        _update(slurm, planned.drain, "DRAIN", [name for name in planned.drain if nodes[name].has_timer], doubts)
    finally:
        if fence:
            slurm.run("scontrol", "delete", f"ReservationName={fence}")
    if planned.down and not request.force:
        # Only now is it certain that no job slips in.
        _refuse_to_end_jobs(pick(slurm.nodes(), planned.down))
    _update(slurm, planned.down, "DOWN", [], doubts)
    unproven.note({**planned.drain, **dict.fromkeys([*planned.resume, *planned.cleared], "")}, nodes)
    slurm.resume(planned.resume)
    # Slurm calls a resumed node unresponsive until it next answers a ping.
    after = slurm.poll(lambda nodes: all(nodes[name].responding for name in planned.resume if name in nodes), 15)
    still_here = (after[name] for name in planned.changed if name in after)
    if ignored := [node.name for node in still_here if node.closed == (request.state == "resumed")]:
        raise FleetError(f"{some(ignored)} did not stay {request.state}.", "See who changed it in slurmctld's log.")
    return planned, after


def _update(slurm: Slurm, reasons: dict[str, str], state: str, timed: Container[str], doubted: Container[str]) -> None:
    alike = defaultdict(list)
    for name, reason in reasons.items():
        alike[reason, name in timed, name in doubted].append(name)
    for (reason, has_timer, is_doubted), names in alike.items():
        slurm.update(names, state, reason, *["ResumeAfter=-1"] * has_timer, doubted=is_doubted)


def _ended(slurm: Slurm, downed: list[Node], restarts: dict[str, str]) -> dict[str, list[dict[str, str]]]:
    now = slurm.restarts()

    def fate(job: str) -> str:
        return "requeued by force" if now.get(job, restarts.get(job)) != restarts.get(job) else "ended by force"

    return {
        node.name: [
            {**job.summary(), "fate": fate(job.id)}
            for job in node.jobs
            if node.name in job.nodes and job.state != "COMPLETING"
        ]
        for node in downed
    }


def _result(
    planned: Plan,
    before: dict[str, Node],
    after: dict[str, Node],
    request: Request,
    disturbed: dict[str, list[dict[str, str]]],
) -> dict[str, Any]:
    reasons = {**planned.drain, **planned.down}
    changed = [name for name in planned.changed if name not in planned.failures]
    old = {name: _line(name, before[name].state, before[name].reason) for name in changed}
    new = {name: _line(name, request.state, reasons.get(name, "")) for name in changed}
    result = {
        "changed": bool(changed),
        "changed_nodes": changed,
        "busy": busy_nodes(after[name] for name in request.names if name in after),
        "disturbed": disturbed,
        "failures": planned.failures,
        "diff": {"before": "".join(old.values()), "after": "".join(new.values())},
    }
    return raise_failures({**result, "doubts": planned.doubts} if planned.doubts else result)


def _line(name: str, state: str, reason: str) -> str:
    return f"{name} {state} {reason}".rstrip() + "\n"
