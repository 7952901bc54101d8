"""What makes HiveD panic as it starts, and the slips that it accepts and then schedules wrongly by."""

from __future__ import annotations

import re
from collections import Counter

from ...module_utils._errors import FleetError
from .hived_model import Cell, CellType, Config


def check(config: Config) -> None:
    for chain in config.chains:
        for kind in chain.levels[:-1]:
            if not kind.child_count:
                raise kind.node.error(f"{kind.name} has no children.", "Remove its physical cell and its quota.")
    pinned: dict[str, Cell] = {}
    nodes: dict[tuple[CellType, str], Cell] = {}
    for cell in config.cells:
        _check_cell(cell)
        if cell.pin and pinned.setdefault(cell.pin, cell) is not cell:
            raise cell.entry.value.error(f"Two cells have the pin {cell.pin}.", "Rename one.")
        if cell.type.is_node and nodes.setdefault((cell.chain, cell.address), cell) is not cell:
            raise cell.entry.value.error(f"{cell.address} is listed twice in {cell.chain.name}.", "Remove one.")
    _check_quotas(config, pinned)


def _check_cell(cell: Cell) -> None:
    kind, spec = cell.type, cell.entry.value
    # Inside a node, HiveD numbers the cells that are left out. Above one, it would invent nodes.
    above_node = kind.node_type and not kind.is_node
    if len(cell.children) != kind.child_count and (cell.children or above_node):
        raise spec.error(
            f"This {kind.name} lists {len(cell.children)} children, but its childCellNumber is {kind.child_count}.",
            "Make them agree.",
        )
    if kind.is_node and not cell.address:
        raise spec.error("A node has no cellAddress.", "Give it the node's name in Kubernetes.")
    if "/" in cell.address:
        raise spec.error(f"The cellAddress {cell.address} has a slash.", "Remove it.")
    if kind.child is None and not re.fullmatch(r"[0-9]{0,9}", cell.address):
        raise spec.error(f"The cellAddress {cell.address} is not a device's index.", "Write a number.")


def _check_quotas(config: Config, pinned: dict[str, Cell]) -> None:
    held: Counter[tuple[CellType, CellType]] = Counter()
    tops = Counter(top.type for top in config.tops)
    for quota in config.quotas:
        if quota.chain not in tops:
            raise quota.entry.value.error(f"No physical cell is a {quota.chain.name}.", "Remove this quota.")
        held[quota.chain, quota.type] += quota.number
    for pin in config.pins:
        if (cell := pinned.pop(pin.id, None)) is None:
            raise pin.entry.value.error(f"No free physical cell has the pin {pin.id!r}.", "Remove or correct it.")
        held[cell.chain, cell.type] += 1
    for chain, available in tops.items():
        for kind in chain.levels:
            if held[chain, kind] > available:
                raise FleetError(
                    f"The virtual clusters hold {held[chain, kind]} {kind.name} of {chain.name}, which has "
                    f"{available} for them. HiveD would not start.",
                    "Lower a cellNumber in that chain.",
                )
            available = (available - held[chain, kind]) * kind.child_count
