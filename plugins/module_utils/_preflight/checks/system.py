"""The operating system, its spare capacity and its clock."""

from __future__ import annotations

import re

from ..._text import counted
from ..findings import RUN_AS_ROOT, Finding, combine, failed, passed, skipped, warned
from ..node import Node
from ..settings import OsRule, version_key
from .gpu_state import matches

_OPENPAI_OS = OsRule("ubuntu", "16.04", or_newer=True)
_AGENTS = {"slurmd": ("slurm",), "kubelet": ("kubernetes", "openpai"), "pbs_mom": (), "sge_execd": (), "sbatchd": ()}
# File system clients pin memory and poll by design.
_STORAGE_DAEMONS = ("mmfsd", "wekanode")


def operating_system(node: Node) -> Finding:
    text = node.host.peek("/etc/os-release") or node.host.read("/usr/lib/os-release")
    release = dict(re.findall(r"""(\w+)=["']?([^"'\r\n]*)""", text))
    name, version, kernel = release.get("ID", "linux").lower(), release.get("VERSION_ID", ""), node.host.kernel
    seen = f"{name} {version}".strip()
    rules, min_kernel = node.settings.supported_os, node.limits.min_kernel
    found = [passed(f"{seen}, kernel {kernel}")]
    if rules and not any(_allows(rule, name, version) for rule in rules):
        found.append(failed(f"{seen} is not in supported_os", f"Install one of: {', '.join(map(str, rules))}."))
    elif not rules and node.settings.platform == "openpai" and not _allows(_OPENPAI_OS, name, version):
        found.append(warned(f"OpenPAI is made for Ubuntu, and this is {seen}", "Install Ubuntu, or set supported_os."))
    if min_kernel and version_key(kernel) < version_key(min_kernel):
        found.append(failed(f"The kernel is {kernel}, and {min_kernel} is needed", "Upgrade the kernel."))
    return combine(found)


def _allows(rule: OsRule, name: str, version: str) -> bool:
    if rule.or_newer:
        return rule.name == name and version_key(version) >= version_key(rule.version)
    return rule.name == name and (not rule.version or f"{version}.".startswith(f"{rule.version}."))


def sudo(node: Node) -> Finding:
    if node.host.is_root:
        return passed("The task runs as root")
    if not node.host.has_program("sudo"):
        return failed("The task is not root, and sudo is not installed", "Install sudo, or connect as root.")
    if node.host.run(["sudo", "-n", "true"], check=False, timeout=15).returncode:
        return warned("The task is not root, and sudo wants a password or refuses", RUN_AS_ROOT)
    return passed("sudo works without a password")


def cpu(node: Node) -> Finding:
    count = len(re.findall(r"^cpu\d", node.host.read("/proc/stat"), re.MULTILINE))
    seen, limits = counted(count, "CPU"), node.limits
    if count < limits.min_cpus:
        return failed(f"{seen} online, and {limits.min_cpus} are needed", "Check SMT and core settings in the BIOS.")
    if limits.max_load_per_cpu is not None and not node.settings.in_service:
        load = float(node.host.read("/proc/loadavg").split()[1])
        if load > limits.max_load_per_cpu * count:
            return failed(f"The load is {load:g} on {seen}", "Stop the work that is running here.")
    return passed(seen)


def memory(node: Node) -> Finding:
    sizes, limits = node.host.meminfo_mib(), node.limits
    if "MemAvailable" not in sizes:
        return warned("/proc/meminfo does not say how much memory is free", "Check that /proc is mounted.")
    total, free = sizes["MemTotal"] / 1024, sizes["MemAvailable"] / 1024
    seen = f"{free:.1f} of {total:.1f} GiB are free"
    found = [passed(seen)]
    # Firmware and the kernel keep a few percent of what is installed.
    if limits.min_memory_gib and total < 0.95 * limits.min_memory_gib:
        message = f"The node has {total:.1f} GiB, and {limits.min_memory_gib:g} are needed"
        found.append(failed(message, "Look for a failed DIMM in the BMC's log."))
    if free < limits.min_free_memory_gib and not node.settings.in_service:
        found.append(failed(f"{seen}, and {limits.min_free_memory_gib:g} are needed", "Stop what holds the memory."))
    if sizes.get("HardwareCorrupted"):
        found.append(warned("The kernel has retired corrupt memory", "Find the DIMM in the BMC's log and replace it."))
    return combine(found)


def workloads(node: Node) -> Finding:
    settings = node.settings
    if settings.in_service:
        return skipped("The node is in service, so work is normal")
    uptime, total_mib = node.host.uptime, node.host.meminfo_mib().get("MemTotal", 0)
    others = []
    for process in node.processes:
        age = uptime - process.started_at_uptime
        # Kernel threads hold no memory of their own.
        if not process.resident_mib or matches(process.name, (*_STORAGE_DAEMONS, *settings.allowed_processes)):
            continue
        if settings.platform and settings.platform not in _AGENTS.get(process.name, (settings.platform,)):
            others.append(f"{process.name} (pid {process.pid}) belongs to another scheduler")
        elif age > 60 and process.cpu_seconds > age / 2:
            others.append(f"{process.name} (pid {process.pid}) averages {process.cpu_seconds / age:.1f} CPUs")
        elif process.resident_mib > max(total_mib / 10, 1024):
            others.append(f"{process.name} (pid {process.pid}) holds {process.resident_mib} MiB")
    if others:
        more = f"; and {len(others) - 5} more" if len(others) > 5 else ""
        return warned("; ".join(others[:5]) + more, "Stop them, or list them in allowed_processes.")
    return passed("No other workload")


def clock(node: Node) -> Finding:
    if node.host.clock_is_synchronised():
        return passed("The clock is synchronised")
    remedy = "Run chrony or systemd-timesyncd against the cluster's time source."
    skew = abs(node.first_seen - (node.settings.control_node_time or 0))
    if node.settings.control_node_time and skew > node.limits.max_clock_skew:
        return failed(f"The clock is not synchronised, and is {skew:.0f} s from the control node's", remedy)
    return warned("The clock is not synchronised", remedy)
