"""A saved plan: what a --check run found it would do, and reading that back."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._options import validate
from .. import _duration, _hostlist
from .._action import is_set
from .._local_file import read_bytes
from . import scope
from .context import Context
from .run import NodeRun, Run
from .variables import PREFIX

FORMAT = 1

_SELECTING = ("nodes", "idle", "group", "count", "select", "exclude")
_DURATIONS = ("drain_timeout", "grace", "idle_for")
# These decide what becomes of nodes and jobs, so the plan carries them. Commands and credentials stay out of it.
CARRIED = (
    *_SELECTING,
    *_DURATIONS,
    *("reason", "max_unavailable", "on_timeout", "open", "take_over", "take_over_reasons", "publish"),
    *("sweep_drain", "repair", "repair_tasks", "signal", "window", "backfill", "together", "min", "max", "spare"),
    "clear_faults",
)
_LARGEST_MIB = 64
_REMEDY = "Give the .plan file that a --check run saved, or its artifact gpufleet_plan."


def _required(**types: str) -> dict[str, Any]:
    return {name: {"type": kind, "required": True} for name, kind in types.items()}


_NAMES = {"type": "list", "elements": "str", "required": True}
_NODE = {
    **_required(name="str", host="str", standing="str", reason="str", outcome="str", gpus="int"),
    "steps": _NAMES,
    "tags": _NAMES,
    "jobs": {"type": "list", "elements": "dict", "required": True},
}
_SHAPE = {
    **_required(format="int", workflow="str", made="str", actor="str", cluster="dict", variables="dict"),
    **_required(repair_id="str", group_size="int"),
    "gpus": {"type": "dict"},
    "sizing": {"type": "dict", "options": {**_required(doing="str", size="int"), "nodes": _NAMES}},
    "nodes": {"type": "list", "elements": "dict", "required": True, "options": _NODE},
    "diffs": {"type": "list", "elements": "dict", "required": True, "options": _required(path="str", text="str")},
}


def can_be_applied(run: Run) -> bool:
    """A check in which every node with work to do has failed leaves nothing to approve."""
    nodes = run.nodes.values()
    is_void = any(node.failed for node in nodes) and not any(node.steps and not node.failed for node in nodes)
    return run.check_mode and run.flow.has_plans and not (run.error or run.plan_made or run.part or is_void)


def make(run: Run) -> dict[str, Any]:
    """From a run that has done its planning steps, and no other."""
    return {
        "format": FORMAT,
        "workflow": run.workflow,
        "made": run.started,
        "actor": run.actor,
        "cluster": cluster_of(run),
        "variables": run.carried,
        "repair_id": run.settings.get("repair_id", ""),
        "group_size": run.group_size,
        "gpus": run.gpus(),
        "nodes": [_entry(node) for node in run.nodes.values() if node.steps and not node.failed],
        "diffs": run.diffs,
        **({"sizing": run.sizing} if run.sizing else {}),
    }


def _entry(node: NodeRun) -> dict[str, Any]:
    return {
        "name": node.name,
        "host": node.host or "",
        "standing": standing(node),
        "reason": node.member.reason,
        "outcome": node.outcome,
        "gpus": node.gpu_count() or 0,
        "steps": node.steps,
        "tags": node.facts.get("tags", []),
        "jobs": node.jobs,
    }


def standing(node: NodeRun) -> str:
    if node.before is None:
        return "absent"
    if node.member.foreign:
        return "closed by somebody else"
    return node.member.intent or ("open" if node.member.open else "closed")


def cluster_of(run: Run) -> dict[str, str]:
    name = run.settings.get("hyperpod_cluster") or run.cluster.get("name") or run.cluster.get("server") or ""
    return {"name": name, **{key: run.settings[key] for key in ("platform", "controller", "cluster_group")}}


def load(given: object, run: Run) -> dict[str, Any]:
    """From a path, JSON text or the plan itself."""
    if run.part:
        raise FleetError("A saved plan cannot be applied in slices.", "Set the template's Job Slicing to 1.")
    document = given if isinstance(given, Mapping) else _parse(str(given))
    if isinstance(document, Mapping) and "succeeded" in document:
        raise FleetError("fleet_plan is a run's report, not its plan.", _REMEDY)
    if not isinstance(document, Mapping) or "format" not in document:
        raise FleetError("fleet_plan holds no plan.", f"{_REMEDY} In AWX, launch the workflow, not its apply job.")
    if str(document["format"]) != str(FORMAT):
        raise FleetError(f"The plan has format {document['format']}, and this release reads {FORMAT}.", "Plan again.")
    result = validate(_SHAPE, dict(document), "The plan is damaged. Plan again.")
    if result.error_messages:
        raise FleetError(f"The plan is damaged: {result.error_messages[0].rstrip('.')}.", "Plan again.")
    if document["workflow"] != run.workflow:
        raise FleetError(
            f"The plan is to {document['workflow']}, and this playbook is to {run.workflow}.",
            "Run the playbook that made it, or unset fleet_plan.",
        )
    plan = dict(result.validated_parameters)
    is_counted = run.needs.joins and is_set(plan["variables"].get("count"))
    if not plan["sizing"]["nodes"] if plan["sizing"] else is_counted:
        plan["nodes"] = []  # Growing finds the group's unfinished nodes itself, along with the new ones.
    return plan


def _parse(text: str) -> object:
    inline = text.lstrip("\ufeff").startswith("{")
    try:
        return json.loads(text.encode() if inline else read_bytes(text, "fleet_plan", _REMEDY, _LARGEST_MIB))
    except (ValueError, RecursionError) as error:
        raise FleetError(f"fleet_plan cannot be read: {error}.", _REMEDY) from None


def lend_variables(plan: Mapping[str, Any], context: Context) -> None:
    """Make the plan's variables those of the run, wherever the operator has set none."""
    carried = {name: value for name, value in plan["variables"].items() if name in CARRIED}
    carried["cluster_group"] = plan["cluster"].get("cluster_group")
    context.fallback = {PREFIX + name: value for name, value in carried.items() if is_set(value)}


def refuse_other_variables(plan: Mapping[str, Any], values: Mapping[str, Any]) -> None:
    for name in CARRIED:
        planned = plan["variables"].get(name)
        if _meaning(name, values[name]) != _meaning(name, planned):
            made = f"with {planned}" if is_set(planned) else "without it"
            raise FleetError(
                f"{PREFIX}{name} is {values[name]}, and the plan was made {made}.", "Make them agree, or plan again."
            )


def _meaning(name: str, value: object) -> object:
    if not is_set(value):
        return None
    if name in ("nodes", "exclude"):
        return sorted(_hostlist.typed(scope.unqualified(value)))
    if isinstance(value, (Mapping, list)):  # AWX sorts an artifact's keys.
        return json.loads(json.dumps(value, default=str))
    return _duration.seconds(value, PREFIX + name) if name in _DURATIONS else str(value).replace(" ", "")


def names(plan: Mapping[str, Any], inventory: list[str]) -> list[str]:
    listed = set(inventory)
    return [node["host"] if node["host"] in listed else node["name"] for node in plan["nodes"]]
