"""Which PCI functions are accelerators, and what they are called. Ids are vendor:device, as in pci.ids."""

from __future__ import annotations

from typing import Mapping, NamedTuple

from .pci import NVIDIA, PciFunction

KINDS = ("gpu", "npu", "fpga", "other")


class Model(NamedTuple):
    kind: str
    name: str | None = None


VENDORS = {
    NVIDIA: "nvidia",
    "1002": "amd",
    "1da3": "habana",
    "1d0f": "aws",
    "10ee": "xilinx",
    "8086": "intel",
    "1172": "altera",
}

_NAMES = {
    (NVIDIA, "gpu"): {
        "V100 SXM2": "1db1 1db5",
        "V100 PCIe": "1db4 1db6",
        "T4": "1eb8",
        "A10": "2236",
        "A10G": "2237",
        "A100 SXM4": "20b0 20b2",
        "A100 PCIe": "20b1 20b5 20f1",
        "L4": "27b8",
        "L40": "26b5",
        "L40S": "26b9",
        "H100 SXM5": "2330",
        "H100 PCIe": "2331",
        "H100 NVL": "2321",
        "H200 SXM": "2335",
        "H200 NVL": "233b",
        "GH200": "2342 2348",
        "B200": "2901",
        "GB200": "2941",
        "GB10": "2e12",
    },
    ("1002", "gpu"): {
        "Instinct MI100": "738c",
        "Instinct MI210": "740f",
        "Instinct MI250": "7408 740c",
        "Instinct MI300X": "74a1 74b5",
        "Instinct MI325X": "74a5 74b9",
    },
    ("1da3", "npu"): {"Gaudi": "1000 1010", "Gaudi 2": "1020", "Gaudi 3": "1060 1063"},
    ("1d0f", "npu"): {
        "Inferentia": "7064",
        "Inferentia2": "7264",
        "Trainium": "7164",
        "Trainium2": "7364",
        "Trainium3": "7564 7565",
    },
    ("10ee", "fpga"): {
        "Alveo U200": "5000 d000",
        "Alveo U250": "5004 5005 d004",
        "Alveo U280": "500c d00c",
        "Alveo U50": "5020 d020",
        "Alveo U55C": "505c",
    },
    ("8086", "fpga"): {"PAC Arria 10": "09c4 09c5", "PAC D5005": "0b2b", "PAC N3000": "0b30 0b31", "DFL card": "bcce"},
}
KNOWN = {
    f"{vendor}:{device}": Model(kind, name)
    for (vendor, kind), names in _NAMES.items()
    for name, devices in names.items()
    for device in devices.split()
}

_PROCESSING_ACCELERATOR = "1200"
# The class alone would take in a BMC's display adapter, so it counts only together with a vendor.
_KIND_BY_CLASS = {
    ("1002", "0380"): "gpu",
    ("1002", _PROCESSING_ACCELERATOR): "gpu",
    ("1da3", _PROCESSING_ACCELERATOR): "npu",
    ("10ee", _PROCESSING_ACCELERATOR): "fpga",
    ("1172", _PROCESSING_ACCELERATOR): "fpga",
}


def identify(function: PciFunction, extra: Mapping[str, Model]) -> Model | None:
    model = extra.get(function.pci_id) or KNOWN.get(function.pci_id)
    if model:
        return model
    if function.is_nvidia_gpu or function.driver == "amdgpu":
        return Model("gpu")
    kind = _KIND_BY_CLASS.get((function.vendor, function.pci_class))
    if kind or function.pci_class == _PROCESSING_ACCELERATOR:
        return Model(kind or "other")
    return None
