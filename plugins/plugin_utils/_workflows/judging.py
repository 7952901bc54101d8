"""What a sweep and a benchmark share: they judge members in service, and close only those that fail."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import dropwhile

from ...module_utils._fleet.budget import Budget
from ...module_utils._fleet.marker import HARDWARE, UNTIL_IT_PASSES
from ...module_utils._fleet.member import Member
from ...module_utils._preflight.selection import GROUPS
from ...module_utils._text import some
from .._engine import gate, markers, taking_over
from .._engine.run import INTRUDED, NodeRun, Run
from .._engine.steps import route
from .._engine.workflow import Workflow

# What these find has a cause that stays gone once it is fixed. Any other check may pass again after a mere reboot.
_NOT_HARDWARE = {
    *GROUPS["host"],
    *GROUPS["runtime"],
    *GROUPS["fabric"],
    *("driver_version", "fabric_manager", "temperature", "power_limit", "persistence"),
    *("compute_mode", "mig", "vbios", "gpu_processes"),
}
BY_A_PERSON = "Once somebody has looked at it, repair_nodes or resume_nodes opens it."


class Judging(Workflow):
    has_a_default = closes_late = True
    changes_nodes = False

    def judging(self, run: Run) -> list[str]:
        """The steps after the checks. Those of a drain are added then."""
        return [*["resurvey"] * run.needs.marks, "judge"]

    def reconsider(self, run: Run, pairs: list[tuple[NodeRun, Member]]) -> None:
        """What the checks found on a node that is being repaired or removed is no finding."""
        for node, now in pairs:
            if node.has_changed(now) and now.open and gate.objection(node):
                _leave_open(node, "Somebody opened it while it was checked.")
            elif node.has_changed(now):
                node.finish("unchanged", f"changed while it was checked: {now.reason or now.state}")
                node.failed_step = ""

    def takes_failure(self, run: Run, node: NodeRun, cause: str) -> bool:
        found = gate.objection(node)
        if found and "judge" in node.steps:
            node.failed_step = node.steps[0]
            node.steps = list(dropwhile(lambda later: later not in ("resurvey", "judge"), node.steps))
        elif found and node.steps[0] == "close":
            node.fail(f"{found['cause']} This run did not drain it. {cause}", found["remedy"], "unhealthy")
        else:
            return False
        return True

    def verdict(self, run: Run, node: NodeRun) -> tuple[str, Sequence[str]]:
        return "unhealthy", ()

    def decide(self, run: Run) -> None:
        if run.next_steps() == {"judge"}:
            _judge(run)

    def conclude_node(self, run: Run, node: NodeRun) -> None:
        if not run.check_mode and node.member.open and "close" in node.steps and gate.objection(node):
            _leave_open(node, "It stays open, as the run stopped.")


def _judge(run: Run) -> None:
    """Once every node has been checked."""
    checked = run.due("judge")
    failing = []
    for node in checked:
        node.advance()
        run.disturb(node.name, node.jobs if node.member.lifted else (), INTRUDED)
        if gate.objection(node) and node.member.open:
            failing.append(node)
        elif gate.objection(node):
            _keep_closed(run, node)
        elif node.member.lifted:
            remedy = "It passes now, which a reboot can explain. resume_nodes proves it, and drain_nodes closes it."
            node.fail(f"It was opened with no proof: {node.member.lifted}.", remedy, "unhealthy")
    held_back = _reason_to_drain_none(run, len(failing), sum(node.member.open for node in checked))
    # The budget goes to hardware faults first.
    ranked = [node.member for node in sorted(failing, key=lambda node: not has_hardware_fault(node))]
    fitting = {member.name for member in Budget(run.settings["max_unavailable"]).fit(run.members(), ranked)}
    for node in failing:
        if held_back:
            _leave_open(node, held_back)
        elif run.part.get("tally") and not (run.part["tally"]["drains"] or node.facts.get("of_another_slice")):
            _leave_open(node, _left_to_another_slice(run))
        elif node.member.wont_hold:
            _leave_open(node, f"It stays open. {' '.join(node.member.wont_hold.values())}")
        elif node.name in fitting or not node.member.in_service:
            _drain(run, node)
        else:
            _leave_open(node, "It stays open, as draining it would exceed fleet_max_unavailable.")


def _reason_to_drain_none(run: Run, failing: int, checked: int) -> str:
    if not run.needs.marks:
        return f"It stays open; fleet_{run.workflow}_drain=true drains it."
    limit = Budget(run.settings["sweep_max_failing"])
    # A plan holds only the failing nodes, and its own sweep has passed this test.
    trips = not run.plan_made and failing > limit.allowed(checked)
    if tally := run.part.get("tally"):
        trips, failing, checked = tally["trips"], tally["failing"], tally["checked"]
    if not trips:
        return ""
    run.is_braked = True
    none = "no more were" if tally and tally["has_drained"] else "none was"
    run.add_error(
        f"{failing} of {checked} open nodes fail at once, more than fleet_sweep_max_failing={limit.text}, so {none} "
        "drained. Look for a common cause, such as a wrong threshold or a shared service."
    )
    return "It stays open."


def _left_to_another_slice(run: Run) -> str:
    awaited = run.part["tally"]["awaited"]
    unless = f" once {some(awaited)} have been checked, unless too many fail" if awaited else ""
    return f"It stays open for now. Another slice drains it{unless}."


def may_open(member: Member) -> bool:
    return member.intent in ("unhealthy", "joining") and member.flagged(UNTIL_IT_PASSES)


def closed_for(member: Member) -> str:
    return f"closed: {(member.reason or member.state).rstrip('.')}"


def has_hardware_fault(node: NodeRun) -> bool:
    return any(check["name"] not in _NOT_HARDWARE for check in gate.blocking(node))


def _finding(node: NodeRun) -> dict[str, str]:
    return gate.objection(node) or {}


def _marker(run: Run, node: NodeRun) -> str:
    flag = HARDWARE if has_hardware_fault(node) else UNTIL_IT_PASSES
    return markers.verdict(run, node, "unhealthy", f"{_finding(node)['cause']} {run.reason}", [flag])


def _leave_open(node: NodeRun, why: str) -> None:
    found = _finding(node)
    node.fail(found["cause"], f"{found['remedy']} {why}", "unhealthy")


def _drain(run: Run, node: NodeRun) -> None:
    found = _finding(node)
    way_back = BY_A_PERSON if has_hardware_fault(node) else "A later sweep opens it once it passes."
    node.finish("drained", found["cause"], f"{found['remedy']} {way_back}")
    # What a plan shows is no news once that plan is applied.
    node.failed = not (run.check_mode or run.plan_made)
    node.marker = _marker(run, node)
    node.steps = route(run, node, "plan_placement", "close", "reserve", "after_drain")


def _keep_closed(run: Run, node: NodeRun) -> None:
    found, member = _finding(node), node.member
    if run.needs.marks and (taking_over.adopts(run, member) or (may_open(member) and has_hardware_fault(node))):
        _drain(run, node)
        return
    node.finish("still unhealthy", f"{found['cause']} It is {closed_for(member)}.", found["remedy"])
    # It must not hold up the approval of a plan, and a run that is at work on it has the last word.
    is_worked_on = bool(member.marker and member.marker.run)
    node.failed = not (is_worked_on or (run.check_mode and run.needs.marks) or run.plan_made)
