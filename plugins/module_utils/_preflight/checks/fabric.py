"""The network between nodes: InfiniBand, RoCE, EFA, and the path from GPU memory to them."""

from __future__ import annotations

import struct
from fnmatch import fnmatchcase
from typing import Iterator

from ..._accelerators.pci import PciFunction
from ..._text import counted
from ..findings import RUN_AS_ROOT, Finding, combine, failed, passed, skipped, warned
from ..node import Node
from ..rdma import Port
from ..settings import version_key

_CABLE = "Check the cable, the transceivers and the switch port (ibstat, mlxlink)."
_AMAZON = "1d0f"
_ACS_CAPABILITY = 0x0D
_ACS_REDIRECTS = 0b1100


def infiniband(node: Node) -> Finding:
    patterns, limits = node.settings.infiniband_devices, node.limits
    ports = [port for port in node.ports if port.kind != "EFA"]
    found = [
        failed(f"No adapter is called {pattern}", "Load its driver, or correct infiniband_devices.")
        for pattern in patterns
        if not any(fnmatchcase(port.device, pattern) for port in ports)
    ]
    if patterns:
        ports = [port for port in ports if any(fnmatchcase(port.device, pattern) for pattern in patterns)]
    needed = limits.min_infiniband_ports or int(bool(limits.min_infiniband_gbps))
    # An Ethernet port may be the management network, so it counts only where InfiniBand cannot be what is meant.
    native = [port for port in ports if port.kind == "InfiniBand"]
    if not patterns and len(native) >= needed:
        ports = native
    found += [finding for port in ports for finding in _port_problems(node, port, required=bool(patterns))]
    if node.may_count_management_ports and not patterns:
        found.append(warned("The ports that manage the NVSwitches cannot be told from the others", RUN_AS_ROOT))

    good = [port for port in ports if _is_good(node, port)]
    if not patterns:
        # A job uses one network, so a port of the other kind makes up for none that is missing.
        good = max(([port for port in good if port.kind == kind] for kind in ("InfiniBand", "Ethernet")), key=len)
    seen = counted(len(good), "active port")
    if limits.min_infiniband_gbps:
        seen += f" at {limits.min_infiniband_gbps:g} Gb/s or more"
    if len(good) < needed:
        rest = ", ".join(_state(port) for port in ports if not _is_good(node, port))
        found.append(failed(f"{seen}, under the {needed} needed" + (f": {rest}" if rest else ""), _CABLE))
    elif ports and not good:
        found.append(warned("No InfiniBand port is active", f"{_CABLE} Skip this check if none is cabled."))
    return combine([*found, passed(seen) if ports else skipped("There is no InfiniBand adapter")])


def _is_good(node: Node, port: Port) -> bool:
    return port.active and port.gbps >= (node.limits.min_infiniband_gbps or 0)


def _state(port: Port) -> str:
    return f"{port.label} runs at {port.gbps:g} Gb/s" if port.active else f"{port.label} is {port.state}"


def _port_problems(node: Node, port: Port, *, required: bool) -> Iterator[Finding]:
    limits = node.limits
    if not port.active:
        if port.physical_state == "LinkUp":
            yield failed(f"{_state(port)} on a live cable", "Check the subnet manager (sminfo).")
        elif required:
            yield failed(_state(port), _CABLE)
        # Unlike a spare port, it has had a cable.
        elif port.times_down and port.physical_state == "Polling":
            grade = warned if any(other.active for other in node.ports if other.kind == port.kind) else failed
            yield grade(f"{port.label} has lost its link and is still down", _CABLE)
        return
    # With a count to reach, slower ports beside enough fast ones are storage or management.
    if port.gbps < (limits.min_infiniband_gbps or 0) and (required or not limits.min_infiniband_ports):
        yield failed(_state(port), _CABLE)
    if port.kind == "InfiniBand" and (port.lanes == 1 or port.gbps <= 10):
        yield warned(f"{_state(port)} on {counted(port.lanes, 'lane')}", _CABLE)
    hours = node.host.uptime / 3600
    if port.times_down / max(hours / 24, 1) > limits.max_link_downs_per_day:
        yield warned(f"{port.label} has lost its link {port.times_down} times", _CABLE)
    if port.symbol_errors / max(hours, 1) > limits.max_symbol_errors_per_hour:
        yield warned(f"{port.label} has {port.symbol_errors} symbol errors", _CABLE)


