"""What becomes of a node that still has jobs after a look or a wait."""

from __future__ import annotations

from ...module_utils._fleet.member import describe_jobs
from . import opening
from .run import NodeRun, Run


def still_busy(run: Run, step: str, node: NodeRun) -> None:
    policy, jobs = run.settings["on_timeout"], describe_jobs(node.jobs)
    if step == "recheck" or (step == "wait" and policy == "force"):
        node.steps[0] = "wait" if step == "recheck" else "force"
    elif policy == "detach":
        node.finish("draining", f"still runs {jobs}", "Run again later to finish.")
    elif policy == "resume" and node.host and _was_serving(run, node):
        cause = f"Not {node.outcome} in time: it still runs {jobs}."
        node.fail(cause, "Run again with a longer fleet_drain_timeout.", "reopened")
        opening.reopen_busy(run, node)
    else:
        node.fail(
            f"It still runs {jobs}.", "It stays closed. Run again to go on waiting, or use resume_nodes.", "draining"
        )


def _was_serving(run: Run, node: NodeRun) -> bool:
    """Giving up a removal or a repair undoes that alone, not an earlier drain."""
    member = node.member
    ours = run.flow.has_begun_on(member)
    return "replace" not in node.done and not node.facts.get("replaced") and member.trusted and (member.open or ours)
