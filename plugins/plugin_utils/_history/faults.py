"""Which of a run's findings are a node's own faults, and which of those are new."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ...module_utils._fleet.budget import Budget
from ...module_utils._preflight.selection import GROUPS
from .._engine import gate
from .._engine.run import NodeRun, Run
from .book import FAULT, SIGHTING, Event, Record
from .hardware import gpu_id, gpu_ids

# Any other check judges how the node is set up, or what it depends on.
_OF_A_GPU = ("ecc", "row_remap", "retired_pages", "recovery_action", "xid", "inforom", "dcgm_diag", "gpu_speed")
# On a machine that has never served, these too may be only the way in which it was set up.
_OF_A_MEMBER = ("driver", "pcie", "nvlink", "throttling", "temperature", "infiniband", "efa")
_APPLICATIONS_XIDS = (13, 31, 32, 69)
_SIGHTINGS_FOR_A_FAULT = 3
_LONGEST_TEXT = 240


def have_a_common_cause(run: Run) -> bool:
    """By a sweep's brake, also where the sweep only looks."""
    judged = [node for node in run.nodes.values() if "judge" in node.done and node.member.open]
    failing = sum(bool(gate.objection(node)) for node in judged)
    most = Budget(run.settings["sweep_max_failing"]).allowed(len(judged))
    return failing > 1 and not run.plan_made and (failing > most or run.is_braked)


def _is_set_up(node: NodeRun) -> bool:
    """A sweep may come while a closed node's driver or cables are being worked on."""
    member = node.member
    is_in_hand = member.intent in ("drained", "removing") or bool(member.marker and member.marker.run)
    return bool(node.before) and not member.never_opened and not (is_in_hand and "judge" in node.done)


def own_failures(node: NodeRun) -> list[Mapping[str, str]]:
    names = {*_OF_A_GPU, *_OF_A_MEMBER * _is_set_up(node)}
    names.update(["link_speed"] * bool(node.facts.get("link_is_its_own")))
    # By what the scheduler has, as fleet_expected_gpus may be wrong.
    names.update(["gpu_count"] * (len(node.gpus or ()) < node.member.gpus and "driver" in names))
    return [check for check in node.checks if check["status"] == "fail" and check["name"] in names]


def take_checks(node: NodeRun, record: Record, now: int) -> None:
    """A fault lasts until a run sees the node pass the checks that found it."""
    if not (failures := own_failures(node)):
        record.failing = [name for name in record.failing if not _has_passed(node, name)]
        return
    if not record.failing:
        slots = _slots(node, record, failures)
        ids = [record.gpus[slot] for slot in slots]
        text = " ".join(f"{check['name']}: {check['message']}" for check in failures)[:_LONGEST_TEXT]
        record.events.append(Event(now, FAULT, text + _naming(node, ids), ids))
    record.failing = sorted({*record.failing, *(check["name"] for check in failures)})


def _naming(node: NodeRun, ids: list[str]) -> str:
    """In full, as the GPU may be gone by the time that somebody asks."""
    known = {gpu_id(gpu["uuid"]): gpu for gpu in node.gpus or () if gpu.get("uuid")}
    return "".join(
        f" [{known[one]['uuid']}, serial {known[one].get('serial') or 'unknown'}]" if one in known else f" [{one}]"
        for one in ids
    )


def _has_passed(node: NodeRun, name: str) -> bool:
    if any(check["name"] in (name, "driver") and check["status"] == "fail" for check in node.checks):
        return False
    if name in ("gpu_speed", "link_speed"):
        return any(bool(point["of"]) == (name == "gpu_speed") for point in node.speeds)
    is_skipped = name in GROUPS["active"] and node.settings["preflight"].get("in_service")
    return "preflight" in node.done and gate.wants(node, name) and not is_skipped


def _slots(node: NodeRun, record: Record, failures: list[Mapping[str, str]]) -> list[str]:
    """A check names its worst GPUs first. What every GPU has at once is the machine's."""
    by_index = {str(gpu.get("index")): gpu.get("pci_address") for gpu in node.gpus or ()}
    found: set[str | None] = set()
    for check in failures:
        worst = check["message"].partition(";")[0]
        indexes = "".join(re.findall(r"\bGPUs? (\d+(?:, \d+)*)", worst)[:1]).split(", ")
        found.update([slot for slot in record.gpus if slot in worst] or map(by_index.get, indexes))
    slots = [slot for slot in record.gpus if slot in found]
    if not slots and node.gpus:
        slots = [slot for slot in record.gpus if slot not in gpu_ids(node)]
    return [] if len(slots) == len(record.gpus) > 1 else slots


def take_xids(node: NodeRun, record: Record, now: int, since: float) -> None:
    """The log has no dates, so an Xid has returned when this boot's count of it has grown."""
    if not (log := node.facts.get("xids")):
        return
    boot, ids = log["boot"][:8], gpu_ids(node)
    ours = (one for one in log["logged"] if one["code"] in _APPLICATIONS_XIDS and one["pci_address"] in ids)
    counts = {(ids[one["pci_address"]], one["code"]): one["count"] for one in ours}
    known = record.xids if record.boot == boot else {}
    returned = [(gpu, code) for (gpu, code), count in counts.items() if count > known.get(f"{gpu} {code}", 0)]
    record.xids = {**known, **{f"{gpu} {code}": count for (gpu, code), count in counts.items()}}
    record.boot = boot * bool(record.xids)
    for code in sorted({code for _gpu, code in returned}):
        sighting = Event(now, SIGHTING, f"Xid {code}", [gpu for gpu, its in returned if its == code])
        record.events.append(sighting)
    for code in sorted({code for _gpu, code in returned}):
        alike = (event for event in record.events if (event.kind, event.text) == (SIGHTING, f"Xid {code}"))
        recent = [event for event in alike if event.at > since and not event.cleared]
        gpus = sorted({gpu for event in recent for gpu in event.gpus})
        if len(recent) >= _SIGHTINGS_FOR_A_FAULT and len(gpus) == 1 and len(ids) > 1:
            text = f"Xid {code} keeps returning on one GPU alone.{_naming(node, gpus)}"
            record.events.append(Event(now, FAULT, text, gpus))
            return