def efa(node: Node) -> Finding:
    # An EFA port always claims to be active, so the count is what tells.
    attached = sum(found.vendor == _AMAZON and found.device.startswith("efa") for found in node.bus)
    working = sum(port.kind == "EFA" and port.active for port in node.ports)
    needed = max(attached, node.limits.min_efa_devices or 0)
    if working < needed:
        remedy = "Install the EFA driver." if working < attached else "Launch the instance with all its EFA interfaces."
        return failed(f"{working} of {needed} EFA devices work", remedy)
    return passed(counted(working, "EFA device")) if working else skipped("There is no EFA device")


def _uses_infiniband(node: Node) -> bool:
    roce_is_meant = node.settings.infiniband_devices or node.limits.min_infiniband_ports
    kinds = ("InfiniBand", "Ethernet") if roce_is_meant else ("InfiniBand",)
    return any(port.active and port.kind in kinds for port in node.ports)


def peermem(node: Node) -> Finding:
    if not _uses_infiniband(node):
        return skipped("No InfiniBand port is active")
    modules = {line.partition(" ")[0] for line in node.host.read("/proc/modules").splitlines()}
    if modules & {"nvidia_peermem", "nv_peer_mem"}:
        return passed("The peer memory module is loaded")
    is_open = "Open Kernel Module" in node.host.peek("/proc/driver/nvidia/version")
    if is_open and version_key(node.host.kernel) >= (5, 12):
        return passed("The open driver and this kernel offer DMA-BUF, so peermem is not needed")
    return warned("nvidia_peermem is not loaded, so RDMA goes through host memory", "Load it, also at boot.")


def acs(node: Node) -> Finding:
    if not _uses_infiniband(node):
        return skipped("No InfiniBand port is active")
    if any(gpu.in_guest.value for gpu in node.gpus):
        return skipped("A virtual machine needs ACS")
    bridges = {found.address: (found, _buses_below(found)) for found in node.bus if found.pci_class == "0604"}

    def above(address: str) -> set[str]:
        domain, bus, _slot = address.split(":")
        return {name for name in bridges if name.startswith(f"{domain}:") and int(bus, 16) in bridges[name][1]}

    # At a root port the traffic has reached the CPU anyway.
    switch_ports = {name for gpu in node.gpus_on_bus for name in above(gpu.address) if above(name)}
    redirecting = sorted(name for name in switch_ports if _redirects(bridges[name][0]))
    if redirecting:
        message = f"ACS sends GPU traffic through the CPU at {', '.join(redirecting)}"
        return warned(message, "Turn ACS off in the BIOS, or with setpci at each boot.")
    return passed("No PCIe switch redirects GPU traffic")


def _buses_below(bridge: PciFunction) -> range:
    with (bridge.path / "config").open("rb", buffering=0) as config:
        first, last = config.read(0x1B)[0x19:]
    return range(first, last + 1) if first else range(0)


def _redirects(bridge: PciFunction) -> bool:
    path = bridge.path / "config"
    config = path.read_bytes()
    if len(config) < path.stat().st_size:
        raise PermissionError("only root may read PCI capabilities")
    offset, visited = 0x100, set()
    while 0x100 <= offset <= len(config) - 8 and offset not in visited:
        visited.add(offset)
        header, _offered, control = struct.unpack_from("<IHH", config, offset)
        if header & 0xFFFF == _ACS_CAPABILITY:
            return bool(control & _ACS_REDIRECTS)
        offset = header >> 20
    return False
