"""Keeps the workflows' notes on Leases of their own, as they may write no other kind of object."""

from __future__ import annotations

import json
from typing import Any, Mapping

from .._errors import FleetError
from .._fleet import memory, owed
from .api import Api
from .lease import Lease, folder

_FORMAT = "gpufleet.cluster/format"


class _Note:
    def __init__(self, api: Api, params: Mapping[str, Any], name: str, key: str, version: int) -> None:
        self._api, self._folder, self._version = api, folder(params["namespace"]), str(version)
        self._name, self._key = f"gpufleet-{name}", f"gpufleet.cluster/{key}"

    def load(self) -> str:
        notes = (self._api.get(f"{self._folder}/{self._name}") or {}).get("metadata", {}).get("annotations", {})
        if notes.get(_FORMAT, self._version) != self._version:
            raise FleetError(f"The Lease {self._name} comes from a later release.", "Upgrade the collection.")
        return str(notes.get(self._key, ""))

    def save(self, text: str) -> None:
        lease = {"metadata": {"name": self._name, "annotations": {_FORMAT: self._version, self._key: text}}}
        if not text:
            self._api.call("DELETE", f"{self._folder}/{self._name}", also=[404])
        elif not self._api.call("POST", self._folder, lease, also=[409]).ok:
            self._api.call("PATCH", f"{self._folder}/{self._name}", lease)


def change_owed(api: Api, params: Mapping[str, Any]) -> dict[str, Any]:
    note = _Note(api, params, "after-leave", "nodes", owed.FORMAT)

    def change() -> dict[str, Any]:
        return owed.change(params, lambda: note.load().split(), lambda names: note.save(" ".join(names)))

    if not (params["add"] or params["drop"]):
        return change()
    with Lease(api, params).held("noting the after_leave hook"):
        return change()


def change_memory(api: Api, params: Mapping[str, Any]) -> dict[str, Any]:
    note = _Note(api, params, params["name"], "entries", memory.FORMAT)

    def load() -> dict[str, Any]:
        try:
            return dict(json.loads(note.load() or "{}"))
        except (TypeError, ValueError):
            raise FleetError(f"The Lease gpufleet-{params['name']} is damaged.", "Delete it.") from None

    lock = Lease(api, params).held(f"noting the {params['name']}")
    return memory.change(params["changes"], lock, load, lambda found: note.save(json.dumps(found) if found else ""))
