"""What adding and resuming share: the way of a closed member through its checks and its smoke job."""

from __future__ import annotations

from ...module_utils._fleet.marking import closed_by_another
from ...module_utils._fleet.member import Member, describe_jobs
from .._engine import markers, opening, taking_over
from .._engine.planner import Planner
from .._engine.run import INTRUDED, NodeRun, Run
from .._engine.steps import route

CHECK = ("discover", "preflight", "inspect", "compare", "plan_prove", "plan_placement")


def can_be_proven(run: Run, node: NodeRun, member: Member) -> bool:
    if member.foreign and not taking_over.adopts(run, member):
        node.fail(**closed_by_another(member.reason or member.state))
    elif not node.host:
        node.fail(*opening.NO_HOST)
    elif member.busy and member.intent != "joining":  # That would be our own interrupted smoke job.
        node.fail(f"It still runs {describe_jobs(member.jobs)}.", "Run again when it is empty.")
    return not node.failed


def prove(planner: Planner, node: NodeRun, outcome: str) -> None:
    opening.expect_as_before(node)
    steps = ["plan_enroll", "close", "prove", "enroll"] if planner.is_incomplete(node) else ["close", "prove"]
    opening.open_after(planner.run, node, [*CHECK, *steps], outcome)


def prove_lifted(planner: Planner, node: NodeRun, member: Member, outcome: str) -> None:
    """Something opened it behind our back."""
    run = planner.run
    if member.busy:
        run.disturb(node.name, member.jobs, INTRUDED)
        node.fail(f"It was opened, and is not proven: {member.lifted}.", "Run again when it is empty.", "draining")
        node.steps, node.marker = route(run, node, "close"), markers.staying_closed(run, member)
    elif can_be_proven(run, node, member):
        prove(planner, node, outcome)
