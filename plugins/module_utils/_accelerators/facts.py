"""Lists a host's accelerators from the PCI bus, with what NVML adds about NVIDIA's."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from typing import Any, Iterable, Mapping

from .._errors import FleetError
from .._nvml import readings, survey
from .._nvml.readings import Driver, Gpu
from .models import KINDS, VENDORS, Model, identify
from .pci import NVIDIA, PciFunction, attribute, read_bus

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    **survey.ARGUMENT_SPEC,
    "pci_ids": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "id": {"type": "str", "required": True},
            "kind": {"type": "str", "default": "other"},
            "model": {"type": "str"},
        },
    },
}
_NO_DRIVER = (readings.LIBRARY_NOT_FOUND, readings.DRIVER_NOT_LOADED, readings.NO_BINDINGS)


def gather(params: Mapping[str, Any], root: Path = Path("/")) -> dict[str, Any]:
    survey.refuse_bad_timeout("timeout", params["timeout"])
    extra = dict(map(_extra_model, params["pci_ids"] or []))
    bus = read_bus(root)
    driver = survey.survey(params["nvml_library"], params["nvml_bindings"], params["timeout"])
    devices = _devices(bus, driver, extra)
    # Having no NVIDIA driver is worth a word only where there is an NVIDIA GPU to drive.
    has_gpu = any(function.is_nvidia_gpu and not function.given_to_guest for function in bus)
    quiet = not has_gpu and driver.failure is not None and driver.failure.code in _NO_DRIVER
    return {
        "devices": devices,
        "counts": dict(Counter(device["kind"] for device in devices)),
        "nvidia_driver": driver.version.value,
        "cuda_version": driver.cuda_version.value,
        "nvml_error": None if quiet else driver.trouble or None,
    }


def _extra_model(entry: Mapping[str, Any]) -> tuple[str, Model]:
    found = re.fullmatch(r"\[?(?:0x)?([0-9a-f]{4}):(?:0x)?([0-9a-f]{4})\]?", entry["id"].strip().lower())
    if not found:
        raise FleetError(f"pci_ids has the id {entry['id']!r}.", "Quote it as `lspci -nn` shows it: '1172:2494'.")
    kind = (entry["kind"] or "other").strip().lower()
    if kind not in KINDS:
        raise FleetError(f"pci_ids has the kind {entry['kind']!r}.", f"Use one of: {', '.join(KINDS)}.")
    return f"{found[1]}:{found[2]}", Model(kind, entry["model"] or None)


def _devices(bus: list[PciFunction], driver: Driver, extra: Mapping[str, Model]) -> list[dict[str, Any]]:
    from_nvml = {gpu.pci_address.value or gpu.label: gpu for gpu in driver.gpus}
    cards: dict[str, dict[str, Any]] = {}
    for function in bus:
        model = None if function.parent else identify(function, extra)
        if model:
            # An FPGA shows a management and a user function in one slot.
            card = function.address.rpartition(".")[0] if model.kind == "fpga" else function.address
            cards.setdefault(card, _describe(function, model, bus, from_nvml.pop(function.address, None)))
    # A sandbox can have GPUs and no PCI bus. A GPU with no address is one of those on the bus already.
    on_bus = any(function.is_nvidia_gpu for function in bus)
    unplaced = [gpu for gpu in from_nvml.values() if not on_bus and not gpu.failure]
    return [*cards.values(), *map(_describe_unplaced, unplaced)]


def _describe(function: PciFunction, model: Model, bus: Iterable[PciFunction], gpu: Gpu | None) -> dict[str, Any]:
    numa_node, vram_bytes = _number(function, "numa_node"), _number(function, "mem_info_vram_total")
    most_functions = _number(function, "sriov_totalvfs")
    virtual = [other.address for other in bus if other.parent == function.address] if most_functions else []
    return {
        "kind": model.kind,
        "vendor": VENDORS.get(function.vendor, function.vendor),
        "model": model.name or attribute(function.path / "product_name") or function.pci_id,
        "pci_address": function.address,
        "pci_id": function.pci_id,
        "driver": function.driver,
        "numa_node": numa_node,
        "memory_mib": vram_bytes >> 20 if vram_bytes else None,
        "sriov": {"total": most_functions, "functions": virtual} if most_functions else None,
        **_from_nvml(gpu),
    }


def _describe_unplaced(gpu: Gpu) -> dict[str, Any]:
    unknown = dict.fromkeys(("model", "pci_address", "pci_id", "numa_node", "memory_mib", "sriov"))
    return {"kind": "gpu", "vendor": VENDORS[NVIDIA], "driver": "nvidia", **unknown, **_from_nvml(gpu)}


def _from_nvml(gpu: Gpu | None) -> dict[str, Any]:
    known = {key: value for key, value in gpu.describe().items() if value is not None} if gpu else {}
    return {"model" if key == "name" else key: value for key, value in known.items()}


def _number(function: PciFunction, name: str) -> int | None:
    """None where sysfs has no value, or -1 for "none"."""
    text = attribute(function.path / name)
    return int(text) if text.isdigit() else None
