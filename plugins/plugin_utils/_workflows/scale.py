"""scale_nodes: one pass that reads a group's demand, and then goes on as an add, as a removal, or not at all."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import Member, describe_jobs
from .._engine import capabilities
from .._engine.planner import Planner
from .._engine.run import NodeRun, Run
from .._engine.selection import Selection
from .._engine.steps import route
from .._engine.workflow import Groups, Source, Workflow
from .._needs import Needs
from .._scaling import aftermath, explaining
from .._scaling.decision import Decider, Decision
from .._scaling.ledger import ADD, Claim, Ledger
from .._scaling.stock import Stock, is_refused
from ..platform import Scheduler, Survey
from .add import Add
from .remove import Remove

_ATTEMPTS = 4
_CROWDED = FleetError("Other passes keep changing the notes of scale_nodes.", "Run fewer at once.")
# It ends no job and lifts nobody's drain, whatever the inventory says for other workflows. The time is for services.
_GIVING_BACK = {"on_timeout": "resume", "drain_timeout": 120, "select": None, "together": None}


class Scale(Workflow):
    def needs(self, settings: Mapping[str, Any]) -> Needs:
        return Needs(takes_all=True, marks=True, picks_idle=True, demand=True, sizes=True)

    def unnamed(self, run: Run, given: Mapping[str, Any], groups: Groups) -> list[str]:
        raise FleetError("fleet_group is not set.", "Name the partition, pool, node label or instance group to size.")

    def settle(self, run: Run) -> None:
        settings = run.settings
        if settings["nodes"] or not settings["group"]:
            raise FleetError("scale_nodes chooses its nodes itself.", "Set fleet_group, and unset fleet_nodes.")
        if not settings["open"]:
            raise FleetError("With fleet_open=false, no node that a pass adds would take work.", "Unset it.")
        settings.update(on_timeout="fail", take_over=False, take_over_reasons=None, window=None, backfill=None)

    def read(self, run: Run, source: Source) -> Survey:
        _refuse_unfit(run)
        for _attempt in range(_ATTEMPTS):
            ledger = Ledger(source.platform.scheduler)  # First, so that no survey is older than what it goes with.
            stock = Stock(run, source, source.survey(), ledger)
            if run.excluded:  # A misspelt name is refused before anything is claimed.
                Selection(replace(run, nodes={}), stock.survey, source.context()).select()
            decider = Decider(stock, run.settings)
            decision = _as_planned(run, decider.decide())
            if run.check_mode or aftermath.stake(run, stock, decision, decider.fit):
                break
        else:
            raise _CROWDED
        run.facts = explaining.facts(stock, decider, decision)
        if not decision.claim:
            run.is_uneventful = True
            return stock.survey
        _become(run, decision.claim, stock)
        return source.survey()

    def pick(self, selection: Selection) -> list[str]:
        return []

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        raise NotImplementedError("It selects no node as itself.")


def _refuse_unfit(run: Run) -> None:
    settings = run.settings
    if "provision" not in run.supplied and not settings["standby"]:
        raise FleetError(
            "The inventory group standby_nodes is empty.", "Put the machines that may come and go into it."
        )
    if "provision" in run.supplied and settings["max"] is None:
        raise FleetError("fleet_max is not set, and each machine is billed.", "Give the most nodes that it may have.")
    if "provision" in run.supplied:
        Add.refuse_narrowing(run)


def _as_planned(run: Run, decision: Decision) -> Decision:
    """A saved plan holds while a pass would still do at least as much."""
    if not run.unchecked_plan:
        return decision
    planned, claim = run.unchecked_plan["sizing"], decision.claim
    is_same_way = claim and claim.doing == planned["doing"] and claim.size >= planned["size"]
    if not (claim and is_same_way and set(claim.nodes).issuperset(planned["nodes"])):
        now = f"{claim}" if claim else f"do nothing. {decision.why.rstrip('.')}"
        raise FleetError(
            f"The plan of {run.plan_made} is stale, so nothing was changed: a pass would now {now}.",
            "Plan again with --check.",
        )
    return replace(decision, claim=replace(claim, nodes=planned["nodes"], size=planned["size"]))


def _become(run: Run, claim: Claim, stock: Stock) -> None:
    run.stage, run.sizing = claim.doing, {"doing": claim.doing, "nodes": claim.nodes, "size": claim.size}
    run.nodes = {name: NodeRun(name, stock.hosts.get(name)) for name in claim.nodes}
    run.reason = run.settings["reason"] = run.reason or f"scale_nodes sizes {claim.group}"
    if claim.doing != ADD:
        run.settings.update(_GIVING_BACK)
        for name, node in run.nodes.items():
            setback = stock.ledger.setbacks.get(name)
            if setback and setback.is_on and setback.never_booted and name not in stock.survey.members:
                node.facts.update(never_booted=True, system_uuid=stock.ledger.uuids.get(name, ""))
    elif not claim.nodes:
        run.settings["count"] = claim.size or stock.demand.ordered
    capabilities.prepare(run)


class _OfAPass(Workflow):
    def signs_off(self, run: Run) -> bool:
        return True

    def sign_off(self, run: Run, scheduler: Scheduler) -> None:
        if not any(aftermath.settle(run, Ledger(scheduler)) for _attempt in range(_ATTEMPTS)):
            raise _CROWDED


class Grow(_OfAPass, Add):
    def needs(self, settings: Mapping[str, Any]) -> Needs:
        return replace(super().needs(settings), demand=False)

    def plans_by(self, run: Run, step: str, survey: Survey) -> bool:
        run.pacing["occupied"] = survey.occupied
        return super().plans_by(run, step, survey)


class GiveBack(_OfAPass, Remove):
    def needs(self, settings: Mapping[str, Any]) -> Needs:
        return replace(super().needs(settings), picks_idle=True)

    def typos(self, selection: Selection, strangers: list[NodeRun]) -> list[NodeRun]:
        return []

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        if member.open and (member.busy or member.jobs):
            node.finish("unchanged", f"kept, as it has started {describe_jobs(member.jobs)}")
        elif member.open or is_refused(member) or self.has_begun_on(member):
            super().route(planner, node, member)
            node.skip("notify")
            node.steps.insert(node.steps.index("close") + 1, "resurvey")
            node.steps += route(planner.run, node, "power_off")
            node.facts["may_stay"] = True  # So closing it moves no service yet.
        else:
            node.finish("unchanged", f"kept, as it has been closed: {member.reason or member.state}")

    def must_stay_closed(self, member: Member) -> bool:
        """An empty one too, as work that gets past its drain would open it."""
        return not member.trusted

    def route_stranger(self, planner: Planner, node: NodeRun) -> None:
        super().route_stranger(planner, node)
        if last := route(planner.run, node, "power_off"):
            node.steps, node.outcome = [*node.steps, *last], "removed"
        if node.outcome == "removed":  # It may never have joined.
            node.detail = "it was no member, so only its machine is given back"

    def reconsider(self, run: Run, pairs: list[tuple[NodeRun, Member]]) -> None:
        """One that got work as it was closed was in service a moment ago, so it needs no check."""
        for node, now in pairs:
            del node.facts["may_stay"]
            if now.trusted and (now.busy or now.jobs):
                node.steps[1:], node.outcome = ["open"], "unchanged"
                node.facts["detail"] = f"open again, as it got {describe_jobs(now.jobs)}"

    def conclude_node(self, run: Run, node: NodeRun) -> None:
        if node.outcome == "reopened" and "open" in node.done:
            node.failed, node.failed_step = False, ""
            node.finish("unchanged", f"open again, as it got {describe_jobs(node.jobs)}")

    def conclude(self, run: Run) -> None:
        """Its nodes are meant to be added again."""
