"""What we put on a Node to keep it closed, and how that is taken off.

The cordon's taint gets our name as its value. Every DaemonSet tolerates that key, so the device plugin and the network
start under it. And Kubernetes drops the value at an uncordon, so a later cordon is never taken for ours.

Other controllers uncordon nodes, so one that needs proof also gets a taint of our own. No DaemonSet tolerates that:
their pods stay, but new ones come only while we lift it, and then a keeper pod takes its place.
"""

from __future__ import annotations

import json
from typing import Any, Mapping

from .._errors import FleetError
from .matching import Object
from .pods import CORDON_KEY

MARKER = "gpufleet.cluster/marker"
# Since when the node needs proof, and what the keys of KEEP_OFF held before we set them.
RECORD = "gpufleet.cluster/hold"
_FORMAT = 1

CORDON = {"key": CORDON_KEY, "value": "gpufleet", "effect": "NoSchedule"}
# A kubelet cannot register cordoned, so it registers with this until we swap the two.
JOINING = {"key": "gpufleet.cluster/joining", "effect": "NoSchedule"}
UNPROVEN = {"key": "gpufleet.cluster/unproven", "effect": "NoSchedule"}
# This also stops the pods that tolerate every NoSchedule taint, and takes the device plugin away from all others.
FAILED = {**UNPROVEN, "effect": "NoExecute"}
# On a node that is still to be repaired, so that a pod moves only once in a roll.
SHUNNED = {"key": "gpufleet.cluster/in-line", "effect": "PreferNoSchedule"}
KEYS = (CORDON_KEY, JOINING["key"], UNPROVEN["key"], SHUNNED["key"])

# With the value "true", these keep the GPU Operator's upgrader and the autoscalers off a node.
KEEP_OFF = {
    "labels": ("nvidia.com/gpu-driver-upgrade.skip",),
    "annotations": ("cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt"),
}


def record_of(metadata: Object) -> dict[str, Any]:
    try:
        record = json.loads(metadata.get("annotations", {}).get(RECORD, "{}"))
        if record.get("format", _FORMAT) == _FORMAT:
            return {"since": str(record.get("since", "")), **{part: dict(record.get(part, {})) for part in KEEP_OFF}}
    except (ValueError, TypeError, AttributeError):
        pass
    raise unreadable(RECORD, metadata["name"])


def unreadable(annotation: str, node: str) -> FleetError:
    return FleetError(
        f"The annotation {annotation} of {node} is damaged, or comes from a later release.",
        "Upgrade the collection, or delete the annotation.",
    )


def metadata_to_close(metadata: Object, marker: str, since: str) -> dict[str, Any]:
    record = {**record_of(metadata), "format": _FORMAT, "since": since}
    patch: dict[str, Any] = {part: dict.fromkeys(keys, "true") for part, keys in KEEP_OFF.items()}
    for part, keys in KEEP_OFF.items():
        present = {key: metadata.get(part, {}).get(key) for key in keys}
        record[part].update({key: value for key, value in present.items() if value != "true"})
    patch["annotations"].update({MARKER: marker, RECORD: json.dumps(record, sort_keys=True)})
    return patch


def metadata_to_open(metadata: Object) -> dict[str, Any]:
    record = record_of(metadata)
    patch = {
        part: {
            key: old for key, old in record[part].items() if key in keys and metadata.get(part, {}).get(key) == "true"
        }
        for part, keys in KEEP_OFF.items()
    }
    patch["annotations"].update({MARKER: None, RECORD: None})
    return patch


def is_in_place(patch: Object, found: Object) -> bool:
    def taints(spec: Mapping[str, Any]) -> set[tuple[str, ...]]:
        return {(taint["key"], taint.get("value", ""), taint["effect"]) for taint in spec.get("taints", ())}

    has_metadata = all(patch["metadata"][part].items() <= found["metadata"].get(part, {}).items() for part in KEEP_OFF)
    return bool(has_metadata and found["spec"].get("unschedulable") and taints(patch["spec"]) == taints(found["spec"]))
