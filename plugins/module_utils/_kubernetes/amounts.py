"""Kubernetes' quantities as whole numbers, and what its scheduler reckons that a pod needs."""

from __future__ import annotations

import math
from collections import Counter
from functools import lru_cache
from typing import Callable, Mapping

from .matching import Object

GPU = "gpu"
WHOLE_GPU = "nvidia.com/gpu"
_MIB = 2**20


def requested(spec: Object) -> Counter[str]:
    """A sidecar runs beside all that starts after it. Any other init container runs before the rest."""
    running: Counter[str] = Counter()
    starting: Counter[str] = Counter()
    for container in spec.get("initContainers", ()):
        if container.get("restartPolicy") == "Always":
            running += _requests(container)
        else:
            starting |= running + _requests(container)
    for container in spec["containers"]:
        running += _requests(container)
    total = Counter({**(running | starting), **_exact(spec.get("resources", {}).get("requests", {}))})
    return +_whole(total + _exact(spec.get("overhead", {})) + Counter(pods=1000), math.ceil)


def offered(allocatable: Object) -> Counter[str]:
    return +_whole(_exact(allocatable), math.floor)


def from_counts(counts: Mapping[str, int]) -> Counter[str]:
    """For the control node, which may lack the kubernetes library."""
    return _whole(Counter({name: count * 1000 for name, count in counts.items()}), math.floor)


def _requests(container: Object) -> Counter[str]:
    resources = container.get("resources", {})
    return _exact({**resources.get("limits", {}), **resources.get("requests", {})})


def _exact(quantities: Object) -> Counter[str]:
    return Counter({name: _thousandths(quantity) for name, quantity in quantities.items()})


@lru_cache(maxsize=None)
def _thousandths(quantity: str) -> int:
    from kubernetes.utils import parse_quantity

    thousandths: int = math.ceil(parse_quantity(quantity) * 1000)
    return thousandths


def _whole(thousandths: Counter[str], rounded: Callable[[float], int]) -> Counter[str]:
    whole = {name: rounded(amount / _unit(name)) for name, amount in thousandths.items()}
    return Counter({GPU if name == WHOLE_GPU else name: amount for name, amount in whole.items()})


def _unit(name: str) -> int:
    is_in_bytes = name in ("memory", "ephemeral-storage") or name.startswith("hugepages-")
    return 1 if name == "cpu" else 1000 * _MIB if is_in_bytes else 1000
