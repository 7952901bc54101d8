"""Puts nodes into a chain of HiveD's cells, and gives a virtual cluster their worth of quota."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...module_utils._errors import FleetError
from .._names import ask, check_name
from .._yaml.document import Document
from .._yaml.spelling import like
from .._yaml.tree import ABSENT
from .hived_model import CellType, Config

RACK_REMEDY = "All cells of a type share one childCellNumber. Change whole racks, or keep such nodes in another chain."


@dataclass(frozen=True)
class NewSku:
    """cpu, memory and gpu are those of one leaf cell, and a node has cells_per_node of them."""

    cells_per_node: int
    cpu: int
    memory: str
    gpu: int = 1


def define(document: Document, config: Config, name: str, sku: NewSku) -> None:
    """Add the sku with a node type and a pool type, named as OpenPAI's installer names them."""
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*", name, re.ASCII):
        raise FleetError(f"{name!r} is not a name for a sku.", "Set cell_type to letters, digits and hyphens.")
    if min(sku.cells_per_node, sku.cpu, sku.gpu + 1) < 1 or not re.fullmatch(r"[1-9][0-9]*[KMGT]i", sku.memory):
        raise FleetError("new_sku is not valid.", "Give counts above 0, and memory such as 56334Mi.")
    resources = {"gpu": sku.gpu, "cpu": sku.cpu, "memory": sku.memory}
    node, pool = f"{name}-NODE", f"{name}-NODE-POOL"
    if config.skus.get(name) is not ABSENT or config.types.keys() & {name, node, pool}:
        known = config.skus.get(name)
        same = known.fields and {"gpu": 0, **known.value} == resources
        if not (same and node in config.types and config.types[node].leaves == sku.cells_per_node):
            raise FleetError(f"{name} is already defined otherwise.", "Leave new_sku out, or choose another name.")
        return
    types = {
        node: {"childCellType": name, "childCellNumber": sku.cells_per_node, "isNodeLevel": True},
        pool: {"childCellType": node, "childCellNumber": 1},
    }
    document.add_under(config.physical, config.skus_key, {name: resources})
    document.add_under(config.physical, "cellTypes", types)


def choose_chain(config: Config, cell_type: str | None) -> CellType:
    """A chain answers to its own name, and to that of any type in it. One that has lost its last node still counts."""
    inner = {kind.child for kind in config.types.values()}
    unused = [kind for kind in config.types.values() if kind.node_type and kind not in inner]
    choices = [chain.name for chain in dict.fromkeys(config.chains + unused)]
    name = (cell_type or "").split(".")[0]
    if name in choices:
        return config.types[name]
    for chains in (config.chains, unused):
        fitting = [chain for chain in chains if not name or config.types.get(name) in chain.levels]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            raise ask("Several chains of cells could take the nodes.", "cell_type", (chain.name for chain in fitting))
    cause = f"There is no cell type {name}" if name else "There is no chain of cells"
    raise ask(f"{cause}; new hardware needs new_sku.", "cell_type", choices)


def place(document: Document, config: Config, chain: CellType, nodes: Sequence[str]) -> None:
    _check_nodes(config, chain, nodes)
    model = next((cell.entry.value for cell in reversed(config.cells) if cell.type.is_node), ABSENT)
    cells = [{"cellAddress": like(model.get("cellAddress"), name)} for name in nodes]
    if chain.is_node:
        document.add_under(config.physical, "physicalCells", [{"cellType": chain.name, **cell} for cell in cells])
        return
    parent = next(kind for kind in chain.levels if kind.child is chain.node_type)
    pools = [cell for cell in config.cells if cell.type is parent]
    if len(pools) == 1 and pools[0].chain is chain:
        document.append(pools[0].entry.value.get("cellChildren"), cells)
        cells_after = len(pools[0].children) + len(cells)
    elif not pools and parent is chain:
        document.add_under(config.physical, "physicalCells", [{"cellType": chain.name, "cellChildren": cells}])
        cells_after = len(cells)
    else:
        raise FleetError(f"{chain.name} is made of racks of the type {parent.name}, so one cannot grow.", RACK_REMEDY)
    document.replace(parent.node.get("childCellNumber"), cells_after)


def grant(document: Document, config: Config, chain: CellType, nodes: int, given: str | None) -> None:
    """Quota grows at the level where the virtual cluster already holds it."""
    node_type = chain.node_type or chain
    quotas = [quota for quota in config.quotas if quota.chain is chain]
    if owner := _owner_of_pool(config, chain):
        if given not in (None, owner):
            raise ask(f"{owner} holds the whole of {chain.name}, and so any new node.", "virtual_cluster", [owner])
        return
    holders = list(dict.fromkeys(quota.virtual_cluster for quota in quotas)) or config.virtual_clusters
    if given is None and len(holders) != 1:
        raise ask(f"It is not clear which virtual cluster gains the {chain.name} nodes.", "virtual_cluster", holders)
    name = given or holders[0]
    if own := [quota for quota in quotas if quota.virtual_cluster == name and quota.type in node_type.levels]:
        quota = max(own, key=lambda quota: len(quota.type.levels))
        raised = quota.number + nodes * node_type.leaves // quota.type.leaves
        document.replace(quota.entry.value.get("cellNumber"), raised, revertible=not quota.number)
        return
    path = [kind.name for kind in chain.levels if kind.node_type]
    if any("." in part for part in path):
        raise FleetError(f"HiveD cannot give quota in {chain.name}, as a type's name has a dot.", "Rename that type.")
    cells = [{"cellType": ".".join(path), "cellNumber": nodes}]
    if name in config.virtual_clusters:
        document.add_under(config.root.get("virtualClusters", name), "virtualCells", cells)
    else:
        # It becomes part of a StatefulSet's name.
        check_name(name)
        document.add_under(config.root, "virtualClusters", {name: {"virtualCells": cells}})


def _owner_of_pool(config: Config, chain: CellType) -> str | None:
    """Who holds a cell that is larger than a node. Where a chain can grow, there is only one such cell."""
    large = [kind for kind in chain.levels if kind.node_type and not kind.is_node]
    pinned = {cell.pin for cell in config.cells if cell.chain is chain and cell.type in large}
    owners = [one.virtual_cluster for one in config.quotas if one.chain is chain and one.type in large and one.number]
    return next(iter(owners + [pin.virtual_cluster for pin in config.pins if pin.id in pinned]), None)


def _check_nodes(config: Config, chain: CellType, nodes: Sequence[str]) -> None:
    for name in nodes:
        check_name(name)
        for other in config.nodes.get(name, []):
            if (config.gpus(chain) == 0) == (config.gpus(config.types[other]) == 0):
                raise FleetError(
                    f"{name} is already in {other}, and HiveD would hand out its devices twice.",
                    "Remove it first. A node can be in one chain of GPUs and one of CPUs.",
                )
