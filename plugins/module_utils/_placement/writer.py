"""Changes providers of ours, or in check mode only records what would change."""

from __future__ import annotations

import random
import threading
import time
from typing import Any, Iterable

from . import names
from .api import Api, Refusal
from .contents import Contents, Goal, stages
from .names import Provider

_ATTEMPTS = 12
_OUTDATED = "placement.concurrent_update"
_GENERATION = "resource_provider_generation"


class Writer:
    def __init__(self, api: Api, check_mode: bool) -> None:
        self._api = api
        self._check_mode = check_mode
        self._defined: set[str] | None = None
        self._defining = threading.Lock()
        # For each provider that changes: as it was, and as it is. None stands for absent.
        self.changes: dict[Provider, tuple[dict[str, Any] | None, dict[str, Any] | None]] = {}

    def read(self, provider: Provider) -> tuple[Contents, int] | None:
        traits = self._api.call("GET", f"{provider.path}/traits", also=[404])
        inventories = self._api.call("GET", f"{provider.path}/inventories", also=[404])
        if not (traits.ok and inventories.ok):
            return None
        # The earlier generation, so that a write between the two reads is a conflict too.
        return Contents(frozenset(traits["traits"]), inventories["inventories"]), traits[_GENERATION]

    def create(self, provider: Provider, parent: str | None) -> None:
        if not self._check_mode:
            if provider.kind:
                # Queries name these two for every provider that they see listed.
                self._define([names.DEVICE], provider.resource_class)
            body = {"name": provider.name, "uuid": provider.uuid, "parent_provider_uuid": parent}
            reply = self._api.call("POST", "/resource_providers", body, also=["placement.duplicate_name"])
            if not reply.ok:
                twin = self._api.call("GET", provider.path, also=[404])
                if not (twin.ok and twin["name"] == provider.name):  # Otherwise another run has just made it.
                    raise Refusal(
                        f"Somebody else's provider has the name or the UUID of {provider.name}, {provider.uuid}.",
                        "Delete it, or undo its renaming.",
                    )
        self._record(provider, None, {})

    def update(self, provider: Provider, goal: Goal, new: bool = False) -> Contents | None:
        """Returns what the provider then holds, or None if it is gone."""
        for attempt in range(_ATTEMPTS):
            time.sleep(random.uniform(0, 0.03 * attempt))
            found = (Contents(), 0) if new and not attempt else self.read(provider)
            if found is None:
                return None
            now, generation = found
            for stage in stages(now, provider.resource_class, goal):
                written = generation if self._check_mode else self._write(provider, now, stage, generation)
                if written is None:
                    break
                self._record(provider, now.shown(), stage.shown())
                now, generation = stage, written
            else:
                return now
        raise Refusal(f"{provider.name} changed under us {_ATTEMPTS} times in a row.", "Run again.")

    def _write(self, provider: Provider, now: Contents, stage: Contents, generation: int) -> int | None:
        """Returns the new generation, or None if the provider has changed since it was read."""
        self._define(names.starting(names.OURS, stage.traits - now.traits))
        part = "inventories" if stage.traits == now.traits else "traits"
        body = {part: sorted(stage.traits) if part == "traits" else stage.inventories, _GENERATION: generation}
        reply = self._api.call("PUT", f"{provider.path}/{part}", body, also=[_OUTDATED, 404])
        return reply[_GENERATION] if reply.ok else None

    def move(self, provider: Provider, parent: str) -> None:
        if not self._check_mode:
            self._api.call("PUT", provider.path, {"name": provider.name, "parent_provider_uuid": parent})
        self._record(provider, {}, {"parent": parent})

    def delete(self, provider: Provider, held: Contents) -> None:
        if not self._check_mode:
            self._api.call("DELETE", provider.path, also=[404])
        self._record(provider, held.shown(), None)

    def _record(self, provider: Provider, before: dict[str, Any] | None, after: dict[str, Any] | None) -> None:
        first, latest = self.changes.get(provider, (before, None))
        self.changes[provider] = (first, None if after is None else {**(latest or {}), **after})

    def _define(self, traits: Iterable[str], resource_class: str = "") -> None:
        """A custom name must exist before it is used. It is never deleted, which would break queries that name it."""
        paths = {f"/traits/{name}" for name in traits}
        if resource_class.startswith("CUSTOM_"):
            paths.add(f"/resource_classes/{resource_class}")
        if not paths:
            return
        with self._defining:
            if self._defined is None:
                known = self._api.get("/traits", name=f"startswith:{names.OURS}")["traits"]
                self._defined = {f"/traits/{name}" for name in known}
            for path in sorted(paths - self._defined):
                self._api.call("PUT", path)
                self._defined.add(path)
