"""Making and deleting Node objects."""

from __future__ import annotations

import re
from typing import Any, Mapping, Sequence

from .._errors import FleetError, raise_failures
from .._fleet.marking import OPENED
from .._fleet.member import describe_jobs
from .._text import failure
from . import cordon, hold
from .api import Api, Object, each, timestamp
from .matching import label_text
from .nodes import Node
from .pod_rules import BUILT_IN, Rule
from .reading import POLLING, check_names, read

_TAINT = re.compile(r"([\w./-]+)(?:=([\w.-]*))?:(NoSchedule|PreferNoSchedule|NoExecute)", re.IGNORECASE)
_EFFECTS = {effect.lower(): effect for effect in ("NoSchedule", "PreferNoSchedule", "NoExecute")}
_DELETION_SECONDS = 60


def parse_taint(text: str) -> dict[str, str]:
    match = _TAINT.fullmatch(text.strip())
    if not match:
        raise FleetError(f"{text!r} is not a taint.", "Write it as kubectl does: key=value:NoSchedule.")
    return {"key": match[1], **({"value": match[2]} if match[2] else {}), "effect": _EFFECTS[match[3].lower()]}


def admission(node: Node, marker: str, wanted: Mapping[str, Any], awaits_daemons: bool = False) -> Object | None:
    """The patch that leaves a joining node closed by us, with the operator's labels and taints."""
    present = {(taint["key"], taint["effect"]) for taint in node.taints}
    patch = node.closing(marker, awaits_daemons)
    patch["metadata"]["labels"].update({key: label_text(value) for key, value in (wanted.get("labels") or {}).items()})
    own = map(parse_taint, wanted.get("taints") or ())
    patch["spec"]["taints"] += [taint for taint in own if (taint["key"], taint["effect"]) not in present]
    return None if hold.is_in_place(patch, node.found) else patch


def new_node(api: Api, name: str, marker: str, wanted: Mapping[str, Any]) -> Object:
    blank = Node({"metadata": {"name": name}, "spec": {}}, read_at=timestamp(api.now()))
    described = admission(blank, marker, wanted) or {}
    described["metadata"]["name"] = name
    return described


def create(
    api: Api, names: Sequence[str], marker: str, check_mode: bool, cloud_timeout: int | None = None
) -> dict[str, Any]:
    """A kubelet that finds its Node keeps the spec, so it never has an open moment. Nor does it add its own taints."""
    check_names(names)
    known = read(api, names, pods=False)
    failures = {
        name: cordon.CLOSED_BY_ANOTHER if node.closed else OPENED for name, node in known.items() if not node.intent
    }
    missing = [name for name in names if name not in known]
    query = {"dryRun": "All"} if check_mode else {}
    each(lambda name: api.call("POST", "/api/v1/nodes", new_node(api, name, marker, {}), [409], **query), missing)
    if cloud_timeout is None:
        return _result(missing, failures)

    # A cloud controller initialises only a Node with this taint, and then lifts it.
    taint = {"key": "node.cloudprovider.kubernetes.io/uninitialized", "value": "true", "effect": "NoSchedule"}

    def is_waiting(node: Node) -> bool:
        return any(found["key"] == taint["key"] for found in node.taints)

    def asking(node: Node) -> Object | None:
        is_due = node.intent and not (is_waiting(node) or node.found["spec"].get("providerID"))
        return {"spec": {"taints": [*node.taints, taint]}} if is_due else None

    ours = read(api, [name for name in names if name not in failures], pods=False) if len(failures) < len(names) else {}
    changed = list(dict.fromkeys([*missing, *(name for name, node in ours.items() if asking(node))]))
    if ours and not check_mode:
        cordon.apply(api, ours, asking)
        for _ in POLLING.rounds(cloud_timeout):
            if not (waiting := [name for name, node in read(api, list(ours), pods=False).items() if is_waiting(node)]):
                break
        remedy = "See the cloud-controller-manager's log, then run again."
        failures.update(dict.fromkeys(waiting, failure("No cloud controller has initialised it.", remedy)))
    return _result(changed, failures)


def delete(api: Api, names: Sequence[str], check_mode: bool, rules: Sequence[Rule] = BUILT_IN) -> dict[str, Any]:
    nodes = read(api, names, rules=rules)
    failures = {name: found for name, node in nodes.items() if (found := _objection(node))}
    going = {name: node for name, node in nodes.items() if name not in failures}
    if going and not check_mode:
        each(lambda node: api.delete(node.path, node.found["metadata"]["uid"]), going.values())
        for _ in POLLING.rounds(_DELETION_SECONDS):
            remaining = read(api, list(going), pods=False)
            if not any("deletionTimestamp" in node.found["metadata"] for node in remaining.values()):
                break
        failures.update({name: _still_there(node) for name, node in remaining.items()})
    return _result(list(going), failures)


def _objection(node: Node) -> dict[str, str] | None:
    if node.protected_as:
        return failure(f"It is {node.protected_as}.", "Select only workers.")
    if not node.closed:
        return failure("It is open to new pods.", "Drain it first; a removal that is run again does so.")
    if node.occupants:
        pods = describe_jobs(pod.summary() for pod in node.occupants)
        return failure(f"It still runs {pods}.", "Run again to wait for that.")
    return None


def _still_there(node: Node) -> dict[str, str]:
    if finalizers := node.found["metadata"].get("finalizers"):
        return failure(f"Its Node is kept by the finalizer {', '.join(finalizers)}.", "See to that, then run again.")
    return failure("Its kubelet has registered it again.", "Stop that kubelet, then run again.")


def _result(changed: list[str], failures: dict[str, dict[str, str]]) -> dict[str, Any]:
    return raise_failures({"changed": bool(changed), "changed_nodes": changed, "failures": failures})
