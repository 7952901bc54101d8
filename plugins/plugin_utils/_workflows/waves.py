"""A repair's waves: which nodes go together, and when the roll stops."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._fleet.budget import Budget
from ...module_utils._fleet.marker import FOR_REPAIR
from ...module_utils._fleet.member import Member
from ...module_utils._text import some
from .._engine.run import NodeRun, Run


def form(run: Run) -> None:
    """First the nodes that are out already or, failing that, one alone. Then as many as fit, the idle ones first."""
    if lost := [node.name for node in run.nodes.values() if node.failed and node.member.flagged(FOR_REPAIR)]:
        _put_off([node for node in run.due("wave") if node.member.is_up], f"{some(lost)} did not come back")
    nodes = run.due("wave")
    budget = Budget(run.settings["max_unavailable"])
    out = [node.name for node in nodes if not node.member.is_up]
    left = {node.name: node.member for node in sorted(nodes, key=_when_empty) if node.member.in_service}
    if run.settings["open"]:
        returning = set(out)
        members = [replace(m, open=True, responding=True) if m.name in returning else m for m in run.members()]
    else:
        members = run.members()
        budget.check(members, left)
    waves = [out] if out else []
    while left:
        wave = [member.name for member in budget.fit(members, left.values())]
        if not wave:
            budget.check(members, [next(iter(left))])
        waves.append(wave if waves else wave[:1])
        left = {name: member for name, member in left.items() if name not in waves[-1]}
    # The budget counts these as out already, yet they may run jobs.
    tainted = [node.name for node in sorted(nodes, key=_when_empty) if node.member.is_up and node.member.withheld]
    while tainted:
        size = max(budget.allowed(len(nodes)), 1) if waves else 1
        waves, tainted = [*waves, tainted[:size]], tainted[size:]
    run.waves = [[run.nodes[name].host or name for name in wave] for wave in waves]


def _when_empty(node: NodeRun) -> tuple[bool, str]:
    return node.member.busy, max((job["ends"] or "never" for job in node.jobs), default="")


def may_go_on(run: Run, host: str) -> bool:
    """Before each wave. A node that is still out holds its share of the budget, and may be the first of many."""
    index = next(index for index, wave in enumerate(run.waves) if host in wave)
    earlier = {name for wave in run.waves[:index] for name in wave}
    begun = [node for node in run.nodes.values() if node.host in earlier]
    # A node with steps left was lost on the way.
    if bad := [node.name for node in begun if node.outcome == "failed" or node.steps]:
        why = f"{some(bad)} did not come back"
    elif busy := [node.name for node in begun if node.outcome == "draining"]:
        why = f"{some(busy)} is still draining"
    elif begun and len(run.waves[index]) > 1 and not any("prove" in node.done for node in begun):
        why = "the repair has not been tried on one node yet"
    else:
        return True
    _put_off(run.due("wave"), why)
    return False


def _put_off(nodes: list[NodeRun], why: str) -> None:
    for node in nodes:
        node.finish("pending", f"not begun, as {why}", "Run again to go on.")


def reconsider(run: Run, pairs: list[tuple[NodeRun, Member]]) -> None:
    """A wave may begin days after the survey."""
    closing = []
    for node, now in pairs:
        if node.has_changed(now):
            _leave_out(node, f"It changed while it waited for its wave: {now.reason or now.state}.")
        elif now.in_service:
            closing.append(now)
    fitting = {member.name for member in Budget(run.settings["max_unavailable"]).fit(run.members(), closing)}
    for name in {member.name for member in closing} - fitting:
        _leave_out(run.nodes[name], "Other nodes have gone out since, and fleet_max_unavailable has no room for it.")


def _leave_out(node: NodeRun, cause: str) -> None:
    node.fail(cause, "Run again if it still needs the repair.", "left out")
