"""Does the driver answer, is it new enough, and does it run every GPU?"""

from __future__ import annotations

import re
from typing import Any

from ..._nvml import readings
from ..._nvml.readings import Reading
from ..._text import counted
from ..findings import RUN_AS_ROOT, Finding, combine, failed, passed, skipped, warned
from ..node import Node
from ..settings import version_key

_POWER_CYCLE = "Power-cycle the node. If that does not cure it, have the GPU reseated or replaced."
_CPU_ONLY = "For a CPU-only worker, set fleet_expected_gpus: 0, or the module's expected_gpus."
_REMEDIES = {
    readings.NO_BINDINGS: "On the control node, pip install nvidia-ml-py into Ansible's Python.",
    readings.LIBRARY_NOT_FOUND: (
        f"Install the NVIDIA driver, or point nvml_library at its libnvidia-ml.so.1. {_CPU_ONLY}"
    ),
    readings.DRIVER_NOT_LOADED: "Run modprobe nvidia. If it fails, rebuild the module for this kernel and sign it.",
    readings.VERSION_MISMATCH: "The driver was upgraded under a loaded kernel module: reboot.",
    readings.NO_PERMISSION: "Run the task with become, from a session that no job's cgroup confines.",
    readings.INTERRUPTED: "Reboot the node. If it only starts slowly, turn persistence mode on or raise timeout.",
}


def driver(node: Node) -> Finding:
    state = node.driver
    failures = [failure for failure in (state.failure, *(gpu.failure for gpu in state.gpus)) if failure]
    if failures:
        return _explain(node, next(failure for failure in failures if failure.code != readings.NOT_ASKED))
    version = state.version.if_supported() or "of unknown version"
    found = [passed(f"Driver {version} answers for {counted(len(state.gpus), 'GPU')}")]
    for gpu in state.gpus:
        # No other check asks for these, so an error in one would go unseen.
        for reading in (gpu.name, gpu.pci_address, gpu.uuid, gpu.minor, gpu.compute_capability, gpu.in_guest):
            if reading.code == readings.NO_PERMISSION:
                found.append(warned(f"{gpu.label}: {reading.reason}", RUN_AS_ROOT))
            elif reading.code and reading.code not in readings.UNSUPPORTED:
                found.append(failed(f"{gpu.label}: {reading.reason}", _POWER_CYCLE))
    return combine(found)


def is_yet_to_come(node: Node) -> bool:
    """The machine has GPUs, and no driver of any kind is on them."""
    failure, gpus = node.driver.failure, node.gpus_on_bus
    is_absent = bool(failure and failure.code in (readings.LIBRARY_NOT_FOUND, readings.DRIVER_NOT_LOADED))
    expected = node.settings.expected_gpus or 1
    return is_absent and len(gpus) >= expected and all(found.driver != "nouveau" for found in gpus)


def _explain(node: Node, failure: Reading[Any]) -> Finding:
    message = node.driver.trouble
    if any(found.driver == "nouveau" for found in node.gpus_on_bus):
        return failed(f"{message}; nouveau holds a GPU", "Blacklist nouveau, install NVIDIA's driver and reboot.")
    loaded = re.search(r"\s(\d+\.\d+[.\d]*)\s", node.host.peek("/proc/driver/nvidia/version"))
    if loaded and failure.code in (readings.VERSION_MISMATCH, readings.LIBRARY_NOT_FOUND):
        message += f"; the loaded kernel module is {loaded[1]}"
    return failed(message, _REMEDIES.get(failure.code, _POWER_CYCLE))


def driver_version(node: Node) -> Finding:
    found = []
    for label, reading, minimum in (
        ("Driver", node.driver.version, node.limits.min_driver),
        ("CUDA", node.driver.cuda_version, node.limits.min_cuda),
    ):
        version = reading.if_supported()
        if minimum and version_key(version or "") < version_key(minimum):
            found.append(failed(f"{label} is {version or 'unknown'}, and {minimum} is needed", "Upgrade the driver."))
        else:
            found.append(passed(f"{label} {version}") if version else skipped(reading.reason))
    return combine(found)


def gpu_count(node: Node) -> Finding:
    expected, count, on_bus = node.settings.expected_gpus, len(node.driver.gpus), node.gpus_on_bus
    seen = f"The driver has {counted(count, 'GPU')}"
    if node.driver.failure:
        seen = "No GPU answers"
    found = [passed("A CPU-only worker, as declared" if expected == 0 else seen)]
    if expected is not None and count != expected:
        remedy = _POWER_CYCLE if count < expected else "Correct fleet_expected_gpus, or the module's expected_gpus."
        found.append(failed(f"{seen}, and expected_gpus is {expected}", remedy))
    elif expected is None and not count:
        found.append(failed(seen, _CPU_ONLY))
    if len(on_bus) > count:
        known = {gpu.pci_address.value for gpu in node.driver.gpus}
        missing = ", ".join(function.address for function in on_bus if function.address not in known)
        # The operator's own count settles it: a display card or a container can explain the rest.
        grade = warned if count == expected else failed
        remedy = "See `dmesg | grep NVRM`. A login confined to a job's cgroup also hides GPUs."
        found.append(grade(f"The PCI bus has {counted(len(on_bus), 'GPU')}, and the driver lacks {missing}", remedy))
    return combine(found)
