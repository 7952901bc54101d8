"""The pod that keeps users off a node while our taint is lifted for DaemonSets.

Every taint that all DaemonSets tolerate is Kubernetes' own, and it takes those off. But the scheduler places no pod
against the anti-affinity of one that is on the node, even if that has not started, and an uncordon does not touch it.
"""

from __future__ import annotations

import secrets
from typing import Any, Collection, Mapping

from . import smoke_pod
from .api import Api, Object, each
from .nodes import HOSTNAME, Node
from .pod_rules import KEEPER_LABEL, SMOKE_LABEL

# Only DaemonSets and StatefulSets give their pods a revision, and the second selector takes the latter's.
_KEPT_OFF = (
    [{"key": key, "operator": "DoesNotExist"} for key in ("controller-revision-hash", SMOKE_LABEL)],
    [{"key": "statefulset.kubernetes.io/pod-name", "operator": "Exists"}],
)
_REFUSED = (400, 403, 422)


def post(api: Api, options: Mapping[str, Any], nodes: Mapping[str, Node]) -> None:
    """Before their taint is lifted. A keeper stays until the node is opened or marked anew."""
    path = smoke_pod.folder(options["namespace"])
    keepers = _on(nodes, api.items(path, labelSelector=KEEPER_LABEL)) if nodes else []
    holding = {_node_of(pod): pod for pod in keepers if _holds(pod, nodes[_node_of(pod)])}
    bare = [node for name, node in nodes.items() if name not in holding]
    each(lambda node: _create(api, path, _describe(node, options["image"])), bare)
    _delete(api, [pod for pod in keepers if holding.get(_node_of(pod)) is not pod])


def dismiss(api: Api, names: Collection[str]) -> None:
    """In any namespace, as the run that left them may have had another."""
    _delete(api, _on(names, api.items("/api/v1/pods", labelSelector=KEEPER_LABEL)) if names else [])


def _delete(api: Api, keepers: list[Object]) -> None:
    """With no grace, as a dead kubelet would never confirm."""
    each(lambda pod: smoke_pod.delete(api, pod, grace_seconds=0), keepers)


def _on(names: Collection[str], pods: list[Object]) -> list[Object]:
    return [pod for pod in pods if _node_of(pod) in names]


def _node_of(pod: Object) -> str:
    return str(pod["spec"].get("nodeName"))


def _holds(pod: Object, node: Node) -> bool:
    """That of an earlier Node with this name is about to be collected."""
    owners = [owner["uid"] for owner in pod["metadata"].get("ownerReferences", ())]
    has_ended = "deletionTimestamp" in pod["metadata"] or pod["status"]["phase"] in ("Succeeded", "Failed")
    return node.found["metadata"]["uid"] in owners and not has_ended


def _create(api: Api, path: str, pod: Object) -> None:
    """The priority keeps it from being preempted, and a quota may deny that. With no keeper, the cordon is left."""
    critical = {**pod, "spec": {**pod["spec"], "priorityClassName": "system-node-critical"}}
    if api.call("POST", path, critical, also=[409, *_REFUSED]).status in _REFUSED:
        api.call("POST", path, pod, also=[409, *_REFUSED])


def _describe(node: Node, image: str) -> Object:
    everywhere = {"namespaceSelector": {}, "topologyKey": HOSTNAME}
    terms = [{"labelSelector": {"matchExpressions": selector}, **everywhere} for selector in _KEPT_OFF]
    container = {
        "name": "keeper",
        "image": image,
        "command": ["/bin/sh", "-c", "while sleep 3600; do :; done"],
        # A CUDA image would be handed the GPUs, whose driver may be on its way in.
        "env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    spec = {
        "nodeName": node.name,
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
        "tolerations": [{"operator": "Exists"}],
        "automountServiceAccountToken": False,
        "terminationGracePeriodSeconds": 0,
        "securityContext": {"runAsNonRoot": True, "runAsUser": 65534, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
    }
    owner = {"apiVersion": "v1", "kind": "Node", "name": node.name, "uid": node.found["metadata"]["uid"]}
    metadata = {
        "name": f"gpufleet-keeper-{secrets.token_hex(4)}",
        "labels": {KEEPER_LABEL: "true"},
        "ownerReferences": [{**owner, "controller": True}],
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
