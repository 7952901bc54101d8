"""Keeps the workflows' notes on Leases of their own, as they may write no other kind of object."""

from __future__ import annotations

import base64
import json
import zlib
from typing import Any, Mapping

from .._errors import FleetError
from .._fleet import memory
from .api import Api
from .lease import Lease, folder

_FORMAT, _ENTRIES = "gpufleet.cluster/format", "gpufleet.cluster/entries"


def on_a_lease(api: Api, params: Mapping[str, Any]) -> dict[str, Any]:
    name, leases = f"gpufleet-{params['name']}", folder(params["namespace"])

    def load() -> memory.Entries:
        notes = (api.get(f"{leases}/{name}") or {}).get("metadata", {}).get("annotations", {})
        if notes.get(_FORMAT, str(memory.FORMAT)) != str(memory.FORMAT):
            raise FleetError(f"The Lease {name} comes from a later release.", "Upgrade the collection.")
        try:
            return dict(json.loads(zlib.decompress(base64.b64decode(notes[_ENTRIES])))) if _ENTRIES in notes else {}
        except (TypeError, ValueError, zlib.error):
            raise FleetError(f"The Lease {name} is damaged.", "Delete it.") from None

    def save(entries: memory.Entries) -> None:
        # An object's annotations hold 256 KiB, and the nodes' labels would soon fill that.
        packed = base64.b64encode(zlib.compress(json.dumps(entries).encode())).decode()
        lease = {"metadata": {"name": name, "annotations": {_FORMAT: str(memory.FORMAT), _ENTRIES: packed}}}
        if not entries:
            api.call("DELETE", f"{leases}/{name}", also=[404])
        elif not api.call("POST", leases, lease, also=[409]).ok:
            api.call("PATCH", f"{leases}/{name}", lease)

    return memory.change(params, Lease(api, params).held(f"noting {params['name']}"), load, save)
