"""How the GPUs are wired: PCIe, NVLink and the NVSwitch fabric."""

from __future__ import annotations

import re
from typing import Iterator

from ..._nvml.readings import Fabric, Gpu
from ..findings import Finding, combine, failed, passed, skipped, warned
from ..node import Node
from .per_gpu import each_gpu

_RESEAT = "Reseat the GPU and its riser, and check the slot's BIOS settings."
_RETRAIN = "Reset the GPUs and restart nvidia-fabricmanager, or reboot. If links stay down, call the vendor."
_START_MANAGER = "Start nvidia-fabricmanager, of the driver's exact version, and read /var/log/fabricmanager.log."
_FABRIC_STATES = {1: "has not started", 2: "is still in progress"}
_FABRIC_UNHEALTHY, _FABRIC_LIMITED = 2, 3
# Positions in the health mask, which is all that a driver without the summary gives.
_DEGRADED_BANDWIDTH, _ROUTE_UNHEALTHY = 0, 4


@each_gpu
def pcie(gpu: Gpu, node: Node) -> Iterator[Finding]:
    if gpu.beside_grace:
        yield skipped("joined to the CPU by NVLink-C2C")
        return
    limits = node.limits
    width, widest = gpu.pcie_width.require(), gpu.pcie_max_width.if_supported() or 0
    seen = f"link is x{width} of x{widest or width}"
    if limits.min_pcie_width:
        yield (
            failed(f"{seen}, under x{limits.min_pcie_width}", _RESEAT)
            if width < limits.min_pcie_width
            else passed(seen)
        )
    elif width < widest and gpu.on_baseboard:
        yield failed(seen, _RESEAT)
    # Clouds wire some cards at half width.
    elif width < widest and not (gpu.in_guest.value and width * 2 == widest):
        yield warned(seen, f"{_RESEAT} If the slot is that narrow, set min_pcie_width.")
    else:
        yield passed(seen)
    if limits.min_pcie_generation and gpu.pcie_generation.require() < limits.min_pcie_generation:
        yield failed(f"link tops out at generation {gpu.pcie_generation.value}", _RESEAT)
    replays = gpu.pcie_replays.if_supported()
    # An hour at least, since training the link at boot causes a few.
    if replays and replays / max(node.host.uptime / 60, 60) > limits.max_pcie_replays_per_minute:
        yield warned(f"{replays} PCIe replays", _RESEAT)


@each_gpu
def nvlink(gpu: Gpu, node: Node) -> Iterator[Finding]:
    links, minimum = gpu.nvlinks.if_supported(), node.limits.min_nvlinks
    up, total = sum(links or []), len(links or [])
    if not up and gpu.mig_enabled:
        yield skipped("NVML does not show NVLinks in MIG mode")
        return
    seen = f"{up} of {total} NVLinks are up"
    wired_to_others = (gpu.on_baseboard or node.has_nvswitch) and len(node.driver.gpus) > 1
    best = max(sum(other.nvlinks.value or []) for other in node.gpus if other.name == gpu.name)
    if minimum is not None:
        yield failed(f"{seen}, and {minimum} are needed", _RETRAIN) if up < minimum else passed(seen)
    elif wired_to_others and (up < best or (up < total and (not up or node.has_nvswitch))):
        yield failed(seen if total else f"no NVLink shows, where its twins have {best}", _RETRAIN)
    elif wired_to_others and gpu.on_baseboard and gpu.active_nvlinks == 0:
        # A host may hand modules to a guest without their links.
        grade = warned if gpu.in_guest.value and not node.has_nvswitch else failed
        yield grade("no NVLink shows on any module", f"{_RETRAIN} If they are off on purpose, set min_nvlinks: 0.")
    elif not up:
        yield skipped("no NVLink is connected" if total else "NVML shows no NVLink")
    elif up < total:
        yield warned(seen, "Check the bridges, or set min_nvlinks if the node is wired so.")
    else:
        yield passed(seen)
    # MIG turns peer-to-peer traffic off, and a GPU that does not answer spoils the question for the rest.
    should_reach_peers = up and wired_to_others and not any(other.mig_enabled for other in node.gpus)
    if should_reach_peers and not node.driver.trouble and gpu.nvlink_peers.if_supported() == 0:
        yield warned("it reaches no other GPU over NVLink", _RETRAIN)


def fabric_manager(node: Node) -> Finding:
    found = [_registration(node)]
    # From the B200 on, a baseboard's switches no longer show on the PCI bus.
    hidden_switches = len(node.gpus) == 8 and all(re.search(r"\bB\d00\b", gpu.name.value or "") for gpu in node.gpus)
    if node.has_nvswitch or hidden_switches:
        # The process and not the unit, because the GPU Operator runs it in a container.
        if node.is_running("nv-fabricmanager"):
            found.append(passed("The fabric manager is running"))
        elif node.has_nvswitch or not node.gpus[0].in_guest.value:
            found.append(failed("The node has NVSwitches, but no fabric manager is running", _START_MANAGER))
    return combine(found)


@each_gpu
def _registration(gpu: Gpu, node: Node) -> Iterator[Finding]:
    fabric = gpu.fabric.if_supported() if gpu.on_baseboard else None
    if not fabric or not fabric.state:
        yield skipped("it reports no NVSwitch fabric")
    elif fabric.state in _FABRIC_STATES:
        # A lone GPU in a guest has no switch of its own to register with.
        grade = failed if len(node.driver.gpus) > 1 else warned
        yield grade(f"fabric registration {_FABRIC_STATES[fabric.state]}", _START_MANAGER)
    elif fabric.status:
        yield failed(f"fabric registration ended with NVML error {fabric.status}", _RETRAIN)
    elif fabric.health_summary == _FABRIC_UNHEALTHY or (not fabric.health_summary and _flag(fabric, _ROUTE_UNHEALTHY)):
        yield failed("the fabric is unhealthy", _RETRAIN)
    elif fabric.health_summary == _FABRIC_LIMITED or _flag(fabric, _DEGRADED_BANDWIDTH):
        yield warned("the fabric runs at reduced bandwidth", _RETRAIN)
    else:
        yield passed("registered with the fabric")


def _flag(fabric: Fabric, position: int) -> bool:
    # Two bits each: 0 is unknown, 1 true and 2 false.
    return fabric.health_mask >> position & 0b11 == 1
