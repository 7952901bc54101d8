"""Bootstrap tokens for kubeadm: short-lived, and tagged so that a later run can revoke a killed run's."""

from __future__ import annotations

import secrets
import string
from typing import Any, Sequence

from .api import Api, Object, timestamp
from .reading import read

_SECRETS = "/api/v1/namespaces/kube-system/secrets"
_LABEL = "gpufleet.cluster/join"
_NODES = "gpufleet.cluster/nodes"
_RUN = "gpufleet.cluster/run"
_SECONDS = 900
# Ansible joins only a few hosts at a time.
_SECONDS_PER_NODE = 10


def _annotation(token: Object, key: str) -> str:
    return str(token["metadata"].get("annotations", {}).get(key, ""))


def _nodes_of(token: Object) -> set[str]:
    return set(_annotation(token, _NODES).split())


def _spent(api: Api, tokens: list[Object]) -> list[Object]:
    """A join does nothing on a node that is ready."""
    names = sorted({name for token in tokens for name in _nodes_of(token)})
    ready = {name for name, node in read(api, names, pods=False).items() if node.ready}
    return [token for token in tokens if _nodes_of(token) <= ready]


def revoke(api: Api, names: Sequence[str], check_mode: bool, run: str | None) -> dict[str, Any]:
    """Those made for any of these nodes. A run cannot tell whether another lives, so it spares what that may need."""
    found = [token for token in api.items(_SECRETS, labelSelector=_LABEL) if not _nodes_of(token).isdisjoint(names)]
    others = [token for token in found if run and _annotation(token, _RUN) != run]
    revoked = [token for token in found if token not in others] + _spent(api, others)
    for token in () if check_mode else revoked:
        api.delete(f"{_SECRETS}/{token['metadata']['name']}", token["metadata"]["uid"])
    return {"changed": bool(revoked)}


def create(api: Api, names: Sequence[str], check_mode: bool, run: str | None) -> dict[str, Any]:
    revoke(api, names, check_mode, run)
    token_id, secret = (
        "".join(secrets.choice(string.ascii_lowercase + string.digits) for _place in range(n)) for n in (6, 16)
    )
    described = {
        "metadata": {
            "name": f"bootstrap-token-{token_id}",
            "labels": {_LABEL: "1"},
            "annotations": {_NODES: " ".join(names), _RUN: run or ""},
        },
        "type": "bootstrap.kubernetes.io/token",
        "stringData": {
            "description": "For gpufleet.cluster's add_nodes",
            "token-id": token_id,
            "token-secret": secret,
            "expiration": timestamp(api.now() + _SECONDS + _SECONDS_PER_NODE * len(names)),
            "usage-bootstrap-authentication": "true",
            "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
        },
    }
    if check_mode:
        return {"changed": True}
    api.call("POST", _SECRETS, described, also=[409])  # 409: we made it, and the answer was lost.
    return {"changed": True, "token": f"{token_id}.{secret}"}
