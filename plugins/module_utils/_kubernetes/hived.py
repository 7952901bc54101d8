"""What a pod asks of HiveD, OpenPAI's scheduler, which hands out cells of a virtual cluster instead of GPUs."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Iterator, Sequence

from .api import Api
from .matching import Object
from .pods import Pod

_GROUP = "hivedscheduler.microsoft.com"
# A pod's limit of this hands it to HiveD. No node has any.
SWITCH = f"{_GROUP}/pod-scheduling-enable"
# Labels of shapes, which no Node has: the type of its cells, and whose quota it would add to.
CELL_TYPE, VIRTUAL_CLUSTER = f"{_GROUP}/leaf-cell-type", f"{_GROUP}/virtual-cluster"
_SPEC = f"{_GROUP}/pod-scheduling-spec"
_CONFIG = "/api/v1/namespaces/default/configmaps/hivedscheduler-config"


@dataclass(frozen=True)
class Request:
    cells: int
    cell_type: str
    # Empty for an opportunistic pod, which takes any free cell.
    virtual_cluster: str
    is_pinned: bool
    gang: str

    @property
    def labels(self) -> dict[str, str]:
        both = {CELL_TYPE: self.cell_type, VIRTUAL_CLUSTER: self.virtual_cluster}
        return {key: value for key, value in both.items() if value}


@dataclass
class Cells:
    # By leaf type. A CPU worker's cell is a core.
    gpus: dict[str, int] = field(default_factory=dict)
    # By node.
    types: dict[str, str] = field(default_factory=dict)

    def gpus_for(self, request: Request, node: str) -> int:
        of_any_type = max(self.gpus.values(), default=1)
        return request.cells * self.gpus.get(request.cell_type or self.types.get(node, ""), of_any_type)


def request_of(pod: Pod) -> Request | None:
    text = pod.metadata.get("annotations", {}).get(_SPEC)
    return _parse(text) if text else None


@lru_cache(maxsize=None)
def _parse(text: str) -> Request | None:
    try:
        spec = _load(text.replace("gpuType", "leafCellType").replace("gpuNumber", "leafCellNumber"))
        return Request(
            cells=int(spec["leafCellNumber"]),
            cell_type=str(spec.get("leafCellType") or ""),
            virtual_cluster=str(spec["virtualCluster"]) * (int(spec.get("priority") or 0) >= 0),
            is_pinned=bool(spec.get("pinnedCellId") or spec.get("reservationId")),
            gang=str((spec.get("affinityGroup") or {}).get("name") or ""),
        )
    except (LookupError, TypeError, ValueError, AttributeError):
        return None


def read_cells(api: Api, pods: Sequence[Pod]) -> Cells:
    """Without HiveD's config, a cell is one GPU and any node has the right type."""
    if not any(map(request_of, pods)):
        return Cells()
    found = api.call("GET", _CONFIG, also=[403, 404]).body
    try:
        physical = _load(found["data"]["hivedscheduler.yaml"])["physicalCluster"]
        skus = physical.get("skuTypes") or physical.get("gpuTypes") or {}
        nodes = (_nodes(cell, cell["cellType"], physical["cellTypes"]) for cell in physical["physicalCells"])
        types = dict(pair for pairs in nodes for pair in pairs)
        return Cells({str(name): int(sku.get("gpu", 0)) for name, sku in skus.items()}, types)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return Cells()


def _nodes(cell: Object, kind: str, kinds: Object) -> Iterator[tuple[str, str]]:
    if kinds[kind].get("isNodeLevel"):
        yield str(cell["cellAddress"]), _leaf(kind, kinds)
        return
    for child in cell.get("cellChildren") or ():
        yield from _nodes(child, kinds[kind]["childCellType"], kinds)


def _leaf(kind: str, kinds: Object) -> str:
    return _leaf(kinds[kind]["childCellType"], kinds) if kind in kinds else str(kind)


def _load(text: str) -> Any:
    import yaml  # The kubernetes library needs it too.

    try:
        return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError:
        return None
