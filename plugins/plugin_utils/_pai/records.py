"""OpenPAI's two records of its workers, layout.yaml and the HiveD config, edited together."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .._dev_box import gpu_count
from .._file_edit import TextFile
from .._kubespray import addresses
from .._yaml.document import Document
from . import hived, layout
from .services import Services

_VARIABLES = {
    "machine_type": "fleet_openpai_machine_type",
    "cell_type": "fleet_openpai_cell_type",
    "virtual_cluster": "fleet_openpai_virtual_cluster",
}


@dataclass(frozen=True)
class Records:
    layout: TextFile
    services: TextFile

    @property
    def files(self) -> tuple[TextFile, TextFile]:
        return self.layout, self.services

    def with_layout(self, change: Callable[[str], str]) -> Records:
        return replace(self, layout=replace(self.layout, text=self.layout.apply(change)))

    def with_services(self, change: Callable[[str], str]) -> Records:
        return replace(self, services=replace(self.services, text=self.services.apply(change)))

    def differences(self, other: Records) -> list[str]:
        """The top-level keys with other values. Comments, quoting and line ends make no difference."""
        if all(mine.text == theirs.text for mine, theirs in zip(self.files, other.files, strict=False)):
            return []
        mine, theirs = self._values(), other._values()
        return [str(key) for key in {**mine, **theirs} if mine.get(key) != theirs.get(key)]

    def _values(self) -> dict[str, Any]:
        return {**self.layout.apply(_layout_values), **self.services.apply(_services_values)}


def _layout_values(text: str) -> dict[str, Any]:
    root = Document(text).root
    root.mapping("The layout")
    return dict(root.value or {})


def _services_values(text: str) -> dict[str, Any]:
    config = Document(Services(text).hived).root.value
    root = Document(text).root
    values = dict(root.value or {})
    if config is not None:
        values["hivedscheduler"] = {**values["hivedscheduler"], "config": config}
    # A push adds cluster-type to the cluster's copy alone.
    common = {"cluster-type": "k8s", **(root.get("cluster", "common").value or {})}
    return {**values, "cluster": {**(root.get("cluster").value or {}), "common": common}}


def check_pushable(text: str) -> None:
    root = Document(text).root
    if "hadoop" in root.fields or "rest-server" not in root.fields:
        raise FleetError(
            "A push would take this for an old format, and drop hivedscheduler.",
            "Give it the key rest-server and no key hadoop, and push it.",
        )
    if "cluster-type" not in root.get("cluster", "common").fields:
        raise FleetError("A push would rewrite this.", "Add `cluster-type: k8s` under cluster.common, and push it.")


def add(records: Records, candidates: Mapping[str, Any], names: Sequence[str]) -> Records:
    with _in_our_words():
        skus = _new_skus([candidates[name]["settings"] for name in names])
        uses_hived = records.services.apply(hived.read) is not None
        records = records.with_layout(lambda text: layout.add(text, [], skus, uses_hived))
        before = records.layout.apply(layout.read)
        machines = [_machine(before, name, candidates[name]) for name in names]
        records = records.with_layout(lambda text: layout.add(text, machines, hived=uses_hived))
        return records.with_services(lambda text: _with_cells(text, before, machines, candidates))


def remove(records: Records, virtual_clusters: Mapping[str, str | None]) -> Records:
    """By node, the virtual cluster that loses its quota."""
    before = records.layout.apply(layout.read)
    batches: dict[str | None, list[str]] = {}
    for name, cluster in virtual_clusters.items():
        batches.setdefault(cluster, []).append(machine.node_name if (machine := before.find(name)) else name)

    def without_cells(text: str) -> str:
        for cluster, names in batches.items():
            text = hived.remove(text, names, cluster)
        return text

    with _in_our_words():
        return records.with_layout(lambda text: layout.remove(text, virtual_clusters)).with_services(without_cells)


def _new_skus(settings: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    skus: dict[str, Any] = {}
    for own in settings:
        name, sku = own["openpai_machine_type"], own["openpai_sku"]
        if (sku or own["openpai_hived_sku"]) and not name:
            raise FleetError("Its new sku has no name.", "Set fleet_openpai_machine_type.")
        if sku and skus.setdefault(name, sku) != sku:
            raise FleetError(f"Another node defines the sku {name} otherwise.", "Give each kind its own name.")
    return skus


def _machine(listed: layout.Layout, name: str, candidate: Mapping[str, Any]) -> layout.NewMachine:
    known, gpus = listed.find(name), gpu_count(candidate)
    given = candidate["settings"]["openpai_machine_type"] or (known.machine_type if known else None)
    model = candidate["gpus"][0].get("name") if candidate["gpus"] else None
    machine_type = listed.machine_type(given, gpus, model)
    expected = listed.skus[machine_type].gpus
    if listed.generation == "C" and None not in (gpus, expected) and gpus != expected:
        raise FleetError(
            f"It has {gpus} GPUs, and the sku {machine_type} has {expected}.",
            "Check fleet_openpai_machine_type. New hardware needs fleet_openpai_sku.",
        )
    return layout.NewMachine(name, candidate["facts"]["ip"], machine_type, _access_ip(listed, candidate))


def _access_ip(listed: layout.Layout, candidate: Mapping[str, Any]) -> str | None:
    """It is the address that SSH uses, as kubespray's ansible_host is."""
    given = dict(addresses.pairs(candidate["settings"]["kubespray_addresses"])).get("ansible_host")
    last = [(worker.hostip, worker.entry.get("accessip").string) for worker in listed.workers[-1:]]
    return addresses.second_address(given or candidate["facts"]["login"], last) or None


