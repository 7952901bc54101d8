"""Runs the selected checks on a host and builds the task's result."""

from __future__ import annotations

from typing import Any, Callable

from .._errors import FleetError
from .._nvml.readings import NoAnswerError
from . import selection
from .checks import (
    active,
    baseline,
    dcgm,
    driver,
    fabric,
    gpu_memory,
    gpu_state,
    network,
    nvlink,
    nvswitch,
    pcie,
    runtime,
    storage,
    system,
    xid,
)
from .checks.per_gpu import unanswered
from .findings import RUN_AS_ROOT, Finding, failed, skipped, warned
from .host import Host
from .node import Node
from .profile import profile_of
from .settings import Settings

CHECKS: dict[str, Callable[[Node], Finding]] = {
    "driver": driver.driver,
    "driver_version": driver.driver_version,
    "gpu_count": driver.gpu_count,
    "gpu_memory": gpu_memory.gpu_memory,
    "ecc": gpu_memory.ecc,
    "row_remap": gpu_memory.row_remap,
    "retired_pages": gpu_memory.retired_pages,
    "recovery_action": gpu_memory.recovery_action,
    "xid": xid.xid,
    "pcie": pcie.pcie,
    "nvlink": nvlink.nvlink,
    "fabric_manager": nvswitch.fabric_manager,
    "throttling": gpu_state.throttling,
    "temperature": gpu_state.temperature,
    "power_limit": gpu_state.power_limit,
    "persistence": gpu_state.persistence,
    "compute_mode": gpu_state.compute_mode,
    "mig": gpu_state.mig,
    "inforom": gpu_state.inforom,
    "vbios": gpu_state.vbios,
    "gpu_processes": gpu_state.gpu_processes,
    "infiniband": fabric.infiniband,
    "efa": fabric.efa,
    "peermem": fabric.peermem,
    "acs": fabric.acs,
    "os": system.operating_system,
    "sudo": system.sudo,
    "cpu": system.cpu,
    "memory": system.memory,
    "disk": storage.disk,
    "workloads": system.workloads,
    "clock": system.clock,
    "static_address": network.static_address,
    "name_resolution": network.name_resolution,
    "reach": network.reach,
    "registry": network.registry,
    "mounts": storage.mounts,
    "storage_clients": storage.storage_clients,
    "container_runtime": runtime.container_runtime,
    "nvidia_runtime": runtime.nvidia_runtime,
    "baseline": baseline.baseline,
    "gpu_container": active.gpu_container,
    "dcgm_diag": dcgm.dcgm_diag,
    "active_command": active.active_command,
}
_ABOUT_GPUS = {*selection.GROUPS["gpu"], "peermem", "acs"}
_NEED_NVML = {*_ABOUT_GPUS, "baseline"} - {"driver", "xid"}
_NEED_GPUS = {*_ABOUT_GPUS, "nvidia_runtime", "baseline", "gpu_container", "dcgm_diag"} - {"gpu_count"}
# Load brings out errors that an idle GPU hides. It also leaves heat and exiting processes, which are no fault.
_AGAIN_AFTER_LOAD = {"driver", "gpu_count", "ecc", "row_remap", "retired_pages", "recovery_action", "xid", "nvlink"}
_LATER = "Checked once the cluster has set the node up"


def preflight(settings: Settings, host: Host, *, check_mode: bool = False) -> dict[str, Any]:
    """The task's result. When fail_on turns the node away, a FleetError carries it."""
    node = Node(host, settings)
    names, under_load = selection.selected(settings), set(selection.GROUPS["active"])
    checks = _run(node, names - under_load)
    tested = _run(node, names & under_load, _obstacle_to_active_checks(settings, checks, check_mode))
    latest = node
    if any(check["status"] != "skip" for check in tested):
        latest = Node(host, settings)
        fresh = {check["name"]: check for check in _run(latest, names & _AGAIN_AFTER_LOAD)}
        checks = [fresh.get(check["name"], check) for check in checks]
    checks += tested

    result = {
        "changed": False,
        "verdict": selection.verdict_of(checks),
        "checks": checks,
        "gpus": [gpu.describe() for gpu in node.driver.gpus],
        "profile": profile_of(node),
        "xids": xid.tally(latest) if any(one["name"] == "xid" and one["status"] != "skip" for one in checks) else {},
    }
    blocking = selection.blocking(checks, settings)
    if blocking:
        cause = " ".join(f"[{check['name']}] {check['message']}" for check in blocking)
        remedy = " ".join(dict.fromkeys(check["remedy"] for check in blocking))
        raise FleetError(f"Preflight failed: {cause}", remedy, **result)
    return result


def _obstacle_to_active_checks(settings: Settings, checks: list[dict[str, str]], check_mode: bool) -> str:
    if check_mode:
        return "Not run in check mode"
    if settings.later:
        return _LATER
    if settings.in_service:
        return "Not run on a node in service, where it would disturb jobs"
    return "Not run, because another check failed" if selection.verdict_of(checks) == "fail" else ""


def _run(node: Node, names: set[str], obstacle: str = "") -> list[dict[str, str]]:
    unwanted = selection.expand(node.settings.skip)
    checks = [
        (skipped(obstacle) if obstacle or name in unwanted else _judge(node, name)).as_check(name)
        for name in CHECKS
        if name in names
    ]
    return selection.apply_options(checks, node.settings)


def _judge(node: Node, name: str) -> Finding:
    settings = node.settings
    option = selection.NEEDS_OPTION.get(name)
    if option and not getattr(settings, option):
        return skipped(f"The option {option} is not set")
    if name in selection.GROUPS["runtime"] and name in settings.later:
        return skipped(_LATER)
    if (name == "driver" or name in _NEED_NVML) and "driver" in settings.later and driver.is_yet_to_come(node):
        return skipped(_LATER)
    if settings.expected_gpus == 0:
        return skipped("A CPU-only worker") if name in _NEED_GPUS else _guarded(node, name)
    if name not in _NEED_NVML or not node.driver.trouble:
        return _guarded(node, name)
    found = None if node.driver.failure else _guarded(node, name)
    if found and found.status == "fail":
        return found
    # One cause is reported once, but never by no check at all.
    if selection.will_run("driver", settings):
        return skipped("Not checked in full, because the driver check failed")
    return failed(f"Cannot be checked: {node.driver.trouble}", driver.driver(node).remedy)


def _guarded(node: Node, name: str) -> Finding:
    try:
        return CHECKS[name](node)
    except NoAnswerError as error:
        return unanswered(error)
    except FleetError as error:
        return failed(error.cause.rstrip("."), error.remedy)
    except OSError as error:
        remedy = RUN_AS_ROOT if isinstance(error, PermissionError) else "Check this by hand, or skip it."
        return warned(f"Cannot be checked: {error}", remedy)
