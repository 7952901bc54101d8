"""How a repair rolls: which nodes get a place in the budget, which go on once they are empty, and when it stops."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._fleet.budget import Budget
from ...module_utils._fleet.marker import FOR_REPAIR
from ...module_utils._fleet.member import Member
from ...module_utils._text import some
from .._engine import clock, opening, waiting
from .._engine.run import NodeRun, Run

# With nothing else new, the cluster is read this often for room that others have left.
_READING_SECONDS = 300
_AGAIN = "Run again to go on."


def plan(run: Run) -> None:
    """Refuse a roll that could never take one of its nodes, even once those that are out have come back."""
    nodes, budget = run.due("queue"), Budget(run.settings["max_unavailable"])
    serving = [node.member for node in nodes if node.member.in_service]
    if run.settings["open"]:
        returning = {node.name for node in nodes if not node.member.is_up}
        members = [replace(m, open=True, responding=True) if m.name in returning else m for m in run.members()]
        for member in {tuple(member.groups): member for member in serving}.values():
            budget.check(members, [member.name])
    else:
        budget.check(run.members(), [member.name for member in serving])
    if len(nodes) > 1:
        run.plan.append(f"one node first, then each as soon as it is empty, with at most {budget.text} out at once")


def pace(run: Run) -> None:
    """When no node can move."""
    if bad := [node.name for node in run.nodes.values() if _came_back_bad(node)]:
        _stop(run, f"{some(bad)} did not come back")
    elif gated := run.due("gate"):
        for node in [*filter(_is_broken, gated)] or (gated if _is_tried(run) else gated[:1]):
            node.advance()
    elif run.due("queue"):
        finished = sum(not node.steps for node in run.nodes.values())
        if finished != run.pacing.get("finished") or clock.now() >= run.pacing["read_at"] + _READING_SECONDS:
            run.pacing.update(finished=finished, read_at=clock.now())
            run.chores["admit"] = [run.anchor]


def _came_back_bad(node: NodeRun) -> bool:
    """In this run or, if it cannot even be asked who it is, in the one before."""
    if "queue" in node.done:
        return node.outcome == "failed"
    return node.failed and node.member.flagged(FOR_REPAIR)


def _is_tried(run: Run) -> bool:
    return any(
        not node.failed and ("prove" in node.done or "own_preflight" in node.facts) for node in run.nodes.values()
    )


def _is_broken(node: NodeRun) -> bool:
    return not (node.member.trusted and node.member.responding)


def _stop(run: Run, why: str) -> None:
    """A node that is broken anyway still gets its repair, unless this very run has seen that go wrong."""
    is_seen = any("queue" in node.done for node in run.nodes.values() if node.outcome == "failed")
    for node in (node for node in run.nodes.values() if "gate" in node.steps):
        if node.steps[0] == "queue" and (is_seen or node.member.is_up):
            node.finish("pending", f"not begun, as {why}", _AGAIN)
        elif node.steps[0] != "queue" and (is_seen or not _is_broken(node)):
            put_back(run, node, f"not repaired, as {why}")
        elif not node.is_waiting:
            node.advance()


def put_back(run: Run, node: NodeRun, why: str) -> None:
    """A sound node that is closed and untouched must not idle."""
    if waiting.was_serving(run, node) and run.settings["open"]:
        node.finish("pending", f"{why}; it is open again", _AGAIN)
        opening.reopen_busy(run, node)
    else:
        node.finish("pending", f"{why}; it stays closed", _AGAIN)


def admit(run: Run, pairs: list[tuple[NodeRun, Member]]) -> None:
    """By a fresh reading, as a node's turn may come days after the survey."""
    for node, now in pairs:
        node.jobs = now.jobs
        if node.has_changed(now):
            _leave_out(node, f"It changed while it waited for its turn: {now.reason or now.state}.")
    pairs = sorted((pair for pair in pairs if pair[0].steps), key=lambda pair: _when_empty(pair[1]))
    chosen = [node for node, now in pairs if not now.is_up] or _fitting(run, pairs)
    for node in chosen:
        node.advance()
    if pairs and not any(node.steps[:1] not in ([], ["queue"]) for node in run.nodes.values()):
        _give_up(run, [node for node, _now in pairs])


def _when_empty(member: Member) -> tuple[bool, str]:
    return member.busy, max((job["ends"] or "never" for job in member.jobs), default="")


def _fitting(run: Run, pairs: list[tuple[NodeRun, Member]]) -> list[NodeRun]:
    budget = Budget(run.settings["max_unavailable"])
    out = [node for node in run.nodes.values() if "queue" in node.done and (node.steps or node.outcome == "draining")]
    fitting = {member.name for member in budget.fit(run.members(), [now for _node, now in pairs if now.in_service])}
    # The budget counts these as out already, yet they may run jobs.
    withheld = [now.name for _node, now in pairs if now.withheld]
    room = max(budget.allowed(len(run.nodes)), 1) - sum(bool(node.member.withheld) for node in out)
    fitting.update(withheld[: max(room, 0)])
    found = [(node, now) for node, now in pairs if node.name in fitting]
    if not _is_tried(run):  # Only a node that is empty now takes over from a first one that is still busy.
        found = [(node, now) for node, now in found if not (out and now.busy)][:1]
    return [node for node, _now in found]


def _give_up(run: Run, nodes: list[NodeRun]) -> None:
    draining = [node.name for node in run.nodes.values() if node.outcome == "draining"]
    for node in nodes:
        if draining:
            node.finish("pending", f"not begun, as {some(draining)} is still draining", _AGAIN)
        else:
            _leave_out(node, "Other nodes have gone out since, and fleet_max_unavailable has no room for it.")


def _leave_out(node: NodeRun, cause: str) -> None:
    node.fail(cause, "Run again if it still needs the repair.", "left out")
