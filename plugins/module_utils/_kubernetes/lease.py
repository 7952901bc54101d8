"""The cluster's lock: a short Lease, renewed while we live."""

from __future__ import annotations

import secrets
import threading
from contextlib import contextmanager, suppress
from typing import Any, Iterator, Mapping

from .._errors import FleetError
from .api import Api, Object, timestamp
from .reading import POLLING

ARGUMENT_SPEC = {
    "actor": {"type": "str", "default": "ansible"},
    "namespace": {"type": "str", "default": "kube-system"},
    "lock_timeout": {"type": "int", "default": 30},
}
_NAME = "gpufleet"
_SECONDS = 15


def folder(namespace: str) -> str:
    return f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"


class Lease:
    def __init__(self, api: Api, options: Mapping[str, Any]) -> None:
        self._api = api
        self._folder = folder(options["namespace"])
        self._path = f"{self._folder}/{_NAME}"
        self._patience = options["lock_timeout"]
        self._actor: str = options["actor"]

    @contextmanager
    def held(self, purpose: str) -> Iterator[None]:
        lease = self._take(f"{self._actor} ({purpose}, {secrets.token_hex(3)})")
        done = threading.Event()
        renewer = threading.Thread(target=self._renew, args=(lease, done), daemon=True)
        renewer.start()
        try:
            yield
        finally:
            done.set()
            renewer.join()
            with suppress(FleetError):  # Then it expires.
                self._api.delete(self._path, lease["metadata"]["uid"])

    def _take(self, holder: str) -> Object:
        other: Object = {}
        for _ in POLLING.rounds(self._patience):
            found = self._api.get(self._path)
            other = found["spec"] if found else {}
            if found and other.get("holderIdentity") == holder:  # We made it, and the answer was lost.
                return found
            if found and other.get("renewTime", "") >= timestamp(self._api.now() - _SECONDS):
                continue
            if found:
                # A new object, so that its old holder can neither renew nor release it.
                stale = {key: found["metadata"][key] for key in ("uid", "resourceVersion")}
                self._api.call("DELETE", self._path, {"preconditions": stale}, also=[404, 409])
            spec = {"holderIdentity": holder, "leaseDurationSeconds": _SECONDS, "renewTime": self._now()}
            reply = self._api.call("POST", self._folder, {"metadata": {"name": _NAME}, "spec": spec}, also=[409])
            if reply.ok:
                return reply.body
        raise FleetError(
            f"The Lease {_NAME} is held by {other.get('holderIdentity', 'another run')}.",
            "Wait for that run, then run again.",
            is_locked=True,
        )

    def _renew(self, lease: Object, done: threading.Event) -> None:
        while not done.wait(_SECONDS / 5):
            patch = {"metadata": {"uid": lease["metadata"]["uid"]}, "spec": {"renewTime": self._now()}}
            with suppress(FleetError):
                self._api.call("PATCH", self._path, patch)

    def _now(self) -> str:
        return timestamp(self._api.now()).replace("Z", ".000000Z")
