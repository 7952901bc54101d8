"""The roles drain and resume, between which the operator's own tasks run on a node that is closed and empty."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...module_utils._fleet.marker import FOR_A_PLAY
from ...module_utils._fleet.marking import ASK_OR_ADOPT
from ...module_utils._fleet.member import Member
from .._engine import markers, taking_over
from .._engine.planner import Planner
from .._engine.run import NodeRun, Run
from .._engine.steps import route
from .._engine.workflow import Workflow
from .._needs import Needs
from .drain import PLAN, Drain
from .emptying import Emptying
from .resume import Resume


class _InAPlay(Workflow):
    has_plans = False
    own_flags = (FOR_A_PLAY,)

    def has_begun_on(self, member: Member) -> bool:
        """Slurm keeps no reason during a smoke job."""
        return member.flagged(FOR_A_PLAY) or (member.intent == "joining" and not member.reason)

    def _may_take(self, run: Run, node: NodeRun, member: Member) -> bool:
        """A play names hosts by the group, and must not end a drain that has a reason of its own."""
        is_taken_over = run.settings["take_over"] or taking_over.adopts(run, member)
        if (member.intent or member.foreign) and not (self.has_begun_on(member) or is_taken_over):
            node.fail(f"It is closed for another reason: {member.reason or member.state}.", ASK_OR_ADOPT)
        return not node.failed


class DrainInAPlay(_InAPlay, Drain, Emptying):
    identifies = True

    def needs(self, settings: Mapping[str, Any]) -> Needs:
        return replace(super().needs(settings), empties=True)

    def reads_hosts(self, run: Run) -> bool:
        return True

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        run = planner.run
        if self._may_take(run, node, member):
            is_begun = markers.worker(member) == markers.A_PLAY
            node.marker = (
                markers.adopted(run, member) if is_begun else markers.staying_closed(run, member, [FOR_A_PLAY])
            )
            node.steps = route(run, node, *PLAN, *self.emptying(run, node, "after_drain"), "hand_over")
            node.outcome, node.detail = "drained", "closed and empty"

    def decide(self, run: Run) -> None:
        super().decide(run)
        for node in run.due("hand_over"):
            node.advance()


class ResumeInAPlay(_InAPlay, Resume):
    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        if self._may_take(planner.run, node, member):
            super().route(planner, node, member)

    def after_planning(self, planner: Planner) -> None:
        """A role reaches no member outside its batch to compare with."""
