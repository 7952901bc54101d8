"""Nodes that wait for their jobs, a short look at a time, and what becomes of one whose time is up."""

from __future__ import annotations

import math

from ...module_utils._fleet.member import describe_jobs
from . import clock, cost, opening
from .run import NodeRun, Run

STEPS = ("book", "release", "wait")
_SLICE_SECONDS = 20


def begin_look(run: Run, step: str) -> int:
    """How long it may take. A node's first look returns at once, and so does the one that finds its time up."""
    now, due = clock.now(), run.due(step)
    run.looked_at[step] = now
    start = now if run.settings["on_timeout"] == "detach" else max(now, run.opens_at)
    for node in due:
        node.deadline = node.deadline or start + run.settings["drain_timeout"]
    soonest = min([node.deadline for node in due] + [run.wake_at or math.inf])
    return min(max(math.ceil(soonest - now), 0), _SLICE_SECONDS) * all(node.is_waiting for node in due)


def has_time(run: Run, step: str, node: NodeRun) -> bool:
    return step in STEPS and node.deadline > run.looked_at[step]


def describe(node: NodeRun) -> str:
    if node.steps[0] != "book":
        return describe_jobs(node.jobs)
    return f"booked from {clock.text(node.facts['booked'])}" + f", and runs {describe_jobs(node.jobs)}" * bool(
        node.jobs
    )


def still_busy(run: Run, step: str, node: NodeRun) -> None:
    policy, jobs = run.settings["on_timeout"], describe_jobs(node.jobs)
    node.is_waiting = has_time(run, step, node)
    if step != "book":
        cost.take_look(node)
    if node.is_waiting:
        return
    if policy == "force" and step in ("book", "wait"):
        node.steps[:1] = ["force"] * (step == "wait")
    elif policy == "detach":
        node.finish(
            "draining", describe(node) if step == "book" else f"still runs {jobs}", "Run again later to finish."
        )
    elif policy == "resume" and was_serving(run, node):
        cause = f"Not {node.outcome} in time: it still runs {jobs}."
        node.fail(cause, "Run again with a longer fleet_drain_timeout.", "reopened")
        if step == "book":
            node.steps = ["unbook"]
        else:
            opening.reopen_busy(run, node)
    else:
        remedy = (
            f"It stays {'booked' if step == 'book' else 'closed'}. Run again to go on waiting, or use resume_nodes."
        )
        node.fail(f"It still runs {jobs}.", remedy, "draining")


def was_serving(run: Run, node: NodeRun) -> bool:
    """Giving up a removal or a repair undoes that alone, not an earlier drain."""
    member = node.member
    is_untouched = "replace" not in node.done and not node.facts.get("replaced")
    return bool(node.host) and is_untouched and member.trusted and (member.open or run.flow.has_begun_on(member))