def _with_cells(
    text: str, before: layout.Layout, machines: Sequence[layout.NewMachine], candidates: Mapping[str, Any]
) -> str:
    config = hived.read(text)
    if config is None:
        return text
    batches: dict[tuple[str | None, str, hived.NewSku | None], list[str]] = {}

    @cache
    def usual_cell_types(machine_type: str | None, gpus: int | None) -> list[str]:
        peers = [peer.node_name for peer in before.workers if peer.machine_type == machine_type]
        return hived.cell_types_for(config, peers, machine_type, gpus)

    for machine in (machine for machine in machines if machine.hostname not in config.nodes):
        own, gpus = candidates[machine.hostname]["settings"], gpu_count(candidates[machine.hostname])
        new_sku = _hived_sku(own["openpai_hived_sku"], gpus)
        if own["openpai_cell_type"] or new_sku:
            cell_types = [str(own["openpai_cell_type"] or machine.machine_type)]
        else:
            cell_types = usual_cell_types(machine.machine_type, gpus)
        for cell_type in cell_types:
            batches.setdefault((own["openpai_virtual_cluster"], cell_type, new_sku), []).append(machine.hostname)
    for (cluster, cell_type, new_sku), names in batches.items():
        text = hived.add(text, names, cluster, cell_type, new_sku)
    return text


def _hived_sku(given: Mapping[str, Any] | None, gpus: int | None) -> hived.NewSku | None:
    if not given:
        return None
    if not (cells := given.get("cells_per_node") or gpus):
        raise FleetError("It has no GPU to count its cells by.", "Give cells_per_node in fleet_openpai_hived_sku.")
    return hived.NewSku(cells, given["cpu"], given["memory"], gpu=0 if gpus == 0 else 1)


@contextmanager
def _in_our_words() -> Iterator[None]:
    """Where an editor asks for one of its options, ask for the variable."""
    try:
        yield
    except FleetError as error:
        if not (option := error.result.get("ask")):
            raise
        new = {"machine_type": "fleet_openpai_sku", "cell_type": "fleet_openpai_hived_sku"}.get(option)
        remedy = f"Set {_VARIABLES[option]} to one of: {some(error.result['choices'], 20)}."
        cause = error.cause.replace("; new hardware needs new_sku", "")
        raise FleetError(cause, f"{remedy} New hardware needs {new}." if new else remedy) from None
