"""A run that is one slice of an AWX job. Its inventory holds only every n-th host, and perhaps not the controller.

AWX tells a slice neither its number nor how many there are. It runs them in a workflow job that it names after their
template, and that is how they know what they are and find each other.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import FleetError
from .run import Run


def take(run: Run, task_vars: Mapping[str, Any]) -> None:
    job, name = task_vars.get("awx_workflow_job_id"), task_vars.get("awx_workflow_job_name")
    # A role that reads no cluster needs only the hosts of its play.
    if not (job and name and name == task_vars.get("awx_job_template_name")) or (run.batch and not run.needs.cluster):
        return
    if not run.flow.can_be_sliced:
        raise FleetError(
            "This job is a slice, and only health_sweep can be sliced.",
            "Set the template's Job Slicing to 1. If it is 1, rename the workflow, which has the template's name.",
        )
    if run.limit is not None:
        raise FleetError(
            "A slice cannot tell which hosts a limit leaves to the others.", "Use fleet_nodes or fleet_group instead."
        )
    run.part = {"job": str(job), "hosts": list(run.inventory)}


def narrow(run: Run) -> None:
    """Leave the other slices' nodes to them. A platform may have added their hosts to the inventory."""
    if run.part:
        own = set(run.part.pop("hosts"))
        run.part["selected"] = list(run.nodes)
        run.nodes = {name: node for name, node in run.nodes.items() if node.host in own}
        run.note(f"This slice has {len(run.nodes)} of the {len(run.part['selected'])} selected nodes.")


def add_controller(run: Run) -> None:
    """Under its name, and with the variables of the cluster's group, as its own are in another slice."""
    name, group = run.settings["controller"], run.settings["cluster_group"]
    run.new_hosts = [{"name": name, "address": name, "groups": [group] * bool(group)}]
    run.chores["add_hosts"] = [run.anchor]
