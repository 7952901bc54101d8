"""How a repair rolls: which nodes get a place in the budget, which go on once they are empty, and when it stops."""

from __future__ import annotations

import math
from dataclasses import replace

from ...module_utils._errors import FleetError
from ...module_utils._fleet.budget import Budget, Room
from ...module_utils._fleet.member import Member
from ...module_utils._text import some
from .._engine import clock, cost
from .._engine.run import NodeRun, Run
from . import emptying
from .emptying import AGAIN, Unit, units

# With nothing else new, the cluster is read this often for room that others have left.
_READING_SECONDS = 300


def plan(run: Run) -> None:
    """Refuse a roll that could never take one of its units, even once those that are out have come back."""
    nodes, budget = run.due("queue"), Budget(run.settings["max_unavailable"])
    out = (
        node for node in run.nodes.values() if "open" in node.steps and (node.member.booked or not node.member.is_up)
    )
    returning = {node.name for node in out}
    members = [replace(m, open=True, responding=True, withheld="") if m.name in returning else m for m in run.members()]
    room, found = Room(budget, members), units(nodes) if run.settings["open"] else [nodes]
    for unit in found:
        serving = [node.member for node in unit if node.member.in_service]
        try:
            if not room.has(serving):
                budget.check(members, [member.name for member in serving])
        except FleetError as error:
            together = f" {some(node.name for node in unit)} go together; fleet_together=none parts them."
            raise FleetError(error.cause, error.remedy + together * bool(unit[0].unit and unit[1:])) from None
    if len(nodes) > 1:
        kind = "node" if len(found) == len(nodes) or not run.settings["open"] else "unit"
        run.plan.append(f"one {kind} first, then each as soon as it is empty, with at most {budget.text} out at once")
    places = room.places(node.member for node in nodes)
    emptying.foresee(run, [node.member for node in nodes], places, cost.USUAL_REPAIR_SECONDS)
    run.pacing["places"] = places


def brake(run: Run) -> None:
    """A node that is broken anyway still gets its repair, unless this very run has seen that go wrong."""
    failed = [node for node in run.nodes.values() if node.outcome == "failed"]
    seen = [node.name for node in failed if "queue" in node.done]
    earlier = [node.name for node in failed if run.flow.has_begun_on(node.member)]
    if seen or earlier:
        stopped = [node for node in run.nodes.values() if seen or not _is_broken(node)]
        for node in (node for node in stopped if "gate" in node.steps):
            node.facts["is_held_back"] = True
        emptying.give_up(run, f"{some(seen or earlier)} did not come back", stopped)


def _is_broken(node: NodeRun) -> bool:
    return not (node.member.trusted and node.member.responding)


def _is_tried(run: Run) -> bool:
    done = (node for node in run.nodes.values() if not (node.steps or node.failed))
    return any(node.outcome in ("repaired", "held") or "own_preflight" in node.facts for node in done)


def release(run: Run, ready: list[Unit]) -> None:
    broken = [unit for unit in ready if all(map(_is_broken, unit))]
    for unit in broken or (ready if _is_tried(run) else ready[:1]):
        for node in unit:
            node.advance()


def ask_for_a_reading(run: Run) -> None:
    is_first_busy = not _is_tried(run) and any(node.is_waiting for node in run.nodes.values())
    news = [sum(not node.steps for node in run.nodes.values()), clock.now() >= run.opens_at, is_first_busy]
    if news != run.pacing.get("news") or clock.now() >= run.pacing["read_at"] + _READING_SECONDS:
        run.pacing.update(news=news, read_at=clock.now())
        run.chores["admit"] = [run.anchor]


def admit(run: Run, pairs: list[tuple[NodeRun, Member]]) -> None:
    """By a fresh reading, as a node's turn may come days after the survey."""
    fresh = {node.name: now for node, now in pairs}
    for node, now in pairs:
        node.jobs = now.jobs
        cost.take_limits(node, now)
        if node.has_changed(now):
            _leave_out([node], f"It changed while it waited for its turn: {now.reason or now.state}.")
    for unit in units(node for node in run.nodes.values() if node.unit):
        if behind := emptying.left_behind(unit):
            queued = [node for node in unit if node.steps[:1] == ["queue"] and fresh[node.name].is_up]
            emptying.give_up(run, f"it goes together with {some(node.name for node in behind)}", queued)
    waiting = sorted(units(run.due("queue")), key=lambda unit: max(_when_empty(fresh[node.name]) for node in unit))
    waiting = [unit for unit in waiting if any(emptying.may_begin(run, node) for node in unit)]
    out = [unit for unit in waiting if all(fresh[node.name].booked or not fresh[node.name].is_up for node in unit)]
    for node in (node for unit in out or _fitting(run, waiting, fresh) for node in unit):
        if emptying.may_begin(run, node):
            node.advance()
    if clock.now() >= run.opens_at and not any(node.steps[:1] not in ([], ["queue"]) for node in run.nodes.values()):
        _give_up(run, fresh)


def _when_empty(member: Member) -> float:
    return max((end or math.inf for end in member.job_ends), default=math.inf if member.busy else 0)


def _outlasts_window(run: Run, member: Member) -> bool:
    return max(member.job_ends, default=0) >= emptying.closes_at(run) and run.settings["on_timeout"] != "force"


def _fitting(run: Run, waiting: list[Unit], fresh: dict[str, Member]) -> list[Unit]:
    budget = Budget(run.settings["max_unavailable"])
    out = [node for node in run.nodes.values() if "queue" in node.done and (node.steps or node.outcome == "draining")]
    # The budget counts a node that another tool withholds as out already, yet it may run jobs.
    spare = max(budget.allowed(len(run.nodes)), 1) - sum(_is_withheld(node.member) for node in out)
    room = Room(budget, run.members())
    found: list[Unit] = []
    is_first = not _is_tried(run) and clock.now() >= run.opens_at
    for unit in waiting:
        members = [fresh[node.name] for node in unit]
        withheld, serving = sum(map(_is_withheld, members)), [member for member in members if member.in_service]
        # Only one that is empty now takes over from a first one that is still busy.
        is_passed_over = is_first and out and any(map(_when_empty, members))
        if is_passed_over or any(_outlasts_window(run, member) for member in members) or (withheld and spare < 1):
            continue
        if room.take(serving):
            found, spare = [*found, unit], spare - withheld
            if is_first:
                break
    return found


def _is_withheld(member: Member) -> bool:
    return bool(member.withheld and not member.booked)


def _give_up(run: Run, fresh: dict[str, Member]) -> None:
    draining = [node.name for node in run.nodes.values() if node.outcome == "draining"]
    for unit in units(run.due("queue")):
        if any(_outlasts_window(run, fresh[node.name]) for node in unit):
            emptying.give_up(run, "its jobs outlast the window", unit)
        elif draining:
            for node in unit:
                node.finish("pending", f"not begun, as {some(draining)} is still draining", AGAIN)
        else:
            _leave_out(unit, "Other nodes have gone out since, and fleet_max_unavailable has no room for it.")


def _leave_out(nodes: list[NodeRun], cause: str) -> None:
    for node in nodes:
        node.fail(cause, "Run again if it still needs the repair.", "left out")
