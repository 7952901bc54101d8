"""The devices that pods claim through Dynamic Resource Allocation."""

from __future__ import annotations

from collections import Counter
from typing import Sequence

from .amounts import GPU
from .api import Api
from .devices import DRIVER
from .matching import Object
from .pods import Pod, accelerators


class Claims:
    def __init__(self, api: Api, version: str, pods: Sequence[Pod], most_gpus: int) -> None:
        """A claim that pods share counts for the first of them."""
        claiming = [pod for pod in pods if pod.spec.get("resourceClaims")]
        path = f"/apis/resource.k8s.io/{version}/resourceclaims"
        listed = api.items_if_shown(path) if claiming and version else None
        self._are_shown = listed is not None
        self._by_id = {"{namespace}/{name}".format_map(claim["metadata"]): claim for claim in listed or ()}
        self._payers = {claim: pod.uid for pod in reversed(claiming) for claim in _named_by(pod)}
        self._most_gpus = most_gpus

    def devices(self, pod: Pod) -> Counter[str]:
        """Other classes count only for a pod that waits for nothing else, lest it pass for one that any node suits."""
        if not self._are_shown:
            return +Counter({GPU: len(pod.spec.get("resourceClaims", ()))})
        own = (self._by_id.get(claim, {}) for claim in _named_by(pod) if self._payers[claim] == pod.uid)
        asked: Counter[str] = sum(map(self._by_class, own), Counter())
        if gpus := asked.pop(DRIVER, 0):
            return Counter({GPU: gpus})
        return Counter() if pod.node or accelerators(pod.spec) else asked

    def obstacle(self, pod: Pod) -> str:
        if not (wanted := pod.spec.get("resourceClaims")):
            return ""
        if not self._are_shown:
            return "with a claim that we may not read"
        found = [self._by_id[claim] for claim in _named_by(pod) if claim in self._by_id]
        # One that is allocated ties the pod to the node that has its devices.
        is_tied = any(_allocation(claim).get("nodeSelector") for claim in found)
        return "waiting for a claim" * (is_tied or len(found) < len(wanted))

    def _by_class(self, claim: Object) -> Counter[str]:
        if allocation := _allocation(claim):
            results = allocation.get("devices", {}).get("results", ())
            return Counter(one["driver"] for one in results if not one.get("adminAccess"))
        asked: Counter[str] = Counter()
        for request in claim.get("spec", {}).get("devices", {}).get("requests", ()):
            first = request.get("exactly") or next(iter(request.get("firstAvailable", ())), request)
            wants_all = first.get("allocationMode") == "All"
            asked[first["deviceClassName"]] += max(self._most_gpus, 1) if wants_all else first.get("count", 1)
        return asked


def _allocation(claim: Object) -> Object:
    return dict(claim.get("status", {}).get("allocation", {}))


def _named_by(pod: Pod) -> list[str]:
    """The status names those that were made from templates."""
    entries = (*pod.spec.get("resourceClaims", ()), *pod.found.get("status", {}).get("resourceClaimStatuses", ()))
    return [f"{pod.metadata['namespace']}/{one['resourceClaimName']}" for one in entries if "resourceClaimName" in one]
