"""The errors that the driver has logged since boot."""

from __future__ import annotations

import re
from typing import Any

from ..._nvml.readings import Gpu
from .. import xid_table
from ..findings import Finding, combine, failed, passed, warned
from ..kernel_log import Xid, find_xids, unreadable_xids
from ..node import Node
from .per_gpu import RESET

_HARDWARE = "Reboot the node. If the error returns, collect nvidia-bug-report.sh and call the vendor."
_LOOK_UP = "Look the code up in NVIDIA's Xid catalog, and grade it with the option xids."
_MOST_KINDS = 64
# RST and D-RST are the driver's words for "reset" and "drain and reset".
_SAYS_FATAL = re.compile(r"(?<![\w-])(?<!non )fatal\b|RST: Yes|shut(ting )?down", re.IGNORECASE)


def xid(node: Node) -> Finding:
    log = node.log
    # The last word on a GPU's recovery action replaces the earlier ones. Every other event stands.
    events = {
        (event.pci_address, event.code, event.code == xid_table.RECOVERY_ACTION_CHANGED or _is_fatal(event)): event
        for event in find_xids(log.lines)
    }
    found = [_judge(event, node) for event in events.values()]
    for line in unreadable_xids(log.lines)[-1:]:
        found.append(warned(f"A line that looks like an Xid cannot be read: {line[:200]}", "Read `dmesg | grep Xid`."))
    if log.gap:
        remedy = "Run the task with become, on a host whose journal keeps kernel messages."
        found.append(warned(f"Xids may have been missed: {log.gap}", remedy))
    return combine(found or [passed("No Xid since boot")])


def tally(node: Node) -> dict[str, Any]:
    """For the history, which can tell from the counts of one boot whether an Xid has returned."""
    alike: dict[tuple[str, int], list[str]] = {}
    for event in (event for event in find_xids(node.log.lines) if not event.from_switch):
        alike.setdefault((event.pci_address, event.code), []).append(event.detail)
    logged = [
        {"pci_address": address, "code": code, "count": len(details), "last": details[-1][:200]}
        for (address, code), details in alike.items()
    ]
    return {"boot": node.host.peek("/proc/sys/kernel/random/boot_id"), "logged": logged[:_MOST_KINDS]} if logged else {}


def _judge(event: Xid, node: Node) -> Finding:
    if event.from_switch:
        seen = f"NVSwitch {event.pci_address}: SXid {event.code}"
        return failed(f"{seen}, fatal", _HARDWARE) if _is_fatal(event) else warned(seen, "Watch for more of them.")
    gpu = next((gpu for gpu in node.driver.gpus if gpu.pci_address.value == event.pci_address), None)
    meaning = xid_table.MEANINGS.get(event.code)
    seen = f"{gpu.label if gpu else event.pci_address}: Xid {event.code}" + (f" ({meaning})" if meaning else "")
    grade = node.settings.xids.get(event.code) or _grade(event, gpu)
    if grade == "reset":
        # A reset does not clear the log, so the driver decides whether this is still current.
        if gpu and not gpu.failure and gpu.recovery_action.value == 0:
            return warned(
                f"{seen}, but the driver now asks for no recovery", "Watch this GPU. A reboot clears the log."
            )
        return failed(seen, RESET)
    if grade == "pass":
        return passed(f"{seen}, which is no fault of the node")
    if grade == "fail":
        return failed(seen, _HARDWARE)
    return warned(seen, f"The GPU can work. {_LOOK_UP}" if event.code in xid_table.GRADES else _LOOK_UP)


def _grade(event: Xid, gpu: Gpu | None) -> str:
    if event.code == xid_table.RECOVERY_ACTION_CHANGED:
        # The wording differs between drivers, and the code does not.
        return "pass" if re.search(r"\bto 0x0+\b", event.detail) else "reset"
    rows = gpu.remapped_rows.value if gpu else None
    if event.code == xid_table.ROW_REMAPPED and rows and not rows.pending and not rows.failed:
        return "pass"
    grade = xid_table.GRADES.get(event.code, "warn")
    return "reset" if grade == "warn" and _is_fatal(event) else grade


def _is_fatal(event: Xid) -> bool:
    return bool(_SAYS_FATAL.search(event.detail)) or (event.from_switch and event.code in xid_table.FATAL_SXIDS)
