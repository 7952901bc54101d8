"""Which queued pods could start if they had nodes, and which of them start together."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from functools import lru_cache
from typing import Sequence, Tuple

from . import hived
from .api import Api
from .claims import Claims
from .pods import Pod, accelerators

# The API that has its PodGroup, or "" for HiveD's; and its name, with its namespace.
Gang = Tuple[str, str]

_VOLCANO, _COSCHEDULING = "scheduling.volcano.sh/v1beta1", "scheduling.x-k8s.io/v1alpha1"
_GANG_KEYS = (
    (_VOLCANO, "annotations", "scheduling.k8s.io/group-name"),
    (_COSCHEDULING, "labels", "scheduling.x-k8s.io/pod-group"),
)
# Cluster Autoscaler's line, below which pods only fill gaps.
LOWEST_PRIORITY = -10
_OVER_QUOTA, _PREEMPTS, _REFUSED = "over a quota", "about to preempt", "refused by the scheduler"
# By what the scheduler's message says.
_OBSTACLES = {
    "waiting for a volume": re.compile(
        r"unbound immediate PersistentVolumeClaims|persistentvolumeclaim \"|volume node affinity conflict"
        r"|PersistentVolume's node affinity|available persistent volumes to bind|no available volume zone"
    ),
    _OVER_QUOTA: re.compile(r"quota insufficient|ElasticQuota"),
    _PREEMPTS: re.compile(r"has preemptible Pods"),
    _REFUSED: re.compile(r"VC \S+ does not (exist|have)|which the whole cluster does not have"),
}


def jobs(
    api: Api, queued: Sequence[Pod], placed: Sequence[Pod], claims: Claims
) -> tuple[list[list[Pod]], Counter[str]]:
    """Each as the pods that it needs at once, the foremost first; and how many pods are held back, by why."""
    held_back: Counter[str] = Counter()
    found: list[list[Pod]] = []
    gangs: dict[Gang, list[Pod]] = defaultdict(list)
    for pod in sorted(queued, key=_rank):
        if why := _obstacle(pod) or claims.obstacle(pod):
            held_back[why] += 1
        elif gang := _gang_of(pod):
            gangs[gang].append(pod)
        elif _is_unschedulable(pod):
            found.append([pod])
    # Volcano calls a member schedulable if only its fellows lack room.
    stuck = {gang: pods for gang, pods in gangs.items() if any(map(_is_unschedulable, pods))}
    quorums, started = _quorums(api, {source for source, _ in stuck if source}), Counter(map(_gang_of, placed))
    for gang, pods in stuck.items():
        lacking = max(quorums[gang] - started[gang], 1) if gang in quorums else len(pods)
        if lacking > len(pods):
            held_back["waiting for a gang"] += len(pods)
        else:
            found += [pods[:lacking], *([pod] for pod in pods[lacking:])]
    return sorted(found, key=lambda pods: _rank(pods[0])), held_back


def _rank(pod: Pod) -> tuple[int, str]:
    return -pod.spec.get("priority", 0), pod.metadata["creationTimestamp"]


def _is_unschedulable(pod: Pod) -> bool:
    condition = pod.condition("PodScheduled")
    return (condition.get("status"), condition.get("reason")) == ("False", "Unschedulable")


def _obstacle(pod: Pod) -> str:
    if pod.spec.get("schedulingGates"):
        return "held"
    if pod.found.get("status", {}).get("nominatedNodeName"):
        return _PREEMPTS
    request = hived.request_of(pod)
    # OpenPAI orders its queue by priorities that are all far below zero.
    is_openpais = request or "FC_FRAMEWORK_NAME" in pod.metadata.get("labels", {})
    if pod.spec.get("priority", 0) < LOWEST_PRIORITY and not is_openpais:
        return "low priority"
    if request and request.is_pinned:  # No new node joins a pinned cell.
        return _OVER_QUOTA
    if not request and hived.SWITCH in accelerators(pod.spec):
        return _REFUSED
    return _said_in(pod.condition("PodScheduled").get("message", ""))


@lru_cache(maxsize=1024)
def _said_in(message: str) -> str:
    return next((why for why, words in _OBSTACLES.items() if words.search(message)), "")


def _gang_of(pod: Pod) -> Gang | None:
    if request := hived.request_of(pod):
        return ("", request.gang) if request.gang else None
    for source, part, key in _GANG_KEYS:
        if name := pod.metadata.get(part, {}).get(key):
            return source, f"{pod.metadata['namespace']}/{name}"
    return None


def _quorums(api: Api, sources: set[str]) -> dict[Gang, int]:
    return {
        (source, "{namespace}/{name}".format_map(group["metadata"])): group.get("spec", {}).get("minMember", 1)
        for source in sorted(sources)
        for group in api.items_if_shown(f"/apis/{source}/podgroups") or ()
    }
