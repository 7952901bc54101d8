"""health_sweep: check members in service and, on request, drain those that fail and reopen those that pass."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._fleet.marker import HARDWARE, UNTIL_IT_PASSES
from ...module_utils._fleet.member import Member, describe_jobs
from .._engine import gate, opening
from .._engine.planner import Planner
from .._engine.run import NodeRun
from .._engine.steps import route
from .._needs import Needs
from .judging import BY_A_PERSON, Judging


class Sweep(Judging):
    own_flags = (UNTIL_IT_PASSES,)

    def needs(self, settings: Mapping[str, Any]) -> Needs:
        return Needs(takes_all=True, marks=bool(settings.get("sweep_drain")), proves=True, devices="reserved")

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        run = planner.run
        check = ["preflight", "compare", *self.judging(run)]
        if member.dormant:
            node.finish("unchanged", "powered down")
        elif member.intent and member.wont_hold:
            node.fail(f"It may not stay closed. {member.wont_hold['cause']}", member.wont_hold["remedy"])
        elif not (member.open or may_open(member)):
            interrupted = member.intent == "joining" and not member.reason
            remedy = "resume_nodes opens it, if no run is proving it." if interrupted else ""
            detail = f"closed: {member.reason or member.state}"
            node.finish("unchanged", detail, BY_A_PERSON if member.flagged(HARDWARE) else remedy)
        elif not node.host:
            node.fail(*opening.NO_HOST)
        elif member.open or member.busy or not (run.needs.marks and run.settings["open"]):
            opening.check_in_service(node)
            node.steps, node.outcome = route(run, node, *check), "passed"
            if not member.open:
                wanting = f"it still runs {describe_jobs(member.jobs)}" if member.busy else "nothing asks to open it"
                node.outcome, node.detail = "unchanged", f"passes again, and stays closed: {wanting}"
        else:
            opening.expect_as_before(node)
            proof = ["inspect", "plan_prove", "plan_placement", "close", "prove"]
            opening.open_after(run, node, ["discover", *check, *proof], "resumed")

    def after_planning(self, planner: Planner) -> None:
        """It reads its own nodes anyway, and has enough of them to compare unless it names just a few."""
        run = planner.run
        if len(run.nodes) <= gate.MEMBERS_PER_MODEL or run.plan_made:
            planner.find_members_to_compare_with(but=run.nodes)


def may_open(member: Member) -> bool:
    return member.intent in ("unhealthy", "joining") and member.flagged(UNTIL_IT_PASSES)
