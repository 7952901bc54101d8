"""The NVML calls behind each field of a Gpu. None of them changes a setting."""

from __future__ import annotations

import time
from ctypes import Structure, byref, c_uint, c_uint8
from functools import partial
from typing import Any, Callable, TypeVar
from uuid import UUID

from . import readings
from .readings import Fabric, Memory, Mode, RemappedRows, RetiredPages

T = TypeVar("T")

# Numbers from nvml.h, since older bindings lack some of the names.
_FABRIC_V2 = 0x02000024
_FABRIC_V3 = 0x03000028
_FIELD_MEMORY_TEMPERATURE = 82
_FIELD_RECOVERY_ACTION = 230
_LIMIT_MEMORY_MAX = 2
_LIMIT_GPU_MAX = 3
_LINK_TO_GPU = 0
_MAX_NVLINKS = 36
# A GPU answers either the first three, up to NVLink 4, or the rest.
_NVLINK_COUNTERS = {
    161: readings.REPLAYS,
    162: readings.RECOVERIES,
    163: readings.CRC_ERRORS,
    214: readings.FAILED_RECOVERIES,
    215: readings.RECOVERIES,
    221: readings.SYMBOL_ERRORS,
}
# A driver that predates a field calls its number invalid.
_NO_SUCH_FIELD = {*readings.UNSUPPORTED, readings.INVALID_ARGUMENT}
_P2P_OVER_NVLINK = 2
_VALUE_MEMBERS = ("dVal", "uiVal", "ulVal", "ullVal", "sllVal", "siVal", "usVal")

# What a node is. These come first, so that a GPU that hangs later can be named.
INVENTORY = (
    "pci_address",
    "name",
    "uuid",
    "minor",
    "memory",
    "compute_capability",
    "vbios",
    "in_guest",
    "mig_mode",
    "mig_devices",
    "pcie_width",
    "nvlinks",
)


class _FabricInfo(Structure):
    """nvmlGpuFabricInfo_t. The bindings up to 12.560 make the UUID too long, and then read every state as 0."""

    _fields_ = (("cluster", c_uint8 * 16), ("status", c_uint), ("clique", c_uint), ("state", c_uint8))


class _FabricInfoV(Structure):
    """Version 3. Version 2 ends before the summary."""

    _fields_ = (("version", c_uint), ("info", _FabricInfo), ("health_mask", c_uint), ("health_summary", c_uint8))


