"""Chooses the next step from the nodes' routes. Nodes that can go on do so, and the others wait meanwhile."""

from __future__ import annotations

from collections import Counter

from . import acts, signing_off
from .record import decide, stopping
from .run import NodeRun, Run
from .steps import STEPS

# Every node is held back for now, until Run.wake_at.
PAUSE = "pause"


def next_step(run: Run) -> str:
    """Empty once nothing is left. An act on machines stands for its guard too, which they take in turns."""
    return _for_nodes_or_chores(run) or "sign_off" * signing_off.is_due(run)


def _for_nodes_or_chores(run: Run) -> str:
    if run.is_stopped:
        return "mark" if run.may_change and run.due("mark") else ""
    step = _for_those_that_can_move(run)
    if step or not run.may_change:
        return step
    _pace(run)
    waits = sorted(
        {node.steps[0] for node in run.nodes.values() if node.is_waiting}, key=lambda step: run.looked_at.get(step, 0)
    )
    return _for_those_that_can_move(run) or next(iter(waits), PAUSE if run.wake_at else "")


def _pace(run: Run) -> None:
    """Again if a node has gone from one decision straight to the next."""
    with stopping(run):
        done = -1
        while done < (done := sum(len(node.done) for node in run.nodes.values())) and not run.has_moving_nodes:
            run.wake_at = 0
            run.flow.pace(run)
            decide(run)


def _for_those_that_can_move(run: Run) -> str:
    """An act follows its guard at once. Then come the plans, and then a step that no node is yet to reach."""
    moving = [node for node in run.nodes.values() if node.is_moving]
    if guarded := next((node.steps[0] for node in moving if node.passed), ""):
        return _half(guarded, moving)
    routes = {tuple(node.steps) for node in moving}
    ahead = Counter(step for route in routes for step in route[1:] if step != route[0])
    ranked = {
        *((STEPS[route[0]].changes, 1 + (route[0] in ahead), len(route), route[0]) for route in routes),
        *((STEPS[chore].changes, _rank_of_chore(chore, routes), 0, chore) for chore in run.chores),
    }
    step = min((one for one in ranked if run.may_change or not one[0]), default=[""])[-1]
    return step if step in run.chores else _half(str(step), moving)


def _rank_of_chore(chore: str, routes: set[tuple[str, ...]]) -> int:
    """Hosts that lack an earlier change take it along with one that is about to be made."""
    is_coming = any("join" in route or "leave" in route or route[0] == "publish" for route in routes)
    return 3 if chore == "update_peers" and is_coming else 0


def _half(step: str, moving: list[NodeRun]) -> str:
    if step in acts.ON_THE_MACHINE or step not in acts.ALL:
        return step
    due = {node.next_step for node in moving}
    return next((half for half in (f"{step}:{acts.MACHINE}", f"{step}:{acts.CLUSTER}") if half in due), step)


def turns(run: Run, act: str, forks: int) -> list[list[NodeRun]]:
    """Ansible runs a task on `forks` hosts at a time, so in a larger turn the guard's answer would grow old."""
    nodes = [node for node in run.nodes.values() if node.steps[:1] == [act]]
    return [nodes[start : start + forks] for start in range(0, len(nodes), forks)]
