"""drain_nodes: close nodes, and return without waiting for their jobs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._fleet.member import Member
from .._engine import markers, taking_over
from .._engine.planner import Planner
from .._engine.run import NodeRun, Run
from .._engine.selection import Selection, is_by_state
from .._engine.steps import route
from .._engine.workflow import Workflow
from .._needs import Needs

PLAN = ("plan_empty", "plan_placement")


class Drain(Workflow):
    identifies = False
    calls_witnesses = True

    def needs(self, settings: Mapping[str, Any]) -> Needs:
        return Needs(picks_idle=is_by_state(settings), marks=True, evicts=True, devices="reserved")

    def takes_by_state(self, given: Mapping[str, Any]) -> bool:
        return True

    def reads_hosts(self, run: Run) -> bool:
        return False

    def pick(self, selection: Selection) -> list[str]:
        return selection.idle("drained")

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        run = planner.run
        # That run may open it again when its time is up.
        if member.intent == "removing" and not run.settings["take_over"]:
            node.fail(f"It is being removed: {member.reason}.", "Finish that, or keep it with fleet_take_over=true.")
            return
        node.marker = markers.staying_closed(run, member)
        node.steps = route(run, node, *PLAN, "close", "reserve", "after_drain")
        if node.marker == member.reason or (member.foreign and not taking_over.adopts(run, member)):
            node.detail = f"already closed: {member.reason}"
        else:
            node.outcome = "taken over" if member.foreign else "drained"

    def after_planning(self, planner: Planner) -> None:
        planner.count_those_that_stay()
