"""Tells GPUs and machines apart."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils._accelerators.names import is_model
from ...module_utils._capabilities.offer import Offer
from ...module_utils._capabilities.rules import NOMINAL
from .._engine.run import NodeRun
from .book import Record


def gpu_id(uuid: str) -> str:
    """Whole UUIDs of a large fleet would fill the history, and those of one machine may begin alike."""
    return f"#{hashlib.sha256(uuid.encode()).hexdigest()[:8]}"


def gpu_ids(node: NodeRun) -> dict[str, str]:
    """By PCI address, of those that have answered in this run."""
    named = (gpu for gpu in node.gpus or () if gpu.get("uuid"))
    return {gpu.get("pci_address") or f"GPU {gpu['index']}": gpu_id(gpu["uuid"]) for gpu in named}


def is_another_machine(node: NodeRun, record: Record) -> bool:
    """A cloud has replaced it, or it has none of the GPUs that it had. One GPU alone is only a part."""
    now = set(gpu_ids(node).values())
    is_new = len(record.gpus) > 1 and bool(now) and now.isdisjoint(record.gpus.values())
    return is_new or "replace" in node.done or bool(node.facts.get("replaced"))


def model_of(member: Mapping[str, Any]) -> str:
    return Offer.from_tags(member["published"]).model or str(member["gpu_type"])


def still_true(words: Iterable[str], old_model: str, gpus: list[dict[str, Any]] | None) -> list[str]:
    """Less those that name a model which the node is not known to have any more."""
    models = [gpu["name"] for gpu in gpus or () if gpu["name"]]
    if old_model and any(is_model(old_model, model) for model in models):
        return list(words)

    def is_outdated(part: str) -> bool:
        is_a_model = part in NOMINAL or (bool(old_model) and is_model(part, old_model))
        return is_a_model and not any(is_model(part, model) for model in models)

    # Such as a100 or 80gb.
    parts = re.compile(r"[a-z0-9]*(?:[a-z][0-9]|[0-9][a-z])[a-z0-9]*")
    return [word for word in words if not (old_model and any(map(is_outdated, parts.findall(word.lower()))))]
