"""OpenPAI: Kubernetes that kubespray built, with a layout and HiveD's cells on top."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._action import retry_on_conflict
from .._dev_box import Extension
from .._pai import dev_box, survey
from .._pai.enrollment import Enrollment
from ..platform import Change, Nodes, Platform, Registry, Site, Survey
from .kubernetes import Kubernetes, Kubespray, becomes


def platform(site: Site) -> Platform:
    """It has no trials, as Kubernetes cannot tell which GPUs HiveD has given out."""
    return Platform(Kubernetes(site), DevBoxKubespray(site), PaiFiles(site), become=becomes(site), checks="openpai")


class DevBoxKubespray(Kubespray):
    def locate(self) -> tuple[dict[str, Any], list[str]]:
        return dev_box.kubespray(self.settings)


class PaiFiles(Registry):
    def extend(self, found: Survey, selected: Sequence[str]) -> None:
        with Extension(self.site, found) as extension:
            survey.extend(extension)

    def enroll(self, nodes: Nodes) -> Change:
        return retry_on_conflict(lambda: Enrollment(self.site).enroll(nodes.as_dicts()))

    def withdraw(self, nodes: Nodes) -> Change:
        return retry_on_conflict(lambda: Enrollment(self.site).withdraw(nodes.as_dicts()))

    plan_enroll, plan_withdraw = enroll, withdraw
