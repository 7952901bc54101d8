"""resume_nodes: prove a closed member, and open it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._fleet.marker import HELD, UNPROVEN
from ...module_utils._fleet.member import Member
from .._engine import opening
from .._engine.planner import Planner
from .._engine.run import NodeRun, Run
from .._engine.workflow import Workflow
from .._needs import Needs
from .proving import can_be_proven, prove, prove_lifted


class Resume(Workflow):
    clears_faults = True

    def needs(self, settings: Mapping[str, Any]) -> Needs:
        return Needs(marks=True, proves=True, brings_in=True, enrolls=True)

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        run = planner.run
        if member.lifted:
            prove_lifted(planner, node, member, "resumed")
        elif member.has_leftovers:
            node.steps, node.outcome, node.detail = ["open"], "resumed", "it was open, and still had our annotations"
        elif member.open and (member.booked or member.shunned):
            node.steps, node.outcome, node.detail = ["open"], "resumed", "it was open, and awaited maintenance"
        elif member.open:
            node.finish("unchanged", "; ".join(filter(None, ["already open", member.withheld])))
        elif member.working and member.trusted and member.intent and node.host:
            opening.reopen_busy(run, node)
            node.outcome = "resumed"
        elif not run.settings["open"] and member.flagged(HELD):
            node.finish("unchanged", "already proven, and held")
        elif can_be_proven(run, node, member):
            prove(planner, node, "resumed")
            if _may_lack_capabilities(run, member):
                node.remedy = "If its add_nodes broke off, run publish_capabilities for it."

    def after_planning(self, planner: Planner) -> None:
        planner.find_members_to_compare_with()


def _may_lack_capabilities(run: Run, member: Member) -> bool:
    """An old member can have the same marker, and the site may want none on it."""
    is_wanted = run.carried["publish"] and "publish" in run.supplied
    return is_wanted and not member.published and (member.never_opened or member.flagged(UNPROVEN))
