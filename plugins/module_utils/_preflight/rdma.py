"""The RDMA ports of a host, from sysfs."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from .._accelerators.pci import attribute, bound_driver


@dataclass(frozen=True)
class Port:
    device: str
    number: str
    # InfiniBand, Ethernet (RoCE) or EFA.
    kind: str
    state: str
    physical_state: str
    gbps: float
    lanes: int
    times_down: int
    symbol_errors: int

    @property
    def label(self) -> str:
        return f"{self.device}/{self.number}"

    @property
    def active(self) -> bool:
        return self.state == "ACTIVE"


def read_ports(root: Path) -> list[Port]:
    """Every port but those of the virtual functions that this host hands out."""
    paths = sorted(root.glob("sys/class/infiniband/*/ports/*"))
    return [_read_port(path) for path in paths if not (path.parents[1] / "device/physfn").exists()]


def _read_port(path: Path) -> Port:
    adapter = path.parents[1]
    rate = re.match(r"([\d.]+) Gb/sec \((\d+)X", attribute(path / "rate"))
    return Port(
        device=adapter.name,
        number=path.name,
        kind="EFA" if bound_driver(adapter / "device") == "efa" else attribute(path / "link_layer"),
        state=attribute(path / "state").rpartition(": ")[2],
        physical_state=attribute(path / "phys_state").rpartition(": ")[2],
        gbps=float(rate[1]) if rate else 0,
        lanes=int(rate[2]) if rate else 0,
        times_down=_counter(path / "counters/link_downed"),
        symbol_errors=_counter(path / "counters/symbol_error"),
    )


def _counter(path: Path) -> int:
    value = attribute(path)
    return int(value) if value.isdigit() else 0
