"""A run's settings as calls of the Kubernetes modules."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._errors import FleetError
from . import _duration
from .platform import Site


def connection(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A run's settings as the options of a kubernetes_* module."""
    return {"kubeconfig": settings["kubeconfig"], "context": settings["kubernetes_context"]}


def options(settings: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """Those that the platform's variables set."""
    return {name: settings[f"kubernetes_{name}"] for name in names}


def locking(site: Site) -> dict[str, Any]:
    return {"actor": site.actor, "lock_timeout": site.settings["lock_timeout"], **options(site.settings, "namespace")}


def call(site: Site, module: str, **given: Any) -> dict[str, Any]:
    return site.run(module, **connection(site.settings), **given)


def read(site: Site, **given: Any) -> dict[str, Any]:
    usual = options(site.settings, "pool_label", "pod_rules", "usual_taints")
    return call(site, "kubernetes_cluster_info", group=site.settings["group"], **usual, **given)


def read_to_select(site: Site, **given: Any) -> dict[str, Any]:
    """With what spares a node from being picked as idle."""
    return read(site, volumes=site.needs.picks_idle, demand=site.needs.demand or None, **given)


def drain(site: Site, names: list[str], **given: Any) -> dict[str, Any]:
    return call(site, "kubernetes_drain", nodes=names, **options(site.settings, "pod_rules"), **given)


def create_nodes(site: Site, names: list[str], **given: Any) -> dict[str, Any]:
    marker = {"actor": site.actor, "reason": site.settings["reason"]}
    return call(site, "kubernetes_node", nodes=names, state="present", **marker, **given)


def delete_nodes(site: Site, names: list[str]) -> dict[str, Any]:
    return call(site, "kubernetes_node", nodes=names, state="absent", **options(site.settings, "pod_rules"))


def trial_options(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of kubernetes_trials."""
    return {
        **connection(settings),
        **{name: settings[f"kubernetes_smoke_{name}"] for name in ("image", "pod")},
        **options(settings, "namespace", "pod_rules", "pool_label", "acceptance_image", "acceptance_pod"),
    }


def resources(settings: Mapping[str, Any]) -> dict[str, int]:
    """What a node must advertise, by its own variables."""
    given = {name: str(count).strip() for name, count in (settings.get("kubernetes_resources") or {}).items()}
    if not all(count.isdecimal() for count in given.values()):
        raise FleetError(f"fleet_kubernetes_resources is {given}.", "Give a whole number for each resource.")
    return {name: int(count) for name, count in given.items()}


def driver_timeout(settings: Mapping[str, Any]) -> int:
    return _duration.seconds(settings["kubernetes_driver_timeout"], "fleet_kubernetes_driver_timeout")
