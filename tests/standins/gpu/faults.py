"""What can go wrong with a stand-in node, by name."""

from __future__ import annotations

import struct
from collections.abc import Callable

from .machine import PCI, UPTIME, Machine
from .models import FABRIC_MANAGER_PID, install_driver

Fault = Callable[[Machine], None]


def _answers(**changes: object) -> Fault:
    """The last GPU answers so. A double underscore in a key stands for a dot."""
    return lambda machine: machine.victim.update({key.replace("__", "."): value for key, value in changes.items()})


def _start(answer: str) -> Fault:
    return lambda machine: machine.system.update(init=answer)


def _file(path: str, text: str) -> Fault:
    return lambda machine: machine.files.update({path: text})


def _old_driver(machine: Machine) -> None:
    install_driver(machine, "535.183.01")
    machine.system["cuda"] = 12020
    for gpu in machine.gpus:
        gpu |= {"field.230": "!2", "throttle_reasons": gpu["clock_events"]}
        gpu |= dict.fromkeys(("clock_events", "versioned_fabric", "repair_pending", "unrepairable"), "!13")


def _nouveau(machine: Machine) -> None:
    machine.system["init"] = "!9"
    machine.files[f"{PCI}/{machine.address()}/uevent"] = "DRIVER=nouveau\n"


def _dead_at_boot(machine: Machine) -> None:
    machine.remove(f"{PCI}/{machine.address()}")
    machine.gpus.pop()


def _links_down(count: int) -> Fault:
    def fault(machine: Machine) -> None:
        machine.victim["nvlinks"] = [int(link >= count) for link in range(len(machine.victim["nvlinks"]))]

    return fault


def _process(machine: Machine) -> None:
    machine.add_process(4242, "python3")
    machine.victim["compute_pids"] = 4242


def _efa_without_driver(machine: Machine) -> None:
    machine.add_pci("0000:4f:00.0", "1d0f:efa1", "0200", "efa")
    machine.add_port("rdmap79s0", driver="efa", link_layer="Unspecified", rate="100 Gb/sec (4X EDR)")
    machine.add_pci("0000:50:00.0", "1d0f:efa1", "0200")


def _acs(machine: Machine) -> None:
    """A root port and a switch port above the last GPU, both redirecting peer traffic."""
    bus = machine.victim["pci"][1]
    for address, first_bus in (("0000:00:01.0", bus - 1), (f"0000:{bus - 1:02x}:00.0", bus)):
        config = bytearray(4096)
        config[0x19:0x1B] = first_bus, bus
        struct.pack_into("<I", config, 0x100, 0x148 << 20 | 0x0001)
        struct.pack_into("<IHH", config, 0x148, 0x000D, 0x5F, 0x1D)
        machine.add_pci(address, "1000:c030", "0604", "pcieport", config=config.decode("latin-1"))


FAULTS: dict[str, Fault] = {
    "old_driver": _old_driver,
    "driver_not_loaded": _start("!9"),
    "driver_mismatch": _start("!18"),
    "driver_hang": _start("hang"),
    "nouveau": _nouveau,
    "gpu_hang": _answers(ecc_mode="hang"),
    "gpu_crash": _answers(ecc_mode="crash"),
    "gpu_lost": _answers(handle="!15"),
    "gpu_missing": lambda machine: machine.gpus.pop(),
    "gpu_dead_at_boot": _dead_at_boot,
    "small_memory": _answers(memory=(12288, 480, 0)),
    "ecc": _answers(ecc_errors=(0, 3, 31, 5)),
    "ecc_corrected": _answers(ecc_errors=(60_000_000, 0, 60_000_000, 0)),
    "ecc_off": _answers(ecc_mode=(0, 0), ecc_errors="!3"),
    "sram": _answers(sram_exceeded=1),
    "remap_pending": _answers(remapped_rows=(0, 3, 1, 0)),
    "remap_failed": _answers(remapped_rows=(0, 9, 0, 1)),
    "repair_pending": _answers(repair_pending=(1, 0)),
    "unrepairable": _answers(unrepairable=1),
    "retired_pages": _answers(retired_pages__0=40, retired_pages__1=23, retirement_pending=0),
    "retirement_pending": _answers(retired_pages__0=0, retired_pages__1=1, retirement_pending=1),
    "needs_reset": _answers(field__230=1),
    "xid": lambda machine: machine.add_xid(79, "GPU has fallen off the bus."),
    "pcie_narrow": _answers(pcie_width=4),
    "pcie_replays": _answers(pcie_replays=90_000),
    "nvlink_down": _links_down(1),
    "nvlinks_all_down": _links_down(18),
    "no_p2p": _answers(p2p__2=5),
    "fabric_manager": lambda machine: machine.remove(f"proc/{FABRIC_MANAGER_PID}"),
    "fabric_stuck": _answers(fabric=(2, 0, 0, 0)),
    "throttled": _answers(clock_events=0x48),
    "hot": _answers(temperature__0=93, temperature_limit__3=87),
    "power_capped": _answers(power_limit=50_000),
    "persistence_off": _answers(persistence=0),
    "compute_prohibited": _answers(compute_mode=2),
    "mig_pending": _answers(mig_mode=(0, 1)),
    "mig_empty": _answers(mig_mode=(1, 1)),
    "inforom": _answers(inforom="!14"),
    "vbios": _answers(vbios="96.00.30.00.01"),
    "process": _process,
    "infiniband_no_manager": lambda machine: machine.add_port("mlx5_3", state="2: INIT"),
    "infiniband_flapping": lambda machine: machine.add_port("mlx5_3", link_downed=40),
    "efa_without_driver": _efa_without_driver,
    "no_peermem": lambda machine: install_driver(machine, str(machine.system["driver"]), "x86_64 Kernel Module"),
    "acs": _acs,
    "memory_full": _file("proc/meminfo", "MemTotal:  527990000 kB\nMemAvailable:  90000 kB\n"),
    "workload": lambda machine: machine.add_process(5151, "miner", cpu_seconds=8 * UPTIME),
}
