"""What NVML said about a node. Each answer is a value, "not supported" or an error."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")

# NVML's return codes.
SUCCESS = 0
INVALID_ARGUMENT = 2
NOT_SUPPORTED = 3
NO_PERMISSION = 4
NOT_FOUND = 6
DRIVER_NOT_LOADED = 9
LIBRARY_NOT_FOUND = 12
FUNCTION_NOT_FOUND = 13
GPU_IS_LOST = 15
VERSION_MISMATCH = 18
STRUCT_VERSION_MISMATCH = 25
DEPRECATED = 26
UNKNOWN = 999
UNSUPPORTED = frozenset({NOT_SUPPORTED, FUNCTION_NOT_FOUND, STRUCT_VERSION_MISMATCH, DEPRECATED})

# Ours, for calls that returned no code.
NOT_ASKED = -1
INTERRUPTED = -2
NO_BINDINGS = -3

# Reasons for lowered clocks that mean trouble. Idling, application clocks and the power cap are normal.
HARDWARE_SLOWDOWNS = {0x8: "hardware slowdown", 0x40: "hardware thermal slowdown", 0x80: "power brake"}
SOFTWARE_THERMAL_SLOWDOWN = 0x20

FABRIC_COMPLETED = 3

# What NVML counts for each NVLink.
RECOVERIES, FAILED_RECOVERIES = "recoveries", "failed recoveries"
REPLAYS, CRC_ERRORS, SYMBOL_ERRORS = "replays", "CRC errors", "symbol errors"


@dataclass(frozen=True)
class Reading(Generic[T]):
    value: T | None = None
    code: int = NOT_ASKED
    reason: str = "not asked"

    def require(self) -> T:
        if self.value is None:
            raise NoAnswerError(self)
        return self.value

    def if_supported(self) -> T | None:
        """None where the GPU or driver lacks the feature. An error still raises."""
        return None if self.code in UNSUPPORTED else self.require()


class NoAnswerError(Exception):
    def __init__(self, reading: Reading[Any]) -> None:
        super().__init__(reading.reason)
        self.code = reading.code


class Memory(NamedTuple):
    total_mib: int
    used_mib: int


class Mode(NamedTuple):
    current: bool
    pending: bool


class RemappedRows(NamedTuple):
    corrected: int
    uncorrected: int
    pending: bool
    failed: bool


class RetiredPages(NamedTuple):
    total: int
    pending: bool


class Fabric(NamedTuple):
    state: int
    status: int
    health_mask: int
    health_summary: int
    # The cluster's UUID and the clique, where NVLink reaches other nodes.
    domain: str | None

    @property
    def registered(self) -> bool:
        return self.state == FABRIC_COMPLETED and self.status == SUCCESS


_UNREAD: Reading[Any] = Reading()


@dataclass
class Gpu:
    index: int
    # Why the GPU as a whole does not answer.
    failure: Reading[Any] | None = None

    pci_address: Reading[str] = _UNREAD
    name: Reading[str] = _UNREAD
    uuid: Reading[str] = _UNREAD
    minor: Reading[int] = _UNREAD
    memory: Reading[Memory] = _UNREAD
    compute_capability: Reading[str] = _UNREAD
    vbios: Reading[str] = _UNREAD
    in_guest: Reading[bool] = _UNREAD
    mig_mode: Reading[Mode] = _UNREAD
    mig_devices: Reading[list[str]] = _UNREAD
    pcie_width: Reading[int] = _UNREAD
    nvlinks: Reading[list[bool]] = _UNREAD

    serial: Reading[str] = _UNREAD
    ecc_mode: Reading[Mode] = _UNREAD
    ecc_uncorrected: Reading[int] = _UNREAD
    ecc_corrected: Reading[int] = _UNREAD
    sram_worn_out: Reading[bool] = _UNREAD
    remapped_rows: Reading[RemappedRows] = _UNREAD
    retired_pages: Reading[RetiredPages] = _UNREAD
    repair_pending: Reading[bool] = _UNREAD
    unrepairable: Reading[bool] = _UNREAD
    recovery_action: Reading[int] = _UNREAD
    pcie_max_width: Reading[int] = _UNREAD
    pcie_generation: Reading[int] = _UNREAD
    pcie_replays: Reading[int] = _UNREAD
    nvlink_peers: Reading[int] = _UNREAD
    nvlinks_lead_to_gpus: Reading[bool] = _UNREAD
    # By what is counted, then by link.
    nvlink_errors: Reading[dict[str, dict[int, int]]] = _UNREAD
    fabric: Reading[Fabric] = _UNREAD
    slowdowns: Reading[int] = _UNREAD
    temperature: Reading[int] = _UNREAD
    temperature_limit: Reading[int] = _UNREAD
    temperature_margin: Reading[int] = _UNREAD
    memory_temperature: Reading[int] = _UNREAD
    memory_temperature_limit: Reading[int] = _UNREAD
    power_limit_w: Reading[int] = _UNREAD
    default_power_limit_w: Reading[int] = _UNREAD
    persistence: Reading[bool] = _UNREAD
    compute_prohibited: Reading[bool] = _UNREAD
    inforom_valid: Reading[bool] = _UNREAD
    compute_pids: Reading[list[int]] = _UNREAD
    graphics_pids: Reading[list[int]] = _UNREAD

    @property
    def label(self) -> str:
        return f"GPU {self.index}" + (f" ({self.pci_address.value})" if self.pci_address.value else "")

    @property
    def mig_enabled(self) -> bool:
        return bool(self.mig_mode.value and self.mig_mode.value.current)

    @property
    def active_nvlinks(self) -> int | None:
        if self.mig_enabled and not any(self.nvlinks.value or []):
            return None
        # A module whose links are disabled says "not supported".
        if self.nvlinks.code == NOT_SUPPORTED:
            return 0
        return None if self.nvlinks.value is None else sum(self.nvlinks.value)

    @property
    def nvlink_domain(self) -> str | None:
        return self.fabric.value.domain if self.fabric.value and self.fabric.value.registered else None

    @property
    def on_baseboard(self) -> bool:
        """An SXM module, whose links are wired at the factory, as opposed to a card in a slot."""
        name = self.name.value or ""
        module = re.search(r"SXM|\b(H20|H[128]00|G?B[123]00)\b", name)
        # The cards of those models say so in their names, and a vGPU ends in its size and type.
        return bool(module) and not re.search(r"PCIe|NVL\b|-\d+[CQ]$", name, re.IGNORECASE)

    @property
    def on_blackwell_baseboard(self) -> bool:
        """Its NVSwitches do not show on the PCI bus, and are managed through InfiniBand ports."""
        return self.on_baseboard and bool(re.search(r"\bB\d00\b", self.name.value or ""))

    @property
    def beside_grace(self) -> bool:
        """Joined to its CPU by NVLink-C2C: the PCIe link is a formality, and the kernel may use GPU memory."""
        return bool(re.search(r"\bG[HB]\d", self.name.value or ""))

    def describe(self) -> dict[str, Any]:
        return {
            "index": self.index,
            "name": self.name.value,
            "uuid": self.uuid.value,
            "serial": self.serial.value,
            "minor": self.minor.value,
            "pci_address": self.pci_address.value,
            "memory_mib": self.memory.value.total_mib if self.memory.value else None,
            "compute_capability": self.compute_capability.value,
            "vbios": self.vbios.value,
            "pcie_width": self.pcie_width.value,
            "nvlinks": self.active_nvlinks,
            "mig_enabled": self.mig_enabled,
            "mig_devices": self.mig_devices.value or [],
            "counters": self._counters(),
        }

    def _counters(self) -> dict[str, int]:
        found = {name: getattr(self, name).value for name in ("ecc_uncorrected", "ecc_corrected", "pcie_replays")}
        for name in ("remapped_rows", "retired_pages"):
            if counts := getattr(self, name).value:
                found.update({f"{name}_{kind}": count for kind, count in counts._asdict().items()})
        return {name: int(count) for name, count in found.items() if count is not None}


@dataclass
class Driver:
    # Why NVML as a whole does not answer.
    failure: Reading[Any] | None = None
    version: Reading[str] = _UNREAD
    cuda_version: Reading[str] = _UNREAD
    gpus: list[Gpu] = field(default_factory=list)

    @property
    def answering(self) -> list[Gpu]:
        return [gpu for gpu in self.gpus if gpu.failure is None]

    @property
    def trouble(self) -> str:
        """What kept NVML from describing every GPU, or nothing."""
        causes = [f"{gpu.label}: {gpu.failure.reason}" for gpu in self.gpus if gpu.failure and gpu.failure != _UNREAD]
        return "; ".join([self.failure.reason, *causes] if self.failure else causes)
