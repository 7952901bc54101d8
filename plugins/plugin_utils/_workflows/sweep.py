"""health_sweep: check members, open or closed, and, on request, drain those that fail and reopen those that pass."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._fleet.marker import HARDWARE, UNTIL_IT_PASSES
from ...module_utils._fleet.member import Member, describe_jobs
from .._engine import gate, opening, taking_over
from .._engine.planner import Planner
from .._engine.run import NodeRun, Run
from .._engine.steps import route
from .._engine.workflow import Source
from .._needs import Needs
from ..platform import Survey
from . import tally
from .judging import BY_A_PERSON, Judging, closed_for, may_open


class Sweep(Judging):
    can_be_sliced = True
    own_flags = (UNTIL_IT_PASSES,)

    def needs(self, settings: Mapping[str, Any]) -> Needs:
        return Needs(takes_all=True, marks=bool(settings.get("sweep_drain")), proves=True, devices="reserved")

    def read(self, run: Run, source: Source) -> Survey:
        survey = source.survey()
        if "selected" in run.part:
            run.keep_workers(survey.members.values())
            tally.share(run, source.platform.scheduler, survey.members)
        return survey

    def plans_by(self, run: Run, step: str, survey: Survey) -> bool:
        return "tally" not in run.part

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        run = planner.run
        check = ["preflight", "compare", *self.judging(run)]
        may_return = may_open(member) or (taking_over.adopts(run, member) and member.responding)
        node.facts["is_suspect"] = member.intent in ("unhealthy", "failed") and not may_return
        if member.dormant:
            node.finish("unchanged", "powered down")
        elif member.intent and member.wont_hold:
            node.fail(f"It may not stay closed. {member.wont_hold['cause']}", member.wont_hold["remedy"])
        elif not node.host and (member.open or may_open(member)):
            node.fail(*opening.NO_HOST)
        elif not node.host:
            node.finish("unchanged", f"{closed_for(member)}; not checked, as the inventory lacks it")
        elif may_return and not (member.open or member.busy) and run.needs.marks and run.settings["open"]:
            opening.expect_as_before(node)
            proof = ["inspect", "plan_prove", "plan_placement", "close", "prove"]
            opening.open_after(run, node, ["discover", *check, *proof], "resumed")
        else:
            opening.check_in_service(node)
            node.steps, node.outcome = route(run, node, *check), "passed" if member.open else "unchanged"
            if may_return and not member.open:
                wanting = f"it still runs {describe_jobs(member.jobs)}" if member.busy else "nothing asks to open it"
                node.detail = f"passes again, and stays closed: {wanting}"
            elif not member.open:
                node.detail, node.remedy = f"passes its checks, and stays {closed_for(member)}", _way_back(member)

    def after_planning(self, planner: Planner) -> None:
        """It reads its own nodes anyway, and has enough of them to compare unless it names just a few."""
        run = planner.run
        if len(run.nodes) <= gate.MEMBERS_PER_MODEL or run.plan_made:
            planner.find_members_to_compare_with(but=run.nodes)

    def takes_failure(self, run: Run, node: NodeRun, cause: str) -> bool:
        """A closed node that is down or off takes no job, and must not hide what the open ones show."""
        if super().takes_failure(run, node, cause):
            return True
        if node.member.open or "judge" not in node.steps:
            return False
        node.finish("unchanged", f"{closed_for(node.member)}; not checked: {cause}")
        return True

    def decide(self, run: Run) -> None:
        """A slice that may drain first tells the others what it has found, and reads the cluster as it does."""
        owes_word = "selected" in run.part and "tally" not in run.part and run.needs.marks and not run.check_mode
        if owes_word and run.next_steps() <= {"judge"}:
            run.chores["survey"] = [run.anchor]
        else:
            super().decide(run)


def _way_back(member: Member) -> str:
    if member.intent == "joining" and not member.reason:
        return "resume_nodes opens it, if no run is proving it."
    return BY_A_PERSON if member.flagged(HARDWARE) else ""
