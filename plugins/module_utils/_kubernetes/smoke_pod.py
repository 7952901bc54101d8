"""The smoke pod: what it asks for, and what its status means."""

from __future__ import annotations

import secrets
from typing import Any, Mapping

from ansible.module_utils.common.dict_transformations import dict_merge

from .._errors import FleetError
from . import devices
from .amounts import WHOLE_GPU
from .api import Api, Object
from .nodes import Node
from .pod_rules import SMOKE_LABEL

_NODE = "gpufleet.cluster/node"
# After a reboot a Node still advertises its GPUs, while its kubelet waits for the device plugin.
_TURNED_AWAY = ("UnexpectedAdmissionError", "OutOf")


def describe(name: str, wanted: Mapping[str, Any], options: Mapping[str, Any], by_claim: bool = False) -> Object:
    this_node = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
    limits = {resource: str(count) for resource, count in wanted["limits"].items()}
    container = {
        "name": "smoke",
        "image": options["image"],
        # Kubernetes would expand $(NAME) and halve $$.
        "command": ["/bin/sh", "-c", options["command"].replace("$", "$$")],
        "env": [{"name": key, "value": value} for key, value in _environment(wanted).items()],
        "resources": {"claims": [{"name": "gpus"}]} if by_claim else {"limits": limits},
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    extra, pod_name = dict(options["pod"]), f"gpufleet-smoke-{secrets.token_hex(4)}"
    own = _mapping(extra.pop("container", {}))
    spec = {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        # A killed run's pod must not keep the GPUs.
        "activeDeadlineSeconds": options["deadline"],
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [this_node]}}
        },
        "tolerations": [{"operator": "Exists"}],
        "containers": [{**dict_merge(container, own), "env": [*container["env"], *(own.get("env") or ())]}],
        **({"resourceClaims": [{"name": "gpus", "resourceClaimName": pod_name}]} if by_claim else {}),
    }
    metadata = {"name": pod_name, "labels": {SMOKE_LABEL: options["attempt"]}, "annotations": {_NODE: name}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": dict_merge(spec, extra)}


def _environment(wanted: Mapping[str, Any]) -> dict[str, str]:
    return {
        "GPUFLEET_GPUS": str(wanted["gpus"]),
        "NVIDIA_DRIVER_CAPABILITIES": "compute,utility",
        "GPUFLEET_RESULT": "/dev/termination-log",
        **wanted.get("env", {}),
    }


def needs_claim(node: Node, wanted: Mapping[str, Any]) -> bool:
    is_by_plugin = node.status("allocatable").get(WHOLE_GPU, "0") != "0"
    return bool(node.devices) and not is_by_plugin and list(wanted["limits"]) == [WHOLE_GPU]


def folder(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/pods"


def start(api: Api, namespace: str, pod: Object, wanted: Mapping[str, Any], dra_version: str) -> str:
    """Make the pod, and its claim if it is by claim. Returns its name."""
    name: str = pod["metadata"]["name"]
    made = api.call("POST", folder(namespace), pod, also=[409])  # 409: we made it, and the answer was lost.
    if {"name": "gpus", "resourceClaimName": name} in pod["spec"].get("resourceClaims", ()):
        found = made if made.ok else api.call("GET", f"{folder(namespace)}/{name}")
        devices.claim(api, dra_version, found.body, wanted["limits"][WHOLE_GPU])
    return name


def delete(api: Api, pod: Object, grace_seconds: int = 1) -> None:
    metadata = pod["metadata"]
    api.delete(f"{folder(metadata['namespace'])}/{metadata['name']}", metadata["uid"], gracePeriodSeconds=grace_seconds)


def _mapping(container: object) -> Object:
    if not isinstance(container, dict):
        raise FleetError("The container of fleet_kubernetes_smoke_pod is not a mapping.", "Give one, with no dash.")
    if not isinstance(container.get("env") or [], list):
        raise FleetError("The env of a pod's container is not a list.", "Give each variable a name and a value.")
    return container


def node_of(pod: Object) -> str:
    return str(pod["metadata"].get("annotations", {}).get(_NODE))


def was_turned_away(status: Mapping[str, Any]) -> bool:
    return bool(status["phase"] == "Failed" and status.get("reason", "").startswith(_TURNED_AWAY))


def last_message(status: Mapping[str, Any]) -> str:
    """The kubelet copies the result or the end of the log here, so the server needs no route to the node."""
    states = (found.get("state", {}) for found in status.get("containerStatuses", ()))
    return "\n".join(state.get("terminated", {}).get("message", "") for state in states)


def why_it_failed(status: Mapping[str, Any]) -> str:
    lines = last_message(status).splitlines()
    last_words = "; ".join([line.strip() for line in lines if line.strip()][-3:])[-500:]
    return str(status.get("message") or last_words or _container_state(status) or status.get("reason")).rstrip(".")


def why_it_waits(status: Mapping[str, Any]) -> str:
    unmet = [found.get("message", "") for found in status.get("conditions", ()) if found["status"] == "False"]
    return (_container_state(status) or next(iter(unmet), "") or "not done").rstrip(".")


def _container_state(status: Mapping[str, Any]) -> str:
    for container in status.get("containerStatuses", ()):
        for state in container.get("state", {}).values():
            code = f"exit status {state['exitCode']}" if "exitCode" in state else ""
            return ", ".join(filter(None, [state.get("reason"), state.get("message"), code]))
    return ""
