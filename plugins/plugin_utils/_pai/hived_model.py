"""HiveD's configuration as it reads it: cell types, physical cells, and what each virtual cluster holds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...module_utils._options import DEEPEST
from .._yaml.tree import ABSENT, Entry, Node

# Before v0.3.3, HiveD called a pin a reservation.
_PIN_IDS = ("pinnedCellId", "reservationId")
_PIN_LISTS = ("pinnedCells", "reservedCells")


@dataclass(eq=False)
class CellType:
    name: str
    # None for a leaf, such as one GPU.
    child: CellType | None = None
    child_count: int = 0
    marked_node: bool = False
    node: Node = field(default_factory=lambda: ABSENT)

    def __post_init__(self) -> None:
        # This type and those inside it, down to the leaf.
        self.levels: list[CellType] = [self, *(self.child.levels if self.child else [])]
        self.leaves: int = self.child.leaves * self.child_count if self.child else 1
        self.node_type: CellType | None = (self.child and self.child.node_type) or (self if self.marked_node else None)

    @property
    def is_node(self) -> bool:
        return self.node_type is self


@dataclass(eq=False)
class Cell:
    type: CellType
    chain: CellType
    address: str
    pin: str
    children: list[Cell]
    # Its item, and the list that holds that.
    entry: Entry
    siblings: Node

    def walk(self) -> Iterator[Cell]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(eq=False)
class Quota:
    virtual_cluster: str
    chain: CellType
    type: CellType
    number: int
    entry: Entry
    siblings: Node


@dataclass(eq=False)
class Pin:
    virtual_cluster: str
    id: str
    entry: Entry
    siblings: Node


class Config:
    def __init__(self, root: Node) -> None:
        root.mapping("HiveD's config")
        self.root = root
        self.physical = root.get("physicalCluster")
        if self.physical.kind != "mapping":
            raise root.error("HiveD's config has no physicalCluster.", "Add it, or empty the config.")
        self.skus_key = "gpuTypes" if "gpuTypes" in self.physical.fields else "skuTypes"
        self.skus = self.physical.get(self.skus_key)
        self._specs = self.physical.get("cellTypes").mapping("cellTypes")
        self.types: dict[str, CellType] = {}
        for name in self._specs:
            self._type(name, [])
        listed = self.physical.get("physicalCells")
        listed.sequence("physicalCells")
        self.tops = [self._top(entry, listed) for entry in listed.entries]
        self.cells = [cell for top in self.tops for cell in top.walk()]
        self.chains = list(dict.fromkeys(top.type for top in self.tops))
        self.nodes: dict[str, list[str]] = {}
        for cell in self.cells:
            if cell.type.is_node:
                self.nodes.setdefault(cell.address, []).append(cell.chain.name)
        clusters = root.get("virtualClusters").mapping("virtualClusters")
        self.virtual_clusters = list(clusters)
        self.quotas: list[Quota] = []
        self.pins: list[Pin] = []
        for name, cluster in clusters.items():
            self._read_cluster(name, cluster)

    def gpus(self, chain: CellType) -> int | None:
        """In each node of the chain, if skuTypes says."""
        sku = self.skus.get(chain.levels[-1].name)
        each = sku.get("gpu").value or 0
        return each * chain.node_type.leaves if sku.fields and chain.node_type and isinstance(each, int) else None

    def _type(self, name: str, above: list[str]) -> CellType:
        if name not in self.types and name not in self._specs:
            self.types[name] = CellType(name)
        elif name not in self.types:
            spec = _known(self._specs[name], f"The cell type {name}", "childCellType", "childCellNumber", "isNodeLevel")
            if name in above:
                raise spec.error(f"The cell type {name} contains itself.", "Correct its childCellType.")
            if not spec.get("childCellType").string:
                raise spec.error(f"The cell type {name} has no childCellType.", "Add it.")
            marked = spec.get("isNodeLevel")
            if not (marked.is_null or isinstance(marked.value, bool)):
                raise marked.error("HiveD cannot read this isNodeLevel.", "Write true or false, without quotes.")
            child = self._type(spec.get("childCellType").string, [*above, name]) if len(above) < DEEPEST else None
            if child is None or len(child.levels) > DEEPEST:
                raise spec.error(f"Cell types are nested more than {DEEPEST} deep.", "Use fewer levels.")
            self.types[name] = CellType(name, child, _number(spec, "childCellNumber"), bool(marked.value), spec)
        return self.types[name]

    def _top(self, entry: Entry, siblings: Node) -> Cell:
        name = entry.value.get("cellType").string
        if name not in self._specs:
            raise entry.value.error(f"cellTypes does not define this cell's type {name!r}.", "Correct its cellType.")
        if self.types[name].node_type is None:
            raise entry.value.error(f"{name} is smaller than a node.", "Mark the node's type with isNodeLevel: true.")
        return self._cell(entry, siblings, self.types[name], self.types[name])

    def _cell(self, entry: Entry, siblings: Node, kind: CellType, chain: CellType) -> Cell:
        spec = _known(entry.value, "A physical cell", "cellType", "cellAddress", "cellChildren", *_PIN_IDS)
        listed = spec.get("cellChildren")
        listed.sequence("cellChildren")
        children = [self._cell(child, listed, kind.child, chain) for child in listed.entries] if kind.child else []
        return Cell(kind, chain, spec.get("cellAddress").string, _pin_id(spec), children, entry, siblings)

    def _read_cluster(self, name: str, cluster: Node) -> None:
        _known(cluster, f"The virtual cluster {name}", "virtualCells", *_PIN_LISTS)
        listed = cluster.get("virtualCells")
        for entry, spec in zip(listed.entries, listed.sequence("virtualCells"), strict=False):
            path = _known(spec, "A virtual cell", "cellType", "cellNumber").get("cellType").string
            chain, kind = (self.types.get(path.split(".")[end]) for end in (0, -1))
            if chain is None or kind is None or kind not in chain.levels:
                raise spec.error(f"{path!r} is not a path through cellTypes.", "Correct this cellType.")
            self.quotas.append(Quota(name, chain, kind, _number(spec, "cellNumber"), entry, listed))
        for key in _PIN_LISTS:
            listed = cluster.get(key)
            for entry, spec in zip(listed.entries, listed.sequence(key), strict=False):
                self.pins.append(Pin(name, _pin_id(_known(spec, "A pinned cell", *_PIN_IDS)), entry, listed))


def _known(spec: Node, what: str, *keys: str) -> Node:
    for key, value in spec.mapping(what).items():
        if key not in keys:
            raise (value.key or value).error(
                f"{what} has the key {key}, which HiveD would silently ignore.", "Check its spelling and indentation."
            )
    return spec


def _number(spec: Node, key: str) -> int:
    value = spec.get(key).value
    if not isinstance(value, int) or isinstance(value, bool) or not 0 <= value < 1 << 31:
        raise spec.error(f"HiveD needs a whole number for {key}.", "Write one, without quotes.")
    return value


def _pin_id(spec: Node) -> str:
    return "".join(spec.get(key).string for key in _PIN_IDS)
