"""status: show every node, and what would stop a workflow."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import Member, describe_jobs
from ...module_utils._text import some
from .._engine import rolls
from .._engine.planner import Planner
from .._engine.run import NodeRun, Run
from .._engine.selection import Selection
from .._engine.workflow import Source, Workflow
from .._needs import Needs
from .._scaling.ledger import Ledger
from ..platform import Survey

_LEFTOVERS = "It was opened by hand, and other controllers still leave it alone for us. resume_nodes ends that."


class Status(Workflow):
    changes_nodes = has_plans = False

    def needs(self, settings: Mapping[str, Any]) -> Needs:
        return Needs(overview=True)

    def takes_by_state(self, given: Mapping[str, Any]) -> bool:
        return True

    def reads_hosts(self, run: Run) -> bool:
        return False

    def read(self, run: Run, source: Source) -> Survey:
        survey = source.survey()
        try:
            survey.notes += Ledger(source.platform.scheduler).describe()
        except FleetError as error:
            survey.notes.append(f"What scale_nodes does cannot be shown. {error}")
        return survey

    def pick(self, selection: Selection) -> list[str]:
        return [member.name for member in selection.pool() if selection.is_allowed(member.name)]

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        jobs = describe_jobs(member.jobs) if member.jobs else ""
        lifted = member.lifted and f"OPEN, and not proven since {member.lifted}"
        said = [
            member.reason or member.intent or lifted,
            member.withheld,
            "in line for a repair" * member.shunned,
            jobs,
        ]
        node.finish(member.state, "; ".join(filter(None, said)))

    def after_planning(self, planner: Planner) -> None:
        planner.run.notes += rolls.describe(planner.survey.rolls, planner.survey.members)
        alike: dict[str, list[str]] = {}
        for node in planner.run.nodes.values():
            for why in _obstacles(node.member):
                alike.setdefault(why, []).append(node.name)
        planner.run.obstacles += [f"{some(names)}: {why}" for why, names in alike.items()]


def _obstacles(member: Member) -> Iterator[str]:
    if member.wont_hold:
        yield " ".join(member.wont_hold.values())
    if member.lifted:
        yield "It was opened with no proof. resume_nodes proves it."
    elif member.has_leftovers:
        yield _LEFTOVERS
    if member.intruders:
        yield f"It is not proven, and has {describe_jobs(member.intruders)}."
