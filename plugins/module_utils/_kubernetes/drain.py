"""The kubernetes_drain module's work, up to the wait."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any, Mapping, Sequence

from .._errors import FleetError, raise_failures
from .._fleet import marking
from .._fleet.budget import Budget
from .._text import failure, some
from . import cordon, devices, forecast, keeper, standing, volumes
from .api import Api, Object
from .eviction import Evictor
from .lease import Lease
from .nodes import Node
from .pod_rules import Rule
from .reading import add_pods, check_names, pick, read


def run(api: Api, options: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    names, opens = options["nodes"], options["state"] == "resumed"
    request = cordon.Request(**marking.options_of(options))
    change = request.open if opens else request.close
    evictor = Evictor(api, options, check_mode)
    empties = options["evict"] and not (opens or request.relabel)
    with nullcontext() if check_mode else Lease(api, options).held(f"setting {some(names, 3)} {options['state']}"):
        known = _read(api, options, empties and check_mode, evictor.rules)
        nodes, failures = _select(known, options, request)
        is_failing = any(request.intent_for(name) == "failed" for name in nodes)
        if ((empties and options["wait"]) or is_failing) and not all(node.has_pods for node in nodes.values()):
            add_pods(api, nodes, rules=evictor.rules)
        local = volumes.find(api, known, nodes) if options["local_volumes"] != "ignore" else {}
        if options["local_volumes"] == "refuse":
            failures.update({name: volumes.refusal(local[name]) for name in nodes if name in local})
        if opens:
            failures.update({name: _not_ours(node) for name, node in nodes.items() if node.closed and not change(node)})
        elif options["wait"]:
            failures.update(evictor.objections(nodes.values()))
        nodes = {name: node for name, node in nodes.items() if name not in failures}
        patches = {name: patch for name, node in nodes.items() if (patch := change(node))}

        def unless_lost(node: Node) -> Object | None:
            """The lock keeps out other runs, and not an admin, so a patch that conflicts is judged again."""
            failures.update(request.lost_among([node.name], {node.name: node}))
            return None if node.name in failures else change(node)

        if not check_mode:
            # No kill may leave a keeper on an open node, or an unproven one with neither that nor our taint.
            kept = [name for name in patches if nodes[name].may_have_keeper]
            keeper.dismiss(api, kept if opens else ())
            failures.update(cordon.apply(api, nodes, unless_lost))
            keeper.dismiss(api, () if opens else [name for name in kept if name not in failures])
    nodes = {name: node for name, node in nodes.items() if name not in failures}
    patches = {name: patch for name, patch in patches.items() if name in nodes}
    left = list(nodes.values())
    notes = [
        f"{name} has the only copy of {some(local[name], 20)}, which is given up." for name in nodes if name in local
    ]
    if check_mode and empties:
        evictor.evict(left)
        notes += forecast.outages(left, known, options["in_waves"])
    elif empties:
        left = evictor.drive_out(list(nodes))
        failures.update(evictor.failures)
    result = {
        "changed": bool(patches or evictor.evicted),
        "changed_nodes": list(patches),
        "evicted": sorted(evictor.evicted),
        "disturbed": evictor.disturbed,
        "busy": {**_work_on_opened(api, failures, evictor.rules), **evictor.busy(left)},
        "failures": failures,
        "notes": [*notes, *forecast.endless_waits(left if empties else ())],
        "diff": cordon.diff(nodes, patches),
        **({"plan": forecast.plan(left, set(evictor.evicted))} if check_mode and empties else {}),
    }
    return raise_failures(result)


def _needs_budget(options: Mapping[str, Any], nodes: Mapping[str, Node]) -> bool:
    closes_one = any(not nodes[name].closed for name in options["nodes"] if name in nodes)
    return options["state"] == "drained" and options["max_unavailable"] not in (None, "") and closes_one


def _read(api: Api, options: Mapping[str, Any], is_forecast: bool, rules: Sequence[Rule]) -> dict[str, Node]:
    """The selected nodes, and as much of the others as is needed."""
    check_names(options["nodes"])
    is_whole = is_forecast or options["local_volumes"] != "ignore"
    known = read(api, None if is_whole else options["nodes"], pods=False)
    if is_forecast or _needs_budget(options, known):
        known = known if is_whole else read(api, pods=False)
        devices.add_devices(api, known)
        if is_forecast or standing.odd_taints(known, options):
            add_pods(api, known, rules=rules)
    return known


def _select(
    known: Mapping[str, Node], options: Mapping[str, Any], request: cordon.Request
) -> tuple[dict[str, Node], dict[str, dict[str, str]]]:
    lost = request.lost_among(options["nodes"], known)
    names = [name for name in options["nodes"] if name not in lost]
    nodes = pick(known, [name for name in names if name in known] if options["relabel"] else names)
    for node in nodes.values():
        if node.protected_as:
            raise FleetError(f"{node.name} is {node.protected_as}.", "Select only workers.")
    if _needs_budget(options, known):
        members = standing.members(known, options).values()
        Budget(options["max_unavailable"], options["groups"]).check(members, names)
    return nodes, lost


def _work_on_opened(
    api: Api, failures: Mapping[str, Mapping[str, str]], rules: Sequence[Rule]
) -> dict[str, list[dict[str, str]]]:
    opened = [name for name, found in failures.items() if found.get("found") in ("opened", "lifted")]
    nodes = read(api, opened, rules=rules) if opened else {}
    return {name: jobs for name, node in nodes.items() if (jobs := node.as_member().jobs)}


def _not_ours(node: Node) -> dict[str, str]:
    if node.foreign:
        return cordon.CLOSED_BY_ANOTHER
    return failure(f"Another run has closed it: {node.marker}.", "Let that run finish, or use resume_nodes.")
