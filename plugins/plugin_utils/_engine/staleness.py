"""Refuses a saved plan that no longer says what the run would do.

What the plan's own workflow has done since is no change, so that a killed run of a plan can be run again.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import describe_jobs
from ...module_utils._text import some
from . import plans
from .run import NodeRun, Run
from .steps import STEPS, UNREMARKABLE

# By what the plan does to a node: how it can stand once that has begun.
_ON_THE_WAY = {
    "added": ("closed", "joining", "failed", "open"),
    "held": ("closed", "joining", "failed"),
    "resumed": ("joining", "open"),
    "repaired": ("open",),
    "drained": ("drained", "unhealthy"),
    "taken over": ("drained",),
    "removed": ("removing", "absent"),
}


def refuse_other_cluster(run: Run, plan: Mapping[str, Any]) -> None:
    found = plans.cluster_of(run)
    for key, value in found.items():
        if plan["cluster"].get(key) != value:
            raise FleetError(
                f"The plan is for another cluster: its {key} is {plan['cluster'].get(key)!r}, not {value!r}.",
                "Use the inventory that it was made with.",
            )


def refuse(run: Run, plan: Mapping[str, Any]) -> None:
    if changes := list(_changes(run, plan)):
        raise FleetError(
            f"The plan of {plan['made']} is stale, so nothing was changed: {some(changes, 5)}.",
            "Plan again with --check.",
        )


def _changes(run: Run, plan: Mapping[str, Any]) -> Iterator[str]:
    if run.settings.get("repair_id", "") != plan["repair_id"]:
        yield "the file in fleet_repair_tasks has changed"
    if run.group_size < plan["group_size"]:
        yield f"{run.settings['group']} has shrunk by {plan['group_size'] - run.group_size}"
    pairs = [(planned, _now(run, planned)) for planned in plan["nodes"]]
    begun = any(_has_moved_on(run, planned, node) for planned, node in pairs)
    for planned, node in pairs:
        if not (_stands_as_planned(planned, node) or _has_moved_on(run, planned, node)):
            now = plans.standing(node)
            marked = f"{node.name} has a new reason ({node.member.reason})"
            yield marked if now == planned["standing"] else f"{node.name} was {planned['standing']} and is {now}"
        elif node.steps and not node.failed and node.outcome not in (planned["outcome"], "unchanged"):
            yield f"{node.name} would be {node.outcome}, not {planned['outcome']}"
        elif not begun:
            yield from _other_work(planned, node)
        # Others' jobs come and go while a long run works, and they matter only if it would end them.
        if node.steps and run.needs.empties and (not begun or run.settings["on_timeout"] == "force"):
            known = {str(job.get("id")) for job in planned["jobs"]}
            if new := [job for job in node.jobs if job["id"] not in known]:
                yield f"{node.name} has started {describe_jobs(new)}"
    if not begun:
        approved = {(diff["path"], line) for diff in plan["diffs"] for line in _edited_lines(diff)}
        for diff in run.diffs:
            if any((diff["path"], line) not in approved for line in _edited_lines(diff)):
                yield f"{diff['path']} would be edited in another way"


def _now(run: Run, planned: Mapping[str, Any]) -> NodeRun:
    """A replaced node may go on under another name."""
    by_host = (node for node in run.nodes.values() if node.host and node.host == planned["host"])
    return run.nodes.get(planned["name"]) or next(by_host, None) or NodeRun(planned["name"])


def _stands_as_planned(planned: Mapping[str, Any], node: NodeRun) -> bool:
    return bool((plans.standing(node), node.member.reason) == (planned["standing"], planned["reason"]))


def _has_moved_on(run: Run, planned: Mapping[str, Any], node: NodeRun) -> bool:
    if _stands_as_planned(planned, node):
        return bool(node.facts.get("replaced")) or not (node.steps or node.failed)
    if (has_moved_on := run.flow.has_moved_on(node)) is not None:
        return has_moved_on
    return plans.standing(node) in _ON_THE_WAY.get(planned["outcome"], ())


def _other_work(planned: Mapping[str, Any], node: NodeRun) -> Iterator[str]:
    # A node whose jobs have ended has room for the smoke job that the plan had to do without.
    is_extra = planned["jobs"] and node.outcome == "resumed" and "prove" not in planned["steps"]
    steps = [step for step in _remarkable(node.steps) if not (is_extra and step in ("close", "prove"))]
    approved = _remarkable(planned["steps"])
    if node.failed:
        yield f"{node.name} now fails ({node.detail.rstrip('.')})"
    elif (node.gpu_count() or 0) != planned["gpus"]:
        yield f"{node.name} had {planned['gpus']} GPUs and has {node.gpu_count() or 0}"
    elif node.facts.get("tags", []) != planned["tags"]:
        yield f"{node.name} would get other capabilities"
    elif steps != approved:
        more, fewer = _titles(steps, approved), _titles(approved, steps)
        yield f"{node.name} would " + (f"also {more}" if more else f"not {fewer}" if fewer else "take other steps")


def _remarkable(steps: list[str]) -> list[str]:
    """Plans of format 1 differ by release in how they check and wait, and in whether a `start` follows a `join`."""
    passed_over = (*UNREMARKABLE, "wave", "recheck", "wait", "book", "await_driver", "start")
    return [step for step in steps if step not in passed_over and (step not in STEPS or STEPS[step].changes)]


def _titles(steps: list[str], others: list[str]) -> str:
    return " and ".join(STEPS[step].phrase for step in steps if step not in others and step in STEPS)


def _edited_lines(diff: Mapping[str, str]) -> list[str]:
    return [line for line in diff["text"].splitlines()[2:] if line.startswith(("+", "-"))]
