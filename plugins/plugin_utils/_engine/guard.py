"""The one guard before every destructive act: the right machine, still closed under this run's marker, and empty.

The machine is asked first. The scheduler is asked last, by a compare-and-set that flags the marker, so that no other
workflow opens the node while the act goes on.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._fleet.member import describe_jobs
from ...module_utils._text import failure, some
from ..platform import Outcome
from . import acts, identity, markers
from .run import NodeRun, Run

Objection = Mapping[str, str]
Result = Mapping[str, Any]
_LEFT_UNDONE = {
    "stop": ("unreachable, so its services were not stopped", "Disable them before it comes back."),
    "power_off": ("unreachable, so it was not powered off", "Check that it is off."),
}


def take_identity(run: Run, node: NodeRun, result: Result, problem: Objection | None) -> Objection | None:
    """In the plan."""
    if problem:
        node.facts["is_dead"] = bool(result.get("unreachable"))
        return _unless_dispensable(run, node, result, problem)
    node.facts.update(is_dead=False, machine=identity.fingerprint(result["machine"]), stamp=result["stamp"])
    node.facts.update({key: result[key] for key in ("versions", "nvlink_domain") if key in result})
    return identity.objection(run, node, result["machine"])


def take_machine(run: Run, node: NodeRun, result: Result, problem: Objection | None) -> Objection | None:
    act = node.steps[0]
    node.passed.append(acts.MACHINE)
    node.facts["work"] = []
    if act not in acts.NEED_EMPTY:
        return None
    if problem:
        found = _unless_dispensable(run, node, result, problem)
        # The hook that has switched such a machine on has undertaken to know it at its BMC.
        is_still_dark = node.facts.get("never_booted") and result.get("unreachable")
        if act in _LEFT_UNDONE and run.needs.leaves and not (found or is_still_dark):
            node.detail, node.remedy = _LEFT_UNDONE[act]
            node.skip("stop", "power_off")
            node.passed, node.facts["out_of_reach"] = [], True
        return found
    machine = result["machine"]
    if identity.fingerprint(machine) != node.facts.get("machine") and (found := identity.objection(run, node, machine)):
        return found
    node.facts.update(machine=identity.fingerprint(machine), work=result["work"])
    node.facts.update({key: machine[key] for key in ("system_uuid", "boot_id") if act == "power_off"})
    return None


def _unless_dispensable(run: Run, node: NodeRun, result: Result, problem: Objection) -> Objection | None:
    return None if run.flow.does_without_machine(run, node, bool(result.get("unreachable"))) else problem


def claim(run: Run, node: NodeRun) -> str:
    """The marker for the cluster's half. A node that the machine's half found busy is only compared."""
    return (node.held or "") if _work_in_the_way(run, node) else markers.under_way(run, node)


def take_cluster(run: Run, node: NodeRun, outcome: Outcome) -> Objection | None:
    act, refused = node.steps[0], outcome.failures.get(node.name)
    # It has not joined yet, its Node went with its instance, or it has left.
    may_be_gone = node.held is None or (run.needs.leaves and act in ("leave", "power_off"))
    if refused and not (refused.get("found") == "gone" and may_be_gone):
        return dict(refused)
    if not refused:
        markers.note_written(run, node, claim(run, node))
    node.jobs = outcome.busy.get(node.name, [])
    if act in acts.NEED_EMPTY and node.name in outcome.busy:
        cause = f"It has started {describe_jobs(node.jobs)}."
        return {**failure(cause, "It stays closed. Run again to wait for that."), "outcome": "draining"}
    if (work := _work_in_the_way(run, node)) and not (refused and act == "leave"):
        cause = f"Its scheduler calls it empty, and the machine still runs {describe_jobs(work)}."
        return {**failure(cause, "It stays closed. Let that end, or end it, and run again."), "outcome": "draining"}
    node.passed.append(acts.CLUSTER)
    if act in ("reboot", "power_off", "replace", "withdraw"):
        run.disturb(node.name, node.facts.get("work", ()), "ended by force")
    elif node.facts.get("work"):
        run.note(f"By force, the run went on while {node.name} ran {some(job['text'] for job in node.facts['work'])}.")
    return None


def _work_in_the_way(run: Run, node: NodeRun) -> list[dict[str, str]]:
    return [] if run.settings["on_timeout"] == "force" else list(node.facts.get("work", ()))
