"""Which nodes have had this repair, by the stamps that they keep. An open node has no marker to say so.

A repair with a reason is done once. One with none is done once for each roll: when the last node is back, the stamps
are sealed, and the same command is a new repair.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from .._history.offenders import OFFENDER
from .run import NodeRun, Run

_FINISHED = ("repaired", "held", "unchanged")


def make(run: Run, node: NodeRun, now: str) -> dict[str, Any]:
    return {**_same_in(run, node), "at": now, "run": run.id, "began": run.began}


def sealed(run: Run, node: NodeRun) -> dict[str, Any]:
    return {**node.facts["stamp"], "finished": run.began}


def _same_in(run: Run, node: NodeRun) -> dict[str, str]:
    selection = [run.limit, *(run.carried.get(name) for name in ("nodes", "group", "select"))]
    return {
        "id": run.settings["repair_id"],
        "inputs": node.facts.get("inputs", ""),
        "machine": node.facts.get("machine", ""),
        "selection": "" if run.reason else json.dumps(selection, sort_keys=True, default=str),
    }


def have_had_it(run: Run, nodes: list[NodeRun]) -> list[NodeRun]:
    alike = [node for node in nodes if _matches(node.facts.get("stamp") or {}, _same_in(run, node))]
    # One sealed stamp ends its roll, as a kill may have kept the others from being sealed.
    last_end = max((_number(node.facts["stamp"], "finished") for node in alike), default=0)
    return [node for node in alike if run.reason or _number(node.facts["stamp"], "began") > last_end]


def _matches(stamp: Mapping[str, Any], wanted: Mapping[str, str]) -> bool:
    """Every key but `id` is optional in the stamp's format."""
    return all(stamp.get(key, value if key == "machine" else "") == value for key, value in wanted.items())


def _number(stamp: Mapping[str, Any], key: str) -> int:
    return stamp[key] if isinstance(stamp.get(key), int) else 0


def seal_when_finished(run: Run) -> None:
    """Nodes that the plan left out, such as somebody's drain, are no part of the roll."""
    roll = [node for node in run.nodes.values() if "identify" in (*node.done, node.failed_step)]
    unfinished = any(node.steps or not _is_finished(node) for node in roll)
    if not (run.reason or run.check_mode or run.error or unfinished or any("seal" in node.done for node in roll)):
        for node in roll:
            node.steps = ["seal"]


def _is_finished(node: NodeRun) -> bool:
    """A repeat offender has had its repair, and no rerun would open it."""
    return node.outcome == OFFENDER or (node.outcome in _FINISHED and not node.failed)
