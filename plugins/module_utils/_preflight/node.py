"""One look at a node. Each source is read when a check first needs it, and only once."""

from __future__ import annotations

import time
from functools import cached_property

from .._accelerators.pci import PciFunction, read_bus
from .._nvml.readings import Driver, Gpu
from .._nvml.survey import HEALTH, survey
from . import containers
from .host import Host, Process
from .kernel_log import KernelLog, read_log
from .rdma import Port, read_ports
from .selection import will_run
from .settings import Settings

# Asked only for the check that needs them: one reads the GPU's flash, and the other a hundred counters.
_COSTLY = {"inforom_valid": "inforom", "nvlink_errors": "nvlink"}


class Node:
    def __init__(self, host: Host, settings: Settings) -> None:
        self.host = host
        self.settings = settings
        self.limits = settings.thresholds
        self.first_seen = time.time()

    @cached_property
    def driver(self) -> Driver:
        settings = self.settings
        health = [subject for subject in HEALTH if subject not in _COSTLY or will_run(_COSTLY[subject], settings)]
        return survey(settings.nvml_library, settings.nvml_bindings, settings.timeout, health)

    @property
    def gpus(self) -> list[Gpu]:
        return self.driver.answering

    @cached_property
    def bus(self) -> list[PciFunction]:
        return read_bus(self.host.root)

    @cached_property
    def gpus_on_bus(self) -> list[PciFunction]:
        """The NVIDIA GPUs that this host's driver should be running."""
        return [found for found in self.bus if found.is_nvidia_gpu and not found.parent and not found.given_to_guest]

    @cached_property
    def has_nvswitch(self) -> bool:
        return any(found.is_nvswitch and not found.given_to_guest for found in self.bus)

    @cached_property
    def behind_nvswitches(self) -> bool:
        """Blackwell's switches do not show on the bus, but only a switch registers a GPU."""
        return self.has_nvswitch or any(gpu.fabric.value and gpu.fabric.value.registered for gpu in self.gpus)

    @cached_property
    def nvlink_domain(self) -> str | None:
        domains = {gpu.nvlink_domain for gpu in self.gpus} - {None}
        return domains.pop() if len(domains) == 1 else None

    @cached_property
    def log(self) -> KernelLog:
        return read_log(self.host)

    @cached_property
    def processes(self) -> list[Process]:
        return self.host.processes()

    @cached_property
    def ports(self) -> list[Port]:
        return read_ports(self.host.root)

    @property
    def may_count_management_ports(self) -> bool:
        return any(gpu.on_blackwell_baseboard for gpu in self.gpus) and any(port.unidentified for port in self.ports)

    def is_running(self, *names: str) -> bool:
        return any(process.is_called(*names) for process in self.processes)

    @cached_property
    def engine(self) -> containers.Engine:
        return containers.find_engine(self.host, self.settings, self.processes)