class Queries:
    """One method for each reading of a Gpu, under the same name."""

    def __init__(self, nvml: Any, handle: Any) -> None:
        self._nvml = nvml
        self._handle = handle

    def pci_address(self) -> str:
        pci = self._get("PciInfo")
        return f"{pci.domain:04x}:{pci.bus:02x}:{pci.device:02x}.0"

    def name(self) -> str:
        return str(self._get("Name"))

    def serial(self) -> str:
        return str(self._get("Serial"))

    def uuid(self) -> str:
        return str(self._get("UUID"))

    def minor(self) -> int:
        return int(self._get("MinorNumber"))

    def memory(self) -> Memory:
        # Only the second version leaves the driver's own reserve out of "used".
        info = self._first(lambda: self._get("MemoryInfo", self._nvml.nvmlMemory_v2), lambda: self._get("MemoryInfo"))
        return Memory(info.total >> 20, info.used >> 20)

    def compute_capability(self) -> str:
        return "{}.{}".format(*self._get("CudaComputeCapability"))

    def vbios(self) -> str:
        return str(self._get("VbiosVersion"))

    def in_guest(self) -> bool:
        return self._get("VirtualizationMode") in (1, 2)

    def mig_mode(self) -> Mode:
        return Mode(*map(bool, self._get("MigMode")))

    def mig_devices(self) -> list[str]:
        if not self.mig_mode().current:
            return []
        slots = range(self._get("MaxMigDeviceCount"))
        found = [self._unless({readings.NOT_FOUND}, "MigDeviceHandleByIndex", slot) for slot in slots]
        return sorted(self._nvml.nvmlDeviceGetName(mig).rpartition("MIG ")[2] for mig in found if mig is not None)

    def pcie_width(self) -> int:
        return int(self._get("CurrPcieLinkWidth"))

    def nvlinks(self) -> list[bool]:
        links = list(self._link_states().values())
        if not links:
            raise self._nvml.NVMLError(readings.NOT_SUPPORTED)
        return links

    def ecc_mode(self) -> Mode:
        return Mode(*map(bool, self._get("EccMode")))

    def ecc_uncorrected(self) -> int:
        return self._ecc_since_reset(self._nvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED)

    def ecc_corrected(self) -> int:
        return self._ecc_since_reset(self._nvml.NVML_MEMORY_ERROR_TYPE_CORRECTED)

    def sram_worn_out(self) -> bool:
        status = self._nvml.c_nvmlEccSramErrorStatus_v1_t()
        self._get("SramEccErrorStatus", byref(status))
        return bool(status.bThresholdExceeded)

    def remapped_rows(self) -> RemappedRows:
        corrected, uncorrected, pending, failed = self._get("RemappedRows")
        return RemappedRows(corrected, uncorrected, bool(pending), bool(failed))

    def retired_pages(self) -> RetiredPages:
        total = sum(len(self._get("RetiredPages", cause)) for cause in (0, 1))
        return RetiredPages(total, bool(self._get("RetiredPagesPendingStatus")))

    def repair_pending(self) -> bool:
        return any(self._get("RepairStatus"))

    def unrepairable(self) -> bool:
        return bool(self._get("UnrepairableMemoryFlag_v1"))

    def recovery_action(self) -> int:
        return self._field(_FIELD_RECOVERY_ACTION)

    def pcie_max_width(self) -> int:
        return int(self._get("MaxPcieLinkWidth"))

    def pcie_generation(self) -> int:
        # The most that GPU and slot share. The current generation drops whenever the GPU idles.
        return int(self._get("MaxPcieLinkGeneration"))

    def pcie_replays(self) -> int:
        return int(self._get("PcieReplayCounter"))

    def nvlink_peers(self) -> int:
        mine = self._get("Index")
        others = [index for index in range(self._nvml.nvmlDeviceGetCount()) if index != mine]
        handles = map(self._nvml.nvmlDeviceGetHandleByIndex, others)
        return sum(self._get("P2PStatus", other, _P2P_OVER_NVLINK) == 0 for other in handles)

    def nvlinks_lead_to_gpus(self) -> bool:
        links = self._active_links()
        return bool(links) and all(self._get("NvLinkRemoteDeviceType", link) == _LINK_TO_GPU for link in links)

    def nvlink_errors(self) -> dict[str, dict[int, int]]:
        questions = [(number, link) for link in self._active_links() for number in _NVLINK_COUNTERS]
        counts: dict[str, dict[int, int]] = {}
        for (number, link), answer in zip(questions, self._get("FieldValues", questions) if questions else ()):
            if answer.nvmlReturn not in _NO_SUCH_FIELD:
                by_link = counts.setdefault(_NVLINK_COUNTERS[number], {})
                by_link[link] = max(by_link.get(link, 0), self._value(answer))
        return counts

    def fabric(self) -> Fabric:
        answer = _FabricInfoV()

        def versioned(version: int) -> None:
            answer.version = version
            self._get("GpuFabricInfoV", byref(answer))

        self._first(
            partial(versioned, _FABRIC_V3),
            partial(versioned, _FABRIC_V2),
            partial(self._get, "GpuFabricInfo", byref(answer.info)),
        )
        info = answer.info
        # A baseboard that stands alone registers with a UUID of zeros.
        domain = f"{UUID(bytes=bytes(info.cluster))}.{info.clique}" if any(info.cluster) else None
        return Fabric(info.state, info.status, answer.health_mask, answer.health_summary, domain)

    def slowdowns(self) -> int:
        """The troubling reasons that last. A change of power state can raise one for an instant."""
        lasting = sum(readings.HARDWARE_SLOWDOWNS) | readings.SOFTWARE_THERMAL_SLOWDOWN
        for pause in (0, 0.1, 0.1, 0.1):
            time.sleep(pause)
            lasting &= self._first(
                partial(self._get, "CurrentClocksEventReasons"), partial(self._get, "CurrentClocksThrottleReasons")
            )
            if not lasting:
                break
        return lasting

    def temperature(self) -> int:
        return int(self._first(partial(self._get, "TemperatureV", 0), partial(self._get, "Temperature", 0)))

    def temperature_limit(self) -> int:
        return self._absolute_limit(_LIMIT_GPU_MAX)

    def temperature_margin(self) -> int:
        return int(self._get("MarginTemperature"))

    def memory_temperature(self) -> int:
        return self._field(_FIELD_MEMORY_TEMPERATURE)

    def memory_temperature_limit(self) -> int:
        return self._absolute_limit(_LIMIT_MEMORY_MAX)

    def power_limit_w(self) -> int:
        return int(self._get("EnforcedPowerLimit")) // 1000

    def default_power_limit_w(self) -> int:
        return int(self._get("PowerManagementDefaultLimit")) // 1000

    def persistence(self) -> bool:
        return bool(self._get("PersistenceMode"))

    def compute_prohibited(self) -> bool:
        return bool(self._get("ComputeMode") == self._nvml.NVML_COMPUTEMODE_PROHIBITED)

    def inforom_valid(self) -> bool:
        try:
            self._nvml.nvmlDeviceValidateInforom(self._handle)
        except self._nvml.NVMLError_CorruptedInforom:
            return False
        return True

    def compute_pids(self) -> list[int]:
        return self._pids("ComputeRunningProcesses")

    def graphics_pids(self) -> list[int]:
        return self._pids("GraphicsRunningProcesses")

    def _get(self, call: str, *arguments: Any) -> Any:
        return getattr(self._nvml, f"nvmlDeviceGet{call}")(self._handle, *arguments)

    def _unless(self, codes: set[int], call: str, *arguments: Any) -> Any:
        try:
            return self._get(call, *arguments)
        except self._nvml.NVMLError as error:
            if error.value not in codes:
                raise
            return None

    def _first(self, *versions: Callable[[], T]) -> T:
        """The answer of the newest version of a call that both the bindings and the driver know."""
        for version in versions[:-1]:
            try:
                return version()
            except AttributeError:
                continue
            except self._nvml.NVMLError as error:
                if error.value not in readings.UNSUPPORTED:
                    raise
        return versions[-1]()

    def _field(self, number: int) -> int:
        (answer,) = self._get("FieldValues", [number])
        if answer.nvmlReturn in _NO_SUCH_FIELD:
            raise self._nvml.NVMLError(readings.NOT_SUPPORTED)
        return self._value(answer)

    def _value(self, field: Any) -> int:
        if field.nvmlReturn:
            raise self._nvml.NVMLError(field.nvmlReturn)
        return int(getattr(field.value, _VALUE_MEMBERS[field.valueType]))

    def _active_links(self) -> list[int]:
        return [link for link, is_up in self._link_states().items() if is_up]

    def _link_states(self) -> dict[int, bool]:
        absent = {readings.NOT_SUPPORTED, readings.INVALID_ARGUMENT}
        states = {link: self._unless(absent, "NvLinkState", link) for link in range(_MAX_NVLINKS)}
        return {link: bool(state) for link, state in states.items() if state is not None}

    def _ecc_since_reset(self, kind: int) -> int:
        return int(self._get("TotalEccErrors", kind, self._nvml.NVML_VOLATILE_ECC))

    def _absolute_limit(self, kind: int) -> int:
        limit = self._unless({readings.INVALID_ARGUMENT}, "TemperatureThreshold", kind)
        # Newer GPUs may give an offset such as 0 or -2, which is no temperature.
        if limit is None or not 40 <= limit <= 150:
            raise self._nvml.NVMLError(readings.NOT_SUPPORTED)
        return int(limit)

    def _pids(self, call: str) -> list[int]:
        processes = self._first(partial(self._get, f"{call}_v3"), partial(self._get, f"{call}_v2"))
        return sorted({process.pid for process in processes})
