"""What the Kubernetes actions share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._errors import FleetError
from . import _duration


def connection(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A run's settings as the options of a kubernetes_* module."""
    return {"kubeconfig": settings["kubeconfig"], "context": settings["kubernetes_context"]}


def trial_options(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of kubernetes_trials."""
    names = ("namespace", "pod_rules", "pool_label", "acceptance_image", "acceptance_pod")
    return {
        **connection(settings),
        **{name: settings[f"kubernetes_smoke_{name}"] for name in ("image", "pod")},
        **{name: settings[f"kubernetes_{name}"] for name in names},
    }


def resources(settings: Mapping[str, Any]) -> dict[str, int]:
    """What a node must advertise, by its own variables."""
    given = {name: str(count).strip() for name, count in (settings.get("kubernetes_resources") or {}).items()}
    if not all(count.isdecimal() for count in given.values()):
        raise FleetError(f"fleet_kubernetes_resources is {given}.", "Give a whole number for each resource.")
    return {name: int(count) for name, count in given.items()}


def driver_timeout(settings: Mapping[str, Any]) -> int:
    return _duration.seconds(settings["kubernetes_driver_timeout"], "fleet_kubernetes_driver_timeout")
