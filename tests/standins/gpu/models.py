"""Healthy nodes, each with the quirks that its real counterpart shows."""

from __future__ import annotations

import uuid
from dataclasses import dataclass, field

from .machine import UPTIME, Machine

DRIVER = "580.82.07"
FABRIC_MANAGER_PID = 900
GPU_BUSES = (0x18, 0x2A, 0x3A, 0x5D, 0x9A, 0xAB, 0xBA, 0xDB)
CLUSTER = uuid.UUID("5b1e7c40-93d2-4a6f-8e05-c27a41d9f3b8")
CLIQUE = 32766


@dataclass(frozen=True)
class Model:
    name: str
    device_id: str
    gpus: int
    # Added to _COMMON. None removes a key, which makes it "not supported".
    answers: dict[str, object] = field(default_factory=dict)
    # A full baseboard has these, where they show on the PCI bus, and runs the fabric manager.
    switch_id: str = ""
    fabric_manager: bool = False
    # The PCI domain and bus of each GPU.
    slots: tuple[tuple[int, int], ...] = tuple((0, bus) for bus in GPU_BUSES)
    # The baseboard's switches are managed through InfiniBand ports of their own.
    management_ports: bool = False
    # InfiniBand ports of a node that is no full baseboard.
    ports: int = 0


_COMMON = {
    "handle": "",
    "inforom": "",
    "vbios": "96.00.99.00.01",
    "virtualization": 0,
    "persistence": 1,
    "compute_mode": 0,
    "ecc_mode": (1, 1),
    # Errors from long ago stay in the lifetime counters.
    "ecc_errors": (0, 0, 31, 2),
    "remapped_rows": (0, 2, 0, 0),
    "field.230": 0,
    "pcie_width": 16,
    "pcie_max_width": 16,
    "pcie_current_generation": 1,
    "pcie_generation": 4,
    "pcie_replays": 9,
    "clock_events": 0x1,
    "temperature.0": 34,
    "temperature_limit.3": 87,
    "compute_pids": "",
    "graphics_pids": "",
}


def _board(memory_mib: int, capability: tuple[int, int], watts: int) -> dict[str, object]:
    power = {"power_limit": watts * 1000, "default_power_limit": watts * 1000}
    return {"memory": (memory_mib, 480, 0), "compute_capability": capability, **power}


def _links(count: int, counters: tuple[int, ...] = (161, 162, 163)) -> dict[str, object]:
    """NVLinks that lead to switches, with NVML's fields that count their errors."""
    errors = {f"link_field.{number}": [0] * count for number in counters}
    return {"nvlinks": [1] * count, "nvlink_remote": 2, "p2p.2": 0, **errors}


_HALF_WIDTH_GUEST = {"virtualization": 1, "pcie_width": 8}
_PAGE_RETIREMENT = {"remapped_rows": None, "retired_pages.0": 1, "retired_pages.1": 0, "retirement_pending": 0}
_A100 = {"mig_mode": (0, 0), "mig_slots": 7, "field.82": 41, "temperature_limit.2": 95, "sram_exceeded": 0}
_MIG = {
    "mig_mode": (1, 1),
    "remapped_rows": None,
    **{
        f"mig.{slot}": f"NVIDIA A100-SXM4-80GB MIG {size}"
        for slot, size in enumerate(("3g.40gb", "2g.20gb", "1g.10gb"))
    },
}
_SINCE_HOPPER = {
    **_A100,
    "fabric": (3, 0, 0, 0),
    "pcie_generation": 5,
    "repair_pending": (0, 0),
    "unrepairable": 0,
    # Limits are offsets here.
    "temperature_limit.2": 0,
    "temperature_limit.3": 0,
    "temperature_margin": 53,
}
_HOPPER = _SINCE_HOPPER | _links(18)
_BLACKWELL = _SINCE_HOPPER | _links(18, (213, 214, 215, 221))
# A tray of a rack: the switches and their manager are elsewhere, and every flag of the fabric's health says "fine".
_IN_A_RACK = {"fabric": (3, 0, 0x11AA, 1), "domain": (CLIQUE, *CLUSTER.bytes), "pcie_width": 1, "pcie_generation": 4}
# One module handed to a virtual machine, as a real H200 answered there.
_LONE_GUEST = {
    "virtualization": 1,
    "nvlinks": None,
    "fabric": (0, 0, 0, 0),
    "temperature_limit.2": 95,
    "temperature_limit.3": 87,
}
_SHARED_MEMORY = dict.fromkeys(("ecc_mode", "ecc_errors", "remapped_rows", "inforom"))

