"""What only the whole cluster says about a node: whether another tool has taken it out, and who needs it."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from typing import Iterable, Mapping, Sequence

from .._fleet.member import Member
from .._text import some
from . import hold, matching
from .matching import Object
from .nodes import Node
from .pod_rules import NOTHING, is_among
from .pods import Pod, accelerators, is_accelerator

ARGUMENT_SPEC = {
    "pool_label": {"type": "str"},
    "usual_taints": {"type": "list", "elements": "str", "default": []},
}
_DEDICATING = ("*/gpu", "dedicated", "node-role.kubernetes.io/*")
# These take a node out even if its whole pool has them.
TAKING_OUT = (
    *("node.kubernetes.io/*", "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupt*"),
    "sagemaker.amazonaws.com/node-health-status",
)
# These only repeat the condition Ready, and go once the kubelet is back.
_SILENT = ("node.kubernetes.io/unreachable", "node.kubernetes.io/not-ready")


def members(nodes: Mapping[str, Node], options: Object, queued: Sequence[Pod] = ()) -> dict[str, Member]:
    found = {name: node.as_member(options["pool_label"], options.get("group") or "") for name, node in nodes.items()}
    tolerated = {
        toleration.get("key", "")
        for node in nodes.values()
        for pod in node.pods
        for toleration in (pod.spec.get("tolerations", ()) if pod.role != NOTHING else ())
    }
    for name, keys in odd_taints(nodes, options).items():
        barring = (key for key in keys if key not in _SILENT)
        # A taint that users' pods name sets a node aside for them.
        if faults := [key for key in barring if key not in tolerated or is_among([key], TAKING_OUT)]:
            found[name].withheld = f"tainted {some(faults)}"
    waiting = _one_of_each(pod for pod in queued if pod.holds_gpus and not pod.deleted)
    for name, member in found.items():
        if member.idle and (pod := _first_to_want(nodes[name], waiting)):
            member.spared = f"the queued pod {pod.id} could use it"
    return found


def _first_to_want(node: Node, waiting: Sequence[Pod]) -> Pod | None:
    has_accelerators = node.devices or any(map(is_accelerator, node.status("allocatable")))
    return next((pod for pod in waiting if could_take(node, pod, {})), None) if has_accelerators else None


def odd_taints(nodes: Mapping[str, Node], options: Object) -> dict[str, list[str]]:
    """By node, the keys of others' taints that keep pods off it, and that are not how its pool is set up."""
    usual = (*_DEDICATING, *(key.partition("=")[0].partition(":")[0].strip() for key in options["usual_taints"]))
    pools = defaultdict(list)
    for node in nodes.values():
        pools[node.pool(options["pool_label"])].append(node)
    odd = {}
    for pool in pools.values():
        keys = {node.name: {taint["key"] for taint in _barring(node)} for node in pool}
        holders = Counter(key for own in keys.values() for key in own)
        joined = sum(node.intent not in ("joining", "failed") for node in pool)
        for name, own in keys.items():
            rare = [key for key in sorted(own) if holders[key] < joined or is_among([key], TAKING_OUT)]
            odd[name] = [key for key in rare if not is_among([key], usual)]
    return {name: keys for name, keys in odd.items() if keys}


def _barring(node: Node) -> list[dict[str, str]]:
    return [taint for taint in node.taints if taint["effect"] != "PreferNoSchedule" and taint["key"] not in hold.KEYS]


def _one_of_each(pods: Iterable[Pod]) -> list[Pod]:
    """A queue holds thousands of pods, of a few shapes."""

    def shape(pod: Pod) -> str:
        asked = [
            pod.spec.get("nodeSelector"),
            pod.spec.get("affinity", {}).get("nodeAffinity"),
            pod.spec.get("tolerations"),
        ]
        return json.dumps([*asked, accelerators(pod.spec)], sort_keys=True)

    return list({shape(pod): pod for pod in pods}.values())


def in_use(node: Node) -> Counter[str]:
    return sum((accelerators(pod.spec) for pod in node.pods if pod.holds_gpus and pod.node == node.name), Counter())


def could_take(node: Node, pod: Pod, taken: Mapping[str, int]) -> bool:
    """By its labels, its taints other than ours, and the accelerators that are not taken, and nothing else."""
    offered = node.status("allocatable")

    def has(name: str, count: int) -> bool:
        there = offered.get(name, str(len(node.devices)))
        # HiveD's limit is a request to it, and no resource of a node's.
        return name.startswith("hivedscheduler.") or not there.isdecimal() or int(there) - taken.get(name, 0) >= count

    return (
        matching.wants_node(pod.spec, node.name, node.labels)
        and all(map(pod.tolerates, _barring(node)))
        and all(has(name, count) for name, count in accelerators(pod.spec).items())
        and (bool(node.devices) or not pod.spec.get("resourceClaims"))
    )
