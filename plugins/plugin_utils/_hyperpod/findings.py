"""The health agent's findings on a cluster with no automatic recovery, where they wait for an operator."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._fleet.marker import HELD, has_flag
from ...module_utils._text import failure, some
from .. import platform
from .site import Site
from .view import View

_REMEDY = "Use repair_nodes with the fleet_repair that it asks for, or remove_nodes."


def answered(view: View, run: platform.Site) -> dict[str, str]:
    """The findings that this run may take off their nodes."""
    needs = run.needs

    def is_answered(name: str, finding: str) -> bool:
        if run.settings["take_over"] or needs.leaves or needs.replaces:
            return True
        # A node that is held has had its repair.
        return (needs.repair == "reboot" and finding.endswith("Reboot")) or has_flag(view.members[name]["reason"], HELD)

    return {name: finding for name, finding in view.findings.items() if is_answered(name, finding)}


def members(view: View, run: platform.Site) -> dict[str, dict[str, Any]]:
    """For the planner, to which a finding that the run does not answer is somebody else's hold."""
    found = dict(view.members)
    for name in view.findings.keys() - answered(view, run).keys():
        if view.cluster.orchestrator == "slurm":
            found[name] = {**found[name], "foreign": True, "intent": None, "reason": view.findings[name]}
        elif run.needs.brings_in:
            cause = f"HyperPod has found a fault in it ({view.findings[name]}), which this run would not answer."
            found[name] = {**found[name], "wont_hold": failure(cause, f"{_REMEDY} fleet_take_over=true overrules it.")}
    return found


def describe(findings: Mapping[str, str]) -> list[str]:
    nodes = some(f"{name} ({finding})" for name, finding in findings.items())
    return [f"HyperPod has found a fault in {nodes}, and its NodeRecovery is None. {_REMEDY}"] if findings else []


def adopt(site: Site, surveyed: Mapping[str, str]) -> None:
    """Before Slurm closes the nodes: no drain touches a reason that asks for a recovery."""
    view = site.view()
    due = {
        name: {"reason": finding, "marker": view.members[name]["reason"]}
        for name, finding in view.findings.items()
        if surveyed.get(name) == finding
    }
    if due:
        site.scheduler.adopt(due)
