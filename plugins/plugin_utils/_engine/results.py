"""The words by which a schedule tells a bad node from an unreachable one, and both from a run that could not start."""

from __future__ import annotations

from collections.abc import Sequence

from . import gate
from .problem import UNREACHABLE
from .run import NodeRun, Run

_SMOKE_JOB = ("try_out", "prove")


def health(node: NodeRun) -> str:
    if (node.checks and gate.objection(node)) or (node.outcome == "failed" and _has_failed_its_smoke_job(node)):
        return "bad"
    if UNREACHABLE in node.detail or node.facts.get("is_dead"):
        return "unreachable"
    if node.facts.get("is_suspect"):
        return "suspect"
    return "healthy" if "preflight" in node.done and not node.failed else "unknown"


def _has_failed_its_smoke_job(node: NodeRun) -> bool:
    return node.failed_step in _SMOKE_JOB and "mark" in node.done and UNREACHABLE not in node.detail


def result(run: Run, problems: Sequence[str]) -> str:
    if not problems:
        return "succeeded"
    if run.is_stopped:
        return "stopped" if any(node.done for node in run.nodes.values()) else "could not start"
    found = {health(node) for node in run.nodes.values() if node.failed}
    return next((f"{word} nodes" for word in ("bad", "unreachable") if word in found), "failed")