MODELS = {
    "t4": Model("Tesla T4", "1eb8", 4, _board(15360, (7, 5), 70) | _HALF_WIDTH_GUEST | _PAGE_RETIREMENT),
    "a10g": Model("NVIDIA A10G", "2237", 1, _board(23028, (8, 6), 300) | _HALF_WIDTH_GUEST),
    "a100": Model(
        "NVIDIA A100-SXM4-80GB",
        "20b2",
        8,
        _board(81920, (8, 0), 400) | _A100 | _links(12),
        switch_id="1af1",
        fabric_manager=True,
    ),
    "a100_mig": Model(
        "NVIDIA A100-SXM4-80GB", "20b2", 8, _board(81920, (8, 0), 400) | _A100 | _MIG, "1af1", fabric_manager=True
    ),
    "a100_pcie": Model("NVIDIA A100 80GB PCIe", "20b5", 1, _board(81920, (8, 0), 300) | _A100 | {"nvlinks": [0] * 12}),
    "h100": Model(
        "NVIDIA H100 80GB HBM3", "2330", 8, _board(81559, (9, 0), 700) | _HOPPER, "22a3", fabric_manager=True
    ),
    "h200": Model("NVIDIA H200", "2335", 1, _board(143771, (9, 0), 700) | _HOPPER | _LONE_GUEST),
    "b200": Model(
        "NVIDIA B200", "2901", 8, _board(183359, (10, 0), 1000) | _BLACKWELL, fabric_manager=True, management_ports=True
    ),
    "gb200": Model(
        "NVIDIA GB200",
        "2941",
        4,
        _board(189471, (10, 0), 1200) | _BLACKWELL | _IN_A_RACK,
        slots=((0x8, 1), (0x9, 1), (0x18, 1), (0x19, 1)),
        ports=4,
    ),
    "gb10": Model(
        "NVIDIA GB10",
        "2e12",
        1,
        _SHARED_MEMORY | {"compute_capability": (12, 1), "pcie_width": 1},
        slots=((0xF, 0x18),),
    ),
    "cpu": Model("", "", 0),
}


def build(model: Model, gpus: int | None, seed: str) -> Machine:
    count = model.gpus if gpus is None else gpus
    if not 0 <= count <= len(model.slots):
        raise ValueError(f"A stand-in node has 0 to {len(model.slots)} GPUs, not {count}.")
    machine = Machine(system={"init": "" if count else "!9", "cuda": 13000})
    _add_host(machine)
    if count:
        install_driver(machine, DRIVER)
    for index in range(count):
        identity = {
            "name": model.name,
            "serial": f"{uuid.uuid5(uuid.NAMESPACE_OID, f'{seed}/{index}').int % 10**13:013}",
            "uuid": f"GPU-{uuid.uuid5(uuid.NAMESPACE_OID, f'{seed}/{index}')}",
            "minor": index,
            "pci": (*model.slots[index], 0, int(f"{model.device_id}10de", 16)),
        }
        answers = _COMMON | model.answers | identity
        machine.gpus.append({key: value for key, value in answers.items() if value is not None})
        machine.add_pci(machine.address(), f"10de:{model.device_id}", "0302", "nvidia", numa_node=index // 4)
    if count == 8 and model.fabric_manager:
        _add_fabric(machine, model)
    _add_ports(machine, model.ports)
    return machine


def install_driver(machine: Machine, version: str, flavour: str = "Open Kernel Module for x86_64") -> None:
    machine.system["driver"] = version
    machine.files["proc/driver/nvidia/version"] = f"NVRM version: NVIDIA UNIX {flavour}  {version}  Release Build\n"


def _add_host(machine: Machine) -> None:
    machine.files |= {
        "etc/os-release": 'NAME="Ubuntu"\nID=ubuntu\nVERSION_ID="24.04"\n',
        "proc/sys/kernel/osrelease": "6.8.0-60-generic\n",
        "proc/sys/kernel/hostname": "gpu01\n",
        "proc/uptime": f"{UPTIME}.00 0.00\n",
        "proc/loadavg": "0.10 0.20 0.10 1/900 4000\n",
        "proc/stat": "cpu  0 0 0 0\n" + "".join(f"cpu{number} 0 0 0 0\n" for number in range(64)),
        "proc/meminfo": "MemTotal:  527990000 kB\nMemAvailable:  510000000 kB\nHardwareCorrupted:  0 kB\n",
        "proc/mounts": "/dev/nvme0n1p2 / ext4 rw,relatime 0 0\n",
        "proc/modules": "nvidia 104071168 0 - Live 0x0000000000000000\n",
    }
    machine.add_process(1, "systemd")
    # The BMC's display adapter, which is no accelerator.
    machine.add_pci("0000:03:00.0", "1a03:2000", "0300", "ast")


def _add_fabric(machine: Machine, model: Model) -> None:
    machine.add_process(FABRIC_MANAGER_PID, "nv-fabricmanager")
    for number in range(4 if model.switch_id else 0):
        machine.add_pci(f"0000:{5 + number:02x}:00.0", f"10de:{model.switch_id}", "0680", "nvidia-nvswitch")
    _add_ports(machine, 8)
    # A spare port with no cable.
    machine.add_port("mlx5_8", state="1: DOWN", phys_state="3: Disabled", rate="10 Gb/sec (4X SDR)")
    for function in range(4 if model.management_ports else 0):
        # Only some functions of the bridge carry the mark. Their state and rate are assumed.
        vpd = "MLX:MN=MLNX:SMDL=SW_MNG:MODL=C7010Z" if function < 2 else "MLX:MN=MLNX:MODL=C7010Z"
        machine.add_adapter(f"mlx5_{10 + function}", f"0000:05:00.{function}", vpd, rate="100 Gb/sec (2X HDR)")


def _add_ports(machine: Machine, count: int) -> None:
    for number in range(count):
        machine.add_adapter(f"mlx5_{number}", f"0000:{GPU_BUSES[number] + 1:02x}:00.0", "MLX:MN=MLNX:MODL=CX750500B")
