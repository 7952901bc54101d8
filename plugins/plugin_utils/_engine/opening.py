"""The routes by which a closed node comes to be open."""

from __future__ import annotations

from ...module_utils._fleet.member import Member, describe_jobs
from . import markers
from .run import NodeRun, Run
from .steps import is_supplied, route

NO_HOST = ("It is not in the inventory, so no preflight can run.", "Add it to the inventory.")
IF_REPLACED = "If another machine has taken its place, run add_nodes with fleet_take_over=true."


def is_replaceable(run: Run, member: Member) -> bool:
    """Its scheduler hears nothing from it, and knows of no job there."""
    return is_supplied(run, "forget") and not (member.responding or member.dormant or member.busy or member.jobs)


def check_in_service(node: NodeRun) -> None:
    node.settings["preflight"] = {**node.settings["preflight"], "in_service": True}
    expect_as_before(node)


def expect_as_before(node: NodeRun) -> None:
    if node.before and not (node.before["gpus"] or node.before["gpu_type"]):
        node.settings["preflight"].setdefault("expected_gpus", 0)


def open_after(run: Run, node: NodeRun, steps: list[str], outcome: str) -> None:
    opens = run.settings["open"]
    again = [*["await_driver"] * run.awaits_driver, "discover", "preflight", "compare"] if run.later else []
    first = steps.index("prove")
    steps = [*steps[:first], *again, "try_out", *steps[first:]]
    node.steps = route(run, node, *steps, *(("before_open", "offer", "open") if opens else ("mark",)))
    node.marker = markers.joining(run)
    node.outcome = outcome if opens else "held"


def reopen_busy(run: Run, node: NodeRun) -> None:
    """Its jobs have run since before it closed and may hold every GPU, so they stand in for the smoke job."""
    if not run.settings["open"]:
        node.fail(f"It still runs {describe_jobs(node.jobs)}.", "Run again when it is empty.")
        return
    check_in_service(node)
    node.steps = route(run, node, "discover", "preflight", "compare", "before_open", "offer", "open")
    node.detail = node.detail or "preflight passed; no smoke job, since it still runs its jobs"
