"""The PCI functions of a host, from sysfs."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

NVIDIA = "10de"


@dataclass(frozen=True)
class PciFunction:
    path: Path
    vendor: str
    device: str
    # Base class and subclass, such as 0302.
    pci_class: str

    @property
    def address(self) -> str:
        return self.path.name

    @property
    def pci_id(self) -> str:
        return f"{self.vendor}:{self.device}"

    @property
    def driver(self) -> str | None:
        return bound_driver(self.path)

    @property
    def parent(self) -> str | None:
        """The physical function of an SR-IOV virtual function. Inside a guest there is none."""
        link = self.path / "physfn"
        return link.resolve().name if link.exists() else None

    @property
    def given_to_guest(self) -> bool:
        return self.driver == "pci-stub" or "vfio" in (self.driver or "")

    @property
    def is_nvidia_gpu(self) -> bool:
        return self.vendor == NVIDIA and self.pci_class in ("0300", "0302")

    @property
    def is_nvswitch(self) -> bool:
        return self.vendor == NVIDIA and self.pci_class == "0680"


def attribute(path: Path) -> str:
    """A sysfs value, or nothing where the device does not have it."""
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


def bound_driver(device: Path) -> str | None:
    found = re.search(r"^DRIVER=(.+)$", attribute(device / "uevent"), re.MULTILINE)
    return found[1] if found else None


def read_bus(root: Path) -> list[PciFunction]:
    return [
        PciFunction(path, *(attribute(path / name)[2:6] for name in ("vendor", "device", "class")))
        for path in sorted(root.glob("sys/bus/pci/devices/*"))
    ]
