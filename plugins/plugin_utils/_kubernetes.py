"""What the Kubernetes actions share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._errors import FleetError
from . import _hostlist


def connection(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A run's settings as the options of a kubernetes_* module."""
    return {"kubeconfig": settings["kubeconfig"], "context": settings["kubernetes_context"]}


def node_names(options: Mapping[str, Any]) -> list[str]:
    names = _hostlist.typed(options.get("nodes") or [])
    if not names:
        raise FleetError("No node is selected.", "Name at least one in nodes.")
    return names
