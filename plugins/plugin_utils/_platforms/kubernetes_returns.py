"""What a Node has from its operator, and how it gets that back when it joins again."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._kubernetes.membership import parse_taint
from ...module_utils._kubernetes.shapes import is_passing
from .._history.hardware import model_of, still_true

# Kubelets, clouds, feature discovery, operators and we ourselves set the keys under these anew.
_OF_CONTROLLERS = re.compile(
    r"([\w.-]+\.)?(kubernetes\.io|k8s\.io|gpufleet\.cluster|nvidia\.com|amd\.com|mellanox\.com|k8s\.aws|amazonaws\.com"
    r"|karpenter\.sh|gke\.io|google\.com|azure\.com|cilium\.io|projectcalico\.org|kubevirt\.io)/|[\w.-]*\bcsi\b[\w.-]*/"
)
_OF_PEOPLE = re.compile(
    r"(node-role|([\w.-]+\.)?node-restriction|topology)\.kubernetes\.io/"
    r"|node\.kubernetes\.io/exclude-from-external-load-balancers$|nvidia\.com/gpu$"
)
# People set these too, and they suit only one model.
_FOR_THE_MODEL = ("nvidia.com/mig.config", "nvidia.com/device-plugin.config", "nvidia.com/gpu.workload.config")
_IN_A_CLOUD = "node.kubernetes.io/instance-type"


def _is_the_operators(key: str) -> bool:
    return bool(_OF_PEOPLE.match(key) or key in _FOR_THE_MODEL or not _OF_CONTROLLERS.match(key))


def traits(node: Mapping[str, Any]) -> dict[str, Any]:
    """Of a node as kubernetes_cluster_info returns it."""
    taints = (taint for taint in node["taints"] if _is_the_operators(taint["key"]) and not is_passing(taint["key"]))
    model = model_of(node)
    return {
        "labels": {key: value for key, value in node["labels"].items() if _is_the_operators(key)},
        "taints": [
            f"{one['key']}{'=' * bool(one.get('value'))}{one.get('value', '')}:{one['effect']}" for one in taints
        ],
        "model": model * (model != "unknown"),
        "instance": node["identity"].get("system_uuid", "") * (_IN_A_CLOUD in node["labels"]),
    }


def restored(node: Mapping[str, Any], given: Mapping[str, Any]) -> tuple[dict[str, str], list[str]]:
    """Its labels and taints, less those of the keys that the operator gives, and what no longer holds."""
    was = node["facts"].get("traits") or {}
    if was.get("instance", "").lower() not in node["facts"].get("machine", "").lower():
        return {}, []
    model, labels = was.get("model", ""), was.get("labels", {})
    # The model's own name holds only for as long as the model does.
    texts = {key: f"{key}={value}" + f" {model}" * (key in _FOR_THE_MODEL) for key, value in labels.items()}
    true = still_true([*texts.values(), *was.get("taints", ())], model, node["gpus"])
    taken = {parse_taint(taint)["key"] for taint in node["settings"]["kubernetes_taints"]}
    return (
        {key: value for key, value in labels.items() if texts[key] in true and key not in given},
        [taint for taint in was.get("taints", ()) if taint in true and parse_taint(taint)["key"] not in taken],
    )


def describe(name: str, labels: Mapping[str, str], taints: list[str]) -> str:
    parts = {"labels": ",".join(f"{key}={value}" for key, value in labels.items()), "taints": ",".join(taints)}
    return f"restore on {name}: " + "; ".join(f"{key} {value}" for key, value in parts.items() if value)


def is_another_machine(known: Mapping[str, Any], fingerprint: str) -> bool:
    """A Node that no kubelet has registered has no ids."""
    ids = [known.get(key, "").lower() for key in ("machine_id", "system_uuid")]
    return any(one not in fingerprint.lower() for one in ids)
