"""Keeps the workflows from making or deleting instances in the groups that HyperPod's Karpenter sizes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .. import platform
from .._needs import Needs
from .schedulers import Scheduler
from .view import View


def _groups(view: View, scheduler: Scheduler) -> dict[str, str]:
    try:
        found = scheduler.karpenter_groups() if view.cluster.autoscales else {}
    except FleetError as error:
        raise FleetError(
            f"{view.cluster.name} has Karpenter, and its groups cannot be read. {error.cause}",
            "Allow this user to list hyperpodnodeclasses.karpenter.sagemaker.amazonaws.com.",
        ) from None
    return {group: owner for group, owner in found.items() if group in view.cluster.groups}


def _sizes(groups: Mapping[str, str]) -> str:
    return f"Karpenter sizes {some(f'{group} (HyperpodNodeClass {owner})' for group, owner in groups.items())}"


def protect(view: View, scheduler: Scheduler, run: platform.Site, selected: Sequence[str]) -> dict[str, str]:
    """Refuse a selection that names such a group or its nodes. Returns the nodes that no other may come to."""
    needs, settings = run.needs, run.settings
    resizes = (needs.joins and not selected) or needs.leaves or needs.replaces or needs.sizes
    groups = _groups(view, scheduler) if resizes else {}
    nodes = {name: item.group for name, item in view.instances.items() if item.group in groups and not item.leaving}
    asked = {nodes.get(name) for name in selected} if selected else {settings["group"]}
    if refused := {group: owner for group, owner in groups.items() if group in asked}:
        raise FleetError(f"HyperPod's {_sizes(refused)}, and would undo this.", _remedy(needs))
    return {name: f"in {group}, which HyperPod's Karpenter sizes" for name, group in nodes.items()}


def _remedy(needs: Needs) -> str:
    if needs.sizes:
        return "Leave the group to it, or size one that no HyperpodNodeClass lists."
    if needs.joins:
        return "Raise its NodePool's limits, or grow a group that no HyperpodNodeClass lists."
    instead = "Lower its NodePool's limits" if needs.leaves else "Set fleet_repair=reboot"
    return f"{instead}, or use drain_nodes and then delete the node's NodeClaim."


def obstacles(view: View, scheduler: Scheduler) -> list[str]:
    try:
        groups = _groups(view, scheduler)
    except FleetError as error:
        return [f"Adding, removing and replacing: {error}"]
    return [f"HyperPod's {_sizes(groups)}, so adding, removing and replacing are refused there."] if groups else []
